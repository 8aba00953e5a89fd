//! A "knock" is a widget panel's request for a token. The page around the panel could capture keystrokes, so the panel
//! shows a code and the user types it elsewhere. The code only identifies the knock: the token needs its secret.

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::pairing::{format_code, normalize_code};
use super::{Caller, hash};
use crate::base::random;
use crate::store::devices::TokenHash;

const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
/// A knock beyond this number replaces the oldest.
const MAX_PENDING: usize = 64;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Knock {
    code: String,
    secret: String,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
}

#[derive(Default)]
pub struct PendingKnocks(Mutex<Vec<PendingKnock>>);

struct PendingKnock {
    site: String,
    code: String,
    secret: TokenHash,
    expires_at: Timestamp,
    consent: CancellationToken,
    /// The device that typed the code. The knock is dropped if that device is revoked.
    consenter: Option<Caller>,
}

impl PendingKnocks {
    pub fn knock(&self, site: String) -> Knock {
        let (code, secret, expires_at) = (random::chars(8), random::chars(26), Timestamp::now() + LIFETIME);
        let mut all = self.unexpired();
        if all.len() == MAX_PENDING {
            all.remove(0);
        }
        let (shown, consent) = (format_code(&code), CancellationToken::new());
        all.push(PendingKnock { site, code, secret: hash(&secret), expires_at, consent, consenter: None });
        Knock { code: shown, secret, expires_at }
    }

    /// Approves the knock that has this code, and returns the site that it came from.
    pub fn consent(&self, typed: &str, by: Caller) -> Option<String> {
        let mut all = self.unexpired();
        let knock = all.iter_mut().find(|knock| knock.code == normalize_code(typed))?;
        knock.consenter = Some(by);
        knock.consent.cancel();
        Some(knock.site.clone())
    }

    /// Returns a future that resolves when the knock is approved, or `None` if there is no such knock.
    pub fn consented(&self, secret: &str) -> Option<impl Future<Output = ()> + use<>> {
        Some(self.unexpired().iter().find(|knock| knock.secret == hash(secret))?.consent.clone().cancelled_owned())
    }

    /// Removes an approved knock, and returns its site and the device that approved it.
    pub fn spend(&self, secret: &str) -> Option<(String, Caller)> {
        let is_due = |knock: &mut PendingKnock| knock.secret == hash(secret) && knock.consent.is_cancelled();
        self.unexpired().extract_if(.., is_due).next().and_then(|knock| Some((knock.site, knock.consenter?)))
    }

    fn unexpired(&self) -> parking_lot::MutexGuard<'_, Vec<PendingKnock>> {
        let mut all = self.0.lock();
        let is_withdrawn = |knock: &PendingKnock| knock.consenter.as_ref().is_some_and(|by| by.revoked.is_cancelled());
        all.retain(|knock| Timestamp::now() < knock.expires_at && !is_withdrawn(knock));
        all
    }
}
