//! A run from its start to the end of its last process.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::channels::RunChannels;
use super::driver::{AgentProcess, Driver, StopCause};
use super::handshake::WakeFailures;
use super::messages::signed_out;
use super::tools::ClientTools;
use super::{JobSpec, RunCommand, RunReport, RunSpec};
use crate::base::limits::MIB;
use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::fence::{enclose_if, prove_if};
use crate::model::event::{Notice, NoticeCode};
use crate::process::{Launch, Ledger, MARK, SESSION_MARK, StderrTail, StdioProcess, protect_local_traffic, start};
use crate::rpc::peer::Peer;

/// How long an agent may take to exit once its stdin is closed.
const GRACE: Duration = Duration::from_secs(2);
/// How long to go on reading stdout after the agent has exited.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// The handle on a run. Dropping it stops the agent.
pub struct Run {
    commands: mpsc::UnboundedSender<RunCommand>,
    /// The channel is bounded, so an agent that writes faster than we store is made to wait.
    pub reports: mpsc::Receiver<Vec<RunReport>>,
}

impl Run {
    pub fn start(spec: RunSpec) -> Self {
        let (commands, commands_out) = mpsc::unbounded_channel();
        let (reports_in, reports) = mpsc::channel(4);
        tokio::spawn(async move {
            let mut channels = RunChannels::new(commands_out, reports_in);
            let failure = run_agent(&spec, &mut channels).await;
            channels.report(RunReport::Exited { failure });
            channels.flush().await;
        });
        Self { commands, reports }
    }

    pub(super) fn of_channels(
        commands: mpsc::UnboundedSender<RunCommand>,
        reports: mpsc::Receiver<Vec<RunReport>>,
    ) -> Self {
        Self { commands, reports }
    }

    pub fn start_job(spec: JobSpec, ledger: Arc<dyn Ledger>) -> Self {
        let ((commands, commands_out), (reports_in, reports)) = (mpsc::unbounded_channel(), mpsc::channel(1));
        tokio::spawn(super::job::run(spec, ledger, commands_out, reports_in));
        Self { commands, reports }
    }

    /// Runs an agent for a purpose that ends by itself, and returns its `Greeted` and `Listed` reports.
    pub async fn to_end(spec: RunSpec) -> Result<Vec<RunReport>, Notice> {
        let (mut run, mut all) = (Self::start(spec), Vec::new());
        let is_result =
            |it: &RunReport| matches!(it, RunReport::Greeted(_) | RunReport::Listed(_) | RunReport::Exited { .. });
        while let Some(reports) = run.reports.recv().await {
            all.extend(reports.into_iter().filter(is_result));
        }
        match all.pop() {
            Some(RunReport::Exited { failure: Some(failure) }) => Err(failure),
            _ => Ok(all),
        }
    }

    /// Sends a command. A run that has ended ignores it, and the caller learns of that from the reports.
    pub fn send(&self, command: RunCommand) {
        let _ = self.commands.send(command);
    }
}

async fn run_agent(spec: &RunSpec, channels: &mut RunChannels) -> Option<Notice> {
    let cant_start = |cause| NoticeCode::StartFailed.saying(cant_start(&spec.agent) + cause);
    if let Some(refusal) = super::elsewhere::second_writer(spec).await {
        return Some(refusal);
    }
    let mut wake_failures = WakeFailures::default();
    loop {
        let mut launch = spec.launch.clone();
        // The mark goes into `launch`, so that the commands that we run for the agent inherit it too.
        launch.env.insert(MARK.into(), spec.run.clone().into());
        launch.env.extend(spec.session.as_ref().map(|id| (SESSION_MARK.into(), id.into())));
        launch.env.extend(spec.servers.bridge_variables().map(|(name, value)| (name.into(), value.into())));
        protect_local_traffic(&mut launch, spec.servers.gateway_host().as_deref());
        spec.servers.add_secrets_to(Arc::make_mut(&mut launch.mask));
        channels.mask = launch.mask.clone();
        let (mut child, process) = match spawn(spec, &launch).await {
            Ok(spawned) => spawned,
            Err(cause) => return Some(cant_start(cause)),
        };
        let tools = (launch.settings.client_tools == Some(true)).then(|| ClientTools::new(spec, launch));
        let mut driver = Driver::new(spec, process, tools, channels);
        let end = tokio::select! {
            end = driver.run(&mut wake_failures) => end,
            // Stdout may never end, because a process that the agent started can hold it open.
            () = async { drop(child.wait().await); sleep(DRAIN_TIMEOUT).await } => StopCause::Gone,
        };
        let pending_start_method = driver.pending_start_method;
        let (status, tail) = close(driver, &mut child).await;
        let stderr = StderrTail::quote(&tail);

        let what_happened = match (&end, status) {
            (StopCause::Stopped, _) => return None,
            (StopCause::Refused(cause), _) => return Some(cant_start(cause.clone() + "." + stderr)),
            (StopCause::SignedOut(error), _) => return Some(signed_out(spec, error, &tail)),
            (StopCause::Flooded, _) => {
                return Some(NoticeCode::LimitReached.saying(phrase!(
                    too_much_output,
                    "Agent \"{agent}\" wrote more than {mib} MiB in one turn, and was ended. `output_mib` under \
                     [limits] allows more.",
                    agent = spec.agent,
                    mib = spec.output_bytes / MIB as u64
                )));
            }
            (StopCause::StartTimedOut, _) => {
                phrase!(was_silent, "was silent for {seconds} s", seconds = spec.start_timeout.as_secs())
            }
            (StopCause::Gone | StopCause::NotReading, Some(status)) if end == StopCause::Gone || !status.success() => {
                phrase!(ended_with_status, "ended ({status})", status = status.to_string())
            }
            (StopCause::Gone, _) => phrase!(closed_stdout, "closed its stdout"),
            (StopCause::NotReading, _) => phrase!(stopped_reading, "stopped reading its stdin"),
        };
        let Some(method) = pending_start_method else {
            let exited = phrase!(agent_exited, "Agent \"{agent}\" {what_happened}.", agent = spec.agent, what_happened);
            return Some(NoticeCode::AgentExited.saying(exited + stderr));
        };
        let cause =
            phrase!(left_unanswered, "it {what_happened}, and left `{method}` unanswered.", what_happened, method);
        // After a failed resume or load, start again without it. The session would otherwise stay unusable for good.
        if !wake_failures.record(method, &cause) {
            let advice = phrase!(doctor_tells_more, " `longleash doctor {agent}` tells more.", agent = spec.agent);
            let fix = if end == StopCause::StartTimedOut { advice } else { Phrase::default() };
            return Some(cant_start(cause + fix + stderr));
        }
    }
}

/// How the notice of a failed start opens. Its cause follows.
pub fn cant_start(agent: &str) -> Phrase {
    phrase!(agent_not_started, "Can't start agent \"{agent}\": ", agent)
}

/// An error says why the program didn't start, and what to do.
async fn spawn(spec: &RunSpec, launch: &Launch) -> Result<(Child, AgentProcess), Phrase> {
    let command = launch.agent(&spec.own_program).and_then(|command| enclose_if(spec.fence.as_ref(), command));
    let (command, mut enclosure) = command.map_err(|fault| fault.to_phrase())?;
    let trace = spec.trace.masked(launch.mask.clone());
    let started = start(command, &spec.ledger, &spec.run, trace.clone()).await;
    let StdioProcess { child, stdin, stdout, stderr, mut family } = started.map_err(|cause| {
        phrase!(
            agent_program_not_started,
            "`{command}` didn't start: {cause}.",
            command = launch.settings.command,
            cause
        )
    })?;
    prove_if(spec.fence.as_ref(), enclosure.as_mut(), &mut family).await.map_err(|fault| fault.to_phrase())?;
    Ok((child, AgentProcess { peer: Peer::new(stdout, stdin).traced(trace), stderr, family, _enclosure: enclosure }))
}

/// Closes the agent's stdin, then ends its family. Returns its exit status, if it exited by itself, and its stderr.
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
    let _ = timeout(DRAIN_TIMEOUT, driver.drain()).await;
    (status, driver.process.stderr.last_text().await)
}
