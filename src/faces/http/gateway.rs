//! An MCP server's route: Streamable HTTP, or by an upgrade the lines that `longleash mcp connect` carries.

use std::borrow::Cow;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use rmcp::ServiceExt;
use rmcp::transport::StreamableHttpService;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio_util::io::StreamReader;

use super::extract::Id;
use super::streamable::{http_config, mended};
use super::{Answer, State};
use crate::access::Caller;
use crate::base::limits::{GATEWAY_REQUEST_BYTES, GATEWAY_STATES};
use crate::base::refusal::Code;
use crate::mcp::gateway::{Front, Gateway, HungUp, Line};
use crate::mcp::wire::lines;
use crate::mcp::wire::verbatim::{seal_answer, unseal_written};

/// The value of `Upgrade`.
pub const LINES: &str = "mcp-lines";
const PIPE_BYTES: usize = 64 * 1024;

pub async fn serve(
    app: State,
    Id(name): Id,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Answer<Response> {
    let (gateway, line) = (app.gateway.clone(), app.gateway.line(&caller, &name)?);
    if request.headers().get(header::UPGRADE).is_some_and(|protocol| protocol == LINES) {
        tokio::spawn(serve_lines(gateway, line, request));
        return Ok((StatusCode::SWITCHING_PROTOCOLS, [(header::CONNECTION, "upgrade"), (header::UPGRADE, LINES)])
            .into_response());
    }
    if !request.headers().contains_key("mcp-session-id") && line.sessions.sessions.read().await.len() >= GATEWAY_STATES
    {
        return Err(
            Code::QueueFull.because(format!("This token has {GATEWAY_STATES} MCP sessions. End some with DELETE."))
        );
    }
    let (mut request, hung_up) =
        (mended(request, GATEWAY_REQUEST_BYTES).await?.map(seal_answer), line.ended.child_token());
    // Dropped with this future, or later with the response's body.
    let connection = hung_up.clone().drop_guard();
    request.extensions_mut().insert(HungUp(hung_up));
    let config = http_config(GATEWAY_REQUEST_BYTES, &line.ended).with_json_response(true).with_sse_retry(None);
    let sessions = line.sessions.clone();
    let front = move || Ok(Front::new(gateway.clone(), line.clone(), line.ended.clone()));
    let response = StreamableHttpService::new(front, sessions, config).handle(request).await;
    Ok(response.map(|body| {
        Body::new(body.inspect_frame(move |_| _ = &connection).map_frame(|frame| frame.map_data(unsealed)))
    }))
}

/// Each frame of a response is one whole message or event.
fn unsealed(frame: Bytes) -> Bytes {
    match unseal_written(&frame) {
        Cow::Owned(unsealed) => unsealed.into(),
        Cow::Borrowed(_) => frame,
    }
}

async fn serve_lines(gateway: Arc<Gateway>, line: Arc<Line>, request: Request) {
    let Ok(socket) = hyper::upgrade::on(request).await else { return };
    let ((read, write), ended) = (tokio::io::split(TokioIo::new(socket)), line.ended.child_token());
    // At the end of its input, `rmcp` gives calls some seconds to finish. None that waits for a person may.
    let hung_up = ended.child_token();
    let mut connection = Some(hung_up.clone().drop_guard());
    let end = futures_util::stream::poll_fn(move |_| {
        connection.take();
        None::<std::io::Result<&[u8]>>.into()
    });
    let transport = lines(read.chain(StreamReader::new(end)), unsealing(write), seal_answer);
    if let Ok(service) = Front::new(gateway, line, hung_up).serve_with_ct(transport, ended).await {
        let _ = service.waiting().await;
    }
}

/// Each line that is written to the result is unsealed, and then written to `client`.
fn unsealing(mut client: impl AsyncWrite + Send + Unpin + 'static) -> DuplexStream {
    let (writer, written) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(async move {
        let mut lines = BufReader::new(written).split(b'\n');
        while let Some(mut line) = lines.next_segment().await? {
            line.push(b'\n');
            client.write_all(&unseal_written(&line)).await?;
            client.flush().await?;
        }
        client.shutdown().await
    });
    writer
}
