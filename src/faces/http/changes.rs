//! Reviewing and undoing what a session changed, and its worktree.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::limits::MIB;
use crate::base::phrase::Phrase;
use crate::base::refusal::Code;
use crate::session::review::{Changes, Review};
use crate::session::{UndoSelection, WorktreeRemoval, widget};
use crate::workspace::{BranchChanges, FileDiff, UndoFile, WorktreeState};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichTurn {
    /// The id of a turn. Without it, the changes are those of the whole session.
    turn: Option<String>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/changes", params(("id" = String, Path), WhichTurn), responses((status = 200, body = Changes))
)]
pub async fn changes(app: State, Id(id): Id, Query(which): Query<WhichTurn>) -> ApiResult<Json<Changes>> {
    Review::of(&app.sessions, &id, which.turn.as_deref()).await?.changes().await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichFile {
    turn: Option<String>,
    path: String,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/diff", params(("id" = String, Path), WhichFile), responses((status = 200, body = FileDiff))
)]
pub async fn diff(app: State, Id(id): Id, Query(which): Query<WhichFile>) -> ApiResult<Json<FileDiff>> {
    Review::of(&app.sessions, &id, which.turn.as_deref()).await?.diff(&which.path).await.map(Json)
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/branch", params(("id" = String, Path)), responses((status = 200, body = BranchChanges))
)]
pub async fn branch_changes(app: State, Id(id): Id) -> ApiResult<Json<BranchChanges>> {
    app.sessions.branch_changes(&id).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct BranchFile {
    path: String,
    /// The file's `oldPath`, if it was renamed. Without this, it is shown as a new file.
    old_path: Option<String>,
    /// The `mergeBase` of the list that has the file. Without it, the merge base is found again.
    merge_base: Option<String>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/branch/diff", params(("id" = String, Path), BranchFile), responses((status = 200, body = FileDiff))
)]
pub async fn branch_diff(app: State, Id(id): Id, Query(file): Query<BranchFile>) -> ApiResult<Json<FileDiff>> {
    app.sessions.branch_diff(&id, file.merge_base, &file.path, file.old_path.as_deref()).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneTurn {
    pub(super) turn: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UndoPreview {
    pub files: Vec<UndoFile>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/undo", params(("id" = String, Path), OneTurn), responses((status = 200, body = UndoPreview))
)]
pub async fn preview(
    app: State,
    Id(id): Id,
    caller: Caller,
    Query(OneTurn { turn }): Query<OneTurn>,
) -> ApiResult<Json<UndoPreview>> {
    let review = Review::of(&app.sessions, &id, Some(&turn)).await?;
    Ok(Json(UndoPreview { files: widget::preview_undo(&review, &caller).await? }))
}

#[derive(Serialize, Deserialize, ToSchema)]
// Unknown fields are refused, because a misspelt `paths` would undo more than was meant.
#[serde(deny_unknown_fields)]
pub struct NewUndo {
    pub turn: String,
    /// The files to undo. By default, they are the ones that the preview selects.
    pub paths: Option<Vec<String>>,
    /// More files to undo, each with every change made during the turn, even if the agent didn't report it.
    pub whole: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Undone {
    /// The id of this undo. To redo the turn, pass it as `turn` to another undo.
    pub id: String,
    pub paths: Vec<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/undo", params(("id" = String, Path)),
    request_body = NewUndo, responses((status = 200, body = Undone))
)]
pub async fn undo(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(new): Body<NewUndo, { 7 * MIB }>,
) -> ApiResult<Json<Undone>> {
    let review = Review::of(&app.sessions, &id, Some(&new.turn)).await?;
    let selection = UndoSelection { paths: new.paths, whole: new.whole.unwrap_or_default() };
    let selection = widget::check_undo(&review, &caller, selection).await?;
    // A client that hangs up must not leave it half done.
    let undoing = tokio::spawn(async move { review.undo(selection, widget::undo_scope(&caller), caller.name).await });
    let undo = undoing.await.map_err(|error| Code::Unavailable.because(Phrase::of(error)))??;
    Ok(Json(Undone { id: undo.undo_id, paths: undo.paths }))
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/worktree", params(("id" = String, Path)), responses((status = 200, body = WorktreeState))
)]
pub async fn worktree(app: State, Id(id): Id) -> ApiResult<Json<WorktreeState>> {
    app.sessions.removal.worktree_state(&id).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RemovalQuery {
    /// Removes the worktree even if it holds unmerged work.
    discard: Option<bool>,
    /// Also archives the session.
    archive: Option<bool>,
}

#[utoipa::path(delete, path = "/v1/sessions/{id}/worktree", params(("id" = String, Path), RemovalQuery), responses((status = 204)))]
pub async fn remove_worktree(
    app: State,
    Id(id): Id,
    caller: Caller,
    Query(query): Query<RemovalQuery>,
) -> ApiResult<StatusCode> {
    let how = WorktreeRemoval { discard: query.discard == Some(true), archive: query.archive == Some(true) };
    app.sessions.removal.remove_worktree(id, how, caller.name).await.map(|()| StatusCode::NO_CONTENT)
}
