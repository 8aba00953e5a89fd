//! HTTPS on the local network. It listens on the computer's private addresses, and never on a public one.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use if_addrs::IfAddr;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use super::{Address, Ingress, NewConnection, Reach, accept, certificate};
use crate::base::phrase::phrase;

/// How often the interfaces are listed again, since a laptop's addresses change with its network.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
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
    /// `None` until `serve` succeeds.
    listeners: Option<Arc<Mutex<Listeners>>>,
    arrivals: mpsc::Sender<NewConnection>,
}

struct Listeners {
    port: u16,
    tls: TlsAcceptor,
    fingerprint: String,
    arrivals: mpsc::Sender<NewConnection>,
    open: HashMap<Ipv4Addr, AbortOnDropHandle<()>>,
}

struct Interface {
    name: String,
    ip: Ipv4Addr,
    is_point_to_point: bool,
}

impl Lan {
    pub fn new(port: u16, certificate: PathBuf, arrivals: mpsc::Sender<NewConnection>) -> Self {
        Self { port, certificate, listeners: None, arrivals }
    }

    pub fn serve(&mut self) -> Result<()> {
        if self.listeners.is_some() {
            return Ok(());
        }
        let interfaces = interfaces();
        let hosts = for_a_phone(&interfaces).iter().map(Ipv4Addr::to_string).chain(["localhost".into()]).collect();
        let (tls, fingerprint) = certificate::load(&self.certificate, hosts)?;
        let mut listeners =
            Listeners { port: self.port, tls, fingerprint, arrivals: self.arrivals.clone(), open: HashMap::new() };
        listeners.follow(&interfaces).with_context(|| {
            phrase!(
                lan_port_taken,
                "Can't serve the LAN on port {port}. Set another `lan_port` under [server]",
                port = self.port
            )
        })?;
        self.port = listeners.port;
        let listeners = Arc::new(Mutex::new(listeners));
        tokio::spawn(watch_interfaces(listeners.clone()));
        self.listeners = Some(listeners);
        Ok(())
    }

    /// The URLs for a phone, or only the loopback URL if the computer is on no private network.
    pub fn addresses(&self) -> Vec<Address> {
        let Some(mut listeners) = self.listeners.as_ref().map(|it| it.lock()) else { return Vec::new() };
        let interfaces = interfaces();
        // An address that can't be listened on is left out below.
        let _ = listeners.follow(&interfaces);
        let at = |ip: Ipv4Addr, reach| {
            Address::new(format!("https://{ip}:{}", self.port), reach, Some(listeners.fingerprint.clone()))
        };
        let served = for_a_phone(&interfaces).into_iter().filter(|ip| listeners.open.contains_key(ip));
        let found: Vec<_> = served.map(|ip| at(ip, Reach::Network)).collect();
        if found.is_empty() { vec![at(Ipv4Addr::LOCALHOST, Reach::Computer)] } else { found }
    }
}

impl Listeners {
    /// Closes the listeners of addresses that are gone, and opens the missing ones, going on after a failure.
    fn follow(&mut self, interfaces: &[Interface]) -> io::Result<()> {
        let wanted = to_listen_on(interfaces);
        self.open.retain(|ip, _| wanted.contains(ip));
        let mut outcome = Ok(());
        for ip in wanted {
            if !self.open.contains_key(&ip) {
                outcome = outcome.and(self.listen(ip));
            }
        }
        outcome
    }

    fn listen(&mut self, ip: Ipv4Addr) -> io::Result<()> {
        let socket = std::net::TcpListener::bind((ip, self.port))?;
        socket.set_nonblocking(true)?;
        // With port 0, the first listener picks the port for all the others.
        self.port = socket.local_addr()?.port();
        let accepting =
            accept(TcpListener::from_std(socket)?, Ingress::Lan, Some(self.tls.clone()), self.arrivals.clone());
        self.open.insert(ip, AbortOnDropHandle::new(tokio::spawn(accepting)));
        Ok(())
    }
}

async fn watch_interfaces(listeners: Arc<Mutex<Listeners>>) {
    let arrivals = listeners.lock().arrivals.clone();
    while tokio::time::timeout(POLL_INTERVAL, arrivals.closed()).await.is_err() {
        // An address that fails to bind is retried at the next poll.
        let _ = listeners.lock().follow(&interfaces());
    }
}

/// Whether `ip` is loopback or on a local network. 100.64.0.0/10 is not: a carrier's customers share it.
pub fn is_private(ip: IpAddr) -> bool {
    matches!(ip, IpAddr::V4(ip) if ip.is_private() || ip.is_link_local() || ip.is_loopback())
}

fn interfaces() -> Vec<Interface> {
    let up = if_addrs::get_if_addrs().unwrap_or_default().into_iter().filter(|it| it.is_oper_up());
    up.filter_map(|it| match &it.addr {
        IfAddr::V4(address) => Some(Interface { ip: address.ip, is_point_to_point: it.is_p2p(), name: it.name }),
        IfAddr::V6(_) => None,
    })
    .collect()
}

fn to_listen_on(interfaces: &[Interface]) -> Vec<Ipv4Addr> {
    let others = interfaces.iter().map(|it| it.ip).filter(|ip| is_private((*ip).into()) && !ip.is_loopback());
    [Ipv4Addr::LOCALHOST].into_iter().chain(others).collect()
}

/// The addresses that a phone on the same network may reach, the likeliest first.
fn for_a_phone(interfaces: &[Interface]) -> Vec<Ipv4Addr> {
    let is_virtual = |it: &Interface| it.is_point_to_point || VIRTUAL.iter().any(|prefix| it.name.starts_with(prefix));
    let mut found =
        Vec::from_iter(interfaces.iter().filter(|it| !is_virtual(it) && it.ip.is_private()).map(|it| it.ip));
    found.sort_by_key(|ip| ip.octets()[0] != 192);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn a_laptop() -> [Interface; 8] {
        [
            ("lo", "127.0.0.1"),
            ("docker0", "172.17.0.1"),
            ("utun3", "10.8.0.2"),
            ("en5", "169.254.3.3"),
            ("eth0", "203.0.113.9"),
            ("eth1", "10.0.0.4"),
            ("wwan0", "100.64.7.7"),
            ("wlan0", "192.168.0.7"),
        ]
        .map(|(name, ip)| Interface { name: name.into(), ip: ip.parse().unwrap(), is_point_to_point: false })
    }

    fn spelled(addresses: Vec<Ipv4Addr>) -> String {
        Vec::from_iter(addresses.iter().map(Ipv4Addr::to_string)).join(" ")
    }

    #[test]
    fn a_phone_is_given_the_wifi_address_first_and_no_public_one() {
        assert_eq!(spelled(for_a_phone(&a_laptop())), "192.168.0.7 10.0.0.4");
    }

    #[test]
    fn only_private_addresses_are_listened_on() {
        assert_eq!(
            spelled(to_listen_on(&a_laptop())),
            "127.0.0.1 172.17.0.1 10.8.0.2 169.254.3.3 10.0.0.4 192.168.0.7"
        );
    }

    #[test]
    fn only_a_private_peer_is_served() {
        for (expected, peers) in [
            (true, &["10.255.0.1", "172.16.0.1", "172.31.255.254", "192.168.1.2", "169.254.0.9", "127.0.0.1"][..]),
            (
                false,
                &["203.0.113.9", "172.15.0.1", "172.32.0.1", "192.169.0.1", "100.64.0.1", "0.0.0.0", "2001:db8::1"],
            ),
        ] {
            peers.iter().for_each(|peer| assert_eq!(is_private(peer.parse().unwrap()), expected, "{peer}"));
        }
    }
}
