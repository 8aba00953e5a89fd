//! A systemd user unit.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

use super::{Definition, Service};
use crate::platform::desktop_config_folder;
use crate::platform::tool::Tool;

/// With it, a program that has moved is skipped and not tried again and again.
const PROGRAM_KEY: &str = "ConditionFileIsExecutable=";

pub struct Unit {
    systemctl: Tool,
    name: String,
    file: PathBuf,
}

impl Unit {
    pub fn find(name: &str, user: &Path) -> Option<Self> {
        let name = format!("{name}.service");
        let file = desktop_config_folder(user).join("systemd/user").join(&name);
        Some(Self { systemctl: Tool::find("systemctl")?, name, file })
    }

    async fn ask(&self, args: &[&str]) -> Result<String> {
        self.systemctl.run(&[&["--user"], args].concat()).await
    }
}

#[async_trait]
impl Service for Unit {
    fn manager(&self) -> &'static str {
        "systemd"
    }

    fn file(&self) -> &Path {
        &self.file
    }

    fn text(&self, Definition { program, env, .. }: &Definition) -> String {
        // systemd takes these characters in an argument, but not in a program's path.
        let shell = if program.contains(['"', '\'', '\\', '$']) { r#"/bin/sh -c 'exec "$$0" "$$@"' "# } else { "" };
        let (path, command) = (program.replace('%', "%%"), quoted(&program.replace('$', "$$")));
        let env: String =
            env.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
        format!(
            "# `longleash service install` writes this anew. Make your own changes with `systemctl --user edit`.
[Unit]
Description=Longleash
{PROGRAM_KEY}{path}
StartLimitIntervalSec=120
StartLimitBurst=5

[Service]
ExecStart={shell}{command} service run
{env}SyslogIdentifier=longleash
Restart=on-failure
RestartSec=2
# The daemon ends its agents itself, and only what is left is killed.
KillMode=mixed
TimeoutStopSec=30
# A build that is killed for its memory doesn't take the daemon with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
"
        )
    }

    fn program_in(&self, text: &str) -> Option<String> {
        text.lines().find_map(|line| Some(line.strip_prefix(PROGRAM_KEY)?.replace("%%", "%")))
    }

    fn log_command(&self) -> Option<String> {
        Some(format!("journalctl --user -u {}", self.name))
    }

    async fn enable(&self) -> Result<()> {
        // By its path, as the manager may not share our XDG_CONFIG_HOME. This reloads the manager too.
        self.ask(&["enable", &self.file.to_string_lossy()]).await.map(drop)
    }

    async fn start(&self) -> Result<()> {
        // Lifts the start limit. It fails for a unit that isn't loaded, which has none to lift.
        let _ = self.ask(&["reset-failed", &self.name]).await;
        self.ask(&["start", &self.name]).await.map(drop)
    }

    async fn disable(&self) -> Result<()> {
        self.ask(&["disable", "--now", &self.name]).await.map(drop)
    }

    async fn pid(&self) -> Result<Option<u32>> {
        let pid = self.ask(&["show", "--property=MainPID", "--value", &self.name]).await?;
        Ok(pid.trim().parse().ok().filter(|pid| *pid != 0))
    }

    async fn lingers(&self) -> Option<bool> {
        let user = nix::unistd::getuid().to_string();
        let said = Tool::find("loginctl")?.run(&["show-user", "--property=Linger", "--value", &user]).await.ok()?;
        Some(said.trim() == "yes")
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
