//! `longleash serve`, and `longleash` alone.

use std::io::IsTerminal;

use anyhow::{Result, ensure};

use crate::base::daemon_log::{self, log};
use crate::config::{Home, write_private};
use crate::faces::cli::output::{self, BOLD};
use crate::faces::client::{Client, launch};
use crate::faces::daemon::{Daemon, Flags};
use crate::faces::http::daemon::DaemonInfo;
use crate::faces::http::devices::Pairing;
use crate::network::{Address, Reach};
use crate::platform;

pub async fn run(home: Home, flags: Flags) -> Result<()> {
    bound_log(&home)?;
    start(home, flags).await?.run().await
}

/// Limits the log file's size if stderr goes there. A terminal or the journal limits its own.
pub fn bound_log(home: &Home) -> Result<()> {
    let file = home.log_file();
    if platform::is_stderr(&file) {
        daemon_log::redirect_to_file(&file)?;
    }
    Ok(())
}

pub async fn open_app(client: &Client, flags: Flags) -> Result<()> {
    if client.running().await.is_some() {
        ensure!(
            flags == Flags::default(),
            "A daemon is already running, so these flags can't apply. Run `longleash shutdown` first."
        );
        return sign_in(client).await;
    }
    if flags == Flags::default() && launch::try_service(client).await {
        return sign_in(client).await;
    }
    let daemon = start(client.home.clone(), flags).await?;
    if let Err(error) = sign_in(client).await {
        log(format_args!("Can't open the app: {error:#}"));
    }
    log("Ctrl-C ends the daemon and its agents. Closing this terminal does not; `longleash shutdown` does.");
    daemon.run().await
}

async fn start(home: Home, flags: Flags) -> Result<Daemon> {
    let daemon = Daemon::start(home.clone(), flags).await?;
    tokio::spawn(super::service::upgrade(home));
    log(format_args!("Longleash {} is running.\n{}", crate::base::VERSION, describe(&daemon.app.remote.addresses())));
    Ok(daemon)
}

pub fn describe(addresses: &[Address]) -> String {
    let line = |address: &Address| {
        let place = match address.reach {
            Reach::Anywhere => "From anywhere:   ",
            Reach::Network => "On this network: ",
            Reach::Computer => "On this computer:",
        };
        let caveat = if address.temporary { " (for trying out only: it changes at each restart)" } else { "" };
        format!("  {place} {}{caveat}\n", address.url)
    };
    let fingerprint = addresses.iter().find_map(|address| address.fingerprint.as_ref());
    let fingerprint = fingerprint.map(|print| format!("  Its certificate's SHA-256 fingerprint:\n  {print}\n"));
    addresses.iter().rev().map(line).chain(fingerprint).collect()
}

/// Opens the app with a pairing code. The code is passed in a private file, because any user can read a command line.
async fn sign_in(client: &Client) -> Result<()> {
    let info: DaemonInfo = client.get("/v1/daemon").await?;
    let url = &info.addresses[info.addresses.len() - 1].url;
    let pairing: Pairing = client.post("/v1/pairings", &()).await?;
    if platform::has_desktop() {
        let page = client.home.sign_in_page();
        let redirect =
            format!("<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={url}/#pair={}\">", pairing.code);
        write_private(&page, redirect.as_bytes())?;
        // Some browsers don't return until they are closed.
        std::thread::spawn(move || open::that(page));
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
    let code = match std::io::stdout().is_terminal() {
        true => format!("the code {BOLD}{}{BOLD:#}", pairing.short_code),
        false => "a code from `longleash pair --json`".into(),
    };
    output::line(&format!(
        "If the app doesn't open by itself, go to {url} and type {code}.\nTo add a phone, run: {BOLD}{} pair{BOLD:#}",
        own_name()
    ))
}

/// What to type to run this binary again, which after `cargo run` is not on the PATH.
fn own_name() -> String {
    let typed = std::env::args().next().unwrap_or_else(|| "longleash".into());
    shlex::try_quote(&typed).map_or_else(|_| "longleash".into(), Into::into)
}
