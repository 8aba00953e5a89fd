//! A project's uncommitted files: whose work each is, and taking some of them along to a new worktree.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::copying::{Copier, is_reachable, is_vacant};
use super::git::{self, Git, records};
use super::versions::{Differences, Version};
use super::{ChangedFile, CheckpointRepo, FileStatus};
use crate::base::phrase::phrase;
use crate::platform;

/// What becomes of a file's uncommitted changes. With `move` only the worktree has them, with `copy` the project keeps
/// them too, and with `leave` only the project has them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transfer {
    Move,
    Copy,
    Leave,
}

/// Who changed a file since its last commit. `unreported` means that it changed during a turn, but that no tool call
/// named it: a command of the agent's may have changed it, but so may someone else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangedBy {
    Session,
    Unreported,
    Both,
    Others,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UncommittedFile {
    /// Relative to the top of the repository.
    pub path: String,
    pub status: FileStatus,
    pub changed_by: ChangedBy,
    pub transfer: Transfer,
    /// What `transfer` may be. A file that is partly staged can't be moved, because its staged version would be lost.
    /// A submodule or another repository can only be left.
    pub allowed: Vec<Transfer>,
    #[serde(skip)]
    name: PathBuf,
    #[serde(skip)]
    committed: Version,
    /// Whether the last commit or the index has the file.
    #[serde(skip)]
    is_tracked: bool,
}

/// What a session's checkpoints tell of its files.
#[derive(Default)]
pub struct SessionHistory {
    /// Even steps are turns, and odd ones are the time after each.
    steps: Vec<Differences>,
    /// Each file that the session changed, and whether a tool call named it.
    reported: HashMap<PathBuf, bool>,
}

impl SessionHistory {
    /// `checkpoints` are those before and after each turn in order, and then one of the present.
    pub async fn of(repo: &CheckpointRepo, checkpoints: &[&str], changed: Vec<ChangedFile>) -> Result<Self> {
        let steps = Vec::from_iter(checkpoints.windows(2).map(|pair| [pair[0], pair[1]]));
        let names = changed.into_iter().flat_map(|file| file.names.into_iter().map(move |name| (name, file.reported)));
        Ok(Self { steps: repo.differences(&steps).await?, reported: names.collect() })
    }

    fn changed_by(&self, file: &UncommittedFile) -> ChangedBy {
        let steps = self.steps.iter().enumerate();
        let changes = Vec::from_iter(steps.filter_map(|(at, step)| Some((&step.get(&file.name)?[0], at % 2 == 0))));
        // If the file was never seen as it is committed, it had changes before the session came to it.
        let last_clean = changes.iter().rposition(|(before, _)| **before == file.committed);
        let since = &changes[last_clean.unwrap_or(0)..];
        let by_session = since.iter().filter(|(_, is_turn)| *is_turn).count();
        match self.reported.get(&file.name) {
            // The file is too large for a checkpoint.
            Some(_) if changes.is_empty() => ChangedBy::Unreported,
            _ if by_session == 0 => ChangedBy::Others,
            _ if last_clean.is_none() || by_session < since.len() => ChangedBy::Both,
            Some(true) => ChangedBy::Session,
            _ => ChangedBy::Unreported,
        }
    }
}

/// The session's files come first. By default, only what is surely its work alone is taken out of the project.
pub async fn list(root: &Path, history: &SessionHistory) -> Result<Vec<UncommittedFile>> {
    let status = "status --porcelain=2 -z --no-renames --untracked-files=all";
    let mut files = BTreeMap::<PathBuf, UncommittedFile>::new();
    for record in records(&Git::at(root).args(status.split(' ')).output().await?) {
        let Some(mut file) = parse(record)? else { continue };
        // After `git rm --cached`, a file is listed both as deleted and as new.
        if let Some(deleted) = files.remove(&file.name).filter(|_| file.allowed.len() > 1) {
            let allowed = vec![Transfer::Copy, Transfer::Leave];
            file = UncommittedFile { status: FileStatus::Modified, allowed, ..deleted };
        }
        file.changed_by = history.changed_by(&file);
        let wanted: &[Transfer] = match file.changed_by {
            ChangedBy::Session => &[Transfer::Move, Transfer::Copy],
            ChangedBy::Unreported | ChangedBy::Both => &[Transfer::Copy],
            ChangedBy::Others => &[],
        };
        file.transfer = wanted.iter().copied().find(|it| file.allowed.contains(it)).unwrap_or(Transfer::Leave);
        files.insert(file.name.clone(), file);
    }
    let mut files = Vec::from_iter(files.into_values());
    files.sort_by_key(|file| file.changed_by);
    Ok(files)
}

fn parse(record: &[u8]) -> Result<Option<UncommittedFile>> {
    let new = |name: &[u8], status, allowed: &[Transfer]| UncommittedFile {
        path: String::from_utf8_lossy(name).into(),
        status,
        changed_by: ChangedBy::Others,
        transfer: Transfer::Leave,
        allowed: allowed.into(),
        name: git::path(name),
        committed: Version::default(),
        is_tracked: false,
    };
    let all = [Transfer::Move, Transfer::Copy, Transfer::Leave];
    let fields = Vec::from_iter(record.splitn(9, |byte| *byte == b' '));
    Ok(Some(match (record, &fields[..]) {
        ([b'u', ..], _) => {
            bail!(phrase!(unresolved_conflicts, "the project has unresolved conflicts. Resolve them first"))
        }
        ([b'?', b' ', name @ .., b'/'], _) => new(name, FileStatus::Added, &all[2..]),
        ([b'?', b' ', name @ ..], _) => new(name, FileStatus::Added, &all),
        ([b'1', ..], &[_, &[staged, unstaged], kind, mode, _, mode_now, id, _, name]) => {
            let raw = [b":", mode, b" ", mode, b" ", id, b" ", id, b" M"].concat();
            let ([committed, _], _) = Version::pair_in(&raw).context("git listed the files in an unknown form")?;
            let status = match mode_now {
                b"000000" => FileStatus::Deleted,
                _ if committed.is_absent() => FileStatus::Added,
                _ => FileStatus::Modified,
            };
            let allowed = match kind {
                [b'S', ..] => &all[2..],
                _ if staged != b'.' && unstaged != b'.' => &all[1..],
                _ => &all,
            };
            UncommittedFile { committed, is_tracked: true, ..new(name, status, allowed) }
        }
        _ => return Ok(None),
    }))
}

/// The files that a worktree has received, and that the project is yet to give up.
pub struct Moved<'a> {
    root: &'a Path,
    /// Each with its stamp from before it was copied.
    files: Vec<(&'a UncommittedFile, Option<String>)>,
}

/// Brings the changes to the fresh worktree at `top`. The project at `root` is only read.
pub fn bring<'a>(root: &'a Path, top: &Path, files: &'a [UncommittedFile]) -> Result<Moved<'a>> {
    let moving = files.iter().filter(|file| file.transfer == Transfer::Move);
    let moved = Moved { root, files: moving.map(|file| (file, stamp(root, &file.name))).collect() };
    let brought = || files.iter().filter(|file| file.transfer != Transfer::Leave);
    // All are removed first, because a folder may have taken the place of a file, or the other way round.
    for file in brought().filter(|file| stamp(top, &file.name).is_some()) {
        remove(top, &file.name, top)
            .with_context(|| phrase!(cant_replace, "can't replace {file}", file = file.path))?;
    }
    let mut copier = Copier::new(root, top);
    for file in brought().filter(|file| file.status != FileStatus::Deleted) {
        let copy = top.join(&file.name);
        // The copy is about to be the only one, so it must survive a power cut.
        let is_synced = file.transfer == Transfer::Move && !root.join(&file.name).is_symlink();
        let sync = |()| if is_synced { fs::File::open(&copy)?.sync_all() } else { Ok(()) };
        copier
            .copy(&file.name)
            .and_then(sync)
            .with_context(|| phrase!(cant_copy, "can't copy {file}", file = file.path))?;
    }
    copier.finish()?;
    Ok(moved)
}

impl Moved<'_> {
    /// Puts the files back as they are committed, and keeps the folder `project`. One that has been saved since it was
    /// copied stays as it is.
    pub async fn clear(self, project: &Path) -> Result<()> {
        let Self { root, mut files } = self;
        let tracked = block_in_place(|| {
            files.retain(|(file, then)| stamp(root, &file.name) == *then);
            for (file, _) in files.iter().filter(|(file, _)| !file.is_tracked) {
                remove(root, &file.name, project)
                    .with_context(|| phrase!(cant_remove, "can't remove {file}", file = file.path))?;
            }
            // Git would delete whatever has taken a deleted file's place.
            files.retain(|(file, then)| file.is_tracked && (then.is_some() || is_vacant(root, &file.name)));
            anyhow::Ok(Vec::from_iter(files.iter().map(|(file, _)| file.name.clone())))
        })?;
        if !tracked.is_empty() {
            let restore = "--literal-pathspecs restore --source=HEAD --staged --worktree --pathspec-file-nul";
            Git::at(root).args(restore.split(' ')).args(["--pathspec-from-file=-"]).paths(&tracked).output().await?;
        }
        Ok(fs::create_dir_all(project)?)
    }
}

/// `None` unless there is a file or a link at `name`.
fn stamp(top: &Path, name: &Path) -> Option<String> {
    let file = top.join(name).symlink_metadata().ok().filter(|it| !it.is_dir() && is_reachable(top, name))?;
    Some(platform::write_stamp(&file))
}

/// Also removes the folders that this leaves empty, except `kept` and those above it.
fn remove(top: &Path, name: &Path, kept: &Path) -> std::io::Result<()> {
    let path = top.join(name);
    fs::remove_file(&path)?;
    path.ancestors().skip(1).take_while(|it| !kept.starts_with(it)).find(|it| fs::remove_dir(it).is_err());
    Ok(())
}
