//! Outliving the daemon. While a session has an agent, the part of its machine that the log doesn't hold is stored in
//! each commit, as JSON. A later release must read that JSON, so a field may be added only with a default.

use super::approvals::Judging;
use super::{AgentState, Effect, Machine, Step};
use crate::agent::ResumeState;
use crate::model::event::{CancelCause, by};
use crate::model::update::ToolCall;
use crate::session::inbox::PendingApproval;
use crate::store::sessions::SavedSession;

impl Machine {
    /// Completes a machine that was read from its JSON. `call_in_log` finds what the log knows of a tool call.
    pub fn completed(mut self, saved: SavedSession, call_in_log: impl Fn(&str) -> Option<ToolCall>) -> Self {
        self.calls.complete(call_in_log);
        self.take_from_log(saved);
        self
    }

    /// Whether the log holds all that there is to know, so that nothing else need be stored.
    pub fn is_asleep(&self) -> bool {
        matches!(self.process, AgentState::Absent { .. })
            && self.awaited.is_none()
            && !self.is_judging()
            && !self.has_approvals()
    }

    /// Whether the reports of an agent that ended while no daemon ran are still to come.
    pub fn has_agent_ended(&self) -> bool {
        self.has_agent_ended
    }

    /// What to start the agent with, if the last daemon ended before it could.
    pub fn resume_state(&self) -> ResumeState {
        self.memory.clone()
    }
}

impl Step<'_> {
    /// Asks again for the checkpoint and the verdicts that were under way when the last daemon ended.
    pub(super) fn reattached(&mut self, has_agent_ended: bool) {
        (self.session.has_agent_ended, self.session.may_lag) = (has_agent_ended, true);
        // The reports that a terminal has left may say how the desk answered.
        let is_at_desk = self.session.is_at_desk();
        // The gateway's calls failed with the daemon, a fence's proxy asks again, and an agent that has ended waits for no answer.
        let is_lost = |approval: &PendingApproval| has_agent_ended && !is_at_desk || approval.is_at_gate();
        self.withdraw_because(is_lost, CancelCause::Restart, by::DAEMON);
        self.catch_up();
        if let Some(purpose) = self.session.awaited.take() {
            self.take_checkpoint(purpose);
        }
        let Machine { judging, inbox, .. } = &mut *self.session;
        self.effects.extend(judging.as_mut().map(|judging| match judging {
            Judging::Request { shown, .. } => Effect::Judge(vec![(**shown).clone()]),
            Judging::Screen { call, .. } => Effect::Judge(vec![call.clone()]),
            Judging::Pending(judged) => {
                let shown = |id: &str| inbox.pending().iter().find(|it| it.id == id).map(|it| it.shown.clone());
                judged.retain(|(id, _)| shown(id).is_some());
                Effect::Judge(judged.iter().filter_map(|(id, _)| shown(id)).collect())
            }
        }));
    }
}
