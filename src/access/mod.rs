//! Who may do what: tokens, their scopes, and pairing.

mod knocks;
mod pairing;
mod pass;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
pub use knocks::{Knock, Knocks};
pub use pairing::Codes;
use pairing::Offers;
use parking_lot::Mutex;
pub use pass::{Borrower, Pass};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::event::by;
use crate::random;
use crate::refusal::check_name;
use crate::refusal::{Code, Refusal};
use crate::store::devices::{self, Confines, Scope, TokenHash};
use crate::store::{self, Outlast, Store};

/// How exact a device's `lastSeenAt` is. Each change costs a write.
const SEEN_WITHIN: SignedDuration = SignedDuration::from_mins(1);

/// Whoever holds a valid token.
#[derive(Clone)]
pub struct Caller {
    pub id: String,
    /// Goes into the log as `by`.
    pub name: String,
    pub scope: Scope,
    pub confines: Confines,
    pub revoked: CancellationToken,
    /// Set for a token that was lent to a session.
    pub borrower: Option<Arc<Borrower>>,
    /// The origin of the other computer's app that it paired from.
    app: Option<String>,
}

impl Caller {
    fn new(id: String, name: String, scope: Scope, app: Option<String>, confines: Confines) -> Self {
        Self { id, name, scope, confines, revoked: CancellationToken::new(), borrower: None, app }
    }

    fn is_stored(&self) -> bool {
        self.scope != Scope::Owner && self.borrower.is_none()
    }

    /// Set if it reaches only the sessions that it started.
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
    /// Looking up a hash leaks nothing about a token through its timing.
    callers: Mutex<HashMap<TokenHash, (Caller, Timestamp)>>,
    offers: Mutex<Offers>,
}

impl Access {
    /// Also gives this start's owner token.
    pub async fn open(store: Store) -> store::Result<(Self, String)> {
        let known = store.read(|db| devices::list(db, "")).await?;
        let access = Self { store, callers: Mutex::default(), offers: Mutex::default() };
        for (hash, device) in known {
            access.admit(
                hash,
                Caller::new(device.id, device.name, device.scope, device.app, device.confines),
                device.last_seen_at,
            );
        }
        let owner = new_token();
        access.admit(
            hash(&owner),
            Caller::new(String::new(), "terminal".into(), Scope::Owner, None, Confines::default()),
            Timestamp::now(),
        );
        Ok((access, owner))
    }

    pub fn identify(&self, token: &str) -> Option<Caller> {
        let mut callers = self.callers.lock();
        let (caller, seen) = callers.get_mut(&hash(token))?;
        let now = Timestamp::now();
        if caller.is_stored() && now.duration_since(*seen) > SEEN_WITHIN {
            *seen = now;
            let (store, id) = (self.store.clone(), caller.id.clone());
            tokio::spawn(async move { store.write(Outlast::Kill, move |batch| devices::mark_seen(batch, &id)).await });
        }
        Some(caller.clone())
    }

    /// `app` is the origin of another computer's app, which may call us from now on.
    pub fn offer_pairing(&self, app: Option<String>) -> Codes {
        self.offers.lock().make(Timestamp::now(), app)
    }

    /// The consent lasts as long as its code, and then as the devices that paired from there.
    pub fn consents_to(&self, origin: &str) -> bool {
        self.callers.lock().values().any(|(caller, _)| caller.app.as_deref() == Some(origin))
            || self.offers.lock().is_open_to(origin, Timestamp::now())
    }

    pub async fn pair(&self, code: &str, name: &str, app: Option<String>) -> Result<Grant, Refusal> {
        // First, so that a bad name doesn't cost the code.
        let name = device_name(name)?;
        if !self.offers.lock().spend(code, Timestamp::now()) {
            return Err(Code::BadPairing.because(
                "That code is wrong, used or expired; five wrong tries also end a typed code. \
                 Run `longleash pair` for a new one.",
            ));
        }
        self.grant(&name, Scope::Device, app, Confines::default()).await
    }

    pub async fn grant(
        &self,
        name: &str,
        scope: Scope,
        app: Option<String>,
        confines: Confines,
    ) -> Result<Grant, Refusal> {
        let (name, token, id) = (device_name(name)?, new_token(), random::id());
        let hash = hash(&token);
        let row = (id.clone(), name.clone(), app.clone(), confines.clone());
        // First, as a client that hangs up during the write must not leave a device that is listed and can't be revoked.
        self.admit(hash, Caller::new(id.clone(), name, scope, app, confines), Timestamp::now());
        let added = self
            .store
            .write(Outlast::PowerCut, move |batch| devices::add(batch, row.0, hash, row.1, scope, row.2, row.3));
        added.await.inspect_err(|_| _ = self.callers.lock().remove(&hash))?;
        Ok(Grant { token, device_id: id })
    }

    pub async fn revoke(&self, id: &str) -> Result<(), Refusal> {
        let is_it = |caller: &Caller| caller.id == id && caller.is_stored();
        // The token dies first: a client that hangs up during the write must not leave it alive.
        let found = self.callers.lock().extract_if(|_, (caller, _)| is_it(caller)).next();
        let Some((hash, (caller, seen))) = found else {
            return Err(Code::NotFound.because(format!("There is no device {id:?}. `longleash devices` lists them.")));
        };
        caller.revoked.cancel();
        let (id, name) = (caller.id.clone(), caller.name.clone());
        let removed = self.store.write(Outlast::PowerCut, move |batch| devices::remove(batch, id, name)).await;
        // It would be back at the next start, so it must stay listed and revocable.
        removed.inspect_err(|_| self.admit(hash, Caller { revoked: CancellationToken::new(), ..caller }, seen))?;
        Ok(())
    }

    fn admit(&self, hash: TokenHash, caller: Caller, seen: Timestamp) {
        self.callers.lock().insert(hash, (caller, seen));
    }
}

fn new_token() -> String {
    format!("ll_{}", random::chars(52))
}

fn hash(secret: &str) -> TokenHash {
    Sha256::digest(secret).into()
}

pub fn device_name(name: &str) -> Result<String, Refusal> {
    let name = name.trim();
    check_name("A device's name", name)?;
    // In the audit, a device must not pass for the policy.
    let is_taken = [by::POLICY, by::AGENT, by::DAEMON, "terminal", "config.toml"].contains(&name);
    Ok(if is_taken { format!("{name} (device)") } else { name.to_owned() })
}
