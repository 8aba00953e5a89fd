//! What changed between two checkpoints.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Vault;
use super::git::{self, records};
use super::undo::Caution;
use crate::event::Counts;
use crate::limits::{CHECKPOINT_FILE_BYTES, PATCH_BYTES};

/// The changes that were last asked for, and of what. Their diffs are fetched one by one.
pub type LastListed = Arc<Mutex<Option<([String; 2], Arc<[ChangedFile]>)>>>;

/// Of the ignored files and folders that one turn deleted.
const VANISHED: usize = 50;
const EXECUTABLE: &str = "100755";
const LINK: &str = "120000";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: String,
    #[schema(required)]
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub added: u64,
    pub removed: u64,
    /// Why it has no diff.
    #[schema(required)]
    pub omitted: Option<Omitted>,
    #[schema(required)]
    pub mode: Option<Mode>,
    /// A tool call of the agent named it.
    pub reported: bool,
    /// Its path, after its old one if it was renamed. Unlike `path`, these need not be UTF-8.
    #[serde(skip)]
    pub names: Vec<PathBuf>,
    /// It existed at one of the checkpoints, which holds no copy of it.
    #[serde(skip)]
    pub is_unsaved: bool,
    #[serde(skip)]
    pub caution: Option<Caution>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Omitted {
    Binary,
    TooLarge,
    /// No checkpoint holds it.
    Ignored,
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
        Self {
            path,
            old_path,
            status,
            added: 0,
            removed: 0,
            omitted: None,
            mode: None,
            reported: false,
            names,
            is_unsaved: false,
            caution: None,
        }
    }

    /// One that no checkpoint holds.
    pub fn unsaved(name: PathBuf, status: FileStatus) -> Self {
        Self { is_unsaved: true, omitted: Some(Omitted::Ignored), ..Self::at(vec![name], status) }
    }

    pub fn count(files: &[Self]) -> Counts {
        let sum = |lines: fn(&Self) -> u64| files.iter().map(lines).sum();
        Counts { files: files.len(), added: sum(|file| file.added), removed: sum(|file| file.removed) }
    }
}

impl Vault {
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
        let (listing, unsaved_before, unsaved_after) =
            tokio::try_join!(listing.output(), self.left_out(before), self.left_out(after))?;
        let mut files = parse(&listing).context("git listed the changes in an unknown form")?;
        let is_back = |gone: &PathBuf| files.iter().any(|file| file.names.iter().any(|name| name.starts_with(gone)));
        let vanished: Vec<_> =
            unsaved_before.missing_from(&unsaved_after).take(VANISHED).filter(|gone| !is_back(gone)).collect();
        files.retain_mut(|file| {
            let (old, new) = (&file.names[0], &file.names[file.names.len() - 1]);
            let left_out = unsaved_after.covers(old).then(|| self.root.join(old).symlink_metadata().ok()).flatten();
            match (file.status, left_out) {
                (FileStatus::Added | FileStatus::Renamed, _) if unsaved_before.covers(new) => file.is_unsaved = true,
                (FileStatus::Added | FileStatus::Renamed, None) | (FileStatus::Added, _) if !vanished.is_empty() => {
                    file.caution = Some(Caution::Moved)
                }
                (FileStatus::Deleted, Some(there)) if there.len() > CHECKPOINT_FILE_BYTES => {
                    *file = ChangedFile {
                        omitted: Some(Omitted::TooLarge),
                        ..ChangedFile::unsaved(old.clone(), FileStatus::Modified)
                    };
                }
                (FileStatus::Renamed, Some(_)) => {
                    let caution = (!vanished.is_empty()).then_some(Caution::Moved);
                    *file = ChangedFile { caution, ..ChangedFile::at(vec![new.clone()], FileStatus::Added) };
                }
                // It was not deleted, and is only ignored from now on.
                (FileStatus::Deleted, Some(_)) => return false,
                _ => {}
            }
            true
        });
        files.extend(
            vanished.into_iter().map(|gone| ChangedFile::unsaved(gone.components().collect(), FileStatus::Deleted)),
        );
        Ok(files)
    }

    /// The paths that differ within any of these pairs of checkpoints.
    pub async fn touched(&self, pairs: &[(&str, &str)]) -> Result<HashSet<PathBuf>> {
        let pairs: String = pairs.iter().map(|(before, after)| format!("{after} {before}\n")).collect();
        let listing =
            self.git().args(["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--stdin"]).input(pairs);
        Ok(records(&listing.output().await?).map(git::path).collect())
    }

    pub async fn diff(&self, before: &str, after: &str, file: &ChangedFile) -> Result<FileDiff> {
        if file.omitted.is_some() {
            return Ok(FileDiff { patch: String::new(), omitted: file.omitted });
        }
        let diff =
            self.git().args(["diff-tree", "-r", "--patch", "--find-renames", before, after, "--"]).args(&file.names);
        let (diff, mut is_hunk) = (diff.line().await?, false);
        // A file that became a link is two diffs, each with its heading.
        let hunks = diff.split('\n').filter(|line| {
            is_hunk = line.starts_with("@@") || is_hunk && !line.starts_with("diff --git");
            is_hunk
        });
        Ok(FileDiff::of(hunks.flat_map(|line| [line, "\n"]).collect()))
    }
}

/// First `:MODE MODE ID ID STATUS` and the names of each file, then `ADDED\tREMOVED\tNAME` for each.
fn parse(listing: &[u8]) -> Option<Vec<ChangedFile>> {
    let (mut records, mut files) = (records(listing).peekable(), Vec::new());
    while let Some(raw) = records.next_if(|record| record.starts_with(b":")) {
        let [old, new, _, _, letter] = str::from_utf8(&raw[1..]).ok()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let status = match &letter[..1] {
            "A" => FileStatus::Added,
            "D" => FileStatus::Deleted,
            "R" => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let mode = match (old, new) {
            (LINK, "000000") | (_, LINK) => Some(Mode::Symlink),
            _ if old == new || status == FileStatus::Deleted => None,
            (_, EXECUTABLE) => Some(Mode::Executable),
            _ => (old == EXECUTABLE).then_some(Mode::NotExecutable),
        };
        let names = records.by_ref().take(if status == FileStatus::Renamed { 2 } else { 1 }).map(git::path).collect();
        files.push(ChangedFile { mode, ..ChangedFile::at(names, status) });
    }
    for file in &mut files {
        let counts = String::from_utf8_lossy(records.next()?);
        match counts.split('\t').take(2).map(str::parse).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([added, removed]) => (file.added, file.removed) = (*added, *removed),
            _ => file.omitted = Some(Omitted::Binary),
        }
        if file.status == FileStatus::Renamed {
            records.nth(1);
        }
    }
    Some(files)
}
