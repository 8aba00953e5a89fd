//! The file viewer. A file's content is sent only inside JSON, so that no browser can run it as a page of our origin.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Id, Query};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::session::{ViewConsent, ViewedFile};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FileQuery {
    /// A file or a folder, absolute or relative to the session's folder. By default, it is that folder.
    path: Option<String>,
    /// The byte at which to start reading a text: the `next` of its previous page.
    from: Option<u64>,
    /// The user's answer to a refusal with the code `outside_project` or `secret_file`.
    #[param(inline)]
    confirm: Option<ViewConsent>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/file", params(("id" = String, Path), FileQuery), responses((status = 200, body = ViewedFile))
)]
pub async fn view_file(
    app: State,
    Id(id): Id,
    caller: Caller,
    Query(FileQuery { path, from, confirm }): Query<FileQuery>,
) -> ApiResult<Json<ViewedFile>> {
    app.sessions.view_file(&id, path.unwrap_or_default(), from.unwrap_or(0), confirm, caller.name).await.map(Json)
}
