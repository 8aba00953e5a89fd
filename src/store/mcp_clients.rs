//! What the gateway must remember of its clients through a restart, by the id of each client's token.

use std::collections::HashSet;

use rusqlite::{Connection, params};

use super::{Batch, Result, all, one};
use crate::base::limits::GATEWAY_STATES;

/// How the client set this MCP session up, as JSON. `None` if the token has no such session.
pub fn setup(db: &Connection, token: &str, id: &str) -> Result<Option<String>> {
    one(db, "SELECT setup FROM mcp_sessions WHERE token = ? AND id = ?", [token, id], |row| Ok(row.get(0)?))
}

/// A client that leaves while the daemon is down never ends its session, so only a token's newest sessions are kept.
pub fn add_session(batch: &Batch, token: &str, id: &str, setup: &str) -> Result<()> {
    batch.execute("INSERT INTO mcp_sessions VALUES (?, ?, ?)", [token, id, setup])?;
    let sql = "DELETE FROM mcp_sessions WHERE rowid IN
               (SELECT rowid FROM mcp_sessions WHERE token = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)";
    batch.execute(sql, params![token, GATEWAY_STATES])
}

/// Changes a session's setup, if the session exists. It then counts as the token's newest.
pub fn change_session(
    batch: &Batch,
    token: &str,
    id: &str,
    change: impl FnOnce(String) -> Result<String>,
) -> Result<()> {
    let Some(setup) = setup(&batch.db, token, id)? else { return Ok(()) };
    batch.execute("INSERT OR REPLACE INTO mcp_sessions VALUES (?, ?, ?)", [token, id, &change(setup)?])
}

pub fn remove_session(batch: &Batch, token: &str, id: &str) -> Result<()> {
    batch.execute("DELETE FROM mcp_sessions WHERE token = ? AND id = ?", [token, id])
}

/// The tools that were last listed to a session's agent, as JSON.
pub fn listed_tools(db: &Connection, token: &str) -> Result<Option<String>> {
    one(db, "SELECT tools FROM listed_tools WHERE token = ?", [token], |row| Ok(row.get(0)?))
}

pub fn set_listed_tools(batch: &Batch, token: &str, tools: &str) -> Result<()> {
    batch.execute("INSERT OR REPLACE INTO listed_tools VALUES (?, ?)", [token, tools])
}

/// The tokens of which anything is remembered.
pub fn tokens(db: &Connection) -> Result<HashSet<String>> {
    let sql = "SELECT token FROM mcp_sessions UNION SELECT token FROM listed_tools";
    Ok(all(db, sql, [], |row| Ok(row.get(0)?))?.into_iter().collect())
}

pub fn forget(batch: &Batch, token: &str) -> Result<()> {
    batch.execute("DELETE FROM mcp_sessions WHERE token = ?", [token])?;
    batch.execute("DELETE FROM listed_tools WHERE token = ?", [token])
}
