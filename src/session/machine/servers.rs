//! Restarting an idle agent whose MCP servers have changed, as an agent is given its servers only when it starts.

use serde::{Deserialize, Serialize};

use super::{AgentState, Machine, Step};
use crate::agent::RunCommand;
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{Fact, NoticeCode};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerRenewal {
    /// The names of the servers that the running agent lacks, or should no longer have. The owner keeps this current.
    #[serde(skip)]
    changed: Vec<String>,
    /// The servers for which the user has been told that the restart must wait.
    told: Vec<String>,
    stage: RenewalStage,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
enum RenewalStage {
    #[default]
    Waiting,
    /// The agent's processes are being listed, as a restart would end a command that it has left running.
    Surveying,
    /// There was such a command. We look again once another prompt is next, or none is.
    PutOff { next_prompt: Option<String> },
    /// The agent is being stopped, and starts again as soon as it has ended.
    Restarting,
}

impl ServerRenewal {
    /// Whether a prompt must wait, because the agent may be about to restart.
    pub(super) fn is_surveying(&self) -> bool {
        self.stage == RenewalStage::Surveying
    }

    /// Whatever else stops the agent means it to stay stopped.
    pub(super) fn cancel_restart(&mut self) {
        self.stage = RenewalStage::Waiting;
    }
}

impl Machine {
    /// Returns whether this is news.
    pub fn set_changed_servers(&mut self, names: Vec<String>) -> bool {
        std::mem::replace(&mut self.renewal.changed, names) != self.renewal.changed
    }

    /// Whether a restart would cut anything short. A prompt that has not been sent yet can wait for it.
    fn has_work_under_way(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| !turn.is_unsent())
            || self.is_working
            || self.ending.is_some()
            || self.steering.is_some()
            || self.is_judging()
            || self.has_approvals()
            || !self.tasks.is_empty()
    }

    fn put_off(&self) -> RenewalStage {
        RenewalStage::PutOff { next_prompt: self.turn.as_ref().map(|turn| turn.id.clone()) }
    }
}

impl Step<'_> {
    pub(super) fn renew_servers(&mut self) {
        let session = &mut *self.session;
        if let AgentState::Absent { .. } = session.process {
            if std::mem::take(&mut session.renewal).stage == RenewalStage::Restarting {
                self.start();
            }
            return;
        }
        if session.renewal.changed.is_empty() || session.process != AgentState::Ready || session.has_agent_ended {
            return;
        }
        let servers = session.renewal.changed.join(", ");
        if session.is_at_desk() {
            self.tell_of_servers(phrase!(
                servers_changed_in_terminal,
                "These MCP servers have changed: {servers}. The agent gets that when you quit it in its terminal, and \
                 open this session again.",
                servers
            ));
        } else if session.has_turns && !session.is_resumable {
            self.tell_of_servers(phrase!(
                servers_changed_no_resume,
                "These MCP servers have changed: {servers}. This agent would forget the conversation if it were \
                 restarted, so it gets that only when it next starts.",
                servers
            ));
        } else if session.has_work_under_way() {
            self.tell_of_servers(phrase!(
                servers_changed_busy,
                "These MCP servers have changed: {servers}. The agent is restarted for that once it is idle.",
                servers
            ));
        } else if !session.surveying && session.renewal.stage != session.put_off() {
            (session.surveying, session.renewal.stage) = (true, RenewalStage::Surveying);
            self.send(RunCommand::Survey);
        }
    }

    /// `commands` are those that the agent has left running.
    pub(super) fn surveyed_for_servers(&mut self, commands: &[String]) {
        let session = &mut *self.session;
        session.renewal.stage = RenewalStage::Waiting;
        if session.renewal.changed.is_empty() || session.has_work_under_way() {
            return;
        }
        let servers = session.renewal.changed.join(", ");
        if !commands.is_empty() {
            session.renewal.stage = session.put_off();
            return self.tell_of_servers(phrase!(
                servers_changed_commands,
                "These MCP servers have changed: {servers}. Restarting the agent would end {commands}, so it gets \
                 that with a prompt after those have ended.",
                servers,
                commands = commands.join(", ")
            ));
        }
        self.log(Fact::Notice(NoticeCode::ServersRenewed.saying(phrase!(
            servers_renewed,
            "These MCP servers have changed: {servers}. The agent is being restarted for that, and keeps the \
             conversation.",
            servers
        ))));
        self.stop();
        self.session.renewal.stage = RenewalStage::Restarting;
    }

    /// Says once for each change why the agent doesn't have it yet.
    fn tell_of_servers(&mut self, message: Phrase) {
        let ServerRenewal { changed, told, .. } = &mut self.session.renewal;
        if std::mem::replace(told, changed.clone()) != *changed {
            self.log(Fact::Notice(NoticeCode::ServersChanged.saying(message)));
        }
    }
}
