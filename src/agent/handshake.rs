//! An agent's startup: `initialize`, opening a session, and restoring its mode and other options.

use std::collections::HashSet;
use std::time::Duration;

use agent_client_protocol_schema::v1::{AgentCapabilities, InitializeResponse, ListSessionsResponse};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::claude_tasks::ClaudeTasks;
use super::driver::{Driver, StopCause};
use super::fork::{FORK, Forks};
use super::messages::option_failed;
use super::options::MODE;
use super::steering::Steering;
use super::{AUTH_REQUIRED, RunPurpose, RunReport, claude_messages, gemini, servers};
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{Abilities, NoticeCode, Opened, RunInfo};

const PROTOCOL_VERSION: u16 = 1;
const RESUME: &str = "session/resume";
pub const LOAD: &str = "session/load";
const MAX_LISTED_SESSIONS: usize = 200;
/// ACP wants the replay before the response to a load, but some agents send it after. This much silence ends it.
const REPLAY_QUIET: Duration = Duration::from_millis(200);

/// The methods that have failed to reopen the agent's session, each with its cause.
#[derive(Default)]
pub struct WakeFailures(Vec<(&'static str, Phrase)>);

impl WakeFailures {
    /// Records a failure. Returns true if `method` was a resume, a load or a fork, so that another method is left to try.
    pub fn record(&mut self, method: &'static str, cause: &Phrase) -> bool {
        self.0.push((method, cause.clone()));
        [RESUME, LOAD, FORK].contains(&method)
    }

    pub(super) fn causes(&self) -> Phrase {
        let causes: Vec<_> = self.0.iter().map(|(_, cause)| cause.without_full_stop()).collect();
        if causes.is_empty() {
            phrase!(cant_resume_or_load, "it can neither resume nor load one")
        } else {
            Phrase::join(causes, "; ")
        }
    }

    pub(super) fn has_failed(&self, method: &str) -> bool {
        self.0.iter().any(|(failed, _)| *failed == method)
    }
}

impl Driver<'_> {
    pub(super) async fn open(&mut self, wake_failures: &mut WakeFailures) -> Result<RunInfo, StopCause> {
        self.capabilities = self.initialize().await?;
        if self.spec.purpose != RunPurpose::Converse {
            self.run_briefly().await?;
            return Err(StopCause::Stopped);
        }
        let (servers, skipped) =
            self.spec.servers.supported_by(Abilities::of(&self.capabilities), &self.spec.own_program);
        skipped.into_iter().for_each(|notice| self.channels.report(RunReport::Notice(notice)));
        let mut params = json!({"cwd": self.spec.cwd, "mcpServers": servers});
        if let Some(meta) = claude_messages::adapter_meta(&self.capabilities) {
            params["_meta"] = meta;
        }
        let opened = match self.wake(params.clone(), wake_failures).await? {
            Some(opened) => opened,
            None if self.spec.memory.adopting && !self.spec.memory.released => {
                return Err(StopCause::Refused(phrase!(
                    cant_continue,
                    "it can't continue that session: {causes}",
                    causes = wake_failures.causes()
                )));
            }
            None => match self.open_fork(params.clone(), wake_failures).await? {
                Some(opened) => opened,
                None => self.open_new(&params, wake_failures).await?,
            },
        };
        let chosen = self.restore_options().await;
        // The options are reported after a failure too, so that the user can pick a mode that exists.
        self.channels.report(RunReport::Options(self.options.list.clone()));
        chosen?;
        Ok(self.run_info(opened))
    }

    pub(super) fn run_info(&self, opened: Opened) -> RunInfo {
        RunInfo {
            agent: self.spec.agent.clone(),
            agent_session: self.claude.conversation.as_ref().unwrap_or(&self.session).clone(),
            protocol_version: PROTOCOL_VERSION,
            opened,
            abilities: Abilities { steerable: self.steering.is_offered(), ..Abilities::of(&self.capabilities) },
        }
    }

    async fn run_briefly(&mut self) -> Result<(), StopCause> {
        match &self.spec.purpose {
            RunPurpose::Converse | RunPurpose::Greet => {}
            RunPurpose::Authenticate(id) => {
                drop(self.call("authenticate", &json!({"methodId": id})).await?.map_err(StopCause::Refused)?)
            }
            RunPurpose::ListSessions if self.capabilities.session_capabilities.list.is_none() => {
                if self.spec.settings.interface_program() == Some("gemini") {
                    let launch = self.spec.launch.clone();
                    let listing = spawn_blocking(move || gemini::saved_sessions(&launch, MAX_LISTED_SESSIONS));
                    self.channels.report(RunReport::Listed(listing.await.unwrap_or_default()));
                }
            }
            RunPurpose::ListSessions => {
                let (mut sessions, mut params, mut cursors) = (Vec::new(), json!({}), HashSet::new());
                while sessions.len() < MAX_LISTED_SESSIONS {
                    let answer = self.call("session/list", &params).await?.map_err(StopCause::Refused)?;
                    let page = ListSessionsResponse::deserialize(&answer).map_err(|error| {
                        StopCause::Refused(phrase!(list_not_acp, "its list of sessions is not ACP: {error}", error))
                    })?;
                    // An agent that filters its pages may send an empty one before the end.
                    let is_last = page.next_cursor.as_ref().is_none_or(|next| !cursors.insert(next.clone()));
                    sessions.extend(page.sessions.into_iter().take(MAX_LISTED_SESSIONS - sessions.len()));
                    if is_last {
                        break;
                    }
                    params = json!({"cursor": page.next_cursor});
                }
                self.channels.report(RunReport::Listed(sessions));
            }
        }
        Ok(())
    }

    async fn initialize(&mut self) -> Result<AgentCapabilities, StopCause> {
        let mut offered = match self.spec.purpose {
            RunPurpose::Greet => json!({"auth": {"terminal": true}}),
            _ if self.tools.is_some() => json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true}),
            _ => json!({}),
        };
        offered["elicitation"] = json!({"form": {}});
        offered["subagents"] = json!({});
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": offered,
            "clientInfo": {"name": "longleash", "title": "Longleash", "version": crate::base::VERSION},
        });
        let answer = self.call("initialize", &hello).await?.map_err(StopCause::Refused)?;
        self.channels.report(RunReport::Greeted(answer.clone()));
        self.steering = Steering::offered_in(&answer);
        self.claude_tasks = ClaudeTasks::offered_in(&answer);
        self.forks = Forks::of(&answer);
        let cause = match &answer["protocolVersion"] {
            version if *version == PROTOCOL_VERSION => return Ok(capabilities_in(&answer)),
            Value::String(_) => phrase!(answers_as_mcp, "it answers as an MCP server, not as an ACP agent"),
            version => phrase!(
                other_acp_version,
                "it speaks ACP version {version}, and we speak {protocol_version}",
                version,
                protocol_version = PROTOCOL_VERSION
            ),
        };
        Err(StopCause::Refused(cause))
    }

    /// Reopens the last run's conversation with the first advertised method that works.
    async fn wake(&mut self, mut params: Value, wake_failures: &mut WakeFailures) -> Result<Option<Opened>, StopCause> {
        let Some(session) = &self.spec.memory.agent_session else { return Ok(None) };
        params["sessionId"] = json!(session);
        let mut ways = [
            (RESUME, Opened::Resume, self.capabilities.session_capabilities.resume.is_some()),
            (LOAD, Opened::Load, self.capabilities.load_session),
        ];
        let was_outside = self.spec.memory.adopting || self.spec.memory.released;
        if was_outside {
            // A load is tried first, because only a load replays the history.
            ways.reverse();
        }
        for (method, opened, advertised) in ways {
            if !advertised || wake_failures.has_failed(method) {
                continue;
            }
            match self.reopen(method, &params, was_outside).await? {
                Ok(_) => return Ok(Some(opened)),
                Err(cause) => drop(wake_failures.record(method, &cause)),
            }
        }
        Ok(None)
    }

    pub(super) async fn wait_for_replay_end(&mut self) -> Result<(), StopCause> {
        loop {
            self.replayed = Some(0);
            let relay = async {
                loop {
                    self.next_response().await?;
                }
            };
            timeout(REPLAY_QUIET, relay).await.unwrap_or(Ok::<(), StopCause>(()))?;
            if self.replayed == Some(0) {
                return Ok(());
            }
        }
    }

    async fn open_new(&mut self, params: &Value, wake_failures: &WakeFailures) -> Result<Opened, StopCause> {
        let answer = self.call("session/new", params).await?.map_err(StopCause::Refused)?;
        let session = answer["sessionId"].as_str();
        self.session = session
            .ok_or_else(|| {
                StopCause::Refused(phrase!(new_without_id, "it answered `session/new` with no `sessionId`"))
            })?
            .into();
        self.options.learn(&answer);
        if self.spec.memory.agent_session.is_some() {
            let message = phrase!(
                context_lost,
                "The agent starts with no memory of this conversation: {causes}.",
                causes = wake_failures.causes()
            );
            self.channels.report(RunReport::Notice(NoticeCode::ContextLost.saying(message)));
        }
        Ok(Opened::New)
    }

    /// Sets the chosen options again, as agents lose them on exit. The mode is last, since another option may reset it.
    async fn restore_options(&mut self) -> Result<(), StopCause> {
        let spec = self.spec;
        let mut left = spec.memory.chosen.clone();
        // The list is searched again after each choice, because choosing a model can add options.
        while let Some((id, value)) =
            self.options.list.iter().filter(|it| !it.is_mode()).find_map(|it| left.remove_entry(&it.id))
        {
            if let Err(cause) = self.choose(&id, &value).await? {
                self.channels.report(RunReport::Notice(option_failed(&id, &value, &cause)));
            }
        }
        let id = self.options.mode().map_or(MODE, |mode| &mode.id).to_owned();
        let Some(mode) = spec.memory.chosen.get(&id).or(spec.settings.mode.as_ref()) else { return Ok(()) };
        // In another mode the agent might act without asking, so it doesn't start at all.
        self.choose(&id, mode).await?.map_err(|cause| {
            StopCause::Refused(phrase!(
                mode_not_selected,
                "mode \"{mode}\" can't be selected: {cause}. Pick another for this session, or correct `mode` in \
                 config.toml",
                mode,
                cause
            ))
        })
    }

    async fn choose(&mut self, id: &str, value: &str) -> Result<Result<(), Phrase>, StopCause> {
        if let Some(Err(cause)) = self.options.get(id).map(|option| option.check(value)) {
            return Ok(Err(cause));
        }
        let (method, params) = self.options.request(&self.session, id, value);
        Ok(self.call(method, &params).await?.and_then(|answer| self.options.confirm(id, value, &answer)))
    }

    /// Sends a request and waits for its response. The inner error is the agent's, which the caller may recover from.
    pub(super) async fn call(
        &mut self,
        method: &'static str,
        params: &Value,
    ) -> Result<Result<Value, Phrase>, StopCause> {
        self.pending_start_method = Some(method);
        let id = self.process.peer.request_redacted(method, params, servers::redacted(params));
        loop {
            let response = self.next_response().await?;
            match response.outcome {
                _ if response.id != id => {}
                Err(error) if error.code() == Some(AUTH_REQUIRED) => {
                    return Err(StopCause::SignedOut(error.to_string()));
                }
                outcome => {
                    return Ok(outcome.map_err(|error| {
                        phrase!(method_refused, "it refused `{method}`: {error}", method, error = Phrase::of(error))
                    }));
                }
            }
        }
    }
}

/// The capabilities in a result of `initialize`, or none if it is malformed.
pub fn capabilities_in(hello: &Value) -> AgentCapabilities {
    InitializeResponse::deserialize(hello).map(|it| it.agent_capabilities).unwrap_or_default()
}
