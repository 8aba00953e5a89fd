//! The agents and MCP servers that failed their last check. A mark holds only for the settings that were checked.

use rusqlite::Connection;
use serde::Serialize;

use super::{Batch, Result, one};
use crate::base::text::fingerprint;

/// An agent or a server, with its settings at one time.
pub struct Checked {
    table: String,
    settings: String,
}

impl Checked {
    pub fn agent(id: &str, settings: &impl Serialize) -> Self {
        Self::new(format!("agents.{id}"), settings)
    }

    pub fn server(name: &str, settings: &impl Serialize) -> Self {
        Self::new(format!("mcp.{name}"), settings)
    }

    fn new(table: String, settings: &impl Serialize) -> Self {
        Self { table, settings: fingerprint(serde_json::json!(settings).to_string()) }
    }
}

pub fn record(batch: &Batch, checked: &Checked, has_failed: bool) -> Result<()> {
    match has_failed {
        true => {
            batch.execute("INSERT OR REPLACE INTO failed_checks VALUES (?, ?)", [&checked.table, &checked.settings])
        }
        false => batch.execute("DELETE FROM failed_checks WHERE name = ?", [&checked.table]),
    }
}

pub fn has_failed(db: &Connection, checked: &Checked) -> Result<bool> {
    let sql = "SELECT 1 FROM failed_checks WHERE name = ? AND settings = ?";
    Ok(one(db, sql, [&checked.table, &checked.settings], |_| Ok(()))?.is_some())
}
