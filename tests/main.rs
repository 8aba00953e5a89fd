//! Every test here goes through the real binary, and real SQLite.
#![allow(clippy::unwrap_used)]

mod access;
mod approvals;
mod command_line;
mod durability;
mod failures;
mod limits;
mod sleep;
mod terminal;
#[path = "../testkit/mod.rs"]
mod testkit;
mod transcript;
mod turns;
