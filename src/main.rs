//! Longleash: run any ACP agent on this computer, and watch, approve and follow up from anywhere.
//!
//! `docs/architecture.md` maps the modules, and says which may use which.

mod access;
mod agent;
mod api;
mod attachments;
mod claude;
mod cli;
mod client;
mod config;
mod daemon;
mod demo;
mod doctor;
mod event;
mod inbox;
mod limits;
mod notify;
mod platform;
mod policy;
mod question;
mod random;
mod refusal;
mod registry;
mod remote;
mod session;
mod store;
mod text;
mod update;
mod workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> std::process::ExitCode {
    cli::main()
}
