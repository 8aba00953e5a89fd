//! The user's own service manager: systemd or launchd.

mod launchd;
mod systemd;

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

/// What a service runs: `program service run`.
pub struct ServiceDefinition {
    pub program: String,
    pub env: Vec<(&'static str, String)>,
    /// Where the daemon's output goes under launchd, which keeps no log itself.
    pub log_file: String,
}

/// One service, installed or not.
#[async_trait]
pub trait Service: Send + Sync {
    fn manager(&self) -> &'static str;

    fn file(&self) -> &Path;

    /// What [`Self::file`] should hold.
    fn text(&self, definition: &ServiceDefinition) -> String;

    /// Extracts the program's path from the text of a service file.
    fn program_in(&self, text: &str) -> Option<String>;

    /// The text of an earlier release's service file, changed as this release needs it. `None` if it needs no change.
    fn upgraded(&self, _text: &str) -> Option<String> {
        None
    }

    /// Makes the manager read the file again, for a service that is running too.
    async fn reload(&self) -> Result<()> {
        Ok(())
    }

    /// Why a crash of the daemon would end its agents too, and how to mend that. `None` if it wouldn't.
    async fn threat_to_agents(&self) -> Option<String> {
        None
    }

    /// A command that shows the daemon's output, unless that goes to the log file.
    fn log_command(&self) -> Option<String> {
        None
    }

    /// Makes the manager read the file and start the service at each login. A running service is not interrupted.
    async fn enable(&self) -> Result<()>;

    /// Starts the service, unless it is already running.
    async fn start(&self) -> Result<()>;

    /// Stops the service and unregisters it from the manager.
    async fn disable(&self) -> Result<()>;

    /// The service's pid, if it is running. An error means that the manager can't be reached.
    async fn pid(&self) -> Result<Option<u32>>;

    /// Whether the service runs while the user is logged out. `None` if that is unknown, or is not a setting here.
    async fn lingers(&self) -> Option<bool> {
        None
    }

    /// The program that the installed service runs, or `None` if it is not installed.
    fn program(&self) -> Option<PathBuf> {
        self.program_in(&std::fs::read_to_string(self.file()).ok()?).map(Into::into)
    }
}

/// The service of that name, under whichever manager has its program on the `PATH`.
pub fn find(name: &str) -> Option<Box<dyn Service>> {
    let user = std::env::home_dir()?;
    match launchd::LaunchAgent::find(name, &user) {
        Some(agent) => Some(Box::new(agent)),
        None => Some(Box::new(systemd::Unit::find(name, &user)?)),
    }
}
