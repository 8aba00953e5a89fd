//! `longleash rewind`.

use anyhow::{Context, Result};

use super::diff::ChangesArgs;
use super::undo::{choose, preview_line};
use crate::base::text::one_line;
use crate::faces::cli::output::{self, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::forks::NewRewind;
use crate::session::{RewindPreview, Rewound};
use crate::store::turns::TurnKind;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: ChangesArgs,
    /// The prompt to send in place of that turn's [default: the same again]
    #[arg(long, short, value_name = "TEXT")]
    prompt: Option<String>,
    /// Also undo the changes that the agent didn't report, such as those that its commands made
    #[arg(long)]
    all: bool,
    /// Undo no file
    #[arg(long, conflicts_with_all = ["all", "files"])]
    keep_files: bool,
    /// Only show what would be done
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(client: &Client, Args { which, prompt, all, keep_files, dry_run, yes }: Args) -> Result<()> {
    let client = &client.without_timeout();
    let (session, whole) = which.session(client).await?;
    // A turn that the agent began has no prompt to send again.
    let latest = whole.turns.iter().rfind(|it| it.kind == TurnKind::Turn && !it.abandoned && it.origin.is_none());
    let turn = which.turn(&whole)?.or(latest).context("That session has no prompt to go back to.")?;
    let path = format!("/v1/sessions/{session}/rewind");
    let mut preview: RewindPreview = client.get(&format!("{path}?turn={}", segment(&turn.id))).await?;
    choose(&mut preview.files, &which, &whole.root, all)?;
    preview.files.iter_mut().for_each(|file| file.selected &= !keep_files);

    let mut plan = format!(
        "In session {}, go back to before: {}\nTurns to abandon: {}. {}\n",
        short(&session),
        one_line(&turn.title),
        preview.turns,
        super::fork::describe(preview.memory)
    );
    if preview.without_checkpoint > 0 {
        plan += &format!("Turns whose changes stay, as they have no checkpoints: {}.\n", preview.without_checkpoint);
    }
    plan.extend(preview.files.iter().map(|file| preview_line(file, all)));
    plan += "The agent restarts, which ends the commands that it left running. Queued prompts are held.";
    if dry_run {
        return which.format.show(&preview, |_| plan);
    }
    if !(yes && which.format.json) {
        output::agree(&plan, yes)?;
    }
    let paths: Vec<_> = preview.files.into_iter().filter(|file| file.selected).map(|file| file.path).collect();
    let whole = all.then(|| paths.clone());
    let new = NewRewind { turn: turn.id.clone(), text: prompt, attachments: None, paths: Some(paths), whole };
    let rewound: Rewound = client.post(&path, &new).await?;
    which.format.show(&rewound, |rewound| {
        let redo =
            |undo| format!("\nTo bring the files back: longleash undo {} --turn {}", short(&session), short(undo));
        let redo = rewound.undo.as_deref().map(redo).unwrap_or_default();
        format!("Rewound, and the prompt is sent. `longleash attach {}` follows it.{redo}", short(&session))
    })
}
