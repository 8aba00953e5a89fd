//! Listing and answering the approvals in the inbox.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::session::inbox::Reply;
use crate::session::{answering, widget};
use crate::store::approvals::Approval;
use crate::store::audit::ApprovalState;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalList {
    pub approvals: Vec<Approval>,
}

#[utoipa::path(get, path = "/v1/approvals", responses((status = 200, body = ApprovalList)))]
pub async fn pending(app: State, caller: Caller) -> ApiResult<Json<ApprovalList>> {
    Ok(Json(ApprovalList { approvals: widget::visible_approvals(&app.sessions, &caller).await? }))
}

/// Says whether an approval still waits, and if not, what ended it. The start of its id is enough.
#[utoipa::path(
    get, path = "/v1/approvals/{id}", params(("id" = String, Path)), responses((status = 200, body = ApprovalState))
)]
pub async fn approval_state(app: State, Id(id): Id, caller: Caller) -> ApiResult<Json<ApprovalState>> {
    Ok(Json(answering::state(&app.sessions, &caller, &id)?))
}

#[utoipa::path(
    post, path = "/v1/approvals/{id}", params(("id" = String, Path)),
    request_body = Reply, responses((status = 200, body = Reply))
)]
pub async fn answer(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(reply): Body<Reply, { crate::base::limits::PROMPT_BYTES }>,
) -> ApiResult<Json<Reply>> {
    answering::answer(&app.sessions, caller, &id, reply.clone()).await?;
    Ok(Json(reply))
}
