//! Working out what undoing a turn does to each of its files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::authorship::Authorship;
use super::checkpoint::LockedRepo;
use super::versions::{Differences, Version};
use super::{ChangedFile, FileStatus};
use crate::base::phrase::{Phrase, phrase};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoFile {
    pub path: String,
    #[schema(required)]
    pub old_path: Option<String>,
    /// What the turn did to the file.
    pub status: FileStatus,
    pub reported: bool,
    #[schema(required)]
    pub blocked: Option<Blocked>,
    /// The later turn that changed the same lines.
    #[schema(required)]
    pub undo_first: Option<LaterTurn>,
    /// Why the file is not selected by default, even if the agent reported it.
    #[schema(required)]
    pub caution: Option<Caution>,
    /// The file also has changes from the turn that the agent didn't report. They stay, unless it is undone whole.
    pub partial: bool,
    pub selected: bool,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LaterTurn {
    pub session: String,
    pub turn: String,
    pub title: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Caution {
    /// The daemon was not running when the turn ended, and the file changed after the agent last worked.
    Late,
    /// The agent began the turn by itself, and the file had changed since the previous turn.
    Earlier,
    /// A file that no checkpoint holds disappeared during the turn, and this new file may be its only copy.
    Moved,
    /// The agent's edits can't be separated from other changes made to the file during the turn.
    Mixed,
    /// The agent named the file, but didn't say what it changed there.
    Undescribed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    /// The same lines have changed since the turn.
    Changed,
    /// The file is already as it was before the turn.
    Undone,
    /// No checkpoint holds the file's earlier or current content.
    Unsaved,
    /// The caller is a widget, and the file is not ordinary source.
    NotSource,
}

impl Caution {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Late => "changed after the daemon was killed, so it may hold your own work",
            Self::Earlier => "had changed before the agent began this turn, so it may hold your own work",
            Self::Moved => "may be the only copy of an ignored file that the turn moved",
            Self::Mixed => {
                "has other changes from this turn that can't be told from the agent's, and they would go too"
            }
            Self::Undescribed => "may hold other work from this turn, as the agent didn't say what it changed there",
        }
    }
}

impl UndoFile {
    pub fn is_undone(&self) -> bool {
        self.blocked == Some(Blocked::Undone)
    }

    /// Why the file can't be undone, worded to follow its path in a sentence.
    pub fn obstacle(&self) -> Option<Phrase> {
        Some(match (self.blocked?, &self.undo_first) {
            (Blocked::Changed, Some(LaterTurn { session, turn, title })) => phrase!(
                changed_in_later_turn,
                "has changed since, in the turn {title:?}. Undo that first: longleash undo {session} --turn {turn}",
                title,
                session,
                turn = crate::base::text::shell_line([turn.as_str()])
            ),
            (Blocked::Changed, None) => phrase!(changed_since, "has changed since, and undoing would overwrite that"),
            (Blocked::Undone, _) => phrase!(already_as_it_was, "is already as it was"),
            (Blocked::Unsaved, _) => {
                phrase!(not_in_checkpoint, "is ignored, too large or another repository, so no checkpoint holds it")
            }
            (Blocked::NotSource, _) => {
                phrase!(not_ordinary_source, "is not ordinary source, so a widget may not undo it")
            }
        })
    }
}

/// One file's undo: what a preview shows of it, and what the file would become.
pub struct UndoPlan {
    pub shown: UndoFile,
    pub file: ChangedFile,
    /// The file as it was after the turn, without the changes to undo.
    goal: Version,
    /// The current file without the changes to undo, or `None` if the undo is blocked.
    pub target: Option<Version>,
    /// For a partial undo, the current file without any of the changes made during the turn.
    pub whole: Option<Version>,
}

/// A turn after the one that is to be undone, in any session of the project.
pub struct LaterChanges {
    pub name: LaterTurn,
    pub checkpoints: [String; 2],
    /// The paths that have already been undone in that turn.
    pub undone: HashSet<String>,
}

/// The turn to undo. `after` is the checkpoint at its end, and `now` one of the project's current state.
pub struct UndoContext<'a> {
    pub after: &'a str,
    pub now: &'a str,
    pub gaps: Vec<Gap<'a>>,
    /// The turn is itself an undo, so nobody else has a share in the changes that it reported.
    pub is_undo: bool,
    /// The paths that have already been undone in the turn.
    pub undone: &'a HashSet<String>,
}

/// The time from a turn's checkpoint `before` to its start, if the agent began it. The user may have worked then.
pub struct Gap<'a> {
    pub checkpoints: [&'a str; 2],
    /// No checkpoint was taken as the turn started, so the second one is from its end.
    pub includes_turn: bool,
}

impl LockedRepo<'_> {
    pub async fn plan(&self, undoing: &UndoContext<'_>, files: Vec<ChangedFile>) -> Result<Vec<UndoPlan>> {
        let gaps = undoing.gaps.iter().map(|gap| gap.checkpoints);
        let mut in_gaps =
            self.repo.differences(&Vec::from_iter([[undoing.after, undoing.now]].into_iter().chain(gaps))).await?;
        let since = in_gaps.remove(0);
        let (mut plans, manifest) = (Vec::new(), self.repo.manifest(undoing.now).await?);
        for mut file in files {
            // A file that has become ignored since is missing from the checkpoint, but still on disk.
            file.is_unsaved |= file.made().is_some_and(|name| manifest.leaves_out(name));
            let mut is_shared = false;
            for (gap, changed) in undoing.gaps.iter().zip(&in_gaps) {
                if let Some([_, version]) = file.names.iter().find_map(|name| changed.get(name)) {
                    is_shared |= gap.includes_turn || !self.repo.is_made_by_edits(&file, version).await?;
                }
            }
            plans.push(self.plan_file(undoing, &since, file, is_shared).await?);
        }
        let undoable = plans.iter().filter(|plan| plan.target.is_some());
        let going: Vec<PathBuf> = undoable.filter_map(|plan| plan.file.made()).map(Into::into).collect();
        let going: HashSet<&Path> = going.iter().map(PathBuf::as_path).collect();
        block_in_place(|| {
            for plan in plans.iter_mut().filter(|plan| plan.target.is_some()) {
                if self.obstacle(&plan.file, &going).is_some() {
                    (plan.target, plan.whole) = (None, None);
                    (plan.shown.blocked, plan.shown.selected) = (Some(Blocked::Changed), false);
                }
            }
        });
        Ok(plans)
    }

    /// Sets `undo_first` on each conflicting file to the later turn that blocks it, or to the last of a chain.
    pub async fn name_later_turns(&self, plans: &mut [UndoPlan], later: &[LaterChanges]) -> Result<()> {
        let repo = self.repo;
        let pairs: Vec<_> = later.iter().map(|turn| turn.checkpoints.each_ref().map(String::as_str)).collect();
        let differences = repo.differences(&pairs).await?;
        for plan in plans.iter_mut().filter(|plan| plan.shown.blocked == Some(Blocked::Changed)) {
            let (mut done, mut goal) = (&plan.file.versions[1], &plan.goal);
            for (turn, changed) in later.iter().zip(&differences).filter(|it| !it.0.undone.contains(&plan.file.path)) {
                if let Some([before, after]) = plan.file.names.last().and_then(|name| changed.get(name))
                    && repo.merge(done, before, goal).await?.is_some()
                    && repo.merge(done, after, goal).await?.is_none()
                {
                    (done, goal, plan.shown.undo_first) = (after, before, Some(turn.name.clone()));
                }
            }
        }
        Ok(())
    }

    /// `is_shared` says that the file may have changes of the user's from before the turn.
    async fn plan_file(
        &self,
        undoing: &UndoContext<'_>,
        since: &Differences,
        file: ChangedFile,
        is_shared: bool,
    ) -> Result<UndoPlan> {
        let [before, after] = &file.versions;
        let is_own = file.is_unsaved || !file.reported || undoing.is_undo;
        let authorship = if is_own { Authorship::Agent } else { self.repo.authorship(&file).await? };
        let (goal, doubt) = match authorship {
            Authorship::Agent => (before.clone(), None),
            Authorship::Partial(rest) => (rest, None),
            Authorship::Mixed => (before.clone(), Some(Caution::Mixed)),
            Authorship::Undescribed => (before.clone(), Some(Caution::Undescribed)),
        };
        // Only an edit that says what it replaced can be taken out of a file that may hold the user's earlier work.
        let is_separable = doubt.is_none()
            && file.caution.is_none()
            && before.is_regular()
            && after.is_regular()
            && !file.edits.is_empty()
            && file.edits.iter().all(|edit| !edit.old.is_empty());
        let earlier = (is_shared && !is_separable).then_some(Caution::Earlier);
        let version_now = |name: &PathBuf, then: &Version| since.get(name).map_or(then, |[_, now]| now).clone();
        let now = version_now(&file.names[file.names.len() - 1], after);
        let is_renamed = file.status == FileStatus::Renamed;
        let is_name_taken = is_renamed && !version_now(&file.names[0], &Version::default()).is_absent();

        let outcome = if file.is_unsaved {
            Err(Blocked::Unsaved)
        } else if undoing.undone.contains(&file.path) && now != *after {
            Err(Blocked::Undone)
        } else if is_renamed && (is_name_taken || now.is_absent()) {
            Err(if is_name_taken && now.is_absent() { Blocked::Undone } else { Blocked::Changed })
        } else {
            match self.repo.merge(after, &now, &goal).await? {
                Some(target) if target == now && !is_renamed => Err(Blocked::Undone),
                target => target.ok_or(Blocked::Changed),
            }
        };
        let rest = match &outcome {
            Ok(target) => Some(target),
            Err(Blocked::Undone) if !is_renamed => Some(&now),
            Err(_) => None,
        };
        let partial = goal != *before && !is_shared;
        let whole = match rest.filter(|_| partial) {
            Some(rest) => self.repo.merge(&goal, rest, before).await?.filter(|whole| whole != rest),
            None => None,
        };
        let ChangedFile { path, old_path, status, reported, caution, .. } = file.clone();
        let (blocked, caution) = (outcome.as_ref().err().copied(), earlier.or(caution).or(doubt));
        let selected = reported && blocked.is_none() && caution.is_none();
        let partial = partial && (blocked.is_none() || whole.is_some());
        let shown =
            UndoFile { path, old_path, status, reported, blocked, undo_first: None, caution, partial, selected };
        Ok(UndoPlan { shown, file, goal, target: outcome.ok(), whole })
    }
}
