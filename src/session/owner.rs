//! The one task that owns a session. It feeds the machine, stores what the machine logs, and only then carries out
//! the other effects.

use std::collections::VecDeque;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::checkpoints;
use super::machine::{Effect, Input, Machine, Request, Timer};
use super::rules::Rules;
use super::runs::{LiveRun, Runs};
use super::slots::SlotState;
use crate::agent::RunReport;
use crate::base::refusal::Refusal;
use crate::model::event::{Fact, NoticeCode};
use crate::store::Store;
use crate::store::sessions::{self, SavedSession, SessionLocation};
use crate::workspace::{self, CheckpointRepos};

/// How often to check whether the command that keeps an agent awake has ended.
const CHECK_COMMANDS_EVERY: Duration = Duration::from_secs(30);
const RETRY_STORE_AFTER: Duration = Duration::from_secs(1);

type Responder = oneshot::Sender<Result<(), Refusal>>;

pub struct PostedRequest {
    pub request: Request,
    /// Set for a prompt whose id the client chose, as that may be a retry.
    pub may_repeat: bool,
    pub reply: Responder,
}

/// What every owner needs in order to carry out effects.
pub struct Services {
    pub store: Store,
    pub repos: Arc<CheckpointRepos>,
    pub rules: Rules,
    pub runs: Arc<Runs>,
}

pub struct Owner {
    services: Arc<Services>,
    closing: CancellationToken,
    id: String,
    place: SessionLocation,
    machine: Machine,
    mailbox: UnboundedReceiver<PostedRequest>,
    live: Option<LiveRun>,
    /// The checkpoint and the verdicts that are under way. Each ends as an input for the machine.
    work: JoinSet<Input>,
    timer: Option<(Timer, Instant)>,
    /// The agent's reports that the machine has not had yet. They wait here while it is judging.
    reports: VecDeque<RunReport>,
    /// The requests that came while the machine was judging, and that depend on the verdicts.
    postponed: VecDeque<PostedRequest>,
    /// The reply to the request that asked for the verdicts. It is sent once they have taken effect.
    reply_after_verdicts: Option<Responder>,
}

impl Owner {
    pub fn new(
        services: Arc<Services>,
        closing: CancellationToken,
        id: String,
        saved: SavedSession,
        mailbox: UnboundedReceiver<PostedRequest>,
    ) -> Self {
        let (place, machine) = (saved.place.clone(), Machine::restore(saved));
        let (live, work, timer, reports, postponed, reply_after_verdicts) = Default::default();
        Self {
            services,
            closing,
            id,
            place,
            machine,
            mailbox,
            live,
            work,
            timer,
            reports,
            postponed,
            reply_after_verdicts,
        }
    }

    /// Ends once nothing is running and `release` has removed the empty mailbox, so a sleeping session costs nothing.
    pub async fn run(mut self, release: impl Fn(&UnboundedReceiver<PostedRequest>) -> bool) {
        let mut has_shut_down = false;
        loop {
            self.catch_up().await;
            if self.live.is_none() && self.work.is_empty() && release(&self.mailbox) {
                return;
            }
            let deadline = self.timer.as_ref().map(|(_, deadline)| *deadline);
            let input = tokio::select! {
                biased;
                () = self.closing.cancelled(), if !has_shut_down => {
                    has_shut_down = true;
                    Some(Input::Shutdown)
                }
                Some(posted) = self.mailbox.recv() => {
                    self.serve(posted).await;
                    None
                }
                Some(done) = self.work.join_next() => done.ok(),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    self.timer.take().map(|(timer, _)| Input::Expired(timer))
                }
                // While we don't read, the agent's pipe fills up and makes it wait.
                eviction = read(&mut self.live, &mut self.reports), if !self.machine.is_judging() => eviction,
            };
            if input.is_some() {
                self.handle(input).await;
            }
        }
    }

    /// Feeds the machine what has been waiting, until all is done or it needs more verdicts.
    async fn catch_up(&mut self) {
        while !self.machine.is_judging() {
            if !self.reports.is_empty() {
                self.handle(None).await;
            } else if let Some(posted) = self.postponed.pop_front() {
                self.serve(posted).await;
            } else {
                return;
            }
        }
    }

    async fn serve(&mut self, posted: PostedRequest) {
        if self.machine.must_postpone(&posted.request) {
            return self.postponed.push_back(posted);
        }
        // With no pending approval the request is skipped, so that it doesn't restart the idle timer.
        if matches!(posted.request, Request::Reconsider) && !self.machine.has_approvals() {
            return drop(posted.reply.send(Ok(())));
        }
        let was_judging = self.machine.is_judging();
        match self.try_request(posted.request, posted.may_repeat).await {
            Ok(()) if self.machine.is_judging() && !was_judging => self.reply_after_verdicts = Some(posted.reply),
            outcome => drop(posted.reply.send(outcome)),
        }
    }

    /// The request runs on a copy of the machine, so that one that can't be stored leaves the machine unchanged.
    async fn try_request(&mut self, request: Request, may_repeat: bool) -> Result<(), Refusal> {
        let Services { store, rules, .. } = &*self.services;
        if let (Request::Prompt(prompt), true) = (&request, may_repeat)
            && store.read_inline(|db| sessions::has_prompt(db, &self.id, &prompt.prompt_id))?
        {
            return Ok(());
        }
        let mut machine = self.machine.clone();
        if matches!(request, Request::Prompt(_) | Request::Continue | Request::Answer { .. } | Request::EditQueue(_)) {
            machine.is_in_git = self.is_in_git();
        }
        let (facts, actions) = split(machine.request(request)?);
        for action in &actions {
            // The rules must be in force before the agent gets the answer and asks the next thing.
            if let Effect::SaveRules { rules: new, by } = action {
                rules.save(new, by).await?;
            }
        }
        if !facts.is_empty() {
            store.append(&self.id, facts).await?;
        }
        self.machine = machine;
        self.perform(actions);
        Ok(())
    }

    /// Feeds the machine `input`, and then as many of the waiting reports as it takes. One commit stores the results.
    async fn handle(&mut self, input: Option<Input>) {
        let ends_judging = matches!(input, Some(Input::Judged(_)));
        let mut effects = input.map(|input| self.step(input)).unwrap_or_default();
        while let Some(report) = self.reports.pop_front_if(|_| !self.machine.is_judging()) {
            self.live.take_if(|_| matches!(report, RunReport::Exited { .. }));
            effects.extend(self.step(Input::Agent(report)));
        }
        let (facts, actions) = split(effects);
        // Unlike a request, an input can't be refused, so we retry until its facts are stored.
        while !facts.is_empty()
            && let Err(error) = self.services.store.append(&self.id, facts.clone()).await
            && !self.closing.is_cancelled()
        {
            let refusal = Refusal::from(error);
            let waiting = self.postponed.drain(..).map(|it| it.reply).chain(self.reply_after_verdicts.take());
            waiting.for_each(|reply| drop(reply.send(Err(refusal.clone()))));
            tokio::select! {
                () = sleep(RETRY_STORE_AFTER) => {}
                Some(posted) = self.mailbox.recv() => drop(posted.reply.send(Err(refusal))),
            }
        }
        self.perform(actions);
        if let Some(reply) = self.reply_after_verdicts.take_if(|_| ends_judging) {
            let _ = reply.send(Ok(()));
        }
    }

    fn step(&mut self, input: Input) -> Vec<Effect> {
        // An update never starts a turn, so it skips the check for git, which reads the disk.
        if self.machine.has_prompt_to_send() && !matches!(input, Input::Agent(RunReport::Update(_))) {
            self.machine.is_in_git = self.is_in_git();
        }
        self.machine.handle(input)
    }

    /// A folder that is gone counts too. Its checkpoint then fails, and that tells the user.
    fn is_in_git(&self) -> bool {
        let cwd = Path::new(&self.place.cwd);
        workspace::root_of(cwd).is_some() || !cwd.is_dir()
    }

    fn perform(&mut self, actions: Vec<Effect>) {
        let tokens = self.live.iter().flat_map(|live| &live.tokens);
        tokens.for_each(|token| *token.token_session.mode.lock() = self.machine.permission_mode());
        for action in actions {
            let (services, id) = (self.services.clone(), self.id.clone());
            match action {
                Effect::Start(memory) => match services.runs.start(&id, &self.place, memory) {
                    Ok(live) => self.live = Some(live),
                    Err(failure) => self.reports.push_back(RunReport::Exited { failure: Some(failure) }),
                },
                Effect::Agent(command) => {
                    if let Some(live) = &self.live {
                        live.run.send(command);
                    }
                }
                Effect::Checkpoint { since } => {
                    let taking = tokio::spawn(async move {
                        checkpoints::take(&services.store, &services.repos, &id, since.as_deref()).await
                    });
                    self.work
                        .spawn(async { Input::Checkpointed(taking.await.unwrap_or_else(|it| Err(it.to_string()))) });
                }
                Effect::Judge(calls) => {
                    let tokens = self.live.iter().flat_map(|live| &live.tokens);
                    let servers =
                        Vec::from_iter(tokens.map(|token| (token.server.clone(), token.token_session.clone())));
                    let place = self.place.clone();
                    // Judging runs SQL, walks folders and parses shell lines, which would hold up every session.
                    let judging = spawn_blocking(move || {
                        calls.iter().map(|call| services.rules.judge(&id, &place, &servers, call)).collect()
                    });
                    self.work.spawn(async { Input::Judged(judging.await.unwrap_or_default()) });
                }
                Effect::Log(_) | Effect::SaveRules { .. } => {}
            }
        }
        self.set_timer();
    }

    fn set_timer(&mut self) {
        let running = self.timer.take();
        let Some(LiveRun { limits, slot, .. }) = &self.live else { return };
        let (wanted, now) = (self.machine.timer(), Instant::now());
        slot.set(match wanted {
            _ if self.machine.is_leaving() => SlotState::Leaving,
            Some(Timer::Idle) => SlotState::IdleSince(now.into_std()),
            _ => SlotState::Busy,
        });
        self.timer = wanted.map(|timer| match (&timer, running) {
            (Timer::Cancel(_), Some((running, deadline))) if running == timer => (timer, deadline),
            (Timer::Cancel(_), _) => (timer, now + limits.cancel),
            // Any input at all, such as an update between turns, starts the idle time again.
            (Timer::Idle, _) => (timer, now + limits.idle),
            (Timer::KeptAwake, _) => (timer, now + limits.idle.min(CHECK_COMMANDS_EVERY)),
        });
    }
}

/// Waits for the agent, and takes all that it has reported, so that a flood costs few commits. Returns an input
/// instead if the agent should go to sleep to free its slot.
async fn read(live: &mut Option<LiveRun>, reports: &mut VecDeque<RunReport>) -> Option<Input> {
    let Some(LiveRun { run, slot, .. }) = live else { return pending().await };
    let mut batches = Vec::new();
    tokio::select! {
        count = run.reports.recv_many(&mut batches, usize::MAX) => if count == 0 {
            let message = "Longleash lost track of the agent. This is a bug in Longleash.";
            batches.push(vec![RunReport::Exited { failure: Some(NoticeCode::AgentExited.saying(message)) }]);
        },
        () = slot.evicted() => return Some(Input::Expired(Timer::Idle)),
    }
    reports.extend(batches.into_iter().flatten());
    None
}

/// Separates the facts to store from the effects to carry out afterwards.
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
