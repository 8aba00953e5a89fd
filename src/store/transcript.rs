//! The transcript: the events that a person reads, with text chunks joined and each tool call's updates merged. An
//! entry has the shape of an event, so a client handles entries and live events with the same code.

use rusqlite::{Connection, params};

use super::log::{self, StoredEvent};
use super::{Batch, Result, all, audit, maybe_json, one};
use crate::base::phrase::Wording;
use crate::base::text::headline;
use crate::model::event::{Event, Fact, Seq};
use crate::model::markdown::plain_text;
use crate::model::update::{ChunkKind, ToolCall, Update};

/// Each joined chunk rewrites the whole entry, so a message continues in a new entry once it reaches this size.
const JOIN_BYTES: usize = 3500;
/// An answer's headline is made again with each chunk, so only this much of its Markdown is parsed.
const HEADLINE_SOURCE_BYTES: usize = 600;

pub struct TranscriptPage {
    /// Oldest first.
    pub entries: Vec<StoredEvent>,
    pub before: Option<Seq>,
    /// The newest event in the log when the page was read. A client streams from here.
    pub seq: Seq,
}

pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    let mut key = None;
    match &event.fact {
        Fact::Update { update } => {
            key = key_of(update);
            let merged = merged_entry(&batch.db, session, key.as_deref(), update)?;
            let entry = merged.as_ref().unwrap_or(event);
            if let Fact::Update { update: whole } = &entry.fact
                && update.field("status").is_string()
                && let Some(call) = whole.tool_call()
            {
                audit::record_if_unasked(batch, session, entry, &call)?;
            }
            if let Some(entry) = merged {
                let sql = "UPDATE transcript SET headline = ?2, body = ?3 WHERE seq = ?1";
                return batch
                    .execute(sql, params![entry.seq, headline_of(&entry.fact), serde_json::to_string(&entry)?]);
            }
            if key.is_none() && !matches!(update.kind(), "agent_message_chunk" | "agent_thought_chunk") {
                return Ok(());
            }
        }
        Fact::EarlierPrompt { .. }
        | Fact::TurnStarted { .. }
        | Fact::PromptJoined { .. }
        | Fact::TurnEnded { .. }
        | Fact::Notice(_)
        | Fact::JobStarted(_)
        | Fact::JobEnded(_)
        | Fact::SetupSkipped { .. }
        | Fact::Undone(_)
        | Fact::ShipEnded(_)
        | Fact::Forked(_)
        | Fact::Rewound(_)
        | Fact::HandedOver { .. }
        | Fact::WorktreeRemoved { .. }
        | Fact::WorktreeRestored { .. }
        | Fact::Moved { .. }
        | Fact::LeashChanged { .. }
        | Fact::FenceBlocked { .. }
        | Fact::ApprovalRequested { .. }
        | Fact::ApprovalUpdated { .. }
        | Fact::ApprovalResolved { .. } => {}
        _ => return Ok(()),
    }
    let sql = "INSERT INTO transcript VALUES (?, ?, ?, ?, NULL)";
    batch.execute(sql, params![event.seq, session, key, headline_of(&event.fact)])
}

fn key_of(update: &Update) -> Option<String> {
    match update.kind() {
        "plan" => Some("plan".into()),
        "tool_call" | "tool_call_update" => Some(format!("call {}", update.field("toolCallId"))),
        _ => None,
    }
}

/// The earlier entry that `update` belongs to, with `update` applied.
fn merged_entry(db: &Connection, session: &str, key: Option<&str>, update: &Update) -> Result<Option<Event>> {
    let body = |row: &rusqlite::Row| Ok(row.get::<_, Option<String>>(0)?);
    let earlier = match (key, update) {
        // Agents reuse tool call ids, so only a `tool_call_update` may merge into an entry from an earlier turn.
        (Some(key), _) => one(
            db,
            "SELECT coalesce(t.body, e.body) FROM transcript t JOIN events e USING (seq)
             WHERE t.session = ?1 AND key = ?2
                 AND (?3 OR t.seq > (SELECT coalesce(turn_seq, 0) FROM sessions WHERE id = ?1))
             ORDER BY t.seq DESC LIMIT 1",
            params![session, key, update.kind() == "tool_call_update"],
            body,
        )?,
        (None, Update::Text(_)) => one(
            db,
            "SELECT iif(coalesce(octet_length(t.body), octet_length(e.body)) < ?2, coalesce(t.body, e.body), NULL)
             FROM transcript t JOIN events e USING (seq) WHERE t.session = ?1 ORDER BY t.seq DESC LIMIT 1",
            params![session, JOIN_BYTES],
            body,
        )?,
        (None, Update::Other(_)) => None,
    };
    // An entry nested too deeply to parse again is left as it is.
    let Some(mut entry) = earlier.flatten().and_then(|json| serde_json::from_str::<Event>(&json).ok()) else {
        return Ok(None);
    };
    let Fact::Update { update: old } = &mut entry.fact else { return Ok(None) };
    let applied = match (&mut *old, update.tool_call()) {
        (Update::Other(fields), Some(newer)) => {
            let mut call = ToolCall(std::mem::take(fields));
            call.merge(&newer);
            *fields = call.0;
            true
        }
        _ if key.is_some() => {
            old.clone_from(update);
            true
        }
        _ => old.absorb(update),
    };
    Ok(applied.then_some(entry))
}

/// All that the agent's updates have said of its latest tool call with this id.
pub fn call(db: &Connection, session: &str, id: &str) -> Result<Option<ToolCall>> {
    let sql = "SELECT coalesce(t.body, e.body) -> 'update' AS call FROM transcript t JOIN events e USING (seq)
               WHERE t.session = ? AND key = ? ORDER BY t.seq DESC LIMIT 1";
    let key = format!("call {}", serde_json::Value::from(id));
    Ok(one(db, sql, [session, &key], |row| super::json::<Update>(row, "call"))?.and_then(|update| update.tool_call()))
}

fn headline_of(fact: &Fact) -> Option<String> {
    headline(match fact {
        Fact::TurnStarted { text, .. } | Fact::PromptJoined { text, .. } => text,
        Fact::Notice(notice) => &notice.message,
        Fact::ApprovalRequested { tool_call, .. } => tool_call.title()?,
        Fact::Update { update } => match update.text() {
            Some((ChunkKind::Answer, text)) => {
                return headline(&plain_text(&text[..text.floor_char_boundary(HEADLINE_SOURCE_BYTES)]));
            }
            _ => update.field("title").as_str()?,
        },
        _ => return None,
    })
}

/// The first line of the last answer in the turn that ended at `end`.
pub fn last_answer(db: &Connection, session: &str, end: Seq) -> Result<Option<String>> {
    let sql = "SELECT headline, key IS NULL AND is_update FROM transcript t JOIN events e USING (seq)
               WHERE t.session = ?1 AND t.seq < ?2 AND headline IS NOT NULL
                   AND t.seq > (SELECT max(seq) FROM turns WHERE session = ?1 AND seq < ?2)
               ORDER BY t.seq DESC LIMIT 200";
    let entries: Vec<(String, bool)> = all(db, sql, params![session, end], |row| Ok(row.try_into()?))?;
    let answer = entries.into_iter().skip_while(|(_, is_answer)| !is_answer).take_while(|(_, is_answer)| *is_answer);
    Ok(answer.last().map(|(headline, _)| headline))
}

/// If it is a notice's headline, it comes with the wording of the whole notice.
pub(super) fn latest_headline(db: &Connection, session: &str) -> Result<Option<(String, Option<Wording>)>> {
    let sql = "SELECT headline, CASE WHEN NOT is_update AND json_valid(e.body) THEN e.body -> 'wording' END AS wording
               FROM transcript t JOIN events e USING (seq)
               WHERE t.session = ? AND headline IS NOT NULL ORDER BY t.seq DESC LIMIT 1";
    one(db, sql, [session], |row| Ok((row.get("headline")?, maybe_json(row, "wording")?)))
}

/// Visits the session's events in order, with its updates as the transcript has merged them.
pub fn replay(db: &Connection, session: &str, mut visit: impl FnMut(Event)) -> Result<()> {
    let mut query = db.prepare_cached(
        "SELECT coalesce(t.body, e.body) FROM events e LEFT JOIN transcript t USING (seq)
         WHERE e.session = ? AND (t.seq IS NOT NULL OR NOT is_update) ORDER BY e.seq",
    )?;
    let mut rows = query.query([session])?;
    while let Some(row) = rows.next()? {
        serde_json::from_str(&row.get::<_, String>(0)?).into_iter().for_each(&mut visit);
    }
    Ok(())
}

pub fn page(db: &Connection, session: &str, before: Seq, limit: usize) -> Result<TranscriptPage> {
    let mut query = db.prepare_cached(
        "SELECT t.seq, coalesce(t.body, e.body) FROM transcript t JOIN events e USING (seq)
         WHERE t.session = ? AND t.seq < ? ORDER BY t.seq DESC",
    )?;
    let mut entries = log::page(query.query(params![session, log::in_range(before)])?, limit)?;
    entries.reverse();
    let oldest = entries.first().map(|entry| entry.seq);
    let mut earlier = db.prepare_cached("SELECT 1 FROM transcript WHERE session = ? AND seq < ?")?;
    let before = if earlier.exists(params![session, oldest])? { oldest } else { None };
    Ok(TranscriptPage { entries, before, seq: log::newest(db)? })
}
