//! `longleash setup`: adds `longleash acp` to an editor's settings, or `longleash mcp` to an MCP client's.

mod merge;

use std::env;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::output;
use crate::base::daemon_log::log;
use crate::base::text::shell_line;
use crate::config::Home;
use crate::platform;

#[derive(clap::Args)]
pub struct Args {
    program: SetupTarget,
    /// For an editor: the agent to offer [default: each that is found]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Put it into the program's settings, keeping their comments and a backup
    #[arg(long)]
    write: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum SetupTarget {
    Zed,
    Jetbrains,
    /// With CodeCompanion
    Neovim,
    ClaudeCode,
    Codex,
    Cursor,
    Vscode,
}

pub async fn run(home: &Home, Args { program, agent, write }: Args) -> Result<()> {
    let user = env::home_dir().context("Set HOME.")?;
    let own = OwnCommand::find(home)?;
    let is_editor = matches!(program, SetupTarget::Zed | SetupTarget::Jetbrains | SetupTarget::Neovim);
    ensure!(is_editor || agent.is_none(), "The bridge offers every agent. Leave out --agent.");
    let agents = if is_editor { agents(home, agent).await? } else { Vec::new() };
    let for_editor = |kind| {
        let entry = |id: &String| (format!("Longleash ({id})"), own.entry(kind, &["acp", "--agent", id]));
        json!({"agent_servers": agents.iter().map(entry).collect::<Map<_, _>>()})
    };
    // Cursor and VS Code start a server in the home folder, so the bridge has to learn which folder is open. VS Code
    // is asked over MCP, because it refuses `${workspaceFolder}` in a window with no folder or with several.
    let bridge = |kind, args: &[&str]| json!({"longleash": own.entry(kind, args)});
    let (file, settings) = match program {
        SetupTarget::Zed => (platform::zed_settings(&user), for_editor(Some("custom"))),
        SetupTarget::Jetbrains => (user.join(".jetbrains/acp.json"), for_editor(None)),
        SetupTarget::Cursor => (
            platform::cursor_servers(&user),
            json!({"mcpServers": bridge(None, &["mcp", "--cwd", "${workspaceFolder}"])}),
        ),
        SetupTarget::Vscode => (platform::vscode_servers(&user), json!({"servers": bridge(Some("stdio"), &["mcp"])})),
        SetupTarget::Codex => {
            let mut entry = own.entry(None, &["mcp"]);
            // Codex passes a server only the variables that are named, and the server may have to start the daemon.
            entry["env_vars"] = json!(platform::FROM_DESKTOP);
            (platform::codex_settings(&user), json!({"mcp_servers": {"longleash": entry}}))
        }
        SetupTarget::Neovim => return neovim(&own, &agents, write),
        SetupTarget::ClaudeCode => return claude_code(&own, write),
    };
    if write {
        return output::line(&merge::into_file(&file, &settings)?);
    }
    log(format_args!("Add this to {}, or run this again with --write:\n", file.display()));
    output::line(merge::into_text(&file, "", &settings)?.trim_end())
}

/// The path and environment with which another program must start Longleash to reach the same daemon.
struct OwnCommand {
    path: String,
    env: Map<String, Value>,
}

impl OwnCommand {
    fn find(home: &Home) -> Result<Self> {
        let path = platform::own_program()?;
        let env =
            home.environment().into_iter().map(|(name, value)| (name.into(), value.to_string_lossy().into())).collect();
        Ok(Self { path: path.to_str().context("This program's path is not UTF-8. Move it.")?.into(), env })
    }

    fn entry(&self, kind: Option<&str>, args: &[&str]) -> Value {
        let mut entry = Map::from_iter(kind.map(|kind| ("type".into(), kind.into())));
        entry.extend([("command".into(), json!(self.path)), ("args".into(), json!(args))]);
        entry.extend((!self.env.is_empty()).then(|| ("env".into(), self.env.clone().into())));
        entry.into()
    }

    fn assignments(&self) -> Vec<String> {
        self.env.iter().map(|(name, value)| format!("{name}={}", value.as_str().unwrap_or_default())).collect()
    }
}

async fn agents(home: &Home, named: Option<String>) -> Result<Vec<String>> {
    let known = super::local_agents(home)?;
    if let Some(id) = named {
        known.offered(&id).await?;
        return Ok(vec![id]);
    }
    let found: Vec<_> = known.list().await.into_iter().filter(|agent| !agent.demo).map(|agent| agent.id).collect();
    ensure!(
        !found.is_empty(),
        "No agent is installed. `longleash agent list` shows how to add one; to try it out, add --agent demo."
    );
    Ok(found)
}

fn neovim(own: &OwnCommand, agents: &[String], write: bool) -> Result<()> {
    ensure!(!write, "Neovim's settings are a program, which only you can edit safely. Leave out --write, and paste.");
    let adapter = |id: &String| {
        let prefix = (!own.env.is_empty()).then(|| "/usr/bin/env".into()).into_iter().chain(own.assignments());
        let words: Vec<_> =
            prefix.chain([&own.path, "acp", "--agent", id].map(Into::into)).map(|it| json!(it).to_string()).collect();
        // The adapter extends CodeCompanion's "goose" because that one has no sign-in step.
        format!(
            "    [\"longleash_{id}\"] = function()
      return require(\"codecompanion.adapters\").extend(\"goose\", {{
        name = \"longleash_{id}\",
        formatted_name = \"Longleash ({id})\",
        commands = {{ default = {{ {} }} }},
        defaults = {{ timeout = 60000 }},
      }})
    end,\n",
            words.join(", ")
        )
    };
    log("Add this to your init.lua, or merge it with your CodeCompanion setup:\n");
    output::line(&format!(
        "require(\"codecompanion\").setup({{\n  interactions = {{ chat = {{ adapter = \"longleash_{}\" }} }},\n  adapters = {{ acp = {{\n{}  }} }},\n}})",
        agents[0],
        agents.iter().map(adapter).collect::<String>()
    ))
}

/// Uses `claude mcp add`, because a running Claude Code would overwrite a direct edit of its settings.
fn claude_code(own: &OwnCommand, write: bool) -> Result<()> {
    let assignments = own.assignments();
    let variables = assignments.iter().flat_map(|assignment| ["--env", assignment]);
    let words = ["claude", "mcp", "add", "longleash", "--scope", "user"].into_iter().chain(variables);
    let words: Vec<_> = words.chain(["--", &own.path, "mcp"]).collect();
    let line = shell_line(words.iter().copied());
    if !write {
        log("Run this, or run `longleash setup claude-code --write`:\n");
        return output::line(&line);
    }
    match std::process::Command::new(words[0]).args(&words[1..]).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => bail!(
            "Claude Code refused. If it has the bridge already, `claude mcp remove longleash` takes the old one out."
        ),
        Err(error) => bail!("Can't run `claude` ({error}). Where it is installed, run: {line}"),
    }
}
