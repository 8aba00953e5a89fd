//! Copying files from one checkout to another.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::platform::{self, Permissions};

/// Copies files and links to the same relative paths, with their permissions and those of their folders.
pub struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    made_folders: Vec<PathBuf>,
}

impl<'a> Copier<'a> {
    /// `to` is the top of a worktree.
    pub fn new(from: &'a Path, to: &'a Path) -> Self {
        Self { from, to, made_folders: Vec::new() }
    }

    /// Fails if something is at `name` already. The copy appears whole or not at all.
    pub fn copy(&mut self, name: &Path) -> io::Result<()> {
        if !is_vacant(self.to, name) {
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, "something else is in its place"));
        }
        let draft = self.draft(&self.from.join(name))?;
        for folder in Vec::from_iter(name.ancestors().skip(1)).into_iter().rev() {
            if !self.to.join(folder).exists() {
                platform::create_private_folder(&self.to.join(folder))?;
                self.made_folders.push(folder.into());
            }
        }
        Ok(draft.persist_noclobber(self.to.join(name))?)
    }

    /// Gives the new folders their permissions. That comes last, because it may make them read-only.
    pub fn finish(self) -> io::Result<()> {
        let mut deepest_first = self.made_folders.iter().rev();
        deepest_first.try_for_each(|it| Permissions::of(&self.from.join(it).metadata()?).apply(&self.to.join(it)))
    }

    fn draft(&self, source: &Path) -> io::Result<TempPath> {
        // A draft that a kill leaves behind may hold a secret, so it must not be where it could be committed.
        let (beside, file) = (self.to.parent().unwrap_or(self.to), source.symlink_metadata()?);
        if file.is_symlink() {
            let target = fs::read_link(source)?;
            return Ok(tempfile::Builder::new()
                .make_in(beside, |it| platform::make_link(&target, it))?
                .into_temp_path());
        }
        if !file.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut draft = tempfile::NamedTempFile::new_in(beside)?;
        io::copy(&mut fs::File::open(source)?, draft.as_file_mut())?;
        Permissions::of(&file).apply(draft.path())?;
        Ok(draft.into_temp_path())
    }
}

/// Whether each folder on the way from `top` to `name` is missing or a real folder, and so no link is followed.
pub fn is_reachable(top: &Path, name: &Path) -> bool {
    let mut folders = name.ancestors().skip(1);
    folders.all(|folder| top.join(folder).symlink_metadata().ok().is_none_or(|it| it.is_dir()))
}

/// Whether a file can be made at `name` without replacing anything or following a link.
pub fn is_vacant(top: &Path, name: &Path) -> bool {
    is_reachable(top, name) && top.join(name).symlink_metadata().is_err()
}
