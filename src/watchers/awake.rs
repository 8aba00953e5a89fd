//! Keeps the computer awake while a session works or an approval waits, and on mains power for a while afterwards.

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
use crate::store::{Store, approvals, sessions};

/// A wait after each event, so that the clients that stream it are served first.
const EVENT_DELAY: Duration = Duration::from_millis(50);
/// How often to check for battery power while the computer is kept awake after a turn.
const POWER_CHECK_INTERVAL: Duration = Duration::from_secs(60);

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
            Ok((sessions::any_at_work(db)? || approvals::count(db)? > 0, sessions::last_active(db)?))
        });
        let (is_busy, last_active) = work.inspect_err(|error| log(error)).ok()?;
        // This uses the wall clock and the log, so that a restart doesn't reset the timer and time asleep counts.
        let quiet = last_active.map_or(Duration::MAX, |at| Timestamp::now().duration_since(at).unsigned_abs());
        let left = settings.after.saturating_sub(quiet);
        let is_wanted = settings.enabled && (is_busy || !left.is_zero() && !power::is_on_battery().await);

        let tried_for = std::mem::replace(&mut self.tried_for, is_wanted.then_some(last_active));
        if !is_wanted {
            self.release().await;
        } else if self.inhibitor.is_none() && tried_for != self.tried_for {
            self.hold().await;
        }
        (settings.enabled && !is_busy && !left.is_zero()).then(|| left.min(POWER_CHECK_INTERVAL))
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
