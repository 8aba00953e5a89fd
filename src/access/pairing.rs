//! One-time codes that a new device trades for its token. They live in memory only.

use jiff::{SignedDuration, Timestamp};

use super::{Caller, hash};
use crate::base::random;
use crate::store::devices::TokenHash;

const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
/// A short code stops working after this many wrong guesses.
const GUESSES: u8 = 5;
/// An offer beyond this number replaces the oldest.
const MAX_OFFERS: usize = 16;
const SHORT_CHARS: usize = 8;
/// 130 bits are too many to guess, so a long code needs no limit on attempts.
const LONG_CHARS: usize = 26;

/// The two codes of one offer: a long one for links and a short one to type. Using either invalidates both.
pub struct PairingCodes {
    pub long: String,
    pub short: String,
    pub expires_at: Timestamp,
}

#[derive(Default)]
pub struct PairingOffers(Vec<PairingOffer>);

struct PairingOffer {
    long: TokenHash,
    short: TokenHash,
    guesses_left: u8,
    /// The device that asked for the codes. They stop working if it is revoked.
    maker: Caller,
    app: Option<String>,
    expires_at: Timestamp,
}

impl PairingOffer {
    fn is_open(&self, now: Timestamp) -> bool {
        now < self.expires_at && !self.maker.revoked.is_cancelled()
    }
}

impl PairingOffers {
    pub fn make(&mut self, now: Timestamp, maker: Caller, app: Option<String>) -> PairingCodes {
        let (long, short, expires_at) = (random::chars(LONG_CHARS), random::chars(SHORT_CHARS), now + LIFETIME);
        self.0.drain(..self.0.len().saturating_sub(MAX_OFFERS - 1));
        self.0.push(PairingOffer {
            long: hash(&long),
            short: hash(&short),
            guesses_left: GUESSES,
            maker,
            app,
            expires_at,
        });
        PairingCodes { long, short: format_code(&short), expires_at }
    }

    pub fn is_open_to(&self, origin: &str, now: Timestamp) -> bool {
        self.0.iter().any(|offer| offer.is_open(now) && offer.app.as_deref() == Some(origin))
    }

    /// Uses up a valid code and returns the device that asked for it. A wrong code costs every offer one guess.
    pub fn spend(&mut self, typed: &str, now: Timestamp) -> Option<Caller> {
        self.0.retain(|offer| offer.is_open(now));
        let code = hash(&normalize_code(typed));
        let opens = |offer: &PairingOffer| offer.long == code || offer.short == code && offer.guesses_left > 0;
        let found = self.0.iter().position(opens).map(|index| self.0.remove(index));
        if found.is_none() {
            self.0.iter_mut().for_each(|offer| offer.guesses_left = offer.guesses_left.saturating_sub(1));
        }
        found.map(|offer| offer.maker)
    }
}

pub(super) fn format_code(code: &str) -> String {
    let (left, right) = code.split_at(code.len() / 2);
    format!("{left}-{right}").to_uppercase()
}

/// Ignores case, spaces and dashes in a typed code, and corrects the letters that look like digits.
pub(super) fn normalize_code(typed: &str) -> String {
    let digit = |c| match c {
        'o' => '0',
        'i' | 'l' => '1',
        c => c,
    };
    typed.to_lowercase().chars().filter(char::is_ascii_alphanumeric).map(digit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::devices::{Device, Scope, TokenRestrictions};

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn a_code_expires() {
        let mut offers = PairingOffers::default();
        let maker = Caller::new(Device::new("Phone".into(), Scope::Device, TokenRestrictions::default()));
        let [early, late] = [(); 2].map(|()| offers.make(NOW, maker.clone(), None));
        assert!(offers.spend(&early.long, NOW + SignedDuration::from_secs(599)).is_some());
        assert!(offers.spend(&late.long, NOW + SignedDuration::from_secs(600)).is_none());
    }

    #[test]
    fn a_short_code_is_read_as_people_type_it() {
        assert_eq!(normalize_code(" 7K3O – lIqa\n"), "7k3011qa");
    }
}
