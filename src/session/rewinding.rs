//! Rewinding: abandoning a turn and the later ones, undoing their changes, and sending that turn's prompt again.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::review::Review;
use super::{Request, Sessions, UndoScope, UndoSelection};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Attachment, Delivery, Fact, Memory, Prompt, Rewind, Status};
use crate::store::sessions::OpenResume;
use crate::store::turns::{TurnKind, TurnSummary};
use crate::store::{forks, sessions};
use crate::workspace::UndoFile;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewindPreview {
    /// How many turns would be abandoned.
    pub turns: usize,
    /// How many of them used tools but have no checkpoints, as outside git. What they changed stays.
    pub without_checkpoint: usize,
    pub files: Vec<UndoFile>,
    pub memory: Memory,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rewound {
    /// The id of the new prompt.
    pub id: String,
    /// The id of the undo, if any file was undone. Pass it as `turn` to an undo to bring the changes back.
    #[schema(required)]
    pub undo: Option<String>,
    pub memory: Memory,
}

/// What to change in the prompt that is sent again.
pub struct PromptEdit {
    pub text: Option<String>,
    pub attachments: Option<Vec<Attachment>>,
}

impl Sessions {
    pub async fn preview_rewind(&self, session: &str, turn: &str) -> Result<RewindPreview, Refusal> {
        let (turn, _) = self.turn_to_rewind(session, turn).await?;
        let (review, rewind) =
            (Review::since(self, session, &turn.id).await?, self.rewind_to(session, &turn, "").await?);
        Ok(RewindPreview {
            turns: review.chosen.iter().filter(|turn| turn.kind == TurnKind::Turn && !turn.abandoned).count(),
            without_checkpoint: review.unsaved_turns().await?,
            files: undoable_files(&review).await?,
            memory: rewind.memory,
        })
    }

    /// The agent is stopped, because only a new one can begin from the earlier conversation. That holds the queue,
    /// whose prompts were written for the abandoned one.
    pub async fn rewind(
        &self,
        session: String,
        turn: &str,
        edit: PromptEdit,
        mut selection: UndoSelection,
        by: String,
    ) -> Result<Rewound, Refusal> {
        let (turn, sent) = self.turn_to_rewind(&session, turn).await?;
        let prompt = edited(sent, edit, &by)?;
        self.folders.ensure(&session).await?;
        // The files are checked before the agent is stopped too, so that a refusal costs nothing.
        let review = Review::since(self, &session, &turn.id).await?;
        let files = undoable_files(&review).await?;
        let selected = || files.iter().filter(|file| file.selected).map(|file| file.path.clone()).collect();
        let has_files = !selection.paths.get_or_insert_with(selected).is_empty() || !selection.whole.is_empty();
        if has_files {
            review.check_selection(selection.clone()).await?;
        }

        let (all, (tell, told)) = (self.clone(), tokio::sync::oneshot::channel());
        let (id, rewinder) = (session.clone(), by.clone());
        let rewinding = async move {
            // Another rewind may have come first.
            all.turn_to_go_back_to(&id, &turn.id).await?;
            let mut undo = None;
            if has_files {
                let review = Review::since(&all, &id, &turn.id).await?;
                undo = Some(review.write_undo(selection, UndoScope::Project, by.clone(), true).await?.undo_id);
            }
            let rewind = all.rewind_to(&id, &turn, &by).await?;
            let rewound = Rewound { id: prompt.prompt_id.clone(), undo, memory: rewind.memory };
            // A resume that waits would take up the abandoned work, and repeat its request to the agent.
            let removed = match all.store.read_inline(|db| sessions::open_resume(db, &id))? {
                Some(OpenResume::Waiting { prompt, .. }) => Some(Fact::PromptRemoved { prompt_id: prompt.prompt_id }),
                _ => None,
            };
            all.store
                .append(&id, removed.into_iter().chain([Fact::Rewound(rewind), Fact::Prompt(prompt)]).collect())
                .await?;
            let _ = tell.send(rewound);
            Ok(())
        };
        let all = self.clone();
        let working = self.mailboxes.run_to_end(async move {
            all.mailboxes.while_stopped(&session, rewinder, rewinding).await?;
            all.request(&session, Request::Start).await
        });
        working.await?;
        told.await.map_err(|_| super::machine::shutting_down())
    }

    async fn turn_to_rewind(&self, session: &str, turn: &str) -> Result<(TurnSummary, Prompt), Refusal> {
        let turn = self.turn_to_go_back_to(session, turn).await?;
        let (id, start) = (session.to_owned(), turn.seq);
        let reading = self.store.read(move |db| Ok((sessions::get(db, &id)?, forks::prompt_of(db, &id, start)?)));
        let (shown, prompt) = reading.await?;
        if shown.is_some_and(|session| matches!(session.status, Status::Running | Status::Waiting)) {
            return Err(Code::Conflict.because(phrase!(
                rewind_during_turn,
                "A turn is running. Wait for it or cancel it, and then rewind."
            )));
        }
        let no_prompt = || {
            Code::Invalid.because(phrase!(
                turn_has_no_prompt,
                "The agent began that turn, so it has no prompt. Pick another turn."
            ))
        };
        Ok((turn, prompt.ok_or_else(no_prompt)?))
    }

    async fn rewind_to(&self, session: &str, turn: &TurnSummary, by: &str) -> Result<Rewind, Refusal> {
        let (id, from) = (session.to_owned(), turn.seq);
        let moment = self.store.read(move |db| forks::before(db, &id, from)).await?;
        let (memory, fork_point) = moment.recalled_by(&self.folders.place(session)?.agent);
        Ok(Rewind { turn: turn.id.clone(), from, memory, fork_point, former_cwd: moment.cwd, by: by.into() })
    }
}

async fn undoable_files(review: &Review) -> Result<Vec<UndoFile>, Refusal> {
    match review.chosen.iter().any(TurnSummary::has_checkpoints) {
        true => review.preview(UndoScope::Project).await,
        false => Ok(Vec::new()),
    }
}

/// A new prompt like the one that was `sent`. It keeps that one's page context, images and permission mode.
fn edited(sent: Prompt, PromptEdit { text, attachments }: PromptEdit, by: &str) -> Result<Prompt, Refusal> {
    let mut prompt = Prompt {
        content: sent.content,
        attachments: attachments.unwrap_or(sent.attachments),
        context: sent.context,
        permission_mode: sent.permission_mode,
        ..Prompt::plain(random::id(), &sent.text, Delivery::Queue, by)
    };
    if let Some(text) = text.filter(|text| **text != *sent.text) {
        prompt.rewrite(text.into());
    }
    if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
        return Err(Code::Invalid.because(phrase!(rewind_is_empty, "The prompt would be empty. Give it `text`.")));
    }
    Ok(prompt)
}
