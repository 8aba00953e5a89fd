//! Questions about the commits and branches of the user's repository, and merges that touch no file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::git::{self, Git, records};
use crate::platform;

/// A checkout of the user's repository: the project's own, or a worktree.
pub struct Checkout {
    pub top: PathBuf,
    /// Where new objects go, if they are to stay out of the repository.
    scratch: Option<TempDir>,
    /// Options for each git command.
    pub options: Vec<OsString>,
}

pub enum Merged {
    Tree(String),
    /// The files that conflict.
    Conflict(Vec<String>),
}

impl Checkout {
    pub fn at(top: &Path) -> Self {
        Self { top: top.into(), scratch: None, options: Vec::new() }
    }

    /// For trying things out: the objects that git makes are thrown away afterwards. It can read all of this one's.
    pub async fn trial(&self) -> Result<Self> {
        let (scratch, objects) = (tempfile::tempdir()?, self.git_path("objects").await?);
        platform::create_private_folder(&scratch.path().join("objects/info"))?;
        std::fs::write(scratch.path().join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        Ok(Self { top: self.top.clone(), scratch: Some(scratch), options: self.options.clone() })
    }

    pub fn git(&self) -> Git {
        let git = Git::at(&self.top).args(&self.options);
        match &self.scratch {
            Some(scratch) => git.with_objects(&scratch.path().join("objects")),
            None => git,
        }
    }

    /// Where git keeps `name`, such as `index`, for this checkout.
    pub async fn git_path(&self, name: &str) -> Result<PathBuf> {
        let path = self.git().args(["rev-parse", "--git-path", name]).output().await?;
        Ok(self.top.join(git::path(path.trim_ascii_end())))
    }

    /// The id of the commit that `name` stands for, if there is one.
    pub async fn commit(&self, name: &str) -> Result<Option<String>> {
        self.git().args(["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).try_line().await
    }

    /// The commit of a ref. Unlike [`Self::commit`], it reads a name such as `main~2` as a name.
    pub async fn tip(&self, full_name: &str) -> Result<Option<String>> {
        let listed = self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", full_name]).line().await?;
        Ok(listed.lines().find_map(|line| line.strip_suffix(full_name)?.strip_suffix(' ')).map(Into::into))
    }

    pub async fn tree(&self, commit: &str) -> Result<String> {
        self.git().args(["rev-parse", &format!("{commit}^{{tree}}")]).line().await
    }

    /// The current branch. `None` if `HEAD` is detached.
    pub async fn branch(&self) -> Result<Option<String>> {
        let head = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).try_line().await?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(Into::into)))
    }

    pub async fn setting(&self, key: &str) -> Result<Option<String>> {
        self.git().args(["config", "--get", key]).try_line().await
    }

    pub async fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.git().args(["remote"]).line().await?.lines().map(Into::into).collect())
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub async fn is_in(&self, commit: &str, tip: &str) -> Result<bool> {
        Ok(self.git().args(["merge-base", "--is-ancestor", commit, tip]).try_output().await?.is_some())
    }

    /// The newest commit that `head` shares with any of `others`.
    pub async fn merge_base(&self, head: &str, others: &[String]) -> Result<Option<String>> {
        self.git().args(["merge-base", head]).args(others).try_line().await
    }

    /// How many commits `head` has that none of `others` has.
    pub async fn count(&self, head: &str, others: &[String]) -> Result<usize> {
        let counting = self.git().args(["rev-list", "--count", "--ignore-missing", head, "--not"]).args(others);
        Ok(counting.args(["--"]).line().await?.parse()?)
    }

    /// The files that differ between two commits or trees.
    pub async fn differing(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let listed = self.git().args(["diff-tree", "-r", "-z", "--name-only", from, to]).output().await?;
        Ok(records(&listed).map(git::path).collect())
    }

    /// Makes a commit that is only a means of computing a merge, and that no branch will hold.
    pub async fn stand_in(&self, tree: &str, parents: &[String]) -> Result<String> {
        let author = ["-c", "user.name=Longleash", "-c", "user.email=merges@longleash.invalid"];
        let making = self.git().args(author).args(["commit-tree", "--no-gpg-sign", "-m", "Trial", tree]);
        making.args(parents.iter().flat_map(|parent| ["-p", parent])).line().await
    }

    /// Merges two commits in memory. This needs git 2.38.
    pub async fn merge(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let merging = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let (is_clean, output) = self.git().args(merging).answer().await?;
        let mut lines = records(&output).map(|line| String::from_utf8_lossy(line).into_owned());
        let tree = lines.next().context("git could not merge them")?;
        Ok(if is_clean { Merged::Tree(tree) } else { Merged::Conflict(lines.collect()) })
    }
}
