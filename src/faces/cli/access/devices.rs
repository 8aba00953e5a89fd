//! `longleash devices` and `longleash token`.

use std::path::PathBuf;

use anyhow::Result;

use crate::access::{Grant, device_name};
use crate::base::text::{printable, word};
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::cli::{folder, pick};
use crate::faces::client::Client;
use crate::faces::http::devices::{DeviceEdit, DeviceList, NewToken};
use crate::store::devices::{Device, TokenRestrictions};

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
    /// Give a device or a token another name
    Rename {
        /// The device's id, or the start of it
        id: String,
        /// The name to show in listings, and beside what it does from now on
        name: String,
    },
    /// End a device's access at once, and that of the devices and tokens that it made
    Revoke(RevokeArgs),
}

#[derive(clap::Args)]
struct RevokeArgs {
    /// The device's id, or the start of it
    id: String,
    /// Keep this device or token, which the revoked device made; may be repeated
    #[arg(long, value_name = "ID")]
    keep: Vec<String>,
    /// Don't ask about each device and token that it made
    #[arg(long, short)]
    yes: bool,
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
        /// The token's name, shown in listings and beside its actions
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
    client.ensure_daemon().await?;
    let list: DeviceList = client.get("/v1/devices").await?;
    match args.command {
        Some(Command::Rename { id, name }) => rename(client, &list.devices, &id, &name).await,
        Some(Command::Revoke(args)) => revoke(client, &list.devices, args).await,
        None => args.format.show(&list, |list| match list.devices.is_empty() {
            true => "No devices. `longleash pair` adds one.".into(),
            false => table(&list.devices),
        }),
    }
}

async fn rename(client: &Client, all: &[Device], id: &str, name: &str) -> Result<()> {
    let device = pick("device", id, all.iter().collect(), |device| &device.id)?;
    let edit = DeviceEdit { name: device_name(name)? };
    client.patch(&format!("/v1/devices/{}", device.id), &edit).await?;
    output::line(&format!("Renamed {} to {}.", printable(&device.name), printable(&edit.name)))
}

async fn revoke(client: &Client, all: &[Device], RevokeArgs { id, keep, yes }: RevokeArgs) -> Result<()> {
    let find = |start: &str| pick("device", start, all.iter().collect(), |device| &device.id);
    let device = find(&id)?;
    let mut kept = keep.iter().map(|start| find(start)).collect::<Result<Vec<_>>>()?;
    let is_undecided = |it: &&Device| it.makers.contains(&device.id) && kept.iter().all(|kept| kept.id != it.id);
    let mut made = Vec::from_iter(all.iter().filter(is_undecided));
    if !made.is_empty() && !yes && output::is_interactive() {
        output::line(&format!("{} made these:\n{}", printable(&device.name), table(made.iter().copied())))?;
        for other in std::mem::take(&mut made) {
            let answer = output::ask(&format!("Revoke {} ({}) too? [Y/n] ", printable(&other.name), short(&other.id)))?;
            if matches!(answer.to_lowercase().as_str(), "n" | "no") { kept.push(other) } else { made.push(other) }
        }
    }
    let keep = Vec::from_iter(kept.iter().map(|it| it.id.as_str())).join(",");
    client.delete(&format!("/v1/devices/{}?keep={keep}", device.id)).await?;
    output::line(&format!("Revoked {}.", printable(&device.name)))?;
    show_if_any("It made these, which are revoked too:", made)?;
    show_if_any("It made these, which go on working:", kept)
}

pub fn show_if_any<'a>(heading: &str, devices: impl IntoIterator<Item = &'a Device>) -> Result<()> {
    let mut devices = devices.into_iter().peekable();
    if devices.peek().is_none() { Ok(()) } else { output::line(&format!("{heading}\n{}", table(devices))) }
}

fn table<'a>(devices: impl IntoIterator<Item = &'a Device>) -> String {
    let row = |it: &Device| {
        let name = [Some(&it.name), it.restrictions.agent.as_ref(), it.restrictions.cwd.as_ref()]
            .into_iter()
            .flatten()
            .cloned();
        let scope = it.restrictions.server.as_ref().map_or_else(|| word(it.scope), |server| format!("mcp:{server}"));
        let maker = it.makers.first().map(|id| short(id)).unwrap_or_default();
        [short(&it.id), scope, ago(it.created_at), maker, ago(it.last_seen_at), name.collect::<Vec<_>>().join(", ")]
    };
    output::table(["ID", "SCOPE", "ADDED", "BY", "SEEN", "NAME"], devices.into_iter().map(row))
}

pub async fn token(client: &Client, TokenCommand::Create { scope, name, agent, cwd }: TokenCommand) -> Result<()> {
    let cwd = cwd.or((scope == "widget").then(|| ".".into()));
    let restrictions = TokenRestrictions { agent, cwd: cwd.as_deref().map(folder).transpose()?, server: None };
    client.ensure_daemon().await?;
    output::line(&client.post::<Grant>("/v1/tokens", &NewToken { scope, name, restrictions }).await?.token)
}
