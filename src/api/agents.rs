//! Asking an agent about itself. Each of these starts it, and ends it again.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{Answer, State};
use crate::agent::{Errand, Report, Run, Spec};
use crate::doctor::{self, Diagnosis, Patient};
use crate::refusal::Code;
use crate::session::agents::default_folder;
use crate::store::sessions;
use crate::text::headline;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Examination {
    /// Only for `POST /v1/doctor`: a program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// By default, the user's home.
    pub cwd: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/agents/{id}/doctor", params(("id" = String, Path)),
    request_body = Examination, responses((status = 200, body = Diagnosis))
)]
pub async fn examine_agent(app: State, Id(id): Id, Body(asked): Body<Examination>) -> Answer<Json<Diagnosis>> {
    let _turn = app.errands.acquire().await;
    doctor::examine(&app.sessions.agents, Patient::Agent(id), asked.cwd).await.map(Json)
}

#[utoipa::path(post, path = "/v1/doctor", request_body = Examination, responses((status = 200, body = Diagnosis)))]
pub async fn examine_command(app: State, Body(asked): Body<Examination>) -> Answer<Json<Diagnosis>> {
    let _turn = app.errands.acquire().await;
    doctor::examine(&app.sessions.agents, Patient::Command(asked.command), asked.cwd).await.map(Json)
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnSession {
    /// The agent's id for it.
    pub id: String,
    pub cwd: String,
    #[schema(required)]
    pub title: Option<String>,
    #[schema(required)]
    pub updated_at: Option<String>,
    /// Our session, if we have this one already.
    #[schema(required)]
    pub session: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OwnSessionList {
    pub sessions: Vec<OwnSession>,
}

#[utoipa::path(
    get, path = "/v1/agents/{id}/sessions", params(("id" = String, Path)),
    responses((status = 200, body = OwnSessionList))
)]
pub async fn own_sessions(app: State, Id(agent): Id) -> Answer<Json<OwnSessionList>> {
    let _turn = app.errands.acquire().await;
    let spec = Spec { errand: Errand::ListSessions, ..app.sessions.agents.spec(&agent, &default_folder()).await? };
    let reports = Run::to_end(spec).await.map_err(|failure| Code::Invalid.because(failure.message))?;
    let listed = reports.into_iter().find_map(|report| if let Report::Listed(all) = report { Some(all) } else { None });
    let Some(listed) = listed else {
        let hint = app.sessions.agents.list().await.into_iter().find(|it| it.id == agent).and_then(|it| it.hint);
        let message = format!("Agent \"{agent}\" can't list its own sessions. {}", hint.unwrap_or_default());
        return Err(Code::Invalid.because(message.trim_end()));
    };
    let known = app.store.read(move |db| {
        let own = |listed: agent_client_protocol_schema::v1::SessionInfo| {
            let id = listed.session_id.to_string();
            Ok(OwnSession {
                session: sessions::continuing(db, &id)?,
                id,
                cwd: listed.cwd.to_string_lossy().into_owned(),
                title: listed.title.as_deref().and_then(headline),
                updated_at: listed.updated_at,
            })
        };
        listed.into_iter().map(own).collect()
    });
    Ok(Json(OwnSessionList { sessions: known.await? }))
}
