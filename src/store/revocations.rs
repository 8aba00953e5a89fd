//! The list of everything that was ever revoked. It is a file beside the database, so that it survives a database that
//! is damaged, deleted or replaced by an older one. It has one entry per line, and only grows.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::devices::TokenRestrictions;
use super::{all, reader};
use crate::base::text::fingerprint;
use crate::config::write_private;
use crate::platform;

pub type Entries = BTreeSet<String>;

pub fn of_device(id: &str) -> String {
    format!("device {id}")
}

/// The entry that keeps a device valid although `maker`, a device that it descends from, is revoked.
pub(super) fn of_kept(id: &str, maker: &str) -> String {
    format!("kept {id} {maker}")
}

/// Whether a device is revoked, directly or through one of its makers. A restore can bring back a device that was
/// absent when its maker was revoked, so a device outlives its maker only if it is listed as kept.
pub fn is_revoked(entries: &Entries, id: &str, makers: &[String]) -> bool {
    let ends_with = |maker: &String| entries.contains(&of_device(maker)) && !entries.contains(&of_kept(id, maker));
    entries.contains(&of_device(id)) || makers.iter().any(ends_with)
}

/// The entry for all the widget tokens of one page in one folder. The token's `name` contains the page's address.
pub fn of_widget(name: &str, restrictions: &TokenRestrictions) -> String {
    format!("widget {}", fingerprint(serde_json::json!([name, restrictions.cwd]).to_string()))
}

pub fn file_beside(database: &Path) -> PathBuf {
    database.with_file_name("revoked")
}

/// Reads the list. None if the file doesn't exist, as with format 1.
pub(super) fn listed(database: &Path) -> Result<Option<Entries>> {
    let path = file_beside(database);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Some(text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("Can't read {}", path.display())),
    }
}

/// The revocations that are recorded in a database's event log.
pub(super) fn logged(db: &Connection) -> super::Result<Entries> {
    let sql = "SELECT body ->> 'deviceId' FROM events INDEXED BY events_less_updates
               WHERE NOT is_update AND iif(session IS NULL, body ->> 'type' = 'device_revoked', 0)";
    Ok(all(db, sql, [], |row| Ok(of_device(&row.get::<_, String>(0)?)))?.into_iter().collect())
}

/// Reads the list, first creating it from the event log if it doesn't exist.
pub fn open(database: &Path) -> Result<Entries> {
    if let Some(entries) = listed(database)? {
        return Ok(entries);
    }
    let entries = logged(&reader(database)?)?;
    save(database, &entries)?;
    Ok(entries)
}

pub(super) fn save(database: &Path, entries: &Entries) -> Result<()> {
    write_private(&file_beside(database), lines(entries).as_bytes())
}

/// Appends `entries` to the list, and syncs the file.
pub(super) fn add(database: &Path, entries: &Entries) -> Result<()> {
    let path = file_beside(database);
    let append = || {
        let mut file = platform::open_private(&path)?;
        // Start on a new line, because an earlier write that failed may have left half a line.
        file.write_all(format!("\n{}", lines(entries)).as_bytes())?;
        file.sync_all()
    };
    append().with_context(|| format!("Can't write {}", path.display()))
}

/// Revokes the tokens of removed MCP servers while no daemon runs. The next daemon deletes them when it starts.
pub fn add_tokens_of_removed_servers(database: &Path, is_removed: impl Fn(&str) -> bool) -> Result<()> {
    if !database.exists() {
        return Ok(());
    }
    super::integrity::check_not_emptied(database)?;
    let sql = "SELECT id, server FROM devices WHERE server IS NOT NULL";
    let tokens: Vec<(String, String)> = all(&reader(database)?, sql, [], |row| Ok(row.try_into()?))?;
    let ended = tokens.iter().filter(|(_, server)| is_removed(server)).map(|(id, _)| of_device(id));
    let new = &Entries::from_iter(ended) - &open(database)?;
    if new.is_empty() { Ok(()) } else { add(database, &new) }
}

fn lines(entries: &Entries) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}
