//! Judges the calls of an agent on a long leash. The fence holds whatever a call does, so the short leash's doubts
//! don't count here. What the user has asked to be denied, or asked about, still does.

use std::collections::HashSet;
use std::env;
use std::path::Path;

use super::call::host_of;
use super::parts::CallParts;
use super::places::NamedPath;
use super::shell::ShellLine;
use super::wrappers::program;
use super::{CallView, Context};
use crate::config::{Action, Kind, Policy, Rule};
use crate::fence::{Access, View};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, VerdictReason, Why};

/// `short` is the call's verdict on a short leash. `view` gives the agent's files, and is called only if need be.
pub fn judge(short: Verdict, call: &ToolCall, policy: &Policy, context: &Context, view: impl Fn() -> View) -> Verdict {
    let stated = CallView(call);
    if short.action != Action::Ask || !runs_inside(&stated) {
        return short;
    }
    if let Some(path) = unwritable_path(&stated, &context.root, view) {
        return Verdict { action: Action::Deny, ..Why::NotWritable.about(path).into() };
    }
    if let Some(verdict) = by_ask_rules(call, policy, context) {
        return verdict;
    }
    match by_agents_settings(&stated, context).or_else(|| hidden_command(call, policy, context)) {
        Some(reason) => reason.into(),
        None => Verdict { action: Action::Allow, only_reads: short.only_reads, ..Why::Fenced.alone().into() },
    }
}

/// False for a change of mode, and for the tools that run at the model's provider, where no fence stops them.
fn runs_inside(call: &CallView) -> bool {
    let input = call.0.field("rawInput");
    match call.kind() {
        Kind::SwitchMode => false,
        // A tool that is given one URL connects to it, so the proxy asks. A web search is given words.
        Kind::Fetch => input["url"].as_str().is_some_and(|url| matches!(host_of(url), Some((_, true)))),
        Kind::Search => input["query"].is_null() || !call.paths().is_empty(),
        _ => !call.claude_tool().is_some_and(|tool| tool.starts_with("mcp__claude_ai_")),
    }
}

/// An edit in the scratch home would seem to succeed, and then be lost.
fn unwritable_path<'a>(call: &CallView<'a>, root: &Path, view: impl Fn() -> View) -> Option<&'a str> {
    if !call.kind().changes_files() {
        return None;
    }
    let leaves = |named: &&str| NamedPath::new(named, root).within(root).is_none();
    let outside = Vec::from_iter(call.paths().into_iter().flatten().filter(leaves));
    let view = (!outside.is_empty()).then(view)?;
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_writable = |path: &Path| match view.access(path) {
        Access::Write => true,
        Access::Scratch => home.as_ref().is_none_or(|home| !path.starts_with(home)),
        Access::Read | Access::Hidden => false,
    };
    outside.into_iter().find(|named| !NamedPath::new(named, root).readings().last().is_some_and(is_writable))
}

/// A short leash's doubt hides the ask rule that also matches, but never a denial. So the rules are tried as denials.
fn by_ask_rules(call: &ToolCall, policy: &Policy, context: &Context) -> Option<Verdict> {
    // The proxy applies the rules for a fetch, and the user should be asked only once.
    let is_fetch = CallView(call).kind() == Kind::Fetch;
    let asking = policy.rules.iter().filter(|rule| rule.action == Action::Ask && !is_fetch);
    let mut denying = Policy::default();
    denying.rules.extend(asking.map(|rule| Rule { action: Action::Deny, ..rule.clone() }));
    let verdict = (!denying.rules.is_empty()).then(|| super::judge(call, &denying, &[], context))?;
    (verdict.action == Action::Deny).then(|| {
        let rules = Vec::from_iter(verdict.rules.iter().map(|rule| Rule { action: Action::Ask, ..rule.clone() }));
        let message = format!("A rule says: {}.", Vec::from_iter(rules.iter().map(Rule::to_string)).join("; "));
        Verdict { action: Action::Ask, rules, message, ..verdict }
    })
}

fn by_agents_settings(call: &CallView, context: &Context) -> Option<VerdictReason> {
    let parts =
        if context.ask_rules.is_empty() { Vec::new() } else { CallParts::of(call, context, &|_| Action::Ask).all };
    let rule = context.ask_rules.iter().find(|rule| rule.matches(call, &parts, &context.root));
    let is_wanted = call.needs_a_person() && call.0.field("_meta")["longleash"]["isSafetyCheck"] != true;
    rule.map(|rule| Why::AgentRule.about(&rule.0)).or_else(|| is_wanted.then(|| Why::AgentRule.alone()))
}

/// A restricted command whose words all appear in a line that can't be followed, as in `to=push; git $to`.
fn hidden_command(call: &ToolCall, policy: &Policy, context: &Context) -> Option<VerdictReason> {
    let title = || call.title().filter(|_| CallView(call).kind() == Kind::Execute).map(String::from);
    let line = call.command().or_else(title)?;
    let unquoted = line.replace(['\'', '"', '\\'], "");
    let words: HashSet<_> = words_in(&unquoted).collect();
    let is_spelled = |rule: &&Rule| {
        rule.action != Action::Allow
            && rule.command.as_ref().is_some_and(|it| words_in(it).all(|word| words.contains(word)))
            && context.is_bound_by(rule)
    };
    let command = policy.rules.iter().find(is_spelled)?.command.as_ref()?;
    ShellLine::parse(&line).doubt.map(|_| Why::HiddenCommand.about(command))
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c)).map(program).filter(|word| !word.is_empty())
}
