//! A launchd agent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use tokio::time::{Instant, sleep};

use super::{Definition, Service};
use crate::platform::tool::{PATIENCE, Tool};

const BEFORE_PROGRAM: &str = "<key>ProgramArguments</key><array><string>";

pub struct Agent {
    launchctl: Tool,
    label: String,
    /// The user's desktop session.
    domain: String,
    target: String,
    file: PathBuf,
}

impl Agent {
    pub fn find(name: &str, user: &Path) -> Option<Self> {
        let (label, domain) = (format!("local.{name}"), format!("gui/{}", nix::unistd::getuid()));
        let (target, file) = (format!("{domain}/{label}"), user.join(format!("Library/LaunchAgents/{label}.plist")));
        Some(Self { launchctl: Tool::find("launchctl")?, label, domain, target, file })
    }

    /// Nothing if it is not loaded.
    async fn description(&self) -> Option<String> {
        self.launchctl.run(&["print", &self.target]).await.ok()
    }
}

#[async_trait]
impl Service for Agent {
    fn manager(&self) -> &'static str {
        "launchd"
    }

    fn file(&self) -> &Path {
        &self.file
    }

    fn text(&self, Definition { program, env, log_file }: &Definition) -> String {
        let (label, program, log_file) = (&self.label, escaped(program), escaped(log_file));
        let env: String = env
            .iter()
            .map(|(name, value)| format!("    <key>{name}</key><string>{}</string>\n", escaped(value)))
            .collect();
        // Any other `ProcessType` would throttle the agents' builds.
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

    fn log_command(&self) -> Option<String> {
        None
    }

    async fn enable(&self) -> Result<()> {
        // launchd reads the file only as it loads it, and unloading would end a running daemon.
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
        let (complaint, deadline) =
            (complaint.map(|it| format!(" {it:#}")).unwrap_or_default(), Instant::now() + PATIENCE);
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

    async fn lingers(&self) -> Option<bool> {
        None
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
