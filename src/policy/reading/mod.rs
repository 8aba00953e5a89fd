//! Recognizes a command that only reads, and finds the paths that it reads. Whatever is unclear is not a read.
//!
//! `programs.toml` lists the programs, and `invocation` parses a command by it. `globs`, `search` and `git` find the
//! files that a command reads without naming them.

mod git;
mod globs;
mod invocation;
pub(super) mod programs;
mod repository;
mod scripts;
mod search;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, mem};

use invocation::Invocation;
use programs::{Operands, Search, Style};
use repository::{Location, holds_password, locate};

use super::parts::{ActionFor, CallPart, Target};
use super::places::{NamedPath, ScanBudget};
use super::{Context, Whereabouts, arguments};
use crate::base::limits::MIB;
use crate::config::{Action, Kind};
use crate::model::verdict::{VerdictReason, Why};

/// The limit on the time that git may take for all the commands of one call.
const GIT_TIMEOUT: Duration = Duration::from_secs(10);
/// The limit on paths that the commands of one call name, because each costs system calls.
const MAX_NAMED_PATHS: usize = 2000;

/// What one command reads.
#[derive(Default)]
pub struct Reading {
    /// The paths that it names, and those among the others that a rule restricts.
    pub parts: Vec<CallPart>,
    /// The guards on what it reads.
    pub doubts: Vec<VerdictReason>,
    /// The first path that is not inside the session's folder.
    pub outside: Option<String>,
    /// False if the command may do more than read, or read more than was found.
    pub is_complete: bool,
}

pub struct Reader<'a> {
    context: &'a Context<'a>,
    action_for: ActionFor<'a>,
    /// The words of the line that the shell expands as glob patterns.
    patterns: &'a [String],
    /// Whether the line writes a file that changes what a pattern, a search or git finds.
    pub is_steered: bool,
    /// Whether an earlier command of the line may have made a file.
    pub follows_change: bool,
    /// Whether an earlier command of the line may have changed the repository.
    pub follows_git_change: bool,
    /// Whether the agent's shell may still be in a folder that an earlier call entered.
    pub may_be_elsewhere: bool,
    /// Whether the command's input is a pipe.
    pub is_piped: bool,
    reading: Reading,
    named: usize,
    entries: ScanBudget,
    deadline: Instant,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context<'a>, action_for: ActionFor<'a>, patterns: &'a [String]) -> Self {
        Self {
            context,
            action_for,
            patterns,
            is_steered: false,
            follows_change: false,
            follows_git_change: false,
            may_be_elsewhere: false,
            is_piped: false,
            reading: Reading::default(),
            named: 0,
            entries: ScanBudget::FOR_SEARCHES,
            deadline: Instant::now() + GIT_TIMEOUT,
        }
    }

    /// What the command reads in any of `folders`.
    pub fn read(&mut self, words: &[String], folders: &[impl AsRef<Path>]) -> Reading {
        let is_inside = |folder: &Path| folder.starts_with(&self.context.root);
        let can_tell = !self.context.is_home_or_above()
            && !folders.is_empty()
            && folders.iter().all(|folder| is_inside(folder.as_ref()));
        let call = Invocation::of(words).filter(|_| can_tell);
        let is_complete =
            call.is_some_and(|call| folders.iter().all(|folder| self.read_in(&call, words, folder.as_ref()).is_some()));
        Reading { is_complete, ..mem::take(&mut self.reading) }
    }

    fn read_in(&mut self, call: &Invocation, words: &[String], folder: &Path) -> Option<()> {
        let program = call.program;
        let is_git = program.style == Style::Git;
        let matches = self.matches_of_patterns(call, words, folder)?;
        match program.operands {
            Operands::Text if program.style == Style::Text => return Some(()),
            // The exit status is known only as the command runs.
            _ if words.iter().any(|word| word.contains("$?")) => return None,
            Operands::None | Operands::Text if is_git => return self.git(call, folder),
            Operands::None | Operands::Text => return Some(()),
            Operands::Programs => return call.operands.iter().all(|name| !name.contains('/')).then_some(()),
            // A folder that isn't there may be found on `CDPATH`.
            Operands::Folder => _ = call.operands.first().filter(|to| **to != "-" && folder.join(to).is_dir())?,
            Operands::Names | Operands::Files => {}
        }
        let filters_input = self.is_piped && program.search == Some(Search::Rg) && call.operands.is_empty();
        let search = program.search.filter(|search| search.descends(call) && !call.only_lists() && !filters_input);
        let reads_folder = program.operands == Operands::Names || search.is_some() || call.only_lists();
        let mut paths = call.operands.clone();
        paths.extend(matches.iter().map(String::as_str));
        paths.extend((paths.is_empty() && reads_folder).then_some("."));
        paths.extend(call.values(|name| program.files.has(name)));
        self.named += paths.len();
        let is_matched = |named: &str| matches.iter().any(|it| it == named || globs::may_match(named, it));
        for named in paths {
            // In zsh, `=ls` is that program's path and `^a` may be every other file. `/proc/self` is not the command's.
            let is_special = named.starts_with('=') || named.starts_with('^') && !is_git;
            let is_lost = self.may_be_elsewhere && !is_git && !is_matched(named) && !folder.join(named).exists();
            if is_special || is_lost || self.named > MAX_NAMED_PATHS {
                return None;
            }
            if named == "/dev/null" {
                continue;
            }
            let place = NamedPath::literal(named, folder);
            let descends = arguments::descends(words) || program.search == Some(Search::Diff);
            let holds_own_files = descends && place.holds_own_files(self.context.own);
            self.reading.doubts.extend(holds_own_files.then(|| Why::Longleash.about(named)));
            if let Some(search) = search {
                self.reading.parts.push(part(Kind::Search, place.clone(), true));
                self.name(place);
                self.search(search, call, named, folder)?;
            } else {
                self.name(place);
            }
        }
        if is_git { self.git(call, folder) } else { Some(()) }
    }

    /// What the command's glob patterns expand to. None unless they only add paths to its operands.
    fn matches_of_patterns(&mut self, call: &Invocation, words: &[String], folder: &Path) -> Option<Vec<String>> {
        let program = call.program;
        let takes_more = matches!(program.operands, Operands::Names | Operands::Files)
            && program.at_most.is_none()
            && program.style != Style::Git;
        let mut all = Vec::new();
        for word in words.iter().filter(|word| self.patterns.contains(word)) {
            // After `mkdir ./-delete`, a `*` is an option although it isn't one yet.
            let may_become_option = self.follows_change && word.starts_with(['*', '?', '[']);
            self.may_look().filter(|()| !may_become_option)?;
            let matches = globs::expand(word, folder, &self.context.root, &mut self.entries)?;
            let is_operand = call.operands.iter().any(|operand| std::ptr::eq(*operand, word.as_str()));
            // A file may be named like an option, or like an operator of `find`.
            let are_paths = takes_more && is_operand && !matches.iter().any(|it| it.starts_with(['-', '!', '(']));
            (matches.is_empty() || are_paths).then(|| all.extend(matches))?;
        }
        Some(all)
    }

    /// Some if what is on the disk now is what the command will find. A fenced agent's files are never explored, as
    /// it may have made them to hold us up, or to make git run something outside the fence.
    fn may_look(&self) -> Option<()> {
        (!self.is_steered && self.context.whereabouts == Whereabouts::Here).then_some(())
    }

    /// Adds a path that the command names.
    fn name(&mut self, place: NamedPath) {
        self.guard(&place);
        self.reading.parts.push(part(Kind::Execute, place.clone(), false));
        self.reading.parts.push(part(Kind::Read, place, true));
    }

    /// Adds a file that the command finds by itself. There may be very many, so only those that count are kept.
    fn check_found(&mut self, place: NamedPath) {
        self.guard(&place);
        for kind in [Kind::Read, Kind::Search] {
            let found = part(kind, place.clone(), false);
            let action = (self.action_for)(&found);
            let is_known = |it: &CallPart| !it.is_stated && (self.action_for)(it) >= action;
            if action > Action::Allow && !self.reading.parts.iter().rev().any(is_known) {
                self.reading.parts.push(found);
            }
        }
    }

    fn guard(&mut self, place: &NamedPath) {
        let Context { root, own, .. } = self.context;
        let is_outside = place.within(root).is_none();
        if is_outside && self.reading.outside.is_none() {
            self.reading.outside = Some(place.named.clone());
        }
        let holds_login = || !is_outside && place.readings().any(is_git_config_with_login);
        let doubt = place.guard(root, own, false).or_else(|| holds_login().then(|| Why::Secret.about(&place.named)));
        let is_new = |doubt: &VerdictReason| self.reading.doubts.iter().all(|known| known.why != doubt.why);
        self.reading.doubts.extend(doubt.filter(is_new));
    }
}

/// Whether `git -C` may be taken for a `cd` to `folder`.
pub fn is_safe_for_git(folder: &Path, root: &Path) -> bool {
    !matches!(locate(folder, root), Location::Untrusted)
}

fn part(kind: Kind, place: NamedPath, is_stated: bool) -> CallPart {
    CallPart { kind, target: Target::Path(place), is_stated }
}

fn is_git_config_with_login(path: &Path) -> bool {
    let is_config = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("config"))
        && path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
        && path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MIB as u64);
    let has_login = |text: String| holds_password(&text) || text.to_lowercase().contains("extraheader");
    is_config && fs::read_to_string(path).map_or(true, has_login)
}
