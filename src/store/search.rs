//! Searches every transcript, newest first. It scans instead of using an index, so writes cost nothing extra and even a
//! two-letter Korean word is found inside a longer one.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::{Result, all, log, one, parsed_text};
use crate::base::text::folded;
use crate::model::event::Seq;
use crate::model::markdown::plain_text;

const PAGE_HITS: usize = 30;
/// The time limit for one page. The next page continues where the scan stopped.
const PAGE_TIMEOUT: Duration = Duration::from_secs(1);
/// A long answer spans several entries, so each is searched together with this much of the text that follows it.
const CARRIED_BYTES: usize = 32 << 10;
/// How many characters a snippet shows before and after the start of the first match.
const AROUND: (usize, usize) = (30, 130);
/// These may stand inside what a reader sees as one word, as in `**결제**는`.
const INLINE_MARKS: [char; 2] = ['*', '`'];

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SearchHit {
    pub session: String,
    #[schema(required)]
    pub title: Option<String>,
    pub agent: String,
    pub archived: bool,
    /// The `seq` of the matching transcript entry. If only the title matches, that of the session's latest activity.
    pub seq: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub snippet: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SearchPage {
    pub hits: Vec<SearchHit>,
    /// Pass this as `before` to get the next page. Null on the last page.
    #[schema(required)]
    pub next: Option<u64>,
}

pub fn page(db: &Connection, query: &str, before: Option<Seq>) -> Result<SearchPage> {
    let (query, deadline) = (folded(query), Instant::now() + PAGE_TIMEOUT);
    let words: Vec<_> = query.split_whitespace().collect();
    let holds_all = |text: &str| {
        let text = folded(text);
        words.iter().all(|word| text.contains(word))
    };
    let skips_marks = !query.contains(INLINE_MARKS);
    let searchable = |answer: &str| match skips_marks && answer.contains(INLINE_MARKS) {
        true => folded(&answer.replace(INLINE_MARKS, "")),
        false => folded(answer),
    };
    let mut entries = db.prepare_cached(
        "SELECT t.seq, t.session,
             CASE WHEN key IS NOT NULL THEN iif(coalesce(octet_length(t.body), octet_length(e.body)) < 65536
                     AND json_valid(coalesce(t.body, e.body)), coalesce(t.body, e.body) ->> '$.update.title' || '', headline)
                 WHEN is_update OR e.body ->> 'type' != 'approval_requested' THEN NULL
                 -- A call that was also announced is found by that entry, and not a second time by its approval.
                 WHEN NOT EXISTS (SELECT 1 FROM transcript announced INDEXED BY transcript_by_key
                     WHERE announced.session = t.session AND announced.key = 'call ' || (e.body -> '$.toolCall.toolCallId')
                         AND announced.headline = t.headline)
                 THEN coalesce(e.body ->> '$.toolCall.title', e.body ->> '$.toolCall.rawInput.command') || ''
             END,
             iif(key IS NULL AND NOT is_update, e.body ->> 'text', NULL),
             iif(key IS NULL AND is_update AND coalesce(t.body, e.body) ->> '$.update.sessionUpdate' = 'agent_message_chunk',
                 coalesce(t.body, e.body) ->> '$.update.content.text' || '', NULL)
         FROM transcript t JOIN events e USING (seq)
         WHERE t.seq < ? AND (key IS NOT NULL OR json_valid(e.body)) ORDER BY t.seq DESC",
    )?;
    let mut rows = entries.query([log::in_range(before.unwrap_or(Seq::MAX))])?;
    // Entries are read backwards, so `later` holds each session's following text of the current answer, both as written
    // and case-folded. It holds `None` once that answer has matched, so that an answer is listed only once.
    let (mut hits, mut later, mut next) = (Vec::new(), HashMap::<String, Option<[String; 2]>>::new(), None);
    while let Some(row) = rows.next()? {
        let (seq, session, call, prompt, answer): (Seq, String, Option<String>, Option<String>, Option<String>) =
            row.try_into()?;
        let rest = later.remove(&session);
        let is_mid_answer = answer.is_some() && rest.is_some();
        if !is_mid_answer && (hits.len() >= PAGE_HITS || Instant::now() > deadline) {
            next = Some(seq + 1);
            break;
        }
        let found = match answer {
            Some(answer) => {
                let joined = |start: String, rest: &str| start + &rest[..rest.floor_char_boundary(CARRIED_BYTES)];
                let rest = rest.unwrap_or(Some(Default::default()));
                let whole = rest.map(|[written, searched]| {
                    [joined(answer.clone(), &written), joined(searchable(&answer), &searched)]
                });
                let is_hit =
                    whole.as_ref().is_some_and(|[_, searched]| words.iter().all(|word| searched.contains(word)));
                let (found, missed) = if is_hit { (whole, None) } else { (None, whole) };
                later.insert(session.clone(), missed);
                // What matched may be only in the markup, such as a link's address.
                found.map(|[written, _]| Some(plain_text(&written)).filter(|text| holds_all(text)).unwrap_or(written))
            }
            None => call.or(prompt).filter(|text| holds_all(text)),
        };
        hits.extend(found.map(|text| hit(db, &session, seq, snippet(&text, &words))).transpose()?.flatten());
    }
    if before.is_none() {
        let listed: HashSet<_> = hits.iter().map(|hit| hit.session.clone()).collect();
        let sql = "SELECT id, active_seq, title FROM sessions WHERE title IS NOT NULL ORDER BY active_seq DESC";
        let titles: Vec<(String, Seq, String)> = all(db, sql, [], |row| Ok(row.try_into()?))?;
        let named =
            titles.into_iter().filter(|(id, _, title)| !listed.contains(id) && holds_all(title)).take(PAGE_HITS);
        let named: Vec<_> = named.map(|(id, seq, title)| hit(db, &id, seq, title)).collect::<Result<_>>()?;
        hits.splice(..0, named.into_iter().flatten());
    }
    Ok(SearchPage { hits, next })
}

fn hit(db: &Connection, session: &str, seq: Seq, snippet: String) -> Result<Option<SearchHit>> {
    let sql = "SELECT title, agent, is_archived, body ->> 'at' AS at FROM sessions, events WHERE id = ? AND seq = ?";
    one(db, sql, params![session, seq], |row| {
        let (title, agent, archived) = (row.get("title")?, row.get("agent")?, row.get("is_archived")?);
        let at = parsed_text(row, "at")?;
        Ok(SearchHit { session: session.into(), title, agent, archived, seq, at, snippet: snippet.clone() })
    })
}

fn snippet(text: &str, words: &[&str]) -> String {
    let (letters, searched) = (text.nfc().collect::<Vec<_>>(), folded(text));
    let first = words.iter().filter_map(|word| searched.find(word)).min().unwrap_or(0);
    let at = searched[..first].chars().count().min(letters.len());
    let (start, end) = (at.saturating_sub(AROUND.0), letters.len().min(at + AROUND.1));
    let shown = String::from_iter(&letters[start..end]).split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}{shown}{}", if start > 0 { "…" } else { "" }, if end < letters.len() { "…" } else { "" })
}
