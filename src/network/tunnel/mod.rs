//! Keeping a tunnel running, through the user's `tailscale` or `cloudflared`, or to a relay.

mod cloudflare;
mod program;
mod relay_client;
mod tailscale;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use program::TunnelProgram;
use relay_client::{CertificateState, RelayClient};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::NewConnection;
use crate::base::daemon_log::log;
use crate::base::phrase::{Phrase, ToPhrase, Wording, phrase};
use crate::base::random;
use crate::base::refusal::Fault;
use crate::config::{PublicUrl, RelaySettings, TunnelKind};
use crate::process::Launcher;

const START_TIMEOUT: Duration = Duration::from_secs(45);
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// Shorter, because reconnecting costs far less than restarting a program.
const MAX_RELAY_BACKOFF: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq)]
pub struct TunnelConfig {
    pub kind: TunnelKind,
    /// The HTTPS port, for Tailscale only.
    pub port: u16,
    /// The name and the URL of a Cloudflare tunnel that the user created.
    pub named: Option<(String, PublicUrl)>,
    pub relay: Option<RelaySettings>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TunnelState {
    pub kind: TunnelKind,
    /// Null while the tunnel is down.
    #[schema(required)]
    pub url: Option<String>,
    /// Why the tunnel is down, and what to do. Null while it is up, or first starting.
    #[schema(required)]
    pub problem: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem_wording: Option<Wording>,
    /// The daemon's certificate, if the tunnel goes through a relay.
    #[schema(required)]
    pub certificate: Option<CertificateState>,
}

#[derive(Clone)]
pub struct TunnelContext {
    /// The daemon's loopback address, to which a tunnel's program forwards requests.
    pub target: SocketAddr,
    pub launcher: Arc<Launcher>,
    pub relay_folder: PathBuf,
    pub arrivals: mpsc::Sender<NewConnection>,
}

pub struct Tunnel {
    context: TunnelContext,
    state: watch::Sender<Option<TunnelState>>,
    running: Mutex<Option<(TunnelConfig, CancellationToken, JoinHandle<()>)>>,
}

impl Tunnel {
    pub fn new(context: TunnelContext) -> Self {
        Self { context, state: watch::Sender::new(None), running: Mutex::default() }
    }

    pub fn state(&self) -> Option<TunnelState> {
        self.state.borrow().clone()
    }

    /// Replaces the running tunnel and returns its plan. A healthy tunnel with the same plan keeps running, because a
    /// restart could change its address.
    pub async fn switch_to(&self, plan: Option<TunnelConfig>) -> Option<TunnelConfig> {
        let mut running = self.running.lock().await;
        let old = running.as_ref().map(|(plan, ..)| plan.clone());
        let is_healthy =
            |state: TunnelState| state.url.is_some() && state.certificate.is_none_or(|it| it.problem.is_none());
        if old == plan && self.state().is_none_or(is_healthy) {
            return old;
        }
        if let Some((_, stop, task)) = running.take() {
            stop.cancel();
            let _ = task.await;
        }
        let starting = |plan: &TunnelConfig| TunnelState {
            kind: plan.kind,
            url: None,
            problem: None,
            problem_wording: None,
            certificate: None,
        };
        self.state.send_replace(plan.as_ref().map(starting));
        *running = plan.map(|plan| {
            let stop = CancellationToken::new();
            let (context, state) = (self.context.clone(), self.state.clone());
            let supervisor = TunnelSupervisor { plan: plan.clone(), context, state, stop: stop.clone() };
            (plan, stop, tokio::spawn(supervisor.run()))
        });
        old
    }

    /// Tests whether `plan` comes up, without touching the running tunnel.
    pub async fn try_alongside(&self, plan: Option<TunnelConfig>) -> Result<(), String> {
        let trial = Self::new(self.context.clone());
        trial.switch_to(plan).await;
        let outcome = trial.settled().await;
        trial.switch_to(None).await;
        outcome
    }

    /// Waits until the tunnel is up, or has failed once.
    pub async fn settled(&self) -> Result<(), String> {
        let is_settled =
            |state: &Option<TunnelState>| state.as_ref().is_none_or(|it| it.url.is_some() || it.problem.is_some());
        let state = self.state.subscribe().wait_for(is_settled).await.map(|state| state.clone());
        state.ok().flatten().and_then(|state| state.problem).map_or(Ok(()), Err)
    }
}

/// The task that starts a tunnel, and restarts it with backoff until it is told to stop.
struct TunnelSupervisor {
    plan: TunnelConfig,
    context: TunnelContext,
    state: watch::Sender<Option<TunnelState>>,
    stop: CancellationToken,
}

impl TunnelSupervisor {
    async fn run(self) {
        let relay = match self.plan.relay.as_ref().map(|relay| RelayClient::new(relay, &self.context)).transpose() {
            Ok(relay) => relay,
            Err(error) => return self.report(None, Some(error.to_phrase() + "."), None),
        };
        let (mut pause, longest) = (MIN_BACKOFF, if relay.is_some() { MAX_RELAY_BACKOFF } else { MAX_BACKOFF });
        loop {
            let (began, mut program) = (Instant::now(), TunnelProgram::new(self.context.launcher.clone()));
            let certificate = || relay.as_ref()?.certificates.state();
            let running = async {
                match &relay {
                    Some(relay) => Some(relay.run(|url, problem| self.report(url, problem, certificate())).await),
                    None => self.run_once(&mut program).await,
                }
            };
            let ended = self.stop.run_until_cancelled(running).await;
            ended.iter().flatten().for_each(|fault| self.report(None, Some(fault.to_phrase()), certificate()));
            // Both programs undo their setup when they exit, so nothing else needs cleaning up.
            program.end().await;
            pause = if began.elapsed() > longest { MIN_BACKOFF } else { pause };
            // Jitter keeps all the daemons of a failed relay from reconnecting at once.
            if self.stop.run_until_cancelled(sleep(pause.mul_f64(1.0 - random::fraction() / 2.0))).await.is_none() {
                return;
            }
            pause = longest.min(pause * 2);
        }
    }

    /// Runs the tunnel and returns why it ended, or `None` when a background tunnel is due to be checked again.
    async fn run_once(&self, program: &mut TunnelProgram) -> Option<Fault> {
        let target = format!("http://{}", self.context.target);
        let opening = async {
            match self.plan.kind {
                TunnelKind::Cloudflare => cloudflare::open(program, &self.plan, &target).await,
                _ => tailscale::open(program, &self.plan, &target).await,
            }
        };
        let url = match timeout(START_TIMEOUT, opening).await {
            Ok(Ok(url)) => url,
            Ok(Err(fault)) => return Some(fault),
            Err(_) => {
                return Some(program.fault(phrase!(
                    gave_no_address,
                    "gave no address in {seconds} s",
                    seconds = START_TIMEOUT.as_secs()
                )));
            }
        };
        self.report(Some(url.origin), None, None);
        // The user has set this tunnel up to run in the background.
        if !program.was_started() {
            sleep(MAX_BACKOFF).await;
            return None;
        }
        while program.next_line().await.is_some_and(|line| !cloudflare::is_lost(&line)) {}
        Some(program.fault(phrase!(tunnel_restarts, "stopped, and is being started again")))
    }

    fn report(&self, url: Option<String>, problem: Option<Phrase>, certificate: Option<CertificateState>) {
        let problem_wording = problem.as_ref().and_then(Phrase::wording);
        let new =
            TunnelState { kind: self.plan.kind, url, problem: problem.map(Into::into), problem_wording, certificate };
        let old = self.state.send_replace(Some(new.clone()));
        let first_line =
            |state: &TunnelState| state.problem.as_ref().and_then(|it| it.lines().next().map(str::to_owned));
        match (&new.url, &new.problem) {
            (None, None) => {}
            _ if old.is_some_and(|old| old.url == new.url && first_line(&old) == first_line(&new)) => {}
            (Some(url), _) => log(format_args!("The tunnel is up: {url}")),
            (None, problem) => log(format_args!("The tunnel is down: {}", problem.as_deref().unwrap_or_default())),
        }
    }
}
