//! Moving a session out of its project's own folder, into a new worktree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::creation::no_worktree;
use super::review::{Review, failed};
use super::{Sessions, no_such_session};
use crate::base::limits::CHANGED_FILES;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::word;
use crate::model::event::{Fact, Leash, Status};
use crate::store::sessions;
use crate::store::turns::TurnSummary;
use crate::workspace::refs::{BranchName, StartPoint};
use crate::workspace::uncommitted::{self, SessionHistory, Transfer, UncommittedFile};
use crate::workspace::worktree::{self, NewWorktree};
use crate::workspace::{self, topic};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct WorktreeMove {
    /// The name of the worktree's branch, which must be new. By default, it is made from the session's title.
    pub branch: Option<String>,
    /// What becomes of each uncommitted file, by its path. A file that is not named does as the preview says.
    pub files: Option<HashMap<String, Transfer>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MovePreview {
    /// The top of the repository, which the paths are relative to.
    pub root: String,
    /// The default name of the branch.
    pub branch: String,
    /// The branch that the project has checked out. The worktree always starts from its commit.
    #[schema(required)]
    pub base: Option<String>,
    /// The project's uncommitted files, the session's first.
    pub files: Vec<UncommittedFile>,
    /// How many files are left out of `files`.
    pub more: usize,
}

struct MovePlan {
    project: String,
    root: PathBuf,
    start: StartPoint,
    branch: BranchName,
    files: Vec<UncommittedFile>,
}

impl Sessions {
    pub async fn preview_move(&self, session: &str) -> Result<MovePreview, Refusal> {
        let MovePlan { root, start, branch, mut files, .. } = self.plan_move(session, Default::default()).await?;
        let (branch, more) = (branch.resolve(&root).await.map_err(failed)?, files.len().saturating_sub(CHANGED_FILES));
        files.truncate(CHANGED_FILES);
        Ok(MovePreview { root: root.to_string_lossy().into(), branch, base: start.base, files, more })
    }

    pub async fn move_to_worktree(&self, session: String, how: WorktreeMove, by: String) -> Result<(), Refusal> {
        // The first plan keeps a refusal from stopping the agent. The second is made when the agent can't write more.
        self.plan_move(&session, how.clone()).await?;
        let (all, id, mover) = (self.clone(), session.clone(), by.clone());
        let moving = async move { all.carry_out_move(&id, all.plan_move(&id, how).await?, mover).await };
        self.mailboxes.while_stopped(&session, by, moving).await
    }

    async fn plan_move(
        &self,
        session: &str,
        WorktreeMove { branch, files }: WorktreeMove,
    ) -> Result<MovePlan, Refusal> {
        let shown = self.store.read_inline(|db| sessions::get(db, session))?.ok_or_else(|| no_such_session(session))?;
        if shown.worktree.is_some() {
            return Err(Code::Conflict.because(phrase!(has_worktree_already, "This session has a worktree already.")));
        }
        if matches!(shown.status, Status::Running | Status::Waiting) {
            return Err(Code::Conflict.because(phrase!(
                move_during_turn,
                "A turn is running. Wait for it or cancel it, and then move the session."
            )));
        }
        self.folders.mend(session).await?;
        let (project, choices) = (shown.cwd, files.unwrap_or_default());
        let refusal = |error| no_worktree(Code::Invalid, &project, error);
        let start = StartPoint::of(Path::new(&project), None).await.map_err(refusal)?;
        let root = workspace::root_of(Path::new(&project)).ok_or_else(|| super::folders::gone(session, &project))?;
        let by_title = || BranchName::Topic(topic::of(shown.title.as_deref(), &shown.agent));
        let branch = branch.map_or_else(by_title, BranchName::Given);
        branch.resolve(&root).await.map_err(refusal)?;
        let mut files = uncommitted::list(&root, &self.history_in(session, &root).await?).await.map_err(refusal)?;
        choose(&mut files, choices)?;
        Ok(MovePlan { project, root, start, branch, files })
    }

    async fn history_in(&self, session: &str, root: &Path) -> Result<SessionHistory, Refusal> {
        let review = Review::of(self, session, None).await?;
        let Some(span) = review.span().await?.filter(|span| span.repo.root == root) else {
            return Ok(SessionHistory::default());
        };
        let now = span.repo.hold().await.take(session).await.map_err(failed)?;
        let turns = review.chosen.iter().filter(|turn| turn.before.is_some() && turn.after.is_some());
        let checkpoints = Vec::from_iter(turns.flat_map(TurnSummary::checkpoints).chain([&now]).map(String::as_str));
        SessionHistory::of(span.repo, &checkpoints, review.files(&span).await?).await.map_err(failed)
    }

    /// The project changes last, once the move is in the log. A crash can therefore leave a file in both places, but
    /// never in neither.
    async fn carry_out_move(&self, session: &str, plan: MovePlan, by: String) -> Result<(), Refusal> {
        let MovePlan { project, root, start, branch, files } = plan;
        let refusal = |error| no_worktree(Code::Invalid, &project, error);
        let new = NewWorktree { home: &self.folders.worktrees, session, branch, leash: Leash::Short };
        let (worktree, folder) = worktree::add(Path::new(&project), start, new).await.map_err(refusal)?;
        let moving = async {
            let moved = block_in_place(|| uncommitted::bring(&root, Path::new(&worktree.path), &files));
            let moved =
                moved.and_then(|moved| Ok(std::fs::create_dir_all(&folder).map(|()| moved)?)).map_err(refusal)?;
            let fact = Fact::Moved { cwd: folder.to_string_lossy().into(), worktree: Some(worktree.clone()), by };
            self.folders.record_with_setup(session, vec![fact], Some(&worktree)).await.map(|()| moved)
        };
        let moved = match moving.await {
            Ok(moved) => moved,
            Err(refusal) => {
                let _ = worktree::remove(&worktree).await;
                return Err(refusal);
            }
        };
        self.folders.bring_checkpoints(session).await;
        let kept = Path::new(&project).canonicalize().unwrap_or_else(|_| root.clone());
        moved.clear(&kept).await.map_err(|error| {
            Code::Conflict.because(phrase!(
                project_not_cleaned,
                "The session is in its worktree now, with its files. But the project still has their changes too, so \
                 take those out by hand: {error}",
                error
            ))
        })
    }
}

fn choose(files: &mut [UncommittedFile], mut choices: HashMap<String, Transfer>) -> Result<(), Refusal> {
    for file in files {
        file.transfer = choices.remove(&file.path).unwrap_or(file.transfer);
        if !file.allowed.contains(&file.transfer) {
            let why = if file.allowed.len() > 1 {
                phrase!(is_partly_staged, "is partly staged")
            } else {
                phrase!(is_a_repository, "is a repository of its own")
            };
            let allowed = Vec::from_iter(file.allowed.iter().map(word)).join(" or ");
            return Err(Code::Invalid.because(phrase!(
                cant_move_file,
                "{file:?} {why}, so you can only {allowed} it.",
                file = file.path,
                why,
                allowed
            )));
        }
    }
    choices.into_keys().min().map_or(Ok(()), |path| {
        Err(Code::Invalid.because(phrase!(
            no_uncommitted_changes,
            "{path:?} has no uncommitted changes. Give its path as the preview lists it.",
            path
        )))
    })
}
