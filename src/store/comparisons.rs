//! Which sessions are compared with each other, and how long each has worked.

use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::sessions::{self, Session};
use super::{Batch, Result, all, parsed_text};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub id: String,
    /// In the order that they were given. One whose session has been deleted is left out.
    pub attempts: Vec<Attempt>,
}

/// One agent's work on the task. Its check and its cost are in `session`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub session: Session,
    /// How long its turns have taken so far, without the time in which they waited for a person.
    pub working_seconds: u64,
}

/// A comparison that doesn't exist has no attempts.
pub fn get(db: &Connection, id: String) -> Result<Comparison> {
    let (mut attempts, now) = (Vec::new(), Timestamp::now());
    for member in members(db, &id)? {
        let working_seconds = working_time(db, &member, now)?.as_secs().unsigned_abs();
        attempts.extend(sessions::get(db, &member)?.map(|session| Attempt { session, working_seconds }));
    }
    Ok(Comparison { id, attempts })
}

/// The ids of a comparison's sessions, in the order that they were created.
pub fn members(db: &Connection, id: &str) -> Result<Vec<String>> {
    let sql = "SELECT id FROM sessions WHERE comparison = ?
               ORDER BY (SELECT min(seq) FROM events WHERE session = sessions.id)";
    all(db, sql, [id], |row| Ok(row.get(0)?))
}

/// The open comparisons, most recently active first.
pub fn list(db: &Connection, limit: usize) -> Result<Vec<Comparison>> {
    let sql = "SELECT comparison FROM sessions
               WHERE comparison IS NOT NULL AND comparison NOT IN (SELECT comparison FROM starting_attempts)
               GROUP BY comparison ORDER BY max(active_seq) DESC LIMIT ?";
    all(db, sql, [limit], |row| get(db, row.get(0)?))
}

/// A session of a comparison that is still starting. It is recorded before anything is made for it.
#[derive(Clone)]
pub struct StartingAttempt {
    pub session: String,
    pub comparison: String,
    pub project: String,
}

pub fn starting(db: &Connection) -> Result<Vec<StartingAttempt>> {
    all(db, "SELECT session, comparison, project FROM starting_attempts", [], |row| {
        Ok(StartingAttempt { session: row.get(0)?, comparison: row.get(1)?, project: row.get(2)? })
    })
}

pub fn add_starting(batch: &Batch, it: &StartingAttempt) -> Result<()> {
    batch.execute("INSERT INTO starting_attempts VALUES (?, ?, ?)", [&it.session, &it.comparison, &it.project])
}

pub fn remove_starting(batch: &Batch, session: &str) -> Result<()> {
    batch.execute("DELETE FROM starting_attempts WHERE session = ?", [session])
}

/// The events that start and stop a session's clock: the type of a turn's event, or a status.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    TurnStarted,
    TurnEnded,
    Waiting,
    Running,
}

/// How long a session's turns have taken until `now`, without the time in which they waited for a person.
fn working_time(db: &Connection, session: &str, now: Timestamp) -> Result<SignedDuration> {
    // A turn that ended while no daemon ran is logged much later, so its `cut_at` stands in for the event's time.
    let sql = "SELECT coalesce(body ->> 'status', body ->> 'type') AS mark, coalesce(cut_at, body ->> 'at') AS time
               FROM events LEFT JOIN turns
                   ON body ->> 'type' = 'turn_ended' AND turns.session = ?1 AND turns.id = body ->> 'promptId'
               WHERE events.session = ?1 AND NOT is_update
                   AND mark IN ('turn_started', 'turn_ended', 'waiting', 'running')
               ORDER BY events.seq";
    let marks = all(db, sql, [session], |row| Ok((parsed_text(row, "mark")?, parsed_text(row, "time")?)))?;
    Ok(time_between(marks, now))
}

fn time_between(marks: Vec<(Mark, Timestamp)>, now: Timestamp) -> SignedDuration {
    let (mut total, mut since, mut is_in_turn) = (SignedDuration::ZERO, None, false);
    for (mark, at) in marks.into_iter().chain([(Mark::TurnEnded, now)]) {
        if let Some(since) = since {
            total += at.duration_since(since).max(SignedDuration::ZERO);
        }
        is_in_turn = matches!(mark, Mark::TurnStarted) || is_in_turn && !matches!(mark, Mark::TurnEnded);
        since = (is_in_turn && !matches!(mark, Mark::Waiting)).then_some(at);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::Mark::*;
    use super::*;

    #[test]
    fn only_the_agents_own_work_is_timed() {
        let time = |second| Timestamp::from_second(second).unwrap();
        let seconds = |marks: &[(Mark, i64)]| {
            time_between(marks.iter().map(|&(mark, second)| (mark, time(second))).collect(), time(1000)).as_secs()
        };
        assert_eq!(seconds(&[(Running, 5), (TurnStarted, 10)]), 990);
        assert_eq!(seconds(&[(TurnStarted, 10), (Waiting, 15)]), 5);
        assert_eq!(seconds(&[(TurnStarted, 10), (Waiting, 15), (Running, 500), (TurnEnded, 502)]), 7);
        assert_eq!(
            seconds(&[(TurnStarted, 10), (TurnEnded, 15), (Running, 90), (TurnStarted, 97), (TurnEnded, 99)]),
            7
        );
    }
}
