//! The inbox.

use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::guard::check_holder;
use super::{Answer, App, State};
use crate::access::Caller;
use crate::base::refusal::Code;
use crate::model::event::PermissionOption;
use crate::session::inbox::{Reply, Ruling, already_resolved, changed_since_shown};
use crate::store::approvals::{self, Approval};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalList {
    pub approvals: Vec<Approval>,
}

#[utoipa::path(get, path = "/v1/approvals", responses((status = 200, body = ApprovalList)))]
pub async fn pending(app: State, Extension(caller): Extension<Caller>) -> Answer<Json<ApprovalList>> {
    let mut approvals = app.store.read(approvals::pending).await?;
    approvals.retain(|it| check_holder(&app, &caller, it.session.as_deref().unwrap_or_default()).is_ok());
    Ok(Json(ApprovalList { approvals }))
}

#[utoipa::path(
    post, path = "/v1/approvals/{id}", params(("id" = String, Path)),
    request_body = Reply, responses((status = 200, body = Reply))
)]
pub async fn answer(
    app: State,
    Id(id): Id,
    Extension(caller): Extension<Caller>,
    Body(reply): Body<Reply, { crate::base::limits::PROMPT_BYTES }>,
) -> Answer<Json<Reply>> {
    let counted = if caller.holder().is_some() { from_page(&app, &caller, &id, &reply).await? } else { reply.clone() };
    app.sessions.answer(id, counted, caller.name).await?;
    Ok(Json(reply))
}

/// A page can draw over the widget's buttons, so a click there allows no more than an edit of source, once.
async fn from_page(app: &App, caller: &Caller, id: &str, reply: &Reply) -> Answer<Reply> {
    let session = app.store.glance(|db| approvals::session_of(db, id))?.flatten().unwrap_or_default();
    check_holder(app, caller, &session).map_err(|_| Code::NotFound.because(format!("There is no approval {id:?}.")))?;
    let pending = app.store.glance(|db| approvals::get_pending(db, id))?;
    let Some(approval) = pending else { return Err(already_resolved()) };
    let is_lasting = |option: &PermissionOption| {
        reply.option_id.as_ref() == Some(&option.option_id) && !option.kind.ends_with("_once")
    };
    let is_harmless = reply.decision != Ruling::Allow || approval.in_page || approval.question.is_some();
    if !is_harmless || reply.remember.is_some() || approval.options.iter().any(is_lasting) {
        return Err(Code::Forbidden.because(
            "A widget allows only an edit of the project's source, once. Answer this in the app, on the phone, or with \
             `longleash approve`.",
        ));
    }
    // The agent may say more of the call meanwhile, so an allow counts only for what was judged here.
    match reply.revision {
        _ if reply.decision != Ruling::Allow => Ok(reply.clone()),
        Some(shown) if shown != approval.revision => Err(changed_since_shown()),
        _ => Ok(Reply { revision: Some(approval.revision), ..reply.clone() }),
    }
}
