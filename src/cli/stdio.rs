//! `longleash acp` and `longleash mcp`. Their stdout carries protocol and nothing else.

use std::path::PathBuf;

use anyhow::Result;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceExt};
use serde_json::Value;

use crate::agent::SESSION_MARK;
use crate::api::bridge::Relayed;
use crate::client::Client;
use crate::mcp::{Ask, Backend, Bridge, lines};
use crate::platform;

#[derive(clap::Args)]
pub struct AcpArgs {
    /// The agent that new sessions use; `longleash agent list` shows them
    #[arg(long, value_name = "ID")]
    agent: String,
}

#[derive(clap::Args)]
pub struct McpArgs {
    /// Start sessions only in or below this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
}

pub async fn acp(client: &Client, args: AcpArgs) -> Result<()> {
    crate::editor::serve(client.persistent().await, args.agent).await;
    Ok(())
}

pub async fn mcp(client: &Client, args: McpArgs) -> Result<()> {
    let (folder, parent) = (super::folder(&args.cwd)?, platform::inherited(SESSION_MARK));
    let bridge = Bridge(ThroughDaemon { client: client.persistent().await, folder, parent });
    bridge.serve(lines(tokio::io::stdin(), tokio::io::stdout())).await?.waiting().await?;
    Ok(())
}

struct ThroughDaemon {
    client: Client,
    folder: String,
    parent: Option<String>,
}

impl Backend for ThroughDaemon {
    async fn ask(&self, ask: Ask, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let client = self.client.acting_for(context.client_info().as_ref().map_or("MCP client", |it| &it.name));
        let relayed = Relayed { folder: self.folder.clone(), parent: self.parent.clone(), ask };
        client.post("/v1/stdio/bridge", &relayed).await.map_err(|error| format!("{error:#}"))
    }
}
