//! `longleash delete`.

use anyhow::{Context, Result, bail};

use crate::base::text::one_line;
use crate::faces::cli::output::{self, short};
use crate::faces::client::Client;
use crate::workspace::WorktreeState;

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it
    session: String,
    /// Keep the session, and remove only its worktree and branch
    #[arg(long, conflicts_with = "keep_worktree")]
    worktree_only: bool,
    /// Leave its worktree and branch where they are
    #[arg(long)]
    keep_worktree: bool,
    /// Remove the worktree even if it holds work that is not merged
    #[arg(long, conflicts_with = "keep_worktree")]
    discard: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let session = super::find(client, &args.session).await?;
    let path = format!("/v1/sessions/{}", session.id);
    let mut plan = Vec::new();
    if args.worktree_only {
        session.worktree.as_ref().context("That session has no worktree of its own.")?;
    } else {
        let title = session.title.as_deref().map(|title| format!(" ({})", one_line(title))).unwrap_or_default();
        plan.push(format!("This deletes session {}{title}, with its audit and checkpoints.", short(&session.id)));
    }
    if let Some(worktree) = session.worktree.filter(|_| !args.keep_worktree) {
        let options = if args.worktree_only { "--discard" } else { "--keep-worktree or --discard" };
        let (work, state) = match client.get::<WorktreeState>(&format!("{path}/worktree")).await {
            Ok(state) => (state.work(&worktree.branch).map(String::from), state),
            Err(_) if args.discard => (Some("what it holds is not known".into()), WorktreeState::default()),
            Err(error) => bail!("Nothing was done. {error:#} Add {options}."),
        };
        if let Some(work) = work.as_ref().filter(|_| !args.discard) {
            let (folder, work) = (&worktree.path, one_line(work));
            bail!("Nothing was done: {folder} holds work that would be lost ({work}). Merge it, or add {options}.");
        }
        plan.push(format!("This removes {} and the branch {}.", one_line(&worktree.path), worktree.branch));
        plan.extend(work.map(|work| format!("Its work is lost ({}).", one_line(&work))));
        plan.extend(args.worktree_only.then(|| format!("The session goes on in {}.", one_line(&worktree.project))));
        if !state.ignored.is_empty() {
            plan.push(format!("Its ignored files go too: {}", one_line(&state.ignored.join(", "))));
        }
    }
    output::agree(&plan.join("\n"), args.yes)?;
    let rest = match args {
        Args { worktree_only: true, discard, .. } => format!("/worktree?discard={discard}"),
        Args { keep_worktree: true, .. } => "?worktree=keep".into(),
        Args { discard: true, .. } => "?worktree=discard".into(),
        _ => String::new(),
    };
    client.without_timeout().delete(&format!("{path}{rest}")).await?;
    output::line("Done.")
}
