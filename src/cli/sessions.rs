//! `longleash sessions` and `longleash stop`.

use std::time::Duration;

use anyhow::{Context, Result};

use super::launch::ensure_daemon;
use super::output::{self, Format, ago, short};
use crate::api::daemon::DaemonInfo;
use crate::client::Client;
use crate::event::{Fact, Status, word};
use crate::limits;
use crate::store::sessions::{Session, SessionList};
use crate::text::clip;

#[derive(clap::Args)]
pub struct ListArgs {
    /// List them all, not only the latest 50
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct StopArgs {
    /// The session's id, or the start of it
    session: String,
    #[command(flatten)]
    format: Format,
}

pub async fn list(client: &Client, args: ListArgs) -> Result<()> {
    ensure_daemon(client).await?;
    let list = if args.all {
        SessionList { sessions: all(client).await?, next: None }
    } else {
        client.get("/v1/sessions").await?
    };
    args.format.show(&list, |list| match (list.sessions.is_empty(), list.next) {
        (true, _) => "No sessions. `longleash run demo` starts one.".into(),
        (false, None) => table(&list.sessions),
        (false, Some(_)) => table(&list.sessions) + "\n--all lists the older ones too.",
    })
}

/// Returns once the agent is gone.
pub async fn stop(client: &Client, args: StopArgs) -> Result<()> {
    let path = format!("/v1/sessions/{}", find(client, &args.session).await?.id);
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
    tokio::time::timeout(Duration::from_secs(30), gone)
        .await
        .context("The session is still awake. Was it sent a new prompt?")??;
    args.format.show(&client.get::<Session>(&path).await?, |session| format!("Stopped {}.", short(&session.id)))
}

pub async fn find(client: &Client, start: &str) -> Result<Session> {
    super::pick("session", start, all(client).await?, |session| &session.id)
}

async fn all(client: &Client) -> Result<Vec<Session>> {
    let (mut sessions, mut before) = (Vec::new(), Some(u64::MAX));
    while let Some(cursor) = before {
        let page: SessionList = client.get(&format!("/v1/sessions?limit={}&before={cursor}", limits::PAGE)).await?;
        sessions.extend(page.sessions);
        before = page.next;
    }
    Ok(sessions)
}

pub fn table(sessions: &[Session]) -> String {
    let row = |it: &Session| {
        let folder = it.cwd.rsplit('/').next().unwrap_or_default().to_owned();
        let title = clip(it.title.as_deref().unwrap_or_default(), 50);
        [short(&it.id), word(it.status), it.agent.clone(), folder, ago(it.active_at), title]
    };
    output::table(["ID", "STATUS", "AGENT", "FOLDER", "ACTIVE", "TITLE"], sessions.iter().map(row))
}
