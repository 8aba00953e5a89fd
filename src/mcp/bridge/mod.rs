//! The bridge: an MCP server whose tools let one agent give work to another.

mod delegation;
mod fenced;
mod prompting;
mod tools;
mod turn;
mod workspace;

pub use delegation::{BridgeRequest, Delegation, Delegator};
pub use tools::{BridgeBackend, BridgeServer, stated_session};
pub use workspace::EditorFolder;
