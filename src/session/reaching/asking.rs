//! One approval for a host, from the inbox to its answer.

use std::sync::Arc;

use super::{Case, Reaching, Ruling, Waiting};
use crate::base::refusal::Refusal;
use crate::config::Action;
use crate::model::event::{JobState, by};
use crate::model::verdict::Why;
use crate::session::Request;
use crate::session::inbox::PendingApproval;
use crate::store::audit::AuditOutcome;
use crate::store::{connections, jobs};

impl Reaching {
    pub(super) async fn ask(self: Arc<Self>, case: Case, waiting: Waiting) {
        let closing = &self.sessions.mailboxes.closing;
        // When the daemon stops, the proxy gets no answer, and asks the next one.
        let Some(ruling) = closing.run_until_cancelled(self.settle(&case, &waiting)).await else { return };
        if !closing.is_cancelled() {
            self.pending.lock().remove(&case.key());
            waiting.send_replace(ruling.unwrap_or_else(|refusal| Some(Err(refusal.message.into()))));
        }
    }

    /// Returns `None` if the waiting connections must be judged again.
    async fn settle(&self, case: &Case, waiting: &Waiting) -> Result<Option<Ruling>, Refusal> {
        let (Self { sessions, .. }, Case { session, connection, .. }) = (self, case);
        let (mut log, mut settings) =
            (sessions.store.watch(Some(session.clone())), sessions.agents.config.changed.subscribe());
        let permission = PendingApproval::at_gate(case.call(), case.verdict.clone());
        let approval = permission.id.clone();
        sessions.ask_at_gate(Some(session), permission).await?;
        let mut has_waited = false;
        loop {
            let Some(settled) = sessions.store.read_inline(|db| connections::settlement(db, &approval))? else {
                return Ok(Some(Err("The session has been deleted.".into())));
            };
            if let Some(ruling) = case.ruling(&settled) {
                let is_by_policy = settled.by.as_deref() == Some(by::POLICY);
                let was_unanswered = settled.by.as_deref() == Some(by::AGENT);
                if ruling.is_err() && (is_by_policy || was_unanswered) && settled.verdict.code != Why::PlanMode {
                    self.log_blocked(session, case.blocked_kind(), connection.host.clone()).await;
                }
                // A new rule may cover only one of a registry's hosts. And a job outlives a turn that is cancelled.
                let is_void = is_by_policy || settled.outcome == AuditOutcome::Cancelled && connection.job.is_some();
                return Ok(Some(ruling).filter(|_| !(has_waited && is_void)));
            }
            has_waited = true;
            let verdict = self.judge(session, connection.clone())?.map(|now| now.verdict);
            // Clients give up long before a person answers, and try again. So the approval outlasts them.
            let is_at_work = self.is_at_work(case)?;
            let request = match verdict {
                Some(verdict) if verdict.action != Action::Ask => {
                    Request::Decide { approval: approval.clone(), verdict: verdict.into() }
                }
                Some(_) if is_at_work || !waiting.is_closed() => {
                    tokio::select! {
                        _ = log.changed() => {}
                        _ = settings.changed() => {}
                        () = waiting.closed(), if !is_at_work => {}
                    }
                    continue;
                }
                _ => Request::Withdraw { approval: approval.clone() },
            };
            sessions.request(session, request).await?;
        }
    }

    /// Whether the job that wanted the host still runs, or the agent is in a turn.
    fn is_at_work(&self, Case { session, connection, .. }: &Case) -> Result<bool, Refusal> {
        Ok(self.sessions.store.read_inline(|db| match &connection.job {
            Some(job) => Ok(jobs::get(db, session, job)?.is_some_and(|job| job.state == JobState::Running)),
            None => connections::is_turn_running(db, session),
        })?)
    }
}
