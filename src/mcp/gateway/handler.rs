//! A server as its client sees it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::http::request::Parts;
use base64::prelude::*;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::cache::ttl_ms;
use super::connection::{Link, Profile};
use super::error::Setback;
use super::exchange::{Exchange, is_at_least};
use super::results::{ResultKind, carry};
use super::subscriptions::{Notices, Watch};
use super::tools::Listed;
use super::{Gateway, Line};
use crate::config::Action;
use crate::model::event::{Fact, NoticeCode};
use crate::policy::tools::judge;

type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

/// In a request's extensions. `rmcp` takes a dropped connection of an old session for one that may come back.
#[derive(Clone)]
pub struct HungUp(pub CancellationToken);

/// One for each session of an old client, and for each HTTP request of a new one.
pub struct Front {
    gateway: Arc<Gateway>,
    line: Arc<Line>,
    /// For a request that has no [`HungUp`] of its own.
    hung_up: CancellationToken,
    wishes: Arc<Mutex<Wishes>>,
    telling: Mutex<Option<AbortOnDropHandle<()>>>,
}

/// What an old client has asked to hear.
#[derive(Default)]
struct Wishes {
    log_level: Option<LoggingLevel>,
    resources: HashMap<String, Watch>,
}

impl Front {
    pub fn new(gateway: Arc<Gateway>, line: Arc<Line>, hung_up: CancellationToken) -> Self {
        Self { gateway, line, hung_up, wishes: Arc::default(), telling: Mutex::default() }
    }

    fn name(&self) -> &str {
        &self.line.own.server.name
    }

    fn exchange<'a>(&'a self, context: &'a Context) -> Answer<Exchange<'a>> {
        let line = &*self.line;
        let settings =
            self.gateway.settings_for(line).map_err(|gone| ErrorData::invalid_request(gone.message, None))?;
        // Tasks and other extensions have methods that don't pass the gate, so they are not claimed.
        let (offered, mut capabilities) =
            (context.client_capabilities().unwrap_or_default(), ClientCapabilities::default());
        (capabilities.roots, capabilities.sampling, capabilities.elicitation) =
            (offered.roots, offered.sampling, offered.elicitation);
        let profile =
            Profile { version: context.protocol_version().unwrap_or(Profile::default().version), capabilities };
        let log_level = context.meta.log_level().or(self.wishes.lock().log_level);
        let upstream = if settings.shared { &line.shared } else { &line.own };
        Ok(Exchange { line, settings, upstream, log_level, profile, context, reports: 0.0 })
    }

    fn error(&self, setback: Setback) -> ErrorData {
        setback.into_error(self.name())
    }

    async fn greet(&self, exchange: &Exchange<'_>) -> Answer<ServerConfig> {
        let link = exchange.upstream.any(&exchange.profile).await.map_err(|setback| self.error(setback));
        // Agents go on without a server that fails, and few say so.
        if let (Err(error), Some(borrower)) = (&link, &self.line.caller.borrower)
            && !self.line.ended.is_cancelled()
            && !self.line.failure_told.swap(true, Ordering::Relaxed)
        {
            let notice = Fact::Notice(NoticeCode::ServersSkipped.saying(error.message.clone()));
            let _ = self.gateway.store.append(&borrower.session, [notice].into()).await;
        }
        Ok(self.introduce(&*link?))
    }

    fn introduce(&self, link: &Link) -> ServerConfig {
        let mut capabilities = link.info.capabilities.clone();
        (capabilities.experimental, capabilities.extensions, capabilities.extra) = Default::default();
        // The user's rules change the list too.
        capabilities.tools.iter_mut().for_each(|tools| tools.list_changed = Some(true));
        let server =
            link.info.server_info.clone().unwrap_or_else(|| Implementation::new(self.name(), crate::base::VERSION));
        let mut config = ServerConfig::new(capabilities).with_server_info(server);
        config.instructions.clone_from(&link.info.instructions);
        config
    }

    async fn list<T: DeserializeOwned>(
        &self,
        (method, items): (&'static str, &'static str),
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<T> {
        let Exchange { upstream, profile, .. } = self.exchange(&context)?;
        let page = upstream.page(&profile, (method, params.and_then(|params| params.cursor))).await;
        let page = page.map_err(|setback| self.error(setback))?;
        let mut result = object((*page.result).clone());
        result.extend([("ttlMs".into(), ttl_ms(page.expires).into()), ("cacheScope".into(), "private".into())]);
        carry(result, ResultKind::List(items), &profile)
    }

    async fn relay<T: DeserializeOwned>(
        &self,
        mut request: ClientRequest,
        kind: ResultKind,
        context: Context,
    ) -> Answer<T> {
        let mut exchange = self.exchange(&context)?;
        let parked = exchange.unpark(&mut request)?;
        if parked.is_none() {
            let admitted = self.gateway.admit_read(&mut exchange, &request, self.hung_up(&context)).await;
            admitted.map_err(|refusal| ErrorData::invalid_request(refusal.message, None))?;
        }
        let result = exchange.relay(request, parked).await.map_err(|setback| self.error(setback))?;
        carry(result, kind, &exchange.profile)
    }

    fn hung_up<'a>(&'a self, context: &'a Context) -> &'a CancellationToken {
        let own = context.extensions.get::<Parts>().and_then(|request| request.extensions.get::<HungUp>());
        own.map_or(&self.hung_up, |it| &it.0)
    }

    /// `rmcp` checks this header only on a new request.
    fn check_name(&self, context: &Context, name: &str) -> Answer<()> {
        let headers = context.extensions.get::<Parts>().map(|request| request.headers.get_all("mcp-name"));
        let is_same = |sent: &[u8]| match sent.strip_prefix(b"=?base64?").and_then(|rest| rest.strip_suffix(b"?=")) {
            Some(encoded) => BASE64_STANDARD.decode(encoded).is_ok_and(|decoded| decoded == name.as_bytes()),
            None => sent == name.as_bytes(),
        };
        match headers.into_iter().flatten().all(|sent| is_same(sent.as_bytes())) {
            true => Ok(()),
            false => Err(ErrorData::new(ErrorCode::HEADER_MISMATCH, "`Mcp-Name` does not match the body.", None)),
        }
    }
}

impl ServerHandler for Front {
    /// Before the server has said what it can do, a listener may ask for anything.
    fn get_info(&self) -> ServerConfig {
        let known = self.line.own.links().pop().or_else(|| self.line.shared.links().pop());
        known.map(|link| self.introduce(&link)).unwrap_or_else(|| {
            let all = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
            let all = all.enable_prompts().enable_prompts_list_changed();
            let all = all.enable_resources().enable_resources_list_changed().enable_resources_subscribe();
            ServerConfig::new(all.build()).with_server_info(Implementation::new(self.name(), crate::base::VERSION))
        })
    }

    async fn initialize(&self, mut request: InitializeRequestParams, context: Context) -> Answer<InitializeResult> {
        request.protocol_version = self.negotiate_initialize(&request)?.protocol_version;
        context.peer.set_peer_info(request.clone());
        let config = self.greet(&self.exchange(&context)?).await?;
        let (mut notices, wishes, client) = (Notices::of(&self.line), self.wishes.clone(), context.peer);
        let is_wanted = move |notice: &ServerNotification| match notice {
            ServerNotification::ResourceUpdatedNotification(it) => wishes.lock().resources.contains_key(&it.params.uri),
            ServerNotification::LoggingMessageNotification(it) => {
                wishes.lock().log_level.is_none_or(|least| is_at_least(it.params.level, least))
            }
            _ => true,
        };
        let telling = tokio::spawn(async move {
            while let Some(notice) = notices.next().await {
                if is_wanted(&notice) {
                    let _ = client.send_notification(notice).await;
                }
            }
        });
        *self.telling.lock() = Some(AbortOnDropHandle::new(telling));
        Ok(config.with_protocol_version(request.protocol_version))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.line.own.client.send_replace(Some(context.peer));
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        for link in self.line.own.links().iter().filter(|link| !link.is_new()) {
            let _ = link.peer.notify_roots_list_changed().await;
        }
    }

    async fn discover(&self, context: Context) -> Answer<DiscoverResult> {
        let config = self.greet(&self.exchange(&context)?).await?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), config))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, context: Context) -> Answer<ListToolsResult> {
        let Exchange { upstream, profile, settings, .. } = self.exchange(&context)?;
        let tools = upstream.tools(&profile).await.map_err(|setback| self.error(setback))?;
        let (mut shown, mut listed) = (Vec::new(), HashMap::new());
        for it in &tools.all {
            let judged = it.judged_by(Some(&self.gateway.store), self.name());
            let (traits, change) = judged.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
            if judge(&settings, &it.tool.name, traits).action != Action::Deny {
                listed.insert(it.tool.name.to_string(), traits);
                shown.extend(it.shown(change.as_ref()));
            }
        }
        if let Some(borrower) = &self.line.caller.borrower {
            *borrower.listed.lock() = listed;
        }
        let list = json!({"tools": shown, "ttlMs": ttl_ms(tools.expires), "cacheScope": "private"});
        carry(object(list), ResultKind::List("tools"), &profile)
    }

    /// `rmcp` checks a call's headers against this schema. A client has not been shown that of a changed tool.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let unchanged = |listed: &Listed| match listed.judged_by(Some(&self.gateway.store), self.name()) {
            Ok((_, None)) => Some(listed.tool.clone()),
            _ => None,
        };
        self.line.listed(name, unchanged).flatten()
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        self.check_name(&context, &params.name)?;
        let failure = |cause: &str| Ok(CallToolResult::error(vec![ContentBlock::text(cause)]).into());
        let (mut exchange, mut request) = (self.exchange(&context)?, ClientRequest::from(CallToolRequest::new(params)));
        let parked = exchange.unpark(&mut request)?;
        // A later round was asked about and counted in its first. Only a new rule can stop it.
        if let ClientRequest::CallToolRequest(call) = &request
            && (parked.is_none() || exchange.denies(&call.params.name))
            && let Err(refusal) = self.gateway.admit(&mut exchange, &call.params, self.hung_up(&context)).await
        {
            return failure(&refusal.message);
        }
        match exchange.relay(request, parked).await {
            Ok(result) => carry(result, ResultKind::ToolCall, &exchange.profile).map(CallToolResponse::Complete),
            Err(Setback::Answered(error)) => Err(error),
            Err(failed) => failure(&self.error(failed).message),
        }
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListPromptsResult> {
        self.list(("prompts/list", "prompts"), params, context).await
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListResourcesResult> {
        self.list(("resources/list", "resources"), params, context).await
    }

    async fn list_resource_templates(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        self.list(("resources/templates/list", "resourceTemplates"), params, context).await
    }

    async fn get_prompt(&self, params: GetPromptRequestParams, context: Context) -> Answer<GetPromptResponse> {
        self.check_name(&context, &params.name)?;
        self.relay::<GetPromptResult>(GetPromptRequest::new(params).into(), ResultKind::Prompt, context)
            .await
            .map(Into::into)
    }

    async fn read_resource(&self, params: ReadResourceRequestParams, context: Context) -> Answer<ReadResourceResponse> {
        self.check_name(&context, &params.uri)?;
        let request = ReadResourceRequest::new(params).into();
        self.relay::<ReadResourceResult>(request, ResultKind::Resource, context).await.map(Into::into)
    }

    async fn complete(&self, params: CompleteRequestParams, context: Context) -> Answer<CompleteResult> {
        self.relay(CompleteRequest::new(params).into(), ResultKind::Completion, context).await
    }

    async fn set_level(&self, params: SetLevelRequestParams, context: Context) -> Answer<()> {
        self.wishes.lock().log_level = Some(params.level);
        let Exchange { upstream, profile, .. } = self.exchange(&context)?;
        if let Some(link) = upstream.known(&profile).filter(|link| link.is_up()) {
            link.log_from(params.level).await;
        }
        Ok(())
    }

    async fn subscribe(&self, params: SubscribeRequestParams, context: Context) -> Answer<()> {
        let Exchange { upstream, profile, .. } = self.exchange(&context)?;
        let watch = upstream.watch(&profile, vec![params.uri.clone()]).await.map_err(|setback| self.error(setback))?;
        self.wishes.lock().resources.insert(params.uri, watch);
        Ok(())
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, _: Context) -> Answer<()> {
        self.wishes.lock().resources.remove(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, listener: SubscriptionContext) -> Answer<()> {
        let (mut notices, context) = (Notices::of(&self.line), listener.request_context());
        let Exchange { upstream, profile, .. } = self.exchange(context)?;
        let resources = listener.accepted().resource_subscriptions.clone().unwrap_or_default();
        let _watch = upstream.watch(&profile, resources).await.map_err(|setback| self.error(setback))?;
        while let Some(notice) = context.ct.run_until_cancelled(notices.next()).await.flatten() {
            // The sink refuses what the listener didn't ask for.
            let _ = listener.sink().send(notice).await;
        }
        Ok(())
    }
}
