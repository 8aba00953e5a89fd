//! Making commits as the user, with their identity, hooks and signing.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::failure::{git_failed, git_line, hook_refused};
use super::files::UPDATE_INDEX;
use super::{ShipLock, ShipResult, Work, fenced};
use crate::fence::{Access, Fence};
use crate::model::event::{ShipFailure, ShipFailureCode as Code};
use crate::workspace::checkout::Checkout;
use crate::workspace::fenced::FencedWorktree;
use crate::workspace::fenced::hooks::{Hook, Hooks};
use crate::workspace::user_command::{Ran, RunError, UserCommand};

/// For a command that runs hooks, which may run a project's tests.
pub const DEADLINE: Duration = Duration::from_secs(600);
/// Signing takes longer than this only if a dialog is waiting for an answer.
const SIGNING_DEADLINE: Duration = Duration::from_secs(20);

/// The user's own git in the session's checkout.
pub struct UserGit<'a> {
    pub checkout: Checkout,
    pub lock: &'a ShipLock,
    /// The project's hooks, if the worktree has none where `core.hooksPath` says.
    hooks: Option<PathBuf>,
    /// For a fenced worktree, where git itself runs no hook.
    pub fenced_hooks: Option<Hooks>,
}

impl<'a> UserGit<'a> {
    pub async fn new(top: &Path, project: Option<&Path>, lock: &'a ShipLock, fence: Option<Fence>) -> Result<Self> {
        // Husky and others install hooks into an ignored folder, and git silently skips them where that is missing.
        let checkout = Checkout::at(top);
        let fenced = FencedWorktree::around(top);
        // Git is told to have no hooks in a fenced worktree, so the project is asked for the user's setting.
        let asking = UserCommand::git(project.filter(|_| fenced.is_some()).unwrap_or(top));
        let setting = asking.args(["config", "--type=path", "core.hooksPath"]).run().await?.line();
        let hooks = project.filter(|_| !top.join(&setting).exists()).map(|project| project.join(&setting));
        let Some(fenced) = fenced else { return Ok(Self { checkout, lock, hooks, fenced_hooks: None }) };
        let folder = match setting.is_empty() {
            true => fenced.project()?.common_dir.join("hooks"),
            false => hooks.unwrap_or_else(|| top.join(&setting)),
        };
        let fence = fence.map_or_else(|| fenced.fence(&fenced.project()?, Access::Write), Ok)?;
        Ok(Self {
            checkout,
            lock,
            hooks: None,
            fenced_hooks: Some(Hooks { fenced, fence, folder, deadline: DEADLINE }),
        })
    }

    pub fn command(&self) -> UserCommand {
        let hooks = self.hooks.iter().flat_map(|folder| ["-c".into(), joined("core.hooksPath=", folder)]);
        UserCommand::git(&self.checkout.top).args(hooks).holding(&self.lock.0).within(DEADLINE)
    }

    /// The hook's arguments are the file of a commit `message`, and then `source`.
    pub async fn run_hook(&self, name: &str, message: Option<&Path>, source: Option<&str>) -> ShipResult<()> {
        if let Some(hooks) = &self.fenced_hooks {
            let hook = Hook { name: name.into(), args: Vec::from_iter(source.map(Into::into)), ..Hook::default() };
            return fenced::run_hook(hooks, hook, message).await.map(drop);
        }
        let running = self.command().args(["hook", "run", "--ignore-missing", name, "--"]).args(message).args(source);
        let ran = running.env("GIT_INDEX_FILE", self.checkout.git_path("index").await?).run().await?;
        if ran.succeeded() { Ok(()) } else { Err(hook_refused(ran)) }
    }

    /// Makes a commit that is on no branch, signed if the user's commits are. It runs no hook.
    pub async fn commit_tree(&self, tree: &str, parents: &[&str], message: &Path) -> ShipResult<String> {
        let signs = self.signs().await?;
        let making = self.command().args(["commit-tree", tree, "-F"]).args([message]).args(signs.then_some("-S"));
        let making = making.args(parents.iter().flat_map(|parent| ["-p", parent]));
        match making.within(if signs { SIGNING_DEADLINE } else { DEADLINE }).run().await {
            Ok(ran) if ran.succeeded() => Ok(ran.line().lines().last().context("git named no commit")?.into()),
            Ok(ran) if signs => Err(self.signing_failed().showing(ran.shown)),
            Ok(ran) => Err(git_failed(ran)),
            Err(RunError::TimedOut) if signs => Err(self.signing_failed()),
            Err(error) => Err(error.into()),
        }
    }

    async fn signs(&self) -> Result<bool> {
        let setting = self.checkout.git().args(["config", "--type=bool", "commit.gpgSign"]).try_line().await?;
        Ok(setting.as_deref() == Some("true"))
    }

    fn signing_failed(&self) -> Box<ShipFailure> {
        // This signs a commit that no branch gets, which has the key's agent ask for the passphrase.
        let unlock = git_line(&self.checkout.top, &["commit-tree", "-S", "-m", "Unlock", "HEAD^{tree}"]);
        Code::SigningFailed
            .because("The commit can't be signed. If your key needs a passphrase, unlock it in its agent first.")
            .fixed_by(unlock)
    }

    fn commit_failed(&self, ran: Ran) -> Box<ShipFailure> {
        match ran.code {
            // Git's own errors end it with 128.
            Some(1) => hook_refused(ran),
            _ if ran.shown.contains("failed to sign") => self.signing_failed().showing(ran.shown),
            _ => git_failed(ran),
        }
    }
}

pub async fn require_identity(top: &Path) -> ShipResult<()> {
    for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        if !UserCommand::git(top).args(["var", role]).run().await?.succeeded() {
            return Err(Code::NoIdentity.because("Git doesn't know your name and email address.").fixed_by(
                "git config --global user.name 'Your Name' && git config --global user.email you@example.com",
            ));
        }
    }
    Ok(())
}

impl Work {
    /// Commits the selected files on the current branch, and returns the commit.
    pub(super) async fn commit(&self, git: &UserGit<'_>, message: &str) -> ShipResult<String> {
        if let Some(hooks) = &git.fenced_hooks {
            return self.commit_fenced(git, hooks, message).await;
        }
        let message = file_with(message.as_bytes())?;
        if let Some(head) = &self.head
            && git.signs().await?
        {
            // Under the deadline that hooks need, a passphrase dialog would hold the commit up for minutes.
            git.commit_tree(&git.checkout.tree(head).await?, &[], message.path()).await?;
        }
        let committing = git.command().args(["commit", "--quiet", "--cleanup=whitespace", "-F"]).args([message.path()]);
        let ran = if self.worktree.is_some() && self.files.iter().all(|file| file.selected || !file.is_staged) {
            git.checkout.git().args(UPDATE_INDEX).paths(&self.selected_names(|file| file.is_unstaged)).output().await?;
            committing.run().await?
        } else {
            self.commit_only_selected(&git.checkout, committing).await?
        };
        if !ran.succeeded() {
            return Err(git.commit_failed(ran));
        }
        Ok(git.checkout.commit("HEAD").await?.context("git made no commit")?)
    }

    /// Leaves whatever else is staged as it is. If the commit fails, the whole index is as it was.
    async fn commit_only_selected(&self, checkout: &Checkout, committing: UserCommand) -> ShipResult<Ran> {
        let (all, new) = (self.selected_names(|_| true), self.selected_names(|file| file.is_untracked));
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        if !new.is_empty() {
            checkout.git().args(["add", "--intent-to-add"]).args(from_input).input(pathspecs(&new)).output().await?;
        }
        let listed = file_with(&pathspecs(&all))?;
        let only = ["--only".into(), "--pathspec-file-nul".into(), joined("--pathspec-from-file=", listed.path())];
        let ran = committing.args(only).run().await;
        if ran.as_ref().is_ok_and(Ran::succeeded) {
            // What a hook has staged went into the commit, and not into the index. The commit stands either way.
            let _ = checkout.git().args(["reset", "--quiet"]).args(from_input).input(pathspecs(&all)).output().await;
        } else if !new.is_empty() {
            checkout.git().args(["update-index", "--force-remove", "-z", "--stdin"]).paths(&new).output().await?;
        }
        Ok(ran?)
    }
}

/// `paths` as NUL-terminated pathspecs, in which `*` and `[` mean themselves.
pub fn pathspecs(paths: &[PathBuf]) -> Vec<u8> {
    Vec::from_iter(paths.iter().flat_map(|path| [b":(literal)", path.as_os_str().as_encoded_bytes(), b"\0"])).concat()
}

pub fn file_with(content: &[u8]) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(content)?;
    Ok(file)
}

fn joined(start: &str, path: &Path) -> OsString {
    OsString::from_iter([start.as_ref(), path.as_os_str()])
}
