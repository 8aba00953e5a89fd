//! `longleash acp` and `longleash mcp`. Their stdout carries protocol and nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceExt};
use serde_json::Value;

use crate::base::paths::at_home;
use crate::faces::client::Client;
use crate::faces::http::bridge::Relayed;
use crate::mcp::bridge::{Ask, Backend, Bridge, Workspace};
use crate::mcp::wire::lines;
use crate::platform;
use crate::process::SESSION_MARK;

#[derive(clap::Args)]
pub struct AcpArgs {
    /// The agent that new sessions use; `longleash agent list` shows them
    #[arg(long, value_name = "ID")]
    agent: String,
}

#[derive(clap::Args)]
pub struct McpArgs {
    /// Start sessions only in or below this folder [default: the current one, or the one that the editor has open]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
}

pub async fn acp(client: &Client, args: AcpArgs) -> Result<()> {
    crate::faces::editor::serve(client.persistent().await, args.agent).await;
    Ok(())
}

pub async fn mcp(client: &Client, args: McpArgs) -> Result<()> {
    // An editor that has no value for its variable passes it on as it is written, or empty.
    let given = args.cwd.filter(|cwd| !cwd.is_empty() && cwd != "${workspaceFolder}").map(|cwd| at_home(&cwd));
    let folder = crate::faces::cli::folder(given.as_ref().unwrap_or(&PathBuf::from(".")))?;
    let needs_workspace = given.is_none() && platform::is_home_or_above(Path::new(&folder));
    let (client, parent) = (client.persistent().await, platform::inherited(SESSION_MARK));
    let bridge = Bridge(ThroughDaemon { client, folder, needs_workspace, parent });
    bridge.serve(lines(tokio::io::stdin(), tokio::io::stdout(), std::convert::identity)).await?.waiting().await?;
    Ok(())
}

struct ThroughDaemon {
    client: Client,
    folder: String,
    /// It was started in no project, so the editor's open folder takes the place of `folder`.
    needs_workspace: bool,
    parent: Option<String>,
}

impl Backend for ThroughDaemon {
    async fn ask(&self, ask: Ask, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let client = self.client.acting_for(context.client_info().as_ref().map_or("MCP client", |it| &it.name));
        let open = context.extensions.get().map(|Workspace(folder)| folder.to_string_lossy().into_owned());
        let relayed = Relayed { folder: open.unwrap_or_else(|| self.folder.clone()), parent: self.parent.clone(), ask };
        client.post("/v1/stdio/bridge", &relayed).await.map_err(|error| format!("{error:#}"))
    }

    fn needs_workspace(&self) -> bool {
        self.needs_workspace
    }
}
