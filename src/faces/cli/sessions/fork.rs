//! `longleash fork`.

use anyhow::{Context, Result};

use super::diff::{changes_of, turn_named};
use crate::base::text::one_line;
use crate::faces::cli::output::{Format, short};
use crate::faces::client::Client;
use crate::faces::http::forks::NewFork;
use crate::model::event::{Fact, Memory, NoticeCode, Status};
use crate::store::sessions::Session;
use crate::store::turns::TurnKind;

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it [default: the latest in this folder]
    session: Option<String>,
    /// The last turn to keep, by its number or id; `longleash diff --turns` lists them [default: the latest that ended]
    #[arg(long, value_name = "N")]
    turn: Option<String>,
    /// Go on with another agent
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Work in the session's own folder, on the files as they are now, and not in a new worktree
    #[arg(long)]
    share_folder: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let client = &client.without_timeout();
    let (parent, mut whole) = changes_of(client, args.session.as_deref()).await?;
    let name = args.turn.as_deref().unwrap_or("last");
    if name == "last" {
        whole.turns.retain(|turn| turn.kind == TurnKind::Turn && !turn.running && !turn.abandoned);
        whole.turns.first().context("No turn of that session has ended yet, so there is nothing to fork.")?;
    }
    let turn = turn_named(&whole, name)?;
    let new = NewFork { turn: turn.id.clone(), agent: args.agent, worktree: args.share_folder.then_some(false) };
    let id = client.post::<Session>(&format!("/v1/sessions/{parent}/fork"), &new).await?.id;
    let problem = wait_for_agent(client, &id).await?;
    let fork: Session = client.get(&format!("/v1/sessions/{id}")).await?;
    args.format.show(&fork, |fork| {
        let files = match &fork.worktree {
            Some(worktree) => format!("It has that turn's files in {}, on the branch {}.", fork.cwd, worktree.branch),
            None => format!("It shares the folder {} with its parent, and the files stay as they are now.", fork.cwd),
        };
        let made = format!("Session {} is a fork of {}, after: {}", short(&id), short(&parent), turn.title);
        let memory = fork.forked_from.as_ref().map(|parent| describe(parent.memory).to_owned());
        let next = format!("Go on in the app, or with `longleash attach {}`.", short(&id));
        let lines = [made, files].into_iter().chain(problem.or(memory)).chain([next]);
        lines.map(|line| one_line(&line) + "\n").collect()
    })
}

/// Only the agent's start shows whether its own fork works. Returns the notice of what went wrong, if anything did.
async fn wait_for_agent(client: &Client, session: &str) -> Result<Option<String>> {
    let (mut events, mut problem) = (client.follow(session, 0), None);
    loop {
        match events.next().await?.fact {
            Fact::RunStarted(_) | Fact::Status { status: Status::Failed | Status::Asleep } => return Ok(problem),
            Fact::Notice(notice) => match notice.code {
                NoticeCode::WaitingForSlot => return Ok(None),
                NoticeCode::ForkFailed | NoticeCode::StartFailed | NoticeCode::AuthRequired => {
                    problem = Some(notice.message.into())
                }
                _ => {}
            },
            _ => {}
        }
    }
}

pub fn describe(memory: Memory) -> &'static str {
    match memory {
        Memory::Exact => "The agent goes on from its own exact copy of the conversation up to there.",
        Memory::Briefing => {
            "The agent is briefed: it gets the transcript up to there, without thoughts or tool output."
        }
        Memory::None => "The agent begins a new conversation.",
    }
}
