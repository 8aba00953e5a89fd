//! `longleash remote` and `longleash webhook-test`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::base::daemon_log::log;
use crate::base::text::printable;
use crate::config::{Config, PublicUrl, Secrets, TunnelKind};
use crate::faces::cli::output::{self, BOLD, Format};
use crate::faces::client::Client;
use crate::faces::http::daemon::{DaemonInfo, WayIn};
use crate::network::Address;
use crate::watchers::notify::Receipt;

const WAYS: &str = "\
How should your phone reach this computer away from home?

  1  Tailscale         Only your own devices. Nobody else can read the traffic. Needs Tailscale on the phone too.
  2  Tailscale Funnel  A public address. Nobody else can read the traffic. Needs nothing on the phone.
  3  Cloudflare        For trying out only: the address changes at each restart. Cloudflare can read everything.
  Or type `relay DOMAIN`, for a server that runs `longleash relay`. It needs no account, and can't read the traffic.
  Or type the https:// address of a proxy or tunnel of your own. Whoever ends its TLS can read everything.
";
pub const TEMPORARY: &str = "This quick tunnel is for trying out only. Its address changes at each restart, and the phone \
    then loses its install, pairing and push. Cloudflare can read all its traffic.";

#[derive(clap::Args)]
pub struct Args {
    /// tailscale, tailscale-funnel, cloudflare, relay, the URL of your own proxy, or off; caa prints the DNS record
    /// that guards a relayed name [default: ask]
    way: Option<String>,
    /// With relay: its domain [default: the last one]
    domain: Option<String>,
    /// With relay: the name of the secret that holds its invitation
    #[arg(long, value_name = "SECRET", requires = "way")]
    invitation: Option<String>,
    /// With a URL: run this Cloudflare tunnel of yours, which is routed to that address
    #[arg(long, value_name = "NAME", requires = "way")]
    cloudflare_tunnel: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let way = match args.way {
        Some(way) => way,
        None if output::is_interactive() => output::ask(&format!("{WAYS}\nWhich? "))?,
        None => bail!(
            "{WAYS}\nName one: `longleash remote tailscale`, `tailscale-funnel`, `cloudflare`, `relay DOMAIN` or `https://…`."
        ),
    };
    if way == "caa" {
        return caa(client, args.format).await;
    }
    let words = args.domain.map_or(way.clone(), |domain| format!("{way} {domain}"));
    let asked = way_in(&words, args.cloudflare_tunnel)?;
    if let Some(secret) = &args.invitation {
        ensure!(asked.tunnel == Some(TunnelKind::Relay), "Only a relay takes an invitation.");
        // The error doesn't quote the argument, which may be the invitation itself.
        let is_set = Secrets::of(&client.home).list()?.contains_key(secret);
        ensure!(
            is_set,
            "--invitation names a secret, and there is no such one. Store it with `longleash secret set NAME`."
        );
    }
    let info = open(client, WayIn { invitation: args.invitation, ..asked }).await?;
    args.format.show(&info, |info| match &info.addresses[0] {
        _ if way == "off" => "The tunnel and the public URL are off.".into(),
        Address { url, temporary, trusted, .. } => {
            let caveat = match (temporary, trusted) {
                (true, _) => format!("{TEMPORARY}\n"),
                (_, false) => {
                    "Without HTTPS, anyone on the way can read tokens, and a phone gets no install or push.\n".into()
                }
                _ if info.tunnel.as_ref().is_some_and(|tunnel| tunnel.kind == TunnelKind::Relay) => {
                    "The relay's operator could get a certificate for this name too. `longleash remote caa` says how to stop that.\n".into()
                }
                _ => String::new(),
            };
            format!(
                "Saved. The app is at {BOLD}{url}{BOLD:#}\n{caveat}To add a phone, run: {BOLD}longleash pair{BOLD:#}"
            )
        }
    })
}

/// Offers `pair` a remote address, and sets it up. Returns false if the user chooses the local network instead.
pub async fn offer_for_pairing(client: &Client) -> Result<bool> {
    let local = "4  Only on this network, with a certificate warning and no notifications.";
    match output::ask(&format!("{WAYS}\n  {local}\n\nWhich? "))?.as_str() {
        "4" => Ok(false),
        way => open(client, way_in(way, None)?).await.map(|_| true),
    }
}

fn way_in(way: &str, tunnel_name: Option<String>) -> Result<WayIn> {
    let (tunnel, public_url, relay) = match Vec::from_iter(way.split_whitespace())[..] {
        ["1" | "tailscale"] => (Some(TunnelKind::Tailscale), None, None),
        ["2" | "tailscale-funnel" | "funnel"] => (Some(TunnelKind::TailscaleFunnel), None, None),
        ["3" | "cloudflare"] => (Some(TunnelKind::Cloudflare), None, None),
        ["relay"] => (Some(TunnelKind::Relay), None, None),
        ["relay", domain] => (Some(TunnelKind::Relay), None, Some(domain.into())),
        ["off"] => (None, None, None),
        [] => bail!("Nothing was changed."),
        _ => {
            let url = way.parse::<PublicUrl>().ok().with_context(|| {
                format!("{way:?} is none of tailscale, tailscale-funnel, cloudflare, relay DOMAIN, off, and an address such as https://me.example.")
            })?;
            (tunnel_name.as_ref().map(|_| TunnelKind::Cloudflare), Some(url.origin), None)
        }
    };
    Ok(WayIn { tunnel, public_url, tunnel_name, relay, invitation: None })
}

async fn open(client: &Client, way: WayIn) -> Result<DaemonInfo> {
    let directory = Config::load(client.home.config_file())?.current().relay.acme_directory.clone();
    client.ensure_daemon().await?;
    match way.tunnel {
        Some(TunnelKind::Relay) => log(format_args!(
            "Dialling the relay. The certificate comes from {directory}, whose terms you accept by using it, and its name is published…"
        )),
        Some(_) => log("Starting the tunnel…"),
        None => {}
    }
    client.without_timeout().post("/v1/daemon/remote", &way).await
}

async fn caa(client: &Client, format: Format) -> Result<()> {
    let DaemonInfo { tunnel, .. } = client.get("/v1/daemon").await?;
    let certificate = tunnel.and_then(|tunnel| tunnel.certificate);
    let certificate =
        certificate.context("There is no certificate from a relay yet. Run `longleash remote relay DOMAIN`.")?;
    let record = certificate.caa.context("The certificate authority doesn't say what it is called in a CAA record.")?;
    format.show(&json!({"record": record}), |_| {
        format!(
            "Add this DNS record, and only this computer can get a certificate for its name:\n\n  {}\n\n\
             The wildcard record then no longer covers that name, so give it the relay's A and AAAA records too.\n\
             Whoever controls the DNS can still take the record away.",
            printable(&record)
        )
    })
}

pub async fn test_webhook(client: &Client) -> Result<()> {
    Config::load(client.home.config_file())?;
    client.ensure_daemon().await?;
    let Receipt { ok, detail, .. } = client.without_timeout().post("/v1/webhook/test", &()).await?;
    ensure!(ok, "{detail}");
    output::line(&printable(&detail))
}
