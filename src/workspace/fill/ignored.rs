//! Copying the ignored files that `.worktreeinclude` and the project's `copy` list. Git does all of the matching.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::Progress;
use crate::workspace::copying::{Copier, is_vacant};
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

impl CopyPatterns {
    /// The patterns as they would be written at the top of the repository.
    fn at_top(&self) -> impl Iterator<Item = String> {
        let within = self.within.split('/').filter(|part| !["", "."].contains(part));
        let escaped = |c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c]);
        let folder: String = within.flat_map(|part| ['/'].into_iter().chain(part.chars().flat_map(escaped))).collect();
        self.patterns.iter().filter(|pattern| !pattern.trim().is_empty()).map(move |pattern| {
            let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern.as_str()), |rest| ("!", rest));
            let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
            format!("{negation}{folder}/{depth}{}", pattern.trim_start_matches("./").trim_start_matches('/'))
        })
    }
}

/// The project's own list comes first, because it may not be committed, or not on the worktree's base.
pub(super) fn list_file(project: &Path, top: &Path) -> Option<PathBuf> {
    [project, top].map(|folder| folder.join(LIST)).into_iter().find(|file| file.is_file())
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
    let mut flags = Vec::from_iter(copy.at_top().map(|pattern| OsString::from(format!("--exclude={pattern}"))));
    let mut patterns = copy.patterns.join("\n");
    if let Some(list) = list {
        patterns = format!("{patterns}\n{}", String::from_utf8_lossy(&std::fs::read(&list)?));
        flags.extend(["--exclude-from".into(), list.into()]);
    }
    if flags.is_empty() {
        return Ok(Listed::default());
    }
    let matching = || Git::at(project).args(["ls-files", "-z", "--others", "--ignored"]).args(&flags);
    let status = "status --porcelain -z --no-renames --untracked-files=all --ignored=matching --ignore-submodules=all";
    let (matches, whole, status) = tokio::try_join!(
        matching().output(),
        matching().args(["--directory"]).output(),
        Git::at(project).args(status.split(' ')).output()
    )?;
    let ignored: HashSet<_> = records(&status).filter_map(|it| it.strip_prefix(b"!! ")).map(git::path).collect();
    let whole: HashSet<_> = records(&whole).map(git::path).collect();
    let wanted = patterns.lines().filter(|line| !line.starts_with(['#', '!']));
    let named: HashSet<_> = wanted.flat_map(|line| line.trim().split('/')).collect();

    let mut listed = Listed::default();
    for name in records(&matches).map(git::path) {
        let Some(entry) = name.ancestors().find(|it| ignored.contains(*it)) else { continue };
        // `.env` must not match in a package under `node_modules`, as half of that folder would break the setup.
        let is_meant = entry == name
            || entry.ancestors().any(|it| whole.contains(it))
            || entry.file_name().is_some_and(|it| named.contains(&*it.to_string_lossy()));
        if is_meant {
            listed.files.push(name);
        } else {
            listed.passed_over.insert(entry.into());
        }
    }
    Ok(listed)
}
