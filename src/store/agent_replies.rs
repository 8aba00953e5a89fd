//! Reads the agent's answer in one turn, in pages. Text that it sends between turns is not part of any answer.

use std::num::ParseIntError;

use rusqlite::{Connection, params};

use super::{Result, log, one};
use crate::model::event::{Fact, Seq};
use crate::model::update::ChunkKind;

/// A position in the transcript: an entry's `seq`, and a byte offset into its text.
#[derive(Clone, Copy)]
pub struct Bookmark(Seq, usize);

impl Bookmark {
    pub fn after(seq: Seq) -> Self {
        Self(seq + 1, 0)
    }
}

impl std::fmt::Display for Bookmark {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}-{}", self.0, self.1)
    }
}

impl std::str::FromStr for Bookmark {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let (entry, byte) = text.split_once('-').unwrap_or_default();
        Ok(Self(entry.parse()?, byte.parse()?))
    }
}

/// The id and `seq` of the latest prompt whose id begins with `start`.
pub fn latest_prompt(db: &Connection, session: &str, start: &str) -> Result<Option<(String, Seq)>> {
    let sql = "SELECT id, seq FROM prompts WHERE session = ? AND instr(id, ?) = 1 ORDER BY seq DESC LIMIT 1";
    one(db, sql, [session, start], |row| Ok(row.try_into()?))
}

/// The id of the turn that has not ended, if there is one.
pub fn running_turn(db: &Connection, session: &str) -> Result<Option<String>> {
    one(db, "SELECT id FROM turns WHERE session = ? AND changes IS NULL", [session], |row| Ok(row.get(0)?))
}

/// Returns about `most` bytes of the answer starting at `from`, and the next page's start if there is more.
pub fn page(db: &Connection, session: &str, from: Bookmark, most: usize) -> Result<(String, Option<Bookmark>)> {
    let mut query = db.prepare_cached(
        "SELECT t.seq, coalesce(t.body, e.body) FROM transcript t JOIN events e USING (seq)
         WHERE t.session = ? AND t.seq >= ? ORDER BY t.seq",
    )?;
    let mut rows = query.query(params![session, log::in_range(from.0)])?;
    let (mut text, mut was_interrupted, mut message) = (String::new(), false, None);
    while let Some(row) = rows.next()? {
        let entry = log::StoredEvent { seq: row.get(0)?, json: row.get(1)? };
        let update = match entry.fact() {
            Some(Fact::TurnEnded { .. } | Fact::TurnStarted { .. }) => break,
            Some(Fact::Update { update }) => update,
            other => {
                was_interrupted |= matches!(other, Some(Fact::PromptJoined { .. }));
                continue;
            }
        };
        let Some((ChunkKind::Answer, said)) = update.text() else {
            was_interrupted |= update.tool_call().is_some() || update.text().is_some();
            continue;
        };
        let id = update.message_id().map(str::to_owned);
        was_interrupted |= std::mem::replace(&mut message, id) != message;
        if std::mem::take(&mut was_interrupted) && !text.is_empty() && !text.ends_with("\n\n") {
            text += "\n\n";
        }
        let start = if entry.seq == from.0 { said.floor_char_boundary(from.1) } else { 0 };
        let end = said.floor_char_boundary(start + most.saturating_sub(text.len()));
        text += &said[start..end];
        if end < said.len() {
            return Ok((text, Some(Bookmark(entry.seq, end))));
        }
    }
    Ok((text, None))
}
