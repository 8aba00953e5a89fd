//! Following each job in its host until its end is on record, and taking over the jobs of an earlier daemon.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::plan::{JobPlan, SessionProject};
use crate::agent::host::{HostLink, Hosts, LinkTask, NumberedReport};
use crate::agent::{RunCommand, RunReport};
use crate::base::phrase::ToPhrase;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::fingerprint;
use crate::config::Config;
use crate::model::event::{Fact, JobEnd, JobKind, JobState, Leash, NoticeCode};
use crate::platform::Socket;
use crate::process::{Launcher, Ledger};
use crate::session::fencing;
use crate::session::leash::blocks;
use crate::session::machine::Request;
use crate::session::mailboxes::Mailboxes;
use crate::store::jobs::{self, OutputPiece, UnfinishedJob};
use crate::store::{MustSurvive, Store, sessions};
use crate::workspace::CheckpointRepos;

const RETRY_STORE_AFTER: Duration = Duration::from_secs(1);
/// A job is only ever sent these two commands, so their numbers need no record.
const STOPPING: [(u64, RunCommand); 2] = [(1, RunCommand::Cancel), (2, RunCommand::Stop)];

pub struct JobRunner {
    pub(super) store: Store,
    pub(super) config: Arc<Config>,
    pub(super) repos: Arc<CheckpointRepos>,
    pub(super) launcher: Arc<Launcher>,
    hosts: Hosts,
    running: Mutex<Vec<RunningJob>>,
    /// Notified when any job has new output, or has ended.
    pub(super) news: watch::Sender<()>,
    /// Cancelled when the daemon stops. Each job is left to its host, which a shutdown then ends.
    pub closing: CancellationToken,
}

#[derive(Clone)]
pub(super) struct RunningJob {
    pub session: String,
    pub id: String,
    pub kind: JobKind,
    stopping: CancellationToken,
    pub ended: CancellationToken,
}

/// A place in the list of running jobs. It is taken before the job is logged, so that whatever stops a session's jobs
/// can't miss one.
pub struct JobTicket {
    runner: Arc<JobRunner>,
    job: RunningJob,
}

impl Drop for JobTicket {
    fn drop(&mut self) {
        self.runner.running.lock().retain(|it| it.ended != self.job.ended);
        self.job.ended.cancel();
        self.runner.news.send_replace(());
    }
}

/// The id of the run in which a host holds this job.
pub fn run_of(session: &str, job: &str) -> String {
    fingerprint(format!("{session} {job}"))
}

impl JobRunner {
    pub fn new(
        store: Store,
        config: Arc<Config>,
        repos: Arc<CheckpointRepos>,
        launcher: Arc<Launcher>,
        hosts: Hosts,
    ) -> Arc<Self> {
        let (running, news, closing) = Default::default();
        Arc::new(Self { store, config, repos, launcher, hosts, running, news, closing })
    }

    pub fn ticket(self: &Arc<Self>, session: &str, id: &str, kind: JobKind) -> JobTicket {
        let (stopping, ended) = Default::default();
        let job = RunningJob { session: session.into(), id: id.into(), kind, stopping, ended };
        self.running.lock().push(job.clone());
        JobTicket { runner: self.clone(), job }
    }

    /// The session's running jobs, oldest first.
    pub(super) fn running_in(&self, session: &str) -> Vec<RunningJob> {
        self.running.lock().iter().filter(|job| job.session == session).cloned().collect()
    }

    /// Returns once the end of each is on record.
    pub async fn stop_all(&self, session: &str) {
        join_all(self.running_in(session).iter().map(RunningJob::stop)).await;
    }

    /// Returns once the project closes something that is now open in the session's fence.
    async fn until_fence_narrows(&self, session: &str) {
        let place = self.store.read_inline(|db| sessions::place(db, session)).ok().flatten();
        let Some(place) = place.filter(|place| place.leash == Leash::Long) else { return pending().await };
        let openings = || SessionProject::of(&self.config.current(), &place).settings.openings();
        let (mut changes, opened) = (self.config.changed.subscribe(), openings());
        while changes.changed().await.is_ok() && openings().covers(&opened) {}
    }
}

impl RunningJob {
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.ended.cancelled().await;
    }
}

impl JobTicket {
    /// Runs a job whose start is on record. A setup's end is told to its session through `mailboxes`.
    pub fn start(self, plan: JobPlan, mailboxes: Option<Mailboxes>) {
        self.go_on(Some(plan), None, mailboxes);
    }

    /// Attaches to the host of an earlier daemon's job. If that daemon ended before it started one, `plan` is run.
    pub(super) fn take_over(self, stored: UnfinishedJob, plan: Option<JobPlan>, mailboxes: Mailboxes) {
        self.go_on(plan.filter(|_| stored.host.is_none()), Some(stored), Some(mailboxes));
    }

    fn go_on(self, plan: Option<JobPlan>, stored: Option<UnfinishedJob>, mailboxes: Option<Mailboxes>) {
        let (runner, job) = (self.runner.clone(), self.job.clone());
        let (hosts, run) = (runner.hosts.clone(), run_of(&job.session, &job.id));
        let link = HostLink::spawn(hosts, Arc::new(runner.store.clone()), run, async move |mut task| {
            let mut socket = None;
            if let Some(stored) = stored {
                socket = runner.hosts.attach(&task.run, stored.handled, STOPPING.len() as u64).await;
                (task.received, task.host) = (stored.handled, stored.host.filter(|_| socket.is_some()));
            }
            if let Some(plan) = plan.filter(|_| socket.is_none() && !runner.hosts.has_remains(&task.run)) {
                match start_host(&runner, &job, plan, &mut task).await {
                    Ok(started) => socket = started,
                    Err(error) => return task.exit(Some(NoticeCode::StartFailed.saying(error.to_phrase()))).await,
                }
            }
            task.follow(socket, drop).await
        });
        let closing = self.runner.closing.clone();
        tokio::spawn(async move { closing.run_until_cancelled(self.follow(link, mailboxes)).await });
    }

    async fn follow(self, mut link: HostLink, mailboxes: Option<Mailboxes>) {
        let (mut reported, mut is_stopping, mut has_exited) = (None, false, false);
        let mut stopping =
            pin!(self.job.stopping.run_until_cancelled(self.runner.until_fence_narrows(&self.job.session)));
        while !has_exited {
            let reports = tokio::select! {
                _ = &mut stopping, if !is_stopping => {
                    is_stopping = true;
                    STOPPING.into_iter().for_each(|(number, command)| link.send(number, command));
                    continue;
                }
                reports = link.read() => reports,
            };
            for NumberedReport { number, report, .. } in reports {
                match report {
                    RunReport::JobOutput { dropped, text } => {
                        self.keep(OutputPiece { number, dropped, text }).await;
                        link.acknowledge(number);
                    }
                    RunReport::JobEnded { state, exit_code } => reported = Some((state, exit_code)),
                    RunReport::Exited { failure } => {
                        has_exited = true;
                        if let Some(failure) = failure.filter(|it| it.code == NoticeCode::StartFailed) {
                            let text = format!("Can't start a host process: {}\n", failure.message);
                            self.keep(OutputPiece { number, dropped: 0, text }).await;
                            reported = Some((JobState::Failed, None));
                        }
                    }
                    _ => {}
                }
            }
        }
        let unreported = (if is_stopping { JobState::Stopped } else { JobState::Interrupted }, None);
        let (state, exit_code) = reported.unwrap_or(unreported);
        if state == JobState::Failed {
            let JobRunner { store, launcher, config, .. } = &*self.runner;
            blocks::look_in_job(store, launcher, &config.current(), &self.job.session, &self.job.id).await;
        }
        let end = JobEnd { job_id: self.job.id.clone(), kind: self.job.kind, state, exit_code };
        until_stored(|| self.log_end(end.clone(), mailboxes.as_ref())).await;
        self.runner.news.send_replace(());
        link.finish().await;
    }

    async fn keep(&self, piece: OutputPiece) {
        let storing = || async {
            let (RunningJob { session, id, .. }, piece) = (self.job.clone(), piece.clone());
            let writing =
                self.runner.store.write(MustSurvive::Kill, move |batch| jobs::add_output(batch, &session, &id, &piece));
            Ok(writing.await?)
        };
        until_stored(storing).await;
        self.runner.news.send_replace(());
    }

    async fn log_end(&self, end: JobEnd, mailboxes: Option<&Mailboxes>) -> Result<(), Refusal> {
        let (runner, RunningJob { session, id, kind, .. }) = (&self.runner, &self.job);
        let check = match kind {
            JobKind::Check => (end.state != JobState::Stopped).then(|| id.clone()),
            // A command or a setup may have changed the files that the latest check ran on.
            _ => runner.store.read_inline(|db| jobs::latest_check(db, session))?.map(|check| check.id),
        };
        let compared = if let Some(check) = check { runner.compare(session, &check).await? } else { None };
        if let (JobKind::Setup, Some(mailboxes)) = (kind, mailboxes) {
            if let Some(compared) = compared {
                runner.store.append(session, [compared].into()).await?;
            }
            return mailboxes.post(session, Request::EndSetup(end), false).await;
        }
        Ok(runner.store.append(session, compared.into_iter().chain([Fact::JobEnded(end)]).collect()).await?)
    }
}

/// Returns `None` if the job was stopped before it began.
async fn start_host(
    runner: &JobRunner,
    job: &RunningJob,
    plan: JobPlan,
    task: &mut LinkTask,
) -> anyhow::Result<Option<Socket>> {
    if job.kind == JobKind::Check {
        // Two checks in one folder would disturb each other, and only the newer one's result is of use.
        let older = runner.running_in(&job.session).into_iter().take_while(|it| it.id != job.id);
        join_all(Vec::from_iter(older.filter(|it| it.kind == JobKind::Check)).iter().map(RunningJob::stop)).await;
        runner.note_files(&job.session, &job.id).await?;
    }
    let settings = runner.config.current();
    let place = runner.store.read_inline(|db| sessions::place(db, &job.session))?.context("The session is gone")?;
    let mut fence = fencing::of_session(&runner.launcher, &settings, &job.session, &place).await?;
    fence.iter_mut().flat_map(|fence| &mut fence.network).for_each(|network| network.job = Some(job.id.clone()));
    let spec = plan.into_spec(task.run.clone(), &settings, fence).await;
    if job.stopping.is_cancelled() {
        return Ok(None);
    }
    runner.store.remember(&task.run, None).await?;
    let (socket, pid) =
        runner.hosts.start_job(spec, &runner.launcher.own_program, settings.limits.without_daemon).await?;
    let RunningJob { session, id, .. } = job.clone();
    // The host runs now, so it must be followed even if this write fails.
    let _ = runner.store.write(MustSurvive::Kill, move |batch| jobs::set_host(batch, &session, &id, pid)).await;
    task.host = Some(pid);
    Ok(Some(socket))
}

/// What a job has done can't be refused, so a write that fails, as on a full disk, is tried again.
async fn until_stored<F: Future<Output = Result<(), Refusal>>>(write: impl Fn() -> F) {
    while write().await.is_err_and(|refusal| refusal.code != Code::NotFound) {
        sleep(RETRY_STORE_AFTER).await;
    }
}
