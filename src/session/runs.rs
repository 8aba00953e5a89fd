//! Starting a session's agent, with everything that it is given: a slot, a trace, attachments and MCP servers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::agents::Agents;
use super::editor_servers::EditorServers;
use super::slots::{Slot, Slots};
use super::traces::Traces;
use crate::access::{Access, SessionToken, TokenSession};
use crate::agent::{GatewayRoute, ResumeState, Run, RunSpec};
use crate::config::{Limits, ServerName};
use crate::model::event::{Notice, NoticeCode};
use crate::store::attachments::Attachments;
use crate::store::sessions::SessionLocation;

pub struct Runs {
    pub traces: Traces,
    pub(super) editor_servers: EditorServers,
    agents: Agents,
    access: Arc<Access>,
    daemon_url: String,
    attachments: PathBuf,
    slots: Slots,
}

/// A running agent, and what it holds until it has ended.
pub struct LiveRun {
    pub run: Run,
    pub slot: Slot,
    /// Its tokens for the gateway, which are revoked when they are dropped.
    pub tokens: Vec<SessionToken>,
    /// The limits as they were when the agent started.
    pub limits: Limits,
}

impl Runs {
    pub(super) fn new(agents: Agents, access: Arc<Access>, daemon_url: &str, attachments: PathBuf) -> Self {
        let (traces, editor_servers, slots) = Default::default();
        Self { traces, editor_servers, agents, access, daemon_url: daemon_url.into(), attachments, slots }
    }

    /// The caller must have checked that the session exists, because its id becomes part of a path.
    pub fn attachments(&self, session: &str) -> Attachments {
        Attachments(self.attachments.join(session))
    }

    pub(super) fn start(&self, session: &str, place: &SessionLocation, memory: ResumeState) -> Result<LiveRun, Notice> {
        let settings = self.agents.settings(&place.agent).ok_or_else(|| {
            NoticeCode::StartFailed.saying(format!(
                "There is no agent \"{0}\" any more. Add it again with `longleash agent add {0} -- COMMAND`.",
                place.agent
            ))
        })?;
        let limits = self.agents.limits();
        let slot = self.slots.claim(limits.live_agents as usize);
        let (tokens, routes) = match settings.mcp {
            Some(false) => Default::default(),
            _ => self.gateway_routes(session, place),
        };
        let spec = RunSpec {
            memory,
            trace: self.traces.of(session),
            attachments: self.attachments(session),
            servers: self.editor_servers.for_run(session).with(routes),
            session: Some(session.into()),
            ..self.agents.spec_of(&place.agent, settings, &place.cwd)
        };
        Ok(LiveRun { run: Run::start(spec, slot.admitted()), slot, tokens, limits })
    }

    /// A route through the gateway, with a token of its own, for each listed server that this agent may use.
    fn gateway_routes(&self, session: &str, place: &SessionLocation) -> (Vec<SessionToken>, Vec<GatewayRoute>) {
        let (settings, project) = (self.agents.config.current(), Path::new(place.project()));
        let servers = settings.mcp.iter().filter(|(_, server)| server.is_for(&place.agent, project));
        let routes = servers.map(|(ServerName(name), _)| {
            let (session, agent, cwd) = (session.into(), place.agent.clone(), place.cwd.clone());
            let (listed, mode) = Default::default();
            let token = self
                .access
                .issue_session_token(name, TokenSession { session, agent, cwd, project: project.into(), listed, mode });
            let route =
                GatewayRoute { name: name.clone(), daemon: self.daemon_url.clone(), token: token.token.clone() };
            (token, route)
        });
        routes.unzip()
    }
}
