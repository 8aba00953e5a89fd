//! Jobs, and the end of their output. The output is kept beside the log, since it is large and may show anything.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Batch, Result, all, maybe_parsed_text, one, parsed_text};
use crate::base::limits::{JOB_OUTPUT_BYTES, JOBS_WITH_OUTPUT};
use crate::base::text::word;
use crate::model::event::{Event, Fact, JobKind, JobState, Seq};

/// A setup, a check or a command that Longleash ran in a session's folder.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: String,
    pub kind: JobKind,
    /// The shell line, with known secrets masked. Empty for a setup that only fills the worktree.
    pub command: String,
    pub state: JobState,
    #[schema(required)]
    pub exit_code: Option<i32>,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub ended_at: Option<Timestamp>,
    pub by: String,
    /// For the latest check, whether the files or the project's `check` have changed since it began.
    pub stale: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobOutput {
    pub job: Job,
    pub output: String,
    /// The offset of `output` in bytes. It is later than was asked for if the text before it is no longer kept.
    pub from: u64,
    /// Pass this as `after` to get what follows.
    pub next: u64,
}

/// What the next daemon needs in order to go on with a job.
pub struct UnfinishedJob {
    pub session: String,
    pub job: Job,
    pub host: Option<u32>,
    pub handled: u64,
}

pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    let at = || event.at.to_string();
    let outdate_check = || {
        let sql = "UPDATE jobs SET is_stale = 1 WHERE seq = (SELECT check_seq FROM sessions WHERE id = ?)";
        batch.execute(sql, [session])
    };
    let stop_waiting = || {
        batch
            .execute("UPDATE sessions SET setup_seq = NULL, attention_seq = NULL WHERE id = ? AND setup_seq", [session])
    };
    match &event.fact {
        Fact::JobStarted(job) => {
            batch.execute(
                "INSERT INTO jobs (seq, session, id, kind, command, turn, started_by, started_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                params![event.seq, session, job.job_id, word(job.kind), job.command, job.turn, job.by, at()],
            )?;
            batch.execute(
                "DELETE FROM job_output WHERE session = ?1 AND job IN (
                     SELECT jobs.seq FROM jobs JOIN sessions ON sessions.id = session WHERE session = ?1
                         AND state != 'running' AND jobs.seq IS NOT check_seq AND jobs.seq IS NOT setup_seq
                     ORDER BY jobs.seq DESC LIMIT -1 OFFSET ?2)",
                params![session, JOBS_WITH_OUTPUT],
            )?;
            let sql = match job.kind {
                JobKind::Setup => "UPDATE sessions SET setup_seq = ?2, attention_seq = NULL WHERE id = ?1",
                JobKind::Check => "UPDATE sessions SET check_seq = ?2 WHERE id = ?1",
                JobKind::Command => return Ok(()),
            };
            batch.execute(sql, params![session, event.seq])
        }
        Fact::JobEnded(end) => {
            batch.execute(
                "UPDATE jobs SET state = ?3, exit_code = ?4, ended_at = ?5 WHERE session = ?1 AND id = ?2",
                params![session, end.job_id, word(end.state), end.exit_code, at()],
            )?;
            match (end.kind, end.state) {
                (JobKind::Setup, JobState::Passed) => stop_waiting(),
                (JobKind::Setup, _) => {
                    let sql = "UPDATE sessions SET attention_seq = ?2 WHERE id = ?1 AND setup_seq";
                    batch.execute(sql, params![session, event.seq])
                }
                _ => Ok(()),
            }
        }
        Fact::SetupSkipped { .. } | Fact::WorktreeRemoved { .. } => stop_waiting(),
        Fact::CheckCompared { job_id, stale } => batch
            .execute("UPDATE jobs SET is_stale = ?3 WHERE session = ?1 AND id = ?2", params![session, job_id, stale]),
        // With no checkpoints, any turn may have changed the files.
        Fact::TurnEnded { changes, .. } if changes.is_none_or(|changes| changes.files > 0) => outdate_check(),
        Fact::Undone(_) | Fact::Moved { .. } | Fact::WorktreeRestored { .. } => outdate_check(),
        _ => Ok(()),
    }
}

fn job(row: &Row) -> Result<Job> {
    Ok(Job {
        id: row.get("id")?,
        kind: parsed_text(row, "kind")?,
        command: row.get("command")?,
        state: parsed_text(row, "state")?,
        exit_code: row.get("exit_code")?,
        started_at: parsed_text(row, "started_at")?,
        ended_at: maybe_parsed_text(row, "ended_at")?,
        by: row.get("started_by")?,
        stale: row.get("is_stale")?,
    })
}

pub fn get(db: &Connection, session: &str, id: &str) -> Result<Option<Job>> {
    one(db, "SELECT * FROM jobs WHERE session = ? AND id = ?", [session, id], job)
}

/// The job whose `seq` is in this column of a session's row.
pub(super) fn named_in(db: &Connection, session: &Row, column: &str) -> Result<Option<Job>> {
    let Some(seq) = session.get::<_, Option<Seq>>(column)? else { return Ok(None) };
    one(db, "SELECT * FROM jobs WHERE seq = ?", [seq], job)
}

/// The session's latest jobs, newest first.
pub fn list(db: &Connection, session: &str, limit: usize) -> Result<Vec<Job>> {
    all(db, "SELECT * FROM jobs WHERE session = ? ORDER BY seq DESC LIMIT ?", params![session, limit], job)
}

pub fn latest_check(db: &Connection, session: &str) -> Result<Option<Job>> {
    one(db, "SELECT * FROM jobs WHERE seq = (SELECT check_seq FROM sessions WHERE id = ?)", [session], job)
}

pub fn checkpoint(db: &Connection, session: &str, id: &str) -> Result<Option<String>> {
    let sql = "SELECT checkpoint FROM jobs WHERE session = ? AND id = ?";
    Ok(one(db, sql, [session, id], |row| Ok(row.get(0)?))?.flatten())
}

/// Whether the daemon began a check because this turn ended.
pub fn follows_turn(db: &Connection, session: &str, turn: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM jobs WHERE session = ? AND turn = ?")?.exists([session, turn])?)
}

/// The `seq` of a check's start, if the end of a turn began it.
pub fn start_after_turn(db: &Connection, session: &str, id: &str) -> Result<Option<Seq>> {
    let sql = "SELECT seq FROM jobs WHERE session = ? AND id = ? AND turn IS NOT NULL";
    one(db, sql, [session, id], |row| Ok(row.get(0)?))
}

pub fn any_running(db: &Connection) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM jobs WHERE state = 'running'")?.exists([])?)
}

pub fn unfinished(db: &Connection) -> Result<Vec<UnfinishedJob>> {
    all(db, "SELECT * FROM jobs WHERE state = 'running' ORDER BY seq", [], |row| {
        let (session, host, handled) = (row.get("session")?, row.get("host")?, row.get("handled")?);
        Ok(UnfinishedJob { session, job: job(row)?, host, handled })
    })
}

/// The job, and what is kept of its output from the offset `after`. The connection must be in a transaction.
pub fn output(db: &Connection, session: &str, id: &str, after: u64) -> Result<Option<JobOutput>> {
    let sql = "SELECT * FROM jobs WHERE session = ? AND id = ?";
    let found = one(db, sql, [session, id], |row| Ok((job(row)?, row.get("seq")?, row.get("written")?)))?;
    let Some((job, seq, next)): Option<(_, Seq, u64)> = found else { return Ok(None) };
    let after = after.clamp(next.saturating_sub(JOB_OUTPUT_BYTES as u64), next);
    let sql =
        "SELECT text FROM job_output WHERE session = ? AND job = ? AND start + octet_length(text) > ? ORDER BY start";
    let mut output = all(db, sql, params![session, seq, after], |row| Ok(row.get::<_, String>(0)?))?.concat();
    output.drain(..output.ceil_char_boundary(output.len().saturating_sub((next - after) as usize)));
    Ok(Some(JobOutput { job, from: next - output.len() as u64, output, next }))
}

pub fn set_checkpoint(batch: &Batch, session: &str, id: &str, checkpoint: &str) -> Result<()> {
    batch.execute("UPDATE jobs SET checkpoint = ?3 WHERE session = ?1 AND id = ?2", [session, id, checkpoint])
}

pub fn set_host(batch: &Batch, session: &str, id: &str, pid: u32) -> Result<()> {
    batch.execute("UPDATE jobs SET host = ?3 WHERE session = ?1 AND id = ?2", params![session, id, pid])
}

/// Output that a job's host has reported.
#[derive(Clone)]
pub struct OutputPiece {
    /// The number of the report.
    pub number: u64,
    /// How many bytes before `text` the host has dropped.
    pub dropped: u64,
    pub text: String,
}

/// What is kept has no gap: the pieces from before one are deleted.
pub fn add_output(batch: &Batch, session: &str, id: &str, piece: &OutputPiece) -> Result<()> {
    let sql =
        "UPDATE jobs SET handled = ?3, written = written + ?4 WHERE session = ?1 AND id = ?2 RETURNING seq, written";
    let added = params![session, id, piece.number, piece.dropped + piece.text.len() as u64];
    let Some((job, end)) = one(&batch.db, sql, added, |row| Ok(<(Seq, u64)>::try_from(row)?))? else { return Ok(()) };
    let start = end - piece.text.len() as u64;
    let kept_from = if piece.dropped > 0 { start } else { end.saturating_sub(JOB_OUTPUT_BYTES as u64) };
    let sql =
        "DELETE FROM job_output WHERE session = ?1 AND job = ?2 AND start < ?3 AND start + octet_length(text) <= ?3";
    batch.execute(sql, params![session, job, kept_from])?;
    batch.execute("INSERT INTO job_output SELECT ?, ?, ?, ?4 WHERE ?4 != ''", params![session, job, start, piece.text])
}
