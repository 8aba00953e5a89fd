//! HTTPS on the local network.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use if_addrs::IfAddr;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::{Address, Arrival, Reach, Way, accept, certificate};

/// The interfaces of containers, virtual machines and VPNs, which a phone on the same Wi-Fi can't reach.
const VIRTUAL: [&str; 16] = [
    "docker",
    "br-",
    "veth",
    "virbr",
    "vmnet",
    "vboxnet",
    "bridge",
    "lxc",
    "lxd",
    "cni",
    "podman",
    "tun",
    "utun",
    "wg",
    "tailscale",
    "zt",
];

pub struct Lan {
    pub port: u16,
    certificate: PathBuf,
    /// Set once it is served.
    fingerprint: Option<String>,
    arrivals: mpsc::Sender<Arrival>,
}

impl Lan {
    pub fn new(port: u16, certificate: PathBuf, arrivals: mpsc::Sender<Arrival>) -> Self {
        Self { port, certificate, fingerprint: None, arrivals }
    }

    pub fn serve(&mut self) -> Result<()> {
        if self.fingerprint.is_some() {
            return Ok(());
        }
        let hosts = own_addresses().iter().map(Ipv4Addr::to_string).chain(["localhost".into()]).collect();
        let (tls, fingerprint) = certificate::load(&self.certificate, hosts)?;
        // Every address, because a laptop's changes with the network.
        let socket = std::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, self.port)).with_context(|| {
            format!("Can't serve the LAN on port {}. Set another `lan_port` under [server]", self.port)
        })?;
        socket.set_nonblocking(true)?;
        self.port = socket.local_addr()?.port();
        tokio::spawn(accept(TcpListener::from_std(socket)?, Way::Lan, Some(tls), self.arrivals.clone()));
        self.fingerprint = Some(fingerprint);
        Ok(())
    }

    /// With no network there is only the loopback one.
    pub fn addresses(&self) -> Vec<Address> {
        let Some(fingerprint) = &self.fingerprint else { return Vec::new() };
        let at =
            |ip: Ipv4Addr, reach| Address::new(format!("https://{ip}:{}", self.port), reach, Some(fingerprint.clone()));
        let found: Vec<_> = own_addresses().into_iter().map(|ip| at(ip, Reach::Network)).collect();
        if found.is_empty() { vec![at(Ipv4Addr::LOCALHOST, Reach::Computer)] } else { found }
    }
}

fn own_addresses() -> Vec<Ipv4Addr> {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
    for_a_phone(interfaces.filter(|it| it.is_oper_up() && !it.is_p2p()).filter_map(|it| match it.addr {
        IfAddr::V4(address) => Some((it.name, address.ip)),
        IfAddr::V6(_) => None,
    }))
}

/// The likeliest first.
fn for_a_phone(interfaces: impl Iterator<Item = (String, Ipv4Addr)>) -> Vec<Ipv4Addr> {
    let real = interfaces.filter(|(name, _)| !VIRTUAL.iter().any(|prefix| name.starts_with(prefix)));
    let mut found: Vec<_> = real.map(|(_, ip)| ip).filter(|ip| !ip.is_loopback() && !ip.is_link_local()).collect();
    found.sort_by_key(|ip| (!ip.is_private(), ip.octets()[0] != 192));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phone_is_given_the_wifi_address() {
        let interfaces = [
            ("lo", "127.0.0.1"),
            ("docker0", "172.17.0.1"),
            ("utun3", "10.8.0.2"),
            ("en5", "169.254.3.3"),
            ("eth0", "203.0.113.9"),
            ("wlan0", "192.168.0.7"),
        ];
        let found = for_a_phone(interfaces.into_iter().map(|(name, ip)| (name.into(), ip.parse().unwrap())));
        assert_eq!(found, [Ipv4Addr::new(192, 168, 0, 7), Ipv4Addr::new(203, 0, 113, 9)]);
    }
}
