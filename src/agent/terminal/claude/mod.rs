//! Claude Code's own interface. Its hooks say what it does and take our answers. It has no way in for a prompt or a
//! cancel but the keyboard, so those are typed.

mod args;
mod follower;
mod hooks;
mod screen;
mod text;
mod typing;

use anyhow::Context;
pub use args::is_interactive;
use follower::Follower;
pub use hooks::forward_hook;
use tokio::sync::mpsc;

use super::{Desk, Opening, Order, Started};
use crate::agent::claude::mcp_config;

pub const STEERABLE: bool = true;

pub async fn start(opening: Opening, desk: Desk, orders: mpsc::UnboundedReceiver<Order>) -> anyhow::Result<Started> {
    let Opening { launch, program, args, conversation, servers, own_program, folder } = opening;
    let mut command = launch.command(program);
    // Our flags come first and have their values joined on, so that none takes an argument of the user's for its own.
    let settings = hooks::write_settings(&folder, &own_program).context("Can't write Claude Code's hooks")?;
    command.arg(match args::has_settings(&args) {
        // Claude Code reads only one `--settings`. A plugin can add hooks too, but it is listed among the user's own.
        true => format!("--plugin-dir={}", folder.display()),
        false => format!("--settings={}", settings.display()),
    });
    if !servers.is_empty() {
        let file = folder.join("servers.json");
        std::fs::write(&file, mcp_config(&servers).to_string()).context("Can't write Claude Code's MCP list")?;
        command.arg(format!("--mcp-config={}", file.display()));
    }
    if let Some(id) = conversation {
        command.arg(args::reopening(&id, &args, &launch.expand("${CLAUDE_CONFIG_DIR:-~/.claude}/projects"))?);
    }
    command.args(args);

    let (server, hooks) = hooks::listen(&folder).context("Can't listen for Claude Code's hooks")?;
    let task = tokio::spawn(async move {
        tokio::select! {
            () = server => {}
            () = Follower::new(desk).run(hooks, orders) => {}
        }
    });
    Ok(Started { command, task })
}
