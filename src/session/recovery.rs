//! Closing what a killed daemon left open.

use crate::event::{Decision, Fact, Status, by, stop};
use crate::store::{self, Store, approvals, sessions};

pub async fn recover(store: &Store) -> store::Result<()> {
    crate::agent::end_orphans(store).await?;
    let endings = store.read(|db| {
        let pending = approvals::pending(db)?;
        let ending = |session: sessions::Session| {
            let asked = pending.iter().filter(|approval| approval.session.as_ref() == Some(&session.id));
            let mut facts: Vec<_> = asked
                .map(|approval| Fact::ApprovalResolved {
                    approval_id: approval.id.clone(),
                    decision: Decision::Cancelled,
                    by: by::DAEMON.into(),
                })
                .collect();
            let cut = sessions::running_prompt(db, &session.id)?;
            facts.extend(cut.map(|prompt_id| Fact::TurnEnded { prompt_id, stop_reason: stop::INTERRUPTED.into() }));
            facts.extend(session.queue.iter().any(|prompt| !prompt.held).then_some(Fact::QueueHeld));
            facts.push(Fact::Status { status: Status::Asleep });
            Ok((session.id, facts))
        };
        sessions::awake(db)?.into_iter().map(ending).collect::<store::Result<Vec<_>>>()
    });
    for (session, facts) in endings.await? {
        store.append(&session, facts.into()).await?;
    }
    Ok(())
}
