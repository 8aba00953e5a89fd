//! The routes behind `longleash acp`. They need the owner's token, because an MCP server is a command to run.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::agents::run_briefly;
use super::extract::{Body, Id, Query};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::agent::{RunPurpose, RunReport, SessionServers};
use crate::base::limits::MIB;
use crate::base::refusal::Code;
use crate::model::event::{Abilities, Face, StartedBy};
use crate::session::SessionSetup;
use crate::store::sessions::{self, Session};

#[utoipa::path(
    get, path = "/v1/stdio/agents/{id}", params(("id" = String, Path)), responses((status = 200, body = Abilities))
)]
pub async fn abilities(app: State, Id(agent): Id) -> ApiResult<Json<Abilities>> {
    let wanted = agent.clone();
    if let Some(known) = app.store.read(move |db| sessions::abilities(db, &wanted)).await? {
        return Ok(Json(known));
    }
    let reports = run_briefly(&app, &agent, RunPurpose::Greet).await?;
    let advertised = reports.into_iter().find_map(|report| match report {
        RunReport::Greeted(answer) => Deserialize::deserialize(&answer["agentCapabilities"]).ok(),
        _ => None,
    });
    Ok(Json(advertised.as_ref().map(Abilities::of).unwrap_or_default()))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EditorSession {
    pub agent: String,
    pub cwd: String,
    #[serde(flatten)]
    pub servers: ServerList,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ServerList {
    pub mcp_servers: Vec<Value>,
}

impl ServerList {
    fn check(self) -> ApiResult<SessionServers> {
        SessionServers::new(self.mcp_servers).map_err(|problem| Code::Invalid.because(problem))
    }
}

#[utoipa::path(
    post, path = "/v1/stdio/sessions", operation_id = "create_for_editor", request_body = EditorSession,
    responses((status = 200, body = Session))
)]
pub async fn create(
    app: State,
    caller: Caller,
    Body(EditorSession { agent, cwd, servers }): Body<EditorSession, MIB>,
) -> ApiResult<Json<Session>> {
    let started_by = Some(StartedBy { face: Face::Editor, name: caller.name, parent: None, depth: 0 });
    // ACP requires the agent to work in the editor's folder, so it may not move up to the repository's root.
    let opening = SessionSetup {
        agent,
        within: Some(cwd.clone()),
        cwd,
        started_by,
        servers: servers.check()?,
        ..SessionSetup::default()
    };
    let id = app.sessions.create(opening).await?;
    super::sessions::get(app, Id(id)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Repetition {
    /// True if the editor has given these servers before, so that an agent that outlived the last daemon has them.
    again: Option<bool>,
}

#[utoipa::path(
    post, path = "/v1/stdio/sessions/{id}/servers", params(("id" = String, Path), Repetition), request_body = ServerList,
    responses((status = 204))
)]
pub async fn hand_servers(
    app: State,
    Id(id): Id,
    Query(how): Query<Repetition>,
    Body(servers): Body<ServerList, MIB>,
) -> ApiResult<StatusCode> {
    app.sessions
        .set_editor_servers(&id, servers.check()?, how.again == Some(true))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
