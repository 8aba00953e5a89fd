//! The user's own service manager: systemd or launchd.

mod launchd;
mod systemd;

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

/// What a service runs: `program service run`.
pub struct Definition {
    pub program: String,
    pub env: Vec<(&'static str, String)>,
    /// For a manager that keeps no log itself.
    pub log_file: String,
}

/// One service, installed or not.
#[async_trait]
pub trait Service: Send + Sync {
    fn manager(&self) -> &'static str;

    fn file(&self) -> &Path;

    /// What [`Self::file`] should hold.
    fn text(&self, definition: &Definition) -> String;

    /// The program that such a text names.
    fn program_in(&self, text: &str) -> Option<String>;

    /// A command that shows the daemon's output, unless that goes to the log file.
    fn log_command(&self) -> Option<String>;

    /// Has the manager read the file, and start the service at each login. A running one goes on.
    async fn enable(&self) -> Result<()>;

    /// Does nothing to a running one.
    async fn start(&self) -> Result<()>;

    /// Ends it, and has the manager forget it.
    async fn disable(&self) -> Result<()>;

    /// Its process, if it runs. An error means that the manager can't be reached.
    async fn pid(&self) -> Result<Option<u32>>;

    /// Whether it runs while the user is logged out, where that can be chosen and is known.
    async fn lingers(&self) -> Option<bool>;

    /// Nothing if it is not installed.
    fn program(&self) -> Option<PathBuf> {
        self.program_in(&std::fs::read_to_string(self.file()).ok()?).map(Into::into)
    }
}

/// The service of that name, under whichever manager has its program on the `PATH`.
pub fn find(name: &str) -> Option<Box<dyn Service>> {
    let user = std::env::home_dir()?;
    match launchd::Agent::find(name, &user) {
        Some(agent) => Some(Box::new(agent)),
        None => Some(Box::new(systemd::Unit::find(name, &user)?)),
    }
}
