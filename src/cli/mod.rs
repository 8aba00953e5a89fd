//! The command line. All but `serve` and `agent` are clients of the API.

mod agent;
mod approvals;
mod conversation;
mod devices;
mod launch;
mod lifecycle;
mod output;
mod pair;
mod render;
mod run;
mod serve;
mod sessions;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use output::Format;

use crate::api::approvals::Verdict;
use crate::client::Client;
use crate::config::Home;
use crate::daemon::Flags;
use crate::text::log;

/// Run any ACP coding agent on this computer; watch, approve and follow up from your phone.
///
/// With no command: opens the app, and first starts the daemon if none is running.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon in the foreground
    Serve(Flags),
    /// Add a phone: shows a QR code, and a short code to type
    Pair(pair::Args),
    /// Start a session in this terminal
    Run(run::Args),
    /// Join a session in this terminal
    Attach(run::AttachArgs),
    /// List the sessions, most recently active first
    Sessions(sessions::ListArgs),
    /// End a session's agent and all that it started; a later prompt wakes it
    Stop(sessions::StopArgs),
    /// Show what waits for an answer
    Approvals(Format),
    /// Allow what an agent asked
    Approve(approvals::Args),
    /// Refuse what an agent asked
    Deny(approvals::Args),
    /// Add, list or remove agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// List paired devices and tokens, or revoke one
    Devices(devices::Args),
    /// Make a token for a script
    #[command(subcommand)]
    Token(devices::TokenCommand),
    /// Show whether the daemon runs, where, and what it is doing
    Status(Format),
    /// Replace the daemon with this binary, as after an upgrade
    Restart(lifecycle::RestartArgs),
    /// End the daemon and its agents
    Shutdown(lifecycle::Consent),
    /// Print the HTTP API as an OpenAPI document
    Openapi,
    /// Be the demo agent, on stdio
    #[command(hide = true)]
    DemoAgent,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // The daemon mostly waits, and shares the computer with a compiler.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli));
        // A read of stdin may never return.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            log(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

async fn dispatch(cli: Cli) -> Result<()> {
    let client = || Home::open().map(Client::new).inspect(mention_other_version);
    let Some(command) = cli.command else { return serve::open_app(&client()?, cli.flags).await };
    match command {
        Command::Serve(flags) => serve::serve(Home::open()?, flags).await,
        Command::Pair(args) => pair::run(&client()?, args).await,
        Command::Run(args) => run::run(&client()?, args).await,
        Command::Attach(args) => run::attach(&client()?, args).await,
        Command::Sessions(args) => sessions::list(&client()?, args).await,
        Command::Stop(args) => sessions::stop(&client()?, args).await,
        Command::Approvals(format) => approvals::list(&client()?, format).await,
        Command::Approve(args) => approvals::answer(&client()?, args, Verdict::Allow).await,
        Command::Deny(args) => approvals::answer(&client()?, args, Verdict::Deny).await,
        Command::Agent(command) => agent::run(&Home::open()?, command),
        Command::Devices(args) => devices::run(&client()?, args).await,
        Command::Token(command) => devices::token(&client()?, command).await,
        Command::Status(format) => lifecycle::status(&client()?, format).await,
        Command::Restart(args) => lifecycle::restart(&Client::new(Home::open()?), args).await,
        Command::Shutdown(consent) => lifecycle::shutdown(&client()?, consent).await,
        Command::Openapi => output::json(&crate::api::openapi()),
        Command::DemoAgent => {
            crate::demo::run().await;
            Ok(())
        }
    }
}

fn mention_other_version(client: &Client) {
    if let Some(daemon) = client.contact().filter(|daemon| daemon.version != crate::VERSION) {
        log(format_args!(
            "The daemon is version {}, and this command is {}. `longleash restart` replaces the daemon.",
            daemon.version,
            crate::VERSION
        ));
    }
}

/// Listings show the start of each id, and any start that fits only one will do.
fn pick<T>(what: &str, start: &str, all: Vec<T>, id: impl Fn(&T) -> &str) -> Result<T> {
    let mut fitting = all.into_iter().filter(|item| !start.is_empty() && id(item).starts_with(start));
    match (fitting.next(), fitting.next()) {
        (Some(item), None) => Ok(item),
        (Some(_), Some(_)) => bail!("More than one {what} has an id that starts with {start:?}. Give more of it."),
        (None, _) => bail!("No {what} has an id that starts with {start:?}. `longleash {what}s` lists them."),
    }
}
