//! Tool calls, from the hook that announces one to the hook that has its result.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Done, Follower};
use crate::agent::claude::{Tasks, announce, describe, finish, todo_plan};
use crate::agent::terminal::Screening;
use crate::agent::terminal::claude::hooks::{Hook, Reply};

/// Claude Code reports the last line of a message only when the whole message has ended, which is just after the hook
/// of its call. The phone is shown the call this much later, so that the line comes first. Claude Code doesn't wait.
const TEXT_WITHIN: Duration = Duration::from_millis(300);
const MOST_OPEN_CALLS: usize = 1000;

#[derive(Default)]
pub struct Calls {
    open: Vec<Call>,
    held: Option<Held>,
    pub tasks: Tasks,
}

struct Call {
    /// The input of its `PreToolUse` hook.
    input: Value,
    shows_diff: bool,
    has_request: bool,
    /// Whether it is our policy that has made Claude Code ask.
    is_asked_by_us: bool,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Running,
    /// It has succeeded, but its output comes only with its batch.
    LacksOutput,
    Finished,
}

/// A call's updates that wait for the text before it, and the later hooks that wait for them.
struct Held {
    updates: Vec<Value>,
    hooks: Vec<Hook>,
    until: Instant,
}

impl Follower {
    pub(super) fn on_call(&mut self, Hook { input, reply, .. }: Hook) {
        let tool = input["tool_name"].as_str().unwrap_or_default();
        let screening = self.desk.screen(describe(&input["tool_use_id"], tool, &input["tool_input"]));
        let call = input["tool_use_id"].clone();
        self.jobs.spawn(async move { Done::Screened { call, reply, screening: screening.await } });
        // Claude Code's own helpers, such as the one that suggests a prompt, are subagents with no type.
        let is_main = input["agent_id"].is_null();
        if !is_main && input["agent_type"] == "" {
            return;
        }
        let is_first = is_main && self.calls.open.iter().all(|call| !call.input["agent_id"].is_null());
        let updates = self.calls.begin(input);
        if is_main {
            self.on_work();
        }
        match is_first {
            true => self.calls.held = Some(Held { updates, hooks: Vec::new(), until: self.alarm_in(TEXT_WITHIN) }),
            false => updates.into_iter().for_each(|update| self.desk.update(update)),
        }
    }

    pub(super) fn on_screened(&mut self, id: &Value, reply: Reply, screening: Screening) {
        if let Some(call) = self.calls.open.iter_mut().find(|call| call.input["tool_use_id"] == *id) {
            // Plans are kept among Claude Code's settings, where the policy would ask about each change.
            if screening == Screening::Ask && is_about_plan(&call.input) {
                return;
            }
            call.is_asked_by_us = screening == Screening::Ask;
        }
        let (decision, reason) = match screening {
            Screening::Pass => return,
            Screening::Ask => ("ask", "Longleash's rules want you to decide.".into()),
            Screening::Deny(reason) => ("deny", reason),
        };
        reply.send("PreToolUse", json!({"permissionDecision": decision, "permissionDecisionReason": reason}));
    }

    /// Returns the hook, unless it has to wait behind a held call.
    pub(super) fn pass_held_call(&mut self, event: &str, hook: Hook) -> Option<Hook> {
        match (&mut self.calls.held, event) {
            (None, _) | (_, "MessageDisplay") => return Some(hook),
            (Some(held), "PermissionRequest") => held.hooks.push(hook),
            (Some(held), "PostToolUse" | "PostToolUseFailure") => {
                held.hooks.push(Hook { reply: Reply::none(), ..hook })
            }
            _ => {
                self.release_held_call();
                return Some(hook);
            }
        }
        None
    }

    pub(super) fn release_overdue_call(&mut self) {
        if self.calls.held.as_ref().is_some_and(|held| held.until <= Instant::now()) {
            self.release_held_call();
        }
    }

    pub(super) fn release_held_call(&mut self) {
        let Some(Held { updates, hooks, .. }) = self.calls.held.take() else { return };
        updates.into_iter().for_each(|update| self.desk.update(update));
        hooks.into_iter().for_each(|hook| self.on_hook(hook));
    }

    pub(super) fn on_result(&mut self, input: &Value) {
        let (id, response, error) = (&input["tool_use_id"], &input["tool_response"], input["error"].as_str());
        self.on_call_ran(id);
        let Some(call) = self.calls.open.iter_mut().find(|call| call.input["tool_use_id"] == *id) else { return };
        let output = error.map(Value::from).or_else(|| output_in(response));
        call.state = if output.is_some() || call.shows_diff { State::Finished } else { State::LacksOutput };
        let result = json!({"tool_use_id": id, "is_error": error.is_some(), "content": output});
        self.desk.update(finish(&result, call.shows_diff));
        self.calls.tasks.call_ended(&result, response).into_iter().for_each(|plan| self.desk.update(plan));
    }

    /// A batch has what the model is told of each call. It is the only hook for a call that was refused or not valid.
    pub(super) fn on_batch(&mut self, batch: &Value) {
        self.turn.has_unread &= !batch["agent_id"].is_null();
        for input in batch["tool_calls"].as_array().into_iter().flatten() {
            let id = &input["tool_use_id"];
            self.close_requests(|request| *id == request.id, Some(false));
            let state =
                self.calls.open.extract_if(.., |call| call.input["tool_use_id"] == *id).last().map(|it| it.state);
            match state {
                Some(State::Finished) => continue,
                None if batch["agent_id"].is_null() && self.turn.is_busy => {
                    self.desk.update(announce(&tool_use(input)))
                }
                None => continue,
                Some(_) => {}
            }
            let is_error = state != Some(State::LacksOutput);
            self.desk.update(finish(
                &json!({"tool_use_id": id, "is_error": is_error, "content": input["tool_response"]}),
                false,
            ));
        }
    }

    /// Fails the unfinished calls of a subagent that has stopped, or those of the main agent if `agent` is null.
    pub(super) fn abandon_calls(&mut self, agent: &Value) {
        self.release_held_call();
        self.close_requests(|request| request.input["agent_id"] == *agent, None);
        let calls = self.calls.open.extract_if(.., |call| call.input["agent_id"] == *agent);
        for Call { input, .. } in calls.filter(|call| call.state == State::Running) {
            let result = json!({"tool_use_id": input["tool_use_id"], "is_error": true, "content": "Interrupted."});
            self.desk.update(finish(&result, false));
        }
    }
}

impl Calls {
    fn begin(&mut self, input: Value) -> Vec<Value> {
        let tool_use = tool_use(&input);
        let announcement = announce(&tool_use);
        if self.open.len() == MOST_OPEN_CALLS {
            self.open.remove(0);
        }
        let shows_diff = announcement["content"][0]["type"] == "diff";
        self.open.push(Call { input, shows_diff, has_request: false, is_asked_by_us: false, state: State::Running });
        self.tasks.call_began(&tool_use);
        [announcement].into_iter().chain(todo_plan(&tool_use)).collect()
    }

    pub fn is_asked_by_us(&self, id: &str) -> bool {
        self.open.iter().any(|call| call.is_asked_by_us && call.input["tool_use_id"] == id)
    }

    /// The id of the call that a permission request is about, which its hook doesn't say.
    pub fn claim(&mut self, request: &Value) -> Option<String> {
        let same = |call: &Call, field: &str| call.input[field] == request[field];
        let unasked = self.open.iter_mut().filter(|call| !call.has_request && call.state == State::Running);
        let candidates = unasked.filter(|call| same(call, "tool_name") && same(call, "agent_id"));
        // One of the user's own hooks may have changed the input.
        let call = candidates.min_by_key(|call| !same(call, "tool_input"))?;
        call.has_request = true;
        call.input["tool_use_id"].as_str().map(Into::into)
    }
}

/// Whether a call in plan mode is about a file in `plans`, which is beside the `projects` that hold the transcripts.
fn is_about_plan(input: &Value) -> bool {
    let [transcript, file] = [&input["transcript_path"], &input["tool_input"]["file_path"]].map(Value::as_str);
    let plans = transcript.and_then(|path| Path::new(path).ancestors().nth(3)).map(|home| home.join("plans"));
    input["permission_mode"] == "plan"
        && plans.zip(file).is_some_and(|(plans, file)| Path::new(file).parent() == Some(plans.as_path()))
}

/// A hook's call, as the block of a message.
fn tool_use(input: &Value) -> Value {
    json!({"id": input["tool_use_id"], "name": input["tool_name"], "input": input["tool_input"]})
}

/// The output of a command or of an MCP tool. Each other tool has a shape of its own.
fn output_in(response: &Value) -> Option<Value> {
    let streams = Vec::from_iter(["stdout", "stderr"].into_iter().filter_map(|name| response[name].as_str()));
    let printed = Some(streams.join("\n").trim_end().to_owned()).filter(|text| !text.is_empty());
    printed.map(Value::from).or_else(|| (response.is_string() || response.is_array()).then(|| response.clone()))
}
