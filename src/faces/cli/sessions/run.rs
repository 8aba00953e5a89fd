//! `longleash run` and `longleash attach`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::when::When;
use super::{conversation, jobs, queue};
use crate::base::daemon_log::log;
use crate::base::limits::{MIB, PROMPT_BYTES};
use crate::base::text::{headline, one_line, printable_chunk, read_at_most};
use crate::config::Action;
use crate::faces::cli::output::{self, Format, short};
use crate::faces::client::Client;
use crate::faces::http::sessions::{NewSession, OptionChoice};
use crate::model::event::{Fact, Leash, stop};
use crate::model::progress::{PromptOutcome, PromptProgress};
use crate::model::update::ChunkKind;
use crate::platform;
use crate::store::sessions::Session;

#[derive(clap::Args)]
pub struct Args {
    /// The agent's id; `longleash agent list` shows them
    agent: String,
    /// The first prompt; without a terminal it is the only one, and may come on standard input
    prompt: Option<String>,
    /// The folder to work in
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Work in a new git worktree, on a new branch
    #[arg(long)]
    worktree: bool,
    /// The name of the new branch; implies --worktree [default: longleash/ and the prompt's first words]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The branch, tag or commit to start from; implies --worktree [default: what is checked out]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// With a long one, the agent works unasked inside a fence; that implies --worktree [default: short]
    #[arg(long)]
    leash: Option<Leash>,
    #[command(flatten)]
    options: Options,
    /// Send the prompt later: at 15:00, in 2h30m, or at a date and time
    #[arg(long, value_name = "TIME")]
    not_before: Option<When>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct AttachArgs {
    /// The session's id, or the start of it [default: the latest]
    session: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
struct Options {
    /// The agent's model; `longleash agent options` lists them
    #[arg(long)]
    model: Option<String>,
    /// The agent's mode
    #[arg(long)]
    mode: Option<String>,
    /// Another of the agent's options; may be repeated
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_option)]
    option: Vec<(String, String)>,
}

impl Options {
    fn chosen(self) -> impl Iterator<Item = (String, String)> {
        let named = [("model", self.model), ("mode", self.mode)];
        self.option.into_iter().chain(named.into_iter().filter_map(|(id, value)| Some((id.into(), value?))))
    }
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let is_conversation = output::is_interactive() && !args.format.json;
    let text = match args.prompt {
        None if !is_conversation => Some(read_prompt()?),
        Some(_) if platform::stdin_is_piped() => {
            log("Standard input is not read when there is a prompt. To send both, pipe both and give no PROMPT.");
            args.prompt
        }
        given => given,
    };
    ensure!(text.as_ref().is_none_or(|text| !text.trim().is_empty()), "The prompt is empty.");
    ensure!(text.is_some() || args.not_before.is_none(), "Give the prompt that --not-before is for.");
    let cwd = crate::faces::cli::folder(&args.cwd)?;

    client.ensure_daemon().await?;
    let in_worktree = args.worktree || args.branch.is_some() || args.base.is_some() || args.leash == Some(Leash::Long);
    if in_worktree {
        crate::faces::cli::project::offer(client, &cwd, is_conversation).await?;
    }
    let new = NewSession {
        agent: args.agent,
        cwd,
        adopt: None,
        fork: None,
        closed: None,
        request_id: None,
        leash: args.leash,
        worktree: Some(in_worktree),
        branch: args.branch,
        base: args.base,
        task: text.as_deref().and_then(headline),
        options: Some(args.options.chosen().collect()),
    };
    // A large checkout, or asking the agent for its options, may take a while.
    let session: Session = client.without_timeout().post("/v1/sessions", &new).await?;
    if let Some(worktree) = &session.worktree {
        log(format_args!("Working in {}, on the branch {}.", worktree.path, worktree.branch));
    }
    if let Some(text) = text {
        let (accepted, words) = queue::add(client, &session.id, &text, args.not_before.unwrap_or(When(None))).await?;
        if args.not_before.is_some() {
            log(format_args!("{words} It stays in the queue if you leave."));
        }
        if !is_conversation {
            jobs::await_setup(client, &session).await?;
            return print_answer(client, &session.id, accepted.id, args.format).await;
        }
    }
    conversation::join(client, session).await
}

pub async fn attach(client: &Client, args: AttachArgs) -> Result<()> {
    client.ensure_daemon().await?;
    let session = super::named_or_latest(client, args.session.as_deref()).await?;
    for (id, value) in args.options.chosen() {
        client.post::<()>(&format!("/v1/sessions/{}/options", session.id), &OptionChoice { id, value }).await?;
    }
    if !args.format.json {
        return conversation::join(client, session).await;
    }
    let mut events = client.follow(&session.id, 0);
    loop {
        output::json(&events.next().await?)?;
    }
}

fn parse_option(text: &str) -> Result<(String, String)> {
    text.split_once('=').map(|(id, value)| (id.into(), value.into())).context("write it as ID=VALUE")
}

pub(super) fn read_prompt() -> Result<String> {
    ensure!(!io::stdin().is_terminal(), "Give a prompt, as an argument or on standard input.");
    let text = read_at_most(io::stdin(), PROMPT_BYTES).context("Can't read the prompt")?;
    text.with_context(|| {
        format!("A prompt is at most {} MiB. Put the text in a file, and name the file.", PROMPT_BYTES / MIB)
    })
}

/// Prints the agent's answer to stdout and everything else to stderr. Approvals must be answered elsewhere.
async fn print_answer(client: &Client, session: &str, prompt: String, format: Format) -> Result<()> {
    let (mut events, mut progress) = (client.follow(session, 0).reviving(), PromptProgress::of(prompt));
    let (mut last_notice, mut is_mid_line) = (None, false);
    loop {
        let event = events.next().await?;
        if format.json {
            output::json(&event)?;
        }
        let outcome = progress.follow(&event.fact);
        let answer = match &event.fact {
            Fact::Update { update } if progress.is_running() => {
                update.text().filter(|(voice, _)| *voice == ChunkKind::Answer).map(|(_, text)| text)
            }
            _ => None,
        };
        let ends_line = match &event.fact {
            Fact::Update { update } => update.kind() == "tool_call",
            fact => matches!(fact, Fact::TurnEnded { .. } | Fact::ApprovalRequested { .. } | Fact::Notice(_)),
        };
        if let Some(text) = answer.or((ends_line && is_mid_line).then_some("\n")).filter(|_| !format.json) {
            output::write(&printable_chunk(text))?;
            is_mid_line = text.chars().last().map_or(is_mid_line, |last| last != '\n');
        }
        match event.fact {
            // An agent that failed to start is tried again for the prompt, so don't print the same notice twice.
            Fact::Notice(notice) if last_notice.replace(notice.clone()).as_ref() != Some(&notice) => {
                log(notice.message)
            }
            Fact::ApprovalRequested { approval_id, verdict, .. } if verdict.action == Action::Ask => log(format_args!(
                "Waiting for approval {}. Answer it in the app, or see it with `longleash approvals`.",
                short(&approval_id)
            )),
            Fact::ApprovalRequested { verdict, .. } if verdict.action == Action::Deny => {
                log(format_args!("Denied. {}", verdict.message))
            }
            Fact::FenceBlocked { kind, subject } => log(format_args!(
                "{} `longleash leash {}` says how to open it.",
                kind.sentence(&one_line(&subject)),
                short(session)
            )),
            Fact::TurnEnded { usage_limit: Some(_), .. } if outcome.is_some() => {
                bail!("The turn stopped at a usage limit. `longleash resume {}` goes on with it.", short(session))
            }
            Fact::TurnEnded { stop_reason, .. } if outcome.is_some() => {
                ensure!(stop_reason == stop::END_TURN, "The turn ended: {stop_reason}.");
                return Ok(());
            }
            Fact::QueueHeld if outcome.is_some() => {
                bail!("The prompt is held. `longleash attach {}` can release it.", short(session))
            }
            _ => {}
        }
        if let Some(PromptOutcome::Failed { message, .. }) = outcome {
            bail!(message);
        }
    }
}
