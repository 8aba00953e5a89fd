//! A launchd agent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use tokio::time::{Instant, sleep};

use super::{Service, ServiceDefinition};
use crate::platform::tool::{SystemTool, TIMEOUT};

const BEFORE_PROGRAM: &str = "<key>ProgramArguments</key><array><string>";

pub struct LaunchAgent {
    launchctl: SystemTool,
    label: String,
    /// launchd's name for the user's desktop session.
    domain: String,
    target: String,
    file: PathBuf,
}

impl LaunchAgent {
    pub fn find(name: &str, user: &Path) -> Option<Self> {
        let (label, domain) = (format!("local.{name}"), format!("gui/{}", nix::unistd::getuid()));
        let (target, file) = (format!("{domain}/{label}"), user.join(format!("Library/LaunchAgents/{label}.plist")));
        Some(Self { launchctl: SystemTool::find("launchctl")?, label, domain, target, file })
    }

    /// The output of `launchctl print`, or `None` if the agent is not loaded.
    async fn description(&self) -> Option<String> {
        self.launchctl.run(&["print", &self.target]).await.ok()
    }
}

#[async_trait]
impl Service for LaunchAgent {
    fn manager(&self) -> &'static str {
        "launchd"
    }

    fn file(&self) -> &Path {
        &self.file
    }

    fn text(&self, ServiceDefinition { program, env, log_file }: &ServiceDefinition) -> String {
        let (label, program, log_file) = (&self.label, escaped(program), escaped(log_file));
        let env: String = env
            .iter()
            .map(|(name, value)| format!("    <key>{name}</key><string>{}</string>\n", escaped(value)))
            .collect();
        // When the daemon dies, launchd kills its process group. The agents' hosts each have their own, so they need no
        // `AbandonProcessGroup`. Any other `ProcessType` would throttle the agents' builds.
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  {BEFORE_PROGRAM}{program}</string><string>service</string><string>run</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{env}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key><string>Interactive</string>
  <key>ExitTimeOut</key><integer>30</integer>
  <key>StandardOutPath</key><string>{log_file}</string>
  <key>StandardErrorPath</key><string>{log_file}</string>
</dict>
</plist>
"#
        )
    }

    fn program_in(&self, text: &str) -> Option<String> {
        let (program, _) = text.split_once(BEFORE_PROGRAM)?.1.split_once('<')?;
        Some(program.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
    }

    async fn enable(&self) -> Result<()> {
        // launchd rereads the file only after an unload. That would stop a running daemon, so it is skipped then.
        if self.pid().await?.is_none() {
            self.disable().await?;
        }
        self.launchctl.run(&["enable", &self.target]).await.map(drop)
    }

    async fn start(&self) -> Result<()> {
        if self.description().await.is_none() {
            self.launchctl.run(&["bootstrap", &self.domain, &self.file.to_string_lossy()]).await?;
        }
        self.launchctl.run(&["kickstart", &self.target]).await.map(drop)
    }

    async fn disable(&self) -> Result<()> {
        if self.description().await.is_none() {
            return Ok(());
        }
        // `bootout` returns while the daemon is still ending, sometimes with the error "Operation now in progress".
        // Until the label is free, it can be neither started nor loaded again.
        let complaint = self.launchctl.run(&["bootout", &self.target]).await.err();
        let complaint = complaint.map(|it| format!(" {it:#}")).unwrap_or_default();
        let deadline = Instant::now() + TIMEOUT;
        while self.description().await.is_some() {
            ensure!(Instant::now() < deadline, "launchd has not unloaded {}. Try again.{complaint}", self.label);
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    async fn pid(&self) -> Result<Option<u32>> {
        let Some(description) = self.description().await else {
            return self.launchctl.run(&["print", &self.domain]).await.map(|_| None);
        };
        Ok(description.lines().find_map(|line| line.trim().strip_prefix("pid = ")?.parse().ok()))
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
