//! What shipping a session would do.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::CHANGED_FILES;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal, check_name};
use crate::model::event::{ShipAction, ShipFailure, Shipment, Worktree};
use crate::session::review::{Review, failed};
use crate::session::{Sessions, folders, no_such_session};
use crate::store::sessions::{self, Session};
use crate::store::{shipments, turns};
use crate::workspace::base::Base;
use crate::workspace::ship::{ShipFile, ShipOrder, Work};
use crate::workspace::{self, worktree};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShipPlan {
    /// A suggested commit message.
    pub message: String,
    /// The folder that the paths are relative to.
    pub root: String,
    /// Null if `HEAD` is detached.
    #[schema(required)]
    pub branch: Option<String>,
    /// The branch to merge into, or to open a pull request for.
    #[schema(required)]
    pub base: Option<String>,
    /// Whether `base` stands in for one that is unknown or gone. A merge into it must then name it.
    pub base_guessed: bool,
    /// The first few local branches that could be the base.
    pub branches: Vec<String>,
    /// The name of the remote to push to.
    #[schema(required)]
    pub remote: Option<String>,
    /// The uncommitted files.
    pub files: Vec<ShipFile>,
    /// How many files are left out of `files`.
    pub more: usize,
    /// How many commits the base lacks. With no worktree, how many no remote has.
    pub commits: usize,
    /// Whether the worktree has had work, and all of it is merged.
    pub merged: bool,
    pub actions: Vec<PlannedAction>,
    /// The latest attempt that has ended.
    #[schema(required)]
    pub last: Option<Shipment>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PlannedAction {
    pub action: ShipAction,
    /// What is known to stop it, with the selected files and this base. The project's check is not consulted.
    #[schema(required)]
    pub obstacle: Option<Box<ShipFailure>>,
}

impl Sessions {
    pub async fn ship_plan(&self, session: &str, base: Option<&str>) -> Result<ShipPlan, Refusal> {
        let mut work = self.survey(session, base).await?;
        // The obstacles are those that remain once the user has agreed to a guessed base.
        let base_guessed = work.base.as_mut().is_some_and(|base| std::mem::take(&mut base.is_guess));
        let (message, mut actions) = (self.suggest_message(session, &work).await?, Vec::new());
        let draft = match self.require_idle(session) {
            Ok(()) => work.draft().await,
            Err(failure) => Err(failure),
        };
        for action in work.actions() {
            let order = ShipOrder { action, message: String::new(), squash: true, allow_secrets: false };
            let obstacle = match &draft {
                Ok(draft) => work.rehearse(draft, &order).await.err(),
                Err(failure) => Some(failure.clone()),
            };
            actions.push(PlannedAction { action, obstacle });
        }
        let (id, last) = (session.to_owned(), self.last_shipment(session).await?);
        let turns = self.store.read(move |db| turns::list(db, &id)).await?;
        let has_worked = turns.iter().any(|turn| turn.changes.is_some_and(|changes| changes.files > 0))
            || last.as_ref().is_some_and(|last| last.commit.is_some());
        Ok(ShipPlan {
            message,
            root: work.top().to_string_lossy().into(),
            branches: work.other_branches().await.map_err(failed)?,
            merged: has_worked && work.is_all_merged(),
            base: work.base.map(|base| base.branch),
            base_guessed,
            branch: work.branch,
            remote: work.remote,
            more: work.files.len().saturating_sub(CHANGED_FILES),
            files: work.files.into_iter().take(CHANGED_FILES).collect(),
            commits: work.commits,
            actions,
            last,
        })
    }

    /// The session's work, with the default selection of files.
    pub(super) async fn survey(&self, session: &str, base: Option<&str>) -> Result<Work, Refusal> {
        let place = self.folders.place(session)?;
        let top = match &place.worktree {
            Some(own) => {
                self.folders.check_ours(own)?;
                worktree::repository_of(own).ok_or_else(|| folders::gone(session, &own.project))?;
                // Without this file, git would work on some other repository than the project's.
                Some(Path::new(&own.path)).filter(|top| top.join(".git").is_file()).map(Into::into).ok_or_else(
                    || {
                        Code::Conflict.because(phrase!(
                            no_longer_a_worktree,
                            "{path} is no longer a worktree of its project. If it was deleted, a prompt makes it \
                             again.",
                            path = own.path
                        ))
                    },
                )?
            }
            None => workspace::root_of(Path::new(&place.cwd)).ok_or_else(|| {
                Code::Conflict.because(phrase!(
                    cant_ship_outside_git,
                    "{folder} is not in a git repository, so it can't be shipped.",
                    folder = place.cwd
                ))
            })?,
        };
        let base = match base {
            Some(name) => Some(named_base(&top, name, place.worktree.as_ref()).await?),
            None => None,
        };
        let mut work = Work::survey(&top, place.worktree.clone(), base).await.map_err(failed)?;
        if place.worktree.is_none() {
            let changes = Review::of(self, session, None).await?.changes().await?;
            let root = Path::new(&changes.root).canonicalize().unwrap_or_default();
            let names = changes.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
            let own: HashSet<_> = names.map(|name| root.join(name)).collect();
            work.files.iter_mut().for_each(|file| file.selected &= own.contains(&top.join(&file.path)));
        }
        Ok(work)
    }

    pub(super) async fn suggest_message(&self, session: &str, work: &Work) -> Result<String, Refusal> {
        let id = session.to_owned();
        let task = self.store.read(move |db| shipments::next_task(db, &id)).await?.or(self.state_of(session)?.title);
        work.suggest_message(task.as_deref()).await.map_err(failed)
    }

    pub(super) fn state_of(&self, session: &str) -> Result<Session, Refusal> {
        self.store.read_inline(|db| sessions::get(db, session))?.ok_or_else(|| no_such_session(session))
    }
}

async fn named_base(top: &Path, name: &str, own: Option<&Worktree>) -> Result<Base, Refusal> {
    check_name(phrase!(a_branch_name, "A branch's name"), name)?;
    // The plan shows a base such as `origin/main` as `main`, and that is the name which comes back.
    let recorded = match own {
        Some(own) => Base::of(own).await,
        None => Base::default_of(top).await,
    };
    let base = match recorded.map_err(failed)?.filter(|base| base.branch == name) {
        Some(base) => Some(Base { is_guess: false, ..base }),
        None if name.starts_with('-') => None,
        None => Base::named(top, name).await.map_err(failed)?,
    };
    base.ok_or_else(|| {
        Code::Invalid.because(phrase!(no_such_branch, "There is no branch {name:?}. `git branch` lists them.", name))
    })
}
