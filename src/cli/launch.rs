//! Starting a daemon in the background, for a command that needs one.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};

use crate::client::Client;
use crate::config::Config;
use crate::platform;
use crate::text::log;

pub const POLL: Duration = Duration::from_millis(25);
/// Time to end what a killed daemon left, and to upgrade a large database.
pub const START_WITHIN: Duration = Duration::from_secs(60);

pub async fn ensure_daemon(client: &Client) -> Result<()> {
    if client.running().await.is_some() {
        return Ok(());
    }
    let home = &client.home;
    Config::load(home.config_file())?;
    let output = platform::open_private(&home.log_file())?;
    let earlier = output.metadata()?.len();
    let mut command = Command::new(std::env::current_exe()?);
    // Not our environment: one project's variables would reach every agent.
    command.arg("serve").env_clear().envs(platform::login_environment().await).env_remove("LONGLEASH_HOME");
    command.envs(home.single_folder().map(|folder| ("LONGLEASH_HOME", folder))).current_dir("/");
    let mut daemon =
        platform::detach(&mut command).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()?;

    let mut deadline = Instant::now() + START_WITHIN;
    while client.running().await.is_none() {
        if daemon.try_wait()?.is_some() {
            // It may have lost a race to another command's daemon, which is about to answer.
            deadline = deadline.min(Instant::now() + Duration::from_secs(2));
        }
        if Instant::now() > deadline {
            let written = std::fs::read(home.log_file())?;
            let said = String::from_utf8_lossy(written.get(usize::try_from(earlier)?..).unwrap_or_default());
            bail!("The daemon didn't start. {}", said.trim());
        }
        sleep(POLL).await;
    }
    log("Started the daemon in the background. `longleash shutdown` ends it.");
    Ok(())
}
