//! Turning what git reports into a failure that says what to do.

use std::path::Path;

use crate::base::text::shell_line;
use crate::model::event::{ShipFailure, ShipFailureCode as Code};
use crate::workspace::user_command::{Ran, RunError, masked};

impl From<anyhow::Error> for Box<ShipFailure> {
    fn from(error: anyhow::Error) -> Self {
        Code::GitFailed.because("Git failed.").showing(masked(&format!("{error:#}")))
    }
}

impl From<RunError> for Box<ShipFailure> {
    fn from(error: RunError) -> Self {
        match error {
            RunError::TimedOut => Code::TimedOut.because(
                "Git did not end in time, and was stopped. A hook or the network may hang, or a program may be \
                 waiting for an answer on the computer's screen.",
            ),
            error => anyhow::Error::from(error).context("git can't be run").into(),
        }
    }
}

pub fn git_failed(ran: Ran) -> Box<ShipFailure> {
    Code::GitFailed.because("Git failed.").showing(ran.shown)
}

pub fn hook_refused(ran: Ran) -> Box<ShipFailure> {
    hook_refused_saying(ran.shown)
}

pub fn hook_refused_saying(output: String) -> Box<ShipFailure> {
    Code::HookRefused.because("One of the repository's hooks refused. Fix what it says, and try again.").showing(output)
}

/// The command line with which the user runs git in `folder`.
pub fn git_line(folder: &Path, args: &[&str]) -> String {
    shell_line(["git", "-C", &folder.to_string_lossy()].iter().chain(args).copied())
}
