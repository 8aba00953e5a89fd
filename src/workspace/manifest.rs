//! What a checkpoint records besides the files' contents. It is kept as the commit's message, in JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use percent_encoding::AsciiSet;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::fenced::FencedWorktree;
use super::git::{self, Git, records};
use super::{FileStatus, Omitted};
use crate::base::text::fingerprint;
use crate::platform::{self, Permissions};

/// Paths are percent-encoded, because they need not be UTF-8 and JSON must be.
const ESCAPED: &AsciiSet = &percent_encoding::CONTROLS.add(b'%');

pub type PermissionsByPath = HashMap<PathBuf, Permissions>;

#[derive(Clone, Default, PartialEq)]
pub struct Manifest {
    /// The paths that exist in the project but not in the checkpoint, so they aren't mistaken for added or deleted.
    pub left_out: BTreeMap<PathBuf, LeftOut>,
    /// The most common permissions, without the execute bits. Checkpoints of format 1 have none.
    usual: Option<Permissions>,
    unusual: BTreeMap<PathBuf, Permissions>,
    /// The project's own current commit, or an empty string if it had none. Earlier releases didn't record it.
    pub head: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub reason: Omitted,
    /// Changes whenever the content does. An ignored folder is not searched, and has no stamp.
    pub stamp: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum CommitMessage {
    /// Format 1 has only the paths that were left out.
    Paths(Vec<String>),
    Whole {
        left_out: BTreeMap<String, LeftOut>,
        usual: Option<Permissions>,
        unusual: BTreeMap<String, Permissions>,
        head: Option<String>,
    },
}

impl Manifest {
    pub fn read(message: &str) -> Result<Self> {
        let unknown = LeftOut { reason: Omitted::Ignored, stamp: None };
        Ok(match serde_json::from_str(message)? {
            CommitMessage::Paths(paths) => {
                Self { left_out: decoded(paths.into_iter().map(|path| (path, unknown.clone()))), ..Self::default() }
            }
            CommitMessage::Whole { left_out, usual, unusual, head } => {
                Self { left_out: decoded(left_out), usual, unusual: decoded(unusual), head }
            }
        })
    }

    pub fn message(&self) -> Result<Vec<u8>> {
        let (left_out, unusual) = (encoded(&self.left_out), encoded(&self.unusual));
        Ok(serde_json::to_vec(&CommitMessage::Whole { left_out, usual: self.usual, unusual, head: self.head.clone() })?)
    }

    /// Git keeps only whether a file is executable, so a private file would otherwise come back readable by all.
    pub fn record_permissions(&mut self, found: PermissionsByPath) {
        let mut counts = BTreeMap::<_, usize>::new();
        found.values().for_each(|permissions| *counts.entry(permissions.executable(false)).or_default() += 1);
        self.usual = counts.into_iter().max_by_key(|(_, count)| *count).map(|(usual, _)| usual);
        let usual = [false, true].map(|executable| self.usual.map(|usual| usual.executable(executable)));
        self.unusual = found.into_iter().filter(|(_, permissions)| !usual.contains(&Some(*permissions))).collect();
    }

    /// The recorded permissions of a file in the checkpoint, or of a folder above one. A folder counts as executable.
    pub fn permissions(&self, path: &Path, is_executable: bool) -> Option<Permissions> {
        Some(self.unusual.get(path).or(self.usual.as_ref())?.executable(is_executable))
    }

    pub fn leave_out(&mut self, path: PathBuf, reason: Omitted) {
        // Git ends a folder's name with a slash.
        self.left_out.insert(path.components().collect(), LeftOut { reason, stamp: None });
    }

    pub fn leaves_out(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.left_out.contains_key(path))
    }

    /// The changes, between this checkpoint and `later`, to the paths that are left out.
    pub fn changes<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = (&'a PathBuf, FileStatus, Omitted)> {
        let modified = later.left_out.iter().filter(|(path, now)| {
            self.left_out.get(*path).is_some_and(|then| then.stamp.is_some() && then.stamp != now.stamp)
        });
        let marked = |status| move |(path, it): (&'a PathBuf, &'a LeftOut)| (path, status, it.reason);
        (self.unknown_to(later).map(marked(FileStatus::Deleted)))
            .chain(modified.map(marked(FileStatus::Modified)))
            .chain(later.unknown_to(self).map(marked(FileStatus::Added)))
    }

    /// Applies the changes that someone else made between `from` and `to`, except where `self` differs from `from`.
    pub fn follow(&mut self, from: &Self, to: &Self) {
        for path in BTreeSet::from_iter(from.left_out.keys().chain(to.left_out.keys())) {
            if self.left_out.get(path) == from.left_out.get(path) {
                self.left_out.remove(path);
                self.left_out.extend(to.left_out.get(path).map(|it| (path.clone(), it.clone())));
            }
        }
    }

    fn unknown_to<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a PathBuf, &'a LeftOut)> {
        let holds_some = |folder: &PathBuf| {
            other.left_out.range(folder.clone()..).next().is_some_and(|(path, _)| path.starts_with(folder))
        };
        self.left_out.iter().filter(move |(path, _)| !other.leaves_out(path) && !holds_some(path))
    }
}

/// Adds the permissions of `files` and their parent folders to `found`. Symlinks have none.
pub fn permissions_of(root: &Path, files: impl IntoIterator<Item = PathBuf>, found: &mut PermissionsByPath) {
    for file in files {
        for path in file.ancestors().filter(|path| path.parent().is_some()) {
            if found.contains_key(path) {
                break;
            }
            let there = root.join(path).symlink_metadata().ok().filter(|it| !it.is_symlink());
            found.extend(there.map(|it| (path.to_owned(), Permissions::of(&it))));
        }
    }
}

/// A stamp that covers all files of a nested repository, and of the repositories inside it.
pub async fn repository_stamp(top: PathBuf) -> Option<String> {
    let (mut open, mut stamps) = (vec![top], Vec::new());
    while let Some(folder) = open.pop() {
        // Unlike `git status`, a listing runs none of the filters that this repository's settings name.
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let git = match FencedWorktree::around(&folder) {
            // The repository is the agent's, so the folder is listed as if it had none.
            Some(_) => Git::at(&folder).with_work_tree(&folder).with_index(Path::new("/no/index")),
            None => Git::at(&folder),
        };
        let listed = git.args(listing).output().await.ok()?;
        block_in_place(|| {
            for path in BTreeSet::from_iter(records(&listed).map(|name| folder.join(git::path(name)))) {
                match path.symlink_metadata() {
                    // If `.git` is broken, git uses the enclosing repository, which lists this folder itself.
                    Ok(_) if path == folder => {}
                    Ok(file) if file.is_dir() => open.extend(path.join(".git").exists().then_some(path)),
                    Ok(file) => {
                        stamps.extend(path.as_os_str().as_encoded_bytes());
                        stamps.extend(platform::write_stamp(&file).bytes());
                    }
                    Err(_) => {}
                }
            }
        });
    }
    Some(fingerprint(stamps))
}

fn encoded<T: Clone>(map: &BTreeMap<PathBuf, T>) -> BTreeMap<String, T> {
    let encode =
        |path: &Path| percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED).to_string();
    map.iter().map(|(path, value)| (encode(path), value.clone())).collect()
}

fn decoded<T>(entries: impl IntoIterator<Item = (String, T)>) -> BTreeMap<PathBuf, T> {
    let decode =
        |path: &str| git::path(&Vec::from_iter(percent_encoding::percent_decode_str(path.trim_end_matches('/'))));
    entries.into_iter().map(|(path, value)| (decode(&path), value)).collect()
}
