//! Every route, the scopes of token that reach it, and the OpenAPI document that states both.

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{MethodRouter, any, get};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter, UtoipaMethodRouterExt};
use utoipa_axum::routes;

use super::widget::{sites, turn};
use super::*;
use crate::base::text::word;
use crate::session::WorktreeChoice;
use crate::store::devices::Scope::{self, Device, Gateway, Mcp, Owner, View, Widget};
use crate::store::sessions::Archive;

#[derive(OpenApi)]
#[openapi(info(title = "Longleash"), components(schemas(Failure, WorktreeChoice, Archive)))]
struct Document;

type Route = UtoipaMethodRouter<Arc<App>>;

/// To add a route, give its handler a `#[utoipa::path]`, and list it here under the scopes that may call it. This one
/// list is both enforced and published, so the two can't differ. A route with no scope is open to anyone.
fn api() -> OpenApiRouter<Arc<App>> {
    let groups = [
        group(
            &[],
            [
                routes!(daemon::health),
                routes!(devices::pair),
                routes!(sign_in::oauth_callback),
                routes!(sites::knock),
                routes!(sites::claim),
            ],
        ),
        group(&[Owner, Device, View], [routes!(choices::agents)]),
        group(
            &[Owner, Device, View, Widget],
            [routes!(sessions::get), routes!(events::page), routes!(events::transcript)].map(own_sessions_only),
        ),
        // These handlers themselves leave out or refuse what belongs to another widget's sessions.
        group(
            &[Owner, Device, View, Widget],
            [routes!(sessions::list), routes!(stream::stream), routes!(approvals::pending)],
        ),
        group(&[Owner, Device, Widget], [routes!(approvals::answer)]),
        group(
            &[Owner, Device, Widget],
            [
                routes!(prompts::prompt),
                routes!(prompts::edit_prompt),
                routes!(prompts::remove_prompt),
                routes!(prompts::reorder),
                routes!(composing::commands),
                routes!(sessions::cancel),
                routes!(sessions::release),
                routes!(changes::changes),
                routes!(changes::diff),
                routes!(changes::preview),
                routes!(changes::undo),
                routes!(folder::folder_state),
            ]
            .map(own_sessions_only),
        ),
        group(&[Widget], [routes!(widget::info), routes!(widget::session), routes!(turn::stream)]),
        group(
            &[Owner, Device],
            [
                routes!(choices::folders),
                routes!(agents::examine_agent),
                routes!(agents::own_sessions),
                routes!(sessions::trace),
                routes!(sessions::hand_back),
                routes!(sessions::create),
                routes!(sessions::hand_over),
                routes!(composing::attach),
                routes!(composing::attachment),
                routes!(composing::files),
                routes!(history::edit),
                routes!(history::search),
                routes!(history::export),
                routes!(notifications::push_info),
                routes!(notifications::subscribe),
                routes!(notifications::unsubscribe),
                routes!(notifications::test_push),
                routes!(notifications::test_webhook),
                routes!(notifications::presence),
                routes!(agents::add),
                routes!(servers::preview_server),
                routes!(servers::add_server),
                routes!(servers::import_servers),
                routes!(servers::remove_server),
                routes!(sign_in::log_in),
                routes!(sign_in::log_out),
                routes!(sign_in::login_outcome),
                routes!(daemon::set_up_remote),
                routes!(sessions::stop),
                routes!(sessions::choose),
                routes!(sessions::delete),
                routes!(folder::move_session),
                routes!(changes::worktree),
                routes!(changes::remove_worktree),
                routes!(policy::view),
                routes!(policy::add_rule),
                routes!(policy::remove_rule),
                routes!(policy::audit_page),
                routes!(policy::announcements),
                routes!(sites::add),
                routes!(sites::token),
                routes!(sites::consent),
                routes!(devices::offer_pairing),
                routes!(devices::devices),
                routes!(devices::revoke),
                routes!(devices::create_token),
                routes!(server_state::list_servers),
                routes!(server_state::check_server),
                routes!(server_state::accept_tool),
                routes!(daemon::info),
                routes!(daemon::turn_on_lan),
            ],
        ),
        group(
            &[Owner],
            [
                routes!(agents::examine_command),
                routes!(bridge::relayed),
                routes!(editor::abilities),
                routes!(editor::create),
                routes!(editor::hand_servers),
                routes!(daemon::restart),
                routes!(daemon::shutdown),
            ],
        ),
    ];
    groups.into_iter().flatten().fold(OpenApiRouter::with_openapi(Document::openapi()), OpenApiRouter::routes)
}

/// Limits `routes` to tokens with one of `scopes`, and adds those scopes and the error response to their description.
fn group(scopes: &'static [Scope], routes: impl Into<Vec<Route>>) -> Vec<Route> {
    let failure = Content::new(Some(Ref::from_schema_name("Failure")));
    let refusal = ResponseBuilder::new().description("A refusal").content("application/json", failure).build();
    let limit = |(schemas, mut paths, handler): Route| {
        for item in paths.paths.values_mut() {
            let operations = [&mut item.get, &mut item.put, &mut item.post, &mut item.delete, &mut item.patch];
            for operation in operations.into_iter().flatten() {
                let needed = scopes.iter().map(|scope| SecurityRequirement::new("token", [word(scope)]));
                operation.security = Some(needed.collect());
                operation.responses.responses.insert("default".into(), refusal.clone().into());
            }
        }
        (schemas, paths, if scopes.is_empty() { handler } else { only(scopes, handler) })
    };
    routes.into().into_iter().map(limit).collect()
}

/// For a route under a session's `{id}`: a widget's token reaches it only for the sessions that the widget started.
fn own_sessions_only(route: Route) -> Route {
    route.map(|handler| handler.route_layer(from_fn(guard::require_holder)))
}

fn only(scopes: &'static [Scope], handler: MethodRouter<Arc<App>>) -> MethodRouter<Arc<App>> {
    handler.layer(from_fn(move |request, next| guard::require(scopes, request, next)))
}

pub fn router(app: Arc<App>) -> Router {
    Router::from(api())
        .route("/mcp", only(&[Mcp], any(bridge::serve)))
        .route("/mcp/{name}", only(&[Gateway], any(gateway::serve)))
        .route("/widget/panel", get(sites::panel))
        .fallback(assets::serve)
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.because("This route takes another method."))
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    let mut document = api().into_openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document
}
