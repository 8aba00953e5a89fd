//! The card that the terminal shows for an agent's request for approval.

use anyhow::{Context, Result};
use serde_json::Value;
use similar::TextDiff;

use crate::base::text::{one_line, visible};
use crate::config::Rule;
use crate::faces::cli::output::{BOLD, DIM, RED, YELLOW, patch};
use crate::model::event::{PermissionOption, choices, ways_to_allow_once};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::policy::offers_all_edits;
use crate::session::inbox::Remember;

/// The id of the option that a card shows under `number`.
pub fn chosen(choices: &[PermissionOption], number: &str) -> Result<String> {
    let choice = number.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    choice
        .map(|it| it.option_id.clone())
        .with_context(|| format!("There is no choice {number:?}: the agent offers {}.", choices.len()))
}

pub fn offered(rules: &[Rule], remember: Remember) -> String {
    one_line(&remember.rules(rules).iter().map(Rule::to_string).collect::<Vec<_>>().join("; "))
}

/// All that the user needs to decide. The agent's lines are prefixed with a bar, so that they can't imitate ours.
pub fn card(call: &ToolCall, options: &[PermissionOption], verdict: &Verdict, cwd: &str) -> String {
    let input = call.field("rawInput");
    let content = call.field("content").as_array().into_iter().flatten();
    let diffs = diffs(call);
    let command = call.command().filter(|_| call.field("kind") == "execute");
    let mut rest = if verdict.gate.is_some() { input["arguments"].clone() } else { input.clone() };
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
    parts.extend(verdict.gate.iter().flat_map(|gate| &gate.change).map(|it| difference(&it.before, &it.after)));
    let verb = match call.field("kind").as_str().unwrap_or_default() {
        "execute" => "Run a command",
        "edit" => "Edit",
        "delete" => "Delete",
        "move" => "Move",
        "read" => "Read",
        "search" => "Search",
        "fetch" if verdict.connection.is_some() => "Connect out of the fence",
        "fetch" => "Fetch",
        "switch_mode" => "Switch mode",
        _ => "Use a tool",
    };
    let folder = one_line(input["cwd"].as_str().unwrap_or(cwd));
    let place = if folder.is_empty() { folder } else { format!(" {DIM}in {folder}{DIM:#}") };
    let mut card = format!("{YELLOW}{BOLD}{verb}?{BOLD:#}{place}\n");
    card.extend(parts.iter().flat_map(|part| part.lines()).map(|line| format!("{YELLOW}│{YELLOW:#} {line}\n")));
    if ways_to_allow_once(options) == 0 {
        card += &format!("{YELLOW}This agent can't allow it just once: allowing it holds from now on.{YELLOW:#}\n");
    }
    let style = if verdict.code.is_warning() { RED } else { DIM };
    card += &format!("{style}{}{style:#}\n", one_line(&verdict.message));
    if !verdict.offer.is_empty() {
        card += &format!("{DIM}To remember: {}{DIM:#}\n", offered(&verdict.offer, Remember::Always));
    }
    if offers_all_edits(call, options, verdict) {
        card += &format!("{DIM}To remember as `edits`: allow all edits in this session{DIM:#}\n");
    }
    for (number, choice) in (1..).zip(choices(call, options)) {
        card += &format!("Choice {number}: {}\n", one_line(&choice.name.unwrap_or(choice.option_id)));
    }
    card
}

/// The path and the coloured changes of each file that the call edits.
pub fn diffs(call: &ToolCall) -> Vec<String> {
    call.field("content").as_array().into_iter().flatten().filter(|item| item["type"] == "diff").map(diff).collect()
}

fn diff(item: &Value) -> String {
    let text = |name: &str| item[name].as_str().unwrap_or_default();
    // Carriage returns are shown only if the edit changes the line endings.
    let keeps_ends = text("oldText").is_empty() || text("oldText").contains("\r\n") == text("newText").contains("\r\n");
    let [old, new] =
        ["oldText", "newText"].map(|name| text(name).replace("\r\n", if keeps_ends { "\n" } else { "\r\n" }));
    format!("{}\n{}", visible(text("path")), difference(&old, &new))
}

pub fn difference(old: &str, new: &str) -> String {
    let changes = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    patch(&changes.unified_diff().missing_newline_hint(false).to_string())
}
