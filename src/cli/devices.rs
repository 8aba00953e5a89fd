//! `longleash devices` and `longleash token`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::{self, Format, ago, short};
use crate::access::Grant;
use crate::api::devices::{DeviceList, NewToken};
use crate::client::Client;
use crate::client::launch::ensure_daemon;
use crate::store::devices::{Confines, Device};
use crate::text::{printable, word};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// End a device's access at once
    Revoke {
        /// Its id, or the start of it
        id: String,
    },
}

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Print a new token; `longleash devices` lists and revokes it
    Create {
        /// view      read sessions, events and approvals
        /// device    do all that a paired phone can
        /// widget    use POST /v1/agent/stream, and the sessions that it starts
        /// mcp       use the MCP bridge at /mcp
        /// mcp:NAME  use one MCP server, at /mcp/NAME
        #[arg(long, verbatim_doc_comment)]
        scope: String,
        /// What to list it as, and to show beside what it does
        #[arg(long, default_value = "Script", default_value_if("scope", "mcp", "MCP client"))]
        name: String,
        /// For `widget` and `mcp`: the one agent that it may use
        #[arg(long, value_name = "ID", required_if_eq("scope", "widget"))]
        agent: Option<String>,
        /// For `widget` and `mcp`: the folder that it may work in [default for `widget`: this one]
        #[arg(long, value_name = "DIR")]
        cwd: Option<PathBuf>,
    },
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    ensure_daemon(client).await?;
    let list: DeviceList = client.get("/v1/devices").await?;
    if let Some(Command::Revoke { id }) = args.command {
        let device = super::pick("device", &id, list.devices, |device| &device.id)?;
        client.delete(&format!("/v1/devices/{}", device.id)).await?;
        return output::line(&format!("Revoked {}.", printable(&device.name)));
    }
    let row = |it: &Device| {
        let name =
            [Some(&it.name), it.confines.agent.as_ref(), it.confines.cwd.as_ref()].into_iter().flatten().cloned();
        let scope = it.confines.server.as_ref().map_or_else(|| word(it.scope), |server| format!("mcp:{server}"));
        [short(&it.id), scope, ago(it.created_at), ago(it.last_seen_at), name.collect::<Vec<_>>().join(", ")]
    };
    args.format.show(&list, |list| match list.devices.is_empty() {
        true => "No devices. `longleash pair` adds one.".into(),
        false => output::table(["ID", "SCOPE", "ADDED", "SEEN", "NAME"], list.devices.iter().map(row)),
    })
}

pub async fn token(client: &Client, TokenCommand::Create { scope, name, agent, cwd }: TokenCommand) -> Result<()> {
    let cwd = cwd.or((scope == "widget").then(|| ".".into()));
    let confines = Confines { agent, cwd: cwd.as_deref().map(super::folder).transpose()?, server: None };
    ensure_daemon(client).await?;
    output::line(&client.post::<Grant>("/v1/tokens", &NewToken { scope, name, confines }).await?.token)
}
