//! A server as one token has it, or as all do where it is `shared`: started at first use, and again after it has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{ClientRequest, CustomRequest};
use rmcp::{Peer, RoleServer};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::cache::{Key, Page};
use super::connection::{Link, Profile};
use super::error::Setback;
use super::router::Switchboard;
use super::server::{Means, Server};
use crate::base::random;
use crate::base::refusal::Fault;
use crate::config::ServerSettings;

/// A server that crashes is started for its subscribers no more often.
const REVIVE_EVERY: Duration = Duration::from_secs(5);

pub struct Upstream {
    pub(super) id: Arc<str>,
    pub(super) server: Arc<Server>,
    /// Its session's.
    pub(super) folder: Option<String>,
    is_shared: bool,
    /// Oldest first. There are more than one only for a token whose clients differ.
    links: Mutex<Vec<Arc<Link>>>,
    /// Held through a start. It has the last failure, and its time, for those who waited meanwhile.
    opening: tokio::sync::Mutex<Option<(Instant, Setback)>>,
    /// How many listen for each resource.
    pub(super) subscribers: Mutex<BTreeMap<String, usize>>,
    /// The latest old client, for what a server asks outside any call.
    pub(super) client: watch::Sender<Option<Peer<RoleServer>>>,
    pub(super) ended: CancellationToken,
}

impl Upstream {
    pub(super) fn new(
        server: Arc<Server>,
        folder: Option<String>,
        is_shared: bool,
        ended: CancellationToken,
    ) -> Arc<Self> {
        let (links, opening, subscribers, client) = Default::default();
        Arc::new(Self {
            id: random::id().into(),
            server,
            folder,
            is_shared,
            links,
            opening,
            subscribers,
            client,
            ended,
        })
    }

    /// One that no client knows of, for the doctor.
    pub fn apart(
        means: &Means,
        name: &str,
        settings: Arc<ServerSettings>,
        folder: Option<String>,
        ended: CancellationToken,
    ) -> Arc<Self> {
        let folder = folder.filter(|_| !settings.shared);
        Self::new(Server::new(name, settings, means), folder, true, ended)
    }

    pub(super) fn switchboard(&self) -> Switchboard {
        Switchboard::new(self.server.clone(), self.id.clone(), (!self.is_shared).then(|| self.client.subscribe()))
    }

    pub(super) fn links(&self) -> Vec<Arc<Link>> {
        self.links.lock().clone()
    }

    pub(super) fn watched(&self) -> BTreeSet<String> {
        self.subscribers.lock().keys().cloned().collect()
    }

    /// The link that serves such a caller, or last did.
    pub(super) fn known(&self, profile: &Profile) -> Option<Arc<Link>> {
        let epoch = self.server.epoch();
        // A second connection costs nothing, and a second process would split the server's state.
        let is_any_era = epoch.settings.url.is_none() || epoch.only_new.is_some();
        let serves = |link: &&Arc<Link>| {
            !link.epoch.over.is_cancelled()
                && (is_any_era || link.is_new() == profile.is_new())
                && (self.is_shared || link.was_told_of(&profile.capabilities))
        };
        self.links.lock().iter().filter(serves).max_by_key(|link| link.is_up()).cloned()
    }

    /// The same, or a new one.
    pub async fn any(self: &Arc<Self>, profile: &Profile) -> Result<Arc<Link>, Setback> {
        match self.known(profile) {
            Some(link) => Ok(link),
            None => self.awake(profile).await,
        }
    }

    pub(super) async fn awake(self: &Arc<Self>, profile: &Profile) -> Result<Arc<Link>, Setback> {
        if let Some(link) = self.known(profile).filter(|link| link.is_up()) {
            link.touch();
            return Ok(link);
        }
        // A task of its own: a slow start goes on after its caller gave up, and serves the retry.
        let opening = self.server.means.tasks.spawn(self.clone().open(profile.clone()));
        opening.await.unwrap_or_else(|error| Err(Fault::new(error.to_string(), "This is a bug in Longleash.").into()))
    }

    fn open(self: Arc<Self>, mut profile: Profile) -> BoxFuture<'static, Result<Arc<Link>, Setback>> {
        Box::pin(async move {
            let (came, mut failure) = (Instant::now(), self.opening.lock().await);
            if let Some((_, setback)) = failure.as_ref().filter(|(at, _)| *at > came) {
                return Err(setback.clone());
            }
            if self.ended.is_cancelled() {
                return Err(Fault::new("its token has ended, or the daemon is stopping", "Connect again.").into());
            }
            let before = self.known(&profile);
            if let Some(link) = before.as_ref().filter(|link| link.is_up()) {
                return Ok(link.clone());
            }
            // One caller's roots must not decide what a server does for the others.
            profile.capabilities.roots.take_if(|_| self.is_shared);
            let link = Link::open(&self, &profile).await.map_err(Setback::Failed);
            let link = link.inspect_err(|setback| *failure = Some((Instant::now(), setback.clone())))?;
            if before.is_some() {
                link.board.drop_lists("");
            }
            self.links.lock().retain(|link| link.is_up());
            self.links.lock().push(link.clone());
            let _ = link.follow(&self).await;
            Ok(link)
        })
    }

    /// Those who listen for a resource make no call that would start its server again.
    pub(super) fn revive(self: Arc<Self>, profile: Profile, last_start: Instant) {
        tokio::spawn(async move {
            let mut wait = REVIVE_EVERY;
            sleep_until(last_start + wait).await;
            while !self.ended.is_cancelled() && !self.watched().is_empty() && self.awake(&profile).await.is_err() {
                wait = (wait * 2).min(Duration::from_mins(10));
                tokio::time::sleep(wait).await;
            }
        });
    }

    /// A page of a list, from a cache if it can be.
    pub(super) async fn page(self: &Arc<Self>, profile: &Profile, key: Key) -> Result<Page, Setback> {
        let private = self.known(profile).and_then(|link| link.board.private.get(&key));
        if let Some(page) = private.or_else(|| self.server.public.get(&key)) {
            return Ok(page);
        }
        let link = self.awake(profile).await?;
        let (private, public) = (&link.board.private, &self.server.public);
        let versions = (private.version(), public.version());
        let params = key.1.as_ref().map_or_else(|| json!({}), |cursor| json!({"cursor": cursor}));
        let page =
            Page::new(link.fetch(ClientRequest::CustomRequest(CustomRequest::new(key.0, Some(params)))).await?.into());
        match page.is_public() {
            true => public.put(key, page.clone(), versions.1),
            false => private.put(key, page.clone(), versions.0),
        }
        Ok(page)
    }
}
