//! Committing and pushing the work of a fenced worktree. Git outside runs no hook there, so its steps are taken one by
//! one, with each hook run inside the fence.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::commit::{DEADLINE, UserGit, file_with, pathspecs};
use super::failure::hook_refused_saying;
use super::files::ScratchIndex;
use super::{ShipResult, Work};
use crate::policy::has_secret_name;
use crate::workspace::fenced::hooks::{Hook, HookOutcome, Hooks, without_credentials};
use crate::workspace::user_command::{Ran, RunError, UserCommand};
use crate::workspace::{fenced, fill};

/// Runs a hook that may change the commit message in the file `message`.
pub async fn run_hook(hooks: &Hooks, mut hook: Hook, message: Option<&Path>) -> ShipResult<Option<HookOutcome>> {
    hook.message = message.map(fs::read_to_string).transpose().context("the message can't be read")?;
    let outcome = match hooks.run(hook).await {
        Ok(Some(outcome)) if !outcome.passed => return Err(hook_refused_saying(outcome.shown)),
        Ok(outcome) => outcome,
        Err(error) => return Err(error.downcast::<RunError>().map_or_else(Into::into, Into::into)),
    };
    if let Some((file, text)) = message.zip(outcome.as_ref().and_then(|it| it.message.as_ref())) {
        fs::write(file, format!("{}\n", text.trim())).context("the message can't be written")?;
    }
    Ok(outcome)
}

impl Work {
    /// Commits the selected files, and returns the commit. The commit is made from the files, whatever a hook stages.
    pub(super) async fn commit_fenced(&self, git: &UserGit<'_>, hooks: &Hooks, message: &str) -> ShipResult<String> {
        let (checkout, message) = (&git.checkout, file_with(format!("{message}\n").as_bytes())?);
        let (mut names, mut tree) = (self.selected_names(|_| true), self.selected_tree(checkout).await?);
        let hook = |name: &str, tree: &str| Hook { name: name.into(), staged: Some(tree.into()), ..Hook::default() };
        let restaged = run_hook(hooks, hook("pre-commit", &tree), None).await?.into_iter().flat_map(|it| it.restaged);
        // A file that looks secret is committed only if the user picks it.
        let restaged =
            Vec::from_iter(restaged.map(PathBuf::from).filter(|it| names.contains(it) || !has_secret_name(it)));
        if !restaged.is_empty() {
            tree = ScratchIndex::of(checkout, Some(&tree)).await?.tree_with(&restaged).await?;
            names.extend(restaged);
        }
        let preparing = Hook { args: vec!["message".into()], ..hook("prepare-commit-msg", &tree) };
        run_hook(hooks, preparing, Some(message.path())).await?;
        run_hook(hooks, hook("commit-msg", &tree), Some(message.path())).await?;

        let commit = git.commit_tree(&tree, self.head.as_deref().as_slice(), message.path()).await?;
        // The index comes first, because a sync copies it as soon as the branch has moved.
        let staging =
            checkout.git().args(["reset", "--quiet", &commit, "--pathspec-from-file=-", "--pathspec-file-nul"]);
        staging.input(pathspecs(&names)).output().await?;
        let moving =
            ["update-ref", "-m", "commit: Longleash", "HEAD", &commit, self.head.as_deref().unwrap_or_default()];
        checkout.git().args(moving).output().await?;
        // The commit stands whatever happens now, and the next sync makes up for this one.
        if let Some(worktree) = &self.worktree
            && fenced::sync(worktree).await.is_ok()
        {
            let _ = hooks.run(hook("post-commit", &tree)).await;
        }
        Ok(commit)
    }

    /// Does what `git push` would do in its `pre-push` hook. Returns the upload of Git LFS files, if it failed.
    pub(super) async fn before_fenced_push(&self, git: &UserGit<'_>, hooks: &Hooks) -> ShipResult<Option<Ran>> {
        let (checkout, remote, branch) = (&git.checkout, self.require_remote()?, self.require_branch()?);
        let head = checkout.commit("HEAD").await?.context("the branch has no commit")?;
        let pushed = checkout.tip(&format!("refs/remotes/{remote}/{branch}")).await?;
        let url = checkout.git().args(["remote", "get-url", "--push", "--", remote]).line().await?;
        let (name, pushed) = (format!("refs/heads/{branch}"), pushed.unwrap_or_else(|| "0".repeat(head.len())));
        let (args, input) =
            (vec![remote.into(), without_credentials(&url)], format!("{name} {head} {name} {pushed}\n"));
        run_hook(hooks, Hook { name: "pre-push".into(), args, input, ..Hook::default() }, None).await?;
        if !fill::has_lfs_files(self.top()).await? {
            return Ok(None);
        }
        // In the project, the server is the one that the user's own `.lfsconfig` names.
        let uploading = UserCommand::git(&hooks.fenced.project()?.checkout).args(["-c", "core.hooksPath=/dev/null"]);
        let ran =
            uploading.args(["lfs", "push", "--", remote, &head]).holding(&git.lock.0).within(DEADLINE).run().await?;
        Ok(Some(ran).filter(|ran| !ran.succeeded()))
    }
}
