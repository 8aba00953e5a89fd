//! The bridge: an MCP server whose tools let one agent give work to another.

mod delegation;
mod tools;
mod turn;
mod workspace;

pub use delegation::{Ask, Delegation, Delegator};
pub use tools::{Backend, Bridge};
pub use workspace::Workspace;
