//! Gives a running turn another message, where the agent can take one.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::RunReport;
use super::driver::Driver;
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{NoticeCode, Prompt, stop};
use crate::model::update::Update;
use crate::rpc::wire::{Response, RpcError};

/// ACP has no method for steering. Claude's and Codex's adapters agree on this one.
pub const STEER: &str = "_session/steering";
/// How long a turn's end waits for the answer to a steer that it has overtaken.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Way {
    Method,
    /// The agent adds a second `session/prompt` to the running turn, and answers both at its end.
    SecondPrompt,
}

#[derive(Default)]
pub struct Steering {
    way: Option<Way>,
    /// The prompt's id for each unanswered `STEER`, by the id of the request.
    unanswered: HashMap<Value, String>,
    /// The ids of the unanswered second prompts.
    second_prompts: HashSet<Value>,
    /// The content of the messages after which the agent has neither spoken nor called a tool, by their prompts' ids.
    unheeded: Vec<(String, Vec<Value>)>,
    /// A call has been denied, and the agent has neither spoken nor called a tool since.
    is_denied: bool,
    is_cancelled: bool,
    /// The answer to the turn's prompt, and when it came, while one of the requests above is still open.
    held_end: Option<(Result<Value, RpcError>, Instant)>,
}

impl Steering {
    /// `hello` is the agent's result for `initialize`. Most agents cancel or refuse at a second prompt, and none says
    /// what it does, so that way is only for an agent that is known by name.
    pub fn offered_in(hello: &Value) -> Self {
        let way = match hello["agentInfo"]["name"].as_str() {
            _ if hello["_meta"]["steering"]["supported"] == true => Some(Way::Method),
            Some("OpenCode") => Some(Way::SecondPrompt),
            _ => None,
        };
        Self { way, ..Self::default() }
    }

    pub fn is_offered(&self) -> bool {
        self.way.is_some()
    }

    pub fn hear(&mut self, update: &Update) {
        if update.text().is_some() || update.kind() == "tool_call" {
            self.unheeded.clear();
            self.is_denied = false;
        }
    }

    pub fn prompted(&mut self) {
        (self.is_denied, self.is_cancelled) = (false, false);
    }

    pub fn answered(&mut self, is_denied: bool) {
        self.is_denied |= is_denied;
    }

    pub fn cancelled(&mut self) {
        self.is_cancelled = true;
    }

    /// When to stop holding the turn's end. A second prompt has no deadline, as it may be running as a turn of its own.
    pub fn deadline(&self) -> Option<Instant> {
        self.held_end.as_ref().filter(|_| !self.unanswered.is_empty()).map(|(_, since)| *since + ANSWER_TIMEOUT)
    }
}

impl Driver<'_> {
    pub(super) fn steer(&mut self, prompt: Prompt) {
        let way = self.steering.way.filter(|_| self.turn.is_some() && self.steering.held_end.is_none());
        // A message that the agent can't take is sent again as a prompt, whose failure says why.
        let Some((way, blocks)) = way.and_then(|way| Some((way, self.blocks_of(&prompt).ok()?))) else {
            return self.channels.report(RunReport::Steered { prompt_id: prompt.prompt_id, has_joined: false });
        };
        let mut params = json!({"sessionId": self.session, "prompt": blocks});
        self.steering.unheeded.push((prompt.prompt_id.clone(), blocks));
        match way {
            Way::Method => {
                // Without this, an agent whose turn has just ended would begin one whose end nobody hears.
                params["_meta"] = json!({"steering": {"idleBehavior": "promptRequired"}});
                self.steering.unanswered.insert(self.process.peer.request(STEER, &params), prompt.prompt_id);
            }
            Way::SecondPrompt => {
                self.steering.second_prompts.insert(self.process.peer.request("session/prompt", &params));
                self.channels.report(RunReport::Steered { prompt_id: prompt.prompt_id, has_joined: true });
            }
        }
    }

    /// Takes in the answer to the turn's prompt or to a steer. Any other response is returned.
    pub(super) fn on_turn_response(&mut self, response: Response) -> Option<Response> {
        let steering = &mut self.steering;
        if let Some(prompt_id) = steering.unanswered.remove(&response.id) {
            // An agent that ignores `idleBehavior` has the message too, and must not be sent it again.
            let is_taken = |result: Value| matches!(result["outcome"].as_str(), Some("injected" | "startedNewTurn"));
            let has_joined = response.outcome.is_ok_and(is_taken);
            steering.unheeded.retain(|(id, _)| has_joined || *id != prompt_id);
            self.channels.report(RunReport::Steered { prompt_id, has_joined });
        } else if self.turn.as_ref() == Some(&response.id) {
            steering.held_end = Some((response.outcome, Instant::now()));
        } else if steering.second_prompts.remove(&response.id) {
            match (&mut steering.held_end, response.outcome) {
                (Some((end, _)), outcome) => *end = outcome,
                (None, Err(error)) => self.report_refused_message(&error),
                (None, Ok(_)) => {}
            }
        } else {
            return Some(response);
        }
        self.release_end();
        None
    }

    /// The agent may have acted on a steer that it hasn't answered, so only the user may send that a second time.
    pub(super) fn give_up_steers(&mut self) {
        for (_, prompt_id) in self.steering.unanswered.drain() {
            self.steering.unheeded.retain(|(id, _)| *id != prompt_id);
            self.channels.report(RunReport::Steered { prompt_id, has_joined: true });
            let message = phrase!(
                steer_unconfirmed,
                "The agent didn't say whether it read the message that was added to its turn. If it didn't, send that \
                 again."
            );
            self.channels.report(RunReport::Notice(NoticeCode::AgentNotice.saying(message)));
        }
        self.release_end();
    }

    /// An agent that has exited may have acted on a steer that it didn't answer, so nothing is reported of that steer.
    pub(super) fn forget_steers(&mut self) {
        self.steering.unanswered.clear();
        self.release_end();
    }

    fn release_end(&mut self) {
        let Steering { unanswered, second_prompts, held_end, .. } = &mut self.steering;
        let Some((outcome, _)) = held_end.take_if(|_| unanswered.is_empty() && second_prompts.is_empty()) else {
            return;
        };
        let dropped: Vec<_> = self.steering.unheeded.drain(..).flat_map(|(_, blocks)| blocks).collect();
        // Codex and OpenCode give up their turn when a call is denied, and leave the messages unread that have joined it,
        // such as the reason for that denial. So the turn goes on with them as a prompt.
        let has_given_up = |result: &Value| self.steering.is_denied || result["stopReason"] == stop::CANCELLED;
        if !dropped.is_empty() && !self.steering.is_cancelled && outcome.as_ref().is_ok_and(has_given_up) {
            let params = json!({"sessionId": self.session, "prompt": dropped});
            self.turn = Some(self.process.peer.request("session/prompt", &params));
        } else {
            self.end_turn(outcome);
        }
    }

    fn report_refused_message(&mut self, error: &RpcError) {
        let message = phrase!(
            steer_refused,
            "The agent refused the message that was added to its turn. Send it again. It said: {error}",
            error = Phrase::of(error)
        );
        self.channels.report(RunReport::Notice(NoticeCode::AgentNotice.saying(message)));
    }
}
