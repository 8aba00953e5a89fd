//! `longleash status`.

use anyhow::{Context, Result};
use serde_json::json;

use super::serve;
use crate::base::text::printable;
use crate::config::Config;
use crate::doctor::CheckStatus;
use crate::faces::cli::access::public_addresses::{self, StatusLine};
use crate::faces::cli::output::{self, Format, RED};
use crate::faces::cli::sessions::resume;
use crate::faces::client::Client;
use crate::faces::http::daemon::DaemonInfo;
use crate::store::sessions::SessionList;
use crate::watchers::awake::AwakeState;

pub async fn run(client: &Client, format: Format) -> Result<()> {
    if client.contact().is_none() {
        if format.json {
            output::json(&json!({"running": false}))?;
        }
        Config::load(client.home.config_file()).context("No daemon is running, and none can start")?;
    }
    let info: DaemonInfo = client.get("/v1/daemon").await?;
    let waiting = client.approvals().await?.len();
    let mut report = serde_json::to_value(&info)?;
    (report["running"], report["approvals"]) = (true.into(), waiting.into());
    let (needy, latest) = (resume::needy(client).await?, client.get::<SessionList>("/v1/sessions").await?.sessions);
    report["attention"] = needy.iter().map(|it| it.id.as_str()).collect();
    report["quota"] = json!(resume::quotas(&latest));
    let checked = public_addresses::check_all(client, &info).await?;
    report["public"] = json!(checked);
    format.show(&report, |_| {
        let line = |StatusLine { status, detail }: StatusLine| match status {
            CheckStatus::Pass => format!("{}\n", printable(&detail)),
            _ => format!("{RED}{}{RED:#}\n", printable(&detail)),
        };
        let damage = info.store_error.clone().map(|detail| StatusLine { status: CheckStatus::Fail, detail });
        let public = String::from_iter(public_addresses::findings(&info, &checked).into_iter().chain(damage).map(line));
        let broken = info.config_error.as_deref().map(printable);
        let broken = broken.map(|error| format!("{RED}The last good settings are in force.{RED:#} {error}\n"));
        format!(
            "Longleash {} is running (pid {}).\n{}Settings: {}\n{}Busy sessions: {}\nApprovals waiting: {waiting}\n{}{}",
            info.version,
            info.pid,
            serve::describe(&info.addresses) + &public,
            client.home.config_file().display(),
            broken.unwrap_or_default(),
            info.busy.len(),
            resume::attention_lines(&needy) + &resume::quota_lines(&latest),
            describe_awake(&info.awake),
        )
    })
}

fn describe_awake(awake: &AwakeState) -> String {
    match (awake.enabled, awake.held, awake.problem.as_deref().map(printable)) {
        (false, ..) => "The computer is not being kept awake: that is turned off under [awake].".into(),
        (_, true, None) => "The computer is being kept awake.".into(),
        (_, true, Some(shortfall)) => format!("The computer is being kept awake, but {shortfall}"),
        (_, false, None) => "The computer may sleep until the next turn.".into(),
        (_, false, Some(problem)) => format!("{RED}The computer is not being kept awake:{RED:#} {problem}"),
    }
}
