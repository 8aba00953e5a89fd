//! What the audit says of the connections out of a session's fence.

use rusqlite::{Connection, params};

use super::audit::AuditOutcome;
use super::{Result, json, one, parsed_text};
use crate::model::verdict::Verdict;

/// How an approval for a connection stands.
pub struct Settlement {
    pub outcome: AuditOutcome,
    pub by: Option<String>,
    pub reason: Option<String>,
    pub verdict: Verdict,
}

pub fn settlement(db: &Connection, approval: &str) -> Result<Option<Settlement>> {
    one(db, "SELECT * FROM audit WHERE approval = ?", [approval], read)
}

/// The latest approval for the connections that share the id `call`. With `this_turn`, it must have been asked or
/// answered since the latest turn began. An agent can give its own calls any id, but not such a verdict.
pub fn latest(db: &Connection, session: &str, call: &str, this_turn: bool) -> Result<Option<Settlement>> {
    let sql = "SELECT * FROM audit WHERE session = ?1 AND call = ?2 AND verdict ->> '$.connection' IS NOT NULL
               AND NOT EXISTS (
                   SELECT 1 FROM turns WHERE ?3 AND turns.session = ?1 AND turns.seq > audit.seq AND turns.kind = 'turn'
                   AND (outcome = 'cancelled' OR unixepoch(turns.at, 'subsec') >= unixepoch(answered_at, 'subsec'))
               ) ORDER BY seq DESC LIMIT 1";
    one(db, sql, params![session, call, this_turn], read)
}

fn read(row: &rusqlite::Row) -> Result<Settlement> {
    Ok(Settlement {
        outcome: parsed_text(row, "outcome")?,
        by: row.get("answered_by")?,
        reason: row.get("reason")?,
        verdict: json(row, "verdict")?,
    })
}

pub fn is_turn_running(db: &Connection, session: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM turns WHERE session = ?1 AND changes IS NULL
               AND seq = (SELECT turn_seq FROM sessions WHERE id = ?1)";
    Ok(db.prepare_cached(sql)?.exists([session])?)
}
