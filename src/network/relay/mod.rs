//! The relay server, `longleash relay`. It routes TLS connections by SNI to the daemons that have registered with it.
//! It stores nothing, and can't decrypt what it forwards. Its client is in `tunnel/relay_client`.

mod daemons;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hello;
mod ip_limit;
pub mod protocol;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::serve::Listener;
use daemons::DaemonRegistry;
use hello::Hello;
use ip_limit::IpLimit;
use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tokio_util::io::{InspectReader, InspectWriter};

use crate::base::daemon_log::log;
use crate::config::RelayDomain;
use crate::platform;

/// The time allowed for a ClientHello, or for a daemon's whole handshake.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// The minimum length. An impostor relay that receives a proof can guess the invitation offline.
const INVITATION_CHARS: usize = 16;
/// Delays the reuse of a stream's slot. Yamux closes the tunnel if streams open faster than it cleans them up.
const STREAM_REUSE_DELAY: Duration = Duration::from_millis(250);
/// File descriptors reserved for everything other than connections.
const SPARE_FILES: u64 = 64;

#[derive(clap::Args)]
pub struct Args {
    /// The relay's domain. Each daemon is served at NAME.DOMAIN, so *.DOMAIN must resolve to this server
    #[arg(long)]
    domain: RelayDomain,
    /// The address to listen on [default: port 443 of every address]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Accept only daemons that know the secret in this file
    #[arg(long, value_name = "FILE")]
    invitation_file: Option<PathBuf>,
    /// Expect a PROXY v2 header on each connection. Only your load balancer must be able to reach the relay
    #[arg(long)]
    proxy_protocol: bool,
    /// The most connections at once, counting both daemons and phones
    #[arg(long, value_name = "N", default_value = "10000")]
    max_connections: NonZeroU32,
    /// The most connections at once from one IP address
    #[arg(long, value_name = "N", default_value = "256")]
    max_per_address: NonZeroU32,
    /// Close a phone's connection after this many seconds without traffic
    #[arg(long, value_name = "N", default_value = "300")]
    idle_seconds: NonZeroU16,
}

struct Relay {
    daemons: DaemonRegistry,
    addresses: Arc<IpLimit>,
    is_proxied: bool,
    idle: Duration,
}

pub async fn run(args: Args) -> Result<()> {
    let (ending, domain) = (platform::shutdown_signal()?, args.domain.host);
    let invitation = args.invitation_file.as_deref().map(read_invitation).transpose()?;
    let wanted = u64::from(args.max_connections.get());
    let most = platform::allow_open_files(wanted + SPARE_FILES)?.saturating_sub(SPARE_FILES);
    if most < wanted {
        log(format_args!(
            "The limit on open files allows only {most} connections. Raise it with `ulimit -n` or LimitNOFILE."
        ));
    }
    let everywhere = [(Ipv6Addr::UNSPECIFIED, 443).into(), (Ipv4Addr::UNSPECIFIED, 443).into()];
    let addresses = args.listen.as_ref().map_or(&everywhere[..], std::slice::from_ref);
    let mut socket = TcpListener::bind(addresses).await.with_context(|| {
        let address = addresses[0];
        format!("Can't listen on {address}. Pick another with --listen; a port below 1024 needs the right to bind it")
    })?;
    log(format_args!("The relay for *.{domain} listens on {}.", socket.local_addr()?));

    let relay = Arc::new(Relay {
        daemons: DaemonRegistry::new(domain, invitation)?,
        addresses: IpLimit::new(args.max_per_address.get() as usize),
        is_proxied: args.proxy_protocol,
        idle: Duration::from_secs(args.idle_seconds.get().into()),
    });
    let room = Arc::new(Semaphore::new(most.min(wanted) as usize));
    let accepting = async {
        loop {
            let (socket, from) = Listener::accept(&mut socket).await;
            if let Ok(place) = room.clone().try_acquire_owned() {
                let relay = relay.clone();
                // Errors are not logged, or anyone on the internet could fill the log.
                tokio::spawn(async move { drop((relay.serve(socket, from.ip()).await, place)) });
            }
        }
    };
    tokio::select! {
        () = ending => Ok(()),
        never = accepting => never,
    }
}

fn read_invitation(file: &Path) -> Result<String> {
    let text =
        std::fs::read_to_string(file).with_context(|| format!("Can't read the invitation in {}", file.display()))?;
    let invitation = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        invitation.chars().count() >= INVITATION_CHARS && !invitation.contains('\n'),
        "{} must hold one line of {INVITATION_CHARS} characters or more. `openssl rand -hex 16` makes one.",
        file.display()
    );
    Ok(invitation.into())
}

impl Relay {
    async fn serve(&self, mut socket: TcpStream, mut from: IpAddr) -> Result<()> {
        let deadline = Instant::now() + HANDSHAKE_TIMEOUT;
        socket.set_nodelay(true)?;
        if self.is_proxied {
            from = timeout_at(deadline, hello::proxied_from(&mut socket)).await??.unwrap_or(from);
        }
        let _counted = self.addresses.acquire(from).context("too many from one address")?;
        let hello = timeout_at(deadline, Box::pin(hello::read(&mut socket))).await??;
        match hello.is_daemon {
            true => Box::pin(self.daemons.serve(socket, hello, deadline)).await,
            false => Box::pin(self.forward(socket, hello, from)).await,
        }
    }

    async fn forward(&self, mut phone: TcpStream, hello: Hello, from: IpAddr) -> Result<()> {
        let opened = tokio::time::timeout(HANDSHAKE_TIMEOUT, self.daemons.open(&hello.name, from)).await?;
        let (daemon, _place) = opened.context("no such daemon, or no room")?;
        let last = Mutex::new(Instant::now());
        let stamp = |_: &[u8]| *last.lock() = Instant::now();
        let ((from_phone, to_phone), (mut from_daemon, mut to_daemon)) = (phone.split(), tokio::io::split(daemon));
        let up = async move {
            to_daemon.write_all(&hello.bytes).await?;
            copy(&mut InspectReader::new(from_phone, stamp), &mut to_daemon).await?;
            to_daemon.shutdown().await?;
            std::future::pending::<std::io::Result<()>>().await
        };
        // When the daemon closes its side, both are closed. Otherwise a rejected client could keep its slot.
        let down = async move { copy(&mut from_daemon, &mut InspectWriter::new(to_phone, stamp)).await };
        let idle = async {
            let deadline = || *last.lock() + self.idle;
            while deadline() > Instant::now() {
                sleep_until(deadline()).await;
            }
        };
        tokio::select! {
            biased;
            _ = down => {}
            _ = up => {}
            () = idle => {}
        }
        drop(phone);
        sleep(STREAM_REUSE_DELAY).await;
        Ok(())
    }
}
