//! Starts the daemon for a command that needs it: as the service if one is installed, otherwise in the background.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::time::{Instant, sleep};

use super::Client;
use crate::base::daemon_log::log;
use crate::config::{Config, Home};
use crate::platform;
use crate::platform::service::Service;

pub const POLL: Duration = Duration::from_millis(25);
/// A new daemon may first have to stop the processes that a killed one left, and upgrade a large database.
pub const START_WITHIN: Duration = Duration::from_secs(60);
const ASK_MANAGER_EVERY: Duration = Duration::from_millis(500);

pub(super) async fn start_daemon(client: &Client) -> Result<()> {
    let home = &client.home;
    Config::load(home.config_file())?;
    if try_service(client).await {
        return Ok(());
    }
    let output = platform::open_private(&home.log_file())?;
    let earlier = output.metadata()?.len();
    let mut command = daemon_command(home).await?;
    platform::detach(&mut command).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    let mut daemon = command.spawn().with_context(|| {
        let program = command.get_program().display();
        format!("Can't start the daemon from {program}. If Longleash has moved, start this program again")
    })?;

    let mut deadline = Instant::now() + START_WITHIN;
    while client.running().await.is_none() {
        if daemon.try_wait()?.is_some() {
            // Our daemon may have exited because another command started one first, so wait briefly for that one.
            deadline = deadline.min(Instant::now() + Duration::from_secs(2));
        }
        if Instant::now() > deadline {
            let written = std::fs::read(home.log_file())?;
            // If the log filled up and was started again, `earlier` is past its end.
            let said = String::from_utf8_lossy(written.get(usize::try_from(earlier)?..).unwrap_or(&written));
            bail!("The daemon didn't start. {}", said.trim());
        }
        sleep(POLL).await;
    }
    log("Started the daemon in the background. `longleash shutdown` ends it.");
    Ok(())
}

/// `longleash serve` in the login shell's environment. Ours could leak one project's variables to every agent.
pub async fn daemon_command(home: &Home) -> Result<Command> {
    let mut command = Command::new(platform::own_program()?);
    command.arg("serve").env_clear().envs(platform::login_environment().await).env_remove("LONGLEASH_HOME");
    // The daemon must use this home, even if the shell profile names another.
    command.envs(home.environment()).current_dir("/");
    Ok(command)
}

/// Starts the service if one is installed, and returns whether that worked. The service is preferred because a daemon
/// started outside it is not restarted after a crash.
pub async fn try_service(client: &Client) -> bool {
    let Some(service) = client.home.service().filter(|service| service.file().exists()) else { return false };
    let started = start_service(client, &*service).await;
    match &started {
        Ok(()) => log("Started the service."),
        Err(error) => log(format_args!("{error:#}\nGoing on without the service. See `longleash service status`.")),
    }
    started.is_ok()
}

/// Starts the service, and waits until its daemon answers.
pub async fn start_service(client: &Client, service: &dyn Service) -> Result<()> {
    service.start().await?;
    let (began, mut asked) = (Instant::now(), Instant::now());
    while client.running().await.is_none() {
        if asked.elapsed() > ASK_MANAGER_EVERY {
            let is_starting = began.elapsed() < START_WITHIN && service.pid().await?.is_some();
            if !is_starting {
                let problem = startup_problem(&client.home).await.map(|it| it + "\n").unwrap_or_default();
                bail!("The service didn't start. {problem}Its log: {}", service_log(&client.home, service));
            }
            asked = Instant::now();
        }
        sleep(POLL).await;
    }
    Ok(())
}

/// Why a daemon could not start: broken settings, or an address that is in use. Call it only while no daemon runs.
pub async fn startup_problem(home: &Home) -> Option<String> {
    let binding = async { Config::load(home.config_file())?.current().server.listen.bind().await };
    binding.await.err().map(|error| format!("{error:#}"))
}

/// Where to read the service's log: a command that prints it, or a file's path.
pub fn service_log(home: &Home, service: &dyn Service) -> String {
    service.log_command().unwrap_or_else(|| home.log_file().display().to_string())
}
