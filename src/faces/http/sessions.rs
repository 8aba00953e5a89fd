//! Starting sessions, listing them, and telling them what to do.

use std::collections::HashMap;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Ids, Query, page_size};
use super::{ApiResult, App, State};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, check_name};
use crate::model::event::Leash;
use crate::model::event::Seq;
use crate::process::TraceLine;
use crate::session::{Adoption, Request, SessionSetup, WorktreeChoice, no_such_session};
use crate::store::sessions::{self, Session, SessionFilter, SessionList};

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct NewSession {
    pub agent: String,
    pub cwd: String,
    /// The agent's own id of a conversation that began elsewhere, to be continued in this session.
    pub adopt: Option<String>,
    /// With `adopt`: go on in a copy of the conversation, and leave the original to whichever program has it.
    pub fork: Option<bool>,
    /// With `adopt`: the user says that the conversation is closed, so `may_be_open` is not refused.
    pub closed: Option<bool>,
    /// Gives the session a git worktree and a branch of its own.
    pub worktree: Option<bool>,
    /// The name of the worktree's branch, which must be new. By default, it is made from `task`.
    pub branch: Option<String>,
    /// The branch, tag or commit that the worktree starts from. By default, it is what the project has checked out.
    pub base: Option<String>,
    /// What the session is for, such as its first prompt. It only names the branch, and is neither stored nor sent.
    pub task: Option<String>,
    /// The values to select before the first prompt, by the id or the category of each option, such as `model`.
    pub options: Option<HashMap<String, String>>,
    /// By default, `short`. A `long` leash always has a worktree.
    pub leash: Option<Leash>,
    /// An id that the client chooses. A repeat with the same one soon after gets the same session, so a retry is safe.
    #[serde(rename = "requestId", skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions", request_body = NewSession,
    responses((status = 201, body = Session), (status = 200, body = Session))
)]
pub async fn create(app: State, caller: Caller, Body(new): Body<NewSession>) -> ApiResult<(StatusCode, Json<Session>)> {
    let NewSession { agent, cwd, adopt, fork, closed, worktree, branch, base, task, options, leash, request_id } = new;
    request_id.iter().try_for_each(|id| check_name(phrase!(a_request_id, "A `requestId`"), id))?;
    let how = match (fork, closed) {
        (Some(true), _) => Adoption::Fork,
        (_, Some(true)) => Adoption::SaidClosed,
        _ => Adoption::IfClosed,
    };
    let leash = leash.unwrap_or_default();
    let (in_worktree, options) = (worktree.unwrap_or(leash == Leash::Long), options.unwrap_or_default());
    let setup =
        SessionSetup { agent, cwd, adopt, in_worktree, branch, base, task, options, leash, ..SessionSetup::default() };
    let (id, is_new) = match (&setup.adopt, how) {
        (Some(_), _) => app.sessions.adopt(setup, how, caller.name).await?,
        (None, Adoption::IfClosed) => match request_id {
            Some(request) => (app.sessions.create_once(request, setup).await?, true),
            None => (app.sessions.create(setup).await?, true),
        },
        (None, _) => {
            return Err(Code::Invalid
                .because(phrase!(only_for_adopting, "`fork` and `closed` are for adopting. Give `adopt` too.")));
        }
    };
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, get(app, Id(id)).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageBefore {
    pub(super) before: Option<u64>,
    pub(super) limit: Option<usize>,
}

#[utoipa::path(get, path = "/v1/sessions", params(PageBefore, SessionFilter), responses((status = 200, body = SessionList)))]
pub async fn list(
    app: State,
    caller: Caller,
    Query(page): Query<PageBefore>,
    Query(which): Query<SessionFilter>,
) -> ApiResult<Json<SessionList>> {
    let (before, limit) = (page.before.unwrap_or(Seq::MAX), page_size(page.limit, 50)?);
    let which = SessionFilter { holder: caller.holder().map(Into::into), ..which };
    Ok(Json(app.store.read(move |db| sessions::list(db, before, limit, &which)).await?))
}

#[utoipa::path(get, path = "/v1/sessions/{id}", params(("id" = String, Path)), responses((status = 200, body = Session)))]
pub async fn get(app: State, Id(id): Id) -> ApiResult<Json<Session>> {
    let missing = no_such_session(&id);
    app.store.read(move |db| sessions::get(db, &id)).await?.map(Json).ok_or(missing)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Deletion {
    worktree: Option<WorktreeChoice>,
}

#[utoipa::path(delete, path = "/v1/sessions/{id}", params(("id" = String, Path), Deletion), responses((status = 204)))]
pub async fn delete(app: State, Id(id): Id, caller: Caller, Query(how): Query<Deletion>) -> ApiResult<StatusCode> {
    app.sessions.removal.delete(id, how.worktree, caller.name).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SeenTurn {
    /// The session's `turn` as the user saw it, or empty if it had none. No other turn is then cancelled.
    turn: Option<String>,
}

#[utoipa::path(post, path = "/v1/sessions/{id}/cancel", params(("id" = String, Path), SeenTurn), responses((status = 202)))]
pub async fn cancel(app: State, Id(id): Id, caller: Caller, Query(seen): Query<SeenTurn>) -> ApiResult<StatusCode> {
    let request = match seen.turn {
        Some(turn) => Request::CancelTurn { turn, by: caller.name },
        None => Request::Cancel { by: caller.name },
    };
    pass_on(&app, &id, request).await
}

#[utoipa::path(post, path = "/v1/sessions/{id}/continue", params(("id" = String, Path)), responses((status = 202)))]
pub async fn release(app: State, Id(id): Id) -> ApiResult<StatusCode> {
    pass_on(&app, &id, Request::Continue).await
}

#[utoipa::path(post, path = "/v1/sessions/{id}/stop", params(("id" = String, Path)), responses((status = 202)))]
pub async fn stop(app: State, Id(id): Id, caller: Caller) -> ApiResult<StatusCode> {
    pass_on(&app, &id, Request::Stop { by: caller.name }).await
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/tasks/{taskId}/stop", params(("id" = String, Path), ("taskId" = String, Path)),
    responses((status = 202))
)]
pub async fn stop_task(app: State, Ids(session, id): Ids) -> ApiResult<StatusCode> {
    pass_on(&app, &session, Request::StopTask { id }).await
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OptionChoice {
    pub id: String,
    pub value: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/options", params(("id" = String, Path)),
    request_body = OptionChoice, responses((status = 202))
)]
pub async fn choose(app: State, Id(session): Id, Body(choice): Body<OptionChoice>) -> ApiResult<StatusCode> {
    pass_on(&app, &session, Request::Choose { id: choice.id, value: choice.value }).await
}

#[derive(Deserialize, ToSchema)]
pub struct Successor {
    agent: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/handover", params(("id" = String, Path)),
    request_body = Successor, responses((status = 200, body = Session))
)]
pub async fn hand_over(
    app: State,
    Id(id): Id,
    caller: Caller,
    Body(next): Body<Successor>,
) -> ApiResult<Json<Session>> {
    app.sessions.hand_over(id.clone(), next.agent, caller.name).await?;
    get(app, Id(id)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Released {
    /// The shell line that resumes the conversation in the agent's own terminal.
    #[schema(required)]
    pub command: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/release", params(("id" = String, Path)), responses((status = 200, body = Released))
)]
pub async fn hand_back(app: State, Id(id): Id, caller: Caller) -> ApiResult<Json<Released>> {
    Ok(Json(Released { command: app.sessions.hand_back(id, caller.name).await? }))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TraceList {
    pub lines: Vec<TraceLine>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/trace", params(("id" = String, Path)), responses((status = 200, body = TraceList))
)]
pub async fn trace(app: State, Id(id): Id) -> ApiResult<Json<TraceList>> {
    super::events::check_session(&app, &id).await?;
    Ok(Json(TraceList { lines: app.sessions.runs.trace(&id).await? }))
}

async fn pass_on(app: &App, session: &str, request: Request) -> ApiResult<StatusCode> {
    app.sessions.request(session, request).await.map(|()| StatusCode::ACCEPTED)
}
