//! Each session's latest pull request: a projection of `pull_request_changed`.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::{Batch, Result, all, json, one, parsed_text};
use crate::model::event::{Event, Fact, PullRequest};

pub struct OpenPullRequest {
    pub session: String,
    pub pull_request: PullRequest,
    pub changed_at: Timestamp,
}

pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    let Fact::PullRequestChanged { pull_request, .. } = &event.fact else { return Ok(()) };
    let sql = "UPDATE sessions SET pull_request = ?2, pull_request_at = ?3 WHERE id = ?1";
    batch.execute(sql, params![session, serde_json::to_string(pull_request)?, event.at.to_string()])
}

pub fn of(db: &Connection, session: &str) -> Result<Option<PullRequest>> {
    let sql = "SELECT pull_request FROM sessions WHERE id = ? AND pull_request IS NOT NULL";
    one(db, sql, [session], |row| json(row, "pull_request"))
}

pub fn open(db: &Connection) -> Result<Vec<OpenPullRequest>> {
    let sql = "SELECT id, pull_request, pull_request_at FROM sessions
               WHERE pull_request IS NOT NULL AND pull_request ->> 'state' = 'open'";
    all(db, sql, [], |row| {
        let (pull_request, changed_at) = (json(row, "pull_request")?, parsed_text(row, "pull_request_at")?);
        Ok(OpenPullRequest { session: row.get("id")?, pull_request, changed_at })
    })
}
