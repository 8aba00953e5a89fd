//! Starting a session's agent in a host, with everything that it is given: a slot, attachments and MCP servers. Also
//! taking over the host that an earlier daemon started.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;

use super::agents::Agents;
use super::editor_servers::EditorServers;
use super::fencing;
use super::leash::FenceRecord;
use super::slots::{Slot, Slots};
use super::terminals::TerminalRun;
use super::traces::Traces;
use crate::access::{Access, KEY_CHARS, SavedToken, SessionToken, TokenSession, session_token};
use crate::agent::host::{HostLink, Hosts, LinkTask, is_terminal_run};
use crate::agent::{GatewayRoute, ResumeState, RunSpec};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::text::fingerprint;
use crate::config::{Home, Limits, ServerName};
use crate::model::event::{Leash, Notice, NoticeCode};
use crate::platform::{self, ProcessIdentity, Socket};
use crate::process::{Ledger, TraceLine};
use crate::store::attachments::Attachments;
use crate::store::runs::{self, StoredRun};
use crate::store::sessions::SessionLocation;
use crate::store::{self, MustSurvive, Store};

/// How long a run may wait for a slot before the user is told why.
const QUIET_WAIT: Duration = Duration::from_secs(2);

pub struct Runs {
    pub(super) hosts: Hosts,
    pub(super) traces: Traces,
    pub(super) editor_servers: EditorServers,
    store: Store,
    agents: Agents,
    access: Arc<Access>,
    daemon_url: String,
    attachments: PathBuf,
    slots: Slots,
}

/// A running agent, and what it holds until it has ended.
pub struct LiveRun {
    pub link: HostLink,
    pub slot: Slot,
    /// Its tokens for the gateway, which are revoked when they are dropped.
    pub tokens: Vec<SessionToken>,
    /// The limits as they were when this daemon started the agent or took it over.
    pub limits: Limits,
}

impl Runs {
    pub(super) fn new(store: Store, agents: Agents, access: Arc<Access>, daemon_url: &str, home: &Home) -> Self {
        let (traces, editor_servers, slots) = Default::default();
        let (hosts, attachments) = (Hosts(home.hosts_folder()), home.attachments_folder());
        Self { hosts, traces, editor_servers, store, agents, access, daemon_url: daemon_url.into(), attachments, slots }
    }

    /// The caller must have checked that the session exists, because its id becomes part of a path.
    pub fn attachments(&self, session: &str) -> Attachments {
        Attachments(self.attachments.join(session))
    }

    /// The most recent lines on the pipes of the session's agents.
    pub async fn trace(&self, session: &str) -> store::Result<Vec<TraceLine>> {
        let run = self.store.read_inline(|db| runs::current(db, session))?.unwrap_or_default();
        let live = self.hosts.trace(&run).await;
        Ok(self.traces.with(session, &run, live))
    }

    /// The run must be on record already, so that no host ever runs that the next daemon doesn't know of.
    pub(super) fn start(
        &self,
        run: &str,
        session: &str,
        place: &SessionLocation,
        memory: ResumeState,
    ) -> Result<LiveRun, Notice> {
        let settings = self.agents.settings(&place.agent).ok_or_else(|| {
            NoticeCode::StartFailed.saying(phrase!(
                agent_removed,
                "There is no agent \"{agent}\" any more. Add it again with `longleash agent add {agent} -- COMMAND`.",
                agent = place.agent
            ))
        })?;
        let limits = self.agents.limits();
        let slot = self.slots.claim(limits.live_agents as usize);
        let key = random::chars(KEY_CHARS);
        let routes = self.gateway_routes(&key, place);
        // A bridge that a fenced agent starts can't read `daemon.json`, so it gets a token that speaks for this session.
        let bridge = (place.leash == Leash::Long).then(|| self.route(&key, SavedToken::BRIDGE));
        let tokens = self.admit(routes.iter().chain(&bridge), session, place);
        let saved_tokens = Vec::from_iter(tokens.iter().map(|token| token.saved.clone()));
        let (attachments, servers) = (self.attachments(session), self.editor_servers.for_run(session).with(routes));
        let servers = servers.with_bridge(bridge);
        let (agents, store, hosts) = (self.agents.clone(), self.store.clone(), self.hosts.clone());
        let (admitted, keep_trace) = (slot.admitted(), self.traces.keeper(session, run));
        let (session, place) = (session.to_owned(), place.clone());
        let link = self.link(run, async move |mut task| {
            let preparing = async {
                wait_for_slot(admitted, &task).await;
                let spec = agents.spec_of(&place.agent, settings, &place.cwd).await;
                let run = task.run.clone();
                let mut spec = RunSpec { run, memory, attachments, servers, session: Some(session.clone()), ..spec };
                let fence = fencing::of_session(&agents.launcher, &agents.config.current(), &session, &place).await?;
                fence.map_or(Ok(()), |fence| fencing::enclose_agent(&mut spec, fence, &agents.launcher)).map(|()| spec)
            };
            let spec = match task.stopping.run_until_cancelled(preparing).await {
                Some(Ok(spec)) => spec,
                Some(Err(fault)) => {
                    let message = crate::agent::cant_start(&place.agent) + fault;
                    return task.exit(Some(NoticeCode::StartFailed.saying(message))).await;
                }
                None => return task.exit(None).await,
            };
            spec.fence.iter().for_each(|fence| FenceRecord::of(fence, &agents.config.current(), &place).save(&place));
            match start_host(&store, &hosts, spec, &saved_tokens, limits.without_daemon).await {
                Ok((socket, pid)) => {
                    task.host = Some(pid);
                    task.follow(Some(socket), keep_trace).await
                }
                Err(error) => {
                    let message = phrase!(
                        host_not_started,
                        "Can't start a host process for agent \"{agent}\": {error}. If Longleash has moved, run \
                         `longleash restart`.",
                        agent = place.agent,
                        error
                    );
                    task.exit(Some(NoticeCode::StartFailed.saying(message))).await
                }
            }
        });
        Ok(LiveRun { link, slot, tokens, limits })
    }

    /// Follows a terminal, which is its run's host.
    pub(super) fn attach_terminal(&self, run: &TerminalRun, session: &str, place: &SessionLocation) -> LiveRun {
        let tokens = self.admit(&self.gateway_routes(&run.key, place), session, place);
        let saved = serde_json::to_string(&Vec::from_iter(tokens.iter().map(|token| &token.saved))).unwrap_or_default();
        let (store, hosts, id) = (self.store.clone(), self.hosts.clone(), run.id.clone());
        let link = self.link(&run.id, async move |task| {
            // If this fails, only a later daemon is affected: it would not admit the tokens.
            let _ = store.write(MustSurvive::Kill, move |batch| runs::set_tokens(batch, &id, &saved)).await;
            let socket = hosts.attach(&task.run, 0, 0).await;
            task.follow(socket, drop).await
        });
        let limits = self.agents.limits();
        LiveRun { link, slot: self.occupy_slot(&run.id, limits), tokens, limits }
    }

    /// A terminal is the user's to open and close, so it doesn't count against the limit.
    fn occupy_slot(&self, run: &str, limits: Limits) -> Slot {
        let slots = if is_terminal_run(run) { &Slots::default() } else { &self.slots };
        slots.occupy(limits.live_agents as usize)
    }

    /// Takes over the run of an earlier daemon. With no `socket`, its host is gone.
    pub(super) fn take_over(
        &self,
        run: &str,
        stored: &StoredRun,
        place: &SessionLocation,
        socket: Option<Socket>,
        agent: Option<ProcessIdentity>,
    ) -> LiveRun {
        let saved = stored.tokens.as_deref().filter(|_| socket.is_some());
        let saved: Vec<SavedToken> = saved.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let readmit = |saved| self.access.admit_session_token(saved, TokenSession::of(&stored.session, place));
        let (handled, host, keep_trace) = (stored.handled, stored.host, self.traces.keeper(&stored.session, run));
        // A host that is gone may be our zombie, from during a restart. But its process id may also be another's by
        // now, so it is not waited for.
        host.filter(|_| socket.is_none()).and_then(|host| platform::reap(host).now_or_never());
        let moved = saved.iter().find(|token| token.daemon != self.daemon_url).map(|token| {
            NoticeCode::ServersSkipped.saying(phrase!(
                daemon_moved,
                "The daemon has moved to {now}, and this agent still looks for its MCP servers at {before}. Stop the \
                 session, and your next prompt starts the agent with them.",
                now = self.daemon_url,
                before = token.daemon
            ))
        });
        let link = self.link(run, async move |mut task| {
            if let Some(notice) = moved {
                task.notify(notice).await;
            }
            (task.received, task.host, task.agent) = (handled, host.filter(|_| socket.is_some()), agent);
            task.follow(socket, keep_trace).await
        });
        let limits = self.agents.limits();
        let slot = self.occupy_slot(run, limits);
        LiveRun { link, slot, tokens: saved.into_iter().map(readmit).collect(), limits }
    }

    fn link<F: Future<Output = ()> + Send + 'static>(&self, run: &str, work: impl FnOnce(LinkTask) -> F) -> HostLink {
        HostLink::spawn(self.hosts.clone(), Arc::new(self.store.clone()), run.into(), work)
    }

    /// A route through the gateway for each listed server that this agent may use. Its token is made from `key`.
    pub(super) fn gateway_routes(&self, key: &str, place: &SessionLocation) -> Vec<GatewayRoute> {
        self.servers_for(place).iter().map(|name| self.route(key, name)).collect()
    }

    /// The servers for which a running agent would have to restart.
    pub(super) fn changed_servers(&self, live: &LiveRun, place: &SessionLocation) -> Vec<String> {
        // An agent that was removed from the settings could not be started again.
        if self.agents.settings(&place.agent).is_none() {
            return Vec::new();
        }
        let tokens = live.tokens.iter().map(|token| &token.saved).filter(|token| token.server != SavedToken::BRIDGE);
        let given = BTreeSet::from_iter(tokens.clone().map(|it| it.server.clone()));
        // The gateway itself tells a connected agent of a changed server. One that never got the tools, as from a
        // server with a typo, has given up on it.
        let is_mended = |token: &&SavedToken| {
            token.reach.as_ref().zip(self.reach_of(&token.server)).is_some_and(|(then, now)| *then != now)
                && matches!(self.store.read_inline(|db| store::mcp_clients::listed_tools(db, &token.id())), Ok(None))
        };
        let mut changed = &given ^ &self.servers_for(place);
        changed.extend(tokens.filter(is_mended).map(|token| token.server.clone()));
        Vec::from_iter(changed)
    }

    /// A hash that changes with a listed server's command, address, variables or secrets.
    fn reach_of(&self, server: &str) -> Option<String> {
        let settings = self.agents.config.current().mcp.get(server)?.clone();
        let secret_changes = self.store.read_inline(|db| store::secret_changes::count(db, server)).ok()?;
        Some(fingerprint(serde_json::json!([settings.how_reached(), secret_changes]).to_string()))
    }

    fn servers_for(&self, place: &SessionLocation) -> BTreeSet<String> {
        let (settings, project) = (self.agents.config.current(), Path::new(place.project()));
        let takes_servers = self.agents.settings(&place.agent).is_some_and(|agent| agent.mcp != Some(false));
        let servers = settings.mcp.iter().filter(|(_, server)| takes_servers && server.is_for(&place.agent, project));
        servers.map(|(ServerName(name), _)| name.clone()).collect()
    }

    fn route(&self, key: &str, name: &str) -> GatewayRoute {
        GatewayRoute { name: name.into(), daemon: self.daemon_url.clone(), token: session_token(key, name) }
    }

    fn admit<'a>(
        &self,
        routes: impl IntoIterator<Item = &'a GatewayRoute>,
        session: &str,
        place: &SessionLocation,
    ) -> Vec<SessionToken> {
        let admit = |route: &GatewayRoute| {
            let mut token = self.access.issue_session_token(route, TokenSession::of(session, place));
            token.saved.reach = self.reach_of(&route.name);
            token
        };
        routes.into_iter().map(admit).collect()
    }
}

async fn wait_for_slot(admitted: impl Future<Output = ()>, task: &LinkTask) {
    let mut admitted = std::pin::pin!(admitted);
    if timeout(QUIET_WAIT, &mut admitted).await.is_err() {
        let message = phrase!(
            waiting_for_slot,
            "As many agents are live as `live_agents` under [limits] allows, so this one waits for a place."
        );
        task.notify(NoticeCode::WaitingForSlot.saying(message)).await;
        admitted.await;
    }
}

async fn start_host(
    store: &Store,
    hosts: &Hosts,
    spec: RunSpec,
    tokens: &[SavedToken],
    patience: Duration,
) -> anyhow::Result<(Socket, u32)> {
    let (run, tokens) = (spec.run.clone(), serde_json::to_string(tokens)?);
    store.remember(&run, None).await?;
    let id = run.clone();
    store.write(MustSurvive::Kill, move |batch| runs::set_tokens(batch, &id, &tokens)).await?;
    let (socket, pid) = hosts.start(spec, patience).await?;
    // The host runs now, so it must be followed even if this write fails.
    let _ = store.write(MustSurvive::Kill, move |batch| runs::set_host(batch, &run, pid)).await;
    Ok((socket, pid))
}
