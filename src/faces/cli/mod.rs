//! The command line. `dispatch` leads from each command to its code. Commands reach sessions only through the API.

mod access;
mod agents;
mod approvals;
mod daemon;
mod help;
mod mcp;
mod name_value;
mod output;
mod project;
mod sessions;
mod setup;
mod styled;
mod widget;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser, Subcommand};
use output::Format;

use crate::base::VERSION;
use crate::base::daemon_log::log;
use crate::config::{Config, Home, Interface};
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
    /// Start Claude Code, and follow it from your phone
    Claude(sessions::terminal::Args),
    /// Start Codex, and follow it from your phone
    Codex(sessions::terminal::Args),
    /// Start OpenCode, and follow it from your phone
    Opencode(sessions::terminal::Args),
    /// Run the daemon in the foreground
    Serve(Flags),
    /// Add a phone: shows a QR code, and a short code to type
    Pair(access::pair::Args),
    /// Set up an address that works away from home
    Remote(access::remote::Args),
    /// Run a relay on a server, for daemons that connect out to it
    Relay(crate::network::relay::Args),
    /// Send a test notification to the webhook
    WebhookTest,
    /// Start a session in this terminal
    Run(sessions::run::Args),
    /// Join a session in this terminal
    Attach(sessions::run::AttachArgs),
    /// Add Longleash to an editor, or its bridge to an MCP client
    Setup(setup::Args),
    /// Run as an ACP agent on stdio, for an editor
    Acp {
        /// The agent that new sessions use; `longleash agent list` shows them
        #[arg(long, value_name = "ID")]
        agent: String,
    },
    /// Manage the MCP servers; with no command, run as an MCP server on stdio that offers every agent as a tool
    Mcp(mcp::Args),
    /// Put the widget into your app: proxies its dev server, and prints the URL to open
    Dev(widget::DevArgs),
    /// Add the widget to a page with a script tag, or give a widget access
    #[command(subcommand)]
    Widget(widget::Command),
    /// List the sessions, most recently active first
    Sessions(sessions::ListArgs),
    /// End a session's agent and all that it started; a later prompt wakes it
    Stop(sessions::SessionArgs),
    /// Go on with a session that failed, was interrupted or stopped at a usage limit
    Resume(sessions::resume::Args),
    /// Leave such a session as it is, so that it no longer asks for you
    Dismiss(sessions::resume::DismissArgs),
    /// List the prompts that wait, or add, change or remove one
    Queue(sessions::queue::Args),
    /// List the subagents and commands that run in the background, or stop one
    Tasks(sessions::tasks::Args),
    /// Run the project's check in a session's folder
    Check(sessions::jobs::WhichSession),
    /// Run one command in a session's folder
    Exec(sessions::jobs::ExecArgs),
    /// List a session's setups, checks and commands, or act on one
    Jobs(sessions::jobs::Args),
    /// Show the approvals and questions that wait for an answer
    Approvals(Format),
    /// Allow what an agent asked
    Approve(approvals::AllowArgs),
    /// Refuse what an agent asked
    Deny(approvals::DenyArgs),
    /// Answer an agent's question
    Answer(approvals::answer::Args),
    /// Find words in every session
    Search(sessions::search::Args),
    /// Print a session as Markdown
    Export {
        /// The session's id, or the start of it [default: the latest]
        session: Option<String>,
    },
    /// List, add and remove rules, and see how they judge a command
    #[command(subcommand)]
    Policy(approvals::policy::Command),
    /// Set what prepares a project's new worktrees, what checks its work, and what its fences open
    #[command(subcommand)]
    Project(project::Command),
    /// Show what agents asked, who answered, and what ran without asking
    Audit(approvals::audit::Args),
    /// Show what a session or one of its turns changed, or its branch against the base
    Diff(sessions::diff::Args),
    /// List a session's folder, or print one of its files
    Files(sessions::files::Args),
    /// Put back the files that a turn changed
    Undo(sessions::undo::Args),
    /// Commit a session's work, and merge it, push it or open a pull request
    Ship(sessions::ship::Args),
    /// Start a new session from an earlier turn, with that turn's conversation and files
    Fork(sessions::fork::Args),
    /// Give one prompt to several agents, compare their work, and keep one
    #[command(subcommand)]
    Compare(sessions::compare::Command),
    /// Go back to an earlier prompt: undo the changes since, and send it again
    Rewind(sessions::rewind::Args),
    /// Show a session's pull request, send its feedback to the agent, or merge it
    Pr(sessions::pull_request::Args),
    /// Delete a session with its checkpoints and worktree, or only the worktree
    Delete(sessions::delete::Args),
    /// Move a session into a new worktree, or tell it where its folder has moved
    Move(sessions::move_folder::Args),
    /// Show what a session's fence allows and has blocked, widen it, or change the leash
    Leash(sessions::leash::Args),
    /// Check that an agent works, and say exactly why if it doesn't
    Doctor(agents::doctor::Args),
    /// Show a session's recent protocol messages and stderr, with secrets masked
    Trace(sessions::SessionArgs),
    /// Continue here a session that began in an agent's own terminal
    Adopt(sessions::adopt::Args),
    /// Stop a session, and print how to go on with it in the agent's own terminal
    Release(sessions::SessionArgs),
    /// Store keys for agents
    #[command(subcommand)]
    Secret(agents::secret::Command),
    /// Add, find, install and sign in to agents
    #[command(subcommand)]
    Agent(agents::Command),
    /// List paired devices and tokens, or rename or revoke one
    Devices(access::devices::Args),
    /// Make a token for a script
    #[command(subcommand)]
    Token(access::devices::TokenCommand),
    /// Show whether the daemon runs, where, and what it is doing
    Status(Format),
    /// Replace the daemon with this binary, as after an upgrade
    Restart(daemon::restart::Args),
    /// End the daemon and its agents
    Shutdown(daemon::restart::InterruptArgs),
    /// Keep the daemon running, as a systemd user unit or a launchd agent
    #[command(subcommand)]
    Service(daemon::service::Command),
    /// Copy the sessions, settings and keys to a new folder; safe while the daemon runs
    Backup(daemon::backup::Args),
    /// Replace the sessions, settings and keys with a backup; revoked devices stay revoked
    Restore(daemon::backup::RestoreArgs),
    /// Print a shell's script for completing these commands
    Completions { shell: clap_complete::Shell },
    /// Print the HTTP API as an OpenAPI document
    Openapi,
    /// Hold one run of an agent for the daemon
    #[command(hide = true)]
    Host { socket: std::path::PathBuf },
    /// Run a program as the one job of this terminal
    #[command(hide = true)]
    LeadTerminal {
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Have the rules judge a call that Codex is about to make
    #[command(hide = true)]
    CodexHook { socket: std::path::PathBuf },
    /// Prove that a fence holds, from inside it, and then become its program
    #[command(hide = true)]
    Fence { channel: i32 },
    /// Give the worktree in this folder its ignored files, submodules and Git LFS files
    #[command(hide = true)]
    FillWorktree(sessions::fill_worktree::Args),
    /// Do the git work of a long leash that must be done inside its fence
    #[command(hide = true, subcommand)]
    FencedGit(sessions::fenced_git::Command),
    /// Run the demo agent on stdio
    #[command(hide = true)]
    DemoAgent,
    /// Pass a hook of Claude Code's to the `longleash claude` that owns this folder
    #[command(hide = true)]
    ClaudeHook { folder: std::path::PathBuf },
    /// Run as an ACP agent on stdio, in front of Claude Code
    #[command(hide = true)]
    ClaudeAgent {
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
}

pub fn main() -> ExitCode {
    // Cache this program's path before an upgrade can move it. A command that needs the path reports any failure.
    let _ = crate::platform::own_program();
    // The grouped help is built only for a command line that doesn't parse, which includes a request for help.
    let cli = Cli::try_parse()
        .unwrap_or_else(|error| help::grouped(Cli::command()).try_get_matches().err().unwrap_or(error).exit());
    // With two worker threads, every request also wakes the idle one, which takes CPU time from the agent or MCP
    // server. A relay runs no agents and serves many computers, so it gets two.
    let workers = if matches!(cli.command, Some(Command::Relay(_))) { 2 } else { 1 };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli));
        // Don't wait for blocking tasks, because a read of stdin may never return.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::OutputClosed>() => ExitCode::SUCCESS,
        Err(error) => match error.downcast() {
            Ok(sessions::terminal::ExitStatus(status)) => status.into(),
            Err(error) => {
                log(format_args!("{error:#}"));
                ExitCode::FAILURE
            }
        },
    }
}

async fn dispatch(cli: Cli) -> Result<()> {
    let client = || Home::open().map(Client::new).inspect(mention_other_version);
    let Some(command) = cli.command else { return daemon::serve::open_app(&client()?, cli.flags).await };
    match command {
        Command::Claude(args) => sessions::terminal::run(Interface::Claude, args).await,
        Command::Codex(args) => sessions::terminal::run(Interface::Codex, args).await,
        Command::Opencode(args) => sessions::terminal::run(Interface::OpenCode, args).await,
        Command::CodexHook { socket } => Ok(crate::agent::terminal::run_codex_hook(&socket)?),
        Command::LeadTerminal { command } => sessions::terminal::lead(&command).await,
        Command::Serve(flags) => daemon::serve::run(Home::open()?, flags).await,
        Command::Pair(args) => access::pair::run(&client()?, args).await,
        Command::Run(args) => sessions::run::run(&client()?, args).await,
        Command::Attach(args) => sessions::run::attach(&client()?, args).await,
        Command::Setup(args) => setup::run(&Home::open()?, args).await,
        Command::Acp { agent } => {
            crate::faces::editor::serve(client()?.persistent().await, agent).await;
            Ok(())
        }
        Command::Mcp(args) if args.is_handed_the_daemon() => mcp::run(&Client::new(Home::find()?), args).await,
        Command::Mcp(args) => mcp::run(&client()?, args).await,
        Command::Dev(args) => widget::dev(&client()?, args).await,
        Command::Widget(command) => widget::run(&client()?, command).await,
        Command::Sessions(args) => sessions::list(&client()?, args).await,
        Command::Stop(args) => sessions::stop(&client()?, args).await,
        Command::Resume(args) => sessions::resume::run(&client()?, args).await,
        Command::Dismiss(args) => sessions::resume::dismiss(&client()?, args).await,
        Command::Queue(args) => sessions::queue::run(&client()?, args).await,
        Command::Tasks(args) => sessions::tasks::run(&client()?, args).await,
        Command::Check(which) => sessions::jobs::check(&client()?, which).await,
        Command::Exec(args) => sessions::jobs::exec(&client()?, args).await,
        Command::Jobs(args) => sessions::jobs::run(&client()?, args).await,
        Command::Approvals(format) => approvals::list(&client()?, format).await,
        Command::Approve(args) => approvals::allow(&client()?, args).await,
        Command::Deny(args) => approvals::deny(&client()?, args).await,
        Command::Answer(args) => approvals::answer::run(&client()?, args).await,
        Command::Search(args) => sessions::search::run(&client()?, args).await,
        Command::Export { session } => sessions::export(&client()?, session).await,
        Command::Remote(args) => access::remote::run(&client()?, args).await,
        Command::Relay(args) => crate::network::relay::run(args).await,
        Command::WebhookTest => access::remote::test_webhook(&client()?).await,
        Command::Policy(command) => approvals::policy::run(&client()?, command).await,
        Command::Project(command) => project::run(&client()?, command).await,
        Command::Audit(args) => approvals::audit::run(&client()?, args).await,
        Command::Diff(args) => sessions::diff::run(&client()?, args).await,
        Command::Files(args) => sessions::files::run(&client()?, args).await,
        Command::Move(args) => sessions::move_folder::run(&client()?, args).await,
        Command::Leash(args) => sessions::leash::run(&client()?, args).await,
        Command::Ship(args) => sessions::ship::run(&client()?, args).await,
        Command::Undo(args) => sessions::undo::run(&client()?, args).await,
        Command::Fork(args) => sessions::fork::run(&client()?, args).await,
        Command::Compare(command) => sessions::compare::run(&client()?, command).await,
        Command::Rewind(args) => sessions::rewind::run(&client()?, args).await,
        Command::Pr(args) => sessions::pull_request::run(&client()?, args).await,
        Command::Delete(args) => sessions::delete::run(&client()?, args).await,
        Command::Agent(command) => agents::run(&client()?, command).await,
        Command::Doctor(args) => agents::doctor::run(&client()?, args).await,
        Command::Trace(args) => sessions::trace(&client()?, args).await,
        Command::Adopt(args) => sessions::adopt::run(&client()?, args).await,
        Command::Release(args) => sessions::adopt::release(&client()?, args).await,
        Command::Secret(command) => agents::secret::run(&Client::new(Home::open()?), command).await,
        Command::Host { socket } => crate::agent::host::serve(socket).await,
        Command::Fence { channel } => crate::fence::run_inside(channel),
        Command::FencedGit(command) => sessions::fenced_git::run(command).await,
        Command::FillWorktree(args) => sessions::fill_worktree::run(args).await,
        Command::ClaudeHook { folder } => crate::agent::terminal::forward_hook(&folder),
        Command::ClaudeAgent { command } => crate::agent::claude::run(command).await,
        Command::Devices(args) => access::devices::run(&client()?, args).await,
        Command::Token(command) => access::devices::token(&client()?, command).await,
        Command::Status(format) => daemon::status::run(&client()?, format).await,
        Command::Restart(args) => daemon::restart::run(&Client::new(Home::open()?), args).await,
        Command::Shutdown(args) => daemon::restart::shutdown(&client()?, args).await,
        Command::Service(command) => daemon::service::run(&client()?, command).await,
        Command::Backup(args) => daemon::backup::run(&Home::open()?, args),
        Command::Restore(args) => daemon::backup::restore(&Home::open()?, args).await,
        Command::Completions { shell } => print_completions(shell),
        Command::Openapi => output::json(&crate::faces::http::openapi()),
        Command::DemoAgent => {
            crate::agent::demo::run().await;
            Ok(())
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // clap_complete would offer the hidden commands too, so it is given only the visible ones.
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("longleash").version(VERSION).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "longleash", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())
}

fn mention_other_version(client: &Client) {
    if let Some(daemon) = client.contact().filter(|daemon| daemon.version != VERSION) {
        log(format_args!(
            "The daemon is version {}, and this command is {VERSION}. `longleash restart` replaces the daemon.",
            daemon.version
        ));
    }
}

/// The agents as found from this process's settings and environment, for commands that need no daemon.
fn local_agents(home: &Home) -> Result<Agents> {
    Ok(Agents::new(Config::load(home.config_file())?.into(), home, std::sync::Arc::new(crate::process::NoLedger))?)
}

/// Turns a `--cwd` into the canonical UTF-8 path that the daemon expects.
fn folder(given: &Path) -> Result<String> {
    let real = given.canonicalize().with_context(|| format!("Can't work in {}", given.display()))?;
    Ok(real.to_str().context("The folder's path is not UTF-8, so no agent could be told it.")?.to_owned())
}

/// Finds the one item whose id begins with `start`. Listings show only the start of each id.
fn pick<T>(what: &str, start: &str, all: Vec<T>, id: impl Fn(&T) -> &str) -> Result<T> {
    let listing = match what {
        "rule" => "policy list".into(),
        "check or comment" => "pr SESSION".into(),
        "comparison" => "compare list".into(),
        "waiting prompt" => "queue".into(),
        _ => format!("{what}s"),
    };
    // An id that we didn't make may be the start of another.
    let is_whole = all.iter().any(|item| id(item) == start);
    let all = all.into_iter().filter(|item| !is_whole || id(item) == start);
    let mut fitting = all.filter(|item| !start.is_empty() && id(item).starts_with(start));
    match (fitting.next(), fitting.next()) {
        (Some(item), None) => Ok(item),
        (Some(_), Some(_)) => bail!("More than one {what} has an id that starts with {start:?}. Give more of it."),
        (None, _) => bail!("No {what} has an id that starts with {start:?}. `longleash {listing}` lists them."),
    }
}
