//! The approvals that belong to no session: the gateway asks them for clients that Longleash didn't start.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::inbox::{Inbox, PendingApproval, Reply, cancelled, resolved};
use crate::base::limits::PENDING_APPROVALS;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{CancelCause, by};
use crate::store::Store;

#[derive(Clone)]
pub struct SessionlessInbox {
    store: Store,
    /// The lock is held until a change is stored, so that only the first answer counts.
    inbox: Arc<Mutex<Inbox>>,
}

impl SessionlessInbox {
    pub fn new(store: Store) -> Self {
        Self { store, inbox: Arc::default() }
    }

    pub async fn add(&self, permission: PendingApproval) -> Result<(), Refusal> {
        let mut inbox = self.inbox.lock().await;
        if inbox.pending().len() >= PENDING_APPROVALS {
            let message = phrase!(
                approvals_wait,
                "{pending_approvals} approvals already wait. Try again later.",
                pending_approvals = PENDING_APPROVALS
            );
            return Err(Code::QueueFull.because(message));
        }
        self.store.append_to(None, [permission.requested()].into()).await?;
        inbox.add(permission);
        Ok(())
    }

    pub async fn withdraw(&self, approval: &str) -> Result<(), Refusal> {
        let mut inbox = self.inbox.lock().await;
        let withdrawn = inbox.take(|permission| permission.id == approval).into_iter();
        let facts = withdrawn.map(|permission| cancelled(permission.id, CancelCause::Expired, by::AGENT));
        Ok(self.store.append_to(None, facts.collect()).await?)
    }

    pub async fn answer(self, approval: String, reply: Reply, by: String) -> Result<(), Refusal> {
        let mut inbox = self.inbox.lock().await;
        inbox.answered_by(&approval, &reply)?;
        let fact = resolved(approval.clone(), reply.decision.into(), &by, Some(&reply));
        self.store.append_to(None, [fact].into()).await?;
        inbox.take(|permission| permission.id == approval);
        Ok(())
    }
}
