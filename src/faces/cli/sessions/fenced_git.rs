//! `longleash fenced-git`, which the daemon and git run for the worktree of a long leash.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::workspace::fenced::{guard, helper};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer one request of the daemon's, from inside the fence
    HelpInside,
    /// Run one of the user's filters in the worktree's fence
    Filter {
        top: PathBuf,
        line: String,
        file: Option<OsString>,
        /// Pass the content unchanged if the filter fails
        #[arg(long)]
        optional: bool,
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::HelpInside => helper::serve().await,
        Command::Filter { top, line, file, optional } => guard::run_filter(&top, &line, file, optional).await,
    }
}
