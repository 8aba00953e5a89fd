//! Sends one prompt and streams its turn in the response, which suits a script.

use std::convert::Infallible;

use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{Conversation, Provider};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::faces::http::extract::Body;
use crate::faces::http::prompts::{NewPrompt, PROMPT_BODY_BYTES};
use crate::faces::http::stream::{Cursor, SERVER_SENT};
use crate::faces::http::{ApiResult, State};
use crate::model::event::{Fact, PermissionMode};
use crate::model::progress::{PromptOutcome, PromptProgress};
use crate::session::Request;
use crate::store::attachments::Attachments;
use crate::store::log;

#[derive(Deserialize, ToSchema)]
// A misspelt `permissionMode` must not quietly loosen a turn.
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StreamedPrompt {
    prompt: String,
    client_session_id: Option<String>,
    provider: Option<Provider>,
    model: Option<String>,
    #[schema(value_type = Option<std::collections::HashMap<String, Value>>)]
    context: Option<Map<String, Value>>,
    permission_mode: Option<PermissionMode>,
}

#[utoipa::path(
    post, path = "/v1/agent/stream", operation_id = "stream_turn", request_body = StreamedPrompt,
    responses((status = 200, body = String, content_type = "text/event-stream"))
)]
pub async fn stream(
    app: State,
    caller: Caller,
    Body(new): Body<StreamedPrompt, PROMPT_BODY_BYTES>,
) -> ApiResult<Response> {
    let StreamedPrompt { prompt, client_session_id, provider, model, context, permission_mode } = new;
    if prompt.trim().is_empty() {
        return Err(
            Code::Invalid.because(phrase!(widget_prompt_empty, "The prompt is empty. Send some text as `prompt`."))
        );
    }
    // The prompt is checked first, so that a refused one starts no session.
    let prompt = NewPrompt { text: Some(prompt), context, permission_mode, ..NewPrompt::default() };
    let folder = caller.restrictions.cwd.as_deref().unwrap_or_default();
    let prompt = prompt.check(caller.name.clone(), &Attachments::default(), folder)?;
    let session = super::open(&app, &caller, Conversation { client_session_id, provider, model }).await?;
    let cursor = Cursor::new(app.0.clone(), caller, Some(session.clone()), app.store.read_inline(log::newest)?);
    let progress = PromptProgress::of(prompt.prompt_id.clone());
    app.sessions.request(&session, Request::Prompt(prompt)).await?;

    let pages = stream::unfold(Some((cursor, progress)), async |state| {
        let (mut cursor, mut progress) = state?;
        let Some(facts) = cursor.facts().await else {
            let message =
                "The daemon stopped, the session was deleted, or this token was revoked. After a restart the turn \
                           goes on, and the session's events have the rest of it."
                    .into();
            return Some((
                Ok::<_, Infallible>(last(PromptOutcome::Failed { name: "interrupted".into(), message })),
                None,
            ));
        };
        let mut text = String::from(if facts.is_empty() { ":\n\n" } else { "" });
        for fact in facts {
            if let Some(outcome) = progress.follow(&fact) {
                return Some((Ok(text + &last(outcome)), None));
            }
            if let (Fact::Update { update }, true) = (fact, progress.is_running()) {
                text += &message(&json!({"type": "acp.session_update", "update": update}));
            }
        }
        Some((Ok(text), Some((cursor, progress))))
    });
    Ok((SERVER_SENT, [("longleash-session", session)], axum::body::Body::from_stream(pages)).into_response())
}

fn last(outcome: PromptOutcome) -> String {
    message(&match outcome {
        PromptOutcome::Ended { stop_reason } => json!({"type": "acp.result", "stopReason": stop_reason}),
        PromptOutcome::Failed { name, message } => {
            json!({"type": "acp.error", "error": {"name": name, "message": message}})
        }
    })
}

fn message(data: &Value) -> String {
    format!("event: message\ndata: {data}\n\n")
}
