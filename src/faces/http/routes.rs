//! Every route, the scopes of token that reach it, and the OpenAPI document that states both.

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{any, get, post};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::widget::{sites, turn};
use super::*;
use crate::base::phrase::phrase;
use crate::base::text::word;
use crate::session::WorktreeChoice;
use crate::store::devices::Scope::{self, Device, Gateway, Mcp, Owner, View, Widget};
use crate::store::sessions::Archive;

#[derive(OpenApi)]
#[openapi(info(title = "Longleash"), components(schemas(Failure, WorktreeChoice, Archive)))]
struct Document;

type ApiRouter = OpenApiRouter<Arc<App>>;

/// To add a route, give its handler a `#[utoipa::path]`, and list it here under the scopes that may call it. This one
/// list is both enforced and published, so the two can't differ. A route with no scope is open to anyone.
///
/// The groups are handed over one at a time, so that the daemon never holds all of their schemas, which take megabytes.
fn each_group(mut add: impl FnMut(&'static [Scope], ApiRouter)) {
    // For the routes under a session's `{id}`: a widget's token reaches only the sessions that the widget started.
    let own_sessions_only = from_fn(guard::require_holder);
    add(
        &[],
        ApiRouter::new()
            .routes(routes!(daemon::health))
            .routes(routes!(devices::pair))
            .routes(routes!(sign_in::oauth_callback))
            .routes(routes!(sites::knock))
            .routes(routes!(sites::claim)),
    );
    add(&[Owner, Device, View], ApiRouter::new().routes(routes!(choices::agents)));
    add(
        &[Owner, Device, View, Widget],
        ApiRouter::new()
            .routes(routes!(sessions::get))
            .routes(routes!(events::page))
            .routes(routes!(events::transcript))
            .route_layer(own_sessions_only.clone()),
    );
    // These handlers themselves leave out or refuse what belongs to another widget's sessions.
    add(
        &[Owner, Device, View, Widget],
        ApiRouter::new()
            .routes(routes!(sessions::list))
            .routes(routes!(stream::stream))
            .routes(routes!(approvals::pending))
            .routes(routes!(approvals::approval_state)),
    );
    add(&[Owner, Device, Widget], ApiRouter::new().routes(routes!(approvals::answer)));
    add(
        &[Owner, Device, Widget],
        ApiRouter::new()
            .routes(routes!(prompts::prompt))
            .routes(routes!(prompts::edit_prompt))
            .routes(routes!(prompts::remove_prompt))
            .routes(routes!(prompts::reorder))
            .routes(routes!(composing::commands))
            .routes(routes!(sessions::cancel))
            .routes(routes!(sessions::release))
            .routes(routes!(sessions::stop_task))
            .routes(routes!(resuming::resume))
            .routes(routes!(resuming::dismiss))
            .routes(routes!(changes::changes))
            .routes(routes!(changes::diff))
            .routes(routes!(changes::preview))
            .routes(routes!(changes::undo))
            .routes(routes!(folder::folder_state))
            .route_layer(own_sessions_only.clone()),
    );
    add(
        &[Widget],
        ApiRouter::new().routes(routes!(widget::info)).routes(routes!(widget::session)).routes(routes!(turn::stream)),
    );
    add(
        &[Owner, Device],
        ApiRouter::new()
            .routes(routes!(choices::folders))
            .routes(routes!(choices::used_folders))
            .routes(routes!(choices::branches))
            .routes(routes!(choices::agent_options))
            .routes(routes!(agents::examine_agent))
            .routes(routes!(agents::own_sessions))
            .routes(routes!(sessions::trace))
            .routes(routes!(sessions::hand_back))
            .routes(routes!(sessions::create))
            .routes(routes!(sessions::hand_over))
            .routes(routes!(leash::set_leash))
            .routes(routes!(leash::fence_report))
            .routes(routes!(leash::widen_fence))
            .routes(routes!(jobs::list_jobs))
            .routes(routes!(jobs::start_job))
            .routes(routes!(jobs::job_output))
            .routes(routes!(jobs::stop_job))
            .routes(routes!(jobs::send_job))
            .routes(routes!(jobs::skip_setup))
            .routes(routes!(jobs::check_state))
            .routes(routes!(comparisons::start_comparison))
            .routes(routes!(comparisons::list_comparisons))
            .routes(routes!(comparisons::get_comparison))
            .routes(routes!(comparisons::keep_attempt))
            .routes(routes!(comparisons::end_comparison))
            .routes(routes!(forks::fork))
            .routes(routes!(forks::preview_rewind))
            .routes(routes!(forks::rewind))
            .routes(routes!(pull_requests::pull_request))
            .routes(routes!(pull_requests::check_log))
            .routes(routes!(pull_requests::send_feedback))
            .routes(routes!(pull_requests::merge_pull_request))
            .routes(routes!(pull_requests::close_pull_request))
            .routes(routes!(composing::attach))
            .routes(routes!(composing::attachment))
            .routes(routes!(composing::files))
            .routes(routes!(files::view_file))
            .routes(routes!(changes::branch_changes))
            .routes(routes!(changes::branch_diff))
            .routes(routes!(history::edit))
            .routes(routes!(history::search))
            .routes(routes!(history::export))
            .routes(routes!(notifications::push_info))
            .routes(routes!(notifications::subscribe))
            .routes(routes!(notifications::unsubscribe))
            .routes(routes!(notifications::test_push))
            .routes(routes!(notifications::test_webhook))
            .routes(routes!(notifications::presence))
            .routes(routes!(agent_settings::add))
            .routes(routes!(agent_settings::agent_form))
            .routes(routes!(agent_settings::change_agent))
            .routes(routes!(agent_settings::remove_agent))
            .routes(routes!(secrets::list_secrets))
            .routes(routes!(secrets::set_secret))
            .routes(routes!(secrets::remove_secret))
            .routes(routes!(secrets::secret_changed))
            .routes(routes!(server_settings::server_form))
            .routes(routes!(server_settings::change_server))
            .routes(routes!(servers::preview_server))
            .routes(routes!(servers::add_server))
            .routes(routes!(servers::import_servers))
            .routes(routes!(servers::remove_server))
            .routes(routes!(sign_in::log_in))
            .routes(routes!(sign_in::log_out))
            .routes(routes!(sign_in::login_outcome))
            .routes(routes!(daemon::set_up_remote))
            .routes(routes!(sessions::stop))
            .routes(routes!(sessions::choose))
            .routes(routes!(sessions::delete))
            .routes(routes!(folder::move_session))
            .routes(routes!(folder::preview_move))
            .routes(routes!(folder::move_to_worktree))
            .routes(routes!(changes::worktree))
            .routes(routes!(changes::remove_worktree))
            .routes(routes!(shipping::ship_plan))
            .routes(routes!(shipping::ship))
            .routes(routes!(shipping::resolve))
            .routes(routes!(policy::view))
            .routes(routes!(policy::add_rule))
            .routes(routes!(policy::remove_rule))
            .routes(routes!(policy::audit_page))
            .routes(routes!(policy::announcements))
            .routes(routes!(projects::list_projects))
            .routes(routes!(projects::folder_project))
            .routes(routes!(projects::change_project))
            .routes(routes!(projects::remove_project))
            .routes(routes!(sites::add))
            .routes(routes!(sites::token))
            .routes(routes!(sites::consent))
            .routes(routes!(devices::offer_pairing))
            .routes(routes!(devices::devices))
            .routes(routes!(devices::rename_device))
            .routes(routes!(devices::revoke))
            .routes(routes!(devices::create_token))
            .routes(routes!(server_state::list_servers))
            .routes(routes!(server_state::check_server))
            .routes(routes!(server_state::accept_tool))
            .routes(routes!(daemon::info))
            .routes(routes!(daemon::turn_on_lan)),
    );
    add(
        &[Owner],
        ApiRouter::new()
            .routes(routes!(agents::examine_command))
            .routes(routes!(bridge::relayed))
            .routes(routes!(terminals::open_terminal))
            .routes(routes!(terminals::desk_presence))
            .routes(routes!(editor::abilities))
            .routes(routes!(editor::create))
            .routes(routes!(editor::hand_servers))
            .routes(routes!(daemon::restart))
            .routes(routes!(daemon::shutdown)),
    );
}

fn only(scopes: &'static [Scope], routes: Router<Arc<App>>) -> Router<Arc<App>> {
    routes.route_layer(from_fn(move |request, next| guard::require(scopes, request, next)))
}

pub fn router(app: Arc<App>) -> Router {
    let mut groups = vec![
        only(
            &[Mcp],
            Router::new().route("/mcp", any(bridge::serve)).route(bridge::FROM_FENCE, post(bridge::from_fence)),
        ),
        only(&[Gateway], Router::new().route("/mcp/{name}", any(gateway::serve))),
    ];
    each_group(|scopes, routes| {
        groups.push(if scopes.is_empty() { routes.into() } else { only(scopes, routes.into()) })
    });
    groups
        .into_iter()
        .fold(Router::new(), Router::merge)
        .route("/widget/panel", get(sites::panel))
        .fallback(assets::serve)
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because(phrase!(other_method, "This route takes another method."))
        })
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    let failure = Content::new(Some(Ref::from_schema_name("Failure")));
    let refusal = ResponseBuilder::new().description("A refusal").content("application/json", failure).build();
    let mut document = Document::openapi();
    each_group(|scopes, routes| {
        let mut group = routes.into_openapi();
        for item in group.paths.paths.values_mut() {
            let operations = [&mut item.get, &mut item.put, &mut item.post, &mut item.delete, &mut item.patch];
            for operation in operations.into_iter().flatten() {
                let needed = scopes.iter().map(|scope| SecurityRequirement::new("token", [word(scope)]));
                operation.security = Some(needed.collect());
                operation.responses.responses.insert("default".into(), refusal.clone().into());
            }
        }
        document.merge(group);
    });
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document
}
