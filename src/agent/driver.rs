//! The loop that sends commands to a running agent, and turns its messages into reports.

use std::collections::HashMap;
use std::time::Duration;

use agent_client_protocol_schema::v1::AgentCapabilities;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::activity::Activity;
use super::channels::RunChannels;
use super::claude_messages::ClaudeState;
use super::claude_tasks::ClaudeTasks;
use super::early_requests::EarlyRequests;
use super::fork::Forks;
use super::handshake::WakeFailures;
use super::leftovers::Leftovers;
use super::options::Options;
use super::quota::ClaudeQuota;
use super::qwen::QwenRequest;
use super::replay::Replay;
use super::steering::Steering;
use super::subagents::Subagents;
use super::tools::ClientTools;
use super::{RunCommand, RunReport, RunSpec};
use crate::base::phrase::Phrase;
use crate::fence::Enclosure;
use crate::model::event::Task;
use crate::process::{Family, StderrTail};
use crate::rpc::peer::Peer;
use crate::rpc::wire::Response;

/// Outside a turn nothing marks the end of a streamed text, so held-back text is released after this much silence.
const TEXT_IDLE_TIMEOUT: Duration = Duration::from_secs(1);

/// Why the driver stopped talking to the agent.
#[derive(PartialEq)]
pub enum StopCause {
    Stopped,
    Gone,
    NotReading,
    /// The agent wrote more than one turn may.
    Flooded,
    /// This and the variants below occur only while the agent is starting.
    StartTimedOut,
    Refused(Phrase),
    SignedOut(String),
}

/// The pipes and the processes of a running agent.
pub struct AgentProcess {
    pub peer: Peer,
    pub stderr: StderrTail,
    pub family: Family,
    /// Keeps the ways out of the agent's fence open.
    pub _enclosure: Option<Enclosure>,
}

pub struct Driver<'a> {
    pub(super) spec: &'a RunSpec,
    pub process: AgentProcess,
    pub(super) channels: &'a mut RunChannels,
    /// The method of the startup request that is waiting for its response. `None` once the agent is ready.
    pub pending_start_method: Option<&'static str>,
    pub(super) session: String,
    pub(super) capabilities: AgentCapabilities,
    pub(super) options: Options,
    /// While the agent replays its history, the number of updates received so far.
    pub(super) replayed: Option<usize>,
    /// That history, if it is wanted.
    pub(super) replay: Option<Replay>,
    /// The id of the `session/prompt` that is open.
    pub(super) turn: Option<Value>,
    /// The option and value of each pending request to set an option, by the id of the request.
    pub(super) choosing: HashMap<Value, (String, String)>,
    /// Qwen Code's open questions, by the id of the request.
    pub(super) qwen_requests: HashMap<Value, QwenRequest>,
    pub(super) tools: Option<ClientTools>,
    pub(super) early: EarlyRequests,
    pub(super) steering: Steering,
    pub(super) activity: Activity,
    /// The tasks as they were last reported. They are made of the three lists below.
    pub(super) tasks: Vec<Task>,
    pub(super) subagents: Subagents,
    pub(super) claude_tasks: ClaudeTasks,
    pub(super) leftovers: Leftovers,
    pub(super) quota: ClaudeQuota,
    pub(super) forks: Forks,
    pub(super) claude: ClaudeState,
    pub(super) noise_reported: bool,
}

impl<'a> Driver<'a> {
    pub fn new(
        spec: &'a RunSpec,
        process: AgentProcess,
        tools: Option<ClientTools>,
        channels: &'a mut RunChannels,
    ) -> Self {
        Self {
            spec,
            process,
            channels,
            pending_start_method: Some("initialize"),
            session: String::new(),
            capabilities: AgentCapabilities::default(),
            options: Options::default(),
            replayed: None,
            replay: None,
            turn: None,
            choosing: HashMap::new(),
            qwen_requests: HashMap::new(),
            tools,
            early: EarlyRequests::default(),
            steering: Steering::default(),
            activity: Activity::default(),
            tasks: Vec::new(),
            subagents: Subagents::default(),
            claude_tasks: ClaudeTasks::default(),
            leftovers: Leftovers::default(),
            quota: ClaudeQuota::default(),
            forks: Forks::default(),
            claude: ClaudeState::default(),
            noise_reported: false,
        }
    }

    pub async fn run(&mut self, wake_failures: &mut WakeFailures) -> StopCause {
        let running = async {
            let opened = timeout(self.spec.start_timeout, self.open(wake_failures)).await;
            let info = opened.or(Err(StopCause::StartTimedOut))??;
            self.process.family.record_baseline().await;
            self.pending_start_method = None;
            for command in std::mem::take(&mut self.channels.deferred) {
                self.handle_command(command).await?;
            }
            self.channels.report(RunReport::Ready(info));
            loop {
                self.next_response().await?;
            }
        };
        let Err(end): Result<std::convert::Infallible, StopCause> = running.await;
        end
    }

    /// Handles commands and messages until a response arrives that belongs to no command, such as a startup request's.
    pub(super) async fn next_response(&mut self) -> Result<Response, StopCause> {
        loop {
            while let Some(incoming) = self.process.peer.take() {
                if let Some(response) = self.receive(incoming) {
                    return Ok(response);
                }
            }
            if self.process.peer.sender().is_none() {
                return Err(StopCause::NotReading);
            }
            // A replay doesn't count against the output limit. The start timeout bounds it instead.
            if self.replayed.is_some() {
                self.process.peer.bytes_read = 0;
            }
            if self.process.peer.bytes_read > self.spec.output_bytes {
                return Err(StopCause::Flooded);
            }
            self.channels.flush().await;
            let awaits_quiet = self.turn.is_none() && self.channels.holds_text();
            tokio::select! {
                biased;
                command = self.channels.commands.recv() => self.handle_command(command.unwrap_or(RunCommand::Stop)).await?,
                more = self.process.peer.read() => if !more { return Err(StopCause::Gone) },
                Some(()) = reached(self.early.deadline()) => self.release_early(),
                Some(()) = reached(self.steering.deadline()) => self.give_up_steers(),
                Some(()) = reached(self.activity.deadline()) => self.expire_activity(),
                Some(event) = self.leftovers.next() => self.on_leftover_event(event),
                Some(effect) = async { self.tools.as_mut()?.effects.recv().await } => self.apply_effects([effect]),
                () = async { sleep(TEXT_IDLE_TIMEOUT).await }, if awaits_quiet => self.channels.release_text(),
            }
        }
    }

    /// Reports the agent's remaining messages, up to the end of its stdout.
    pub async fn drain(&mut self) {
        self.forget_steers();
        loop {
            while let Some(incoming) = self.process.peer.take() {
                self.receive(incoming);
            }
            self.activity.release().into_iter().for_each(|report| self.channels.report(report));
            self.channels.flush().await;
            if !self.process.peer.read().await {
                return;
            }
        }
    }
}

/// Waits for the deadline. If there is none, it gives `None` at once.
async fn reached(deadline: Option<Instant>) -> Option<()> {
    sleep_until(deadline?).await;
    Some(())
}
