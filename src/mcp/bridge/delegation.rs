//! What a caller of the bridge may do with sessions. The daemon keeps no state for a caller except the log, so any
//! call can be repeated, by another process or after a restart.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::turn::DelegatedTurn;
use crate::access::TokenSession;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::stop;
use crate::model::progress::PromptOutcome;
use crate::session::{QueueEdit, Request, Sessions};
use crate::store::Store;
use crate::store::agent_replies::{self, Bookmark};
use crate::store::devices::TokenRestrictions;
use crate::store::sessions::{self, Session};

/// The start of the id of a caller's prompt. It tells these prompts from those that a person sends to the same session.
pub const PROMPT_ID_PREFIX: &str = "mcp-";
const ANSWER_BYTES: usize = 8000;
const PAGE_BYTES: usize = 32_000;
/// The longest that one [`BridgeRequest::Look`] waits. In between, the bridge reports progress and checks the token.
const MAX_POLL: Duration = Duration::from_secs(5);

/// A caller of the bridge.
pub struct Delegator {
    pub id: String,
    pub name: String,
    pub restrictions: TokenRestrictions,
    /// If the caller is an agent, the id of its own session. Unless it is fenced, it can misstate this.
    pub parent: Option<String>,
    /// Set if the call comes straight from inside that session's fence, so that no gate has seen it.
    pub in_fence: Option<Arc<TokenSession>>,
}

/// A request from the bridge's tools to the daemon.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BridgeRequest {
    ListAgents,
    /// Sends a prompt, and returns the session's id. Repeating it with the same `id` has no further effect.
    Prompt {
        id: String,
        text: String,
        session: Option<String>,
        agent: Option<String>,
        cwd: Option<String>,
    },
    /// Waits up to `patience` for a turn to end, and returns a [`TurnReport`]. The default `prompt` is the caller's
    /// latest. It also returns when the turn needs approval, unless `outwaits_approvals` is set.
    Look {
        session: String,
        prompt: Option<String>,
        patience: Duration,
        outwaits_approvals: bool,
    },
    Read {
        session: String,
        cursor: Option<String>,
    },
    Cancel {
        session: String,
    },
}

#[derive(Serialize, Deserialize)]
pub struct TurnReport {
    pub session: String,
    pub status: TurnStatus,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Done,
    Running,
    NeedsApproval,
    Failed,
}

pub struct Delegation<'a> {
    pub sessions: &'a Sessions,
    pub store: &'a Store,
    pub caller: &'a Delegator,
    /// Held from counting a caller's sessions until the new one runs, so that parallel calls can't exceed the limit.
    pub start_lock: &'a tokio::sync::Mutex<()>,
}

impl Delegation<'_> {
    pub async fn answer(&self, ask: BridgeRequest) -> Result<Value, Refusal> {
        Ok(match ask {
            BridgeRequest::ListAgents => {
                let agents = self.sessions.agents.list().await.into_iter();
                let usable =
                    agents.filter(|agent| self.caller.restrictions.agent.as_ref().is_none_or(|only| *only == agent.id));
                json!({"agents": usable.map(|agent| json!({"id": agent.id, "name": agent.name})).collect::<Vec<_>>()})
            }
            BridgeRequest::Prompt { id, text, session, agent, cwd } => {
                Box::pin(self.prompt(id, text, session, agent, cwd)).await?.into()
            }
            BridgeRequest::Look { session, prompt, patience, outwaits_approvals } => {
                json!(self.look(session, prompt, patience.min(MAX_POLL), outwaits_approvals).await?)
            }
            BridgeRequest::Read { session, cursor } => {
                self.held_session(&session)?;
                let wrong = |_| {
                    Code::Invalid.for_agent("That is no `nextCursor` of `read`. Leave it out to read from the start.")
                };
                let from = match cursor.filter(|cursor| !cursor.is_empty()) {
                    Some(cursor) => Some(cursor.parse().map_err(wrong)?),
                    None => self.find_turn(&session, None)?.catch_up(self.store).await?.start,
                };
                let (text, next) = self.answer_text(&session, from, PAGE_BYTES).await?;
                json!({"text": text, "nextCursor": next.map(|next| next.to_string())})
            }
            BridgeRequest::Cancel { session } => json!(self.cancel(&session).await?),
        })
    }

    /// Cancels the caller's queued and running prompts. A person's turn in the same session continues.
    async fn cancel(&self, id: &str) -> Result<(), Refusal> {
        for queued in self.held_session(id)?.queue.into_iter().filter(|prompt| prompt.id.starts_with(PROMPT_ID_PREFIX))
        {
            // This fails if the prompt has started meanwhile, in which case it is cancelled below.
            let _ = self.sessions.request(id, Request::EditQueue(QueueEdit::Remove { id: queued.id })).await;
        }
        let latest = self.find_turn(id, None)?.catch_up(self.store).await?;
        let running = self.store.read_inline(|db| agent_replies::running_turn(db, id))?;
        if running.is_some_and(|prompt| prompt.starts_with(PROMPT_ID_PREFIX) || latest.is_about(&prompt)) {
            self.sessions.request(id, Request::Cancel { by: self.caller.name.clone() }).await?;
        }
        Ok(())
    }

    /// The caller's own session, if any, and the depth that a session started by the caller would have.
    pub(super) fn parent_and_depth(&self) -> Result<(Option<String>, u32), Refusal> {
        let own = self
            .caller
            .parent
            .as_ref()
            .map(|id| self.store.read_inline(|db| sessions::get(db, id)))
            .transpose()?
            .flatten();
        Ok(own.map_or((None, 1), |own| (Some(own.id), own.started_by.map_or(0, |by| by.depth) + 1)))
    }

    /// What is recorded as the holder of the sessions that the caller starts. A fenced session shares it with nobody.
    pub(super) fn holder(&self) -> Result<String, Refusal> {
        let id = &self.caller.id;
        Ok(self.fenced_parent()?.map_or_else(|| id.clone(), |parent| format!("{id} {}", parent.id)))
    }

    /// Finds a session that this caller started. Any other session is reported as not found.
    pub(super) fn held_session(&self, id: &str) -> Result<Session, Refusal> {
        let holder = self.holder()?;
        let is_own = self.store.read_inline(|db| sessions::is_held_by(db, id, &holder))?;
        let session = self.store.read_inline(|db| sessions::get(db, id))?.filter(|_| is_own);
        session.ok_or_else(|| {
            Code::NotFound.for_agent("You have no such session. `prompt` with `agent` and `cwd` begins one.")
        })
    }

    async fn look(
        &self,
        id: String,
        prompt: Option<String>,
        patience: Duration,
        outwaits_approvals: bool,
    ) -> Result<TurnReport, Refusal> {
        self.held_session(&id)?;
        let (deadline, mut changes) = (Instant::now() + patience, self.store.watch(Some(id.clone())));
        let mut turn = self.find_turn(&id, prompt)?.catch_up(self.store).await?;
        while turn.outcome.is_none()
            && (outwaits_approvals || !turn.is_waiting)
            && timeout_at(deadline, changes.changed()).await.is_ok()
        {
            turn = turn.catch_up(self.store).await?;
        }
        let (status, detail) = match turn.outcome {
            None if turn.is_waiting => (
                TurnStatus::NeedsApproval,
                Some("It waits for the user, who answers in Longleash. You can't. Call `wait`.".into()),
            ),
            None => (TurnStatus::Running, self.held_session(&id)?.activity),
            Some(PromptOutcome::Failed { message, .. }) => (TurnStatus::Failed, Some(message)),
            Some(PromptOutcome::Ended { stop_reason }) => match stop_reason.as_str() {
                stop::END_TURN => (TurnStatus::Done, None),
                stop::CANCELLED => (TurnStatus::Failed, Some("The turn was cancelled.".into())),
                other => (TurnStatus::Done, Some(format!("The agent stopped early: {other}."))),
            },
        };
        let (text, rest) = self.answer_text(&id, turn.start, ANSWER_BYTES).await?;
        let cut = rest.map(|rest| format!("`text` is cut. For the rest, call `read` with the cursor \"{rest}\"."));
        let elsewhere = match self.fenced_parent()?.filter(|_| status == TurnStatus::Done) {
            Some(parent) => Box::pin(parent.hand_back(&self.held_session(&id)?)).await,
            None => None,
        };
        let notes = detail.into_iter().chain(turn.caveats).chain(elsewhere).chain(cut);
        let detail = notes.reduce(|first, second| format!("{first} {second}"));
        Ok(TurnReport { session: id, status, text, detail })
    }

    fn find_turn(&self, session: &str, prompt: Option<String>) -> Result<DelegatedTurn, Refusal> {
        let found = self.store.read_inline(|db| {
            agent_replies::latest_prompt(db, session, prompt.as_deref().unwrap_or(PROMPT_ID_PREFIX))
        })?;
        let (prompt, seq) = found.ok_or_else(|| Code::NotFound.for_agent("You have sent this session no prompt."))?;
        Ok(DelegatedTurn::of(&self.held_session(session)?, prompt, seq))
    }

    async fn answer_text(
        &self,
        session: &str,
        from: Option<Bookmark>,
        most: usize,
    ) -> Result<(String, Option<Bookmark>), Refusal> {
        let (Some(from), session) = (from, session.to_owned()) else { return Ok(Default::default()) };
        Ok(self.store.read(move |db| agent_replies::page(db, &session, from, most)).await?)
    }
}
