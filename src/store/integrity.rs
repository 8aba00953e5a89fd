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
    let was_used = note_of(path).exists() || length(&path.with_extension("db-wal")) > Some(0);
    match length(path) {
        Some(0) if was_used => return Err(StoreError::Damaged("it has been emptied".into())),
        None => doubt(path),
        Some(_) => {}
    }
    Ok(())
}

pub fn check(db: &Connection, path: &Path) -> Result<()> {
    if fs::read_to_string(note_of(path)).is_ok_and(|noted| stamp(path).is_ok_and(|now| now == noted)) {
        // The note would still fit after a crash, if all that was written is in the WAL.
        doubt(path);
        return Ok(());
    }
    match db.query_one("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        verdict if verdict == "ok" => Ok(()),
        verdict => Err(StoreError::Damaged(verdict.lines().last().and_then(headline).unwrap_or_default())),
    }
}

/// If this fails, the next start only takes longer.
pub fn note_closed(path: &Path) {
    let _ = stamp(path).map(|stamp| write_private(&note_of(path), stamp.as_bytes()));
}

/// So that the next start reads it all.
pub fn doubt(path: &Path) {
    let _ = fs::remove_file(note_of(path));
}

fn note_of(path: &Path) -> PathBuf {
    path.with_extension("db-closed")
}

fn stamp(path: &Path) -> io::Result<String> {
    let file = path.metadata()?;
    Ok(format!(
        "{} {}\n",
        file.len(),
        file.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos()
    ))
}
