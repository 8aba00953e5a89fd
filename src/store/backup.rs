//! A copy of the database as it is at one moment, which holds up no writer.

use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::StoreError;

pub fn back_up(database: &Path, to: &Path) -> Result<()> {
    super::integrity::check_not_emptied(database)?;
    let copy = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?;
    let name = copy.path().to_str().context("its path is not UTF-8")?;
    let original = super::reader(database)?;
    // The copy takes this setting over. Without it, stray copies of rows would outlast a deletion in the copy.
    original.pragma_update(None, "secure_delete", true).map_err(StoreError::from)?;
    original.execute("VACUUM INTO ?", [name]).map_err(StoreError::from)?;
    // Restored, it will give the same seqs to other events. A new identity tells clients to drop their cursors.
    // And a daemon that runs on the copy must not end the processes of the one that runs on the original.
    Connection::open(copy.path())?
        .execute_batch("UPDATE store SET id = lower(hex(randomblob(16))); DELETE FROM processes")?;
    copy.as_file().sync_all()?;
    copy.persist(to)?;
    Ok(())
}
