//! Sending prompts, and changing those that wait.

use agent_client_protocol_schema::v1::ContentBlock;
use axum::Json;
use axum::http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::extract::{Body, Id, Ids};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::limits::{MIB, PROMPT_ATTACHMENTS, PROMPT_BYTES, QUEUE};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, check_name};
use crate::base::text::{clip, percent_decoded};
use crate::model::event::{Attachment, Delivery, PermissionMode, Prompt};
use crate::model::page::PageContext;
use crate::model::update::schema_view;
use crate::session::{QueueEdit, Request, delayed_until};
use crate::store::attachments::Attachments;
use crate::store::{MustSurvive, queue};

/// JSON may need six bytes to escape one, so the body may be larger than the prompt.
pub const PROMPT_BODY_BYTES: usize = 7 * PROMPT_BYTES;

#[derive(Default, Serialize, Deserialize, ToSchema)]
// Unknown fields are refused, because a misspelt `interrupt` would silently queue the prompt.
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewPrompt {
    pub text: Option<String>,
    /// ACP content blocks, in place of `text`.
    pub content: Option<Vec<Value>>,
    /// An id that the client chooses. A second prompt with the same id is ignored, so a retry is safe.
    pub id: Option<String>,
    pub interrupt: Option<bool>,
    pub steer: Option<bool>,
    /// The session's `turn` as the user saw it, or empty if it had none. If another turn has taken its place, a steer or
    /// an interrupt is only queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// The ids of earlier versions of this prompt, which may or may not have arrived. Those that wait are removed. If one
    /// has started, this prompt is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Vec<String>>,
    /// The ids of files that were uploaded to this session.
    pub attachments: Option<Vec<String>>,
    /// What a dev page shows. The agent gets it as data.
    #[schema(value_type = Option<std::collections::HashMap<String, Value>>)]
    pub context: Option<Map<String, Value>>,
    pub permission_mode: Option<PermissionMode>,
    /// The prompt waits until this time, and holds up no other. A time that has passed means now.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub not_before: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    pub id: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/prompts", params(("id" = String, Path)),
    request_body = NewPrompt, responses((status = 202, body = Accepted))
)]
pub async fn prompt(
    app: State,
    Id(session): Id,
    caller: Caller,
    Body(mut new): Body<NewPrompt, PROMPT_BODY_BYTES>,
) -> ApiResult<(StatusCode, Json<Accepted>)> {
    let may_repeat = new.id.is_some();
    let has_more = new.attachments.is_some() || new.context.is_some();
    let folder = if has_more { app.sessions.folders.place(&session)?.cwd } else { String::new() };
    let (turn, earlier) = (new.turn.take(), new.replaces.take().unwrap_or_default());
    let prompt = new.check(caller.name, &app.sessions.runs.attachments(&session), &folder)?;
    let id = prompt.prompt_id.clone();
    remove_earlier_versions(&app, &session, &id, earlier).await?;
    let request = match turn {
        Some(turn) => Request::PromptForTurn { prompt, turn },
        None => Request::Prompt(prompt),
    };
    match may_repeat {
        true => app.sessions.request_once(&session, request).await?,
        false => app.sessions.request(&session, request).await?,
    }
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

async fn remove_earlier_versions(app: &State, session: &str, id: &str, earlier: Vec<String>) -> ApiResult<()> {
    if earlier.len() > QUEUE || earlier.iter().any(|it| it == id) {
        return Err(Code::Invalid.because(phrase!(
            bad_replaces,
            "`replaces` takes up to {queue} ids, and not the prompt's own.",
            queue = QUEUE
        )));
    }
    let started = || {
        Code::Conflict.because(phrase!(
            earlier_version_sent,
            "The agent already has an earlier version of this prompt. To send this one too, leave out `replaces`."
        ))
    };
    for id in &earlier {
        check_prompt_id(id)?;
        let (session, id) = (session.to_owned(), id.clone());
        if app.store.read(move |db| queue::has_started(db, &session, &id)).await? {
            return Err(started());
        }
    }
    for id in earlier {
        ignore_if_late(app, session, &id).await?;
        let was_kept = async || {
            let (session, id) = (session.to_owned(), id.clone());
            app.store.read(move |db| queue::was_kept(db, &session, &id)).await
        };
        // A repeat of this request may remove the prompt meanwhile, so the store is asked again after a refusal.
        if was_kept().await?
            && let Err(refusal) =
                app.sessions.request(session, Request::EditQueue(QueueEdit::Remove { id: id.clone() })).await
            && was_kept().await?
        {
            return Err(if refusal.code == Code::Conflict { started() } else { refusal });
        }
    }
    Ok(())
}

/// The request that brings a prompt may be slow rather than lost, and must not run once the user has taken it back.
async fn ignore_if_late(app: &State, session: &str, id: &str) -> ApiResult<()> {
    let (session, id) = (session.to_owned(), id.to_owned());
    Ok(app.store.write(MustSurvive::Kill, move |batch| queue::mark_withdrawn(batch, &session, &id)).await?)
}

fn check_prompt_id(id: &str) -> ApiResult<()> {
    check_name(phrase!(a_prompt_id, "A prompt's `id`"), id)
}

impl NewPrompt {
    pub fn check(self, by: String, uploaded: &Attachments, folder: &str) -> ApiResult<Prompt> {
        let invalid = |message| Code::Invalid.because(message);
        let attachments = find_attachments(&self.attachments.unwrap_or_default(), uploaded)?;
        let (bytes, text) = match (self.text, &self.content) {
            (Some(text), None) if !text.trim().is_empty() => (text.len(), text),
            (_, None) if !attachments.is_empty() => (0, String::new()),
            (None, Some(blocks)) if !blocks.is_empty() => {
                (blocks.iter().map(|it| it.to_string().len()).sum(), text_of(blocks)?)
            }
            (Some(_), Some(_)) => return Err(invalid(phrase!(text_or_content, "Send `text` or `content`, not both."))),
            _ => {
                return Err(invalid(phrase!(
                    prompt_empty,
                    "The prompt is empty. Send `text`, or ACP blocks as `content`."
                )));
            }
        };
        check_size(bytes)?;
        let delivery = match (self.interrupt == Some(true), self.steer == Some(true)) {
            (true, true) => return Err(invalid(phrase!(interrupt_or_steer, "Set `interrupt` or `steer`, not both."))),
            (true, false) => Delivery::Interrupt,
            (false, true) => Delivery::Steer,
            (false, false) => Delivery::Queue,
        };
        if self.not_before.is_some() && delivery != Delivery::Queue {
            return Err(invalid(phrase!(
                steer_cant_be_scheduled,
                "A steer or an interrupt is for the running turn, so it can't wait. Leave out `notBefore`."
            )));
        }
        let prompt_id = self.id.unwrap_or_else(random::id);
        check_prompt_id(&prompt_id)?;
        let context = self.context.map(|context| PageContext::new(context, folder.as_ref())).transpose()?.flatten();
        let (text, content, permission_mode) = (text.into(), self.content.map(Into::into), self.permission_mode);
        Ok(Prompt {
            text,
            content,
            attachments,
            context,
            permission_mode,
            not_before: delayed_until(self.not_before)?,
            ..Prompt::plain(prompt_id, "", delivery, &by)
        })
    }
}

pub(super) fn find_attachments(ids: &[String], uploaded: &Attachments) -> ApiResult<Vec<Attachment>> {
    if ids.len() > PROMPT_ATTACHMENTS {
        return Err(Code::TooLarge.because(phrase!(
            too_many_attachments,
            "A prompt takes at most {prompt_attachments} attachments.",
            prompt_attachments = PROMPT_ATTACHMENTS
        )));
    }
    let found = ids.iter().map(|id| uploaded.find(id).map_err(|missing| Code::Invalid.because(missing.message)));
    found.map(|found| Ok(found?.0)).collect()
}

/// The text that stands for these content blocks in a transcript.
fn text_of(blocks: &[Value]) -> ApiResult<String> {
    let shown = blocks.iter().enumerate().map(|(index, block)| match schema_view(block.clone()) {
        Ok(ContentBlock::Text(block)) => Ok(block.text),
        Ok(ContentBlock::ResourceLink(link)) => Ok(format!("[{}]", link.name)),
        Ok(ContentBlock::Resource(_)) => {
            let uri = block["resource"]["uri"].as_str().unwrap_or_default();
            Ok(format!("[{}]", clip(&percent_decoded(uri.rsplit('/').next().unwrap_or(uri)), 120)))
        }
        Ok(_) => Ok(format!("[{}]", block["type"].as_str().unwrap_or_default())),
        Err(error) => Err(Code::Invalid.because(phrase!(
            bad_content_block,
            "`content[{index}]` is no ACP content block: {error}.",
            index,
            error
        ))),
    });
    Ok(shown.collect::<ApiResult<Vec<_>>>()?.join("\n"))
}

/// What to change of a prompt that waits. A field that is left out stays as it is.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PromptChange {
    pub text: Option<String>,
    /// The time until which the prompt waits. Null sends it now, even if it is held.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub not_before: Option<Option<Timestamp>>,
}

/// Tells a field that is null from one that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

#[utoipa::path(
    patch, path = "/v1/sessions/{id}/prompts/{promptId}", params(("id" = String, Path), ("promptId" = String, Path)),
    request_body = PromptChange, responses((status = 204))
)]
pub async fn edit_prompt(
    app: State,
    Ids(session, id): Ids,
    Body(PromptChange { text, not_before }): Body<PromptChange, PROMPT_BODY_BYTES>,
) -> ApiResult<StatusCode> {
    if text.is_none() && not_before.is_none() {
        return Err(Code::Invalid
            .because(phrase!(nothing_to_change, "There is nothing to change. Send `text`, `notBefore` or both.")));
    }
    check_size(text.as_ref().map_or(0, String::len))?;
    let (text, not_before) = (text.map(Into::into), not_before.map(delayed_until).transpose()?);
    edit_queue(app, &session, QueueEdit::Change { id, text, not_before }).await
}

#[utoipa::path(
    delete, path = "/v1/sessions/{id}/prompts/{promptId}", params(("id" = String, Path), ("promptId" = String, Path)),
    responses((status = 204))
)]
pub async fn remove_prompt(app: State, Ids(session, id): Ids) -> ApiResult<StatusCode> {
    // No prompt can arrive with an id that is not valid.
    if check_prompt_id(&id).is_ok() {
        ignore_if_late(&app, &session, &id).await?;
    }
    edit_queue(app, &session, QueueEdit::Remove { id }).await
}

#[derive(Deserialize, ToSchema)]
pub struct NewOrder {
    order: Vec<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/queue", params(("id" = String, Path)), request_body = NewOrder, responses((status = 204))
)]
pub async fn reorder(app: State, Id(session): Id, Body(NewOrder { order }): Body<NewOrder>) -> ApiResult<StatusCode> {
    edit_queue(app, &session, QueueEdit::Reorder(order)).await
}

async fn edit_queue(app: State, session: &str, edit: QueueEdit) -> ApiResult<StatusCode> {
    app.sessions.request(session, Request::EditQueue(edit)).await.map(|()| StatusCode::NO_CONTENT)
}

pub(super) fn check_size(bytes: usize) -> ApiResult<()> {
    if bytes > PROMPT_BYTES {
        return Err(Code::TooLarge.because(phrase!(
            prompt_too_large,
            "This prompt has {bytes} bytes, and the limit is {mib} MiB. Put the text in a file, and attach or name \
             the file.",
            bytes,
            mib = PROMPT_BYTES / MIB
        )));
    }
    Ok(())
}
