//! The projection of turns and undos, each with the checkpoints taken before and after it.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::to_string;
use utoipa::ToSchema;

use super::{Batch, Result, all, json, log, maybe_json, maybe_parsed_text, parsed_text};
use crate::base::text::{headline, word};
use crate::model::event::{Counts, Decision, Event, Fact, Seq, TurnOrigin, Undo, stop};
use crate::model::update::ToolCall;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TurnSummary {
    /// The id of the turn's prompt, or of the undo.
    pub id: String,
    pub kind: TurnKind,
    /// The first line of the prompt. An undo has the title of the turn that it reversed.
    pub title: String,
    /// What began the turn, if no prompt did. Its title is then empty. An undo has the origin of the turn that it reversed.
    #[schema(required)]
    pub origin: Option<TurnOrigin>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub running: bool,
    /// True if a rewind has taken the turn out of the conversation.
    pub abandoned: bool,
    /// True for an undo that reversed another, and so brought the turn's changes back.
    #[serde(default)]
    #[schema(required)]
    pub redo: bool,
    #[schema(required)]
    pub changes: Option<Counts>,
    #[serde(skip)]
    pub seq: Seq,
    #[serde(skip)]
    pub before: Option<String>,
    #[serde(skip)]
    pub after: Option<String>,
    /// If `before` is older than the turn, the checkpoint from just after its start.
    #[serde(skip)]
    pub first: Option<String>,
    /// If `after` may have been taken long after the turn's end, because no daemon ran, when the agent last worked.
    #[serde(skip)]
    pub cut_at: Option<Timestamp>,
    /// The root of the repository that the turn ran in, if the session has moved since.
    #[serde(skip)]
    pub repository: Option<String>,
}

impl TurnSummary {
    pub fn has_checkpoints(&self) -> bool {
        self.before.is_some() && (self.running || self.after.is_some())
    }

    pub fn checkpoints(&self) -> impl Iterator<Item = &String> {
        self.before.iter().chain(&self.after)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnKind {
    Turn,
    Undo,
}

pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    match &event.fact {
        Fact::TurnStarted { prompt_id, text, checkpoint, note, origin, .. } => {
            if note.is_some() {
                batch.execute("UPDATE turns SET is_untold = 0 WHERE session = ? AND is_untold", [session])?;
            }
            batch.execute(
                "INSERT INTO turns (session, seq, id, kind, title, at, before, origin) VALUES (?, ?, ?, 'turn', ?, ?, ?, ?)",
                params![session, event.seq, prompt_id, headline(text).unwrap_or_default(), event.at.to_string(), checkpoint, origin.as_ref().map(word)],
            )
        }
        Fact::TurnEnded { checkpoint, first_checkpoint, changes, ended_at, stop_reason, .. } => {
            let missed_end = ended_at.filter(|time| event.at.duration_since(*time) > SignedDuration::from_secs(1));
            batch.execute(
                "UPDATE turns SET after = ?2, first = ?3, changes = ?4, cut_at = coalesce(?5, iif(?6, (
                     SELECT body ->> 'at' FROM events WHERE session = ?1 AND (is_update OR seq = turns.seq) ORDER BY seq DESC LIMIT 1
                 ), NULL)) WHERE session = ?1 AND seq = (SELECT turn_seq FROM sessions WHERE id = ?1)",
                params![session, checkpoint, first_checkpoint, to_string(changes)?, missed_end.map(|time| time.to_string()), stop_reason == stop::INTERRUPTED],
            )
        }
        Fact::Undone(undo) => batch.execute(
            "INSERT INTO turns (session, seq, id, kind, title, origin, at, before, after, changes, is_untold, is_redo)
             SELECT ?1, ?2, ?3, 'undo', title, origin, ?4, ?5, ?6, ?7, 1, ?9 FROM turns WHERE session = ?1 AND id = ?8",
            params![
                session,
                event.seq,
                undo.undo_id,
                event.at.to_string(),
                undo.before,
                undo.after,
                to_string(&undo.changes)?,
                undo.turn,
                undo.redo
            ],
        ),
        Fact::Moved { .. } => batch.execute(
            "UPDATE turns SET repository = (SELECT repository FROM sessions WHERE id = ?1)
             WHERE session = ?1 AND repository IS NULL",
            [session],
        ),
        _ => Ok(()),
    }
}

/// A session's turns and undos, oldest first.
pub fn list(db: &Connection, session: &str) -> Result<Vec<TurnSummary>> {
    all(db, "SELECT * FROM turns WHERE session = ? ORDER BY seq", [session], summary)
}

/// The turns after `seq` that changed files, in any session of the same repository. Oldest first, with session ids.
pub fn later_in_project(db: &Connection, session: &str, seq: Seq) -> Result<Vec<(String, TurnSummary)>> {
    let sql = "SELECT * FROM turns WHERE seq > ?2 AND kind = 'turn' AND changes ->> 'files' > 0 AND session IN (
                   SELECT id FROM sessions WHERE repository = (SELECT repository FROM sessions WHERE id = ?1)
               ) ORDER BY seq LIMIT ?3";
    all(db, sql, params![session, seq, crate::base::limits::PAGE], |row| Ok((row.get("session")?, summary(row)?)))
}

fn summary(row: &Row) -> Result<TurnSummary> {
    let changes = maybe_json::<Option<Counts>>(row, "changes")?;
    Ok(TurnSummary {
        id: row.get("id")?,
        kind: parsed_text(row, "kind")?,
        title: row.get("title")?,
        origin: maybe_parsed_text(row, "origin")?,
        at: parsed_text(row, "at")?,
        running: changes.is_none(),
        abandoned: row.get("is_abandoned")?,
        redo: row.get("is_redo")?,
        changes: changes.flatten(),
        seq: row.get("seq")?,
        before: row.get("before")?,
        after: row.get("after")?,
        first: row.get("first")?,
        cut_at: row.get::<_, Option<String>>("cut_at")?.and_then(|time| time.parse().ok()),
        repository: row.get("repository")?,
    })
}

/// The undos that the agent has not been told about yet. These are always the most recent ones.
pub(super) fn untold(db: &Connection, session: &str) -> Result<Vec<Undo>> {
    let count: usize = db
        .prepare_cached("SELECT count(*) FROM turns WHERE session = ? AND is_untold")?
        .query_one([session], |row| row.get(0))?;
    let mut undos = undos(db, session)?;
    Ok(undos.split_off(undos.len().saturating_sub(count)))
}

/// A session's undos, oldest first.
pub fn undos(db: &Connection, session: &str) -> Result<Vec<Undo>> {
    let sql = "SELECT body FROM turns JOIN events USING (seq) WHERE turns.session = ? AND kind = 'undo' ORDER BY seq";
    let stored: Vec<Undo> = all(db, sql, [session], |row| json(row, "body"))?;
    let mut undos = Vec::new();
    for undo in stored {
        // Events stored in format 1 lack `origin` and `redo`, so those are worked out here.
        undos.push(undo.following(&undos));
    }
    Ok(undos)
}

/// The tool calls in a range of the log that may have changed files, because they neither failed nor were denied.
pub fn edits(db: &Connection, session: &str, range: std::ops::Range<Seq>) -> Result<Vec<ToolCall>> {
    let sql = "SELECT coalesce(t.body, e.body) FROM transcript t JOIN events e USING (seq)
               WHERE t.session = ? AND t.seq >= ? AND t.seq < ? AND (key IS NOT NULL OR NOT is_update) ORDER BY t.seq";
    let mut query = db.prepare_cached(sql)?;
    let mut rows = query.query(params![session, range.start, log::in_range(range.end)])?;
    // Each call is kept with the id of its approval, and whether it is believed to have run.
    let (mut calls, mut turn_start): (Vec<(ToolCall, Option<String>, bool)>, usize) = Default::default();
    while let Some(row) = rows.next()? {
        let Ok(event) = serde_json::from_str::<Event>(&row.get::<_, String>(0)?) else { continue };
        let (mut newer, approval) = match event.fact {
            Fact::Update { update } => (update.tool_call().unwrap_or_default(), None),
            Fact::ApprovalRequested { approval_id, tool_call, .. }
            | Fact::ApprovalUpdated { approval_id, tool_call, .. } => (tool_call, Some(approval_id)),
            Fact::ApprovalResolved { approval_id, decision, .. } => {
                let asked = calls.iter_mut().rev().find(|(_, approval, _)| approval.as_ref() == Some(&approval_id));
                asked.into_iter().for_each(|(.., has_run)| *has_run = decision == Decision::Allow);
                continue;
            }
            Fact::TurnStarted { .. } => {
                turn_start = calls.len();
                continue;
            }
            _ => continue,
        };
        // Drop the output: it can be huge, and merging it would often replace the diff from the approval request.
        newer.0.remove("rawOutput");
        if crate::policy::CallView(&newer).diffs().next().is_none() {
            newer.0.remove("content");
        }
        match calls[turn_start..].iter_mut().rev().find(|(call, ..)| newer.id().is_some() && call.id() == newer.id()) {
            Some((call, asked, has_run)) if approval.is_some() => {
                newer.merge(call);
                (*call, *asked, *has_run) = (newer, approval, false);
            }
            Some((call, ..)) => call.merge(&newer),
            None => calls.push((newer, approval.clone(), approval.is_none())),
        }
    }
    let ran = |(call, _, has_run): &(ToolCall, _, bool)| {
        call.status() == "completed" || *has_run && call.status() != "failed"
    };
    Ok(calls.into_iter().filter(ran).map(|(call, ..)| call).collect())
}
