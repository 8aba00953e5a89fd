//! The projection of each session's prompts.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Batch, Result, all, json};
use crate::base::limits;
use crate::model::event::{Attachment, Delivery, Event, Fact, Prompt};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QueuedPrompt {
    pub id: String,
    pub text: String,
    pub held: bool,
    pub delivery: Delivery,
    pub attachments: Vec<Attachment>,
}

pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    let set_state = |id: &str, state: &str| {
        let sql = "UPDATE prompts SET state = ?3, edited_text = NULL WHERE session = ?1 AND id = ?2";
        batch.execute(sql, [session, id, state])
    };
    match &event.fact {
        Fact::Prompt(prompt) => batch.execute(
            "INSERT INTO prompts VALUES (?1, ?2, ?3, 'queued', ?3, NULL)",
            params![session, prompt.prompt_id, event.seq],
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
             WHERE session = ?1 AND state != 'ended' AND state != 'running'",
            [session, if event.fact == Fact::QueueHeld { "held" } else { "queued" }],
        ),
        Fact::TurnStarted { prompt_id, .. } => set_state(prompt_id, "running"),
        Fact::TurnEnded { prompt_id, .. } | Fact::PromptRemoved { prompt_id } => set_state(prompt_id, "ended"),
        _ => Ok(()),
    }
}

/// The prompts that have not started, in their stored order, each with whether it is held.
pub(super) fn waiting(db: &Connection, session: &str) -> Result<Vec<(Prompt, bool)>> {
    let sql =
        "SELECT body, edited_text, state = 'held' AS held FROM prompts INDEXED BY prompts_open JOIN events USING (seq)
               WHERE prompts.session = ? AND state != 'ended' AND state != 'running' ORDER BY place";
    all(db, sql, [session], |row| {
        let mut prompt: Prompt = json(row, "body")?;
        row.get::<_, Option<String>>("edited_text")?.into_iter().for_each(|text| prompt.rewrite(text.into()));
        Ok((prompt, row.get("held")?))
    })
}

/// The prompts that have not started, with interrupts and steers first.
pub(super) fn in_run_order(db: &Connection, session: &str) -> Result<Vec<QueuedPrompt>> {
    let mut queue: Vec<_> = waiting(db, session)?.into_iter().enumerate().collect();
    queue.sort_by_key(|(place, (prompt, _))| prompt.delivery.rank(*place));
    let view = |(_, (Prompt { prompt_id: id, text, delivery, attachments, .. }, held))| QueuedPrompt {
        id,
        text: text.to_string(),
        held,
        delivery,
        attachments,
    };
    Ok(queue.into_iter().map(view).collect())
}
