//! Where a connection is meant to go, and whether that is on the internet.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hyper::http::uri::Authority;
use if_addrs::IfAddr;
use url::Host;

const NAME_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    /// A name in lower case with no dot at its end, an IPv4 address, or an IPv6 address in brackets.
    pub host: String,
    pub port: u16,
}

impl Destination {
    /// Reads `host:port`. Each host gets one spelling, so that no other can get around a rule: `0x7f.1` is `127.0.0.1`.
    pub fn parse(authority: &str, usual_port: Option<u16>) -> Option<Self> {
        let parsed: Authority = authority.parse().ok()?;
        let port = if parsed.host() == authority { usual_port } else { parsed.port_u16() };
        let is_label =
            |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let host = match Host::parse(parsed.host().trim_end_matches('.')).ok()? {
            Host::Domain(name) if name.len() <= NAME_BYTES && name.split('.').all(is_label) => name,
            Host::Domain(_) => return None,
            Host::Ipv4(address) => host_of(address.into()),
            Host::Ipv6(address) => host_of(address.into()),
        };
        Some(Self { host, port: port.filter(|port| *port != 0 && !authority.contains('@'))? })
    }

    /// Whether this is one of the names at which a fence's fixed ports are found.
    pub fn is_localhost(&self) -> bool {
        ["localhost", "127.0.0.1", "[::1]"].contains(&self.host.as_str())
    }

    /// The addresses that are known without asking a name server.
    pub fn known_addresses(&self) -> Option<Vec<IpAddr>> {
        if self.host == "localhost" || self.host.ends_with(".localhost") {
            return Some(LOOPBACK.into());
        }
        address_of(&self.host).map(|address| vec![address])
    }

    /// Whether `pattern`, which is one of [`super::Network::model`], covers this.
    pub fn matches(&self, pattern: &str) -> bool {
        let below = pattern.strip_prefix("*.");
        let wanted = [80, 443].map(|port| Self::parse(below.unwrap_or(pattern), Some(port)));
        wanted.into_iter().flatten().any(|Self { host, port }| {
            port == self.port
                && if below.is_some() { self.host.ends_with(&format!(".{host}")) } else { self.host == host }
        })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

pub const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// The address that `host` is, unless it is a name.
pub fn address_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|address: IpAddr| address.to_canonical())
}

pub fn host_of(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("[{address}]"),
    }
}

/// Whether `address` is this computer's, on its network, or otherwise not on the internet.
pub fn is_private(address: IpAddr) -> bool {
    let interfaces = || if_addrs::get_if_addrs().unwrap_or_default();
    is_reserved(address) || interfaces().iter().any(|interface| is_at(&interface.addr, address))
}

fn is_at(interface: &IfAddr, address: IpAddr) -> bool {
    match (interface, address.to_canonical()) {
        // With IPv6, the devices on a home or office network have global addresses that share a prefix.
        (IfAddr::V6(own), IpAddr::V6(address)) => own.ip & own.netmask == address & own.netmask,
        (_, address) => interface.ip() == address,
    }
}

fn is_reserved(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_reserved(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
                // Azure serves a virtual machine's own settings at this address.
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            // Teredo does too, but hides it.
            [0x2001, 0, ..] => true,
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_has_one_spelling_and_anything_odd_is_refused() {
        for (expected, spellings) in [
            (Some("example.com:443"), "example.com EXAMPLE.com:443 example.com.:443"),
            (Some("127.0.0.1:443"), "127.0.0.1 127.1 0x7f.1 2130706433 0177.0.0.1 127.0.0.1. [::ffff:127.0.0.1]"),
            (Some("[::1]:8"), "[::1]:8 [0:0::0001]:8"),
            (None, "a:0 a:65536 a:b :1 . a..b me@a a@b:1 *.a a/b a,b @registries [fe80::1%25eth0] 1.2.3.4.5 한글.kr"),
            (None, &"a.".repeat(200)),
        ] {
            for spelling in spellings.split(' ') {
                let parsed = Destination::parse(spelling, Some(443)).map(|it| it.to_string());
                assert_eq!(parsed.as_deref(), expected, "{spelling}");
            }
        }
    }

    #[test]
    fn a_models_pattern_covers_only_its_hosts_and_ports() {
        for (pattern, covered, others) in [
            ("api.example", "api.example:443 api.example:80", "api.example:22 a.api.example:443 myapi.example:443"),
            ("*.example:8443", "a.example:8443 a.b.example:8443", "example:8443 anexample:8443 a.example:443"),
            ("[fd00::1]:11434", "[fd00:0::1]:11434", "[fd00::1]:443 [fd00::2]:11434"),
        ] {
            let matches = |text| Destination::parse(text, None).is_some_and(|it| it.matches(pattern));
            assert!(covered.split(' ').all(matches) && !others.split(' ').any(matches), "{pattern}");
        }
    }

    #[test]
    fn only_addresses_on_the_internet_are_public() {
        let reserved = "0.0.0.0 10.1.2.3 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 192.168.0.1 192.0.0.192 \
            198.18.0.1 224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 fd00:ec2::254 fe80::1 \
            ff02::1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:a00:1:: 2001:0:1::1";
        let public = "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822";
        for (expected, addresses) in [(true, reserved), (false, public)] {
            for address in addresses.split(' ') {
                assert_eq!(address_of(address).map(is_reserved), Some(expected), "{address}");
            }
        }
    }

    #[test]
    fn a_global_address_is_private_if_it_is_our_own_or_an_ipv6_neighbours() {
        let (ip, netmask) = (Ipv4Addr::new(203, 0, 113, 7), Ipv4Addr::new(255, 255, 255, 0));
        let four = IfAddr::V4(if_addrs::Ifv4Addr { ip, netmask, prefixlen: 24, broadcast: None });
        let (ip, netmask) = (Ipv6Addr::new(0x2001, 0xdb8, 1, 2, 0, 0, 0, 7), Ipv6Addr::from(u128::MAX << 64));
        let six = IfAddr::V6(if_addrs::Ifv6Addr { ip, netmask, prefixlen: 64, broadcast: None });
        let is_near = |text| address_of(text).is_some_and(|address| is_at(&four, address) || is_at(&six, address));
        assert!(["203.0.113.7", "::ffff:203.0.113.7", "2001:db8:1:2::1"].into_iter().all(is_near));
        assert!(!["203.0.113.8", "2001:db8:1:3::7"].into_iter().any(is_near));
    }
}
