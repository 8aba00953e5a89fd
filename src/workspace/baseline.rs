//! The baseline for a whole session's diff, which leaves out what others changed between its turns.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use tokio::task::block_in_place;

use super::checkpoint::LockedRepo;
use super::versions::Version;
use super::{Blocked, UndoPlan, merge};
use crate::base::text::fingerprint;

impl LockedRepo<'_> {
    /// Builds a checkpoint from the session's first, plus everything that changed between its turns. `checkpoints`
    /// lists those before and after each turn in order, and ends with the one before the last turn.
    pub async fn baseline(&self, session: &str, checkpoints: &[&str]) -> Result<String> {
        let repo = self.repo;
        // Even steps are turns, and odd ones are the time between them.
        let steps: Vec<_> = checkpoints.windows(2).map(|pair| [pair[0], pair[1]]).collect();
        let between: Vec<_> = steps.iter().skip(1).step_by(2).filter(|[from, to]| from != to).collect();
        if between.is_empty() {
            return Ok(checkpoints[0].into());
        }
        // The result is cached in a ref, because each file's diff is a separate request.
        let name = format!("refs/sessions/{session}/baseline-{}", fingerprint(checkpoints.concat()));
        if let Some(known) = repo.git().args(["rev-parse", "--quiet", "--verify", &name]).try_output().await? {
            return Ok(String::from_utf8_lossy(&known).trim().into());
        }

        let differences = repo.differences(&steps).await?;
        let mut files = BTreeMap::new();
        for path in BTreeSet::from_iter(differences.iter().skip(1).step_by(2).flat_map(|step| step.keys())) {
            let changes = differences.iter().enumerate().filter_map(|(at, step)| Some((step.get(path)?, at % 2 == 0)));
            files.insert(path.as_path(), self.without_session(&Vec::from_iter(changes)).await?);
        }
        let mut manifest = repo.manifest(checkpoints[0]).await?;
        for [from, to] in between {
            let (from, to) = tokio::try_join!(repo.manifest(from), repo.manifest(to))?;
            manifest.follow(&from, &to);
        }

        let scratch = tempfile::tempdir_in(&repo.folder)?;
        let index = scratch.path().join("index");
        let git = || repo.git().with_work_tree(&repo.folder).with_index(&index);
        git().args(["read-tree", checkpoints[0]]).output().await?;
        repo.fill_index(&index, files.iter().map(|(path, version): (&&Path, _)| (*path, version))).await?;
        let tree = git().args(["write-tree"]).line().await?;
        let baseline = git().args(["commit-tree", &tree]).input(manifest.message()?).line().await?;
        git().args(["update-ref", &name, &baseline]).output().await?;
        Ok(baseline)
    }

    /// Blocks each file in which someone else changed the session's lines between two of these `turns`. The baseline has
    /// both versions of such a line, which is right for a diff, but is no text to go back to.
    pub async fn block_entangled(&self, plans: &mut [UndoPlan], turns: &[[&str; 2]]) -> Result<()> {
        let differences = self.repo.differences(turns).await?;
        for plan in plans.iter_mut().filter(|plan| plan.target.is_some()) {
            let mut undone = Some(plan.file.versions[1].clone());
            let changes = differences.iter().rev().filter_map(|turn| turn.get(plan.file.names.last()?));
            for [before, after] in Vec::from_iter(changes) {
                let Some(version) = &undone else { break };
                undone = self.repo.merge(after, version, before).await?;
            }
            if undone.is_none() {
                (plan.target, plan.whole) = (None, None);
                (plan.shown.blocked, plan.shown.selected, plan.shown.partial) = (Some(Blocked::Changed), false, false);
            }
        }
        Ok(())
    }

    /// A file without the session's changes. Each change says whether the session made it, and at least one is false.
    async fn without_session(&self, changes: &[(&[Version; 2], bool)]) -> Result<Version> {
        let last = changes.iter().rposition(|(_, by_session)| !by_session).unwrap_or_default();
        let theirs = &changes[last].0[1];
        // Once someone else has deleted the file, none of the session's earlier changes remain.
        let deleted = changes[..=last].iter().rposition(|([_, after], by_session)| !by_session && after.is_absent());
        let changes = &changes[deleted.map_or(0, |at| at + 1)..=last];
        let Some(first) = changes.iter().position(|(_, by_session)| *by_session) else { return Ok(theirs.clone()) };

        let original = &changes[first].0[0];
        let mut texts = Vec::new();
        for version in [original].into_iter().chain(changes[first..].iter().map(|([_, after], _)| after)) {
            let text = self.repo.content(version).await?;
            if version.is_link() || !merge::is_text(&text) {
                return Ok(theirs.clone());
            }
            texts.push(text);
        }
        let later: Vec<_> =
            texts[1..].iter().zip(&changes[first..]).map(|(text, it)| (text.as_slice(), it.1)).collect();
        let text = block_in_place(|| merge::without_session(&texts[0], &later));
        if text.is_empty() && original.is_absent() {
            Ok(Version::default())
        } else {
            self.repo.store(text, theirs).await
        }
    }
}
