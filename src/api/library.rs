//! Keeping and finding conversations: naming, archiving, searching and exporting them.

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query};
use super::{Answer, State, sessions};
use crate::event::Fact;
use crate::limits::NAME_CHARS;
use crate::refusal::Code;
use crate::session::Request;
use crate::store::retelling::{code, retell};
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
pub async fn edit(app: State, Id(id): Id, Body(edit): Body<SessionEdit>) -> Answer<Json<Session>> {
    let title = edit.title.map(|title| title.trim().to_owned());
    if title
        .as_ref()
        .is_some_and(|title| !(1..=NAME_CHARS).contains(&title.chars().count()) || title.contains(char::is_control))
    {
        return Err(Code::Invalid.because(format!("A title is one line of 1 to {NAME_CHARS} characters.")));
    }
    let facts = [title.map(|title| Fact::Renamed { title }), edit.archived.map(|archived| Fact::Archived { archived })];
    app.sessions.request(&id, Request::Label(facts.into_iter().flatten().collect())).await?;
    sessions::get(app, Id(id)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    q: String,
    before: Option<u64>,
}

#[utoipa::path(get, path = "/v1/search", params(Wanted), responses((status = 200, body = SearchPage)))]
pub async fn search(app: State, Query(Wanted { q, before }): Query<Wanted>) -> Answer<Json<SearchPage>> {
    if !(1..=NAME_CHARS).contains(&q.trim().chars().count()) {
        return Err(Code::Invalid.because(format!("A search is 1 to {NAME_CHARS} characters.")));
    }
    Ok(Json(app.store.read(move |db| search::page(db, &q, before)).await?))
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/export", params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "text/markdown"))
)]
pub async fn export(app: State, Id(id): Id) -> Answer<impl IntoResponse> {
    let Json(Session { title, agent, cwd, created_at, .. }) = sessions::get(app.clone(), Id(id.clone())).await?;
    let told = app.store.read(move |db| retell(db, &id, usize::MAX)).await?;
    let escape = |c: char| "\\`*_[]<>#!&".contains(c).then_some('\\').into_iter().chain([c]);
    let title: String = title.as_deref().unwrap_or(&agent).chars().flat_map(escape).collect();
    let text =
        format!("# {title}\n\n{} in {}, {}\n\n{told}", code(&agent), code(&cwd), created_at.strftime("%F %R UTC"));
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8"), (header::CONTENT_DISPOSITION, "attachment")], text))
}
