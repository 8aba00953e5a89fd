//! The editor's own prompts, from its request to our response.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::named_error;
use super::session::Thread;
use crate::base::random;
use crate::faces::http::prompts::{Accepted, NewPrompt};
use crate::model::event::{Attachment, Fact, stop, text_block};
use crate::model::progress::{Outcome, Progress};
use crate::rpc::wire::RequestError;
use crate::store::attachments::image_type;

const ACP_STOP_REASONS: [&str; 5] = [stop::END_TURN, stop::CANCELLED, "max_tokens", "max_turn_requests", "refusal"];

pub struct Sent {
    pub request: Value,
    pub progress: Progress,
    /// Elsewhere, while it waited.
    pub is_edited: bool,
    is_cancelled: bool,
}

impl Sent {
    /// ACP wants `cancelled` after a cancel, and never an error.
    pub fn unless_cancelled(&self, outcome: Result<Value, RequestError>) -> Result<Value, RequestError> {
        if self.is_cancelled { Ok(json!({"stopReason": stop::CANCELLED})) } else { outcome }
    }
}

impl Thread {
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
                    // Attachments follow the rest, so one that stood before some of it leaves a label there.
                    content
                        .extend((placed..attachments.len()).map(|at| text_block(&format!("[attachment {}]", at + 1))));
                    placed = attachments.len();
                    content.push(block);
                }
            }
        }
        self.hand_servers().await?;
        let (id, content) = (Some(random::id()), (!content.is_empty()).then_some(content));
        let prompt = NewPrompt { id, content, attachments: Some(attachments), ..NewPrompt::default() };
        let Accepted { id } = self.editor.daemon.post(&self.path("/prompts"), &prompt).await?;
        self.sent.push(Sent { request, progress: Progress::of(id), is_edited: false, is_cancelled: false });
        Ok(())
    }

    /// A prompt that still waits behind somebody else's turn is taken back, and that turn goes on.
    pub(super) async fn cancel(&mut self, request: Option<Value>) {
        let mut cuts_turn = request.is_none() && self.sent.is_empty();
        let (daemon, prompts) = (&self.editor.daemon, self.path("/prompts"));
        for sent in self.sent.iter_mut().filter(|sent| request.as_ref().is_none_or(|request| *request == sent.request))
        {
            sent.is_cancelled = true;
            cuts_turn |= sent.progress.is_running()
                || daemon.delete(&format!("{prompts}/{}", sent.progress.prompt)).await.is_err();
        }
        if cuts_turn && let Err(error) = daemon.post::<()>(&self.path("/cancel"), &()).await {
            self.tell(&format!("Can't cancel: {error:#}")).await;
        }
    }

    /// Answers each prompt that `fact` settles.
    pub(super) async fn settle(&mut self, fact: &Fact) {
        for mut sent in std::mem::take(&mut self.sent) {
            sent.is_edited |=
                matches!(fact, Fact::PromptEdited { prompt_id, .. } if *prompt_id == sent.progress.prompt);
            let outcome = match sent.progress.follow(fact) {
                None => {
                    self.sent.push(sent);
                    continue;
                }
                Some(Outcome::Failed { name, .. }) if name == "removed" => Ok(json!({"stopReason": stop::CANCELLED})),
                Some(Outcome::Failed { name, message }) => Err(named_error(&name, message)),
                Some(Outcome::Ended { stop_reason }) => Ok(
                    json!({"stopReason": ACP_STOP_REASONS.into_iter().find(|it| *it == stop_reason).unwrap_or(stop::END_TURN)}),
                ),
            };
            self.editor.connection.respond(&sent.request, sent.unless_cancelled(outcome)).await;
        }
    }
}

/// Pictures and sound lie beside the log, where the phone can show them too.
fn as_file(block: &Value) -> Option<(String, Vec<u8>)> {
    let bytes = BASE64_STANDARD.decode(block["data"].as_str()?).ok()?;
    let name = match block["type"].as_str()? {
        "image" => image_type(&bytes)?.replace('/', "."),
        "audio" => format!("audio.{}", mime_guess::get_mime_extensions_str(block["mimeType"].as_str()?)?.first()?),
        _ => return None,
    };
    Some((name, bytes))
}
