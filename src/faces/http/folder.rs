//! The folder that a session works in.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::limits::MIB;
use crate::session::{FolderState, MovePreview, WorktreeMove};
use crate::store::sessions::Session;

#[utoipa::path(
    get, path = "/v1/sessions/{id}/folder", params(("id" = String, Path)), responses((status = 200, body = FolderState))
)]
pub async fn folder_state(app: State, Id(id): Id) -> ApiResult<Json<FolderState>> {
    app.sessions.folders.state(&id).map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewPlace {
    pub path: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/folder", params(("id" = String, Path)),
    request_body = NewPlace, responses((status = 200, body = Session))
)]
pub async fn move_session(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(place): Body<NewPlace>,
) -> ApiResult<Json<Session>> {
    app.sessions.folders.relocate(&app.sessions.agents, id.clone(), place.path, caller.name).await?;
    super::sessions::get(app, Id(id)).await
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/worktree/preview", params(("id" = String, Path)),
    responses((status = 200, body = MovePreview))
)]
pub async fn preview_move(app: State, Id(id): Id) -> ApiResult<Json<MovePreview>> {
    app.sessions.preview_move(&id).await.map(Json)
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/worktree", params(("id" = String, Path)),
    request_body = WorktreeMove, responses((status = 200, body = Session))
)]
pub async fn move_to_worktree(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(how): Body<WorktreeMove, { 7 * MIB }>,
) -> ApiResult<Json<Session>> {
    app.sessions.move_to_worktree(id.clone(), how, caller.name).await?;
    super::sessions::get(app, Id(id)).await
}
