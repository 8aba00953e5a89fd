//! Permission requests and questions, which are open in the terminal and on the phone together.
//!
//! No hook says that the person at the desk has said yes, so we watch the dialog close. And a subagent in the background
//! gets its dialog only once our hook has ended, so the phone's answer to that one has to be typed.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Done, Follower};
use crate::agent::claude::{QUESTION_TOOL, describe, form_params, question_verdict, verdict};
use crate::agent::terminal::claude::hooks::{Hook, Reply};
use crate::agent::terminal::claude::screen::{View, letters};
use crate::agent::terminal::claude::typing;
use crate::base::phrase::phrase;
use crate::base::random;

/// How long a request waits for its dialog, which alone may say that a rule or a hook of the user's has caused it.
const DIALOG_WITHIN: Duration = Duration::from_secs(1);
/// How long the policy has to answer a background subagent before its dialog is let through.
const POLICY_WITHIN: Duration = Duration::from_secs(2);
/// A no is followed by a hook at once. So a dialog that has been closed for this long got a yes.
const NO_WITHIN: Duration = Duration::from_secs(1);
/// A dialog ignores keys when it has just opened.
const KEYS_AFTER: Duration = Duration::from_secs(1);
const ASKED_BY_SETTINGS: [&str; 3] = ["says to ask", "requires confirmation", "to update rules"];

pub struct Request {
    /// The id of its call.
    pub id: String,
    /// The input of its hook.
    pub input: Value,
    /// Whether its dialog has been on the screen.
    pub is_shown: bool,
    /// `None` once the hook has been ended with no decision.
    reply: Option<Reply>,
    began: Instant,
    is_forwarded: bool,
    /// When its closed dialog will count as a yes.
    allowed_at: Option<Instant>,
    /// The phone's answer, if it has to be typed.
    answer: Option<bool>,
    /// The earliest time to type it. `None` while it is being typed.
    keys_at: Option<Instant>,
}

impl Request {
    fn is_subagents(&self) -> bool {
        !self.input["agent_id"].is_null()
    }

    /// Tells whether a dialog is this subagent's. The heading that says so is scrolled away if the dialog is long.
    fn recogniser(&self, is_alone: bool) -> impl Fn(&str) -> bool + use<> {
        let text = |name: &str| self.input["tool_input"][name].as_str();
        let path = text("file_path").or(text("notebook_path")).and_then(|path| path.rsplit('/').next());
        let tool = self.input["tool_name"].as_str().and_then(|tool| tool.rsplit("__").next());
        let subject = text("command").or(path).or(text("url")).or(text("query")).or(text("pattern")).or(tool);
        let subject = letters(subject.unwrap_or_default()).to_lowercase();
        let end = subject[subject.char_indices().rev().nth(80).map_or(0, |(at, _)| at)..].to_owned();
        move |dialog| (is_alone || dialog.contains("· from the ")) && letters(dialog).to_lowercase().contains(&end)
    }
}

impl Follower {
    pub(super) fn on_request(&mut self, Hook { input, reply, .. }: Hook) {
        let id = self.calls.claim(&input).unwrap_or_else(random::id);
        let (is_shown, is_forwarded, allowed_at, answer) = Default::default();
        let (reply, began, keys_at) = (Some(reply), Instant::now(), Some(Instant::now()));
        self.requests.push(Request { id, input, is_shown, reply, began, is_forwarded, allowed_at, answer, keys_at });
        for wait in [Duration::ZERO, DIALOG_WITHIN, POLICY_WITHIN] {
            self.alarm_in(wait);
        }
    }

    pub(super) fn look_at_requests(&mut self, view: &View) {
        let now = Instant::now();
        for index in 0..self.requests.len() {
            let is_alone = self.requests.len() == 1;
            // Subagents' dialogs are let through one at a time, so that an answer can't be typed into the wrong one.
            let is_open = |other: &Request| other.is_subagents() && (other.is_shown || other.reply.is_none());
            let is_its_turn = self.requests.iter().enumerate().all(|(at, other)| at == index || !is_open(other));
            let request = &mut self.requests[index];
            let is_meant = request.recogniser(is_alone);
            let dialog = view.dialog.as_deref().filter(|it| !request.is_subagents() || is_its_turn && is_meant(it));
            if dialog.is_some() && !std::mem::replace(&mut request.is_shown, true) {
                request.keys_at = Some(now + KEYS_AFTER);
                self.alarms.extend(request.keys_at);
            }
            if request.is_subagents() && !request.is_shown && is_its_turn && now >= request.began + POLICY_WITHIN {
                request.reply = None;
            }
            let is_closed = request.is_shown && view.dialog.is_none() && view.composer.is_some();
            request.allowed_at = is_closed.then(|| request.allowed_at.unwrap_or(now + NO_WITHIN));
            self.alarms.extend(request.allowed_at.filter(|time| *time > now));

            if let Some(is_allowed) = request.answer.filter(|_| dialog.is_some() && view.composer.is_none())
                && request.keys_at.take_if(|time| *time <= now).is_some()
            {
                let (console, request) = (self.desk.console.clone(), request.id.clone());
                self.jobs.spawn(async move {
                    Done::Pressed { request, has_answered: typing::answer(&console, is_allowed, is_meant).await }
                });
            }
            let is_due = request.is_shown || request.is_subagents() || now >= request.began + DIALOG_WITHIN;
            if is_due && !std::mem::replace(&mut request.is_forwarded, true) {
                self.forward(index, dialog.unwrap_or_default());
            }
        }
        let is_overdue = |request: &Request| request.allowed_at.is_some_and(|time| time <= now);
        self.close_requests(|it| is_overdue(it) && it.reply.as_ref().is_some_and(Reply::is_closed), None);
        self.close_requests(is_overdue, Some(true));
    }

    fn forward(&mut self, index: usize, dialog: &str) {
        let Request { id, input, .. } = &self.requests[index];
        let (request, tool) = (id.clone(), input["tool_name"].as_str().unwrap_or_default());
        let tool_input = input["tool_input"].clone();
        if tool == QUESTION_TOOL {
            let answer = self.desk.question(id, form_params("", &json!({"tool_use_id": id, "input": tool_input})));
            self.jobs.spawn(async move {
                Done::Decided { request, decision: answer.await.map(|answer| question_verdict(tool_input, &answer)) }
            });
            return;
        }
        let mut call = describe(&id.as_str().into(), tool, &tool_input);
        // Claude Code suggests no rule that would allow a call which the user's settings or the tool want asked.
        let is_for_a_person =
            input["permission_suggestions"].is_null() || ASKED_BY_SETTINGS.iter().any(|words| dialog.contains(words));
        if is_for_a_person && !self.calls.is_asked_by_us(id) {
            call["_meta"]["longleash"] = json!({"needsPerson": true});
        }
        let (answer, is_plan) = (self.desk.ask(id, call), tool == "ExitPlanMode");
        // A plan is approved only together with its input. Any other input would be held against the ask rules again.
        let decision = move |is_allowed| match is_allowed && !is_plan {
            true => json!({"behavior": "allow"}),
            false => verdict(tool_input, is_allowed),
        };
        self.jobs.spawn(async move { Done::Decided { request, decision: answer.await.map(decision) } });
    }

    /// With no `decision`, the request is left to the desk.
    pub(super) fn on_decided(&mut self, id: &str, decision: Option<Value>) {
        let Some((index, decision)) = self.requests.iter().position(|it| it.id == id).zip(decision) else { return };
        if self.requests[index].allowed_at.is_some() && decision["behavior"] == "deny" {
            self.desk.notice(phrase!(
                answered_in_terminal,
                "This request had just been answered in the terminal, and that answer counts."
            ));
        }
        match self.requests[index].reply.take() {
            Some(reply) => {
                self.requests.remove(index);
                reply.send("PermissionRequest", json!({"decision": decision}));
            }
            None => self.requests[index].answer = Some(decision["behavior"] == "allow"),
        }
    }

    pub(super) fn on_pressed(&mut self, id: &str, has_answered: bool) {
        self.requests.retain(|request| request.id != id || !has_answered);
        let again = self.alarm_in(KEYS_AFTER);
        self.requests.iter_mut().filter(|request| request.id == id).for_each(|request| request.keys_at = Some(again));
    }

    pub(super) fn on_call_ran(&mut self, id: &Value) {
        self.close_requests(|request| *id == request.id, Some(true));
    }

    /// Withdraws requests from the phone. With no key pressed, it was not a person who answered, but a hook of theirs.
    pub(super) fn close_requests(&mut self, is_closed: impl Fn(&Request) -> bool, allowed: Option<bool>) {
        for Request { id, began, .. } in self.requests.extract_if(.., |request| is_closed(request)) {
            self.desk.answered(&id, allowed.filter(|_| self.desk.console.since_key() < began.elapsed()));
        }
    }
}
