//! A turn's prompts, its text, and the ways in which it ends.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;

use super::{Done, Follower};
use crate::agent::terminal::claude::hooks::Hook;
use crate::agent::terminal::claude::screen::View;
use crate::agent::terminal::claude::text::Answers;
use crate::agent::terminal::claude::typing;
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{UsageLimit, stop};
use crate::model::history::without_paste_tags;

/// How long a turn's end waits for its last text.
const LAST_TEXT_WITHIN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Turn {
    /// Whether the main agent works. A subagent in the background may work without it.
    pub is_busy: bool,
    /// Whether a prompt has joined the turn since the model was last called.
    pub has_unread: bool,
    pub answers: Answers,
    /// When the latest prompt came, if it was an offer.
    offered_at: Option<Instant>,
    /// The `Stop` hook, which holds Claude Code back while the last text is on its way, and the time when it gives up.
    stop: Option<(Hook, Instant)>,
    /// The `prompt_id` of a turn that has ended early. Its late text must not begin another turn.
    muted: Option<Value>,
    endings: watch::Sender<()>,
    is_cancelling: bool,
}

impl Follower {
    pub(super) fn on_prompt(&mut self, Hook { input, reply, .. }: Hook) {
        let prompt = input["prompt"].as_str().unwrap_or_default();
        self.turn.has_unread = self.turn.is_busy;
        self.on_work();
        // Claude Code also prompts itself, as when a background command ends. That is a turn of its own.
        if input["source"].as_str().is_some_and(|source| source != "user") || prompt.starts_with("<task-notification>")
        {
            return;
        }
        let offer = self.take_entered_offer();
        self.turn.offered_at = offer.is_some().then(Instant::now);
        let note = match offer {
            Some(offer) => self.desk.prompted(&offer.text, Some(&offer.id)),
            None => self.desk.prompted(&without_paste_tags(prompt), None),
        };
        tokio::spawn(async move {
            if let Some(note) = note.await {
                reply.send("UserPromptSubmit", json!({"additionalContext": note}));
            }
        });
    }

    /// No hook says that one of the user's own hooks has blocked a prompt, which then returns to the composer.
    pub(super) fn end_if_blocked(&mut self, view: &View) {
        if !(self.turn.is_busy && !self.turn.has_unread && view.is_blocked && view.has_draft()) {
            return;
        }
        self.end_turn(Err(phrase!(
            hook_blocked_prompt,
            "One of your Claude Code hooks has blocked the prompt. The terminal shows why."
        )));
        if let Some(time) = self.turn.offered_at {
            let console = self.desk.console.clone();
            tokio::spawn(async move { typing::take_back(&console, time.elapsed()).await });
        }
    }

    pub(super) fn on_work(&mut self) {
        (self.turn.is_busy, self.turn.muted) = (true, None);
    }

    pub(super) fn on_text(&mut self, piece: Value) {
        // A subagent's text is shown only as its call's result.
        if !piece["agent_id"].is_null() || self.turn.muted.as_ref() == Some(&piece["prompt_id"]) {
            return;
        }
        if let Some(chunk) = self.turn.answers.add(piece) {
            self.on_work();
            self.desk.update(chunk);
        }
        if self.turn.answers.is_whole() {
            self.release_held_call();
        }
        self.end_if_stopped();
    }

    pub(super) fn on_stop(&mut self, hook: Hook) {
        self.turn.stop = Some((hook, self.alarm_in(LAST_TEXT_WITHIN)));
        self.end_if_stopped();
    }

    pub(super) fn end_if_stopped(&mut self) {
        let last_text = |hook: &Hook| hook.input["last_assistant_message"].as_str().unwrap_or_default().to_owned();
        let Turn { stop, answers, .. } = &mut self.turn;
        let due = stop.take_if(|(hook, deadline)| answers.has_shown(&last_text(hook)) || *deadline <= Instant::now());
        let Some((hook, _)) = due else { return };
        if let Some(rest) = answers.finish(&last_text(&hook)) {
            self.turn.muted = Some(hook.input["prompt_id"].clone());
            self.desk.update(rest);
        }
        // Claude Code now answers an unread prompt with no further hook for it, unless the user has taken it back.
        if std::mem::take(&mut self.turn.has_unread) && self.desk.console.read(View::of).has_queued {
            self.turn.muted = None;
            return;
        }
        self.on_idle();
    }

    /// The main agent has nothing more to do. The turn stays open while a subagent waits for an approval in it.
    pub(super) fn on_idle(&mut self) {
        self.turn.is_busy = false;
        self.turn.endings.send_replace(());
        if self.requests.is_empty() {
            self.end_turn(Ok(stop::END_TURN));
        }
    }

    pub(super) fn on_subagent_stop(&mut self, input: &Value) {
        self.abandon_calls(&input["agent_id"]);
        if input["agent_type"] != "" && !self.turn.is_busy {
            self.on_idle();
        }
    }

    pub(super) fn on_failure(&mut self, input: &Value) {
        let cause = ["last_assistant_message", "error_details", "error"].into_iter().find_map(|it| input[it].as_str());
        if input["agent_id"].is_null() {
            self.turn.muted = Some(input["prompt_id"].clone());
            // Only a plan's limit names its end, and only in words.
            if input["error"] == "rate_limit" && cause.is_some_and(|cause| cause.contains("resets")) {
                self.desk.out_of_quota(UsageLimit { resets_at: None });
            }
            self.end_turn(Err(
                cause.map_or_else(|| phrase!(claude_gave_no_reason, "Claude Code gave no reason."), Phrase::verbatim)
            ));
        }
    }

    pub(super) fn on_interrupt(&mut self, input: &Value) {
        // Claude Code goes on to answer an unread prompt.
        self.turn.muted = (!self.turn.has_unread).then(|| input["prompt_id"].clone());
        self.close_requests(|request| request.is_shown, (input["reason"] == "permission_denied").then_some(false));
        self.end_turn(Ok(stop::CANCELLED));
    }

    /// `outcome` is a stop reason, or the cause of a failure.
    pub(super) fn end_turn(&mut self, outcome: Result<&str, Phrase>) {
        self.abandon_calls(&Value::Null);
        let Turn { is_busy, has_unread, answers, stop, endings, .. } = &mut self.turn;
        (*is_busy, *has_unread, *answers, *stop) = Default::default();
        endings.send_replace(());
        outcome.map_or_else(|cause| self.desk.failed(cause), |stop_reason| self.desk.ended(stop_reason));
    }

    pub(super) fn cancel(&mut self) {
        if !self.turn.is_busy {
            self.end_turn(Ok(stop::CANCELLED));
        } else if !std::mem::replace(&mut self.turn.is_cancelling, true) {
            let (console, endings) = (self.desk.console.clone(), self.turn.endings.subscribe());
            self.jobs.spawn(async move { Done::Interrupted(typing::interrupt(&console, endings).await) });
        }
    }

    pub(super) fn on_interrupted(&mut self, has_ended: bool) {
        self.turn.is_cancelling = false;
        if !has_ended {
            self.desk.notice(phrase!(
                stop_unconfirmed,
                "Claude Code didn't confirm that it has stopped. If it goes on, stop the session."
            ));
            self.end_turn(Ok(stop::CANCELLED));
        }
    }

    pub(super) fn is_typing(&self) -> bool {
        self.turn.is_cancelling || self.delivery.is_some()
    }
}
