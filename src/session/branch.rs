//! A session's branch against its base.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Sessions;
use super::review::{failed, unchanged};
use crate::base::limits::CHECKPOINT_SECONDS;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::store::sessions::SessionLocation;
use crate::workspace::{self, BranchChanges, BranchFiles, BranchPosition, FileDiff};

impl Sessions {
    pub async fn branch_changes(&self, session: &str) -> Result<BranchChanges, Refusal> {
        let place = self.folders.place(session)?;
        let root = checkout_of(&place)?;
        in_time(async {
            let position = position_of(&place, &root).await?;
            let (files, more) = self.files_since(&position.merge_base, &root).await?.changes().await.map_err(failed)?;
            Ok(BranchChanges { root: root.to_string_lossy().into(), position, files, more })
        })
        .await
    }

    /// A client that gives the `merge_base` of its list gets a diff that matches the list, and spares us the search.
    pub async fn branch_diff(
        &self,
        session: &str,
        merge_base: Option<String>,
        path: &str,
        old_path: Option<&str>,
    ) -> Result<FileDiff, Refusal> {
        let place = self.folders.place(session)?;
        let root = checkout_of(&place)?;
        in_time(async {
            let commit = match merge_base {
                Some(commit) => commit,
                None => position_of(&place, &root).await?.merge_base,
            };
            let diff = self.files_since(&commit, &root).await?.diff(path, old_path).await.map_err(failed)?;
            diff.ok_or_else(|| unchanged(Code::NotFound, path))
        })
        .await
    }

    async fn files_since(&self, commit: &str, root: &Path) -> Result<BranchFiles, Refusal> {
        let files = BranchFiles::since(commit, root, self.rules.own_files()).await.map_err(failed)?;
        files.ok_or_else(|| {
            Code::Invalid
                .because(phrase!(bad_merge_base, "`mergeBase` is no commit's id. Give it as the branch's list has it."))
        })
    }
}

fn checkout_of(place: &SessionLocation) -> Result<PathBuf, Refusal> {
    let root = match &place.worktree {
        Some(worktree) => Some(PathBuf::from(&worktree.path)).filter(|top| top.join(".git").exists()),
        None => workspace::root_of(Path::new(&place.cwd)),
    };
    root.ok_or_else(|| {
        Code::NoBase.because(phrase!(
            gone_or_not_in_git,
            "{folder} is gone, or is not in a git repository.",
            folder = place.cwd
        ))
    })
}

async fn position_of(place: &SessionLocation, root: &Path) -> Result<BranchPosition, Refusal> {
    if let Some(worktree) = &place.worktree {
        workspace::fenced::sync(worktree).await.map_err(failed)?;
    }
    let position = BranchPosition::of(root, place.worktree.as_ref()).await.map_err(failed)?;
    let message = phrase!(
        no_shared_commit,
        "The branch shares no commit with a base. `longleash diff` shows what the session changed."
    );
    position.ok_or_else(|| Code::NoBase.because(message))
}

/// One of the user's filters may never end.
async fn in_time<T>(comparing: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    let too_slow = |_| {
        Err(failed(anyhow::anyhow!(phrase!(
            took_too_long,
            "it took more than {checkpoint_seconds} s",
            checkpoint_seconds = CHECKPOINT_SECONDS
        ))))
    };
    tokio::time::timeout(Duration::from_secs(CHECKPOINT_SECONDS), comparing).await.unwrap_or_else(too_slow)
}
