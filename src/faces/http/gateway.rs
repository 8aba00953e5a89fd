//! The route `/mcp/NAME` of the gateway. It speaks Streamable HTTP, or, after an upgrade by `longleash mcp connect`,
//! MCP's stdio transport.

use std::borrow::Cow;
use std::future::ready;
use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use rmcp::ServiceExt;
use rmcp::transport::StreamableHttpService;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use super::extract::Id;
use super::streamable::{http_config, mended};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::limits::{GATEWAY_REQUEST_BYTES, GATEWAY_STATES};
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::mcp::gateway::{Disconnected, Gateway, TokenState};
use crate::mcp::wire::lines;
use crate::mcp::wire::setup::cut_off;
use crate::mcp::wire::verbatim::{seal_answer, unseal_written};
use crate::rpc::lines::LineReader;

/// The value of the `Upgrade` header that asks for the stdio transport.
pub const LINES: &str = "mcp-lines";
/// The query with which a client of the stdio transport says that it replays an earlier connection's handshake.
pub const RESUMED: &str = "resumed";
const PIPE_BYTES: usize = 64 * 1024;

pub async fn serve(app: State, Id(name): Id, caller: Caller, request: Request) -> ApiResult<Response> {
    let (gateway, token) = (app.gateway.clone(), app.gateway.token_state(&caller, &name)?);
    if request.headers().get(header::UPGRADE).is_some_and(|protocol| protocol == LINES) {
        tokio::spawn(serve_lines(gateway, token, request));
        return Ok((StatusCode::SWITCHING_PROTOCOLS, [(header::CONNECTION, "upgrade"), (header::UPGRADE, LINES)])
            .into_response());
    }
    let sessions = token.mcp_sessions.clone();
    if let Some(id) = request.headers().get("mcp-session-id") {
        let handler = || gateway.handler(token.clone(), token.ended.clone()).resumed(true);
        sessions.restore(id.to_str().unwrap_or_default(), handler).await?;
    } else if sessions.count().await >= GATEWAY_STATES {
        return Err(Code::QueueFull.because(phrase!(
            too_many_mcp_sessions,
            "This token has {gateway_states} MCP sessions. End some with DELETE.",
            gateway_states = GATEWAY_STATES
        )));
    }
    let (mut request, disconnected) =
        (mended(request, GATEWAY_REQUEST_BYTES).await?.map(seal_answer), token.ended.child_token());
    // If the client disconnects, hyper drops this guard: with this future, or later with the response's body.
    let connection = disconnected.clone().drop_guard();
    request.extensions_mut().insert(Disconnected(disconnected));
    let config = http_config(GATEWAY_REQUEST_BYTES, &token.ended).with_json_response(true).with_sse_retry(None);
    let (id, ended) = (request_id(request.body()), token.ended.clone());
    let handler = move || Ok(gateway.handler(token.clone(), token.ended.clone()));
    let service = StreamableHttpService::new(handler, sessions, config);
    let response = ended.run_until_cancelled(service.handle(request)).await;
    let Some(response) = response.filter(|_| !ended.is_cancelled()) else {
        return Ok(Json(cut_off(&id.unwrap_or_default())).into_response());
    };
    let response = response.map(|body| {
        Body::new(body.inspect_frame(move |_| _ = &connection).map_frame(|frame| frame.map_data(unsealed)))
    });
    Ok(match id {
        Some(id) => failing_at_end(response, id, ended),
        None => response,
    })
}

fn request_id(message: &str) -> Option<Value> {
    #[derive(Deserialize)]
    struct Call {
        id: Value,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    serde_json::from_str::<Call>(message).ok().map(|call| call.id)
}

/// When the daemon stops or the token ends, `rmcp` only closes a request's stream, and many clients would wait on.
fn failing_at_end(response: Response, id: Value, ended: CancellationToken) -> Response {
    if response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
        return response;
    }
    let failure = async move { ended.is_cancelled().then(|| Ok(format!("data: {}\n\n", cut_off(&id)).into())) };
    response.map(|body| Body::from_stream(body.into_data_stream().chain(stream::once(failure).filter_map(ready))))
}

/// Each frame of `rmcp`'s response is one whole message or event, so it can be unsealed by itself.
fn unsealed(frame: Bytes) -> Bytes {
    match unseal_written(&frame) {
        Cow::Owned(unsealed) => unsealed.into(),
        Cow::Borrowed(_) => frame,
    }
}

async fn serve_lines(gateway: Arc<Gateway>, token: Arc<TokenState>, request: Request) {
    let is_resumed = request.uri().query() == Some(RESUMED);
    let Ok(socket) = hyper::upgrade::on(request).await else { return };
    let ((read, write), ended) = (tokio::io::split(TokioIo::new(socket)), token.ended.child_token());
    // When its input ends, `rmcp` gives calls some seconds to finish. A pending approval must be withdrawn at once.
    let disconnected = ended.child_token();
    let mut connection = Some(disconnected.clone().drop_guard());
    let end = stream::poll_fn(move |_| {
        connection.take();
        None::<std::io::Result<&[u8]>>.into()
    });
    let transport = lines(read.chain(StreamReader::new(end)), unsealing(write), seal_answer);
    if let Ok(service) = gateway.handler(token, disconnected).resumed(is_resumed).serve_with_ct(transport, ended).await
    {
        let _ = service.waiting().await;
    }
}

/// Returns a writer that unseals each line and passes it on to `client`.
fn unsealing(mut client: impl AsyncWrite + Send + Unpin + 'static) -> DuplexStream {
    let (writer, written) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(async move {
        let mut lines = LineReader::new(written, usize::MAX);
        while let Some(Ok(mut line)) = lines.next().await {
            line.push(b'\n');
            client.write_all(&unseal_written(&line)).await?;
            client.flush().await?;
        }
        client.shutdown().await
    });
    writer
}
