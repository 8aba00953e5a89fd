//! Small things that every other folder uses.

pub mod daemon_log;
pub mod limits;
pub mod paths;
pub mod phrase;
pub mod random;
pub mod refusal;
pub mod text;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
