//! The versions of a file that checkpoints hold: reading, comparing and merging them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::git::{self, records};
use super::{CheckpointRepo, merge};

const FILE: u32 = 0o100_644;
const EXECUTABLE: u32 = 0o100_755;
const LINK: u32 = 0o120_000;
const SUBMODULE: u32 = 0o160_000;

/// A file's mode and blob id in a git tree. The default value means that the file is absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Version {
    mode: u32,
    id: String,
}

/// Each path that differs between two checkpoints, with its version in the first and in the second.
pub type Differences = BTreeMap<PathBuf, [Version; 2]>;

impl Version {
    /// Parses `:MODE MODE ID ID STATUS` into both versions and the status letter.
    pub fn pair_in(raw: &[u8]) -> Option<([Self; 2], char)> {
        let fields: Vec<_> = str::from_utf8(raw.strip_prefix(b":")?).ok()?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = fields[..] else { return None };
        let version = |mode, id: &str| match u32::from_str_radix(mode, 8).ok()? {
            0 => Some(Self::default()),
            mode => Some(Self { mode, id: id.into() }),
        };
        Some(([version(old_mode, old_id)?, version(new_mode, new_id)?], status.chars().next()?))
    }

    pub fn is_absent(&self) -> bool {
        self.mode == 0
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    pub fn is_executable(&self) -> bool {
        self.mode == EXECUTABLE
    }

    pub fn is_regular(&self) -> bool {
        matches!(self.mode, FILE | EXECUTABLE)
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl CheckpointRepo {
    /// Returns those of `checkpoints` that exist. A database restored from a backup may name missing ones.
    pub async fn present(&self, checkpoints: impl Iterator<Item = &String>) -> Result<HashSet<String>> {
        if !self.folder.join("objects").exists() {
            return Ok(HashSet::new());
        }
        let ids: String = checkpoints.map(|id| format!("{id}\n")).collect();
        let found = self.git().args(["cat-file", "--batch-check=%(objectname)"]).input(ids).line().await?;
        // The line for a missing checkpoint ends in "missing", so it equals no id.
        Ok(found.lines().map(String::from).collect())
    }

    /// The differences within each pair of checkpoints, in the order of `pairs`.
    pub(super) async fn differences(&self, pairs: &[[&str; 2]]) -> Result<Vec<Differences>> {
        let input: String = pairs.iter().map(|[before, after]| format!("{after} {before}\n")).collect();
        let listing = self.git().args(["diff-tree", "-r", "-z", "--always", "--stdin"]).input(input).output().await?;
        let (mut records, mut all) = (records(&listing), Vec::<Differences>::new());
        while let Some(record) = records.next() {
            // Each pair's files follow the id of its second checkpoint.
            match (Version::pair_in(record), all.last_mut()) {
                (Some((versions, _)), Some(last)) => {
                    last.extend(records.next().map(|name| (git::path(name), versions)))
                }
                _ => all.push(Differences::new()),
            }
        }
        anyhow::ensure!(all.len() == pairs.len(), "git listed the changes in an unknown form");
        Ok(all)
    }

    /// An absent file reads as empty.
    pub(super) async fn content(&self, version: &Version) -> Result<Vec<u8>> {
        if version.is_absent() {
            return Ok(Vec::new());
        }
        self.git().args(["cat-file", "blob", &version.id]).output().await
    }

    /// Stores `content` as a blob, and returns a version that is executable if `like` is.
    pub(super) async fn store(&self, content: Vec<u8>, like: &Version) -> Result<Version> {
        let id = self.git().args(["hash-object", "-w", "--stdin"]).input(content).line().await?;
        Ok(Version { mode: if like.is_executable() { EXECUTABLE } else { FILE }, id })
    }

    /// `base` with the changes of both sides, or `None` for a conflict.
    pub(super) async fn merge(&self, base: &Version, ours: &Version, theirs: &Version) -> Result<Option<Version>> {
        if ours == base || ours == theirs {
            return Ok(Some(theirs.clone()));
        }
        if theirs == base {
            return Ok(Some(ours.clone()));
        }
        if ![base, ours, theirs].into_iter().all(Version::is_regular) {
            return Ok(None);
        }
        let like = if ours.mode == base.mode { theirs } else { ours };
        if let Some(changed) = [(ours, theirs), (theirs, ours)].iter().find(|(same, _)| same.has_content_of(base)) {
            return Ok(Some(Version { mode: like.mode, id: changed.1.id.clone() }));
        }
        let (base, ours, theirs) = tokio::try_join!(self.content(base), self.content(ours), self.content(theirs))?;
        let is_text = [&base, &ours, &theirs].into_iter().all(|content| merge::is_text(content));
        match is_text.then(|| block_in_place(|| merge::three_way(&base, &ours, &theirs))).flatten() {
            Some(merged) => self.store(merged, like).await.map(Some),
            None => Ok(None),
        }
    }

    /// Writes `files` to the caller's temporary `index`. An absent version removes its path.
    pub(super) async fn fill_index(&self, index: &Path, files: impl Iterator<Item = (&Path, &Version)>) -> Result<()> {
        let nothing = "0".repeat(40);
        let entry = |(path, version): (&Path, &Version)| {
            let id = if version.is_absent() { &nothing } else { &version.id };
            [format!("{:o} {id}\t", version.mode).as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"].concat()
        };
        let git =
            self.git().with_work_tree(&self.folder).with_index(index).args(["update-index", "-z", "--index-info"]);
        git.input(Vec::from_iter(files.flat_map(entry))).output().await.map(drop).context("can't list the files")
    }
}
