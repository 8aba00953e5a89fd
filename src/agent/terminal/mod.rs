//! A run in the agent's own terminal interface, where a person sits at the desk.
//!
//! `console` passes bytes between the user's terminal and the program. A module for each agent finds out what the
//! program does, and tells its [`Desk`]. `driver` turns that into the reports of a run. The program never depends on a
//! daemon: while none is attached, nothing waits for one.

mod claude;
mod codex;
mod console;
mod desk;
mod driver;
mod input;
mod messages;
mod opencode;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

pub use claude::forward_hook;
pub use codex::hook::run as run_codex_hook;
pub use codex::makes_worktree as codex_makes_worktree;
pub use console::Console;
pub use desk::Desk;
pub use driver::{Conversation, Driver, Ending, NewRun};
pub use messages::{DeskCommand, DeskReport, Screening};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::config::Interface;
use crate::process::Launch;

/// What an interface is started with.
pub struct Opening {
    /// The user's own environment and folder, with the agent's `env` setting.
    pub launch: Launch,
    pub program: PathBuf,
    /// The user's arguments.
    pub args: Vec<OsString>,
    /// The conversation to resume, if `--session` has named one.
    pub conversation: Option<String>,
    /// The gateway's servers, as entries of ACP's `mcpServers`. They hold tokens.
    pub servers: Vec<Value>,
    pub own_program: PathBuf,
    /// A private folder, which is removed at the end.
    pub folder: PathBuf,
}

pub struct Started {
    /// The command to run in the terminal.
    pub command: Command,
    /// It must end soon after its orders do, which is when the program has exited.
    pub task: JoinHandle<()>,
}

pub enum Order {
    /// A prompt from elsewhere. It is answered by one [`Desk::prompted`] with its id, or one [`Desk::declined`].
    Offer(Offer),
    Cancel,
}

pub struct Offer {
    pub id: String,
    pub text: String,
    pub files: Vec<PathBuf>,
}

/// Whether these arguments open the interactive interface, and not a subcommand or the like.
pub fn is_interactive(interface: Interface, args: &[OsString]) -> bool {
    match interface {
        Interface::Claude => claude::is_interactive(args),
        Interface::Codex => codex::is_interactive(args),
        Interface::OpenCode => opencode::is_interactive(args),
    }
}

pub async fn start(
    interface: Interface,
    opening: Opening,
    desk: Desk,
    orders: mpsc::UnboundedReceiver<Order>,
) -> anyhow::Result<Started> {
    match interface {
        Interface::Claude => claude::start(opening, desk, orders).await,
        Interface::Codex => codex::start(opening, desk, orders).await,
        Interface::OpenCode => opencode::start(opening, desk, orders).await,
    }
}

/// Whether the interface takes a prompt in mid-turn.
fn is_steerable(interface: Interface) -> bool {
    match interface {
        Interface::Claude => claude::STEERABLE,
        Interface::Codex => codex::STEERABLE,
        Interface::OpenCode => opencode::STEERABLE,
    }
}
