//! Deleting what is older than `[retention]` allows.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::folders::SessionFolders;
use super::removal::Removal;
use crate::base::daemon_log::log;
use crate::base::refusal::Refusal;
use crate::config::Config;
use crate::model::event::by;
use crate::store::{MustSurvive, Store, retention};

/// A change of the settings starts no sweep, because an editor may save `days = 1` on the way to `days = 180`.
pub async fn sweep_hourly(removal: Removal, config: Arc<Config>) {
    let mut times = tokio::time::interval(Duration::from_hours(1));
    times.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    while removal.folders.mailboxes.closing.run_until_cancelled(times.tick()).await.is_some() {
        let Some(kept) = config.current().retention else { continue };
        let cutoff = Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(kept.days)));
        if let Err(refusal) = sweep(&removal, cutoff.unwrap_or_default()).await {
            log(format_args!("Can't delete what has outlived [retention]. {refusal}"));
        }
    }
}

async fn sweep(removal: &Removal, cutoff: Timestamp) -> Result<(), Refusal> {
    let SessionFolders { store, mailboxes, .. } = &removal.folders;
    for session in store.read(move |db| retention::expired(db, cutoff, None)).await? {
        if mailboxes.closing.is_cancelled() {
            return Ok(());
        }
        // A session that can't be deleted must not keep the others from being deleted.
        if let Err(refusal) = expire(removal, &session, cutoff).await {
            log(format_args!("Can't delete session {session}, which has outlived [retention]. {refusal}"));
        }
    }
    // This scans the audit. A synced write runs on a thread of its own, so the scan holds up no request.
    Ok(store.write(MustSurvive::PowerCut, move |batch| retention::forget_calls(batch, cutoff)).await?)
}

async fn expire(removal: &Removal, session: &str, cutoff: Timestamp) -> Result<(), Refusal> {
    let is_expired = move |store: &Store, id: &str| {
        store.read_inline(|db| retention::expired(db, cutoff, Some(id))).map(|it| !it.is_empty())
    };
    // The first check spares a turn that began since the listing. The second is made when no turn can begin.
    if !is_expired(&removal.folders.store, session)? {
        return Ok(());
    }
    let (this, id) = (removal.clone(), session.to_owned());
    let erasing = async move {
        if is_expired(&this.folders.store, &id)? { this.erase(id, by::DAEMON.into()).await } else { Ok(()) }
    };
    removal.folders.mailboxes.while_stopped(session, by::DAEMON.into(), erasing).await
}
