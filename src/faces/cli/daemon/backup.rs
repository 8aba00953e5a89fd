//! `longleash backup` and `longleash restore`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use walkdir::WalkDir;

use crate::base::random;
use crate::base::text::printable;
use crate::config::{self, Config, Home, write_private};
use crate::faces::cli::access::devices;
use crate::faces::cli::output;
use crate::faces::daemon;
use crate::platform;
use crate::store::{self, RestoredDevices, revocations};

/// Gives the path of one file or folder within a home.
type HomePart = fn(&Home) -> PathBuf;

const KEYS: [HomePart; 3] = [Home::push_key, Home::certificate, Home::relay_folder];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. It is laid out as a LONGLEASH_HOME.
    folder: PathBuf,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A folder that `longleash backup` made. It is only read.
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

/// Builds the backup in a temporary folder and then renames it, so that a failure leaves no partial backup.
fn make(home: &Home, folder: &Path) -> Result<()> {
    let parent = folder.with_file_name("");
    fs::create_dir_all(&parent)?;
    let beside = tempfile::tempdir_in(parent)?;
    let draft = beside.path().join("draft");
    platform::create_private_folder(&draft)?;
    let copy = Home::at(draft.clone());
    // The database goes first, so that every attachment that it refers to exists when attachments are copied.
    store::back_up(&home.database(), &copy.database())?;
    for part in KEYS.into_iter().chain([Home::config_file, Home::attachments_folder, revocations_file]) {
        copy_part(part, home, &copy)?;
    }
    // With `[retention]`, a daemon run on the backup would delete its old sessions. Broken settings start no daemon.
    if Config::load(copy.config_file()).is_ok() {
        config::remove_section(&copy.config_file(), "retention")?;
    }
    Ok(fs::rename(draft, folder)?)
}

pub async fn restore(home: &Home, args: RestoreArgs) -> Result<()> {
    let folder = std::path::absolute(args.folder)?;
    let backup = Home::at(folder.clone());
    ensure!(
        backup.database().is_file(),
        "{} holds no longleash.db. Name a folder that `longleash backup` made.",
        folder.display()
    );
    let _lock = daemon::claim(home).context("Nothing was restored")?;
    let state = home.database().with_file_name("");
    // The draft is on the same file system as the home, so that its parts can be renamed into place.
    let beside = tempfile::tempdir_in(&state)?;
    let draft = Home::at(beside.path().into());
    let (RestoredDevices { working, revoked, all_in_doubt }, about_settings) = prepare(&backup, home, &draft)
        .await
        .with_context(|| format!("Nothing was restored from {}", folder.display()))?;

    let now = Timestamp::now().strftime("%F-%H%M%S");
    let kept = state.join(format!("replaced-{now}-{}", random::chars(4)));
    platform::create_private_folder(&kept)?;
    swap(&draft, home, &Home::at(kept.clone())).with_context(|| {
        format!("The restore stopped halfway, so run it again. What it moved away is in {}", kept.display())
    })?;

    output::line(&printable(&format!(
        "Restored the sessions and keys of {}.\n{about_settings}\n\
         [retention] is off, as it could delete what was restored. Set it again if you use it.\n\
         What they replaced is kept in {}. It holds your conversations too, so delete it once you don't need it.",
        folder.display(),
        kept.display()
    )))?;
    let why = match all_in_doubt {
        true => {
            "The replaced database is too damaged to tell which devices were revoked, so all of these must pair again:"
        }
        false => "These were revoked since the backup, and stay revoked:",
    };
    devices::show_if_any(why, &revoked)?;
    devices::show_if_any("These have access. Any device that was paired after the backup must pair again.", &working)
}

/// Builds the restored home in `draft`, so that a bad backup or a full disk fails before the real home changes.
async fn prepare(backup: &Home, home: &Home, draft: &Home) -> Result<(RestoredDevices, String)> {
    let devices = store::draft_restored(&backup.database(), &home.database(), &draft.database()).await?;
    for part in KEYS.into_iter().chain([Home::attachments_folder as HomePart]) {
        copy_part(part, backup, draft)?;
    }
    Ok((devices, draft_settings(backup, home, draft)?))
}

/// Writes valid settings, without `[retention]`, into `draft`. Returns a message that says where they came from.
fn draft_settings(backup: &Home, home: &Home, draft: &Home) -> Result<String> {
    let (source, told) = match Config::load(backup.config_file()) {
        Ok(_) if backup.config_file().exists() => (Some(backup), "The settings are the backup's.".into()),
        Ok(_) => (None, "The backup has no config.toml, so the settings are the defaults.".into()),
        Err(error) if Config::load(home.config_file()).is_ok() => {
            (Some(home), format!("The present settings stay, because the backup's are broken: {error:#}"))
        }
        Err(error) => {
            (None, format!("The settings are the defaults, because yours and the backup's are both broken: {error:#}"))
        }
    };
    match source {
        Some(source) => copy_part(Home::config_file, source, draft)?,
        None if home.config_file().exists() => write_private(&draft.config_file(), b"")?,
        None => {}
    }
    config::remove_section(&draft.config_file(), "retention")?;
    Ok(told)
}

/// Moves `draft` into `home`, and what it replaces into `kept`. Checkpoints and worktrees stay, because backups lack
/// them and the restored sessions may use them.
fn swap(draft: &Home, home: &Home, kept: &Home) -> Result<()> {
    for part in KEYS.into_iter().chain([Home::config_file, revocations_file]) {
        copy_part(part, home, kept)?;
    }
    // Revocations go first, so that they hold even if a later step fails.
    fs::rename(revocations_file(draft), revocations_file(home))?;
    let attachments = Some(home.attachments_folder()).filter(|folder| folder.exists());
    for old in store::files_of(&home.database()).into_iter().chain(attachments) {
        fs::rename(&old, kept.database().with_file_name(old.file_name().unwrap_or_default()))?;
    }
    // Settings go before the database, so that the current `[retention]` never applies to the restored sessions.
    copy_part(Home::config_file, draft, home)?;
    for part in [Home::attachments_folder, Home::database].into_iter().filter(|part| part(draft).exists()) {
        fs::rename(part(draft), part(home))?;
    }
    KEYS.into_iter().try_for_each(|part| copy_part(part, draft, home))
}

fn revocations_file(home: &Home) -> PathBuf {
    revocations::file_beside(&home.database())
}

fn copy_part(part: HomePart, from: &Home, to: &Home) -> Result<()> {
    // Write to the target of a symbolic link, so that a link into a dotfiles repository stays a link.
    let target = part(to).canonicalize().unwrap_or_else(|_| part(to));
    copy_all(&part(from), &target).with_context(|| format!("Can't copy {}", part(from).display()))
}

/// Copies a file, or all the files below a folder.
fn copy_all(from: &Path, to: &Path) -> Result<()> {
    // List everything before copying, because `to` may be inside `from`.
    for entry in Vec::from_iter(WalkDir::new(from)) {
        let read = entry.map_err(io::Error::from).and_then(|entry| {
            entry.path().is_file().then(|| Ok((fs::read(entry.path())?, entry.into_path()))).transpose()
        });
        let (content, file) = match read {
            Ok(Some(found)) => found,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            // Skip folders, and files that don't exist or were deleted meanwhile.
            _ => continue,
        };
        let target = PathBuf::from_iter(to.iter().chain(file.strip_prefix(from)?));
        platform::create_private_folder(&target.with_file_name(""))?;
        write_private(&target, &content)?;
    }
    Ok(())
}
