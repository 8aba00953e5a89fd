//! Reading and changing the rules, and reading the audit of what they decided.

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::events::{EventList, as_stored, check_session};
use super::extract::{Body, Id, Query, page_size};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::config::Rule;
use crate::model::event::Seq;
use crate::session::rules::{ListedRule, PolicyView};
use crate::store::audit::{self, AuditPage};
use crate::store::rules;

#[utoipa::path(get, path = "/v1/policy", responses((status = 200, body = PolicyView)))]
pub async fn view(app: State) -> ApiResult<Json<PolicyView>> {
    Ok(Json(app.sessions.rules.view().await?))
}

#[utoipa::path(post, path = "/v1/policy/rules", request_body = Rule, responses((status = 201, body = ListedRule)))]
pub async fn add_rule(app: State, caller: Caller, Body(rule): Body<Rule>) -> ApiResult<(StatusCode, Json<ListedRule>)> {
    if let Some(agent) = rule.agent.as_deref().filter(|agent| app.sessions.agents.settings(agent).is_none()) {
        return Err(app.sessions.agents.unknown(agent).await);
    }
    Ok((StatusCode::CREATED, Json(app.sessions.rules.add(rule, &caller.name).await?)))
}

#[utoipa::path(delete, path = "/v1/policy/rules/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub async fn remove_rule(app: State, Id(id): Id, caller: Caller) -> ApiResult<StatusCode> {
    app.sessions.rules.remove(&id, &caller.name).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    session: Option<String>,
    /// If true, lists only the risky calls through the gateway.
    risky: Option<bool>,
    before: Option<u64>,
    limit: Option<usize>,
}

#[utoipa::path(get, path = "/v1/audit", params(AuditQuery), responses((status = 200, body = AuditPage)))]
pub async fn audit_page(app: State, Query(query): Query<AuditQuery>) -> ApiResult<Json<AuditPage>> {
    let (before, limit) = (query.before.unwrap_or(Seq::MAX), page_size(query.limit, 100)?);
    if let Some(session) = &query.session {
        check_session(&app, session).await?;
    }
    Ok(Json(
        app.store
            .read(move |db| audit::page(db, query.session.as_deref(), query.risky == Some(true), before, limit))
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AnnouncementQuery {
    after: Option<u64>,
}

#[utoipa::path(get, path = "/v1/announcements", params(AnnouncementQuery), responses((status = 200, body = EventList)))]
pub async fn announcements(app: State, Query(since): Query<AnnouncementQuery>) -> ApiResult<Json<EventList>> {
    app.sessions.rules.announce_edits().await?;
    let events = app.store.read(move |db| as_stored(rules::announcements(db, since.after.unwrap_or(0))?)).await?;
    Ok(Json(EventList { events }))
}
