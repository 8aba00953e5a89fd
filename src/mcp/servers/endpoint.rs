//! A remote server's URL and headers, ready for use by both its sign-in and its connections.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use url::Url;

use super::reveal;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::base::text::fingerprint;
use crate::config::{EnvValue, Secrets, ServerSettings};
use crate::network::is_loopback;
use crate::process::Mask;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const RESERVED_HEADERS: [&str; 3] = ["accept", "last-event-id", "mcp-session-id"];

pub type Headers = HashMap<HeaderName, HeaderValue>;

/// A remote server's settings, with their secrets and variables resolved.
pub struct RemoteServer {
    pub name: String,
    pub settings: ServerSettings,
    pub url: Url,
    pub url_fingerprint: String,
    pub headers: Headers,
    pub mask: Mask,
}

impl RemoteServer {
    /// Also adds the keys in the URL and the headers to `mask`.
    pub async fn resolve(
        secrets: &Secrets,
        name: &str,
        settings: &ServerSettings,
        url: &EnvValue,
        mask: &mut Mask,
    ) -> Result<Self, Fault> {
        let wrong = |detail| Fault::new(detail, phrase!(correct_server_table, "Correct it under [mcp.{name}].", name));
        let url = Url::parse(reveal(secrets, "url", url, mask).await?.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| wrong(phrase!(url_not_http, "its `url` is no http or https URL")))?;
        let mut headers = Headers::new();
        for (header, value) in &settings.headers {
            let mut value =
                HeaderValue::try_from(reveal(secrets, header, value, mask).await?.trim()).map_err(|_| {
                    wrong(phrase!(header_has_control, "its header {header:?} holds a control character", header))
                })?;
            value.set_sensitive(true);
            let header = HeaderName::try_from(header)
                .map_err(|_| wrong(phrase!(bad_header_name, "{header:?} is no header's name", header)))?;
            if RESERVED_HEADERS.contains(&header.as_str()) {
                return Err(wrong(phrase!(
                    header_is_reserved,
                    "its header {header} is one that MCP itself sets",
                    header = header.as_str()
                )));
            }
            headers.insert(header, value);
        }
        let url_fingerprint = fingerprint(url.as_str());
        Ok(Self { name: name.into(), settings: settings.clone(), url, url_fingerprint, headers, mask: mask.clone() })
    }

    /// Whether the settings have an `Authorization` header, which is then sent instead of an OAuth token.
    pub fn has_own_key(&self) -> bool {
        self.headers.contains_key(&AUTHORIZATION)
    }
}

pub fn is_local(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback)
}

pub fn client_builder(url: &Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().user_agent(format!("longleash/{}", crate::base::VERSION));
    let builder = builder.connect_timeout(CONNECT_TIMEOUT).referer(false);
    match (is_local(url), url.scheme()) {
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}
