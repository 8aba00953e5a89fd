//! The commands that work on sessions. The small ones are here: `sessions`, `stop`, `trace` and `export`.

pub mod adopt;
pub mod compare;
mod conversation;
pub mod delete;
pub mod diff;
pub mod fenced_git;
pub mod files;
pub mod fill_worktree;
pub mod fork;
pub mod jobs;
pub mod leash;
pub mod move_folder;
pub mod pull_request;
pub mod queue;
mod render;
pub mod resume;
pub mod rewind;
pub mod run;
pub mod search;
pub mod ship;
pub mod tasks;
pub mod terminal;
pub mod undo;
mod when;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::base::text::{clip, printable, word};
use crate::base::{limits, random};
use crate::faces::cli::output::{self, DIM, Format, ago, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::daemon::DaemonInfo;
use crate::faces::http::prompts::NewPrompt;
use crate::faces::http::sessions::TraceList;
use crate::model::event::{Fact, Status};
use crate::platform::is_home_or_above;
use crate::process::{Source, TraceLine};
use crate::store::sessions::{Session, SessionList};

#[derive(clap::Args)]
pub struct ListArgs {
    /// List them all, not only the latest 50 that are not archived
    #[arg(long)]
    all: bool,
    /// List only the sessions of this project, with those in its worktrees. `.` is the current folder.
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct SessionArgs {
    /// The session's id, or the start of it
    pub session: String,
    #[command(flatten)]
    pub format: Format,
}

pub async fn list(client: &Client, args: ListArgs) -> Result<()> {
    client.ensure_daemon().await?;
    let filter = match &args.project {
        Some(folder) => format!("cwd={}&", segment(&project_of(client, folder).await?)),
        None => String::new(),
    };
    let list = match args.all {
        true => SessionList { sessions: matching(client, &format!("{filter}archived=all")).await?, next: None },
        false => client.get(&format!("/v1/sessions?{filter}")).await?,
    };
    let notes = resume::attention_lines(&list.sessions) + &resume::quota_lines(&list.sessions);
    args.format.show(&list, |list| match (list.sessions.is_empty(), list.next) {
        (true, _) if args.project.is_some() => {
            "No sessions in that project. `longleash sessions` lists the others.".into()
        }
        (true, _) => "No sessions. `longleash run demo` starts one.".into(),
        (false, None) => format!("{}\n\n{notes}", table(&list.sessions)),
        (false, Some(_)) => format!("{}\n--all lists the older ones too.\n\n{notes}", table(&list.sessions)),
    })
}

/// A session's worktree stands for its project. A folder that is gone may still have sessions.
async fn project_of(client: &Client, folder: &Path) -> Result<String> {
    let folder = std::path::absolute(folder)?.to_string_lossy().into_owned();
    let there: SessionList = client.get(&format!("/v1/sessions?archived=all&limit=1&cwd={}", segment(&folder))).await?;
    Ok(there.sessions.into_iter().find_map(|it| it.worktree).map_or(folder, |worktree| worktree.project))
}

pub async fn stop(client: &Client, args: SessionArgs) -> Result<()> {
    let session = stop_and_wait(client, &args.session).await?;
    args.format.show(&session, |session| format!("Stopped {}.", short(&session.id)))
}

pub async fn trace(client: &Client, args: SessionArgs) -> Result<()> {
    let trace: TraceList = client.get(&format!("/v1/sessions/{}/trace", find(client, &args.session).await?.id)).await?;
    let line = |line: &TraceLine| {
        let from = match line.from {
            Source::Longleash => "  sent",
            Source::Stdout => "stdout",
            Source::Stderr => "stderr",
        };
        format!("{DIM}{} {from}{DIM:#} {}\n", line.at.strftime("%H:%M:%S%.3fZ"), printable(&line.text))
    };
    args.format.show(&trace, |trace| match trace.lines.is_empty() {
        true => "This daemon has no trace of that session's agent. A prompt starts it.".into(),
        false => trace.lines.iter().map(line).collect(),
    })
}

pub async fn export(client: &Client, session: Option<String>) -> Result<()> {
    client.ensure_daemon().await?;
    let id = named_or_latest(client, session.as_deref()).await?.id;
    output::write(&printable(&client.text(&format!("/v1/sessions/{id}/export")).await?))
}

/// Stops a session, and waits until its agent has exited.
async fn stop_and_wait(client: &Client, session: &str) -> Result<Session> {
    let path = format!("/v1/sessions/{}", find(client, session).await?.id);
    let seq = client.get::<DaemonInfo>("/v1/daemon").await?.seq;
    let before: Session = client.get(&path).await?;
    client.post::<()>(&format!("{path}/stop"), &()).await?;
    let is_gone = |status| matches!(status, Status::Asleep | Status::Failed);
    let gone = async {
        let mut events = client.follow(&before.id, seq);
        while !is_gone(before.status)
            && !matches!(events.next().await?.fact, Fact::Status { status } if is_gone(status))
        {}
        anyhow::Ok(())
    };
    let waited = tokio::time::timeout(Duration::from_secs(30), gone).await;
    waited.context("The session is still awake. Was it sent a new prompt?")??;
    client.get(&path).await
}

pub async fn find(client: &Client, start: &str) -> Result<Session> {
    super::pick("session", start, all(client).await?, |session| &session.id)
}

async fn named_or_latest(client: &Client, start: Option<&str>) -> Result<Session> {
    if let Some(start) = start {
        return find(client, start).await;
    }
    let latest = client.get::<SessionList>("/v1/sessions?limit=1").await?.sessions.pop();
    latest.context("There is no session yet. `longleash run demo` starts one.")
}

/// The latest session whose folder contains the current directory, ignoring sessions in the home folder or above.
async fn latest_here(client: &Client) -> Result<Option<Session>> {
    let (here, latest) = (std::env::current_dir()?, client.get::<SessionList>("/v1/sessions").await?.sessions);
    let is_here = |it: &Session| {
        std::fs::canonicalize(&it.cwd).is_ok_and(|cwd| here.starts_with(&cwd) && !is_home_or_above(&cwd))
    };
    Ok(latest.into_iter().find(is_here))
}

async fn all(client: &Client) -> Result<Vec<Session>> {
    matching(client, "archived=all").await
}

async fn matching(client: &Client, filter: &str) -> Result<Vec<Session>> {
    let (mut sessions, mut before) = (Vec::new(), Some(u64::MAX));
    while let Some(cursor) = before {
        let page: SessionList =
            client.get(&format!("/v1/sessions?{filter}&limit={}&before={cursor}", limits::PAGE)).await?;
        sessions.extend(page.sessions);
        before = page.next;
    }
    Ok(sessions)
}

/// The prompt has an id of our own, so that sending it again after a restart of the daemon is safe.
fn new_prompt(text: &str) -> NewPrompt {
    NewPrompt { text: Some(text.into()), id: Some(random::id()), ..NewPrompt::default() }
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

pub fn table(sessions: &[Session]) -> String {
    let row = |it: &Session| {
        let project = it.worktree.as_ref().map_or(&it.cwd, |worktree| &worktree.project);
        let folder = project.rsplit('/').next().unwrap_or_default().to_owned();
        let title = clip(it.title.as_deref().unwrap_or_default(), 50);
        let check = it.check.as_ref().map(|check| format!(" (check {})", jobs::state_of(check)));
        let title = title + it.terminal.map_or("", |_| " (in a terminal)");
        let title = title + if it.leash.is_short() { "" } else { " (long leash)" } + &check.unwrap_or_default();
        [short(&it.id), word(it.status), it.agent.clone(), folder, ago(it.active_at), title]
    };
    output::table(["ID", "STATUS", "AGENT", "PROJECT", "ACTIVE", "TITLE"], sessions.iter().map(row))
}
