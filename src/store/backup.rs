//! Copies a consistent snapshot of the database, without blocking writes.

use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::StoreError;

pub fn back_up(database: &Path, to: &Path) -> Result<()> {
    super::integrity::check_not_emptied(database)?;
    let copy = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?;
    let name = copy.path().to_str().context("its path is not UTF-8")?;
    let original = super::reader(database)?;
    // The copy inherits this setting. Without it, leftover duplicates of rows would survive a later deletion there.
    original.pragma_update(None, "secure_delete", true).map_err(StoreError::from)?;
    original.execute("VACUUM INTO ?", [name]).map_err(StoreError::from)?;
    // A restored copy reuses sequence numbers for other events, so it gets a new id that makes clients drop their
    // cursors. Its processes and runs are cleared, so that a daemon on the copy can't end the original daemon's agents.
    let db = Connection::open(copy.path())?;
    db.execute_batch("UPDATE store SET id = lower(hex(randomblob(16))); DELETE FROM processes")?;
    if db.table_exists(None, "runs")? {
        db.execute_batch("DELETE FROM runs")?;
    }
    drop(db);
    copy.as_file().sync_all()?;
    copy.persist(to)?;
    Ok(())
}
