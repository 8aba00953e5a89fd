//! The sessions that were asked for lately, so that a request that is repeated after a lost answer starts only one.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{SessionSetup, Sessions};
use crate::base::phrase::Phrase;
use crate::base::refusal::{Code, Refusal};

const REMEMBERED: usize = 64;

/// A request's id, and its session once that exists.
type Creation = (String, Arc<OnceCell<String>>);

#[derive(Clone, Default)]
pub(super) struct RecentCreations(Arc<Mutex<VecDeque<Creation>>>);

impl RecentCreations {
    fn session_of(&self, request: String) -> Arc<OnceCell<String>> {
        let mut recent = self.0.lock();
        let session = recent.iter().find(|(id, _)| *id == request).map(|(_, session)| session.clone());
        session.unwrap_or_else(|| {
            let session = Arc::<OnceCell<String>>::default();
            recent.push_front((request, session.clone()));
            recent.truncate(REMEMBERED);
            session
        })
    }
}

impl Sessions {
    /// Like [`Self::create`], but a repeat of `request` gets the first one's session, even while that is being made.
    pub async fn create_once(&self, request: String, setup: SessionSetup) -> Result<String, Refusal> {
        let (all, session) = (self.clone(), self.recent_creations.session_of(request));
        // In a task of its own, the result is remembered even if the first caller has hung up.
        let creating = tokio::spawn(async move { session.get_or_try_init(|| all.create(setup)).await.cloned() });
        creating.await.map_err(|error| Code::Unavailable.because(Phrase::of(error)))?
    }
}
