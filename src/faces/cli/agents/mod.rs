//! The commands that set up agents. `agent add` and `agent remove` edit `config.toml`, which the daemon rereads.

pub mod doctor;
mod edit;
mod install;
mod login;
mod options;
pub mod secret;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::base::text::{one_line, printable};
use crate::config::{self, AgentId, AgentSettings, Cwd, EnvValue, PRESETS, Protocol, command_words};
use crate::faces::cli::name_value::{pairs, secret};
use crate::faces::cli::output::{self, Format};
use crate::faces::client::Client;
use crate::faces::http::agents::described;
use crate::faces::http::choices::AgentList;
use crate::mcp::servers::holds_a_key;
use crate::session::agents::Agent;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an agent: any program that speaks ACP on stdio
    Add(Box<AddArgs>),
    /// Change an agent's command, name, mode or variables
    Edit(edit::Args),
    /// List the agents: those added, and the known ones that are installed
    List(Format),
    /// List an agent's models, modes and other options
    Options(options::Args),
    /// Remove an agent from the settings; its sessions are kept
    Remove { id: AgentId },
    /// Search the ACP registry
    Search(install::SearchArgs),
    /// Install an agent from the ACP registry, at a pinned version, and add it
    Install(install::Args),
    /// Sign in to an agent, with one of the methods that it offers
    Login(login::Args),
}

#[derive(clap::Args)]
pub struct AddArgs {
    /// What to call it in commands
    id: AgentId,
    /// What to call it in the app
    #[arg(long)]
    name: Option<String>,
    /// The preset that gives the other settings [default: the one that knows the program]
    #[arg(long)]
    preset: Option<String>,
    /// The mode to select in each new session; pick one in which the agent asks before it acts
    #[arg(long)]
    mode: Option<String>,
    /// A variable to add to its environment; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A variable that takes its value from `longleash secret set`; may be repeated
    #[arg(long, value_name = "NAME=SECRET")]
    secret: Vec<String>,
    /// Whether it works in the folder given, or at the root of that folder's repository
    #[arg(long)]
    cwd: Option<Cwd>,
    #[arg(long)]
    protocol: Option<Protocol>,
    /// Serve it ACP's file and terminal methods, as it has no tools of its own
    #[arg(long)]
    client_tools: bool,
    /// A command line that succeeds if it is installed
    #[arg(long, value_name = "LINE")]
    detect: Option<String>,
    /// A command line that succeeds if it is signed in, and fails if it is not
    #[arg(long, value_name = "LINE")]
    auth_check: Option<String>,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let file = client.home.config_file();
    match command {
        Command::Add(args) => {
            add(&file, *args)?;
            // Listing the agents makes a running daemon notice the new one, and tell its clients.
            list_agents(client).await.map(drop)
        }
        Command::Edit(args) => edit::run(client, args).await,
        Command::Remove { id } => {
            config::remove_agent(&file, &id)?;
            output::line(&format!(
                "Removed \"{}\" from {}.\nIts sessions are kept. To go on with one, add the agent again, or hand the session over to another.",
                id.0,
                file.display()
            ))
        }
        Command::List(format) => format.show(&list_agents(client).await?, |list| {
            let notes = list.agents.iter().filter_map(|it| Some(format!("\n{}: {}", it.id, it.hint.as_ref()?)));
            let errors = list.config_error.iter().map(|error| format!("\n{error}"));
            output::table(["ID", "NAME", "STATE", "COMMAND"], list.agents.iter().map(row))
                + &printable(&notes.chain(errors).collect::<String>())
        }),
        Command::Options(args) => options::run(client, args).await,
        Command::Search(args) => install::search(args),
        Command::Install(args) => install::install(&client.home, args).await,
        Command::Login(args) => login::run(&client.home, args).await,
    }
}

fn row(agent: &Agent) -> [String; 4] {
    let state = match agent {
        Agent { installed: false, .. } => "not installed",
        Agent { failed_check: true, .. } => "failed its check",
        _ => "installed",
    };
    [agent.id.clone(), agent.name.clone(), state.into(), one_line(agent.command.as_deref().unwrap_or_default())]
}

/// The agents as the daemon finds them, or as this process does if no daemon is running.
async fn list_agents(client: &Client) -> Result<AgentList> {
    match client.running().await {
        Some(_) => client.get("/v1/agents").await,
        None => {
            let agents = described(&super::local_agents(&client.home)?, None).await?;
            Ok(AgentList { agents, config_error: None, config_error_wording: None })
        }
    }
}

fn add(file: &Path, args: AddArgs) -> Result<()> {
    let here = std::env::current_dir().unwrap_or_default();
    let words = command_words::with_full_paths(args.command, &here);
    let (program, rest) =
        words.split_first().filter(|(it, _)| !it.trim().is_empty()).context("Name the agent's program after `--`.")?;
    if let Some(script) = command_words::relative_script(program, rest) {
        bail!(command_words::no_such_script(script, &here));
    }
    let split = |line: Option<String>| {
        line.map(|line| shlex::split(&line).with_context(|| format!("{line:?} has an unclosed quote."))).transpose()
    };
    ensure!(
        !args.env.iter().any(|pair| holds_a_key(pair)),
        "That looks like a key. Store it with `longleash secret set`, and use --secret."
    );
    let mut env = pairs(&args.env, '=', "--env takes NAME=VALUE.", |text| Ok(EnvValue::Text(text.into())))?;
    env.extend(pairs(&args.secret, '=', "--secret takes NAME=SECRET.", secret)?);
    let agent = AgentSettings {
        preset: args.preset.or_else(|| AgentSettings::preset_of(program)),
        name: args.name,
        command: program.clone(),
        args: rest.to_vec(),
        env,
        protocol: args.protocol,
        mode: args.mode,
        cwd: args.cwd,
        client_tools: args.client_tools.then_some(true),
        detect: split(args.detect)?,
        auth_check: split(args.auth_check)?,
        ..AgentSettings::default()
    };
    save(file, &args.id, &agent)
}

fn save(file: &Path, id: &AgentId, agent: &AgentSettings) -> Result<()> {
    let whole = agent.clone().completed().map_err(anyhow::Error::msg)?;
    config::add_agent(file, id, agent)?;
    let advice = match (&agent.preset, &agent.mode) {
        (None, None) => {
            "\nMany agents don't ask before they act unless put in a mode that does. If so, set its `mode` in that file."
        }
        _ => "",
    };
    let usual = agent.preset.iter().filter_map(|id| PRESETS.get(id)).flat_map(|preset| &preset.args);
    let lacking = usual.filter(|arg| !whole.args.contains(arg)).map(|arg| format!("\nIt usually needs `{arg}` too."));
    let advice = advice.to_owned() + &lacking.collect::<String>();
    output::line(&format!(
        "Added \"{0}\" to {1}. It runs: {2}\nCheck it with `longleash doctor {0}`.{advice}",
        id.0,
        file.display(),
        printable(&whole.command_line())
    ))
}
