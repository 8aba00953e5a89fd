//! Keeps the computer awake while a session works or an approval waits. On mains power it also does so for a while
//! afterwards, and before a delayed prompt is due.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::base::daemon_log::log;
use crate::config::Config;
use crate::platform::power::{self, Inhibitor};
use crate::store::{Store, approvals, queue, sessions};

/// A wait after each event, so that the clients that stream it are served first.
const EVENT_DELAY: Duration = Duration::from_millis(50);
/// How often to check for battery power while the computer is kept awake after a turn, or for a delayed prompt.
const POWER_CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// How long before a delayed prompt is due the computer is kept awake. It covers a night, and a plan's five-hour limit.
const BEFORE_DUE: Duration = Duration::from_hours(12);

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct AwakeState {
    pub enabled: bool,
    /// Whether the computer is being kept awake now.
    pub held: bool,
    /// Why the latest attempt to keep the computer awake failed, or only partly succeeded.
    #[schema(required)]
    pub problem: Option<String>,
}

pub struct Awake(watch::Receiver<AwakeState>);

impl Awake {
    pub fn start(config: Arc<Config>, store: Store, ended: CancellationToken) -> Self {
        let enabled = config.current().awake.enabled;
        let (state, shown) = watch::channel(AwakeState { enabled, ..AwakeState::default() });
        let mut task = AwakeTask { config, store, state, inhibitor: None, tried_for: None };
        tokio::spawn(async move {
            ended.run_until_cancelled(task.follow()).await;
            task.release().await;
        });
        Self(shown)
    }

    pub fn state(&self) -> AwakeState {
        self.0.borrow().clone()
    }

    /// Resolves once the task has stopped at shutdown and has released its inhibitor.
    pub async fn released(&self) {
        let _ = self.0.clone().wait_for(|_| false).await;
    }
}

struct AwakeTask {
    config: Arc<Config>,
    store: Store,
    state: watch::Sender<AwakeState>,
    inhibitor: Option<Inhibitor>,
    /// The time of the latest activity, while an inhibitor is wanted. A failed attempt is retried when this changes.
    tried_for: Option<Option<Timestamp>>,
}

impl AwakeTask {
    async fn follow(&mut self) {
        let (mut events, mut settings) = (self.store.watch(None), self.config.changed.subscribe());
        loop {
            let recheck_after = self.adjust().await;
            let lost = async {
                match &mut self.inhibitor {
                    Some(inhibitor) => inhibitor.lost().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                Ok(()) = events.changed() => sleep(EVENT_DELAY).await,
                Ok(()) = settings.changed() => {}
                () = sleep(recheck_after.unwrap_or_default()), if recheck_after.is_some() => {}
                problem = lost => {
                    self.inhibitor = None;
                    self.report(Some(problem));
                }
            }
        }
    }

    /// Takes or releases the inhibitor. Returns how soon to check again if no event arrives.
    async fn adjust(&mut self) -> Option<Duration> {
        let settings = self.config.current().awake;
        self.state.send_modify(|state| state.enabled = settings.enabled);
        let work = self.store.read_inline(|db| {
            let is_busy =
                sessions::any_at_work(db)? || crate::store::jobs::any_running(db)? || approvals::count(db)? > 0;
            Ok((is_busy, sessions::last_active(db)?, queue::delayed(db)?.first().map(|prompt| prompt.not_before)))
        });
        let (is_busy, last_active, next_due) = work.inspect_err(|error| log(error)).ok()?;
        // This uses the wall clock and the log, so that a restart doesn't reset the timer and time asleep counts.
        let quiet = last_active.map_or(Duration::MAX, |at| Timestamp::now().duration_since(at).unsigned_abs());
        let left = settings.after.saturating_sub(quiet);
        let until_due = next_due.map(|at| Duration::try_from(at.duration_since(Timestamp::now())).unwrap_or_default());
        let is_expecting = !left.is_zero() || until_due.is_some_and(|time| time <= BEFORE_DUE);
        let is_wanted = settings.enabled && (is_busy || is_expecting && !power::is_on_battery().await);

        let tried_for = std::mem::replace(&mut self.tried_for, is_wanted.then_some(last_active));
        if !is_wanted {
            self.release().await;
        } else if self.inhibitor.is_none() && tried_for != self.tried_for {
            self.hold().await;
        }
        let wait =
            if left.is_zero() { until_due.map(|_| POWER_CHECK_INTERVAL) } else { Some(left.min(POWER_CHECK_INTERVAL)) };
        wait.filter(|_| settings.enabled && !is_busy)
    }

    async fn hold(&mut self) {
        match Inhibitor::take().await {
            Ok((inhibitor, shortfall)) => {
                self.inhibitor = Some(inhibitor);
                self.report(shortfall);
            }
            Err(error) => self.report(Some(format!("{error:#}"))),
        }
    }

    async fn release(&mut self) {
        if let Some(inhibitor) = self.inhibitor.take() {
            inhibitor.release().await;
            self.report(None);
        }
    }

    fn report(&self, problem: Option<String>) {
        self.state.send_modify(|state| (state.held, state.problem) = (self.inhibitor.is_some(), problem));
    }
}
