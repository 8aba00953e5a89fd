//! Each permission request is one approval, and gets one answer: the policy's, or a person's.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::turns::CutReason;
use super::{AgentState, Effect, Step};
use crate::agent::RunCommand;
use crate::base::limits::PENDING_APPROVALS;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::Refusal;
use crate::config::Action;
use crate::model::event::{
    CancelCause, Decision, Delivery, Fact, NoticeCode, PermissionOption, PolicyChange, Prompt, by, text_block,
};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};
use crate::policy::CallView;
use crate::session::inbox::{PendingApproval, Remember, Reply, cancelled, resolved};

/// What the machine will do with the verdicts that it has asked for.
#[derive(Clone, Serialize, Deserialize)]
pub enum Judging {
    /// A new request of the agent's. `stated` is what the request says of the call, and `shown` is all that we know.
    Request { request: Value, stated: ToolCall, options: Vec<PermissionOption>, shown: Box<ToolCall> },
    /// The ids of pending approvals, each with whether its call has changed.
    Pending(Vec<(String, bool)>),
    /// A call that is about to run in the agent's own terminal.
    Screen { request: u64, call: ToolCall },
}

impl Step<'_> {
    pub(super) fn ask(&mut self, request: Value, stated: ToolCall, options: Vec<PermissionOption>) {
        let shown = self.session.calls.learn_request(&stated);
        self.session.is_judged_request_cancelled = false;
        self.effects.push(Effect::Judge(vec![shown.clone()]));
        self.session.judging = Some(Judging::Request { request, stated, options, shown: shown.into() });
    }

    pub(super) fn judged(&mut self, verdicts: Vec<Verdict>) {
        // If the policy failed to give a verdict, a person decides.
        let mut verdicts = verdicts.into_iter();
        // What was asked while no daemon ran may have been answered at the desk, and the audit must say so.
        let is_behind = self.session.is_behind();
        let mut next = || match verdicts.next() {
            _ if is_behind => Why::Unavailable.about("This was asked in the terminal while no daemon ran.").into(),
            verdict => verdict.unwrap_or_else(|| Why::Unparsed.alone().into()),
        };
        match self.session.judging.take() {
            Some(Judging::Request { request, stated, options, shown }) => {
                let is_cancelled = self.session.is_judged_request_cancelled;
                self.add_approval(PendingApproval::new(request, stated, options, next(), *shown), is_cancelled);
            }
            Some(Judging::Pending(judged)) => judged.iter().for_each(|(id, changed)| self.revise(id, *changed, next())),
            Some(Judging::Screen { request, call }) => self.screened(request, call, next()),
            None => {}
        }
        self.resolve_decided();
    }

    /// Gives a pending approval a verdict that was made outside the session's task.
    pub(super) fn decide(&mut self, id: &str, verdict: Verdict) {
        self.revise(id, false, verdict);
        self.resolve_decided();
    }

    fn resolve_decided(&mut self) {
        for permission in self.session.inbox.take(|permission| permission.verdict.action != Action::Ask) {
            let decision = permission.decided().unwrap_or(Decision::Cancelled);
            self.resolve(permission, decision, by::POLICY, None);
        }
    }

    pub(super) fn add_approval(&mut self, permission: PendingApproval, is_cancelled: bool) {
        let is_agents = !permission.is_for_job();
        let permission = permission.with_mode(self.session.permission_mode().filter(|_| is_agents));
        self.log(permission.requested());
        let crossed_a_cancel = is_cancelled
            || self.session.has_agent_ended && !self.session.is_at_desk()
            || matches!(self.session.process, AgentState::Stopping | AgentState::Absent { .. })
            || self.session.turn.as_ref().is_some_and(|turn| turn.cut.is_some());
        if crossed_a_cancel && is_agents {
            let cause = match self.why_cut() {
                Some(cause) => cause,
                None if is_cancelled => CancelCause::TurnCancelled,
                None => CancelCause::AgentExited,
            };
            self.cancel_approval(permission, cause, by::DAEMON);
        } else if let Some(decision) = permission.decided() {
            self.resolve(permission, decision, by::POLICY, None);
        } else if let Some(by) = self.take_allowance(&permission) {
            self.resolve(permission, Decision::Allow, &by, None);
        } else if self.session.inbox.pending().len() >= PENDING_APPROVALS {
            let message = phrase!(
                too_many_approvals,
                "{pending_approvals} approvals already wait, so the agent's next request was cancelled.",
                pending_approvals = PENDING_APPROVALS
            );
            self.log(Fact::Notice(NoticeCode::LimitReached.saying(message)));
            self.cancel_approval(permission, CancelCause::InboxFull, by::DAEMON);
        } else {
            self.session.inbox.add(permission);
        }
    }

    pub(super) fn answer(&mut self, id: &str, reply: Reply, by: String) -> Result<(), Refusal> {
        let permission = self.session.inbox.answered_by(id, &reply)?.clone();
        // The gateway returns the reason as the tool's error, so its approvals need no prompt for it.
        let steer =
            reply.reason().filter(|_| permission.verdict.gate.is_none() && !permission.is_for_job()).map(|reason| {
                Prompt {
                    permission_mode: self.session.permission_mode(),
                    ..reason_as_prompt(&permission.shown, reason, &by)
                }
            });
        if steer.is_some() {
            self.check_room()?;
        }
        self.session.inbox.take(|it| it.id == id);
        let offer = permission.verdict.offer.clone();
        match reply.remember.map(|remember| (remember, remember.rules(&offer))) {
            Some((Remember::Always, rules)) => self.effects.push(Effect::SaveRules { rules, by: by.clone() }),
            Some((_, rules)) => self.log(Fact::PolicyChanged(PolicyChange::new(rules, Vec::new(), Vec::new(), &by))),
            None => {}
        }
        self.resolve(permission, reply.decision.into(), &by, Some(&reply));
        // The gate's approvals are not judged again, so those that wait for just this rule are answered here.
        if matches!(reply.remember, Some(Remember::Session | Remember::Always)) {
            for same in self.session.inbox.take(|it| it.verdict.gate.is_some() && it.verdict.offer == offer) {
                self.resolve(same, Decision::Allow, &by, None);
            }
        }
        steer.map_or(Ok(()), |prompt| self.accept(prompt))
    }

    /// Cancels approvals because their asker took them back, or else because `by` has cut the turn short.
    pub(super) fn withdraw(&mut self, which: impl Fn(&PendingApproval) -> bool, by: &str) {
        for permission in self.session.inbox.take(which) {
            let cause = match by {
                by::AGENT if permission.is_at_gate() => CancelCause::Expired,
                by::AGENT => CancelCause::Withdrawn,
                by::DAEMON => self.why_cut().unwrap_or(CancelCause::TurnCancelled),
                _ => CancelCause::TurnCancelled,
            };
            self.cancel_approval(permission, cause, by);
        }
    }

    fn why_cut(&self) -> Option<CancelCause> {
        if self.session.shutting_down {
            return Some(CancelCause::Restart);
        }
        Some(match self.session.turn.as_ref()?.cut? {
            CutReason::Person => CancelCause::TurnCancelled,
            CutReason::Fault => CancelCause::TurnEnded,
            CutReason::Shutdown => CancelCause::Restart,
        })
    }

    pub(super) fn withdraw_because(&mut self, which: impl Fn(&PendingApproval) -> bool, cause: CancelCause, by: &str) {
        for permission in self.session.inbox.take(which) {
            self.cancel_approval(permission, cause, by);
        }
    }

    fn cancel_approval(&mut self, permission: PendingApproval, cause: CancelCause, by: &str) {
        self.log(cancelled(permission.id.clone(), cause, by));
        self.tell_agent(permission, Decision::Cancelled, by, None);
    }

    pub(super) fn call_updated(&mut self, news: &ToolCall) {
        if self.session.calls.learn(news).is_finished() {
            return self.withdraw(|permission| permission.is_about(news), by::AGENT);
        }
        self.reconsider(|permission| (permission.is_about(news) && permission.learn(news)).then_some(true));
    }

    /// Asks for new verdicts on pending approvals.
    /// `has_changed` returns `None` to skip an approval, and otherwise whether its call has changed.
    pub(super) fn reconsider(&mut self, has_changed: impl Fn(&mut PendingApproval) -> Option<bool>) {
        let pending = self.session.inbox.pending_mut().iter_mut();
        let (judged, calls): (Vec<_>, Vec<_>) = pending
            .filter(|it| it.question.is_none() && !it.is_at_gate())
            .filter_map(|it| has_changed(it).map(|changed| ((it.id.clone(), changed), it.shown.clone())))
            .unzip();
        if !judged.is_empty() {
            self.effects.push(Effect::Judge(calls));
            self.session.judging = Some(Judging::Pending(judged));
        }
    }

    fn revise(&mut self, id: &str, has_changed: bool, verdict: Verdict) {
        // A cancel may have withdrawn the approval while it was being judged.
        let Some(permission) = self.session.inbox.pending_mut().iter_mut().find(|it| it.id == id) else { return };
        if permission.judged(verdict) || has_changed {
            permission.revision += 1;
            let (tool_call, verdict) = (permission.shown.clone(), permission.verdict.clone());
            self.log(Fact::ApprovalUpdated { approval_id: id.into(), tool_call, verdict });
        }
    }

    pub(super) fn resolve(&mut self, permission: PendingApproval, decision: Decision, by: &str, reply: Option<&Reply>) {
        self.log(resolved(permission.id.clone(), decision, by, reply));
        self.tell_agent(permission, decision, by, reply);
    }

    fn tell_agent(&mut self, permission: PendingApproval, decision: Decision, by: &str, reply: Option<&Reply>) {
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
            return self.send(RunCommand::Respond { request: permission.request, result });
        }
        let allowed = (decision == Decision::Allow).then_some(permission.shown);
        allowed.iter().for_each(|call| self.allowed_at_desk(call, by));
        self.send(RunCommand::Answer { request: permission.request, option, allowed });
    }
}

/// ACP's answer has no field for a reason, so the reason for a denial is sent as a prompt that steers the turn.
fn reason_as_prompt(call: &ToolCall, reason: &str, by: &str) -> Prompt {
    let text = format!("I denied this: {}\n\n{reason}", CallView(call).summary());
    Prompt { content: Some([text_block(&text)].into()), ..Prompt::plain(random::id(), reason, Delivery::Steer, by) }
}
