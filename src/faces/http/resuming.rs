//! What a user can do about a session whose work stopped early: resume it, or dismiss its attention.

use axum::Json;
use axum::http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::prompts::{NewPrompt, PROMPT_BODY_BYTES};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::session::RESUME_TEXT;

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Resume {
    /// The work goes on at this time, such as when a usage limit resets.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub not_before: Option<Timestamp>,
    /// The words that tell the agent to go on. Not used if the agent never got the failed prompt, which is sent again.
    pub text: Option<String>,
    /// An id for the prompt. A second request with the same id is ignored, so a retry is safe.
    pub id: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Resumed {
    /// The prompt that resumes the work. Null if the session has had no prompt, so that only its agent was started.
    #[schema(required)]
    pub id: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/resume", params(("id" = String, Path)),
    request_body = Resume, responses((status = 202, body = Resumed))
)]
pub async fn resume(
    app: State,
    Id(session): Id,
    caller: Caller,
    Body(Resume { not_before, text, id }): Body<Resume, PROMPT_BODY_BYTES>,
) -> ApiResult<(StatusCode, Json<Resumed>)> {
    let new = NewPrompt { text: text.or_else(|| Some(RESUME_TEXT.into())), id, not_before, ..NewPrompt::default() };
    let wording = new.check(caller.name, &app.sessions.runs.attachments(&session), "")?;
    Ok((StatusCode::ACCEPTED, Json(Resumed { id: app.sessions.resume(session, wording).await? })))
}

#[utoipa::path(delete, path = "/v1/sessions/{id}/attention", params(("id" = String, Path)), responses((status = 204)))]
pub async fn dismiss(app: State, Id(id): Id, caller: Caller) -> ApiResult<StatusCode> {
    app.sessions.dismiss(&id, caller.name).await.map(|()| StatusCode::NO_CONTENT)
}
