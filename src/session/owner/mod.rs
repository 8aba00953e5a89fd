//! The one task that owns a session. It feeds the machine, stores what the machine logs, and only then carries out
//! the other effects.

mod effects;
mod history;

use std::collections::VecDeque;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use effects::Outcome;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;
use super::jobs::JobRunner;
use super::leash::blocks;
use super::leash::note::FenceWatch;
use super::machine::{Effect, Input, Machine, Request, Timer};
use super::recovery::Recovered;
use super::rules::Rules;
use super::runs::{LiveRun, Runs};
use crate::agent::RunReport;
use crate::agent::host::NumberedReport;
use crate::base::refusal::Refusal;
use crate::model::event::Leash;
use crate::store::Store;
use crate::store::runs::RunChange;
use crate::store::sessions::{self, SavedSession, SessionLocation};
use crate::workspace::{self, CheckpointRepos};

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
    pub jobs: Arc<JobRunner>,
}

pub struct Owner {
    services: Arc<Services>,
    closing: CancellationToken,
    detaching: CancellationToken,
    id: String,
    place: SessionLocation,
    machine: Machine,
    exchange: Exchange,
    /// The session's row in `runs`, as this owner last stored it. `None` if an earlier daemon stored it.
    row: Option<RunChange>,
    mailbox: UnboundedReceiver<PostedRequest>,
    live: Option<LiveRun>,
    /// The agent ended while no daemon ran. Requests wait until that is on record, so nobody sees it as running.
    is_settling: bool,
    /// The daemon is stopping, and leaves the run to the next one. It always does so with a terminal.
    is_detaching: bool,
    /// The checkpoint and the verdicts that are under way. Each ends as an input for the machine.
    work: JoinSet<Input>,
    timer: Option<(Timer, Instant)>,
    /// The agent's reports that the machine has not had yet. They wait here while it holds them back.
    reports: VecDeque<NumberedReport>,
    /// The requests that came while the machine was judging, and that depend on the verdicts.
    postponed: VecDeque<PostedRequest>,
    /// The reply to the request that asked for the verdicts. It is sent once they have taken effect.
    reply_after_verdicts: Option<Responder>,
    fence_watch: FenceWatch,
}

impl Owner {
    /// Call [`Self::wake`] or [`Self::take_over`] next.
    pub fn new(
        services: Arc<Services>,
        closing: CancellationToken,
        detaching: CancellationToken,
        id: String,
        place: SessionLocation,
        mailbox: UnboundedReceiver<PostedRequest>,
    ) -> Self {
        let (machine, exchange, row, live, is_settling, work, timer, reports, postponed, reply_after_verdicts) =
            Default::default();
        Self {
            services,
            closing,
            detaching,
            id,
            place,
            machine,
            exchange,
            row,
            mailbox,
            live,
            is_settling,
            is_detaching: false,
            work,
            timer,
            reports,
            postponed,
            reply_after_verdicts,
            fence_watch: FenceWatch::default(),
        }
    }

    pub fn wake(self, saved: SavedSession) -> Self {
        Self { machine: Machine::restore(saved), row: Some(RunChange::Asleep), ..self }
    }

    /// Goes on where the last daemon left off.
    pub async fn take_over(mut self, Recovered { machine, exchange, live, has_agent_ended, .. }: Recovered) -> Self {
        self.is_settling = has_agent_ended || exchange.run.is_none();
        (self.machine, self.exchange, self.live) = (machine, exchange, live);
        if self.live.is_none() {
            self.start_run(self.machine.resume_state());
        }
        if let Some(live) = &self.live {
            self.exchange.unheard().for_each(|(number, command)| live.link.send(number, command));
        }
        self.handle(Some(Input::Reattached { has_agent_ended })).await;
        self
    }

    /// Ends once nothing is running and `release` has removed the empty mailbox, so a sleeping session costs nothing.
    pub async fn run(mut self, release: impl Fn(&UnboundedReceiver<PostedRequest>) -> bool) {
        let mut is_closing = false;
        loop {
            self.catch_up().await;
            // A checkpoint is finished first, so that the next daemon's git doesn't run into this one's.
            let is_detaching = self.is_detaching;
            // A job may wait for an approval while there is no agent.
            let is_unused = self.live.is_none() && !self.machine.has_approvals();
            if self.work.is_empty() && (is_detaching || is_unused && release(&self.mailbox)) {
                // Dropping its tokens would revoke them, and the agent goes on using them.
                std::mem::forget(self.live.take().map(|live| live.tokens));
                return;
            }
            self.is_settling &= self.machine.has_agent_ended() || !self.work.is_empty();
            let deadline = self.timer.as_ref().map(|(_, deadline)| *deadline);
            let input = tokio::select! {
                biased;
                () = self.closing.cancelled(), if !is_closing => {
                    is_closing = true;
                    self.is_detaching = self.detaching.is_cancelled() || self.machine.is_at_desk();
                    (!self.is_detaching).then_some(Input::Shutdown)
                }
                Some(posted) = self.mailbox.recv(), if !self.is_settling => {
                    self.serve(posted).await;
                    None
                }
                Some(done) = self.work.join_next() => done.ok(),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    self.timer.take().map(|(timer, _)| Input::Expired(timer))
                }
                // While we don't read, the agent's pipe fills up and makes it wait.
                eviction = read(&mut self.live, &mut self.reports), if !self.machine.holds_reports() && !is_detaching => eviction,
            };
            if input.is_some() {
                self.handle(input).await;
            }
        }
    }

    /// Feeds the machine what has been waiting, until all is done or it needs more verdicts or a checkpoint.
    async fn catch_up(&mut self) {
        while !self.machine.holds_reports() {
            if !self.reports.is_empty() {
                if !self.take_history().await {
                    self.handle(None).await;
                }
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
        if matches!(posted.request, Request::Reconsider) {
            self.look_at_fence();
            let has_server_news = self.look_at_servers();
            // With nothing to do the request is skipped, so that it doesn't restart the idle timer.
            if !self.machine.has_approvals() && !self.machine.is_fence_too_wide && !has_server_news {
                return drop(posted.reply.send(Ok(())));
            }
        }
        let was_judging = self.machine.is_judging();
        match self.try_request(posted.request, posted.may_repeat).await {
            Ok(()) if self.machine.is_judging() && !was_judging => self.reply_after_verdicts = Some(posted.reply),
            outcome => drop(posted.reply.send(outcome)),
        }
    }

    /// The request runs on a copy of the machine, so that one that can't be stored leaves the machine unchanged.
    async fn try_request(&mut self, request: Request, may_repeat: bool) -> Result<(), Refusal> {
        use Request::{Answer, Continue, EditQueue, EndSetup, OpenTerminal, SkipSetup};
        let may_start_turn = request.prompt().is_some()
            || matches!(
                request,
                Continue | Answer { .. } | EditQueue(_) | EndSetup(_) | SkipSetup { .. } | OpenTerminal(_)
            );
        if may_start_turn {
            self.look_around();
        }
        let Services { store, rules, .. } = &*self.services;
        if let (Some(prompt), true) = (request.prompt(), may_repeat)
            && store.read_inline(|db| sessions::has_prompt(db, &self.id, &prompt.prompt_id))?
        {
            return Ok(());
        }
        let (mut machine, mut exchange, mut outcome) =
            (self.machine.clone(), self.exchange.clone(), Outcome::default());
        let effects = machine.request(request)?;
        for effect in &effects {
            // The rules must be in force before the agent gets the answer and asks the next thing.
            if let Effect::SaveRules { rules: new, by } = effect {
                rules.save(new, by).await?;
            }
        }
        outcome.add(effects, &mut exchange);
        self.row = Some(self.commit(&outcome, &machine, &exchange).await?);
        (self.machine, self.exchange) = (machine, exchange);
        self.perform(outcome);
        Ok(())
    }

    /// Feeds the machine `input`, and then as many of the waiting reports as it takes. One commit stores the results.
    async fn handle(&mut self, input: Option<Input>) {
        let (ends_judging, mut outcome, mut ended) =
            (matches!(input, Some(Input::Judged(_))), Outcome::default(), None);
        let is_alone = matches!(input, Some(Input::Recalled(_)));
        input.into_iter().for_each(|input| self.step(input, &mut outcome));
        while let Some(NumberedReport { number, heard, report, .. }) =
            self.reports.pop_front_if(|next| !self.machine.holds_reports() && !is_alone && !history::is_history(next))
        {
            self.exchange.note_report(number, heard);
            if matches!(report, RunReport::Exited { .. }) {
                (ended, self.exchange) = (self.live.take(), Exchange::default());
            }
            self.step(Input::Agent(report), &mut outcome);
        }
        let check = self.services.jobs.check_after_turn(&self.id, &self.place, &mut outcome.facts);
        if self.commit_until_stored(&outcome).await {
            blocks::look_in_calls(&self.services.store, &self.id, &self.place, &outcome.facts);
            check.into_iter().for_each(|(ticket, plan)| ticket.start(plan, None));
            self.live.iter_mut().for_each(|live| live.link.acknowledge(self.exchange.handled));
            if let Some(LiveRun { link, .. }) = ended {
                link.finish().await;
            }
        } else if self.detaching.is_cancelled() || self.machine.is_at_desk() {
            // The next daemon starts from what is stored, so the host must hear of nothing later.
            return (self.live, self.reports, self.work) = Default::default();
        }
        self.perform(outcome);
        if let Some(reply) = self.reply_after_verdicts.take_if(|_| ends_judging) {
            let _ = reply.send(Ok(()));
        }
    }

    /// Unlike a request, an input can't be refused, so we retry. Returns false if the daemon stops first.
    async fn commit_until_stored(&mut self, outcome: &Outcome) -> bool {
        loop {
            let refusal = match self.commit(outcome, &self.machine, &self.exchange).await {
                Ok(row) => {
                    self.row = Some(row);
                    return true;
                }
                Err(_) if self.closing.is_cancelled() => return false,
                Err(error) => Refusal::from(error),
            };
            let waiting = self.postponed.drain(..).map(|it| it.reply).chain(self.reply_after_verdicts.take());
            waiting.for_each(|reply| drop(reply.send(Err(refusal.clone()))));
            tokio::select! {
                () = sleep(RETRY_STORE_AFTER) => {}
                Some(posted) = self.mailbox.recv() => drop(posted.reply.send(Err(refusal))),
            }
        }
    }

    /// Stores the facts together with all that the next daemon would need. Returns the session's row as it is now.
    async fn commit(
        &self,
        outcome: &Outcome,
        machine: &Machine,
        exchange: &Exchange,
    ) -> crate::store::Result<RunChange> {
        let row = exchange.row(machine)?;
        let change = self.row.as_ref().map_or_else(|| Some(row.clone()), |stored| row.after(stored));
        if change.is_some() || !outcome.facts.is_empty() {
            self.services.store.append_in_run(&self.id, outcome.facts.clone(), change).await?;
        }
        Ok(row)
    }

    fn step(&mut self, input: Input, outcome: &mut Outcome) {
        // The check for git reads the disk, so most inputs skip it.
        if self.machine.may_start_turn(&input) {
            self.look_around();
        }
        outcome.add(self.machine.handle(input), &mut self.exchange);
    }

    /// Tells the machine what it must know of the disk and the settings before a turn starts.
    fn look_around(&mut self) {
        // A folder that is gone counts too. Its checkpoint then fails, and that tells the user.
        let cwd = Path::new(&self.place.cwd);
        self.machine.is_in_git = workspace::root_of(cwd).is_some() || !cwd.is_dir();
        self.look_at_fence();
        self.look_at_servers();
    }

    /// Returns whether the machine has learnt anything.
    fn look_at_servers(&mut self) -> bool {
        let changed = self.live.as_ref().map(|live| self.services.runs.changed_servers(live, &self.place));
        self.machine.set_changed_servers(changed.unwrap_or_default())
    }

    fn look_at_fence(&mut self) {
        if self.place.leash == Leash::Long
            && let Some(wanted) = self.fence_watch.news(self.services.rules.settings(), &self.place)
        {
            self.machine.compare_fence(wanted);
        }
    }
}

/// Waits for the agent's reports. Returns an input instead if the agent should go to sleep to free its slot.
async fn read(live: &mut Option<LiveRun>, reports: &mut VecDeque<NumberedReport>) -> Option<Input> {
    let Some(LiveRun { link, slot, .. }) = live else { return pending().await };
    tokio::select! {
        read = link.read() => reports.extend(read),
        () = slot.evicted() => return Some(Input::Expired(Timer::Idle)),
    }
    None
}
