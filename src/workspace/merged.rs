//! Which of a worktree's commits have been merged in a way that git's history doesn't show, such as by a squash.
//!
//! Our own merges and merged pull requests are noted in a file in the worktree's git directory, which goes when the
//! worktree does. Anyone else's squash is recognized by its content.

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::base::Base;
use super::checkout::{Checkout, Merged};
use super::git::{self, records};
use super::worktree::{git_dir_of, repository_of};
use crate::base::phrase::phrase;
use crate::model::event::Worktree;
use crate::platform;

/// The search for a squash goes back this far in the worktree's commits and in the base's, and tries this many pairs.
const OWN_COMMITS: usize = 20;
const BASE_COMMITS: usize = 1000;
const TRIALS: usize = 40;
const TRIALS_PER_COMMIT: usize = 8;
/// How many of the latest notes are read.
const NOTES: usize = 20;

/// A note that the worktree's commit `head` was merged.
#[derive(Serialize, Deserialize)]
pub struct MergeNote {
    pub head: String,
    /// `None` for a pull request, which was merged on the forge.
    pub local: Option<LocalMerge>,
}

/// This is noted before the base moves, and counts only while the base has `commit`. So no crash can leave a merge
/// without its note, and a merge that the user takes back no longer counts.
#[derive(Serialize, Deserialize)]
pub struct LocalMerge {
    pub ship_id: String,
    pub base: String,
    /// The base's commit before the merge.
    pub from: String,
    pub commit: String,
}

impl MergeNote {
    /// The worktree's notes, newest first.
    pub async fn all(worktree: &Worktree) -> Result<Vec<Self>> {
        let Some(file) = notes_file(worktree).await? else { return Ok(Vec::new()) };
        let notes = std::fs::read_to_string(file).unwrap_or_default();
        let notes = notes.lines().rev().filter_map(|line| serde_json::from_str::<Self>(line).ok());
        Ok(notes.filter(Self::has_only_ids).take(NOTES).collect())
    }

    pub async fn save(&self, worktree: &Worktree) -> Result<()> {
        ensure!(self.has_only_ids(), "{:?} is not a commit's id", self.head);
        let file = notes_file(worktree)
            .await?
            .context(phrase!(worktree_unknown, "its repository doesn't know the worktree"))?;
        // The line break comes first, as a power cut may have left the last line unfinished.
        let line = format!("\n{}", serde_json::to_string(self)?);
        block_in_place(|| {
            let mut file = platform::open_private(&file)?;
            file.write_all(line.as_bytes())?;
            Ok(file.sync_all()?)
        })
    }

    /// The ids become arguments of git, and an agent may be able to write to the file.
    fn has_only_ids(&self) -> bool {
        let mut ids = self.local.iter().flat_map(|merge| [&merge.from, &merge.commit]).chain([&self.head]);
        ids.all(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }
}

impl LocalMerge {
    pub async fn is_in(&self, checkout: &Checkout, tip: &str) -> Result<bool> {
        Ok(checkout.commit(&self.commit).await?.is_some() && checkout.is_in(&self.commit, tip).await?)
    }
}

async fn notes_file(worktree: &Worktree) -> Result<Option<PathBuf>> {
    let root = repository_of(worktree).context(phrase!(project_moved, "its project has moved or is gone"))?;
    Ok(git_dir_of(&root, worktree).await?.map(|folder| folder.join("longleash-merges")))
}

/// Notes that a pull request was merged with the commit `head`, which then counts as merged with all its ancestors.
pub async fn record_pull_request(worktree: &Worktree, head: &str) -> Result<()> {
    MergeNote { head: head.into(), local: None }.save(worktree).await
}

/// The commits whose work `tip` has, with that of their ancestors: `tip` itself, and those that were squashed into it.
pub async fn held_by(checkout: &Checkout, worktree: &Worktree, tip: &str, head: &str) -> Result<Vec<String>> {
    let mut held = vec![tip.to_owned()];
    for MergeNote { head, local } in MergeNote::all(worktree).await? {
        if let Some(merge) = local
            && merge.is_in(checkout, tip).await?
        {
            held.extend(checkout.commit(&head).await?.filter(|head| !held.contains(head)));
        }
    }
    held.extend(find_squashed(checkout, tip, head, &held).await?);
    Ok(held)
}

/// The files in which `head` has rewritten a commit that was squashed into `tip`, as by amending it, and in which
/// `tree`, the result of merging `head`, is not as `head` has them. Git would keep what the rewrite removed.
pub async fn lost_rewrites(
    checkout: &Checkout,
    worktree: &Worktree,
    [tip, head]: [&str; 2],
    tree: &str,
) -> Result<Vec<PathBuf>> {
    let mut lost = BTreeSet::new();
    for note in MergeNote::all(worktree).await? {
        if let Some(merge) = note.local
            && merge.is_in(checkout, tip).await?
            && !merge.is_in(checkout, head).await?
            && checkout.commit(&note.head).await?.is_some()
            && !checkout.is_in(&note.head, head).await?
        {
            let rewritten = BTreeSet::from_iter(checkout.differing(&note.head, head).await?);
            lost.extend(checkout.differing(tree, head).await?.into_iter().filter(|file| rewritten.contains(file)));
        }
    }
    Ok(Vec::from_iter(lost))
}

/// The commits whose work is safe because it was merged, here or on the forge. Some may not be in the repository.
pub async fn anywhere(root: &Path, worktree: &Worktree, head: &str) -> Result<Vec<String>> {
    let (checkout, mut merged) = (Checkout::at(root), Vec::new());
    for MergeNote { head, local } in MergeNote::all(worktree).await? {
        // It may have been merged into another branch than the base.
        let counts = match local {
            None => true,
            Some(merge) => match Base::named(root, &merge.base).await? {
                Some(base) => merge.is_in(&checkout, &base.tip).await?,
                None => false,
            },
        };
        merged.extend(counts.then_some(head));
    }
    if let Some(base) = Base::of(worktree).await? {
        for tip in base.tips(root).await? {
            merged.extend(held_by(&checkout, worktree, &tip, head).await?);
        }
    }
    Ok(merged)
}

/// The newest commit of `head`, beyond those `known`, whose changes one of the commits of `tip` has in full. `known`
/// begins with `tip`.
async fn find_squashed(checkout: &Checkout, tip: &str, head: &str, known: &[String]) -> Result<Option<String>> {
    let own = checkout.git().args(["rev-list", "--first-parent", &format!("-{OWN_COMMITS}"), head, "--not"]);
    let own = own.args(known).args(["--"]).line().await?;
    let landed = if own.is_empty() { Vec::new() } else { commits_since(checkout, tip, head).await? };
    if landed.is_empty() {
        return Ok(None);
    }
    let (trial, mut trials) = (checkout.trial().await?, 0..TRIALS);
    let own = Vec::from_iter(own.lines());
    for (place, &commit) in own.iter().enumerate() {
        let Some(start) = checkout.merge_base(commit, &[tip.into()]).await? else { break };
        let changed = HashSet::from_iter(checkout.differing(&start, commit).await?);
        for (candidate, _) in candidates(&landed, &changed).into_iter().zip(&mut trials) {
            if has_changes(&trial, candidate, commit, &changed).await?
                && !takes_back(&trial, candidate, commit, &own[place + 1..], &known[1..]).await?
            {
                return Ok(Some(commit.into()));
            }
        }
    }
    Ok(None)
}

/// A commit of the base, and the files that it changed.
struct Landed {
    id: String,
    files: HashSet<PathBuf>,
}

/// The commits of `tip` that `head` lacks, oldest first.
async fn commits_since(checkout: &Checkout, tip: &str, head: &str) -> Result<Vec<Landed>> {
    let log = "log --reverse --first-parent -m --name-only --no-renames --no-show-signature -z --format=/%H";
    let range = [format!("-{BASE_COMMITS}"), format!("{head}..{tip}"), "--".into()];
    let (listed, mut commits) = (checkout.git().args(log.split(' ')).args(range).output().await?, Vec::new());
    for record in records(&listed) {
        // No file's path begins with a slash.
        if let Some(id) = record.strip_prefix(b"/") {
            commits.push(Landed { id: String::from_utf8_lossy(id).into(), files: HashSet::new() });
        } else if let Some(commit) = commits.last_mut() {
            commit.files.insert(git::path(record.strip_prefix(b"\n").unwrap_or(record)));
        }
    }
    Ok(commits)
}

/// The commits by which the base had touched every file in `changed`, the likeliest to be their squash first.
fn candidates<'a>(landed: &'a [Landed], changed: &HashSet<PathBuf>) -> Vec<&'a str> {
    let (mut untouched, mut found) = (changed.clone(), Vec::new());
    for commit in landed.iter().filter(|commit| !commit.files.is_disjoint(changed)) {
        untouched.retain(|file| !commit.files.contains(file));
        found.extend(untouched.is_empty().then_some(commit));
    }
    let latest = found.pop();
    found.sort_by_key(|commit| commit.files != *changed);
    latest.into_iter().chain(found).take(TRIALS_PER_COMMIT).map(|commit| commit.id.as_str()).collect()
}

/// Whether merging `commit`, which changed the files `changed`, into `candidate` would add nothing.
async fn has_changes(trial: &Checkout, candidate: &str, commit: &str, changed: &HashSet<PathBuf>) -> Result<bool> {
    if !trial.differing(candidate, commit).await?.iter().any(|file| changed.contains(file)) {
        return Ok(true);
    }
    // A git that is too old to merge in memory recognizes only the case above.
    adds_nothing(trial, candidate, commit).await
}

/// Whether `commit` takes back work that `candidate` got from one of the `earlier` commits, or from one that is known
/// to be `squashed`. Compared with where the branch began, such a commit only has less than the squash has.
async fn takes_back(
    trial: &Checkout,
    candidate: &str,
    commit: &str,
    earlier: &[&str],
    squashed: &[String],
) -> Result<bool> {
    let unlike = HashSet::<PathBuf>::from_iter(trial.differing(candidate, commit).await?);
    for before in earlier.iter().copied().chain(squashed.iter().map(String::as_str)) {
        if !trial.differing(before, commit).await?.iter().any(|file| unlike.contains(file)) {
            continue;
        }
        if earlier.contains(&before) {
            let Some(start) = trial.merge_base(before, &[candidate.into()]).await? else { continue };
            let changed = HashSet::from_iter(trial.differing(&start, before).await?);
            if !has_changes(trial, candidate, before, &changed).await? {
                continue;
            }
        }
        let joined = trial.stand_in(&trial.tree(candidate).await?, &[candidate.into(), before.into()]).await?;
        // An amended commit doesn't descend from the one that it replaced, so git would not see what it removed.
        let after = match trial.is_in(before, commit).await? {
            true => commit.into(),
            false => trial.stand_in(&trial.tree(commit).await?, &[before.into()]).await?,
        };
        if !adds_nothing(trial, &joined, &after).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn adds_nothing(trial: &Checkout, ours: &str, theirs: &str) -> Result<bool> {
    let merged = trial.merge(ours, theirs).await;
    Ok(matches!(merged, Ok(Merged::Tree(tree)) if tree == trial.tree(ours).await?))
}
