//! The files of a checkout as they are now, tracked or not, against one of its commits.
//!
//! Checkpoints can't serve here: they hold files byte for byte, whereas a commit has them as git's filters and
//! line-ending rules left them. So the user's repository makes the comparison, with a copy of its index.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::task::block_in_place;

use super::changes::parse;
use super::checkout::Checkout;
use super::checkpoint::can_be_kept;
use super::git::{self, Git, records};
use super::{ChangedFile, FileDiff, FileStatus, Omitted};
use crate::base::limits::{CHANGED_FILES, CHECKPOINT_FILE_BYTES};
use crate::config::OwnFiles;

/// These override each of the user's settings that would change the form of a diff, or run a program to make one.
const DIFF: &str = "-c diff.autoRefreshIndex=true -c diff.suppressBlankEmpty=false diff --no-color --no-ext-diff \
    --no-textconv --no-abbrev -O/dev/null";

pub struct BranchFiles {
    root: PathBuf,
    own: OwnFiles,
    commit: String,
}

/// A temporary copy of the user's index, to which their untracked files are added so that git compares those too.
struct ScratchIndex {
    folder: TempDir,
    /// The untracked paths that can have no diff.
    uncompared: Vec<ChangedFile>,
    /// How many untracked files were past the limit, and so were not added.
    more: usize,
}

impl BranchFiles {
    /// Returns `None` unless `commit` is the id of a commit of the repository in `root`.
    pub async fn since(commit: &str, root: &Path, own: OwnFiles) -> Result<Option<Self>> {
        if commit.is_empty() || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        Ok(Checkout::at(root).commit(commit).await?.map(|commit| Self { root: root.into(), own, commit }))
    }

    /// The changed files up to the limit, and how many more there are.
    pub async fn changes(&self) -> Result<(Vec<ChangedFile>, usize)> {
        let index = self.scratch_index(&[]).await?;
        let mut files = self.files(&index, &[]).await?;
        let more = index.more + files.len().saturating_sub(CHANGED_FILES);
        files.truncate(CHANGED_FILES);
        Ok((files, more))
    }

    /// Returns `None` if the file is not among the changes.
    pub async fn diff(&self, path: &str, old_path: Option<&str>) -> Result<Option<FileDiff>> {
        // Clients fetch the diffs one by one, so git looks only at this file, if its name can be given to git.
        let is_plain = |name: &&str| {
            !name.is_empty()
                && !name.contains(['\0', char::REPLACEMENT_CHARACTER])
                && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let names: Vec<_> = old_path.into_iter().chain([path]).collect();
        let only = if names.iter().all(is_plain) { &names[..] } else { &[] };
        let index = self.scratch_index(only).await?;
        match self.files(&index, only).await?.iter().find(|file| file.path == path) {
            Some(file) => file.patch(self.comparing(&index)).await.map(Some),
            None => Ok(None),
        }
    }

    async fn files(&self, index: &ScratchIndex, only: &[&str]) -> Result<Vec<ChangedFile>> {
        let listing = self.comparing(index).args(["-z", "--find-renames", "--raw", "--numstat", "--"]).args(only);
        let mut files = parse(&listing.output().await?).context("git listed the changes in an unknown form")?;
        files.extend(index.uncompared.iter().cloned());
        files.retain(|file| !file.names.iter().any(|name| self.own.holds(&self.root.join(name))));
        Ok(files)
    }

    fn comparing(&self, index: &ScratchIndex) -> Git {
        let most = format!("core.bigFileThreshold={CHECKPOINT_FILE_BYTES}");
        self.git(&index.folder).args(["-c", &most]).args(DIFF.split(' ')).args([&self.commit])
    }

    fn git(&self, scratch: &TempDir) -> Git {
        // A split index would be written to the user's repository.
        let options = ["--literal-pathspecs", "-c", "core.splitIndex=false"];
        Git::at(&self.root).with_index(&scratch.path().join("index")).args(options)
    }

    async fn scratch_index(&self, only: &[&str]) -> Result<ScratchIndex> {
        let theirs = Checkout::at(&self.root).git_path("index").await?;
        let folder = block_in_place(|| copy_index(&theirs)).context("the index can't be copied")?;
        let untracked = self.git(&folder).args(["ls-files", "-z", "--others", "--exclude-standard", "--"]).args(only);
        let untracked = untracked.output().await?;
        let (mut names, mut entries, mut uncompared) = (records(&untracked), Vec::new(), Vec::new());
        block_in_place(|| {
            for name in names.by_ref().take(CHANGED_FILES) {
                let (name, full) = (name.strip_suffix(b"/").unwrap_or(name), self.root.join(git::path(name)));
                let Ok(file) = full.symlink_metadata() else { continue };
                if can_be_kept(&full, &file) {
                    // An entry with no timestamp makes git read the file itself, so any id will do and none is stored.
                    entries.extend([b"100644 ", self.commit.as_bytes(), b"\t", name, b"\0"].concat());
                    continue;
                }
                let why = match file.len() {
                    _ if file.is_dir() => Omitted::Repository,
                    size if size > CHECKPOINT_FILE_BYTES => Omitted::TooLarge,
                    _ => Omitted::Ignored,
                };
                uncompared.push(ChangedFile::unsaved(git::path(name), FileStatus::Added, why));
            }
        });
        let more = names.count();
        if !entries.is_empty() {
            self.git(&folder).args(["update-index", "-z", "--index-info"]).input(entries).output().await?;
        }
        Ok(ScratchIndex { folder, uncompared, more })
    }
}

fn copy_index(theirs: &Path) -> std::io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    copy_index_to(theirs, &folder.path().join("index")).map(|()| folder)
}

/// Does nothing if there is no index yet.
pub(super) fn copy_index_to(theirs: &Path, ours: &Path) -> std::io::Result<()> {
    if let Ok(found) = theirs.metadata() {
        fs::copy(theirs, ours)?;
        // Git reads every file that is as new as the index, as it may have changed again within the same moment.
        File::open(ours)?.set_modified(found.modified()?)?;
    }
    Ok(())
}
