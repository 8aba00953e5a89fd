//! What a session's turns changed, and undoing that.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Request, Sessions, no_such_session};
use crate::event::{Seq, Status, Undo};
use crate::limits::{CHANGED_FILES, PAGE};
use crate::random;
use crate::refusal::{Code, Refusal};
use crate::store::sessions;
use crate::store::turns::{self, TurnKind, TurnSummary};
use crate::update::ToolCall;
use crate::workspace::{self, Caution, ChangedFile, FileDiff, UndoFile, Vault, reported};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Changes {
    /// Otherwise `files` are the diffs that the agent reported, and nothing can be undone.
    pub git: bool,
    /// Where the paths start.
    pub root: String,
    pub turns: Vec<TurnSummary>,
    pub files: Vec<ChangedFile>,
    /// How many files are left out of `files`.
    pub more: usize,
}

/// One turn of a session, or all of them.
pub struct Review {
    all: Sessions,
    session: String,
    cwd: PathBuf,
    vault: Option<Arc<Vault>>,
    turns: Vec<TurnSummary>,
    /// Those of `turns` that are under review.
    chosen: Vec<TurnSummary>,
    stretch: std::ops::Range<Seq>,
}

/// The checkpoints around what is under review.
struct Span<'a> {
    vault: &'a Vault,
    before: String,
    after: String,
}

impl Review {
    pub async fn of(all: &Sessions, session: &str, turn: Option<&str>) -> Result<Self, Refusal> {
        let id = session.to_owned();
        let (place, turns) = all.store.read(move |db| Ok((sessions::place(db, &id)?, turns::list(db, &id)?))).await?;
        let place = place.ok_or_else(|| no_such_session(session))?;
        let missing = |id| {
            Code::NotFound.because(format!("This session has no turn {id:?}. `longleash diff --turns` lists them."))
        };
        let at = turn.map(|id| turns.iter().position(|it| it.id == id).ok_or_else(|| missing(id))).transpose()?;
        let (chosen, stretch) = match at {
            Some(at) => (vec![turns[at].clone()], turns[at].seq..turns.get(at + 1).map_or(Seq::MAX, |next| next.seq)),
            None => (turns.clone(), 0..Seq::MAX),
        };
        let vault = place.repository.as_deref().map(|root| all.vaults.of(Path::new(root)));
        // A restored backup has no checkpoints.
        let vault = vault.filter(|vault| vault.folder.exists());
        Ok(Self { all: all.clone(), session: session.into(), cwd: place.cwd.into(), vault, turns, chosen, stretch })
    }

    pub async fn changes(self) -> Result<Changes, Refusal> {
        let (git, root, mut files) = match self.span().await? {
            Some(span) => (true, span.vault.root.clone(), self.files(&span).await?),
            None => {
                let files = self.reported_diffs().await?.into_iter().map(|(file, _)| file).collect();
                (self.turns.is_empty() && workspace::root_of(&self.cwd).is_some(), self.cwd.clone(), files)
            }
        };
        let more = files.len().saturating_sub(CHANGED_FILES);
        files.truncate(CHANGED_FILES);
        let turns = self.turns[self.turns.len().saturating_sub(PAGE)..].to_vec();
        Ok(Changes { git, root: root.to_string_lossy().into(), turns, files, more })
    }

    pub async fn diff(&self, path: &str) -> Result<FileDiff, Refusal> {
        let Some(span) = self.span().await? else {
            let found = self.reported_diffs().await?.into_iter().find(|(file, _)| file.path == path);
            return found.map(|(_, diff)| diff).ok_or_else(|| unchanged(Code::NotFound, path));
        };
        let file = span.vault.changed_file(&span.before, &span.after, path).await.map_err(failed)?;
        let file = match file {
            Some(file) => Some(file),
            None => self.files(&span).await?.into_iter().find(|file| file.path == path),
        };
        span.vault
            .diff(&span.before, &span.after, &file.ok_or_else(|| unchanged(Code::NotFound, path))?)
            .await
            .map_err(failed)
    }

    pub async fn preview(&self) -> Result<Vec<UndoFile>, Refusal> {
        let (span, files) = self.undoable().await?;
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let held = span.vault.hold().await;
        let now = held.take(&self.session).await.map_err(failed)?;
        held.preview([&span.before, &span.after, &now], &files).await.map_err(failed)
    }

    /// All of `paths` or none. By default, the files that a preview selects.
    pub async fn undo(&self, paths: Option<Vec<String>>, by: String) -> Result<Undo, Refusal> {
        let (span, files) = self.undoable().await?;
        // A turn that starts from here on waits for its checkpoint, and so for us.
        let held = span.vault.hold().await;
        let status = self.all.store.glance(|db| sessions::get(db, &self.session))?.map(|session| session.status);
        if matches!(status, Some(Status::Running | Status::Waiting)) {
            return Err(still_running());
        }
        let before = held.take(&self.session).await.map_err(failed)?;
        let preview = held.preview([&span.before, &span.after, &before], &files).await.map_err(failed)?;
        let files = select(files, &preview, paths)?;
        held.check_room(&files).map_err(|problem| Code::Conflict.because(problem))?;

        let restored = held.restore(&span.before, &files, &self.cwd.canonicalize().unwrap_or_default()).await;
        let after = held.take(&self.session).await.map_err(failed)?;
        let mut changed = span.vault.changes(&before, &after).await.map_err(failed)?;
        let undone: HashSet<_> = files.iter().flat_map(|file| &file.names).collect();
        changed.retain(|file| file.names.iter().any(|name| undone.contains(name)));
        let paths = changed.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).cloned().collect();
        let (turn, changes) = (self.chosen[0].id.clone(), ChangedFile::count(&changed));
        let undo = Undo { undo_id: random::id(), turn, paths, changes, before, after, by };
        // Also after a failure, so that what was done can be undone.
        if !changed.is_empty() {
            self.all.request(&self.session, Request::Undone(undo.clone())).await?;
        }
        restored.map_err(|error| {
            Code::Conflict.because(format!("{} of {} files were undone: {error:#}", changed.len(), files.len()))
        })?;
        Ok(undo)
    }

    async fn undoable(&self) -> Result<(Span<'_>, Vec<ChangedFile>), Refusal> {
        if self.chosen.iter().any(|turn| turn.running) {
            return Err(still_running());
        }
        let span = self.span().await?.ok_or_else(|| {
            Code::Invalid
                .because("Undo needs git, and this turn has no checkpoints. In a git repository, later turns will.")
        })?;
        let mut files = self.files(&span).await?;
        // Its last checkpoint was taken at the daemon's next start, which may have been days later.
        if let Some(cut_at) =
            self.chosen[0].cut_at.map(|time| UNIX_EPOCH + Duration::from_secs(time.as_second().unsigned_abs() + 2))
        {
            let modified =
                |name: &PathBuf| span.vault.root.join(name).symlink_metadata().and_then(|file| file.modified()).ok();
            let late = files.iter_mut().filter(|file| file.names.iter().any(|name| modified(name) > Some(cut_at)));
            late.for_each(|file| file.caution = Some(Caution::Late));
        }
        Ok((span, files))
    }

    /// A running turn reaches up to now.
    async fn span(&self) -> Result<Option<Span<'_>>, Refusal> {
        let mut known =
            self.chosen.iter().filter(|turn| turn.before.is_some() && (turn.running || turn.after.is_some()));
        let (before, last) = (known.clone().next().and_then(|turn| turn.before.clone()), known.next_back());
        let (Some(vault), Some(before), Some(last)) = (self.vault.as_deref(), before, last) else { return Ok(None) };
        let after = match &last.after {
            Some(after) => after.clone(),
            None => vault.hold().await.take(&self.session).await.map_err(failed)?,
        };
        Ok(Some(Span { vault, before, after }))
    }

    async fn files(&self, span: &Span<'_>) -> Result<Vec<ChangedFile>, Refusal> {
        let mut files = span.vault.changes(&span.before, &span.after).await.map_err(failed)?;
        if self.chosen.len() > 1 {
            // What changed only between the turns is the user's own work.
            let ends = |turn: &TurnSummary| turn.after.clone().or_else(|| turn.running.then(|| span.after.clone()));
            let pairs: Vec<_> = self.chosen.iter().filter_map(|turn| turn.before.clone().zip(ends(turn))).collect();
            let pairs: Vec<_> = pairs.iter().map(|(before, after)| (before.as_str(), after.as_str())).collect();
            let touched = span.vault.touched(&pairs).await.map_err(failed)?;
            files.retain(|file| file.names.iter().any(|name| touched.contains(name)));
        }
        if let [TurnSummary { kind: TurnKind::Undo, seq, .. }] = self.chosen[..] {
            let paths = self.all.store.glance(|db| turns::undo_at(db, seq))?.map(|undo| undo.paths).unwrap_or_default();
            let paths: HashSet<_> = paths.iter().collect();
            files.iter_mut().for_each(|file| file.reported = paths.contains(&file.path));
        } else {
            let left_out = span.vault.left_out(&span.after).await.map_err(failed)?;
            reported::mark(&mut files, &self.edits().await?, &self.cwd, &span.vault.root, |path| left_out.covers(path));
        }
        Ok(files)
    }

    async fn edits(&self) -> Result<Vec<ToolCall>, Refusal> {
        let (session, stretch) = (self.session.clone(), self.stretch.clone());
        Ok(self.all.store.read(move |db| turns::edits(db, &session, stretch)).await?)
    }

    async fn reported_diffs(&self) -> Result<Vec<(ChangedFile, FileDiff)>, Refusal> {
        let (calls, cwd) = (self.edits().await?, self.cwd.clone());
        tokio::task::spawn_blocking(move || reported::diffs(&calls, &cwd)).await.map_err(|error| failed(error.into()))
    }
}

fn select(
    files: Vec<ChangedFile>,
    preview: &[UndoFile],
    paths: Option<Vec<String>>,
) -> Result<Vec<ChangedFile>, Refusal> {
    let mut wanted: BTreeSet<_> = match paths {
        Some(paths) => paths.into_iter().collect(),
        None => preview.iter().filter(|file| file.selected).map(|file| file.path.clone()).collect(),
    };
    let mut selected = Vec::new();
    for (file, seen) in files.into_iter().zip(preview).filter(|(file, _)| wanted.remove(&file.path)) {
        if let Some(blocked) = seen.blocked {
            return Err(Code::Conflict.because(format!(
                "Nothing was undone: {} {}. Leave it out.",
                file.path,
                blocked.explain()
            )));
        }
        selected.push(file);
    }
    match wanted.first() {
        Some(path) => Err(unchanged(Code::Invalid, path)),
        None if selected.is_empty() => Err(Code::Invalid.because("No file is selected. Name those to undo.")),
        None => Ok(selected),
    }
}

fn unchanged(code: Code, path: &str) -> Refusal {
    code.because(format!("{path:?} is not among the changed files. Give its path as they are listed."))
}

fn still_running() -> Refusal {
    Code::Conflict.because("A turn is running. Wait for it or cancel it, and then undo.")
}

pub(super) fn failed(error: anyhow::Error) -> Refusal {
    Code::Conflict.because(format!("Git failed: {error:#}"))
}
