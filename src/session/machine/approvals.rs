//! Each permission request is one approval, and gets one answer: the policy's, or a person's.

use serde_json::{Value, json};

use super::{Effect, Process, Step};
use crate::agent::Command;
use crate::base::limits::PENDING_APPROVALS;
use crate::base::random;
use crate::base::refusal::Refusal;
use crate::config::{Action, Rule};
use crate::model::event::{
    Decision, Delivery, Fact, NoticeCode, PermissionOption, PolicyChange, Prompt, by, text_block,
};
use crate::model::update::ToolCall;
use crate::policy::Call;
use crate::session::inbox::{Permission, Remember, Reply, resolved};

impl Step<'_> {
    pub(super) fn ask(&mut self, request: Value, stated: ToolCall, options: Vec<PermissionOption>) {
        let shown = self.session.calls.learn_request(&stated);
        self.put(Permission::new(request, stated, options, self.world.judge(&shown), shown));
    }

    pub(super) fn put(&mut self, permission: Permission) {
        let permission = permission.under(self.session.permission_mode());
        self.log(permission.requested());
        let crossed_a_cancel = matches!(self.session.process, Process::Stopping | Process::Absent { .. })
            || self.session.turn.as_ref().is_some_and(|turn| turn.cut.is_some());
        if crossed_a_cancel {
            self.resolve(permission, Decision::Cancelled, by::DAEMON, None);
        } else if let Some(decision) = permission.decided() {
            self.resolve(permission, decision, by::POLICY, None);
        } else if self.session.inbox.pending().len() >= PENDING_APPROVALS {
            let message =
                format!("{PENDING_APPROVALS} approvals already wait, so the agent's next request was cancelled.");
            self.log(Fact::Notice(NoticeCode::LimitReached.saying(message)));
            self.resolve(permission, Decision::Cancelled, by::DAEMON, None);
        } else {
            self.session.inbox.add(permission);
        }
    }

    pub(super) fn answer(&mut self, id: &str, reply: Reply, by: String) -> Result<(), Refusal> {
        let permission = self.session.inbox.answered_by(id, &reply)?.clone();
        // The gate gives the reason as the tool's error.
        let steer = reply.reason().filter(|_| !permission.is_at_gate()).map(|reason| Prompt {
            permission_mode: self.session.permission_mode(),
            ..reason_as_prompt(&permission.shown, reason, &by)
        });
        if steer.is_some() {
            self.check_room()?;
        }
        self.session.inbox.take(|it| it.id == id);
        let offer = permission.verdict.offer.clone();
        match reply.remember {
            Some(Remember::Always) => self.effects.push(Effect::SaveRules { rules: offer, by: by.clone() }),
            Some(Remember::Session) => {
                let rules = offer.into_iter().map(|rule| Rule { project: None, ..rule }).collect();
                self.log(Fact::PolicyChanged(PolicyChange::new(rules, Vec::new(), Vec::new(), &by)));
            }
            None => {}
        }
        self.resolve(permission, reply.decision.into(), &by, Some(&reply));
        steer.map_or(Ok(()), |prompt| self.accept(prompt))
    }

    pub(super) fn withdraw(&mut self, which: impl Fn(&Permission) -> bool, by: &str) {
        for permission in self.session.inbox.take(which) {
            self.resolve(permission, Decision::Cancelled, by, None);
        }
    }

    pub(super) fn call_updated(&mut self, news: &ToolCall) {
        if self.session.calls.learn(news).is_finished() {
            return self.withdraw(|permission| permission.is_about(news), by::AGENT);
        }
        self.reconsider(|permission| (permission.is_about(news) && permission.learn(news)).then_some(true));
    }

    /// Judges again each approval for which `has_changed` says whether its call has.
    pub(super) fn reconsider(&mut self, has_changed: impl Fn(&mut Permission) -> Option<bool>) {
        for permission in
            self.session.inbox.pending_mut().iter_mut().filter(|it| it.question.is_none() && !it.is_at_gate())
        {
            let Some(has_changed) = has_changed(permission) else { continue };
            if permission.judged(self.world.judge(&permission.shown)) || has_changed {
                permission.revision += 1;
                self.effects.push(Effect::Log(Fact::ApprovalUpdated {
                    approval_id: permission.id.clone(),
                    tool_call: permission.shown.clone(),
                    verdict: permission.verdict.clone(),
                }));
            }
        }
        for permission in self.session.inbox.take(|permission| permission.verdict.action != Action::Ask) {
            let decision = permission.decided().unwrap_or(Decision::Cancelled);
            self.resolve(permission, decision, by::POLICY, None);
        }
    }

    fn resolve(&mut self, permission: Permission, decision: Decision, by: &str, reply: Option<&Reply>) {
        self.log(resolved(permission.id.clone(), decision, by, reply));
        if permission.is_at_gate() {
            return;
        }
        self.session.calls.answered(&permission.shown, decision == Decision::Allow);
        if let Some(turn) = &mut self.session.turn {
            turn.denied |= decision == Decision::Deny;
        }
        let option = reply.and_then(|it| it.option_id.clone()).or_else(|| permission.option_for(decision));
        if permission.question.is_some() {
            let result = match decision {
                Decision::Allow => {
                    json!({"action": "accept", "content": reply.and_then(|it| it.content.clone()).unwrap_or_default()})
                }
                Decision::Deny => json!({"action": "decline"}),
                Decision::Cancelled => json!({"action": "cancel"}),
            };
            return self.send(Command::Respond { request: permission.request, result });
        }
        let allowed = (decision == Decision::Allow).then_some(permission.shown);
        self.send(Command::Answer { request: permission.request, option, allowed });
    }
}

/// ACP's answer has no room for a reason.
fn reason_as_prompt(call: &ToolCall, reason: &str, by: &str) -> Prompt {
    let text = format!("I denied this: {}\n\n{reason}", Call(call).summary());
    Prompt { content: Some([text_block(&text)].into()), ..Prompt::plain(random::id(), reason, Delivery::Steer, by) }
}
