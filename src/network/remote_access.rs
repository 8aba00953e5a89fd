//! The daemon's remote access: running the LAN listener and the tunnel, and listing the addresses that they give.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::address::{Address, Reach, reach_of};
use super::tunnel::{Tunnel, TunnelConfig, TunnelContext};
use super::{NewConnection, lan};
use crate::base::text::word;
use crate::config::{self, Config, EnvValue, Home, PublicUrl, RelayDomain, RelaySettings, TunnelKind};
use crate::process::Launcher;

/// The user's request to change how the daemon is reached.
pub struct RemoteSetup {
    pub kind: Option<TunnelKind>,
    /// The name of a Cloudflare tunnel.
    pub name: Option<String>,
    pub url: Option<PublicUrl>,
    /// `None` keeps the saved relay.
    pub relay: Option<RelayDomain>,
    /// The name of the secret that holds the relay's invitation. `None` keeps the saved one.
    pub invitation: Option<String>,
}

pub struct RemoteAccess {
    pub loopback: SocketAddr,
    config: Arc<Config>,
    /// From a flag, which overrides the settings.
    public_url: Option<PublicUrl>,
    /// Whether `set_up` has succeeded since the daemon started. Its settings then override the flags.
    is_set_up: AtomicBool,
    lan: Mutex<lan::Lan>,
    pub tunnel: Tunnel,
}

impl RemoteAccess {
    /// Connections over the LAN and the relay go to `arrivals`.
    pub fn new(
        loopback: SocketAddr,
        config: Arc<Config>,
        public_url: Option<PublicUrl>,
        lan_port: u16,
        home: &Home,
        launcher: Arc<Launcher>,
        arrivals: mpsc::Sender<NewConnection>,
    ) -> Self {
        let lan = Mutex::new(lan::Lan::new(lan_port, home.certificate(), arrivals.clone()));
        let tunnel =
            Tunnel::new(TunnelContext { target: loopback, launcher, relay_folder: home.relay_folder(), arrivals });
        Self { loopback, config, public_url, is_set_up: AtomicBool::new(false), lan, tunnel }
    }

    pub fn serve_lan(&self) -> Result<()> {
        self.lan.lock().serve()
    }

    pub fn lan_port(&self) -> u16 {
        self.lan.lock().port
    }

    /// The tunnel's URL and the configured `public_url`. A request's `Host` never adds to these.
    pub fn public_urls(&self) -> Vec<PublicUrl> {
        let of_tunnel = self.tunnel.state().and_then(|state| state.url?.parse().ok());
        let mut urls: Vec<_> = of_tunnel.into_iter().chain(self.own_url()).collect();
        urls.dedup();
        urls
    }

    pub fn flags_hold(&self) -> bool {
        !self.is_set_up.load(Ordering::Relaxed)
    }

    fn own_url(&self) -> Option<PublicUrl> {
        let from_flag = self.public_url.clone().filter(|_| self.flags_hold());
        from_flag.or_else(|| self.config.current().server.public_url.clone())
    }

    /// The tunnel that the settings describe. `kind` comes from a flag, and overrides theirs.
    pub fn planned_tunnel(&self, kind: Option<TunnelKind>) -> Result<Option<TunnelConfig>> {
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
    ) -> Result<Option<TunnelConfig>> {
        let name = name.filter(|_| kind == Some(TunnelKind::Cloudflare));
        config::check_tunnel_name(name.as_deref(), url.is_some()).map_err(anyhow::Error::msg)?;
        let relay = Some(relay).filter(|_| kind == Some(TunnelKind::Relay));
        let port = self.config.current().server.tunnel_port.unwrap_or(443);
        Ok(kind.map(|kind| TunnelConfig { kind, port, named: name.zip(url), relay }))
    }

    /// Switches to the requested tunnel and saves it. If that fails, the previous tunnel is restored.
    pub async fn set_up(&self, wish: RemoteSetup) -> Result<()> {
        let RemoteSetup { kind, name, url, relay: domain, invitation } = wish;
        let mut relay = self.config.current().relay.clone();
        let mut relay_keys = Vec::new();
        if let Some(domain) = domain {
            relay_keys.push(("domain", Some(domain.to_string().into())));
            relay.domain = Some(domain);
        }
        if let Some(secret) = invitation {
            relay_keys.push(("invitation", Some(toml_edit::InlineTable::from_iter([("secret", &secret)]).into())));
            relay.invitation = Some(EnvValue::Secret { secret });
        }
        let plan = self.plan(kind, name.clone(), url.clone(), relay)?;
        // A stopped quick tunnel loses its address for good, so its replacement is tried first.
        if self.addresses().iter().any(|address| address.temporary)
            && (kind != Some(TunnelKind::Cloudflare) || name.is_some())
        {
            self.tunnel.try_alongside(plan.clone()).await.map_err(anyhow::Error::msg)?;
        }
        let old = self.tunnel.switch_to(plan).await;
        let values = [("tunnel", kind.map(word)), ("tunnel_name", name), ("public_url", url.map(|url| url.origin))];
        let save = |()| {
            if !relay_keys.is_empty() {
                config::set_keys(self.config.path(), "relay", &relay_keys)?;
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

    /// Every address of the daemon, with the best one for a phone first.
    pub fn addresses(&self) -> Vec<Address> {
        let public = self.public_urls().into_iter().map(|url| Address::new(url.origin, reach_of(&url.host), None));
        let lan = self.lan.lock().addresses();
        let mut addresses: Vec<_> = public.chain(lan).chain([self.local_address()]).collect();
        addresses.sort_by_key(|address| (address.reach, !address.trusted, address.temporary));
        addresses
    }

    /// Uses `localhost` if possible, because browsers keep storage by host and dev pages are served there.
    pub fn local_address(&self) -> Address {
        let url = match self.loopback.ip().to_string().as_str() {
            "127.0.0.1" | "::1" => format!("http://localhost:{}", self.loopback.port()),
            _ => format!("http://{}", self.loopback),
        };
        Address::new(url, Reach::Computer, None)
    }
}
