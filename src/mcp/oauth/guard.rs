//! Protection against server-side request forgery: every URL that a server names for its sign-in is checked here.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::Response;
use http_body_util::{BodyExt, Limited};
use reqwest::redirect::Policy;
use rmcp::transport::auth::{OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use url::{Host, Url};

use crate::base::limits::MIB;
use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::mcp::servers::endpoint::{client_builder, is_local};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(20);
const RESPONSE_BYTES: usize = MIB;

/// Uses rmcp's address policy, but not its client, which allows plain HTTP and checks no host behind a proxy.
#[derive(Clone, Copy)]
pub struct AddressGuard(OAuthAddressPolicy);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{}", self.to_phrase())]
pub enum BlockedAddress {
    Plain(String),
    Private(String),
    Internal(String),
}

impl ToPhrase for BlockedAddress {
    fn to_phrase(&self) -> Phrase {
        match self {
            Self::Plain(address) => phrase!(address_is_plain, "{address} is not HTTPS", address),
            Self::Private(address) => phrase!(address_is_private, "{address} is a private address", address),
            Self::Internal(address) => {
                phrase!(address_is_internal, "{address} is a loopback, link-local or reserved address", address)
            }
        }
    }
}

impl AddressGuard {
    pub fn new(server: &Url, allow_private: bool) -> Self {
        // Given a server at a private address, rmcp's policy would allow every private address, unasked.
        let anywhere = Url::parse("https://server.invalid").expect("it is a URL");
        let policy = OAuthAddressPolicy::new(if is_local(server) { server } else { &anywhere });
        Self(if allow_private { policy.allowing_private_addresses() } else { policy })
    }

    /// Resolves `url` and returns its allowed addresses, or fails if it has none.
    pub async fn admit(self, url: &Url) -> Result<Vec<IpAddr>> {
        self.judge_scheme(url)?;
        let found = match url.host().context("a URL has no host")? {
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
            Host::Domain(name) => {
                let found = tokio::net::lookup_host((name, 0)).await;
                found
                    .with_context(|| phrase!(host_not_found, "{name} can't be found", name))?
                    .map(|it| it.ip())
                    .collect()
            }
        };
        Ok(self.judge_addresses(url, found)?)
    }

    fn judge_scheme(self, url: &Url) -> Result<(), BlockedAddress> {
        let fits = url.scheme() == "https" || url.scheme() == "http" && is_local(url);
        fits.then_some(()).ok_or_else(|| BlockedAddress::Plain(scheme_and_host(url)))
    }

    fn judge_addresses(self, url: &Url, found: Vec<IpAddr>) -> Result<Vec<IpAddr>, BlockedAddress> {
        let fits = |address: &IpAddr| {
            self.0.allows_resolved_ip(*address) && (url.scheme() == "https" || address.is_loopback())
        };
        let is_private = |address: &IpAddr| {
            !self.0.allows_resolved_ip(*address) && self.0.allowing_private_addresses().allows_resolved_ip(*address)
        };
        match found.iter().copied().filter(fits).collect::<Vec<_>>() {
            allowed if !allowed.is_empty() => Ok(allowed),
            _ if found.iter().any(is_private) => Err(BlockedAddress::Private(scheme_and_host(url))),
            _ => Err(BlockedAddress::Internal(scheme_and_host(url))),
        }
    }

    /// Follows no redirect. During discovery rmcp follows those within an origin, and each is checked here again.
    async fn exchange(self, request: reqwest::Request) -> Result<Response<Vec<u8>>> {
        let url = request.url();
        // Connect to the addresses that were checked, since a second DNS lookup could return others.
        let pinned: Vec<_> = self.admit(url).await?.into_iter().map(|address| SocketAddr::new(address, 0)).collect();
        let client = client_builder(url).resolve_to_addrs(url.host_str().unwrap_or_default(), &pinned);
        let answer = client.redirect(Policy::none()).build()?.execute(request).await;
        let (head, body) = Response::from(answer.map_err(reqwest::Error::without_url)?).into_parts();
        let body = Limited::new(body, RESPONSE_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?;
        Ok(Response::from_parts(head, body.to_bytes().into()))
    }
}

impl OAuthHttpClient for AddressGuard {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let answer = tokio::time::timeout(RESPONSE_TIMEOUT, self.exchange(request.request.try_into()?)).await;
            answer.context(phrase!(no_answer_came, "no answer came")).flatten().map_err(|error| {
                match error.downcast::<BlockedAddress>() {
                    Ok(blocked) => blocked.into(),
                    Err(other) => other.into(),
                }
            })
        })
    }
}

/// Leaves out the rest of the URL, which may hold a key.
fn scheme_and_host(url: &Url) -> String {
    format!("{}://{}", url.scheme(), url.host_str().unwrap_or("…"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC: &str = "https://mcp.example/mcp";
    const LOCAL: &str = "http://127.0.0.1:3000/mcp";

    /// The decision on `url` if it resolved to `address`. Nothing is looked up or connected to.
    fn decide(server: &str, allow_private: bool, url: &str, address: &str) -> &'static str {
        let (guard, url) = (AddressGuard::new(&server.parse().unwrap(), allow_private), url.parse().unwrap());
        match guard.judge_scheme(&url).and_then(|()| guard.judge_addresses(&url, vec![address.parse().unwrap()])) {
            Ok(_) => "allowed",
            Err(BlockedAddress::Plain(_)) => "plain",
            Err(BlockedAddress::Private(_)) => "private",
            Err(BlockedAddress::Internal(_)) => "internal",
        }
    }

    #[test]
    fn a_name_is_judged_by_the_address_that_it_leads_to() {
        for (by_default, opted_in, addresses) in [
            ("allowed", "allowed", &["93.184.216.34", "2606:2800:220:1::1"][..]),
            ("private", "allowed", &["10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd00::1"]),
            ("private", "allowed", &["::ffff:10.0.0.1"]),
            ("internal", "internal", &["169.254.169.254", "fe80::1", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe"]),
            ("internal", "internal", &["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "224.0.0.1"]),
        ] {
            for (server, address) in addresses.iter().flat_map(|it| [(PUBLIC, it), ("https://10.0.0.2/mcp", it)]) {
                assert_eq!(decide(server, false, "https://as.example", address), by_default, "{server} {address}");
                assert_eq!(decide(server, true, "https://as.example", address), opted_in, "{server} {address}");
            }
        }
    }

    #[test]
    fn only_a_server_on_loopback_may_name_loopback_and_only_there_is_plain_http_taken() {
        for (server, url, address, expected) in [
            (LOCAL, "http://localhost:9000/token", "::1", "allowed"),
            (LOCAL, "https://as.example", "93.184.216.34", "allowed"),
            (LOCAL, "http://as.example", "93.184.216.34", "plain"),
            (LOCAL, "http://localhost", "93.184.216.34", "internal"),
            (LOCAL, "https://as.example", "10.0.0.1", "private"),
            (LOCAL, "https://as.example", "169.254.169.254", "internal"),
            (LOCAL, "javascript:alert(1)", "127.0.0.1", "plain"),
            (LOCAL, "file://localhost/etc/passwd", "127.0.0.1", "plain"),
            (PUBLIC, "http://localhost:9000", "127.0.0.1", "internal"),
            (PUBLIC, "http://as.example", "93.184.216.34", "plain"),
        ] {
            assert_eq!(decide(server, false, url, address), expected, "{server} names {url} at {address}");
        }
    }

    #[test]
    fn of_several_addresses_only_the_allowed_are_kept() {
        let found: Vec<IpAddr> = ["10.0.0.1", "93.184.216.34", "127.0.0.1"].map(|it| it.parse().unwrap()).into();
        let url = PUBLIC.parse().unwrap();
        assert_eq!(AddressGuard::new(&url, false).judge_addresses(&url, found.clone()), Ok(vec![found[1]]));
    }
}
