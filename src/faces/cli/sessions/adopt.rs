//! `longleash adopt` takes over a session from an agent's own terminal, and `longleash release` hands it back.

use anyhow::{Result, bail};

use super::{SessionArgs, stop_and_wait};
use crate::base::text::{clip, printable, visible};
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::agents::{OwnSession, OwnSessionList};
use crate::faces::http::sessions::{NewSession, Released};
use crate::model::event::{Fact, Status};
use crate::store::sessions::Session;

const CLOSE_FIRST: &str =
    "Close that session in the agent's own terminal first: two programs on one conversation spoil it.";

#[derive(clap::Args)]
pub struct Args {
    agent: String,
    /// The agent's id for the session, or the start of it; without it, they are listed
    session: Option<String>,
    /// Don't ask whether the session is closed in the agent's own terminal
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let list: OwnSessionList =
        client.without_timeout().get(&format!("/v1/agents/{}/sessions", segment(&args.agent))).await?;
    let Some(start) = args.session else {
        let row = |it: &OwnSession| {
            let age = it.updated_at.as_ref().and_then(|time| time.parse().ok()).map(ago).unwrap_or_default();
            let here = it.session.as_deref().map(short).unwrap_or_default();
            [it.id.clone(), here, age, it.cwd.clone(), clip(it.title.as_deref().unwrap_or_default(), 50)]
        };
        let table = output::table(["ID", "HERE AS", "ACTIVE", "FOLDER", "TITLE"], list.sessions.iter().map(row));
        return args.format.show(&list, |list| match list.sessions.is_empty() {
            true => "It has no sessions of its own.".into(),
            false => format!("{table}\nContinue one with `longleash adopt {} ID`.", printable(&args.agent)),
        });
    };
    let fitting: Vec<_> = list.sessions.into_iter().filter(|it| it.id.starts_with(&start)).collect();
    let Some(own) = fitting.iter().find(|it| it.id == start || fitting.len() == 1) else {
        bail!(
            "{} of its sessions have an id that starts with {start:?}. `longleash adopt {}` lists them.",
            fitting.len(),
            args.agent
        );
    };
    if !(args.yes && args.format.json) {
        output::agree(CLOSE_FIRST, args.yes)?;
    }
    let new =
        NewSession { agent: args.agent, cwd: own.cwd.clone(), adopt: Some(own.id.clone()), ..NewSession::default() };
    let id = client.post::<Session>("/v1/sessions", &new).await?.id;
    let (mut events, mut last_notice) = (client.follow(&id, 0), String::new());
    loop {
        match events.next().await?.fact {
            Fact::RunStarted(_) => break,
            Fact::Notice(notice) => last_notice = notice.message,
            Fact::Status { status: Status::Failed | Status::Asleep } => bail!("It was not continued. {last_notice}"),
            _ => {}
        }
    }
    let session: Session = client.get(&format!("/v1/sessions/{id}")).await?;
    args.format
        .show(&session, |_| format!("It is session {0} now, in the app and by `longleash attach {0}`.", short(&id)))
}

pub async fn release(client: &Client, args: SessionArgs) -> Result<()> {
    let session = stop_and_wait(client, &args.session).await?;
    let released: Released = client.post(&format!("/v1/sessions/{}/release", session.id), &()).await?;
    args.format.show(&released, |released| match &released.command {
        Some(command) => format!("Stopped here. To go on in the agent's own terminal, run:\n{}", visible(command)),
        None => {
            "Stopped here. We know no command that resumes it; `resume` in the agent's settings can name one.".into()
        }
    })
}
