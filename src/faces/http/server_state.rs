//! The state of each listed MCP server, checking one, and accepting a tool that has changed.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::agents::record_check;
use super::extract::{Body, Id, Query};
use super::{ApiResult, State};
use crate::base::phrase::{ToPhrase, Wording, phrase};
use crate::base::refusal::Code;
use crate::config::{Action, ServerName};
use crate::doctor::CheckStatus;
use crate::doctor::servers::{self, ServerCheck};
use crate::mcp::servers::Transport;
use crate::store::MustSurvive;
use crate::store::failed_checks::{self, Checked};
use crate::store::tools::{self, ChangedTool};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct McpServerList {
    pub servers: Vec<McpServer>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpServer {
    pub name: String,
    pub transport: Transport,
    /// The server's whole command line or URL. A secret appears as its name, never its value.
    pub target: String,
    pub agents: Vec<String>,
    pub projects: Vec<String>,
    pub shared: bool,
    pub tools: BTreeMap<String, Action>,
    /// How many of the server's processes or connections are up.
    pub running: usize,
    pub signed_in: bool,
    /// What is wrong with the server's settings, if anything.
    #[schema(required)]
    pub problem: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem_wording: Option<Wording>,
    /// Whether it failed its last check, and has not been changed since.
    #[serde(default)]
    pub failed_check: bool,
    pub changed: Vec<ChangedTool>,
}

#[utoipa::path(get, path = "/v1/mcp/servers", responses((status = 200, body = McpServerList)))]
pub async fn list_servers(app: State) -> ApiResult<Json<McpServerList>> {
    let mut servers = Vec::new();
    for (ServerName(name), settings) in &app.config.current().mcp {
        servers.push(McpServer {
            name: name.clone(),
            transport: if settings.url.is_some() { Transport::Http } else { Transport::Stdio },
            target: settings.target(),
            agents: settings.agents.clone(),
            projects: settings.projects.clone(),
            shared: settings.shared,
            tools: settings.tools.iter().map(|(pattern, action)| (pattern.as_str().into(), *action)).collect(),
            running: app.gateway.running(name),
            signed_in: app.dialer.is_signed_in(name, settings),
            problem: settings.reach().err().map(|fault| fault.to_string()),
            problem_wording: settings.reach().err().and_then(|fault| fault.to_phrase().wording()),
            failed_check: app
                .store
                .read_inline(|db| failed_checks::has_failed(db, &Checked::server(name, &**settings)))?,
            changed: app.store.read_inline(|db| tools::changed(db, name))?,
        });
    }
    Ok(Json(McpServerList { servers }))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CheckQuery {
    /// The folder of a project, whose rules then count too.
    cwd: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/mcp/servers/{name}/check", params(("name" = String, Path), CheckQuery),
    responses((status = 200, body = ServerCheck))
)]
pub async fn check_server(app: State, Id(name): Id, Query(query): Query<CheckQuery>) -> ApiResult<Json<ServerCheck>> {
    let settings = app.gateway.settings(&name)?;
    let scope = servers::RuleScope { agent: "", folder: query.cwd.as_deref().unwrap_or("/").as_ref() };
    let checked = Checked::server(&name, &*settings);
    let check = servers::examine(&app.gateway.connector, &name, settings, None, scope).await;
    record_check(&app, checked, check.status == CheckStatus::Fail && !check.needs_sign_in).await;
    Ok(Json(check))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Acceptance {
    pub tool: String,
    /// The fingerprint of the version of the tool that the user was shown.
    pub fingerprint: String,
}

#[utoipa::path(
    post, path = "/v1/mcp/servers/{name}/accept", params(("name" = String, Path)), request_body = Acceptance,
    responses((status = 204))
)]
pub async fn accept_tool(app: State, Id(name): Id, Body(shown): Body<Acceptance>) -> ApiResult<StatusCode> {
    app.gateway.settings(&name)?;
    let changed = app.store.read_inline(|db| tools::changed(db, &name))?;
    let same = changed.into_iter().find(|it| it.tool == shown.tool && it.fingerprint == shown.fingerprint);
    let same = same.ok_or_else(|| {
        Code::Conflict
            .because(phrase!(no_such_tool_change, "That is not a change that waits. Look at the server again."))
    })?;
    let server = name.clone();
    app.store
        .write(MustSurvive::PowerCut, move |batch| tools::accept(batch, &server, &same.tool, &same.change.after))
        .await?;
    app.gateway.announce_tools(&name);
    Ok(StatusCode::NO_CONTENT)
}
