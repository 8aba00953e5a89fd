//! `longleash restart` and `longleash shutdown`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout};

use crate::agent::host::Hosts;
use crate::base::daemon_log::log;
use crate::config::{Config, Home, Secrets};
use crate::faces::cli::{output, sessions};
use crate::faces::client::Client;
use crate::faces::client::launch::{POLL, START_WITHIN};
use crate::faces::daemon;
use crate::faces::http::daemon::Restart;
use crate::platform;
use crate::store::sessions::Session;

/// Long enough to type a password for each secret. If nobody is at the computer, the restart continues after this.
const KEYCHAIN_TIMEOUT: Duration = Duration::from_mins(2);

#[derive(clap::Args)]
pub struct InterruptArgs {
    /// Don't ask before interrupting a running turn
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(clap::Args)]
pub struct Args {
    /// Wait until no turn is running or waiting
    #[arg(long)]
    when_idle: bool,
    /// Has no effect, since a restart interrupts nothing
    #[arg(long = "yes", short, hide = true)]
    yes: bool,
}

/// The one field of `DaemonInfo` that is needed here. The others may not parse if the daemon is another version.
#[derive(Deserialize)]
struct BusySessions {
    busy: Vec<Session>,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    Config::load(client.home.config_file()).context("A new daemon couldn't start, so nothing was changed")?;
    ask_keychain(&client.home).await;
    let Some(old) = client.running().await else { return client.ensure_daemon().await };
    let busy = busy(client).await?;
    if args.when_idle && !busy.is_empty() {
        let table = sessions::table(&busy);
        output::line(&format!("The daemon restarts once these are done, even if you stop waiting:\n{table}"))?;
    }
    let request = Restart { program: platform::own_program()?.into(), when_idle: args.when_idle };
    client.post::<()>("/v1/daemon/restart", &request).await?;

    let mut deadline = Instant::now() + START_WITHIN;
    loop {
        match client.contact() {
            Some(new) if new.token != old.token => {
                return output::line(&format!("Restarted as version {}.", new.version));
            }
            Some(_) if args.when_idle => {
                Config::load(client.home.config_file()).context("The daemon won't restart unless this is mended")?;
                deadline = Instant::now() + START_WITHIN;
            }
            _ => {}
        }
        if platform::identify(old.pid).is_none() || Instant::now() > deadline {
            bail!("The new daemon didn't start. Run `longleash serve` to see why.");
        }
        sleep(4 * POLL).await;
    }
}

/// Reads the secrets once, so that any keychain prompt appears while the user is here, not when a phone starts an
/// agent. macOS prompts before a new build reads what an older one stored, and any locked keyring prompts too.
pub async fn ask_keychain(home: &Home) {
    let secrets = Secrets::of(home);
    let mut reading = tokio::task::spawn_blocking(move || secrets.withheld());
    let answer = match timeout(Duration::from_secs(1), &mut reading).await {
        Err(_) => {
            log("Waiting for the keychain. If it asks, choose Always Allow, so that the daemon can read your secrets.");
            timeout(KEYCHAIN_TIMEOUT, reading).await
        }
        answer => answer,
    };
    let problem = match answer.map(|joined| joined?) {
        Ok(Ok(names)) if names.is_empty() => return,
        Ok(Ok(names)) => format!("The keychain did not hand over these secrets: {}.", names.join(", ")),
        Ok(Err(error)) => return log(format_args!("Can't read your secrets: {error:#}")),
        Err(_) => "The keychain did not answer.".into(),
    };
    log(format_args!("{problem} What needs them may not start. Unlock it at this computer, and run this again."));
}

pub async fn shutdown(client: &Client, consent: InterruptArgs) -> Result<()> {
    if client.running().await.is_none() {
        return output::line(&match end_agents_left(&client.home).await {
            0 => "No daemon is running.".into(),
            count => format!(
                "No daemon is running. Agents that the last one left running, and that have now ended: {count}."
            ),
        });
    }
    confirm_interrupting(&busy(client).await?, &consent)?;
    end_daemon(client).await?;
    output::line("The daemon has ended.")
}

/// Ends the agents that outlived a killed daemon. While a daemon holds the lock, they are its own.
pub async fn end_agents_left(home: &Home) -> usize {
    let Ok(_lock) = daemon::claim(home) else { return 0 };
    Hosts(home.hosts_folder()).end_all().await
}

pub async fn busy(client: &Client) -> Result<Vec<Session>> {
    Ok(client.get::<BusySessions>("/v1/daemon").await?.busy)
}

pub async fn end_daemon(client: &Client) -> Result<()> {
    let Some(daemon) = client.contact() else { return Ok(()) };
    client.post::<()>("/v1/daemon/shutdown", &()).await?;
    let deadline = Instant::now() + START_WITHIN;
    while platform::identify(daemon.pid).is_some() {
        ensure!(Instant::now() < deadline, "The daemon (pid {}) is still running.", daemon.pid);
        sleep(POLL).await;
    }
    Ok(())
}

fn confirm_interrupting(busy: &[Session], consent: &InterruptArgs) -> Result<()> {
    if busy.is_empty() {
        return Ok(());
    }
    output::line(&format!("This cuts the turns of:\n{}", sessions::table(busy)))?;
    ensure!(consent.yes || !output::is_interactive() || output::confirm("Go on?")?, "Nothing was changed.");
    Ok(())
}
