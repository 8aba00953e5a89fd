//! Updates a session's row for each of its events.

use rusqlite::params;
use serde::Deserialize;
use serde_json::to_string;

use super::{Attention, Cost, Usage};
use crate::base::text::{headline, word};
use crate::model::event::{Event, Fact, stop};
use crate::store::{Batch, Result, queue};

pub fn project(batch: &Batch, id: &str, event: &Event) -> Result<()> {
    let set = |sql: &str, value: &dyn rusqlite::ToSql| batch.execute(sql, params![id, value]);
    match &event.fact {
        Fact::SessionCreated { agent, cwd, adopt, worktree, started_by, holder, leash } => batch.execute(
            "INSERT INTO sessions (id, agent, cwd, created_at, active_at, active_seq, agent_session, adopting, worktree,
                 started_by, holder, conversation, leash)
             VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6, ?6 IS NOT NULL, nullif(?7, 'null'), nullif(?8, 'null'),
                 ?9 ->> 'id', ?9 ->> 'conversation', ?10)",
            params![id, agent, cwd, event.at.to_string(), event.seq, adopt, to_string(worktree)?, to_string(started_by)?, to_string(holder)?, word(leash)],
        )?,
        // An agent's own record of a conversation never crosses the fence, so it starts a new one from the transcript.
        Fact::LeashChanged { leash, .. } => set(
            "UPDATE sessions SET leash = ?2, is_shortening_untold = ?2 = 'short' AND turn_seq IS NOT NULL,
                 agent_session = NULL, adopting = 0, going_back = iif(needs_briefing, going_back, NULL),
                 needs_briefing = turn_seq IS NOT NULL WHERE id = ?1",
            &word(leash),
        )?,
        Fact::WorktreeRemoved { .. } => batch.execute("UPDATE sessions SET worktree = NULL WHERE id = ?", [id])?,
        // An agent's conversation is tied to its folder, so after a move it starts a new one from the transcript.
        Fact::Moved { cwd, worktree, .. } => batch.execute(
            "UPDATE sessions SET cwd = ?2, worktree = nullif(?3, 'null'), agent_session = iif(cwd = ?2, agent_session, NULL),
                 adopting = adopting AND cwd = ?2, needs_briefing = iif(cwd = ?2, needs_briefing, turn_seq IS NOT NULL)
             WHERE id = ?1",
            [id, cwd, &to_string(worktree)?],
        )?,
        Fact::EarlierPrompt { text } => {
            set(
                "UPDATE sessions SET title = coalesce(title, ?2), turn_seq = coalesce(turn_seq, 0) WHERE id = ?1",
                &headline(text),
            )?;
        }
        // A conversation whose first adoption never succeeded is not the session's own, and so is never released.
        Fact::Released { .. } => batch.execute(
            "UPDATE sessions SET is_released = 1, adopting = 0 WHERE id = ? AND (is_released OR NOT adopting)",
            [id],
        )?,
        Fact::AdoptedAgain { .. } => batch.execute(
            "UPDATE sessions SET is_released = is_released OR NOT adopting, adopting = 1, is_archived = 0,
                 attention_seq = NULL WHERE id = ?",
            [id],
        )?,
        Fact::Status { status } => batch.execute(
            "UPDATE sessions SET status = ?2, tasks_seq = iif(?2 IN ('asleep', 'failed'), NULL, tasks_seq),
                 terminal = iif(?2 IN ('asleep', 'failed'), NULL, terminal),
                 attention_seq = coalesce(attention_seq, iif(?2 = 'failed', ?3, NULL)) WHERE id = ?1",
            params![id, word(status), event.seq],
        )?,
        Fact::RunStarted(run) => batch.execute(
            "UPDATE sessions SET agent_session = ?2, adopting = 0, is_released = 0, abilities = ?3 WHERE id = ?1",
            [id, &run.agent_session, &to_string(&run.abilities)?],
        )?,
        Fact::Prompt(prompt) => {
            let title = headline(&prompt.text).or_else(|| Some(prompt.attachments.first()?.name.clone()));
            set("UPDATE sessions SET title = ?2 WHERE id = ?1 AND title IS NULL", &title)?;
        }
        Fact::TurnStarted { note, origin, .. } => batch.execute(
            "UPDATE sessions SET turn_seq = ?2, needs_briefing = iif(needs_briefing AND ?3 IS NOT NULL, 2, needs_briefing),
                 attention_seq = iif(?4, attention_seq, NULL), is_shortening_untold = is_shortening_untold AND ?3 IS NULL
             WHERE id = ?1",
            params![id, event.seq, note, origin.is_some()],
        )?,
        Fact::TurnEnded { stop_reason, .. } => {
            set("UPDATE sessions SET needs_briefing = ?2 WHERE id = ?1 AND needs_briefing = 2", &(stop_reason == stop::ERROR))?;
            if Attention::after(&event.fact).is_some() {
                set("UPDATE sessions SET attention_seq = ?2 WHERE id = ?1", &event.seq)?;
            }
        }
        Fact::AttentionDismissed { .. } | Fact::PromptJoined { .. } | Fact::Rewound(_) => batch.execute("UPDATE sessions SET attention_seq = NULL WHERE id = ?", [id])?,
        Fact::TerminalChanged { terminal } => set("UPDATE sessions SET terminal = nullif(?2, 'null'), is_released = is_released OR ?2 = 'null' WHERE id = ?1", &to_string(terminal)?)?,
        Fact::Tasks { .. } => set("UPDATE sessions SET tasks_seq = ?2 WHERE id = ?1", &event.seq)?,
        Fact::Quota { .. } => set("UPDATE sessions SET quota_seq = ?2 WHERE id = ?1", &event.seq)?,
        // The title came from the first prompt, and must not keep text that the user has edited or removed.
        Fact::PromptEdited { .. } | Fact::PromptRemoved { .. } => {
            let title = queue::waiting(&batch.db, id)?.first().and_then(|(prompt, _)| headline(&prompt.text));
            set("UPDATE sessions SET title = ?2 WHERE id = ?1 AND turn_seq IS NULL AND NOT is_renamed", &title)?;
        }
        Fact::ComparisonJoined { comparison_id } => set("UPDATE sessions SET comparison = ?2 WHERE id = ?1", comparison_id)?,
        Fact::ComparisonLeft { .. } => batch.execute("UPDATE sessions SET comparison = NULL WHERE id = ?", [id])?,
        Fact::Renamed { title } => set("UPDATE sessions SET title = ?2, is_renamed = 1 WHERE id = ?1", title)?,
        Fact::Archived { archived } => set(
            "UPDATE sessions SET is_archived = ?2, attention_seq = iif(?2, NULL, attention_seq) WHERE id = ?1",
            archived,
        )?,
        Fact::HandedOver { agent, .. } => set(
            "UPDATE sessions SET agent = ?2, agent_session = NULL, adopting = 0, chosen = '{}', options_seq = NULL,
                 commands_seq = NULL, usage = NULL, abilities = NULL, quota_seq = NULL, attention_seq = NULL,
                 needs_briefing = turn_seq IS NOT NULL WHERE id = ?1",
            agent,
        )?,
        Fact::Update { update } if update.kind() == "available_commands_update" => {
            set("UPDATE sessions SET commands_seq = ?2 WHERE id = ?1", &event.seq)?;
        }
        Fact::Update { update } if update.kind() == "usage_update" => {
            if let Some((used, size)) = update.field("used").as_u64().zip(update.field("size").as_u64()) {
                let usage = Usage { used, size, cost: Cost::deserialize(update.field("cost")).ok() };
                // An update without a cost keeps the previous cost.
                let mut patch = serde_json::to_value(&usage)?;
                patch.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
                set("UPDATE sessions SET usage = json_patch(coalesce(usage, '{}'), ?2) WHERE id = ?1", &patch)?;
            }
        }
        Fact::Options { .. } => set("UPDATE sessions SET options_seq = ?2 WHERE id = ?1", &event.seq)?,
        Fact::OptionChosen { option_id, value } => batch.execute(
            "UPDATE sessions SET chosen = json_patch(chosen, json_object(?2, ?3)) WHERE id = ?1",
            params![id, option_id, value],
        )?,
        Fact::Update { update } if update.kind() == "session_info_update" => {
            if let Some(title) = update.field("title").as_str().and_then(headline) {
                set("UPDATE sessions SET title = ?2 WHERE id = ?1 AND NOT is_renamed", &title)?;
            }
        }
        _ => {}
    }
    // Only these events count as activity. If chunks did, the list would keep reordering while the user reads it.
    if matches!(event.fact, Fact::Prompt(_) | Fact::ApprovalRequested { .. } | Fact::TurnEnded { .. }) {
        let sql = "UPDATE sessions SET active_at = ?2, active_seq = ?3, is_archived = is_archived AND ?4 WHERE id = ?1";
        let needs_nobody = match &event.fact {
            Fact::ApprovalRequested { verdict, .. } => verdict.action != crate::config::Action::Ask,
            fact => !matches!(fact, Fact::Prompt(_)),
        };
        batch.execute(sql, params![id, event.at.to_string(), event.seq, needs_nobody])?;
    }
    Ok(())
}
