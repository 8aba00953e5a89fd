//! Taking the checkpoints around a session's turns.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::model::event::{Counts, Fact, Leash, NoticeCode};
use crate::store::sessions::SessionLocation;
use crate::store::{MustSurvive, Store, sessions};
use crate::workspace::{self, ChangedFile, CheckpointRepo, CheckpointRepos, fenced};

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub id: String,
    /// For a checkpoint at the end of a turn: how much the turn changed.
    pub changes: Option<Counts>,
}

/// Takes a checkpoint, and syncs the commits of a fenced worktree. An error is the cause in words, to be shown in a notice.
pub async fn take(
    store: &Store,
    repos: &CheckpointRepos,
    session: &str,
    since: Option<&str>,
) -> Result<Checkpoint, Phrase> {
    let taking = async {
        let place = place_of(store, session)?;
        let fenced = place.worktree.clone().filter(|_| place.leash == Leash::Long);
        let repo = repo_at(store, repos, session, place, false).await?;
        let taking = async { repo.hold().await.take(session).await };
        // A failed sync is no reason to have no checkpoint. The branch's view and Ship try again, and say why it fails.
        let id = match &fenced {
            None => taking.await?,
            // A checkpoint notes the commit that a fork of it starts from.
            Some(worktree) if since.is_some() => {
                let _ = fenced::sync(worktree).await;
                taking.await?
            }
            Some(worktree) => tokio::join!(taking, fenced::sync_if_project_moved(worktree)).0?,
        };
        let changes = match since {
            Some(before) => Some(ChangedFile::count(&repo.changes(before, &id).await?)),
            None => None,
        };
        anyhow::Ok(Checkpoint { id, changes })
    };
    taking.await.map_err(|error| error.to_phrase())
}

/// Where the session's checkpoints are kept. If it has moved to another project, they are brought along.
pub async fn repo_of(
    store: &Store,
    repos: &CheckpointRepos,
    session: &str,
    has_moved: bool,
) -> Result<Arc<CheckpointRepo>> {
    repo_at(store, repos, session, place_of(store, session)?, has_moved).await
}

fn place_of(store: &Store, session: &str) -> Result<SessionLocation> {
    store.read_inline(|db| sessions::place(db, session))?.context("the session is gone")
}

async fn repo_at(
    store: &Store,
    repos: &CheckpointRepos,
    session: &str,
    place: SessionLocation,
    has_moved: bool,
) -> Result<Arc<CheckpointRepo>> {
    let known = place.repository.map(|root| repos.of(Path::new(&root)));
    let root = match (Path::new(&place.cwd).canonicalize(), &known) {
        // A later `git init` in a subfolder is ignored, so that any two of a session's checkpoints can be compared.
        (Ok(cwd), Some(known)) if !has_moved && cwd.starts_with(&known.root) && known.root.join(".git").exists() => {
            known.root.clone()
        }
        (Ok(_), _) => workspace::root_of(Path::new(&place.cwd))
            .context(phrase!(no_longer_in_git, "the folder is no longer in git"))?,
        (Err(_), Some(known)) if known.root.is_dir() => known.root.clone(),
        (Err(_), _) => return Err(super::folders::gone(session, &place.cwd).into()),
    };
    if let Some(known) = known.as_ref().filter(|known| known.root == root) {
        return Ok(known.clone());
    }
    let (repo, id) = (repos.of(&root), session.to_owned());
    let root =
        root.to_str().context(phrase!(repository_path_not_utf8, "the repository's path is not UTF-8"))?.to_owned();
    if let Some(known) = &known {
        repo.hold().await.copy_from(known, session).await?;
    }
    store.write(MustSurvive::PowerCut, move |batch| sessions::set_repository(batch, &id, &root)).await?;
    if let Some(known) = &known {
        known.hold().await.forget(session).await?;
    }
    Ok(repo)
}

pub fn failure(cause: &Phrase) -> Fact {
    Fact::Notice(NoticeCode::CheckpointFailed.saying(phrase!(
        no_checkpoint,
        "No checkpoint was taken, so this turn can't be undone: {cause}",
        cause
    )))
}

pub fn turn_ended(prompt_id: String, stop_reason: String, after: Option<Checkpoint>) -> Fact {
    let (checkpoint, changes) = after.map_or((None, None), |after| (Some(after.id), after.changes));
    Fact::TurnEnded {
        prompt_id,
        stop_reason,
        checkpoint,
        first_checkpoint: None,
        changes,
        ended_at: None,
        joined: Vec::new(),
        usage_limit: None,
        fork_point: None,
    }
}
