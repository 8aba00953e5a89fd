//! `longleash status`, `restart` and `shutdown`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::serve;
use crate::base::daemon_log::log;
use crate::base::text::printable;
use crate::config::{Config, Home, Secrets};
use crate::doctor::CheckStatus;
use crate::faces::cli::access::public_addresses::{self, Finding};
use crate::faces::cli::output::{self, Format, RED};
use crate::faces::cli::sessions;
use crate::faces::client::Client;
use crate::faces::client::launch::{POLL, START_WITHIN, ensure_daemon};
use crate::faces::http::approvals::ApprovalList;
use crate::faces::http::daemon::{DaemonInfo, Restart};
use crate::platform;
use crate::store::sessions::Session;
use crate::watchers::awake::AwakeState;

/// Time to type a password for each secret. A restart with nobody at the computer goes on after it.
const KEYCHAIN_PATIENCE: Duration = Duration::from_mins(2);

#[derive(clap::Args)]
pub struct Consent {
    /// Don't ask before cutting a running turn
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(clap::Args)]
pub struct RestartArgs {
    /// Wait until no turn is running or waiting
    #[arg(long)]
    when_idle: bool,
    #[command(flatten)]
    consent: Consent,
}

/// As little as possible of `DaemonInfo`, since the daemon may be of another version.
#[derive(Deserialize)]
struct Work {
    busy: Vec<Session>,
}

pub async fn status(client: &Client, format: Format) -> Result<()> {
    if client.contact().is_none() {
        if format.json {
            output::json(&json!({"running": false}))?;
        }
        Config::load(client.home.config_file()).context("No daemon is running, and none can start")?;
    }
    let info: DaemonInfo = client.get("/v1/daemon").await?;
    let waiting = client.get::<ApprovalList>("/v1/approvals").await?.approvals.len();
    let mut report = serde_json::to_value(&info)?;
    (report["running"], report["approvals"]) = (true.into(), waiting.into());
    let checked = public_addresses::check_all(client, &info).await?;
    report["public"] = json!(checked);
    format.show(&report, |_| {
        let line = |Finding { status, detail }: Finding| match status {
            CheckStatus::Pass => format!("{}\n", printable(&detail)),
            _ => format!("{RED}{}{RED:#}\n", printable(&detail)),
        };
        let damage = info.store_error.clone().map(|detail| Finding { status: CheckStatus::Fail, detail });
        let public = String::from_iter(public_addresses::findings(&info, &checked).into_iter().chain(damage).map(line));
        let broken = info.config_error.as_deref().map(printable);
        format!(
            "Longleash {} is running (pid {}).\n{}Settings: {}\n{}Busy sessions: {}\nApprovals waiting: {waiting}\n{}",
            info.version,
            info.pid,
            serve::describe(&info.addresses) + &public,
            client.home.config_file().display(),
            broken
                .map(|error| format!("{RED}The last good settings are in force.{RED:#} {error}\n"))
                .unwrap_or_default(),
            info.busy.len(),
            describe_awake(&info.awake),
        )
    })
}

pub async fn restart(client: &Client, args: RestartArgs) -> Result<()> {
    Config::load(client.home.config_file()).context("A new daemon couldn't start, so nothing was changed")?;
    ask_keychain(&client.home).await;
    let Some(old) = client.running().await else { return ensure_daemon(client).await };
    let busy = busy(client).await?;
    if !args.when_idle {
        confirm_cutting(&busy, &args.consent)?;
    } else if !busy.is_empty() {
        output::line(&format!(
            "The daemon restarts once these are done, even if you stop waiting:\n{}",
            sessions::table(&busy)
        ))?;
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

/// macOS asks before a new build may read what an older one stored, and a locked keyring asks anywhere. This program
/// is the next daemon, so the question is raised now, while the user is here, and not when a phone starts an agent.
pub async fn ask_keychain(home: &Home) {
    let secrets = Secrets::of(home);
    let mut reading = tokio::task::spawn_blocking(move || secrets.withheld());
    let answer = match timeout(Duration::from_secs(1), &mut reading).await {
        Err(_) => {
            log("Waiting for the keychain. If it asks, choose Always Allow, so that the daemon can read your secrets.");
            timeout(KEYCHAIN_PATIENCE, reading).await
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

pub async fn shutdown(client: &Client, consent: Consent) -> Result<()> {
    if client.running().await.is_none() {
        return output::line("No daemon is running.");
    }
    confirm_cutting(&busy(client).await?, &consent)?;
    end_daemon(client).await?;
    output::line("The daemon has ended.")
}

pub async fn busy(client: &Client) -> Result<Vec<Session>> {
    Ok(client.get::<Work>("/v1/daemon").await?.busy)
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

fn describe_awake(awake: &AwakeState) -> String {
    match (awake.enabled, awake.held, awake.problem.as_deref().map(printable)) {
        (false, ..) => "The computer is not being kept awake: that is turned off under [awake].".into(),
        (_, true, None) => "The computer is being kept awake.".into(),
        (_, true, Some(shortfall)) => format!("The computer is being kept awake, but {shortfall}"),
        (_, false, None) => "The computer may sleep until the next turn.".into(),
        (_, false, Some(problem)) => format!("{RED}The computer is not being kept awake:{RED:#} {problem}"),
    }
}

fn confirm_cutting(busy: &[Session], consent: &Consent) -> Result<()> {
    if busy.is_empty() {
        return Ok(());
    }
    output::line(&format!("This cuts the turns of:\n{}", sessions::table(busy)))?;
    ensure!(consent.yes || !output::is_interactive() || output::confirm("Go on?")?, "Nothing was changed.");
    Ok(())
}
