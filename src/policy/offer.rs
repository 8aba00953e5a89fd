//! The narrowest rule that would allow a part of a call, and still be of use next time.

use std::path::Path;

use super::parts::{Part, Target, command_line};
use super::wrappers::{is_assignment, program, runs_others};
use crate::config::Rule;

/// A rule covers whatever words follow its own, and after these that could be anything.
const NEVER: [&str; 24] = [
    ".", "awk", "chmod", "chown", "cp", "curl", "dd", "kill", "killall", "ln", "mkfs", "mv", "nc", "pkill", "rm",
    "rmdir", "rsync", "scp", "sed", "shred", "source", "ssh", "tee", "wget",
];
/// Their arguments differ each time, and don't change what they do.
const BY_NAME: [&str; 20] = [
    "cat", "date", "diff", "du", "echo", "eslint", "grep", "head", "jest", "ls", "mypy", "pwd", "pytest", "stat",
    "tail", "tsc", "vitest", "wc", "which", "jq",
];
/// Given no script, these run any.
const INTERPRETERS: [&str; 9] = ["bun", "deno", "lua", "node", "osascript", "perl", "php", "python", "ruby"];
/// Subcommands that say little until the next word.
const GROUPS: [&str; 14] =
    ["-m", "compose", "dlx", "exec", "issue", "pip", "pr", "remote", "repo", "run", "stash", "tool", "workspace", "x"];
const MOST_WORDS: usize = 8;

pub fn rule_for(part: &Part, root: &Path) -> Option<Rule> {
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
        Target::Unnamed => return None,
    };
    rule.check().is_ok().then_some(rule)
}

fn leading_words(words: &[String]) -> Option<&[String]> {
    let start = words.iter().position(|word| !is_assignment(word))?;
    let (name, args) = (program(&words[start]), &words[start + 1..]);
    let is_subcommand = |word: &String| {
        word.starts_with(char::is_lowercase) && word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
    };
    let interprets = INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let kept = match args {
        _ if NEVER.contains(&name) || runs_others(name) => return None,
        _ if BY_NAME.contains(&name) => 0,
        [group, next, ..] if GROUPS.contains(&group.as_str()) && !next.starts_with('-') => {
            return (!INTERPRETERS.contains(&next.as_str()) && !runs_others(next)).then(|| &words[..start + 3]);
        }
        [first, ..] if interprets && (first.starts_with('-') || first == "eval") => return None,
        [] if interprets => return None,
        [first, ..] if interprets || is_subcommand(first) && !GROUPS.contains(&first.as_str()) => 1,
        _ => args.len(),
    };
    words.get(..start + 1 + kept).filter(|leading| leading.len() <= MOST_WORDS)
}
