//! `longleash queue`: the prompts that wait, for a turn to end or for their time.

use anyhow::{Result, ensure};
use serde_json::json;

use super::when::When;
use crate::base::text::{clip, headline};
use crate::faces::cli::output::{self, Format, short};
use crate::faces::cli::pick;
use crate::faces::client::{Client, segment};
use crate::faces::http::prompts::{Accepted, NewPrompt};
use crate::model::event::Obstacle;
use crate::platform::local_time;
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
    /// Send a prompt to a session, without waiting for the answer
    Add {
        /// The session's id, or the start of it
        session: String,
        text: String,
        /// When to send it: 15:00, 2h30m, or a date and time
        #[arg(long, value_name = "TIME")]
        not_before: Option<When>,
        #[command(flatten)]
        format: Format,
    },
    /// Change the text or the time of a prompt that waits
    Edit {
        /// The prompt's id, or the start of it
        id: String,
        /// Its new text
        #[arg(long, required_unless_present = "not_before")]
        text: Option<String>,
        /// When to send it: 15:00, 2h30m, a date and time, or now
        #[arg(long, value_name = "TIME")]
        not_before: Option<When>,
    },
    /// Take back a prompt that waits
    Remove {
        /// The prompt's id, or the start of it
        id: String,
    },
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let sessions = super::all(client).await?;
    match args.command {
        None => {
            let waiting = sessions.iter().filter(|it| !it.queue.is_empty());
            let list = Vec::from_iter(waiting.map(|it| json!({"id": it.id, "queue": it.queue})));
            args.format.show(&json!({"sessions": list}), |_| table(&sessions))
        }
        Some(Command::Add { session, text, not_before, format }) => {
            let session = pick("session", &session, sessions, |it| &it.id)?;
            let (accepted, words) = add(client, &session.id, &text, not_before.unwrap_or(When(None))).await?;
            format.show(&accepted, |_| words)
        }
        Some(Command::Edit { id, text, not_before }) => {
            output::line(&edit(client, &sessions, &id, text.as_deref(), not_before).await?)
        }
        Some(Command::Remove { id }) => output::line(&remove(client, &sessions, &id).await?),
    }
}

/// Does what `/queue` and the `words` after it ask for, in a conversation. Returns what to tell the user.
pub async fn typed(client: &Client, session: Session, words: &str) -> Result<String> {
    let ((verb, rest), sessions) = (super::first_word(words), [session]);
    match (verb, super::first_word(rest)) {
        ("", _) => Ok(table(&sessions)),
        ("edit", (id, text)) => edit(client, &sessions, id, Some(text), None).await,
        ("at", (id, time)) => edit(client, &sessions, id, None, Some(time.parse()?)).await,
        ("remove", (id, "")) => remove(client, &sessions, id).await,
        _ => anyhow::bail!("Write /queue, /queue edit ID TEXT, /queue at ID TIME or /queue remove ID."),
    }
}

/// Also returns what to tell the user.
pub async fn add(client: &Client, session: &str, text: &str, When(not_before): When) -> Result<(Accepted, String)> {
    ensure!(!text.trim().is_empty(), "The prompt is empty.");
    let prompt = NewPrompt { not_before, ..super::new_prompt(text) };
    let accepted: Accepted = client.post(&format!("/v1/sessions/{session}/prompts"), &prompt).await?;
    let words = waits(&accepted.id, When(not_before));
    Ok((accepted, words))
}

pub fn waits(id: &str, When(time): When) -> String {
    match time {
        Some(time) => format!("Prompt {} waits until {}.", short(id), local_time(time)),
        None => format!("Prompt {} runs as soon as it can.", short(id)),
    }
}

async fn edit(client: &Client, all: &[Session], start: &str, text: Option<&str>, at: Option<When>) -> Result<String> {
    let ((id, path), mut change) = (find(all, start)?, json!({}));
    text.into_iter().for_each(|text| change["text"] = text.into());
    at.into_iter().for_each(|When(time)| change["notBefore"] = json!(time));
    client.patch(&path, &change).await?;
    Ok(at.map_or_else(|| format!("Changed prompt {}.", short(id)), |at| waits(id, at)))
}

async fn remove(client: &Client, all: &[Session], start: &str) -> Result<String> {
    let (id, path) = find(all, start)?;
    client.delete(&path).await.map(|()| format!("Removed prompt {}.", short(id)))
}

/// A waiting prompt's id, and its path in the API.
fn find<'a>(sessions: &'a [Session], start: &str) -> Result<(&'a str, String)> {
    let all = sessions.iter().flat_map(|session| session.queue.iter().map(move |it| (&session.id, it.id.as_str())));
    let (session, id) = pick("waiting prompt", start, all.collect(), |(_, id)| id)?;
    Ok((id, format!("/v1/sessions/{session}/prompts/{}", segment(id))))
}

/// When a prompt runs that waits for the agent's own terminal.
pub fn after_obstacle(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Starting => "once the terminal is ready",
        Obstacle::Draft => "once nothing is half typed in the terminal",
        Obstacle::Dialog => "once the terminal's dialog is closed",
        Obstacle::Suspended => "after `fg` in the terminal",
    }
}

fn table(sessions: &[Session]) -> String {
    let mut rows = Vec::new();
    for (session, prompt) in sessions.iter().flat_map(|session| session.queue.iter().map(move |it| (session, it))) {
        let when = match prompt.not_before {
            _ if prompt.held => "held".into(),
            Some(time) => local_time(time),
            None => session.terminal.and_then(|it| it.obstacle).map_or("in turn", after_obstacle).into(),
        };
        rows.push([short(&prompt.id), short(&session.id), when, clip(&headline(&prompt.text).unwrap_or_default(), 60)]);
    }
    match rows.is_empty() {
        true => "No prompt waits.".into(),
        false => output::table(["ID", "SESSION", "RUNS", "TEXT"], rows.into_iter()),
    }
}
