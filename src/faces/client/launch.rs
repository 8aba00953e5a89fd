//! Starting a daemon, by its service or in the background, for a command that needs one.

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
/// Time to end what a killed daemon left, and to upgrade a large database.
pub const START_WITHIN: Duration = Duration::from_secs(60);
const ASK_MANAGER_EVERY: Duration = Duration::from_millis(500);

pub async fn ensure_daemon(client: &Client) -> Result<()> {
    if client.running().await.is_some() {
        return Ok(());
    }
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
            // It may have lost a race to another command's daemon, which is about to answer.
            deadline = deadline.min(Instant::now() + Duration::from_secs(2));
        }
        if Instant::now() > deadline {
            let written = std::fs::read(home.log_file())?;
            // A log that was full has begun anew.
            let said = String::from_utf8_lossy(written.get(usize::try_from(earlier)?..).unwrap_or(&written));
            bail!("The daemon didn't start. {}", said.trim());
        }
        sleep(POLL).await;
    }
    log("Started the daemon in the background. `longleash shutdown` ends it.");
    Ok(())
}

/// `longleash serve`, with the login shell's environment. Not with ours: one project's variables would reach every agent.
pub async fn daemon_command(home: &Home) -> Result<Command> {
    let mut command = Command::new(platform::own_program()?);
    command.arg("serve").env_clear().envs(platform::login_environment().await).env_remove("LONGLEASH_HOME");
    // Whatever the profile says, it has to be the daemon of this home.
    command.envs(home.environment()).current_dir("/");
    Ok(command)
}

/// Starts the service if one is installed, as a daemon beside it would not come back from a crash. True if that worked.
pub async fn try_service(client: &Client) -> bool {
    let Some(service) = client.home.service().filter(|service| service.file().exists()) else { return false };
    let started = start_service(client, &*service).await;
    match &started {
        Ok(()) => log("Started the service."),
        Err(error) => log(format_args!("{error:#}\nGoing on without the service. See `longleash service status`.")),
    }
    started.is_ok()
}

/// Returns once the daemon answers.
pub async fn start_service(client: &Client, service: &dyn Service) -> Result<()> {
    service.start().await?;
    let (began, mut asked) = (Instant::now(), Instant::now());
    while client.running().await.is_none() {
        if asked.elapsed() > ASK_MANAGER_EVERY {
            let is_starting = began.elapsed() < START_WITHIN && service.pid().await?.is_some();
            if !is_starting {
                let obstacle = obstacle(&client.home).await.map(|it| it + "\n").unwrap_or_default();
                bail!("The service didn't start. {obstacle}Its log: {}", service_log(&client.home, service));
            }
            asked = Instant::now();
        }
        sleep(POLL).await;
    }
    Ok(())
}

/// What would keep a daemon from starting, where none runs.
pub async fn obstacle(home: &Home) -> Option<String> {
    let binding = async { Config::load(home.config_file())?.current().server.listen.bind().await };
    binding.await.err().map(|error| format!("{error:#}"))
}

/// A file, or a command.
pub fn service_log(home: &Home, service: &dyn Service) -> String {
    service.log_command().unwrap_or_else(|| home.log_file().display().to_string())
}
