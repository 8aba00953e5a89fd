//! The bridge: an MCP server whose tools let one agent give work to another.

mod delegation;
mod tools;
mod turn;
mod workspace;

pub use delegation::{BridgeRequest, Delegation, Delegator};
pub use tools::{BridgeBackend, BridgeServer};
pub use workspace::EditorFolder;
