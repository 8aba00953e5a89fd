//! `longleash pair`.

use anstyle::{Ansi256Color, Color, Style};
use anyhow::{Result, ensure};

use super::remote;
use crate::base::daemon_log::log;
use crate::base::text::printable;
use crate::faces::cli::output::{self, BOLD, Format};
use crate::faces::client::launch::POLL;
use crate::faces::client::{Client, segment};
use crate::faces::http::daemon::DaemonInfo;
use crate::faces::http::devices::Pairing;
use crate::network::Reach;

const OTHER_WAYS: &str =
    "Run `longleash remote` for an address that works anywhere, or `longleash pair --lan` for this network.";
/// The light margin that scanners need around a QR code, in modules (the squares of the code).
const MARGIN: usize = 2;
/// Fixed colours, so that the QR code scans with any terminal theme.
const WHITE_ON_BLACK: Style =
    Style::new().fg_color(Some(Color::Ansi256(Ansi256Color(231)))).bg_color(Some(Color::Ansi256(Ansi256Color(16))));

#[derive(clap::Args)]
pub struct Args {
    /// Turn on HTTPS on the local network, and remember that
    #[arg(long)]
    lan: bool,
    /// Add this computer to the app at that address, which another computer serves, and let that app call this one
    #[arg(long, value_name = "ORIGIN")]
    app: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let info = wait_for_tunnel(client).await?;
    let is_reachable = info.addresses.iter().any(|address| address.reach != Reach::Computer);
    let mut wants_lan = args.lan;
    if !wants_lan && !is_reachable && !args.format.json {
        let problem = "The daemon listens only on this computer, so no phone can reach it.";
        ensure!(output::is_interactive() && info.tunnel.is_none(), "{problem} {OTHER_WAYS}");
        output::line(problem)?;
        wants_lan = !remote::offer_for_pairing(client).await?;
    }
    if wants_lan {
        client.post::<DaemonInfo>("/v1/daemon/lan", &()).await?;
        log(format_args!("Saved `lan = true` in {}.", client.home.config_file().display()));
    }

    let other = args.app.as_deref().map(|app| format!("?app={}", segment(app))).unwrap_or_default();
    let pairing: Pairing = client.post(&format!("/v1/pairings{other}"), &()).await?;
    if args.format.json {
        if pairing.reach == Reach::Computer {
            log(format_args!("This URL works only on this computer. {OTHER_WAYS}"));
        }
        return output::json(&pairing);
    }
    let Some(qr) = &pairing.qr else {
        anyhow::bail!(
            "This computer has no private network address that a phone could reach. Connect it to the phone's network, \
             or run `longleash remote`."
        );
    };
    let address = &pairing.address;
    let reach = match pairing.reach {
        _ if pairing.temporary => remote::TEMPORARY,
        _ if args.app.is_some() && !pairing.trusted => {
            "Another computer's app can't use this address, as it has no trusted certificate. Run `longleash remote`."
        }
        Reach::Anywhere => "This address works away from home, while your proxy or tunnel runs.",
        _ => {
            "This address works only on this network, not away from home. For that, and for notifications, run `longleash remote`."
        }
    };
    let by_hand = match &args.app {
        Some(app) => format!("in the app at {} add the computer {BOLD}{address}{BOLD:#} with the code", printable(app)),
        None => format!("open {BOLD}{address}{BOLD:#} there and type"),
    };
    let warning = pairing.fingerprint.map(|fingerprint| {
        format!("\nThe phone will warn about the certificate. Go on only if its SHA-256 fingerprint is:\n{fingerprint}")
    });
    output::line(&format!(
        "{}\nScan this with the phone, or {by_hand} {BOLD}{}{BOLD:#}\n\
         The code works once, for 10 minutes. A paired phone can run commands on this computer.\n\n{reach}{}",
        draw(qr),
        pairing.short_code,
        warning.unwrap_or_default()
    ))
}

/// Waits until the tunnel is up or has failed. A daemon that has just started doesn't know its public address yet.
async fn wait_for_tunnel(client: &Client) -> Result<DaemonInfo> {
    loop {
        let info: DaemonInfo = client.get("/v1/daemon").await?;
        match info.tunnel.as_ref().filter(|tunnel| tunnel.url.is_none()).map(|tunnel| &tunnel.problem) {
            Some(None) => tokio::time::sleep(4 * POLL).await,
            down => {
                down.into_iter().flatten().for_each(|problem| log(format_args!("The tunnel is down: {problem}")));
                return Ok(info);
            }
        }
    }
}

/// Draws a QR code with two rows of modules on each line of text. The block characters are the light modules.
fn draw(rows: &[String]) -> String {
    let size = rows.len() + 2 * MARGIN;
    let is_dark = |x: usize, y: usize| {
        let module = || rows.get(y.checked_sub(MARGIN)?)?.as_bytes().get(x.checked_sub(MARGIN)?);
        module() == Some(&b'1')
    };
    let cell = |x, y| match (is_dark(x, y), is_dark(x, y + 1)) {
        (false, false) => '█',
        (false, true) => '▀',
        (true, false) => '▄',
        (true, true) => ' ',
    };
    let line = |y| format!("{WHITE_ON_BLACK}{}{WHITE_ON_BLACK:#}\n", (0..size).map(|x| cell(x, y)).collect::<String>());
    (0..size).step_by(2).map(line).collect()
}
