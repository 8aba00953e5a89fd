//! The commands that start, stop, inspect and back up the daemon.

pub mod backup;
pub mod restart;
pub mod serve;
pub mod service;
pub mod status;
