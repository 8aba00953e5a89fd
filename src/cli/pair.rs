//! `longleash pair`.

use anstyle::{Ansi256Color, Color, Style};
use anyhow::{Result, ensure};

use super::launch::ensure_daemon;
use super::output::{self, BOLD, Format};
use crate::api::daemon::DaemonInfo;
use crate::api::devices::Pairing;
use crate::client::Client;
use crate::remote::Reach;
use crate::text::log;

const OTHER_WAYS: &str = "Run `longleash pair --lan` for a phone on this network, or set `public_url` under [server] \
    to the address of your own proxy or tunnel.";
/// In modules. Scanners need a light margin.
const MARGIN: usize = 2;
/// Whatever the terminal's theme.
const WHITE_ON_BLACK: Style =
    Style::new().fg_color(Some(Color::Ansi256(Ansi256Color(231)))).bg_color(Some(Color::Ansi256(Ansi256Color(16))));

#[derive(clap::Args)]
pub struct Args {
    /// Turn on HTTPS on the local network, and remember that
    #[arg(long)]
    lan: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    ensure_daemon(client).await?;
    let info: DaemonInfo = client.get("/v1/daemon").await?;
    let is_reachable = info.addresses.iter().any(|address| address.reach != Reach::Computer);
    if args.lan || !is_reachable && !args.format.json && agrees_to_lan()? {
        client.post::<DaemonInfo>("/v1/daemon/lan", &()).await?;
        log(format_args!("Saved `lan = true` in {}.", client.home.config_file().display()));
    }

    let pairing: Pairing = client.post("/v1/pairings", &()).await?;
    if args.format.json {
        if pairing.reach == Reach::Computer {
            log(format_args!("This URL works only on this computer. {OTHER_WAYS}"));
        }
        return output::json(&pairing);
    }
    let Some(qr) = &pairing.qr else {
        anyhow::bail!(
            "This computer has no network address that a phone could reach. Connect it to the phone's network."
        );
    };
    let address = pairing.url.split("/#").next().unwrap_or_default();
    let reach = match pairing.reach {
        Reach::Anywhere => "This address works away from home, while your proxy or tunnel runs.",
        _ => "This address works only on this network, not away from home. For that, set `public_url` under [server].",
    };
    let warning = pairing.fingerprint.map(|fingerprint| {
        format!("\nThe phone will warn about the certificate. Go on only if its SHA-256 fingerprint is:\n{fingerprint}")
    });
    output::line(&format!(
        "{}\nScan this with the phone, or open {BOLD}{address}{BOLD:#} there and type {BOLD}{}{BOLD:#}\n\
         The code works once, for 10 minutes. A paired phone can run commands on this computer.\n\n{reach}{}",
        draw(qr),
        pairing.short_code,
        warning.unwrap_or_default()
    ))
}

fn agrees_to_lan() -> Result<bool> {
    let problem = "The daemon listens only on this computer, so no phone can reach it.";
    let question = format!("{problem}\nAlso serve HTTPS on the local network, from now on?");
    ensure!(output::is_interactive(), "{problem} {OTHER_WAYS}");
    ensure!(output::confirm(&question)?, "Nothing was changed. {OTHER_WAYS}");
    Ok(true)
}

/// Two rows of modules to a line of text, with the light ones drawn.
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
