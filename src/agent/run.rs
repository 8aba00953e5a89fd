//! A run from its start to the end of its last process.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::channels::Link;
use super::driver::{Driver, End, Process};
use super::handshake::Waking;
use super::messages::signed_out;
use super::tools::Tools;
use super::{Command, Report, Spec};
use crate::base::limits::MIB;
use crate::model::event::{Notice, NoticeCode};
use crate::process::{Launch, MARK, SESSION_MARK, Started, protect_local_traffic, start};
use crate::rpc::peer::Peer;

/// For an agent to end by itself once its stdin is closed.
const GRACE: Duration = Duration::from_secs(2);
/// For what an ended agent wrote to be read.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Dropping it stops the agent.
pub struct Run {
    commands: mpsc::UnboundedSender<Command>,
    /// Bounded: an agent that writes faster than we store is made to wait.
    pub reports: mpsc::Receiver<Vec<Report>>,
}

impl Run {
    /// The program starts once `admitted` resolves.
    pub fn start(spec: Spec, admitted: impl Future<Output = ()> + Send + 'static) -> Self {
        let (commands, commands_out) = mpsc::unbounded_channel();
        let (reports_in, reports) = mpsc::channel(4);
        tokio::spawn(async move {
            let mut link = Link::new(commands_out, reports_in);
            let failure = if wait_for(admitted, &mut link).await { live(&spec, &mut link).await } else { None };
            link.report(Report::Exited { failure });
            link.flush().await;
        });
        Self { commands, reports }
    }

    /// Runs an errand, and gives its reports.
    pub async fn to_end(spec: Spec) -> Result<Vec<Report>, Notice> {
        let (mut run, mut all) = (Self::start(spec, async {}), Vec::new());
        while let Some(reports) = run.reports.recv().await {
            all.extend(
                reports
                    .into_iter()
                    .filter(|it| matches!(it, Report::Greeted(_) | Report::Listed(_) | Report::Exited { .. })),
            );
        }
        match all.pop() {
            Some(Report::Exited { failure: Some(failure) }) => Err(failure),
            _ => Ok(all),
        }
    }

    /// A run that has ended ignores it, and has said so in its reports.
    pub fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }
}

/// False if the run is stopped first.
async fn wait_for(admitted: impl Future<Output = ()>, link: &mut Link) -> bool {
    let (mut admitted, mut has_told) = (std::pin::pin!(admitted), false);
    loop {
        tokio::select! {
            () = &mut admitted => return true,
            () = link.stopped() => return false,
            () = sleep(GRACE), if !has_told => has_told = true,
        }
        let message = "As many agents are live as `live_agents` under [limits] allows, so this one waits for a place.";
        link.report(Report::Notice(NoticeCode::WaitingForSlot.saying(message)));
        link.flush().await;
    }
}

async fn live(spec: &Spec, link: &mut Link) -> Option<Notice> {
    let cant_start = |cause| NoticeCode::StartFailed.saying(format!("Can't start agent \"{}\": {cause}", spec.agent));
    let mut waking = Waking::default();
    loop {
        let (mut launch, run) =
            (spec.launcher.prepare(&spec.agent, &spec.settings, &spec.cwd).await, crate::base::random::id());
        // The commands that we run for it carry the mark too.
        launch.env.insert(MARK.into(), run.clone().into());
        launch.env.extend(spec.session.as_ref().map(|id| (SESSION_MARK.into(), id.into())));
        protect_local_traffic(&mut launch, spec.servers.gateway_host().as_deref());
        spec.servers.hide_in(Arc::make_mut(&mut launch.mask));
        link.mask = launch.mask.clone();
        let (mut child, process) = match spawn(spec, &launch, &run).await {
            Ok(spawned) => spawned,
            Err(cause) => return Some(cant_start(cause)),
        };
        let tools = (launch.settings.client_tools == Some(true)).then(|| Tools::new(&spec.cwd, Arc::new(launch)));
        let mut driver = Driver::new(spec, process, tools, link);
        let end = tokio::select! {
            end = driver.run(&mut waking) => end,
            // A process that it started may hold its stdout open.
            () = async { drop(child.wait().await); sleep(LAST_WORDS).await } => End::Gone,
        };
        let unanswered = driver.unanswered;
        let (status, stderr) = close(driver, &mut child).await;

        let what_happened = match (&end, status) {
            (End::Stopped, _) => return None,
            (End::Refused(cause), _) => return Some(cant_start(format!("{cause}.{stderr}"))),
            (End::SignedOut(error), _) => return Some(signed_out(spec, error, &stderr)),
            (End::Flooded, _) => {
                return Some(NoticeCode::LimitReached.saying(format!(
                    "Agent \"{}\" wrote more than {} MiB in one turn, and was ended. `output_mib` under [limits] allows more.",
                    spec.agent,
                    spec.output_bytes / MIB as u64
                )));
            }
            (End::Silent, _) => format!("was silent for {} s", spec.patience.as_secs()),
            (End::Gone | End::Deaf, Some(status)) if end == End::Gone || !status.success() => {
                format!("ended ({status})")
            }
            (End::Gone, _) => "closed its stdout".to_owned(),
            (End::Deaf, _) => "stopped reading its stdin".to_owned(),
        };
        let Some(method) = unanswered else {
            return Some(NoticeCode::AgentExited.saying(format!("Agent \"{}\" {what_happened}.{stderr}", spec.agent)));
        };
        let cause = format!("it {what_happened}, and left `{method}` unanswered.");
        // Or an agent that chokes on its old conversation would leave the session unusable for good.
        if !waking.give_up_on(method, &cause) {
            let fix = if end == End::Silent {
                format!(" `longleash doctor {}` tells more.", spec.agent)
            } else {
                String::new()
            };
            return Some(cant_start(format!("{cause}{fix}{stderr}")));
        }
    }
}

/// An error says why the program didn't start, and what to do.
async fn spawn(spec: &Spec, launch: &Launch, run: &str) -> Result<(Child, Process), String> {
    let command = launch.agent(&spec.launcher.own_program).map_err(|fault| fault.to_string())?;
    let trace = spec.trace.masked(launch.mask.clone());
    let started = start(command, &spec.launcher.ledger, run, trace.clone()).await;
    let Started { child, stdin, stdout, stderr, family } =
        started.map_err(|cause| format!("`{}` didn't start: {cause}.", launch.settings.command))?;
    Ok((child, Process { peer: Peer::new(stdout, stdin).traced(trace), stderr, family }))
}

/// Closes its stdin, then ends its family. Gives its exit status, if it ended by itself, and its stderr.
async fn close(mut driver: Driver<'_>, child: &mut Child) -> (Option<ExitStatus>, String) {
    driver.process.family.members().await;
    driver.process.peer.hang_up();
    driver.tools = None;
    let ending = async {
        tokio::select! {
            _ = child.wait() => {}
            () = driver.drain() => {}
        }
        child.wait().await.ok()
    };
    let status = timeout(GRACE, ending).await.ok().flatten();
    driver.process.family.end().await;
    let _ = timeout(LAST_WORDS, driver.drain()).await;
    (status, driver.process.stderr.last_quote().await)
}
