//! `longleash tasks`: the subagents that agents have running, and the commands that they have left running.

use anyhow::{Result, bail};
use serde_json::json;

use crate::base::text::{clip, printable, word};
use crate::faces::cli::output::{self, Format, short};
use crate::faces::cli::pick;
use crate::faces::client::{Client, segment};
use crate::store::sessions::Session;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Stop one task, and leave the rest of its session running
    Stop {
        /// The session's id, or the start of it
        session: String,
        /// The task's id, or the start of it
        id: String,
    },
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    if let Some(Command::Stop { session, id }) = args.command {
        return output::line(&stop(client, &super::find(client, &session).await?, &id).await?);
    }
    let mut sessions = super::all(client).await?;
    sessions.retain(|it| !it.tasks.is_empty());
    let list = Vec::from_iter(sessions.iter().map(|it| json!({"id": it.id, "tasks": it.tasks})));
    args.format.show(&json!({"sessions": list}), |_| table(&sessions))
}

/// Does what `/tasks` and the `words` after it ask for, in a conversation. Returns what to tell the user.
pub async fn typed(client: &Client, session: Session, words: &str) -> Result<String> {
    match super::first_word(words) {
        ("", _) => Ok(table(&[session])),
        ("stop", id) => stop(client, &session, id).await,
        _ => bail!("Write /tasks, or /tasks stop ID."),
    }
}

async fn stop(client: &Client, session: &Session, start: &str) -> Result<String> {
    let task = pick("task", start, session.tasks.iter().collect(), |task| &task.id)?;
    client.post::<()>(&format!("/v1/sessions/{}/tasks/{}/stop", session.id, segment(&task.id)), &()).await?;
    Ok(printable(&format!("Asked the agent to stop: {}", task.title)))
}

fn table(sessions: &[Session]) -> String {
    let mut rows = Vec::new();
    for (session, task) in sessions.iter().flat_map(|session| session.tasks.iter().map(move |it| (session, it))) {
        let stops = if task.stoppable { "alone" } else { "with the session" };
        // An agent's ids may all begin alike, so they are shown whole.
        rows.push([short(&session.id), task.id.clone(), word(task.kind), stops.into(), clip(&task.title, 60)]);
    }
    match rows.is_empty() {
        true => "No subagent or command is running in the background.".into(),
        false => output::table(["SESSION", "ID", "KIND", "STOPS", "TITLE"], rows.into_iter()),
    }
}
