//! `longleash move`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::base::text::one_line;
use crate::faces::cli::output::{Format, short};
use crate::faces::client::Client;
use crate::faces::http::folder::NewPlace;
use crate::store::sessions::Session;

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it
    session: String,
    /// Where its folder is now; for a session with a worktree, where the project is now
    folder: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let id = super::find(client, &args.session).await?.id;
    let folder = args.folder.canonicalize().with_context(|| format!("Can't open {}", args.folder.display()))?;
    let place = NewPlace { path: folder.to_string_lossy().into() };
    let moved: Session = client.without_timeout().post(&format!("/v1/sessions/{id}/folder"), &place).await?;
    args.format.show(&moved, |moved| match &moved.worktree {
        Some(worktree) => {
            format!("The worktree of session {} belongs to {} now.", short(&id), one_line(&worktree.project))
        }
        None => format!("Session {} works in {} now.", short(&id), one_line(&moved.cwd)),
    })
}
