//! Telling a person who is away from the app. It follows the log like any viewer.

mod client;
mod encryption;
mod notification;
mod push;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use client::Courier;
pub use client::Receipt;
use notification::{News, Reader};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::base::daemon_log::log;
use crate::base::limits;
use crate::base::refusal::{Code, Refusal};
use crate::config::{Config, Home, Secrets};
use crate::model::event::{Event, Seq};
use crate::network::Remote;
use crate::store::subscriptions::{self, Subscription};
use crate::store::{self, Outlast, Store, approvals, devices, log};

/// An app that is in view says so more often than this.
const LOOKING_FOR: Duration = Duration::from_secs(15);
/// Leaves the first moment after an event to those who are watching live.
const PAUSE: Duration = Duration::from_millis(50);
const LOOK_AGAIN: Duration = Duration::from_secs(1);
const RETRY_AFTER: [u64; 5] = [1, 5, 30, 120, 600];
/// Messages that are being sent, or wait to be.
const UNDER_WAY: usize = 1000;

pub struct Notifier {
    config: Arc<Config>,
    store: Store,
    remote: Arc<Remote>,
    secrets: Secrets,
    key: push::VapidKey,
    courier: Courier,
    /// By device: the session that it shows, and until when that is believed.
    looking: Mutex<HashMap<String, (String, Instant)>>,
    under_way: Arc<Semaphore>,
}

#[derive(Clone)]
pub enum Recipient {
    Device(String),
    Webhook,
}

impl Notifier {
    /// Tells of what is logged after `seq`.
    pub fn start(
        home: &Home,
        config: Arc<Config>,
        store: Store,
        remote: Arc<Remote>,
        secrets: Secrets,
        seq: Seq,
    ) -> Arc<Self> {
        let (key, under_way) = (push::VapidKey::new(home.push_key()), Arc::new(Semaphore::new(UNDER_WAY)));
        let it = Arc::new(Self {
            config,
            store,
            remote,
            secrets,
            key,
            courier: Courier::default(),
            looking: Mutex::default(),
            under_way,
        });
        tokio::spawn(it.clone().follow(seq));
        it
    }

    pub fn public_key(&self) -> Result<String, Refusal> {
        self.key.public().map_err(|error| Code::Unavailable.because(format!("There is no key for push: {error:#}.")))
    }

    pub async fn subscribe(&self, device: String, subscription: Subscription) -> Result<(), Refusal> {
        let checked = push::validate(&subscription, &self.config.current().push.services);
        checked.map_err(|error| Code::Invalid.because(format!("Can't push to that: {error}.")))?;
        Ok(self.store.write(Outlast::Kill, move |batch| subscriptions::set(batch, &device, &subscription)).await?)
    }

    pub fn note_presence(&self, device: String, session: Option<String>) {
        let mut looking = self.looking.lock();
        looking.retain(|other, (_, until)| *other != device && *until > Instant::now());
        looking.extend(session.map(|session| (device, (session, Instant::now() + LOOKING_FOR))));
    }

    pub async fn test(&self, to: &Recipient) -> Receipt {
        self.send(to, &News::test()).await
    }

    async fn follow(self: Arc<Self>, mut seq: Seq) {
        let (mut changes, mut reader) = (self.store.watch(None), Reader::default());
        loop {
            match self.pass_on(&mut reader, &mut seq) {
                Ok(true) => {}
                outcome => {
                    outcome.err().into_iter().for_each(log);
                    if changes.changed().await.is_err() {
                        return;
                    }
                }
            }
            sleep(PAUSE).await;
        }
    }

    /// True if there is more to read.
    fn pass_on(self: &Arc<Self>, reader: &mut Reader, seq: &mut Seq) -> store::Result<bool> {
        self.store.glance(|db| {
            let devices = subscriptions::list(db)?.into_iter().map(|(device, _)| Recipient::Device(device));
            let recipients: Vec<_> = devices.chain(self.config.current().webhook.as_ref().map(|_| Recipient::Webhook)).collect();
            if recipients.is_empty() {
                *seq = log::newest(db)?;
                return Ok(false);
            }
            let page = log::after(db, None, *seq, limits::PAGE)?;
            for stored in &page {
                *seq = stored.seq;
                let Ok(event) = serde_json::from_str::<Event>(&stored.json) else { continue };
                let Some(news) = reader.read(db, event)? else { continue };
                let causes: Vec<_> = devices::list(db, "")?.into_iter().filter(|(_, it)| Some(&it.name) == news.by.as_ref()).collect();
                // Two devices may share a name, and then both are told.
                let is_cause = |to: &&Recipient| matches!((to, &causes[..]), (Recipient::Device(id), [(_, only)]) if *id == only.id);
                for to in recipients.iter().filter(|to| !is_cause(to)) {
                    let Ok(place) = self.under_way.clone().try_acquire_owned() else { break };
                    let delivering = self.clone().deliver(to.clone(), news.clone());
                    tokio::spawn(async move { (delivering.await, place) });
                }
            }
            Ok(log::is_full(&page, limits::PAGE))
        })
    }

    async fn deliver(self: Arc<Self>, to: Recipient, news: News) {
        let is_current = || {
            news.approval
                .as_ref()
                .is_none_or(|id| self.store.glance(|db| approvals::is_pending(db, id)).unwrap_or(true))
        };
        // A phone that was locked a moment ago still counts as looking, so news is only put off. A word from that
        // phone meanwhile shows that it was seen, which is enough unless it waits for an answer.
        while let Some(until) = self.looking_until(&to, &news) {
            sleep(LOOK_AGAIN).await;
            let was_seen = Instant::now() < until && self.looking_until(&to, &news) != Some(until);
            if was_seen && news.approval.is_none() || !is_current() {
                return;
            }
        }
        let mut pauses = RETRY_AFTER.into_iter().map(Duration::from_secs);
        while is_current() {
            let receipt = self.send(&to, &news).await;
            match receipt.retry.zip(pauses.next()) {
                Some((asked, pause)) => sleep(asked.clamp(pause, Duration::from_hours(1))).await,
                None if receipt.ok => return,
                None => return log(format_args!("A notification was not delivered. {}", receipt.detail)),
            }
        }
    }

    /// The webhook is for a person, who may be looking on any device.
    fn looking_until(&self, to: &Recipient, news: &News) -> Option<Instant> {
        let looking = self.looking.lock();
        let theirs = looking.iter().filter(|(device, _)| !matches!(to, Recipient::Device(id) if id != *device));
        let untils =
            theirs.filter(|(_, (session, _))| Some(session) == news.session.as_ref()).map(|(_, (_, until))| *until);
        untils.max().filter(|until| *until > Instant::now())
    }

    async fn send(&self, to: &Recipient, news: &News) -> Receipt {
        let settings = self.config.current();
        let sending = async {
            let Recipient::Device(device) = to else {
                let webhook =
                    settings.webhook.as_ref().ok_or_else(|| anyhow::anyhow!("config.toml has no [webhook]"))?;
                let app = self.remote.addresses().swap_remove(0).url;
                return Ok(self.courier.post(webhook::request(webhook, &self.secrets, &app, news).await?).await);
            };
            let (subscription, waiting) =
                self.store.glance(|db| Ok((subscriptions::of(db, device)?, approvals::count(db)?)))?;
            let subscription = subscription
                .ok_or_else(|| anyhow::anyhow!("this device has no subscription. Turn notifications on"))?;
            let request = push::request(&self.key, &settings.push.services, (device, &subscription), news, waiting)?;
            let receipt = self.courier.post(request).await;
            if let Some(StatusCode::NOT_FOUND | StatusCode::GONE) = receipt.status {
                let device = device.clone();
                self.store
                    .write(Outlast::Kill, move |batch| {
                        subscriptions::remove(batch, &device, Some(&subscription.endpoint))
                    })
                    .await?;
            }
            anyhow::Ok(receipt)
        };
        sending.await.unwrap_or_else(|error| Receipt::unsent(format!("Nothing was sent: {error:#}.")))
    }
}
