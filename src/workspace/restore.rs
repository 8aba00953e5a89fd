//! Writing an undo to the disk. Only what a checkpoint holds is ever overwritten.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::checkpoint::Held;
use super::manifest::Manifest;
use super::versions::Version;
use super::{ChangedFile, FileStatus};
use crate::platform::{self, Permissions};

/// A file of the turn, and what it is to become under its old name.
pub type Reversal = (ChangedFile, Version);

/// The files that an undo will write, ready in a folder of ours.
pub struct Staged<'a> {
    root: &'a Path,
    folder: tempfile::TempDir,
    files: &'a [Reversal],
    /// Of the checkpoint before the turn, and of the one after it.
    manifests: [Manifest; 2],
}

impl<'a> Held<'a> {
    /// Fails, with nothing changed, if a file that is not among these stands where one of them belongs.
    pub fn check_room(&self, files: &[Reversal]) -> Result<(), String> {
        let going = files.iter().filter_map(|(file, _)| file.made()).collect();
        let crowded =
            block_in_place(|| files.iter().find_map(|(file, _)| Some((self.obstacle(file, &going)?, &file.path))));
        crowded
            .map_or(Ok(()), |(other, path)| Err(format!("{} stands where {path} belongs. Undo both.", other.display())))
    }

    /// `before` and `after` are the checkpoints around the turn. Nothing in the project changes yet.
    pub async fn stage_undo(&self, [before, after]: [&str; 2], files: &'a [Reversal]) -> Result<Staged<'a>> {
        let vault = self.vault;
        let folder = tempfile::tempdir_in(&vault.folder)?;
        let (index, copies) = (folder.path().join("index"), folder.path().join("files"));
        fs::create_dir(&copies)?;
        let coming = files.iter().filter(|(_, version)| !version.is_absent());
        vault.fill_index(&index, coming.map(|(file, version)| (file.names[0].as_path(), version))).await?;
        vault.git().on_files_in(&copies).with_index(&index).args(["checkout-index", "--all"]).output().await?;
        let manifests = tokio::try_join!(vault.manifest(before), vault.manifest(after))?.into();
        Ok(Staged { root: &vault.root, folder, files, manifests })
    }

    /// What is on disk where a deleted file would come back, other than the files that are `going`.
    pub(super) fn obstacle(&self, file: &ChangedFile, going: &HashSet<&Path>) -> Option<PathBuf> {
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

impl Staged<'_> {
    /// Goes on after a failure, and gives the first. `workplace` stays, even if that leaves it empty.
    pub fn write(self, workplace: &Path) -> Result<()> {
        let permissions: Vec<_> = self.files.iter().map(|file| self.permissions_for(file)).collect();
        let mut outcome = Ok(());
        let coming = self.files.iter().filter(|(_, version)| !version.is_absent());
        let needed = coming.flat_map(|(file, _)| file.names[0].ancestors().skip(1)).map(|name| self.root.join(name));
        let staying = needed.chain(workplace.ancestors().chain([self.root]).map(Into::into)).collect();
        for (file, _) in self.files.iter().filter(|(file, _)| file.status != FileStatus::Modified) {
            let removed = file.made().map_or(Ok(()), |made| self.remove(made, &staying));
            outcome = outcome.and(removed.with_context(|| format!("can't remove {}", file.path)));
        }
        let mut made_folders = BTreeSet::new();
        for ((file, version), permissions) in self.files.iter().zip(permissions).filter(|it| !it.0.1.is_absent()) {
            let name = &file.names[0];
            let written =
                self.make_folders(name, &mut made_folders).and_then(|()| self.put(name, version, permissions));
            outcome = outcome.and(written.with_context(|| format!("can't write {}", name.display())));
        }
        // Last, and from the deepest, because a folder may have been read-only.
        for folder in made_folders.iter().rev() {
            let then = self.manifests[0].permissions(folder, true).unwrap_or(Permissions::PRIVATE.executable(true));
            outcome = outcome.and(then.apply(&self.root.join(folder)).map_err(Into::into));
        }
        outcome
    }

    /// Nobody may read it who couldn't before the turn, or who can't now.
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
        // Git keeps no empty folders, so one that the turn made goes with its last file.
        let mut folders = path.ancestors().skip(1).take_while(|it| !staying.contains(*it));
        folders.find(|folder| fs::remove_dir(folder).is_err());
        Ok(())
    }

    /// Makes the missing folders above `name`, private for now, and adds them to `made`.
    fn make_folders(&self, name: &Path, made: &mut BTreeSet<PathBuf>) -> std::io::Result<()> {
        let above: Vec<_> = name.ancestors().skip(1).filter(|folder| folder.parent().is_some()).collect();
        for folder in above.into_iter().rev() {
            let path = self.root.join(folder);
            let recorded = self.manifests.each_ref().map(|manifest| manifest.permissions(folder, true));
            match (path.symlink_metadata(), recorded) {
                (Ok(there), _) if !there.is_dir() => return Err(std::io::ErrorKind::NotADirectory.into()),
                // The turn may have put an open folder in the place of a private one.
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

    /// The file is replaced in one step, so a failure or a full disk leaves what was there.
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
