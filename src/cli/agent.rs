//! `longleash agent`. It edits `config.toml`, which a running daemon reads at each use.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::output::{self, Format};
use crate::api::places::AgentList;
use crate::config::{self, AgentId, AgentSettings, Config, Cwd, Home};
use crate::session::agents::Agents;
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an agent: any program that speaks ACP on stdio
    Add(AddArgs),
    /// List the agents
    List(Format),
    /// Remove an agent; its sessions are kept
    Remove { id: AgentId },
}

#[derive(clap::Args)]
pub struct AddArgs {
    /// What to call it in commands
    id: AgentId,
    /// What to call it in the app
    #[arg(long)]
    name: Option<String>,
    /// The mode to select in each new session; pick the one in which it asks
    #[arg(long)]
    mode: Option<String>,
    /// A variable to add to its environment; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
    /// Whether it works in the folder given, or at the root of that folder's repository
    #[arg(long)]
    cwd: Option<Cwd>,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn run(home: &Home, command: Command) -> Result<()> {
    let file = home.config_file();
    match command {
        Command::Add(args) => add(&file, args),
        Command::Remove { id } => {
            config::remove_agent(&file, &id)?;
            output::line(&format!("Removed \"{}\" from {}.", id.0, file.display()))
        }
        Command::List(format) => {
            let agents = Agents::new(Arc::new(Config::load(file)?), home)?.list();
            format.show(&AgentList { agents, config_error: None }, |list| {
                output::table(["ID", "NAME"], list.agents.iter().map(|agent| [agent.id.clone(), agent.name.clone()]))
            })
        }
    }
}

fn add(file: &Path, AddArgs { id, name, mode, env, cwd, command }: AddArgs) -> Result<()> {
    let words: Vec<_> = command.into_iter().enumerate().map(|(place, word)| anchored(word, place == 0)).collect();
    let (program, args) = words.split_first().context("Name the agent's program after `--`.")?;
    ensure!(!program.trim().is_empty(), "Name the agent's program after `--`.");
    let agent = AgentSettings {
        name,
        command: program.clone(),
        args: args.to_vec(),
        env: env.into_iter().collect(),
        mode,
        cwd,
    };
    config::add_agent(file, &id, &agent)?;
    let advice = match agent.mode {
        Some(_) => "",
        None => {
            "\nMany agents don't ask before they act unless put in a mode that does. If so, set its `mode` in that file."
        }
    };
    output::line(&format!(
        "Added \"{0}\" to {1}. It runs: {2}\nTry it with `longleash run {0}`.{advice}",
        id.0,
        file.display(),
        printable(&shlex::try_join(words.iter().map(String::as_str))?)
    ))
}

/// An agent starts in its session's folder, where `./agent.js` would be missing, or somebody else's file.
fn anchored(word: String, is_program: bool) -> String {
    let names_a_file = (word.contains('/') || !is_program && word.contains('.')) && Path::new(&word).is_file();
    let absolute = std::path::absolute(&word).ok().filter(|_| names_a_file);
    absolute.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or(word)
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
