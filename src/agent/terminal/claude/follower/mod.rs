//! Tells the desk what Claude Code does, from its hooks and its screen, and carries out the desk's orders.

mod calls;
mod offers;
mod requests;
mod turns;

use std::collections::BTreeSet;
use std::time::Duration;

use calls::Calls;
use offers::{Delivery, Outcome};
use requests::Request;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use turns::Turn;

use super::hooks::{Hook, Reply};
use super::screen::View;
use crate::agent::claude::{Tasks, history};
use crate::agent::terminal::console::{SETTLE, TYPING};
use crate::agent::terminal::{Desk, Order, Screening};
use crate::base::phrase::phrase;
use crate::model::event::Obstacle;

/// How long the composer may be shown before we conclude that no hook will run.
const HOOKS_WITHIN: Duration = Duration::from_secs(10);

pub struct Follower {
    desk: Desk,
    link: Link,
    turn: Turn,
    calls: Calls,
    requests: Vec<Request>,
    delivery: Option<Delivery>,
    jobs: JoinSet<Done>,
    /// The times at which to look at the screen and at what is overdue.
    alarms: BTreeSet<Instant>,
}

/// Whether the hooks that we get describe what the terminal shows.
enum Link {
    /// No hook has come. The time is when the composer first appeared.
    Awaited(Option<Instant>),
    /// No hook has come, and the session has been told.
    Missing,
    Made {
        process: String,
        conversation: Value,
        is_in_background: bool,
    },
}

/// The end of something that we wait for beside the hooks.
enum Done {
    Screened { call: Value, reply: Reply, screening: Screening },
    Decided { request: String, decision: Option<Value> },
    Pressed { request: String, has_answered: bool },
    Typed { offer: String, outcome: Outcome },
    Interrupted(bool),
}

impl Follower {
    pub fn new(desk: Desk) -> Self {
        let (turn, calls, requests, delivery, jobs, alarms) = Default::default();
        Self { desk, link: Link::Awaited(None), turn, calls, requests, delivery, jobs, alarms }
    }

    pub async fn run(mut self, mut hooks: mpsc::UnboundedReceiver<Hook>, mut orders: mpsc::UnboundedReceiver<Order>) {
        let mut changes = self.desk.console.changes();
        loop {
            let alarm = self.alarms.first().copied();
            let looks_soon = alarm.is_some_and(|alarm| alarm <= Instant::now() + SETTLE);
            tokio::select! {
                biased;
                Some(hook) = hooks.recv() => self.on_hook(hook),
                order = orders.recv() => match order {
                    Some(Order::Offer(offer)) => self.offer(offer),
                    Some(Order::Cancel) => self.cancel(),
                    None => return,
                },
                Some(Ok(done)) = self.jobs.join_next() => self.on_done(done),
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {
                    self.alarms.pop_first();
                    changes.mark_unchanged();
                    self.look();
                    continue;
                }
                Ok(()) = changes.changed(), if !looks_soon => {}
            }
            if !looks_soon {
                self.alarm_in(SETTLE);
            }
        }
    }

    fn on_hook(&mut self, hook: Hook) {
        let event = hook.input["hook_event_name"].as_str().unwrap_or_default().to_owned();
        match &mut self.link {
            Link::Made { process, is_in_background, .. } if *process == hook.process => {
                *is_in_background &= event != "SessionStart" && event != "UserPromptSubmit";
            }
            // Background sessions and teammates inherit our hooks. Only a restart opens the same conversation.
            Link::Made { conversation, .. } if *conversation != hook.input["session_id"] => return,
            _ if event != "SessionStart" => return,
            _ => {}
        }
        let Some(hook) = self.pass_held_call(&event, hook) else { return };
        match event.as_str() {
            "SessionStart" => self.on_session_start(hook),
            "UserPromptSubmit" => self.on_prompt(hook),
            "MessageDisplay" => self.on_text(hook.input),
            "PreToolUse" => self.on_call(hook),
            "PermissionRequest" => self.on_request(hook),
            "PostToolUse" | "PostToolUseFailure" => self.on_result(&hook.input),
            "PostToolBatch" => self.on_batch(&hook.input),
            "SubagentStop" => self.on_subagent_stop(&hook.input),
            "Stop" => self.on_stop(hook),
            "StopFailure" => self.on_failure(&hook.input),
            "Interrupt" => self.on_interrupt(&hook.input),
            // This comes after a minute of idleness, and ends a turn whose end we have missed.
            "Notification" if hook.input["notification_type"] == "idle_prompt" => self.on_idle(),
            _ => {}
        }
    }

    fn on_session_start(&mut self, Hook { input, process, .. }: Hook) {
        let Some(id) = input["session_id"].as_str() else { return };
        let is_same = matches!(&self.link, Link::Made { conversation, .. } if conversation == id);
        self.link = Link::Made { process, conversation: id.into(), is_in_background: false };
        if input["source"] == "compact" {
            self.desk.notice(phrase!(conversation_compacted, "The conversation was compacted."));
        }
        if is_same {
            return;
        }
        self.close_requests(|_| true, None);
        // The desk answers an offer that has changed the conversation, such as `/clear`.
        (self.turn, self.calls, self.delivery) = Default::default();
        self.calls.tasks = Tasks::saved(id);
        let has_past = input["source"] == "resume" || input["source"] == "fork";
        let past = input["transcript_path"].as_str().filter(|_| has_past).map(|path| history(path.as_ref()));
        self.desk.opened(id, input["cwd"].as_str(), past);
    }

    fn on_done(&mut self, done: Done) {
        match done {
            Done::Screened { call, reply, screening } => self.on_screened(&call, reply, screening),
            Done::Decided { request, decision } => self.on_decided(&request, decision),
            Done::Pressed { request, has_answered } => self.on_pressed(&request, has_answered),
            Done::Typed { offer, outcome } => self.on_typed(&offer, outcome),
            Done::Interrupted(has_ended) => self.on_interrupted(has_ended),
        }
    }

    fn look(&mut self) {
        let view = self.desk.console.read(View::of);
        self.look_at_link(&view);
        self.release_overdue_call();
        self.look_at_requests(&view);
        self.end_if_stopped();
        self.end_if_blocked(&view);
        // The draft on the screen is our own while we deliver a prompt.
        if !self.is_typing() {
            let typing = TYPING.checked_sub(self.desk.console.since_key());
            let obstacle = self.obstacle(&view);
            typing.filter(|_| obstacle.is_none()).into_iter().for_each(|rest| _ = self.alarm_in(rest));
            self.desk.set_obstacle(obstacle.or(typing.map(|_| Obstacle::Draft)));
        }
    }

    fn look_at_link(&mut self, view: &View) {
        match &mut self.link {
            Link::Awaited(None) if view.composer.is_some() => {
                self.link = Link::Awaited(Some(self.alarm_in(HOOKS_WITHIN)));
            }
            Link::Awaited(Some(deadline)) if *deadline <= Instant::now() => {
                self.link = Link::Missing;
                self.desk.notice(phrase!(
                    claude_hooks_off,
                    "Claude Code has run none of Longleash's hooks, so this terminal can't be followed and your rules \
                     don't apply in it. Hooks are off with --bare, with --safe-mode, and with the settings \
                     disableAllHooks and allowManagedHooksOnly."
                ));
            }
            Link::Made { is_in_background: is_in_background @ false, .. } if view.lists_sessions => {
                *is_in_background = true;
                self.desk.notice(phrase!(
                    claude_in_background,
                    "Claude Code has moved this conversation to a background session of its own, which Longleash \
                     can't follow and where your rules don't apply. Exit Claude Code to go on here."
                ));
                self.end_turn(Ok("end_turn"));
            }
            _ => {}
        }
    }

    fn obstacle(&self, view: &View) -> Option<Obstacle> {
        match self.link {
            Link::Made { is_in_background: false, .. } if self.requests.is_empty() => view.obstacle(),
            Link::Made { .. } => Some(Obstacle::Dialog),
            // No hook runs until the user has said that they trust the folder.
            _ if view.dialog.is_some() => Some(Obstacle::Dialog),
            _ => Some(Obstacle::Starting),
        }
    }

    fn alarm_in(&mut self, wait: Duration) -> Instant {
        let time = Instant::now() + wait;
        self.alarms.insert(time);
        time
    }
}
