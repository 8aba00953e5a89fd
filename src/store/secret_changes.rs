//! How often the secrets of each MCP server have been set or removed. A secret is in no settings, so comparing those
//! can't tell that a server is now reached differently.

use rusqlite::Connection;

use super::{Batch, Result, one};

pub fn record(batch: &Batch, server: &str) -> Result<()> {
    batch.execute("INSERT INTO secret_changes VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1", [server])
}

pub fn count(db: &Connection, server: &str) -> Result<i64> {
    Ok(one(db, "SELECT count FROM secret_changes WHERE server = ?", [server], |row| Ok(row.get(0)?))?
        .unwrap_or_default())
}
