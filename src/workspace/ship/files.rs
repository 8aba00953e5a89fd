//! A checkout's uncommitted files, and the tree that committing some of them would give.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use utoipa::ToSchema;

use crate::policy::has_secret_name;
use crate::workspace::FileStatus;
use crate::workspace::checkout::Checkout;
use crate::workspace::git::{self, Git, records};

/// Makes the index's entries for the paths that it is given match the files, whether or not those exist.
pub const UPDATE_INDEX: [&str; 6] = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct ShipFile {
    pub path: String,
    /// A renamed file is listed as one that was deleted and one that was added.
    pub status: FileStatus,
    /// Whether it is committed if the request names no `paths`.
    pub selected: bool,
    /// Why it is not selected.
    #[schema(required)]
    pub caution: Option<ShipCaution>,
    /// Unlike `path`, this need not be UTF-8.
    #[serde(skip)]
    pub(super) name: PathBuf,
    #[serde(skip)]
    pub(super) is_staged: bool,
    /// Whether the file differs from what the index has.
    #[serde(skip)]
    pub(super) is_unstaged: bool,
    #[serde(skip)]
    pub(super) is_untracked: bool,
    #[serde(skip)]
    pub(super) is_conflicted: bool,
}

/// `secret` is a new file with a name like `.env`. `repository` is a repository inside this one, which can't be
/// committed. `submodule` has uncommitted files of its own, which must be committed inside it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShipCaution {
    Secret,
    Repository,
    Submodule,
}

/// The files that differ from `HEAD`, by path. Those with no caution are selected.
pub async fn uncommitted(checkout: &Checkout) -> Result<Vec<ShipFile>> {
    let status = "status --porcelain=v2 -z --no-renames --untracked-files=all --ignore-submodules=none";
    let (status, mut files) = (checkout.git().args(status.split(' ')).output().await?, BTreeMap::new());
    for file in records(&status).filter_map(parse) {
        // A file that was only taken out of the index is listed twice: as deleted, and then as untracked.
        let again = |known: &mut ShipFile| {
            *known = ShipFile { status: FileStatus::Modified, is_staged: true, ..file.clone() };
        };
        files.entry(file.name.clone()).and_modify(again).or_insert(file);
    }
    Ok(files.into_values().collect())
}

fn parse(record: &[u8]) -> Option<ShipFile> {
    let count = match record.first()? {
        b'?' => 2,
        b'1' => 9,
        b'u' => 11,
        _ => return None,
    };
    let fields: Vec<_> = record.splitn(count, |byte| *byte == b' ').collect();
    let (path, name) = fields.last().map(|path| (String::from_utf8_lossy(path).into_owned(), git::path(path)))?;
    let ([index, file], submodule) = match fields[1..] {
        [&[index, file], submodule, _, ..] => ([index, file], submodule),
        _ => (*b".?", &[][..]),
    };
    let status = match [index, file] {
        [b'D', _] | [_, b'D'] => FileStatus::Deleted,
        [b'A', _] | [_, b'A' | b'?'] => FileStatus::Added,
        _ => FileStatus::Modified,
    };
    let caution = if path.ends_with('/') {
        Some(ShipCaution::Repository)
    } else if submodule.starts_with(b"S.") && index == b'.' && file == b'M' {
        Some(ShipCaution::Submodule)
    } else {
        (status == FileStatus::Added && has_secret_name(&name)).then_some(ShipCaution::Secret)
    };
    let (is_staged, is_unstaged, is_untracked) = (index != b'.', file != b'.', file == b'?');
    let (selected, is_conflicted) = (caution.is_none(), record[0] == b'u');
    Some(ShipFile { path, status, selected, caution, name, is_staged, is_unstaged, is_untracked, is_conflicted })
}

/// An index apart from the checkout's own.
pub struct ScratchIndex<'a> {
    checkout: &'a Checkout,
    folder: TempDir,
}

impl<'a> ScratchIndex<'a> {
    pub async fn of(checkout: &'a Checkout, commit: Option<&str>) -> Result<Self> {
        let index = Self { checkout, folder: tempfile::tempdir()? };
        index.git().args(["read-tree", commit.unwrap_or("--empty")]).output().await?;
        Ok(index)
    }

    pub fn git(&self) -> Git {
        // Half of a split index would be written to the repository.
        self.checkout.git().with_index(&self.folder.path().join("index")).args(["-c", "core.splitIndex=false"])
    }

    /// Takes `paths` as they are on disk, and returns the resulting tree.
    pub async fn tree_with(&self, paths: &[PathBuf]) -> Result<String> {
        self.git().args(UPDATE_INDEX).paths(paths).output().await?;
        self.git().args(["write-tree"]).line().await
    }
}

impl super::Work {
    /// The tree that committing the selected files would give, unless a hook changes them.
    pub(super) async fn selected_tree(&self, checkout: &Checkout) -> Result<String> {
        let index = ScratchIndex::of(checkout, self.head.as_deref()).await?;
        let deleted = self.selected_names(|file| file.status == FileStatus::Deleted);
        index.git().args(["update-index", "--force-remove", "-z", "--stdin"]).paths(&deleted).output().await?;
        index.tree_with(&self.selected_names(|file| file.status != FileStatus::Deleted)).await
    }

    pub(super) fn selected_names(&self, keep: impl Fn(&ShipFile) -> bool) -> Vec<PathBuf> {
        self.selected().filter(|file| keep(file)).map(|file| file.name.clone()).collect()
    }
}
