//! Pairing, listing, renaming and revoking devices.

use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;
use qrcode::{EcLevel, QrCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query};
use super::guard::OtherApp;
use super::{ApiResult, State};
use crate::access::{Caller, DevicesToKeep, Grant, PairingCodes};
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::config::PublicUrl;
use crate::network::{Address, Reach};
use crate::session::agents::real_folder;
use crate::store::devices::{Device, Scope, TokenRestrictions};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pairing {
    pub code: String,
    /// A shorter code, for typing by hand.
    pub short_code: String,
    /// The link to open on the new device. The code is in its fragment, which no server sees.
    pub url: String,
    /// The daemon's address that reaches furthest.
    pub address: String,
    pub trusted: bool,
    pub temporary: bool,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    pub reach: Reach,
    #[schema(required)]
    pub fingerprint: Option<String>,
    /// The QR code of `url` as rows of 0 and 1, if a phone can reach it.
    #[schema(required)]
    pub qr: Option<Vec<String>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PairingQuery {
    /// The origin of another computer's app, which will be allowed to call this daemon.
    app: Option<String>,
}

#[utoipa::path(post, path = "/v1/pairings", params(PairingQuery), responses((status = 201, body = Pairing)))]
pub async fn offer_pairing(
    app: State,
    caller: Caller,
    Query(other): Query<PairingQuery>,
) -> ApiResult<(StatusCode, Json<Pairing>)> {
    let no_origin = |_| {
        Code::Invalid
            .because(phrase!(bad_app_origin, "`app` is a scheme and a host with no path, such as https://me.example."))
    };
    let other = other.app.map(|url| url.parse::<PublicUrl>().map(|url| url.origin)).transpose().map_err(no_origin)?;
    let PairingCodes { long: code, short: short_code, expires_at } = app.access.offer_pairing(caller, other.clone());
    // `longleash` puts this code in the sign-in page, and may exit before the browser has read that.
    tokio::spawn(app.home.clone().expire_sign_in_page());
    let Address { url: address, reach, trusted, temporary, fingerprint } = app.remote.addresses().swap_remove(0);
    let url = match other {
        Some(other) => format!(
            "{other}/#add={}&code={code}",
            percent_encoding::utf8_percent_encode(&address, percent_encoding::NON_ALPHANUMERIC)
        ),
        None => format!("{address}/#pair={code}"),
    };
    let qr =
        QrCode::with_error_correction_level(&url, EcLevel::L).ok().filter(|_| reach != Reach::Computer).map(|qr| {
            qr.to_colors()
                .chunks(qr.width())
                .map(|row| row.iter().map(|module| module.select('1', '0')).collect())
                .collect()
        });
    Ok((
        StatusCode::CREATED,
        Json(Pairing { code, short_code, url, address, trusted, temporary, expires_at, reach, fingerprint, qr }),
    ))
}

#[derive(Deserialize, ToSchema)]
pub struct NewDevice {
    code: String,
    name: String,
}

#[utoipa::path(post, path = "/v1/pair", security(()), request_body = NewDevice, responses((status = 201, body = Grant)))]
pub async fn pair(
    app: State,
    Extension(OtherApp(other)): Extension<OtherApp>,
    Body(new): Body<NewDevice>,
) -> ApiResult<(StatusCode, Json<Grant>)> {
    Ok((StatusCode::CREATED, Json(app.access.pair(&new.code, &new.name, other).await?)))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    /// `view`, `device`, `widget`, `mcp` or `mcp:NAME`.
    pub scope: String,
    pub name: String,
    #[serde(flatten)]
    pub restrictions: TokenRestrictions,
}

#[utoipa::path(post, path = "/v1/tokens", request_body = NewToken, responses((status = 201, body = Grant)))]
pub async fn create_token(
    app: State,
    caller: Caller,
    Body(new): Body<NewToken>,
) -> ApiResult<(StatusCode, Json<Grant>)> {
    let (scope, server) = match new.scope.strip_prefix("mcp:") {
        Some(server) => (Ok(Scope::Gateway), Some(server.to_owned())),
        None => (serde_json::from_value(new.scope.into()), new.restrictions.server),
    };
    let scope = scope.ok().filter(|scope| *scope != Scope::Owner && (*scope == Scope::Gateway) == server.is_some());
    let scope = scope.ok_or_else(|| {
        Code::Invalid.because(phrase!(bad_scope, "A token's scope is `view`, `device`, `widget`, `mcp` or `mcp:NAME`."))
    })?;
    let problem = match (scope, &new.restrictions.agent, &new.restrictions.cwd) {
        (Scope::Widget, None, _) | (Scope::Widget, _, None) => {
            Some(phrase!(widget_token_needs, "A widget token needs an agent and a folder."))
        }
        (Scope::Widget | Scope::Mcp, ..) | (_, None, None) => None,
        _ => Some(phrase!(token_not_confinable, "Only a `widget` or `mcp` token is kept to an agent or a folder.")),
    };
    if let Some(problem) = problem {
        return Err(Code::Invalid.because(problem));
    }
    if let Some(agent) = &new.restrictions.agent {
        app.sessions.agents.offered(agent).await?;
    }
    if let Some(server) = &server {
        app.gateway.settings(server).map_err(|unknown| Code::Invalid.because(unknown.message))?;
    }
    let cwd = new.restrictions.cwd.as_deref().map(real_folder).transpose()?;
    let restrictions = TokenRestrictions { agent: new.restrictions.agent, cwd, server };
    Ok((StatusCode::CREATED, Json(app.access.grant(&caller, &new.name, scope, restrictions).await?)))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeviceList {
    pub devices: Vec<Device>,
}

#[utoipa::path(get, path = "/v1/devices", responses((status = 200, body = DeviceList)))]
pub async fn devices(app: State, caller: Caller) -> ApiResult<Json<DeviceList>> {
    // If this fails, the list is still true: the tokens that were not revoked still work, and are listed.
    let _ = app.access.revoke_for_removed_servers(&app.config).await;
    let devices = app.store.read(move |db| crate::store::devices::list(db, &caller.id)).await?;
    Ok(Json(DeviceList { devices: devices.into_iter().map(|(_, device)| device).collect() }))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeviceEdit {
    pub name: String,
}

#[utoipa::path(
    patch, path = "/v1/devices/{id}", params(("id" = String, Path)), request_body = DeviceEdit, responses((status = 204))
)]
pub async fn rename_device(app: State, Id(id): Id, Body(edit): Body<DeviceEdit>) -> ApiResult<StatusCode> {
    app.access.rename(&id, &edit.name).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RevokeQuery {
    /// Which of the devices and tokens made by this device go on working: their ids separated by commas, or `all`.
    keep: Option<String>,
}

#[utoipa::path(delete, path = "/v1/devices/{id}", params(("id" = String, Path), RevokeQuery), responses((status = 204)))]
pub async fn revoke(app: State, Id(id): Id, Query(RevokeQuery { keep }): Query<RevokeQuery>) -> ApiResult<StatusCode> {
    let keep = match keep.as_deref().unwrap_or_default() {
        "all" => DevicesToKeep::All,
        ids => DevicesToKeep::Only(ids.split_terminator(',').map(str::to_owned).collect()),
    };
    app.access.revoke(&id, keep).await.map(|()| StatusCode::NO_CONTENT)
}
