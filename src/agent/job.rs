//! A job as its host runs it: a few programs, one after another, whose output is reported as plain text.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::future::pending;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anstream::adapter::StripBytes;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::{RunCommand, RunReport};
use crate::base::limits::JOB_OUTPUT_BYTES;
use crate::fence::{Fence, enclose_if, prove_if};
use crate::model::event::JobState;
use crate::platform::{self, Pipe};
use crate::process::{ChunkMask, Family, Ledger, MARK, Mask};

const REPORT_EVERY: Duration = Duration::from_millis(100);
/// Every report is written to disk, so a flood is reported less often.
const REPORTED_BYTES_PER_MILLISECOND: usize = 256;
/// How long to go on reading once the job's processes have ended. One that escaped may keep the pipe open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// Everything that is needed to run a job. A host is handed it as JSON, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    /// The id that marks each of its processes.
    pub run: String,
    /// A step that fails makes the job fail, but the later ones still run.
    pub steps: Vec<JobStep>,
    pub env: Vec<(OsString, OsString)>,
    pub mask: Mask,
    pub time_limit: Duration,
    /// Set on a long leash.
    #[serde(default)]
    pub fence: Option<Fence>,
}

#[derive(Serialize, Deserialize)]
pub struct JobStep {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    /// Whether this is Longleash's own work, which a fence would keep from the user's checkout.
    #[serde(default)]
    pub is_unfenced: bool,
}

impl JobStep {
    /// The line reaches the shell in a variable, because any user of the computer can read a command line.
    pub fn shell(line: &str, cwd: PathBuf) -> Self {
        let args = ["-c", r#"eval "unset LONGLEASH_LINE; $LONGLEASH_LINE""#].map(String::from).into();
        Self {
            program: "/bin/sh".into(),
            args,
            cwd,
            env: vec![("LONGLEASH_LINE".into(), line.into())],
            is_unfenced: false,
        }
    }
}

/// `Cancel` stops the job for a person, and `Stop` interrupts it.
pub(super) async fn run(
    spec: JobSpec,
    ledger: Arc<dyn Ledger>,
    commands: mpsc::UnboundedReceiver<RunCommand>,
    reports: mpsc::Sender<Vec<RunReport>>,
) {
    let deadline = Instant::now() + spec.time_limit;
    let output = Output { mask: spec.mask.clone(), ..Output::default() };
    let mut job = RunningJob { ledger, commands, reports, deadline, output };
    let mut ending = (JobState::Passed, Some(0));
    for step in &spec.steps {
        let outcome = job.run_step(&spec, step).await.unwrap_or_else(|error| {
            job.output.push(format!("{error:#}\n").as_bytes());
            (JobState::Failed, None)
        });
        match (ending.0, outcome.0) {
            (JobState::Failed, JobState::Passed) => {
                job.output.push(b"\nThe last step passed, but an earlier one failed. Its error is further up.\n");
            }
            _ => ending = outcome,
        }
        if !matches!(ending.0, JobState::Passed | JobState::Failed) {
            break;
        }
    }
    let (state, exit_code) = ending;
    let last = [job.output.finish(), RunReport::JobEnded { state, exit_code }, RunReport::Exited { failure: None }];
    let _ = job.reports.send(last.into()).await;
}

struct RunningJob {
    ledger: Arc<dyn Ledger>,
    commands: mpsc::UnboundedReceiver<RunCommand>,
    reports: mpsc::Sender<Vec<RunReport>>,
    deadline: Instant,
    output: Output,
}

impl RunningJob {
    async fn run_step(&mut self, spec: &JobSpec, step: &JobStep) -> Result<(JobState, Option<i32>)> {
        let (fence, mut env) =
            (spec.fence.as_ref().filter(|_| !step.is_unfenced), BTreeMap::from_iter(spec.env.clone()));
        fence.iter().for_each(|fence| fence.adapt(&mut env, |_| false));
        let mut command = Command::new(&step.program);
        command.args(&step.args).current_dir(&step.cwd).env_clear().envs(env).envs(step.env.clone());
        command.env("PWD", &step.cwd).env(MARK, &spec.run);
        let (mut command, mut enclosure) = enclose_if(fence, command)?;
        let mut pipe = platform::merge_output(platform::detach(&mut command).stdin(Stdio::null()))?;
        let spawning = Family::spawn(command, &self.ledger, &spec.run).await;
        let (mut child, mut family) = spawning.with_context(|| format!("Can't run it in {}", step.cwd.display()))?;
        prove_if(fence, enclosure.as_mut(), &mut family).await?;
        let streaming = stream(&mut pipe, &mut self.output, &self.reports);
        let ending = tokio::select! {
            status = child.wait() => {
                let status = status?;
                (if status.success() { JobState::Passed } else { JobState::Failed }, status.code())
            }
            command = self.commands.recv() => match command {
                Some(RunCommand::Cancel) => (JobState::Stopped, None),
                _ => (JobState::Interrupted, None),
            },
            () = sleep_until(self.deadline) => (JobState::TimedOut, None),
            () = streaming => unreachable!("streaming never ends"),
        };
        // What a process prints as it ends is often the most useful part, so the pipe is read meanwhile.
        let clearing = async { tokio::join!(family.end(), timeout(DRAIN_TIMEOUT, child.wait())) };
        tokio::select! {
            _ = clearing => {}
            () = stream(&mut pipe, &mut self.output, &self.reports) => {}
        }
        let _ = timeout(DRAIN_TIMEOUT, async { while self.output.read_from(&mut pipe).await {} }).await;
        Ok(ending)
    }
}

/// Reports what comes through the pipe, for ever. The job never waits for its reader: old output is dropped instead.
async fn stream(pipe: &mut Pipe, output: &mut Output, reports: &mpsc::Sender<Vec<RunReport>>) {
    let (mut is_open, mut next_report) = (true, Instant::now());
    loop {
        let has_news = !output.text.is_empty();
        tokio::select! {
            biased;
            Ok(room) = async { sleep_until(next_report).await; reports.reserve().await }, if has_news => {
                let pause = Duration::from_millis((output.text.len() / REPORTED_BYTES_PER_MILLISECOND) as u64);
                next_report = Instant::now() + REPORT_EVERY + pause;
                room.send(vec![output.take()]);
            }
            has_more = output.read_from(pipe), if is_open => is_open = has_more,
            else => pending().await,
        }
    }
}

/// The output that has not been reported yet, without colour codes or secrets.
#[derive(Default)]
struct Output {
    mask: Mask,
    colours: StripBytes,
    secrets: ChunkMask,
    /// The start of a character, or a carriage return, whose meaning depends on the next bytes.
    undecided: Vec<u8>,
    text: String,
    /// How many bytes before `text` were dropped since the last report.
    dropped: u64,
}

impl Output {
    /// Returns false at the end of the pipe. Cancel-safe.
    async fn read_from(&mut self, pipe: &mut Pipe) -> bool {
        let mut buffer = Vec::with_capacity(64 << 10);
        let length = pipe.read_buf(&mut buffer).await.unwrap_or(0);
        self.push(&buffer);
        length > 0
    }

    fn push(&mut self, bytes: &[u8]) {
        self.undecided.extend(self.colours.strip_next(bytes).flatten());
        let unfinished = self.undecided.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let held = unfinished.max(usize::from(self.undecided.ends_with(b"\r")));
        let rest = self.undecided.split_off(self.undecided.len() - held);
        // A progress bar redraws its line after a carriage return. Each state of it gets a line of its own.
        let text = String::from_utf8_lossy(&self.undecided).replace("\r\n", "\n").replace('\r', "\n");
        self.undecided = rest;
        self.text += &self.secrets.push(&self.mask, &text);
        let excess = self.text.ceil_char_boundary(self.text.len().saturating_sub(JOB_OUTPUT_BYTES));
        self.text.drain(..excess);
        self.dropped += excess as u64;
    }

    fn take(&mut self) -> RunReport {
        RunReport::JobOutput { dropped: std::mem::take(&mut self.dropped), text: std::mem::take(&mut self.text) }
    }

    fn finish(&mut self) -> RunReport {
        if !self.undecided.is_empty() {
            self.push(b"\n");
        }
        self.text += &self.secrets.release(&self.mask);
        self.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_reads_the_same_wherever_the_pipe_cuts_it() {
        let printed = "\x1b[31m빨강\x1b[0m\r\n10%\r100%\nsk-0123456789abcdefgh!\r".as_bytes();
        for size in 1..=printed.len() {
            let mut output = Output::default();
            output.mask.add("sk-0123456789abcdefgh");
            printed.chunks(size).for_each(|chunk| output.push(chunk));
            let RunReport::JobOutput { text, dropped: 0 } = output.finish() else { panic!("nothing is dropped") };
            assert_eq!(text, "빨강\n10%\n100%\n[secret]!\n", "in chunks of {size}");
        }
    }
}
