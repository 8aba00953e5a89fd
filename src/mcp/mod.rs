//! MCP (Model Context Protocol). Each module uses only those before it: wire, servers, oauth, remote, gateway, bridge.

pub mod bridge;
pub mod gateway;
pub mod oauth;
pub mod remote;
pub mod servers;
pub mod wire;
