//! Keeping the computer awake while there is work, and for a while after it. It follows the log like any viewer.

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

/// Leaves the first moment after an event to those who are watching live.
const PAUSE: Duration = Duration::from_millis(50);
/// How soon a change of power is noticed, in the time after a turn.
const CHECK_POWER: Duration = Duration::from_secs(60);

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct AwakeState {
    pub enabled: bool,
    /// Whether the computer is being kept awake now.
    pub held: bool,
    /// Why the latest attempt failed, or did only part of the job.
    #[schema(required)]
    pub problem: Option<String>,
}

pub struct Awake(watch::Receiver<AwakeState>);

impl Awake {
    pub fn start(config: Arc<Config>, store: Store, ended: CancellationToken) -> Self {
        let enabled = config.current().awake.enabled;
        let (state, shown) = watch::channel(AwakeState { enabled, ..AwakeState::default() });
        let mut keeper = Keeper { config, store, state, inhibitor: None, tried_for: None };
        tokio::spawn(async move {
            ended.run_until_cancelled(keeper.follow()).await;
            keeper.release().await;
        });
        Self(shown)
    }

    pub fn state(&self) -> AwakeState {
        self.0.borrow().clone()
    }

    /// Resolves once the daemon has ended and let go.
    pub async fn released(&self) {
        let _ = self.0.clone().wait_for(|_| false).await;
    }
}

struct Keeper {
    config: Arc<Config>,
    store: Store,
    state: watch::Sender<AwakeState>,
    inhibitor: Option<Inhibitor>,
    /// While a hold is wanted, the latest activity. A system that refuses is asked again when that changes.
    tried_for: Option<Option<Timestamp>>,
}

impl Keeper {
    async fn follow(&mut self) {
        let (mut events, mut settings) = (self.store.watch(None), self.config.changed.subscribe());
        loop {
            let look_again = self.adjust().await;
            let lost = async {
                match &mut self.inhibitor {
                    Some(inhibitor) => inhibitor.lost().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                Ok(()) = events.changed() => sleep(PAUSE).await,
                Ok(()) = settings.changed() => {}
                () = sleep(look_again.unwrap_or_default()), if look_again.is_some() => {}
                problem = lost => {
                    self.inhibitor = None;
                    self.report(Some(problem));
                }
            }
        }
    }

    /// Takes hold or lets go. Gives the time after which that may change with no event.
    async fn adjust(&mut self) -> Option<Duration> {
        let settings = self.config.current().awake;
        self.state.send_modify(|state| state.enabled = settings.enabled);
        let work = self
            .store
            .glance(|db| Ok((sessions::any_at_work(db)? || approvals::count(db)? > 0, sessions::last_active(db)?)));
        let (is_busy, last_active) = work.inspect_err(|error| log(error)).ok()?;
        // By the wall clock and the log, so that a restart keeps the time and a closed lid spends it.
        let quiet = last_active.map_or(Duration::MAX, |at| Timestamp::now().duration_since(at).unsigned_abs());
        let left = settings.after.saturating_sub(quiet);
        let is_wanted = settings.enabled && (is_busy || !left.is_zero() && !power::is_on_battery().await);

        let tried_for = std::mem::replace(&mut self.tried_for, is_wanted.then_some(last_active));
        if !is_wanted {
            self.release().await;
        } else if self.inhibitor.is_none() && tried_for != self.tried_for {
            self.hold().await;
        }
        (settings.enabled && !is_busy && !left.is_zero()).then(|| left.min(CHECK_POWER))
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
