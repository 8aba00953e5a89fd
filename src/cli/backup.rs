//! `longleash backup`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::output;
use crate::config::{self, Config, Home, write_private};
use crate::text::printable;
use crate::{platform, store};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. It is laid out as a LONGLEASH_HOME.
    folder: PathBuf,
}

pub fn run(home: &Home, args: Args) -> Result<()> {
    let folder = std::path::absolute(args.folder)?;
    ensure!(folder.symlink_metadata().is_err(), "{} exists. Name a new folder.", folder.display());
    ensure!(home.database().exists(), "There is nothing to back up: no daemon has made {}.", home.database().display());
    make(home, &folder).with_context(|| format!("No backup was made at {}", folder.display()))?;
    output::line(&printable(&format!(
        "Backed up to {}. It holds your conversations and this computer's keys, so keep it private.\n\
         Secrets, checkpoints, worktrees, installed agents and [retention] are not in it.",
        folder.display()
    )))
}

/// It appears whole, or not at all.
fn make(home: &Home, folder: &Path) -> Result<()> {
    let parent = folder.with_file_name("");
    fs::create_dir_all(&parent)?;
    let beside = tempfile::tempdir_in(parent)?;
    let draft = beside.path().join("draft");
    platform::create_private_folder(&draft)?;
    let copy = Home::at(draft.clone());
    // First, so that each attachment that it names is there to be copied.
    store::back_up(&home.database(), &copy.database())?;
    for part in [Home::config_file, Home::attachments_folder, Home::push_key, Home::certificate, Home::relay_folder] {
        copy_all(&part(home), &part(&copy)).with_context(|| format!("Can't copy {}", part(home).display()))?;
    }
    // Or the backup, once opened, would delete just what it was kept for. Broken settings start no daemon.
    if Config::load(copy.config_file()).is_ok() {
        config::remove_section(&copy.config_file(), "retention")?;
    }
    Ok(fs::rename(draft, folder)?)
}

/// A file, or the files below a folder.
fn copy_all(from: &Path, to: &Path) -> Result<()> {
    // Listed first, in case the copy is being made among them.
    for entry in Vec::from_iter(WalkDir::new(from)) {
        let read = entry.map_err(io::Error::from).and_then(|entry| {
            entry.path().is_file().then(|| Ok((fs::read(entry.path())?, entry.into_path()))).transpose()
        });
        let (content, file) = match read {
            Ok(Some(found)) => found,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            // A folder, or something that was never made or has been deleted meanwhile.
            _ => continue,
        };
        let target = PathBuf::from_iter(to.iter().chain(file.strip_prefix(from)?));
        platform::create_private_folder(&target.with_file_name(""))?;
        write_private(&target, &content)?;
    }
    Ok(())
}
