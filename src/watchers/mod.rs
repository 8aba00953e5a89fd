//! Background tasks that follow the log and act on what they read.

pub mod awake;
pub mod notify;
pub mod pull_requests;
