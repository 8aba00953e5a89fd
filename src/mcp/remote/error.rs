//! Explaining why a remote server can't be reached. No message quotes a URL or a body, which may hold a key.

use std::error::Error;
use std::io;

use rmcp::service::ClientInitializeError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::base::limits::{LINE_BYTES, MIB};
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
    let log_in = format!("Run `longleash mcp login {name}`.");
    let check_url = format!("Check `url` under [mcp.{name}].");
    let fault = match (failure, status_of(failure)) {
        (HttpError::AuthRequired(_), _) => Fault::new("it needs a sign-in", log_in),
        (HttpError::InsufficientScope(lack), _) => {
            let scope = clip(lack.get_required_scope().unwrap_or_default(), 200);
            Fault::new(format!("it needs a sign-in with the scope {scope:?}"), log_in)
        }
        (HttpError::Auth(AuthError::TokenRefreshFailed(cause)), _) => {
            Fault::new("its sign-in can't be renewed", format!("The cause: {cause}"))
        }
        (_, Some(status)) => of_status(name, settings, status),
        (HttpError::Client(error), _) => of_connection(name, error),
        (HttpError::ResponseBodyTooLarge { .. }, _) => {
            Fault::new(format!("its answer is over {} MiB", LINE_BYTES / MIB), "Ask it for less.")
        }
        (
            HttpError::UnexpectedContentType(_) | HttpError::UnexpectedServerResponse(_) | HttpError::Deserialize(_),
            _,
        ) => Fault::new("its answer is not MCP", format!("{check_url} It often ends in /mcp.")),
        (other, _) => Fault::new(format!("the connection to it failed: {other}"), "Try again."),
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
    let add_header = format!(
        "add the header that it asks for under [mcp.{name}.headers], such as \
         `Authorization = [\"Bearer \", {{ secret = \"NAME\" }}]`."
    );
    let (detail, fix) = match status {
        401 | 403 if !headers.is_empty() => (
            format!("it refuses the header {headers}"),
            format!("Check the name and the value under [mcp.{name}.headers]."),
        ),
        401 => (
            "a header with its key is missing, and it offers no OAuth sign-in".into(),
            format!("To mend that, {add_header}"),
        ),
        403 => ("it forbids this".into(), format!("Check what your account may do there, or {add_header}")),
        400 | 404 | 405 if is_old => (
            "its `url` is that of the old `sse` transport, which is not supported".into(),
            format!("Give its Streamable HTTP address under [mcp.{name}]. It often ends in /mcp."),
        ),
        404 | 405 => (
            "no MCP server is at its `url`, or only one of the old `sse` transport".into(),
            format!("Check `url` under [mcp.{name}]. It often ends in /mcp."),
        ),
        202 => ("it took the request and gave no answer".into(), "Its owner must mend that.".into()),
        300..400 => (
            "it redirects, and its headers and tokens are not sent on".into(),
            format!("Give its final address as `url` under [mcp.{name}]."),
        ),
        429 => ("it gets too many requests".into(), "Wait, or lower `calls_per_minute`.".into()),
        500.. => ("it has failed".into(), "Try again later.".into()),
        _ => ("it refuses the request".into(), format!("Check `url` and `headers` under [mcp.{name}].")),
    };
    Fault::new(format!("{detail} (HTTP {status})"), fix)
}

fn of_connection(name: &str, error: &reqwest::Error) -> Fault {
    let root = std::iter::successors(error.source(), |&error| error.source()).last();
    let cause = root.map_or("no answer came".into(), ToString::to_string);
    if root.and_then(|root| root.downcast_ref()).map(io::Error::kind) == Some(io::ErrorKind::ConnectionRefused) {
        Fault::new("it refuses the connection", format!("Start it, or check the host and port under [mcp.{name}]."))
    } else if cause.contains("certificate") {
        let fix =
            "If your company signs it, add that authority to the system's certificates, and run `longleash restart`.";
        Fault::new(format!("its certificate is not trusted: {cause}"), fix)
    } else {
        Fault::new(format!("it can't be reached: {cause}"), format!("Check the network, and `url` under [mcp.{name}]."))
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
