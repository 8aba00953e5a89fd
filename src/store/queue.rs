//! The projection of each session's prompts.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use utoipa::ToSchema;

use super::{Batch, Result, Store, all, json, maybe_parsed_text, parsed_text};
use crate::base::limits;
use crate::model::event::{Attachment, Delivery, Event, Fact, Prompt};

/// The key under which the readers of the delayed prompts are woken. No session has it as its id.
const SCHEDULE: &str = "the schedule";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueuedPrompt {
    pub id: String,
    pub text: String,
    pub held: bool,
    pub delivery: Delivery,
    pub attachments: Vec<Attachment>,
    /// The time until which the prompt is delayed. Null once it may run.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub not_before: Option<Timestamp>,
}

pub struct DelayedPrompt {
    pub session: String,
    pub id: String,
    pub not_before: Timestamp,
}

pub(super) fn project(batch: &mut Batch, session: &str, event: &Event) -> Result<()> {
    if let Fact::Prompt(Prompt { not_before: Some(_), .. }) | Fact::PromptRescheduled { .. } = event.fact {
        batch.changed.insert(Some(SCHEDULE.into()));
    }
    let set_state = |id: &str, state: &str| {
        let sql = "UPDATE prompts SET state = ?3, edited_text = NULL, not_before = NULL WHERE session = ?1 AND id = ?2";
        batch.execute(sql, [session, id, state])
    };
    match &event.fact {
        Fact::Prompt(prompt) => batch.execute(
            "INSERT INTO prompts VALUES (?1, ?2, ?3, 'queued', ?3, NULL, ?4)",
            params![session, prompt.prompt_id, event.seq, prompt.not_before.map(|time| time.to_string())],
        ),
        Fact::PromptRescheduled { prompt_id, not_before } => batch.execute(
            "UPDATE prompts SET state = 'queued', not_before = ?3 WHERE session = ?1 AND id = ?2",
            params![session, prompt_id, not_before.map(|time| time.to_string())],
        ),
        Fact::PromptEdited { prompt_id, text } => batch
            .execute("UPDATE prompts SET edited_text = ?3 WHERE session = ?1 AND id = ?2", [session, prompt_id, text]),
        Fact::QueueReordered { order } => {
            // A negative position that falls with `seq` sorts before all others, even those of an earlier reordering.
            let first = -(event.seq * (limits::QUEUE as u64 + 2)).cast_signed();
            let sql = "UPDATE prompts SET place = ?3 WHERE session = ?1 AND id = ?2";
            (first..).zip(order).try_for_each(|(place, id)| batch.execute(sql, params![session, id, place]))
        }
        Fact::QueueHeld | Fact::QueueReleased => batch.execute(
            "UPDATE prompts INDEXED BY prompts_open SET state = ?2
             WHERE session = ?1 AND state != 'ended' AND state != 'running' AND not_before IS NULL",
            [session, if event.fact == Fact::QueueHeld { "held" } else { "queued" }],
        ),
        Fact::TurnStarted { prompt_id, .. } | Fact::PromptJoined { prompt_id, .. } => set_state(prompt_id, "running"),
        // The prompts that joined the turn end with it, also where `joined` is missing because the turn was lost.
        Fact::TurnEnded { .. } => batch.execute(
            "UPDATE prompts INDEXED BY prompts_open SET state = 'ended'
             WHERE session = ? AND state != 'ended' AND state = 'running'",
            [session],
        ),
        Fact::PromptRemoved { prompt_id } => set_state(prompt_id, "ended"),
        _ => Ok(()),
    }
}

/// The prompts that have not started, in their stored order, each with whether it is held.
pub(super) fn waiting(db: &Connection, session: &str) -> Result<Vec<(Prompt, bool)>> {
    let sql = "SELECT body, edited_text, not_before, state = 'held' AS held
               FROM prompts INDEXED BY prompts_open JOIN events USING (seq)
               WHERE prompts.session = ? AND state != 'ended' AND state != 'running' ORDER BY place";
    all(db, sql, [session], |row| {
        let mut prompt: Prompt = json(row, "body")?;
        row.get::<_, Option<String>>("edited_text")?.into_iter().for_each(|text| prompt.rewrite(text.into()));
        prompt.not_before = maybe_parsed_text(row, "not_before")?;
        Ok((prompt, row.get("held")?))
    })
}

/// Sorts the waiting prompts as they will run: that of the chosen turn, the free ones, the held ones, and then the
/// delayed ones.
pub fn in_run_order(waiting: Vec<(Prompt, bool)>, chosen: Option<&str>) -> Vec<(Prompt, bool)> {
    let mut queue: Vec<_> = waiting.into_iter().enumerate().collect();
    queue.sort_by_key(|(place, (prompt, held))| {
        (chosen != Some(&prompt.prompt_id), prompt.not_before, *held, prompt.rank(*place))
    });
    // A prompt that resumes releases the held ones as it starts, so behind it nothing counts as held.
    if let Some(resume) = queue.iter().position(|(_, (prompt, held))| prompt.resumes && !held) {
        queue[resume + 1..].sort_by_key(|(place, (prompt, _))| (prompt.not_before, prompt.rank(*place)));
    }
    queue.into_iter().map(|(_, entry)| entry).collect()
}

/// The session's queue as clients see it.
pub(super) fn listed(db: &Connection, session: &str, chosen: Option<&str>) -> Result<Vec<QueuedPrompt>> {
    let queue = in_run_order(waiting(db, session)?, chosen);
    let view = |(Prompt { prompt_id: id, text, delivery, attachments, not_before, .. }, held)| QueuedPrompt {
        id,
        text: text.to_string(),
        held,
        delivery,
        attachments,
        not_before,
    };
    Ok(queue.into_iter().map(view).collect())
}

/// Whether the session has had this prompt, and it was not removed from the queue.
pub fn was_kept(db: &Connection, session: &str, id: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM prompts WHERE session = ?1 AND id = ?2 AND NOT EXISTS (
                   SELECT 1 FROM events WHERE session = ?1 AND seq > prompts.seq
                       AND body ->> 'type' = 'prompt_removed' AND body ->> 'promptId' = ?2)";
    Ok(db.prepare_cached(sql)?.exists([session, id])?)
}

/// Whether this prompt has left the queue to run.
pub fn has_started(db: &Connection, session: &str, id: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM prompts WHERE session = ? AND id = ? AND state IN ('running', 'ended')";
    Ok(db.prepare_cached(sql)?.exists([session, id])? && was_kept(db, session, id)?)
}

/// From now on, a prompt with this id counts as one that the session has had.
pub fn mark_withdrawn(batch: &Batch, session: &str, id: &str) -> Result<()> {
    batch.execute("INSERT OR IGNORE INTO withdrawn_prompts SELECT id, ?2 FROM sessions WHERE id = ?1", [session, id])
}

/// The delayed prompts of all sessions, soonest first.
pub fn delayed(db: &Connection) -> Result<Vec<DelayedPrompt>> {
    let sql = "SELECT session, id, not_before FROM prompts INDEXED BY prompts_delayed
               WHERE not_before IS NOT NULL ORDER BY seq";
    let mut delayed = all(db, sql, [], |row| {
        let not_before = parsed_text(row, "not_before")?;
        Ok(DelayedPrompt { session: row.get("session")?, id: row.get("id")?, not_before })
    })?;
    delayed.sort_by_key(|prompt| prompt.not_before);
    Ok(delayed)
}

/// Returns a receiver that is notified whenever a prompt is given a time. Other events don't wake it.
pub fn watch_delayed(store: &Store) -> watch::Receiver<()> {
    store.watch(Some(SCHEDULE.into()))
}
