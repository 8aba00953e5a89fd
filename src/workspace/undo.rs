//! Putting files back as they were at a checkpoint. Only what a checkpoint holds is ever overwritten.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::checkpoint::Held;
use super::{ChangedFile, FileStatus};
use crate::platform;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoFile {
    pub path: String,
    #[schema(required)]
    pub old_path: Option<String>,
    /// What the turn did to it.
    pub status: FileStatus,
    pub reported: bool,
    #[schema(required)]
    pub blocked: Option<Blocked>,
    /// Why it starts unselected, even if it was reported.
    #[schema(required)]
    pub caution: Option<Caution>,
    pub selected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Caution {
    /// The daemon was killed in the turn, and the file changed after the turn's last event.
    Late,
    /// A file that no checkpoint holds vanished in the turn, and this new one may be its only copy.
    Moved,
}

impl Caution {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Late => "changed after the daemon was killed, so it may hold your own work",
            Self::Moved => "may be the only copy of an ignored file that the turn moved",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    /// Since the turn.
    Changed,
    /// It is already as it was.
    Undone,
    /// No checkpoint holds what it was, or what it is.
    Unsaved,
}

impl UndoFile {
    pub fn is_undone(&self) -> bool {
        self.blocked == Some(Blocked::Undone)
    }
}

impl Blocked {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Changed => "has changed since",
            Self::Undone => "is already as it was",
            Self::Unsaved => "was ignored or too large, so no checkpoint holds it",
        }
    }
}

impl Held<'_> {
    /// For each of `files`, which changed from `before` to `after`: whether it can go back from `now`.
    pub async fn preview(&self, [before, after, now]: [&str; 3], files: &[ChangedFile]) -> Result<Vec<UndoFile>> {
        let (since, in_all) = ([(after, now)], [(before, now)]);
        let (since, in_all) = tokio::try_join!(self.vault.touched(&since), self.vault.touched(&in_all))?;
        let going = files.iter().filter_map(|file| made_by(file).filter(|path| !since.contains(*path))).collect();
        let preview = |file: &ChangedFile| {
            let blocked = if file.is_unsaved {
                Some(Blocked::Unsaved)
            } else if !file.names.iter().any(|name| in_all.contains(name)) {
                Some(Blocked::Undone)
            } else {
                (file.names.iter().any(|name| since.contains(name)) || self.obstacle(file, &going).is_some())
                    .then_some(Blocked::Changed)
            };
            let ChangedFile { path, old_path, status, reported, caution, .. } = file.clone();
            UndoFile {
                path,
                old_path,
                status,
                reported,
                blocked,
                caution,
                selected: reported && blocked.is_none() && caution.is_none(),
            }
        };
        Ok(block_in_place(|| files.iter().map(preview).collect()))
    }

    /// Fails, with nothing changed, if a file that is not among these stands where one of them belongs.
    pub fn check_room(&self, files: &[ChangedFile]) -> Result<(), String> {
        let going = files.iter().filter_map(made_by).collect();
        let crowded = block_in_place(|| files.iter().find_map(|file| Some((self.obstacle(file, &going)?, &file.path))));
        crowded
            .map_or(Ok(()), |(other, path)| Err(format!("{} stands where {path} belongs. Undo both.", other.display())))
    }

    /// `workplace` stays, even if that leaves it empty.
    pub async fn restore(&self, before: &str, files: &[ChangedFile], workplace: &Path) -> Result<()> {
        let root = &self.vault.root;
        let coming: Vec<_> =
            files.iter().filter(|file| file.status != FileStatus::Added).map(|file| &file.names[0]).collect();
        let index = tempfile::tempdir()?;
        let git = || self.vault.git_on_files().with_index(&index.path().join("index"));
        git().args(["read-tree", before]).output().await?;

        let (permissions, failure) = block_in_place(|| self.clear(files, workplace));
        // With no `--force`, it writes over nothing.
        let written = git().args(["checkout-index", "-z", "--stdin"]).paths(coming.iter().copied()).output().await;
        let replaced = coming.into_iter().filter_map(|path| Some((root.join(path), permissions.get(path)?)));
        let kept =
            block_in_place(|| replaced.map(|(path, old)| platform::keep_access(&path, old)).fold(Ok(()), Result::and));
        failure.and(kept.map_err(Into::into)).and(written.map(drop))
    }

    /// Removes what the turn left of `files`, going on after a failure. Gives their permissions, by their old names.
    fn clear<'a>(
        &self,
        files: &'a [ChangedFile],
        workplace: &Path,
    ) -> (HashMap<&'a PathBuf, fs::Permissions>, Result<()>) {
        let (root, mut permissions, mut failure) = (&self.vault.root, HashMap::new(), Ok(()));
        for file in files {
            let Some(path) = made_by(file).map(|path| root.join(path)) else { continue };
            permissions.extend(
                path.symlink_metadata().ok().filter(|it| it.is_file()).map(|it| (&file.names[0], it.permissions())),
            );
            failure = failure.and(fs::remove_file(&path).with_context(|| format!("can't replace {}", file.path)));
            if file.status != FileStatus::Modified {
                // Git keeps no empty folders, so one that the turn made goes with its last file.
                path.ancestors()
                    .skip(1)
                    .take_while(|folder| {
                        folder != root && !workplace.starts_with(folder) && fs::remove_dir(folder).is_ok()
                    })
                    .for_each(drop);
            }
        }
        (permissions, failure)
    }

    /// What is on disk where a deleted file would come back, other than the files that are `going`.
    fn obstacle(&self, file: &ChangedFile, going: &HashSet<&Path>) -> Option<PathBuf> {
        let root = &self.vault.root;
        let path = file.names.first().filter(|_| matches!(file.status, FileStatus::Deleted | FileStatus::Renamed))?;
        let is_folder = |path: &Path| root.join(path).symlink_metadata().ok().map(|it| it.is_dir());
        // From the top, so that no link is followed.
        let above: Vec<_> = path.ancestors().collect();
        if let Some(other) = above.into_iter().rev().find(|path| is_folder(path) == Some(false)) {
            return (!going.contains(other)).then(|| other.to_owned());
        }
        let mut open = Vec::from_iter(is_folder(path).map(|_| path.clone()));
        while let Some(folder) = open.pop() {
            let entries: Vec<_> = fs::read_dir(root.join(&folder)).into_iter().flatten().flatten().collect();
            if entries.is_empty() {
                return Some(folder);
            }
            for inside in entries.iter().map(|entry| folder.join(entry.file_name())) {
                match is_folder(&inside) {
                    Some(true) => open.push(inside),
                    _ if going.contains(inside.as_path()) => {}
                    _ => return Some(inside),
                }
            }
        }
        None
    }
}

/// The file that the turn left on disk.
fn made_by(file: &ChangedFile) -> Option<&Path> {
    file.names.last().filter(|_| file.status != FileStatus::Deleted).map(PathBuf::as_path)
}
