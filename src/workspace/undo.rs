//! Working out what undoing a turn does to each of its files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::authorship::Share;
use super::checkpoint::Held;
use super::versions::{Differences, Version};
use super::{ChangedFile, FileStatus};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoFile {
    pub path: String,
    #[schema(required)]
    pub old_path: Option<String>,
    /// What the turn did to it.
    pub status: FileStatus,
    pub reported: bool,
    #[schema(required)]
    pub blocked: Option<Blocked>,
    /// The later turn that changed the same lines.
    #[schema(required)]
    pub undo_first: Option<LaterTurn>,
    /// Why it starts unselected, even if it was reported.
    #[schema(required)]
    pub caution: Option<Caution>,
    /// The turn also saw changes to it that the agent didn't report. They stay, unless it is undone whole.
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
    /// The daemon was killed in the turn, and the file changed after the turn's last event.
    Late,
    /// A file that no checkpoint holds vanished in the turn, and this new one may be its only copy.
    Moved,
    /// The agent's edits can't be told from other changes that were made to it during the turn.
    Mixed,
    /// The agent named it, but didn't say what it changed there.
    Undescribed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    /// The same lines have changed since the turn.
    Changed,
    /// It is already as it was.
    Undone,
    /// No checkpoint holds what it was, or what it is.
    Unsaved,
}

impl Caution {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Late => "changed after the daemon was killed, so it may hold your own work",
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

    /// Why it can't be undone, as the end of a sentence about it.
    pub fn obstacle(&self) -> Option<String> {
        Some(match (self.blocked?, &self.undo_first) {
            (Blocked::Changed, Some(LaterTurn { session, turn, title })) => format!(
                "has changed since, in the turn {title:?}. Undo that first: longleash undo {session} --turn {}",
                crate::base::text::shell_line([turn.as_str()])
            ),
            (Blocked::Changed, None) => "has changed since, and undoing would overwrite that".into(),
            (Blocked::Undone, _) => "is already as it was".into(),
            (Blocked::Unsaved, _) => "is ignored, too large or another repository, so no checkpoint holds it".into(),
        })
    }
}

/// One file's undo: what a preview shows of it, and what the file would become.
pub struct Plan {
    pub shown: UndoFile,
    pub file: ChangedFile,
    /// The file after the turn, less what is to be undone.
    goal: Version,
    /// The file as it is now, less what is to be undone. `None` if it is blocked.
    pub target: Option<Version>,
    /// For a partial one: the same, less every change that the turn saw.
    pub whole: Option<Version>,
}

/// A turn after the one that is to be undone, in any session of the project.
pub struct Later {
    pub name: LaterTurn,
    pub checkpoints: [String; 2],
    /// The paths that have been undone in it.
    pub undone: HashSet<String>,
}

/// The turn to undo, and the state of the project.
pub struct Undoing<'a> {
    pub after: &'a str,
    pub now: &'a str,
    /// It is itself an undo, so each change that it reported is wholly its own.
    pub is_undo: bool,
    /// The paths that have been undone in it already.
    pub undone: &'a HashSet<String>,
}

impl Held<'_> {
    pub async fn plan(&self, undoing: &Undoing<'_>, files: Vec<ChangedFile>) -> Result<Vec<Plan>> {
        let since = self.vault.differences(&[[undoing.after, undoing.now]]).await?.remove(0);
        let (mut plans, manifest) = (Vec::new(), self.vault.manifest(undoing.now).await?);
        for mut file in files {
            // One that has been ignored since is missing from the checkpoint, though not from the disk.
            file.is_unsaved |= file.made().is_some_and(|name| manifest.leaves_out(name));
            plans.push(self.plan_file(undoing, &since, file).await?);
        }
        let going: HashSet<PathBuf> = plans
            .iter()
            .filter(|plan| plan.target.is_some())
            .filter_map(|plan| plan.file.made())
            .map(Into::into)
            .collect();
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

    /// Names, for each file in conflict, the turn that stands in its way. Of a chain of them, that is the last.
    pub async fn name_later_turns(&self, plans: &mut [Plan], later: &[Later]) -> Result<()> {
        let vault = self.vault;
        let pairs: Vec<_> = later.iter().map(|turn| turn.checkpoints.each_ref().map(String::as_str)).collect();
        let differences = vault.differences(&pairs).await?;
        for plan in plans.iter_mut().filter(|plan| plan.shown.blocked == Some(Blocked::Changed)) {
            let (mut done, mut goal) = (&plan.file.versions[1], &plan.goal);
            for (turn, changed) in later.iter().zip(&differences).filter(|it| !it.0.undone.contains(&plan.file.path)) {
                if let Some([before, after]) = plan.file.names.last().and_then(|name| changed.get(name))
                    && vault.merge(done, before, goal).await?.is_some()
                    && vault.merge(done, after, goal).await?.is_none()
                {
                    (done, goal, plan.shown.undo_first) = (after, before, Some(turn.name.clone()));
                }
            }
        }
        Ok(())
    }

    async fn plan_file(&self, undoing: &Undoing<'_>, since: &Differences, file: ChangedFile) -> Result<Plan> {
        let [before, after] = &file.versions;
        let is_own = file.is_unsaved || !file.reported || undoing.is_undo;
        let share = if is_own { Share::All } else { self.vault.agents_share(&file).await? };
        let (goal, doubt) = match share {
            Share::All => (before.clone(), None),
            Share::Part(rest) => (rest, None),
            Share::Mixed => (before.clone(), Some(Caution::Mixed)),
            Share::Undescribed => (before.clone(), Some(Caution::Undescribed)),
        };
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
            match self.vault.merge(after, &now, &goal).await? {
                Some(target) if target == now && !is_renamed => Err(Blocked::Undone),
                target => target.ok_or(Blocked::Changed),
            }
        };
        let rest = match &outcome {
            Ok(target) => Some(target),
            Err(Blocked::Undone) if !is_renamed => Some(&now),
            Err(_) => None,
        };
        let partial = goal != *before;
        let whole = match rest.filter(|_| partial) {
            Some(rest) => self.vault.merge(&goal, rest, before).await?.filter(|whole| whole != rest),
            None => None,
        };
        let ChangedFile { path, old_path, status, reported, caution, .. } = file.clone();
        let (blocked, caution) = (outcome.as_ref().err().copied(), caution.or(doubt));
        let selected = reported && blocked.is_none() && caution.is_none();
        let partial = partial && (blocked.is_none() || whole.is_some());
        let shown =
            UndoFile { path, old_path, status, reported, blocked, undo_first: None, caution, partial, selected };
        Ok(Plan { shown, file, goal, target: outcome.ok(), whole })
    }
}
