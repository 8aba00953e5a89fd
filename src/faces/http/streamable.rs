//! The parts of MCP's Streamable HTTP transport that the bridge and the gateway share.

use axum::extract::Request;
use rmcp::transport::StreamableHttpServerConfig;
use tokio_util::sync::CancellationToken;

use super::ApiResult;
use super::extract::bytes_of;
use crate::base::limits::MIB;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::base::text::mend_surrogates;

/// Reads the body, and replaces invalid UTF-8 and unpaired surrogates, for which `rmcp` would refuse the request.
pub async fn mended(request: Request, limit: usize) -> ApiResult<Request<String>> {
    let (head, body) = request.into_parts();
    let too_large = || {
        Code::TooLarge.because(phrase!(
            request_too_large,
            "A request is at most {mib} MiB. Send less.",
            mib = limit / MIB
        ))
    };
    let bytes = bytes_of(Request::new(body), limit).await?.ok_or_else(too_large)?;
    Ok(Request::from_parts(head, mend_surrogates(&String::from_utf8_lossy(&bytes)).into_owned()))
}

pub fn http_config(limit: usize, ended: &CancellationToken) -> StreamableHttpServerConfig {
    StreamableHttpServerConfig::default()
        // The daemon's guard has already checked `Host` and `Origin`. Unlike `rmcp`, it knows the public addresses.
        .disable_allowed_hosts()
        .with_max_request_body_bytes(limit)
        .with_cancellation_token(ended.child_token())
}
