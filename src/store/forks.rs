//! Forks and rewinds: what a session was at an earlier turn, and what its next agent must be told.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::to_string;

use super::{Batch, Result, all, json, log, markdown, maybe_json, one, sessions};
use crate::base::text::word;
use crate::model::event::{Event, Fact, Fork, ForkPoint, Memory, Opened, Prompt, Rewind, Seq};

/// What an agent is told with its next prompt, if it didn't take part in the conversation so far.
#[derive(Clone, Debug, Default)]
pub struct Briefing {
    /// The end of the conversation, as Markdown.
    pub transcript: String,
    /// The agent has made its own copy of the conversation, and so needs no transcript.
    pub is_copied: bool,
    /// After a fork, a rewind or a move into a worktree, the folder that the conversation was in, and the one in which it goes on.
    pub folders: Option<[String; 2]>,
}

/// The `going_back` column of a session. It counts only while the session needs a briefing.
#[derive(Serialize, Deserialize)]
struct GoingBack {
    fork_point: Option<ForkPoint>,
    former_cwd: String,
    is_copied: bool,
}

/// A session as it was at an earlier point.
#[derive(Default)]
pub struct Moment {
    /// The end of the conversation up to there, as Markdown. It is empty before the first prompt.
    pub conversation: String,
    pub cwd: String,
    agent: String,
    fork_point: Option<ForkPoint>,
}

impl Moment {
    /// How `agent` would come to know the conversation, and the point at which it can copy that itself.
    pub fn recalled_by(&self, agent: &str) -> (Memory, Option<ForkPoint>) {
        match self.fork_point.clone().filter(|_| self.agent == agent) {
            Some(point) => (Memory::Exact, Some(point)),
            None if self.conversation.trim().is_empty() => (Memory::None, None),
            None => (Memory::Briefing, None),
        }
    }
}

/// This runs before the projection of sessions, which replaces the folder that a move is compared with.
pub(super) fn project(batch: &Batch, session: &str, event: &Event) -> Result<()> {
    let go_back = |memory: Memory, fork_point: &Option<ForkPoint>, former_cwd: &str| {
        let state = GoingBack { fork_point: fork_point.clone(), former_cwd: former_cwd.into(), is_copied: false };
        batch.execute(
            "UPDATE sessions SET agent_session = NULL, adopting = 0, usage = NULL, turn_seq = coalesce(turn_seq, 0),
                 needs_briefing = ?2, going_back = ?3, title = iif(?2 OR is_renamed, title, NULL) WHERE id = ?1",
            params![session, memory != Memory::None, to_string(&state)?],
        )
    };
    match &event.fact {
        Fact::Forked(Fork { parent, title, fork_point, former_cwd, .. }) => {
            let sql = "UPDATE sessions SET forked_from = ?2, title = ?3 WHERE id = ?1";
            batch.execute(sql, params![session, to_string(parent)?, title])?;
            go_back(parent.memory, fork_point, former_cwd)
        }
        Fact::AdoptedCopy { agent_session } => {
            let cwd = sessions::place(&batch.db, session)?.unwrap_or_default().cwd;
            go_back(Memory::Briefing, &Some(ForkPoint::end_of(agent_session)), &cwd)
        }
        Fact::Rewound(Rewind { from, memory, fork_point, former_cwd, .. }) => {
            // The agent is told that any file may have changed. To name the undone files would tell of abandoned work.
            let sql = "UPDATE turns SET is_untold = 0, is_abandoned = is_abandoned OR (seq >= ?2 AND kind = 'turn')
                       WHERE session = ?1";
            batch.execute(sql, params![session, from])?;
            go_back(*memory, fork_point, former_cwd)
        }
        Fact::RunStarted(run) if matches!(run.opened, Opened::New | Opened::Fork) => {
            let is_copied = run.opened == Opened::Fork;
            batch.execute(
                "UPDATE sessions SET going_back = json_set(going_back, '$.is_copied', json(?2)),
                     forked_from = iif(turn_seq = 0, json_set(forked_from, '$.memory', ?3), forked_from)
                 WHERE id = ?1 AND needs_briefing",
                [session, &is_copied.to_string(), &word(if is_copied { Memory::Exact } else { Memory::Briefing })],
            )
        }
        Fact::HandedOver { .. } => batch.execute("UPDATE sessions SET going_back = NULL WHERE id = ?", [session]),
        // The folder that the session has left is still there, so its agent must be told to keep out, as after a fork.
        Fact::Moved { worktree: Some(_), .. }
            if let Some(place) = sessions::place(&batch.db, session)?.filter(|it| it.worktree.is_none()) =>
        {
            match before(&batch.db, session, event.seq)?.recalled_by(&place.agent) {
                (Memory::None, _) => Ok(()),
                (memory, fork_point) => go_back(memory, &fork_point, &place.cwd),
            }
        }
        Fact::Moved { cwd, .. } => {
            batch.execute("UPDATE sessions SET going_back = NULL WHERE id = ? AND cwd != ?", [session, cwd])
        }
        _ => Ok(()),
    }
}

/// The briefing that the agent of the session in `row` still needs, and the point at which it may copy instead.
pub(super) fn pending(db: &Connection, row: &Row) -> Result<(Option<Briefing>, Option<ForkPoint>)> {
    if !row.get::<_, bool>("needs_briefing")? {
        return Ok((None, None));
    }
    let transcript = markdown::briefing(db, &row.get::<_, String>("id")?, Seq::MAX)?;
    Ok(match maybe_json(row, "going_back")? {
        Some(GoingBack { fork_point, former_cwd, is_copied }) => {
            (Some(Briefing { transcript, is_copied, folders: Some([former_cwd, row.get("cwd")?]) }), fork_point)
        }
        None => (Some(Briefing { transcript, ..Briefing::default() }), None),
    })
}

/// The session when the turn that began at `start` ended.
pub fn after_turn(db: &Connection, session: &str, start: Seq) -> Result<Moment> {
    let sql = "SELECT seq FROM events WHERE session = ? AND seq > ? AND NOT is_update
                   AND iif(json_valid(body), body ->> 'type', NULL) = 'turn_ended' ORDER BY seq LIMIT 1";
    let end: Option<Seq> = one(db, sql, params![session, start], |row| Ok(row.get(0)?))?;
    before(db, session, end.unwrap_or(start) + 1)
}

/// The session before the event `seq`, without the turns that had been abandoned by then.
pub fn before(db: &Connection, session: &str, seq: Seq) -> Result<Moment> {
    let sql = "SELECT body FROM events WHERE session = ? AND seq < ? AND NOT is_update
                   AND iif(json_valid(body), body ->> 'type', NULL)
                       IN ('session_created', 'handed_over', 'moved', 'forked', 'rewound', 'turn_ended', 'earlier_prompt')
               ORDER BY seq";
    let (mut moment, mut agent, mut cwd) = (Moment::default(), String::new(), String::new());
    for fact in all(db, sql, params![session, log::in_range(seq)], |row| json::<Fact>(row, "body"))? {
        match fact {
            Fact::SessionCreated { agent: first, cwd: folder, .. } => {
                (agent, cwd, moment.cwd) = (first, folder.clone(), folder)
            }
            Fact::HandedOver { agent: next, .. } => agent = next,
            Fact::Moved { cwd: folder, .. } => cwd = folder,
            Fact::Forked(Fork { fork_point, former_cwd, .. })
            | Fact::Rewound(Rewind { fork_point, former_cwd, .. }) => {
                moment = Moment { agent: agent.clone(), cwd: former_cwd, fork_point, ..moment }
            }
            Fact::TurnEnded { fork_point, .. } => {
                moment = Moment { agent: agent.clone(), cwd: cwd.clone(), fork_point, ..moment }
            }
            // A copy at the last turn of ours would lack the turns that were made elsewhere.
            Fact::EarlierPrompt { .. } => moment.fork_point = None,
            _ => {}
        }
    }
    Ok(Moment { conversation: markdown::briefing(db, session, seq)?, ..moment })
}

/// The prompt that began the turn at `start`, as it was sent. There is none if the agent began the turn.
pub fn prompt_of(db: &Connection, session: &str, start: Seq) -> Result<Option<Prompt>> {
    let sql = "SELECT accepted.body, started.body ->> 'text' AS text FROM events started
               JOIN prompts ON prompts.session = ?1 AND prompts.id = started.body ->> 'promptId'
               JOIN events accepted ON accepted.seq = prompts.seq WHERE started.seq = ?2";
    one(db, sql, params![session, start], |row| {
        let (mut prompt, text): (Prompt, String) = (json(row, "body")?, row.get("text")?);
        if *prompt.text != text {
            prompt.rewrite(text.into());
        }
        Ok(prompt)
    })
}
