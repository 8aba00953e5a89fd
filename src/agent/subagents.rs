//! Subagents that an agent announces as child sessions, by ACP's proposed `subagent_update`.
//!
//! A session has one transcript, so each subagent is shown there as a tool call, whose result is its last answer. Its own
//! calls are shown like the parent's, since they may need approval.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::driver::Driver;
use super::{RunReport, text_content};
use crate::base::random;
use crate::base::text::clip;
use crate::model::event::{Task, TaskKind};
use crate::model::update::{ChunkKind, Update};
use crate::process::Mask;

const MAX_REMEMBERED: usize = 200;
const TEXT_CHARS: usize = 16_000;
/// More is kept than is shown, so that a secret at the cut is still whole when it is masked.
const KEPT_BYTES: usize = 8 * TEXT_CHARS;

#[derive(Default)]
pub struct Subagents(Vec<Subagent>);

#[derive(Default)]
struct Subagent {
    session: String,
    title: Option<String>,
    /// What it was last asked to do.
    request: String,
    /// What it has said since its last tool call, not yet masked.
    answer: String,
    is_stoppable: bool,
    /// While it runs, the id of the tool call that shows it. A subagent that is given more work gets a new one.
    call: Option<String>,
}

impl Subagents {
    pub fn running(&self) -> impl Iterator<Item = Task> {
        self.0.iter().filter(|it| it.call.is_some()).map(|it| Task {
            id: it.session.clone(),
            kind: TaskKind::Subagent,
            title: it.title(),
            stoppable: it.is_stoppable,
        })
    }

    fn find(&mut self, session: &Value) -> Option<&mut Subagent> {
        self.0.iter_mut().find(|it| *session == it.session)
    }

    /// Takes in a `subagent_update`, and returns the update for the subagent's tool call if it has begun or ended.
    fn learn(&mut self, update: &Update, mask: &Mask) -> Option<Value> {
        let session = update.field("sessionId");
        if self.find(session).is_none() {
            if self.0.len() == MAX_REMEMBERED {
                self.0.remove(self.0.iter().position(|it| it.call.is_none())?);
            }
            self.0.push(Subagent { session: session.as_str()?.into(), ..Subagent::default() });
        }
        let subagent = self.find(session)?;
        if let Some(title) = update.field("title").as_str() {
            subagent.title = Some(clip(title, TEXT_CHARS));
        }
        if let Some(capabilities) = update.field("capabilities").as_object() {
            subagent.is_stoppable = capabilities.get("cancel").is_some_and(Value::is_object);
        }
        let state = update.field("state");
        let is_running = matches!(state["state"].as_str()?, "running" | "requires_action");
        if is_running == subagent.call.is_some() {
            return None;
        }
        let mut call = json!({"kind": "think", "title": format!("Subagent: {}", clip(&subagent.title(), 200))});
        let answer = clip(&mask.text(&std::mem::take(&mut subagent.answer)), TEXT_CHARS);
        let (kind, status, id) = match (subagent.call.take(), state["stopReason"].as_str()) {
            (None, _) => ("tool_call", "in_progress", subagent.call.insert(random::id()).clone()),
            (Some(id), None | Some("end_turn")) => ("tool_call_update", "completed", id),
            (Some(id), Some(_)) => ("tool_call_update", "failed", id),
        };
        (call["sessionUpdate"], call["status"], call["toolCallId"]) = (kind.into(), status.into(), id.into());
        if !subagent.request.is_empty() {
            call["rawInput"] = json!({"prompt": subagent.request});
        }
        if !answer.is_empty() {
            call["content"] = json!([text_content(&answer)]);
        }
        Some(call)
    }
}

impl Subagent {
    fn title(&self) -> String {
        self.title.clone().unwrap_or_else(|| self.request.lines().next().unwrap_or(&self.session).into())
    }
}

impl Driver<'_> {
    /// Handles an update that is about a subagent or comes from one. Returns false if it is to be reported as it is.
    /// `update` has been masked, and `params` has not.
    pub(super) fn take_subagent_update(&mut self, update: &Update, params: &RawValue) -> bool {
        match update.kind() {
            "subagent_update" => {
                let call = self.subagents.learn(update, &self.channels.mask);
                let call = call.and_then(|call| serde_json::from_value(call).ok());
                call.into_iter().for_each(|call| self.report_activity(RunReport::Update(call)));
                self.report_tasks();
                self.follow_busy();
            }
            "session_message" => {
                let text = update.field("content")[0]["text"].as_str();
                if let Some((subagent, text)) = self.subagents.find(update.field("recipientSessionId")).zip(text) {
                    subagent.request = clip(text, TEXT_CHARS);
                }
            }
            _ if self.subagents.0.is_empty() => return false,
            kind => {
                #[derive(Deserialize)]
                #[serde(rename_all = "camelCase")]
                struct Params {
                    session_id: Value,
                }
                let sender = serde_json::from_str(params.get()).ok();
                let Some(subagent) = sender.and_then(|Params { session_id }| self.subagents.find(&session_id)) else {
                    return false;
                };
                if kind == "tool_call" {
                    subagent.answer.clear();
                }
                if let Some((ChunkKind::Answer, text)) =
                    Update::within(params.get()).ok().as_ref().and_then(Update::text)
                {
                    subagent.answer += &text[..text.floor_char_boundary(KEPT_BYTES - subagent.answer.len())];
                }
                // A subagent's plan, mode and usage are not the session's.
                return !matches!(kind, "tool_call" | "tool_call_update");
            }
        }
        true
    }
}
