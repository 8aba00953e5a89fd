//! The inbox.

use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{Answer, State};
use crate::access::Caller;
use crate::inbox::Reply;
use crate::store::approvals::{self, Approval};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalList {
    pub approvals: Vec<Approval>,
}

#[utoipa::path(get, path = "/v1/approvals", responses((status = 200, body = ApprovalList)))]
pub async fn pending(app: State) -> Answer<Json<ApprovalList>> {
    Ok(Json(ApprovalList { approvals: app.store.read(approvals::pending).await? }))
}

#[utoipa::path(
    post, path = "/v1/approvals/{id}", params(("id" = String, Path)),
    request_body = Reply, responses((status = 200, body = Reply))
)]
pub async fn answer(
    app: State,
    Id(id): Id,
    Extension(caller): Extension<Caller>,
    Body(reply): Body<Reply, { crate::limits::PROMPT_BYTES }>,
) -> Answer<Json<Reply>> {
    app.sessions.answer(id, reply.clone(), caller.name).await?;
    Ok(Json(reply))
}
