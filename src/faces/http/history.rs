//! Keeping and finding conversations: naming, archiving, searching and exporting them.

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query};
use super::{ApiResult, State, sessions};
use crate::base::phrase::phrase;
use crate::base::refusal::check_name;
use crate::model::event::Fact;
use crate::session::Request;
use crate::store::markdown::{code_span, to_markdown};
use crate::store::search::{self, SearchPage};
use crate::store::sessions::Session;

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionEdit {
    pub title: Option<String>,
    pub archived: Option<bool>,
}

#[utoipa::path(
    patch, path = "/v1/sessions/{id}", params(("id" = String, Path)),
    request_body = SessionEdit, responses((status = 200, body = Session))
)]
pub async fn edit(app: State, Id(id): Id, Body(edit): Body<SessionEdit>) -> ApiResult<Json<Session>> {
    let title = edit.title.map(|title| title.trim().to_owned());
    title.iter().try_for_each(|title| check_name(phrase!(a_title, "A title"), title))?;
    let facts = [title.map(|title| Fact::Renamed { title }), edit.archived.map(|archived| Fact::Archived { archived })];
    app.sessions.request(&id, Request::Label(facts.into_iter().flatten().collect())).await?;
    sessions::get(app, Id(id)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    q: String,
    before: Option<u64>,
}

#[utoipa::path(get, path = "/v1/search", params(SearchQuery), responses((status = 200, body = SearchPage)))]
pub async fn search(app: State, Query(SearchQuery { q, before }): Query<SearchQuery>) -> ApiResult<Json<SearchPage>> {
    check_name(phrase!(a_search, "A search"), &q.trim().replace(char::is_whitespace, " "))?;
    Ok(Json(app.store.read(move |db| search::page(db, &q, before)).await?))
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/export", params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "text/markdown"))
)]
pub async fn export(app: State, Id(id): Id) -> ApiResult<impl IntoResponse> {
    let Json(Session { title, agent, cwd, created_at, .. }) = sessions::get(app.clone(), Id(id.clone())).await?;
    let told = app.store.read(move |db| to_markdown(db, &id)).await?;
    let escape = |c: char| "\\`*_[]<>#!&".contains(c).then_some('\\').into_iter().chain([c]);
    let title: String = title.as_deref().unwrap_or(&agent).chars().flat_map(escape).collect();
    let text = format!(
        "# {title}\n\n{} in {}, {}\n\n{told}",
        code_span(&agent),
        code_span(&cwd),
        created_at.strftime("%F %R UTC")
    );
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8"), (header::CONTENT_DISPOSITION, "attachment")], text))
}
