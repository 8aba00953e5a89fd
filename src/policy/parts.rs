//! Splits a tool call into the parts that rules match: commands, paths and hosts.

use std::collections::HashSet;
use std::path::Path;

use super::Context;
use super::call::{CallView, host_of};
use super::mentions::Mentions;
use super::places::{NamedPath, ScanBudget};
use super::tool_name::ToolName;
use crate::base::text::shell_line;
use crate::config::{Action, Kind};
use crate::model::verdict::{VerdictReason, Why};

/// The limit on paths that are resolved for one call, because each costs system calls.
pub const MAX_PATHS: usize = 2000;

/// What the rules and the defaults say to one part. An inferred part that no rule restricts is allowed.
pub type ActionFor<'a> = &'a dyn Fn(&CallPart) -> Action;

pub enum Target {
    Command(Vec<String>),
    Path(NamedPath),
    Host(String),
    Tool(ToolName),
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
            Target::Command(_) | Target::Tool(_) | Target::Unnamed => true,
        }
    }

    pub fn subject(&self) -> Option<String> {
        match &self.target {
            Target::Command(words) => Some(command_line(words)),
            Target::Path(place) => Some(place.named.clone()),
            Target::Host(host) => Some(host.clone()),
            Target::Tool(name) => Some(name.to_string()),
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
    pub(super) context: &'a Context<'a>,
    pub(super) action_for: ActionFor<'a>,
    pub all: Vec<CallPart>,
    /// Reasons to ask a person, whatever the rules allow.
    pub doubts: Vec<VerdictReason>,
    /// Why a command line found in the input may run more than it shows. It counts only if a rule restricts commands.
    pub unclear_line: Option<VerdictReason>,
    /// Whether the call is a command line that only reads inside the session's folder.
    pub only_reads: bool,
    pub(super) places: usize,
    pub(super) budget: ScanBudget,
}

impl<'a> CallParts<'a> {
    pub fn of(call: &CallView, context: &'a Context<'a>, action_for: ActionFor<'a>) -> Self {
        let budget = ScanBudget::FULL;
        let mut parts = Self {
            context,
            action_for,
            all: Vec::new(),
            doubts: Vec::new(),
            unclear_line: None,
            only_reads: false,
            places: 0,
            budget,
        };
        let mentions = Mentions::within(call.0.field("rawInput"));
        parts.add_paths(call);
        parts.add_commands(call, &mentions.command_lines);
        parts.add_hosts(call);
        parts.add_mentions(call, mentions);
        // A command that only reads has become the paths that it reads.
        let is_covered =
            |part: &CallPart| part.kind == call.kind() || call.kind() == Kind::Execute && part.kind == Kind::Read;
        if !parts.all.iter().any(|part| part.is_stated && is_covered(part)) {
            parts.add(call.kind(), ToolName::of_call(call).map_or(Target::Unnamed, Target::Tool), true);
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
        let kind = call.kind();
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

    pub(super) fn place(&mut self, named: &str, base: &Path) -> Option<NamedPath> {
        self.count_path().then(|| NamedPath::new(named, base))
    }

    /// Whether one more path may be resolved.
    pub(super) fn count_path(&mut self) -> bool {
        self.places += 1;
        self.doubts.extend((self.places == MAX_PATHS + 1).then(|| Why::NoPaths.alone()));
        self.places <= MAX_PATHS
    }

    pub(super) fn add(&mut self, kind: Kind, target: Target, is_stated: bool) {
        self.all.push(CallPart { kind, target, is_stated });
    }
}
