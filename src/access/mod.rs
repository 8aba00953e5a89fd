//! Who may do what: tokens, their scopes, and pairing.

mod knocks;
mod pairing;
mod revoking;
mod session_token;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::{SignedDuration, Timestamp};
pub use knocks::{Knock, PendingKnocks};
pub use pairing::PairingCodes;
use pairing::PairingOffers;
use parking_lot::Mutex;
pub use revoking::DevicesToKeep;
use serde::{Deserialize, Serialize};
pub use session_token::{KEY_CHARS, SavedToken, SessionToken, TokenSession, session_token};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal, check_name};
use crate::model::event::by;
use crate::store::devices::{self, Device, Scope, TokenHash, TokenRestrictions};
use crate::store::{MustSurvive, Store, revocations};

/// A device's `lastSeenAt` is updated at most this often, because each update is a database write.
const LAST_SEEN_PRECISION: SignedDuration = SignedDuration::from_mins(1);

/// An authenticated client: the device, script or agent behind a valid token.
#[derive(Clone)]
pub struct Caller {
    pub id: String,
    /// The name that the log records as `by`.
    pub name: String,
    pub scope: Scope,
    pub restrictions: TokenRestrictions,
    pub revoked: CancellationToken,
    /// Set if this is a session's temporary token for an MCP server. A terminal takes it along to its next session.
    token_session: Option<Arc<Mutex<Arc<TokenSession>>>>,
    /// If the device paired from another computer's web app, that app's origin.
    app: Option<String>,
    /// See [`Device::makers`].
    makers: Arc<[String]>,
}

impl Caller {
    fn new(Device { id, name, scope, app, makers, restrictions, .. }: Device) -> Self {
        let (revoked, makers) = (CancellationToken::new(), makers.into());
        Self { id, name, scope, restrictions, revoked, token_session: None, app, makers }
    }

    /// Fails if the token was revoked after the request began.
    pub fn check_not_revoked(&self) -> Result<(), Refusal> {
        match self.revoked.is_cancelled() {
            true => Err(Code::Unauthorized
                .because(phrase!(token_revoked, "This token was revoked. `longleash pair` adds a device."))),
            false => Ok(()),
        }
    }

    fn is_stored(&self) -> bool {
        self.scope != Scope::Owner && self.token_session.is_none()
    }

    /// The caller's id, if it may access only the sessions that it started.
    pub fn holder(&self) -> Option<&str> {
        matches!(self.scope, Scope::Widget | Scope::Mcp).then_some(&self.id)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub token: String,
    pub device_id: String,
}

pub struct Access {
    store: Store,
    /// Each caller and when it was last seen. The key is a hash, so a lookup's timing reveals nothing about a token.
    callers: Mutex<HashMap<TokenHash, (Caller, Timestamp)>>,
    offers: Mutex<PairingOffers>,
    /// The revocations file as it was at startup, plus the widgets that were revoked since.
    revocations: Mutex<revocations::Entries>,
    /// Notified each time a token is granted.
    granted: Notify,
    keeps_session_tokens: AtomicBool,
}

impl Access {
    /// Loads the stored devices. Also returns the owner token, which is new at each start of the daemon.
    pub async fn open(store: Store) -> anyhow::Result<(Self, String)> {
        let known = store.read(|db| devices::list(db, "")).await?;
        let revocations = Mutex::new(revocations::open(store.path())?);
        let (callers, offers, granted, keeps_session_tokens) = Default::default();
        let access = Self { store, callers, offers, revocations, granted, keeps_session_tokens };
        for (hash, device) in known {
            let seen = device.last_seen_at;
            access.admit(hash, Caller::new(device), seen);
        }
        access.revoke_listed().await?;
        let (owner, terminal) =
            (new_token(), Device::new(by::TERMINAL.into(), Scope::Owner, TokenRestrictions::default()));
        access.admit(hash(&owner), Caller::new(Device { id: String::new(), ..terminal }), Timestamp::now());
        Ok((access, owner))
    }

    pub fn identify(&self, token: &str) -> Option<Caller> {
        let mut callers = self.callers.lock();
        let (caller, seen) = callers.get_mut(&hash(token))?;
        let now = Timestamp::now();
        if caller.is_stored() && now.duration_since(*seen) > LAST_SEEN_PRECISION {
            *seen = now;
            let (store, id) = (self.store.clone(), caller.id.clone());
            tokio::spawn(
                async move { store.write(MustSurvive::Kill, move |batch| devices::mark_seen(batch, &id)).await },
            );
        }
        Some(caller.clone())
    }

    /// Creates pairing codes. `app` is the origin of another computer's web app, which may then call this daemon.
    pub fn offer_pairing(&self, maker: Caller, app: Option<String>) -> PairingCodes {
        self.offers.lock().make(Timestamp::now(), maker, app)
    }

    /// Whether a web app at `origin` may call this daemon: it has an open pairing code, or a device paired from it.
    pub fn consents_to(&self, origin: &str) -> bool {
        self.callers.lock().values().any(|(caller, _)| caller.app.as_deref() == Some(origin))
            || self.offers.lock().is_open_to(origin, Timestamp::now())
    }

    pub async fn pair(&self, code: &str, name: &str, app: Option<String>) -> Result<Grant, Refusal> {
        // The name is checked first, so that an invalid name doesn't use up the code.
        let name = device_name(name)?;
        let Some(maker) = self.offers.lock().spend(code, Timestamp::now()) else {
            return Err(Code::BadPairing.because(phrase!(
                bad_pairing_code,
                "That code is wrong, used or expired; five wrong tries also end a typed code. Run `longleash pair` \
                 for a new one."
            )));
        };
        self.add(&maker, Device { app, ..Device::new(name, Scope::Device, TokenRestrictions::default()) }).await
    }

    pub async fn grant(
        &self,
        maker: &Caller,
        name: &str,
        scope: Scope,
        restrictions: TokenRestrictions,
    ) -> Result<Grant, Refusal> {
        self.add(maker, Device::new(device_name(name)?, scope, restrictions)).await
    }

    pub async fn rename(&self, id: &str, name: &str) -> Result<(), Refusal> {
        let name = device_name(name)?;
        let is_it = |caller: &Caller| caller.is_stored() && caller.id == id;
        if !self.has(is_it) {
            return Err(no_such_device(id));
        }
        // A revoked widget is recognized by its name, so another name would let it back in with no consent.
        if self.has(|caller| is_it(caller) && caller.scope == Scope::Widget) {
            return Err(Code::Invalid
                .because(phrase!(widget_not_renamed, "A widget is named after its site, and can't be renamed.")));
        }
        let (device, stored) = (id.to_owned(), name.clone());
        self.store.write(MustSurvive::PowerCut, move |batch| devices::rename(batch, &device, stored)).await?;
        if let Some((caller, _)) = self.callers.lock().values_mut().find(|(caller, _)| is_it(caller)) {
            caller.name = name;
        }
        Ok(())
    }

    fn has(&self, is_wanted: impl Fn(&Caller) -> bool) -> bool {
        self.callers.lock().values().any(|(caller, _)| caller.is_stored() && is_wanted(caller))
    }

    async fn add(&self, maker: &Caller, mut device: Device) -> Result<Grant, Refusal> {
        if maker.is_stored() {
            device.makers = [&maker.id].into_iter().chain(maker.makers.iter()).cloned().collect();
        }
        let (token, device_id) = (new_token(), device.id.clone());
        let hash = hash(&token);
        {
            // Revoking takes the same lock, so the new device is either refused here or revoked with its maker.
            let mut callers = self.callers.lock();
            maker.check_not_revoked()?;
            // Insert before writing, or a disconnect during the write could store a device that can't be revoked.
            callers.insert(hash, (Caller::new(device.clone()), Timestamp::now()));
        }
        self.granted.notify_one();
        let added = self.store.write(MustSurvive::PowerCut, move |batch| devices::add(batch, hash, device));
        added.await.inspect_err(|_| _ = self.callers.lock().remove(&hash))?;
        Ok(Grant { token, device_id })
    }

    fn admit(&self, hash: TokenHash, caller: Caller, seen: Timestamp) {
        self.callers.lock().insert(hash, (caller, seen));
    }
}

fn no_such_device(id: &str) -> Refusal {
    Code::NotFound.because(phrase!(no_such_device, "There is no device {id:?}. `longleash devices` lists them.", id))
}

fn new_token() -> String {
    format!("ll_{}", random::chars(52))
}

fn hash(secret: &str) -> TokenHash {
    Sha256::digest(secret).into()
}

pub fn device_name(name: &str) -> Result<String, Refusal> {
    let name = name.trim();
    check_name(phrase!(a_device_name, "A device's name"), name)?;
    // The audit uses these names for actors that are not devices, and a device must not impersonate them.
    let is_taken = [by::POLICY, by::AGENT, by::DAEMON, by::TERMINAL, "config.toml"].contains(&name);
    Ok(if is_taken { format!("{name} (device)") } else { name.to_owned() })
}
