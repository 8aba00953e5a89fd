//! The `permissions.ask` rules in Claude Code's own settings. A user writes such a rule in order to be asked, so no
//! Longleash rule may allow a call that it matches.
//!
//! We match these rules ourselves, because a request often doesn't say that a rule caused it: the ACP adapter never
//! passes that on, and Claude Code omits it for a line of several commands. An uncertain match counts as a match.

use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde_json::Value;

use super::CallView;
use super::parts::{CallPart, Target};
use super::places::NamedPath;
use crate::base::limits::MIB;
use crate::base::paths::expand_home;
use crate::config::Kind;

/// Where an administrator puts settings for every user, on Linux and on macOS.
const MANAGED_FOLDERS: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
const MAX_FILE_BYTES: u64 = 4 * MIB as u64;

/// A rule in Claude Code's syntax: `Tool` or `Tool(specifier)`.
pub struct AskRule(pub String);

/// Reads the rules of the user, of the administrator, and of each of `folders` and the repository that contains it.
pub fn read_ask_rules(claude_home: &Path, folders: &[&Path]) -> Vec<AskRule> {
    let mut files = vec![claude_home.join("settings.json"), claude_home.join("remote-settings.json")];
    for managed in MANAGED_FOLDERS.map(Path::new) {
        files.push(managed.join("managed-settings.json"));
        let drop_ins = fs::read_dir(managed.join("managed-settings.d")).into_iter().flatten().flatten();
        files.extend(drop_ins.map(|entry| entry.path()));
    }
    for folder in folders {
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        for top in [*folder].into_iter().chain(repository) {
            files.extend([".claude/settings.json", ".claude/settings.local.json"].map(|name| top.join(name)));
        }
    }
    files.sort();
    files.dedup();
    files.into_iter().filter_map(rules_in).flatten().collect()
}

fn rules_in(file: PathBuf) -> Option<Vec<AskRule>> {
    // Reading a named pipe would never return.
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    let text = fs::read_to_string(file).ok()?;
    let settings: Value =
        jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default()).ok()?;
    let rules = settings["permissions"]["ask"].as_array()?.iter().filter_map(Value::as_str);
    Some(rules.map(|rule| AskRule(rule.trim().to_owned())).collect())
}

impl AskRule {
    pub(super) fn matches(&self, call: &CallView, parts: &[CallPart], root: &Path) -> bool {
        let (tool, specifier) = self.0.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((&self.0, ""));
        // A command reads and edits files too.
        if let Some(kind) = [("Read", Kind::Read), ("Edit", Kind::Edit)].iter().find(|it| it.0 == tool).map(|it| it.1)
            && is_rule_for("Bash", call)
        {
            let fits = |place| matches!(specifier, "" | "*") || matches_path(specifier, place, root);
            return parts.iter().any(|it| it.kind == kind && matches!(&it.target, Target::Path(place) if fits(place)));
        }
        if !is_rule_for(tool, call) {
            return false;
        }
        let mut targets = parts.iter().map(|part| &part.target);
        match call.kind() {
            _ if matches!(specifier, "" | "*") || matches_parameter(specifier, call) => true,
            Kind::Execute => {
                let commands =
                    targets.filter_map(|it| if let Target::Command(words) = it { Some(words.join(" ")) } else { None });
                commands.chain(call.0.command()).any(|command| matches_command(specifier, &command))
            }
            kind if kind.is_about_files() => {
                targets.any(|target| matches!(target, Target::Path(place) if matches_path(specifier, place, root)))
            }
            Kind::Fetch => specifier.strip_prefix("domain:").is_none_or(|domain| {
                targets.any(|target| matches!(target, Target::Host(host) if matches_wildcard(domain.trim_end_matches('.'), host)))
            }),
            // Every other tool gives the specifier its own meaning, so assume that it matches.
            _ => true,
        }
    }
}

/// The rules for `Bash`, `Edit` and `Read` also hold for the other tools that run commands, edit files and read them.
fn is_rule_for(tool: &str, call: &CallView) -> bool {
    let Some(name) = call.claude_tool() else { return false };
    match (tool, call.kind()) {
        ("Bash", Kind::Execute) | ("Edit", Kind::Edit) | ("Read", Kind::Read | Kind::Search) => true,
        // `Task` is the former name of the `Agent` tool.
        ("Task", _) => matches!(name, "Task" | "Agent"),
        // `mcp__SERVER` stands for all of that server's tools.
        _ => matches_wildcard(tool, name) || tool.starts_with("mcp__") && name.starts_with(&format!("{tool}__")),
    }
}

/// A specifier such as `run_in_background:true` names a field of the tool's input.
fn matches_parameter(specifier: &str, call: &CallView) -> bool {
    specifier.split_once(':').is_some_and(|(name, wanted)| match &call.0.field("rawInput")[name.trim()] {
        Value::Null => false,
        Value::String(text) => matches_wildcard(wanted.trim(), text),
        other => matches_wildcard(wanted.trim(), &other.to_string()),
    })
}

/// Both `git push:*` and `git push *` also cover a bare `git push`.
fn matches_command(specifier: &str, command: &str) -> bool {
    let [specifier, command] = [specifier, command].map(|text| text.replace(['\'', '"', '\\'], ""));
    match specifier.strip_suffix(":*").or(specifier.strip_suffix(" *")) {
        Some(start) => matches_wildcard(start, &command) || matches_wildcard(&format!("{start} *"), &command),
        None => matches_wildcard(&specifier, &command),
    }
}

/// The specifier is a `.gitignore` pattern, and is absolute if it begins with `//` or `~/`. Any other pattern is
/// relative to its settings file, which we don't track, so it may match at any depth.
fn matches_path(specifier: &str, place: &NamedPath, root: &Path) -> bool {
    let specifier = specifier.trim_end_matches('/');
    let is_full = specifier.starts_with("//") || specifier.starts_with('~');
    let pattern = match is_full {
        true => expand_home(specifier.strip_prefix('/').unwrap_or(specifier)).to_string_lossy().into_owned(),
        false => format!("**/{}", specifier.trim_start_matches("./").trim_start_matches('/')),
    };
    let stem = pattern.strip_suffix("/**").filter(|stem| !stem.is_empty()).unwrap_or(&pattern);
    let Ok(glob) = GlobBuilder::new(stem).literal_separator(true).case_insensitive(true).build() else { return true };
    let glob = glob.compile_matcher();
    let paths = place.readings().map(|path| if is_full { path } else { path.strip_prefix(root).unwrap_or(path) });
    paths.flat_map(Path::ancestors).any(|path| glob.is_match(path))
}

/// Matches without regard to case. In `pattern`, only `*` is special, and it matches any text.
fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let pattern = pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
    let glob = GlobBuilder::new(&pattern).backslash_escape(false).case_insensitive(true).build();
    glob.map_or(true, |glob| glob.compile_matcher().is_match(text))
}
