//! Carrying requests and bytes between a connection inside the fence and one outside.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::Upgraded;
use hyper::{Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

const CONNECT_WITHIN: Duration = Duration::from_secs(30);
/// How long an address has to itself before the next is tried too, as a network may drop all of IPv6 silently.
const HEAD_START: Duration = Duration::from_millis(250);
/// Large reads keep a download close to its direct speed. The memory is touched only as far as it is filled.
const UPLOAD_BUFFER_BYTES: usize = 64 << 10;
const DOWNLOAD_BUFFER_BYTES: usize = 256 << 10;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

/// The response to a client.
pub struct Reply {
    response: Response<Body>,
    /// What takes over the client's connection, if that is no longer HTTP after this response.
    tunnel: Option<Tunnel>,
}

type Tunnel = Box<dyn FnOnce(TokioIo<Upgraded>) -> BoxFuture<'static, ()> + Send>;

impl Reply {
    /// Clients show only the status of a refused `CONNECT`, so its reason phrase says who refused.
    pub fn refusal(status: StatusCode, message: &str) -> Self {
        let mut response = Response::new(Body::from(format!("Longleash: {message}\n")));
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain"));
        if status == StatusCode::FORBIDDEN {
            response.extensions_mut().insert(hyper::ext::ReasonPhrase::from_static(b"Blocked by Longleash's fence"));
        }
        Self { response, tunnel: None }
    }

    /// Accepts a `CONNECT`.
    pub fn tunnel<F>(serve: impl FnOnce(TokioIo<Upgraded>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self { response: Response::default(), tunnel: Some(Box::new(|inside| Box::pin(serve(inside)))) }
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }
}

/// Serves a client's requests, and then the tunnel that the last one opened. An error closes the connection.
pub async fn serve_http<F>(inside: impl Stream, handle: impl Fn(Request<Incoming>) -> F + Send + Sync)
where
    F: Future<Output = io::Result<Reply>> + Send,
{
    let opened = Mutex::new(None);
    let service = service_fn(|mut request: Request<Incoming>| {
        let (upgrade, opened) = (hyper::upgrade::on(&mut request), &opened);
        let replying = handle(request);
        async move {
            let Reply { response, tunnel } = replying.await?;
            *opened.lock() = tunnel.map(|tunnel| (upgrade, tunnel));
            io::Result::Ok(response)
        }
    });
    let mut server = http1::Builder::new();
    let _ = server.preserve_header_case(true).serve_connection(TokioIo::new(inside), service).with_upgrades().await;
    if let Some((upgrade, tunnel)) = opened.into_inner()
        && let Ok(inside) = upgrade.await
    {
        tunnel(TokioIo::new(inside)).await;
    }
}

/// Sends one request, on a connection that no other request will use.
pub async fn send(request: Request<Body>, outside: impl Stream) -> io::Result<Response<Incoming>> {
    let mut client = hyper::client::conn::http1::Builder::new();
    let greeting = client.preserve_header_case(true).handshake(TokioIo::new(outside));
    let (mut sender, connection) = greeting.await.map_err(io::Error::other)?;
    // This task ends when the response has been read or dropped.
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(io::Error::other)
}

/// Passes a request on, and its response back. Both bodies are streamed, and a WebSocket or the like is followed.
pub async fn forward(request: Request<Incoming>, outside: impl Stream) -> io::Result<Reply> {
    let mut response = send(request.map(Body::new), outside).await?;
    let mut tunnel = None;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let outside = TokioIo::new(hyper::upgrade::on(&mut response).await.map_err(io::Error::other)?);
        tunnel = Reply::tunnel(|inside| relay(inside, outside)).tunnel;
    }
    Ok(Reply { response: response.map(Body::new), tunnel })
}

/// Copies bytes both ways until both sides have closed.
pub async fn relay(mut inside: impl Stream, mut outside: impl Stream) {
    let (up, down) = (UPLOAD_BUFFER_BYTES, DOWNLOAD_BUFFER_BYTES);
    let _ = tokio::io::copy_bidirectional_with_sizes(&mut inside, &mut outside, up, down).await;
}

pub async fn look_up(host: &str) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((host.trim_matches(['[', ']']), 0)).await?.map(|found| found.ip()).collect())
}

/// Connects to whichever of the addresses answers first.
pub async fn connect(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let (mut untried, mut attempts) = (addresses.iter(), FuturesUnordered::new());
    let racing = async {
        let mut failure = io::Error::other("it has no address");
        loop {
            attempts.extend(untried.next().map(|address| TcpStream::connect((*address, port))));
            match timeout(HEAD_START, attempts.next()).await {
                Ok(Some(Ok(stream))) => return stream.set_nodelay(true).map(|()| stream),
                Ok(Some(Err(error))) => failure = error,
                Ok(None) => return Err(failure),
                Err(_) => {}
            }
        }
    };
    timeout(CONNECT_WITHIN, racing).await?
}
