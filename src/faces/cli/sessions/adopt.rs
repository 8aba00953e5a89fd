//! `longleash adopt` takes over a session from an agent's own terminal, and `longleash release` hands it back.

use anyhow::{Result, bail};

use super::{SessionArgs, stop_and_wait};
use crate::agent::elsewhere::Openness;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::{clip, printable, visible};
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::agents::{OwnSession, OwnSessionList};
use crate::faces::http::daemon::DaemonInfo;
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
    /// Go on in a copy, and leave the original to the program that has it open
    #[arg(long, requires = "session")]
    fork: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let path = format!("/v1/agents/{}/sessions", segment(&args.agent));
    let list = client.without_timeout().get::<OwnSessionList>(&path).await;
    let Some(start) = &args.session else { return show_list(&list?, &args) };
    let own = pick(client, list, start, &args.agent).await?;
    let mut new = NewSession { agent: args.agent.clone(), cwd: own.cwd, adopt: Some(own.id), ..NewSession::default() };
    (new.fork, new.closed) = (Some(args.fork), Some(args.yes));
    if own.openness == Openness::Unknown && !args.fork && !args.yes {
        output::agree(CLOSE_FIRST, false)?;
    }
    let seq = client.get::<DaemonInfo>("/v1/daemon").await?.seq;
    let id = loop {
        match client.without_timeout().post::<Session>("/v1/sessions", &new).await {
            Ok(session) => break session.id,
            Err(error) => choose_another_way(error.downcast()?, &mut new)?,
        }
    };
    let (mut events, mut last_notice, mut turns) = (client.follow(&id, seq), String::new(), 0);
    loop {
        match events.next().await?.fact {
            Fact::RunStarted(_) => break,
            Fact::EarlierPrompt { .. } => turns += 1,
            Fact::Notice(notice) => last_notice = notice.message.into(),
            Fact::Status { status: Status::Failed | Status::Asleep } => bail!("It was not continued. {last_notice}"),
            _ => {}
        }
    }
    let session: Session = client.get(&format!("/v1/sessions/{id}")).await?;
    let what = if new.fork == Some(true) { "Its fork" } else { "It" };
    args.format.show(&session, |_| {
        let (id, ending) = (short(&id), if turns == 1 { "" } else { "s" });
        format!(
            "Brought in {turns} turn{ending}. {what} is session {id} now, in the app and by `longleash attach {id}`."
        )
    })
}

fn show_list(list: &OwnSessionList, args: &Args) -> Result<()> {
    let row = |it: &OwnSession| {
        let age = it.updated_at.as_ref().and_then(|time| time.parse().ok()).map(ago).unwrap_or_default();
        let here = it.session.as_deref().map(short).unwrap_or_default();
        let open = match it.openness {
            Openness::Open => "yes",
            Openness::MayBeOpen => "maybe",
            Openness::Closed | Openness::Unknown => "",
        };
        [it.id.clone(), here, open.into(), age, it.cwd.clone(), clip(it.title.as_deref().unwrap_or_default(), 50)]
    };
    let table = output::table(["ID", "HERE AS", "OPEN", "ACTIVE", "FOLDER", "TITLE"], list.sessions.iter().map(row));
    args.format.show(list, |list| match list.sessions.is_empty() {
        true => "It has no sessions of its own.".into(),
        false => format!("{table}\nContinue one with `longleash adopt {} ID`.", printable(&args.agent)),
    })
}

/// A conversation that a session here has had is found by its whole id, even if the agent doesn't list it.
async fn pick(client: &Client, list: Result<OwnSessionList>, start: &str, agent: &str) -> Result<OwnSession> {
    let listed = list.iter().flat_map(|list| &list.sessions);
    let fitting: Vec<_> = listed.filter(|it| it.id.starts_with(start)).collect();
    if let Some(own) = fitting.iter().find(|it| it.id == start || fitting.len() == 1) {
        return Ok((*own).clone());
    }
    let (count, ours) = (fitting.len(), super::all(client).await?);
    let Some(Session { id, cwd, title, .. }) = ours.into_iter().find(|it| it.agent_session.as_deref() == Some(start))
    else {
        list?;
        bail!("{count} of its sessions have an id that starts with {start:?}. `longleash adopt {agent}` lists them.");
    };
    Ok(OwnSession { id: start.into(), cwd, title, updated_at: None, session: Some(id), openness: Openness::Unknown })
}

/// Offers the ways past another program that may have the conversation. Any other refusal stays an error.
fn choose_another_way(refusal: Refusal, new: &mut NewSession) -> Result<()> {
    let flags = match refusal.code {
        Code::OpenElsewhere => "`--fork` goes on in a copy.",
        Code::MayBeOpen => "`--yes` says that it is closed, and `--fork` goes on in a copy.",
        _ => bail!(refusal),
    };
    if !output::is_interactive() {
        bail!("{refusal} {flags}");
    }
    output::line(&printable(&refusal.message))?;
    if refusal.code == Code::MayBeOpen && output::confirm("Is it closed?")? {
        new.closed = Some(true);
    } else if output::confirm("Go on in a copy, and leave the original as it is?")? {
        new.fork = Some(true);
    } else {
        bail!("Nothing was done.");
    }
    Ok(())
}

pub async fn release(client: &Client, args: SessionArgs) -> Result<()> {
    let session = stop_and_wait(client, &args.session).await?;
    let released: Released = client.post(&format!("/v1/sessions/{}/release", session.id), &()).await?;
    args.format.show(&released, |released| match &released.command {
        Some(command) => {
            let followed = session
                .terminal_command
                .map(|it| format!("To go on in the agent's own terminal with your phone following, run `{it}`.\n"));
            format!(
                "Stopped here. {}To go on in the agent's own terminal without Longleash, run:\n{}",
                followed.unwrap_or_default(),
                visible(command)
            )
        }
        None => {
            "Stopped here. We know no command that resumes it; `resume` in the agent's settings can name one.".into()
        }
    })
}
