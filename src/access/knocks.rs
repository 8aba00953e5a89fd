//! How a widget's panel asks for its token. The page around it can take the keyboard, so the panel shows a code and the
//! person types it elsewhere. The code only points at the panel: the token goes to whoever holds the knock's secret.

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::pairing::{as_made, as_shown};
use super::{Caller, hash};
use crate::base::random;
use crate::store::devices::TokenHash;

const LIFE: SignedDuration = SignedDuration::from_mins(10);
/// Past this, the oldest knock is forgotten.
const MOST: usize = 64;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Knock {
    code: String,
    secret: String,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
}

#[derive(Default)]
pub struct Knocks(Mutex<Vec<Waiting>>);

struct Waiting {
    site: String,
    code: String,
    secret: TokenHash,
    expires_at: Timestamp,
    consent: CancellationToken,
    /// Who gave the consent. The knock ends if that device is revoked.
    consenter: Option<Caller>,
}

impl Knocks {
    pub fn knock(&self, site: String) -> Knock {
        let (code, secret, expires_at) = (random::chars(8), random::chars(26), Timestamp::now() + LIFE);
        let mut all = self.open();
        if all.len() == MOST {
            all.remove(0);
        }
        let shown = as_shown(&code);
        all.push(Waiting {
            site,
            code,
            secret: hash(&secret),
            expires_at,
            consent: CancellationToken::new(),
            consenter: None,
        });
        Knock { code: shown, secret, expires_at }
    }

    /// Gives the site whose panel shows the code.
    pub fn consent(&self, typed: &str, by: Caller) -> Option<String> {
        let mut all = self.open();
        let waiting = all.iter_mut().find(|waiting| waiting.code == as_made(typed))?;
        waiting.consenter = Some(by);
        waiting.consent.cancel();
        Some(waiting.site.clone())
    }

    /// Resolves at the consent. None if there is no such knock.
    pub fn consented(&self, secret: &str) -> Option<impl Future<Output = ()> + use<>> {
        Some(self.open().iter().find(|waiting| waiting.secret == hash(secret))?.consent.clone().cancelled_owned())
    }

    /// Gives the site and who consented, once, and only after the consent.
    pub fn spend(&self, secret: &str) -> Option<(String, Caller)> {
        let is_due = |waiting: &mut Waiting| waiting.secret == hash(secret) && waiting.consent.is_cancelled();
        self.open().extract_if(.., is_due).next().and_then(|waiting| Some((waiting.site, waiting.consenter?)))
    }

    fn open(&self) -> parking_lot::MutexGuard<'_, Vec<Waiting>> {
        let mut all = self.0.lock();
        let is_withdrawn = |waiting: &Waiting| waiting.consenter.as_ref().is_some_and(|by| by.revoked.is_cancelled());
        all.retain(|waiting| Timestamp::now() < waiting.expires_at && !is_withdrawn(waiting));
        all
    }
}
