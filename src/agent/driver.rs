//! Talking to a running agent: the loop that carries our commands to it, and its messages back.

use std::collections::HashMap;
use std::time::Duration;

use agent_client_protocol_schema::v1::AgentCapabilities;
use serde_json::Value;
use tokio::time::sleep;

use super::channels::Link;
use super::claude_messages::ClaudeState;
use super::early::Early;
use super::handshake::Waking;
use super::options::Options;
use super::qwen::QwenRequest;
use super::tools::Tools;
use super::{Command, Report, Spec};
use crate::process::{Family, Stderr};
use crate::rpc::peer::Peer;
use crate::rpc::wire::Response;

/// Outside a turn nothing marks the end of a text, so this much quiet does.
const END_OF_TEXT: Duration = Duration::from_secs(1);

/// Why we no longer talk to the agent.
#[derive(PartialEq)]
pub enum End {
    Stopped,
    Gone,
    Deaf,
    /// It wrote more than one turn may.
    Flooded,
    /// This and the next two end only a start.
    Silent,
    Refused(String),
    SignedOut(String),
}

/// All that ties us to a running agent.
pub struct Process {
    pub peer: Peer,
    pub stderr: Stderr,
    pub family: Family,
}

pub struct Driver<'a> {
    pub(super) spec: &'a Spec,
    pub process: Process,
    pub(super) link: &'a mut Link,
    /// The step of the start that the agent owes us. `None` once it is ready.
    pub unanswered: Option<&'static str>,
    pub(super) session: String,
    pub(super) can: AgentCapabilities,
    pub(super) options: Options,
    /// While the agent replays its history, how many updates of it have come.
    pub(super) replayed: Option<usize>,
    /// The id of the `session/prompt` that is open.
    pub(super) turn: Option<Value>,
    /// The option and value of each open request to choose one.
    pub(super) choosing: HashMap<Value, (String, String)>,
    /// Qwen Code's open questions, by the id of the request.
    pub(super) qwen_requests: HashMap<Value, QwenRequest>,
    pub(super) tools: Option<Tools>,
    pub(super) early: Early,
    pub(super) claude: ClaudeState,
    pub(super) noise_reported: bool,
}

impl<'a> Driver<'a> {
    pub fn new(spec: &'a Spec, process: Process, tools: Option<Tools>, link: &'a mut Link) -> Self {
        Self {
            spec,
            process,
            link,
            unanswered: Some("initialize"),
            session: String::new(),
            can: AgentCapabilities::default(),
            options: Options::default(),
            replayed: None,
            turn: None,
            choosing: HashMap::new(),
            qwen_requests: HashMap::new(),
            tools,
            early: Early::default(),
            claude: ClaudeState::default(),
            noise_reported: false,
        }
    }

    pub async fn run(&mut self, waking: &mut Waking) -> End {
        let running = async {
            let info = tokio::time::timeout(self.spec.patience, self.open(waking)).await.or(Err(End::Silent))??;
            self.process.family.note_founders().await;
            self.unanswered = None;
            for command in std::mem::take(&mut self.link.deferred) {
                self.obey(command).await?;
            }
            self.link.report(Report::Ready(info));
            loop {
                self.next_response().await?;
            }
        };
        let Err(end): Result<std::convert::Infallible, End> = running.await;
        end
    }

    /// Relays both ways until a response comes that belongs to no command.
    pub(super) async fn next_response(&mut self) -> Result<Response, End> {
        loop {
            while let Some(incoming) = self.process.peer.take() {
                if let Some(response) = self.receive(incoming) {
                    return Ok(response);
                }
            }
            if self.process.peer.sender().is_none() {
                return Err(End::Deaf);
            }
            // A replay is not stored, and the start has a time limit.
            if self.replayed.is_some() && !self.spec.memory.adopting {
                self.process.peer.bytes_read = 0;
            }
            if self.process.peer.bytes_read > self.spec.output_bytes {
                return Err(End::Flooded);
            }
            self.link.flush().await;
            let awaits_quiet = self.turn.is_none() && self.link.holds_text();
            tokio::select! {
                biased;
                command = self.link.commands.recv() => self.obey(command.unwrap_or(Command::Stop)).await?,
                more = self.process.peer.read() => if !more { return Err(End::Gone) },
                Some(()) = self.early.expired() => self.release_early(),
                Some(outcome) = async { self.tools.as_mut()?.outcomes.recv().await } => self.pass_on([outcome]),
                () = async { sleep(END_OF_TEXT).await }, if awaits_quiet => self.link.release_text(),
            }
        }
    }

    /// Reports what the agent still says, to the end of its stdout.
    pub async fn drain(&mut self) {
        loop {
            while let Some(incoming) = self.process.peer.take() {
                self.receive(incoming);
            }
            self.link.flush().await;
            if !self.process.peer.read().await {
                return;
            }
        }
    }
}
