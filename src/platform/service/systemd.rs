//! A systemd user unit.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

use super::{Service, ServiceDefinition};
use crate::platform::desktop_config_folder;
use crate::platform::tool::SystemTool;

/// This condition makes systemd skip the service if the program has moved, rather than retry it.
const PROGRAM_KEY: &str = "ConditionFileIsExecutable=";

/// What releases wrote in place of [`Unit::kill_settings`] before agents had hosts.
const OLD_KILL_MODE: &str = "# The daemon ends its agents itself, and only what is left is killed.\nKillMode=mixed\n";

pub struct Unit {
    systemctl: SystemTool,
    name: String,
    file: PathBuf,
}

impl Unit {
    pub fn find(name: &str, user: &Path) -> Option<Self> {
        let name = format!("{name}.service");
        let file = desktop_config_folder(user).join("systemd/user").join(&name);
        Some(Self { systemctl: SystemTool::find("systemctl")?, name, file })
    }

    async fn systemctl(&self, args: &[&str]) -> Result<String> {
        self.systemctl.run(&[&["--user"], args].concat()).await
    }

    /// No `KillMode` spares the agents after a crash and kills them at a stop, so a command does the latter. A daemon
    /// that a stop has killed was stuck ("timeout"), or had not started yet ("success killed").
    fn kill_settings(&self) -> String {
        format!(
            r#"# Agents outlive a crash of the daemon. At a stop it ends them, and if it can't, they are killed.
KillMode=process
ExecStopPost=-/bin/sh -c 'case "$$SERVICE_RESULT $$EXIT_CODE" in timeout*|"success killed") systemctl --user kill -s KILL {};; esac'
"#,
            self.name
        )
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

    fn text(&self, ServiceDefinition { program, env, .. }: &ServiceDefinition) -> String {
        // systemd accepts these characters in an argument but not in a program's path, so a shell runs such a path.
        let shell = if program.contains(['"', '\'', '\\', '$']) { r#"/bin/sh -c 'exec "$$0" "$$@"' "# } else { "" };
        let (path, command) = (program.replace('%', "%%"), quoted(&program.replace('$', "$$")));
        let env: String =
            env.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
        let kill_settings = self.kill_settings();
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
{kill_settings}TimeoutStopSec=30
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

    fn upgraded(&self, text: &str) -> Option<String> {
        text.contains(OLD_KILL_MODE).then(|| text.replace(OLD_KILL_MODE, &self.kill_settings()))
    }

    async fn reload(&self) -> Result<()> {
        self.systemctl(&["daemon-reload"]).await.map(drop)
    }

    async fn threat_to_agents(&self) -> Option<String> {
        let (name, said) = (&self.name, self.systemctl(&["show", "--property=KillMode", "--value", &self.name]).await);
        let mode = said.ok().filter(|mode| matches!(mode.trim(), "mixed" | "control-group"))?;
        Some(format!(
            "With KillMode={}, systemd ends the agents if the daemon crashes. Run `longleash service install`, and \
             remove any KillMode that you set with `systemctl --user edit {name}`.",
            mode.trim()
        ))
    }

    fn log_command(&self) -> Option<String> {
        Some(format!("journalctl --user -u {}", self.name))
    }

    async fn enable(&self) -> Result<()> {
        // The unit is named by its path, as systemd may have another XDG_CONFIG_HOME. Enabling also reloads systemd.
        self.systemctl(&["enable", &self.file.to_string_lossy()]).await.map(drop)
    }

    async fn start(&self) -> Result<()> {
        // This resets the start limit. It fails harmlessly for a unit that isn't loaded.
        let _ = self.systemctl(&["reset-failed", &self.name]).await;
        self.systemctl(&["start", &self.name]).await.map(drop)
    }

    async fn disable(&self) -> Result<()> {
        self.systemctl(&["disable", "--now", &self.name]).await.map(drop)
    }

    async fn pid(&self) -> Result<Option<u32>> {
        let pid = self.systemctl(&["show", "--property=MainPID", "--value", &self.name]).await?;
        Ok(pid.trim().parse().ok().filter(|pid| *pid != 0))
    }

    async fn lingers(&self) -> Option<bool> {
        let user = nix::unistd::getuid().to_string();
        let said =
            SystemTool::find("loginctl")?.run(&["show-user", "--property=Linger", "--value", &user]).await.ok()?;
        Some(said.trim() == "yes")
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
