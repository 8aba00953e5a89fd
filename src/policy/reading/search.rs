//! Finds the files that a recursive search would read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use ignore::{DirEntry, Walk, WalkBuilder};

use super::Reader;
use super::globs::{may_match, must_match};
use super::invocation::Invocation;
use super::programs::Search;
use crate::policy::is_among;
use crate::policy::places::NamedPath;

impl Search {
    /// Whether the command goes into the folders that it is given. Without `-r`, diff still reads what is in them.
    pub fn descends(self, call: &Invocation) -> bool {
        self != Self::Grep || call.has("-r -R --recursive")
    }
}

impl Reader<'_> {
    /// Checks each file that the search reads below `named`.
    pub(super) fn search(&mut self, kind: Search, call: &Invocation, named: &str, folder: &Path) -> Option<()> {
        let follows_links = kind == Search::Diff || kind == Search::Grep && call.has("-R");
        let (mut open, mut seen) = (vec![PathBuf::from(named)], HashSet::new());
        while let Some(path) = open.pop() {
            let top = NamedPath::literal(path.to_str()?, folder);
            let is_new = top.within(&self.context.root).is_some_and(|inside| seen.insert(inside.to_owned()));
            if !is_new || !top.is_folder() {
                continue;
            }
            self.may_look()?;
            // Ripgrep matches its patterns against paths as they were given, less a leading `./`.
            let start = PathBuf::from_iter(folder.join(&path).components());
            let mut walk = WalkBuilder::new(&start);
            // Hidden names come first in this order, so that `.env` is found even if the folder is too large.
            walk.standard_filters(false).sort_by_file_name(Ord::cmp);
            match kind {
                Search::Rg => filter_as_ripgrep(&mut walk, call, folder)?,
                Search::Grep => filter_as_grep(&mut walk, call),
                Search::Diff => {}
            }
            let again = if kind == Search::Rg { walk_as_older_ripgrep(walk.clone(), &start) } else { None };
            for entry in walk.build().chain(again.into_iter().flatten()) {
                self.entries.spend()?;
                let Ok(entry) = entry else { continue };
                let below = entry.path().strip_prefix(&start).ok()?;
                if entry.depth() == 0 || is_folder(&entry) {
                    continue;
                } else if !entry.path_is_symlink() {
                    self.check_found(top.join(below));
                } else if follows_links {
                    self.check_found(NamedPath::literal(path.join(below).to_str()?, folder));
                    open.push(path.join(below));
                }
            }
        }
        Some(())
    }
}

/// The `ignore` crate is ripgrep's own walker. Options that only narrow a search may be left out.
fn filter_as_ripgrep(walk: &mut WalkBuilder, call: &Invocation, folder: &Path) -> Option<()> {
    let unrestricted = call.options.iter().filter(|(name, _)| name == "-u").count();
    // We don't read ripgrep's own settings, which often hold `--hidden`.
    let is_configured = std::env::var_os("RIPGREP_CONFIG_PATH").is_some() && !call.has("--no-config");
    walk.hidden(unrestricted < 2 && !call.has("-. --hidden") && !is_configured);
    if unrestricted == 0 && !call.has("--no-ignore") {
        let obeys_git = !call.has("--no-ignore-vcs");
        walk.parents(true).ignore(true).git_ignore(obeys_git).git_exclude(obeys_git);
        walk.add_custom_ignore_filename(".rgignore");
    }
    let (mut globs, mut types) = (OverrideBuilder::new(folder), TypesBuilder::new());
    for glob in call.values(|name| is_among(name, "-g --glob")) {
        globs.add(glob).ok()?;
    }
    let wanted = call.values(|name| is_among(name, "-t --type"));
    if !wanted.is_empty() {
        types.add_defaults();
        wanted.iter().for_each(|name| _ = types.select(name));
    }
    walk.overrides(globs.build().ok()?).types(types.build().ok()?);
    Some(())
}

/// Before version 15, ripgrep misses a pattern such as `/config/master.key` in an ignore file above the folder that it
/// searches. This walk obeys only those files' patterns for a name. None if there are no such files.
fn walk_as_older_ripgrep(mut walk: WalkBuilder, start: &Path) -> Option<Walk> {
    let start = start.canonicalize().ok()?;
    let above = start.ancestors().take_while(|it| !it.join(".git").exists()).filter_map(Path::parent);
    let files = above.flat_map(|it| [".gitignore", ".git/info/exclude", ".ignore", ".rgignore"].map(|to| it.join(to)));
    let lists: Vec<Gitignore> = files.map(|file| Gitignore::new(file).0).filter(|list| !list.is_empty()).collect();
    if lists.is_empty() {
        return None;
    }
    walk.parents(false).filter_entry(move |entry| {
        let anywhere = Path::new("-/-/-/-").join(entry.file_name());
        !lists.iter().any(|list| list.matched(&anywhere, is_folder(entry)).is_ignore())
    });
    Some(walk.build())
}

/// Leaves out only what both GNU and BSD grep leave out.
fn filter_as_grep(walk: &mut WalkBuilder, call: &Invocation) {
    let patterns = |option| Vec::from_iter(call.values(|name| name == option).into_iter().map(String::from));
    let [included, excluded, excluded_folders] = ["--include", "--exclude", "--exclude-dir"].map(patterns);
    // GNU grep reads a file that no pattern matches, unless the first of these options is `--include`.
    let first = call.options.iter().find(|(name, _)| is_among(name, "--include --exclude"));
    let reads_others = first.is_none_or(|(name, _)| name != "--include");
    walk.filter_entry(move |entry| {
        let name = entry.file_name().to_string_lossy();
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| must_match(pattern, &name));
        // BSD grep also matches a pattern against the whole path.
        let is_included =
            |it: &String| it.contains('/') || may_match(it, &name) || may_match(it, &entry.path().to_string_lossy());
        match is_folder(entry) {
            true => !is_in(&excluded_folders),
            false if entry.path_is_symlink() && entry.path().is_dir() => true,
            false => included.iter().any(is_included) || reads_others && !is_in(&excluded),
        }
    });
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
