//! One-time codes that a new device trades for its token. They live in memory only.

use jiff::{SignedDuration, Timestamp};

use super::{Caller, hash};
use crate::base::random;
use crate::store::devices::TokenHash;

const LIFE: SignedDuration = SignedDuration::from_mins(10);
/// Wrong guesses that a short code outlasts.
const GUESSES: u8 = 5;
/// Past this, the oldest offer is withdrawn.
const MOST: usize = 16;
const SHORT_CHARS: usize = 8;
/// 130 bits, which no number of guesses endangers.
const LONG_CHARS: usize = 26;

/// Two spellings of one offer: using either spends both.
pub struct Codes {
    pub long: String,
    pub short: String,
    pub expires_at: Timestamp,
}

#[derive(Default)]
pub struct Offers(Vec<Offer>);

struct Offer {
    long: TokenHash,
    short: TokenHash,
    guesses_left: u8,
    /// Who asked for the codes. They end when it is revoked.
    maker: Caller,
    app: Option<String>,
    expires_at: Timestamp,
}

impl Offer {
    fn is_open(&self, now: Timestamp) -> bool {
        now < self.expires_at && !self.maker.revoked.is_cancelled()
    }
}

impl Offers {
    pub fn make(&mut self, now: Timestamp, maker: Caller, app: Option<String>) -> Codes {
        let (long, short, expires_at) = (random::chars(LONG_CHARS), random::chars(SHORT_CHARS), now + LIFE);
        self.0.drain(..self.0.len().saturating_sub(MOST - 1));
        self.0.push(Offer { long: hash(&long), short: hash(&short), guesses_left: GUESSES, maker, app, expires_at });
        Codes { long, short: as_shown(&short), expires_at }
    }

    pub fn is_open_to(&self, origin: &str, now: Timestamp) -> bool {
        self.0.iter().any(|offer| offer.is_open(now) && offer.app.as_deref() == Some(origin))
    }

    /// Gives the code's maker, if the code is good.
    pub fn spend(&mut self, typed: &str, now: Timestamp) -> Option<Caller> {
        self.0.retain(|offer| offer.is_open(now));
        let code = hash(&as_made(typed));
        let opens = |offer: &Offer| offer.long == code || offer.short == code && offer.guesses_left > 0;
        let found = self.0.iter().position(opens).map(|index| self.0.remove(index));
        if found.is_none() {
            self.0.iter_mut().for_each(|offer| offer.guesses_left = offer.guesses_left.saturating_sub(1));
        }
        found.map(|offer| offer.maker)
    }
}

pub(super) fn as_shown(code: &str) -> String {
    let (left, right) = code.split_at(code.len() / 2);
    format!("{left}-{right}").to_uppercase()
}

/// Forgives case, spaces, dashes, and the letters that look like digits.
pub(super) fn as_made(typed: &str) -> String {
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
    use crate::store::devices::{Confines, Device, Scope};

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn a_code_expires() {
        let mut offers = Offers::default();
        let maker = Caller::new(Device::new("Phone".into(), Scope::Device, Confines::default()));
        let [early, late] = [(); 2].map(|()| offers.make(NOW, maker.clone(), None));
        assert!(offers.spend(&early.long, NOW + SignedDuration::from_secs(599)).is_some());
        assert!(offers.spend(&late.long, NOW + SignedDuration::from_secs(600)).is_none());
    }

    #[test]
    fn a_short_code_is_read_as_people_type_it() {
        assert_eq!(as_made(" 7K3O – lIqa\n"), "7k3011qa");
    }
}
