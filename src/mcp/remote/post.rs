//! Posting one message to a remote server, and reading the response.
//!
//! rmcp's own client parses a JSON response into its types, which drop the fields that they don't know.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use parking_lot::Mutex;
use regex::Regex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Body, RequestBuilder, Response, StatusCode};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, SseError, StreamableHttpPostResponse,
};
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::error::HttpError;
use crate::base::limits::LINE_BYTES;
use crate::base::text::clip;
use crate::mcp::wire::incoming::{from_server, typed};
use crate::process::Mask;

const SESSION: &str = "mcp-session-id";
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

pub type Events = BoxStream<'static, Result<Sse, SseError>>;
pub type PostResult = Result<StreamableHttpPostResponse, HttpError>;
/// Shared, because each refreshed token is added to it while streams are open.
pub type SharedMask = Arc<Mutex<Mask>>;

/// `request` must already have the server's URL, headers and token.
pub async fn post(
    request: RequestBuilder,
    message: &ClientJsonRpcMessage,
    session: Option<&str>,
    mask: &SharedMask,
) -> PostResult {
    let request = session.into_iter().fold(request, |request, id| request.header(SESSION, id));
    let response = request.header(ACCEPT, format!("{EVENTS}, {JSON}")).json(message).send().await?;
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let (status, new_session) = (response.status(), header(SESSION));
    let content_type = header(CONTENT_TYPE.as_str()).unwrap_or_default().to_lowercase();
    let is_request = matches!(message, JsonRpcMessage::Request(_));
    match (status, header(WWW_AUTHENTICATE.as_str())) {
        (StatusCode::UNAUTHORIZED, Some(challenge)) => Err(HttpError::AuthRequired(AuthRequiredError::new(challenge))),
        (StatusCode::FORBIDDEN, Some(challenge)) => {
            let scope = scope_in(&challenge);
            Err(HttpError::InsufficientScope(InsufficientScopeError::new(challenge, scope)))
        }
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS, _) => {
            Err(refused(status, ""))
        }
        (StatusCode::NOT_FOUND, _) if session.is_some() => Err(HttpError::SessionExpired),
        (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => Ok(StreamableHttpPostResponse::Accepted),
        _ if !status.is_success() => {
            let body = body_of(response).await?;
            let error = error_in(status, &body, message, &mask.lock())?;
            Ok(StreamableHttpPostResponse::Json(error, None))
        }
        _ if !is_request => Ok(StreamableHttpPostResponse::Accepted),
        _ if content_type.starts_with(EVENTS) => {
            Ok(StreamableHttpPostResponse::Sse(masked_and_sealed(events_of(response), mask.clone()), new_session))
        }
        _ if content_type.starts_with(JSON) => {
            let (body, mask) = (body_of(response).await?, mask.lock());
            let messages = Vec::from_iter(from_server(&body, &mask));
            let is_answer = |message: &Value| message.get("method").is_none();
            // `rmcp` takes several messages only as a stream of events.
            if messages.len() > 1 && messages.iter().any(is_answer) {
                let events = messages.into_iter().map(|it| Ok(Sse { data: Some(it.to_string()), ..Sse::default() }));
                return Ok(StreamableHttpPostResponse::Sse(stream::iter(events).boxed(), new_session));
            }
            let answer =
                messages.into_iter().filter(is_answer).find_map(typed).or_else(|| json_rpc_error(&body, &mask));
            let answer = answer.ok_or_else(|| HttpError::UnexpectedServerResponse("no JSON-RPC".into()))?;
            Ok(StreamableHttpPostResponse::Json(answer, new_session))
        }
        _ => Err(HttpError::UnexpectedContentType(Some(content_type))),
    }
}

/// Masks and seals the messages in each event. An event with a batch becomes one event per message.
pub fn masked_and_sealed(events: Events, mask: SharedMask) -> Events {
    let read = move |mut event: Sse| {
        let mut earlier = Vec::new();
        if let Some(data) = event.data.take() {
            let mask = mask.lock();
            earlier.extend(from_server(data.as_bytes(), &mask).map(|message| message.to_string()));
            event.data = Some(earlier.pop().unwrap_or_else(|| mask.json(&data).into_owned()));
        }
        // Only the last event keeps the id, because a stream that resumes from that id skips the whole batch.
        let name = event.event.clone();
        let earlier =
            earlier.into_iter().map(move |data| Sse { event: name.clone(), data: Some(data), ..Sse::default() });
        stream::iter(earlier.chain([event]).map(Ok::<_, SseError>))
    };
    events.map_ok(read).try_flatten().boxed()
}

/// The JSON-RPC error that an HTTP error stands for, if there is one.
fn error_in(
    status: StatusCode,
    body: &[u8],
    sent: &ClientJsonRpcMessage,
    mask: &Mask,
) -> Result<ServerJsonRpcMessage, HttpError> {
    match (json_rpc_error(body, mask), sent) {
        (Some(error), _) => Ok(error),
        // A server that predates `server/discover` may refuse it in any way. On this error, rmcp tries `initialize`.
        (None, JsonRpcMessage::Request(sent))
            if status.is_client_error() && matches!(sent.request, ClientRequest::DiscoverRequest(_)) =>
        {
            let error = ErrorData::invalid_request(format!("server/discover was refused with HTTP {status}"), None);
            Ok(ServerJsonRpcMessage::error(error, Some(sent.id.clone())))
        }
        (None, _) => Err(refused(status, &clip(&String::from_utf8_lossy(body), 2000))),
    }
}

/// Parses `body` as a JSON-RPC error, which, unlike a result, may lack an id.
fn json_rpc_error(body: &[u8], mask: &Mask) -> Option<ServerJsonRpcMessage> {
    let message = serde_json::from_str(&mask.json(&String::from_utf8_lossy(body))).ok();
    message.filter(|message| matches!(message, JsonRpcMessage::Error(_)))
}

fn refused(status: StatusCode, words: &str) -> HttpError {
    HttpError::UnexpectedServerResponse(format!("HTTP {status}: {words}").into())
}

fn scope_in(challenge: &str) -> Option<String> {
    static SCOPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i)\bscope=(?:"([^"]*)"|([^\s,;]+))"#).expect("it is valid"));
    Some(SCOPE.captures(challenge)?.iter().skip(1).flatten().next()?.as_str().into())
}

async fn body_of(response: Response) -> Result<Vec<u8>, HttpError> {
    match Limited::new(Body::from(response), LINE_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes().into()),
        Err(error) if error.is::<LengthLimitError>() => Err(HttpError::ResponseBodyTooLarge { max_size: LINE_BYTES }),
        Err(error) => Err(HttpError::Io(io::Error::other(error))),
    }
}

/// Parses server-sent events, and fails if more than `LINE_BYTES` arrive without completing one.
fn events_of(response: Response) -> Events {
    let pending = Arc::new(AtomicUsize::new(0));
    let counter = pending.clone();
    let chunks = Body::from(response).into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        match counter.fetch_add(chunk.len(), Ordering::Relaxed) > LINE_BYTES {
            true => Err(io::Error::other("an event is too large")),
            false => Ok(chunk),
        }
    });
    SseStream::from_bytes_stream(chunks).inspect(move |_| pending.store(0, Ordering::Relaxed)).boxed()
}
