//! The projection of sessions and their queues.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::queue::{self, QueuedPrompt};
use super::retelling::retell;
use super::{Batch, Result, all, json, log, one, spelled};
use crate::event::{Chosen, Event, Fact, Prompt, Seq, SessionOption, Status, Undo, Worktree, stop};
use crate::limits::{BRIEFING_BYTES, PAGE_BYTES};
use crate::text::{headline, word};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub agent: String,
    pub cwd: String,
    #[schema(required)]
    pub title: Option<String>,
    pub status: Status,
    /// The latest thing said or done, in one line.
    #[schema(required)]
    pub activity: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub active_at: Timestamp,
    #[schema(required)]
    pub worktree: Option<Worktree>,
    pub archived: bool,
    #[schema(required)]
    pub usage: Option<Usage>,
    pub queue: Vec<QueuedPrompt>,
    pub options: Vec<SessionOption>,
}

/// Tokens of the agent's context.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub used: u64,
    pub size: u64,
    #[schema(required)]
    pub cost: Option<Cost>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

#[derive(Serialize, ToSchema)]
pub struct SlashCommand {
    name: String,
    description: String,
    /// What may follow its name.
    #[schema(required)]
    hint: Option<String>,
}

/// Which sessions to list, besides those that are not archived.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Archive {
    Only,
    All,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SessionList {
    pub sessions: Vec<Session>,
    /// The next page's `before`.
    #[schema(required)]
    pub next: Option<u64>,
}

/// Who works in a session, and where.
#[derive(Clone, Default)]
pub struct Place {
    pub agent: String,
    pub cwd: String,
    pub worktree: Option<Worktree>,
    /// The top of the git repository that its checkpoints are of.
    pub repository: Option<String>,
}

impl Place {
    pub fn project(&self) -> &str {
        self.worktree.as_ref().map_or(&self.cwd, |worktree| &worktree.project)
    }
}

/// All that a session without an agent needs in order to go on.
#[derive(Clone)]
pub struct Saved {
    pub place: Place,
    pub status: Status,
    pub agent_session: Option<String>,
    pub adopting: bool,
    pub has_turns: bool,
    pub options: Vec<SessionOption>,
    pub chosen: Chosen,
    /// In the order of their arrival, each with whether it is held.
    pub queue: Vec<(Prompt, bool)>,
    /// The undos that its agent has yet to hear of.
    pub untold: Vec<Undo>,
    /// The conversation so far, for an agent that it was handed over to.
    pub briefing: Option<String>,
}

pub(super) fn project(batch: &Batch, id: &str, event: &Event) -> Result<()> {
    let set = |sql: &str, value: &dyn rusqlite::ToSql| batch.execute(sql, params![id, value]);
    match &event.fact {
        Fact::SessionCreated { agent, cwd, adopt, worktree } => batch.execute(
            "INSERT INTO sessions (id, agent, cwd, created_at, active_at, active_seq, agent_session, adopting, worktree)
             VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6, ?6 IS NOT NULL, ?7)",
            params![id, agent, cwd, event.at.to_string(), event.seq, adopt, worktree.as_ref().map(serde_json::to_string).transpose()?],
        )?,
        Fact::WorktreeRemoved { .. } => batch.execute("UPDATE sessions SET worktree = NULL WHERE id = ?", [id])?,
        Fact::EarlierPrompt { text } => {
            set(
                "UPDATE sessions SET title = coalesce(title, ?2), turn_seq = coalesce(turn_seq, 0) WHERE id = ?1",
                &headline(text),
            )?;
        }
        Fact::Status { status } => set("UPDATE sessions SET status = ?2 WHERE id = ?1", &word(status))?,
        Fact::RunStarted(run) => {
            set("UPDATE sessions SET agent_session = ?2, adopting = 0 WHERE id = ?1", &run.agent_session)?
        }
        Fact::Prompt(prompt) => {
            let title = headline(&prompt.text).or_else(|| Some(prompt.attachments.first()?.name.clone()));
            set("UPDATE sessions SET title = ?2 WHERE id = ?1 AND title IS NULL", &title)?;
        }
        Fact::TurnStarted { note, .. } => batch.execute(
            "UPDATE sessions SET turn_seq = ?2, needs_briefing = iif(needs_briefing AND ?3 IS NOT NULL, 2, needs_briefing)
             WHERE id = ?1",
            params![id, event.seq, note],
        )?,
        Fact::TurnEnded { stop_reason, .. } => {
            set("UPDATE sessions SET needs_briefing = ?2 WHERE id = ?1 AND needs_briefing = 2", &(stop_reason == stop::ERROR))?;
        }
        // Words that were taken back must not live on as the title.
        Fact::PromptEdited { .. } | Fact::PromptRemoved { .. } => {
            let title = queue::waiting(&batch.db, id)?.first().and_then(|(prompt, _)| headline(&prompt.text));
            set("UPDATE sessions SET title = ?2 WHERE id = ?1 AND turn_seq IS NULL AND NOT is_renamed", &title)?;
        }
        Fact::Renamed { title } => set("UPDATE sessions SET title = ?2, is_renamed = 1 WHERE id = ?1", title)?,
        Fact::Archived { archived } => set("UPDATE sessions SET is_archived = ?2 WHERE id = ?1", archived)?,
        Fact::HandedOver { agent, .. } => set(
            "UPDATE sessions SET agent = ?2, agent_session = NULL, adopting = 0, chosen = '{}', options_seq = NULL,
                 commands_seq = NULL, usage = NULL, needs_briefing = turn_seq IS NOT NULL WHERE id = ?1",
            agent,
        )?,
        Fact::Update { update } if update.kind() == "available_commands_update" => {
            set("UPDATE sessions SET commands_seq = ?2 WHERE id = ?1", &event.seq)?;
        }
        Fact::Update { update } if update.kind() == "usage_update" => {
            if let Some((used, size)) = update.field("used").as_u64().zip(update.field("size").as_u64()) {
                let usage = Usage { used, size, cost: Cost::deserialize(update.field("cost")).ok() };
                // An update that names no cost leaves the last.
                let mut patch = serde_json::to_value(&usage)?;
                patch.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
                set("UPDATE sessions SET usage = json_patch(coalesce(usage, '{}'), ?2) WHERE id = ?1", &patch)?;
            }
        }
        Fact::Options { .. } => set("UPDATE sessions SET options_seq = ?2 WHERE id = ?1", &event.seq)?,
        Fact::OptionChosen { option_id, value } => batch.execute(
            "UPDATE sessions SET chosen = json_patch(chosen, json_object(?2, ?3)) WHERE id = ?1",
            params![id, option_id, value],
        )?,
        Fact::Update { update } if update.kind() == "session_info_update" => {
            if let Some(title) = update.field("title").as_str().and_then(headline) {
                set("UPDATE sessions SET title = ?2 WHERE id = ?1 AND NOT is_renamed", &title)?;
            }
        }
        _ => {}
    }
    // Going to sleep is no activity, and chunks would reorder the list as the user reads it.
    if matches!(event.fact, Fact::Prompt(_) | Fact::ApprovalRequested { .. } | Fact::TurnEnded { .. }) {
        let sql = "UPDATE sessions SET active_at = ?2, active_seq = ?3, is_archived = is_archived AND ?4 WHERE id = ?1";
        let needs_nobody = match &event.fact {
            Fact::ApprovalRequested { verdict, .. } => verdict.action != crate::config::Action::Ask,
            fact => !matches!(fact, Fact::Prompt(_)),
        };
        batch.execute(sql, params![id, event.at.to_string(), event.seq, needs_nobody])?;
    }
    Ok(())
}

pub fn get(db: &Connection, id: &str) -> Result<Option<Session>> {
    one(db, "SELECT * FROM sessions WHERE id = ?", [id], |row| session(db, row))
}

pub fn exists(db: &Connection, id: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?.exists([id])?)
}

/// Most recently active first.
pub fn list(db: &Connection, before: Seq, limit: usize, archive: Option<Archive>) -> Result<SessionList> {
    let mut query = db.prepare_cached(
        "SELECT * FROM sessions WHERE active_seq < ? AND (is_archived = ? OR ?) ORDER BY active_seq DESC",
    )?;
    let mut rows = query.query(params![log::in_range(before), archive.is_some(), archive == Some(Archive::All)])?;
    let (mut sessions, mut bytes, mut last) = (Vec::new(), 0, None);
    while let Some(row) = rows.next()? {
        if sessions.len() == limit || bytes >= PAGE_BYTES {
            return Ok(SessionList { sessions, next: last });
        }
        let session = session(db, row)?;
        bytes += session.queue.iter().map(|prompt| prompt.text.len()).sum::<usize>();
        last = row.get("active_seq")?;
        sessions.push(session);
    }
    Ok(SessionList { sessions, next: None })
}

/// Those that have an agent, or wait for one.
pub fn awake(db: &Connection) -> Result<Vec<Session>> {
    all(db, "SELECT * FROM sessions WHERE status NOT IN ('asleep', 'failed')", [], |row| session(db, row))
}

pub fn saved(db: &Connection, id: &str) -> Result<Option<Saved>> {
    one(db, "SELECT * FROM sessions WHERE id = ?", [id], |row| {
        Ok(Saved {
            place: place_in(row)?,
            status: spelled(row, "status")?,
            agent_session: row.get("agent_session")?,
            adopting: row.get("adopting")?,
            has_turns: row.get::<_, Option<Seq>>("turn_seq")?.is_some(),
            options: options(db, row)?,
            chosen: json(row, "chosen")?,
            queue: queue::waiting(db, id)?,
            briefing: row.get::<_, bool>("needs_briefing")?.then(|| retell(db, id, BRIEFING_BYTES)).transpose()?,
            untold: super::turns::untold(db, id)?,
        })
    })
}

/// Our session that holds this one of an agent's.
pub fn continuing(db: &Connection, agent_session: &str) -> Result<Option<String>> {
    one(db, "SELECT id FROM sessions WHERE agent_session = ? LIMIT 1", [agent_session], |row| Ok(row.get(0)?))
}

pub fn has_prompt(db: &Connection, session: &str, id: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM prompts WHERE session = ? AND id = ?")?.exists([session, id])?)
}

pub fn place(db: &Connection, id: &str) -> Result<Option<Place>> {
    one(db, "SELECT * FROM sessions WHERE id = ?", [id], place_in)
}

pub fn set_repository(batch: &Batch, id: &str, root: &str) -> Result<()> {
    batch.execute("UPDATE sessions SET repository = ?2 WHERE id = ?1", [id, root])
}

/// A session other than `id` that works in or below `folder`.
pub fn another_in(db: &Connection, id: &str, folder: &str) -> Result<Option<String>> {
    let sql = "SELECT id FROM sessions WHERE id != ? AND instr(cwd || '/', ? || '/') = 1 LIMIT 1";
    one(db, sql, [id, folder], |row| Ok(row.get(0)?))
}

/// Leaves nothing of it in the file but the event that says so.
pub fn delete(batch: &mut Batch, id: String, by: String) -> Result<()> {
    batch.db.pragma_update(None, "secure_delete", true)?;
    batch.execute("DELETE FROM announcements WHERE seq IN (SELECT seq FROM events WHERE session = ?)", [&id])?;
    for table in ["events", "prompts", "approvals", "transcript", "turns", "audit", "rules"] {
        batch.execute(&format!("DELETE FROM {table} WHERE session = ?"), [&id])?;
    }
    batch.execute("DELETE FROM sessions WHERE id = ?", [&id])?;
    batch.db.pragma_update(None, "secure_delete", false)?;
    batch.changed.insert(Some(id.clone()));
    batch.log(None, Fact::SessionDeleted { session_id: id, by })
}

/// The folders of the latest sessions, newest first.
pub fn recent_folders(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT folder FROM (SELECT coalesce(worktree ->> 'project', cwd) AS folder, active_seq FROM sessions
                                   ORDER BY active_seq DESC LIMIT 200)
               GROUP BY folder ORDER BY max(active_seq) DESC LIMIT 10";
    all(db, sql, [], |row| Ok(row.get(0)?))
}

fn session(db: &Connection, row: &Row) -> Result<Session> {
    let id: String = row.get("id")?;
    let usage = row.get::<_, Option<String>>("usage")?.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Session {
        agent: row.get("agent")?,
        cwd: row.get("cwd")?,
        title: row.get("title")?,
        status: spelled(row, "status")?,
        activity: super::transcript::latest_headline(db, &id)?,
        created_at: spelled(row, "created_at")?,
        active_at: spelled(row, "active_at")?,
        worktree: place_in(row)?.worktree,
        archived: row.get("is_archived")?,
        usage,
        queue: queue::shown(db, &id)?,
        options: options(db, row)?,
        id,
    })
}

fn place_in(row: &Row) -> Result<Place> {
    let worktree = row.get::<_, Option<String>>("worktree")?.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Place { agent: row.get("agent")?, cwd: row.get("cwd")?, worktree, repository: row.get("repository")? })
}

pub fn commands(db: &Connection, id: &str) -> Result<Vec<SlashCommand>> {
    let sql = "SELECT body FROM sessions JOIN events ON seq = commands_seq WHERE id = ?";
    let event: serde_json::Value = one(db, sql, [id], |row| json(row, "body"))?.unwrap_or_default();
    let command = |it: &serde_json::Value| {
        let (name, description) = (it["name"].as_str()?.into(), it["description"].as_str().unwrap_or_default().into());
        Some(SlashCommand {
            name,
            description,
            hint: it["input"]["hint"].as_str().filter(|hint| !hint.is_empty()).map(Into::into),
        })
    };
    Ok(event["update"]["availableCommands"].as_array().into_iter().flatten().filter_map(command).collect())
}

fn options(db: &Connection, session: &Row) -> Result<Vec<SessionOption>> {
    let seq: Option<Seq> = session.get("options_seq")?;
    let sql = "SELECT body -> 'options' AS options FROM events WHERE seq = ?";
    Ok(one(db, sql, [seq], |row| json(row, "options"))?.unwrap_or_default())
}
