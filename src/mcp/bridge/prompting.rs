//! The tool `prompt`: whom a caller may prompt, and where it may start a session.

use std::path::Path;

use serde_json::json;

use super::delegation::{Delegation, Delegator, PROMPT_ID_PREFIX};
use crate::base::limits::{DELEGATED_AT_ONCE, DELEGATION_DEPTH, MIB, PROMPT_BYTES};
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Delivery, Face, Holder, Leash, Prompt, StartedBy};
use crate::session::SessionSetup;
use crate::session::agents::real_folder;
use crate::store::sessions::{self, Session};

const PROMPT_ID_BYTES: usize = 64;

impl Delegation<'_> {
    /// Returns the id of the session that has the prompt.
    pub(super) async fn prompt(
        &self,
        id: String,
        text: String,
        session: Option<String>,
        agent: Option<String>,
        cwd: Option<String>,
    ) -> Result<String, Refusal> {
        if text.trim().is_empty() || text.len() > PROMPT_BYTES {
            let most = PROMPT_BYTES / MIB;
            return Err(Code::Invalid.for_agent(format!("`text` must say something, in at most {most} MiB.")));
        }
        let is_random = |rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric());
        if id.len() > PROMPT_ID_BYTES || !id.strip_prefix(PROMPT_ID_PREFIX).is_some_and(is_random) {
            return Err(
                Code::Invalid.for_agent("That is no id of a delegated prompt. Call the tools of `longleash mcp`.")
            );
        }
        let known = || match &session {
            Some(session) => self.promptable(session, agent.as_deref()).map(Some),
            None => self.earlier_try(&id),
        };
        if let Some(caller) = &self.caller.in_fence {
            // The user is not asked about a call that would be refused, or that has been made already.
            let mut shown = match known()? {
                Some(it) if self.store.read_inline(|db| sessions::has_prompt(db, &it.id, &id))? => return Ok(it.id),
                Some(it) => json!({"agent": it.agent, "session": it.id}),
                None => json!({"agent": self.new_session(&id, agent.clone(), cwd.clone(), &text).await?.agent}),
            };
            shown["text"] = text.as_str().into();
            self.admit_prompt(caller, shown).await?;
        }
        let _starting = if session.is_none() { Some(self.start_lock.lock().await) } else { None };
        let session = match known()? {
            Some(session) => session,
            None => {
                let setup = self.new_session(&id, agent.clone(), cwd, &text).await?;
                self.held_session(&Box::pin(self.sessions.create(setup)).await?)?
            }
        };
        let text = match self.fenced_parent()? {
            Some(parent) => parent.readdressed(&text, &session),
            None => text,
        };
        self.sessions.prompt_once(&session.id, Prompt::plain(id, &text, Delivery::Queue, &self.caller.name)).await?;
        Ok(session.id)
    }

    /// The session that was started for this very prompt, by a call that is now repeated.
    fn earlier_try(&self, prompt: &str) -> Result<Option<Session>, Refusal> {
        let holder = self.holder()?;
        let found = self.store.read_inline(|db| sessions::of_conversation(db, &holder, prompt))?;
        found.map(|session| self.promptable(&session.id, None)).transpose()
    }

    async fn new_session(
        &self,
        prompt: &str,
        agent: Option<String>,
        cwd: Option<String>,
        text: &str,
    ) -> Result<SessionSetup, Refusal> {
        let (Delegator { name, restrictions, .. }, holder) = (self.caller, self.holder()?);
        let agent = agent.or(restrictions.agent.clone()).ok_or_else(incomplete)?;
        if let Some(only) = restrictions.agent.as_ref().filter(|only| **only != agent) {
            return Err(Code::Forbidden.for_agent(format!("This caller may use only the agent {only:?}.")));
        }
        let setup = match self.fenced_parent()? {
            Some(parent) => SessionSetup { task: Some(text.into()), ..self.fenced_setup(&parent, agent, cwd).await? },
            None => {
                SessionSetup { agent, cwd: self.folder(cwd)?, within: restrictions.cwd.clone(), ..Default::default() }
            }
        };
        let (parent, depth) = self.parent_and_depth()?;
        if depth > DELEGATION_DEPTH {
            return Err(Code::Forbidden.for_agent(format!(
                "Agents may call agents {DELEGATION_DEPTH} deep, and this call would go deeper. Do the work yourself."
            )));
        }
        let at_work = self.store.read_inline(|db| sessions::at_work(db, &holder))?;
        if at_work.len() >= DELEGATED_AT_ONCE {
            let all = at_work.join(", ");
            let message =
                format!("{DELEGATED_AT_ONCE} sessions of yours are at work. Wait for one, or cancel it: {all}.");
            return Err(Code::QueueFull.for_agent(message));
        }
        let started_by = Some(StartedBy { face: Face::Mcp, name: name.clone(), parent, depth });
        Ok(SessionSetup { started_by, holder: Some(Holder { id: holder, conversation: Some(prompt.into()) }), ..setup })
    }

    fn folder(&self, asked: Option<String>) -> Result<String, Refusal> {
        let only = self.caller.restrictions.cwd.as_ref();
        let asked = Path::new(only.map_or("", String::as_str)).join(asked.or(only.cloned()).ok_or_else(incomplete)?);
        let cwd = real_folder(&asked.to_string_lossy())?;
        match only.filter(|only| !Path::new(&cwd).starts_with(only)) {
            Some(only) => {
                Err(Code::Forbidden.for_agent(format!("This caller may start sessions only in or below {only}.")))
            }
            None => Ok(cwd),
        }
    }

    fn promptable(&self, id: &str, agent: Option<&str>) -> Result<Session, Refusal> {
        let session = self.held_session(id)?;
        if let Some(other) = agent.filter(|agent| *agent != session.agent) {
            let message =
                format!("That session is with {:?}. Leave out `session` to begin one with {other:?}.", session.agent);
            return Err(Code::Invalid.for_agent(message));
        }
        // A caller may prompt only deeper sessions, so that no two sessions wait for or prompt each other for ever.
        if session.started_by.as_ref().map_or(0, |by| by.depth) < self.parent_and_depth()?.1 {
            return Err(Code::Conflict
                .for_agent("That session is your own, beside it or above it. Prompt only those below you."));
        }
        if session.leash != Leash::Long && self.fenced_parent()?.is_some() {
            return Err(Code::Forbidden.for_agent(
                "The user has taken that session out of its fence, so you can't prompt it. Leave out `session` to begin another.",
            ));
        }
        Ok(session)
    }
}

fn incomplete() -> Refusal {
    Code::Invalid.for_agent("Give `agent` and `cwd` for a new conversation, or `session` to go on with one.")
}
