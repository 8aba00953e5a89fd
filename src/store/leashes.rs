//! What each session's fence has blocked, and which projects' new sessions get a long leash by default.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::{Batch, Result, all, one, parsed_text};
use crate::base::limits::{BLOCKED, BLOCKED_IN_A_TURN, BLOCKED_SUBJECT_BYTES};
use crate::base::text::word;
use crate::model::event::{BlockedKind, Event, Fact, Leash};

pub struct StoredBlock {
    pub kind: BlockedKind,
    pub subject: String,
    pub at: Timestamp,
}

pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    let Fact::FenceBlocked { kind, subject } = &event.fact else { return Ok(()) };
    batch.execute(
        "INSERT OR REPLACE INTO blocked VALUES (?, ?, ?, ?, ?)",
        params![session, word(kind), subject, event.seq, event.at.to_string()],
    )?;
    batch.execute(
        "DELETE FROM blocked WHERE session = ?1
             AND seq <= (SELECT seq FROM blocked WHERE session = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)",
        params![session, BLOCKED],
    )
}

/// Logs `fence_blocked`, unless the session has it already, has had too many since its turn began, or is not fenced.
pub fn log_blocked(batch: &mut Batch, session: &str, kind: BlockedKind, subject: String) -> Result<()> {
    let sql = "SELECT 1 FROM sessions WHERE id = ?1 AND leash = 'long'
                   AND NOT EXISTS (SELECT 1 FROM blocked WHERE session = ?1 AND kind = ?2 AND subject = ?3)
                   AND (SELECT count(*) FROM blocked WHERE session = ?1 AND seq > coalesce(turn_seq, 0)) < ?4";
    let is_news = subject.len() <= BLOCKED_SUBJECT_BYTES
        && batch.db.prepare_cached(sql)?.exists(params![session, word(kind), subject, BLOCKED_IN_A_TURN])?;
    if is_news { batch.log(Some(session), Fact::FenceBlocked { kind, subject }) } else { Ok(()) }
}

/// Newest first.
pub fn blocked(db: &Connection, session: &str) -> Result<Vec<StoredBlock>> {
    all(db, "SELECT * FROM blocked WHERE session = ? ORDER BY seq DESC", [session], |row| {
        Ok(StoredBlock { kind: parsed_text(row, "kind")?, subject: row.get("subject")?, at: parsed_text(row, "at")? })
    })
}

/// The session on a long leash whose worktree holds `folder`, which is a real path.
pub fn fenced_at(db: &Connection, folder: &str) -> Result<Option<String>> {
    let sql = "SELECT id FROM sessions WHERE leash = 'long' AND instr(? || '/', (worktree ->> 'path') || '/') = 1";
    one(db, sql, [folder], |row| Ok(row.get(0)?))
}

/// The leash that a person last chose for a new session in the repository whose top folder is `root`.
pub fn remembered(db: &Connection, root: &str) -> Result<Leash> {
    let is_long = db.prepare_cached("SELECT 1 FROM long_leash_projects WHERE root = ?")?.exists([root])?;
    Ok(if is_long { Leash::Long } else { Leash::Short })
}

pub fn remember(batch: &Batch, root: &str, leash: Leash) -> Result<()> {
    match leash {
        Leash::Long => batch.execute("INSERT OR IGNORE INTO long_leash_projects VALUES (?)", [root]),
        Leash::Short => batch.execute("DELETE FROM long_leash_projects WHERE root = ?", [root]),
    }
}
