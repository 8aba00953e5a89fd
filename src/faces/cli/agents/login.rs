//! `longleash agent login`. The agent signs in by itself; we never see its credentials.

use std::time::Duration;

use agent_client_protocol_schema::v1::{AuthMethod, InitializeResponse};
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use crate::agent::{Run, RunPurpose, RunReport, RunSpec};
use crate::base::daemon_log::log;
use crate::base::text::{printable, uncoloured};
use crate::config::Home;
use crate::faces::cli::output;
use crate::process::Source;
use crate::session::agents::default_folder;

/// Long enough for the user to sign in with a browser.
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// The sign-in method to use, if the agent offers several
    #[arg(long)]
    method: Option<String>,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let (agents, cwd) = (crate::faces::cli::local_agents(home)?, default_folder());
    let greeting = RunSpec { purpose: RunPurpose::Greet, ..agents.spec(&args.id, &cwd).await? };
    let reports = Run::to_end(greeting).await.map_err(|failure| anyhow!(failure.message))?;
    let methods = reports.iter().find_map(|report| match report {
        RunReport::Greeted(hello) => InitializeResponse::deserialize(hello).ok().map(|hello| hello.auth_methods),
        _ => None,
    });
    let spec = agents.spec(&args.id, &cwd).await?;
    match choose(methods.unwrap_or_default(), &args)? {
        AuthMethod::Terminal(method) => {
            let launch = spec.launch;
            // The program was resolved before the method's variables are set, so a PATH among them can't replace it.
            let program = launch.program.clone().map_err(|fault| anyhow!(fault.to_string()))?;
            let status =
                launch.command(program).args(&launch.settings.args).args(&method.args).envs(&method.env).status()?;
            ensure!(status.success(), "The sign-in did not succeed ({status}).");
        }
        method => {
            authenticate(RunSpec {
                purpose: RunPurpose::Authenticate(method.id().to_string()),
                start_timeout: SIGN_IN_TIMEOUT,
                ..spec
            })
            .await?
        }
    }
    output::line(&format!("Signed in. `longleash doctor {}` checks the rest.", args.id))
}

fn choose(mut methods: Vec<AuthMethod>, args: &Args) -> Result<AuthMethod> {
    ensure!(
        !methods.is_empty(),
        "Agent \"{}\" offers no way to sign in. Use its own command, or give it a key with `longleash secret set`.",
        args.id
    );
    let row = |(place, it): (usize, &AuthMethod)| [(place + 1).to_string(), it.id().to_string(), it.name().to_owned()];
    let offer = output::table(["", "METHOD", "NAME"], methods.iter().enumerate().map(row));
    let wanted = match &args.method {
        Some(wanted) => wanted.clone(),
        None if methods.len() == 1 => return Ok(methods.remove(0)),
        None if output::is_interactive() => output::ask(&format!("{offer}\nWhich? "))?,
        None => bail!("It offers several ways. Pick one with --method:\n{}", uncoloured(&offer)),
    };
    let is_wanted = |(number, it): &(usize, AuthMethod)| it.id().to_string() == wanted || number.to_string() == wanted;
    let found = (1..).zip(methods).find(is_wanted);
    Ok(found.with_context(|| format!("It offers only:\n{}", uncoloured(&offer)))?.1)
}

async fn authenticate(spec: RunSpec) -> Result<()> {
    output::line("Waiting for the agent to sign in. It may open a browser on this computer.")?;
    let (trace, mut shown_until) = (spec.trace.clone(), Timestamp::MIN);
    let mut signing_in = std::pin::pin!(Run::to_end(spec));
    loop {
        let ended = tokio::time::timeout(Duration::from_millis(200), &mut signing_in).await;
        // Agents print the sign-in link or code to stderr.
        let since = shown_until;
        for line in trace.lines().into_iter().filter(|line| line.at > since && line.from == Source::Stderr) {
            log(printable(&uncoloured(&line.text)));
            shown_until = line.at;
        }
        if let Ok(outcome) = ended {
            return outcome.map(drop).map_err(|failure| anyhow!(failure.message));
        }
    }
}
