//! A repository's branches, and the commit and the branch that a new worktree gets.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::git::Git;
use crate::base::limits::BRANCH_BYTES;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::base::text::{clip, folded};

/// A repository's branches. Those with the latest commits come first.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Branches {
    /// The branch that is checked out. Null if `HEAD` is detached, or has no commit yet.
    #[schema(required)]
    pub current: Option<String>,
    pub local: Vec<String>,
    /// The remote-tracking branches, such as `origin/main`, as of the last fetch.
    pub remote: Vec<String>,
}

/// Where a new worktree begins.
#[derive(Clone)]
pub struct StartPoint {
    pub commit: String,
    /// The local or remote-tracking branch that named the commit, if one did.
    pub base: Option<String>,
}

/// What a new worktree's branch is called.
pub enum BranchName {
    /// The user's choice, which is used as it is or refused.
    Given(String),
    /// The readable part of a name of our own, which is numbered if it is taken.
    Topic(String),
}

impl Branches {
    pub async fn of(folder: &Path) -> Result<Self> {
        let listing = "for-each-ref,--sort=-committerdate,--format=%(HEAD)%(refname) %(symref),refs/heads,refs/remotes";
        let mut all = Self::default();
        // A line that doesn't end in a space is a symbolic ref, such as `origin/HEAD`.
        for line in Git::at(folder).args(listing.split(',')).line().await?.lines().filter_map(|it| it.strip_suffix(' '))
        {
            let (mark, name) = line.split_at_checked(1).unwrap_or_default();
            if let Some(name) = name.strip_prefix("refs/heads/") {
                all.current = all.current.or((mark == "*").then(|| name.into()));
                all.local.push(name.into());
            }
            all.remote.extend(name.strip_prefix("refs/remotes/").map(Into::into));
        }
        Ok(all)
    }

    /// The full name of the branch that a user means by `name`. As in `git switch`, a branch that only one remote has
    /// may be named without that remote.
    fn find(&self, name: &str) -> Option<String> {
        let on_remotes = Vec::from_iter(self.remote.iter().filter(|it| without_remote(it) == name));
        match on_remotes[..] {
            _ if self.local.iter().any(|it| it == name) => Some(format!("refs/heads/{name}")),
            _ if self.remote.iter().any(|it| it == name) => Some(format!("refs/remotes/{name}")),
            [only] => Some(format!("refs/remotes/{only}")),
            _ => None,
        }
    }

    /// The branch that keeps git from making one called `name`, or that the new one would be mistaken for.
    fn obstacle(&self, name: &str) -> Option<&String> {
        // Branches are files, so one can't be the folder of another, and on macOS their case doesn't tell them apart.
        let name = folded(name);
        let is_nested = |other: &str| Path::new(other).starts_with(&name) || Path::new(&name).starts_with(other);
        self.local.iter().find(|it| is_nested(&folded(it))).or_else(|| self.remote.iter().find(|it| folded(it) == name))
    }

    /// The first name for `topic` that is free here and on every remote, so that the branch can be pushed as it is.
    pub fn free_name(&self, topic: &str) -> String {
        let is_prefix_taken = self.local.iter().any(|it| folded(it) == "longleash");
        let first = format!("longleash{}{topic}", if is_prefix_taken { '-' } else { '/' });
        let (mut name, mut number) = (first.clone(), 1);
        while self.obstacle(&name).is_some() || self.remote.iter().any(|it| without_remote(it) == name) {
            number += 1;
            name = format!("{first}-{number}");
        }
        name
    }
}

impl StartPoint {
    /// Resolves `base`, which is a branch, a tag or a commit. By default, it is what is checked out in `folder`.
    pub async fn of(folder: &Path, base: Option<&str>) -> Result<Self> {
        let root = super::root_of(folder).context(phrase!(outside_git, "it is not in a git repository"))?;
        let name = base.unwrap_or("HEAD");
        let branch = match base {
            Some(base) => Branches::of(&root).await?.find(base),
            None => None,
        };
        let parse = async |how: &[&str], name: &str| {
            let git = Git::at(&root).args(["rev-parse", "--quiet", "--verify"]).args(how);
            git.args(["--end-of-options", name]).try_output().await
        };
        let text = |output: Vec<u8>| String::from_utf8_lossy(&output).trim_end().to_owned();
        let commit = match parse(&[], &format!("{}^{{commit}}", branch.as_deref().unwrap_or(name))).await {
            Ok(Some(commit)) if commit.first().is_some_and(u8::is_ascii_hexdigit) => text(commit),
            Err(error) if base.is_none() => return Err(error),
            _ if base.is_none() => {
                anyhow::bail!(phrase!(no_commit_yet, "its repository has no commit yet. Make one first"))
            }
            _ => {
                let name = clip(name, BRANCH_BYTES);
                let message = phrase!(
                    unknown_base,
                    "There is no branch, tag or commit {name:?}. Check the name, or run `git fetch`.",
                    name
                );
                return Err(Code::UnknownBase.because(message).into());
            }
        };
        let full = match branch {
            Some(full) => full,
            None => parse(&["--symbolic-full-name"], name).await?.map(text).unwrap_or_default(),
        };
        let base = full.strip_prefix("refs/heads/").or(full.strip_prefix("refs/remotes/")).map(Into::into);
        Ok(Self { commit, base })
    }
}

impl BranchName {
    /// Refuses a given name that git doesn't allow, or that is taken. A worktree's branch is deleted with it, so an
    /// existing branch can't be used.
    pub async fn resolve(&self, root: &Path) -> Result<String> {
        let branches = Branches::of(root).await?;
        let name = match self {
            Self::Topic(topic) => return Ok(branches.free_name(topic)),
            Self::Given(name) => name,
        };
        let is_plain = name.len() <= BRANCH_BYTES
            && !name.contains(char::is_control)
            && !name.starts_with(['-', '+'])
            && !name.starts_with("refs/")
            && !["HEAD", "@"].contains(&name.as_str());
        let checking = Git::at(root).args(["check-ref-format", &format!("refs/heads/{name}")]);
        ensure!(
            is_plain && checking.try_output().await?.is_some(),
            Code::BadBranch.because(phrase!(
                bad_branch_name,
                "{name:?} can't be a branch's name. Use up to {branch_bytes} bytes of letters, digits, `-` and `/`, \
                 as in fix/login-form.",
                name = clip(name, BRANCH_BYTES),
                branch_bytes = BRANCH_BYTES
            ))
        );
        match branches.obstacle(name) {
            Some(other) => Err(Code::BranchExists
                .because(phrase!(
                    branch_exists,
                    "There is a branch {other:?} already. Pick another name. To build on that branch, make it the \
                     base.",
                    other
                ))
                .into()),
            None => Ok(name.clone()),
        }
    }

    /// Creates the branch at `commit`, and returns its name.
    pub(super) async fn create(&self, root: &Path, commit: &str) -> Result<String> {
        // Sessions that start together for one task would otherwise pick the same name.
        static NAMING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _naming = NAMING.lock().await;
        let name = self.resolve(root).await?;
        Git::at(root).args(["branch", "--no-track", &name, commit]).output().await?;
        Ok(name)
    }
}

fn without_remote(remote_branch: &str) -> &str {
    remote_branch.split_once('/').map_or(remote_branch, |(_, name)| name)
}
