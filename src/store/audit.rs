//! The audit trail: a projection of each approval and who answered it, and of the calls that ran without one.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::to_string;
use utoipa::ToSchema;

use super::approvals::ApprovalKind;
use super::{Batch, Result, all, json, log, maybe_parsed_text, one, parsed_text};
use crate::base::text::word;
use crate::config::Kind;
use crate::model::event::{CancelCause, Event, Fact, Resolution, Seq, by};
use crate::model::history::is_earlier;
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};
use crate::policy::CallView;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub seq: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(required)]
    pub session: Option<String>,
    #[schema(required)]
    pub agent: Option<String>,
    #[schema(required)]
    pub cwd: Option<String>,
    pub kind: Kind,
    /// The call's command, paths, URL or title.
    pub summary: String,
    pub outcome: AuditOutcome,
    #[schema(required)]
    pub by: Option<String>,
    #[schema(required, format = DateTime)]
    pub answered_at: Option<String>,
    /// The explanation that the user gave with a denial.
    #[schema(required)]
    pub reason: Option<String>,
    /// Why the approval was cancelled.
    #[schema(required)]
    pub cause: Option<CancelCause>,
    #[schema(required)]
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Outcome)]
pub enum AuditOutcome {
    Pending,
    Allow,
    Deny,
    Cancelled,
    /// The call ran without the agent asking for permission.
    Unasked,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    pub entries: Vec<AuditEntry>,
    /// Pass this as `before` to get the next page. Null on the last page.
    #[schema(required)]
    pub next: Option<u64>,
}

pub(super) fn project(batch: &Batch, event: &Event) -> Result<()> {
    let (session, at) = (&event.session, || event.at.to_string());
    match &event.fact {
        Fact::ApprovalRequested { approval_id, tool_call, verdict, .. } => {
            // Some agents report a call as running and only then ask, so remove its `unasked` row. Only this turn's
            // rows are checked, because agents reuse tool call ids.
            let sql = "DELETE FROM audit WHERE session = ?1 AND call = ?2 AND approval IS NULL
                       AND seq > (SELECT coalesce(turn_seq, 0) FROM sessions WHERE id = ?1)";
            batch.execute(sql, params![session, tool_call.id()])?;
            let (kind, summary) = (word(CallView(tool_call).kind()), CallView(tool_call).summary());
            batch.execute(
                "INSERT INTO audit (seq, session, call, approval, at, kind, summary, outcome, verdict, agent)
                 VALUES (?, ?, ?, ?, ?, ?, ?, 'pending', ?, (SELECT agent FROM sessions WHERE id = ?2))",
                params![event.seq, session, tool_call.id(), approval_id, at(), kind, summary, to_string(verdict)?],
            )
        }
        Fact::ApprovalUpdated { approval_id, tool_call, verdict } => batch.execute(
            "UPDATE audit SET kind = ?2, summary = ?3, verdict = ?4 WHERE approval = ?1",
            params![approval_id, word(CallView(tool_call).kind()), CallView(tool_call).summary(), to_string(verdict)?],
        ),
        Fact::ApprovalResolved { approval_id, decision, by, reason, cause, .. } => batch.execute(
            "UPDATE audit SET outcome = ?2, answered_by = ?3, answered_at = ?4, reason = ?5, cause = ?6 WHERE approval = ?1",
            params![approval_id, word(decision), by, at(), reason, cause.map(word)],
        ),
        Fact::ToolCalled { summary, verdict } => batch.execute(
            "INSERT INTO audit (seq, session, at, kind, summary, outcome, verdict, answered_by, answered_at, agent)
             VALUES (?, ?, ?, 'other', ?, ?, ?, ?, ?3, (SELECT agent FROM sessions WHERE id = ?2))",
            params![event.seq, session, at(), summary, word(verdict.action), to_string(verdict)?, by::POLICY],
        ),
        Fact::JobStarted(job) if !job.command.is_empty() => batch.execute(
            "INSERT INTO audit (seq, session, at, kind, summary, outcome, answered_by, answered_at)
             VALUES (?, ?, ?, 'execute', ?, 'allow', ?, ?3)",
            params![event.seq, session, at(), job.command, job.by],
        ),
        _ => Ok(()),
    }
}

/// An approval's outcome, and the user's reason if it was denied. An unknown approval counts as cancelled.
pub fn answer(db: &Connection, approval: &str) -> Result<(AuditOutcome, Option<String>)> {
    let sql = "SELECT outcome, reason FROM audit WHERE approval = ?";
    let answer = one(db, sql, [approval], |row| Ok((parsed_text(row, "outcome")?, row.get("reason")?)))?;
    Ok(answer.unwrap_or((AuditOutcome::Cancelled, None)))
}

/// An approval, pending or not.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalState {
    pub id: String,
    pub kind: ApprovalKind,
    #[schema(required)]
    pub session: Option<String>,
    /// Null while it is pending.
    #[schema(required)]
    pub resolution: Option<Resolution>,
}

/// The approval whose id starts with `start`, if there is exactly one.
pub fn approval(db: &Connection, start: &str) -> Result<Option<ApprovalState>> {
    let sql = "SELECT * FROM audit WHERE approval >= ?1 AND approval < ?1 || '~' LIMIT 2";
    let mut found = all(db, sql, [start], |row| {
        let resolution = match row.get("answered_by")? {
            Some(by) => {
                Some(Resolution { decision: parsed_text(row, "outcome")?, by, cause: maybe_parsed_text(row, "cause")? })
            }
            None => None,
        };
        let is_question = json::<Verdict>(row, "verdict")?.code == Why::Question;
        let kind = if is_question { ApprovalKind::Question } else { ApprovalKind::Permission };
        Ok(ApprovalState { id: row.get("approval")?, kind, session: row.get("session")?, resolution })
    })?;
    Ok(found.pop().filter(|_| found.is_empty()))
}

/// Records a call that has started without an approval. `entry` is its transcript entry, and `call` its merged state.
pub(super) fn record_if_unasked(batch: &Batch, session: &str, entry: &Event, call: &ToolCall) -> Result<()> {
    let (kind, summary) = (CallView(call).kind(), CallView(call).summary());
    // A call from an agent's history was approved outside Longleash.
    if call.status() == "pending" || kind == Kind::Think || summary.is_empty() || is_earlier(call) {
        return Ok(());
    }
    let sql = "INSERT INTO audit (seq, session, call, at, kind, summary, outcome, agent)
         SELECT ?3, ?1, ?2, ?4, ?5, ?6, 'unasked', agent FROM sessions WHERE id = ?1 AND NOT EXISTS (
             SELECT 1 FROM audit WHERE session = ?1 AND call = ?2 AND approval IS NOT NULL
                 AND seq > min(?3, (SELECT coalesce(turn_seq, 0) FROM sessions WHERE id = ?1)))
         ON CONFLICT (seq) DO UPDATE SET kind = ?5, summary = ?6";
    batch.execute(sql, params![session, call.id(), entry.seq, entry.at.to_string(), word(kind), summary])
}

/// A page of the audit trail, newest first.
pub fn page(db: &Connection, session: Option<&str>, only_risky: bool, before: Seq, limit: usize) -> Result<AuditPage> {
    let which = if session.is_some() { "session = ?1" } else { "?1 IS NULL" };
    let risky = if only_risky { "AND verdict ->> '$.gate.risky'" } else { "" };
    let sql = format!(
        "SELECT audit.*, coalesce(verdict, 'null') AS judged, cwd FROM audit LEFT JOIN sessions ON id = session
         WHERE {which} {risky} AND seq < ?2 ORDER BY seq DESC LIMIT ?3"
    );
    let mut entries = all(db, &sql, params![session, log::in_range(before), limit + 1], |row| {
        Ok(AuditEntry {
            seq: row.get("seq")?,
            at: parsed_text(row, "at")?,
            session: row.get("session")?,
            agent: row.get("agent")?,
            cwd: row.get("cwd")?,
            kind: parsed_text(row, "kind")?,
            summary: row.get("summary")?,
            outcome: parsed_text(row, "outcome")?,
            by: row.get("answered_by")?,
            answered_at: row.get("answered_at")?,
            reason: row.get("reason")?,
            cause: maybe_parsed_text(row, "cause")?,
            verdict: json(row, "judged")?,
        })
    })?;
    let has_more = entries.len() > limit;
    entries.truncate(limit);
    Ok(AuditPage { next: entries.last().filter(|_| has_more).map(|entry| entry.seq), entries })
}
