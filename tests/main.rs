//! Every test here goes through the real binary and real SQLite, except `layout`, which reads the source.
#![allow(clippy::unwrap_used)]

mod access;
mod agent_steering;
mod agent_tasks;
mod agents;
mod approvals;
mod audit;
mod awake;
mod bridge;
mod changes;
mod claude;
mod client_tools;
mod command_line;
mod composing;
mod continuity;
mod data;
mod dev_proxy;
mod doctor;
mod durability;
mod erasure;
mod failures;
mod forks;
mod gate;
mod kills;
mod layout;
mod library;
mod limits;
mod mcp_calls;
mod mcp_import;
mod mcp_list;
mod mcp_relay;
mod mcp_restarts;
mod mcp_servers;
mod mcp_sign_in;
mod moving;
mod notifications;
mod old_homes;
mod policy;
mod questions;
mod registry;
mod restore;
mod resuming;
mod revoking;
mod rewinds;
// Only Linux reports the most memory that another process has used.
#[cfg(target_os = "linux")]
mod runaways;
mod secrets;
mod service;
mod setup;
mod sleep;
mod stalls;
mod surroundings;
mod terminal;
#[path = "../testkit/mod.rs"]
mod testkit;
mod transcript;
mod tunnels;
mod turns;
mod undo;
mod undo_properties;
mod undo_shared;
mod widget;
mod worktrees;
