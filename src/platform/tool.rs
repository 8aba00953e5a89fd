//! The system's own programs, such as `systemctl`.

use std::env;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::base::text::{headline, shell_line};

/// Longer than the 30 seconds that the service manager gives the daemon to stop.
pub const TIMEOUT: Duration = Duration::from_secs(45);

pub struct SystemTool {
    pub name: &'static str,
    pub path: PathBuf,
}

impl SystemTool {
    /// Searches only this process's `PATH`.
    pub fn find(name: &'static str) -> Option<Self> {
        super::on_path(name, &env::var_os("PATH")?).map(|path| Self { name, path })
    }

    /// Also searches the login shell's `PATH`, because the daemon's may come from an editor or a service manager.
    pub async fn find_for_user(name: &'static str) -> Option<Self> {
        super::on_path(name, super::user_path().await).map(|path| Self { name, path })
    }

    /// Runs the tool and returns its stdout. An error quotes the command line and the reason for the failure.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        let line = shell_line([self.name].iter().chain(args).copied());
        let mut command = tokio::process::Command::new(&self.path);
        super::restore_file_limit(command.as_std_mut());
        let running = command.args(args).stdin(Stdio::null()).kill_on_drop(true).output();
        let ran = tokio::time::timeout(TIMEOUT, running).await.with_context(|| format!("`{line}` doesn't answer"))?;
        let output = ran.with_context(|| format!("`{line}` can't run"))?;
        ensure!(output.status.success(), "`{line}` failed: {}", failure_reason(&output));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

pub fn failure_reason(output: &Output) -> String {
    headline(&String::from_utf8_lossy(&output.stderr)).unwrap_or_else(|| output.status.to_string())
}
