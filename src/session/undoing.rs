//! Undoing a turn: the preview, the choice of files, and the record of what was done.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use tokio::sync::oneshot;
use tokio::task::block_in_place;

use super::Request;
use super::machine::shutting_down;
use super::review::{Review, Span, failed, unchanged};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Leash, Status, Undo};
use crate::platform;
use crate::store::sessions;
use crate::store::turns::{self, TurnKind, TurnSummary};
use crate::workspace::{
    Blocked, Caution, ChangedFile, Gap, LaterChanges, LaterTurn, LockedRepo, Reversal, UndoContext, UndoFile, UndoPlan,
};

/// Which files to undo.
#[derive(Clone, Default)]
pub struct UndoSelection {
    /// The files to undo. By default, they are the ones that a preview selects.
    pub paths: Option<Vec<String>>,
    /// The files in which to undo every change made during the turn, whoever made it.
    pub whole: Vec<String>,
}

/// Whose later turns a preview may name when one of them has to be undone first.
#[derive(Clone, Copy, PartialEq)]
pub enum UndoScope {
    Session,
    Project,
}

impl Review {
    pub async fn preview(&self, scope: UndoScope) -> Result<Vec<UndoFile>, Refusal> {
        Ok(self.plan_now(scope).await?.into_iter().map(|plan| plan.shown).collect())
    }

    /// Refuses a selection as `undo` would, and changes nothing.
    pub(super) async fn check_selection(&self, selection: UndoSelection) -> Result<(), Refusal> {
        select(self.plan_now(UndoScope::Project).await?, selection).map(drop)
    }

    async fn plan_now(&self, scope: UndoScope) -> Result<Vec<UndoPlan>, Refusal> {
        let (span, files) = self.undoable().await?;
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let held = span.repo.hold().await;
        let now = held.take(&self.session).await.map_err(failed)?;
        self.plan(&held, &span, &now, files, scope).await
    }

    /// Undoes all of the selection, or none of it.
    pub async fn undo(self, selection: UndoSelection, scope: UndoScope, by: String) -> Result<Undo, Refusal> {
        if self.all.folders.place(&self.session)?.leash == Leash::Short {
            return self.write_undo(selection, scope, by, false).await;
        }
        // A process that is left in the fence could swap a folder for a link, and so have a file written outside.
        self.require_no_turn()?;
        let (mailboxes, session, (tell, told)) = (self.all.mailboxes.clone(), self.session.clone(), oneshot::channel());
        let stopper = by.clone();
        let undoing = async move { self.write_undo(selection, scope, by, true).await.map(|undo| _ = tell.send(undo)) };
        mailboxes.while_stopped(&session, stopper, undoing).await?;
        told.await.map_err(|_| shutting_down())
    }

    fn require_no_turn(&self) -> Result<(), Refusal> {
        let status = self.all.store.read_inline(|db| sessions::get(db, &self.session))?.map(|session| session.status);
        if matches!(status, Some(Status::Running | Status::Waiting)) { Err(still_running()) } else { Ok(()) }
    }

    /// A session that `is_stopped` takes no request meanwhile.
    pub(super) async fn write_undo(
        &self,
        selection: UndoSelection,
        scope: UndoScope,
        by: String,
        is_stopped: bool,
    ) -> Result<Undo, Refusal> {
        let (span, files) = self.undoable().await?;
        // A turn that starts from here on needs this lock for its checkpoint, so it waits for the undo.
        let held = span.repo.hold().await;
        self.require_no_turn()?;
        let stamp = |file: &ChangedFile| {
            Some(platform::write_stamp(&span.repo.root.join(file.made()?).symlink_metadata().ok()?))
        };
        let stamps: HashSet<_> = block_in_place(|| files.iter().map(|file| (file.path.clone(), stamp(file))).collect());
        let before = held.take(&self.session).await.map_err(failed)?;
        let files = select(self.plan(&held, &span, &before, files, scope).await?, selection)?;
        held.check_room(&files).map_err(|problem| Code::Conflict.because(problem))?;
        let staged = held.stage_undo([&span.before, &span.after], &files).await.map_err(failed)?;
        // A change that was saved in the meantime is in no checkpoint, so overwriting it would lose it for good.
        let is_newer = |file: &&ChangedFile| !stamps.contains(&(file.path.clone(), stamp(file)));
        if let Some(file) = block_in_place(|| files.iter().map(|(file, _)| file).find(is_newer)) {
            return Err(Code::Conflict.because(phrase!(
                undo_raced,
                "Nothing was undone: {file} has just changed. Try again.",
                file = file.path
            )));
        }
        let restored = block_in_place(|| staged.write(&self.cwd.canonicalize().unwrap_or_default()));

        let after = held.take(&self.session).await.map_err(failed)?;
        let mut changed = span.repo.changes(&before, &after).await.map_err(failed)?;
        let undone: HashSet<_> = files.iter().flat_map(|(file, _)| &file.names).collect();
        changed.retain(|file| file.names.iter().any(|name| undone.contains(name)));
        let paths = changed.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).cloned().collect();
        let (turn, changes) = (self.chosen[0].id.clone(), ChangedFile::count(&changed));
        let later = self.chosen[1..].iter().filter(|it| it.kind == TurnKind::Turn).map(|it| it.id.clone()).collect();
        let undo =
            Undo { undo_id: random::id(), turn, later, origin: None, redo: false, paths, changes, before, after, by };
        let undo = undo.following(&self.undos);
        // This is logged after a failure too, so that the files that were changed can be brought back.
        match changed.is_empty() {
            true => {}
            false if is_stopped => self.all.store.append(&self.session, [Fact::Undone(undo.clone())].into()).await?,
            false => self.all.request(&self.session, Request::Undone(undo.clone())).await?,
        }
        restored.map_err(|error| {
            Code::Conflict.because(phrase!(
                partly_undone,
                "{done} of {all} files were undone: {error}",
                done = changed.len(),
                all = files.len(),
                error
            ))
        })?;
        Ok(undo)
    }

    async fn plan(
        &self,
        held: &LockedRepo<'_>,
        span: &Span<'_>,
        now: &str,
        files: Vec<ChangedFile>,
        scope: UndoScope,
    ) -> Result<Vec<UndoPlan>, Refusal> {
        let turn = &self.chosen[0];
        // The span of a rewind ends after its turns' undos, so their changes are no longer in it.
        let undone = if self.is_rewind { HashSet::new() } else { undone_paths(&self.undos, &turn.id) };
        let (is_undo, gaps) = (turn.kind == TurnKind::Undo, self.chosen.iter().filter_map(gap_before).collect());
        let undoing = UndoContext { after: &span.after, now, gaps, is_undo, undone: &undone };
        let mut plans = held.plan(&undoing, files).await.map_err(failed)?;
        if self.is_rewind {
            let turns = self.chosen.iter().filter_map(|turn| Some([turn.before.as_deref()?, turn.after.as_deref()?]));
            held.block_entangled(&mut plans, &Vec::from_iter(turns)).await.map_err(failed)?;
        }
        if plans.iter().any(|plan| plan.shown.blocked == Some(Blocked::Changed)) {
            let mut later = self.later_turns().await?;
            later.retain(|turn| scope == UndoScope::Project || turn.name.session == self.session);
            let present = span.repo.present(later.iter().flat_map(|turn| &turn.checkpoints)).await.map_err(failed)?;
            later.retain(|turn| turn.checkpoints.iter().all(|id| present.contains(id)));
            held.name_later_turns(&mut plans, &later).await.map_err(failed)?;
        }
        Ok(plans)
    }

    async fn later_turns(&self) -> Result<Vec<LaterChanges>, Refusal> {
        let (session, seq) = (self.session.clone(), self.chosen[self.chosen.len() - 1].seq);
        let reading = self.all.store.read(move |db| {
            let mut later = Vec::new();
            for (session, turn) in turns::later_in_project(db, &session, seq)? {
                let Some(checkpoints) = turn.before.zip(turn.after) else { continue };
                let undone = undone_paths(&turns::undos(db, &session)?, &turn.id);
                let name = LaterTurn { session, turn: turn.id, title: turn.title };
                later.push(LaterChanges { name, checkpoints: checkpoints.into(), undone });
            }
            Ok(later)
        });
        Ok(reading.await?)
    }

    async fn undoable(&self) -> Result<(Span<'_>, Vec<ChangedFile>), Refusal> {
        if self.chosen.iter().any(|turn| turn.running) {
            return Err(still_running());
        }
        let span = self.span().await?.ok_or_else(|| {
            Code::Invalid.because(match self.lost {
                0 => phrase!(
                    undo_needs_git,
                    "Undo needs git, and this turn has no checkpoints. In a git repository, later turns will."
                ),
                _ => phrase!(
                    checkpoints_lost,
                    "This turn can't be undone: its checkpoints are not here, as after a backup is restored."
                ),
            })
        })?;
        if !span.repo.root.is_dir() {
            return Err(super::folders::gone(&self.session, &span.repo.root.to_string_lossy()));
        }
        let mut files = self.files(&span).await?;
        // A turn that ended with no daemon running got its last checkpoint at the next start, perhaps days later.
        for turn in &self.chosen {
            let (Some(time), Some(before), Some(after)) = (turn.cut_at, &turn.before, &turn.after) else { continue };
            let cut_at = UNIX_EPOCH + Duration::from_secs(time.as_second().unsigned_abs() + 2);
            let its = span.repo.changes(before, after).await.map_err(failed)?;
            let its: HashSet<_> = its.iter().flat_map(|file| &file.names).collect();
            let modified =
                |name: &PathBuf| span.repo.root.join(name).symlink_metadata().and_then(|file| file.modified()).ok();
            let is_late = |name: &PathBuf| its.contains(name) && modified(name) > Some(cut_at);
            let late = files.iter_mut().filter(|file| file.names.iter().any(is_late));
            late.for_each(|file| file.caution = Some(Caution::Late));
        }
        Ok((span, files))
    }
}

fn gap_before(turn: &TurnSummary) -> Option<Gap<'_>> {
    let has_gap = turn.kind == TurnKind::Turn && (turn.origin.is_some() || turn.first.is_some());
    let checkpoints = [turn.before.as_deref()?, turn.first.as_deref().or(turn.after.as_deref())?];
    has_gap.then_some(Gap { checkpoints, includes_turn: turn.first.is_none() })
}

/// The paths of a turn, or of an undo, that stand undone once every reversal is counted.
pub(super) fn undone_paths(undos: &[Undo], turn: &str) -> HashSet<String> {
    let mut paths = HashSet::new();
    for undo in undos.iter().filter(|undo| undo.turn == turn || undo.later.iter().any(|later| later == turn)) {
        let reversed = undone_paths(undos, &undo.undo_id);
        paths.extend(undo.paths.iter().filter(|path| !reversed.contains(*path)).cloned());
    }
    paths
}

fn select(plans: Vec<UndoPlan>, UndoSelection { paths, whole }: UndoSelection) -> Result<Vec<Reversal>, Refusal> {
    let by_default = || plans.iter().filter(|plan| plan.shown.selected).map(|plan| plan.shown.path.clone()).collect();
    let whole = BTreeSet::from_iter(whole);
    let mut wanted = BTreeSet::from_iter(paths.unwrap_or_else(by_default).into_iter().chain(whole.iter().cloned()));
    let mut selected = Vec::new();
    for plan in plans.into_iter().filter(|plan| wanted.remove(&plan.shown.path)) {
        let target = if plan.shown.partial && whole.contains(&plan.shown.path) { plan.whole } else { plan.target };
        let Some(target) = target else {
            let why = plan
                .shown
                .obstacle()
                .unwrap_or_else(|| phrase!(cant_go_back_whole, "has changed since, so it can't go back whole"));
            return Err(Code::Conflict.because(phrase!(
                nothing_undone,
                "Nothing was undone: {file} {why}",
                file = plan.shown.path,
                why
            )));
        };
        selected.push((plan.file, target));
    }
    match wanted.first() {
        Some(path) => Err(unchanged(Code::Invalid, path)),
        None if selected.is_empty() => {
            Err(Code::Invalid.because(phrase!(no_file_selected, "No file is selected. Name those to undo.")))
        }
        None => Ok(selected),
    }
}

fn still_running() -> Refusal {
    Code::Conflict.because(phrase!(undo_during_turn, "A turn is running. Wait for it or cancel it, and then undo."))
}
