//! Finding damage before anything is written. Reading the whole file takes time, so one that is just as the last daemon
//! closed it is trusted.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::Connection;

use super::{Result, StoreError};
use crate::base::text::headline;
use crate::config::write_private;

/// Before any connection: SQLite takes an empty file for a new database, and deletes its WAL.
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
        // The note would still fit after a crash, if all that was written is in the WAL.
        require_full_check(path);
        return Ok(());
    }
    match db.query_one("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        report if report == "ok" => Ok(()),
        report => Err(StoreError::Damaged(report.lines().last().and_then(headline).unwrap_or_default())),
    }
}

/// If this fails, the next start only takes longer.
pub fn mark_closed(path: &Path) {
    let _ = stamp(path).map(|stamp| write_private(&marker_path(path), stamp.as_bytes()));
}

/// So that the next start reads it all.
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
