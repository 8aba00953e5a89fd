//! Splits a tool call into the parts that rules match: commands, paths and hosts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::call::{CallView, host_of};
use super::mentions::Mentions;
use super::places::{NamedPath, ScanBudget};
use super::shell::ShellLine;
use super::wrappers::{is_assignment, program};
use super::{Context, arguments};
use crate::base::text::shell_line;
use crate::config::Kind;
use crate::model::verdict::{VerdictReason, Why};

/// The limit on paths that are resolved for one call, because each costs system calls.
const MAX_PATHS: usize = 2000;
const MAX_WORKING_FOLDERS: usize = 8;
/// The limit on command lines parsed from an unfamiliar tool's input, because each may use the parser's whole timeout.
const MAX_MENTIONED_LINES: usize = 8;

pub enum Target {
    Command(Vec<String>),
    Path(NamedPath),
    Host(String),
    /// The call names no target, so only its kind can be matched.
    Unnamed,
}

pub struct CallPart {
    pub kind: Kind,
    pub target: Target,
    /// False if the part is only inferred. Deny and ask rules apply to an inferred part, but it needs no allow rule.
    pub is_stated: bool,
}

impl CallPart {
    /// Whether the kind says what the call does with the target. A call of kind `other` may read a path, or delete it.
    pub fn has_known_use(&self) -> bool {
        match self.target {
            Target::Path(_) => self.kind.is_about_files() || self.kind == Kind::Execute,
            Target::Host(_) => matches!(self.kind, Kind::Fetch | Kind::Execute),
            Target::Command(_) | Target::Unnamed => true,
        }
    }

    pub fn subject(&self) -> Option<String> {
        match &self.target {
            Target::Command(words) => Some(command_line(words)),
            Target::Path(place) => Some(place.named.clone()),
            Target::Host(host) => Some(host.clone()),
            Target::Unnamed => None,
        }
    }
}

/// Joins words into a command line, quoting only those that need it.
pub fn command_line(words: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%~".contains(c));
    let quoted = words.iter().map(|word| if is_plain(word) { word.clone() } else { shell_line([word.as_str()]) });
    quoted.collect::<Vec<_>>().join(" ")
}

pub struct CallParts<'a> {
    context: &'a Context<'a>,
    pub all: Vec<CallPart>,
    /// Reasons to ask a person, whatever the rules allow.
    pub doubts: Vec<VerdictReason>,
    /// Why a command line found in the input may run more than it shows. It counts only if a rule restricts commands.
    pub unclear_line: Option<VerdictReason>,
    places: usize,
    budget: ScanBudget,
}

impl<'a> CallParts<'a> {
    pub fn of(call: &CallView, context: &'a Context<'a>) -> Self {
        let budget = ScanBudget::FULL;
        let mut parts = Self { context, all: Vec::new(), doubts: Vec::new(), unclear_line: None, places: 0, budget };
        let mentions = Mentions::within(call.0.field("rawInput"));
        parts.add_paths(call);
        parts.add_commands(call, &mentions.command_lines);
        parts.add_hosts(call);
        parts.add_mentions(call, mentions);
        if !parts.all.iter().any(|part| part.is_stated && part.kind == call.kind()) {
            parts.add(call.kind(), Target::Unnamed, true);
        }
        parts
    }

    fn add_paths(&mut self, call: &CallView) {
        let Context { root, own, .. } = self.context;
        let (kind, paths) = (call.kind(), call.paths());
        let other_kinds = call.other_kinds();
        let also_edits = !other_kinds.is_empty();
        let only_reads = matches!(kind, Kind::Read | Kind::Search) && !also_edits;
        if kind.is_about_files() && paths.is_empty() || paths.contains(&None) {
            self.doubts.push(Why::NoPaths.alone());
        }
        if (kind.is_about_files() || also_edits) && self.context.is_home_or_above() {
            self.doubts.push(Why::WideFolder.alone());
        }
        let stated = paths.into_iter().flatten().map(|path| (path, true));
        for (named, is_stated) in stated.chain(call.file_patterns().map(|pattern| (pattern, false))) {
            let Some(place) = self.place(named, root) else { break };
            self.doubts.extend(place.guard(root, own, !only_reads));
            if place.within(root).is_none() {
                self.doubts.push(Why::Outside.about(named));
            } else if kind.is_about_files() && place.holds_own_files(own) {
                self.doubts.push(Why::Longleash.about(named));
            } else if kind.changes_files() {
                let contents = place.contents(&mut self.budget);
                self.doubts.extend(contents.is_none().then(|| Why::NoPaths.alone()));
                for inside in contents.into_iter().flatten() {
                    self.doubts.extend(inside.guard(root, own, true));
                    self.add(kind, Target::Path(inside), false);
                }
            }
            other_kinds.iter().for_each(|&kind| self.add(kind, Target::Path(NamedPath::new(named, root)), true));
            self.add(kind, Target::Path(place), is_stated && kind.is_about_files());
        }
    }

    /// Adds the paths and hosts that were guessed from the input. They are checked like the arguments of a command.
    fn add_mentions(&mut self, call: &CallView, Mentions { paths, possible_paths, hosts, .. }: Mentions) {
        let Context { root, own, .. } = self.context;
        // Codex gives an MCP tool the kind `execute`, which says nothing of what the tool does.
        let kind = if call.mcp_tool().is_some() { Kind::Other } else { call.kind() };
        let mut seen: HashSet<_> = call.paths().into_iter().flatten().collect();
        let all = paths.iter().map(|it| (it, true)).chain(possible_paths.iter().map(|it| (it, false)));
        for (named, is_certain) in all.filter(|&(named, _)| seen.insert(named.as_str())) {
            let Some(place) = self.place(named, root) else { break };
            // A request to leave plan mode names the plan's file under `.claude`, which is no reason to warn.
            if kind != Kind::SwitchMode {
                let doubt = place.guard(root, own, !matches!(kind, Kind::Read | Kind::Search));
                self.doubts
                    .extend(doubt.filter(|doubt| is_certain || doubt.why != Why::Secret || !place.is_mere_word()));
            }
            self.add(kind, Target::Path(place), false);
        }
        // An edit contacts no host, although the text that it writes may be a URL.
        if !kind.changes_files() {
            hosts.into_iter().for_each(|host| self.add(kind, Target::Host(host), false));
        }
    }

    fn add_commands(&mut self, call: &CallView, mentioned: &[String]) {
        let root = &self.context.root;
        let stated = call.0.command();
        let mut line = match (&stated, call.0.title()) {
            (Some(command), _) => ShellLine::parse(command),
            (None, Some(title)) if call.kind() == Kind::Execute => title_line(title),
            (None, _) => ShellLine::default(),
        };
        if stated.is_none() || call.0.field("rawInput")["args"].is_array() {
            for mut other in mentioned.iter().take(MAX_MENTIONED_LINES).map(|text| ShellLine::parse(text)) {
                self.unclear_line = self.unclear_line.take().or(other.doubt.take());
                line.include(other);
            }
            self.doubts.extend((mentioned.len() > MAX_MENTIONED_LINES).then(|| Why::Unparsed.alone()));
        }
        let has_command = call.kind() == Kind::Execute || !call.0.field("rawInput")["command"].is_null();
        if has_command && (stated.is_none() || line.commands.is_empty() && line.doubt.is_none()) {
            self.doubts.push(Why::NoCommand.alone());
        }
        self.doubts.extend(line.doubt.clone());
        // Unless only `&&` joins the commands, any `cd` may fail, so each word is checked in every possible folder.
        let mut folders = vec![root.clone()];
        for named in call.folders().filter(|_| has_command) {
            folders = Vec::from_iter(self.enter(named, root));
        }
        self.doubts.extend(call.extra().filter(|_| has_command).map(|key| Why::Syntax.about(key)));

        for run in &line.may_run {
            let name = program(&run[0]);
            if name.eq_ignore_ascii_case("longleash") || self.context.own.is_program_name(name) {
                self.doubts.push(Why::Longleash.about(&run[0]));
            }
        }
        let is_one_chain = stated
            .as_ref()
            .is_some_and(|line| !line.replace("&&", "").contains([';', '|', '&', '!', '(', '`', '\'', '"', '\n']));
        let mut seen = HashSet::new();
        for run in &line.may_run {
            for word in arguments::of(run).filter(|word| seen.insert((*word, arguments::descends(run)))) {
                self.add_argument(word, &folders, line.patterns.contains(word), arguments::descends(run));
            }
            if matches!(run[0].as_str(), "cd" | "pushd") {
                let is_literal = |to: &&String| !to.starts_with('-') && !line.patterns.contains(*to);
                let to = run[1..].last().filter(is_literal).map_or("~", String::as_str);
                let entered: Vec<_> = folders.iter().filter_map(|folder| self.enter(to, folder)).collect();
                folders.retain(|_| !is_one_chain);
                folders.extend(entered);
                seen.clear();
                self.doubts.extend((folders.len() > MAX_WORKING_FOLDERS).then(|| Why::NoPaths.alone()));
                folders.truncate(MAX_WORKING_FOLDERS);
            }
        }
        let assignments = line.commands.iter().flat_map(|words| words.iter().take_while(|word| is_assignment(word)));
        line.files.iter().chain(assignments).for_each(|word| self.add_argument(word, &folders, false, false));
        line.commands.into_iter().for_each(|words| self.add(Kind::Execute, Target::Command(words), stated.is_some()));
        line.may_run.into_iter().for_each(|words| self.add(Kind::Execute, Target::Command(words), false));
    }

    /// Checks a change of folder, and returns the new working folder.
    fn enter(&mut self, named: &str, from: &Path) -> Option<PathBuf> {
        let (Context { root, own, .. }, place) = (self.context, self.place(named, from)?);
        let outside = || place.within(root).is_none().then(|| Why::Outside.about(named));
        self.doubts.extend(place.guard(root, own, true).or_else(outside));
        place.readings().last().map(Path::to_owned)
    }

    /// Checks one word of a command, since any word may name a file or a host.
    fn add_argument(&mut self, word: &str, folders: &[PathBuf], is_pattern: bool, descends: bool) {
        let Context { root, own, .. } = self.context;
        for text in arguments::readings(word) {
            if let Some(host) = host_of(&text).map(|(host, _)| host).or_else(|| arguments::remote_host(&text)) {
                self.add(Kind::Execute, Target::Host(host), false);
            }
            for folder in folders {
                let expanded = if is_pattern && self.places < MAX_PATHS {
                    arguments::expand(&text, folder, &mut self.budget)
                } else {
                    Some(Vec::new())
                };
                self.doubts.extend(expanded.is_none().then(|| Why::NoPaths.alone()));
                for named in expanded.iter().flatten().map(|path| path.to_string_lossy()).chain([text.as_str().into()])
                {
                    let Some(place) = self.place(&named, folder) else { return };
                    let doubt = place.guard(root, own, true);
                    self.doubts.extend(doubt.filter(|doubt| doubt.why != Why::Secret || !place.is_mere_word()));
                    self.doubts.extend((descends && place.holds_own_files(own)).then(|| Why::Longleash.about(&named)));
                    self.add(Kind::Execute, Target::Path(place), false);
                }
            }
        }
    }

    fn add_hosts(&mut self, call: &CallView) {
        let kind = call.kind();
        // In a call that runs a command, a URL is an address that the command asks to reach.
        let fetches = matches!(kind, Kind::Fetch | Kind::Execute);
        for url in call.urls() {
            let host = host_of(url);
            if fetches && !matches!(host, Some((_, true))) {
                self.doubts.push(Why::BadUrl.about(url));
            }
            if let Some((host, _)) = host {
                self.add(if fetches { Kind::Fetch } else { kind }, Target::Host(host), fetches);
            }
        }
        if kind == Kind::Fetch {
            let prose = [call.0.title(), call.0.field("rawInput")["prompt"].as_str()].into_iter().flatten();
            let words = prose.flat_map(|text| text.split([' ', '\n', '"', '\'', '(', ')', ',']));
            words.filter_map(host_of).for_each(|(host, _)| self.add(kind, Target::Host(host), false));
        }
    }

    fn place(&mut self, named: &str, base: &Path) -> Option<NamedPath> {
        self.places += 1;
        if self.places > MAX_PATHS {
            self.doubts.extend((self.places == MAX_PATHS + 1).then(|| Why::NoPaths.alone()));
            return None;
        }
        Some(NamedPath::new(named, base))
    }

    fn add(&mut self, kind: Kind, target: Target, is_stated: bool) {
        self.all.push(CallPart { kind, target, is_stated });
    }
}

/// Parses a title as a command line. Some agents put a label before the command, or a folder or description after it.
fn title_line(title: &str) -> ShellLine {
    let mut line = ShellLine::parse(title);
    let start = title.rsplit_once("command: ").map_or(title, |(_, command)| command);
    let command = [" [", " ("].into_iter().filter_map(|mark| start.find(mark)).min().map_or(start, |end| &start[..end]);
    if command != title {
        line.may_run.extend(ShellLine::parse(command).may_run);
    }
    ShellLine { doubt: None, ..line }
}
