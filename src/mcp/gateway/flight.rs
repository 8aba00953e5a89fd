//! Sending a request to a server.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    ClientRequest, GetExtensions, GetMeta, JsonObject, LoggingLevel, ServerResult, SetLevelRequest,
    SetLevelRequestParams,
};
use rmcp::service::PeerRequestOptions;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::connection::Link;
use super::error::Setback;
use super::questions::Pending;
use super::router::{Ears, Heard};
use crate::base::refusal::Fault;
use crate::mcp::wire::verbatim::unseal;

/// Progress and logs that a client has yet to read.
const UNREAD: usize = 256;

/// A request that a server has yet to answer.
pub struct Flight {
    pub link: Arc<Link>,
    pub pending: Pending<RoleClient>,
    pub heard: mpsc::Receiver<Heard>,
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.link.touch();
    }
}

/// A result as the server sent it, with its keys masked.
pub fn as_sent(result: ServerResult) -> Result<JsonObject, Setback> {
    let sealed = match result {
        ServerResult::CustomResult(custom) => custom.0,
        typed => json!(typed),
    };
    match unseal(sealed) {
        Value::Object(result) => Ok(result),
        _ => Err(Fault::new("its result is not a JSON object", "Tell its maker.").into()),
    }
}

impl Link {
    pub(super) async fn send(
        self: &Arc<Self>,
        mut request: ClientRequest,
        caller: Option<String>,
    ) -> Result<Flight, Setback> {
        let ((ears, heard), meta) = (mpsc::channel(UNREAD), std::mem::take(request.get_meta_mut()));
        request.extensions_mut().insert(Ears {
            caller,
            wants_progress: meta.contains_key("progressToken"),
            heard: ears,
        });
        match self.peer.send_request_with_option(request, PeerRequestOptions::no_options().with_meta(meta)).await {
            Ok(handle) => Ok(Flight { link: self.clone(), pending: Pending(Some(handle)), heard }),
            Err(error) => Err(self.explain(error).await),
        }
    }

    /// For a request of our own, which a server that works answers at once.
    pub(super) async fn fetch(self: &Arc<Self>, request: ClientRequest) -> Result<JsonObject, Setback> {
        let (patience, method) = (self.board.server.means.agents.limits().start, request.method().to_owned());
        let mut flight = self.send(request, None).await?;
        let answer = timeout(patience, flight.pending.answer()).await;
        drop(flight);
        match answer {
            Ok(Ok(result)) => as_sent(result),
            Ok(Err(error)) => Err(self.explain(error).await),
            Err(_) => {
                // It may only be slow because of a call that is still running.
                if !self.board.is_busy() {
                    self.ended.cancel();
                }
                let detail = format!("it didn't answer {method} within {} seconds", patience.as_secs());
                Err(Fault::new(detail, "Try again.").into())
            }
        }
    }

    /// A new server is told with each request instead.
    pub(super) async fn log_from(self: &Arc<Self>, level: LoggingLevel) {
        if !self.is_new()
            && self.info.capabilities.logging.is_some()
            && self.log_level.lock().replace(level) != Some(level)
        {
            let _ = self.fetch(SetLevelRequest::new(SetLevelRequestParams::new(level)).into()).await;
        }
    }
}
