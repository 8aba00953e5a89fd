//! The table of approvals, which is derived from the log. The pending ones make up the inbox.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::to_string;
use utoipa::ToSchema;

use super::{Batch, Result, all, json, one, parsed_text};
use crate::model::event::{Event, Fact, PermissionOption, choices};
use crate::model::question::Question;
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub kind: ApprovalKind,
    /// Null for a call through the gateway from outside any session. So are `agent`, `cwd`, `project` and `title`.
    #[schema(required)]
    pub session: Option<String>,
    #[schema(required)]
    pub agent: Option<String>,
    #[schema(required)]
    pub cwd: Option<String>,
    /// The session's project. It differs from `cwd` if the session has a worktree.
    #[schema(required)]
    pub project: Option<String>,
    #[schema(required)]
    pub title: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
    /// The options that mean something other than Allow and Deny.
    pub choices: Vec<PermissionOption>,
    /// Why the policy asks a person.
    pub verdict: Verdict,
    /// How many times the approval has been updated.
    pub revision: u32,
    #[schema(required)]
    pub question: Option<Question>,
    /// True if the call only edits ordinary source, so that a widget may allow it.
    pub in_page: bool,
    /// True if `remember` may be `edits`, which allows all edits in the session.
    #[serde(default)]
    #[schema(required)]
    pub offers_all_edits: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalKind {
    Permission,
    Question,
}

pub(super) fn project(batch: &Batch, event: &Event) -> Result<()> {
    match &event.fact {
        Fact::ApprovalRequested { approval_id, tool_call, options, verdict, question } => batch.execute(
            "INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
            params![
                event.seq,
                approval_id,
                event.session,
                event.at.to_string(),
                to_string(options)?,
                to_string(verdict)?,
                to_string(question)?,
                to_string(tool_call)?
            ],
        ),
        Fact::ApprovalUpdated { approval_id, tool_call, verdict } => batch.execute(
            "UPDATE approvals SET tool_call = ?2, verdict = ?3, revision = revision + 1 WHERE id = ?1",
            [approval_id, &to_string(tool_call)?, &to_string(verdict)?],
        ),
        Fact::ApprovalResolved { approval_id, .. } => batch.execute(
            "UPDATE approvals SET tool_call = NULL, verdict = NULL, question = NULL WHERE id = ?",
            [approval_id],
        ),
        _ => Ok(()),
    }
}

/// The approvals that wait for an answer, oldest first.
pub fn pending(db: &Connection) -> Result<Vec<Approval>> {
    let sql = "SELECT approvals.*, agent, cwd, title, worktree ->> 'project' AS project
               FROM approvals INDEXED BY approvals_pending LEFT JOIN sessions ON sessions.id = session
               WHERE tool_call IS NOT NULL ORDER BY seq";
    all(db, sql, [], view)
}

pub fn get_pending(db: &Connection, approval: &str) -> Result<Option<Approval>> {
    let sql = "SELECT approvals.*, agent, cwd, title, worktree ->> 'project' AS project
               FROM approvals LEFT JOIN sessions ON sessions.id = session
               WHERE approvals.id = ? AND tool_call IS NOT NULL";
    one(db, sql, [approval], view)
}

fn view(row: &rusqlite::Row) -> Result<Approval> {
    let (tool_call, options): (_, Vec<_>) = (json(row, "tool_call")?, json(row, "options")?);
    let question: Option<Question> = json(row, "question")?;
    Ok(Approval {
        id: row.get("id")?,
        kind: if question.is_some() { ApprovalKind::Question } else { ApprovalKind::Permission },
        question,
        session: row.get("session")?,
        agent: row.get("agent")?,
        cwd: row.get("cwd")?,
        project: row.get::<_, Option<String>>("project")?.or(row.get("cwd")?),
        title: row.get("title")?,
        at: parsed_text(row, "at")?,
        choices: choices(&tool_call, &options),
        tool_call,
        options,
        revision: row.get("revision")?,
        verdict: json(row, "verdict")?,
        // These are verdicts, so `session::widget` sets them.
        in_page: false,
        offers_all_edits: false,
    })
}

/// The session of an approval, pending or not. It is `Some(None)` for an approval from outside any session.
pub fn session_of(db: &Connection, approval: &str) -> Result<Option<Option<String>>> {
    one(db, "SELECT session FROM approvals WHERE id = ?", [approval], |row| Ok(row.get(0)?))
}

pub fn is_pending(db: &Connection, approval: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM approvals WHERE id = ? AND tool_call IS NOT NULL")?.exists([approval])?)
}

pub fn count(db: &Connection) -> Result<usize> {
    Ok(db
        .prepare_cached("SELECT count(*) FROM approvals WHERE tool_call IS NOT NULL")?
        .query_one([], |row| row.get(0))?)
}
