//! Keeping up a tunnel by the user's own `tailscale` or `cloudflared`, or to a relay.

mod cloudflare;
mod program;
mod relay_client;
mod tailscale;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use program::Program;
use relay_client::{CertificateState, Relayed};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::Arrival;
use crate::base::daemon_log::log;
use crate::base::random;
use crate::base::refusal::Fault;
use crate::config::{PublicUrl, RelaySettings, TunnelKind};
use crate::process::Launcher;

const UP_WITHIN: Duration = Duration::from_secs(45);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Dialling costs far less than starting a program.
const LONGEST_RELAY_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq)]
pub struct Plan {
    pub kind: TunnelKind,
    /// Tailscale's.
    pub port: u16,
    /// A Cloudflare tunnel of the user's own, and the address that they gave it.
    pub named: Option<(String, PublicUrl)>,
    pub relay: Option<RelaySettings>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TunnelState {
    pub kind: TunnelKind,
    /// Null while it is down.
    #[schema(required)]
    pub url: Option<String>,
    /// Why it is down, and what to do. Null while it first starts.
    #[schema(required)]
    pub problem: Option<String>,
    /// A relay's tunnel has one of its own.
    #[schema(required)]
    pub certificate: Option<CertificateState>,
}

#[derive(Clone)]
pub struct Surroundings {
    /// Where a program sends its requests.
    pub target: SocketAddr,
    pub launcher: Arc<Launcher>,
    pub relay_folder: PathBuf,
    pub arrivals: mpsc::Sender<Arrival>,
}

pub struct Tunnel {
    around: Surroundings,
    state: watch::Sender<Option<TunnelState>>,
    running: Mutex<Option<(Plan, CancellationToken, JoinHandle<()>)>>,
}

/// A tunnel that is up. With no program, it is one that the user had set up to stay.
struct Opened {
    url: PublicUrl,
    has_program: bool,
}

impl Tunnel {
    pub fn new(around: Surroundings) -> Self {
        Self { around, state: watch::Sender::new(None), running: Mutex::default() }
    }

    pub fn state(&self) -> Option<TunnelState> {
        self.state.borrow().clone()
    }

    /// Ends the running one, and gives its plan. One that is up as planned is left, since a restart may cost its address.
    pub async fn switch_to(&self, plan: Option<Plan>) -> Option<Plan> {
        let mut running = self.running.lock().await;
        let old = running.as_ref().map(|(plan, ..)| plan.clone());
        let is_well =
            |state: TunnelState| state.url.is_some() && state.certificate.is_none_or(|it| it.problem.is_none());
        if old == plan && self.state().is_none_or(is_well) {
            return old;
        }
        if let Some((_, stop, task)) = running.take() {
            stop.cancel();
            let _ = task.await;
        }
        self.state.send_replace(plan.as_ref().map(|plan| TunnelState {
            kind: plan.kind,
            url: None,
            problem: None,
            certificate: None,
        }));
        *running = plan.map(|plan| {
            let stop = CancellationToken::new();
            let keeper = Keeper {
                plan: plan.clone(),
                around: self.around.clone(),
                state: self.state.clone(),
                stop: stop.clone(),
            };
            (plan, stop, tokio::spawn(keeper.keep_up()))
        });
        old
    }

    /// Sees whether `plan` comes up, and ends it again.
    pub async fn try_beside(&self, plan: Option<Plan>) -> Result<(), String> {
        let trial = Self::new(self.around.clone());
        trial.switch_to(plan).await;
        let outcome = trial.settled().await;
        trial.switch_to(None).await;
        outcome
    }

    /// Waits until it is up, or has failed once.
    pub async fn settled(&self) -> Result<(), String> {
        let is_settled =
            |state: &Option<TunnelState>| state.as_ref().is_none_or(|it| it.url.is_some() || it.problem.is_some());
        let state = self.state.subscribe().wait_for(is_settled).await.map(|state| state.clone());
        state.ok().flatten().and_then(|state| state.problem).map_or(Ok(()), Err)
    }
}

struct Keeper {
    plan: Plan,
    around: Surroundings,
    state: watch::Sender<Option<TunnelState>>,
    stop: CancellationToken,
}

impl Keeper {
    async fn keep_up(self) {
        let relayed = match self.plan.relay.as_ref().map(|relay| Relayed::new(relay, &self.around)).transpose() {
            Ok(relayed) => relayed,
            Err(error) => return self.report(None, Some(format!("{error:#}.")), None),
        };
        let (mut pause, longest) = (FIRST_PAUSE, if relayed.is_some() { LONGEST_RELAY_PAUSE } else { LONGEST_PAUSE });
        loop {
            let (began, mut program) = (Instant::now(), Program::new(self.around.launcher.clone()));
            let certificate = || relayed.as_ref()?.certificates.state();
            let running = async {
                match &relayed {
                    Some(relayed) => Some(relayed.run(|url, problem| self.report(url, problem, certificate())).await),
                    None => self.run_once(&mut program).await,
                }
            };
            let ended = self.stop.run_until_cancelled(running).await;
            ended.iter().flatten().for_each(|fault| self.report(None, Some(fault.to_string()), certificate()));
            // All that either program set up goes with its process.
            program.end().await;
            pause = if began.elapsed() > longest { FIRST_PAUSE } else { pause };
            // The daemons that one relay lost don't all come back at once.
            if self.stop.run_until_cancelled(sleep(pause.mul_f64(1.0 - random::fraction() / 2.0))).await.is_none() {
                return;
            }
            pause = longest.min(pause * 2);
        }
    }

    /// Gives why it ended, unless it is only to be looked at again.
    async fn run_once(&self, program: &mut Program) -> Option<Fault> {
        let target = format!("http://{}", self.around.target);
        let opening = async {
            match self.plan.kind {
                TunnelKind::Cloudflare => cloudflare::open(program, &self.plan, &target).await,
                _ => tailscale::open(program, &self.plan, &target).await,
            }
        };
        let opened = match timeout(UP_WITHIN, opening).await {
            Ok(Ok(opened)) => opened,
            Ok(Err(fault)) => return Some(fault),
            Err(_) => return Some(program.fault(&format!("gave no address in {} s", UP_WITHIN.as_secs()))),
        };
        self.report(Some(opened.url.origin), None, None);
        if !opened.has_program {
            sleep(LONGEST_PAUSE).await;
            return None;
        }
        while program.next_line().await.is_some_and(|line| !cloudflare::is_lost(&line)) {}
        Some(program.fault("stopped, and is being started again"))
    }

    fn report(&self, url: Option<String>, problem: Option<String>, certificate: Option<CertificateState>) {
        let new = TunnelState { kind: self.plan.kind, url, problem, certificate };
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
