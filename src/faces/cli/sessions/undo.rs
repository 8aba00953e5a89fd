//! `longleash undo`.

use anyhow::{Context, Result, ensure};

use super::diff::{ChangesArgs, names, title};
use crate::base::text::{one_line, uncoloured, word};
use crate::faces::cli::output::{self, DIM, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::changes::{NewUndo, UndoPreview, Undone};
use crate::store::turns::TurnKind;
use crate::workspace::{Caution, UndoFile};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: ChangesArgs,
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

pub async fn run(client: &Client, Args { which, all, dry_run, yes }: Args) -> Result<()> {
    let client = &client.without_timeout();
    let (session, whole) = which.session(client).await?;
    // Without `--turn`, take the latest turn that has something left to undo, so each run goes one turn further back.
    let latest = whole.turns.iter().rev().filter(|turn| turn.kind == TurnKind::Turn);
    let (mut found, asked) = (None, which.turn(&whole)?);
    for turn in asked.into_iter().chain(latest.filter(|_| asked.is_none())) {
        let preview: UndoPreview =
            client.get(&format!("/v1/sessions/{session}/undo?turn={}", segment(&turn.id))).await?;
        let is_undone =
            preview.files.iter().any(UndoFile::is_undone) && !preview.files.iter().any(|file| file.selected);
        let has_rest = (all || !which.files.is_empty()) && preview.files.iter().any(|file| can_undo(file, all));
        if asked.is_some() || !is_undone && !preview.files.is_empty() || has_rest {
            found = Some((turn, preview));
            break;
        }
    }
    let (turn, mut preview) = found.context("No turn of that session has changes left to undo.")?;
    choose(&mut preview.files, &which, &whole.root, all)?;
    let lines: String = preview.files.iter().map(|file| preview_line(file, all)).collect();
    let plan =
        format!("In {}, session {}, undo: {}\n{lines}", one_line(&whole.root), short(&session), one_line(&title(turn)));
    if dry_run {
        return which.format.show(&preview, |_| plan);
    }
    let paths: Vec<_> = preview.files.iter().filter(|file| file.selected).map(|file| file.path.clone()).collect();
    ensure!(!paths.is_empty(), "{}Nothing is selected, so nothing was done.", uncoloured(&plan));
    if !(yes && which.format.json) {
        output::agree(plan.trim_end(), yes)?;
    }
    let new = NewUndo { turn: turn.id.clone(), whole: all.then(|| paths.clone()), paths: Some(paths) };
    let undone: Undone = client.post(&format!("/v1/sessions/{session}/undo"), &new).await?;
    which.format.show(&undone, |undone| {
        let command =
            if output::is_redirected() { "/undo".into() } else { format!("longleash undo {}", short(&session)) };
        let redo = format!("{command} --turn {}", short(&undone.id));
        let done = if turn.kind == TurnKind::Undo && !turn.redo { "Brought back" } else { "Undone" };
        format!("{done}. The agent is told with the next prompt. To take this back: {redo}")
    })
}

/// Selects the files that `--file` and `--all` ask for.
pub(super) fn choose(files: &mut [UndoFile], which: &ChangesArgs, root: &str, all: bool) -> Result<()> {
    let named = which.named(root, files.iter().map(|file| &file.path))?;
    for file in files {
        let is_taken = file.selected || all && can_undo(file, all) && !needs_naming(file);
        file.selected = named.as_ref().map_or(is_taken, |named| named.contains(&file.path));
    }
    Ok(())
}

/// Whether the file can be undone. With `--all`, that includes unreported changes left after the reported ones.
fn can_undo(file: &UndoFile, all: bool) -> bool {
    file.blocked.is_none() || all && file.partial
}

/// Whether the change is more likely the user's than the agent's, so that only `--file` selects it, not `--all`.
fn needs_naming(file: &UndoFile) -> bool {
    matches!(file.caution, Some(Caution::Late | Caution::Earlier | Caution::Moved))
}

pub(super) fn preview_line(file: &UndoFile, all: bool) -> String {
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
