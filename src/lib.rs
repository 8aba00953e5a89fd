//! Longleash: run any ACP agent on this computer, and watch, approve and follow up from anywhere.
//!
//! `docs/architecture.md` maps the modules, and says which may use which. The crate is a library only so that
//! fuzzers can link it.

mod access;
mod agent;
mod api;
mod attachments;
mod awake;
mod catalog;
mod claude;
mod cli;
mod client;
mod config;
mod daemon;
mod daemon_log;
mod demo;
mod dial;
mod doctor;
mod editor;
mod event;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gateway;
mod inbox;
mod limits;
mod mcp;
mod notify;
mod page;
mod paths;
mod platform;
mod policy;
mod progress;
mod question;
mod random;
mod refusal;
mod registry;
mod relay;
mod remote;
mod session;
mod store;
mod text;
mod update;
mod widget;
mod workspace;

pub use cli::main;

const VERSION: &str = env!("CARGO_PKG_VERSION");
