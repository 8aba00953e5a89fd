//! Closing what a killed daemon left open.

use super::checkpoints;
use crate::event::{Decision, Fact, Status, by, stop};
use crate::store::{self, Store, approvals, sessions, turns};
use crate::workspace::Vaults;

pub async fn recover(store: &Store, vaults: &Vaults) -> store::Result<()> {
    crate::agent::end_orphans(store).await?;
    let (awake, pending) = store.read(|db| Ok((sessions::awake(db)?, approvals::pending(db)?))).await?;
    for session in awake {
        let asked = pending.iter().filter(|approval| approval.session.as_ref() == Some(&session.id));
        let mut facts: Vec<_> = asked
            .map(|approval| Fact::ApprovalResolved {
                approval_id: approval.id.clone(),
                decision: Decision::Cancelled,
                by: by::DAEMON.into(),
                option_id: None,
                reason: None,
            })
            .collect();
        if let Some(cut) = store.glance(|db| turns::list(db, &session.id))?.into_iter().find(|turn| turn.running) {
            let after = match &cut.before {
                Some(before) => checkpoints::take(store, vaults, &session.id, Some(before)).await.map(Some),
                None => Ok(None),
            };
            facts.extend(after.as_ref().err().map(|cause| checkpoints::failure(cause)));
            facts.push(checkpoints::turn_ended(cut.id, stop::INTERRUPTED.into(), after.unwrap_or_default()));
        }
        facts.extend(session.queue.iter().any(|prompt| !prompt.held).then_some(Fact::QueueHeld));
        facts.push(Fact::Status { status: Status::Asleep });
        store.append(&session.id, facts.into()).await?;
    }
    Ok(())
}
