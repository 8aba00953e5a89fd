//! A session's pull request: its checks and comments, sending them to the agent, merging and closing.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id, Ids};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::model::event::PullRequest;
use crate::session::{Feedback, PullRequestDetails};
use crate::workspace::pull_request::PullRequestMethod;

/// Asks GitHub now, and logs any change.
#[utoipa::path(
    get, path = "/v1/sessions/{id}/pull-request", params(("id" = String, Path)),
    responses((status = 200, body = PullRequestDetails))
)]
pub async fn pull_request(app: State, Id(id): Id) -> ApiResult<Json<PullRequestDetails>> {
    app.sessions.pull_requests.details(&id).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CheckLog {
    /// The lines that lead up to the job's last error.
    pub text: String,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/pull-request/checks/{checkId}/log",
    params(("id" = String, Path), ("checkId" = String, Path)), responses((status = 200, body = CheckLog))
)]
pub async fn check_log(app: State, Ids(id, check): Ids) -> ApiResult<Json<CheckLog>> {
    Ok(Json(CheckLog { text: app.sessions.pull_requests.log(&id, &check).await? }))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SentFeedback {
    /// The prompt's id.
    pub id: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/pull-request/send", params(("id" = String, Path)),
    request_body = Feedback, responses((status = 202, body = SentFeedback))
)]
pub async fn send_feedback(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(feedback): Body<Feedback>,
) -> ApiResult<(StatusCode, Json<SentFeedback>)> {
    let prompt = app.sessions.pull_requests.prompt_for(&id, feedback, &caller.name).await?;
    let sent = SentFeedback { id: prompt.prompt_id.clone() };
    app.sessions.prompt_once(&id, prompt).await?;
    Ok((StatusCode::ACCEPTED, Json(sent)))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PullRequestMerge {
    /// The pull request's `head`, as the user saw it. If the branch has moved since, nothing is merged.
    pub head: String,
    /// By default, the first of the `methods` that the repository allows.
    pub method: Option<PullRequestMethod>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/pull-request/merge", params(("id" = String, Path)),
    request_body = PullRequestMerge, responses((status = 200, body = PullRequest))
)]
pub async fn merge_pull_request(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(merge): Body<PullRequestMerge>,
) -> ApiResult<Json<PullRequest>> {
    app.sessions.pull_requests.merge(id, merge.head, merge.method, caller.name).await.map(Json)
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/pull-request/close", params(("id" = String, Path)),
    responses((status = 200, body = PullRequest))
)]
pub async fn close_pull_request(app: State, Id(id): Id, caller: Caller) -> ApiResult<Json<PullRequest>> {
    app.sessions.pull_requests.close(id, caller.name).await.map(Json)
}
