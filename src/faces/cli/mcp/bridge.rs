//! `longleash mcp` with no command: serves the bridge on stdio. Nothing but MCP may be written to stdout.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceExt};
use serde_json::Value;

use crate::base::paths::expand_home;
use crate::faces::client::Client;
use crate::faces::http::bridge::Relayed;
use crate::mcp::bridge::{BridgeBackend, BridgeRequest, BridgeServer, EditorFolder};
use crate::mcp::wire::lines;
use crate::platform;
use crate::process::SESSION_MARK;

#[derive(clap::Args)]
pub struct BridgeArgs {
    /// Start sessions only in or below this folder [default: the current one, or the one that the editor has open]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
}

pub async fn run(client: &Client, args: BridgeArgs) -> Result<()> {
    // An editor with no open folder passes `${workspaceFolder}` unexpanded, or an empty string.
    let given = args.cwd.filter(|cwd| !cwd.is_empty() && cwd != "${workspaceFolder}").map(|cwd| expand_home(&cwd));
    let folder = crate::faces::cli::folder(given.as_ref().unwrap_or(&PathBuf::from(".")))?;
    let needs_workspace = given.is_none() && platform::is_home_or_above(Path::new(&folder));
    let parent = platform::inherited(SESSION_MARK);
    // A daemon that a session's agent started would count among that agent's processes, and end with it.
    let client = if parent.is_some() { client.retrying() } else { client.persistent().await };
    let bridge = BridgeServer(DaemonBackend { client, folder, needs_workspace, parent });
    bridge.serve(lines(tokio::io::stdin(), tokio::io::stdout(), std::convert::identity)).await?.waiting().await?;
    Ok(())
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
        let relayed = Relayed { folder: open.unwrap_or_else(|| self.folder.clone()), parent: self.parent.clone(), ask };
        client.post("/v1/stdio/bridge", &relayed).await.map_err(|error| format!("{error:#}"))
    }

    fn needs_workspace(&self) -> bool {
        self.needs_workspace
    }
}
