//! Paired devices and other tokens, known only by their hashes.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::writer::now;
use super::{Batch, Result, StoreError, all, json, revocations, spelled};
use crate::base::random;
use crate::base::text::word;
use crate::model::event::Fact;

pub type TokenHash = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The token in `daemon.json`.
    Owner,
    Device,
    View,
    Widget,
    Mcp,
    /// One MCP server's route. It is asked for as `mcp:NAME`.
    Gateway,
}

/// What a token of a narrow scope is kept to.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Confines)]
pub struct Confines {
    pub agent: Option<String>,
    /// With its links resolved.
    pub cwd: Option<String>,
    pub server: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub id: String,
    pub name: String,
    pub scope: Scope,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub last_seen_at: Timestamp,
    /// Whether it is the one that asks.
    pub current: bool,
    /// The origin of the other computer's app that it paired from.
    #[schema(required)]
    pub app: Option<String>,
    /// The id of the device that paired or made it, then the id of that device's maker, and so on.
    #[serde(default)]
    #[schema(required)]
    pub makers: Vec<String>,
    #[serde(flatten)]
    pub confines: Confines,
}

impl Device {
    pub fn new(name: String, scope: Scope, confines: Confines) -> Self {
        let (id, at, makers) = (random::id(), now(), Vec::new());
        Self { id, name, scope, created_at: at, last_seen_at: at, current: false, app: None, makers, confines }
    }
}

pub fn add(batch: &mut Batch, hash: TokenHash, device: Device) -> Result<()> {
    // What a kept device makes is kept too, from the makers that were revoked before.
    let present = list(&batch.db, "")?;
    let revoked_makers = device.makers.iter().filter(|maker| present.iter().all(|(_, it)| it.id != **maker));
    add_to_list(batch, &revoked_makers.map(|maker| revocations::of_kept(&device.id, maker)).collect())?;
    let Device { id, name, scope, created_at, app, makers, confines: Confines { agent, cwd, server }, .. } = device;
    let sql =
        "INSERT INTO devices (id, token_hash, name, scope, created_at, last_seen_at, app, agent, cwd, server, makers)
               VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8, ?9, ?10)";
    let (at, makers) = (created_at.to_string(), serde_json::to_string(&makers)?);
    batch.execute(sql, params![id, hash, name, word(scope), at, app, agent, cwd, server, makers])?;
    batch.execute("INSERT OR IGNORE INTO apps SELECT ?1 WHERE ?1 IS NOT NULL", [&app])?;
    batch.log(None, Fact::DevicePaired { device_id: id, name })
}

/// Removes these devices, and adds them to the [list](revocations) that keeps any backup from bringing them back.
/// What they made and is not among them is listed as kept.
pub fn revoke(batch: &mut Batch, ids: &[String]) -> Result<()> {
    let mut entries = revocations::Entries::new();
    for (_, Device { id, name, scope, confines, makers, .. }) in list(&batch.db, "")? {
        if !ids.contains(&id) {
            let revoked_makers = makers.iter().filter(|maker| ids.contains(maker));
            entries.extend(revoked_makers.map(|maker| revocations::of_kept(&id, maker)));
            continue;
        }
        entries.insert(revocations::of_device(&id));
        entries.extend((scope == Scope::Widget).then(|| revocations::of_widget(&name, &confines)));
        batch.execute("DELETE FROM devices WHERE id = ?", [&id])?;
        super::subscriptions::remove(batch, &id, None)?;
        batch.log(None, Fact::DeviceRevoked { device_id: id, name })?;
    }
    add_to_list(batch, &entries)
}

fn add_to_list(batch: &Batch, entries: &revocations::Entries) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    revocations::add(&batch.path, entries).map_err(|error| StoreError::Failed(format!("{error:#}")))
}

pub fn has_paired_from(db: &Connection, origin: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM apps WHERE origin = ?")?.exists([origin])?)
}

pub fn mark_seen(batch: &Batch, id: &str) -> Result<()> {
    batch.execute("UPDATE devices SET last_seen_at = ? WHERE id = ?", [&now().to_string(), id])
}

/// Oldest first. `asker` is the id of the device that wants to know.
pub fn list(db: &Connection, asker: &str) -> Result<Vec<(TokenHash, Device)>> {
    all(db, "SELECT *, id = ? AS current FROM devices ORDER BY rowid", [asker], |row| {
        let device = Device {
            id: row.get("id")?,
            name: row.get("name")?,
            scope: spelled(row, "scope")?,
            created_at: spelled(row, "created_at")?,
            last_seen_at: spelled(row, "last_seen_at")?,
            app: row.get("app")?,
            confines: Confines { agent: row.get("agent")?, cwd: row.get("cwd")?, server: row.get("server")? },
            makers: json(row, "makers")?,
            current: row.get("current")?,
        };
        Ok((row.get("token_hash")?, device))
    })
}
