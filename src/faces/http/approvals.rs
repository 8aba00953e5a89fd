//! Listing and answering the approvals in the inbox.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::session::inbox::Reply;
use crate::session::widget;
use crate::store::approvals::Approval;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalList {
    pub approvals: Vec<Approval>,
}

#[utoipa::path(get, path = "/v1/approvals", responses((status = 200, body = ApprovalList)))]
pub async fn pending(app: State, caller: Caller) -> ApiResult<Json<ApprovalList>> {
    Ok(Json(ApprovalList { approvals: widget::visible_approvals(&app.sessions, &caller).await? }))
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
    let counted = widget::check_answer(&app.sessions, &caller, &id, reply.clone()).await?;
    app.sessions.answer(id, counted, caller.name).await?;
    Ok(Json(reply))
}
