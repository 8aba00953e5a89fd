//! `longleash service`: the daemon under the user's service manager.

use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::restart::{self, InterruptArgs};
use super::serve;
use crate::base::daemon_log::log;
use crate::base::text::printable;
use crate::config::{Config, Home, write_private};
use crate::faces::cli::output::{self, Format, RED};
use crate::faces::cli::sessions;
use crate::faces::client::{Client, launch};
use crate::faces::daemon;
use crate::platform;
use crate::platform::service::{Service, ServiceDefinition};

/// The variables that the login shell needs to set up the rest. No other is saved, because any could hold a key.
const SAVED_VARIABLES: [&str; 6] = ["SHELL", "PATH", "LANG", "LC_ALL", "XDG_DATA_HOME", "XDG_CACHE_HOME"];
const TOOK_OVER: &str =
    "Ended the daemon that was running. The service follows config.toml, and has none of its flags.";
const LINGER: &str = "It ends when you log out. To have it run from boot on, run `loginctl enable-linger`.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the daemon now, at each login, and after a crash
    Install(InterruptArgs),
    /// End the service and remove it; sessions and settings stay
    Uninstall(InterruptArgs),
    /// Show whether the service is installed and runs, and why not
    Status(Format),
    /// Run as the service
    #[command(hide = true)]
    Run,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ServiceReport {
    installed: bool,
    running: bool,
    pid: Option<u32>,
    manager: Option<&'static str>,
    file: Option<String>,
    program: Option<String>,
    lingers: Option<bool>,
    log: Option<String>,
    problem: Option<String>,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let service = client.home.service().context(
        "Neither `systemctl` nor `launchctl` is on the PATH. Have your own service manager run `longleash service run`.",
    );
    match command {
        Command::Install(consent) => install(client, &*service?, &consent).await,
        Command::Uninstall(consent) => uninstall(client, &*service?, &consent).await,
        Command::Status(format) => {
            let report = match service {
                Ok(service) => examine(client, &*service).await,
                Err(error) => ServiceReport { problem: Some(error.to_string()), ..ServiceReport::default() },
            };
            format.show(&report, describe)
        }
        Command::Run => become_daemon(&client.home).await,
    }
}

async fn install(client: &Client, service: &dyn Service, consent: &InterruptArgs) -> Result<()> {
    let (home, file) = (&client.home, service.file());
    Config::load(home.config_file()).context("The daemon couldn't start, so nothing was installed")?;
    restart::ask_keychain(home).await;
    let text = service.text(&definition(home)?);
    let folder = file.with_file_name("");
    fs::create_dir_all(&folder).with_context(|| format!("Can't make {}", folder.display()))?;
    write_private(file, text.as_bytes())?;
    // Create the log first, because launchd would make it readable by other users.
    platform::open_private(&home.log_file())?;
    output::line(&printable(&format!("Wrote {}.", file.display())))?;
    if let Err(error) = service.enable().await {
        bail!(
            "{error:#}\nThe service is not enabled. Run this again in a login of your own, not under `su` or `sudo`, \
             on a computer that runs {}.",
            service.manager()
        );
    }

    let pid = service.pid().await?;
    let outcome = match client.running().await {
        Some(daemon) if Some(daemon.pid) == pid => {
            "The service was already running, and goes on. `longleash restart` replaces it with this binary."
        }
        Some(_) if !may_end(client, consent).await? => {
            "The service is installed, and the running daemon was left alone. Run this again once it is idle."
        }
        other => {
            if other.is_some() {
                restart::end_daemon(client).await?;
                output::line(TOOK_OVER)?;
            }
            launch::start_service(client, service).await?;
            "The service is running, and starts at each login."
        }
    };
    output::line(outcome)?;
    if service.lingers().await == Some(false) { output::line(LINGER) } else { Ok(()) }
}

/// Brings the file that an earlier release installed up to date, so that an upgrade needs no new `install`.
pub async fn upgrade(home: Home) {
    let Some(service) = home.service() else { return };
    let Ok(text) = fs::read_to_string(service.file()) else { return };
    let upgrading = async {
        let Some(text) = service.upgraded(&text) else { return Ok(()) };
        // A file that is a link, as into a repository of dotfiles, stays one.
        write_private(&service.file().canonicalize()?, text.as_bytes())?;
        service.reload().await
    };
    if let Err(error) = upgrading.await {
        log(format_args!("Can't update the service's file. {error:#}"));
    }
    service.threat_to_agents().await.into_iter().for_each(log);
}

fn definition(home: &Home) -> Result<ServiceDefinition> {
    let text = |what: &str, value: &std::ffi::OsStr| {
        let text = value.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned);
        text.with_context(|| format!("{what} is not UTF-8 or has a control character, so no service can hold it."))
    };
    let kept = SAVED_VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let env = kept.chain(home.environment());
    Ok(ServiceDefinition {
        program: text("This program's path", platform::own_program()?.as_os_str())?,
        env: env.map(|(name, value)| Ok((name, text(name, &value)?))).collect::<Result<_>>()?,
        log_file: text("The log's path", home.log_file().as_os_str())?,
    })
}

/// Whether the running daemon may be stopped: it is idle, or the user agrees.
async fn may_end(client: &Client, consent: &InterruptArgs) -> Result<bool> {
    let busy = restart::busy(client).await?;
    if busy.is_empty() {
        return Ok(true);
    }
    output::line(&format!("Ending the daemon cuts the turns of:\n{}", sessions::table(&busy)))?;
    Ok(consent.yes || output::is_interactive() && output::confirm("End it?")?)
}

async fn uninstall(client: &Client, service: &dyn Service, consent: &InterruptArgs) -> Result<()> {
    let file = service.file();
    if !file.exists() {
        return output::line("The service is not installed.");
    }
    match service.pid().await {
        Ok(pid) => {
            if client.running().await.is_some_and(|daemon| Some(daemon.pid) == pid) {
                ensure!(may_end(client, consent).await?, "Nothing was changed. Wait for them, or add --yes.");
            }
            service.disable().await?;
        }
        Err(error) => log(format_args!("{error:#}\nIf the service is running, `longleash shutdown` ends it.")),
    }
    restart::end_agents_left(&client.home).await;
    fs::remove_file(file).with_context(|| format!("Can't remove {}", file.display()))?;
    output::line("Removed the service. Your sessions and settings stay.")
}

async fn examine(client: &Client, service: &dyn Service) -> ServiceReport {
    let (manager, file) = (Some(service.manager()), Some(service.file().display().to_string()));
    if !service.file().exists() {
        return ServiceReport { manager, file, ..ServiceReport::default() };
    }
    let (program, asked) = (service.program(), service.pid().await);
    let pid = asked.as_ref().ok().copied().flatten();
    let problem = if let Some(gone) = program.as_ref().filter(|program| !platform::is_executable(program)) {
        Some(format!("Its program, {}, is gone. Run `longleash service install` again.", gone.display()))
    } else if let Err(error) = asked {
        Some(format!("{error:#}"))
    } else if pid.is_some() {
        service.threat_to_agents().await
    } else if let Some(other) = client.contact() {
        Some(format!("Another daemon runs (pid {}). `longleash service install` takes over from it.", other.pid))
    } else {
        launch::startup_problem(&client.home).await.map(|obstacle| format!("It can't start. {obstacle}"))
    };
    ServiceReport {
        installed: true,
        running: pid.is_some(),
        pid,
        manager,
        file,
        program: program.map(|program| program.display().to_string()),
        lingers: service.lingers().await,
        log: Some(launch::service_log(&client.home, service)),
        problem,
    }
}

fn describe(report: &ServiceReport) -> String {
    let state = match report.pid {
        Some(pid) => format!("The service is running (pid {pid})."),
        None if !report.installed => "The service is not installed. `longleash service install` sets it up.".into(),
        None if report.problem.is_some() => "The service is installed, and not running.".into(),
        None => "The service is installed, and not running. `longleash restart` starts it.".into(),
    };
    let facts = [("File:   ", &report.file), ("Program:", &report.program), ("Log:    ", &report.log)];
    let facts = facts.into_iter().filter(|_| report.installed);
    let facts = facts.filter_map(|(name, value)| Some(format!("  {name} {}", printable(value.as_ref()?))));
    let problem = report.problem.as_ref().map(|problem| format!("{RED}{}{RED:#}", printable(problem)));
    let linger = (report.lingers == Some(false)).then(|| LINGER.into());
    [state].into_iter().chain(facts).chain(problem).chain(linger).collect::<Vec<_>>().join("\n")
}

/// Replaces this process with the daemon. If retrying can't help, it exits with success instead, because service
/// managers restart the service after any other exit.
async fn become_daemon(home: &Home) -> Result<()> {
    serve::bound_log(home)?;
    if let Err(error) = Config::load(home.config_file()).and_then(|_| daemon::claim(home)) {
        log(format_args!("The service is not starting. {error:#}"));
        return Ok(());
    }
    Err(platform::replace_process(&mut launch::daemon_command(home).await?)).context("Can't start the daemon")
}
