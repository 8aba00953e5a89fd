//! The bridge, which makes any agent a tool of an MCP client, and the handling of messages that the gateway shares.

mod delegation;
pub mod incoming;
mod lines;
mod tools;
mod turn;
pub mod verbatim;
mod workspace;

pub use delegation::{Ask, Delegation, Delegator};
pub use lines::lines;
pub use tools::{Backend, Bridge};
pub use workspace::Workspace;
