//! Changing a listed MCP server: how it is reached, who gets it, and the rules for its tools.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use anyhow::bail;
use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::servers::{base_folder, check_agents, folder, tool_rules, unconfirmed, with_catalog};
use super::{ApiResult, State};
use crate::config::{Action, ServerName, ServerSettings};
use crate::mcp::servers::editing::{Redacted, secrets_in, shown_values};
use crate::mcp::servers::{self, Candidate};

/// What can be edited of a server. Each key is shown as `<secret NAME>`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerForm {
    pub target: String,
    pub env: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub agents: Vec<String>,
    pub projects: Vec<String>,
    pub shared: bool,
    pub in_session_folder: bool,
    pub tools: BTreeMap<String, Action>,
    /// 0 means no limit.
    pub calls_per_minute: u32,
}

#[utoipa::path(
    get, path = "/v1/mcp/servers/{name}", params(("name" = String, Path)), responses((status = 200, body = ServerForm))
)]
pub async fn server_form(app: State, Id(name): Id) -> ApiResult<Json<ServerForm>> {
    with_catalog(&app, move |catalog| {
        let shown = catalog.redact(&name, catalog.server(&ServerName(name.clone()))?.clone())?.settings;
        Ok(Json(ServerForm {
            target: shown.target(),
            env: shown_values(&shown.env),
            headers: shown_values(&shown.headers),
            in_session_folder: is_in_session_folder(&shown),
            tools: shown.tools.iter().map(|(pattern, action)| (pattern.as_str().into(), *action)).collect(),
            calls_per_minute: shown.calls_per_minute.map_or(0, NonZeroU32::get),
            agents: shown.agents,
            projects: shown.projects,
            shared: shown.shared,
        }))
    })
    .await
}

/// A field that is left out stays as it is. A list or a map replaces the old one whole.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ServerChange {
    pub target: Option<String>,
    /// The folder from which a relative path in `target` starts. By default, it is the user's home.
    pub relative_to: Option<String>,
    pub env: Option<BTreeMap<String, String>>,
    pub headers: Option<BTreeMap<String, String>>,
    pub agents: Option<Vec<String>>,
    pub projects: Option<Vec<String>>,
    pub shared: Option<bool>,
    pub in_session_folder: Option<bool>,
    pub tools: Option<BTreeMap<String, Action>>,
    pub calls_per_minute: Option<u32>,
    pub dry_run: Option<bool>,
    /// The `confirmation` of the dry run that the user agreed to.
    pub confirmed: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedServer {
    pub server: Candidate,
    /// The secrets that a changed command, address or environment would be given.
    pub sent_secrets: Vec<String>,
    /// Set if the way to reach the server changes. Saving then needs it as `confirmed`.
    #[schema(required)]
    pub confirmation: Option<String>,
}

#[utoipa::path(
    patch, path = "/v1/mcp/servers/{name}", params(("name" = String, Path)), request_body = ServerChange,
    responses((status = 200, body = ChangedServer))
)]
pub async fn change_server(
    app: State,
    Id(name): Id,
    Body(change): Body<ServerChange>,
) -> ApiResult<Json<ChangedServer>> {
    // An agent that has been removed may stay in the list, as it can be added again.
    let listed = app.gateway.settings(&name)?;
    let added = Vec::from_iter(change.agents.iter().flatten().filter(|agent| !listed.agents.contains(agent)).cloned());
    check_agents(&app, &added).await?;
    let name = ServerName(name);
    with_catalog(&app, move |catalog| {
        let old = catalog.server(&name)?;
        let new = change.applied_to(old, &catalog.redact(&name.0, old.clone())?)?;
        let is_redirected = !old.is_reached_like(&new);
        let offer = catalog.offer_change(&name, new)?;
        let confirmation = is_redirected.then(|| offer.shown.id.clone());
        match change.dry_run {
            Some(true) => {}
            _ if confirmation.is_none() || confirmation == change.confirmed => catalog.change(&name, &offer)?,
            _ => bail!(unconfirmed()),
        }
        let sent_secrets = Vec::from_iter(secrets_in(offer.values().filter(|_| is_redirected)));
        Ok(Json(ChangedServer { server: offer.shown, sent_secrets, confirmation }))
    })
    .await
}

impl ServerChange {
    fn applied_to(&self, old: &ServerSettings, shown: &Redacted) -> anyhow::Result<ServerSettings> {
        let mut new = old.clone();
        if let Some(env) = &self.env {
            new.env = shown.restore_all(env, &old.env)?;
        }
        if let Some(headers) = &self.headers {
            new.headers = shown.restore_all(headers, &old.headers)?;
        }
        if let Some(wanted) = self.in_session_folder.filter(|wanted| *wanted != is_in_session_folder(old)) {
            new.cwd = wanted.then(|| ".".into());
        }
        new.shared = self.shared.unwrap_or(old.shared);
        if let Some(target) = self.target.as_ref().filter(|target| target.trim() != shown.settings.target()) {
            new = servers::reached_at(target, &base_folder(self.relative_to.as_deref())?, shown, new)?;
            // These can't be edited here, and would keep a server from working that is now of the other kind.
            match new.url {
                Some(_) => new.cwd = None,
                None => (new.oauth, new.allow_private) = (None, false),
            }
        }
        if let Some(projects) = &self.projects {
            let resolve = |path: &String| if old.projects.contains(path) { Ok(path.clone()) } else { folder(path) };
            new.projects = projects.iter().map(resolve).collect::<ApiResult<_>>()?;
        }
        if let Some(tools) = &self.tools {
            new.tools = tool_rules(tools)?;
        }
        new.agents = self.agents.clone().unwrap_or(new.agents);
        new.calls_per_minute = self.calls_per_minute.map_or(old.calls_per_minute, NonZeroU32::new);
        Ok(new)
    }
}

fn is_in_session_folder(server: &ServerSettings) -> bool {
    server.cwd.as_deref() == Some(".")
}
