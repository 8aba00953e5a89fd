//! Matches a rule against one part of a call. An allow rule matches strictly. A deny or ask rule matches any way of
//! reading the part, so that another spelling can't get around it.

use std::path::Path;

use super::Context;
use super::parts::{CallPart, Target};
use super::wrappers::program;
use crate::config::{Action, Kind, Rule};

/// A rule with its patterns compiled once, for matching against all the parts of a call.
pub struct Matcher<'a> {
    pub rule: &'a Rule,
    words: Option<Vec<String>>,
    glob: Option<globset::GlobMatcher>,
    /// For a deny or ask rule on `folder/**`, matches the folder itself.
    stem: Option<globset::GlobMatcher>,
}

impl<'a> Matcher<'a> {
    /// None if the rule is for another agent or project.
    pub fn new(rule: &'a Rule, context: &Context) -> Option<Self> {
        applies(rule, context.agent, [&context.root, &context.project]).then(|| {
            let stem =
                rule.path.as_deref().and_then(|path| path.strip_suffix("/**")).filter(|_| rule.action != Action::Allow);
            let stem = stem.and_then(|stem| Rule { path: Some(stem.into()), ..rule.clone() }.glob()?.ok());
            Self { rule, words: rule.words(), glob: rule.glob().and_then(Result::ok), stem }
        })
    }

    pub fn matches(&self, part: &CallPart, root: &Path) -> bool {
        let (rule, allows) = (self.rule, self.rule.action == Action::Allow);
        if rule.tool.is_some() {
            return matches!(&part.target, Target::Tool(name) if name.is_matched_by(rule));
        }
        let holds_for_any_kind = !allows && !part.has_known_use() && (rule.path.is_some() || rule.host.is_some());
        if rule.kind.is_some_and(|kind| kind != part.kind) && !holds_for_any_kind {
            return false;
        }
        match (&part.target, &self.words, &self.glob, &rule.host) {
            (Target::Command(words), Some(leading), ..) if allows => words.starts_with(leading),
            (Target::Command(words), Some(leading), ..) => {
                words.starts_with(leading) || matches_loosely(words, leading)
            }
            (Target::Path(place), _, Some(glob), _) if allows => {
                let covers = |path: &Path| is_below(glob, path) || place.is_folder() && glob.is_match(path.join("*/*"));
                part.kind.is_about_files() && place.within(root).is_some_and(covers)
            }
            (Target::Path(place), _, Some(glob), _) => {
                let mut readings = place.readings().flat_map(|path| [path, path.strip_prefix(root).unwrap_or(path)]);
                let is_relative = !glob.glob().glob().starts_with('/');
                readings.any(|path| {
                    // A relative pattern must not match the names of the folders above the session's folder.
                    !(is_relative && path.starts_with(root))
                        && (is_below(glob, path) || self.stem.as_ref().is_some_and(|stem| stem.is_match(path)))
                })
            }
            (Target::Host(host), .., Some(wanted)) => {
                super::hosts::covers(wanted, host) && (!allows || part.kind == Kind::Fetch)
            }
            _ => rule.command.is_none() && rule.path.is_none() && rule.host.is_none(),
        }
    }
}

/// Whether `rule` is for this agent, and for one of these real folders: a session's, and its project's.
pub fn applies(rule: &Rule, agent: &str, folders: [&Path; 2]) -> bool {
    let is_here = |wanted: std::path::PathBuf| {
        let wanted = wanted.canonicalize().unwrap_or(wanted);
        folders.iter().any(|folder| folder.starts_with(&wanted))
    };
    rule.agent.as_deref().is_none_or(|only| only == agent) && rule.project_folder().is_none_or(is_here)
}

/// Whether `glob` matches `path` or a folder above it. Folders count only if the pattern ends in a plain name, because
/// `docs/*` must not match `docs/a/b` through `docs/a`.
fn is_below(glob: &globset::GlobMatcher, path: &Path) -> bool {
    let is_plain_name = !glob.glob().glob().rsplit('/').next().unwrap_or_default().contains(['*', '?']);
    glob.is_match(path) || is_plain_name && path.ancestors().any(|folder| glob.is_match(folder))
}

/// Matches despite extra options and a full path: `git push --force` matches `/usr/bin/git -C app push origin --force`.
fn matches_loosely(words: &[String], leading: &[String]) -> bool {
    let (Some((name, args)), Some((wanted, rest))) = (words.split_first(), leading.split_first()) else { return false };
    if !program(name).eq_ignore_ascii_case(program(wanted)) {
        return false;
    }
    let (flags, plain): (Vec<_>, Vec<_>) = rest.iter().partition(|word| word.starts_with('-'));
    let mut plain = plain.into_iter().peekable();
    let mut follows_flag = false;
    for arg in args {
        let is_flag = arg.starts_with('-');
        if plain.next_if(|wanted| *wanted == arg).is_none() && !is_flag && !follows_flag {
            break;
        }
        follows_flag = is_flag && !arg.contains('=');
    }
    plain.peek().is_none() && flags.into_iter().all(|flag| has_flag(args, flag))
}

/// Whether `args` has `flag` in any spelling: `-rf` also matches `-fr`, `-Rf` and `-r -f`.
fn has_flag(args: &[String], flag: &str) -> bool {
    let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
    let has_letter =
        |letter| args.iter().any(|arg| is_short(arg) && (arg.contains(letter) || letter == 'r' && arg.contains('R')));
    args.iter().any(|arg| arg == flag || arg.split_once('=').is_some_and(|(name, _)| name == flag))
        || is_short(flag) && flag.chars().all(has_letter)
}
