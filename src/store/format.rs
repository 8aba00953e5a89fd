//! The database's format version, and the way from an older one to ours.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;

use super::{StoreError, back_up, soundness};
use crate::platform;

/// Format N is the first N of these. A released one never changes.
pub const MIGRATIONS: &[&str] = &[include_str!("migrations/1-log.sql"), include_str!("migrations/2-provenance.sql")];

pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    soundness::check_not_emptied(path)?;
    // Closing any descriptor of a file drops this process's locks on it, so this one goes before SQLite's come.
    drop(platform::open_private(path)?);
    // Read-only, because a connection that can write folds the WAL into the file as it closes.
    let reader = super::reader(path)?;
    let found: usize = reader.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(StoreError::from)?;
    ensure!(
        found <= migrations.len(),
        "a newer Longleash wrote it in format {found}, and version {} reads up to format {}. Nothing was changed. \
         Upgrade Longleash.",
        crate::VERSION,
        migrations.len()
    );
    soundness::check(&reader, path)?;
    drop(reader);

    let mut db = Connection::open(path)?;
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY")?;
    // Always on, because a row that is updated or moved to another page would leave its old text behind too.
    db.pragma_update(None, "secure_delete", true)?;
    // One huge message shouldn't leave a huge WAL behind.
    db.pragma_update(None, "journal_size_limit", 16 << 20)?;
    db.set_prepared_statement_cache_capacity(64);
    if found < migrations.len() {
        if found > 0 {
            let backup = backup_path(path, found);
            back_up(path, &backup).with_context(|| format!("it needs upgrading, and {} failed", backup.display()))?;
            crate::daemon_log::log(format_args!(
                "Upgrading the database. The old one is kept as {}.",
                backup.display()
            ));
        }
        let upgrade = db.transaction()?;
        migrations[found..].iter().try_for_each(|migration| upgrade.execute_batch(migration))?;
        upgrade.pragma_update(None, "user_version", migrations.len())?;
        upgrade.commit()?;
    }
    Ok(db)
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
