//! The command line. Whatever concerns a session goes through the API.

mod access;
mod agents;
mod approvals;
mod daemon;
mod mcp;
mod name_value;
mod output;
mod sessions;
mod setup;
mod widget;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser, Subcommand};
use output::Format;

use crate::base::daemon_log::log;
use crate::config::{Config, Home};
use crate::faces::client::Client;
use crate::faces::daemon::Flags;
use crate::session::agents::Agents;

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
    Pair(access::pair::Args),
    /// Set up an address that works away from home
    Remote(access::remote::Args),
    /// Be a relay, on a server, for daemons that dial out to it
    Relay(crate::network::relay::Args),
    /// Send a test notification to the webhook
    WebhookTest,
    /// Start a session in this terminal
    Run(sessions::run::Args),
    /// Join a session in this terminal
    Attach(sessions::run::AttachArgs),
    /// Add Longleash to an editor, or its bridge to an MCP client
    Setup(setup::Args),
    /// Be an ACP agent on stdio, for an editor
    Acp(mcp::bridge::AcpArgs),
    /// Keep the list of MCP servers; with no command, be an MCP server on stdio that offers every agent as a tool
    Mcp(mcp::Args),
    /// Put the widget into your app: proxies its dev server, and prints the URL to open
    Dev(widget::DevArgs),
    /// Put the widget into a page by a script tag, or let a widget in
    #[command(subcommand)]
    Widget(widget::Command),
    /// List the sessions, most recently active first
    Sessions(sessions::ListArgs),
    /// End a session's agent and all that it started; a later prompt wakes it
    Stop(sessions::OneArgs),
    /// Show what waits for an answer
    Approvals(Format),
    /// Allow what an agent asked
    Approve(approvals::AllowArgs),
    /// Refuse what an agent asked
    Deny(approvals::DenyArgs),
    /// Answer an agent's question
    Answer(approvals::answer::Args),
    /// Find words in every session
    Search(sessions::search::SearchArgs),
    /// Print a session as Markdown
    Export {
        /// The session's id, or the start of it [default: the latest]
        session: Option<String>,
    },
    /// List, add and remove rules, and see what they make of a command
    #[command(subcommand)]
    Policy(approvals::policy::Command),
    /// Show what agents asked, who answered, and what ran unasked
    Audit(approvals::audit::Args),
    /// Show what a session or one of its turns changed
    Diff(sessions::diff::DiffArgs),
    /// Put back the files that a turn changed
    Undo(sessions::diff::UndoArgs),
    /// Delete a session with its checkpoints and worktree, or only the worktree
    Delete(sessions::delete::Args),
    /// Point a session at the new place of its folder
    Move(sessions::move_folder::Args),
    /// Check that an agent works, and say exactly why if it doesn't
    Doctor(agents::doctor::Args),
    /// Show a session's recent wire and stderr, with secrets masked
    Trace(sessions::OneArgs),
    /// Continue here a session that began in an agent's own terminal
    Adopt(sessions::adopt::Args),
    /// Stop a session, and print how to go on with it in the agent's own terminal
    Release(sessions::OneArgs),
    /// Store keys for agents
    #[command(subcommand)]
    Secret(agents::secret::Command),
    /// Add, find, install and sign in to agents
    #[command(subcommand)]
    Agent(agents::Command),
    /// List paired devices and tokens, or revoke one
    Devices(access::devices::Args),
    /// Make a token for a script
    #[command(subcommand)]
    Token(access::devices::TokenCommand),
    /// Show whether the daemon runs, where, and what it is doing
    Status(Format),
    /// Replace the daemon with this binary, as after an upgrade
    Restart(daemon::restart::RestartArgs),
    /// End the daemon and its agents
    Shutdown(daemon::restart::Consent),
    /// Keep the daemon running, as a systemd user unit or a launchd agent
    #[command(subcommand)]
    Service(daemon::service::Command),
    /// Copy the sessions, settings and keys to a new folder; safe while the daemon runs
    Backup(daemon::backup::Args),
    /// Put a backup in the place of the sessions, settings and keys; what was revoked stays so
    Restore(daemon::backup::RestoreArgs),
    /// Print a shell's script for completing these commands
    Completions { shell: clap_complete::Shell },
    /// Print the HTTP API as an OpenAPI document
    Openapi,
    /// Be the demo agent, on stdio
    #[command(hide = true)]
    DemoAgent,
    /// Be an ACP agent on stdio, in front of Claude Code
    #[command(hide = true)]
    ClaudeAgent {
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
}

pub fn main() -> ExitCode {
    // A command that needs the path reports the failure when it asks again.
    let _ = crate::platform::own_program();
    let cli = Cli::parse();
    // The daemon mostly waits. Each request would rouse a second worker, which takes a core from the agent or server that
    // the request is for. A relay has no such neighbour, and many computers.
    let workers = if matches!(cli.command, Some(Command::Relay(_))) { 2 } else { 1 };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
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
    let Some(command) = cli.command else { return daemon::serve::open_app(&client()?, cli.flags).await };
    match command {
        Command::Serve(flags) => daemon::serve::serve(Home::open()?, flags).await,
        Command::Pair(args) => access::pair::run(&client()?, args).await,
        Command::Run(args) => sessions::run::run(&client()?, args).await,
        Command::Attach(args) => sessions::run::attach(&client()?, args).await,
        Command::Setup(args) => setup::run(&Home::open()?, args).await,
        Command::Acp(args) => mcp::bridge::acp(&client()?, args).await,
        Command::Mcp(args) => mcp::run(&client()?, args).await,
        Command::Dev(args) => widget::dev(&client()?, args).await,
        Command::Widget(command) => widget::run(&client()?, command).await,
        Command::Sessions(args) => sessions::list(&client()?, args).await,
        Command::Stop(args) => sessions::stop(&client()?, args).await,
        Command::Approvals(format) => approvals::list(&client()?, format).await,
        Command::Approve(args) => approvals::allow(&client()?, args).await,
        Command::Deny(args) => approvals::deny(&client()?, args).await,
        Command::Answer(args) => approvals::answer::answer(&client()?, args).await,
        Command::Search(args) => sessions::search::search(&client()?, args).await,
        Command::Export { session } => sessions::search::export(&client()?, session).await,
        Command::Remote(args) => access::remote::run(&client()?, args).await,
        Command::Relay(args) => crate::network::relay::run(args).await,
        Command::WebhookTest => access::remote::test_webhook(&client()?).await,
        Command::Policy(command) => approvals::policy::run(&client()?, command).await,
        Command::Audit(args) => approvals::audit::run(&client()?, args).await,
        Command::Diff(args) => sessions::diff::diff(&client()?, args).await,
        Command::Move(args) => sessions::move_folder::run(&client()?, args).await,
        Command::Undo(args) => sessions::diff::undo(&client()?, args).await,
        Command::Delete(args) => sessions::delete::run(&client()?, args).await,
        Command::Agent(command) => agents::run(&client()?, command).await,
        Command::Doctor(args) => agents::doctor::run(&client()?, args).await,
        Command::Trace(args) => sessions::trace(&client()?, args).await,
        Command::Adopt(args) => sessions::adopt::adopt(&client()?, args).await,
        Command::Release(args) => sessions::adopt::release(&client()?, args).await,
        Command::Secret(command) => agents::secret::run(&Home::open()?, command),
        Command::ClaudeAgent { command } => crate::agent::claude::run(command).await,
        Command::Devices(args) => access::devices::run(&client()?, args).await,
        Command::Token(command) => access::devices::token(&client()?, command).await,
        Command::Status(format) => daemon::restart::status(&client()?, format).await,
        Command::Restart(args) => daemon::restart::restart(&Client::new(Home::open()?), args).await,
        Command::Shutdown(consent) => daemon::restart::shutdown(&client()?, consent).await,
        Command::Service(command) => daemon::service::run(&client()?, command).await,
        Command::Backup(args) => daemon::backup::run(&Home::open()?, args),
        Command::Restore(args) => daemon::backup::restore(&Home::open()?, args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            // It would offer the hidden commands too.
            let all = Cli::command();
            let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
            clap_complete::generate(
                shell,
                &mut clap::Command::new("longleash").version(crate::base::VERSION).subcommands(shown),
                "longleash",
                &mut script,
            );
            output::line(String::from_utf8_lossy(&script).trim_end())
        }
        Command::Openapi => output::json(&crate::faces::http::openapi()),
        Command::DemoAgent => {
            crate::agent::demo::run().await;
            Ok(())
        }
    }
}

fn mention_other_version(client: &Client) {
    if let Some(daemon) = client.contact().filter(|daemon| daemon.version != crate::base::VERSION) {
        log(format_args!(
            "The daemon is version {}, and this command is {}. `longleash restart` replaces the daemon.",
            daemon.version,
            crate::base::VERSION
        ));
    }
}

/// The agents as this process sees them, for a command that needs no daemon.
fn local_agents(home: &Home) -> Result<Agents> {
    Ok(Agents::new(Config::load(home.config_file())?.into(), home, std::sync::Arc::new(crate::process::NoLedger))?)
}

/// A `--cwd`, as the daemon takes it.
fn folder(given: &Path) -> Result<String> {
    let real = given.canonicalize().with_context(|| format!("Can't work in {}", given.display()))?;
    Ok(real.to_str().context("The folder's path is not UTF-8, so no agent could be told it.")?.to_owned())
}

/// Listings show the start of each id, and any start that fits only one will do.
fn pick<T>(what: &str, start: &str, all: Vec<T>, id: impl Fn(&T) -> &str) -> Result<T> {
    let listing = if what == "rule" { "policy list".into() } else { format!("{what}s") };
    let mut fitting = all.into_iter().filter(|item| !start.is_empty() && id(item).starts_with(start));
    match (fitting.next(), fitting.next()) {
        (Some(item), None) => Ok(item),
        (Some(_), Some(_)) => bail!("More than one {what} has an id that starts with {start:?}. Give more of it."),
        (None, _) => bail!("No {what} has an id that starts with {start:?}. `longleash {listing}` lists them."),
    }
}
