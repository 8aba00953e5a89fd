//! Turns a call's command line into parts: each command, the paths of those that only read, and each redirection.

use std::collections::HashSet;
use std::path::PathBuf;

use super::call::{CallView, host_of};
use super::parts::{CallPart, CallParts, MAX_PATHS, Target};
use super::places::NamedPath;
use super::reading::{Reader, Reading, is_safe_for_git};
use super::shell::{Command, Joint, Redirection, ShellLine};
use super::wrappers::{self, is_assignment, program};
use super::{Context, Whereabouts, arguments};
use crate::config::{Action, Kind};
use crate::model::verdict::Why;

const MAX_WORKING_FOLDERS: usize = 8;
/// The limit on command lines parsed from an unfamiliar tool's input, because each may use the parser's whole timeout.
const MAX_MENTIONED_LINES: usize = 8;
/// The limit on harmless prefixes before one command, because each costs a copy of its words.
const MAX_PREFIXES: usize = 16;

/// Follows the working folder through a line. A `cd` may fail or be skipped, so there may be several.
#[derive(Default)]
struct Folders {
    /// Where the next command may run.
    current: Vec<PathBuf>,
    /// Where any command so far may have left the shell.
    possible: Vec<PathBuf>,
    /// Whether a `cd` went through a link. The shell then takes `..` to mean the folder that holds the link.
    is_linked: bool,
}

/// The words that were checked, each with whether its command descends and the folders that it may run in.
type Checked = HashSet<(String, bool, Vec<PathBuf>)>;

impl CallParts<'_> {
    pub(super) fn add_commands(&mut self, call: &CallView, mentioned: &[String]) {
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
        let mut folders = Folders { current: vec![self.context.root.clone()], ..Folders::default() };
        for named in call.folders().filter(|_| has_command) {
            folders.current = vec![self.context.root.clone()];
            folders.current = self.enter(named, &mut folders);
        }
        folders.possible = folders.current.clone();
        self.doubts.extend(call.extra().filter(|_| has_command).map(|key| Why::Syntax.about(key)));
        for run in &line.may_run {
            let name = program(&run[0]);
            if name.eq_ignore_ascii_case("longleash") || self.context.own.is_program_name(name) {
                self.doubts.push(Why::Longleash.about(&run[0]));
            }
        }
        self.follow(call, &line, folders);
        line.may_run.into_iter().for_each(|words| self.add(Kind::Execute, Target::Command(words), false));
    }

    /// Goes through the line in the order in which it runs.
    fn follow(&mut self, call: &CallView, line: &ShellLine, mut folders: Folders) {
        let is_stated = call.0.command().is_some();
        // Any other tool with a `command` may run it elsewhere, as on a server.
        let is_shell = is_stated
            && matches!(call.kind(), Kind::Execute | Kind::Read | Kind::Search)
            && self.context.whereabouts != Whereabouts::Elsewhere;
        let redirects = line.redirections.first().filter(|_| !is_shell).map(|it| Why::Redirection.about(&it.file));
        match is_stated {
            true => self.doubts.extend(redirects),
            false => self.unclear_line = self.unclear_line.take().or(redirects),
        }
        let mut reader = Reader::new(self.context, self.action_for, &line.patterns);
        reader.is_steered = line.redirections.iter().any(Redirection::may_steer);
        reader.may_be_elsewhere = call.claude_tool().is_some();
        // What a command prints becomes the arguments of `xargs`, so then even a pattern or a text may be a path.
        let has_xargs = line.may_run.iter().any(|run| program(&run[0]) == "xargs");
        let (mut checked, mut next_run, mut only_reads) = (Checked::new(), 0, is_shell && line.doubt.is_none());
        for (at, command) in line.commands.iter().enumerate() {
            let before = line.may_run.get(next_run..command.runs.start).unwrap_or_default();
            if !before.is_empty() || !matches!(command.joint, Joint::And | Joint::Pipe) {
                self.add_runs(before, line, &mut folders, &mut checked);
            }
            next_run = next_run.max(command.runs.end);
            let runs = &line.may_run[command.runs.clone()];
            for redirection in line.redirections.iter().filter(|it| it.command == Some(at)) {
                self.add_redirection(redirection, &folders.current, is_shell);
            }
            let (spellings, within) = self.spellings(command, line, &folders.current);
            let plain = spellings.last().cloned().unwrap_or_default();
            let (words, action) = self.best_spelling(spellings);
            let may_read = is_shell && line.doubt.is_none() && action != Action::Deny;
            reader.is_piped = command.joint == Joint::Pipe;
            let reading = if may_read { reader.read(&plain, &within) } else { Reading::default() };
            let is_read = self.add_reading(reading, action);
            self.add(Kind::Execute, Target::Command(words), is_stated && !(is_read && action == Action::Ask));
            self.add(Kind::Execute, Target::Command(command.words.clone()), false);
            only_reads &= is_read;
            reader.follows_change |= !is_read;
            reader.follows_git_change |= !is_read && runs.iter().any(|run| program(&run[0]) == "git");
            if !is_read || has_xargs {
                runs.iter().for_each(|run| self.add_arguments(run, line, &folders.current, &mut checked));
                runs.iter().for_each(|run| self.add_arguments(run, line, &within, &mut checked));
                let assignments = command.words.iter().take_while(|word| is_assignment(word));
                assignments.for_each(|word| self.add_argument(word, &folders.current, false, false));
            }
            let is_certain = matches!(command.joint, Joint::Sequence | Joint::And)
                && line.commands.get(at + 1).is_some_and(|next| next.joint == Joint::And)
                && command.words.first().is_some_and(|name| name == "cd");
            runs.iter().for_each(|run| self.change_folder(run, line, &mut folders, is_certain));
        }
        self.add_runs(&line.may_run[next_run..], line, &mut folders, &mut checked);
        for redirection in line.redirections.iter().filter(|it| it.command.is_none()) {
            self.add_redirection(redirection, &folders.possible, is_shell);
        }
        self.only_reads = only_reads && !line.redirections.iter().any(|it| it.writes);
    }

    /// Checks commands that may run at any point, as in a substitution.
    fn add_runs(&mut self, runs: &[Vec<String>], line: &ShellLine, folders: &mut Folders, checked: &mut Checked) {
        folders.current.clone_from(&folders.possible);
        for run in runs {
            self.add_arguments(run, line, &folders.current, checked);
            self.change_folder(run, line, folders, false);
        }
    }

    /// The command as it is written, and then with one harmless prefix less each time. Also the folders in which the
    /// last of these runs.
    fn spellings(&mut self, command: &Command, line: &ShellLine, from: &[PathBuf]) -> (Vec<Vec<String>>, Vec<PathBuf>) {
        let (root, mut within) = (&self.context.root, from.to_vec());
        let mut spellings = vec![command.words.clone()];
        while let Some(words) = spellings.last().filter(|_| spellings.len() <= MAX_PREFIXES) {
            let shorter = match &words[..] {
                [git, option, rest @ ..] if git == "git" && option == "--no-pager" => [&words[..1], rest].concat(),
                [git, option, to, rest @ ..] if git == "git" && option == "-C" => {
                    let is_literal = !line.patterns.contains(to) && !to.contains("$?") && !to.starts_with('=');
                    let entered = within.iter().map(|folder| {
                        let place = NamedPath::literal(to, folder);
                        let inside = root.join(place.within(root).filter(|_| is_literal)?);
                        let is_guarded = place.guard(root, self.context.own, true).is_some();
                        (!is_guarded && is_safe_for_git(&inside, root)).then_some(inside)
                    });
                    let Some(entered) = entered.collect() else { break };
                    within = entered;
                    [&words[..1], rest].concat()
                }
                _ => match wrappers::without_harmless_prefix(words) {
                    Some(rest) => rest.to_vec(),
                    None => break,
                },
            };
            spellings.push(shorter);
        }
        (spellings, within)
    }

    /// The plainest spelling that is allowed, or else the plainest of all, with the action for it.
    fn best_spelling(&self, spellings: Vec<Vec<String>>) -> (Vec<String>, Action) {
        let judged = spellings.into_iter().map(|words| {
            let part = CallPart { kind: Kind::Execute, target: Target::Command(words.clone()), is_stated: true };
            (words, (self.action_for)(&part))
        });
        judged.max_by_key(|(_, action)| *action == Action::Allow).unwrap_or((Vec::new(), Action::Ask))
    }

    /// Returns whether the command only reads inside the session's folder. `action` is that of the command itself. If
    /// that is to allow it, its paths can only be stopped by a guard or a rule.
    fn add_reading(&mut self, Reading { mut parts, doubts, outside, is_complete }: Reading, action: Action) -> bool {
        if is_complete && parts.is_empty() {
            parts.push(CallPart { kind: Kind::Read, target: Target::Unnamed, is_stated: true });
        }
        // A command that reads no file, such as `echo`, is an ordinary command if reading is not allowed.
        let is_refused = |it: &CallPart| matches!(it.target, Target::Unnamed) && (self.action_for)(it) != Action::Allow;
        if parts.iter().any(is_refused) {
            return false;
        }
        let (is_read, is_needed) = (is_complete && outside.is_none(), action == Action::Ask);
        self.doubts.extend(doubts);
        self.doubts.extend(outside.filter(|_| is_complete && is_needed).map(|named| Why::Outside.about(&named)));
        self.all.extend(parts.into_iter().map(|it| CallPart { is_stated: it.is_stated && is_read && is_needed, ..it }));
        is_read
    }

    /// A redirection is an edit or a read of its file, if the line is known to run in the session's folder.
    fn add_redirection(&mut self, Redirection { file, writes, .. }: &Redirection, folders: &[PathBuf], is_shell: bool) {
        let Context { root, own, .. } = self.context;
        if *writes || !is_shell {
            self.add_argument(file, folders, false, false);
        }
        if !is_shell {
            return;
        }
        self.doubts.extend(self.context.is_home_or_above().then(|| Why::WideFolder.alone()));
        for folder in folders {
            let Some(place) = self.count_path().then(|| NamedPath::literal(file, folder)) else { return };
            let outside = || place.within(root).is_none().then(|| Why::Outside.about(file));
            self.doubts.extend(place.guard(root, own, true).or_else(outside));
            self.add(if *writes { Kind::Edit } else { Kind::Read }, Target::Path(place), true);
        }
    }

    /// `is_certain` says that the next command runs only after this one has succeeded, in the same shell.
    fn change_folder(&mut self, run: &[String], line: &ShellLine, folders: &mut Folders, is_certain: bool) {
        if !matches!(run[0].as_str(), "cd" | "pushd") {
            return;
        }
        let is_literal =
            |to: &&String| !to.starts_with(['-', '=']) && !to.contains("$?") && !line.patterns.contains(*to);
        let entered = self.enter(run[1..].last().filter(is_literal).map_or("~", String::as_str), folders);
        folders.current.retain(|_| !is_certain);
        for known in [&mut folders.current, &mut folders.possible] {
            entered.iter().for_each(|folder| known.extend((!known.contains(folder)).then(|| folder.clone())));
            self.doubts.extend((known.len() > MAX_WORKING_FOLDERS).then(|| Why::NoPaths.alone()));
            known.truncate(MAX_WORKING_FOLDERS);
        }
    }

    /// Checks a change of folder, and returns the new working folders.
    fn enter(&mut self, named: &str, folders: &mut Folders) -> Vec<PathBuf> {
        let Context { root, own, .. } = self.context;
        let places = Vec::from_iter(folders.current.iter().filter_map(|from| self.place(named, from)));
        folders.is_linked |= places.iter().any(NamedPath::is_linked);
        let is_uncertain = folders.is_linked && named.split('/').any(|name| name == "..");
        for place in &places {
            let outside = || (is_uncertain || place.within(root).is_none()).then(|| Why::Outside.about(named));
            self.doubts.extend(place.guard(root, own, true).or_else(outside));
        }
        places.iter().filter_map(|place| place.readings().last().map(PathBuf::from)).collect()
    }

    fn add_arguments(&mut self, run: &[String], line: &ShellLine, folders: &[PathBuf], checked: &mut Checked) {
        let descends = arguments::descends(run);
        for word in arguments::of(run).filter(|word| checked.insert(((*word).clone(), descends, folders.to_vec()))) {
            self.add_argument(word, folders, line.patterns.contains(word), descends);
        }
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
