//! Copying the ignored files that `.worktreeinclude` and the project's `copy` list.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};
use tokio::task::block_in_place;

use super::Progress;
use crate::workspace::copying::{Copier, is_vacant};
use crate::workspace::fenced::FencedWorktree;
use crate::workspace::git::{self, Git, records};

const LIST: &str = ".worktreeinclude";
/// How many files a line of progress names.
const MAX_NAMED: usize = 10;

/// The `copy` setting of a project.
pub struct CopyPatterns {
    pub patterns: Vec<String>,
    /// The folder below the top that the patterns are relative to. It is empty for the top itself.
    pub within: String,
}

/// A pattern that is relative to `within`, as it would be written at the top of the repository.
fn at_top(pattern: &str, within: &str) -> Option<String> {
    let within = within.split('/').filter(|part| !["", "."].contains(part));
    let escaped = |c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c]);
    let folder: String = within.flat_map(|part| ['/'].into_iter().chain(part.chars().flat_map(escaped))).collect();
    let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    (!pattern.trim().is_empty()).then(|| format!("{negation}{folder}/{depth}{pattern}"))
}

/// The project's own list comes first, because it may not be committed, or not on the worktree's base.
pub(super) fn list_file(project: &Path, top: &Path) -> Option<PathBuf> {
    // A fenced agent must not choose which of the user's ignored files it gets.
    let own = FencedWorktree::around(top).is_none().then_some(top);
    [project].into_iter().chain(own).map(|folder| folder.join(LIST)).find(|file| file.is_file())
}

pub(super) async fn copy(project: &Path, top: &Path, copy: &CopyPatterns, say: Progress<'_>) -> Result<()> {
    let report = |words: &str, names: &[PathBuf]| {
        let more = (names.len() > MAX_NAMED).then(|| format!("and {} more", names.len() - MAX_NAMED));
        let named = names.iter().take(MAX_NAMED).map(|name| name.display().to_string()).chain(more);
        named.reduce(|all, next| format!("{all}, {next}")).into_iter().for_each(|all| say(&format!("{words} {all}")));
    };
    let Listed { mut files, passed_over } =
        listed(project, list_file(project, top), copy).await.context("Can't list the ignored files to copy")?;
    report("Not searched, as no pattern names them:", &Vec::from_iter(passed_over));
    let (files, others): (Vec<_>, Vec<_>) = block_in_place(|| {
        files.retain(|name| is_vacant(top, name));
        files.into_iter().partition(|name| project.join(name).symlink_metadata().is_ok_and(|it| it.is_file()))
    });
    report("Not copied, as they are links or repositories:", &others);
    if files.is_empty() {
        return Ok(());
    }
    // The worktree may have another `.gitignore`, and a secret that it doesn't ignore would be committed.
    let as_paths = Vec::from_iter(files.iter().map(|name| Path::new(".").join(name)));
    let checking = Git::at(top).args(["check-ignore", "-z", "--stdin", "--no-index"]).paths(&as_paths);
    let ignored = checking.try_output().await.context("Can't tell which files the worktree ignores")?;
    let ignored: HashSet<_> = records(ignored.as_deref().unwrap_or_default()).map(git::path).collect();
    let (files, exposed): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|it| ignored.contains(&Path::new(".").join(it)));
    report("Not copied, as this branch's .gitignore doesn't list them:", &exposed);
    report("Copying", &files);
    block_in_place(|| {
        let (mut copier, mut outcome) = (Copier::new(project, top), Ok(()));
        for name in &files {
            outcome = outcome.and(copier.copy(name).with_context(|| format!("Can't copy {}", name.display())));
        }
        outcome.and(copier.finish().context("Can't set the permissions of a copied folder"))
    })
}

#[derive(Default)]
struct Listed {
    /// The ignored files that a pattern matches.
    files: Vec<PathBuf>,
    /// The ignored folders that have matches too, but which no pattern names.
    passed_over: BTreeSet<PathBuf>,
}

async fn listed(project: &Path, list: Option<PathBuf>, copy: &CopyPatterns) -> Result<Listed> {
    let mut patterns = Vec::from_iter(copy.patterns.iter().filter_map(|pattern| at_top(pattern, &copy.within)));
    let mut flags = Vec::from_iter(patterns.iter().map(|pattern| OsString::from(format!("--exclude={pattern}"))));
    if let Some(list) = list {
        let text = String::from_utf8_lossy(&std::fs::read(&list)?).into_owned();
        patterns.extend(text.lines().filter(|line| !line.starts_with('#')).filter_map(|it| at_top(it.trim_end(), "")));
        flags.extend(["--exclude-from".into(), list.into()]);
    }
    if patterns.is_empty() {
        return Ok(Listed::default());
    }
    let status = "status --porcelain -z --no-renames --untracked-files=all --ignored=matching --ignore-submodules=all";
    let (matches, status) = tokio::try_join!(
        Git::at(project).args(["ls-files", "-z", "--others", "--ignored"]).args(flags).output(),
        Git::at(project).args(status.split(' ')).output()
    )?;
    let ignored: HashSet<_> = records(&status).filter_map(|it| it.strip_prefix(b"!! ")).map(git::path).collect();
    let (named, mut listed) = (named_folders(&patterns)?, Listed::default());
    for name in records(&matches).map(git::path) {
        match name.ancestors().find(|it| ignored.contains(*it)) {
            // `.env` must not match in a package under `node_modules`, as half of that folder would break the setup.
            Some(folder) if folder != name && !named.is_match(folder) => _ = listed.passed_over.insert(folder.into()),
            Some(_) => listed.files.push(name),
            None => {}
        }
    }
    Ok(listed)
}

/// Matches the folders that a pattern leads through, the one that it ends at, and those inside that one.
fn named_folders(patterns: &[String]) -> Result<GlobSet> {
    let mut all = GlobSet::builder();
    for pattern in patterns.iter().filter_map(|it| Some(it.strip_prefix('/')?.trim_end_matches('/'))) {
        let on_the_way = pattern.match_indices('/').map(|(end, _)| &pattern[..end]).filter(|it| !it.ends_with("**"));
        for glob in on_the_way.chain([pattern, &format!("{pattern}/**")]) {
            GlobBuilder::new(glob).literal_separator(true).build().into_iter().for_each(|glob| _ = all.add(glob));
        }
    }
    Ok(all.build()?)
}
