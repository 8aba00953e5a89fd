//! `longleash devices` and `longleash token`.

use anyhow::Result;

use super::launch::ensure_daemon;
use super::output::{self, Format, ago, short};
use crate::access::Grant;
use crate::api::devices::{DeviceList, NewToken};
use crate::client::Client;
use crate::store::devices::{Device, Scope};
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
        #[arg(long)]
        scope: TokenScope,
        /// What to list it as
        #[arg(long, default_value = "Script")]
        name: String,
    },
}

#[derive(Clone, clap::ValueEnum)]
pub enum TokenScope {
    /// Read sessions, events and approvals
    View,
    /// Do all that a paired phone can
    Device,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    ensure_daemon(client).await?;
    let list: DeviceList = client.get("/v1/devices").await?;
    if let Some(Command::Revoke { id }) = args.command {
        let device = super::pick("device", &id, list.devices, |device| &device.id)?;
        client.delete(&format!("/v1/devices/{}", device.id)).await?;
        return output::line(&format!("Revoked {}.", printable(&device.name)));
    }
    let row = |it: &Device| [short(&it.id), word(it.scope), ago(it.created_at), ago(it.last_seen_at), it.name.clone()];
    args.format.show(&list, |list| match list.devices.is_empty() {
        true => "No devices. `longleash pair` adds one.".into(),
        false => output::table(["ID", "SCOPE", "ADDED", "SEEN", "NAME"], list.devices.iter().map(row)),
    })
}

pub async fn token(client: &Client, TokenCommand::Create { scope, name }: TokenCommand) -> Result<()> {
    let scope = match scope {
        TokenScope::View => Scope::View,
        TokenScope::Device => Scope::Device,
    };
    ensure_daemon(client).await?;
    output::line(&client.post::<Grant>("/v1/tokens", &NewToken { scope, name }).await?.token)
}
