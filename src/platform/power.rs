//! Preventing sleep, and detecting whether the computer runs on battery.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::time::timeout;

use super::tool::{SystemTool, failure_reason};

const START_TIMEOUT: Duration = Duration::from_secs(10);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// A `caffeinate` or `systemd-inhibit` process, which prevents sleep while its `cat` reads a pipe from the daemon.
/// The pipe closes on any exit or `exec` of the daemon, so an inhibitor is never left behind.
pub struct Inhibitor {
    name: &'static str,
    child: Child,
    pipe: ChildStdin,
}

impl Inhibitor {
    /// Also returns a warning for the user if the system prevents only some kinds of sleep.
    pub async fn take() -> Result<(Self, Option<String>)> {
        if let Some(caffeinate) = SystemTool::find_for_user("caffeinate").await {
            return Ok((Self::start(&caffeinate, &["-i"]).await?, None));
        }
        let wanted = if cfg!(target_os = "macos") { "caffeinate" } else { "systemd-inhibit" };
        let tool = SystemTool::find_for_user("systemd-inhibit")
            .await
            .with_context(|| format!("`{wanted}` is not on the daemon's PATH"))?;
        let flags = |what| [what, "--who=Longleash", "--why=An agent is at work, or may get a follow-up"];
        match Self::start(&tool, &flags("--what=idle:sleep")).await {
            Ok(whole) => Ok((whole, None)),
            // polkit grants `sleep` only to a user who is logged in at the computer.
            Err(refusal) => {
                let shortfall = format!("only idling is held off, and a desktop may still suspend it. {refusal:#}");
                Ok((Self::start(&tool, &flags("--what=idle")).await?, Some(shortfall)))
            }
        }
    }

    async fn start(tool: &SystemTool, flags: &[&str]) -> Result<Self> {
        let (name, mut command) = (tool.name, Command::new(&tool.path));
        super::detach(command.args(flags).arg("cat")).env("PATH", super::user_path().await);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = tokio::process::Command::from(command).kill_on_drop(true).spawn();
        let mut child = spawned.with_context(|| format!("`{name}` can't run"))?;
        let (mut pipe, mut echo) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let answer = async {
            // The tool starts `cat` only once sleep is inhibited, so an echo proves that it succeeded.
            if pipe.write_u8(b'\n').await.is_ok() && echo.read_u8().await.is_ok() {
                return Ok(Self { name, child, pipe });
            }
            bail!("`{name}` failed: {}", failure_reason(&child.wait_with_output().await?))
        };
        timeout(START_TIMEOUT, answer).await.map_err(|_| anyhow!("`{name}` doesn't answer"))?
    }

    /// Resolves with a message for the user if the process exits before it is released.
    pub async fn lost(&mut self) -> String {
        let _ = self.child.wait().await;
        format!("`{}` was ended", self.name)
    }

    pub async fn release(mut self) {
        drop(self.pipe);
        let _ = timeout(EXIT_TIMEOUT, self.child.wait()).await;
    }
}

/// A computer that reports no battery counts as being on mains power.
pub async fn is_on_battery() -> bool {
    match SystemTool::find_for_user("pmset").await {
        Some(pmset) => pmset.run(&["-g", "ps"]).await.is_ok_and(|said| said.contains("'Battery Power'")),
        None => is_discharging(Path::new("/sys/class/power_supply")),
    }
}

fn is_discharging(supplies: &Path) -> bool {
    fs::read_dir(supplies).into_iter().flatten().flatten().any(|supply| {
        let says = |key, value| fs::read_to_string(supply.path().join(key)).is_ok_and(|text| text.trim() == value);
        // A battery with the scope `Device` belongs to a peripheral, such as a mouse.
        says("status", "Discharging") && !says("scope", "Device")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_computers_own_battery_counts() {
        let supplies = tempfile::tempdir().unwrap();
        let after = |supply: &str, key: &str, value: &str| {
            fs::create_dir_all(supplies.path().join(supply)).unwrap();
            fs::write(supplies.path().join(supply).join(key), format!("{value}\n")).unwrap();
            is_discharging(supplies.path())
        };
        assert!(!after("mouse", "scope", "Device"));
        assert!(!after("mouse", "status", "Discharging"));
        assert!(!after("BAT0", "status", "Not charging"));
        assert!(after("BAT0", "status", "Discharging"));
    }
}
