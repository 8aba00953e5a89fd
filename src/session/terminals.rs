//! Giving a session to a terminal in which the agent's own interface runs. That terminal's process is the run's host.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::ToSchema;

use super::adoption::Adoption;
use super::agents::real_folder;
use super::{Request, Sessions, no_such_session};
use crate::access::KEY_CHARS;
use crate::agent::GatewayRoute;
use crate::agent::host::is_terminal_run;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::config::Interface;
use crate::model::event::{Fact, Leash, Status, by};
use crate::store::sessions::{self, SavedSession};

/// How long the agent that has the session may take to stop.
const STOP_WITHIN: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TerminalRun {
    /// The name of the socket at which the terminal listens, in the folder of hosts.
    pub id: String,
    /// The secret from which the agent's tokens for the gateway are made. They thus stay the same when the terminal
    /// goes on to another session.
    pub key: String,
}

impl fmt::Debug for TerminalRun {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.id)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewTerminal {
    pub run: TerminalRun,
    pub agent: String,
    pub cwd: String,
    /// The session to open. By default, it is the one that has `conversation`, or else a new one.
    pub session: Option<String>,
    /// The agent's own id of the conversation that the terminal shows.
    pub conversation: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenedTerminal {
    pub session: String,
    pub is_new: bool,
    /// The conversation to resume.
    #[schema(required)]
    pub conversation: Option<String>,
    #[schema(value_type = Vec<HashMap<String, String>>)]
    pub servers: Vec<GatewayRoute>,
}

impl Sessions {
    pub async fn open_terminal(&self, new: NewTerminal) -> Result<OpenedTerminal, Refusal> {
        if !is_terminal_run(&new.run.id) || new.run.key.len() < KEY_CHARS {
            return Err(Code::Invalid.because(phrase!(
                not_a_terminal_run,
                "That is no terminal's run. Use `longleash claude` or its like."
            )));
        }
        let all = self.clone();
        self.mailboxes.run_to_end(async move { all.find_and_open(new).await }).await
    }

    async fn find_and_open(&self, new: NewTerminal) -> Result<OpenedTerminal, Refusal> {
        let interface = self.interface_of(&new.agent)?;
        let known = match &new.session {
            Some(session) => {
                self.check_for_terminal(session, interface)?;
                self.check_not_in_plain_agent(session).await?;
                Some(session.clone())
            }
            None => self.session_with(&new, interface)?,
        };
        let (session, is_new) = match known {
            Some(session) => (session, false),
            None => (self.create_for_terminal(&new).await?, true),
        };
        self.folders.ensure(&session).await?;
        self.take_for_terminal(&session, &new.run).await?;
        let saved =
            self.store.read_inline(|db| sessions::saved(db, &session))?.ok_or_else(|| no_such_session(&session))?;
        // An agent saves a conversation only with its first prompt. If it needs a briefing, it has had none yet.
        let conversation =
            saved.agent_session.filter(|_| (saved.has_turns || saved.adopting) && saved.briefing.is_none());
        Ok(OpenedTerminal {
            servers: self.runs.gateway_routes(&new.run.key, &saved.place),
            session,
            is_new,
            conversation,
        })
    }

    fn interface_of(&self, agent: &str) -> Result<Interface, Refusal> {
        self.agents.settings(agent).as_ref().and_then(Interface::of).ok_or_else(|| {
            Code::Invalid.because(phrase!(
                no_interface,
                "Agent {agent:?} has no interface that Longleash can follow. Use `longleash attach` or `longleash \
                 run`.",
                agent
            ))
        })
    }

    fn check_for_terminal(&self, id: &str, interface: Interface) -> Result<(), Refusal> {
        let session = self.store.read_inline(|db| sessions::get(db, id))?.ok_or_else(|| no_such_session(id))?;
        let own = self.interface_of(&session.agent)?;
        if own != interface {
            return Err(Code::Invalid.because(phrase!(
                session_of_other_agent,
                "That session has another agent. Run `{command}`.",
                command = own.command_for(id)
            )));
        }
        if session.terminal.is_some() {
            return Err(Code::Conflict.because(phrase!(
                open_in_other_terminal,
                "That session is open in another terminal. `longleash stop {id}` closes that one.",
                id = format!("{id:.8}")
            )));
        }
        refuse_long_leash(id, session.leash)
    }

    /// While a session sleeps, the user may have opened its conversation without Longleash.
    async fn check_not_in_plain_agent(&self, session: &str) -> Result<(), Refusal> {
        match self.store.read_inline(|db| sessions::saved(db, session))? {
            Some(SavedSession { status: Status::Asleep | Status::Failed, agent_session: Some(own), place, .. }) => {
                self.check_closed(&place.agent, &own, &place.cwd, Adoption::SaidClosed).await
            }
            _ => Ok(()),
        }
    }

    /// The session that has the conversation. If that one can't be had, the terminal gets a session of its own, so
    /// that it is still followed.
    fn session_with(&self, new: &NewTerminal, interface: Interface) -> Result<Option<String>, Refusal> {
        let Some(conversation) = &new.conversation else { return Ok(None) };
        let is_here = |id: &str| {
            let real = |path: &str| Path::new(path).canonicalize().ok();
            self.folders.place(id).is_ok_and(|place| real(&place.cwd) == real(&new.cwd))
        };
        let candidates = self.store.read_inline(|db| sessions::with_agent_session(db, conversation))?;
        Ok(candidates.into_iter().find(|id| is_here(id) && self.check_for_terminal(id, interface).is_ok()))
    }

    async fn create_for_terminal(&self, new: &NewTerminal) -> Result<String, Refusal> {
        let (id, agent, cwd) = (random::id(), new.agent.clone(), real_folder(&new.cwd)?);
        self.folders.check_unfenced(&cwd)?;
        let (adopt, worktree, started_by, holder, leash) = Default::default();
        self.store
            .append(&id, [Fact::SessionCreated { agent, cwd, adopt, worktree, started_by, holder, leash }].into())
            .await?;
        Ok(id)
    }

    /// Stops the session's own agent first, so that two programs never write one conversation.
    async fn take_for_terminal(&self, session: &str, run: &TerminalRun) -> Result<(), Refusal> {
        let mut changes = self.store.watch(Some(session.into()));
        let taking = async {
            loop {
                match self.mailboxes.post(session, Request::OpenTerminal(run.clone()), false).await {
                    Err(refusal) if refusal.code == Code::Conflict => {}
                    outcome => return outcome,
                }
                self.mailboxes.post(session, Request::Stop { by: by::TERMINAL.into() }, false).await?;
                // The last checkpoint of the old run may end with no event.
                let _ = timeout(Duration::from_millis(200), changes.changed()).await;
            }
        };
        let late = || {
            Code::Unavailable.because(phrase!(
                agent_not_stopped_yet,
                "The session's agent has not stopped yet. Try again in a moment."
            ))
        };
        timeout(STOP_WITHIN, taking).await.map_err(|_| late())?
    }
}

pub(super) fn refuse_long_leash(session: &str, leash: Leash) -> Result<(), Refusal> {
    if leash.is_short() {
        return Ok(());
    }
    Err(Code::Conflict.because(phrase!(
        terminal_has_no_fence,
        "In its own terminal, the agent would run with no fence. Shorten the session's leash first: in the app, or \
         with `longleash leash {session} short`.",
        session = format!("{session:.8}")
    )))
}
