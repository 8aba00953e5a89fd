//! What the handler needs from the HTTP request that carried an MCP request.

use axum::http::request::Parts;
use base64::prelude::*;
use rmcp::model::ErrorCode;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio_util::sync::CancellationToken;

/// An extension of an HTTP request, cancelled when the client drops the connection. `rmcp` doesn't cancel an old
/// client's request then, because the client may resume the stream.
#[derive(Clone)]
pub struct Disconnected(pub CancellationToken);

impl Disconnected {
    pub(super) fn of(context: &RequestContext<RoleServer>) -> Option<&CancellationToken> {
        Some(&context.extensions.get::<Parts>()?.extensions.get::<Self>()?.0)
    }
}

/// Refuses a request whose `Mcp-Name` header differs from the name in its body. `rmcp` checks only a new client's.
pub fn check_name_header(context: &RequestContext<RoleServer>, name: &str) -> Result<(), ErrorData> {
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
