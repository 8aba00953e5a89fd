//! Starting a program, tracking every process that it starts, and masking its secrets in what it prints.

mod environment;
mod family;
mod launch;
mod left_command;
mod mask;
mod program;
mod spawn;
mod trace;
mod values;

pub use environment::{bypass_proxy_for_loopback, protect_local_traffic};
pub use family::{Family, Ledger, MARK, NoLedger, ProcessSurvey};
pub use launch::{Launch, Launcher, SESSION_MARK, inherited_environment, usable_folder};
pub use left_command::LeftCommand;
pub use mask::{ChunkMask, MASKED, Mask, looks_like_a_key, names_a_key};
pub use program::find_program;
pub use spawn::{StderrTail, StdioProcess, input_file, start};
pub use trace::{Source, TRACE_LINES, Trace, TraceLine};
