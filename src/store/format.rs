//! Opens the database, and migrates it from older formats.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;

use super::{StoreError, back_up, integrity};
use crate::base::daemon_log;
use crate::platform;

/// Format N is the result of the first N migrations. Never change a migration that has been released.
pub const MIGRATIONS: &[&str] = &[include_str!("migrations/1-log.sql"), include_str!("migrations/2-provenance.sql")];

pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    integrity::check_not_emptied(path)?;
    // Closing any descriptor of a file drops the process's locks on it, so close this one before SQLite locks it.
    drop(platform::open_private(path)?);
    // Check read-only first, because a writable connection checkpoints the WAL into the file when it closes.
    let reader = super::reader(path)?;
    let found = format_of(&reader).map_err(StoreError::from)?;
    ensure!(
        found <= migrations.len(),
        "a newer Longleash wrote it in format {found}, and version {} reads up to format {}. Nothing was changed. \
         Upgrade Longleash.",
        crate::base::VERSION,
        migrations.len()
    );
    integrity::check(&reader, path)?;
    drop(reader);

    let mut db = Connection::open(path)?;
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON")?;
    // This is always on, because a row that is updated or moved to another page would also leave its old text behind.
    db.pragma_update(None, "secure_delete", true)?;
    // One huge message shouldn't leave a huge WAL behind.
    db.pragma_update(None, "journal_size_limit", 16 << 20)?;
    db.set_prepared_statement_cache_capacity(64);
    if (1..migrations.len()).contains(&found) {
        let backup = backup_path(path, found);
        back_up(path, &backup).with_context(|| format!("it needs upgrading, and {} failed", backup.display()))?;
        daemon_log::log(format_args!("Upgrading the database. The old one is kept as {}.", backup.display()));
    }
    upgrade(&mut db, migrations)?;
    // This is set after the upgrade, whose `VACUUM` would otherwise hold the whole database in memory.
    db.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(db)
}

/// Migrates an older database to the latest format, in one transaction. A current or newer one is left unchanged.
pub fn upgrade(db: &mut Connection, migrations: &[&str]) -> Result<()> {
    let found = format_of(db)?;
    if found >= migrations.len() {
        return Ok(());
    }
    // Format 1 left the text of deleted sessions in the file's free space.
    if found == 1 {
        db.execute_batch("PRAGMA secure_delete = ON; VACUUM")
            .context("it needs upgrading, which takes room for three more copies of it")?;
    }
    let upgrade = db.transaction()?;
    migrations[found..].iter().try_for_each(|migration| upgrade.execute_batch(migration))?;
    upgrade.pragma_update(None, "user_version", migrations.len())?;
    Ok(upgrade.commit()?)
}

fn format_of(db: &Connection) -> rusqlite::Result<usize> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The backups that were made of the database at `path` before each upgrade.
pub fn upgrade_copies(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1..MIGRATIONS.len()).map(|format| backup_path(path, format)).filter(|copy| copy.exists())
}

/// Every existing file that belongs to the database at `path`, including those backups.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let own = ["db", "db-wal", "db-shm", "db-closed"].map(|extension| path.with_extension(extension));
    own.into_iter().filter(|file| file.exists()).chain(upgrade_copies(path)).collect()
}

fn backup_path(path: &Path, format: usize) -> PathBuf {
    path.with_extension(format!("format-{format}.db"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(path: &Path) -> (usize, String, String) {
        let sql = "SELECT user_version, id, (SELECT body FROM events) FROM pragma_user_version, store";
        Connection::open(path).unwrap().query_one(sql, [], |row| row.try_into()).unwrap()
    }

    fn old_database() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("longleash.db");
        open(&path, MIGRATIONS).unwrap().execute("INSERT INTO events VALUES (1, NULL, 0, 'old')", []).unwrap();
        (folder, path)
    }

    #[test]
    fn a_migration_backs_up_first() {
        let (_folder, path) = old_database();
        let (format, id, _) = describe(&path);
        open(&path, &[MIGRATIONS, &["UPDATE events SET body = 'new'"]].concat()).unwrap();

        assert_eq!(describe(&path), (format + 1, id.clone(), "new".into()));
        let (kept_format, kept_id, kept) = describe(&backup_path(&path, format));
        assert_eq!((kept_format, kept.as_str()), (format, "old"));
        assert_ne!(kept_id, id);
    }

    #[test]
    fn a_failed_migration_changes_nothing() {
        let (_folder, path) = old_database();
        let before = describe(&path);
        open(&path, &[MIGRATIONS, &["UPDATE events SET body = 'new'", "not sql"]].concat()).unwrap_err();
        assert_eq!(describe(&path), before);
    }
}
