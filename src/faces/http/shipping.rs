//! Committing, merging and pushing a session's work.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query};
use super::prompts::NewPrompt;
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::limits::MIB;
use crate::model::event::Shipment;
use crate::session::shipping::{NewShipment, ShipPlan};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichBase {
    /// Another branch to plan for than the worktree's own base.
    base: Option<String>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/ship", params(("id" = String, Path), WhichBase), responses((status = 200, body = ShipPlan))
)]
pub async fn ship_plan(app: State, Id(id): Id, Query(which): Query<WhichBase>) -> ApiResult<Json<ShipPlan>> {
    app.sessions.ship_plan(&id, which.base.as_deref()).await.map(Json)
}

/// Answers when the attempt has ended, and with 200 also if it failed: see `failure`.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/ship", params(("id" = String, Path)),
    request_body = NewShipment, responses((status = 200, body = Shipment))
)]
pub async fn ship(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(new): Body<NewShipment, { 7 * MIB }>,
) -> ApiResult<Json<Shipment>> {
    app.sessions.ship(&id, new, caller.name).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    /// The branch that the work conflicts with, if that is not the worktree's own base.
    pub base: Option<String>,
    /// An id for the prompt. A second request with the same id sends no second prompt.
    pub id: Option<String>,
}

/// Prompts the agent to resolve a conflict, finish a merge, or fix what a hook refused.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/ship/resolve", params(("id" = String, Path)),
    request_body = Resolve, responses((status = 202))
)]
pub async fn resolve(
    app: State,
    Id(session): Id,
    caller: Caller,
    Body(Resolve { base, id }): Body<Resolve>,
) -> ApiResult<StatusCode> {
    let text = Some(app.sessions.resolving_prompt(&session, base.as_deref()).await?);
    let new = NewPrompt { text, id, ..NewPrompt::default() };
    let prompt = new.check(caller.name, &app.sessions.runs.attachments(&session), "")?;
    app.sessions.prompt_once(&session, prompt).await.map(|()| StatusCode::ACCEPTED)
}
