//! Prepares a backup's database to replace the current one.

use std::path::Path;

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::devices::{self, Device};
use super::revocations::{self, Entries};
use super::rules::{self, SessionRule};
use super::{Batch, MustSurvive, Store, all, back_up, format, integrity, reader};
use crate::model::event::{Fact, PolicyChange};

/// Which of the backup's devices and tokens still work after the restore.
pub struct RestoredDevices {
    pub working: Vec<Device>,
    pub revoked: Vec<Device>,
    /// True if there is no record of what was revoked since the backup, so every device was revoked to be safe.
    pub all_in_doubt: bool,
}

/// Writes `draft`, a checked copy of `backup` in the latest format, and beside it the list of everything that `backup`
/// or `present` records as revoked. Neither of those is modified, and `present` may be damaged or missing.
pub async fn draft_restored(backup: &Path, present: &Path, draft: &Path) -> Result<RestoredDevices> {
    back_up(backup, draft)?;
    // `Store::open` would also upgrade the draft, but would first make a needless backup of it.
    format::upgrade(&mut Connection::open(draft)?, format::MIGRATIONS)?;
    let store = Store::open(draft)?;
    let since = revoked_in(present)?;
    let all_in_doubt = since.is_none();
    let mut entries = &revocations::open(draft)? | &since.unwrap_or_default();
    entries.extend(revocations::listed(backup)?.unwrap_or_default());
    revocations::save(draft, &entries)?;

    let devices = store.read_inline(|db| devices::list(db, ""))?.into_iter().map(|(_, device)| device);
    let (revoked, working): (Vec<_>, Vec<_>) =
        devices.partition(|device| all_in_doubt || revocations::is_revoked(&entries, &device.id, &device.makers));
    let (ids, carried) = (Vec::from_iter(revoked.iter().map(|device| device.id.clone())), CarriedOver::read(present));
    let finish = move |batch: &mut Batch| {
        devices::revoke(batch, &ids)?;
        drop_rules_except(batch, carried.as_ref().map_or(&[], |carried| &carried.session_rules))?;
        carried.map_or(Ok(()), |carried| carried.write(batch))
    };
    store.write(MustSurvive::PowerCut, finish).await?;
    store.close().await?;
    Ok(RestoredDevices { working, revoked, all_in_doubt })
}

/// Removes the session rules that are not in `kept`. Such rules only allow, and the user may have removed one since.
fn drop_rules_except(batch: &mut Batch, kept: &[SessionRule]) -> super::Result<()> {
    for SessionRule { session, rule, .. } in rules::of_all_sessions(&batch.db)? {
        if !kept.iter().any(|it| it.session == session && it.rule == rule) {
            let change = PolicyChange::new(Vec::new(), vec![rule], Vec::new(), "restore");
            batch.log(Some(&session), Fact::PolicyChanged(change))?;
        }
    }
    Ok(())
}

/// What the current database records as revoked. None if it is unreadable and has no revocation list beside it.
fn revoked_in(present: &Path) -> Result<Option<Entries>> {
    let logged = match present.exists() {
        true => integrity::check_not_emptied(present).and_then(|()| revocations::logged(&reader(present)?)).ok(),
        false => Some(Entries::new()),
    };
    Ok([revocations::listed(present)?, logged].into_iter().flatten().reduce(|all, more| &all | &more))
}

/// State that is copied from the current database into the restored one, because a backup's version would be stale.
struct CarriedOver {
    /// Keeping these makes the daemon notify devices of each rule, agent and server that the backup brings back.
    announced_settings: Option<String>,
    /// The processes that a killed daemon left running, which the next daemon must end.
    processes: Vec<[Value; 3]>,
    session_rules: Vec<SessionRule>,
}

impl CarriedOver {
    fn read(present: &Path) -> Option<Self> {
        integrity::check_not_emptied(present).ok()?;
        let db = reader(present).ok()?;
        let sql = "SELECT run, pid, started FROM processes";
        let processes = all(&db, sql, [], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?])).ok()?;
        let session_rules = rules::of_all_sessions(&db).ok()?;
        Some(Self { announced_settings: rules::announced_settings(&db).ok()?, processes, session_rules })
    }

    fn write(self, batch: &mut Batch) -> super::Result<()> {
        for process in self.processes {
            batch.execute("INSERT INTO processes (run, pid, started) VALUES (?, ?, ?)", params_from_iter(process))?;
        }
        self.announced_settings.map_or(Ok(()), |settings| rules::announce_settings(batch, &settings, Vec::new()))
    }
}
