//! A session as clients see it.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::attention::{self, Attention};
use crate::base::phrase::Wording;
use crate::config::Interface;
use crate::model::event::{
    Abilities, ForkedFrom, Leash, PullRequest, QuotaWindow, Seq, SessionOption, ShipStart, Shipment, StartedBy, Status,
    Task, Terminal, Worktree,
};
use crate::store::jobs::{self, Job};
use crate::store::queue::{self, QueuedPrompt};
use crate::store::{Result, json, maybe_json, one, parsed_text, runs, transcript};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub agent: String,
    pub cwd: String,
    /// The agent's own id for the conversation, once it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_session: Option<String>,
    #[schema(required)]
    pub title: Option<String>,
    pub status: Status,
    /// One line from the latest prompt, answer, tool call or notice.
    #[schema(required)]
    pub activity: Option<String>,
    /// Present if `activity` is from a notice. It words the whole notice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity_wording: Option<Wording>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub active_at: Timestamp,
    #[schema(required)]
    pub worktree: Option<Worktree>,
    #[serde(default)]
    #[schema(required)]
    pub leash: Leash,
    #[schema(required)]
    pub pull_request: Option<PullRequest>,
    /// Set while the session's work is being shipped.
    #[schema(required)]
    pub shipping: Option<ShipStart>,
    /// The latest shipment that succeeded. Null again once a later turn or undo has changed files.
    #[schema(required)]
    pub shipped: Option<Shipment>,
    pub archived: bool,
    #[schema(required)]
    pub started_by: Option<StartedBy>,
    #[schema(required)]
    pub forked_from: Option<ForkedFrom>,
    /// The id of the comparison that the session is in, until that ends.
    #[schema(required)]
    pub comparison: Option<String>,
    #[schema(required)]
    pub usage: Option<Usage>,
    /// The id of the turn that is running, or is about to.
    #[serde(default)]
    #[schema(required)]
    pub turn: Option<String>,
    /// The prompts that have not started, in the order in which they will run.
    pub queue: Vec<QueuedPrompt>,
    pub options: Vec<SessionOption>,
    /// True if the agent's latest run takes a message in mid-turn, so that a steer joins the turn.
    #[serde(default)]
    #[schema(required)]
    pub steerable: bool,
    /// The agent's subagents, and the commands that it has left running.
    #[serde(default)]
    #[schema(required)]
    pub tasks: Vec<Task>,
    /// The usage limits that the agent last reported, except those that have reset since.
    #[serde(default)]
    #[schema(required)]
    pub quota: Vec<QuotaWindow>,
    #[schema(required)]
    pub attention: Option<Attention>,
    /// The worktree's setup, for as long as prompts wait for it: while it runs, and after it has failed.
    #[schema(required)]
    pub setup: Option<Job>,
    /// The latest run of the project's check.
    #[schema(required)]
    pub check: Option<Job>,
    /// Present while the session is open in its agent's own terminal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal: Option<Terminal>,
    /// The shell line that opens the session in its agent's own terminal, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_command: Option<String>,
}

/// How many tokens of the agent's context window are used, and the window's size.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub used: u64,
    pub size: u64,
    #[schema(required)]
    pub cost: Option<Cost>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

pub(super) fn session(db: &Connection, row: &Row) -> Result<Session> {
    let id: String = row.get("id")?;
    let mut quota: Vec<QuotaWindow> = latest_list(db, row, "quota_seq", "windows")?;
    quota.retain(|window| window.resets_at.is_none_or(|time| time > Timestamp::now()));
    let (agent, leash): (String, Leash) = (row.get("agent")?, parsed_text(row, "leash")?);
    let turn = runs::turn(db, &id)?;
    let queue = queue::listed(db, &id, turn.as_deref())?;
    let next = queue.first().filter(|prompt| !prompt.held && prompt.not_before.is_none());
    let (activity, activity_wording) = transcript::latest_headline(db, &id)?.unzip();
    Ok(Session {
        terminal: maybe_json(row, "terminal")?,
        terminal_command: Interface::of_preset(&agent).filter(|_| leash.is_short()).map(|it| it.command_for(&id)),
        agent,
        cwd: row.get("cwd")?,
        agent_session: row.get("agent_session")?,
        title: row.get("title")?,
        status: parsed_text(row, "status")?,
        activity,
        activity_wording: activity_wording.flatten(),
        created_at: parsed_text(row, "created_at")?,
        active_at: parsed_text(row, "active_at")?,
        worktree: maybe_json(row, "worktree")?,
        leash,
        pull_request: maybe_json(row, "pull_request")?,
        shipping: maybe_json(row, "shipping")?,
        shipped: maybe_json(row, "shipped")?,
        archived: row.get("is_archived")?,
        started_by: maybe_json(row, "started_by")?,
        forked_from: maybe_json(row, "forked_from")?,
        comparison: row.get("comparison")?,
        usage: maybe_json(row, "usage")?,
        turn: turn.or(next.map(|prompt| prompt.id.clone())),
        queue,
        options: options(db, row)?,
        steerable: maybe_json::<Abilities>(row, "abilities")?.is_some_and(|can| can.steerable),
        tasks: latest_list(db, row, "tasks_seq", "tasks")?,
        quota,
        attention: attention::of(db, row)?,
        setup: jobs::named_in(db, row, "setup_seq")?,
        check: jobs::named_in(db, row, "check_seq")?,
        id,
    })
}

pub(super) fn options(db: &Connection, session: &Row) -> Result<Vec<SessionOption>> {
    latest_list(db, session, "options_seq", "options")
}

/// The list in `field` of the event whose `seq` is in the session's `column`.
fn latest_list<T: DeserializeOwned>(db: &Connection, session: &Row, column: &str, field: &str) -> Result<Vec<T>> {
    let Some(seq) = session.get::<_, Option<Seq>>(column)? else { return Ok(Vec::new()) };
    let sql = "SELECT body -> ? AS list FROM events WHERE seq = ?";
    Ok(one(db, sql, params![field, seq], |row| json(row, "list"))?.unwrap_or_default())
}
