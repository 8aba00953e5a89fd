//! An address of the daemon, and telling from a host's name where it can be reached.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From where an address can be reached, the widest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Anywhere,
    Network,
    Computer,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Address {
    pub url: String,
    pub reach: Reach,
    /// Browsers trust its certificate, so a phone can install the app and receive notifications there.
    pub trusted: bool,
    /// The address changes at each restart.
    pub temporary: bool,
    /// The SHA-256 of a self-signed certificate.
    #[schema(required)]
    pub fingerprint: Option<String>,
}

impl Address {
    pub(super) fn new(url: String, reach: Reach, fingerprint: Option<String>) -> Self {
        let (trusted, temporary) =
            (url.starts_with("https:") && fingerprint.is_none(), url.ends_with(".trycloudflare.com"));
        Self { url, reach, trusted, temporary, fingerprint }
    }
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || ip_of(host).is_some_and(|ip| ip.is_loopback())
}

/// Whether browsers resolve `host` to this computer, as they do for every name under `localhost`.
pub fn is_local_name(host: &str) -> bool {
    is_loopback(host) || host.ends_with(".localhost")
}

/// Whether `host` is an IP address of this computer. Names don't count, as anyone can point one here.
pub fn is_own_address(host: &str) -> bool {
    let interfaces = || if_addrs::get_if_addrs().unwrap_or_default();
    ip_of(host).is_some_and(|ip| interfaces().iter().any(|interface| interface.ip() == ip))
}

fn ip_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub fn reach_of(host: &str) -> Reach {
    let is_home_name = [".local", ".lan", ".home.arpa", ".internal"].iter().any(|suffix| host.ends_with(suffix));
    match ip_of(host) {
        _ if is_local_name(host) => Reach::Computer,
        Some(ip) if ip.is_unspecified() => Reach::Computer,
        Some(IpAddr::V4(ip)) if ip.is_private() || ip.is_link_local() => Reach::Network,
        Some(IpAddr::V6(ip)) if ip.is_unique_local() || ip.is_unicast_link_local() => Reach::Network,
        None if is_home_name || !host.contains('.') => Reach::Network,
        _ => Reach::Anywhere,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_judged_by_where_it_works() {
        for (reach, hosts) in [
            (Reach::Computer, &["localhost", "app.localhost", "127.0.0.2", "[::1]", "0.0.0.0"][..]),
            (Reach::Network, &["192.168.0.7", "10.1.2.3", "[fd00::1]", "mac.local", "nas"]),
            (Reach::Anywhere, &["me.example", "203.0.113.9", "localhost.example"]),
        ] {
            hosts.iter().for_each(|host| assert_eq!(reach_of(host), reach, "{host}"));
        }
    }
}
