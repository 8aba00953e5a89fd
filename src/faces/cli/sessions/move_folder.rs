//! `longleash move`: to a folder's new place, or into a new worktree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::base::text::{one_line, word};
use crate::faces::cli::output::{self, Format, short};
use crate::faces::client::Client;
use crate::faces::http::folder::NewPlace;
use crate::session::{MovePreview, WorktreeMove};
use crate::store::sessions::Session;
use crate::workspace::uncommitted::{ChangedBy, Transfer};

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it
    session: String,
    /// Where its folder is now; for a session with a worktree, where the project is now
    #[arg(required_unless_present = "worktree", conflicts_with_all = ["worktree", "branch", "take", "copy", "leave", "yes"])]
    folder: Option<PathBuf>,
    /// Move it into a new worktree, with its uncommitted work
    #[arg(long)]
    worktree: bool,
    /// The name of the worktree's branch [default: longleash/ and the first words of its title]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Move this file's changes out of the project, by its path as listed; may be repeated
    #[arg(long = "move", value_name = "PATH")]
    take: Vec<String>,
    /// Give this file's changes to the worktree, and keep them in the project too; may be repeated
    #[arg(long, value_name = "PATH")]
    copy: Vec<String>,
    /// Keep this file's changes in the project only; may be repeated
    #[arg(long, value_name = "PATH")]
    leave: Vec<String>,
    /// Don't ask before moving files
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let (session, client) = (super::find(client, &args.session).await?, &client.without_timeout());
    match &args.folder {
        Some(folder) => to_folder(client, &session.id, folder, args.format).await,
        None => to_worktree(client, session, args).await,
    }
}

async fn to_folder(client: &Client, id: &str, folder: &Path, format: Format) -> Result<()> {
    let folder = folder.canonicalize().with_context(|| format!("Can't open {}", folder.display()))?;
    let place = NewPlace { path: folder.to_string_lossy().into() };
    let moved: Session = client.post(&format!("/v1/sessions/{id}/folder"), &place).await?;
    format.show(&moved, |moved| match &moved.worktree {
        Some(worktree) => {
            format!("The worktree of session {} belongs to {} now.", short(id), one_line(&worktree.project))
        }
        None => format!("Session {} works in {} now.", short(id), one_line(&moved.cwd)),
    })
}

async fn to_worktree(client: &Client, Session { id, cwd, .. }: Session, args: Args) -> Result<()> {
    let preview: MovePreview = client.get(&format!("/v1/sessions/{id}/worktree/preview")).await?;
    let mut files: HashMap<_, _> = preview.files.iter().map(|file| (file.path.clone(), file.transfer)).collect();
    for (paths, transfer) in [(args.take, Transfer::Move), (args.copy, Transfer::Copy), (args.leave, Transfer::Leave)] {
        files.extend(paths.into_iter().map(|path| (path, transfer)));
    }
    if args.format.json {
        ensure!(args.yes || preview.files.is_empty(), "The project has uncommitted files, so --json needs --yes.");
    } else if !preview.files.is_empty() {
        output::agree(&describe(&preview, &files), args.yes)?;
    }
    crate::faces::cli::project::offer(client, &cwd, output::is_interactive() && !args.format.json && !args.yes).await?;
    let how = WorktreeMove { branch: args.branch, files: Some(files) };
    let moved: Session = client.post(&format!("/v1/sessions/{id}/worktree"), &how).await?;
    args.format.show(&moved, |moved| {
        let branch = moved.worktree.as_ref().map_or("", |worktree| &worktree.branch);
        let setup = moved.setup.as_ref().map(|_| format!(" `longleash attach {}` shows its setup.", short(&id)));
        let place = format!("Session {} works in {} now, on the branch {branch}.", short(&id), moved.cwd);
        one_line(&(place + &setup.unwrap_or_default()))
    })
}

fn describe(preview: &MovePreview, chosen: &HashMap<String, Transfer>) -> String {
    let rows = preview.files.iter().map(|file| {
        let author = match file.changed_by {
            ChangedBy::Session => "this session",
            ChangedBy::Unreported => "a command or someone else, during a turn",
            ChangedBy::Both => "this session and someone else",
            ChangedBy::Others => "someone else",
        };
        [word(chosen.get(&file.path)), one_line(&file.path), word(file.status), author.into()]
    });
    let more = if preview.more > 0 { format!("\nand {} more", preview.more) } else { String::new() };
    format!(
        "{}{more}\n\nThe project gives up what is moved, and keeps what is copied or left. To change that for a file, \
         add --move, --copy or --leave.",
        output::table(["ACTION", "FILE", "STATUS", "CHANGED BY"], rows)
    )
}
