//! Finds the files whose lines a git command would show. They may be in old commits, so only git itself can say.

use std::path::Path;

use super::Reader;
use super::invocation::Invocation;
use super::programs::{Prints, Search};
use super::repository::{Location, Repository, locate};
use crate::model::verdict::Why;
use crate::policy::is_among;
use crate::policy::places::NamedPath;

/// The options that only change how commits are shown, and would get in the way of a plain list of their files.
const LAYOUT: &str = "--check --color-words --exit-code --format --graph --oneline --pretty --word-diff";

impl Reader<'_> {
    pub(super) fn git(&mut self, call: &Invocation, folder: &Path) -> Option<()> {
        self.may_look()?;
        let git = &call.program.git;
        let (revisions, paths) = call.operands.split_at(call.before_dashes.unwrap_or(call.operands.len()));
        let shows_patch = call.has_one_of(&git.patches)
            || match git.prints {
                Some(Prints::Changes | Prints::Objects) => !call.has_one_of(&git.summaries),
                prints => prints == Some(Prints::Stash),
            };
        let shows_lines = shows_patch || matches!(git.prints, Some(Prints::Blame | Prints::Tracked));
        // `HEAD:a.txt` names the content of a file, and only `show` is known to take it that way.
        let (files, commits): (Vec<&str>, Vec<&str>) = revisions.iter().partition(|it| it.contains(':'));
        let is_show = git.prints == Some(Prints::Objects);
        if shows_lines && !is_show && !files.is_empty() || (shows_lines || is_show) && self.follows_git_change {
            return None;
        }
        let files = Vec::from_iter(files.iter().filter(|_| is_show).filter_map(|it| it.split_once(':')));
        // `HEAD:a.key..HEAD` is a range, of which git shows the file.
        if files.iter().any(|(_, path)| path.trim_start_matches("../").contains("..")) {
            return None;
        }
        // In `HEAD@{10:00}`, the colon is part of the revision.
        if files
            .iter()
            .any(|(revision, _)| revision.rfind('{') > revision.rfind('}') || revision.matches('{').count() > 1)
        {
            return None;
        }
        let top = match locate(folder, &self.context.root) {
            Location::Untrusted => return None,
            Location::Below(top) => top,
            Location::NoRepository => return self.git_without_repository(call, &files, folder),
        };
        if git.prints.is_none() && !git.reads_files {
            return Some(());
        }
        let repository = Repository::open(top, folder, self.deadline)?;
        if git.reads_files && repository.runs_programs_on_files()
            || (shows_lines || !files.is_empty()) && repository.shows_more_than_its_files()
        {
            return None;
        }
        for (_, path) in &files {
            let is_relative = path.starts_with("./") || path.starts_with("../");
            self.name(NamedPath::literal(path, if is_relative { folder } else { &repository.top }));
        }
        if is_show || shows_patch {
            are_commits(&repository, &commits, &files)?;
        }
        let shown = match git.prints {
            Some(Prints::Remotes) if !call.options.is_empty() || !call.operands.is_empty() => {
                self.reading.doubts.extend(repository.has_password_in_url().then(|| Why::Secret.about(".git/config")));
                Vec::new()
            }
            Some(Prints::Tracked) => tracked_files(&repository, call, revisions, folder)?,
            _ if shows_patch && (files.is_empty() || !commits.is_empty()) => {
                changed_files(&repository, call, &commits, paths)?
            }
            _ => Vec::new(),
        };
        let top = NamedPath::literal("", &repository.top);
        shown.iter().for_each(|name| self.check_found(top.join(name.as_ref())));
        Some(())
    }

    /// Outside a repository git fails, except that `diff` compares any two paths, and `grep` may search the folder.
    fn git_without_repository(&mut self, call: &Invocation, files: &[(&str, &str)], folder: &Path) -> Option<()> {
        files.iter().for_each(|(_, path)| self.name(NamedPath::literal(path, folder)));
        match call.program.git.prints {
            Some(Prints::Changes) => {
                call.operands.iter().try_for_each(|it| self.search(Search::Diff, call, it, folder))
            }
            Some(Prints::Tracked) => self.search(Search::Diff, call, ".", folder),
            _ => Some(()),
        }
    }
}

/// Some if each revision is a commit. The hash of a file or of a folder would get around the check of its name.
fn are_commits(repository: &Repository, operands: &[&str], files: &[(&str, &str)]) -> Option<()> {
    let mut revisions = Vec::from_iter(files.iter().map(|(revision, _)| revision.to_string()));
    for operand in operands {
        let hashes = repository.ask(&["rev-parse", "--revs-only", operand])?;
        revisions.extend(hashes.lines().map(|hash| hash.trim_start_matches('^').to_owned()));
    }
    let peeled = Vec::from_iter(revisions.iter().map(|revision| format!("{revision}^{{commit}}")));
    let args = Vec::from_iter(["rev-parse"].into_iter().chain(peeled.iter().map(String::as_str)));
    let is_hash = |line: &str| line.bytes().all(|byte| byte.is_ascii_hexdigit());
    (peeled.is_empty() || repository.ask(&args)?.lines().all(is_hash)).then_some(())
}

/// Runs the same command, but has it list the files of its patch.
fn changed_files(repository: &Repository, call: &Invocation, commits: &[&str], paths: &[&str]) -> Option<Vec<String>> {
    let git = &call.program.git;
    // A graph changes the order of the commits, and so which of them are the first few.
    let mut options = Vec::from_iter(call.has("--graph").then(|| "--topo-order".to_owned()));
    for (name, value) in call.options.iter().filter(|(name, _)| !is_among(name, LAYOUT) && !git.summaries.has(name)) {
        options.push(match value {
            None => name.clone(),
            Some("") => return None,
            Some(value) => format!("{name}{}{value}", if name.starts_with("--") { "=" } else { "" }),
        });
    }
    let mut args = Vec::from_iter(call.name[1..].iter().chain(&options).map(String::as_str));
    args.extend(["--name-status", "-z", "--no-ext-diff", "--no-textconv"]);
    match git.prints {
        Some(Prints::Objects | Prints::Commits) => args.extend(["--format=", "--no-notes"]),
        // Git would otherwise run in each submodule, with that one's settings.
        _ => args.push("--ignore-submodules=dirty"),
    }
    args.extend(commits.iter().chain(call.before_dashes.map(|_| &"--")).chain(paths));
    let listed = repository.ask(&args)?;
    let (mut records, mut names) = (listed.split('\0').filter(|it| !it.is_empty()), Vec::new());
    while let Some(status) = records.next().map(str::trim_start) {
        status.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).then_some(())?;
        // A rename or a copy has a score, and two names.
        let has_two = status.starts_with(['R', 'C']) && status.ends_with(|c: char| c.is_ascii_digit());
        names.extend(records.by_ref().take(1 + usize::from(has_two)).map(String::from));
    }
    Some(names)
}

/// The files that `git grep` searches. An operand before `--`, or one that is no file, may be a revision.
fn tracked_files(repository: &Repository, call: &Invocation, leading: &[&str], folder: &Path) -> Option<Vec<String>> {
    let is_path = |operand: &&str| call.before_dashes.is_none() && folder.join(operand).exists();
    if !leading.iter().all(is_path) || repository.searches_submodules() {
        return None;
    }
    let listed = repository.ask(&[&["ls-files", "-z", "--full-name", "--"], &call.operands[..]].concat())?;
    Some(listed.split_terminator('\0').map(String::from).collect())
}
