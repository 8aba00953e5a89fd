//! Checking out a worktree's submodules. Where the project has the commit, its own copy is cloned, with no network.
//!
//! All worktrees share one git configuration, so nothing is written there, as `git submodule init` would.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Progress, explain, lfs, online_git, run};
use crate::workspace::git::{self, Git, records};

pub(super) const LIST: &str = ".gitmodules";
/// A submodule can name its own superproject, so the nesting needs an end.
pub(super) const MAX_DEPTH: usize = 8;

pub(super) struct Submodule {
    /// The top of the checkout that it is part of.
    parent: PathBuf,
    name: String,
    pub path: PathBuf,
    pub commit: String,
    /// Where it is, if its URL is relative to a repository with no remote. Git would look beside the worktree.
    beside_project: Option<PathBuf>,
}

/// Returns what went wrong, for each submodule that could not be filled.
pub(super) async fn fill(project: &Path, top: &Path, say: Progress<'_>) -> Vec<anyhow::Error> {
    let (mut open, mut failures) = (vec![(PathBuf::new(), 0)], Vec::new());
    while let Some((below, depth)) = open.pop() {
        let listed = wanted_in(&top.join(&below), &project.join(&below)).await.context("Can't list the submodules");
        for module in listed.map_err(|error| failures.push(error)).unwrap_or_default() {
            let path = below.join(&module.path);
            say(&format!("Checking out the submodule {}", path.display()));
            match module.fill(&project.join(&path), say).await {
                Ok(()) => open.extend((depth < MAX_DEPTH).then_some((path, depth + 1))),
                Err(error) => {
                    let what = format!("check out the submodule {}", path.display());
                    failures.push(explain(error, &what, "git submodule update --init --recursive"));
                }
            }
        }
    }
    failures
}

/// The submodules of the checkout at `parent`, except those that are set not to be checked out. `theirs` is
/// that checkout's folder in the project.
pub(super) async fn wanted_in(parent: &Path, theirs: &Path) -> Result<Vec<Submodule>> {
    if !parent.join(LIST).is_file() {
        return Ok(Vec::new());
    }
    let read = async |source: &[&str]| {
        let git = Git::at(parent).args(["config", "-z"]).args(source).args(["--get-regexp", r"^submodule\."]);
        anyhow::Ok(git.try_output().await?.unwrap_or_default())
    };
    // The user's own settings come last, so that they win.
    let settings = [read(&["--file", LIST]).await?, read(&[]).await?].concat();
    let settings = Vec::from_iter(records(&settings).filter_map(|it| str::from_utf8(it).ok()?.split_once('\n')));
    let setting = |name: &str, key: &str| {
        let key = format!("submodule.{name}.{key}");
        settings.iter().rfind(|(other, _)| *other == key).map(|(_, value)| *value)
    };
    let staged = Git::at(parent).args(["ls-files", "-z", "--stage"]).output().await?;
    let has_remote = !Git::at(parent).args(["remote"]).output().await?.is_empty();
    let module = |record: &[u8]| {
        let (entry, path) = str::from_utf8(record.strip_prefix(b"160000 ")?).ok()?.split_once('\t')?;
        let mut at_path = settings.iter().filter(|(_, value)| *value == path);
        let name = at_path.find_map(|(key, _)| key.strip_prefix("submodule.")?.strip_suffix(".path"))?;
        // Git refuses such a name too, as it would lead out of the folder that holds the submodules' repositories.
        let is_safe = !name.split(['/', '\\']).any(|part| part == "..");
        let is_wanted = setting(name, "update") != Some("none") && setting(name, "active") != Some("false");
        let beside_project =
            setting(name, "url").filter(|url| !has_remote && url.starts_with("../")).map(|it| theirs.join(it));
        let commit = entry.split(' ').next()?.into();
        (is_safe && is_wanted).then(|| Submodule {
            parent: parent.into(),
            name: name.into(),
            path: path.into(),
            commit,
            beside_project,
        })
    };
    Ok(records(&staged).filter_map(module).collect())
}

impl Submodule {
    /// `theirs` is the submodule's folder in the project.
    async fn fill(&self, theirs: &Path, say: Progress<'_>) -> Result<()> {
        let (folder, source) = (self.parent.join(&self.path), repository_at(theirs).await);
        let own = match repository_at(&folder).await {
            Some(own) => own,
            None => {
                let finding =
                    Git::at(&self.parent).args(["rev-parse", "--git-path", &format!("modules/{}", self.name)]);
                self.parent.join(finding.line().await?)
            }
        };
        // A repository gets its index from its first checkout.
        if !own.join("index").exists() {
            self.clone_from(source.as_deref()).await?;
        } else if !folder.join(".git").exists() {
            // The folder was deleted, but its repository may hold work, so it comes back as it was.
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(".git"), [b"gitdir: ", own.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            Git::at(&folder).without_lfs().args(["checkout-index", "--all", "--index", "--quiet"]).try_output().await?;
        }
        if let Some(source) = &source {
            self.take_remotes(&folder, source).await?;
        }
        lfs::fill(&folder, source.map(|source| source.join("lfs")).as_deref(), say).await
    }

    /// Clones `source` if that has the commit, and otherwise the submodule's own URL.
    async fn clone_from(&self, source: Option<&Path>) -> Result<()> {
        // Unlike `-c`, `--config-env` takes a name with `=` in it.
        let setting = |key: &str, variable: &str| format!("--config-env=submodule.{}.{key}={variable}", self.name);
        let mut git = online_git(&self.parent).env("GIT_LFS_SKIP_SMUDGE", "1").args(["--literal-pathspecs"]);
        git = git.env("SUBMODULE_ACTIVE", "true").args([setting("active", "SUBMODULE_ACTIVE")]);
        if let Some(source) = source
            && in_repository(source).args(["cat-file", "-e", &self.commit]).try_output().await?.is_some()
        {
            git = git.env("SUBMODULE_URL", source).args([setting("url", "SUBMODULE_URL")]);
            // Git distrusts a path that a repository names. This one is our own choice.
            git = git.args(["-c", "protocol.file.allow=always"]);
        } else if let Some(url) = &self.beside_project {
            git = git.env("SUBMODULE_URL", url).args([setting("url", "SUBMODULE_URL")]);
        }
        run(git.args(["submodule", "--quiet", "update", "--checkout", "--force", "--"]).args([&self.path])).await
    }

    /// Makes a clone of the project's copy look as if it had been cloned from where that copy was.
    async fn take_remotes(&self, folder: &Path, source: &Path) -> Result<()> {
        let origin = async |git: Git| git.args(["config", "-z", "remote.origin.url"]).try_output().await;
        let ours = origin(Git::at(folder)).await?.unwrap_or_default();
        if records(&ours).next().map(git::path).as_deref() != Some(source) {
            return Ok(());
        }
        let git = || Git::at(folder);
        // The project has these commits, so they must not count as work that only the worktree holds.
        git().args(["checkout", "--quiet", "--detach"]).output().await?;
        let branches = git().args(["for-each-ref", "--format=delete %(refname)", "refs/heads"]).output().await?;
        git().args(["update-ref", "--stdin"]).input(branches).output().await?;
        let fetch =
            "-c protocol.file.allow=always fetch --quiet --prune --no-recurse-submodules --update-shallow origin";
        git().args(fetch.split(' ')).args(["+refs/remotes/origin/*:refs/remotes/origin/*"]).output().await?;
        git().args(["update-ref", "refs/remotes/project/start", &self.commit]).output().await?;
        // This comes last, because it marks the work as done.
        match origin(in_repository(source)).await?.as_deref().and_then(|url| records(url).next()) {
            Some(url) => git().args(["config", "remote.origin.url"]).args([git::path(url)]).output().await.map(drop),
            None => git().args(["config", "--remove-section", "remote.origin"]).output().await.map(drop),
        }
    }
}

/// The git directory of the checkout whose top is `folder`.
async fn repository_at(folder: &Path) -> Option<PathBuf> {
    let finding = folder.join(".git").exists().then(|| Git::at(folder).args(["rev-parse", "--absolute-git-dir"]))?;
    finding.line().await.ok().map(Into::into)
}

fn in_repository(git_dir: &Path) -> Git {
    Git::at(git_dir).args(["--git-dir=.", "--work-tree=."])
}
