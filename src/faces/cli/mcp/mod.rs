//! `longleash mcp`: the commands that manage MCP servers. With no command, it runs the bridge.

mod add;
mod bridge;
mod connect;
mod describe;
mod edit;
mod import;
mod in_flight;
mod list;
mod login;

use anyhow::{Context, Result};

use super::output::Format;
use crate::agent::GatewayRoute;
use crate::config::{Config, ServerName};
use crate::faces::client::Client;
use crate::store::revocations;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    bridge: bridge::BridgeArgs,
}

impl Args {
    /// Whether the environment says how to reach the daemon. Longleash's own files are then not needed.
    pub fn is_handed_the_daemon(&self) -> bool {
        match self.command {
            None => bridge::way_out_of_fence().is_some(),
            Some(Command::Connect { .. }) => std::env::var_os(GatewayRoute::DAEMON_VARIABLE).is_some(),
            Some(_) => false,
        }
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a server, by its URL or its command, for every agent
    Add(Box<add::Args>),
    /// Change a server's command or URL, its variables or headers, who gets it, and its tool rules
    Edit(Box<edit::Args>),
    /// Import the servers of Claude Code, Claude Desktop, Cursor, VS Code, Codex and Zed
    Import(import::Args),
    /// List the servers
    List(Format),
    /// Start or connect to each server, and show its tools and their size
    Check {
        name: Option<ServerName>,
        #[command(flatten)]
        format: Format,
    },
    /// Show how a server's tools have changed, and accept them as they are
    Accept {
        name: ServerName,
        tool: Option<String>,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Remove a server from the list, and its sign-in
    Remove { name: ServerName },
    /// Sign in to a remote server, once for every agent
    Login { name: ServerName },
    /// Forget the sign-in to a remote server
    Logout { name: ServerName },
    /// Serve one server on stdio, through the gateway, with the token in LONGLEASH_TOKEN
    Connect { name: ServerName },
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let Some(command) = args.command else { return bridge::run(client, args.bridge).await };
    match command {
        Command::List(format) => list::list(client, format).await,
        Command::Check { name, format } => list::check(client, name, format).await,
        Command::Accept { name, tool, yes } => list::accept(client, name, tool, yes).await,
        Command::Connect { name } => connect::run(client, name).await,
        Command::Login { name } => login::log_in(client, &name).await,
        Command::Logout { name } => login::log_out(client, &name).await,
        Command::Edit(args) => edit::run(client, *args).await,
        Command::Add(args) => edit_servers(client, add::add(&client.home, *args)).await,
        Command::Import(args) => edit_servers(client, async { import::run(&client.home, args) }).await,
        Command::Remove { name } => edit_servers(client, async { add::remove(&client.home, &name) }).await,
    }
}

async fn edit_servers(client: &Client, edit: impl Future<Output = Result<()>>) -> Result<()> {
    // Also before the edit: it may reuse the name of a server that was removed by hand, whose tokens must not return.
    revoke_stale_tokens(client).await?;
    let outcome = edit.await;
    outcome.and(revoke_stale_tokens(client).await)
}

/// Revokes the tokens of removed servers. A running daemon does that when asked for its devices, and tells clients.
async fn revoke_stale_tokens(client: &Client) -> Result<()> {
    if client.running().await.is_some() && client.text("/v1/devices").await.is_ok() {
        return Ok(());
    }
    let settings = Config::load(client.home.config_file())?.current();
    revocations::add_tokens_of_removed_servers(&client.home.database(), |name| !settings.mcp.contains_key(name))
        .context("Can't end the tokens of removed MCP servers")
}
