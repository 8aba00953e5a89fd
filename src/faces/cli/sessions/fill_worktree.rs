//! `longleash fill-worktree`, which the daemon runs as the first step of a worktree's setup.

use std::path::PathBuf;

use anyhow::Result;

use crate::base::text::one_line;
use crate::faces::cli::output;
use crate::workspace::fill::{self, CopyPatterns};

#[derive(clap::Args)]
pub struct Args {
    /// The top of the project's own checkout
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// The folder below the top that the patterns of --copy are relative to
    #[arg(long, value_name = "SUBFOLDER", default_value = "")]
    within: String,
    /// More ignored files to copy, as in .worktreeinclude; may be repeated
    #[arg(long, value_name = "PATTERN")]
    copy: Vec<String>,
}

pub async fn run(Args { from, within, copy }: Args) -> Result<()> {
    let (top, from) = (std::env::current_dir()?, std::path::absolute(from)?);
    fill::fill(&from, &top, &CopyPatterns { patterns: copy, within }, &|line| _ = output::line(&one_line(line))).await
}
