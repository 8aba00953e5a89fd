//! Adopting a conversation that began in an agent's own terminal, and releasing one to it.

use super::{Request, SessionSetup, Sessions};
use crate::agent::elsewhere::{Elsewhere, Openness};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Status};
use crate::store::sessions::{self, Session};

/// What to do about another program that may have the conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum Adoption {
    /// Refuse, if there is any sign of one.
    IfClosed,
    /// The user says that there is none. Only proof of one is then refused.
    SaidClosed,
    /// Go on in a copy.
    Fork,
}

impl Sessions {
    /// Returns the session's id, and whether it is new. One that had the conversation before takes it back.
    pub async fn adopt(&self, mut setup: SessionSetup, how: Adoption, by: String) -> Result<(String, bool), Refusal> {
        let conversation = setup.adopt.clone().unwrap_or_default();
        if conversation.trim().is_empty() || conversation.starts_with('-') {
            return Err(
                Code::Invalid.because(phrase!(bad_adopt_id, "`adopt` must be the agent's own id of a conversation."))
            );
        }
        if setup.in_worktree {
            return Err(Code::Invalid
                .because(phrase!(adopted_stays, "An adopted session stays in its folder. Leave out `worktree`.")));
        }
        // Two requests for one conversation would otherwise both find it free.
        let _only_one = self.adopting.lock().await;
        let ours = self.store.read_inline(|db| sessions::having(db, &conversation))?;
        if how == Adoption::Fork {
            setup.cwd = ours.map_or(setup.cwd, |ours| ours.cwd);
            (setup.copy_of, setup.adopt) = (Some(conversation), None);
            return Ok((self.create(setup).await?, true));
        }
        let Some(Session { id, agent, cwd, status, leash, .. }) = ours else {
            self.agents.folder(&setup.agent, &setup.cwd, None).await?;
            self.check_closed(&setup.agent, &conversation, &setup.cwd, how).await?;
            return Ok((self.create(setup).await?, true));
        };
        if !matches!(status, Status::Asleep | Status::Failed) || !leash.is_short() {
            let message = phrase!(adopted_already, "That is session {id} here already. Go on with it there.", id);
            return Err(Code::Conflict.because(message).with("session", id));
        }
        self.folders.ensure(&id).await?;
        self.check_closed(&agent, &conversation, &cwd, how).await?;
        self.log_while_stopped(&id, Fact::AdoptedAgain { by: by.clone() }, by).await?;
        self.request(&id, Request::Start).await?;
        Ok((id, false))
    }

    /// Looks for the agent's own interface among the running programs.
    pub async fn survey_elsewhere(&self, agent: &str, cwd: &str) -> Result<Elsewhere, Refusal> {
        Ok(Elsewhere::survey(&self.agents.spec(agent, cwd).await?.launch).await)
    }

    pub(super) async fn check_closed(
        &self,
        agent: &str,
        conversation: &str,
        cwd: &str,
        how: Adoption,
    ) -> Result<(), Refusal> {
        let elsewhere = self.survey_elsewhere(agent, cwd).await?;
        let sighting = elsewhere.find(conversation, cwd);
        let (code, ways) = match sighting.openness {
            Openness::Open => (Code::OpenElsewhere, phrase!(close_or_fork, "Close it there, or fork it")),
            Openness::MayBeOpen if how == Adoption::IfClosed => {
                (Code::MayBeOpen, phrase!(close_confirm_or_fork, "Close it there, say that it is closed, or fork it"))
            }
            _ => return Ok(()),
        };
        let message = phrase!(
            two_programs,
            "{sighting} Two programs on one conversation spoil it. {ways}.",
            sighting = elsewhere.describe(sighting),
            ways
        );
        let refusal = code.because(message).with("program", elsewhere.program().unwrap_or_default());
        Err(sighting.pid.into_iter().fold(refusal, |refusal, pid| refusal.with("pid", pid)))
    }

    /// The agent has ended before `fact` is logged, so the next run is the first to start after it.
    pub(super) async fn log_while_stopped(&self, session: &str, fact: Fact, by: String) -> Result<(), Refusal> {
        let (store, id) = (self.store.clone(), session.to_owned());
        self.mailboxes.while_stopped(session, by, async move { Ok(store.append(&id, [fact].into()).await?) }).await
    }
}
