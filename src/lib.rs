//! Longleash: run any ACP agent on this computer, and watch, approve and follow up from anywhere.
//!
//! `docs/architecture.md` maps the folders, and says which may use which. The crate is a library only so that
//! fuzzers can link it.

mod access;
mod agent;
mod base;
mod config;
mod doctor;
mod faces;
mod fence;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod mcp;
mod model;
mod network;
mod platform;
mod policy;
mod process;
mod rpc;
mod session;
mod store;
mod watchers;
mod workspace;

pub use faces::cli::main;
