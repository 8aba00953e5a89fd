//! Completing a file's path as the user types it.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use super::git::{Git, records};
use crate::base::text::folded;

const MAX_COMPLETIONS: usize = 20;
/// Outside git there are no ignore rules, so only this many entries are searched, shallowest first.
const MAX_WALKED: usize = 20_000;
const GENERATED: [&str; 4] = ["node_modules", "target", "__pycache__", "venv"];

/// The paths in `folder` that match `typed`, the best first.
pub async fn complete(folder: PathBuf, typed: String) -> Vec<String> {
    let listing =
        Git::at(&folder).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"]);
    let listed = if super::root_of(&folder).is_some() { listing.output().await.ok() } else { None };
    let choosing = tokio::task::spawn_blocking(move || {
        let paths: Vec<String> = match listed {
            Some(listed) => records(&listed).filter_map(|path| String::from_utf8(path.into()).ok()).collect(),
            None => walk(&folder),
        };
        let typed = folded(&typed);
        let with_rank = |path: String| Some((rank(&folded(&path), &typed)?, path.len(), path));
        let mut ranked: Vec<_> = paths.into_iter().filter_map(with_rank).collect();
        ranked.sort_unstable();
        let paths = ranked.into_iter().map(|(.., path)| path);
        paths.filter(|path| folder.join(path).exists()).take(MAX_COMPLETIONS).collect()
    });
    choosing.await.unwrap_or_default()
}

fn rank(path: &str, typed: &str) -> Option<usize> {
    let (name, mut letters) = (path.rsplit('/').next().unwrap_or(path), path.chars());
    let is_scattered = typed.chars().all(|wanted| letters.any(|letter| letter == wanted));
    [name.starts_with(typed), name.contains(typed), path.contains(typed), is_scattered].iter().position(|fits| *fits)
}

fn walk(root: &Path) -> Vec<String> {
    let (mut files, mut open, mut seen) = (Vec::new(), VecDeque::from([String::new()]), 0);
    while let Some(folder) = open.pop_front() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten().take(MAX_WALKED - seen) {
            seen += 1;
            let Ok(name) = entry.file_name().into_string() else { continue };
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true if name.starts_with('.') || GENERATED.contains(&name.as_str()) => {}
                true => open.push_back(format!("{folder}{name}/")),
                false => files.push(format!("{folder}{name}")),
            }
        }
    }
    files
}
