//! A session's rules, with no I/O: an input goes in, and effects come out.
//!
//! Every race (two answers, a cancel against an allow, an exit in mid-turn) is an order of inputs here.

mod approvals;
mod calls;
mod checkpointing;
mod desk;
mod ending;
mod leash;
mod messages;
mod notes;
#[cfg(test)]
mod properties;
mod queue;
mod queue_edits;
mod reports;
mod servers;
mod setup;
mod snapshot;
mod starting;
mod steering;
mod tasks;
mod turns;

use serde::{Deserialize, Serialize};

use crate::agent::terminal::DeskReport;
use crate::agent::{ResumeState, RunCommand, RunReport};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::Openings;
use crate::model::event::{Fact, JobState, NoticeCode, PermissionMode, Status, Task, TaskKind, Terminal, Undo};
use crate::session::inbox::Inbox;
use crate::store::forks::Briefing;
use crate::store::sessions::SavedSession;
use approvals::Judging;
use calls::OpenCalls;
use checkpointing::CheckpointFor;
use desk::Desk;
use ending::Ending;
pub use messages::{Effect, Input, Request, Timer};
pub use notes::is_slash_command;
use queue::Queue;
pub use queue_edits::QueueEdit;
use servers::ServerRenewal;
pub use setup::setup_failed;
use turns::{CutReason, Turn};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum AgentState {
    Absent {
        failed: bool,
    },
    #[default]
    Starting,
    Ready,
    Stopping,
}

/// `snapshot` says how this is stored. A field that is skipped there comes from the log, or doesn't outlive the daemon.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// Whether the folder is in git, so that a turn needs checkpoints. The owner sets it before a turn can begin.
    #[serde(skip)]
    pub is_in_git: bool,
    /// What the verdicts that are under way are for.
    judging: Option<Judging>,
    /// A cancel came while a new request was being judged, so that request is cancelled too.
    is_judged_request_cancelled: bool,
    process: AgentState,
    turn: Option<Turn>,
    /// The previous turn, until its last checkpoint is in. No other turn starts before that.
    ending: Option<Ending>,
    /// What the checkpoint under way is for.
    awaited: Option<CheckpointFor>,
    /// The checkpoint from the end of the previous turn, or of an undo since then.
    latest: Option<String>,
    /// The agent is at work with no prompt open, as far as its reports have said.
    is_working: bool,
    /// The id of the steer that the agent has been sent, until it says whether it took it. No prompt is sent meanwhile.
    steering: Option<String>,
    /// The mode that tightened the policy for the latest prompt. It also binds the work that goes on after its turn.
    mode: Option<PermissionMode>,
    /// The undos that the agent has not been told of. They are sent with the next prompt.
    #[serde(skip)]
    untold: Vec<Undo>,
    /// After a handover, a fork or a rewind, what came before. It is sent with each prompt until a turn doesn't fail.
    #[serde(skip)]
    briefing: Option<Briefing>,
    #[serde(skip)]
    queue: Queue,
    /// The state of the setup that prompts wait for.
    #[serde(skip)]
    setup: Option<JobState>,
    /// A turn was cut short for a steer or an interrupt, and no prompt has been sent to the agent since.
    was_preempted: bool,
    inbox: Inbox,
    calls: OpenCalls,
    /// What the agent has running in the background, without the titles.
    tasks: Vec<Task>,
    #[serde(skip)]
    memory: ResumeState,
    /// Whether there is a conversation for an agent to forget.
    #[serde(skip)]
    has_turns: bool,
    /// The agent's processes are being listed. Unless one is a running command, the agent will be stopped.
    surveying: bool,
    /// A command that the agent started is still running, so the idle agent is not put to sleep.
    kept_awake: bool,
    /// The agent started with other MCP servers, or in another fence. It is restarted before the next prompt, if that
    /// loses nothing.
    is_stale: bool,
    is_fence_stale: bool,
    /// How far a restart for the MCP servers in the settings has come.
    renewal: ServerRenewal,
    /// What is open in the agent's fence.
    opened: Openings,
    /// What is open in the fence that the agent started in, or for which its restart was last asked.
    wanted: Option<Openings>,
    /// The project has closed something of `opened`, so the next step stops the agent.
    #[serde(skip)]
    pub is_fence_too_wide: bool,
    /// What the agent has not been told about its leash yet. It is sent with the next prompt.
    leash_note: Option<String>,
    is_resumable: bool,
    is_steerable: bool,
    /// Set while the run is in the agent's own terminal.
    desk: Option<Desk>,
    /// The terminal as it was last logged.
    shown_terminal: Option<Terminal>,
    /// No prompt has been sent since this daemon took over, so a report may tell of what happened while none ran.
    #[serde(skip)]
    may_lag: bool,
    /// The agent ended while no daemon ran, and the reports that it left are still being read.
    #[serde(skip)]
    has_agent_ended: bool,
    #[serde(skip)]
    shutting_down: bool,
    /// The status that was last logged.
    #[serde(skip)]
    status: Status,
}

/// The handling of one request or input, with the effects that it has had so far.
struct Step<'a> {
    session: &'a mut Machine,
    effects: Vec<Effect>,
}

impl Machine {
    /// The machine of a session that has no agent.
    pub fn restore(saved: SavedSession) -> Self {
        let process = AgentState::Absent { failed: saved.status == Status::Failed };
        let mut machine = Self { process, ..Self::default() };
        machine.take_from_log(saved);
        machine
    }

    fn take_from_log(&mut self, saved: SavedSession) {
        let SavedSession { agent_session, fork, adopting, released, options, chosen, .. } = saved;
        self.memory = ResumeState { agent_session, fork, adopting, released, options, chosen };
        (self.untold, self.briefing, self.queue) = (saved.untold, saved.briefing, Queue::restore(saved.queue));
        (self.has_turns, self.status, self.setup) = (saved.has_turns, saved.status, saved.setup);
        if saved.is_shortening_untold {
            self.leash_note = Some(super::leash::note::SHORTENED.into());
        }
    }

    /// A request that is refused leaves the machine as it was.
    pub fn request(&mut self, request: Request) -> Result<Vec<Effect>, Refusal> {
        if self.shutting_down {
            return Err(shutting_down());
        }
        let mut step = Step { session: self, effects: Vec::new() };
        match request {
            Request::Start => step.start(),
            Request::OpenTerminal(run) => step.open_terminal(run)?,
            Request::Prompt(prompt) => step.accept(prompt)?,
            Request::PromptForTurn { prompt, turn } => step.accept_for_turn(prompt, &turn)?,
            Request::Cancel { by } => step.cancel(&by),
            Request::CancelTurn { turn, by } => step.cancel_turn(&turn, &by)?,
            Request::Continue if step.has_setup_failed() => return Err(setup_failed()),
            Request::Continue => step.hold_queue(false),
            Request::Stop { by } => {
                step.cancel(&by);
                step.stop();
            }
            Request::StopTask { id } => step.stop_task(id)?,
            Request::Answer { approval, reply, by } => step.answer(&approval, reply, by)?,
            Request::EditQueue(edit) => step.edit_queue(edit)?,
            Request::Label(facts) => facts.into_iter().for_each(|fact| step.log(fact)),
            Request::StartJob(job) => step.start_job(job)?,
            Request::EndSetup(end) => step.end_setup(end),
            Request::SkipSetup { by } => step.skip_setup(by),
            Request::Reconsider => step.reconsider(|_| Some(false)),
            Request::Undone(undo) => {
                step.session.untold.push(undo.clone());
                step.session.latest = Some(undo.after.clone());
                step.log(Fact::Undone(undo));
            }
            Request::Choose { id, value } => step.choose(id, value)?,
            Request::ServersChanged => step.session.is_stale = true,
            Request::AskAtGate(permission) => step.add_approval(*permission, false),
            Request::Decide { approval, verdict } => step.decide(&approval, *verdict),
            Request::Withdraw { approval } => step.withdraw(|it| it.id == approval, crate::model::event::by::AGENT),
        }
        Ok(step.finish())
    }

    pub fn handle(&mut self, input: Input) -> Vec<Effect> {
        let mut step = Step { session: self, effects: Vec::new() };
        match input {
            Input::Agent(report) => step.report(report),
            Input::Expired(timer) if step.session.timer().as_ref() != Some(&timer) => {}
            Input::Expired(Timer::Idle | Timer::KeptAwake) => {
                step.session.surveying = true;
                step.send(RunCommand::Survey);
            }
            Input::Expired(Timer::Cancel(_)) => {
                let message =
                    phrase!(cancel_ignored, "The agent did not stop in time when asked to, so its process was ended.");
                step.log(Fact::Notice(NoticeCode::CancelIgnored.saying(message)));
                step.stop();
            }
            Input::Recalled(facts) => {
                step.session.has_turns |= !facts.is_empty();
                facts.into_iter().for_each(|fact| step.log(fact));
            }
            Input::Checkpointed(outcome) => step.checkpointed(outcome),
            Input::Judged(verdicts) => step.judged(verdicts),
            Input::Reattached { has_agent_ended } => step.reattached(has_agent_ended),
            Input::Shutdown => step.shut_down(),
        }
        step.finish()
    }

    pub fn briefing_mut(&mut self) -> Option<&mut Briefing> {
        self.briefing.as_mut()
    }

    pub fn is_judging(&self) -> bool {
        self.judging.is_some()
    }

    /// Whether the agent's next reports must wait. They keep their order while verdicts are under way, and those of a
    /// turn that the agent has begun must not be logged before that turn has started.
    pub fn holds_reports(&self) -> bool {
        self.is_judging() || self.turn.as_ref().is_some_and(|turn| !turn.has_started && !turn.is_unsent())
    }

    /// An answer waits for the verdicts too, or it could allow a changed call that the policy is about to deny.
    pub fn must_postpone(&self, request: &Request) -> bool {
        self.is_judging() && matches!(request, Request::Answer { .. } | Request::Reconsider)
    }

    pub fn has_approvals(&self) -> bool {
        !self.inbox.pending().is_empty()
    }

    /// Whether a turn may start at this input, so that `is_in_git` must be up to date.
    pub fn may_start_turn(&self, input: &Input) -> bool {
        match input {
            Input::Agent(RunReport::Update(_)) => false,
            Input::Agent(RunReport::WorkBegan | RunReport::Desk(DeskReport::Prompted { .. })) => true,
            _ => self.is_working || self.queue.next().is_some(),
        }
    }

    fn has_unsent_turn(&self) -> bool {
        self.turn.as_ref().is_some_and(Turn::is_unsent)
    }

    /// The turn that is in the log and has not ended.
    fn running_turn(&mut self) -> Option<&mut Turn> {
        self.turn.as_mut().filter(|turn| turn.has_started)
    }

    /// The timer that should be running now.
    pub fn timer(&self) -> Option<Timer> {
        match &self.turn {
            _ if self.process != AgentState::Ready || self.is_at_desk() => None,
            Some(turn) => turn.cut.filter(|_| turn.has_started).map(|_| Timer::Cancel(turn.id.clone())),
            None if self.has_approvals() || self.awaited.is_some() => None,
            // A subagent can work for a long time without a word, and no survey of processes would find it.
            None if self.tasks.iter().any(|task| task.kind == TaskKind::Subagent) => None,
            None => Some(if self.kept_awake { Timer::KeptAwake } else { Timer::Idle }),
        }
    }

    pub fn permission_mode(&self) -> Option<PermissionMode> {
        self.mode
    }

    /// Whether the agent is being stopped, or probably will be in a moment.
    pub fn is_leaving(&self) -> bool {
        self.process == AgentState::Stopping || self.surveying
    }

    fn current_status(&self) -> Status {
        match (self.process, &self.turn) {
            _ if self.has_approvals() => Status::Waiting,
            _ if self.ending.is_some() || self.is_working => Status::Running,
            (process, Some(turn)) if !turn.is_unsent() || process == AgentState::Ready && !self.is_stale => {
                Status::Running
            }
            (AgentState::Starting, _) | (_, Some(_)) => Status::Starting,
            _ if self.setup == Some(JobState::Running) => Status::Starting,
            (AgentState::Absent { .. }, None) if self.setup.is_some() => Status::Failed,
            (AgentState::Ready | AgentState::Stopping, None) => Status::Idle,
            (AgentState::Absent { failed: true }, None) => Status::Failed,
            (AgentState::Absent { failed: false }, None) => Status::Asleep,
        }
    }
}

impl Step<'_> {
    fn finish(mut self) -> Vec<Effect> {
        self.stop_if_fence_is_too_wide();
        self.advance();
        self.log_terminal();
        let status = self.session.current_status();
        if std::mem::replace(&mut self.session.status, status) != status {
            self.log(Fact::Status { status });
        }
        self.effects
    }

    fn start(&mut self) {
        if let (AgentState::Absent { .. }, None) = (self.session.process, self.session.setup) {
            (self.session.process, self.session.is_stale) = (AgentState::Starting, false);
            // Claude Code saves its copy only with the first prompt, so until then it may have to copy again.
            self.session.memory.fork.take_if(|_| self.session.briefing.is_none());
            self.effects.push(Effect::Start(self.session.memory.clone()));
        }
    }

    fn stop(&mut self) {
        self.session.renewal.cancel_restart();
        if let AgentState::Starting | AgentState::Ready = self.session.process {
            self.send(RunCommand::Stop);
            self.session.process = AgentState::Stopping;
        }
    }

    fn shut_down(&mut self) {
        self.session.shutting_down = true;
        self.interrupt();
        self.send(RunCommand::Survey);
        self.stop();
    }

    /// Makes the running turn end as `interrupted`, and holds the queue.
    fn interrupt(&mut self) {
        // A prompt that was never sent to the agent gets no turn, and is held with the others.
        self.session.turn.take_if(|turn| turn.is_unsent());
        self.cut(CutReason::Shutdown, crate::model::event::by::DAEMON);
        self.hold_queue(true);
    }

    fn choose(&mut self, id: String, value: String) -> Result<(), Refusal> {
        if self.session.is_at_desk() {
            return Err(Code::Conflict.because(phrase!(
                change_in_terminal,
                "This session is open in its agent's own terminal. Change that there."
            )));
        }
        let mut options = self.session.memory.options.clone();
        let Some(option) = options.iter_mut().find(|option| option.id == id) else {
            return Err(Code::Invalid.because(phrase!(
                session_has_no_option,
                "This session has no option {id:?}. Its `options` lists them.",
                id
            )));
        };
        option
            .check(&value)
            .map_err(|cause| Code::Invalid.because(phrase!(cant_choose, "Can't choose that: {cause}.", cause)))?;
        self.send(RunCommand::Choose { id: id.clone(), value: value.clone() });
        // A ready agent reports whether it took the value. Otherwise we log it now, in case the agent never gets ready.
        if self.session.process != AgentState::Ready {
            option.value.clone_from(&value);
            self.report(RunReport::Options(options));
            self.report(RunReport::Chosen { id, value });
        }
        Ok(())
    }

    fn log(&mut self, fact: Fact) {
        self.effects.push(Effect::Log(fact));
    }

    /// Nothing more is sent to an agent that is being stopped, or has ended.
    fn send(&mut self, command: RunCommand) {
        if matches!(self.session.process, AgentState::Starting | AgentState::Ready) && !self.session.has_agent_ended {
            self.effects.push(Effect::Agent(command));
        }
    }
}

pub fn shutting_down() -> Refusal {
    Code::Unavailable.because(phrase!(daemon_stopping, "The daemon is stopping. Try again once it is back."))
}
