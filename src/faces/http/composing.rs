//! What goes into a prompt besides text: attachments, file names and slash commands.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::events::check_session;
use super::extract::{Id, Ids, Query, bytes_of};
use super::{ApiResult, State};
use crate::base::limits::{ATTACHMENT_BYTES, MIB};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, blocking};
use crate::model::event::Attachment;
use crate::store::sessions::{self, SlashCommand};
use crate::workspace;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AttachmentQuery {
    name: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/attachments", params(("id" = String, Path), AttachmentQuery),
    request_body(content = [u8], content_type = "application/octet-stream"), responses((status = 201, body = Attachment))
)]
pub async fn attach(
    app: State,
    Id(id): Id,
    Query(AttachmentQuery { name }): Query<AttachmentQuery>,
    request: Request,
) -> ApiResult<(StatusCode, Json<Attachment>)> {
    let too_large = || {
        Code::TooLarge.because(phrase!(
            attachment_too_large,
            "An attachment is at most {mib} MiB. Put a larger file on the computer, and name it.",
            mib = ATTACHMENT_BYTES / MIB
        ))
    };
    let bytes = bytes_of(request, ATTACHMENT_BYTES).await?.ok_or_else(too_large)?;
    check_session(&app, &id).await?;
    let saved = blocking(move || app.sessions.runs.attachments(&id).save(&name, &bytes)).await?;
    Ok((StatusCode::CREATED, Json(saved)))
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/attachments/{attachmentId}", params(("id" = String, Path), ("attachmentId" = String, Path)),
    responses((status = 200, body = [u8], content_type = "application/octet-stream"))
)]
pub async fn attachment(app: State, Ids(session, id): Ids) -> ApiResult<impl IntoResponse> {
    check_session(&app, &session).await?;
    let (_, path) = app.sessions.runs.attachments(&session).find(&id)?;
    let bytes =
        blocking(move || std::fs::read(path).map_err(|error| Code::Unavailable.because(Phrase::of(error)))).await?;
    // The file's real type is not sent, because a browser would run an HTML or SVG file as a page of our origin.
    Ok(([(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")], bytes))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CommandList {
    pub commands: Vec<SlashCommand>,
}

#[utoipa::path(get, path = "/v1/sessions/{id}/commands", params(("id" = String, Path)), responses((status = 200, body = CommandList)))]
pub async fn commands(app: State, Id(id): Id) -> ApiResult<Json<CommandList>> {
    check_session(&app, &id).await?;
    Ok(Json(CommandList { commands: app.store.read(move |db| sessions::commands(db, &id)).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CompletionQuery {
    q: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FileList {
    pub files: Vec<String>,
}

#[utoipa::path(get, path = "/v1/sessions/{id}/files", params(("id" = String, Path), CompletionQuery), responses((status = 200, body = FileList)))]
pub async fn files(app: State, Id(id): Id, Query(typed): Query<CompletionQuery>) -> ApiResult<Json<FileList>> {
    let folder = app.sessions.folders.place(&id)?.cwd.into();
    Ok(Json(FileList { files: workspace::complete(folder, typed.q.unwrap_or_default()).await }))
}
