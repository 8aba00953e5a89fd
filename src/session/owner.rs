//! The one task that owns a session: it feeds the machine, stores what that logs, and only then does the rest.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::checkpoints::{self, Checkpoint};
use super::machine::{Effect, Input, Machine, Request, Timer, World};
use super::slots::{Slot, Use};
use super::{Sessions, sessionless};
use crate::access::Pass;
use crate::agent::{Memory, Report, Run, Spec};
use crate::base::refusal::Refusal;
use crate::config::Limits;
use crate::model::event::{Fact, NoticeCode};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::policy::tools;
use crate::store::sessions::{self, Place, Saved};
use crate::workspace;

/// Whether a command that keeps its agent awake has ended.
const LOOK_AGAIN: Duration = Duration::from_secs(30);
const RETRY_STORE: Duration = Duration::from_secs(1);

pub struct Letter {
    pub request: Request,
    /// Set for a prompt whose id the client chose, as that may be a retry.
    pub may_repeat: bool,
    pub reply: oneshot::Sender<Result<(), Refusal>>,
}

pub struct Owner {
    all: Sessions,
    id: String,
    place: Place,
    machine: Machine,
    mailbox: mpsc::UnboundedReceiver<Letter>,
    run: Option<(Run, Slot)>,
    /// The run's tokens for the gateway.
    passes: Vec<Pass>,
    checkpoint: Option<JoinHandle<Result<Checkpoint, String>>>,
    timer: Option<(Timer, Instant)>,
    /// As they were when the agent started.
    limits: Limits,
    /// What an effect led to at once.
    backlog: Vec<Input>,
}

struct Surroundings<'a> {
    all: &'a Sessions,
    id: &'a str,
    place: &'a Place,
    passes: &'a [Pass],
}

impl World for Surroundings<'_> {
    fn judge(&self, call: &ToolCall) -> Verdict {
        let own = self.all.rules.judge(self.id, self.place, call);
        let ahead = sessionless::verdict_ahead(self.all, call, self.passes);
        ahead.and_then(|gate| tools::left_to_gate(&own, &gate)).unwrap_or(own)
    }

    fn is_in_git(&self) -> bool {
        // For a folder that is gone the checkpoint is tried all the same, so that its failure tells the user.
        let cwd = std::path::Path::new(&self.place.cwd);
        workspace::root_of(cwd).is_some() || !cwd.is_dir()
    }
}

impl Owner {
    pub fn new(all: Sessions, id: String, saved: Saved, mailbox: mpsc::UnboundedReceiver<Letter>) -> Self {
        let place = saved.place.clone();
        let (machine, limits) = (Machine::restore(saved), Limits::default());
        Self {
            all,
            id,
            place,
            machine,
            mailbox,
            run: None,
            passes: Vec::new(),
            checkpoint: None,
            timer: None,
            limits,
            backlog: Vec::new(),
        }
    }

    /// Ends once there is no agent and no mail: a sleeping session costs nothing.
    pub async fn run(mut self) {
        let closing = self.all.closing.clone();
        let mut told_to_close = false;
        loop {
            while !self.backlog.is_empty() {
                let inputs = std::mem::take(&mut self.backlog);
                self.handle(inputs).await;
            }
            if self.run.is_none() && self.checkpoint.is_none() && self.all.release(&self.id, &self.mailbox) {
                return;
            }
            let deadline = self.timer.as_ref().map(|(_, deadline)| *deadline);
            tokio::select! {
                biased;
                () = closing.cancelled(), if !told_to_close => {
                    told_to_close = true;
                    self.backlog.push(Input::Shutdown);
                }
                Some(letter) = self.mailbox.recv() => {
                    let outcome = self.serve(letter.request, letter.may_repeat).await;
                    let _ = letter.reply.send(outcome);
                }
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    self.backlog.extend(self.timer.take().map(|(timer, _)| Input::Expired(timer)));
                }
                Some(taken) = async { Some(self.checkpoint.as_mut()?.await) } => {
                    self.checkpoint = None;
                    self.backlog.push(Input::Checkpointed(taken.unwrap_or_else(|error| Err(error.to_string()))));
                }
                inputs = hear(&mut self.run) => self.backlog = inputs,
            }
        }
    }

    /// A request that can't be stored is refused, and leaves no trace.
    async fn serve(&mut self, request: Request, may_repeat: bool) -> Result<(), Refusal> {
        if let (Request::Prompt(prompt), true) = (&request, may_repeat)
            && self.all.store.glance(|db| sessions::has_prompt(db, &self.id, &prompt.prompt_id))?
        {
            return Ok(());
        }
        let mut machine = self.machine.clone();
        let (facts, actions) = split(machine.request(
            request,
            &Surroundings { all: &self.all, id: &self.id, place: &self.place, passes: &self.passes },
        )?);
        for action in &actions {
            // Before the agent hears the answer, and asks the next thing.
            if let Effect::SaveRules { rules, by } = action {
                self.all.rules.save(rules, by).await?;
            }
        }
        if !facts.is_empty() {
            self.all.store.append(&self.id, facts).await?;
        }
        self.machine = machine;
        self.perform(actions);
        Ok(())
    }

    /// What has happened can't be refused, so the session waits until it can be stored.
    async fn handle(&mut self, inputs: Vec<Input>) {
        if inputs.iter().any(|input| matches!(input, Input::Agent(Report::Exited { .. }))) {
            (self.run, self.passes) = (None, Vec::new());
        }
        let world = Surroundings { all: &self.all, id: &self.id, place: &self.place, passes: &self.passes };
        let (facts, actions) = split(inputs.into_iter().flat_map(|input| self.machine.handle(input, &world)).collect());
        while !facts.is_empty()
            && let Err(error) = self.all.store.append(&self.id, facts.clone()).await
            && !self.all.closing.is_cancelled()
        {
            tokio::select! {
                () = sleep(RETRY_STORE) => {}
                Some(letter) = self.mailbox.recv() => drop(letter.reply.send(Err(error.into()))),
            }
        }
        self.perform(actions);
    }

    fn perform(&mut self, actions: Vec<Effect>) {
        self.passes.iter().for_each(|pass| *pass.borrower.mode.lock() = self.machine.permission_mode());
        for action in actions {
            match (action, &self.run) {
                (Effect::Start(memory), _) => self.start(memory),
                (Effect::Checkpoint { since }, _) => {
                    let (all, id) = (self.all.clone(), self.id.clone());
                    let taking = async move { checkpoints::take(&all.store, &all.vaults, &id, since.as_deref()).await };
                    self.checkpoint = Some(tokio::spawn(taking));
                }
                (Effect::Agent(command), Some((run, _))) => run.send(command),
                _ => {}
            }
        }
        self.timer = match (self.machine.timer(), self.timer.take()) {
            (Some(timer @ Timer::Cancel(_)), Some((running, deadline))) if timer == running => Some((timer, deadline)),
            (Some(timer @ Timer::Cancel(_)), _) => Some((timer, Instant::now() + self.limits.cancel)),
            // Anything at all, such as an update between turns, starts the idle time anew.
            (Some(Timer::Idle), _) => Some((Timer::Idle, Instant::now() + self.limits.idle)),
            (Some(Timer::KeptAwake), _) => Some((Timer::KeptAwake, Instant::now() + self.limits.idle.min(LOOK_AGAIN))),
            (None, _) => None,
        };
        if let Some((_, slot)) = &self.run {
            slot.set(if self.machine.is_leaving() {
                Use::Leaving
            } else if self.machine.timer() == Some(Timer::Idle) {
                Use::IdleSince(Instant::now().into_std())
            } else {
                Use::Busy
            });
        }
    }

    fn start(&mut self, memory: Memory) {
        let Some(settings) = self.all.agents.settings(&self.place.agent) else {
            let message = format!(
                "There is no agent \"{0}\" any more. Add it again with `longleash agent add {0} -- COMMAND`.",
                self.place.agent
            );
            let failure = Some(NoticeCode::StartFailed.saying(message));
            return self.backlog.push(Input::Agent(Report::Exited { failure }));
        };
        self.limits = self.all.agents.limits();
        let slot = self.all.slots.claim(self.limits.live_agents as usize);
        let trace = self.all.traces.of(&self.id);
        let (passes, routes) = match settings.mcp {
            Some(false) => Default::default(),
            _ => self.all.lend_routes(&self.id, &self.place),
        };
        self.passes = passes;
        let spec = Spec {
            memory,
            trace,
            attachments: self.all.attachments(&self.id),
            servers: self.all.servers_for_run(&self.id).with(routes),
            session: Some(self.id.clone()),
            ..self.all.agents.spec_of(&self.place.agent, settings, &self.place.cwd)
        };
        self.run = Some((Run::start(spec, slot.admitted()), slot));
    }
}

/// All that the agent has reported meanwhile, so that a flood costs few commits.
async fn hear(run: &mut Option<(Run, Slot)>) -> Vec<Input> {
    let Some((run, slot)) = run else { return pending().await };
    let mut batches = Vec::new();
    tokio::select! {
        count = run.reports.recv_many(&mut batches, usize::MAX) => if count == 0 {
            let failure = Some(NoticeCode::AgentExited.saying("Longleash lost track of the agent. This is a bug in Longleash."));
            batches.push(vec![Report::Exited { failure }]);
        },
        () = slot.evicted() => return vec![Input::Expired(Timer::Idle)],
    }
    batches.into_iter().flatten().map(Input::Agent).collect()
}

/// Parts what is stored from what is done afterwards.
fn split(effects: Vec<Effect>) -> (Arc<[Fact]>, Vec<Effect>) {
    let (mut facts, mut actions) = (Vec::new(), Vec::new());
    for effect in effects {
        match effect {
            Effect::Log(fact) => facts.push(fact),
            action => actions.push(action),
        }
    }
    (facts.into(), actions)
}
