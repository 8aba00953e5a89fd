//! The addresses at which the daemon can be reached.

mod certificate;
pub mod check;
mod incoming;
mod lan;
pub mod relay;
mod tunnel;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
pub use incoming::{Arrival, Stream, Way, accept};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
pub use tunnel::{Plan, TunnelState};
use tunnel::{Surroundings, Tunnel};
use utoipa::ToSchema;

use crate::base::text::word;
use crate::config::{self, Config, EnvValue, Home, PublicUrl, RelayDomain, RelaySettings, TunnelKind};
use crate::process::Launcher;

/// Where an address works, the widest first.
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
    /// A phone can install the app and get push there.
    pub trusted: bool,
    /// It changes at each restart.
    pub temporary: bool,
    /// The SHA-256 of a self-signed certificate.
    #[schema(required)]
    pub fingerprint: Option<String>,
}

impl Address {
    fn new(url: String, reach: Reach, fingerprint: Option<String>) -> Self {
        let (trusted, temporary) =
            (url.starts_with("https:") && fingerprint.is_none(), url.ends_with(".trycloudflare.com"));
        Self { url, reach, trusted, temporary, fingerprint }
    }
}

/// A way in, as the user asks for it.
pub struct Wish {
    pub kind: Option<TunnelKind>,
    /// Of a Cloudflare tunnel.
    pub name: Option<String>,
    pub url: Option<PublicUrl>,
    /// This and the next stay as they are, where they are not given.
    pub relay: Option<RelayDomain>,
    /// The name of a secret.
    pub invitation: Option<String>,
}

pub struct Remote {
    pub loopback: SocketAddr,
    config: Arc<Config>,
    /// From a flag, which overrides the settings.
    public_url: Option<PublicUrl>,
    /// A way in was set up since the start, and takes the place of the flags.
    is_set_up: AtomicBool,
    lan: Mutex<lan::Lan>,
    pub tunnel: Tunnel,
}

impl Remote {
    /// Connections over the LAN and the relay go to `arrivals`.
    pub fn new(
        loopback: SocketAddr,
        config: Arc<Config>,
        public_url: Option<PublicUrl>,
        lan_port: u16,
        home: &Home,
        launcher: Arc<Launcher>,
        arrivals: mpsc::Sender<Arrival>,
    ) -> Self {
        let lan = Mutex::new(lan::Lan::new(lan_port, home.certificate(), arrivals.clone()));
        let tunnel =
            Tunnel::new(Surroundings { target: loopback, launcher, relay_folder: home.relay_folder(), arrivals });
        Self { loopback, config, public_url, is_set_up: AtomicBool::new(false), lan, tunnel }
    }

    pub fn serve_lan(&self) -> Result<()> {
        self.lan.lock().serve()
    }

    pub fn lan_port(&self) -> u16 {
        self.lan.lock().port
    }

    /// The tunnel's and the user's own. No other name is ever taken from a request.
    pub fn public_urls(&self) -> Vec<PublicUrl> {
        let learnt = self.tunnel.state().and_then(|state| state.url?.parse().ok());
        let mut urls: Vec<_> = learnt.into_iter().chain(self.own_url()).collect();
        urls.dedup();
        urls
    }

    pub fn flags_hold(&self) -> bool {
        !self.is_set_up.load(Ordering::Relaxed)
    }

    fn own_url(&self) -> Option<PublicUrl> {
        self.public_url
            .clone()
            .filter(|_| self.flags_hold())
            .or_else(|| self.config.current().server.public_url.clone())
    }

    /// That of the settings, unless a flag names a `kind`.
    pub fn planned_tunnel(&self, kind: Option<TunnelKind>) -> Result<Option<Plan>> {
        let settings = self.config.current();
        let (kind, name) = (kind.or(settings.server.tunnel), settings.server.tunnel_name.clone());
        self.plan(kind, name, self.own_url(), settings.relay.clone())
    }

    fn plan(
        &self,
        kind: Option<TunnelKind>,
        name: Option<String>,
        url: Option<PublicUrl>,
        relay: RelaySettings,
    ) -> Result<Option<Plan>> {
        let name = name.filter(|_| kind == Some(TunnelKind::Cloudflare));
        config::check_tunnel_name(name.as_deref(), url.is_some()).map_err(anyhow::Error::msg)?;
        let relay = Some(relay).filter(|_| kind == Some(TunnelKind::Relay));
        let port = self.config.current().server.tunnel_port.unwrap_or(443);
        Ok(kind.map(|kind| Plan { kind, port, named: name.zip(url), relay }))
    }

    /// Saves this way in, in place of the last, once it works.
    pub async fn set_up(&self, wish: Wish) -> Result<()> {
        let Wish { kind, name, url, relay: domain, invitation } = wish;
        let mut relay = self.config.current().relay.clone();
        let mut of_relay = Vec::new();
        if let Some(domain) = domain {
            of_relay.push(("domain", Some(domain.to_string().into())));
            relay.domain = Some(domain);
        }
        if let Some(secret) = invitation {
            of_relay.push(("invitation", Some(toml_edit::InlineTable::from_iter([("secret", &secret)]).into())));
            relay.invitation = Some(EnvValue::Secret { secret });
        }
        let plan = self.plan(kind, name.clone(), url.clone(), relay)?;
        // A quick tunnel can't be had back at its address, so it ends only for one that is known to work.
        if self.addresses().iter().any(|address| address.temporary)
            && (kind != Some(TunnelKind::Cloudflare) || name.is_some())
        {
            self.tunnel.try_beside(plan.clone()).await.map_err(anyhow::Error::msg)?;
        }
        let old = self.tunnel.switch_to(plan).await;
        let values = [("tunnel", kind.map(word)), ("tunnel_name", name), ("public_url", url.map(|url| url.origin))];
        let save = |()| {
            if !of_relay.is_empty() {
                config::set_keys(self.config.path(), "relay", &of_relay)?;
            }
            config::set_keys(self.config.path(), "server", &values.map(|(key, value)| (key, value.map(Into::into))))
        };
        let saved = self.tunnel.settled().await.map_err(anyhow::Error::msg).and_then(save);
        self.is_set_up.fetch_or(saved.is_ok(), Ordering::Relaxed);
        if saved.is_err() {
            self.tunnel.switch_to(old).await;
        }
        saved
    }

    /// The best for a phone comes first.
    pub fn addresses(&self) -> Vec<Address> {
        let public = self.public_urls().into_iter().map(|url| Address::new(url.origin, reach_of(&url.host), None));
        let lan = self.lan.lock().addresses();
        let mut addresses: Vec<_> = public.chain(lan).chain([self.local_address()]).collect();
        addresses.sort_by_key(|address| (address.reach, !address.trusted, address.temporary));
        addresses
    }

    /// By name where it can be: a browser keeps storage by host, and dev pages are at `localhost`.
    pub fn local_address(&self) -> Address {
        let url = match self.loopback.ip().to_string().as_str() {
            "127.0.0.1" | "::1" => format!("http://localhost:{}", self.loopback.port()),
            _ => format!("http://{}", self.loopback),
        };
        Address::new(url, Reach::Computer, None)
    }
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || ip_of(host).is_some_and(|ip| ip.is_loopback())
}

/// Browsers also keep every name below `localhost` on this computer.
pub fn is_local_name(host: &str) -> bool {
    is_loopback(host) || host.ends_with(".localhost")
}

/// Whether `host` is an address of this computer. A name could be made to point here by anyone.
pub fn is_own_address(host: &str) -> bool {
    let interfaces = || if_addrs::get_if_addrs().unwrap_or_default();
    ip_of(host).is_some_and(|ip| interfaces().iter().any(|interface| interface.ip() == ip))
}

fn ip_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn reach_of(host: &str) -> Reach {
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
