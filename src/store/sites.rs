//! The dev pages that may embed the widget's panel in a frame.

use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Batch, Result, all, one};
use crate::base::random;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Site {
    pub origin: String,
    pub agent: String,
    pub cwd: String,
}

pub fn add(batch: &Batch, site: &Site) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO sites VALUES (?, ?, ?, ?)";
    batch.execute(sql, [&random::id(), &site.origin, &site.agent, &site.cwd])
}

pub fn id_of(db: &Connection, site: &Site) -> Result<Option<String>> {
    let sql = "SELECT id FROM sites WHERE origin = ? AND agent = ? AND cwd = ?";
    one(db, sql, [&site.origin, &site.agent, &site.cwd], |row| Ok(row.get(0)?))
}

pub fn get(db: &Connection, id: &str) -> Result<Option<Site>> {
    let site = |row: &Row| Ok(Site { origin: row.get("origin")?, agent: row.get("agent")?, cwd: row.get("cwd")? });
    one(db, "SELECT * FROM sites WHERE id = ?", [id], site)
}

/// The agents used in `cwd`: by this origin's sites, then by other sites, then by sessions. Newest first in each group.
pub fn agents_used(db: &Connection, origin: &str, cwd: &str) -> Result<Vec<String>> {
    let sql = "SELECT agent FROM (SELECT agent, 1 + (origin = ?1) AS rank, rowid AS age FROM sites WHERE cwd = ?2
                                  UNION ALL SELECT agent, 0, active_seq FROM sessions WHERE cwd = ?2)
               ORDER BY rank DESC, age DESC LIMIT 50";
    all(db, sql, [origin, cwd], |row| Ok(row.get(0)?))
}
