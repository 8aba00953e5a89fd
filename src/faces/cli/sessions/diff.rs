//! `longleash diff` and `longleash undo`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::base::paths::{composed, real_path};
use crate::base::text::{clip, one_line, word};
use crate::faces::cli::output::{self, BOLD, DIM, Format, ago, short};
use crate::faces::client::launch::ensure_daemon;
use crate::faces::client::{Client, segment};
use crate::faces::http::changes::{NewUndo, UndoPreview, Undone};
use crate::model::event::Counts;
use crate::session::review::Changes;
use crate::store::turns::{TurnKind, TurnSummary};
use crate::workspace::{Caution, ChangedFile, FileDiff, Omitted, UndoFile};

const NO_GIT: &str = "There are no checkpoints, so only the edits that the agent reported are known. Its commands may \
    have changed other files. Undo needs git.";

#[derive(clap::Args)]
pub struct Which {
    /// The session's id, or the start of it [default: the latest in this folder]
    session: Option<String>,
    /// A turn's number or id, or `last`; `longleash diff --turns` lists them
    #[arg(long, value_name = "N")]
    turn: Option<String>,
    /// Only this file or folder; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct DiffArgs {
    #[command(flatten)]
    which: Which,
    /// List the files, with no diffs
    #[arg(long)]
    stat: bool,
    /// List the turns
    #[arg(long)]
    turns: bool,
}

#[derive(clap::Args)]
pub struct UndoArgs {
    #[command(flatten)]
    which: Which,
    /// Also the changes that the agent didn't report, such as those that its commands made
    #[arg(long)]
    all: bool,
    /// Only show what would be undone
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

pub async fn diff(client: &Client, DiffArgs { which, stat, turns }: DiffArgs) -> Result<()> {
    let client = &client.patient();
    let (session, whole) = which.session(client).await?;
    if turns {
        let row = |(number, turn): (usize, &TurnSummary)| {
            let changes = if turn.running { Some("running".into()) } else { turn.changes.map(counted) };
            [number.to_string(), ago(turn.at), changes.unwrap_or_default(), title(turn)]
        };
        return which.format.show(&json!({"turns": whole.turns}), |_| {
            output::table(["TURN", "WHEN", "CHANGED", "PROMPT"], (1..).zip(&whole.turns).map(row))
        });
    }
    let turn = which.turn(&whole)?.map(|turn| format!("turn={}", segment(&turn.id))).unwrap_or_default();
    let mut changes: Changes = client.get(&format!("/v1/sessions/{session}/changes?{turn}")).await?;
    let named = which.named(&changes.root, changes.files.iter().map(|file| &file.path))?;
    changes.files.retain(|file| named.as_ref().is_none_or(|named| named.contains(&file.path)));
    let mut listing = serde_json::to_value(&changes)?;
    for (at, file) in changes.files.iter().enumerate() {
        let path = format!("/v1/sessions/{session}/diff?path={}&{turn}", segment(&file.path));
        let diff: Option<FileDiff> = if stat { None } else { Some(client.get(&path).await?) };
        match diff {
            Some(diff) if which.format.json => listing["files"][at]["patch"] = diff.patch.into(),
            _ if which.format.json => {}
            Some(diff) => output::line(&format!("{}\n{}", heading(file, diff.omitted), hunks(&diff.patch)))?,
            None => output::line(&heading(file, file.omitted))?,
        }
    }
    which.format.show(&listing, |_| {
        let more = if changes.more > 0 { format!(", and {} more files", changes.more) } else { String::new() };
        let total = counted(ChangedFile::count(&changes.files));
        let note = match (changes.git, changes.lost) {
            (true, 0) => String::new(),
            (true, lost) => format!("Turns that are left out, as their checkpoints are no longer here: {lost}."),
            (false, _) => NO_GIT.into(),
        };
        format!("Session {}: {total}{more}\n{note}", short(&session))
    })
}

pub async fn undo(client: &Client, UndoArgs { which, all, dry_run, yes }: UndoArgs) -> Result<()> {
    let client = &client.patient();
    let (session, whole) = which.session(client).await?;
    // Each plain `undo` goes one turn further back.
    let latest = whole.turns.iter().rev().filter(|turn| turn.kind == TurnKind::Turn);
    let (mut found, asked) = (None, which.turn(&whole)?);
    for turn in asked.into_iter().chain(latest.filter(|_| asked.is_none())) {
        let preview: UndoPreview =
            client.get(&format!("/v1/sessions/{session}/undo?turn={}", segment(&turn.id))).await?;
        let is_undone =
            preview.files.iter().any(UndoFile::is_undone) && !preview.files.iter().any(|file| file.selected);
        let has_rest = (all || !which.files.is_empty()) && preview.files.iter().any(|file| is_free(file, all));
        if asked.is_some() || !is_undone && !preview.files.is_empty() || has_rest {
            found = Some((turn, preview));
            break;
        }
    }
    let (turn, mut preview) = found.context("No turn of that session has changes left to undo.")?;
    let named = which.named(&whole.root, preview.files.iter().map(|file| &file.path))?;
    for file in &mut preview.files {
        let is_taken = file.selected || all && is_free(file, all) && !needs_naming(file);
        file.selected = named.as_ref().map_or(is_taken, |named| named.contains(&file.path));
    }
    let lines: String = preview.files.iter().map(|file| preview_line(file, all)).collect();
    let plan =
        format!("In {}, session {}, undo: {}\n{lines}", one_line(&whole.root), short(&session), one_line(&title(turn)));
    if dry_run {
        return which.format.show(&preview, |_| plan);
    }
    let paths: Vec<_> = preview.files.iter().filter(|file| file.selected).map(|file| file.path.clone()).collect();
    ensure!(!paths.is_empty(), "{}Nothing is selected, so nothing was done.", crate::base::text::uncoloured(&plan));
    if !(yes && which.format.json) {
        output::agree(plan.trim_end(), yes)?;
    }
    let new = NewUndo { turn: turn.id.clone(), whole: all.then(|| paths.clone()), paths: Some(paths) };
    let undone: Undone = client.post(&format!("/v1/sessions/{session}/undo"), &new).await?;
    which.format.show(&undone, |undone| {
        let redo = format!("longleash undo {} --turn {}", short(&session), short(&undone.id));
        format!("Undone. The agent is told with the next prompt. To take this back: {redo}")
    })
}

impl Which {
    /// Its id, and all that it changed.
    async fn session(&self, client: &Client) -> Result<(String, Changes)> {
        ensure_daemon(client).await?;
        let id = match &self.session {
            Some(start) => super::find(client, start).await?.id,
            None => {
                super::latest_here(client)
                    .await?
                    .context("No recent session works in this folder. Name one: `longleash sessions` lists them.")?
                    .id
            }
        };
        Ok((id.clone(), client.get(&format!("/v1/sessions/{id}/changes")).await?))
    }

    fn turn<'a>(&self, whole: &'a Changes) -> Result<Option<&'a TurnSummary>> {
        let Some(name) = self.turn.as_deref() else { return Ok(None) };
        let by_number = name.parse::<usize>().ok().and_then(|number| whole.turns.get(number.checked_sub(1)?));
        let by_id = whole
            .turns
            .iter()
            .rev()
            .find(|turn| name == "last" || turn.id == name || name.len() >= 8 && turn.id.starts_with(name));
        by_number
            .or(by_id)
            .map(Some)
            .with_context(|| format!("There is no turn {name:?}. `longleash diff --turns` lists them."))
    }

    /// The changed paths that `--file` names, from this folder or as they are listed.
    fn named<'a>(&self, root: &str, changed: impl Iterator<Item = &'a String> + Clone) -> Result<Option<Vec<String>>> {
        let mut named = Vec::new();
        for file in &self.files {
            let here = std::path::absolute(file)?;
            let here = here.parent().and_then(real_path).zip(here.file_name()).map(|(folder, name)| folder.join(name));
            let below = |start: &Path| {
                Vec::from_iter(
                    changed
                        .clone()
                        .filter(|path| composed(&Path::new(root).join(path)).starts_with(composed(start)))
                        .cloned(),
                )
            };
            let found = [here, Some(Path::new(root).join(file))]
                .into_iter()
                .flatten()
                .map(|it| below(&it))
                .find(|it| !it.is_empty());
            named.extend(found.with_context(|| format!("{} is not among the changed files.", file.display()))?);
        }
        Ok((!self.files.is_empty()).then_some(named))
    }
}

pub fn counted(Counts { files, added, removed }: Counts) -> String {
    format!("{files} {} +{added} -{removed}", if files == 1 { "file" } else { "files" })
}

fn title(turn: &TurnSummary) -> String {
    format!("{}{}", if turn.kind == TurnKind::Undo { "(undo) " } else { "" }, clip(&turn.title, 60))
}

fn names(old: Option<&str>, path: &str) -> String {
    one_line(&old.map_or(path.to_owned(), |old| format!("{old} → {path}")))
}

fn heading(file: &ChangedFile, omitted: Option<Omitted>) -> String {
    let size = omitted.map_or(format!("+{} -{}", file.added, file.removed), word);
    let notes: Vec<_> = [word(file.status)].into_iter().chain(file.mode.map(word)).chain([size]).collect();
    format!(
        "{BOLD}{}{BOLD:#} {DIM}{}{DIM:#}",
        names(file.old_path.as_deref(), &file.path),
        notes.join(", ").replace('_', " ")
    )
}

/// Line ends are shown only where they differ.
fn hunks(patch: &str) -> String {
    let is_all_crlf = patch.split_terminator('\n').all(|line| line.ends_with('\r') || line.starts_with(['@', '\\']));
    output::patch(&if is_all_crlf { patch.replace("\r\n", "\n") } else { patch.to_owned() })
}

/// With `--all`, a file still has something to undo after the agent's part of it has gone.
fn is_free(file: &UndoFile, all: bool) -> bool {
    file.blocked.is_none() || all && file.partial
}

/// Whether it is more likely the user's work than a command's, so that `--all` leaves it.
fn needs_naming(file: &UndoFile) -> bool {
    matches!(file.caution, Some(Caution::Late | Caution::Moved))
}

fn preview_line(file: &UndoFile, all: bool) -> String {
    let note = match (file.obstacle(), file.caution) {
        _ if file.partial && all => "; the changes that the agent didn't report go too".into(),
        (Some(obstacle), _) => format!("; it {}", one_line(&obstacle)),
        (None, Some(caution)) if file.selected => format!("; it {}", caution.explain()),
        (None, Some(caution)) if needs_naming(file) => format!("; it {}, so only --file takes it", caution.explain()),
        (None, Some(caution)) => format!("; it {}. --all or --file takes it", caution.explain()),
        _ if file.partial => "; the changes that the agent didn't report stay, and --all takes them too".into(),
        _ if !file.reported && !file.selected => {
            "; the agent didn't report it, and --all or --file takes it too".into()
        }
        _ => String::new(),
    };
    let mark = if file.selected { 'x' } else { ' ' };
    format!("[{mark}] {} {DIM}{}{note}{DIM:#}\n", names(file.old_path.as_deref(), &file.path), word(file.status))
}
