//! The commands that decide who can reach the daemon, and at which addresses.

pub mod devices;
pub mod pair;
pub mod public_addresses;
pub mod remote;
