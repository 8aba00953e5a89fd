//! The changes that an agent reported in its tool calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;
use similar::TextDiff;

use super::authorship::ReportedEdit;
use super::manifest::Manifest;
use super::merge::DIFF_TIMEOUT;
use super::{Caution, ChangedFile, FileDiff, FileStatus};
use crate::base::paths::{composed, real_path};
use crate::model::update::ToolCall;
use crate::policy::CallView;

/// The keys that different agents use for an edit's old and new text in a tool's input.
const EDIT_KEYS: [[&str; 2]; 5] = [
    ["old_string", "new_string"],
    ["oldString", "newString"],
    ["oldText", "newText"],
    ["old_str", "new_str"],
    ["before", "after"],
];

/// Resolves the paths in a session's tool calls to paths in its repository.
pub struct PathResolver<'a> {
    pub cwd: &'a Path,
    /// The top of the repository, and its earlier locations if the session has moved.
    pub roots: Vec<&'a Path>,
}

impl PathResolver<'_> {
    /// Whether `call` names files, and all of them are among `paths`.
    pub fn names_only(&self, call: &ToolCall, paths: &HashSet<String>) -> bool {
        let named = CallView(call).paths().into_iter().flatten().filter_map(|path| self.names(path).pop());
        let named: Vec<_> = named.collect();
        !named.is_empty() && named.iter().all(|name| paths.contains(&*name.to_string_lossy()))
    }

    /// The paths in the repository that `path` refers to. A symlink gives both itself and its target.
    fn names(&self, path: &str) -> Vec<PathBuf> {
        let path = self.cwd.join(path);
        let itself = path.parent().and_then(real_path).zip(path.file_name()).map(|(folder, name)| folder.join(name));
        let inside = |path: PathBuf| {
            let names = self.roots.iter().filter_map(|root| path.strip_prefix(root).ok());
            let name = names.min_by_key(|it| it.as_os_str().len())?;
            name.parent().is_some().then(|| name.to_owned())
        };
        [itself, real_path(&path)].into_iter().flatten().filter_map(inside).collect()
    }
}

/// Sets `reported` and `edits` on the files that `calls` named, directly or by a parent folder. Also adds the named
/// files that the checkpoint `after` leaves out.
pub fn mark(files: &mut Vec<ChangedFile>, calls: &[ToolCall], places: &PathResolver, after: &Manifest) {
    let calls = calls.iter().map(CallView).filter(|call| call.kind().changes_files() || call.diffs().next().is_some());
    let (mut named, mut edits) = (BTreeSet::new(), HashMap::<_, Vec<_>>::new());
    for (order, call) in calls.enumerate() {
        named.extend(call.paths().into_iter().flatten().flat_map(|path| places.names(path)));
        for (path, edit) in edits_of(&call) {
            // An edit through a symlink changes the link's target, which is the last name.
            if let Some(name) = places.names(path).pop() {
                edits.entry(composed(&name)).or_default().push((order, edit));
            }
        }
    }
    let listed: HashSet<_> = files.iter().flat_map(|file| &file.names).map(|name| composed(name)).collect();
    for name in named.iter().filter(|name| !listed.contains(&composed(name))) {
        let why = name.ancestors().find_map(|path| after.left_out.get(path)).map(|it| it.reason);
        files.extend(why.map(|why| ChangedFile::unsaved(name.clone(), FileStatus::Modified, why)));
    }
    let named: HashSet<_> = named.iter().map(|name| composed(name)).collect();
    for file in files {
        let names: Vec<_> = file.names.iter().map(|name| composed(name)).collect();
        let is_named = |name: &PathBuf| name.ancestors().any(|path| named.contains(path));
        file.reported = names.iter().any(is_named);
        // The agent named only one side of a rename, so someone else may have renamed the file.
        if file.reported && !names.iter().all(is_named) {
            file.caution.get_or_insert(Caution::Mixed);
        }
        let mut its: Vec<_> = names.iter().filter_map(|name| edits.get(name)).flatten().cloned().collect();
        its.sort_by_key(|(order, _)| *order);
        file.edits = its.into_iter().map(|(_, edit)| edit).collect();
    }
}

/// The edits in a call. Its raw input is preferred, because its diff is meant for display and may be reformatted.
fn edits_of<'a>(call: &CallView<'a>) -> Vec<(&'a str, ReportedEdit)> {
    let edit = |fields: &Value, [old, new]: [&str; 2]| {
        let is_everywhere = fields["replace_all"] == true || fields["replaceAll"] == true;
        let (old, new) = (fields[old].as_str().unwrap_or_default().into(), fields[new].as_str()?.into());
        Some(ReportedEdit { old, new, is_everywhere })
    };
    let (input, path) = (call.0.field("rawInput"), call.paths().into_iter().flatten().next());
    let pieces = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let replaced = pieces.iter().filter_map(|it| path.zip(EDIT_KEYS.iter().find_map(|keys| edit(it, *keys))));
    let shown = call.diffs().filter_map(|diff| diff["path"].as_str().zip(edit(diff, ["oldText", "newText"])));
    let written = path.zip(edit(input, ["", "content"]));
    let sources = [replaced.collect(), shown.collect(), Vec::from_iter(written)];
    sources.into_iter().find(|edits| !edits.is_empty()).unwrap_or_default()
}

/// Each file's reported diffs, concatenated. Outside git, these are the only changes that can be shown.
pub fn diffs(calls: &[ToolCall], cwd: &Path) -> Vec<(ChangedFile, FileDiff)> {
    let (mut files, deadline) = (BTreeMap::new(), Instant::now() + DIFF_TIMEOUT);
    for diff in calls.iter().flat_map(|call| CallView(call).diffs()) {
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
