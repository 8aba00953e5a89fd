//! `longleash doctor`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::list_agents;
use crate::base::text::{printable, word};
use crate::config::AgentId;
use crate::config::command_words::with_full_paths;
use crate::doctor::{self, CheckStatus, Diagnosis, DoctorTarget};
use crate::faces::cli::access::public_addresses::{self, StatusLine};
use crate::faces::cli::output::{self, BOLD, DIM, Format, GREEN, RED, YELLOW};
use crate::faces::client::{Client, segment};
use crate::faces::http::agents::Examination;
use crate::mcp::gateway::ServerConnector;
use crate::mcp::remote::Dialer;
use crate::workspace::fenced::FencedWorktree;

#[derive(clap::Args)]
pub struct Args {
    /// The agent's id [default: each in turn]
    #[arg(conflicts_with = "command")]
    id: Option<AgentId>,
    /// The folder to start it in
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    #[command(flatten)]
    format: Format,
    /// A program that is not configured, and its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let cwd = Some(std::path::absolute(&args.cwd)?.to_string_lossy().into_owned());
    let is_one = args.id.is_some() || !args.command.is_empty();
    let targets = match args.id {
        Some(AgentId(id)) => vec![DoctorTarget::Agent(id)],
        None if is_one => vec![DoctorTarget::Command(with_full_paths(args.command, ".".as_ref()))],
        None => list_agents(client).await?.agents.into_iter().map(|agent| DoctorTarget::Agent(agent.id)).collect(),
    };
    // This also reports broken settings, which a running daemon would hide by using its last valid ones.
    let agents = crate::faces::cli::local_agents(&client.home)?;
    let local = ServerConnector::new(agents.clone(), Dialer::new(agents.launcher.secrets.clone()).into(), None);
    let has_daemon = client.running().await.is_some();
    // The agent would load what the fenced one wrote there. A daemon refuses this too, and can name the session.
    ensure!(
        has_daemon || FencedWorktree::around(&std::path::absolute(&args.cwd)?).is_none(),
        "That folder is in the worktree of a session which is on a long leash. Name another with --cwd."
    );
    let mut reports = Vec::new();
    for target in targets {
        let (title, path, command) = match target.clone() {
            DoctorTarget::Agent(id) => (id.clone(), format!("/v1/agents/{}/doctor", segment(&id)), Vec::new()),
            DoctorTarget::Command(words) => (words[0].clone(), "/v1/doctor".into(), words),
        };
        let report = match has_daemon {
            true => client.without_timeout().post(&path, &Examination { command, cwd: cwd.clone() }).await?,
            false => doctor::examine(&local, target, cwd.clone()).await?,
        };
        if !args.format.json {
            output::line(&describe(&title, &report, has_daemon))?;
        }
        reports.push(report);
    }
    local.close().await;
    let (mut ok, mut checked, mut tunnel) = (reports.iter().all(|report| report.ok), Vec::new(), None);
    if has_daemon && !is_one {
        let info = client.get("/v1/daemon").await?;
        checked = public_addresses::check_all(client, &info).await?;
        for StatusLine { status, detail } in public_addresses::findings(&info, &checked) {
            ok &= status != CheckStatus::Fail;
            if !args.format.json {
                output::write(&check_lines(status, "address", &detail, None))?;
            }
        }
        tunnel = info.tunnel;
    }
    if args.format.json {
        match is_one {
            true => output::json(&json!(reports[0]))?,
            false => output::json(&json!({"ok": ok, "agents": reports, "public": checked, "tunnel": tunnel}))?,
        }
    }
    ensure!(ok, "A check failed.");
    Ok(())
}

fn describe(title: &str, report: &Diagnosis, has_daemon: bool) -> String {
    let whose = match has_daemon {
        true => "the running daemon's environment",
        false => "this terminal's environment, as no daemon is running",
    };
    let mut text = format!("{BOLD}{}{BOLD:#} {DIM}in {whose}{DIM:#}\n", printable(title));
    for check in &report.checks {
        text += &check_lines(check.status, &word(check.id), &check.finding.detail, check.finding.fix.as_deref());
    }
    for ability in &report.abilities {
        let has = if ability.has { "yes" } else { "no" };
        text += &format!("{DIM}{has:4}{DIM:#}  {:10} {}\n", word(ability.id), indented(&ability.detail));
    }
    text
}

pub fn check_lines(status: CheckStatus, name: &str, detail: &str, fix: Option<&str>) -> String {
    let style = match status {
        CheckStatus::Pass => GREEN,
        CheckStatus::Warn => YELLOW,
        CheckStatus::Fail => RED,
        CheckStatus::Skip => DIM,
    };
    let fix = fix.map(|fix| format!("{BOLD}{:>16}{BOLD:#} {}\n", "Fix:", indented(fix)));
    format!("{style}{}{style:#}  {name:10} {}\n{}", word(status), indented(detail), fix.unwrap_or_default())
}

fn indented(text: &str) -> String {
    printable(text).replace('\n', &format!("\n{:17}", ""))
}
