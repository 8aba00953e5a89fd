//! From a new process to an open session in the chosen mode.

use std::collections::HashSet;
use std::time::Duration;

use agent_client_protocol_schema::v1::{InitializeResponse, ListSessionsResponse};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::driver::{Driver, End};
use super::messages::option_failed;
use super::options::{MODE, Options};
use super::{AUTH_REQUIRED, Errand, Report, claude_messages, servers};
use crate::model::event::{Abilities, NoticeCode, Opened, RunInfo};

const PROTOCOL_VERSION: u16 = 1;
const RESUME: &str = "session/resume";
const LOAD: &str = "session/load";
/// Of an agent's own sessions.
const LISTED: usize = 200;
/// A load must replay before it answers, yet some agents do so after. This much quiet ends a replay.
const REPLAY_QUIET: Duration = Duration::from_millis(200);

/// The ways of waking that have failed, and why.
#[derive(Default)]
pub struct Waking(Vec<(&'static str, String)>);

impl Waking {
    /// Whether `method` is a way of waking, so that another is left to try.
    pub fn give_up_on(&mut self, method: &'static str, cause: &str) -> bool {
        self.0.push((method, cause.to_owned()));
        [RESUME, LOAD].contains(&method)
    }

    fn causes(&self) -> String {
        let causes: Vec<_> = self.0.iter().map(|(_, cause)| cause.trim_end_matches('.')).collect();
        if causes.is_empty() { "it can neither resume nor load one".into() } else { causes.join("; ") }
    }

    fn has_failed(&self, method: &str) -> bool {
        self.0.iter().any(|(failed, _)| *failed == method)
    }
}

impl Driver<'_> {
    pub(super) async fn open(&mut self, waking: &mut Waking) -> Result<RunInfo, End> {
        self.initialize().await?;
        if self.spec.errand != Errand::Converse {
            self.run_errand().await?;
            return Err(End::Stopped);
        }
        let (servers, skipped) = self.spec.servers.taken_by(Abilities::of(&self.can), &self.spec.launcher.own_program);
        skipped.into_iter().for_each(|notice| self.link.report(Report::Notice(notice)));
        let mut place = json!({"cwd": self.spec.cwd, "mcpServers": servers});
        if let Some(meta) = claude_messages::adapter_meta(&self.can) {
            place["_meta"] = meta;
        }
        let opened = match self.wake(place.clone(), waking).await? {
            Some(opened) => opened,
            None if self.spec.memory.adopting => {
                return Err(End::Refused(format!("it can't continue that session: {}", waking.causes())));
            }
            None => self.open_new(&place, waking).await?,
        };
        let chosen = self.choose_again().await;
        // After a failure too, so that the user can pick a mode that exists.
        self.link.report(Report::Options(self.options.list.clone()));
        chosen?;
        Ok(self.run_info(opened))
    }

    pub(super) fn run_info(&self, opened: Opened) -> RunInfo {
        RunInfo {
            agent: self.spec.agent.clone(),
            agent_session: self.claude.conversation.as_ref().unwrap_or(&self.session).clone(),
            protocol_version: PROTOCOL_VERSION,
            opened,
            abilities: Abilities::of(&self.can),
        }
    }

    async fn run_errand(&mut self) -> Result<(), End> {
        match &self.spec.errand {
            Errand::Converse | Errand::Greet => {}
            Errand::Authenticate(id) => {
                drop(self.call("authenticate", &json!({"methodId": id})).await?.map_err(End::Refused)?)
            }
            Errand::ListSessions if self.can.session_capabilities.list.is_none() => {}
            Errand::ListSessions => {
                let (mut sessions, mut params, mut cursors) = (Vec::new(), json!({}), HashSet::new());
                while sessions.len() < LISTED {
                    let answer = self.call("session/list", &params).await?.map_err(End::Refused)?;
                    let page = ListSessionsResponse::deserialize(&answer)
                        .map_err(|error| End::Refused(format!("its list of sessions is not ACP: {error}")))?;
                    // An agent that filters its pages may send an empty one before the end.
                    let is_last = page.next_cursor.as_ref().is_none_or(|next| !cursors.insert(next.clone()));
                    sessions.extend(page.sessions.into_iter().take(LISTED - sessions.len()));
                    if is_last {
                        break;
                    }
                    params = json!({"cursor": page.next_cursor});
                }
                self.link.report(Report::Listed(sessions));
            }
        }
        Ok(())
    }

    async fn initialize(&mut self) -> Result<(), End> {
        let mut offered = match self.spec.errand {
            Errand::Greet => json!({"auth": {"terminal": true}}),
            _ if self.tools.is_some() => json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true}),
            _ => json!({}),
        };
        offered["elicitation"] = json!({"form": {}});
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": offered,
            "clientInfo": {"name": "longleash", "title": "Longleash", "version": crate::base::VERSION},
        });
        let answer = self.call("initialize", &hello).await?.map_err(End::Refused)?;
        self.link.report(Report::Greeted(answer.clone()));
        match &answer["protocolVersion"] {
            version if *version == PROTOCOL_VERSION => {}
            Value::String(_) => return Err(End::Refused("it answers as an MCP server, not as an ACP agent".into())),
            version => {
                return Err(End::Refused(format!("it speaks ACP version {version}, and we speak {PROTOCOL_VERSION}")));
            }
        }
        self.can = InitializeResponse::deserialize(&answer).map(|it| it.agent_capabilities).unwrap_or_default();
        Ok(())
    }

    /// Reopens the last run's conversation, by the first advertised way that works.
    async fn wake(&mut self, mut params: Value, waking: &mut Waking) -> Result<Option<Opened>, End> {
        let Some(session) = &self.spec.memory.agent_session else { return Ok(None) };
        params["sessionId"] = json!(session);
        let mut ways = [
            (RESUME, Opened::Resume, self.can.session_capabilities.resume.is_some()),
            (LOAD, Opened::Load, self.can.load_session),
        ];
        if self.spec.memory.adopting {
            // Only a load brings the history.
            ways.reverse();
        }
        for (method, opened, advertised) in ways {
            if !advertised || waking.has_failed(method) {
                continue;
            }
            self.replayed = Some(0);
            let answer = self.call(method, &params).await?;
            if let Ok(answer) = &answer {
                self.session.clone_from(session);
                self.options = Options::remembered(self.spec.memory.options.clone());
                self.options.learn(answer);
            }
            if opened == Opened::Load {
                self.outwait_replay().await?;
            }
            self.replayed = None;
            match answer {
                Ok(_) => return Ok(Some(opened)),
                Err(cause) => drop(waking.give_up_on(method, &cause)),
            }
        }
        Ok(None)
    }

    async fn outwait_replay(&mut self) -> Result<(), End> {
        loop {
            self.replayed = Some(0);
            let relay = async {
                loop {
                    self.next_response().await?;
                }
            };
            timeout(REPLAY_QUIET, relay).await.unwrap_or(Ok::<(), End>(()))?;
            if self.replayed == Some(0) {
                return Ok(());
            }
        }
    }

    async fn open_new(&mut self, place: &Value, waking: &Waking) -> Result<Opened, End> {
        let answer = self.call("session/new", place).await?.map_err(End::Refused)?;
        let session = answer["sessionId"].as_str();
        self.session =
            session.ok_or_else(|| End::Refused("it answered `session/new` with no `sessionId`".into()))?.into();
        self.options.learn(&answer);
        if self.spec.memory.agent_session.is_some() {
            let message = format!("The agent starts with no memory of this conversation: {}.", waking.causes());
            self.link.report(Report::Notice(NoticeCode::ContextLost.saying(message)));
        }
        Ok(Opened::New)
    }

    /// Agents forget their options with their process. The mode comes last, as another option may reset it.
    async fn choose_again(&mut self) -> Result<(), End> {
        let spec = self.spec;
        let mut left = spec.memory.chosen.clone();
        // The list is read anew each time, as a model brings options of its own.
        while let Some((id, value)) =
            self.options.list.iter().filter(|it| !it.is_mode()).find_map(|it| left.remove_entry(&it.id))
        {
            if let Err(cause) = self.choose(&id, &value).await? {
                self.link.report(Report::Notice(option_failed(&id, &value, &cause)));
            }
        }
        let id = self.options.mode().map_or(MODE, |mode| &mode.id).to_owned();
        let Some(mode) = spec.memory.chosen.get(&id).or(spec.settings.mode.as_ref()) else { return Ok(()) };
        // In another mode the agent might act without asking, so it doesn't start at all.
        self.choose(&id, mode).await?.map_err(|cause| {
            End::Refused(format!(
                "mode \"{mode}\" can't be selected: {cause}. Pick another for this session, or correct `mode` in config.toml"
            ))
        })
    }

    async fn choose(&mut self, id: &str, value: &str) -> Result<Result<(), String>, End> {
        if let Some(Err(cause)) = self.options.get(id).map(|option| option.check(value)) {
            return Ok(Err(cause));
        }
        let (method, params) = self.options.request(&self.session, id, value);
        Ok(self.call(method, &params).await?.and_then(|answer| self.options.confirm(id, value, &answer)))
    }

    /// The inner error is the agent's refusal, which the caller may have a way around.
    async fn call(&mut self, method: &'static str, params: &Value) -> Result<Result<Value, String>, End> {
        self.unanswered = Some(method);
        let id = self.process.peer.request_redacted(method, params, servers::redacted(params));
        loop {
            let response = self.next_response().await?;
            match response.outcome {
                _ if response.id != id => {}
                Err(error) if error.code() == Some(AUTH_REQUIRED) => return Err(End::SignedOut(error.to_string())),
                outcome => return Ok(outcome.map_err(|error| format!("it refused `{method}`: {error}"))),
            }
        }
    }
}
