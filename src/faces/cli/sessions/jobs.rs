//! `longleash check`, `longleash exec` and `longleash jobs`.

use std::io::Write;

use anyhow::{Result, bail, ensure};

use crate::base::daemon_log::log;
use crate::base::random;
use crate::base::text::{clip, one_line, printable, shell_line, word};
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::cli::pick;
use crate::faces::client::{Client, segment};
use crate::faces::http::jobs::{JobList, JobRequest, JobWording};
use crate::faces::http::prompts::Accepted;
use crate::model::event::{JobKind, JobState};
use crate::platform;
use crate::session::jobs::CheckState;
use crate::store::jobs::{Job, JobOutput};
use crate::store::sessions::Session;

#[derive(clap::Args)]
pub struct WhichSession {
    /// The session's id, or the start of it [default: the latest in this folder, or else the latest]
    session: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The session's id, or the start of it
    session: String,
    /// A program and its arguments, or one shell line in quotes
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    which: WhichSession,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a job's output, and follow it while it runs
    Show(WhichJob),
    /// Stop a job
    Stop(WhichJob),
    /// Send the end of a job's output to the agent
    Send(WhichJob),
    /// Run the worktree's setup again
    Retry(WhichSession),
    /// Go on although the worktree's setup has not passed
    Skip(WhichSession),
}

#[derive(clap::Args)]
struct WhichJob {
    /// The session's id, or the start of it
    session: String,
    /// The job's id, or the start of it [default: the latest]
    job: Option<String>,
}

pub async fn check(client: &Client, which: WhichSession) -> Result<()> {
    run_to_end(client, &which, JobKind::Check).await
}

/// Exits with the command's own exit code.
pub async fn exec(client: &Client, ExecArgs { session, command }: ExecArgs) -> Result<()> {
    client.ensure_daemon().await?;
    let line = if let [line] = &command[..] { line.clone() } else { shell_line(command.iter().map(String::as_str)) };
    let session = super::find(client, &session).await?.id;
    let job = start(client, &session, JobKind::Command, Some(line)).await?;
    match follow_or_stop(client, &session, job, output::write).await? {
        Job { exit_code: Some(code), .. } => std::process::exit(code),
        job => bail!("{}.", describe(&job)),
    }
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    match args.command {
        None => {
            let session = args.which.find(client).await?.id;
            // This compares the files, so that the list says rightly whether the check is stale.
            client.without_timeout().get::<CheckState>(&format!("/v1/sessions/{session}/check")).await?;
            args.which.format.show(&list(client, &session).await?, |list| table(&list.jobs))
        }
        Some(Command::Show(which)) => {
            let (session, job) = which.find(client).await?;
            follow(client, &session, job).await.map(|job| log(format_args!("{}.", describe(&job))))
        }
        Some(Command::Stop(which)) => {
            let (session, job) = which.find(client).await?;
            client.post::<()>(&format!("{}/stop", path(&session, &job)), &()).await?;
            output::line(&format!("{}.", describe(&client.get::<JobOutput>(&path(&session, &job)).await?.job)))
        }
        Some(Command::Send(which)) => {
            let (session, job) = which.find(client).await?;
            send(client, &session, &job).await?;
            output::line(&format!("Sent to the agent. `longleash attach {}` shows its answer.", short(&session)))
        }
        Some(Command::Retry(which)) => run_to_end(client, &which, JobKind::Setup).await,
        Some(Command::Skip(which)) => {
            let Session { id, setup, .. } = which.find(client).await?;
            ensure!(setup.is_some(), "Session {} is not waiting for a setup.", short(&id));
            client.delete(&format!("/v1/sessions/{id}/setup")).await?;
            which.format.show(&serde_json::json!({"session": id}), |_| "Going on without the setup.".into())
        }
    }
}

impl WhichSession {
    async fn find(&self, client: &Client) -> Result<Session> {
        client.ensure_daemon().await?;
        match if self.session.is_none() { super::latest_here(client).await? } else { None } {
            Some(session) => Ok(session),
            None => super::named_or_latest(client, self.session.as_deref()).await,
        }
    }
}

impl WhichJob {
    async fn find(self, client: &Client) -> Result<(String, Job)> {
        let session = super::find(client, &self.session).await?.id;
        let jobs = list(client, &session).await?.jobs;
        let job = match self.job {
            Some(start) => pick("job", &start, jobs, |job| &job.id)?,
            None => jobs.into_iter().next().ok_or_else(|| anyhow::anyhow!("This session has had no job."))?,
        };
        Ok((session, job))
    }
}

async fn run_to_end(client: &Client, which: &WhichSession, kind: JobKind) -> Result<()> {
    let session = which.find(client).await?.id;
    let job = start(client, &session, kind, None).await?;
    let job = follow_or_stop(client, &session, job, if which.format.json { to_stderr } else { output::write }).await?;
    if which.format.json || job.state == JobState::Passed {
        which.format.show(&job, |job| format!("{}.", describe(job)))?;
    }
    match (job.state, kind) {
        (JobState::Passed, _) => Ok(()),
        (_, JobKind::Setup) => bail!("{}. {}", describe(&job), setup_advice(&session)),
        _ => bail!("{}. `longleash jobs send {}` hands its output to the agent.", describe(&job), short(&session)),
    }
}

/// Shows the output of the setup that a session's prompts wait for. Fails if it doesn't pass.
pub async fn await_setup(client: &Client, session: &Session) -> Result<()> {
    let Some(setup) = session.setup.clone() else { return Ok(()) };
    log(format_args!("Setting the worktree up. {}", one_line(&setup.command)));
    let setup = follow_to(client, &session.id, setup, to_stderr).await?;
    ensure!(setup.state == JobState::Passed, "{}. {}", describe(&setup), setup_advice(&session.id));
    Ok(())
}

pub fn setup_advice(session: &str) -> String {
    let name = short(session);
    format!("`longleash jobs retry {name}` runs it again, and `longleash jobs skip {name}` goes on without it.")
}

pub async fn start(client: &Client, session: &str, kind: JobKind, command: Option<String>) -> Result<Job> {
    let request = JobRequest { kind, command, id: Some(random::id()) };
    client.retrying().without_timeout().post(&format!("/v1/sessions/{session}/jobs"), &request).await
}

pub async fn send(client: &Client, session: &str, job: &Job) -> Result<()> {
    client.post::<Accepted>(&format!("{}/send", path(session, job)), &JobWording::default()).await.map(drop)
}

/// Prints a job's output as it comes, and returns the job once it has ended.
pub async fn follow(client: &Client, session: &str, job: Job) -> Result<Job> {
    follow_to(client, session, job, output::write).await
}

/// Ctrl-C stops the job, as it would stop a program in this terminal.
async fn follow_or_stop(client: &Client, session: &str, job: Job, print: fn(&str) -> Result<()>) -> Result<Job> {
    let (interrupted, stop) = (platform::shutdown_signal()?, format!("{}/stop", path(session, &job)));
    let stopping = async {
        interrupted.await;
        client.post::<()>(&stop, &()).await?;
        std::future::pending().await
    };
    tokio::select! {
        ended = follow_to(client, session, job, print) => ended,
        failed = stopping => failed,
    }
}

async fn follow_to(client: &Client, session: &str, job: Job, print: fn(&str) -> Result<()>) -> Result<Job> {
    let (client, path, mut after) = (client.retrying(), path(session, &job), 0);
    loop {
        let JobOutput { job, output, from, next } = client.get(&format!("{path}?after={after}&wait=true")).await?;
        if from > after {
            log(format_args!("{} bytes of output are left out here.", from - after));
        }
        print(&printable(&output))?;
        if job.state != JobState::Running {
            return Ok(job);
        }
        after = next;
    }
}

fn to_stderr(text: &str) -> Result<()> {
    Ok(std::io::stderr().write_all(text.as_bytes())?)
}

async fn list(client: &Client, session: &str) -> Result<JobList> {
    client.get(&format!("/v1/sessions/{session}/jobs")).await
}

fn path(session: &str, job: &Job) -> String {
    format!("/v1/sessions/{session}/jobs/{}", segment(&job.id))
}

pub fn describe(job: &Job) -> String {
    let stale = if job.stale { ", and the files have changed since it began" } else { "" };
    format!("{}{stale}", job.state.sentence(job.kind, job.exit_code))
}

/// The check's result for a listing, such as `passed` or `failed, stale`.
pub fn state_of(job: &Job) -> String {
    format!("{}{}", word(job.state).replace('_', " "), if job.stale { ", stale" } else { "" })
}

fn table(jobs: &[Job]) -> String {
    let row = |it: &Job| {
        [short(&it.id), word(it.kind), state_of(it), ago(it.started_at), it.by.clone(), clip(&it.command, 50)]
    };
    match jobs.is_empty() {
        true => "This session has had no setup, check or command.".into(),
        false => output::table(["ID", "KIND", "STATE", "STARTED", "BY", "COMMAND"], jobs.iter().map(row)),
    }
}
