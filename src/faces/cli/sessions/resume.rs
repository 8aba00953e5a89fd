//! `longleash resume` and `longleash dismiss`, and the words for a session's attention and an agent's quota.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::json;

use super::when::When;
use crate::base::text::printable;
use crate::faces::cli::output::{Format, short};
use crate::faces::client::Client;
use crate::faces::http::resuming::{Resume, Resumed};
use crate::model::event::QuotaWindow;
use crate::platform::local_time;
use crate::store::sessions::{Attention, AttentionReason, Session};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: DismissArgs,
    /// When to go on: 15:00, 2h30m, a date and time, or now [default: when the usage limit resets, or else now]
    #[arg(long, value_name = "TIME")]
    at: Option<When>,
}

#[derive(clap::Args)]
pub struct DismissArgs {
    /// The session's id, or the start of it [default: the latest that needs you]
    session: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, Args { which, at }: Args) -> Result<()> {
    let session = named_or_needy(client, which.session).await?;
    let (resumed, words) = resume(client, &session, at).await?;
    which.format.show(&json!({"session": session.id, "id": resumed.id}), |_| words)
}

pub async fn dismiss(client: &Client, args: DismissArgs) -> Result<()> {
    let id = named_or_needy(client, args.session).await?.id;
    client.delete(&format!("/v1/sessions/{id}/attention")).await?;
    args.format.show(&json!({"session": id}), |_| format!("Session {} no longer asks for you.", short(&id)))
}

/// Also returns what to tell the user.
pub async fn resume(client: &Client, session: &Session, at: Option<When>) -> Result<(Resumed, String)> {
    let name = short(&session.id);
    // A session whose resume is waiting has no attention, and a repeated command must not send that resume early.
    let default = session.attention.map(|it| When(it.resets_at.filter(|time| *time > jiff::Timestamp::now())));
    let When(not_before) = at.or(default).with_context(|| {
        format!("Session {name} has no work to resume. If a resume is waiting, `longleash queue` lists it.")
    })?;
    let resume = Resume { not_before, ..Resume::default() };
    let resumed: Resumed = client.post(&format!("/v1/sessions/{}/resume", session.id), &resume).await?;
    let words = match (&resumed.id, not_before) {
        (None, _) => format!("Starting the agent of session {name} again."),
        (_, None) => format!("Resuming session {name}."),
        (_, Some(time)) => format!("Session {name} resumes at {}.", local_time(time)),
    };
    Ok((resumed, words))
}

async fn named_or_needy(client: &Client, start: Option<String>) -> Result<Session> {
    client.ensure_daemon().await?;
    match start {
        Some(start) => super::find(client, &start).await,
        None => needy(client).await?.into_iter().next().context("No session has stopped early."),
    }
}

/// The sessions that have attention, latest first.
pub async fn needy(client: &Client) -> Result<Vec<Session>> {
    super::matching(client, "attention=only").await
}

pub fn describe(attention: Attention) -> String {
    match (attention.reason, attention.resets_at) {
        (AttentionReason::Interrupted, _) => "was interrupted".into(),
        (AttentionReason::Setup, _) => "is waiting, as its worktree's setup did not pass".into(),
        (AttentionReason::Failed, _) => "failed".into(),
        (AttentionReason::UsageLimit, None) => "stopped at a usage limit".into(),
        (AttentionReason::UsageLimit, Some(time)) => {
            format!("stopped at a usage limit that resets at {}", local_time(time))
        }
    }
}

/// A line for each of these sessions that needs the user.
pub fn attention_lines(sessions: &[Session]) -> String {
    let line = |it: &Session| {
        let (id, what) = (short(&it.id), describe(it.attention?));
        Some(match it.setup {
            Some(_) => format!("Session {id} {what}. {}\n", super::jobs::setup_advice(&it.id)),
            None => format!("Session {id} {what}. `longleash resume {id}` goes on with it.\n"),
        })
    };
    sessions.iter().filter_map(line).collect()
}

/// Each agent's quota, from the first of these sessions that has it.
pub fn quotas(sessions: &[Session]) -> BTreeMap<&str, &[QuotaWindow]> {
    let reporting = sessions.iter().rev().filter(|it| !it.quota.is_empty());
    reporting.map(|it| (it.agent.as_str(), &it.quota[..])).collect()
}

pub fn quota_lines(sessions: &[Session]) -> String {
    let line = |agent: &str, window: &QuotaWindow| {
        let used = match (window.reached, window.used_percent) {
            (true, _) => "used up".into(),
            (false, Some(percent)) => format!("{percent}% used"),
            (false, None) => "not used up".into(),
        };
        let reset = window.resets_at.map(|time| format!(", resets at {}", local_time(time))).unwrap_or_default();
        printable(&format!("Quota of {agent} ({}): {used}{reset}\n", window.name.replace('_', " ")))
    };
    quotas(sessions).into_iter().flat_map(|(agent, windows)| windows.iter().map(move |it| line(agent, it))).collect()
}
