//! What a whole session changed, less what others changed between its turns.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use tokio::task::block_in_place;

use super::checkpoint::Held;
use super::merge;
use super::versions::Version;
use crate::base::text::fingerprint;

impl Held<'_> {
    /// A checkpoint to compare the session's latest with: its first, plus all that changed between its turns.
    /// `checkpoints` has the two around each turn in order, and ends with the one before the last turn.
    pub async fn baseline(&self, session: &str, checkpoints: &[&str]) -> Result<String> {
        let vault = self.vault;
        // Even steps are turns, and odd ones are the time between them.
        let steps: Vec<_> = checkpoints.windows(2).map(|pair| [pair[0], pair[1]]).collect();
        let between: Vec<_> = steps.iter().skip(1).step_by(2).filter(|[from, to]| from != to).collect();
        if between.is_empty() {
            return Ok(checkpoints[0].into());
        }
        // It is kept, because each file's diff is asked for on its own.
        let name = format!("refs/sessions/{session}/baseline-{}", fingerprint(checkpoints.concat()));
        if let Some(known) = vault.git().args(["rev-parse", "--quiet", "--verify", &name]).answer().await? {
            return Ok(String::from_utf8_lossy(&known).trim().into());
        }

        let differences = vault.differences(&steps).await?;
        let mut files = BTreeMap::new();
        for path in BTreeSet::from_iter(differences.iter().skip(1).step_by(2).flat_map(|step| step.keys())) {
            let changes = differences.iter().enumerate().filter_map(|(at, step)| Some((step.get(path)?, at % 2 == 0)));
            files.insert(path.as_path(), self.without_session(&Vec::from_iter(changes)).await?);
        }
        let mut manifest = vault.manifest(checkpoints[0]).await?;
        for [from, to] in between {
            let (from, to) = tokio::try_join!(vault.manifest(from), vault.manifest(to))?;
            manifest.follow(&from, &to);
        }

        let scratch = tempfile::tempdir_in(&vault.folder)?;
        let index = scratch.path().join("index");
        let git = || vault.git().on_files_in(&vault.folder).with_index(&index);
        git().args(["read-tree", checkpoints[0]]).output().await?;
        vault.fill_index(&index, files.iter().map(|(path, version): (&&Path, _)| (*path, version))).await?;
        let tree = git().args(["write-tree"]).line().await?;
        let baseline = git().args(["commit-tree", &tree]).input(manifest.message()?).line().await?;
        git().args(["update-ref", &name, &baseline]).output().await?;
        Ok(baseline)
    }

    /// From one file's changes in order, each with whether a turn made it. Someone else made at least one.
    async fn without_session(&self, changes: &[(&[Version; 2], bool)]) -> Result<Version> {
        let last = changes.iter().rposition(|(_, by_session)| !by_session).unwrap_or_default();
        let theirs = &changes[last].0[1];
        // Nothing of the session's is left in a file that someone else deleted.
        let deleted = changes[..=last].iter().rposition(|([_, after], by_session)| !by_session && after.is_absent());
        let changes = &changes[deleted.map_or(0, |at| at + 1)..=last];
        let Some(first) = changes.iter().position(|(_, by_session)| *by_session) else { return Ok(theirs.clone()) };

        let original = &changes[first].0[0];
        let mut texts = Vec::new();
        for version in [original].into_iter().chain(changes[first..].iter().map(|([_, after], _)| after)) {
            let text = self.vault.content(version).await?;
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
            self.vault.store(text, theirs).await
        }
    }
}
