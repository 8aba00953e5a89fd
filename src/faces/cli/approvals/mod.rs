//! The commands about what agents may do. `approvals`, `approve` and `deny` are here.

pub mod answer;
pub mod audit;
pub mod card;
pub mod policy;

use anyhow::Result;
use serde_json::json;

use self::card::{card, chosen, offered};
use crate::base::text::visible;
use crate::faces::cli::output::{BOLD, DIM, Format, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::approvals::ApprovalList;
use crate::session::answering::too_late;
use crate::session::inbox::{Remember, Reply, Ruling};
use crate::store::approvals::Approval;
use crate::store::audit::ApprovalState;

#[derive(clap::Args)]
pub struct AllowArgs {
    /// The approval's id, or the start of it
    id: String,
    /// Also keep the rule that the approval offers, or allow all edits in its session
    #[arg(long, value_name = "FOR")]
    remember: Option<Remember>,
    /// Take this one of the agent's numbered choices
    #[arg(long, value_name = "N")]
    choose: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct DenyArgs {
    /// The approval's id, or the start of it
    id: String,
    /// Tell the agent why, or what to do instead
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn list(client: &Client, format: Format) -> Result<()> {
    let entry = |it: &Approval| {
        let asker = match (&it.agent, &it.session, &it.verdict.gate) {
            (Some(agent), Some(session), _) => format!("{agent} in session {}", short(session)),
            (.., gate) => gate.as_ref().map(|gate| gate.caller.clone()).unwrap_or_default(),
        };
        let card = match &it.question {
            Some(question) => answer::card(question) + "Answer it with `longleash answer ID NAME=VALUE…`.\n",
            None => card(&it.tool_call, &it.options, &it.verdict, it.cwd.as_deref().unwrap_or_default()),
        };
        format!("{BOLD}{}{BOLD:#} {DIM}{}{DIM:#}\n{card}\n", short(&it.id), visible(&asker))
    };
    format.show(&client.get::<ApprovalList>("/v1/approvals").await?, |list| match list.approvals.is_empty() {
        true => "Nothing needs you.".into(),
        false => {
            list.approvals.iter().map(entry).collect::<String>()
                + "Answer with `longleash approve ID [--remember session|always|edits]` or `longleash deny ID [--reason TEXT]`."
        }
    })
}

pub async fn allow(client: &Client, args: AllowArgs) -> Result<()> {
    let approval = find(client, &args.id).await?;
    anyhow::ensure!(approval.question.is_none(), "That is a question. Answer it with `longleash answer`.");
    let option_id = args.choose.map(|number| chosen(&approval.choices, &number)).transpose()?;
    let said = match args.remember {
        Some(Remember::Edits) => "Allowed, with all further edits in this session.".into(),
        Some(remember) => format!("Allowed, and saved: {}", offered(&approval.verdict.offer, remember)),
        None => "Allowed.".into(),
    };
    let reply = Reply { remember: args.remember, revision: Some(approval.revision), option_id, ..Ruling::Allow.into() };
    send_reply(client, &approval.id, reply, args.format, said).await
}

pub async fn deny(client: &Client, args: DenyArgs) -> Result<()> {
    let reply = Reply { reason: args.reason, ..Ruling::Deny.into() };
    send_reply(client, &find(client, &args.id).await?.id, reply, args.format, "Denied.".into()).await
}

async fn find(client: &Client, start: &str) -> Result<Approval> {
    let found = super::pick("approval", start, client.approvals().await?, |approval| &approval.id);
    if found.is_err()
        && let Ok(state) = client.get::<ApprovalState>(&format!("/v1/approvals/{}", segment(start))).await
        && let Some(refusal) = too_late(&state)
    {
        return Err(refusal.into());
    }
    found
}

async fn send_reply(client: &Client, id: &str, reply: Reply, format: Format, said: String) -> Result<()> {
    client.post::<Reply>(&format!("/v1/approvals/{id}"), &reply).await?;
    format.show(&json!({"id": id, "decision": reply.decision}), |_| said)
}
