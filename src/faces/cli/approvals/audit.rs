//! `longleash audit`.

use anyhow::Result;

use crate::base::limits;
use crate::base::text::{clip, one_line, word};
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::cli::sessions;
use crate::faces::client::Client;
use crate::model::event::by;
use crate::model::verdict::Why;
use crate::store::audit::{AuditEntry, AuditPage};

#[derive(clap::Args)]
pub struct Args {
    /// Show only this session: its id, or the start of it
    session: Option<String>,
    /// Only the risky calls of MCP tools: destructive, changed, or held back by a rule
    #[arg(long)]
    risky: bool,
    /// List all entries, not only the latest 100
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let path = match &args.session {
        Some(start) => format!("/v1/audit?session={}&", sessions::find(client, start).await?.id),
        None => "/v1/audit?".into(),
    } + if args.risky { "risky=true&" } else { "" };
    let mut audit: AuditPage = client.get(&path).await?;
    while let Some(before) = audit.next.filter(|_| args.all) {
        let page: AuditPage = client.get(&format!("{path}before={before}&limit={}", limits::PAGE)).await?;
        audit.entries.extend(page.entries);
        audit.next = page.next;
    }
    args.format.show(&audit, |audit| {
        let table = output::table(["WHEN", "SESSION", "OUTCOME", "BY", "KIND", "CALL"], audit.entries.iter().map(row));
        match (audit.entries.is_empty(), audit.next) {
            (true, _) if args.risky => "No risky tool has been called.".into(),
            (true, _) => "No agent has asked or done anything yet.".into(),
            (false, None) => table,
            (false, Some(_)) => table + "\n--all lists the older ones too.",
        }
    })
}

fn row(entry: &AuditEntry) -> [String; 6] {
    let by = match (entry.by.as_deref(), entry.verdict.as_ref().and_then(|verdict| verdict.rules.first())) {
        (Some(by::POLICY), Some(rule)) => format!("rule: {}", clip(&rule.to_string(), 40)),
        (Some(by::POLICY), None) => match entry.verdict.as_ref().map(|it| (it.code, it.subject.as_deref())) {
            Some((Why::ToolRule, Some(pattern))) => format!("rule: {}", clip(pattern, 40)),
            Some((Why::RateLimit, _)) => "the rate limit".into(),
            Some((Why::Unavailable, _)) => "a failure".into(),
            Some((Why::AtGate, _)) => "left to the gate".into(),
            Some((Why::FollowsDelegation, _)) => "follows delegated work".into(),
            Some((Why::Fenced | Why::NotWritable, _)) => "the fence".into(),
            _ => "the default".into(),
        },
        (by, _) => by.unwrap_or_default().into(),
    };
    let caller = entry.verdict.as_ref().and_then(|verdict| Some(clip(&verdict.gate.as_ref()?.caller, 20)));
    let session = entry.session.as_deref().map(short).or(caller).unwrap_or_default();
    let outcome = word(entry.outcome) + &entry.cause.map(|cause| format!(" ({})", word(cause))).unwrap_or_default();
    [ago(entry.at), session, outcome, by, word(entry.kind), one_line(&clip(&entry.summary, 100))]
}
