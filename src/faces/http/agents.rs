//! Describing the agents, and the routes that start one only briefly: to examine it, or to list its own sessions.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, App, State};
use crate::agent::elsewhere::Openness;
use crate::agent::{Run, RunPurpose, RunReport, RunSpec};
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::base::text::headline;
use crate::doctor::{self, Diagnosis, DoctorTarget};
use crate::mcp::servers::editing::masked_line;
use crate::model::event::Status;
use crate::session::agents::{Agent, Agents, default_folder};
use crate::store::failed_checks::{self, Checked};
use crate::store::{MustSurvive, Store, sessions};

/// The agents, each with its command, and with whether it failed its last check if there is a `store` to tell.
pub async fn described(agents: &Agents, store: Option<&Store>) -> ApiResult<Vec<Agent>> {
    let mut all = agents.list().await;
    for agent in &mut all {
        let Some(settings) = agents.settings(&agent.id) else { continue };
        if let Some(store) = store {
            let checked = Checked::agent(&agent.id, &settings);
            agent.failed_check = store.read_inline(|db| failed_checks::has_failed(db, &checked))?;
        }
        let running = agents.launcher.fallback(&settings).await.unwrap_or(settings);
        agent.command = (!agent.demo).then(|| masked_line(&running));
    }
    Ok(all)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Examination {
    /// Only for `POST /v1/doctor`: a program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// The folder to start the agent in. By default, it is the user's home.
    pub cwd: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/agents/{id}/doctor", params(("id" = String, Path)),
    request_body = Examination, responses((status = 200, body = Diagnosis))
)]
pub async fn examine_agent(app: State, Id(id): Id, Body(asked): Body<Examination>) -> ApiResult<Json<Diagnosis>> {
    asked.cwd.iter().try_for_each(|cwd| app.sessions.folders.check_unfenced(cwd))?;
    let _permit = app.brief_runs.acquire().await;
    let checked = Checked::agent(&id, &app.sessions.agents.settings(&id));
    let diagnosis = doctor::examine(&app.gateway.connector, DoctorTarget::Agent(id), asked.cwd).await?;
    if let Some(has_failed) = diagnosis.has_agent_failed() {
        record_check(&app, checked, has_failed).await;
    }
    Ok(Json(diagnosis))
}

/// The user still gets a check's result if it can't be stored, as they may be checking because the disk is full.
pub(super) async fn record_check(app: &App, checked: Checked, has_failed: bool) {
    let _ = app.store.write(MustSurvive::Kill, move |batch| failed_checks::record(batch, &checked, has_failed)).await;
}

#[utoipa::path(post, path = "/v1/doctor", request_body = Examination, responses((status = 200, body = Diagnosis)))]
pub async fn examine_command(app: State, Body(asked): Body<Examination>) -> ApiResult<Json<Diagnosis>> {
    asked.cwd.iter().try_for_each(|cwd| app.sessions.folders.check_unfenced(cwd))?;
    let _permit = app.brief_runs.acquire().await;
    doctor::examine(&app.gateway.connector, DoctorTarget::Command(asked.command), asked.cwd).await.map(Json)
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnSession {
    /// The agent's own id for the session.
    pub id: String,
    pub cwd: String,
    #[schema(required)]
    pub title: Option<String>,
    #[schema(required)]
    pub updated_at: Option<String>,
    /// The id of the Longleash session that continues this one, if there is any.
    #[schema(required)]
    pub session: Option<String>,
    pub openness: Openness,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OwnSessionList {
    pub sessions: Vec<OwnSession>,
}

#[utoipa::path(
    get, path = "/v1/agents/{id}/sessions", params(("id" = String, Path)),
    responses((status = 200, body = OwnSessionList))
)]
pub async fn own_sessions(app: State, Id(agent): Id) -> ApiResult<Json<OwnSessionList>> {
    let reports = run_briefly(&app, &agent, RunPurpose::ListSessions).await?;
    let listed =
        reports.into_iter().find_map(|report| if let RunReport::Listed(all) = report { Some(all) } else { None });
    let Some(listed) = listed else {
        return Err(Code::Invalid.because(phrase!(
            agent_cant_list,
            "Agent \"{agent}\" can't list its own sessions.",
            agent
        )));
    };
    let elsewhere = app.sessions.survey_elsewhere(&agent, &default_folder()).await?;
    let known = app.store.read(move |db| {
        let own = |listed: agent_client_protocol_schema::v1::SessionInfo| {
            let (id, cwd) = (listed.session_id.to_string(), listed.cwd.to_string_lossy().into_owned());
            let ours = sessions::having(db, &id)?;
            // The lock or the record of an agent that we run says nothing of other programs.
            let is_awake = ours.as_ref().is_some_and(|it| !matches!(it.status, Status::Asleep | Status::Failed));
            Ok(OwnSession {
                session: ours.map(|it| it.id),
                openness: if is_awake { Openness::Closed } else { elsewhere.find(&id, &cwd).openness },
                id,
                cwd,
                title: listed.title.as_deref().and_then(headline),
                updated_at: listed.updated_at,
            })
        };
        listed.into_iter().map(own).collect()
    });
    Ok(Json(OwnSessionList { sessions: known.await? }))
}

pub(super) async fn run_briefly(app: &App, agent: &str, purpose: RunPurpose) -> ApiResult<Vec<RunReport>> {
    let _permit = app.brief_runs.acquire().await;
    let spec = RunSpec { purpose, ..app.sessions.agents.spec(agent, &default_folder()).await? };
    Run::to_end(spec).await.map_err(|failure| Code::Invalid.because(failure.message))
}
