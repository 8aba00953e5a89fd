//! Finds the words of a command that may name files or hosts.

use std::fs;
use std::path::{Path, PathBuf};

use super::places::ScanBudget;
use crate::base::paths::expand_home;

const RECURSIVE_PROGRAMS: [&str; 7] = ["ag", "fd", "find", "rg", "rsync", "tar", "zip"];

/// The words of `run` that may name a file or host. Patterns that the command is told to exclude are left out.
pub fn of(run: &[String]) -> impl Iterator<Item = &String> {
    let is_find = super::wrappers::program(&run[0]) == "find";
    let options_end = run.iter().position(|word| word == "--").unwrap_or(run.len());
    let is_wanted = move |(at, word): &(usize, &String)| {
        let before = |back: usize| at.checked_sub(back).map_or("", |at| &run[at]);
        let is_skipped = matches!(before(2), "-not" | "!") || run.get(at + 1).is_some_and(|next| next == "-prune");
        let is_left_out = *at < options_end && (word.starts_with("--exclude=") || word.starts_with("--exclude-dir="))
            || word.starts_with('!')
            || is_find && is_skipped && matches!(before(1), "-name" | "-path");
        // A program name without a slash is looked up on the PATH, so it names no file in the folder.
        !is_left_out && (*at > 0 || word.contains('/'))
    };
    run.iter().enumerate().filter(is_wanted).map(|(_, word)| word)
}

/// The ways to read `word` as a path: the whole word, and the value in `--option=value`, `NAME=value` or `-ovalue`.
pub fn readings(word: &str) -> impl Iterator<Item = String> {
    let attached = word.get(2..).filter(|_| word.starts_with('-') && !word.starts_with("--"));
    let texts = [Some(word), word.split_once('=').map(|(_, value)| value), attached].into_iter().flatten();
    let texts = texts.map(|text| text.trim_start_matches('@')).filter(|text| !text.is_empty() && !text.contains('\n'));
    texts.map(|text| text.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1))
}

/// Whether the command may recurse into the folders that it is given.
pub fn descends(run: &[String]) -> bool {
    let is_recursive = |arg: &String| {
        arg == "--recursive" || arg.starts_with('-') && !arg.starts_with("--") && arg.contains(['r', 'R'])
    };
    RECURSIVE_PROGRAMS.contains(&super::wrappers::program(&run[0])) || run.iter().any(is_recursive)
}

/// Expands a glob pattern as a shell would. None if that takes more folder entries than `budget` has left.
pub fn expand(pattern: &str, folder: &Path, budget: &mut ScanBudget) -> Option<Vec<PathBuf>> {
    let mut found = vec![folder.to_owned()];
    for part in &expand_home(pattern) {
        let text = part.to_string_lossy();
        let glob = globset::Glob::new(&text.replace("**", "*")).ok().filter(|_| text.contains(['*', '?', '[']));
        let Some(glob) = glob.map(|glob| glob.compile_matcher()) else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let entries = found.iter().flat_map(fs::read_dir).flatten().flatten();
        let entries: Vec<_> = entries.map(|entry| budget.spend().map(|()| entry)).collect::<Option<_>>()?;
        let is_visible =
            |entry: &fs::DirEntry| text.starts_with('.') || !entry.file_name().as_encoded_bytes().starts_with(b".");
        found = entries
            .into_iter()
            .filter(|it| is_visible(it) && glob.is_match(it.file_name()))
            .map(|it| it.path())
            .collect();
    }
    Some(found)
}

/// The host of `user@host:path`, as git, scp and rsync take it.
pub fn remote_host(word: &str) -> Option<String> {
    let host = word.split_once('@')?.1.split(':').next()?;
    (host.contains('.') && !host.contains(['/', ' '])).then(|| host.to_ascii_lowercase())
}
