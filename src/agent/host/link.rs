//! The daemon's end of its connection to a host.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::wire::{self, Frame, Order};
use super::{END_WITHIN, Hosts, is_terminal_run, lost_track, remains_beside};
use crate::agent::{RunCommand, RunReport};
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{Notice, NoticeCode};
use crate::platform::{self, ProcessIdentity, Socket};
use crate::process::{Family, Ledger, TraceLine};
use crate::rpc::lines::LineReader;

/// Each acknowledgement wakes the host, so one is sent only when it frees this much of the host's memory.
const ACKNOWLEDGE_BYTES: usize = 32 << 10;
const EXIT_WITHIN: Duration = Duration::from_secs(1);

pub struct NumberedReport {
    /// The number of its frame.
    pub number: u64,
    /// The number of the last command that the host had had by then.
    pub heard: u64,
    pub report: RunReport,
    bytes: usize,
}

/// A session's handle on its host. Dropping it leaves the host running, for the next daemon.
pub struct HostLink {
    orders: mpsc::UnboundedSender<Order<RunCommand>>,
    reports: mpsc::Receiver<Vec<NumberedReport>>,
    unacknowledged_bytes: usize,
    stopping: CancellationToken,
    on_record: oneshot::Sender<()>,
    task: AbortOnDropHandle<()>,
}

/// What the task behind a [`HostLink`] works with.
pub struct LinkTask {
    pub run: String,
    /// Cancelled once the run has been told to stop.
    pub stopping: CancellationToken,
    /// The number of the last frame that was passed on.
    pub received: u64,
    /// The agent's process, if it is known.
    pub agent: Option<ProcessIdentity>,
    /// The host's process id, if it is known.
    pub host: Option<u32>,
    hosts: Hosts,
    ledger: Arc<dyn Ledger>,
    orders: Option<mpsc::UnboundedReceiver<Order<RunCommand>>>,
    reports: mpsc::Sender<Vec<NumberedReport>>,
    on_record: oneshot::Receiver<()>,
}

/// The last report of a run, which is held back until its trace has been kept.
struct LastReport {
    failure: Option<Notice>,
    trace: Vec<TraceLine>,
}

impl HostLink {
    /// `work` finds or starts the host, and must end by calling [`LinkTask::follow`] or [`LinkTask::exit`].
    pub fn spawn<F>(hosts: Hosts, ledger: Arc<dyn Ledger>, run: String, work: impl FnOnce(LinkTask) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let ((orders, ordered), (reporter, reports)) = (mpsc::unbounded_channel(), mpsc::channel(4));
        let (stopping, (on_record, recorded)) = (CancellationToken::new(), oneshot::channel());
        let task = tokio::spawn(work(LinkTask {
            run,
            stopping: stopping.clone(),
            received: 0,
            agent: None,
            host: None,
            hosts,
            ledger,
            orders: Some(ordered),
            reports: reporter,
            on_record: recorded,
        }));
        Self { orders, reports, unacknowledged_bytes: 0, stopping, on_record, task: AbortOnDropHandle::new(task) }
    }

    pub fn send(&self, number: u64, command: RunCommand) {
        if command == RunCommand::Stop {
            self.stopping.cancel();
        }
        let _ = self.orders.send(Order::Command { number, command });
    }

    /// Waits for reports, and takes all that have come, so that a flood costs few commits. Cancel-safe.
    pub async fn read(&mut self) -> Vec<NumberedReport> {
        let mut batches = Vec::new();
        if self.reports.recv_many(&mut batches, usize::MAX).await == 0 {
            return vec![NumberedReport::local(lost_track())];
        }
        let reports = Vec::from_iter(batches.into_iter().flatten());
        self.unacknowledged_bytes += reports.iter().map(|report| report.bytes).sum::<usize>();
        reports
    }

    /// Says that the reports up to this number are on record.
    pub fn acknowledge(&mut self, handled: u64) {
        if self.unacknowledged_bytes >= ACKNOWLEDGE_BYTES {
            self.unacknowledged_bytes = 0;
            let _ = self.orders.send(Order::Handled(handled));
        }
    }

    /// Says that the last report is on record, and waits until nothing is left of the host.
    pub async fn finish(self) {
        let _ = (self.orders.send(Order::Handled(u64::MAX)), self.on_record.send(()));
        let _ = self.task.await;
    }
}

impl NumberedReport {
    /// A report that no host has made.
    pub fn local(report: RunReport) -> Self {
        Self { number: 0, heard: 0, report, bytes: 0 }
    }
}

impl LinkTask {
    pub async fn notify(&self, notice: Notice) {
        let _ = self.reports.send(vec![NumberedReport::local(RunReport::Notice(notice))]).await;
    }

    /// Passes orders and reports along until the run has ended. With no `socket`, the host is known to be gone.
    pub async fn follow(mut self, socket: Option<Socket>, keep_trace: impl FnOnce(Vec<TraceLine>)) {
        let (mut last, mut _writing, was_attached) = (None, None, socket.is_some());
        if let (Some((reader, mut writer)), Some(mut orders)) = (socket.map(Socket::into_split), self.orders.take()) {
            _writing = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                while let Some(order) = orders.recv().await {
                    writer.write_all(&wire::line(&order)?).await?;
                }
                std::io::Result::Ok(())
            })));
            let stopping = self.stopping.clone();
            last = tokio::select! {
                last = self.pass_on(reader) => last,
                // A host that hangs must not hold up a stop or a shutdown.
                () = async { stopping.cancelled().await; sleep(END_WITHIN).await } => None,
            };
        }
        if last.is_none()
            && let Ok(remains) = tokio::fs::File::open(remains_beside(&self.hosts.socket(&self.run))).await
        {
            last = self.pass_on(remains).await;
        }
        let Some(LastReport { failure, trace }) = last else {
            // The agent must have ended before its turn's last checkpoint is taken.
            self.family().end().await;
            let message = match self.received {
                0 => phrase!(
                    host_did_not_start,
                    "The process that should hold the agent (`longleash host`) didn't start. {advice}",
                    advice = restart_if_upgraded()
                ),
                _ => phrase!(
                    host_ended,
                    "The process that held the agent (`longleash host`) was ended, and the agent with it."
                ),
            };
            // Closing a terminal is no failure, however it is done.
            let has_failed = was_attached && !is_terminal_run(&self.run);
            return self.exit(has_failed.then(|| NoticeCode::AgentExited.saying(message))).await;
        };
        keep_trace(trace);
        self.exit(failure).await;
    }

    /// Gives the last report, and clears up once that is on record.
    pub async fn exit(mut self, failure: Option<Notice>) {
        let _ = self.reports.send(vec![NumberedReport::local(RunReport::Exited { failure })]).await;
        if (&mut self.on_record).await.is_err() {
            return;
        }
        // The host exits on being told so. The search below ends one that doesn't, or that is no child of ours.
        if let Some(host) = self.host {
            let _ = timeout(EXIT_WITHIN, tokio::spawn(platform::reap(host))).await;
        }
        self.family().end().await;
        self.hosts.remove(&self.run);
    }

    fn family(&self) -> Family {
        Family::new(self.ledger.clone(), self.run.clone(), self.agent, None)
    }

    /// Returns `None` if the input ends before the run's last report, or lacks a frame.
    async fn pass_on(&mut self, input: impl AsyncRead + Unpin) -> Option<LastReport> {
        let mut lines = LineReader::new(input, usize::MAX);
        loop {
            let mut frames = Vec::new();
            lines.read_batch(|line| frames.extend(line.ok().and_then(|line| decode(&line)))).await?;
            let (mut reports, mut last) = (Vec::new(), None);
            for (Frame { number, heard, report, spawned, trace }, bytes) in frames {
                if number <= self.received {
                    continue;
                }
                self.received = Some(number).filter(|number| *number == self.received + 1)?;
                if spawned.is_some() {
                    self.agent = spawned;
                    let _ = self.ledger.remember(&self.run, spawned).await;
                }
                match report {
                    Some(RunReport::Exited { failure }) => {
                        last = Some(LastReport { failure, trace: trace.unwrap_or_default() })
                    }
                    report => reports.extend(report.map(|report| NumberedReport { number, heard, report, bytes })),
                }
            }
            if !reports.is_empty() {
                self.reports.send(reports).await.ok()?;
            }
            if last.is_some() {
                return last;
            }
        }
    }
}

/// Returns the frame and its size.
fn decode(line: &[u8]) -> Option<(Frame<RunReport>, usize)> {
    let Frame { number, heard, report, spawned, trace } = serde_json::from_slice::<Frame<&RawValue>>(line).ok()?;
    let report = report.map(|json| {
        serde_json::from_str(json.get()).unwrap_or_else(|error| {
            // The error is not quoted, as it may hold any amount of the agent's text.
            let newer = NoticeCode::StdoutNoise.saying(phrase!(
                report_skipped,
                "A report of the agent's host was skipped. {advice}",
                advice = restart_if_upgraded()
            ));
            match error.is_data() {
                _ if trace.is_some() => RunReport::Exited { failure: Some(newer) },
                true => RunReport::Notice(newer),
                false => RunReport::Lost(NoticeCode::LimitReached.saying(phrase!(
                    nested_too_deeply,
                    "A message of the agent's was nested too deeply, and was skipped."
                ))),
            }
        })
    });
    Some((Frame { number, heard, report, spawned, trace }, line.len()))
}

fn restart_if_upgraded() -> Phrase {
    phrase!(restart_if_upgraded, "If you have installed another version of Longleash, run `longleash restart`.")
}
