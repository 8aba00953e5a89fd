//! What changed between two checkpoints.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::CheckpointRepo;
use super::authorship::ReportedEdit;
use super::git::{self, Git, records};
use super::undo::Caution;
use super::versions::Version;
use crate::base::limits::PATCH_BYTES;
use crate::model::event::Counts;

/// The last list of changes with its two checkpoints, cached because clients fetch the diffs one by one.
pub type LastListed = Arc<Mutex<Option<([String; 2], Arc<[ChangedFile]>)>>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: String,
    #[schema(required)]
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub added: u64,
    pub removed: u64,
    /// Why the file has no diff.
    #[schema(required)]
    pub omitted: Option<Omitted>,
    #[schema(required)]
    pub mode: Option<Mode>,
    /// Whether one of the agent's tool calls named the file.
    pub reported: bool,
    /// The old path if the file was renamed, then its path. Unlike `path`, these need not be UTF-8.
    #[serde(skip)]
    pub names: Vec<PathBuf>,
    /// The file existed at one of the two checkpoints, but that checkpoint has no copy of it.
    #[serde(skip)]
    pub is_unsaved: bool,
    #[serde(skip)]
    pub caution: Option<Caution>,
    /// The file before and after the change.
    #[serde(skip)]
    pub versions: [Version; 2],
    /// The edits that the agent reported for the file, in order.
    #[serde(skip)]
    pub edits: Vec<ReportedEdit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    #[default]
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Omitted {
    Binary,
    TooLarge,
    /// Git ignores the file, so no checkpoint holds it.
    Ignored,
    /// The path is a submodule or another repository, whose files no checkpoint holds.
    Repository,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Executable,
    NotExecutable,
    Symlink,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FileDiff {
    /// The hunks of a unified diff.
    pub patch: String,
    #[schema(required)]
    pub omitted: Option<Omitted>,
}

impl FileDiff {
    pub fn of(patch: String) -> Self {
        match patch.len() > PATCH_BYTES {
            true => Self { patch: String::new(), omitted: Some(Omitted::TooLarge) },
            false => Self { patch, omitted: None },
        }
    }
}

impl ChangedFile {
    pub fn at(names: Vec<PathBuf>, status: FileStatus) -> Self {
        let mut shown = names.iter().rev().map(|name| name.to_string_lossy().into_owned());
        let (path, old_path) = (shown.next().unwrap_or_default(), shown.next());
        Self { path, old_path, status, names, ..Self::default() }
    }

    /// A change to a file that no checkpoint holds.
    pub fn unsaved(name: PathBuf, status: FileStatus, why: Omitted) -> Self {
        Self { is_unsaved: true, omitted: Some(why), ..Self::at(vec![name], status) }
    }

    /// The file's path after the change, or `None` if it was deleted.
    pub fn made(&self) -> Option<&Path> {
        self.names.last().filter(|_| self.status != FileStatus::Deleted).map(PathBuf::as_path)
    }

    pub fn count(files: &[Self]) -> Counts {
        let sum = |lines: fn(&Self) -> u64| files.iter().map(lines).sum();
        Counts { files: files.len(), added: sum(|file| file.added), removed: sum(|file| file.removed) }
    }

    /// Runs `comparing`, the git command that listed this file, for the file's own diff.
    pub(super) async fn patch(&self, comparing: Git) -> Result<FileDiff> {
        if self.omitted.is_some() {
            return Ok(FileDiff { patch: String::new(), omitted: self.omitted });
        }
        // A pathspec also matches the files in a folder of that name, which this file may have replaced.
        let only = match self.status {
            FileStatus::Added => ["--no-renames", "--diff-filter=A"],
            FileStatus::Deleted => ["--no-renames", "--diff-filter=D"],
            FileStatus::Modified => ["--no-renames", "--diff-filter=MT"],
            FileStatus::Renamed => ["--find-renames", "--diff-filter=R"],
        };
        let diff = comparing.args(only).args(["--unified=3", "--"]).args(&self.names);
        let (diff, mut is_hunk) = (diff.line().await?, false);
        // A file that became a symlink has two diffs, each with its own header.
        let hunks = diff.split('\n').filter(|line| {
            is_hunk = line.starts_with("@@") || is_hunk && !line.starts_with("diff --git");
            is_hunk
        });
        Ok(FileDiff::of(hunks.flat_map(|line| [line, "\n"]).collect()))
    }
}

impl CheckpointRepo {
    pub async fn changed_file(&self, before: &str, after: &str, path: &str) -> Result<Option<ChangedFile>> {
        let pair = [before, after].map(String::from);
        let known = self.last_listed.lock().clone().filter(|(last, _)| *last == pair);
        let files = match known {
            Some((_, files)) => files,
            None => self.changes(before, after).await?.into(),
        };
        *self.last_listed.lock() = Some((pair, files.clone()));
        Ok(files.iter().find(|file| file.path == path).cloned())
    }

    pub async fn changes(&self, before: &str, after: &str) -> Result<Vec<ChangedFile>> {
        if before == after {
            return Ok(Vec::new());
        }
        let listing = self.git().args(["diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat", before, after]);
        let (listing, then, now) = tokio::try_join!(listing.output(), self.manifest(before), self.manifest(after))?;
        let mut files = parse(&listing).context("git listed the changes in an unknown form")?;
        // A path that only became ignored, or stopped being ignored, was neither created nor deleted.
        let names: BTreeSet<_> = files.iter().flat_map(|file| file.names.clone()).collect();
        let is_listed = |path: &PathBuf| names.range(path.clone()..).next().is_some_and(|name| name.starts_with(path));
        let unsaved: Vec<_> = then.changes(&now).filter(|(path, ..)| !is_listed(path)).collect();
        let caution = unsaved.iter().any(|(_, status, _)| *status == FileStatus::Deleted).then_some(Caution::Moved);
        files.retain_mut(|file| {
            let (old, new) = (&file.names[0], &file.names[file.names.len() - 1]);
            let is_still_there = now.left_out.contains_key(old) || now.leaves_out(old) && self.root.join(old).exists();
            let is_huge = now.left_out.get(old).is_some_and(|it| it.reason == Omitted::TooLarge);
            match file.status {
                FileStatus::Added | FileStatus::Renamed if then.leaves_out(new) => file.is_unsaved = true,
                FileStatus::Renamed if is_still_there => {
                    let versions = [Version::default(), file.versions[1].clone()];
                    *file = ChangedFile { caution, versions, ..ChangedFile::at(vec![new.clone()], FileStatus::Added) };
                }
                FileStatus::Added | FileStatus::Renamed => file.caution = caution,
                FileStatus::Deleted if is_huge => {
                    *file = ChangedFile::unsaved(old.clone(), FileStatus::Modified, Omitted::TooLarge);
                }
                FileStatus::Deleted => return !is_still_there,
                FileStatus::Modified => {}
            }
            true
        });
        files.extend(unsaved.into_iter().map(|(path, status, why)| ChangedFile::unsaved(path.clone(), status, why)));
        Ok(files)
    }

    pub async fn diff(&self, before: &str, after: &str, file: &ChangedFile) -> Result<FileDiff> {
        file.patch(self.git().args(["diff-tree", "-r", before, after])).await
    }
}

/// Parses `:MODE MODE ID ID STATUS` and the names for each file, followed by `ADDED\tREMOVED\tNAME` for each.
pub(super) fn parse(listing: &[u8]) -> Option<Vec<ChangedFile>> {
    let (mut records, mut files) = (records(listing).peekable(), Vec::new());
    while let Some(raw) = records.next_if(|record| record.starts_with(b":")) {
        let (versions, letter) = Version::pair_in(raw)?;
        let status = match letter {
            'A' => FileStatus::Added,
            'D' => FileStatus::Deleted,
            'R' => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let [old, new] = &versions;
        let mode = if new.is_link() || old.is_link() && new.is_absent() {
            Some(Mode::Symlink)
        } else if new.is_absent() || old.is_executable() == new.is_executable() {
            None
        } else {
            Some(if new.is_executable() { Mode::Executable } else { Mode::NotExecutable })
        };
        let names = records.by_ref().take(if status == FileStatus::Renamed { 2 } else { 1 }).map(git::path).collect();
        let omitted = versions.iter().any(Version::is_submodule).then_some(Omitted::Repository);
        files.push(ChangedFile { mode, omitted, versions, ..ChangedFile::at(names, status) });
    }
    let mut uncounted = files.iter_mut();
    while let Some(record) = records.next() {
        let fields: Vec<_> = record.splitn(3, |byte| *byte == b'\t').collect();
        let [added, removed, name] = fields[..] else { return None };
        // A renamed file's two names follow in records of their own.
        let name = git::path(if name.is_empty() { records.nth(1)? } else { name });
        // Git gives no counts for some files of a working tree, such as a submodule that only has new files.
        let file = uncounted.find(|file| file.names.last() == Some(&name))?;
        match [added, removed].map(|count| str::from_utf8(count).ok()?.parse().ok()) {
            _ if file.omitted.is_some() => {}
            [Some(added), Some(removed)] => (file.added, file.removed) = (added, removed),
            _ => file.omitted = Some(Omitted::Binary),
        }
    }
    Some(files)
}
