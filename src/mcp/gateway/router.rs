//! Who hears what a server sends besides its answers.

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

use super::cache::Cache;
use super::questions::{Question, ask_client};
use super::server::{Notice, Server};

/// A server may ask for roots while its client still waits for `initialize`.
const CLIENT_WITHIN: Duration = Duration::from_secs(5);

/// A server may still ask or log for a call that was cancelled, and another caller must not hear that.
const WINDS_DOWN: Duration = Duration::from_secs(30);

pub enum Heard {
    Notification(ServerNotification),
    Question(Question),
}

/// Goes with a request, in its extensions, to be put through to whoever waits for it.
#[derive(Clone)]
pub struct Ears {
    /// The id of the token that calls, if its call can take a question.
    pub caller: Option<String>,
    pub wants_progress: bool,
    pub heard: mpsc::Sender<Heard>,
}

struct Call {
    id: RequestId,
    progress: Option<ProgressToken>,
    ears: Ears,
    /// When its caller was seen to have left with no answer.
    abandoned: Option<Instant>,
}

pub struct Switchboard {
    pub server: Arc<Server>,
    /// Its upstream's id.
    upstream: Arc<str>,
    /// An old client that has this link to itself. A shared link has no such thing.
    client: Option<watch::Receiver<Option<Peer<RoleServer>>>>,
    /// The lists that are not public.
    pub private: Cache,
    calls: Mutex<Vec<Call>>,
}

impl Switchboard {
    pub fn new(
        server: Arc<Server>,
        upstream: Arc<str>,
        client: Option<watch::Receiver<Option<Peer<RoleServer>>>>,
    ) -> Self {
        Self { server, upstream, client, private: Cache::default(), calls: Mutex::default() }
    }

    pub fn is_busy(&self) -> bool {
        self.calls.lock().iter().any(|call| !call.ears.heard.is_closed())
    }

    pub fn drop_lists(&self, of: &str) {
        self.private.drop_lists(of);
        self.server.public.drop_lists(of);
    }

    fn in_flight(&self) -> MutexGuard<'_, Vec<Call>> {
        let mut calls = self.calls.lock();
        let is_over = |call: &mut Call| call.abandoned.get_or_insert_with(Instant::now).elapsed() > WINDS_DOWN;
        calls.retain_mut(|call| !call.ears.heard.is_closed() || !is_over(call));
        calls
    }

    /// On stdio, a question or a log names no call. With two callers in flight, it is nobody's.
    fn call_for(&self, origin: Option<&InboundStreamOrigin>) -> Option<mpsc::Sender<Heard>> {
        let calls = self.in_flight();
        let mut all = calls.iter().filter(|call| call.ears.caller.is_some());
        let mut open = all.clone().rev().filter(|call| call.abandoned.is_none());
        let call = match origin {
            Some(InboundStreamOrigin::OutboundRequest(id)) => open.find(|call| call.id == *id),
            _ => open.next().filter(|newest| all.all(|call| call.ears.caller == newest.ears.caller)),
        };
        call.map(|call| call.ears.heard.clone())
    }

    /// Gives back what is for `rmcp` itself.
    fn put_through(&self, notification: ServerNotification) -> Option<ServerNotification> {
        use ServerNotification::*;
        let call = match &notification {
            ProgressNotification(progress) => {
                let calls = self.calls.lock();
                let call = calls.iter().find(|call| call.progress.as_ref() == Some(&progress.params.progress_token));
                Some(call?.ears.heard.clone())
            }
            LoggingMessageNotification(_) => match self.call_for(None) {
                None if self.client.is_none() => return None,
                call => call,
            },
            ToolListChangedNotification(_) | PromptListChangedNotification(_) | ResourceListChangedNotification(_) => {
                self.drop_lists(notification.method().split('/').nth(1).unwrap_or_default());
                None
            }
            ResourceUpdatedNotification(_) => None,
            CustomNotification(custom) if custom.method == "notifications/elicitation/complete" => None,
            _ => return Some(notification),
        };
        match call {
            // A client that doesn't read holds up no server.
            Some(call) => _ = call.try_send(Heard::Notification(notification)),
            None => _ = self.server.notices.send(Notice { from: Some(self.upstream.clone()), notification }),
        }
        None
    }

    async fn answer(
        &self,
        request: ServerRequest,
        origin: Option<&InboundStreamOrigin>,
    ) -> Option<Result<Value, ErrorData>> {
        // The call is a guess where its caller has several. If that one ends first, the question goes to the next.
        while let Some(call) = self.call_for(origin) {
            let (reply, replied) = oneshot::channel();
            let _ = call.send(Heard::Question(Question { request: request.clone(), reply })).await;
            match replied.await {
                Ok(answer) => return Some(answer),
                Err(_) => call.closed().await,
            }
        }
        let mut client = self.client.clone()?;
        let client = tokio::time::timeout(CLIENT_WITHIN, client.wait_for(Option::is_some)).await.ok()?.ok()?.clone()?;
        Some(ask_client(&client, request).await)
    }
}

/// `rmcp` hands each notification to a task of its own, so progress could overtake its result. Here the order holds.
pub struct Tap<T>(pub T, pub Arc<Switchboard>);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let mut calls = self.1.in_flight();
        if let JsonRpcMessage::Request(sent) = &mut message
            && let Some(ears) = sent.request.extensions_mut().remove::<Ears>()
        {
            if !ears.wants_progress {
                sent.request.get_meta_mut().shift_remove("progressToken");
            }
            calls.push(Call {
                id: sent.id.clone(),
                progress: sent.request.get_meta().get_progress_token(),
                ears,
                abandoned: None,
            });
        }
        drop(calls);
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = self.0.receive().await?;
            let answered = match &message {
                JsonRpcMessage::Response(answer) => Some(&answer.id),
                JsonRpcMessage::Error(answer) => answer.id.as_ref(),
                _ => None,
            };
            answered.inspect(|id| self.1.calls.lock().retain(|call| call.id != **id));
            let JsonRpcMessage::Notification(heard) = message else { return Some(message) };
            if let Some(notification) = self.1.put_through(heard.notification) {
                return Some(JsonRpcMessage::notification(notification));
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

/// Us, as a server's client.
pub struct StandIn(pub ClientConfig, pub Arc<Switchboard>);

impl Service<RoleClient> for StandIn {
    async fn handle_request(
        &self,
        mut request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        if matches!(request, ServerRequest::PingRequest(_)) {
            return Ok(ClientResult::empty(()));
        }
        *request.get_meta_mut() = context.meta;
        let answer = context.ct.run_until_cancelled(self.1.answer(request, context.extensions.get())).await;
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
        self.0.clone()
    }
}
