//! The ways in. Each face turns its protocol into requests and turns events back, and decides nothing itself.

pub mod cli;
pub mod client;
pub mod daemon;
pub mod dev_proxy;
pub mod editor;
pub mod http;
pub mod terminal;
