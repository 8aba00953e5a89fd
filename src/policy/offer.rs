//! Suggests the narrowest rule that would allow one part of a call and still be useful next time.

use std::path::Path;

use super::parts::{CallPart, Target, command_line};
use super::wrappers::{is_assignment, program, runs_others};
use super::{CallView, is_among};
use crate::config::{Action, Kind, Rule};
use crate::model::event::{PermissionOption, ways_to_allow_once};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};

/// A command rule also allows any further arguments, and with the right arguments these programs can do anything.
const NEVER_OFFERED: &str =
    ". awk chmod chown cp curl dd kill killall ln mkfs mv nc pkill rm rmdir rsync scp sed shred source ssh tee wget";
/// These programs get different arguments each time and stay harmless, so the rule names only the program.
const OFFERED_BY_NAME: &str = "date du echo eslint jest ls mkdir mypy pwd pytest stat tsc vitest wc which";
/// These need no rule where their files can be checked for secrets, so a rule would only allow the other uses.
const PRINTS_FILES: &str = "cat diff grep head jq nl rg tail";
/// A rule that named one of these without a script would allow any code.
const INTERPRETERS: &str = "bun deno lua node osascript perl php python ruby";
/// A rule that named one of these without a subcommand would allow too much.
const TOOLS: &str =
    "aws az brew cargo docker gcloud gh git go helm kubectl npm npx pip pnpm poetry terraform uv uvx yarn";
/// Subcommands that only group others, so the rule includes the next word too.
const GROUPS: &str = "-m compose container dlx exec image issue pip pr release remote repo run s3 stash submodule system \
    tool volume workspace worktree x";
/// Subcommands that one more option can make destructive, so the rule keeps every word.
const OFFERED_WHOLE: &str = "branch checkout config switch tag";
/// Subcommands that are too destructive to offer any rule for.
const DESTRUCTIVE: &str = "api clean clear delete destroy drop gc prune publish push rebase reset restore rm";
const MAX_WORDS: usize = 8;

pub fn rule_for(part: &CallPart, root: &Path) -> Option<Rule> {
    let rule = Rule::allowing(part.kind);
    let rule = match &part.target {
        Target::Command(words) => Rule { command: Some(command_line(leading_words(words)?)), ..rule },
        Target::Path(place) => {
            let path = place.within(root)?;
            let folder = path.parent().filter(|folder| folder != &Path::new(""));
            let pattern = globset::escape(folder.unwrap_or(path).to_str()?);
            Rule { path: Some(if folder.is_some() { pattern + "/**" } else { pattern }), ..rule }
        }
        Target::Host(host) => Rule { host: Some(host.clone()), ..rule },
        Target::Tool(name) => name.rule()?,
        Target::Unnamed => return None,
    };
    rule.check().is_ok().then_some(rule)
}

/// Whether a rule that allows every edit would answer this request. The guarded paths and the user's own ask and deny
/// rules would still hold, so it is not offered where one of them asks.
pub fn offers_all_edits(call: &ToolCall, options: &[PermissionOption], verdict: &Verdict) -> bool {
    let only_edits = match &verdict.offer[..] {
        // An edit of files in many folders has no other offer.
        [] => {
            let has_command = !call.field("rawInput")["command"].is_null();
            CallView(call).kind() == Kind::Edit && CallView(call).other_kinds().is_empty() && !has_command
        }
        rules => rules.iter().all(|rule| rule.kind == Some(Kind::Edit)),
    };
    only_edits && (verdict.action, verdict.code) == (Action::Ask, Why::Default) && ways_to_allow_once(options) == 1
}

fn leading_words(words: &[String]) -> Option<&[String]> {
    let start = words.iter().position(|word| !is_assignment(word))?;
    let (name, args) = (program(&words[start]), &words[start + 1..]);
    let is_subcommand = |word: &str| {
        word.starts_with(char::is_lowercase) && word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
    };
    let interprets =
        |name: &str| is_among(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), INTERPRETERS);
    let is_open_ended = |name: &str| is_among(name, NEVER_OFFERED) || is_among(name, DESTRUCTIVE) || runs_others(name);
    let kept = match args {
        _ if is_open_ended(name) || is_among(name, PRINTS_FILES) => return None,
        _ if is_among(name, OFFERED_BY_NAME) => 0,
        [group, next, ..] if is_among(group, GROUPS) && !next.starts_with('-') => {
            (!is_open_ended(next) && !interprets(next) && !is_among(next, TOOLS) || next == "clean").then_some(2)?
        }
        [] if interprets(name) || is_among(name, TOOLS) => return None,
        [first, ..] if interprets(name) && (first.starts_with('-') || first == "eval") => return None,
        [first, ..] if is_among(first, GROUPS) && name != "cargo" || is_among(first, DESTRUCTIVE) => return None,
        [first, rest @ ..] if is_among(first, OFFERED_WHOLE) => (!rest.is_empty()).then_some(args.len())?,
        [first, ..] if interprets(name) || is_subcommand(first) => 1,
        _ if args.iter().any(|arg| is_among(arg, DESTRUCTIVE)) => return None,
        _ => args.len(),
    };
    words.get(..start + 1 + kept).filter(|leading| leading.len() <= MAX_WORDS)
}
