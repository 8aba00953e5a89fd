//! Telling an agent of its leash, and restarting it when its fence is to be another.

use super::{AgentState, Machine, Step};
use crate::base::phrase::phrase;
use crate::config::Openings;
use crate::model::event::{Fact, NoticeCode, by};
use crate::session::leash::note;

impl Machine {
    /// Called as an agent is started in a fence. It is told of that fence with the next prompt.
    pub fn start_fenced(&mut self, opened: Openings) {
        self.leash_note = Some(note::describe(&opened));
        (self.wanted, self.is_fence_stale, self.is_fence_too_wide) = (Some(opened.clone()), false, false);
        self.opened = opened;
    }

    /// `wanted` is what the settings now open. A fence can't be changed while it stands.
    pub fn compare_fence(&mut self, wanted: Openings) {
        let is_running = matches!(self.process, AgentState::Starting | AgentState::Ready) && !self.has_agent_ended;
        self.is_fence_too_wide |= is_running && !wanted.covers(&self.opened);
        if self.wanted.replace(wanted.clone()).is_some_and(|known| known != wanted) {
            (self.is_stale, self.is_fence_stale) = (true, true);
        }
        // The fence of an agent that is starting may yet be built from these settings.
        if self.process == AgentState::Starting {
            self.opened = wanted;
        }
    }
}

impl Step<'_> {
    /// A wider fence can wait for a good moment. What the user has closed must be out of reach at once.
    pub(super) fn stop_if_fence_is_too_wide(&mut self) {
        if !std::mem::take(&mut self.session.is_fence_too_wide) {
            return;
        }
        let message = phrase!(
            fence_narrowed,
            "The project has closed a folder or a port, so the agent was stopped, with all that it was running. The \
             next prompt starts it in the narrower fence."
        );
        self.log(Fact::Notice(NoticeCode::FenceNarrowed.saying(message)));
        if self.session.is_working || self.session.turn.as_ref().is_some_and(|turn| !turn.is_unsent()) {
            self.cancel(by::DAEMON);
        }
        self.stop();
    }
}
