//! The editor's own prompts, from its request to our response.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::named_error;
use super::session::OpenSession;
use crate::base::random;
use crate::faces::http::prompts::{Accepted, NewPrompt};
use crate::model::event::{Attachment, Fact, stop, text_block};
use crate::model::progress::{PromptOutcome, PromptProgress};
use crate::rpc::wire::RequestError;
use crate::store::attachments::image_type;

const ACP_STOP_REASONS: [&str; 5] = [stop::END_TURN, stop::CANCELLED, "max_tokens", "max_turn_requests", "refusal"];

pub struct SentPrompt {
    pub request: Value,
    pub progress: PromptProgress,
    /// Whether another client edited the prompt while it was queued.
    pub is_edited: bool,
    is_cancelled: bool,
}

impl SentPrompt {
    /// ACP wants `cancelled` after a cancel, and never an error.
    pub fn unless_cancelled(&self, outcome: Result<Value, RequestError>) -> Result<Value, RequestError> {
        if self.is_cancelled { Ok(json!({"stopReason": stop::CANCELLED})) } else { outcome }
    }
}

impl OpenSession {
    pub(super) async fn prompt(&mut self, request: Value, blocks: Value) -> Result<(), RequestError> {
        let Value::Array(blocks) = blocks else {
            return Err(RequestError::invalid_params("`prompt` must be a list."));
        };
        let (mut content, mut attachments, mut placed) = (Vec::new(), Vec::new(), 0);
        for block in blocks {
            match as_file(&block) {
                Some((name, bytes)) => {
                    let path = self.path(&format!("/attachments?name={name}"));
                    attachments.push(self.editor.daemon.upload::<Attachment>(&path, bytes).await?.id);
                }
                None => {
                    // Attachments are sent after the other blocks, so a label marks where each earlier one stood.
                    content
                        .extend((placed..attachments.len()).map(|at| text_block(&format!("[attachment {}]", at + 1))));
                    placed = attachments.len();
                    content.push(block);
                }
            }
        }
        self.resend_servers().await?;
        let (id, content) = (Some(random::id()), (!content.is_empty()).then_some(content));
        let prompt = NewPrompt { id, content, attachments: Some(attachments), ..NewPrompt::default() };
        let Accepted { id } = self.editor.daemon.post(&self.path("/prompts"), &prompt).await?;
        self.sent.push(SentPrompt { request, progress: PromptProgress::of(id), is_edited: false, is_cancelled: false });
        Ok(())
    }

    /// Cancels prompts. One that is still queued behind another client's turn is removed, and that turn continues.
    pub(super) async fn cancel(&mut self, request: Option<Value>) {
        let mut cancels_turn = request.is_none() && self.sent.is_empty();
        let (daemon, prompts) = (&self.editor.daemon, self.path("/prompts"));
        for sent in self.sent.iter_mut().filter(|sent| request.as_ref().is_none_or(|request| *request == sent.request))
        {
            sent.is_cancelled = true;
            cancels_turn |= sent.progress.is_running()
                || daemon.delete(&format!("{prompts}/{}", sent.progress.prompt)).await.is_err();
        }
        if cancels_turn && let Err(error) = daemon.post::<()>(&self.path("/cancel"), &()).await {
            self.tell(&format!("Can't cancel: {error:#}")).await;
        }
    }

    /// Responds to each prompt whose outcome `fact` decides.
    pub(super) async fn settle(&mut self, fact: &Fact) {
        for mut sent in std::mem::take(&mut self.sent) {
            sent.is_edited |=
                matches!(fact, Fact::PromptEdited { prompt_id, .. } if *prompt_id == sent.progress.prompt);
            let outcome = match sent.progress.follow(fact) {
                None => {
                    self.sent.push(sent);
                    continue;
                }
                Some(PromptOutcome::Failed { name, .. }) if name == "removed" => {
                    Ok(json!({"stopReason": stop::CANCELLED}))
                }
                Some(PromptOutcome::Failed { name, message }) => Err(named_error(&name, message)),
                Some(PromptOutcome::Ended { stop_reason }) => Ok(
                    json!({"stopReason": ACP_STOP_REASONS.into_iter().find(|it| *it == stop_reason).unwrap_or(stop::END_TURN)}),
                ),
            };
            self.editor.connection.respond(&sent.request, sent.unless_cancelled(outcome)).await;
        }
    }
}

/// The file name and bytes of an image or audio block. These are uploaded as attachments, so the app can show them too.
fn as_file(block: &Value) -> Option<(String, Vec<u8>)> {
    let bytes = BASE64_STANDARD.decode(block["data"].as_str()?).ok()?;
    let name = match block["type"].as_str()? {
        "image" => image_type(&bytes)?.replace('/', "."),
        "audio" => format!("audio.{}", mime_guess::get_mime_extensions_str(block["mimeType"].as_str()?)?.first()?),
        _ => return None,
    };
    Some((name, bytes))
}
