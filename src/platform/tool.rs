//! The system's own programs, such as `systemctl`.

use std::env;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::base::text::{headline, shell_line};

/// Longer than a service is given to stop.
pub const PATIENCE: Duration = Duration::from_secs(45);

pub struct Tool {
    pub name: &'static str,
    pub path: PathBuf,
}

impl Tool {
    /// On this process's `PATH`, and nowhere else.
    pub fn find(name: &'static str) -> Option<Self> {
        super::on_path(name, &env::var_os("PATH")?).map(|path| Self { name, path })
    }

    /// For the daemon, whose own `PATH` may be that of an editor or a service manager.
    pub async fn find_for_user(name: &'static str) -> Option<Self> {
        super::on_path(name, super::user_path().await).map(|path| Self { name, path })
    }

    /// Gives what it printed. An error has the command and its complaint.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        let line = shell_line([self.name].iter().chain(args).copied());
        let mut command = tokio::process::Command::new(&self.path);
        super::restore_file_limit(command.as_std_mut());
        let running = command.args(args).stdin(Stdio::null()).kill_on_drop(true).output();
        let ran = tokio::time::timeout(PATIENCE, running).await.with_context(|| format!("`{line}` doesn't answer"))?;
        let output = ran.with_context(|| format!("`{line}` can't run"))?;
        if !output.status.success() {
            let said = headline(&String::from_utf8_lossy(&output.stderr));
            bail!("`{line}` failed: {}", said.unwrap_or_else(|| output.status.to_string()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
