//! `longleash mcp` with no command: serves the bridge on stdio. Nothing but MCP may be written to stdout.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceExt};
use serde_json::Value;

use crate::agent::GatewayRoute;
use crate::base::paths::expand_home;
use crate::faces::client::Client;
use crate::faces::http::bridge::{FROM_FENCE, FromFence, Relayed};
use crate::mcp::bridge::{BridgeBackend, BridgeRequest, BridgeServer, EditorFolder, stated_session};
use crate::mcp::wire::lines;
use crate::platform;
use crate::process::SESSION_MARK;

#[derive(clap::Args)]
pub struct BridgeArgs {
    /// Start sessions only in or below this folder [default: the current one, or the one that the editor has open]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
}

/// The daemon's URL and the session's token, if this was started by a fenced agent.
pub fn way_out_of_fence() -> Option<(String, String)> {
    let token = platform::inherited(GatewayRoute::BRIDGE_TOKEN_VARIABLE)?;
    Some((platform::inherited(GatewayRoute::DAEMON_VARIABLE)?, token))
}

pub async fn run(client: &Client, args: BridgeArgs) -> Result<()> {
    if let Some((url, token)) = way_out_of_fence() {
        // A prompt waits for the user's approval, however long that takes.
        return serve(FencedBackend(client.at(url, token).retrying().without_timeout())).await;
    }
    // An editor with no open folder passes `${workspaceFolder}` unexpanded, or an empty string.
    let given = args.cwd.filter(|cwd| !cwd.is_empty() && cwd != "${workspaceFolder}").map(|cwd| expand_home(&cwd));
    let folder = crate::faces::cli::folder(given.as_ref().unwrap_or(&PathBuf::from(".")))?;
    let needs_workspace = given.is_none() && platform::is_home_or_above(Path::new(&folder));
    let parent = platform::inherited(SESSION_MARK);
    // A daemon that a session's agent started would count among that agent's processes, and end with it.
    let client = if parent.is_some() { client.retrying() } else { client.persistent().await };
    serve(DaemonBackend { client, folder, needs_workspace, parent }).await
}

async fn serve(backend: impl BridgeBackend) -> Result<()> {
    let stdio = lines(tokio::io::stdin(), tokio::io::stdout(), std::convert::identity);
    BridgeServer(backend).serve(stdio).await?.waiting().await?;
    Ok(())
}

struct FencedBackend(Client);

impl BridgeBackend for FencedBackend {
    async fn ask(&self, ask: BridgeRequest, _: &RequestContext<RoleServer>) -> Result<Value, String> {
        self.0.post(FROM_FENCE, &FromFence { ask }).await.map_err(|error| format!("{error:#}"))
    }
}

struct DaemonBackend {
    client: Client,
    folder: String,
    /// True if the bridge was started outside any project, so that the editor's open folder is used instead.
    needs_workspace: bool,
    parent: Option<String>,
}

impl BridgeBackend for DaemonBackend {
    async fn ask(&self, ask: BridgeRequest, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let client = self.client.acting_for(context.client_info().as_ref().map_or("MCP client", |it| &it.name));
        let open = context.extensions.get().map(|EditorFolder(folder)| folder.to_string_lossy().into_owned());
        let parent = stated_session(context).or_else(|| self.parent.clone());
        let relayed = Relayed { folder: open.unwrap_or_else(|| self.folder.clone()), parent, ask };
        client.post("/v1/stdio/bridge", &relayed).await.map_err(|error| format!("{error:#}"))
    }

    fn needs_workspace(&self) -> bool {
        self.needs_workspace
    }
}
