//! Changing the list of MCP servers.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, App, State};
use crate::base::paths::expand_home;
use crate::base::phrase::{ToPhrase, phrase};
use crate::base::refusal::{Code, Refusal, blocking};
use crate::config::{Action, EnvValue, ServerName, ServerSettings, ToolPattern};
use crate::mcp::servers::editing::Redacted;
use crate::mcp::servers::{self, Candidate, Catalog, Imported, Transport};
use crate::session::agents::{default_folder, real_folder};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewServer {
    name: String,
    /// An http(s) URL; or a program and its arguments, quoted as for a shell. No shell runs it.
    target: String,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    agents: Vec<String>,
    #[serde(default)]
    projects: Vec<String>,
    #[serde(default)]
    shared: bool,
    /// Runs a local server in each session's folder. A project's files could then run instead, with the server's keys.
    #[serde(default)]
    in_session_folder: bool,
    /// What the gate does with the tools that each pattern matches.
    #[serde(default)]
    tools: BTreeMap<String, Action>,
    /// 0 means no limit.
    #[serde(default)]
    calls_per_minute: u32,
    /// The `id` of the preview that the user agreed to. A local server needs it, and so does one that names a secret.
    confirmed: Option<String>,
}

#[utoipa::path(post, path = "/v1/mcp/preview", request_body = NewServer, responses((status = 200, body = Candidate)))]
pub async fn preview_server(app: State, Body(new): Body<NewServer>) -> ApiResult<Json<Candidate>> {
    let (name, server) = new.settings(&app).await?;
    with_catalog(&app, move |catalog| Ok(Json(catalog.offer(&name, server)?.shown))).await
}

#[utoipa::path(post, path = "/v1/mcp/servers", request_body = NewServer, responses((status = 201, body = Candidate)))]
pub async fn add_server(app: State, Body(new): Body<NewServer>) -> ApiResult<(StatusCode, Json<Candidate>)> {
    let (name, server) = new.settings(&app).await?;
    let added = with_catalog(&app, move |catalog| {
        let names_a_secret = servers::values_of(&server).any(|value| !matches!(value, EnvValue::Text(_)));
        let offer = catalog.offer(&name, server)?;
        if new
            .confirmed
            .map_or(names_a_secret || offer.shown.transport == Some(Transport::Stdio), |id| id != offer.shown.id)
        {
            bail!(Code::Invalid.because(phrase!(
                preview_first,
                "Show the user this server's preview first, and send its `id` as `confirmed`."
            )));
        }
        catalog.add(&offer).map(|()| offer.shown)
    });
    Ok((StatusCode::CREATED, Json(added.await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// A project folder whose settings files are searched for servers too.
    cwd: Option<String>,
    /// The ids of the candidates to add. With none, nothing changes.
    #[serde(default)]
    take: Vec<String>,
}

#[utoipa::path(post, path = "/v1/mcp/import", request_body = Import, responses((status = 200, body = Imported)))]
pub async fn import_servers(app: State, Body(Import { cwd, take }): Body<Import>) -> ApiResult<Json<Imported>> {
    let project = cwd.as_deref().map(folder).transpose()?;
    let own_url = app.remote.local_address().url;
    with_catalog(&app, move |catalog| {
        let offers = catalog.import(None, project.as_deref().map(Path::new), Some(&own_url))?;
        ensure!(
            take.iter().all(|id| offers.iter().any(|offer| offer.shown.id == *id)),
            phrase!(
                import_changed,
                "A server has changed since it was shown, so nothing was added. Look at the list again."
            )
        );
        Ok(Json(catalog.take(offers, |candidate| take.contains(&candidate.id))))
    })
    .await
}

#[utoipa::path(delete, path = "/v1/mcp/servers/{name}", params(("name" = String, Path)), responses((status = 204)))]
pub async fn remove_server(app: State, Id(name): Id) -> ApiResult<StatusCode> {
    let server = ServerName(name.clone());
    with_catalog(&app, move |catalog| catalog.remove(&server)).await?;
    // This also ends a sign-in that is still under way.
    app.dialer.log_out(&name).await.map(|()| StatusCode::NO_CONTENT)
}

impl NewServer {
    async fn settings(&self, app: &App) -> ApiResult<(ServerName, ServerSettings)> {
        let name = self.name.trim().parse().map_err(|problem| Code::Invalid.because(problem))?;
        check_agents(app, &self.agents).await?;
        let (shown, none) = (Redacted::nothing(), BTreeMap::new());
        let server = ServerSettings {
            env: shown.restore_all(&self.env, &none).map_err(refusal)?,
            headers: shown.restore_all(&self.headers, &none).map_err(refusal)?,
            agents: self.agents.clone(),
            projects: self.projects.iter().map(|project| folder(project)).collect::<ApiResult<_>>()?,
            cwd: self.in_session_folder.then(|| ".".into()),
            shared: self.shared,
            tools: tool_rules(&self.tools)?,
            calls_per_minute: NonZeroU32::new(self.calls_per_minute),
            ..ServerSettings::default()
        };
        Ok((name, servers::reached_at(&self.target, &base_folder(None)?, &shown, server).map_err(refusal)?))
    }
}

pub(super) async fn check_agents(app: &App, agents: &[String]) -> ApiResult<()> {
    match agents.iter().find(|agent| app.sessions.agents.settings(agent).is_none()) {
        Some(agent) => Err(app.sessions.agents.unknown(agent).await),
        None => Ok(()),
    }
}

pub(super) fn tool_rules(typed: &BTreeMap<String, Action>) -> ApiResult<BTreeMap<ToolPattern, Action>> {
    let rule = |(pattern, action): (&String, &Action)| Ok((ToolPattern::try_from(pattern.clone())?, *action));
    typed.iter().map(rule).collect::<Result<_, _>>().map_err(|problem| Code::Invalid.because(problem))
}

/// Where a relative path in a typed command starts. A phone has no current folder, so by default it is the home.
pub(super) fn base_folder(given: Option<&str>) -> ApiResult<PathBuf> {
    given.map_or_else(|| Ok(default_folder()), folder).map(PathBuf::from)
}

pub(super) fn unconfirmed() -> Refusal {
    Code::Conflict.because(phrase!(
        change_not_confirmed,
        "This is not the change that was confirmed. Review it first, and confirm what is shown."
    ))
}

fn refusal(error: anyhow::Error) -> Refusal {
    error.downcast::<Refusal>().unwrap_or_else(|error| Code::Conflict.because(error.to_phrase()))
}

pub(super) fn folder(path: &str) -> ApiResult<String> {
    real_folder(&expand_home(path).to_string_lossy())
}

/// Runs `work` on the list of servers. Afterwards devices are told of every change, even if `work` failed halfway.
pub(super) async fn with_catalog<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(Catalog) -> anyhow::Result<T> + Send + 'static,
) -> ApiResult<T> {
    let catalog = Catalog::new(&app.config, app.sessions.agents.launcher.secrets.clone());
    // Old tokens are revoked first too, as `work` may reuse the name of a server that was just removed by hand.
    app.access.revoke_for_removed_servers(&app.config).await?;
    let outcome = blocking(move || work(catalog).map_err(refusal)).await;
    app.access.revoke_for_removed_servers(&app.config).await?;
    app.sessions.rules.announce_edits().await?;
    outcome
}
