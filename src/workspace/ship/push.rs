//! Pushing the current branch. It is never forced.

use anyhow::Result;

use super::commit::UserGit;
use super::failure::{git_failed, git_line, hook_refused};
use super::{ShipResult, Work};
use crate::model::event::{ShipFailure, ShipFailureCode as Code, Shipment};
use crate::workspace::base::Base;
use crate::workspace::checkout::Checkout;
use crate::workspace::fenced::FencedWorktree;
use crate::workspace::user_command::Ran;

/// What git and ssh say when they would have asked for something, or were given the wrong answer.
const NOT_SIGNED_IN: [&str; 7] = [
    "terminal prompts disabled",
    "could not read Username",
    "could not read Password",
    "unable to get password",
    "Authentication failed",
    "Permission denied (",
    "Host key verification failed",
];

/// The remote that `git push` would use, or else the base's, `origin` or the only one.
pub async fn remote_for(checkout: &Checkout, branch: Option<&str>, base: Option<&Base>) -> Result<Option<String>> {
    let remotes = checkout.remotes().await?;
    if remotes.len() <= 1 {
        return Ok(remotes.into_iter().next());
    }
    let key = |branch: Option<&str>, name: &str| branch.map(|branch| format!("branch.{branch}.{name}"));
    let of_base = key(base.map(|base| base.branch.as_str()), "remote");
    let keys = [key(branch, "pushRemote"), Some("remote.pushDefault".into()), key(branch, "remote"), of_base];
    for key in keys.into_iter().flatten() {
        if let Some(remote) = checkout.setting(&key).await?.filter(|remote| remotes.contains(remote)) {
            return Ok(Some(remote));
        }
    }
    Ok(remotes.into_iter().find(|remote| remote == "origin"))
}

impl Work {
    pub(super) async fn push(&self, git: &UserGit<'_>, shipment: &mut Shipment) -> ShipResult<()> {
        let (remote, branch) = (self.require_remote()?, self.require_branch()?);
        let has_upstream = git.checkout.setting(&format!("branch.{branch}.merge")).await?.is_some();
        let head = git.checkout.commit("HEAD").await?;
        if let Some(hooks) = &git.fenced_hooks
            && let Some(upload) = self.before_fenced_push(git, hooks).await?
        {
            return Err(self.push_failed(upload, remote, branch));
        }
        // Naming both ends keeps `push.default` and the remote's own refspecs from sending anything else.
        let pushing = git.command().args(["push", "--porcelain"]).args((!has_upstream).then_some("--set-upstream"));
        // A git in a submodule would follow that one's settings, which a fenced agent has written.
        let pushing = pushing.args(git.fenced_hooks.as_ref().map(|_| "--recurse-submodules=no"));
        let ran = pushing.args(["--", remote, &format!("refs/heads/{branch}:refs/heads/{branch}")]).run().await?;
        if !ran.succeeded() {
            return Err(self.push_failed(ran, remote, branch));
        }
        (shipment.commit, shipment.remote) = (head, Some(remote.into()));
        Ok(())
    }

    fn push_failed(&self, ran: Ran, remote: &str, branch: &str) -> Box<ShipFailure> {
        let report = ran.line();
        // The user's own pull or push in a fenced worktree would run the agent's hooks.
        let project = FencedWorktree::around(self.top()).and_then(|it| it.project().ok()).map(|it| it.checkout);
        let rejection = report.lines().find(|line| line.starts_with("!\t"));
        if rejection.is_some_and(|line| line.contains("[rejected]")) {
            let (advice, line) = match &project {
                Some(project) => {
                    ("Fetch them, have the agent rebase onto them", git_line(project, &["fetch", remote, branch]))
                }
                None => ("Bring them in", git_line(self.top(), &["pull", "--rebase", remote, branch])),
            };
            Code::PushRejected
                .because(format!("{branch} on {remote} has commits that this one lacks. {advice}, and push again."))
                .fixed_by(line)
                .showing(ran.shown)
        } else if rejection.is_some() {
            Code::PushRejected.because(format!("{remote} refused the push.")).showing(ran.shown)
        } else if NOT_SIGNED_IN.iter().any(|words| ran.shown.contains(words)) {
            Code::SignInNeeded
                .because(format!(
                    "Git can't sign in to {remote} without asking. Sign in once on the computer, with a credential \
                     helper or an SSH agent that remembers it."
                ))
                .fixed_by(git_line(project.as_deref().unwrap_or(self.top()), &["push", remote, branch]))
                .showing(ran.shown)
        } else if ran.code == Some(1) && ran.shown.contains("failed to push some refs") {
            hook_refused(ran)
        } else {
            git_failed(ran)
        }
    }

    pub(super) fn require_remote(&self) -> ShipResult<&str> {
        self.remote.as_deref().ok_or_else(|| {
            Code::NoRemote
                .because("The repository has no remote to push to.")
                .fixed_by(git_line(self.top(), &["remote", "add", "origin", "URL"]))
        })
    }

    pub(super) fn require_branch(&self) -> ShipResult<&str> {
        self.branch.as_deref().ok_or_else(|| {
            Code::Detached
                .because("The session's folder is on no branch: its HEAD is detached. Switch to a branch first.")
                .fixed_by(git_line(self.top(), &["switch", "-c", "NAME"]))
        })
    }
}
