//! Reading and writing MCP messages, for the gateway and the bridge alike.

pub mod incoming;
mod lines;
pub mod setup;
pub mod verbatim;

pub use lines::lines;
