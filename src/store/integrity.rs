//! Detects a damaged database before anything is written. A full check is slow, so a clean shutdown saves the file's
//! size and modification time in a marker file, and the check is skipped while they still match.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::Connection;

use super::{Result, StoreError};
use crate::base::text::headline;
use crate::config::write_private;

/// Call this before opening any connection: SQLite treats an empty file as a new database, and deletes its WAL.
pub fn check_not_emptied(path: &Path) -> Result<()> {
    let length = |path: &Path| path.metadata().map(|file| file.len()).ok();
    let was_used = marker_path(path).exists() || length(&path.with_extension("db-wal")) > Some(0);
    match length(path) {
        Some(0) if was_used => return Err(StoreError::Damaged("it has been emptied".into())),
        None => require_full_check(path),
        Some(_) => {}
    }
    Ok(())
}

pub fn check(db: &Connection, path: &Path) -> Result<()> {
    if fs::read_to_string(marker_path(path)).is_ok_and(|marked| stamp(path).is_ok_and(|now| now == marked)) {
        // Remove the marker, because it would still match after a crash that left all new writes in the WAL.
        require_full_check(path);
        return Ok(());
    }
    match db.query_one("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        report if report == "ok" => Ok(()),
        report => Err(StoreError::Damaged(report.lines().last().and_then(headline).unwrap_or_default())),
    }
}

/// Writes the marker. An error is ignored, because it only makes the next start slower.
pub fn mark_closed(path: &Path) {
    let _ = stamp(path).map(|stamp| write_private(&marker_path(path), stamp.as_bytes()));
}

/// Removes the marker, so that the next start checks the whole file.
pub fn require_full_check(path: &Path) {
    let _ = fs::remove_file(marker_path(path));
}

fn marker_path(path: &Path) -> PathBuf {
    path.with_extension("db-closed")
}

fn stamp(path: &Path) -> io::Result<String> {
    let file = path.metadata()?;
    let modified = file.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Ok(format!("{} {}\n", file.len(), modified.as_nanos()))
}
