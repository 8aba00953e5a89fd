//! Deleting what is older than `[retention]` allows.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Sessions;
use crate::base::daemon_log::log;
use crate::base::refusal::Refusal;
use crate::model::event::by;
use crate::store::{Outlast, retention};

/// Not at each change of the settings: an editor may save `days = 1` on the way to `days = 180`.
const SWEEP_EVERY: Duration = Duration::from_hours(1);

impl Sessions {
    pub(super) async fn keep_retention(self) {
        let mut times = tokio::time::interval(SWEEP_EVERY);
        times.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while self.closing.run_until_cancelled(times.tick()).await.is_some() {
            let Some(kept) = self.agents.config.current().retention else { continue };
            let cutoff = Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(kept.days)));
            if let Err(refusal) = self.sweep(cutoff.unwrap_or_default()).await {
                log(format_args!("Can't delete what has outlived [retention]. {refusal}"));
            }
        }
    }

    async fn sweep(&self, cutoff: Timestamp) -> Result<(), Refusal> {
        for session in self.store.read(move |db| retention::expired(db, cutoff, None)).await? {
            if self.closing.is_cancelled() {
                return Ok(());
            }
            // One that can't be deleted keeps no other.
            if let Err(refusal) = self.expire(session.clone(), cutoff).await {
                log(format_args!("Can't delete session {session}, which has outlived [retention]. {refusal}"));
            }
        }
        // It scans the audit, and a synced write has a thread of its own.
        Ok(self.store.write(Outlast::PowerCut, move |batch| retention::forget_calls(batch, cutoff)).await?)
    }

    async fn expire(&self, session: String, cutoff: Timestamp) -> Result<(), Refusal> {
        let id = session.clone();
        let is_expired =
            move |all: &Self| all.store.glance(|db| retention::expired(db, cutoff, Some(&id))).map(|it| !it.is_empty());
        // Once now, so that a prompt that came since the listing is not stopped, and once when none can come.
        if !is_expired(self)? {
            return Ok(());
        }
        self.at_rest(session.clone(), by::DAEMON.into(), async move |all| match is_expired(&all)? {
            true => all.erase(session, by::DAEMON.into()).await,
            false => Ok(()),
        })
        .await
    }
}
