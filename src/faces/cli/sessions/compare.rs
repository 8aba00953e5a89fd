//! `longleash compare`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;

use crate::base::random;
use crate::base::text::{clip, one_line, word};
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::cli::{folder, pick, project};
use crate::faces::client::Client;
use crate::faces::http::comparisons::{ComparisonList, KeptAttempt, NewComparison};
use crate::model::event::Leash;
use crate::session::NewAttempt;
use crate::store::comparisons::{Attempt, Comparison};
use crate::store::sessions::Session;
use crate::workspace::{BranchChanges, ChangedFile};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send one prompt to two to four agents, each in its own worktree
    Start {
        /// What the agents should do [default: standard input]
        prompt: Option<String>,
        /// An agent's id, with any of its options, as in claude,model=opus; give two to four
        #[arg(long = "agent", short, value_name = "ID[,OPTION=VALUE]", required = true, value_parser = parse_attempt)]
        attempts: Vec<NewAttempt>,
        /// The project's folder
        #[arg(long, value_name = "DIR", default_value = ".")]
        cwd: PathBuf,
        /// The branch or commit to start from [default: what is checked out]
        #[arg(long, value_name = "REF")]
        base: Option<String>,
        /// With a long one, each agent works unasked inside a fence [default: short]
        #[arg(long)]
        leash: Option<Leash>,
        #[command(flatten)]
        format: Format,
    },
    /// List the open comparisons
    List(Format),
    /// Show each agent's check, changes, time and cost
    Show {
        /// The comparison's id, or the start of it [default: the latest]
        comparison: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Keep one session, and delete the others with their worktrees
    Keep {
        /// The id of the session to keep, or the start of it
        session: String,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
    /// End a comparison without choosing; its sessions stay
    End {
        /// The comparison's id, or the start of it
        comparison: String,
        /// Delete all of its sessions, with their worktrees
        #[arg(long)]
        discard: bool,
        /// Don't ask
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    client.ensure_daemon().await?;
    let client = &client.without_timeout();
    match command {
        Command::Start { prompt, attempts, cwd, base, leash, format } => {
            let (prompt, cwd) = (prompt.map_or_else(super::run::read_prompt, Ok)?, folder(&cwd)?);
            project::offer(client, &cwd, output::is_interactive() && !format.json).await?;
            let new = NewComparison { id: Some(random::id()), cwd, prompt, base, leash, attempts };
            format.show(&client.post("/v1/comparisons", &new).await?, started)
        }
        Command::List(format) => format.show(&all(client).await?, list),
        Command::Show { comparison, format } => show(client, &find(client, comparison.as_deref()).await?, format).await,
        Command::Keep { session, yes } => {
            let kept = super::find(client, &session).await?;
            let id = kept.comparison.as_ref().context("That session is not in a comparison.")?;
            let comparison = find(client, Some(id)).await?;
            let others = comparison.attempts.iter().filter(|attempt| attempt.session.id != kept.id);
            output::agree(&format!("This keeps {}.{}", describe(&kept), deletions(others)), yes)?;
            client.post::<()>(&format!("/v1/comparisons/{id}/keep"), &KeptAttempt { session: kept.id.clone() }).await?;
            output::line(&format!("Done. `longleash ship {}` ships its work.", short(&kept.id)))
        }
        Command::End { comparison, discard, yes } => {
            let Comparison { id, attempts } = find(client, Some(&comparison)).await?;
            if discard {
                output::agree(deletions(attempts.iter()).trim_start(), yes)?;
            }
            client.delete(&format!("/v1/comparisons/{id}?discard={discard}")).await?;
            output::line(if discard { "Done." } else { "Done. Its sessions stay." })
        }
    }
}

fn parse_attempt(text: &str) -> Result<NewAttempt> {
    let mut parts = text.split(',');
    let agent = parts.next().unwrap_or_default().to_owned();
    ensure!(!agent.is_empty(), "begin with the agent's id");
    let option = |part: &str| part.split_once('=').map(|(id, value)| (id.into(), value.into()));
    let options = parts.map(option).collect::<Option<_>>();
    Ok(NewAttempt {
        agent,
        options: options.context("write an option as OPTION=VALUE, and give each agent its own --agent")?,
    })
}

async fn all(client: &Client) -> Result<ComparisonList> {
    client.get(&format!("/v1/comparisons?limit={}", crate::base::limits::PAGE)).await
}

async fn find(client: &Client, start: Option<&str>) -> Result<Comparison> {
    let all = all(client).await?.comparisons;
    match start {
        Some(start) => pick("comparison", start, all, |it| &it.id),
        None => all.into_iter().next().context(NONE_OPEN),
    }
}

const NONE_OPEN: &str = "No comparison is open. `longleash compare start` begins one.";

fn started(comparison: &Comparison) -> String {
    let sessions = comparison.attempts.iter().map(|attempt| format!("  {}\n", describe(&attempt.session)));
    let id = short(&comparison.id);
    format!(
        "Comparison {id} has started:\n{}Follow it in the app, or with `longleash compare show {id}`.",
        String::from_iter(sessions)
    )
}

fn list(list: &ComparisonList) -> String {
    let row = |Comparison { id, attempts }: &Comparison| {
        let sessions = || attempts.iter().map(|attempt| &attempt.session);
        let agents = Vec::from_iter(sessions().map(|session| session.agent.as_str())).join(", ");
        let active = sessions().map(|session| session.active_at).max().map(ago).unwrap_or_default();
        [short(id), agents, active, clip(sessions().find_map(|it| it.title.as_deref()).unwrap_or_default(), 50)]
    };
    match list.comparisons.is_empty() {
        true => NONE_OPEN.into(),
        false => output::table(["ID", "AGENTS", "ACTIVE", "TITLE"], list.comparisons.iter().map(row)),
    }
}

async fn show(client: &Client, comparison: &Comparison, format: Format) -> Result<()> {
    // Asking for a check compares the files now, so a result that an edit from outside has outdated shows as stale.
    for Attempt { session, .. } in comparison.attempts.iter().filter(|attempt| attempt.session.check.is_some()) {
        let _ = client.get::<serde_json::Value>(&format!("/v1/sessions/{}/check", session.id)).await;
    }
    let comparison: Comparison = client.get(&format!("/v1/comparisons/{}", comparison.id)).await?;
    if format.json {
        return output::json(&comparison);
    }
    let mut rows = Vec::new();
    for Attempt { session, working_seconds } in &comparison.attempts {
        let check = session.check.as_ref().map(|job| if job.stale { "stale".into() } else { word(job.state) });
        let time = format!("{:#}", SignedDuration::from_secs(working_seconds.cast_signed()));
        let cost = session.usage.as_ref().and_then(|usage| usage.cost.as_ref());
        let cost = cost.map(|cost| format!("{:.2} {}", cost.amount, cost.currency));
        let [check, changes, cost] = [check, changes(client, session).await, cost].map(|it| it.unwrap_or("-".into()));
        rows.push([short(&session.id), agent_and_model(session), word(session.status), check, changes, time, cost]);
    }
    let table = output::table(["SESSION", "AGENT", "STATUS", "CHECK", "CHANGES", "TIME", "COST"], rows.into_iter());
    output::line(&format!(
        "{table}\n\n`longleash diff SESSION --branch` shows one's changes, and `longleash compare keep SESSION` keeps it."
    ))
}

/// One worktree that can't be read must not hide the others.
async fn changes(client: &Client, session: &Session) -> Option<String> {
    session.worktree.as_ref()?;
    let changes: BranchChanges = client.get(&format!("/v1/sessions/{}/branch", session.id)).await.ok()?;
    let (counts, files) = (ChangedFile::count(&changes.files), changes.files.len() + changes.more);
    Some(format!("{files} file{} +{} -{}", if files == 1 { "" } else { "s" }, counts.added, counts.removed))
}

fn agent_and_model(session: &Session) -> String {
    match session.options.iter().find(|option| option.category.as_deref() == Some("model")) {
        Some(model) => format!("{} ({})", session.agent, model.value),
        None => session.agent.clone(),
    }
}

fn describe(session: &Session) -> String {
    let branch = session.worktree.as_ref().map(|it| format!(", on {}", it.branch)).unwrap_or_default();
    one_line(&format!("session {}, {}{branch}", short(&session.id), agent_and_model(session)))
}

fn deletions<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> String {
    let lines: String = attempts.map(|attempt| format!("\n  {}", describe(&attempt.session))).collect();
    match lines.is_empty() {
        true => lines,
        false => {
            format!("\nThis deletes these for good, with their worktrees, branches and all the work in them:{lines}")
        }
    }
}
