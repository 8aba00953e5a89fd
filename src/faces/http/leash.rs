//! A session's leash, and the fence of a long one.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::model::event::Leash;
use crate::session::leash::{FenceReport, Widening};
use crate::store::sessions::Session;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LeashChoice {
    pub leash: Leash,
}

/// Stops the session's agent and jobs, unless it has this leash already. The next prompt starts the agent again.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/leash", params(("id" = String, Path)),
    request_body = LeashChoice, responses((status = 200, body = Session))
)]
pub async fn set_leash(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(choice): Body<LeashChoice>,
) -> ApiResult<Json<Session>> {
    app.sessions.set_leash(id.clone(), choice.leash, caller.name).await?;
    super::sessions::get(app, Id(id)).await
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/fence", params(("id" = String, Path)), responses((status = 200, body = FenceReport))
)]
pub async fn fence_report(app: State, Id(id): Id) -> ApiResult<Json<FenceReport>> {
    app.sessions.fence_report(id).await.map(Json)
}

/// Opens one more thing to every long leash in the session's project.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/fence", params(("id" = String, Path)),
    request_body = Widening, responses((status = 200, body = FenceReport))
)]
pub async fn widen_fence(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(widening): Body<Widening>,
) -> ApiResult<Json<FenceReport>> {
    app.sessions.widen_fence(&id, widening, &caller.name).await?;
    fence_report(app, Id(id)).await
}
