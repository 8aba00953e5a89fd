//! Detecting that a file has changed, without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// No program can set `ctime`, so any edit, rename or new link gives another stamp.
#[derive(PartialEq)]
pub struct FileStamp {
    file: (u64, u64),
    bytes: u64,
    changed: Duration,
}

impl FileStamp {
    /// Returns `None` if the file is missing, or changed so recently that another edit could get the same `ctime`.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        // Some file systems round timestamps to one or two seconds.
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 3000 } else { 100 });
        let age = UNIX_EPOCH.elapsed().ok()?.checked_sub(changed)?;
        (age > tick).then(|| Self { file: (file.dev(), file.ino()), bytes: file.len(), changed })
    }
}
