//! A run, which reports only what a real one could. It gets each command at once, and its reports wait until they are read.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::moves::AgentMove;
use crate::agent::{RunCommand, RunReport};
use crate::base::phrase::Phrase;
use crate::model::event::{
    Abilities, ForkPoint, Notice, NoticeCode, Opened, PermissionOption, RunInfo, Task, TaskKind, UsageLimit,
};
use crate::model::update::{ToolCall, Update};
use crate::process::ProcessSurvey;

#[derive(Default)]
pub struct Agent {
    pub is_steerable: bool,
    pub unread: VecDeque<RunReport>,
    /// Its requests that have no answer yet.
    pub asking: Vec<Value>,
    /// The ids of the prompts that it has taken in.
    pub taken: Vec<String>,
    pub has_exited: bool,
    is_ready: bool,
    has_turn: bool,
    is_working: bool,
    steer: Option<String>,
    owes_survey: bool,
    told_to_stop: bool,
    requests: u64,
}

impl Agent {
    pub fn new(is_steerable: bool) -> Self {
        Self { is_steerable, ..Self::default() }
    }

    pub fn hear(&mut self, command: &RunCommand) {
        assert!(!self.told_to_stop, "nothing follows a stop");
        match command {
            RunCommand::Answer { request, .. } => {
                let asked = self.asking.iter().position(|id| id == request).expect("a request is answered once");
                self.asking.remove(asked);
            }
            _ if self.has_exited => {}
            RunCommand::Prompt(prompt) => {
                assert!(self.is_ready && !self.has_turn && self.steer.is_none(), "one turn at a time");
                (self.has_turn, self.is_working) = (true, false);
                self.taken.push(prompt.prompt_id.clone());
            }
            RunCommand::Steer(prompt) => {
                assert!(self.steer.replace(prompt.prompt_id.clone()).is_none(), "one steer at a time");
                if !self.has_turn {
                    self.act(AgentMove::AnswersSteer(false));
                }
            }
            RunCommand::Survey => self.owes_survey = true,
            RunCommand::Stop => self.told_to_stop = true,
            _ => {}
        }
    }

    pub fn act(&mut self, next: AgentMove) {
        let notice = NoticeCode::AgentExited.saying(Phrase::default());
        let call = |id| ToolCall(json!({"toolCallId": format!("call {id}")}).as_object().unwrap().clone());
        let report = match next {
            _ if self.has_exited => return,
            AgentMove::Crashes => return self.exit(Some(notice)),
            AgentMove::Complies if self.told_to_stop => return self.exit(None),
            AgentMove::Complies if !std::mem::replace(&mut self.is_ready, true) => RunReport::Ready(RunInfo {
                agent: "a".into(),
                agent_session: "s".into(),
                protocol_version: 1,
                opened: Opened::New,
                abilities: Abilities { resumable: true, steerable: self.is_steerable, ..Abilities::default() },
            }),
            AgentMove::Complies if std::mem::take(&mut self.owes_survey) => {
                RunReport::Surveyed(ProcessSurvey::default())
            }
            AgentMove::EndsTurn(reason) => return self.end_turn(reason, notice),
            AgentMove::BeginsWork if self.is_ready && !self.has_turn && !self.is_working => {
                self.is_working = true;
                RunReport::WorkBegan
            }
            AgentMove::AnswersSteer(is_willing) => {
                let Some(prompt_id) = self.steer.take() else { return };
                let has_joined = is_willing && self.has_turn;
                self.taken.extend(has_joined.then(|| prompt_id.clone()));
                RunReport::Steered { prompt_id, has_joined }
            }
            AgentMove::Asks(id) => {
                self.requests += 1;
                self.asking.push(self.requests.into());
                let option = |kind: &str| PermissionOption { option_id: kind.into(), name: None, kind: kind.into() };
                let options = ["allow_always", "reject_once", "allow_once"].map(option).into();
                RunReport::Asked { request: self.requests.into(), call: call(id), options }
            }
            AgentMove::Withdraws(which) if !self.asking.is_empty() => {
                RunReport::Withdrawn { request: which.get(&self.asking).clone() }
            }
            AgentMove::UpdatesCall(id, status) => {
                let mut update = call(id).0;
                update.extend([("sessionUpdate".into(), "tool_call_update".into()), ("status".into(), status.into())]);
                RunReport::Update(Update::Other(update))
            }
            AgentMove::HasSubagent(has) => {
                let task = Task { id: "t".into(), kind: TaskKind::Subagent, title: "words".into(), stoppable: true };
                RunReport::Tasks(Vec::from_iter(has.then_some(task)))
            }
            AgentMove::Overflows => RunReport::Lost(notice),
            _ => return,
        };
        self.unread.push_back(report);
    }

    pub fn exit(&mut self, failure: Option<Notice>) {
        if !std::mem::replace(&mut self.has_exited, true) {
            self.unread.extend([RunReport::EndingAt(Timestamp::UNIX_EPOCH), RunReport::Exited { failure }]);
        }
    }

    fn end_turn(&mut self, reason: &str, notice: Notice) {
        if !self.has_turn && !self.is_working {
            return;
        }
        self.unread.extend((reason == "quota").then_some(RunReport::OutOfQuota(UsageLimit { resets_at: None })));
        let fork_point = Some(ForkPoint { agent_session: "s".into(), message: "m".into() });
        let end = match reason {
            _ if self.is_working => RunReport::WorkEnded,
            "error" => RunReport::TurnFailed(notice),
            "quota" => RunReport::TurnEnded { stop_reason: "end_turn".into(), stderr: String::new(), fork_point },
            _ => RunReport::TurnEnded { stop_reason: reason.into(), stderr: String::new(), fork_point },
        };
        (self.has_turn, self.is_working) = (false, false);
        self.unread.extend([RunReport::EndingAt(Timestamp::UNIX_EPOCH), end]);
    }
}
