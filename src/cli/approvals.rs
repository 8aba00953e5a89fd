//! `longleash approvals`, `approve` and `deny`, and how a terminal shows what an agent asks.

use anyhow::Result;
use serde_json::{Value, json};
use similar::TextDiff;

use super::output::{BOLD, DIM, Format, GREEN, RED, YELLOW, short};
use crate::api::approvals::{ApprovalList, Reply, Verdict};
use crate::client::Client;
use crate::event::PermissionOption;
use crate::store::approvals::Approval;
use crate::text::visible;
use crate::update::ToolCall;

#[derive(clap::Args)]
pub struct Args {
    /// The approval's id, or the start of it
    id: String,
    #[command(flatten)]
    format: Format,
}

pub async fn list(client: &Client, format: Format) -> Result<()> {
    let entry = |it: &Approval| {
        let (agent, session) = (it.agent.as_deref().unwrap_or_default(), it.session.as_deref().unwrap_or_default());
        let card = card(&it.tool_call, &it.options, it.cwd.as_deref().unwrap_or_default());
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
                + "Answer with `longleash approve ID` or `longleash deny ID`."
        }
    })
}

pub async fn answer(client: &Client, args: Args, decision: Verdict) -> Result<()> {
    let pending = client.get::<ApprovalList>("/v1/approvals").await?.approvals;
    let id = super::pick("approval", &args.id, pending, |approval| &approval.id)?.id;
    client.post::<Reply>(&format!("/v1/approvals/{id}"), &Reply { decision }).await?;
    let said = if decision == Verdict::Allow { "Allowed." } else { "Denied." };
    args.format.show(&json!({"id": id, "decision": decision}), |_| said.into())
}

/// All that a person needs in order to decide. Each line of the agent's is behind a bar, so none can pass for ours.
pub fn card(call: &ToolCall, options: &[PermissionOption], cwd: &str) -> String {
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
    let folder = visible(input["cwd"].as_str().unwrap_or(cwd)).replace('\n', "<U+000A>");
    let mut card = format!("{YELLOW}{BOLD}{verb}?{BOLD:#} {DIM}in {folder}{DIM:#}\n");
    card.extend(parts.iter().flat_map(|part| part.lines()).map(|line| format!("{YELLOW}│{YELLOW:#} {line}\n")));
    if options.iter().all(|option| option.kind != "allow_once") {
        card += &format!("{YELLOW}This agent can't allow it just once: allowing it holds from now on.{YELLOW:#}\n");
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
    let lines = visible(&changes.unified_diff().missing_newline_hint(false).to_string());
    let coloured = lines.lines().map(|line| match line.chars().next() {
        Some('+') => format!("{GREEN}{line}{GREEN:#}\n"),
        Some('-') => format!("{RED}{line}{RED:#}\n"),
        _ => format!("{DIM}{line}{DIM:#}\n"),
    });
    format!("{}\n{}", visible(text("path")), coloured.collect::<String>())
}
