//! Who may read and change a file.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use serde::{Deserialize, Serialize};

const OWNER: u32 = 0o700;
const GROUP: u32 = 0o070;
const READ: u32 = 0o444;
const EXECUTE: u32 = 0o111;

/// A file's permission bits, and the group that some of them apply to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Permissions {
    mode: u32,
    group: Option<u32>,
}

impl Permissions {
    /// The default for a file whose permissions were not recorded.
    pub const PRIVATE: Self = Self { mode: 0o600, group: None };

    pub fn of(file: &Metadata) -> Self {
        // A folder's setgid and sticky bits are recorded. A file's are not, so a restored file is never setuid.
        Self { mode: file.mode() & if file.is_dir() { 0o3777 } else { 0o777 }, group: Some(file.gid()) }
    }

    /// Sets the execute bit for every reader, or clears it for all. Does nothing if the owner's bit is already right.
    pub fn executable(self, is_executable: bool) -> Self {
        let mode = match (is_executable, self.mode & OWNER & EXECUTE != 0) {
            (true, false) => self.mode | (self.mode & READ) >> 2,
            (false, true) => self.mode & !EXECUTE,
            _ => self.mode,
        };
        Self { mode, ..self }
    }

    /// Removes the permissions of the group and of other users that `other` doesn't also grant.
    pub fn within(self, other: Self) -> Self {
        let shared = if self.group == other.group { other.mode } else { other.mode & !GROUP };
        Self { mode: self.mode & (shared | !0o077), ..self }
    }

    pub fn apply(self, path: &Path) -> io::Result<()> {
        // If the group can't be restored, its permissions are dropped so that they don't go to another group.
        let has_group = chown(path, None, self.group).is_ok();
        fs::set_permissions(path, PermissionsExt::from_mode(if has_group { self.mode } else { self.mode & !GROUP }))
    }
}

/// Makes `top` and every folder below it writable, so that they can be deleted. Links are not followed.
pub fn unlock_folders(top: &Path) -> io::Result<()> {
    let mut open = vec![top.to_owned()];
    while let Some(folder) = open.pop() {
        let mode = folder.symlink_metadata()?.mode();
        let unlocked = fs::set_permissions(&folder, PermissionsExt::from_mode(mode | OWNER));
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
        let entries: Vec<_> = fs::read_dir(&folder).and_then(Iterator::collect).map_err(named)?;
        // Another user's folder can be deleted as long as it is empty.
        if !entries.is_empty() {
            unlocked.map_err(named)?;
        }
        let folders = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        open.extend(folders.map(fs::DirEntry::path));
    }
    Ok(())
}

/// A string that changes when the file is written or replaced, or gets other permissions.
pub fn write_stamp(file: &Metadata) -> String {
    format!("{}:{}:{}:{}.{}", file.ino(), file.mode(), file.len(), file.mtime(), file.mtime_nsec())
}

pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}
