//! What a session's turns changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::undoing::undone_paths;
use super::{Sessions, no_such_session};
use crate::base::limits::{CHANGED_FILES, PAGE};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Seq, Undo};
use crate::model::update::ToolCall;
use crate::store::sessions;
use crate::store::turns::{self, TurnKind, TurnSummary};
use crate::workspace::reported::{self, PathResolver};
use crate::workspace::{self, ChangedFile, CheckpointRepo, FileDiff};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Changes {
    /// Whether the changes come from checkpoints. If not, `files` are what the agent reported, and can't be undone.
    pub git: bool,
    /// The folder that the paths are relative to.
    pub root: String,
    pub turns: Vec<TurnSummary>,
    pub files: Vec<ChangedFile>,
    /// How many files are left out of `files`.
    pub more: usize,
    /// How many of the turns have checkpoints that are no longer here, as after a backup is restored.
    pub lost: usize,
}

/// One turn of a session, all of them, or those that a rewind abandons.
pub struct Review {
    pub(super) all: Sessions,
    pub(super) session: String,
    pub(super) cwd: PathBuf,
    repo: Option<Arc<CheckpointRepo>>,
    turns: Vec<TurnSummary>,
    /// Every undo in the session, oldest first.
    pub(super) undos: Vec<Undo>,
    /// The turns that are under review.
    pub(super) chosen: Vec<TurnSummary>,
    /// How many of the chosen turns have lost their checkpoints.
    pub(super) lost: usize,
    /// The part of the log that the chosen turns cover.
    stretch: std::ops::Range<Seq>,
    pub(super) is_rewind: bool,
}

/// The checkpoints around what is under review.
pub(super) struct Span<'a> {
    pub repo: &'a CheckpointRepo,
    pub before: String,
    pub after: String,
}

impl Review {
    pub async fn of(all: &Sessions, session: &str, turn: Option<&str>) -> Result<Self, Refusal> {
        Self::load(all, session, turn, false).await
    }

    /// The turn `first` and all that followed it, for a rewind.
    pub(super) async fn since(all: &Sessions, session: &str, first: &str) -> Result<Self, Refusal> {
        Self::load(all, session, Some(first), true).await
    }

    async fn load(all: &Sessions, session: &str, turn: Option<&str>, is_rewind: bool) -> Result<Self, Refusal> {
        let id = session.to_owned();
        let reading =
            all.store.read(move |db| Ok((sessions::place(db, &id)?, turns::list(db, &id)?, turns::undos(db, &id)?)));
        let (place, turns, undos) = reading.await?;
        let place = place.ok_or_else(|| no_such_session(session))?;
        let at = turn.map(|id| turns.iter().position(|it| it.id == id).ok_or_else(|| no_such_turn(id))).transpose()?;
        let (mut chosen, stretch) = match at {
            Some(at) if is_rewind => {
                // To undo a turn that stays was the user's own change, which a rewind keeps.
                let stays = |id: &str| turns[..at].iter().any(|turn| turn.id == id);
                let is_kept =
                    |it: &TurnSummary| undos.iter().any(|undo| undo.undo_id == it.id && stays(undo.original_turn()));
                (turns[at..].iter().filter(|it| !is_kept(it)).cloned().collect(), turns[at].seq..Seq::MAX)
            }
            Some(at) => (vec![turns[at].clone()], turns[at].seq..turns.get(at + 1).map_or(Seq::MAX, |next| next.seq)),
            None => (turns.clone(), 0..Seq::MAX),
        };
        let repo = place.repository.as_deref().map(|root| all.folders.repos.of(Path::new(root)));
        let mut lost = 0;
        if let Some(repo) = &repo {
            let present = repo.present(chosen.iter().flat_map(TurnSummary::checkpoints)).await.map_err(failed)?;
            for turn in chosen.iter_mut().filter(|turn| turn.checkpoints().any(|id| !present.contains(id))) {
                (turn.before, turn.after, lost) = (None, None, lost + 1);
            }
        }
        let (all, session, cwd) = (all.clone(), session.into(), place.cwd.into());
        Ok(Self { all, session, cwd, repo, turns, undos, chosen, lost, stretch, is_rewind })
    }

    pub async fn changes(self) -> Result<Changes, Refusal> {
        let (git, root, mut files) = match self.span().await? {
            Some(span) => (true, span.repo.root.clone(), self.files(&span).await?),
            None => {
                let files = self.reported_diffs().await?.into_iter().map(|(file, _)| file).collect();
                (self.turns.is_empty() && workspace::root_of(&self.cwd).is_some(), self.cwd.clone(), files)
            }
        };
        let more = files.len().saturating_sub(CHANGED_FILES);
        files.truncate(CHANGED_FILES);
        let turns = self.turns[self.turns.len().saturating_sub(PAGE)..].to_vec();
        Ok(Changes { git, root: root.to_string_lossy().into(), turns, files, more, lost: self.lost })
    }

    pub async fn diff(&self, path: &str) -> Result<FileDiff, Refusal> {
        let Some(span) = self.span().await? else {
            let found = self.reported_diffs().await?.into_iter().find(|(file, _)| file.path == path);
            return found.map(|(_, diff)| diff).ok_or_else(|| unchanged(Code::NotFound, path));
        };
        let file = span.repo.changed_file(&span.before, &span.after, path).await.map_err(failed)?;
        let file = match file {
            Some(file) => Some(file),
            None => self.files(&span).await?.into_iter().find(|file| file.path == path),
        };
        span.repo
            .diff(&span.before, &span.after, &file.ok_or_else(|| unchanged(Code::NotFound, path))?)
            .await
            .map_err(failed)
    }

    /// For a turn that is still running, a checkpoint is taken now to serve as its end.
    pub(super) async fn span(&self) -> Result<Option<Span<'_>>, Refusal> {
        let known: Vec<_> = self.chosen.iter().filter(|turn| turn.has_checkpoints()).collect();
        let (Some(repo), Some((last, earlier))) = (self.repo.as_deref(), known.split_last()) else { return Ok(None) };
        let checkpoints = earlier.iter().flat_map(|turn| turn.checkpoints()).chain(&last.before);
        let before = match &Vec::from_iter(checkpoints.map(String::as_str))[..] {
            [only] => only.to_string(),
            several => repo.hold().await.baseline(&self.session, several).await.map_err(failed)?,
        };
        let after = match &last.after {
            Some(after) => after.clone(),
            None => repo.hold().await.take(&self.session).await.map_err(failed)?,
        };
        Ok(Some(Span { repo, before, after }))
    }

    pub(super) async fn files(&self, span: &Span<'_>) -> Result<Vec<ChangedFile>, Refusal> {
        let mut files = span.repo.changes(&span.before, &span.after).await.map_err(failed)?;
        if let [TurnSummary { kind: TurnKind::Undo, id, .. }] = &self.chosen[..] {
            let paths: HashSet<_> =
                self.undos.iter().filter(|undo| undo.undo_id == *id).flat_map(|it| &it.paths).collect();
            files.iter_mut().for_each(|file| file.reported = paths.contains(&file.path));
        } else {
            let after = span.repo.manifest(&span.after).await.map_err(failed)?;
            let earlier: HashSet<_> = self.chosen.iter().filter_map(|turn| turn.repository.as_deref()).collect();
            let roots = earlier.into_iter().map(Path::new).chain([span.repo.root.as_path()]).collect();
            let places = PathResolver { cwd: &self.cwd, roots };
            let calls = if self.is_rewind { self.standing_edits(&places).await? } else { self.edits().await? };
            block_in_place(|| reported::mark(&mut files, &calls, &places, &after));
        }
        Ok(files)
    }

    async fn edits(&self) -> Result<Vec<ToolCall>, Refusal> {
        let (session, stretch) = (self.session.clone(), self.stretch.clone());
        Ok(self.all.store.read(move |db| turns::edits(db, &session, stretch)).await?)
    }

    /// The edits that the files still hold. One that was undone can't be replayed under the edits that followed it.
    async fn standing_edits(&self, places: &PathResolver<'_>) -> Result<Vec<ToolCall>, Refusal> {
        let mut standing = Vec::new();
        for turn in self.chosen.iter().filter(|turn| turn.kind == TurnKind::Turn && turn.has_checkpoints()) {
            let (calls, undone) = (self.edits_in(turn).await?, undone_paths(&self.undos, &turn.id));
            block_in_place(|| standing.extend(calls.into_iter().filter(|call| !places.names_only(call, &undone))));
        }
        Ok(standing)
    }

    /// How many of the turns may have changed files that no checkpoint shows.
    pub(super) async fn unsaved_turns(&self) -> Result<usize, Refusal> {
        let mut count = 0;
        for turn in self.chosen.iter().filter(|turn| !turn.has_checkpoints() && !turn.abandoned) {
            count += usize::from(!self.edits_in(turn).await?.is_empty());
        }
        Ok(count)
    }

    async fn edits_in(&self, turn: &TurnSummary) -> Result<Vec<ToolCall>, Refusal> {
        let end = self.turns.iter().find(|next| next.seq > turn.seq).map_or(Seq::MAX, |next| next.seq);
        let (session, stretch) = (self.session.clone(), turn.seq..end);
        Ok(self.all.store.read(move |db| turns::edits(db, &session, stretch)).await?)
    }

    async fn reported_diffs(&self) -> Result<Vec<(ChangedFile, FileDiff)>, Refusal> {
        let (calls, cwd) = (self.edits().await?, self.cwd.clone());
        tokio::task::spawn_blocking(move || reported::diffs(&calls, &cwd)).await.map_err(|error| failed(error.into()))
    }
}

pub(super) fn no_such_turn(id: &str) -> Refusal {
    Code::NotFound.because(phrase!(
        no_such_turn,
        "This session has no turn {id:?}. `longleash diff --turns` lists them.",
        id
    ))
}

pub(super) fn unchanged(code: Code, path: &str) -> Refusal {
    code.because(phrase!(
        file_unchanged,
        "{path:?} is not among the changed files. Give its path as they are listed.",
        path
    ))
}

pub(super) fn failed(error: anyhow::Error) -> Refusal {
    Code::Conflict.because(phrase!(git_failed, "Git failed: {error}", error))
}
