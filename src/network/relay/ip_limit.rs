//! Limiting the number of connections from one IP address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use parking_lot::Mutex;

pub struct IpLimit {
    max_per_ip: usize,
    counts: Mutex<HashMap<IpAddr, usize>>,
}

/// Counts as one connection until it is dropped.
pub struct IpPermit(Arc<IpLimit>, IpAddr);

impl IpLimit {
    pub fn new(max_per_ip: usize) -> Arc<Self> {
        Arc::new(Self { max_per_ip, counts: Mutex::default() })
    }

    pub fn acquire(self: &Arc<Self>, from: IpAddr) -> Option<IpPermit> {
        let from = match from.to_canonical() {
            // An ISP gives each subscriber a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut counts = self.counts.lock();
        let count = counts.entry(from).or_default();
        (*count < self.max_per_ip).then(|| {
            *count += 1;
            IpPermit(self.clone(), from)
        })
    }
}

impl Drop for IpPermit {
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
        let limit = IpLimit::new(1);
        let count = |address: &str| limit.acquire(address.parse().unwrap());
        let held = ["192.0.2.1", "2001:db8::1", "2001:db8:0:1::1"].map(|address| count(address).unwrap());
        assert!(count("::ffff:192.0.2.1").is_none() && count("2001:db8::2").is_none());
        drop(held);
        assert!(limit.counts.lock().is_empty());
    }
}
