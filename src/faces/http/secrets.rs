//! Listing, setting and removing secrets. No route returns a secret's value.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, App, State};
use crate::base::phrase::{ToPhrase, phrase};
use crate::base::refusal::{Code, Refusal, blocking};
use crate::config::{AgentId, ConfiguredAgent, SecretLocation, Secrets, ServerName, Settings};
use crate::mcp::servers::editing::{redirects_keys, secrets_in};
use crate::mcp::servers::values_of;
use crate::model::event::Fact;
use crate::store::failed_checks::{self, Checked};
use crate::store::{MustSurvive, secret_changes};

/// Room for the largest secret, even if JSON escapes every character of it.
const BODY_BYTES: usize = 8 * Secrets::MAX_BYTES;

#[derive(Serialize, ToSchema)]
pub struct SecretList {
    secrets: Vec<ListedSecret>,
}

#[derive(Serialize, ToSchema)]
pub struct ListedSecret {
    name: String,
    /// Null for a secret that the settings name, but that has not been set.
    #[schema(required)]
    location: Option<SecretLocation>,
    /// The agents that are given it.
    agents: Vec<String>,
    /// The MCP servers that are given it.
    servers: Vec<String>,
}

#[utoipa::path(get, path = "/v1/secrets", responses((status = 200, body = SecretList)))]
pub async fn list_secrets(app: State) -> ApiResult<Json<SecretList>> {
    let (settings, stored) = (app.config.current(), with_secrets(&app, |secrets| secrets.list()).await?);
    let of_agents = settings.agents.values().flat_map(|ConfiguredAgent(agent)| agent.env.values());
    let mut names = secrets_in(of_agents.chain(settings.mcp.values().flat_map(|server| values_of(server))));
    names.extend(stored.keys().cloned());
    let listed = |name: String| ListedSecret {
        location: stored.get(&name).copied(),
        agents: agents_given(&settings, &name).map(|(id, _)| id.0.clone()).collect(),
        servers: servers_given(&settings, &name).map(|name| name.0.clone()).collect(),
        name,
    };
    Ok(Json(SecretList { secrets: names.into_iter().filter(|it| !is_reserved(&settings, it)).map(listed).collect() }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretValue {
    /// Any type is read, so that no error about a wrong one quotes the value.
    #[schema(value_type = String)]
    value: serde_json::Value,
}

#[utoipa::path(
    put, path = "/v1/secrets/{name}", params(("name" = String, Path)), request_body = SecretValue,
    responses((status = 204))
)]
pub async fn set_secret(app: State, Id(name): Id, Body(new): Body<SecretValue, BODY_BYTES>) -> ApiResult<StatusCode> {
    check_not_reserved(&app, &name)?;
    check_no_address(&app.config.current(), &name)?;
    if !Secrets::is_name(&name) {
        return Err(Code::Invalid
            .because(phrase!(bad_secret_name, "A secret's name has up to 64 letters, digits, `-`, `_` and `.`.")));
    }
    let fits = |value: &&str| (1..=Secrets::MAX_BYTES).contains(&value.len()) && !value.contains('\0');
    let Some(value) = new.value.as_str().filter(fits).map(String::from) else {
        let most = Secrets::MAX_BYTES >> 10;
        return Err(Code::Invalid.because(phrase!(
            bad_secret,
            "A secret is text of up to {most} KiB, not empty and with no NUL.",
            most
        )));
    };
    let secret = name.clone();
    with_secrets(&app, move |secrets| secrets.set(&secret, value)).await?;
    apply(&app, &name).await
}

#[utoipa::path(delete, path = "/v1/secrets/{name}", params(("name" = String, Path)), responses((status = 204)))]
pub async fn remove_secret(app: State, Id(name): Id) -> ApiResult<StatusCode> {
    check_not_reserved(&app, &name)?;
    if !with_secrets(&app, |secrets| secrets.list()).await?.contains_key(&name) {
        return Err(Code::NotFound.because(phrase!(
            no_such_secret,
            "There is no secret {name:?}. `longleash secret list` lists them.",
            name
        )));
    }
    let secret = name.clone();
    with_secrets(&app, move |secrets| secrets.remove(&secret)).await?;
    apply(&app, &name).await
}

/// For `longleash secret`, which writes the secret itself.
#[utoipa::path(post, path = "/v1/secrets/{name}/changed", params(("name" = String, Path)), responses((status = 204)))]
pub async fn secret_changed(app: State, Id(name): Id) -> ApiResult<StatusCode> {
    apply(&app, &name).await
}

/// A secret can be an address as well as a key, so whatever is given it counts as changed: it is announced, it loses
/// the mark of a failed check, and a server is connected anew.
async fn apply(app: &App, secret: &str) -> ApiResult<StatusCode> {
    let (settings, mut changed) = (app.config.current(), Vec::new());
    for (AgentId(id), ConfiguredAgent(agent)) in agents_given(&settings, secret) {
        changed
            .push((Checked::agent(id, agent), Fact::AgentAdded { agent: id.clone(), program: agent.command.clone() }));
    }
    for server @ ServerName(name) in servers_given(&settings, secret) {
        app.gateway.reconnect(name);
        let fact = Fact::ServerChanged { server: name.clone(), removed: false };
        changed.push((Checked::server(name, &*settings.mcp[server]), fact));
    }
    let writing = app.store.write(MustSurvive::Kill, move |batch| {
        changed.into_iter().try_for_each(|(checked, fact)| {
            failed_checks::record(batch, &checked, false)?;
            if let Fact::ServerChanged { server, .. } = &fact {
                secret_changes::record(batch, server)?;
            }
            batch.log(None, fact)
        })
    });
    writing.await?;
    app.sessions.reconsider().await;
    Ok(StatusCode::NO_CONTENT)
}

fn agents_given<'a>(settings: &'a Settings, secret: &str) -> impl Iterator<Item = (&'a AgentId, &'a ConfiguredAgent)> {
    settings.agents.iter().filter(move |(_, ConfiguredAgent(agent))| secrets_in(agent.env.values()).contains(secret))
}

fn servers_given<'a>(settings: &'a Settings, secret: &str) -> impl Iterator<Item = &'a ServerName> {
    let given = settings.mcp.iter().filter(move |(_, server)| secrets_in(values_of(server)).contains(secret));
    given.map(|(name, _)| name)
}

/// A sign-in is Longleash's own to write. And whoever could change the webhook's secrets could silence the
/// announcements of what they do.
fn is_reserved(settings: &Settings, secret: &str) -> bool {
    let of_webhook = settings.webhook.iter().flat_map(|webhook| [&webhook.url].into_iter().chain(&webhook.token));
    Secrets::is_sign_in(secret) || secrets_in(of_webhook.chain(&settings.relay.invitation)).contains(secret)
}

/// Setting a secret that gives a server's host would send the server's other keys there, with no confirmation.
fn check_no_address(settings: &Settings, secret: &str) -> Result<(), Refusal> {
    let Some((ServerName(server), _)) = settings.mcp.iter().find(|(_, server)| redirects_keys(server, secret)) else {
        return Ok(());
    };
    Err(Code::Forbidden.because(phrase!(
        secret_is_address,
        "That secret is the address to which {server:?} sends its keys. Edit that server's URL instead.",
        server
    )))
}

fn check_not_reserved(app: &App, secret: &str) -> Result<(), Refusal> {
    match is_reserved(&app.config.current(), secret) {
        true => Err(Code::Forbidden.because(phrase!(
            secret_is_reserved,
            "That secret belongs to a sign-in, the webhook or the relay. Use `longleash secret` on the computer."
        ))),
        false => Ok(()),
    }
}

async fn with_secrets<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(Secrets) -> anyhow::Result<T> + Send + 'static,
) -> ApiResult<T> {
    let secrets = app.sessions.agents.launcher.secrets.clone();
    blocking(move || work(secrets).map_err(|error| Code::Conflict.because(error.to_phrase()))).await
}
