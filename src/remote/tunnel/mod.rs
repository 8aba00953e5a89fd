//! Keeping up a tunnel by the user's own `tailscale` or `cloudflared`.

mod cloudflare;
mod program;
mod tailscale;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use program::Program;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::agent::{Fault, Launcher};
use crate::config::{PublicUrl, TunnelKind};
use crate::text::log;

const UP_WITHIN: Duration = Duration::from_secs(45);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq)]
pub struct Plan {
    pub kind: TunnelKind,
    /// Tailscale's.
    pub port: u16,
    /// A Cloudflare tunnel of the user's own, and the address that they gave it.
    pub named: Option<(String, PublicUrl)>,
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
}

pub struct Tunnel {
    target: SocketAddr,
    launcher: Arc<Launcher>,
    state: watch::Sender<Option<TunnelState>>,
    running: Mutex<Option<(Plan, CancellationToken, JoinHandle<()>)>>,
}

/// A tunnel that is up. With no program, it is one that the user had set up to stay.
struct Opened {
    url: PublicUrl,
    has_program: bool,
}

impl Tunnel {
    pub fn new(target: SocketAddr, launcher: Arc<Launcher>) -> Self {
        Self { target, launcher, state: watch::Sender::new(None), running: Mutex::default() }
    }

    pub fn state(&self) -> Option<TunnelState> {
        self.state.borrow().clone()
    }

    /// Ends the running one, and gives its plan. One that is up as planned is left, since a restart may cost its address.
    pub async fn switch_to(&self, plan: Option<Plan>) -> Option<Plan> {
        let mut running = self.running.lock().await;
        let old = running.as_ref().map(|(plan, ..)| plan.clone());
        if old == plan && self.state().is_none_or(|state| state.url.is_some()) {
            return old;
        }
        if let Some((_, stop, task)) = running.take() {
            stop.cancel();
            let _ = task.await;
        }
        self.state.send_replace(plan.as_ref().map(|plan| TunnelState { kind: plan.kind, url: None, problem: None }));
        *running = plan.map(|plan| {
            let stop = CancellationToken::new();
            let keeper =
                Keeper { plan: plan.clone(), target: self.target, state: self.state.clone(), stop: stop.clone() };
            (plan, stop, tokio::spawn(keeper.keep_up(self.launcher.clone())))
        });
        old
    }

    /// Sees whether `plan` comes up, and ends it again.
    pub async fn try_beside(&self, plan: Option<Plan>) -> Result<(), String> {
        let trial = Self::new(self.target, self.launcher.clone());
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
    target: SocketAddr,
    state: watch::Sender<Option<TunnelState>>,
    stop: CancellationToken,
}

impl Keeper {
    async fn keep_up(self, launcher: Arc<Launcher>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let (began, mut program) = (Instant::now(), Program::new(launcher.clone()));
            let ended = self.stop.run_until_cancelled(self.run_once(&mut program)).await;
            ended.iter().flatten().for_each(|fault| self.report(None, Some(fault.to_string())));
            // All that either program set up goes with its process.
            program.end().await;
            pause = if began.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause };
            if self.stop.run_until_cancelled(sleep(pause)).await.is_none() {
                return;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Gives why it ended, unless it is only to be looked at again.
    async fn run_once(&self, program: &mut Program) -> Option<Fault> {
        let target = format!("http://{}", self.target);
        let opening = async {
            match self.plan.kind {
                TunnelKind::Cloudflare => cloudflare::open(program, &self.plan, &target).await,
                TunnelKind::Tailscale | TunnelKind::TailscaleFunnel => {
                    tailscale::open(program, &self.plan, &target).await
                }
            }
        };
        let opened = match timeout(UP_WITHIN, opening).await {
            Ok(Ok(opened)) => opened,
            Ok(Err(fault)) => return Some(fault),
            Err(_) => return Some(program.fault(&format!("gave no address in {} s", UP_WITHIN.as_secs()))),
        };
        self.report(Some(opened.url.origin), None);
        if !opened.has_program {
            sleep(LONGEST_PAUSE).await;
            return None;
        }
        while program.next_line().await.is_some_and(|line| !cloudflare::is_lost(&line)) {}
        Some(program.fault("stopped, and is being started again"))
    }

    fn report(&self, url: Option<String>, problem: Option<String>) {
        let new = TunnelState { kind: self.plan.kind, url, problem };
        let old = self.state.send_replace(Some(new.clone()));
        let first_line =
            |state: &TunnelState| state.problem.as_ref().and_then(|it| it.lines().next().map(str::to_owned));
        match (&new.url, &new.problem) {
            _ if old.is_some_and(|old| old.url == new.url && first_line(&old) == first_line(&new)) => {}
            (Some(url), _) => log(format_args!("The tunnel is up: {url}")),
            (None, problem) => log(format_args!("The tunnel is down: {}", problem.as_deref().unwrap_or_default())),
        }
    }
}
