//! Counting connections by where they come from.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use parking_lot::Mutex;

pub struct Tally {
    most_from_one: usize,
    counts: Mutex<HashMap<IpAddr, usize>>,
}

/// Counts for as long as it lives.
pub struct Counted(Arc<Tally>, IpAddr);

impl Tally {
    pub fn new(most_from_one: usize) -> Arc<Self> {
        Arc::new(Self { most_from_one, counts: Mutex::default() })
    }

    pub fn count(self: &Arc<Self>, from: IpAddr) -> Option<Counted> {
        let from = match from.to_canonical() {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut counts = self.counts.lock();
        let count = counts.entry(from).or_default();
        (*count < self.most_from_one).then(|| {
            *count += 1;
            Counted(self.clone(), from)
        })
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut counts = self.0.counts.lock();
        if let Some(count @ 2..) = counts.remove(&self.1) {
            counts.insert(self.1, count - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_subscriber_is_one_address() {
        let tally = Tally::new(1);
        let count = |address: &str| tally.count(address.parse().unwrap());
        let held = ["192.0.2.1", "2001:db8::1", "2001:db8:0:1::1"].map(|address| count(address).unwrap());
        assert!(count("::ffff:192.0.2.1").is_none() && count("2001:db8::2").is_none());
        drop(held);
        assert!(tally.counts.lock().is_empty());
    }
}
