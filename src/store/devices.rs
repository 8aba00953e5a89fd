//! Paired devices and other tokens. Only a hash of each token is stored.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::writer::now;
use super::{Batch, Result, StoreError, all, json, one, parsed_text, revocations};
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
    /// Access to one MCP server through the gateway. It is requested as `mcp:NAME`.
    Gateway,
}

/// The agent, folder or MCP server that a token is restricted to.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Confines)]
pub struct TokenRestrictions {
    pub agent: Option<String>,
    /// The folder, with symbolic links resolved.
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
    /// True for the device that made this request.
    pub current: bool,
    /// The origin of the app that the device paired from, if another computer serves that app.
    #[schema(required)]
    pub app: Option<String>,
    /// The id of the device that paired or created this one, then the id of that device's creator, and so on.
    #[serde(default)]
    #[schema(required)]
    pub makers: Vec<String>,
    #[serde(flatten)]
    pub restrictions: TokenRestrictions,
}

impl Device {
    pub fn new(name: String, scope: Scope, restrictions: TokenRestrictions) -> Self {
        let (id, at, makers) = (random::id(), now(), Vec::new());
        Self { id, name, scope, created_at: at, last_seen_at: at, current: false, app: None, makers, restrictions }
    }
}

pub fn add(batch: &mut Batch, hash: TokenHash, device: Device) -> Result<()> {
    // The new device descends from a kept one if any of its makers is already revoked, so list it as kept too.
    let present = list(&batch.db, "")?;
    let revoked_makers = device.makers.iter().filter(|maker| present.iter().all(|(_, it)| it.id != **maker));
    add_to_list(batch, &revoked_makers.map(|maker| revocations::of_kept(&device.id, maker)).collect())?;
    let Device {
        id, name, scope, created_at, app, makers, restrictions: TokenRestrictions { agent, cwd, server }, ..
    } = device;
    let sql =
        "INSERT INTO devices (id, token_hash, name, scope, created_at, last_seen_at, app, agent, cwd, server, makers)
               VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8, ?9, ?10)";
    let (at, makers) = (created_at.to_string(), serde_json::to_string(&makers)?);
    batch.execute(sql, params![id, hash, name, word(scope), at, app, agent, cwd, server, makers])?;
    batch.execute("INSERT OR IGNORE INTO apps SELECT ?1 WHERE ?1 IS NOT NULL", [&app])?;
    batch.log(None, Fact::DevicePaired { device_id: id, name })
}

/// Does nothing if the device is gone, or already has that name.
pub fn rename(batch: &mut Batch, id: &str, name: String) -> Result<()> {
    let sql = "SELECT name FROM devices WHERE id = ? AND name != ?";
    let Some(former_name) = one(&batch.db, sql, [id, &name], |row| Ok(row.get(0)?))? else { return Ok(()) };
    batch.execute("UPDATE devices SET name = ? WHERE id = ?", [&name, id])?;
    batch.log(None, Fact::DeviceRenamed { device_id: id.to_owned(), name, former_name })
}

/// Removes these devices, and adds them to the [revocation list](revocations) so that no backup can bring them back.
/// Devices that they created, and that are not in `ids`, are listed as kept.
pub fn revoke(batch: &mut Batch, ids: &[String]) -> Result<()> {
    let mut entries = revocations::Entries::new();
    for (_, Device { id, name, scope, restrictions, makers, .. }) in list(&batch.db, "")? {
        if !ids.contains(&id) {
            let revoked_makers = makers.iter().filter(|maker| ids.contains(maker));
            entries.extend(revoked_makers.map(|maker| revocations::of_kept(&id, maker)));
            continue;
        }
        entries.insert(revocations::of_device(&id));
        entries.extend((scope == Scope::Widget).then(|| revocations::of_widget(&name, &restrictions)));
        batch.execute("DELETE FROM devices WHERE id = ?", [&id])?;
        super::subscriptions::remove(batch, &id)?;
        super::mcp_clients::forget(batch, &id)?;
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

/// Every device, oldest first. The one whose id is `asker` is marked as `current`.
pub fn list(db: &Connection, asker: &str) -> Result<Vec<(TokenHash, Device)>> {
    all(db, "SELECT *, id = ? AS current FROM devices ORDER BY rowid", [asker], |row| {
        let device = Device {
            id: row.get("id")?,
            name: row.get("name")?,
            scope: parsed_text(row, "scope")?,
            created_at: parsed_text(row, "created_at")?,
            last_seen_at: parsed_text(row, "last_seen_at")?,
            app: row.get("app")?,
            restrictions: TokenRestrictions {
                agent: row.get("agent")?,
                cwd: row.get("cwd")?,
                server: row.get("server")?,
            },
            makers: json(row, "makers")?,
            current: row.get("current")?,
        };
        Ok((row.get("token_hash")?, device))
    })
}
