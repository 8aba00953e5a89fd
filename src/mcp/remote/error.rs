//! Explaining why a remote server can't be reached. No message quotes a URL or a body, which may hold a key.

use std::error::Error;
use std::io;

use rmcp::service::ClientInitializeError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::base::limits::{LINE_BYTES, MIB};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::config::ServerSettings;

#[derive(Clone)]
pub struct RemoteError {
    pub fault: Fault,
    pub needs_sign_in: bool,
}

pub type HttpError = StreamableHttpError<reqwest::Error>;

/// Returns `None` if `error` is not an HTTP failure, such as a JSON-RPC error from the server.
pub fn explain(name: &str, settings: &ServerSettings, error: &(dyn Error + 'static)) -> Option<RemoteError> {
    let failure = failure(error)?;
    let log_in = phrase!(log_server_in, "Run `longleash mcp login {name}`.", name);
    let check_url = phrase!(check_url, "Check `url` under [mcp.{name}].", name);
    let fault = match (failure, status_of(failure)) {
        (HttpError::AuthRequired(_), _) => Fault::new(phrase!(needs_sign_in, "it needs a sign-in"), log_in),
        (HttpError::InsufficientScope(lack), _) => {
            let scope = clip(lack.get_required_scope().unwrap_or_default(), 200);
            Fault::new(phrase!(needs_scope, "it needs a sign-in with the scope {scope:?}", scope), log_in)
        }
        (HttpError::Auth(AuthError::TokenRefreshFailed(cause)), _) => Fault::new(
            phrase!(sign_in_not_renewed, "its sign-in can't be renewed"),
            phrase!(the_cause, "The cause: {cause}", cause),
        ),
        (_, Some(status)) => of_status(name, settings, status),
        (HttpError::Client(error), _) => of_connection(name, error),
        (HttpError::ResponseBodyTooLarge { .. }, _) => Fault::new(
            phrase!(answer_too_large, "its answer is over {mib} MiB", mib = LINE_BYTES / MIB),
            phrase!(ask_for_less, "Ask it for less."),
        ),
        (
            HttpError::UnexpectedContentType(_) | HttpError::UnexpectedServerResponse(_) | HttpError::Deserialize(_),
            _,
        ) => Fault::new(
            phrase!(answer_not_mcp, "its answer is not MCP"),
            phrase!(often_ends_in_mcp, "{check_url} It often ends in /mcp.", check_url),
        ),
        (other, _) => Fault::new(
            phrase!(connection_failed, "the connection to it failed: {other}", other = Phrase::of(other)),
            phrase!(try_again, "Try again."),
        ),
    };
    Some(RemoteError { fault, needs_sign_in: failure.auth_challenge().is_some() })
}

pub fn status_of(failure: &HttpError) -> Option<u16> {
    match failure {
        HttpError::AuthRequired(_) => Some(401),
        HttpError::InsufficientScope(_) => Some(403),
        HttpError::HttpStatus(error) => Some(error.status),
        HttpError::Client(error) => error.status().map(Into::into),
        // rmcp reports the other statuses only in the error's text.
        HttpError::UnexpectedServerResponse(text) => text.strip_prefix("HTTP ")?.get(..3)?.parse().ok(),
        _ => None,
    }
}

fn of_status(name: &str, settings: &ServerSettings, status: u16) -> Fault {
    let headers = settings.headers.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let is_old = settings.target().split('?').next().is_some_and(|url| url.trim_end_matches('/').ends_with("/sse"));
    let add_header = phrase!(
        add_header,
        "add the header that it asks for under [mcp.{name}.headers], such as `Authorization = [\"Bearer \", {{ secret \
         = \"NAME\" }}]`.",
        name
    );
    let (detail, fix) = match status {
        401 | 403 if !headers.is_empty() => (
            phrase!(header_refused, "it refuses the header {headers}", headers),
            phrase!(check_header, "Check the name and the value under [mcp.{name}.headers].", name),
        ),
        401 => (
            phrase!(key_header_missing, "a header with its key is missing, and it offers no OAuth sign-in"),
            phrase!(to_mend_that, "To mend that, {add_header}", add_header),
        ),
        403 => (
            phrase!(server_forbids, "it forbids this"),
            phrase!(check_account, "Check what your account may do there, or {add_header}", add_header),
        ),
        400 | 404 | 405 if is_old => (
            phrase!(url_is_sse, "its `url` is that of the old `sse` transport, which is not supported"),
            phrase!(
                give_streamable_url,
                "Give its Streamable HTTP address under [mcp.{name}]. It often ends in /mcp.",
                name
            ),
        ),
        404 | 405 => (
            phrase!(no_server_at_url, "no MCP server is at its `url`, or only one of the old `sse` transport"),
            phrase!(check_url_ending, "Check `url` under [mcp.{name}]. It often ends in /mcp.", name),
        ),
        202 => (
            phrase!(took_request_silently, "it took the request and gave no answer"),
            phrase!(owner_must_mend, "Its owner must mend that."),
        ),
        300..400 => (
            phrase!(server_redirects, "it redirects, and its headers and tokens are not sent on"),
            phrase!(give_final_url, "Give its final address as `url` under [mcp.{name}].", name),
        ),
        429 => (
            phrase!(too_many_requests, "it gets too many requests"),
            phrase!(wait_or_lower_rate, "Wait, or lower `calls_per_minute`."),
        ),
        500.. => (phrase!(server_has_failed, "it has failed"), phrase!(try_later, "Try again later.")),
        _ => (
            phrase!(request_refused, "it refuses the request"),
            phrase!(check_url_and_headers, "Check `url` and `headers` under [mcp.{name}].", name),
        ),
    };
    Fault::new(detail + format!(" (HTTP {status})"), fix)
}

fn of_connection(name: &str, error: &reqwest::Error) -> Fault {
    let root = std::iter::successors(error.source(), |&error| error.source()).last();
    let cause = root.map_or(phrase!(no_answer_came, "no answer came"), Phrase::of);
    if root.and_then(|root| root.downcast_ref()).map(io::Error::kind) == Some(io::ErrorKind::ConnectionRefused) {
        Fault::new(
            phrase!(connection_refused, "it refuses the connection"),
            phrase!(start_server, "Start it, or check the host and port under [mcp.{name}].", name),
        )
    } else if cause.contains("certificate") {
        let fix = phrase!(
            add_company_authority,
            "If your company signs it, add that authority to the system's certificates, and run `longleash restart`."
        );
        Fault::new(phrase!(certificate_untrusted, "its certificate is not trusted: {cause}", cause), fix)
    } else {
        Fault::new(
            phrase!(server_unreachable, "it can't be reached: {cause}", cause),
            phrase!(check_network_and_url, "Check the network, and `url` under [mcp.{name}].", name),
        )
    }
}

/// Finds the HTTP error in a chain. rmcp's handshake errors don't expose their cause through `source`.
fn failure<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a HttpError> {
    match error.downcast_ref() {
        Some(ClientInitializeError::TransportError { error, .. }) => failure(error),
        Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. }) => failure(&**fallback),
        _ => error.downcast_ref().or_else(|| failure(error.source()?)),
    }
}
