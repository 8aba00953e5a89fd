//! Every test here goes through the real binary, and real SQLite.
#![allow(clippy::unwrap_used)]

mod access;
mod agents;
mod approvals;
mod audit;
mod changes;
mod claude;
mod client_tools;
mod command_line;
mod composing;
mod doctor;
mod durability;
mod failures;
mod library;
mod limits;
mod notifications;
mod policy;
mod questions;
mod registry;
mod secrets;
mod sleep;
mod terminal;
#[path = "../testkit/mod.rs"]
mod testkit;
mod transcript;
mod tunnels;
mod turns;
mod undo;
mod worktrees;
