//! The daemon itself: its status, its addresses, and stopping or restarting it.

use std::path::PathBuf;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::extract::Body;
use super::{ApiResult, App, Ending, State, assets};
use crate::base::phrase::{Phrase, ToPhrase, Wording, phrase};
use crate::base::refusal::Code;
use crate::config::TunnelKind;
use crate::model::event::Status;
use crate::network::{Address, RemoteSetup, TunnelState};
use crate::store::sessions::{self, Session};
use crate::store::{self, log};
use crate::watchers::awake::AwakeState;
use crate::{config, platform};

#[utoipa::path(get, path = "/health", security(()), responses((status = 200, body = Object)))]
pub async fn health() -> Json<Value> {
    Json(json!({"ok": true}))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DaemonInfo {
    pub version: String,
    /// An open app reloads when this changes.
    pub build: String,
    /// The id of the database. A cursor is valid only in the database that it came from.
    pub store: String,
    /// The `seq` of the newest event.
    pub seq: u64,
    pub pid: u32,
    pub computer: String,
    pub addresses: Vec<Address>,
    #[schema(required)]
    pub tunnel: Option<TunnelState>,
    #[schema(required)]
    pub config_error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_error_wording: Option<Wording>,
    /// What is wrong with the database, if it was found to be damaged.
    #[schema(required)]
    pub store_error: Option<String>,
    pub awake: AwakeState,
    /// The sessions that a shutdown would interrupt.
    pub busy: Vec<Session>,
}

#[utoipa::path(get, path = "/v1/daemon", responses((status = 200, body = DaemonInfo)))]
pub async fn info(app: State) -> ApiResult<Json<DaemonInfo>> {
    let config_error = app.config.error();
    Ok(Json(DaemonInfo {
        version: crate::base::VERSION.into(),
        build: assets::BUILD.clone(),
        store: app.store.id().into(),
        seq: app.store.read(log::newest).await?,
        pid: std::process::id(),
        computer: platform::computer_name(),
        addresses: app.remote.addresses(),
        tunnel: app.remote.tunnel.state(),
        config_error_wording: config_error.as_ref().and_then(Phrase::wording),
        config_error: config_error.map(Into::into),
        store_error: app.store.damage(),
        awake: app.awake.state(),
        busy: busy(&app).await?,
    }))
}

#[utoipa::path(post, path = "/v1/daemon/lan", responses((status = 200, body = DaemonInfo)))]
pub async fn turn_on_lan(app: State) -> ApiResult<Json<DaemonInfo>> {
    // The choice is saved only after the port is bound, as a saved choice with a taken port would stop the next start.
    if let Some(error) = app.config.error() {
        return Err(Code::Conflict.because(phrase!(fix_settings_first, "Fix the settings first. {error}", error)));
    }
    let turned_on = app
        .remote
        .serve_lan()
        .and_then(|()| config::set_keys(app.config.path(), "server", &[("lan", Some(true.into()))]));
    turned_on.map_err(|error| Code::Conflict.because(error.to_phrase()))?;
    info(app).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WayIn {
    pub tunnel: Option<TunnelKind>,
    pub public_url: Option<String>,
    /// The name of a Cloudflare tunnel that is routed to `publicUrl`.
    pub tunnel_name: Option<String>,
    /// The domain of a relay.
    pub relay: Option<String>,
    /// The name of the secret that holds the relay's invitation.
    pub invitation: Option<String>,
}

#[utoipa::path(post, path = "/v1/daemon/remote", request_body = WayIn, responses((status = 200, body = DaemonInfo)))]
pub async fn set_up_remote(app: State, Body(way): Body<WayIn>) -> ApiResult<Json<DaemonInfo>> {
    let invalid = |problem: String| Code::Invalid.because(Phrase::verbatim(problem));
    let url = way.public_url.map(|url| url.parse()).transpose().map_err(invalid)?;
    let relay = way.relay.map(|domain| domain.parse()).transpose().map_err(invalid)?;
    let wish = RemoteSetup { kind: way.tunnel, name: way.tunnel_name, url, relay, invitation: way.invitation };
    let remote = app.remote.clone();
    // This runs in a task of its own, because the caller may be connected through the tunnel that it closes.
    let set_up = tokio::spawn(async move { remote.set_up(wish).await }).await;
    set_up.map_err(anyhow::Error::from).flatten().map_err(|error| Code::Conflict.because(error.to_phrase()))?;
    info(app).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restart {
    #[schema(value_type = String)]
    pub program: PathBuf,
    #[serde(default)]
    pub when_idle: bool,
}

#[utoipa::path(post, path = "/v1/daemon/restart", request_body = Restart, responses((status = 202)))]
pub async fn restart(app: State, Body(Restart { program, when_idle }): Body<Restart>) -> ApiResult<StatusCode> {
    if !program.is_absolute() || !platform::is_executable(&program) {
        return Err(Code::Invalid.because(phrase!(
            bad_program_path,
            "{program:?} is not the absolute path of a program.",
            program = program.display()
        )));
    }
    tokio::spawn(async move {
        let mut changes = app.store.watch(None);
        while when_idle && !busy(&app).await.is_ok_and(|busy| busy.is_empty()) {
            changes.changed().await.ok()?;
        }
        if app.config.error().is_some() {
            crate::base::daemon_log::log("Not restarting: a new daemon couldn't start on these settings.");
            return None;
        }
        app.end.send(Ending::Restart(program)).await.ok()
    });
    Ok(StatusCode::ACCEPTED)
}

#[utoipa::path(post, path = "/v1/daemon/shutdown", responses((status = 202)))]
pub async fn shutdown(app: State) -> StatusCode {
    let _ = app.end.try_send(Ending::Shutdown);
    StatusCode::ACCEPTED
}

async fn busy(app: &App) -> store::Result<Vec<Session>> {
    let mut awake = app.store.read(sessions::awake).await?;
    awake.retain(|session| session.status != Status::Idle && session.terminal.is_none());
    Ok(awake)
}
