//! The gateway's side that faces a client: an `rmcp` server with one method for each MCP request.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::cache::ttl_ms;
use super::connection::ServerConnection;
use super::error::UpstreamError;
use super::exchange::Exchange;
use super::gate::Gate;
use super::http::{Disconnected, check_name_header};
use super::notifications::{NotificationFilter, NotificationReceiver};
use super::profile::ClientProfile;
use super::results::{ResultKind, for_client};
use super::token::TokenState;
use crate::base::VERSION;
use crate::model::event::{Fact, NoticeCode};

type Context = RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

/// Serves one stdio connection, one HTTP session of an old client, or one HTTP request of a new client.
pub struct GatewayHandler {
    gate: Arc<Gate>,
    token: Arc<TokenState>,
    /// Used for a request that has no [`Disconnected`] of its own, as on stdio.
    disconnected: CancellationToken,
    filter: Arc<Mutex<NotificationFilter>>,
    /// The task that sends notifications to an old client.
    forwarder: Mutex<Option<AbortOnDropHandle<()>>>,
    is_resumed: bool,
}

impl GatewayHandler {
    pub(super) fn new(gate: Arc<Gate>, token: Arc<TokenState>, disconnected: CancellationToken) -> Self {
        Self { gate, token, disconnected, filter: Arc::default(), forwarder: Mutex::default(), is_resumed: false }
    }

    /// For a client whose handshake is replayed after a restart. That neither starts the server nor fails with it.
    pub fn resumed(self, is_resumed: bool) -> Self {
        Self { is_resumed, ..self }
    }

    fn server_name(&self) -> &str {
        &self.token.own.server.name
    }

    /// Every request that may start the server comes through here.
    async fn exchange<'a>(&'a self, context: &'a Context) -> Result<Exchange<'a>> {
        let settings =
            self.token.refresh_settings().map_err(|gone| ErrorData::invalid_request(gone.to_string(), None))?;
        let mut exchange = Exchange {
            token: &self.token,
            token_session: self.token.follow_session(),
            upstream: if settings.shared { &self.token.shared } else { &self.token.own },
            settings,
            profile: ClientProfile::of(context),
            log_level: context.meta.log_level().or(self.filter.lock().log_level),
            context,
            disconnected: Disconnected::of(context).unwrap_or(&self.disconnected),
            progress_offset: 0.0,
        };
        // Some servers take their client's roots as the folders that they may touch, which a fenced agent must not choose.
        let is_fenced = exchange.is_fenced();
        exchange.profile.capabilities.roots.take_if(|_| is_fenced);
        let admitted = self.gate.admit_server(&mut exchange).await;
        admitted.map(|()| exchange).map_err(|refusal| ErrorData::invalid_request(refusal.to_string(), None))
    }

    fn error(&self, error: UpstreamError) -> ErrorData {
        error.for_client(self.server_name())
    }

    /// Describes the server to a client, and first connects to it if it has never run.
    async fn connect_and_describe(&self, context: &Context) -> Result<ServerConfig> {
        let Exchange { upstream, profile, .. } = self.exchange(context).await?;
        let connection = upstream.last_or_connect(&profile).await;
        // Most agents silently go on without a server that fails, so the user is told in the session.
        if let (Err(error), Some(token_session)) = (&connection, self.token.caller.token_session())
            && !self.token.ended.is_cancelled()
            && self.token.start_failure_reported.lock().replace(token_session.session.clone()).as_ref()
                != Some(&token_session.session)
        {
            let notice = Fact::Notice(NoticeCode::ServersSkipped.saying(error.for_user(self.server_name())));
            let _ = self.gate.store.append(&token_session.session, [notice].into()).await;
        }
        Ok(self.describe(&*connection.map_err(|error| self.error(error))?))
    }

    fn describe(&self, connection: &ServerConnection) -> ServerConfig {
        let mut capabilities = connection.info.capabilities.clone();
        (capabilities.experimental, capabilities.extensions, capabilities.extra) = Default::default();
        // Even if the server's tools never change, the user's rules can change which of them are listed.
        capabilities.tools.iter_mut().for_each(|tools| tools.list_changed = Some(true));
        let server = connection.info.server_info.clone();
        let server = server.unwrap_or_else(|| Implementation::new(self.server_name(), VERSION));
        let mut config = ServerConfig::new(capabilities).with_server_info(server);
        config.instructions.clone_from(&connection.info.instructions);
        config
    }

    /// Returns one page of the list `method`, whose entries are in the field `items`.
    async fn list<T: DeserializeOwned>(
        &self,
        (method, items): (&'static str, &'static str),
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<T> {
        let Exchange { upstream, profile, .. } = self.exchange(&context).await?;
        let page = upstream.page(&profile, (method, params.and_then(|params| params.cursor))).await;
        let page = page.map_err(|error| self.error(error))?;
        let mut result = object((*page.result).clone());
        result.extend([("ttlMs".into(), ttl_ms(page.expires).into()), ("cacheScope".into(), "private".into())]);
        for_client(result, ResultKind::List(items), &profile)
    }

    /// Relays a request for a resource, a prompt or a completion.
    async fn read<T: DeserializeOwned>(
        &self,
        mut request: ClientRequest,
        kind: ResultKind,
        context: Context,
    ) -> Result<T> {
        let mut exchange = self.exchange(&context).await?;
        let parked = self.token.parked.take(&mut request)?;
        if parked.is_none() {
            let admitted = self.gate.admit_read(&mut exchange, &request).await;
            admitted.map_err(|refusal| ErrorData::invalid_request(refusal.to_string(), None))?;
        }
        let result = exchange.relay(request, parked).await.map_err(|error| self.error(error))?;
        for_client(result, kind, &exchange.profile)
    }
}

impl ServerHandler for GatewayHandler {
    /// Until the server has reported its capabilities, all are claimed, so that `rmcp` accepts any subscription.
    fn get_info(&self) -> ServerConfig {
        let latest = self.token.own.connections().pop().or_else(|| self.token.shared.connections().pop());
        latest.map(|connection| self.describe(&connection)).unwrap_or_else(|| {
            let all = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
            let all = all.enable_prompts().enable_prompts_list_changed();
            let all = all.enable_resources().enable_resources_list_changed().enable_resources_subscribe();
            ServerConfig::new(all.build()).with_server_info(Implementation::new(self.server_name(), VERSION))
        })
    }

    async fn initialize(&self, mut request: InitializeRequestParams, context: Context) -> Result<InitializeResult> {
        request.protocol_version = self.negotiate_initialize(&request)?.protocol_version;
        context.peer.set_peer_info(request.clone());
        let config = if self.is_resumed { self.get_info() } else { self.connect_and_describe(&context).await? };
        let forwarding = NotificationReceiver::new(&self.token).forward_to(context.peer, self.filter.clone());
        *self.forwarder.lock() = Some(AbortOnDropHandle::new(tokio::spawn(forwarding)));
        Ok(config.with_protocol_version(request.protocol_version))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.token.own.old_client.send_replace(Some(context.peer));
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        for connection in self.token.own.connections().iter().filter(|connection| !connection.is_new()) {
            let _ = connection.peer.notify_roots_list_changed().await;
        }
    }

    async fn discover(&self, context: Context) -> Result<DiscoverResult> {
        let config = self.connect_and_describe(&context).await?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), config))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, context: Context) -> Result<ListToolsResult> {
        let exchange = self.exchange(&context).await?;
        let tools = exchange.upstream.tools(&exchange.profile).await.map_err(|error| self.error(error))?;
        let shown = self.gate.tools_to_show(&exchange, &tools).await;
        let shown = shown.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let list = json!({"tools": shown, "ttlMs": ttl_ms(tools.expires), "cacheScope": "private"});
        for_client(object(list), ResultKind::List("tools"), &exchange.profile)
    }

    /// `rmcp` checks a call's `Mcp-Param-*` headers against this tool's schema. A changed tool is left out, because
    /// the client has not been shown its new schema.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let mut lists = self.token.connections().filter_map(|connection| connection.tools.lock().clone());
        let list = lists.find(|list| list.get(name).is_some())?;
        let listed = list.get(name)?;
        let (_, change) = listed.status(Some(&self.gate.store), self.server_name()).ok()?;
        change.is_none().then(|| listed.tool.clone())
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Result<CallToolResponse> {
        check_name_header(&context, &params.name)?;
        let tool_error = |cause: &str| Ok(CallToolResult::error(vec![ContentBlock::text(cause)]).into());
        let (mut exchange, mut request) =
            (self.exchange(&context).await?, ClientRequest::from(CallToolRequest::new(params)));
        let parked = self.token.parked.take(&mut request)?;
        // A call is approved, counted and audited in its first round. Only a new deny rule stops a later round.
        if let ClientRequest::CallToolRequest(call) = &request
            && (parked.is_none() || exchange.is_denied_by_name(&call.params.name))
            && let Err(refusal) = self.gate.admit_call(&mut exchange, &call.params).await
        {
            return tool_error(&refusal.message);
        }
        match exchange.relay(request, parked).await {
            Ok(result) => for_client(result, ResultKind::ToolCall, &exchange.profile).map(CallToolResponse::Complete),
            Err(UpstreamError::Protocol(error)) => Err(error),
            Err(failed) => tool_error(&self.error(failed).message),
        }
    }

    async fn list_prompts(&self, page: Option<PaginatedRequestParams>, context: Context) -> Result<ListPromptsResult> {
        self.list(("prompts/list", "prompts"), page, context).await
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult> {
        self.list(("resources/list", "resources"), page, context).await
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult> {
        self.list(("resources/templates/list", "resourceTemplates"), page, context).await
    }

    async fn get_prompt(&self, params: GetPromptRequestParams, context: Context) -> Result<GetPromptResponse> {
        check_name_header(&context, &params.name)?;
        let request = GetPromptRequest::new(params).into();
        self.read::<GetPromptResult>(request, ResultKind::Prompt, context).await.map(Into::into)
    }

    async fn read_resource(&self, params: ReadResourceRequestParams, context: Context) -> Result<ReadResourceResponse> {
        check_name_header(&context, &params.uri)?;
        let request = ReadResourceRequest::new(params).into();
        self.read::<ReadResourceResult>(request, ResultKind::Resource, context).await.map(Into::into)
    }

    async fn complete(&self, params: CompleteRequestParams, context: Context) -> Result<CompleteResult> {
        self.read(CompleteRequest::new(params).into(), ResultKind::Completion, context).await
    }

    async fn set_level(&self, params: SetLevelRequestParams, context: Context) -> Result<()> {
        self.filter.lock().log_level = Some(params.level);
        let Exchange { upstream, profile, .. } = self.exchange(&context).await?;
        if let Some(connection) = upstream.last_connection(&profile).filter(|connection| connection.is_up()) {
            connection.set_log_level(params.level).await;
        }
        Ok(())
    }

    async fn subscribe(&self, params: SubscribeRequestParams, context: Context) -> Result<()> {
        let Exchange { upstream, profile, .. } = self.exchange(&context).await?;
        let watch = upstream.watch(&profile, vec![params.uri.clone()]).await.map_err(|error| self.error(error))?;
        self.filter.lock().resources.insert(params.uri, watch);
        Ok(())
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, _: Context) -> Result<()> {
        self.filter.lock().resources.remove(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, listener: SubscriptionContext) -> Result<()> {
        let (mut notifications, context) = (NotificationReceiver::new(&self.token), listener.request_context());
        let Exchange { upstream, profile, .. } = self.exchange(context).await?;
        let resources = listener.accepted().resource_subscriptions.clone().unwrap_or_default();
        let _watch = upstream.watch(&profile, resources).await.map_err(|error| self.error(error))?;
        while let Some(notification) = context.ct.run_until_cancelled(notifications.next()).await.flatten() {
            // The sink rejects a notification that the client didn't subscribe to.
            let _ = listener.sink().send(notification).await;
        }
        Ok(())
    }
}
