//! Paired devices and other tokens, known only by their hashes.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::writer::now;
use super::{Batch, Result, all, spelled};
use crate::event::Fact;
use crate::text::word;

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
    #[serde(flatten)]
    pub confines: Confines,
}

pub fn add(
    batch: &mut Batch,
    id: String,
    hash: TokenHash,
    name: String,
    scope: Scope,
    app: Option<String>,
    confines: Confines,
) -> Result<()> {
    let sql = "INSERT INTO devices (id, token_hash, name, scope, created_at, last_seen_at, app, agent, cwd, server)
               VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8, ?9)";
    batch.execute(
        sql,
        params![id, hash, name, word(scope), now().to_string(), app, confines.agent, confines.cwd, confines.server],
    )?;
    batch.execute("INSERT OR IGNORE INTO apps SELECT ?1 WHERE ?1 IS NOT NULL", [&app])?;
    batch.log(None, Fact::DevicePaired { device_id: id, name })
}

pub fn remove(batch: &mut Batch, id: String, name: String) -> Result<()> {
    batch.execute("DELETE FROM devices WHERE id = ?", [&id])?;
    super::subscriptions::remove(batch, &id, None)?;
    batch.log(None, Fact::DeviceRevoked { device_id: id, name })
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
            current: row.get("current")?,
        };
        Ok((row.get("token_hash")?, device))
    })
}
