//! Seeing each attempt to ship to its end exactly once, whether its client hangs up or the daemon does.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, ShipAction, ShipFailureCode, ShipStart, Shipment};
use crate::session::Sessions;
use crate::session::machine::shutting_down;
use crate::store::{self, shipments};
use crate::workspace::ship::{self, ShipLock, ShipResult};

/// Each session's attempt while it runs, and afterwards if it failed, because the log doesn't keep a failure's output.
#[derive(Clone, Default)]
pub struct Attempts(Arc<Mutex<HashMap<String, Attempt>>>);

#[derive(Clone)]
struct Attempt {
    ship_id: String,
    ending: watch::Receiver<Option<Result<Shipment, Refusal>>>,
}

impl Attempt {
    fn is_running(&self) -> bool {
        self.ending.borrow().is_none() && self.ending.has_changed().is_ok()
    }

    async fn ended(mut self) -> Result<Shipment, Refusal> {
        let ending = self.ending.wait_for(Option::is_some).await;
        ending.ok().and_then(|ending| ending.clone()).unwrap_or_else(|| Err(shutting_down()))
    }
}

impl Attempts {
    pub fn is_running(&self, session: &str) -> bool {
        self.of(session).is_some_and(|attempt| attempt.is_running())
    }

    pub fn forget(&self, session: &str) {
        self.0.lock().remove(session);
    }

    fn of(&self, session: &str) -> Option<Attempt> {
        self.0.lock().get(session).cloned()
    }
}

impl Sessions {
    /// Logs the start, runs `ship` in a task of its own, and logs how it ended.
    pub(super) async fn attempt<F: Future<Output = Shipment> + Send>(
        &self,
        session: &str,
        start: ShipStart,
        ship: impl FnOnce(Shipment) -> F + Send + 'static,
    ) -> Result<Shipment, Refusal> {
        let (store, id, ship_id) = (self.store.clone(), session.to_owned(), start.ship_id.clone());
        let shipping = async move {
            store.append(&id, [Fact::ShipStarted(start.clone())].into()).await?;
            Ok(ship(start.into()).await)
        };
        self.begin(session, ship_id, shipping)?.ended().await
    }

    fn begin(
        &self,
        session: &str,
        ship_id: String,
        shipping: impl Future<Output = Result<Shipment, Refusal>> + Send + 'static,
    ) -> Result<Attempt, Refusal> {
        let mut attempts = self.attempts.0.lock();
        match attempts.get(session) {
            Some(attempt) if attempt.ship_id == ship_id => return Ok(attempt.clone()),
            Some(attempt) if attempt.is_running() => {
                return Err(Code::Conflict.because(phrase!(
                    shipping_already,
                    "This session is being shipped already. Wait for that to end."
                )));
            }
            _ => {}
        }
        let ((end, ending), all, id) = (watch::channel(None), self.clone(), session.to_owned());
        // A stopping daemon doesn't wait for a hook. Git goes on by itself, and the next daemon settles the attempt.
        tokio::spawn(self.mailboxes.closing.clone().run_until_cancelled_owned(async move {
            let ending = async {
                let shipment = shipping.await?;
                let mut logged = shipment.clone();
                logged.failure.iter_mut().for_each(|failure| failure.output = None);
                all.store.append(&id, [Fact::ShipEnded(logged)].into()).await?;
                Ok(shipment)
            };
            let ending: Result<Shipment, Refusal> = ending.await;
            if !ending.as_ref().is_ok_and(|shipment| shipment.failure.is_some()) {
                all.attempts.forget(&id);
            }
            end.send_replace(Some(ending));
        }));
        let attempt = Attempt { ship_id, ending };
        attempts.insert(session.into(), attempt.clone());
        Ok(attempt)
    }

    /// How the shipment with this id ended, if there has been one. If it is still running, this waits.
    pub(super) async fn earlier_shipment(&self, session: &str, ship_id: &str) -> Result<Option<Shipment>, Refusal> {
        if let Some(attempt) = self.attempts.of(session).filter(|attempt| attempt.ship_id == ship_id) {
            return attempt.ended().await.map(Some);
        }
        let (session, ship_id) = (session.to_owned(), ship_id.to_owned());
        Ok(self.store.read(move |db| shipments::ended(db, &session, Some(&ship_id))).await?)
    }

    pub(super) async fn last_shipment(&self, session: &str) -> Result<Option<Shipment>, Refusal> {
        if let Some(Ok(failed)) = self.attempts.of(session).and_then(|attempt| attempt.ending.borrow().clone()) {
            return Ok(Some(failed));
        }
        let session = session.to_owned();
        Ok(self.store.read(move |db| shipments::ended(db, &session, None)).await?)
    }

    /// Ends, in the background, the attempts that the last daemon left under way.
    pub(in crate::session) fn settle_shipments(&self) -> store::Result<()> {
        for (session, start) in self.store.read_inline(shipments::under_way)? {
            let (all, id, ship_id) = (self.clone(), session.clone(), start.ship_id.clone());
            let settling = async move {
                let mut shipment = Shipment::from(start);
                let interrupted = ShipFailureCode::Interrupted
                    .because("Longleash stopped while it was shipping. Try again: nothing is shipped twice.");
                shipment.failure = match all.settle(&id, &mut shipment).await {
                    Ok(true) => None,
                    Ok(false) => Some(interrupted),
                    Err(failure) => Some(interrupted.showing(failure.output.unwrap_or(failure.message))),
                };
                Ok(shipment)
            };
            self.begin(&session, ship_id, settling).map(drop).unwrap_or_else(log);
        }
        Ok(())
    }

    /// Whether the attempt turns out to have succeeded. Only a merge needs to know: the rest is harmless to repeat.
    async fn settle(&self, session: &str, shipment: &mut Shipment) -> ShipResult<bool> {
        let Some(worktree) = self.folders.place(session)?.worktree.filter(|_| shipment.action == ShipAction::Merge)
        else {
            return Ok(false);
        };
        self.folders.check_ours(&worktree)?;
        let lock = ShipLock::take(Path::new(&worktree.path)).await?;
        ship::settle(&worktree, shipment, &lock).await
    }
}
