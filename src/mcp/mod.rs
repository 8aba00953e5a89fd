//! Everything that speaks MCP (Model Context Protocol).

pub mod bridge;
pub mod gateway;
pub mod remote;
pub mod servers;
pub mod wire;
