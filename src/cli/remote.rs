//! `longleash remote` and `longleash webhook-test`.

use anyhow::{Context, Result, bail, ensure};

use super::launch::ensure_daemon;
use super::output::{self, BOLD, Format};
use crate::api::daemon::{DaemonInfo, WayIn};
use crate::client::Client;
use crate::config::{PublicUrl, TunnelKind};
use crate::notify::Receipt;
use crate::remote::Address;
use crate::text::{log, printable};

const WAYS: &str = "\
How should your phone reach this computer away from home?

  1  Tailscale         Only your own devices. Nobody else can read the traffic. Needs Tailscale on the phone too.
  2  Tailscale Funnel  A public address. Nobody else can read the traffic. Needs nothing on the phone.
  3  Cloudflare        For trying out only: the address changes at each restart. Cloudflare can read everything.
  Or type the https:// address of a proxy or tunnel of your own. Whoever ends its TLS can read everything.
";
pub const TEMPORARY: &str = "This quick tunnel is for trying out only. Its address changes at each restart, and the phone \
    then loses its install, pairing and push. Cloudflare can read all its traffic.";

#[derive(clap::Args)]
pub struct Args {
    /// tailscale, tailscale-funnel, cloudflare, the URL of your own proxy, or off [default: ask]
    way: Option<String>,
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
        None => {
            bail!("{WAYS}\nName one: `longleash remote tailscale`, `tailscale-funnel`, `cloudflare` or `https://…`.")
        }
    };
    let info = set_up(client, &way, args.cloudflare_tunnel).await?;
    args.format.show(&info, |info| match &info.addresses[0] {
        _ if way == "off" => "The tunnel and the public URL are off.".into(),
        Address { url, temporary, trusted, .. } => {
            let caveat = match (temporary, trusted) {
                (true, _) => format!("{TEMPORARY}\n"),
                (_, false) => {
                    "Without HTTPS, anyone on the way can read tokens, and a phone gets no install or push.\n".into()
                }
                _ => String::new(),
            };
            format!(
                "Saved. The app is at {BOLD}{url}{BOLD:#}\n{caveat}To add a phone, run: {BOLD}longleash pair{BOLD:#}"
            )
        }
    })
}

/// The question that `pair` asks where no phone could reach the daemon. None means the local network.
pub fn ask_for_pairing() -> Result<Option<String>> {
    let way = output::ask(&format!(
        "{WAYS}\n  4  Only on this network, with a certificate warning and no notifications.\n\nWhich? "
    ))?;
    Ok(Some(way).filter(|way| way != "4"))
}

pub async fn set_up(client: &Client, way: &str, tunnel_name: Option<String>) -> Result<DaemonInfo> {
    let (tunnel, public_url) = match way {
        "1" | "tailscale" => (Some(TunnelKind::Tailscale), None),
        "2" | "tailscale-funnel" | "funnel" => (Some(TunnelKind::TailscaleFunnel), None),
        "3" | "cloudflare" => (Some(TunnelKind::Cloudflare), None),
        "off" => (None, None),
        "" => bail!("Nothing was changed."),
        url => {
            let url = url.parse::<PublicUrl>().ok().with_context(|| {
                format!("{url:?} is none of tailscale, tailscale-funnel, cloudflare, off, and an address such as https://me.example.")
            })?;
            (tunnel_name.as_ref().map(|_| TunnelKind::Cloudflare), Some(url.origin))
        }
    };
    ensure_daemon(client).await?;
    if tunnel.is_some() {
        log("Starting the tunnel…");
    }
    client.patient().post("/v1/daemon/remote", &WayIn { tunnel, public_url, tunnel_name }).await
}

pub async fn test_webhook(client: &Client) -> Result<()> {
    crate::config::Config::load(client.home.config_file())?;
    ensure_daemon(client).await?;
    let Receipt { ok, detail, .. } = client.patient().post("/v1/webhook/test", &()).await?;
    ensure!(ok, "{detail}");
    output::line(&printable(&detail))
}
