//! Going back to an earlier turn: in a new session, or in the same one.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::changes::OneTurn;
use super::extract::{Body, Id, Query};
use super::prompts::{PROMPT_BODY_BYTES, check_size, find_attachments};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::session::{ForkSetup, PromptEdit, RewindPreview, Rewound, UndoSelection};
use crate::store::sessions::Session;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFork {
    /// The id of the last turn that the fork keeps.
    pub turn: String,
    /// By default, the fork has the agent that this session has now.
    pub agent: Option<String>,
    /// If false, the fork shares this session's folder. By default, it does so only outside git.
    pub worktree: Option<bool>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/fork", params(("id" = String, Path)),
    request_body = NewFork, responses((status = 201, body = Session))
)]
pub async fn fork(app: State, Id(id): Id, Body(new): Body<NewFork>) -> ApiResult<(StatusCode, Json<Session>)> {
    let fork = app.sessions.fork(id, ForkSetup { turn: new.turn, agent: new.agent, in_worktree: new.worktree }).await?;
    Ok((StatusCode::CREATED, super::sessions::get(app, Id(fork)).await?))
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/rewind", params(("id" = String, Path), OneTurn),
    responses((status = 200, body = RewindPreview))
)]
pub async fn preview_rewind(app: State, Id(id): Id, Query(which): Query<OneTurn>) -> ApiResult<Json<RewindPreview>> {
    app.sessions.preview_rewind(&id, &which.turn).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
// Unknown fields are refused, because a misspelt `paths` would undo more than was meant.
#[serde(deny_unknown_fields)]
pub struct NewRewind {
    /// The id of the first turn to abandon, whose prompt is sent again.
    pub turn: String,
    /// The prompt's new text. By default, it is unchanged.
    pub text: Option<String>,
    /// The ids of the prompt's attachments. By default, it keeps those that it had.
    pub attachments: Option<Vec<String>>,
    /// The files to undo. By default, they are the ones that the preview selects. An empty list undoes none.
    pub paths: Option<Vec<String>>,
    /// More files to undo, each with every change made during those turns, even if the agent didn't report it.
    pub whole: Option<Vec<String>>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/rewind", params(("id" = String, Path)),
    request_body = NewRewind, responses((status = 202, body = Rewound))
)]
pub async fn rewind(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(new): Body<NewRewind, PROMPT_BODY_BYTES>,
) -> ApiResult<(StatusCode, Json<Rewound>)> {
    app.sessions.folders.place(&id)?;
    check_size(new.text.as_ref().map_or(0, String::len))?;
    let attachments = new.attachments.map(|ids| find_attachments(&ids, &app.sessions.runs.attachments(&id)));
    let edit = PromptEdit { text: new.text, attachments: attachments.transpose()? };
    let selection = UndoSelection { paths: new.paths, whole: new.whole.unwrap_or_default() };
    Ok((StatusCode::ACCEPTED, Json(app.sessions.rewind(id, &new.turn, edit, selection, caller.name).await?)))
}
