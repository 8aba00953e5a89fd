//! The projects' settings: what prepares a new worktree, and what checks the work.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Query};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::session::projects::{FolderProject, ListedProject, ProjectChange};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ProjectList {
    pub projects: Vec<ListedProject>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProjectQuery {
    /// A folder, from `/` or from `~`.
    path: String,
}

#[utoipa::path(get, path = "/v1/projects", responses((status = 200, body = ProjectList)))]
pub async fn list_projects(app: State) -> Json<ProjectList> {
    Json(ProjectList { projects: app.sessions.projects().list() })
}

#[utoipa::path(get, path = "/v1/project", params(ProjectQuery), responses((status = 200, body = FolderProject)))]
pub async fn folder_project(app: State, Query(query): Query<ProjectQuery>) -> ApiResult<Json<FolderProject>> {
    app.sessions.projects().of_folder(&query.path).await.map(Json)
}

#[utoipa::path(
    patch, path = "/v1/project", request_body = ProjectChange, responses((status = 200, body = ListedProject))
)]
pub async fn change_project(
    app: State,
    caller: Caller,
    Body(change): Body<ProjectChange>,
) -> ApiResult<Json<ListedProject>> {
    app.sessions.projects().change(change, &caller.name).await.map(Json)
}

#[utoipa::path(delete, path = "/v1/project", params(ProjectQuery), responses((status = 204)))]
pub async fn remove_project(app: State, caller: Caller, Query(query): Query<ProjectQuery>) -> ApiResult<StatusCode> {
    app.sessions.projects().remove(&query.path, &caller.name).await.map(|()| StatusCode::NO_CONTENT)
}
