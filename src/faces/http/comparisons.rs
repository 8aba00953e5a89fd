//! Giving one prompt to several agents, and keeping one of the results.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query, page_size};
use super::prompts::{PROMPT_BODY_BYTES, check_size};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::Code;
use crate::model::event::Leash;
use crate::session::{ComparisonSetup, Keep, NewAttempt};
use crate::store::comparisons::{self, Comparison};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewComparison {
    /// An id that the client chooses. A second request with the same id starts nothing, so a retry is safe.
    pub id: Option<String>,
    pub cwd: String,
    pub prompt: String,
    /// The branch or commit that every worktree starts from. By default, it is what the project has checked out.
    pub base: Option<String>,
    /// The leash of every session. By default, `short`.
    pub leash: Option<Leash>,
    /// Two to four. The same agent may be named more than once.
    pub attempts: Vec<NewAttempt>,
}

#[utoipa::path(
    post, path = "/v1/comparisons", request_body = NewComparison, responses((status = 201, body = Comparison))
)]
pub async fn start_comparison(
    app: State,
    caller: Caller,
    Body(new): Body<NewComparison, PROMPT_BODY_BYTES>,
) -> ApiResult<(StatusCode, Json<Comparison>)> {
    let NewComparison { id, cwd, prompt, base, leash, attempts } = new;
    let (id, leash) = (id.unwrap_or_else(random::id), leash.unwrap_or_default());
    // The id goes into the app's addresses.
    if !(1..=64).contains(&id.len()) || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(Code::Invalid
            .because(phrase!(bad_comparison_id, "A comparison's `id` is 1 to 64 letters, digits, `-` or `_`.")));
    }
    if prompt.trim().is_empty() {
        return Err(Code::Invalid
            .because(phrase!(comparison_prompt_empty, "The prompt is empty. Say what the agents should do.")));
    }
    check_size(prompt.len())?;
    app.sessions.compare(ComparisonSetup { id: id.clone(), cwd, prompt, base, leash, attempts }, caller.name).await?;
    Ok((StatusCode::CREATED, get_comparison(app, Id(id)).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ComparisonList {
    /// The most recently active come first.
    pub comparisons: Vec<Comparison>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Latest {
    limit: Option<usize>,
}

#[utoipa::path(get, path = "/v1/comparisons", params(Latest), responses((status = 200, body = ComparisonList)))]
pub async fn list_comparisons(app: State, Query(latest): Query<Latest>) -> ApiResult<Json<ComparisonList>> {
    let limit = page_size(latest.limit, 50)?;
    Ok(Json(ComparisonList { comparisons: app.store.read(move |db| comparisons::list(db, limit)).await? }))
}

#[utoipa::path(
    get, path = "/v1/comparisons/{id}", params(("id" = String, Path)), responses((status = 200, body = Comparison))
)]
pub async fn get_comparison(app: State, Id(id): Id) -> ApiResult<Json<Comparison>> {
    app.sessions.comparison(id).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeptAttempt {
    /// The id of the session to keep. The others are deleted, with their worktrees and all the work in them.
    pub session: String,
}

#[utoipa::path(
    post, path = "/v1/comparisons/{id}/keep", params(("id" = String, Path)),
    request_body = KeptAttempt, responses((status = 204))
)]
pub async fn keep_attempt(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(kept): Body<KeptAttempt>,
) -> ApiResult<StatusCode> {
    app.sessions.end_comparison(id, Keep::One(kept.session), caller.name).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Ending {
    /// Deletes every session, with its worktree and work. By default, they all stay as ordinary sessions.
    discard: Option<bool>,
}

#[utoipa::path(delete, path = "/v1/comparisons/{id}", params(("id" = String, Path), Ending), responses((status = 204)))]
pub async fn end_comparison(
    app: State,
    Id(id): Id,
    caller: Caller,
    Query(how): Query<Ending>,
) -> ApiResult<StatusCode> {
    let keep = if how.discard == Some(true) { Keep::None } else { Keep::All };
    app.sessions.end_comparison(id, keep, caller.name).await.map(|()| StatusCode::NO_CONTENT)
}
