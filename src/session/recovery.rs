//! Cleaning up after a daemon that was killed: ending its agents, and closing the turns and approvals left open.

use std::sync::Arc;

use super::checkpoints;
use crate::model::event::{Decision, Fact, Status, by, stop};
use crate::process::Family;
use crate::session::inbox::resolved;
use crate::store::{self, Store, approvals, sessions, turns};
use crate::workspace::CheckpointRepos;

pub async fn recover(store: &Store, repos: &CheckpointRepos) -> store::Result<()> {
    let orphans = store.read(store::processes::list).await?.into_iter();
    let end = async |(run, leader)| Family::new(Arc::new(store.clone()), run, leader, None).end().await;
    futures_util::future::join_all(orphans.map(end)).await;
    let (awake, pending) = store.read(|db| Ok((sessions::awake(db)?, approvals::pending(db)?))).await?;
    let withdrawn = |session: Option<&str>| {
        let asked = pending.iter().filter(|approval| approval.session.as_deref() == session);
        Vec::from_iter(asked.map(|approval| resolved(approval.id.clone(), Decision::Cancelled, by::DAEMON, None)))
    };
    if pending.iter().any(|approval| approval.session.is_none()) {
        store.append_to(None, withdrawn(None).into()).await?;
    }
    for session in awake {
        let mut facts = withdrawn(Some(&session.id));
        if let Some(cut) = store.read_inline(|db| turns::list(db, &session.id))?.into_iter().find(|turn| turn.running) {
            let after = match &cut.before {
                Some(before) => checkpoints::take(store, repos, &session.id, Some(before)).await.map(Some),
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
