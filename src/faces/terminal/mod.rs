//! `longleash claude`, `longleash codex` and `longleash opencode`: the agent's own interface, followed by a session.

mod program;
mod sessions;

use std::ffi::OsString;
use std::fs::File;
use std::io::{IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use sessions::{Sessions, TIDY_WITHIN};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::client::Client;
use super::http::choices::AgentList;
use crate::agent::SessionServers;
use crate::agent::terminal::{self, Conversation, Driver, Opening, Started};
use crate::base::daemon_log::log;
use crate::base::text::read_at_most;
use crate::config::Interface;
use crate::platform;
use crate::process::{Launch, bypass_proxy_for_loopback};

/// A script that only calls us is far shorter than this.
const SCRIPT_BYTES: usize = 4 << 10;

/// What to open in the terminal.
pub struct Choice {
    pub interface: Interface,
    pub agent: String,
    pub cwd: String,
    pub session: Option<String>,
    pub args: Vec<OsString>,
}

/// Whether there is a conversation to follow. There is none in `claude --version`, or in a pipe.
pub fn can_follow(interface: Interface, args: &[OsString]) -> bool {
    stdin().is_terminal() && stdout().is_terminal() && terminal::is_interactive(interface, args)
}

/// Becomes the agent's program. Returns only if that fails.
pub fn run_plain(interface: Interface, args: &[OsString]) -> Result<u8> {
    let program = find_program(interface)?;
    let error = platform::replace_process(Command::new(&program).args(args));
    Err(error).with_context(|| format!("Can't run {}", program.display()))
}

/// Runs the interface in the environment of `launch`, and returns its exit status.
pub async fn run(client: &Client, choice: Choice, mut launch: Launch) -> Result<u8> {
    let (interface, own_program) = (choice.interface, platform::own_program()?);
    let program = find_program(interface)?;
    launch.missing.iter().for_each(log);
    bypass_proxy_for_loopback(&mut launch.env);
    // A socket's path must be short, which one in macOS's `TMPDIR` hardly is.
    let folder = platform::private_temporary_folder(Path::new("/tmp")).context("Can't make a folder in /tmp")?;

    let sessions = Sessions::new(client.clone(), choice.agent.clone(), choice.cwd.clone());
    let first = sessions.open_first(choice.session).await?;
    let (routes, conversation) =
        first.as_ref().map(|it| (it.opened.servers.clone(), it.opened.conversation.clone())).unwrap_or_default();
    let servers = SessionServers::default().with(routes).for_terminal(Arc::make_mut(&mut launch.mask), own_program);
    let (new_runs, runs) = mpsc::unbounded_channel();
    let resumed = conversation.clone().map(|id| Conversation { id, cwd: None });
    let (driver, desk, orders) = Driver::new(interface, launch.mask.clone(), choice.cwd.into(), resumed, new_runs);
    let following = tokio::spawn(sessions.follow(first, runs, desk.console.presence().subscribe()));
    let (stopping, (exit, exited)) = (driver.stopping.clone(), oneshot::channel());
    tokio::spawn(driver.run(exited));

    let outcome = async {
        let (args, own_program, folder) = (choice.args, own_program.to_owned(), folder.path().into());
        let opening =
            Opening { launch, program, args, conversation, servers, own_program: own_program.clone(), folder };
        let Started { command, task } = terminal::start(interface, opening, desk.clone(), orders).await?;
        let (status, ending) = program::run(&desk, &command, &own_program, &stopping).await?;
        let _ = exit.send((ending, task));
        Ok(status)
    }
    .await;
    if let Some(session) = following.await? {
        log(how_to_go_on(client, &choice.agent, &interface.command_for(&session), stopping.is_cancelled()).await);
    }
    outcome
}

/// The closing message. The user may leave after reading it, so it suggests the phone only if that will work.
async fn how_to_go_on(client: &Client, agent: &str, command: &str, was_stopped: bool) -> String {
    // A hand-over and a deletion begin by stopping the agent, so they can't yet be told from a plain stop.
    if was_stopped {
        return format!(
            "The session was stopped from elsewhere. Unless it was handed over or deleted, `{command}` opens it again."
        );
    }
    let hindrance = match timeout(TIDY_WITHIN, client.get::<AgentList>("/v1/agents")).await {
        Ok(Ok(list)) if list.agents.iter().any(|it| it.id == agent && it.installed) => {
            return format!("The session is kept. Go on from your phone, or with `{command}`.");
        }
        // With no terminal, the daemon runs the agent. For that it may need an adapter, which a new user doesn't have.
        Ok(Ok(_)) => format!("lacks a program for this agent. `longleash doctor {agent}` says how to add it"),
        _ => "doesn't answer. `longleash restart` starts it".into(),
    };
    format!(
        "The session is kept. Go on with `{command}`.\nYour phone can't go on with it yet, because the daemon {hindrance}."
    )
}

/// The agent's program on the user's `PATH`. A script of that name that calls us is passed over, or it would never end.
fn find_program(interface: Interface) -> Result<PathBuf> {
    let (name, path) = (interface.name(), std::env::var_os("PATH").unwrap_or_default());
    let calls_us = |file: &Path| {
        let script = File::open(file).and_then(|file| read_at_most(file, SCRIPT_BYTES));
        script.ok().flatten().is_some_and(|script| script.contains(&format!("longleash {name}")))
    };
    let program = platform::candidates(name, &path).find(|file| platform::is_executable(file) && !calls_us(file));
    let program = program.with_context(|| format!("`{name}` is not on your PATH. Install it, and run this again."))?;
    Ok(std::path::absolute(program)?)
}
