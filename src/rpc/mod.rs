//! JSON-RPC with one message on each line, which is how ACP and MCP travel over stdio.

pub mod lines;
pub mod peer;
pub mod sender;
pub mod wire;
