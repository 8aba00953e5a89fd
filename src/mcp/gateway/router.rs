//! Routes a server's notifications and questions: to the call that they belong to, or else to the server's clients.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rmcp::model::{
    ClientConfig, ClientJsonRpcMessage, ClientResult, CustomResult, GetExtensions, GetMeta, JsonRpcMessage,
    ProgressToken, RequestId, ServerJsonRpcMessage, ServerNotification, ServerRequest,
};
use rmcp::service::{InboundStreamOrigin, NotificationContext, RequestContext};
use rmcp::transport::Transport;
use rmcp::{ErrorData, Peer, RoleClient, RoleServer, Service};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use super::cache::ListCache;
use super::questions::{ServerQuestion, ask_client};
use super::server::{Broadcast, ServerState};

/// How long a question waits for a client. A server may ask for roots before the client has finished `initialize`.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a cancelled call still counts as running. Its late questions and logs must not reach another token.
const CANCELLED_CALL_GRACE: Duration = Duration::from_secs(30);

/// The latest old client of an upstream, once one has connected.
pub type OldClient = watch::Receiver<Option<Peer<RoleServer>>>;

/// What a server sends during a call, other than the response.
pub enum SideMessage {
    Notification(ServerNotification),
    Question(ServerQuestion),
}

/// Where a request's side messages go. It is put in the request's extensions, as `rmcp` assigns the id only later.
#[derive(Clone)]
pub struct SideChannel {
    /// The id of the calling token, if the server may ask questions during this request.
    pub token_id: Option<String>,
    pub wants_progress: bool,
    pub sender: mpsc::Sender<SideMessage>,
}

struct OpenCall {
    id: RequestId,
    progress: Option<ProgressToken>,
    channel: SideChannel,
    /// When the router first noticed that nobody waits for the response any more.
    abandoned: Option<Instant>,
}

pub struct MessageRouter {
    pub server: Arc<ServerState>,
    upstream_id: Arc<str>,
    /// Gets the questions that belong to no call. `None` if the connection is shared between tokens.
    client: Option<OldClient>,
    /// The lists that are not public.
    pub private_lists: ListCache,
    calls: Mutex<Vec<OpenCall>>,
}

impl MessageRouter {
    pub fn new(server: Arc<ServerState>, upstream_id: Arc<str>, client: Option<OldClient>) -> Self {
        Self { server, upstream_id, client, private_lists: ListCache::default(), calls: Mutex::default() }
    }

    /// Whether anyone is waiting for a response from the server.
    pub fn is_busy(&self) -> bool {
        self.calls.lock().iter().any(|call| !call.channel.sender.is_closed())
    }

    /// Drops the cached lists whose method starts with `prefix`.
    pub fn invalidate_lists(&self, prefix: &str) {
        self.private_lists.invalidate(prefix);
        self.server.public_lists.invalidate(prefix);
    }

    fn open_calls(&self) -> MutexGuard<'_, Vec<OpenCall>> {
        let mut calls = self.calls.lock();
        let is_over =
            |call: &mut OpenCall| call.abandoned.get_or_insert_with(Instant::now).elapsed() > CANCELLED_CALL_GRACE;
        calls.retain_mut(|call| !call.channel.sender.is_closed() || !is_over(call));
        calls
    }

    /// Finds the call that a question or a log belongs to. Over HTTP, a question arrives on its call's stream.
    /// Otherwise the newest call is chosen, or none if calls of several tokens are running.
    fn call_for(&self, origin: Option<&InboundStreamOrigin>) -> Option<mpsc::Sender<SideMessage>> {
        let calls = self.open_calls();
        let mut all = calls.iter().filter(|call| call.channel.token_id.is_some());
        let mut open = all.clone().rev().filter(|call| call.abandoned.is_none());
        let call = match origin {
            Some(InboundStreamOrigin::OutboundRequest(id)) => open.find(|call| call.id == *id),
            _ => open.next().filter(|newest| all.all(|call| call.channel.token_id == newest.channel.token_id)),
        };
        call.map(|call| call.channel.sender.clone())
    }

    /// Delivers a notification, or returns it if `rmcp` itself has to handle it.
    fn route(&self, notification: ServerNotification) -> Option<ServerNotification> {
        use ServerNotification::*;
        let call = match &notification {
            ProgressNotification(progress) => {
                let calls = self.calls.lock();
                let call = calls.iter().find(|call| call.progress.as_ref() == Some(&progress.params.progress_token));
                Some(call?.channel.sender.clone())
            }
            LoggingMessageNotification(_) => match self.call_for(None) {
                None if self.client.is_none() => return None,
                call => call,
            },
            ToolListChangedNotification(_) | PromptListChangedNotification(_) | ResourceListChangedNotification(_) => {
                self.invalidate_lists(notification.method().split('/').nth(1).unwrap_or_default());
                None
            }
            ResourceUpdatedNotification(_) => None,
            CustomNotification(custom) if custom.method == "notifications/elicitation/complete" => None,
            _ => return Some(notification),
        };
        match call {
            // If the buffer is full the message is dropped, so that a client that doesn't read can't block the server.
            Some(call) => _ = call.try_send(SideMessage::Notification(notification)),
            None => {
                _ = self.server.notifications.send(Broadcast { upstream: Some(self.upstream_id.clone()), notification })
            }
        }
        None
    }

    async fn answer(
        &self,
        request: ServerRequest,
        origin: Option<&InboundStreamOrigin>,
    ) -> Option<Result<Value, ErrorData>> {
        // With several calls of one token running, the choice is a guess. If that call ends first, the next is tried.
        while let Some(call) = self.call_for(origin) {
            let (reply, replied) = oneshot::channel();
            let _ = call.send(SideMessage::Question(ServerQuestion { request: request.clone(), reply })).await;
            match replied.await {
                Ok(answer) => return Some(answer),
                Err(_) => call.closed().await,
            }
        }
        let mut client = self.client.clone()?;
        let client =
            tokio::time::timeout(CLIENT_TIMEOUT, client.wait_for(Option::is_some)).await.ok()?.ok()?.clone()?;
        Some(ask_client(&client, request).await)
    }
}

/// Routes notifications as they are read. `rmcp` would handle each in its own task, so that a result could overtake the
/// progress that was sent before it.
pub struct RoutingTransport<T> {
    pub inner: T,
    pub router: Arc<MessageRouter>,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for RoutingTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let mut calls = self.router.open_calls();
        if let JsonRpcMessage::Request(sent) = &mut message
            && let Some(channel) = sent.request.extensions_mut().remove::<SideChannel>()
        {
            if !channel.wants_progress {
                sent.request.get_meta_mut().shift_remove("progressToken");
            }
            calls.push(OpenCall {
                id: sent.id.clone(),
                progress: sent.request.get_meta().get_progress_token(),
                channel,
                abandoned: None,
            });
        }
        drop(calls);
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = self.inner.receive().await?;
            let answered = match &message {
                JsonRpcMessage::Response(answer) => Some(&answer.id),
                JsonRpcMessage::Error(answer) => answer.id.as_ref(),
                _ => None,
            };
            answered.inspect(|id| self.router.calls.lock().retain(|call| call.id != **id));
            let JsonRpcMessage::Notification(received) = message else { return Some(message) };
            if let Some(notification) = self.router.route(received.notification) {
                return Some(JsonRpcMessage::notification(notification));
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}

/// The gateway in its role as a server's client.
pub struct GatewayClient {
    pub config: ClientConfig,
    pub router: Arc<MessageRouter>,
}

impl Service<RoleClient> for GatewayClient {
    async fn handle_request(
        &self,
        mut request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        if matches!(request, ServerRequest::PingRequest(_)) {
            return Ok(ClientResult::empty(()));
        }
        *request.get_meta_mut() = context.meta;
        let answer = context.ct.run_until_cancelled(self.router.answer(request, context.extensions.get())).await;
        let nobody = "There is no client to ask, or the server is shared and has several.";
        let answer = answer.flatten().unwrap_or_else(|| Err(ErrorData::internal_error(nobody, None)))?;
        Ok(CustomResult(answer).into())
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.config.clone()
    }
}
