//! The arguments of `longleash claude`, `longleash codex` and `longleash opencode`.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::time::sleep;

use crate::base::daemon_log::log;
use crate::config::{Home, Interface};
use crate::faces::cli::output::short;
use crate::faces::cli::{folder, local_agents};
use crate::faces::client::Client;
use crate::faces::terminal::{self, Choice};
use crate::model::event::Status;
use crate::platform;
use crate::store::sessions::Session;

const OPTION: &str = "--session";

const NO_WORKTREE: &str = "Longleash can't follow `codex --worktree`, so this runs without your phone and your rules. \
    To have them, make a worktree with `git worktree add`, and run `longleash codex` there.";

#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = "With --session ID, it opens that session of Longleash's.")]
pub struct Args {
    /// Passed on to the agent's program
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

/// The exit status of a program that has already said whatever there was to say.
#[derive(Debug, thiserror::Error)]
#[error("exit status {0}")]
pub struct ExitStatus(pub u8);

pub async fn run(interface: Interface, _: Args) -> Result<()> {
    // Clap drops a leading `--`, which the program must get too.
    let (session, args) = take_session(interface, std::env::args_os().skip(2).collect())?;
    let status = match (terminal::can_follow(interface, &args), session) {
        (true, None)
            if matches!(interface, Interface::Codex) && crate::agent::terminal::codex_makes_worktree(&args) =>
        {
            log(NO_WORKTREE);
            terminal::run_plain(interface, &args)?
        }
        (true, session) => follow(interface, session, args).await?,
        (false, None) => terminal::run_plain(interface, &args)?,
        (false, Some(_)) => {
            bail!("{OPTION} opens the interactive interface, so it needs a terminal and no subcommand.")
        }
    };
    Err(ExitStatus(status).into())
}

pub async fn lead(command: &[OsString]) -> Result<()> {
    let (program, args) = command.split_first().context("No program is named")?;
    let status = platform::pty::lead(program, args).await;
    Err(ExitStatus(status.with_context(|| format!("Can't run {}", program.display()))?).into())
}

async fn follow(interface: Interface, session: Option<String>, args: Vec<OsString>) -> Result<u8> {
    let (agents, home) = match Home::open().and_then(|home| Ok((local_agents(&home)?, home))) {
        Ok(found) => found,
        Err(error) if session.is_none() => {
            log(format_args!("{error:#}\nGoing on without Longleash."));
            return terminal::run_plain(interface, &args);
        }
        Err(error) => return Err(error),
    };
    let (client, mut env) = (Client::new(home), std::collections::BTreeMap::from_iter(std::env::vars_os()));
    let (agent, cwd, session) = match session {
        Some(start) => {
            let Session { id, agent, cwd, .. } = when_idle(&client, &start).await?;
            env.insert("PWD".into(), cwd.clone().into());
            // If the session has another agent, the daemon refuses it, and says which command to use.
            let fits = agents.settings(&agent).as_ref().and_then(Interface::of) == Some(interface);
            (if fits { agent } else { interface.name().into() }, cwd, Some(id))
        }
        None => (interface.name().into(), folder(Path::new("."))?, None),
    };
    let settings = agents.settings(&agent).context("The agent has no settings")?;
    // A worktree that was deleted is made again as its session opens.
    let mut launch = agents.launcher.prepare_in(env, &agent, settings, &cwd).await;
    launch.cwd = Ok(cwd.clone().into());
    terminal::run(&client, Choice { interface, agent, cwd, session, args }, launch).await
}

/// Waits for the session's turn to end, since opening it here stops the agent that has it.
async fn when_idle(client: &Client, start: &str) -> Result<Session> {
    client.ensure_daemon().await?;
    let is_busy = |it: &Session| it.terminal.is_none() && matches!(it.status, Status::Running | Status::Waiting);
    let mut session = super::find(client, start).await?;
    if is_busy(&session) {
        log(format_args!(
            "The agent is in a turn, and the terminal opens when that ends. To watch, answer or cancel it, press Ctrl-C \
             and run `longleash attach {}`.",
            short(&session.id)
        ));
    }
    while is_busy(&session) {
        sleep(Duration::from_millis(250)).await;
        session = client.retrying().get(&format!("/v1/sessions/{}", session.id)).await?;
    }
    Ok(session)
}

/// Takes our own option out of the arguments. OpenCode has one of the same name, whose ids begin with `ses_`.
fn take_session(interface: Interface, mut args: Vec<OsString>) -> Result<(Option<String>, Vec<OsString>)> {
    let options = Vec::from_iter(args.iter().take_while(|arg| *arg != "--").map(|arg| arg.to_string_lossy()));
    let Some(at) = options.iter().position(|arg| arg.split('=').next() == Some(OPTION)) else {
        return Ok((None, args));
    };
    let (id, last) = match options[at].split_once('=') {
        Some((_, id)) => (Some(id), at),
        None => (options.get(at + 1).map(AsRef::as_ref), at + 1),
    };
    let id = id.with_context(|| format!("{OPTION} needs a session's id. `longleash sessions` lists them."))?.to_owned();
    if interface == Interface::OpenCode && id.starts_with("ses_") {
        return Ok((None, args));
    }
    args.drain(at..=last);
    Ok((Some(id), args))
}
