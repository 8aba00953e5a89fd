//! The bridge: any agent as a tool of an MCP client.

mod delegation;
mod lines;
mod tools;
mod turn;

pub use delegation::{Ask, Delegation, Delegator};
pub use lines::lines;
pub use tools::{Backend, Bridge};
