//! Each permission request is one approval, and gets one answer.

use serde_json::Value;

use super::{Process, Step};
use crate::agent::Command;
use crate::event::{Decision, Fact, NoticeCode, PermissionOption, by};
use crate::inbox::Permission;
use crate::limits::PENDING_APPROVALS;
use crate::random;
use crate::refusal::{Code, Refusal};
use crate::update::ToolCall;

impl Step<'_> {
    pub(super) fn ask(&mut self, request: Value, stated: ToolCall, options: Vec<PermissionOption>) {
        let shown = self.session.calls.learn(&stated);
        let permission = Permission { id: random::id(), request, stated, shown, options };
        self.log(Fact::ApprovalRequested {
            approval_id: permission.id.clone(),
            tool_call: permission.shown.clone(),
            options: permission.options.clone(),
        });
        let crossed_a_cancel = self.session.process == Process::Stopping
            || self.session.turn.as_ref().is_some_and(|turn| turn.cut.is_some());
        if crossed_a_cancel {
            self.resolve(permission, Decision::Cancelled, by::DAEMON);
        } else if self.session.inbox.pending().len() >= PENDING_APPROVALS {
            let message =
                format!("{PENDING_APPROVALS} approvals already wait, so the agent's next request was cancelled.");
            self.log(Fact::Notice(NoticeCode::LimitReached.saying(message)));
            self.resolve(permission, Decision::Cancelled, by::DAEMON);
        } else {
            self.session.inbox.add(permission);
        }
    }

    pub(super) fn answer(&mut self, id: &str, decision: Decision, by: &str) -> Result<(), Refusal> {
        let cant_allow =
            |permission: &Permission| permission.id == id && permission.option_for(Decision::Allow).is_none();
        if decision == Decision::Allow && self.session.inbox.pending().iter().any(cant_allow) {
            return Err(Code::Invalid.because("The agent offers no way to allow this. Deny it."));
        }
        // A phone, a terminal and a cancel can race here. The first takes the approval.
        let Some(permission) = self.session.inbox.take(|permission| permission.id == id).pop() else {
            return Err(Code::AlreadyResolved.because("This was already answered or withdrawn."));
        };
        if let Some(turn) = &mut self.session.turn {
            turn.denied |= decision == Decision::Deny;
        }
        self.resolve(permission, decision, by);
        Ok(())
    }

    pub(super) fn withdraw(&mut self, which: impl Fn(&Permission) -> bool, by: &str) {
        for permission in self.session.inbox.take(which) {
            self.resolve(permission, Decision::Cancelled, by);
        }
    }

    pub(super) fn call_updated(&mut self, news: &ToolCall) {
        if self.session.calls.learn(news).is_finished() {
            return self.withdraw(|permission| permission.is_about(news), by::AGENT);
        }
        let updated = |permission: &mut Permission| {
            let changed = permission.learn(news);
            changed.then(|| Fact::ApprovalUpdated {
                approval_id: permission.id.clone(),
                tool_call: permission.shown.clone(),
            })
        };
        let facts: Vec<_> = self.session.inbox.about(news).filter_map(updated).collect();
        facts.into_iter().for_each(|fact| self.log(fact));
    }

    fn resolve(&mut self, permission: Permission, decision: Decision, by: &str) {
        self.session.calls.answered(&permission.shown, decision == Decision::Allow);
        let option = permission.option_for(decision);
        self.log(Fact::ApprovalResolved { approval_id: permission.id, decision, by: by.into() });
        let allowed = (decision == Decision::Allow).then_some(permission.shown);
        self.send(Command::Answer { request: permission.request, option, allowed });
    }
}
