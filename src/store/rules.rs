//! Sessions' own rules, and announcements: the events that every device is told about, such as a looser policy.

use rusqlite::{Connection, params};
use serde_json::to_string;

use super::log::{self, StoredEvent};
use super::{Batch, Result, all, json, one};
use crate::config::Rule;
use crate::model::event::{Event, Fact, Leash, PolicyChange, Seq};

const ANNOUNCEMENTS: usize = 50;

pub struct SessionRule {
    pub session: String,
    pub title: Option<String>,
    pub rule: Rule,
}

pub(super) fn project(batch: &Batch, event: &Event) -> Result<()> {
    if let (Some(session), Fact::PolicyChanged(change)) = (&event.session, &event.fact) {
        for rule in &change.added {
            batch.execute("INSERT OR IGNORE INTO rules VALUES (?, ?)", [session, &to_string(rule)?])?;
        }
        for rule in &change.removed {
            batch.execute("DELETE FROM rules WHERE session = ? AND rule = ?", [session, &to_string(rule)?])?;
        }
    }
    match event.fact {
        // A rule for one session ends with it, and the user has just chosen it, so it is no news.
        Fact::PolicyChanged(_) if event.session.is_some() => Ok(()),
        Fact::DevicePaired { .. }
        | Fact::AgentAdded { .. }
        | Fact::ServerChanged { removed: false, .. }
        | Fact::ProjectChanged { looser: true, .. }
        | Fact::LeashChanged { leash: Leash::Short, .. }
        | Fact::ToolChanged { .. }
        | Fact::PolicyChanged(PolicyChange { looser: true, .. }) => {
            batch.execute("INSERT INTO announcements VALUES (?)", [event.seq])
        }
        _ => Ok(()),
    }
}

pub fn of_session(db: &Connection, session: &str) -> Result<Vec<Rule>> {
    all(db, "SELECT rule FROM rules WHERE session = ?", [session], |row| json(row, "rule"))
}

pub fn of_all_sessions(db: &Connection) -> Result<Vec<SessionRule>> {
    let sql = "SELECT session, title, rule FROM rules JOIN sessions ON id = session ORDER BY active_seq DESC";
    all(db, sql, [], |row| Ok(SessionRule { session: row.get(0)?, title: row.get(1)?, rule: json(row, "rule")? }))
}

/// The most recent announcements after `after`, oldest first.
pub fn announcements(db: &Connection, after: Seq) -> Result<Vec<StoredEvent>> {
    let mut query = db.prepare_cached(
        "SELECT seq, body FROM announcements JOIN events USING (seq) WHERE seq > ? ORDER BY seq DESC",
    )?;
    let mut events = log::page(query.query([log::in_range(after)])?, ANNOUNCEMENTS)?;
    events.reverse();
    Ok(events)
}

pub fn announced_settings(db: &Connection) -> Result<Option<String>> {
    Ok(one(db, "SELECT announced_settings FROM store", [], |row| Ok(row.get(0)?))?.flatten())
}

pub fn announce_settings(batch: &mut Batch, settings: &str, news: Vec<Fact>) -> Result<()> {
    batch.execute("UPDATE store SET announced_settings = ?", params![settings])?;
    news.into_iter().try_for_each(|fact| batch.log(None, fact))
}
