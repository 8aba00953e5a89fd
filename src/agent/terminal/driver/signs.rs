//! What each thing that the interface does is reported as.

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Conversation, Driver, Turn};
use crate::agent::terminal::desk::Sign;
use crate::agent::terminal::{DeskReport, is_steerable};
use crate::agent::{RunReport, allow_or_deny};
use crate::base::limits::{MIB, TERMINAL_BACKLOG_BYTES};
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::clip;
use crate::model::event::{Abilities, NoticeCode, Opened, RunInfo};
use crate::model::question::Question;
use crate::model::update::{ToolCall, Update};

const NOTICE_CHARS: usize = 4000;

impl Driver {
    pub(super) async fn notice(&mut self, sign: Sign) {
        match sign {
            Sign::Opened { conversation, history } => self.opened(conversation, history).await,
            Sign::Prompted { text, offer, note } => self.prompted(text, offer, note),
            Sign::Declined(obstacle) => {
                (self.obstacle, self.run.offer) = (Some(obstacle), None);
                self.report_obstacle();
                self.report(RunReport::Desk(DeskReport::Declined));
                // The obstacle may be gone before the screen changes again.
                self.console.touch();
            }
            Sign::Settle(settle) => _ = settle.send(()),
            Sign::Obstacle(obstacle) => self.obstacle = obstacle,
            Sign::Suspended(is_suspended) => self.is_suspended = is_suspended,
            Sign::Update(update) => self.update(&update),
            Sign::Screen { call, screening } if self.run.is_attached => {
                let (request, call) = (self.next_request(), self.masked_call(call));
                self.run.screenings.insert(request, screening);
                self.report(RunReport::Desk(DeskReport::Screen { request, call }));
            }
            Sign::Screen { .. } => {}
            Sign::Ask { id, call, answer } => {
                let (call, options) = (self.masked_call(call), Vec::deserialize(allow_or_deny()).unwrap_or_default());
                self.run.asks.insert(id.as_str().into(), answer);
                self.report(RunReport::Asked { request: id.into(), call, options });
            }
            Sign::Question { id, params, answer } => {
                let params = self.masked(params);
                // A question that we can't show is left to the desk.
                if let Ok(question) = Question::parse(&params) {
                    self.run.questions.insert(id.as_str().into(), answer);
                    self.report(RunReport::Questioned {
                        request: id.into(),
                        call: params["toolCallId"].clone(),
                        question,
                    });
                }
            }
            Sign::Answered { id, allowed } => {
                let request = Value::from(id);
                if self.run.asks.remove(&request).is_some() | self.run.questions.remove(&request).is_some() {
                    self.report(match allowed {
                        Some(is_allowed) => RunReport::Desk(DeskReport::Answered { request, is_allowed }),
                        None => RunReport::Withdrawn { request },
                    });
                }
            }
            Sign::OutOfQuota(limit) => self.report(RunReport::OutOfQuota(limit)),
            Sign::Ended(outcome) => self.end_turn(outcome),
            Sign::Notice(message) => {
                self.report(RunReport::Notice(NoticeCode::AgentNotice.saying(message.map(|it| clip(it, NOTICE_CHARS)))))
            }
        }
        self.report_obstacle();
    }

    async fn opened(&mut self, conversation: Conversation, history: Option<Vec<Value>>) {
        match &self.run.conversation {
            Some(current) if current.id == conversation.id && self.run.is_announced => return,
            Some(current) if current.id == conversation.id => {}
            // A run that has no conversation yet takes a new one, unless that is in another folder.
            None if history.is_none() && conversation.cwd.as_ref().is_none_or(|cwd| self.is_first_folder(cwd)) => {}
            _ => self.change_run(Some(conversation.clone())).await,
        }
        self.announce(conversation, if history.is_some() { Opened::Resume } else { Opened::New });
        if let Some(history) = history {
            let history = history.iter().filter_map(|update| self.masked_update(update)).collect();
            self.report(RunReport::History(history));
        }
    }

    fn is_first_folder(&self, cwd: &str) -> bool {
        std::path::Path::new(cwd).canonicalize().ok() == self.first_folder.canonicalize().ok()
    }

    pub(super) fn announce(&mut self, conversation: Conversation, opened: Opened) {
        let abilities = Abilities {
            image: true,
            embedded_context: true,
            mcp_http: true,
            resumable: true,
            steerable: is_steerable(self.interface),
            ..Abilities::default()
        };
        let (agent, agent_session) = (self.interface.name().into(), conversation.id.clone());
        (self.run.conversation, self.run.is_announced) = (Some(conversation), true);
        self.report(RunReport::Ready(RunInfo { agent, agent_session, protocol_version: 1, opened, abilities }));
    }

    pub(super) fn prompted(&mut self, text: String, offer: Option<String>, note: oneshot::Sender<Option<String>>) {
        if self.run.turn.replace(Turn::Prompted) == Some(Turn::AgentsOwn) {
            self.report(RunReport::WorkEnded);
        }
        let request = self.next_request();
        self.run.offer.take_if(|(id, _)| offer.as_ref() == Some(id));
        self.run.notes.extend(self.run.is_attached.then_some((request, note)));
        self.report(RunReport::Desk(DeskReport::Prompted { request, text: self.mask.text(&text), offer }));
    }

    fn update(&mut self, sent: &Value) {
        let Some(mut update) = self.masked_update(sent) else { return };
        if !self.run.is_attached && !self.has_room_for(sent) {
            return;
        }
        // A chunk is masked later as part of its stream, which must see a secret's start to recognise the rest.
        if let (Some((_, text)), Ok(mut sent)) = (update.chunk_mut(), Update::deserialize(sent))
            && let Some((_, sent)) = sent.chunk_mut()
        {
            std::mem::swap(text, sent);
        }
        if self.run.turn.is_none() && (update.text().is_some() || update.kind() == "tool_call") {
            self.run.turn = Some(Turn::AgentsOwn);
            self.report(RunReport::WorkBegan);
        }
        self.report(RunReport::Update(update));
    }

    fn has_room_for(&mut self, update: &Value) -> bool {
        let had_room = self.run.unseen_bytes <= TERMINAL_BACKLOG_BYTES;
        self.run.unseen_bytes += update.to_string().len();
        let has_room = self.run.unseen_bytes <= TERMINAL_BACKLOG_BYTES;
        if had_room && !has_room {
            self.report(RunReport::Notice(NoticeCode::LimitReached.saying(phrase!(
                terminal_backlog_full,
                "The agent wrote more than {mib} MiB while no daemon ran. Only its own terminal has the rest.",
                mib = TERMINAL_BACKLOG_BYTES / MIB
            ))));
        }
        has_room
    }

    /// `outcome` is a stop reason, or the cause of a failure.
    pub(super) fn end_turn(&mut self, outcome: Result<String, Phrase>) {
        let failure = |cause: &Phrase| {
            NoticeCode::TurnFailed.saying(phrase!(
                agent_failed,
                "The agent failed: {cause}",
                cause = cause.map(|it| clip(it, NOTICE_CHARS))
            ))
        };
        match (self.run.turn.take(), outcome) {
            (None, _) => {}
            (Some(Turn::Prompted), Ok(stop_reason)) => {
                self.report(RunReport::TurnEnded { stop_reason, stderr: String::new(), fork_point: None })
            }
            (Some(Turn::Prompted), Err(cause)) => self.report(RunReport::TurnFailed(failure(&cause))),
            (Some(Turn::AgentsOwn), outcome) => {
                outcome.err().into_iter().for_each(|cause| self.report(RunReport::WorkFailed(failure(&cause))));
                self.report(RunReport::WorkEnded);
            }
        }
    }

    fn next_request(&mut self) -> u64 {
        self.run.last_request += 1;
        self.run.last_request
    }

    fn masked(&self, value: Value) -> Value {
        self.mask.value(&value).unwrap_or(value)
    }

    fn masked_update(&self, update: &Value) -> Option<Update> {
        Update::deserialize(self.mask.value(update).as_ref().unwrap_or(update)).ok()
    }

    fn masked_call(&self, call: Value) -> ToolCall {
        serde_json::from_value(self.masked(call)).unwrap_or_default()
    }
}
