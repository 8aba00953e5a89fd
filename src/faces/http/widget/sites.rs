//! The sites (dev pages) that may show the widget's panel in a frame, and how a panel gets its token.

use std::time::Duration;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SDK_AGENT;
use crate::access::{Caller, Grant, Knock};
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::config::PublicUrl;
use crate::faces::http::extract::{Body, Id, Query};
use crate::faces::http::guard::CONTENT_POLICY;
use crate::faces::http::{ApiResult, App, State, assets};
use crate::session::agents::real_folder;
use crate::store::MustSurvive;
use crate::store::devices::{Scope, TokenRestrictions};
use crate::store::sites::{self, Site};

/// How long a request to `claim` waits for the user's consent, before the panel has to ask again.
const CLAIM_WAITS: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewSite {
    pub origin: String,
    pub agent: Option<String>,
    pub cwd: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KnownSite {
    pub id: String,
    #[serde(flatten)]
    pub site: Site,
    /// The address of the script that the page must load.
    pub script: String,
}

#[utoipa::path(post, path = "/v1/widget/sites", operation_id = "add_site", request_body = NewSite, responses((status = 200, body = KnownSite)))]
pub async fn add(app: State, Body(site): Body<NewSite>) -> ApiResult<Json<KnownSite>> {
    // The origin goes into a content security policy, where `*`, `;` and the like mean something.
    let is_plain = |url: &PublicUrl| url.origin.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-_[]".contains(c));
    let origin = site.origin.parse().ok().filter(is_plain).ok_or_else(|| {
        Code::Invalid.because(phrase!(
            bad_origin,
            "An origin is a scheme, a host and a port, with no path, such as http://localhost:5173."
        ))
    })?;
    let cwd = real_folder(&site.cwd)?;
    let agent = match site.agent {
        Some(agent) => app.sessions.agents.offered(&agent).await.map(|_| agent)?,
        None => usual_agent(&app, &origin.origin, &cwd).await?,
    };
    let site = Site { origin: origin.origin, agent, cwd };
    let id = || app.store.read_inline(|db| sites::id_of(db, &site));
    if id()?.is_none() {
        let new = site.clone();
        app.store.write(MustSurvive::PowerCut, move |batch| sites::add(batch, &new)).await?;
    }
    known(&app, id()?.unwrap_or_default()).map(Json)
}

/// Prefers an agent that the site has used, as a different agent would make a new site with no conversation.
async fn usual_agent(app: &App, origin: &str, cwd: &str) -> ApiResult<String> {
    let (origin, cwd) = (origin.to_owned(), cwd.to_owned());
    let used = app.store.read(move |db| sites::agents_used(db, &origin, &cwd)).await?;
    let found = app.sessions.agents.list().await.into_iter().filter(|agent| !agent.demo).map(|agent| agent.id);
    // Claude Code with no adapter comes last, because the widget offers it anyway as its `sdk` provider.
    let usual = found.min_by_key(|id| (used.iter().position(|it| it == id).unwrap_or(usize::MAX), id == SDK_AGENT));
    usual.ok_or_else(|| {
        Code::Invalid
            .because(phrase!(no_agent_installed, "No agent is installed. `longleash agent list` shows how to add one."))
    })
}

#[derive(Deserialize, ToSchema)]
pub struct WhichSite {
    site: String,
}

pub async fn panel(app: State, Query(WhichSite { site }): Query<WhichSite>, headers: HeaderMap) -> ApiResult<Response> {
    let framed_by = format!("frame-ancestors {}", known(&app, site)?.site.origin);
    let policy = [("content-security-policy", CONTENT_POLICY.replace("frame-ancestors 'none'", &framed_by))];
    // These headers let a cross-origin isolated page frame the panel too.
    let isolation =
        [("cross-origin-embedder-policy", "require-corp"), ("cross-origin-resource-policy", "cross-origin")];
    Ok((policy, isolation, assets::file("panel.html", &headers)?).into_response())
}

#[utoipa::path(
    post, path = "/v1/widget/sites/{id}/token", params(("id" = String, Path)), responses((status = 201, body = Grant))
)]
pub async fn token(app: State, caller: Caller, Id(id): Id) -> ApiResult<(StatusCode, Json<Grant>)> {
    let (name, restrictions) = token_terms(&app, id)?;
    if app.access.was_widget_revoked(&name, &restrictions) {
        return Err(Code::Forbidden
            .because(phrase!(widget_revoked, "This site's widget was revoked. Let it in by the code that it shows.")));
    }
    Ok((StatusCode::CREATED, Json(app.access.grant(&caller, &name, Scope::Widget, restrictions).await?)))
}

/// The name of a site's tokens, and the agent and folder that they are limited to.
fn token_terms(app: &App, site: String) -> ApiResult<(String, TokenRestrictions)> {
    let Site { origin, agent, cwd } = known(app, site)?.site;
    let name = format!("Widget on {}", origin.split_once("://").map_or(&*origin, |(_, host)| host));
    Ok((name, TokenRestrictions { agent: Some(agent), cwd: Some(cwd), server: None }))
}

#[utoipa::path(
    post, path = "/v1/widget/knock", security(()), request_body = WhichSite, responses((status = 201, body = Knock))
)]
pub async fn knock(app: State, Body(WhichSite { site }): Body<WhichSite>) -> ApiResult<(StatusCode, Json<Knock>)> {
    Ok((StatusCode::CREATED, Json(app.widgets.knocks.knock(known(&app, site)?.id))))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Consent {
    pub code: String,
}

#[utoipa::path(post, path = "/v1/widget/consent", request_body = Consent, responses((status = 200, body = KnownSite)))]
pub async fn consent(app: State, caller: Caller, Body(Consent { code }): Body<Consent>) -> ApiResult<Json<KnownSite>> {
    let wrong = || {
        Code::Invalid.because(phrase!(
            no_such_widget_code,
            "No widget shows that code. Look again: it changes every 10 minutes."
        ))
    };
    known(&app, app.widgets.knocks.consent(&code, caller).ok_or_else(wrong)?).map(Json)
}

#[derive(Deserialize, ToSchema)]
pub struct Claim {
    secret: String,
}

#[utoipa::path(
    post, path = "/v1/widget/claim", security(()), request_body = Claim,
    responses((status = 201, body = Grant), (status = 202))
)]
pub async fn claim(app: State, Body(Claim { secret }): Body<Claim>) -> ApiResult<Response> {
    let expired =
        || Code::BadPairing.because(phrase!(knock_expired, "That knock was used, or has expired. Knock again."));
    let consent = app.widgets.knocks.consented(&secret).ok_or_else(expired)?;
    app.ended.run_until_cancelled(tokio::time::timeout(CLAIM_WAITS, consent)).await;
    let Some((site, consenter)) = app.widgets.knocks.spend(&secret) else {
        return Ok(StatusCode::ACCEPTED.into_response());
    };
    let (name, restrictions) = token_terms(&app, site)?;
    let grant = app.access.grant(&consenter, &name, Scope::Widget, restrictions).await?;
    Ok((StatusCode::CREATED, Json(grant)).into_response())
}

fn known(app: &App, id: String) -> ApiResult<KnownSite> {
    let unknown = || {
        Code::NotFound
            .because(phrase!(no_such_site, "This daemon has no such site. `longleash widget add ORIGIN` makes one."))
    };
    let site = app.store.read_inline(|db| sites::get(db, &id))?.ok_or_else(unknown)?;
    // The last address is `localhost`, which is the origin where the app on this computer keeps its token.
    let daemon = app.remote.addresses().pop().map(|address| address.url).unwrap_or_default();
    Ok(KnownSite { script: format!("{daemon}/widget/loader.js?site={id}"), id, site })
}
