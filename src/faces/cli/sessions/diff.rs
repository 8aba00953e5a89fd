//! `longleash diff`, and the choice of a session, turn and files that it shares with `undo`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::base::paths::{composed, real_path};
use crate::base::text::{clip, one_line, word};
use crate::faces::cli::output::{self, BOLD, DIM, Format, ago, short};
use crate::faces::client::{Client, segment};
use crate::model::event::Counts;
use crate::session::review::Changes;
use crate::store::turns::{TurnKind, TurnSummary};
use crate::workspace::{BranchChanges, BranchPosition, ChangedFile, FileDiff, Omitted};

const NO_GIT: &str = "There are no checkpoints, so only the edits that the agent reported are known. Its commands may \
    have changed other files. Undo needs git.";

#[derive(clap::Args)]
pub struct ChangesArgs {
    /// The session's id, or the start of it [default: the latest in this folder]
    session: Option<String>,
    /// A turn's number or id, or `last`; `longleash diff --turns` lists them
    #[arg(long, value_name = "N")]
    turn: Option<String>,
    /// Only this file or folder; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: ChangesArgs,
    /// List the files, with no diffs
    #[arg(long)]
    stat: bool,
    /// List the turns
    #[arg(long)]
    turns: bool,
    /// Show the branch, with its uncommitted work, against its base
    #[arg(long, conflicts_with_all = ["turn", "turns"])]
    branch: bool,
}

pub async fn run(client: &Client, Args { which, stat, turns, branch }: Args) -> Result<()> {
    let client = &client.without_timeout();
    if branch {
        return show_branch(client, which, stat).await;
    }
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
    let changes: Changes = client.get(&format!("/v1/sessions/{session}/changes?{turn}")).await?;
    let listing = serde_json::to_value(&changes)?;
    let route = |file: &ChangedFile| format!("/v1/sessions/{session}/diff?path={}&{turn}", segment(&file.path));
    let (listing, total) = which.show_files(client, listing, &changes.root, changes.files, stat, route).await?;
    let note = match (changes.git, changes.lost) {
        (true, 0) => String::new(),
        (true, lost) => format!("Turns that are left out, as their checkpoints are no longer here: {lost}."),
        (false, _) => NO_GIT.into(),
    };
    which
        .format
        .show(&listing, |_| format!("Session {}: {}\n{note}", short(&session), counted_with(total, changes.more)))
}

async fn show_branch(client: &Client, which: ChangesArgs, stat: bool) -> Result<()> {
    let session = session_named(client, which.session.as_deref()).await?;
    let changes: BranchChanges = client.get(&format!("/v1/sessions/{session}/branch")).await?;
    let listing = serde_json::to_value(&changes)?;
    let BranchChanges { root, position, files, more } = changes;
    let BranchPosition { branch, base, merge_base, ahead, behind } = position;
    let route = |file: &ChangedFile| {
        let old = file.old_path.as_deref().map(|old| format!("&oldPath={}", segment(old))).unwrap_or_default();
        format!("/v1/sessions/{session}/branch/diff?mergeBase={merge_base}&path={}{old}", segment(&file.path))
    };
    let (listing, total) = which.show_files(client, listing, &root, files, stat, route).await?;
    let (branch, base) = (one_line(branch.as_deref().unwrap_or("HEAD")), one_line(&base));
    let total = counted_with(total, more);
    which.format.show(&listing, |_| match branch == base {
        true => format!("Uncommitted on {branch}: {total}"),
        false => format!("{branch} against {base}: {total}\nCommits: {ahead} ahead of {base}, {behind} behind."),
    })
}

fn counted_with(total: Counts, more: usize) -> String {
    if more > 0 { format!("{}, and {more} more files", counted(total)) } else { counted(total) }
}

impl ChangesArgs {
    /// The chosen session's id, and all its changes.
    pub async fn session(&self, client: &Client) -> Result<(String, Changes)> {
        changes_of(client, self.session.as_deref()).await
    }

    pub fn turn<'a>(&self, whole: &'a Changes) -> Result<Option<&'a TurnSummary>> {
        self.turn.as_deref().map(|name| turn_named(whole, name)).transpose()
    }

    /// Prints the files that `--file` selects, with their diffs from `route` unless `stat` is set, and counts them.
    /// With `--json`, they go into `listing` instead.
    async fn show_files(
        &self,
        client: &Client,
        mut listing: Value,
        root: &str,
        mut files: Vec<ChangedFile>,
        stat: bool,
        route: impl Fn(&ChangedFile) -> String,
    ) -> Result<(Value, Counts)> {
        let named = self.named(root, files.iter().map(|file| &file.path))?;
        files.retain(|file| named.as_ref().is_none_or(|named| named.contains(&file.path)));
        listing["files"] = serde_json::to_value(&files)?;
        for (at, file) in files.iter().enumerate() {
            let diff: Option<FileDiff> = if stat { None } else { Some(client.get(&route(file)).await?) };
            match diff {
                Some(diff) if self.format.json => listing["files"][at]["patch"] = diff.patch.into(),
                _ if self.format.json => {}
                Some(diff) => output::line(&format!("{}\n{}", heading(file, diff.omitted), hunks(&diff.patch)))?,
                None => output::line(&heading(file, file.omitted))?,
            }
        }
        Ok((listing, ChangedFile::count(&files)))
    }

    /// The changed paths that `--file` selects, or `None` without that flag.
    pub fn named<'a>(
        &self,
        root: &str,
        changed: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<Option<Vec<String>>> {
        named_files(&self.files, root, changed)
    }
}

/// The `changed` paths that are among `files` or below them, or `None` if there are no `files`. Each is tried as
/// relative to the current directory, and then to `root`.
pub fn named_files<'a>(
    files: &[PathBuf],
    root: &str,
    changed: impl Iterator<Item = &'a String> + Clone,
) -> Result<Option<Vec<String>>> {
    let mut named = Vec::new();
    for file in files {
        let here = std::path::absolute(file)?;
        let here = here.parent().and_then(real_path).zip(here.file_name()).map(|(folder, name)| folder.join(name));
        let below = |start: PathBuf| {
            let is_below = |path: &&String| composed(&Path::new(root).join(path)).starts_with(composed(&start));
            Vec::from_iter(changed.clone().filter(is_below).cloned())
        };
        let found = here.into_iter().chain([Path::new(root).join(file)]).map(below).find(|it| !it.is_empty());
        named.extend(found.with_context(|| format!("{} is not among the changed files.", file.display()))?);
    }
    Ok((!files.is_empty()).then_some(named))
}

/// The id of the named session, or of the latest in this folder, and all its changes.
pub async fn changes_of(client: &Client, session: Option<&str>) -> Result<(String, Changes)> {
    let id = session_named(client, session).await?;
    Ok((id.clone(), client.get(&format!("/v1/sessions/{id}/changes")).await?))
}

async fn session_named(client: &Client, session: Option<&str>) -> Result<String> {
    client.ensure_daemon().await?;
    let found = match session {
        Some(start) => Some(super::find(client, start).await?),
        None => super::latest_here(client).await?,
    };
    Ok(found.context("No recent session works in this folder. Name one: `longleash sessions` lists them.")?.id)
}

pub fn turn_named<'a>(whole: &'a Changes, name: &str) -> Result<&'a TurnSummary> {
    let by_number = name.parse::<usize>().ok().and_then(|number| whole.turns.get(number.checked_sub(1)?));
    let is_named = |id: &str| name == "last" || id == name || name.len() >= 8 && id.starts_with(name);
    let turn = by_number.or(whole.turns.iter().rev().find(|turn| is_named(&turn.id)));
    turn.with_context(|| format!("There is no turn {name:?}. `longleash diff --turns` lists them."))
}

pub fn counted(Counts { files, added, removed }: Counts) -> String {
    format!("{files} {} +{added} -{removed}", if files == 1 { "file" } else { "files" })
}

pub fn title(turn: &TurnSummary) -> String {
    let mark = if turn.abandoned { "(abandoned) " } else { "" };
    let undo = if turn.redo { "(redo) " } else { "(undo) " };
    format!("{}{}", if turn.kind == TurnKind::Undo { undo } else { mark }, clip(&turn.title, 60))
}

pub fn names(old: Option<&str>, path: &str) -> String {
    one_line(&old.map_or(path.to_owned(), |old| format!("{old} → {path}")))
}

fn heading(file: &ChangedFile, omitted: Option<Omitted>) -> String {
    let size = omitted.map_or(format!("+{} -{}", file.added, file.removed), word);
    let notes: Vec<_> = [word(file.status)].into_iter().chain(file.mode.map(word)).chain([size]).collect();
    let name = names(file.old_path.as_deref(), &file.path);
    format!("{BOLD}{name}{BOLD:#} {DIM}{}{DIM:#}", notes.join(", ").replace('_', " "))
}

/// Colours a patch. Carriage returns are hidden if every line has one, and otherwise made visible.
fn hunks(patch: &str) -> String {
    let is_all_crlf = patch.split_terminator('\n').all(|line| line.ends_with('\r') || line.starts_with(['@', '\\']));
    output::patch(&if is_all_crlf { patch.replace("\r\n", "\n") } else { patch.to_owned() })
}
