//! The daemons connected to the relay, each under the name derived from its public key.

use std::collections::HashMap;
use std::future::poll_fn;
use std::io::Cursor;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::constant_time::verify_slices_are_equal;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};
use tokio_util::sync::CancellationToken;

use super::hello::Hello;
use super::ip_limit::IpLimit;
use super::protocol::{self, HEARTBEAT, PROOF_BYTES, STREAMS, answer};

/// Far below the daemon's limit on unauthenticated connections, so that one attacker can't evict the phone's.
const STREAMS_PER_IP: usize = 32;

pub struct DaemonRegistry {
    domain: String,
    invitation: Option<String>,
    tls: TlsAcceptor,
    registered: Mutex<HashMap<String, Arc<Registration>>>,
}

struct Registration {
    opens: mpsc::Sender<oneshot::Sender<yamux::Stream>>,
    streams: Arc<Semaphore>,
    phones: Arc<IpLimit>,
    replaced: CancellationToken,
}

impl DaemonRegistry {
    pub fn new(domain: String, invitation: Option<String>) -> Result<Self> {
        Ok(Self { domain, invitation, tls: protocol::relay_tls()?.into(), registered: Mutex::default() })
    }

    /// Opens a stream to the named daemon. The permits returned with it count against the limits until dropped.
    pub async fn open(&self, name: &str, from: IpAddr) -> Option<(Compat<yamux::Stream>, impl Sized + use<>)> {
        let daemon = self.registered.lock().get(name)?.clone();
        let counted = (daemon.phones.acquire(from)?, daemon.streams.clone().try_acquire_owned().ok()?);
        let (reply, opened) = oneshot::channel();
        daemon.opens.send(reply).await.ok()?;
        Some((opened.await.ok()?.compat(), counted))
    }

    /// Registers a daemon, and serves it until it disconnects or registers again.
    pub async fn serve(&self, socket: TcpStream, hello: Hello, deadline: Instant) -> Result<()> {
        let (read, write) = socket.into_split();
        let socket = tokio::io::join(Cursor::new(hello.bytes).chain(read), write);
        let mut tls = timeout_at(deadline, Box::pin(self.admit(socket, &hello.name))).await??;
        let (opens, wanted) = mpsc::channel(STREAMS);
        let (streams, phones) = (Semaphore::new(STREAMS).into(), IpLimit::new(STREAMS_PER_IP));
        let daemon = Arc::new(Registration { opens, streams, phones, replaced: CancellationToken::new() });
        // After the daemon's computer has slept, its older connection is still half open.
        if let Some(older) = self.registered.lock().insert(hello.name.clone(), daemon.clone()) {
            older.replaced.cancel();
        }
        let carrying = async {
            send_byte(&mut tls, answer::REGISTERED).await?;
            serve_streams(tls, wanted).await
        };
        let ended = daemon.replaced.run_until_cancelled(carrying).await;
        let mut registered = self.registered.lock();
        if registered.get(&hello.name).is_some_and(|current| Arc::ptr_eq(current, &daemon)) {
            registered.remove(&hello.name);
        }
        ended.unwrap_or(Ok(()))
    }

    async fn admit<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        socket: T,
        name: &str,
    ) -> Result<Box<tokio_rustls::server::TlsStream<T>>> {
        let (mut tls, mut shown) = (Box::new(self.tls.accept(socket).await?), [0; PROOF_BYTES]);
        tls.read_exact(&mut shown).await?;
        let session = tls.get_ref().1;
        let certificate = session.peer_certificates().and_then(<[_]>::first).context("no certificate")?;
        let key = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
        let expected = self.invitation.as_ref().map(|invitation| protocol::proof(session, invitation)).transpose()?;
        let refusal = if name != format!("{}.{}", protocol::name_of(&key), self.domain) {
            answer::WRONG_NAME
        } else if expected.is_some_and(|expected| verify_slices_are_equal(expected.as_ref(), &shown).is_err()) {
            answer::WRONG_INVITATION
        } else {
            return Ok(tls);
        };
        send_byte(&mut tls, refusal).await?;
        anyhow::bail!("refused")
    }
}

async fn send_byte(stream: &mut (impl AsyncWrite + Unpin), byte: u8) -> std::io::Result<()> {
    stream.write_u8(byte).await?;
    stream.flush().await
}

async fn serve_streams(
    tls: impl AsyncRead + AsyncWrite + Unpin,
    mut wanted: mpsc::Receiver<oneshot::Sender<yamux::Stream>>,
) -> Result<()> {
    let mut streams = protocol::multiplexed(tls, yamux::Mode::Server);
    let (first, heartbeats) = oneshot::channel::<yamux::Stream>();
    let mut first = Some(first);
    let driving = async {
        loop {
            tokio::select! {
                biased;
                opened = poll_fn(|cx| streams.poll_next_inbound(cx)) => {
                    let opened = opened.context("closed")??;
                    ensure!(first.take().is_some_and(|first| first.send(opened).is_ok()), "a daemon opens one stream");
                }
                Some(phone) = wanted.recv() => drop(phone.send(poll_fn(|cx| streams.poll_new_outbound(cx)).await?)),
            }
        }
    };
    let echoing = async {
        let mut stream = timeout(HEARTBEAT * 3, heartbeats).await??.compat();
        loop {
            let echo = async {
                let beat = stream.read_u8().await?;
                send_byte(&mut stream, beat).await
            };
            timeout(HEARTBEAT * 3, echo).await??;
        }
    };
    tokio::select! {
        ended = driving => ended,
        ended = echoing => ended,
    }
}
