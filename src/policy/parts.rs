//! A call taken apart into the things that a rule can match.

use std::path::{Path, PathBuf};

use super::Context;
use super::call::{Call, host_of};
use super::places::Place;
use super::shell::Line;
use super::verdict::{Doubt, Why};
use super::wrappers::{is_assignment, program};
use crate::config::Kind;
use crate::text::shell_line;

/// Of one call. Each costs system calls.
const MOST_PLACES: usize = 1000;

pub enum Target {
    Command(Vec<String>),
    Path(Place),
    Host(String),
    /// All that is known is its kind.
    Unnamed,
}

pub struct Part {
    pub kind: Kind,
    pub target: Target,
    /// Otherwise it is only hinted at: a rule can deny it, and nothing need allow it.
    pub is_stated: bool,
}

impl Part {
    pub fn subject(&self) -> Option<String> {
        match &self.target {
            Target::Command(words) => Some(command_line(words)),
            Target::Path(place) => Some(place.named.clone()),
            Target::Host(host) => Some(host.clone()),
            Target::Unnamed => None,
        }
    }
}

/// Words as a person would type them.
pub fn command_line(words: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%~".contains(c));
    let quoted = words.iter().map(|word| if is_plain(word) { word.clone() } else { shell_line([word.as_str()]) });
    quoted.collect::<Vec<_>>().join(" ")
}

pub struct Parts<'a> {
    context: &'a Context<'a>,
    pub all: Vec<Part>,
    pub doubts: Vec<Doubt>,
    places: usize,
}

impl<'a> Parts<'a> {
    pub fn of(call: &Call, context: &'a Context<'a>) -> Self {
        let mut parts = Self { context, all: Vec::new(), doubts: Vec::new(), places: 0 };
        parts.add_paths(call);
        parts.add_commands(call);
        parts.add_hosts(call);
        if !parts.all.iter().any(|part| part.is_stated && part.kind == call.kind()) {
            parts.add(call.kind(), Target::Unnamed, true);
        }
        parts
    }

    fn add_paths(&mut self, call: &Call) {
        let Context { root, own, .. } = self.context;
        let (kind, paths) = (call.kind(), call.paths());
        let other_kinds = call.other_kinds();
        let also_edits = !other_kinds.is_empty();
        let only_reads = matches!(kind, Kind::Read | Kind::Search) && !also_edits;
        if kind.is_about_files() && paths.is_empty() || paths.contains(&None) {
            self.doubts.push(Why::NoPaths.alone());
        }
        if (kind.is_about_files() || also_edits) && self.context.is_wide() {
            self.doubts.push(Why::WideFolder.alone());
        }
        for (named, is_stated) in
            paths.into_iter().flatten().map(|it| (it, true)).chain(call.file_patterns().map(|it| (it, false)))
        {
            let Some(place) = self.place(named, root, !only_reads) else { break };
            if place.within(root).is_none() {
                self.doubts.push(Why::Outside.about(named));
            } else if kind.is_about_files() {
                self.doubts.extend(place.guard_below(root, own, kind.changes_files()));
            }
            other_kinds.iter().for_each(|&kind| self.add(kind, Target::Path(Place::new(named, root)), true));
            self.add(kind, Target::Path(place), is_stated && kind.is_about_files());
        }
    }

    fn add_commands(&mut self, call: &Call) {
        let root = &self.context.root;
        let stated = call.0.command();
        let line = match (&stated, call.0.title()) {
            (Some(command), _) => Line::parse(command),
            (None, Some(title)) if call.kind() == Kind::Execute => title_line(title),
            (None, _) => Line::default(),
        };
        let has_command = call.kind() == Kind::Execute || !call.0.field("rawInput")["command"].is_null();
        if has_command && (stated.is_none() || line.commands.is_empty() && line.doubt.is_none()) {
            self.doubts.push(Why::NoCommand.alone());
        }
        self.doubts.extend(line.doubt);
        let mut folder = root.clone();
        for named in call.folders().filter(|_| has_command) {
            let place = self.place(named, root, true);
            folder = root.join(named);
            if place.is_none_or(|place| place.within(root).is_none()) {
                self.doubts.push(Why::Outside.about(named));
            }
        }
        self.doubts.extend(call.extra().filter(|_| has_command).map(|key| Why::Syntax.about(key)));

        for run in &line.within {
            let name = program(&run[0]);
            if name.eq_ignore_ascii_case("longleash") || self.context.own.is_program_name(name) {
                self.doubts.push(Why::Longleash.about(&run[0]));
            }
        }
        let mut seen = std::collections::HashSet::new();
        for run in &line.within {
            // A bare name is looked up on the PATH, not in the folder.
            let words = run.iter().skip(usize::from(!run[0].contains('/')));
            words.filter(|word| seen.insert((*word, folder.clone()))).for_each(|word| self.add_argument(word, &folder));
            if let ("cd" | "pushd", Some(to)) = (run[0].as_str(), run[1..].last()) {
                folder = PathBuf::from_iter(Place::new(to, &folder).readings().last());
            }
        }
        let assignments = line.commands.iter().flat_map(|words| words.iter().take_while(|word| is_assignment(word)));
        line.files.iter().chain(assignments).for_each(|word| self.add_argument(word, &folder));
        line.commands.into_iter().for_each(|words| self.add(Kind::Execute, Target::Command(words), stated.is_some()));
        line.within.into_iter().for_each(|words| self.add(Kind::Execute, Target::Command(words), false));
    }

    /// Any word of a command may name a file or a site.
    fn add_argument(&mut self, word: &str, folder: &Path) {
        let value = word.split_once('=').map(|(_, value)| value);
        for text in [word].into_iter().chain(value).filter(|text| !text.is_empty() && !text.contains('\n')) {
            let text = text.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1);
            if let Some((host, _)) = host_of(&text) {
                self.add(Kind::Execute, Target::Host(host), false);
            } else if let Some(place) = self.place(text.trim_start_matches('@'), folder, true) {
                self.add(Kind::Execute, Target::Path(place), false);
            }
        }
    }

    fn add_hosts(&mut self, call: &Call) {
        let kind = call.kind();
        // Beside a command, a URL is what it asks to reach.
        let fetches = matches!(kind, Kind::Fetch | Kind::Execute);
        for url in call.urls() {
            let host = host_of(url);
            if fetches && !matches!(host, Some((_, true))) {
                self.doubts.push(Why::BadUrl.about(url));
            }
            host.into_iter()
                .for_each(|(host, _)| self.add(if fetches { Kind::Fetch } else { kind }, Target::Host(host), fetches));
        }
        let prose = [call.0.title(), call.0.field("rawInput")["prompt"].as_str()];
        let words = prose
            .into_iter()
            .flatten()
            .filter(|_| kind == Kind::Fetch)
            .flat_map(|text| text.split([' ', '\n', '"', '\'', '(', ')', ',']));
        words.filter_map(host_of).for_each(|(host, _)| self.add(kind, Target::Host(host), false));
    }

    fn place(&mut self, named: &str, base: &Path, changes: bool) -> Option<Place> {
        self.places += 1;
        if self.places > MOST_PLACES {
            self.doubts.extend((self.places == MOST_PLACES + 1).then(|| Why::NoPaths.alone()));
            return None;
        }
        let place = Place::new(named, base);
        self.doubts.extend(place.guard(&self.context.root, self.context.own, changes));
        Some(place)
    }

    fn add(&mut self, kind: Kind, target: Target, is_stated: bool) {
        self.all.push(Part { kind, target, is_stated });
    }
}

/// Some agents put a label before the command, or a folder or a description after it.
fn title_line(title: &str) -> Line {
    let mut line = Line::parse(title);
    let start = title.rsplit_once("command: ").map_or(title, |(_, command)| command);
    let command = [" [", " ("].into_iter().filter_map(|mark| start.find(mark)).min().map_or(start, |end| &start[..end]);
    if command != title {
        line.within.extend(Line::parse(command).within);
    }
    Line { doubt: None, ..line }
}
