//! The user's own proxy, through which the fence's proxy goes on. Its address and password stay outside the fence.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;

use axum::body::Body;
use hyper::service::Service;
use hyper::{Request, StatusCode, Uri, header};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::SocksV5;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

use super::destination::Destination;
use super::exchange::{Stream, connect, look_up, send};

const VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// The values of the variables that name a proxy, by their names in lower case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Upstream(BTreeMap<String, String>);

impl Upstream {
    /// Takes up the variables that `value_of` finds, in place of earlier ones. Lower case wins, as it does for curl.
    pub fn read<V: AsRef<OsStr>>(&mut self, value_of: impl Fn(&str) -> Option<V>) {
        for name in VARIABLES {
            let value = value_of(name).or_else(|| value_of(&name.to_uppercase()));
            self.0.extend(value.map(|value| (name.into(), value.as_ref().to_string_lossy().into())));
        }
    }

    /// The proxy to use for a tunnel or a plain request to `destination`, if any.
    pub(super) fn choose(&self, destination: &Destination, is_tunnel: bool) -> Option<UpstreamProxy> {
        // Another computer's loopback is not the one that was meant.
        if destination.known_addresses().is_some_and(|all| all.iter().any(|it| it.is_loopback() || it.is_unspecified()))
        {
            return None;
        }
        let [http, https, all, no] = VARIABLES.map(|name| self.0.get(name).cloned().unwrap_or_default());
        // The matcher takes a star for every name, but not for every address.
        let matcher = (no.trim() != "*").then(|| Matcher::builder().http(http).https(https).all(all).no(no).build())?;
        // Node opens a tunnel for plain HTTP too.
        let scheme = if is_tunnel && destination.port != 80 { "https" } else { "http" };
        matcher.intercept(&format!("{scheme}://{destination}").parse().ok()?).map(UpstreamProxy)
    }
}

pub struct UpstreamProxy(Intercept);

impl UpstreamProxy {
    pub fn speaks_http(&self) -> bool {
        self.0.uri().scheme_str() == Some("http")
    }

    pub async fn connect(&self) -> io::Result<TcpStream> {
        let address = self.0.uri();
        let connecting = async {
            connect(&look_up(address.host().unwrap_or_default()).await?, address.port_u16().unwrap_or(80)).await
        };
        connecting.await.map_err(|error| io::Error::other(format!("the upstream proxy doesn't answer: {error}")))
    }

    pub fn sign<B>(&self, request: &mut Request<B>) {
        request.headers_mut().extend(self.0.basic_auth().map(|login| (header::PROXY_AUTHORIZATION, login.clone())));
    }

    /// The proxy looks the name up, as on such a network this computer often can't.
    pub async fn tunnel(&self, destination: &Destination) -> io::Result<Box<dyn Stream>> {
        match self.0.uri().scheme_str().unwrap_or_default() {
            "http" => self.tunnel_by_http(destination).await,
            "socks5" | "socks5h" => self.tunnel_by_socks(destination).await,
            other => Err(io::Error::other(format!(
                "the upstream proxy's address begins with {other}://, and only http:// and socks5:// can be used"
            ))),
        }
    }

    async fn tunnel_by_http(&self, destination: &Destination) -> io::Result<Box<dyn Stream>> {
        let request = Request::connect(destination.to_string()).header(header::HOST, destination.to_string());
        let mut request = request.body(Body::empty()).map_err(io::Error::other)?;
        self.sign(&mut request);
        let response = send(request, self.connect().await?).await?;
        if !response.status().is_success() {
            return Err(refused_with(response.status()));
        }
        Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(io::Error::other)?)))
    }

    async fn tunnel_by_socks(&self, destination: &Destination) -> io::Result<Box<dyn Stream>> {
        let web_address = |authority: String| format!("http://{authority}").parse::<Uri>().map_err(io::Error::other);
        let (host, port) = (self.0.uri().host().unwrap_or_default(), self.0.uri().port_u16().unwrap_or(1080));
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let mut socks = SocksV5::new(web_address(format!("{host}:{port}"))?, connector);
        if let Some((user, password)) = self.0.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        let connecting = TowerToHyperService::new(socks).call(web_address(destination.to_string())?);
        let stream =
            connecting.await.map_err(|error| io::Error::other(format!("the upstream proxy failed: {error}")))?;
        Ok(Box::new(stream.into_inner()))
    }
}

pub fn refused_with(status: StatusCode) -> io::Error {
    io::Error::other(format!("the upstream proxy answered {status}"))
}
