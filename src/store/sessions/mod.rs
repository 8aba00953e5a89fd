//! The current state of each session, and the queries that look sessions up.

mod attention;
mod projection;
mod view;

use std::path::{Path, PathBuf};

use attention::HAS_ATTENTION;
pub use attention::{
    Attention, AttentionReason, LastRequest, OpenResume, count_with_attention, last_request, open_resume,
};
use jiff::Timestamp;
pub(super) use projection::project;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
pub use view::{Cost, Session, Usage};
use view::{options, session};

use super::forks::{self, Briefing};
use super::queue;
use super::{Batch, Result, all, json, log, maybe_json, one, parsed_text};
use crate::base::limits::{PAGE, PAGE_BYTES};
use crate::model::event::{
    Abilities, ChosenOptions, Fact, ForkPoint, JobState, Leash, Prompt, Seq, SessionOption, Status, Undo, Worktree,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// A hint about the input that the command takes.
    #[schema(required)]
    pub hint: Option<String>,
}

/// Lists `only` the archived sessions, or `all` sessions. By default, archived sessions are left out.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Archive {
    Only,
    All,
}

/// Lists `only` the sessions that have `attention`.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttentionFilter {
    Only,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SessionFilter {
    pub archived: Option<Archive>,
    #[param(inline)]
    pub attention: Option<AttentionFilter>,
    /// Lists only the sessions that work in this folder, or in a worktree created from it.
    pub cwd: Option<String>,
    #[serde(skip)]
    pub holder: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SessionList {
    pub sessions: Vec<Session>,
    /// Pass this as `before` to get the next page. Null on the last page.
    #[schema(required)]
    pub next: Option<u64>,
}

/// A session's agent, and the folders that it works in.
#[derive(Clone, Default)]
pub struct SessionLocation {
    pub agent: String,
    pub cwd: String,
    pub worktree: Option<Worktree>,
    /// The root of the git repository in which the session's checkpoints are taken.
    pub repository: Option<String>,
    pub leash: Leash,
}

impl SessionLocation {
    pub fn project(&self) -> &str {
        self.worktree.as_ref().map_or(&self.cwd, |worktree| &worktree.project)
    }
}

/// The stored state that is needed to resume a session that has no agent process.
#[derive(Clone)]
pub struct SavedSession {
    pub place: SessionLocation,
    pub status: Status,
    pub agent_session: Option<String>,
    pub fork: Option<ForkPoint>,
    pub adopting: bool,
    pub released: bool,
    pub has_turns: bool,
    pub options: Vec<SessionOption>,
    pub chosen: ChosenOptions,
    /// The waiting prompts in their stored order, each with whether it is held.
    pub queue: Vec<(Prompt, bool)>,
    /// The undos that the agent has not been told about yet.
    pub untold: Vec<Undo>,
    /// What the agent must be told after a handover, a move, a fork or a rewind.
    pub briefing: Option<Briefing>,
    /// The state of the setup that its prompts wait for.
    pub setup: Option<JobState>,
    /// Its leash was shortened, and the agent has not been told yet.
    pub is_shortening_untold: bool,
}

pub fn get(db: &Connection, id: &str) -> Result<Option<Session>> {
    one(db, "SELECT * FROM sessions WHERE id = ?", [id], |row| session(db, row))
}

pub fn exists(db: &Connection, id: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?.exists([id])?)
}

/// Logs an event from outside the session's own task, unless the session has been deleted meanwhile.
pub fn log_if_exists(batch: &mut Batch, id: &str, fact: Fact) -> Result<()> {
    if exists(&batch.db, id)? { batch.log(Some(id), fact) } else { Ok(()) }
}

/// A page of sessions, most recently active first.
pub fn list(db: &Connection, before: Seq, limit: usize, which: &SessionFilter) -> Result<SessionList> {
    let SessionFilter { archived, attention, holder, cwd } = which;
    let condition = if attention.is_some() { HAS_ATTENTION } else { "1" };
    let mut query = db.prepare_cached(&format!(
        "SELECT * FROM sessions WHERE {condition} AND active_seq < ?1 AND (is_archived = ?2 OR ?3) AND (?4 IS NULL OR holder = ?4)
             AND (?5 IS NULL OR cwd IN (?5, ?6) OR worktree ->> 'project' IN (?5, ?6))
         ORDER BY active_seq DESC"
    ))?;
    // A session stores its folder as given, while the command line resolves links, so both forms are matched.
    let plain = cwd.as_ref().map(|cwd| Path::new(cwd).components().collect::<PathBuf>());
    let real = plain.as_ref().and_then(|plain| plain.canonicalize().ok());
    let [cwd, real] = [plain, real].map(|path| Some(path?.to_string_lossy().into_owned()));
    let wants_all = *archived == Some(Archive::All);
    let mut rows = query.query(params![log::in_range(before), archived.is_some(), wants_all, holder, cwd, real])?;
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

/// The sessions that have an agent process, or are waiting for one.
pub fn awake(db: &Connection) -> Result<Vec<Session>> {
    all(db, "SELECT * FROM sessions WHERE status NOT IN ('asleep', 'failed')", [], |row| session(db, row))
}

pub fn saved(db: &Connection, id: &str) -> Result<Option<SavedSession>> {
    one(db, "SELECT * FROM sessions WHERE id = ?", [id], |row| {
        let (briefing, fork) = forks::pending(db, row)?;
        Ok(SavedSession {
            place: place_in(row)?,
            status: parsed_text(row, "status")?,
            agent_session: row.get("agent_session")?,
            fork,
            adopting: row.get("adopting")?,
            released: row.get("is_released")?,
            has_turns: row.get::<_, Option<Seq>>("turn_seq")?.is_some(),
            options: options(db, row)?,
            chosen: json(row, "chosen")?,
            queue: queue::waiting(db, id)?,
            briefing,
            is_shortening_untold: row.get("is_shortening_untold")?,
            setup: super::jobs::named_in(db, row, "setup_seq")?.map(|job| job.state),
            untold: super::turns::untold(db, id)?,
        })
    })
}

/// The most recently active session that has the agent's conversation `agent_session`.
pub fn having(db: &Connection, agent_session: &str) -> Result<Option<Session>> {
    let sql = "SELECT * FROM sessions WHERE agent_session = ? ORDER BY active_seq DESC LIMIT 1";
    one(db, sql, [agent_session], |row| session(db, row))
}

/// Every session that has the agent's conversation `agent_session`, most recently active first.
pub fn with_agent_session(db: &Connection, agent_session: &str) -> Result<Vec<String>> {
    all(db, "SELECT id FROM sessions WHERE agent_session = ? ORDER BY active_seq DESC", [agent_session], |row| {
        Ok(row.get(0)?)
    })
}

pub fn is_held_by(db: &Connection, id: &str, holder: &str) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM sessions WHERE id = ? AND holder = ?")?.exists([id, holder])?)
}

pub fn of_conversation(db: &Connection, holder: &str, conversation: &str) -> Result<Option<Session>> {
    let sql = "SELECT * FROM sessions WHERE holder = ? AND conversation = ?";
    one(db, sql, [holder, conversation], |row| session(db, row))
}

/// The ids of a holder's sessions that are in a turn, or about to be.
pub fn at_work(db: &Connection, holder: &str) -> Result<Vec<String>> {
    let sql = "SELECT id FROM sessions WHERE holder = ? AND status IN ('starting', 'running', 'waiting')";
    all(db, sql, [holder], |row| Ok(row.get(0)?))
}

pub fn any_at_work(db: &Connection) -> Result<bool> {
    let sql = "SELECT 1 FROM sessions WHERE status NOT IN ('asleep', 'failed') AND status != 'idle'";
    Ok(db.prepare_cached(sql)?.exists([])?)
}

/// The last time that any session was created, got a prompt, requested an approval or ended a turn.
pub fn last_active(db: &Connection) -> Result<Option<Timestamp>> {
    one(db, "SELECT active_at FROM sessions ORDER BY active_seq DESC LIMIT 1", [], |row| parsed_text(row, "active_at"))
}

/// The capabilities that `agent` advertised in its most recently active session.
pub fn abilities(db: &Connection, agent: &str) -> Result<Option<Abilities>> {
    let sql =
        "SELECT abilities FROM sessions WHERE agent = ? AND abilities IS NOT NULL ORDER BY active_seq DESC LIMIT 1";
    one(db, sql, [agent], |row| json(row, "abilities"))
}

/// The options that `agent` offered last, in any session that it still has.
pub fn latest_options(db: &Connection, agent: &str) -> Result<Option<Vec<SessionOption>>> {
    let sql = "SELECT options_seq FROM sessions WHERE agent = ? AND options_seq IS NOT NULL ORDER BY options_seq DESC LIMIT 1";
    one(db, sql, [agent], |row| options(db, row))
}

pub fn has_prompt(db: &Connection, session: &str, id: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM prompts WHERE session = ?1 AND id = ?2
               UNION ALL SELECT 1 FROM withdrawn_prompts WHERE session = ?1 AND id = ?2";
    Ok(db.prepare_cached(sql)?.exists([session, id])?)
}

pub fn place(db: &Connection, id: &str) -> Result<Option<SessionLocation>> {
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

/// Deletes all of a session's data, and logs `session_deleted`.
pub fn delete(batch: &mut Batch, id: String, by: String) -> Result<()> {
    batch.execute("DELETE FROM announcements WHERE seq IN (SELECT seq FROM events WHERE session = ?)", [&id])?;
    let tables = "events prompts withdrawn_prompts approvals transcript turns audit rules runs jobs job_output blocked";
    for table in tables.split(' ') {
        batch.execute(&format!("DELETE FROM {table} WHERE session = ?"), [&id])?;
    }
    batch.execute("DELETE FROM sessions WHERE id = ?", [&id])?;
    batch.changed.insert(Some(id.clone()));
    batch.log(None, Fact::SessionDeleted { session_id: id, by })
}

/// The project folders of the most recently active sessions, newest first.
pub fn recent_folders(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT folder FROM (SELECT coalesce(worktree ->> 'project', cwd) AS folder, active_seq FROM sessions
                                   ORDER BY active_seq DESC LIMIT 200)
               GROUP BY folder ORDER BY max(active_seq) DESC LIMIT 10";
    all(db, sql, [], |row| Ok(row.get(0)?))
}

/// The projects of the sessions that are not archived, most recently active first.
pub fn used_folders(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT coalesce(worktree ->> 'project', cwd) AS folder FROM sessions WHERE NOT is_archived
               GROUP BY folder ORDER BY max(active_seq) DESC LIMIT ?";
    all(db, sql, [PAGE], |row| Ok(row.get(0)?))
}

fn place_in(row: &Row) -> Result<SessionLocation> {
    let (worktree, leash) = (maybe_json(row, "worktree")?, parsed_text(row, "leash")?);
    Ok(SessionLocation {
        agent: row.get("agent")?,
        cwd: row.get("cwd")?,
        worktree,
        repository: row.get("repository")?,
        leash,
    })
}

pub fn commands(db: &Connection, id: &str) -> Result<Vec<SlashCommand>> {
    let sql = "SELECT body FROM sessions JOIN events ON seq = commands_seq WHERE id = ?";
    let event: serde_json::Value = one(db, sql, [id], |row| json(row, "body"))?.unwrap_or_default();
    let command = |it: &serde_json::Value| {
        let (name, description) = (it["name"].as_str()?.into(), it["description"].as_str().unwrap_or_default().into());
        let hint = it["input"]["hint"].as_str().filter(|hint| !hint.is_empty()).map(Into::into);
        Some(SlashCommand { name, description, hint })
    };
    Ok(event["update"]["availableCommands"].as_array().into_iter().flatten().filter_map(command).collect())
}
