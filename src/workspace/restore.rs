//! Writing an undo to the disk. Only what a checkpoint holds is ever overwritten.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::checkpoint::LockedRepo;
use super::manifest::Manifest;
use super::versions::Version;
use super::{ChangedFile, FileStatus};
use crate::base::phrase::{Phrase, phrase};
use crate::platform::{self, Permissions};

/// A file that the turn changed, and the version to restore at its old path.
pub type Reversal = (ChangedFile, Version);

/// The files that an undo will write, prepared in a temporary folder.
pub struct StagedUndo<'a> {
    root: &'a Path,
    folder: tempfile::TempDir,
    files: &'a [Reversal],
    /// The manifests of the checkpoints before and after the turn.
    manifests: [Manifest; 2],
}

impl<'a> LockedRepo<'a> {
    /// Fails if a file that is not part of the undo occupies a path that one of `files` needs. Changes nothing.
    pub fn check_room(&self, files: &[Reversal]) -> Result<(), Phrase> {
        let going = files.iter().filter_map(|(file, _)| file.made()).collect();
        let crowded =
            block_in_place(|| files.iter().find_map(|(file, _)| Some((self.obstacle(file, &going)?, &file.path))));
        let Some((other, path)) = crowded else { return Ok(()) };
        Err(phrase!(
            stands_in_the_way,
            "{other} stands where {path} belongs. Undo both.",
            other = other.display(),
            path
        ))
    }

    /// `before` and `after` are the checkpoints around the turn. Nothing in the project changes yet.
    pub async fn stage_undo(&self, [before, after]: [&str; 2], files: &'a [Reversal]) -> Result<StagedUndo<'a>> {
        let repo = self.repo;
        let folder = tempfile::tempdir_in(&repo.folder)?;
        let (index, copies) = (folder.path().join("index"), folder.path().join("files"));
        fs::create_dir(&copies)?;
        let coming = files.iter().filter(|(_, version)| !version.is_absent());
        repo.fill_index(&index, coming.map(|(file, version)| (file.names[0].as_path(), version))).await?;
        repo.git().with_work_tree(&copies).with_index(&index).args(["checkout-index", "--all"]).output().await?;
        let manifests = tokio::try_join!(repo.manifest(before), repo.manifest(after))?.into();
        Ok(StagedUndo { root: &repo.root, folder, files, manifests })
    }

    /// Whatever occupies the path at which a deleted file would be restored, ignoring the files in `going`.
    pub(super) fn obstacle(&self, file: &ChangedFile, going: &HashSet<&Path>) -> Option<PathBuf> {
        let root = &self.repo.root;
        let path = file.names.first().filter(|_| matches!(file.status, FileStatus::Deleted | FileStatus::Renamed))?;
        let is_folder = |path: &Path| root.join(path).symlink_metadata().ok().map(|it| it.is_dir());
        // Check from the top down, so that no symlink is followed.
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

impl StagedUndo<'_> {
    /// Continues after an error, and returns the first one. The folder `workplace` is kept even if it becomes empty.
    pub fn write(self, workplace: &Path) -> Result<()> {
        let permissions: Vec<_> = self.files.iter().map(|file| self.permissions_for(file)).collect();
        let mut outcome = Ok(());
        let coming = self.files.iter().filter(|(_, version)| !version.is_absent());
        let needed = coming.flat_map(|(file, _)| file.names[0].ancestors().skip(1)).map(|name| self.root.join(name));
        let staying = needed.chain(workplace.ancestors().chain([self.root]).map(Into::into)).collect();
        for (file, _) in self.files.iter().filter(|(file, _)| file.status != FileStatus::Modified) {
            let removed = file.made().map_or(Ok(()), |made| self.remove(made, &staying));
            outcome =
                outcome.and(removed.with_context(|| phrase!(cant_remove, "can't remove {file}", file = file.path)));
        }
        let mut made_folders = BTreeSet::new();
        for ((file, version), permissions) in self.files.iter().zip(permissions).filter(|it| !it.0.1.is_absent()) {
            let name = &file.names[0];
            let written =
                self.make_folders(name, &mut made_folders).and_then(|()| self.put(name, version, permissions));
            outcome =
                outcome.and(written.with_context(|| phrase!(cant_write, "can't write {file}", file = name.display())));
        }
        // Done last, deepest first, because the restored permissions may make a folder read-only.
        for folder in made_folders.iter().rev() {
            let then = self.manifests[0].permissions(folder, true).unwrap_or(Permissions::PRIVATE.executable(true));
            outcome = outcome.and(then.apply(&self.root.join(folder)).map_err(Into::into));
        }
        outcome
    }

    /// Permissions that give no more access than the file gave before the turn, or gives at present.
    fn permissions_for(&self, (file, version): &Reversal) -> Permissions {
        let is_executable = version.is_executable();
        let there = file.made().and_then(|made| self.root.join(made).symlink_metadata().ok()).filter(|it| it.is_file());
        let now = there.map(|it| Permissions::of(&it).executable(is_executable));
        match (self.manifests[0].permissions(&file.names[0], is_executable), now) {
            (Some(then), Some(now)) => then.within(now),
            (then, now) => then.or(now).unwrap_or(Permissions::PRIVATE.executable(is_executable)),
        }
    }

    fn remove(&self, name: &Path, staying: &HashSet<PathBuf>) -> std::io::Result<()> {
        let path = self.root.join(name);
        fs::remove_file(&path)?;
        // Git doesn't track empty folders, so a folder is removed with its last file.
        let mut folders = path.ancestors().skip(1).take_while(|it| !staying.contains(*it));
        folders.find(|folder| fs::remove_dir(folder).is_err());
        Ok(())
    }

    /// Creates the missing folders above `name`, private at first, and adds them to `made`.
    fn make_folders(&self, name: &Path, made: &mut BTreeSet<PathBuf>) -> std::io::Result<()> {
        let above: Vec<_> = name.ancestors().skip(1).filter(|folder| folder.parent().is_some()).collect();
        for folder in above.into_iter().rev() {
            let path = self.root.join(folder);
            let recorded = self.manifests.each_ref().map(|manifest| manifest.permissions(folder, true));
            match (path.symlink_metadata(), recorded) {
                (Ok(there), _) if !there.is_dir() => return Err(std::io::ErrorKind::NotADirectory.into()),
                // The turn may have replaced a private folder with one that others can read.
                (Ok(there), [Some(then), after]) if Some(then) != after && !made.contains(folder) => {
                    let now = Permissions::of(&there);
                    if now.within(then) != now {
                        now.within(then).apply(&path)?;
                    }
                }
                (Ok(_), _) => {}
                (Err(_), _) => {
                    platform::create_private_folder(&path)?;
                    made.insert(folder.to_owned());
                }
            }
        }
        Ok(())
    }

    /// Replaces the file atomically, so that an error or a full disk leaves the old content.
    fn put(&self, name: &Path, version: &Version, permissions: Permissions) -> std::io::Result<()> {
        let (copy, path) = (self.folder.path().join("files").join(name), self.root.join(name));
        let folder = path.parent().unwrap_or(self.root);
        let draft = if version.is_link() {
            let target = fs::read_link(copy)?;
            tempfile::Builder::new().make_in(folder, |link| platform::make_link(&target, link))?.into_temp_path()
        } else {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            std::io::copy(&mut fs::File::open(copy)?, &mut draft)?;
            permissions.apply(draft.path())?;
            draft.into_temp_path()
        };
        Ok(draft.persist(path)?)
    }
}
