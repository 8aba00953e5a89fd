//! `longleash approvals`, `approve` and `deny`, and how a terminal shows what an agent asks.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use similar::TextDiff;

use super::output::{BOLD, DIM, Format, RED, YELLOW, patch, short};
use crate::api::approvals::ApprovalList;
use crate::client::Client;
use crate::config::Rule;
use crate::event::{PermissionOption, choices};
use crate::inbox::{Remember, Reply, Ruling};
use crate::policy::Verdict;
use crate::store::approvals::Approval;
use crate::text::visible;
use crate::update::ToolCall;

#[derive(clap::Args)]
pub struct AllowArgs {
    /// The approval's id, or the start of it
    id: String,
    /// Also save the rule that the approval offers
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
        let (agent, session) = (it.agent.as_deref().unwrap_or_default(), it.session.as_deref().unwrap_or_default());
        let card = match &it.question {
            Some(question) => super::questions::card(question) + "Answer it with `longleash answer ID NAME=VALUE…`.\n",
            None => card(&it.tool_call, &it.options, &it.verdict, it.cwd.as_deref().unwrap_or_default()),
        };
        format!(
            "{BOLD}{}{BOLD:#} {DIM}{} in session {}{DIM:#}\n{card}\n",
            short(&it.id),
            visible(agent),
            short(session)
        )
    };
    format.show(&client.get::<ApprovalList>("/v1/approvals").await?, |list| match list.approvals.is_empty() {
        true => "Nothing needs you.".into(),
        false => {
            list.approvals.iter().map(entry).collect::<String>()
                + "Answer with `longleash approve ID [--remember session|always]` or `longleash deny ID [--reason TEXT]`."
        }
    })
}

pub async fn allow(client: &Client, args: AllowArgs) -> Result<()> {
    let approval = find(client, &args.id).await?;
    anyhow::ensure!(approval.question.is_none(), "That is a question. Answer it with `longleash answer`.");
    let option_id = args.choose.map(|number| chosen(&approval.choices, &number)).transpose()?;
    let said = match args.remember {
        Some(remember) => format!("Allowed, and saved: {}", offered(&approval.verdict.offer, remember)),
        None => "Allowed.".into(),
    };
    answer(
        client,
        &approval.id,
        Reply { remember: args.remember, revision: Some(approval.revision), option_id, ..Ruling::Allow.into() },
        args.format,
        said,
    )
    .await
}

pub async fn deny(client: &Client, args: DenyArgs) -> Result<()> {
    let reply = Reply { reason: args.reason, ..Ruling::Deny.into() };
    answer(client, &find(client, &args.id).await?.id, reply, args.format, "Denied.".into()).await
}

pub async fn find(client: &Client, start: &str) -> Result<Approval> {
    super::pick("approval", start, client.get::<ApprovalList>("/v1/approvals").await?.approvals, |approval| {
        &approval.id
    })
}

pub async fn answer(client: &Client, id: &str, reply: Reply, format: Format, said: String) -> Result<()> {
    client.post::<Reply>(&format!("/v1/approvals/{id}"), &reply).await?;
    format.show(&json!({"id": id, "decision": reply.decision}), |_| said)
}

/// The id of the option that a card shows under `number`.
pub fn chosen(choices: &[PermissionOption], number: &str) -> Result<String> {
    let choice = number.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    choice
        .map(|it| it.option_id.clone())
        .with_context(|| format!("There is no choice {number:?}: the agent offers {}.", choices.len()))
}

fn offered(rules: &[Rule], remember: Remember) -> String {
    let shown = |rule: &Rule| {
        Rule { project: rule.project.clone().filter(|_| remember == Remember::Always), ..rule.clone() }.to_string()
    };
    one_line(&rules.iter().map(shown).collect::<Vec<_>>().join("; "))
}

pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', "<U+000A>")
}

/// All that a person needs in order to decide. Each line of the agent's is behind a bar, so none can pass for ours.
pub fn card(call: &ToolCall, options: &[PermissionOption], verdict: &Verdict, cwd: &str) -> String {
    let input = call.field("rawInput");
    let content = call.field("content").as_array().into_iter().flatten();
    let diffs: Vec<_> = content.clone().filter(|item| item["type"] == "diff").map(diff).collect();
    let command = call.command().filter(|_| call.field("kind") == "execute");
    let mut rest = input.clone();
    let mut parts = Vec::new();
    if let (Some(command), Some(rest)) = (command, rest.as_object_mut()) {
        rest.retain(|name, _| !matches!(name.as_str(), "command" | "cwd" | "description"));
        parts.push(visible(&command));
    } else if diffs.is_empty() {
        let texts = content.filter_map(|item| item["content"]["text"].as_str());
        let paths = call.field("locations").as_array().into_iter().flatten().filter_map(|it| it["path"].as_str());
        parts.extend(call.title().into_iter().chain(texts).chain(paths).map(visible));
    } else {
        rest = Value::Null;
    }
    parts.extend(Some(visible(&format!("{rest:#}"))).filter(|rest| !matches!(rest.as_str(), "null" | "{}")));
    parts.extend(diffs);
    let verb = match call.field("kind").as_str().unwrap_or_default() {
        "execute" => "Run a command",
        "edit" => "Edit",
        "delete" => "Delete",
        "move" => "Move",
        "read" => "Read",
        "search" => "Search",
        "fetch" => "Fetch",
        "switch_mode" => "Switch mode",
        _ => "Use a tool",
    };
    let folder = one_line(input["cwd"].as_str().unwrap_or(cwd));
    let mut card = format!("{YELLOW}{BOLD}{verb}?{BOLD:#} {DIM}in {folder}{DIM:#}\n");
    card.extend(parts.iter().flat_map(|part| part.lines()).map(|line| format!("{YELLOW}│{YELLOW:#} {line}\n")));
    if options.iter().all(|option| option.kind != "allow_once") {
        card += &format!("{YELLOW}This agent can't allow it just once: allowing it holds from now on.{YELLOW:#}\n");
    }
    let style = if verdict.code.is_warning() { RED } else { DIM };
    card += &format!("{style}{}{style:#}\n", one_line(&verdict.message));
    if !verdict.offer.is_empty() {
        card += &format!("{DIM}To remember: {}{DIM:#}\n", offered(&verdict.offer, Remember::Always));
    }
    for (number, choice) in (1..).zip(choices(call, options)) {
        card += &format!("Choice {number}: {}\n", one_line(&choice.name.unwrap_or(choice.option_id)));
    }
    card
}

fn diff(item: &Value) -> String {
    let text = |name: &str| item[name].as_str().unwrap_or_default();
    // Line ends are shown only where they change.
    let keeps_ends = text("oldText").is_empty() || text("oldText").contains("\r\n") == text("newText").contains("\r\n");
    let [old, new] =
        ["oldText", "newText"].map(|name| text(name).replace("\r\n", if keeps_ends { "\n" } else { "\r\n" }));
    let changes = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
    format!("{}\n{}", visible(text("path")), patch(&changes.unified_diff().missing_newline_hint(false).to_string()))
}
