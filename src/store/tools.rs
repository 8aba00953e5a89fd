//! The versions of MCP servers' tools that the user has accepted.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Batch, Result, all, one};
use crate::base::text::fingerprint;
use crate::model::event::{Event, Fact};
use crate::model::verdict::ToolChange;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ChangedTool {
    pub tool: String,
    /// The fingerprint of the definition in `after`.
    pub fingerprint: String,
    #[serde(flatten)]
    pub change: ToolChange,
}

pub(super) fn project(batch: &Batch, event: &Event) -> Result<()> {
    match &event.fact {
        Fact::ServerChanged { server, removed: true } => batch.execute("DELETE FROM tools WHERE server = ?", [server]),
        _ => Ok(()),
    }
}

/// Records a tool's definition. The first version seen is accepted. Any other is flagged, and logged once as changed.
pub fn record_definition(batch: &mut Batch, server: &str, tool: &str, definition: &str) -> Result<()> {
    let key = params![server, tool, fingerprint(definition)];
    batch.execute("DELETE FROM tools WHERE server = ? AND name = ? AND fingerprint != ? AND NOT is_accepted", key)?;
    let sql = "INSERT OR IGNORE INTO tools
               VALUES (?1, ?2, ?3, ?4, NOT EXISTS (SELECT 1 FROM tools WHERE server = ?1 AND name = ?2))
               RETURNING is_accepted";
    match one(&batch.db, sql, params![server, tool, fingerprint(definition), definition], |row| Ok(row.get(0)?))? {
        Some(false) => batch.log(None, Fact::ToolChanged { server: server.into(), tool: tool.into() }),
        _ => Ok(()),
    }
}

pub fn accept(batch: &Batch, server: &str, tool: &str, definition: &str) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO tools VALUES (?, ?, ?, ?, 1)";
    batch.execute(sql, [server, tool, &fingerprint(definition), definition])
}

/// Pairs `definition` with the last accepted version. None if `definition` is itself accepted, or the tool is unknown.
pub fn change(db: &Connection, server: &str, tool: &str, definition: &str) -> Result<Option<ToolChange>> {
    let sql = "SELECT definition FROM tools WHERE server = ? AND name = ? AND is_accepted
               ORDER BY definition = ? DESC, rowid DESC LIMIT 1";
    let before: Option<String> = one(db, sql, [server, tool, definition], |row| Ok(row.get(0)?))?;
    Ok(before.filter(|before| before != definition).map(|before| ToolChange { before, after: definition.into() }))
}

pub fn changed(db: &Connection, server: &str) -> Result<Vec<ChangedTool>> {
    let sql = "SELECT name, fingerprint, definition FROM tools WHERE server = ? AND NOT is_accepted ORDER BY name";
    let flagged = all(db, sql, [server], |row| {
        let (tool, fingerprint, definition): (String, _, String) = row.try_into()?;
        Ok(change(db, server, &tool, &definition)?.map(|change| ChangedTool { tool, fingerprint, change }))
    });
    Ok(flagged?.into_iter().flatten().collect())
}
