//! Holding off sleep, and telling a battery from mains power.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::time::timeout;

use super::tool::Tool;
use crate::base::text::headline;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const END_WITHIN: Duration = Duration::from_secs(1);

/// The system's own program, which holds off sleep while it runs `cat` on a pipe of ours. The pipe closes however
/// this process ends, and at an `exec` too.
pub struct Inhibitor {
    name: &'static str,
    child: Child,
    pipe: ChildStdin,
}

impl Inhibitor {
    /// Also says what falls short, if the system grants only a part.
    pub async fn take() -> Result<(Self, Option<String>)> {
        if let Some(caffeinate) = Tool::find_for_user("caffeinate").await {
            return Ok((Self::start(&caffeinate, &["-i"]).await?, None));
        }
        let wanted = if cfg!(target_os = "macos") { "caffeinate" } else { "systemd-inhibit" };
        let tool = Tool::find_for_user("systemd-inhibit")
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

    async fn start(tool: &Tool, flags: &[&str]) -> Result<Self> {
        let (name, mut command) = (tool.name, Command::new(&tool.path));
        super::detach(command.args(flags).arg("cat")).env("PATH", super::user_path().await);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = tokio::process::Command::from(command).kill_on_drop(true).spawn();
        let mut child = spawned.with_context(|| format!("`{name}` can't run"))?;
        let (mut pipe, mut echo) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let answer = async {
            // `cat` runs, and so echoes, only once sleep is held off.
            if pipe.write_u8(b'\n').await.is_ok() && echo.read_u8().await.is_ok() {
                return Ok(Self { name, child, pipe });
            }
            let output = child.wait_with_output().await?;
            let said = headline(&String::from_utf8_lossy(&output.stderr));
            bail!("`{name}` failed: {}", said.unwrap_or_else(|| output.status.to_string()))
        };
        timeout(ANSWER_WITHIN, answer).await.map_err(|_| anyhow!("`{name}` doesn't answer"))?
    }

    /// Resolves if something else ends it.
    pub async fn lost(&mut self) -> String {
        let _ = self.child.wait().await;
        format!("`{}` was ended", self.name)
    }

    pub async fn release(mut self) {
        drop(self.pipe);
        let _ = timeout(END_WITHIN, self.child.wait()).await;
    }
}

/// A computer that says nothing of a battery is on mains power.
pub async fn is_on_battery() -> bool {
    match Tool::find_for_user("pmset").await {
        Some(pmset) => pmset.run(&["-g", "ps"]).await.is_ok_and(|said| said.contains("'Battery Power'")),
        None => is_discharging(Path::new("/sys/class/power_supply")),
    }
}

fn is_discharging(supplies: &Path) -> bool {
    fs::read_dir(supplies).into_iter().flatten().flatten().any(|supply| {
        let says = |key, value| fs::read_to_string(supply.path().join(key)).is_ok_and(|text| text.trim() == value);
        // The scope `Device` is that of a mouse's battery.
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
