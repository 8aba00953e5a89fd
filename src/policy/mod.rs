//! Judges a tool call by the rules: allow, ask or deny, with the reason. Whatever is unclear is put to a person.
//!
//! `parts` splits a call into the commands, paths and hosts that it touches, and `matching` compares each with the
//! rules. `commands` does the splitting for a command line, and `reading` knows the commands that only read.
//! `tools` judges calls through the gateway, and `widget` limits what a click in a dev page may do.

mod arguments;
mod call;
mod claude_rules;
mod commands;
pub mod fenced;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod hosts;
mod matching;
mod mentions;
mod offer;
mod parts;
mod permission_mode;
mod places;
#[cfg(test)]
mod properties;
mod reading;
mod shell;
#[cfg(test)]
mod tests;
mod tool_name;
pub mod tool_rules;
pub mod tools;
pub mod widget;
mod wrappers;

use std::path::{Path, PathBuf};

use crate::model::verdict::{Verdict, VerdictReason, Why};
pub use call::CallView;
pub use claude_rules::{AskRule, read_ask_rules};
use matching::Matcher;
pub use offer::offers_all_edits;
use parts::{CallPart, CallParts};
pub use places::has_secret_name;
pub use places::may_hold_secrets;

use crate::base::text::{clip, word};
use crate::config::{Action, OwnFiles, Policy, Rule};
use crate::model::update::ToolCall;

/// A verdict offers at most this many rules to save, because a person would not read more.
const MOST_OFFERED: usize = 4;

/// The agent that makes a call, and the folders that it works in.
pub struct Context<'a> {
    agent: &'a str,
    /// The session's folder.
    root: PathBuf,
    /// The session's folder too, unless that is a worktree. Then it is the folder that the worktree was made from.
    project: PathBuf,
    own: &'a OwnFiles,
    /// The rules by which the agent's own settings want a person to be asked.
    ask_rules: Vec<AskRule>,
    whereabouts: Whereabouts,
}

/// Where an agent's commands run.
#[derive(Clone, Copy, PartialEq)]
pub enum Whereabouts {
    /// In the session's folder, with the user's rights.
    Here,
    Fenced,
    /// In another program's folder, as OpenClaw's do. The session's files then say nothing of what a command reads.
    Elsewhere,
}

impl<'a> Context<'a> {
    pub fn new(agent: &'a str, folder: &Path, project: &Path, own: &'a OwnFiles) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Self {
            agent,
            root: real(folder),
            project: real(project),
            own,
            ask_rules: Vec::new(),
            whereabouts: Whereabouts::Here,
        }
    }

    pub fn with_ask_rules(self, ask_rules: Vec<AskRule>) -> Self {
        Self { ask_rules, ..self }
    }

    pub fn with_whereabouts(self, whereabouts: Whereabouts) -> Self {
        Self { whereabouts, ..self }
    }

    /// False if the rule is for another agent or project.
    pub fn is_bound_by(&self, rule: &Rule) -> bool {
        Matcher::new(rule, self).is_some()
    }

    fn is_home_or_above(&self) -> bool {
        crate::platform::is_home_or_above(&self.root)
    }
}

/// The action for one part of a call, and the rule that gave it. With no rule, it is the default for the part's kind.
struct Finding<'a> {
    part: &'a CallPart,
    action: Action,
    rule: Option<&'a Rule>,
}

/// The strictest action among the call's parts wins. `more` are the rules that last only for this session.
pub fn judge(call: &ToolCall, policy: &Policy, more: &[Rule], context: &Context) -> Verdict {
    let matchers: Vec<_> = policy.rules.iter().chain(more).filter_map(|rule| Matcher::new(rule, context)).collect();
    let ruling = |part: &CallPart| {
        let rules = matchers.iter().filter(|it| it.matches(part, &context.root)).map(|it| it.rule);
        // A part that we only inferred can make the verdict stricter, and only through a rule that matches it.
        let is_heard = |rule: &&Rule| part.is_stated || rule.action != Action::Allow;
        match rules.filter(is_heard).max_by_key(|rule| rule.action) {
            Some(rule) => Some((rule.action, Some(rule))),
            None => part.is_stated.then(|| (policy.default_for(part.kind), None)),
        }
    };
    let action_for = |part: &CallPart| ruling(part).map_or(Action::Allow, |(action, _)| action);
    let CallParts { all: parts, doubts, unclear_line, only_reads, .. } =
        CallParts::of(&CallView(call), context, &action_for);
    let finding = |part| ruling(part).map(|(action, rule)| Finding { part, action, rule });
    let findings: Vec<_> = parts.iter().filter_map(finding).collect();
    let action = findings.iter().map(|it| it.action).max().unwrap_or(Action::Ask);
    let mut deciding: Vec<_> = findings.iter().filter(|it| it.action == action).collect();
    deciding.sort_by_key(|it| it.rule.is_none());

    let doubts = agent_wants_a_person(&CallView(call), &parts, context).into_iter().chain(doubts);
    let holds_back_a_command = matchers.iter().any(|it| it.rule.command.is_some() && it.rule.action != Action::Allow);
    let doubts = doubts.chain(unclear_line.filter(|_| holds_back_a_command));
    let doubt = doubts.min_by_key(|doubt| (doubt.why != Why::Longleash, !doubt.why.is_warning()));
    match doubt {
        Some(doubt) if action != Action::Deny => doubt.into(),
        _ => Verdict { offer: offer(&deciding, context), only_reads, ..explain(action, &deciding) },
    }
}

fn agent_wants_a_person(call: &CallView, parts: &[CallPart], context: &Context) -> Option<VerdictReason> {
    let rule = context.ask_rules.iter().find(|rule| rule.matches(call, parts, &context.root));
    rule.map(|rule| Why::AgentRule.about(&rule.0)).or_else(|| call.needs_a_person().then(|| Why::AgentRule.alone()))
}

fn explain(action: Action, deciding: &[&Finding]) -> Verdict {
    let mut rules: Vec<Rule> = Vec::new();
    for rule in deciding.iter().filter_map(|it| it.rule) {
        rules.extend((!rules.contains(rule)).then(|| rule.clone()));
    }
    let part = deciding.first().map(|it| it.part);
    let subject = part.and_then(CallPart::subject).map(|subject| clip(&subject, 200));
    let message = match &rules[..] {
        [] => format!(
            "No rule covers {}, and the default for {} is {}.",
            subject.as_ref().map_or("this".into(), |subject| format!("`{subject}`")),
            part.map(|part| word(part.kind)).unwrap_or_default(),
            word(action)
        ),
        [rule] => format!("A rule says: {rule}."),
        _ => format!("Rules say: {}.", rules.iter().map(Rule::to_string).collect::<Vec<_>>().join("; ")),
    };
    let code = if rules.is_empty() { Why::Default } else { Why::Rule };
    Verdict {
        action,
        code,
        subject,
        message,
        rules,
        offer: Vec::new(),
        gate: None,
        connection: None,
        only_reads: false,
    }
}

/// The rules that would allow such a call next time. It is empty unless they would cover every part that asks.
fn offer(deciding: &[&Finding], context: &Context) -> Vec<Rule> {
    let mut rules = Vec::new();
    for finding in deciding {
        let asks_by_default = finding.action == Action::Ask && finding.rule.is_none();
        let rule = asks_by_default.then(|| offer::rule_for(finding.part, &context.root)).flatten();
        let Some((rule, project)) = rule.zip(context.project.to_str()) else { return Vec::new() };
        let rule = Rule { project: Some(project.to_owned()), ..rule };
        rules.extend((!rules.contains(&rule)).then_some(rule));
        if rules.len() > MOST_OFFERED {
            return Vec::new();
        }
    }
    rules
}

/// Whether `name` is in `list`, whose names are separated by spaces.
fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}
