//! Whether a session needs its user because its work stopped early, and what that work was.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::event::{Fact, JobEnd, JobKind, JobState, Prompt, Seq, stop};
use crate::store::{Result, all, forks, json, one, queue};

/// The condition on a row of `sessions`. A prompt that waits only hides the attention, which removing it brings back.
pub(super) const HAS_ATTENTION: &str = "attention_seq IS NOT NULL AND NOT is_archived AND NOT EXISTS (
    SELECT 1 FROM prompts INDEXED BY prompts_open
    WHERE session = sessions.id AND state != 'ended' AND state != 'held' AND seq > attention_seq)";

/// Says that a session's work stopped early, and that the user has done nothing about it yet.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    pub reason: AttentionReason,
    /// When the usage limit resets, if the agent said so.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttentionReason {
    Interrupted,
    Failed,
    UsageLimit,
    /// The worktree's setup did not pass. It is retried or skipped, not resumed.
    Setup,
}

impl Attention {
    /// The attention that the end of a turn or of a setup calls for.
    pub fn after(fact: &Fact) -> Option<Self> {
        if let Fact::JobEnded(JobEnd { kind: JobKind::Setup, state, .. }) = fact {
            return (*state != JobState::Passed).then_some(Self { reason: AttentionReason::Setup, resets_at: None });
        }
        let Fact::TurnEnded { stop_reason, usage_limit, .. } = fact else { return None };
        let reason = match stop_reason.as_str() {
            _ if usage_limit.is_some() => AttentionReason::UsageLimit,
            stop::INTERRUPTED => AttentionReason::Interrupted,
            stop::ERROR => AttentionReason::Failed,
            _ => return None,
        };
        Some(Self { reason, resets_at: usage_limit.and_then(|limit| limit.resets_at) })
    }
}

pub(super) fn of(db: &Connection, session: &Row) -> Result<Option<Attention>> {
    if session.get::<_, Option<Seq>>("attention_seq")?.is_none() {
        return Ok(None);
    }
    let sql =
        format!("SELECT body FROM sessions JOIN events ON events.seq = attention_seq WHERE id = ? AND {HAS_ATTENTION}");
    let cause: Option<Fact> = one(db, &sql, [session.get::<_, String>("id")?], |row| json(row, "body"))?;
    // The only other cause is the status `failed`.
    let failed = Attention { reason: AttentionReason::Failed, resets_at: None };
    Ok(cause.map(|cause| Attention::after(&cause).unwrap_or(failed)))
}

pub fn count_with_attention(db: &Connection) -> Result<usize> {
    let sql = format!("SELECT count(*) FROM sessions WHERE {HAS_ATTENTION}");
    Ok(db.prepare_cached(&sql)?.query_one([], |row| row.get(0))?)
}

/// A prompt that resumes the session and has not ended.
pub enum OpenResume {
    Waiting { prompt: Box<Prompt>, is_held: bool },
    Running { id: String },
}

pub fn open_resume(db: &Connection, session: &str) -> Result<Option<OpenResume>> {
    if let Some((prompt, is_held)) = queue::waiting(db, session)?.into_iter().find(|(prompt, _)| prompt.resumes) {
        return Ok(Some(OpenResume::Waiting { prompt: prompt.into(), is_held }));
    }
    let sql = "SELECT id FROM prompts INDEXED BY prompts_open JOIN events USING (seq)
               WHERE prompts.session = ? AND state != 'ended' AND body ->> 'resumes'";
    one(db, sql, [session], |row| Ok(OpenResume::Running { id: row.get(0)? }))
}

/// What the user last asked the agent for.
pub struct LastRequest {
    /// The latest prompt that began a turn, resumes aside, with the text that it had then.
    pub prompt: Prompt,
    /// The texts of the steers that have joined a turn since.
    pub joined: Vec<String>,
    /// False if the agent failed to start or was signed out, at that turn and at every resume since.
    pub was_received: bool,
    /// Whether a new process of the agent can open the same conversation.
    pub is_resumable: bool,
}

pub fn last_request(db: &Connection, session: &str) -> Result<Option<LastRequest>> {
    let sql = "SELECT turns.seq FROM turns JOIN prompts USING (session, id) JOIN events ON events.seq = prompts.seq
               WHERE turns.session = ? AND NOT is_abandoned AND body ->> 'resumes' IS NULL
               ORDER BY turns.seq DESC LIMIT 1";
    let Some(since) = one(db, sql, [session], |row| Ok(row.get::<_, Seq>(0)?))? else { return Ok(None) };
    let Some(prompt) = forks::prompt_of(db, session, since)? else { return Ok(None) };
    let sql = "SELECT body ->> 'text' FROM events
               WHERE session = ? AND seq > ? AND NOT is_update AND body ->> 'type' = 'prompt_joined' ORDER BY seq";
    let joined = all(db, sql, params![session, since], |row| Ok(row.get(0)?))?;
    let sql = "SELECT coalesce(abilities ->> 'resumable', 0) FROM sessions WHERE id = ?";
    let is_resumable = one(db, sql, [session], |row| Ok(row.get(0)?))? == Some(true);
    Ok(Some(LastRequest { prompt, joined, was_received: was_received(db, session, since)?, is_resumable }))
}

/// Whether any turn from `since` on reached an agent that could work on it.
fn was_received(db: &Connection, session: &str, since: Seq) -> Result<bool> {
    let sql = "SELECT body ->> 'type', coalesce(body ->> 'code', body ->> 'stopReason', body ->> '$.update.sessionUpdate', '')
               FROM events WHERE session = ? AND seq >= ? ORDER BY seq";
    let mut query = db.prepare_cached(sql)?;
    let mut rows = query.query(params![session, since])?;
    // A turn that was never sent has no event between its start and its end.
    let (mut is_empty, mut is_signed_out) = (false, false);
    while let Some(row) = rows.next()? {
        let (kind, detail): (String, String) = row.try_into()?;
        match (kind.as_str(), detail.as_str()) {
            ("turn_started", _) => is_signed_out = false,
            ("notice", "auth_required") => is_signed_out = true,
            ("turn_ended", stop::ERROR) if is_empty || is_signed_out => {}
            ("turn_ended" | "approval_requested", _) | ("update", "tool_call") => return Ok(true),
            _ => {}
        }
        is_empty = kind == "turn_started";
    }
    Ok(false)
}
