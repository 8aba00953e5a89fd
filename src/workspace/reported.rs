//! The changes that an agent reported in its tool calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use similar::TextDiff;

use super::authorship::Edit;
use super::manifest::Manifest;
use super::{Caution, ChangedFile, FileDiff, FileStatus};
use crate::base::paths::{composed, real_path};
use crate::model::update::ToolCall;
use crate::policy::Call;

/// Past this, a diff is only less minimal.
const PATIENCE: Duration = Duration::from_secs(2);

/// The names that agents give to the two texts of an edit in a tool's input.
const EDIT_KEYS: [[&str; 2]; 5] = [
    ["old_string", "new_string"],
    ["oldString", "newString"],
    ["oldText", "newText"],
    ["old_str", "new_str"],
    ["before", "after"],
];

/// Where the paths in a session's tool calls lead.
pub struct Places<'a> {
    pub cwd: &'a Path,
    /// The top of the repository, and each place where that was before the session moved.
    pub roots: Vec<&'a Path>,
}

impl Places<'_> {
    /// The names in the repository that a path stands for. A link is a file of its own, and so is what it leads to.
    fn names(&self, path: &str) -> Vec<PathBuf> {
        let path = self.cwd.join(path);
        let itself = path.parent().and_then(real_path).zip(path.file_name()).map(|(folder, name)| folder.join(name));
        let inside = |path: PathBuf| {
            let name = self
                .roots
                .iter()
                .filter_map(|root| path.strip_prefix(root).ok())
                .min_by_key(|it| it.as_os_str().len())?;
            name.parent().is_some().then(|| name.to_owned())
        };
        [itself, real_path(&path)].into_iter().flatten().filter_map(inside).collect()
    }
}

/// Sets `reported` on the files that these calls named, or named a folder of, and gives each its edits. Adds the files
/// that they named and that the checkpoint `after` leaves out.
pub fn mark(files: &mut Vec<ChangedFile>, calls: &[ToolCall], places: &Places, after: &Manifest) {
    let calls = calls.iter().map(Call).filter(|call| call.kind().changes_files() || call.diffs().next().is_some());
    let (mut named, mut edits) = (BTreeSet::new(), HashMap::<_, Vec<_>>::new());
    for (order, call) in calls.enumerate() {
        named.extend(call.paths().into_iter().flatten().flat_map(|path| places.names(path)));
        for (path, edit) in edits_of(&call) {
            // The text that was edited is that of the file which a link leads to.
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
        // The agent edited it under one name, and someone else may have given it the other.
        if file.reported && !names.iter().all(is_named) {
            file.caution.get_or_insert(Caution::Mixed);
        }
        let mut its: Vec<_> = names.iter().filter_map(|name| edits.get(name)).flatten().cloned().collect();
        its.sort_by_key(|(order, _)| *order);
        file.edits = its.into_iter().map(|(_, edit)| edit).collect();
    }
}

/// A tool's input comes first, because a diff is made to be shown and may have been tidied.
fn edits_of<'a>(call: &Call<'a>) -> Vec<(&'a str, Edit)> {
    let edit = |fields: &Value, [old, new]: [&str; 2]| {
        let is_everywhere = fields["replace_all"] == true || fields["replaceAll"] == true;
        Some(Edit {
            old: fields[old].as_str().unwrap_or_default().into(),
            new: fields[new].as_str()?.into(),
            is_everywhere,
        })
    };
    let (input, path) = (call.0.field("rawInput"), call.paths().into_iter().flatten().next());
    let pieces = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let replaced = pieces.iter().filter_map(|it| path.zip(EDIT_KEYS.iter().find_map(|keys| edit(it, *keys))));
    let shown = call.diffs().filter_map(|diff| diff["path"].as_str().zip(edit(diff, ["oldText", "newText"])));
    let written = path.zip(edit(input, ["", "content"]));
    let sources = [replaced.collect(), shown.collect(), Vec::from_iter(written)];
    sources.into_iter().find(|edits| !edits.is_empty()).unwrap_or_default()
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
