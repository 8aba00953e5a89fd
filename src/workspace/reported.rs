//! The changes that an agent reported in its tool calls.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::TextDiff;

use super::{ChangedFile, FileDiff, FileStatus};
use crate::paths::real_path;
use crate::policy::Call;
use crate::update::ToolCall;

/// Past this, a diff is only less minimal.
const PATIENCE: Duration = Duration::from_secs(2);

/// Sets `reported` on the files that these calls named, or named a folder of. Adds those that they named and
/// `is_left_out` of the checkpoints.
pub fn mark(
    files: &mut Vec<ChangedFile>,
    calls: &[ToolCall],
    cwd: &Path,
    root: &Path,
    is_left_out: impl Fn(&Path) -> bool,
) {
    let calls = calls.iter().map(Call).filter(|call| call.kind().changes_files() || call.diffs().next().is_some());
    let mut named = BTreeSet::new();
    for path in calls.flat_map(|call| call.paths()).flatten().map(|path| cwd.join(path)) {
        // A link is a file of its own, and so is what it leads to.
        let itself = path.parent().and_then(real_path).zip(path.file_name()).map(|(folder, name)| folder.join(name));
        named.extend(
            [itself, real_path(&path)].into_iter().flatten().filter(|path| path.starts_with(root) && path != root),
        );
    }
    let listed: HashSet<_> = files.iter().flat_map(|file| file.names.clone()).collect();
    let unlisted = named
        .iter()
        .filter_map(|path| path.strip_prefix(root).ok())
        .filter(|path| is_left_out(path) && !listed.contains(*path));
    files.extend(unlisted.map(|path| ChangedFile::unsaved(path.into(), FileStatus::Modified)));
    for file in files {
        let is_named = |name: &PathBuf| root.join(name).ancestors().any(|path| named.contains(path));
        file.reported = file.names.iter().any(is_named);
    }
}

/// All that there is to show outside git: each file's diffs, one after another.
pub fn diffs(calls: &[ToolCall], cwd: &Path) -> Vec<(ChangedFile, FileDiff)> {
    let (mut files, deadline) = (BTreeMap::new(), Instant::now() + PATIENCE);
    for diff in calls.iter().flat_map(|call| Call(call).diffs()) {
        let Some(path) = diff["path"].as_str().map(Path::new) else { continue };
        let (file, patch) = files.entry(path).or_insert_with(|| {
            let status = if diff["oldText"].is_null() { FileStatus::Added } else { FileStatus::Modified };
            let name = path.strip_prefix(cwd).unwrap_or(path).to_owned();
            (ChangedFile { reported: true, ..ChangedFile::at(vec![name], status) }, String::new())
        });
        let [old, new] = ["oldText", "newText"].map(|side| diff[side].as_str().unwrap_or_default());
        let hunks = TextDiff::configure().deadline(deadline).diff_lines(old, new).unified_diff().to_string();
        let count = |sign| hunks.split('\n').filter(|line| line.starts_with(sign)).count() as u64;
        (file.added, file.removed) = (file.added + count('+'), file.removed + count('-'));
        patch.push_str(&hunks);
    }
    files.into_values().map(|(file, patch)| (file, FileDiff::of(patch))).collect()
}
