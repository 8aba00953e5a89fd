//! A session's rules, with no I/O: an input goes in, and effects come out.
//!
//! Every race (two answers, a cancel against an allow, an exit in mid-turn) is an order of inputs here.

mod approvals;
mod editing;
mod notes;
#[cfg(test)]
mod properties;
mod reports;
mod turns;

use super::calls::Calls;
use super::checkpoints::Checkpoint;
use super::queue::Queue;
use crate::agent::{Command, Memory, Report};
use crate::base::refusal::{Code, Refusal};
use crate::config::Rule;
use crate::model::event::{Fact, NoticeCode, PermissionMode, Prompt, Status, Undo};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::session::inbox::{Inbox, Permission, Reply};
use crate::store::sessions::Saved;
pub use editing::QueueEdit;
use turns::{Awaited, Cut, Turn};

/// What a step may look up. Looking changes nothing.
pub trait World {
    fn judge(&self, call: &ToolCall) -> Verdict;
    fn is_in_git(&self) -> bool;
}

/// What a person asks for. It may be refused.
#[derive(Clone, Debug)]
pub enum Request {
    /// Start the agent, with no prompt yet.
    Start,
    Prompt(Prompt),
    Cancel {
        by: String,
    },
    Continue,
    Stop {
        by: String,
    },
    Answer {
        approval: String,
        reply: Reply,
        by: String,
    },
    Choose {
        id: String,
        value: String,
    },
    EditQueue(QueueEdit),
    /// Its title, or whether it is archived.
    Label(Vec<Fact>),
    /// The rules have changed.
    Reconsider,
    /// Files were put back, which the agent must hear.
    Undone(Undo),
    /// It has new MCP servers, which an agent hears of only as it starts.
    Renew,
    /// Its agent has called a tool that the gateway asks about.
    AskAtGate(Box<Permission>),
    /// That call was given up.
    Withdraw {
        approval: String,
    },
}

/// What happens to a session.
#[derive(Clone, Debug)]
pub enum Input {
    Agent(Report),
    Expired(Timer),
    /// What came of `Effect::Checkpoint`.
    Checkpointed(Result<Checkpoint, String>),
    /// The daemon is ending.
    Shutdown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Timer {
    Idle,
    /// To look again whether the command that keeps the agent awake still runs.
    KeptAwake,
    /// For the agent to end the turn of this prompt.
    Cancel(String),
}

/// All that is logged by one step is stored before any of the rest is done.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Log(Fact),
    /// Only in answer to a request, which is refused if this fails.
    SaveRules {
        rules: Vec<Rule>,
        by: String,
    },
    /// One at a time. After a turn, it has the checkpoint from before.
    Checkpoint {
        since: Option<String>,
    },
    Start(Memory),
    Agent(Command),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Process {
    Absent { failed: bool },
    Starting,
    Ready,
    Stopping,
}

#[derive(Clone)]
pub struct Machine {
    process: Process,
    turn: Option<Turn>,
    /// What the checkpoint under way is for.
    awaited: Option<Awaited>,
    /// This and the next go with the next prompt.
    untold: Vec<Undo>,
    briefing: Option<String>,
    queue: Queue,
    /// A turn was cut for a steer or an interrupt, and the agent has been sent no prompt since.
    has_made_way: bool,
    inbox: Inbox,
    calls: Calls,
    memory: Memory,
    /// Whether there is a conversation for an agent to forget.
    has_turns: bool,
    /// The agent will sleep, unless the survey under way finds a command.
    surveying: bool,
    /// A command that the agent left is still running.
    kept_awake: bool,
    /// The agent began with other MCP servers, and starts again before the next prompt if that loses nothing.
    is_stale: bool,
    is_resumable: bool,
    shutting_down: bool,
    /// The one last logged.
    status: Status,
}

/// One input's way through the machine.
struct Step<'a> {
    session: &'a mut Machine,
    world: &'a dyn World,
    effects: Vec<Effect>,
}

impl Machine {
    pub fn restore(saved: Saved) -> Self {
        Self {
            process: Process::Absent { failed: saved.status == Status::Failed },
            turn: None,
            awaited: None,
            untold: saved.untold,
            briefing: saved.briefing,
            queue: Queue::restore(saved.queue),
            has_made_way: false,
            inbox: Inbox::default(),
            calls: Calls::default(),
            memory: Memory {
                agent_session: saved.agent_session,
                adopting: saved.adopting,
                options: saved.options,
                chosen: saved.chosen,
            },
            has_turns: saved.has_turns,
            surveying: false,
            kept_awake: false,
            is_stale: false,
            is_resumable: false,
            shutting_down: false,
            status: saved.status,
        }
    }

    /// A refusal changes nothing.
    pub fn request(&mut self, request: Request, world: &dyn World) -> Result<Vec<Effect>, Refusal> {
        if self.shutting_down {
            return Err(shutting_down());
        }
        let mut step = Step { session: self, world, effects: Vec::new() };
        match request {
            Request::Start => step.start(),
            Request::Prompt(prompt) => step.accept(prompt)?,
            Request::Cancel { by } => step.cancel(&by),
            Request::Continue => step.hold_queue(false),
            Request::Stop { by } => {
                step.cancel(&by);
                step.stop();
            }
            Request::Answer { approval, reply, by } => step.answer(&approval, reply, by)?,
            Request::EditQueue(edit) => step.edit_queue(edit)?,
            Request::Label(facts) => facts.into_iter().for_each(|fact| step.log(fact)),
            Request::Reconsider => step.reconsider(|_| Some(false)),
            Request::Undone(undo) => {
                step.session.untold.push(undo.clone());
                step.log(Fact::Undone(undo));
            }
            Request::Choose { id, value } => step.choose(id, value)?,
            Request::Renew => step.session.is_stale = true,
            Request::AskAtGate(permission) => step.put(*permission),
            Request::Withdraw { approval } => step.withdraw(|it| it.id == approval, crate::model::event::by::AGENT),
        }
        Ok(step.finish())
    }

    pub fn handle(&mut self, input: Input, world: &dyn World) -> Vec<Effect> {
        let mut step = Step { session: self, world, effects: Vec::new() };
        match input {
            Input::Agent(report) => step.report(report),
            Input::Expired(timer) if step.session.timer().as_ref() != Some(&timer) => {}
            Input::Expired(Timer::Idle | Timer::KeptAwake) => {
                step.session.surveying = true;
                step.send(Command::Survey);
            }
            Input::Expired(Timer::Cancel(_)) => {
                let message = "The agent did not stop in time when asked to, so its process was ended.";
                step.log(Fact::Notice(NoticeCode::CancelIgnored.saying(message)));
                step.stop();
            }
            Input::Checkpointed(outcome) => step.checkpointed(outcome),
            Input::Shutdown => step.shut_down(),
        }
        step.finish()
    }

    /// What the session waits for, by the clock.
    pub fn timer(&self) -> Option<Timer> {
        match &self.turn {
            _ if self.process != Process::Ready => None,
            Some(turn) => turn.cut.map(|_| Timer::Cancel(turn.prompt.prompt_id.clone())),
            None if !self.inbox.pending().is_empty() || self.awaited.is_some() => None,
            None => Some(if self.kept_awake { Timer::KeptAwake } else { Timer::Idle }),
        }
    }

    pub fn permission_mode(&self) -> Option<PermissionMode> {
        self.turn.as_ref()?.prompt.permission_mode
    }

    /// Whether its agent is about to be gone.
    pub fn is_leaving(&self) -> bool {
        self.process == Process::Stopping || self.surveying
    }

    fn current_status(&self) -> Status {
        match (self.process, &self.turn) {
            _ if !self.inbox.pending().is_empty() => Status::Waiting,
            _ if matches!(self.awaited, Some(Awaited::End { .. })) => Status::Running,
            (process, Some(turn)) if turn.sent || process == Process::Ready && !self.is_stale => Status::Running,
            (Process::Starting, _) | (_, Some(_)) => Status::Starting,
            (Process::Ready | Process::Stopping, None) => Status::Idle,
            (Process::Absent { failed: true }, None) => Status::Failed,
            (Process::Absent { failed: false }, None) => Status::Asleep,
        }
    }
}

impl Step<'_> {
    fn finish(mut self) -> Vec<Effect> {
        self.advance();
        let status = self.session.current_status();
        if std::mem::replace(&mut self.session.status, status) != status {
            self.log(Fact::Status { status });
        }
        self.effects
    }

    fn start(&mut self) {
        if let Process::Absent { .. } = self.session.process {
            (self.session.process, self.session.is_stale) = (Process::Starting, false);
            self.effects.push(Effect::Start(self.session.memory.clone()));
        }
    }

    fn stop(&mut self) {
        if let Process::Starting | Process::Ready = self.session.process {
            self.send(Command::Stop);
            self.session.process = Process::Stopping;
        }
    }

    fn shut_down(&mut self) {
        self.session.shutting_down = true;
        // A prompt that its agent never saw has not started, and is held with the rest.
        if let Some(turn) = self.session.turn.take_if(|turn| !turn.sent) {
            self.session.queue.push(turn.prompt);
        }
        self.cut(Cut::Shutdown, crate::model::event::by::DAEMON);
        self.hold_queue(true);
        self.send(Command::Survey);
        self.stop();
    }

    fn choose(&mut self, id: String, value: String) -> Result<(), Refusal> {
        let mut options = self.session.memory.options.clone();
        let Some(option) = options.iter_mut().find(|option| option.id == id) else {
            return Err(Code::Invalid.because(format!("This session has no option {id:?}. Its `options` lists them.")));
        };
        option.check(&value).map_err(|cause| Code::Invalid.because(format!("Can't choose that: {cause}.")))?;
        self.send(Command::Choose { id: id.clone(), value: value.clone() });
        // A ready agent says whether it took the value. For any other, the choice must outlast a start that never ends.
        if self.session.process != Process::Ready {
            option.value.clone_from(&value);
            self.report(Report::Options(options));
            self.report(Report::Chosen { id, value });
        }
        Ok(())
    }

    fn log(&mut self, fact: Fact) {
        self.effects.push(Effect::Log(fact));
    }

    /// An agent that is being stopped hears nothing more.
    fn send(&mut self, command: Command) {
        if let Process::Starting | Process::Ready = self.session.process {
            self.effects.push(Effect::Agent(command));
        }
    }
}

pub fn shutting_down() -> Refusal {
    Code::Unavailable.because("The daemon is stopping. Try again once it is back.")
}
