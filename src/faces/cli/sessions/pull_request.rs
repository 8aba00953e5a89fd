//! `longleash pr`: a session's pull request, with its checks and comments.

use anyhow::{Context, Result, bail};

use crate::base::text::{printable, word};
use crate::faces::cli::output::{self, BOLD, DIM, Format, short};
use crate::faces::cli::pick;
use crate::faces::client::Client;
use crate::faces::http::pull_requests::{CheckLog, PullRequestMerge, SentFeedback};
use crate::model::event::{PullRequest, PullRequestState, ReviewState};
use crate::session::{Feedback, PullRequestDetails};
use crate::workspace::pull_request::PullRequestMethod;

const UNSHIPPED: &str = "The worktree has work that is not in the pull request.";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The session's id, or the start of it
    #[arg(required = true)]
    session: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the end of a check's log
    Log {
        /// The session's id, or the start of it
        session: String,
        /// The check's id, or the start of it
        id: String,
    },
    /// Send a failed check or a comment to the agent
    Send {
        /// The session's id, or the start of it
        session: String,
        /// The id of the check or the comment, or the start of it
        id: String,
        /// What to ask of the agent, in place of the usual request
        #[arg(long, value_name = "TEXT")]
        message: Option<String>,
        /// Send it although it has been sent before
        #[arg(long)]
        again: bool,
    },
    /// Merge it on GitHub, if its checks and reviews allow that
    Merge {
        /// The session's id, or the start of it
        session: String,
        /// How to merge [default: the first of these that the repository allows]
        #[arg(long)]
        method: Option<PullRequestMethod>,
        /// Afterwards remove the worktree, and archive the session
        #[arg(long)]
        clean_up: bool,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Close it without merging; its branch stays
    Close {
        /// The session's id, or the start of it
        session: String,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let session = match &args.command {
        Some(Command::Log { session, .. } | Command::Send { session, .. }) => session,
        Some(Command::Merge { session, .. } | Command::Close { session, .. }) => session,
        None => args.session.as_ref().context("Name a session.")?,
    };
    let found = super::find(client, session).await?;
    let (client, path) = (client.without_timeout(), format!("/v1/sessions/{}/pull-request", found.id));
    let details: PullRequestDetails = client.get(&path).await?;
    let (pull, session) = (&details.pull_request, short(&found.id));
    match args.command {
        None => args.format.show(&details, |details| describe(details, &session)),
        Some(Command::Log { id, .. }) => {
            let id = &pick("check or comment", &id, details.checks.iter().collect(), |check| &check.id)?.id;
            output::line(&printable(&client.get::<CheckLog>(&format!("{path}/checks/{id}/log")).await?.text))
        }
        Some(Command::Send { id, message, again, .. }) => {
            let ids = details.checks.iter().map(|it| &it.id).chain(details.comments.iter().map(|it| &it.id));
            let id = pick("check or comment", &id, ids.collect(), |id| id)?.clone();
            if details.sent.contains(&id) && !again {
                bail!("The agent has been sent that already. Add --again to send it once more.");
            }
            client.post::<SentFeedback>(&format!("{path}/send"), &Feedback { id, text: message, again }).await?;
            output::line(&format!("Sent. `longleash attach {session}` follows the agent."))
        }
        Some(Command::Merge { method, clean_up, yes, .. }) => {
            if merge(&client, &path, &details, method, yes).await?.state != PullRequestState::Merged {
                return output::line("GitHub has accepted it, and will merge it from its merge queue.");
            }
            output::line(&format!("Merged into {} on GitHub.", pull.base))?;
            match (found.worktree, clean_up) {
                (None, _) => Ok(()),
                (Some(_), false) => output::line(&format!(
                    "To remove the worktree and archive the session: longleash pr merge {session} --clean-up"
                )),
                (Some(_), true) => {
                    let cleaning = client.delete(&format!("/v1/sessions/{}/worktree?archive=true", found.id)).await;
                    cleaning.context("The worktree stays")?;
                    output::line("The worktree is removed, and the session is archived.")
                }
            }
        }
        Some(Command::Close { yes, .. }) => {
            output::agree(&format!("This closes #{} ({}) without merging it.", pull.number, pull.title), yes)?;
            client.post::<PullRequest>(&format!("{path}/close"), &()).await?;
            output::line("Closed.")
        }
    }
}

async fn merge(
    client: &Client,
    path: &str,
    details: &PullRequestDetails,
    method: Option<PullRequestMethod>,
    yes: bool,
) -> Result<PullRequest> {
    let pull = &details.pull_request;
    match (pull.state, pull.blocker) {
        (PullRequestState::Merged, _) => return Ok(pull.clone()),
        (PullRequestState::Closed, _) => bail!("Can't merge pull request #{}. It is closed.", pull.number),
        (_, Some(blocker)) => bail!("Can't merge pull request #{}. {}", pull.number, blocker.reason()),
        (_, None) => {}
    }
    let how = method.or(details.methods.first().copied()).map(word).unwrap_or_default();
    let plan = format!("This merges {} into {} on GitHub ({how}).", short(&pull.head), pull.base);
    let warning = if details.unshipped { format!("\n{UNSHIPPED}") } else { String::new() };
    output::agree(&format!("{}\n{plan}{warning}", heading(pull)), yes)?;
    client.post(&format!("{path}/merge"), &PullRequestMerge { head: pull.head.clone(), method }).await
}

fn heading(pull: &PullRequest) -> String {
    let PullRequest { number, title, url, branch, base, checks, .. } = pull;
    let counts = [(checks.failed, "failed"), (checks.pending, "running"), (checks.passed, "passed")];
    let counts =
        Vec::from_iter(counts.iter().filter(|(count, _)| *count > 0).map(|(count, it)| format!("{count} {it}")));
    let checks = if counts.is_empty() { "none".into() } else { counts.join(", ") };
    let review = match pull.review {
        ReviewState::None => "none",
        ReviewState::Required => "required",
        ReviewState::Approved => "approved",
        ReviewState::ChangesRequested => "changes requested",
    };
    let state = word(pull.state);
    format!(
        "{BOLD}#{number} {title}{BOLD:#} ({state}, {branch} into {base})\n{url}\nChecks: {checks}. Review: {review}."
    )
}

fn describe(details: &PullRequestDetails, session: &str) -> String {
    let pull = &details.pull_request;
    let mut parts = vec![heading(pull)];
    if !details.checks.is_empty() {
        let rows = details.checks.iter().map(|it| [short(&it.id), word(it.state), it.name.clone()]);
        parts.push(output::table(["ID", "RESULT", "CHECK"], rows));
    }
    for comment in &details.comments {
        parts.push(format!("{DIM}{}{DIM:#}  {}", short(&comment.id), printable(&comment.in_words())));
    }
    if pull.state == PullRequestState::Open {
        let can_send = details.sendable && (pull.checks.failed > 0 || !details.comments.is_empty());
        let next = [
            details.unshipped.then(|| format!("{UNSHIPPED} `longleash ship {session} --pr` adds it.")),
            Some(pull.blocker.map_or(format!("`longleash pr merge {session}` merges it."), |it| it.reason().into())),
            can_send
                .then(|| format!("`longleash pr send {session} ID` sends a failed check or a comment to the agent.")),
        ];
        parts.push(Vec::from_iter(next.into_iter().flatten()).join("\n"));
    }
    parts.join("\n\n")
}
