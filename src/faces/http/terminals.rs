//! What `longleash claude` and its like ask of the daemon.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::Body;
use super::{ApiResult, State};
use crate::session::terminals::{NewTerminal, OpenedTerminal};

#[utoipa::path(post, path = "/v1/terminals", request_body = NewTerminal, responses((status = 200, body = OpenedTerminal)))]
pub async fn open_terminal(app: State, Body(new): Body<NewTerminal>) -> ApiResult<Json<OpenedTerminal>> {
    app.sessions.open_terminal(new).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeskPresence {
    pub session: String,
    /// Whether a person is at the session's terminal.
    pub is_present: bool,
}

#[utoipa::path(post, path = "/v1/terminals/presence", request_body = DeskPresence, responses((status = 204)))]
pub async fn desk_presence(app: State, Body(presence): Body<DeskPresence>) -> StatusCode {
    app.notifier.note_desk(presence.session, presence.is_present);
    StatusCode::NO_CONTENT
}
