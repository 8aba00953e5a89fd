//! Every route, the scopes that reach it, and the OpenAPI document that states both.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{MethodRouter, any, get};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::PathItemExt;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::widget::{sites, turn};
use super::*;
use crate::base::text::word;
use crate::session::WorktreeChoice;
use crate::store::devices::Scope::{self, Device, Gateway, Mcp, Owner, View, Widget};
use crate::store::sessions::Archive;

#[derive(OpenApi)]
#[openapi(info(title = "Longleash"), components(schemas(Failure, WorktreeChoice, Archive)))]
struct Document;

struct Route {
    path: String,
    handler: MethodRouter<Arc<App>>,
    /// Left for whoever wants the document, as the schemas take megabytes.
    describe: fn() -> UtoipaMethodRouter<Arc<App>>,
}

impl Route {
    fn new<Stated: utoipa::Path, Args: 'static>(
        handler: impl Handler<Args, Arc<App>>,
        describe: fn() -> UtoipaMethodRouter<Arc<App>>,
    ) -> Self {
        let on = |router: MethodRouter<_>, method: &utoipa::openapi::HttpMethod| {
            router.on(method.to_method_filter(), handler.clone())
        };
        Self { path: Stated::path(), handler: Stated::methods().iter().fold(MethodRouter::new(), on), describe }
    }
}

macro_rules! routes {
    ($($module:ident::$name:ident),+ $(,)?) => {
        pastey::paste! {
            vec![$(Route::new::<$module::[<__path_ $name>], _>($module::$name, || utoipa_axum::routes!($module::$name))),+]
        }
    };
}

/// One list is both enforced and stated, so the two can't differ. A route with no scope is open to anyone.
fn by_scopes() -> [(&'static [Scope], Vec<Route>); 9] {
    [
        (&[], routes![daemon::health, devices::pair, sign_in::oauth_callback, sites::knock, sites::claim]),
        (&[Owner, Device, View], routes![places::agents]),
        (&[Owner, Device, View, Widget], for_holders(routes![sessions::get, events::page, events::transcript])),
        // These leave out by themselves what is not a holder's, as `answer` does.
        (&[Owner, Device, View, Widget], routes![sessions::list, stream::stream, approvals::pending]),
        (&[Owner, Device, Widget], routes![approvals::answer]),
        (
            &[Owner, Device, Widget],
            for_holders(routes![
                prompts::prompt,
                prompts::edit_prompt,
                prompts::remove_prompt,
                prompts::reorder,
                composing::commands,
                sessions::cancel,
                sessions::release,
                changes::changes,
                changes::diff,
                changes::preview,
                changes::undo,
                folder::folder_state
            ]),
        ),
        (&[Widget], routes![widget::info, widget::session, turn::stream]),
        (
            &[Owner, Device],
            routes![
                places::folders,
                agents::examine_agent,
                agents::own_sessions,
                sessions::trace,
                sessions::hand_back,
                sessions::create,
                sessions::hand_over,
                composing::attach,
                composing::attachment,
                composing::files,
                library::edit,
                library::search,
                library::export,
                notifications::push_info,
                notifications::subscribe,
                notifications::unsubscribe,
                notifications::test_push,
                notifications::test_webhook,
                notifications::presence,
                agents::add,
                servers::preview_server,
                servers::add_server,
                servers::import_servers,
                servers::remove_server,
                sign_in::log_in,
                sign_in::log_out,
                sign_in::login_outcome,
                daemon::set_up_remote,
                sessions::stop,
                sessions::choose,
                sessions::delete,
                folder::move_session,
                changes::worktree,
                changes::remove_worktree,
                policy::view,
                policy::add_rule,
                policy::remove_rule,
                policy::audit_page,
                policy::announcements,
                sites::add,
                sites::token,
                sites::consent,
                devices::offer_pairing,
                devices::devices,
                devices::revoke,
                devices::create_token,
                server_state::list_servers,
                server_state::check_server,
                server_state::accept_tool,
                daemon::info,
                daemon::turn_on_lan
            ],
        ),
        (
            &[Owner],
            routes![
                agents::examine_command,
                bridge::relayed,
                editor::abilities,
                editor::create,
                editor::hand_servers,
                daemon::restart,
                daemon::shutdown
            ],
        ),
    ]
}

fn for_holders(routes: Vec<Route>) -> Vec<Route> {
    routes
        .into_iter()
        .map(|it| Route { handler: it.handler.route_layer(from_fn(guard::require_holder)), ..it })
        .collect()
}

fn only(scopes: &'static [Scope], handler: MethodRouter<Arc<App>>) -> MethodRouter<Arc<App>> {
    handler.layer(from_fn(move |request, next| guard::require(scopes, request, next)))
}

pub fn router(app: Arc<App>) -> Router {
    let mut router = Router::new();
    for (scopes, routes) in by_scopes() {
        for Route { path, handler, .. } in routes {
            router = router.route(&path, if scopes.is_empty() { handler } else { only(scopes, handler) });
        }
    }
    router
        .route("/mcp", only(&[Mcp], any(bridge::serve)))
        .route("/mcp/{name}", only(&[Gateway], any(gateway::serve)))
        .route("/widget/panel", get(sites::panel))
        .fallback(assets::serve)
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.because("This route takes another method."))
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    let failure = Content::new(Some(Ref::from_schema_name("Failure")));
    let refusal = ResponseBuilder::new().description("A refusal").content("application/json", failure).build();
    let mut described = OpenApiRouter::with_openapi(Document::openapi());
    for (scopes, routes) in by_scopes() {
        for route in routes {
            let (schemas, mut paths, handler) = (route.describe)();
            let items = paths.paths.values_mut();
            for operation in
                items.flat_map(|it| [&mut it.get, &mut it.put, &mut it.post, &mut it.delete, &mut it.patch]).flatten()
            {
                operation.security =
                    Some(scopes.iter().map(|scope| SecurityRequirement::new("token", [word(scope)])).collect());
                operation.responses.responses.insert("default".into(), refusal.clone().into());
            }
            described = described.routes((schemas, paths, handler));
        }
    }
    let mut document = described.into_openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document
}
