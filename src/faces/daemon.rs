//! Starts the daemon's parts, connects them, and stops them again. Each Longleash home has at most one daemon.

use std::fs::{self, File, TryLockError};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::agent::host::Hosts;
use crate::base::text::word;
use crate::config::{Config, DaemonContact, Home, Listen, PublicUrl, TunnelKind, write_private};
use crate::faces::http::{self, App, Ending};
use crate::mcp::gateway::{Gateway, ServerConnector};
use crate::mcp::remote::Dialer;
use crate::network::{self, Ingress, RemoteAccess};
use crate::platform;
use crate::session::Sessions;
use crate::session::agents::Agents;
use crate::store::{Store, log};
use crate::watchers::awake::Awake;
use crate::watchers::notify::Notifier;
use crate::watchers::pull_requests::poll_while_open;

/// How many agents may run at once outside any session.
const BRIEF_RUNS: usize = 2;
/// How many accepted connections may wait to be served. Each listener reserves one of these places.
const ARRIVALS: usize = 16;
/// Each agent, server and viewer needs several open files. macOS allows 256 at first, and refuses more than this.
const OPEN_FILES: u64 = 10_240;
/// How long a stopping daemon waits for viewers to receive the last events.
const LAST_EVENTS: Duration = Duration::from_millis(500);

/// Each flag overrides its setting under [server], until the daemon stops.
#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct Flags {
    /// The loopback address to listen on; port 0 picks a free one [default: 127.0.0.1:7433]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<Listen>,
    /// Also serve HTTPS on the local network, with a self-signed certificate
    #[arg(long)]
    pub lan: bool,
    /// The port for --lan [default: the one after --listen's]
    #[arg(long, value_name = "PORT")]
    pub lan_port: Option<u16>,
    /// The address of your own proxy or tunnel to this daemon
    #[arg(long, value_name = "URL")]
    pub public_url: Option<PublicUrl>,
    /// Keep up a tunnel, by your own tailscale or cloudflared, or to the relay under [relay]
    #[arg(long, value_name = "KIND")]
    pub tunnel: Option<TunnelKind>,
}

pub struct Daemon {
    pub app: Arc<App>,
    /// Kept to be passed to the daemon that replaces this one in a restart.
    flags: Flags,
    keeps_lan_port: bool,
    endings: mpsc::Receiver<Ending>,
    serving: JoinHandle<()>,
    _lock: File,
}

impl Daemon {
    /// Returns once the daemon accepts requests, and `daemon.json` holds its address.
    pub async fn start(home: Home, mut flags: Flags) -> Result<Self> {
        platform::allow_open_files(OPEN_FILES)?;
        let (end, endings) = mpsc::channel(1);
        let (signalled, on_signal) = (platform::shutdown_signal()?, end.clone());
        tokio::spawn(async move {
            signalled.await;
            on_signal.send(Ending::Shutdown).await
        });

        let config = Arc::new(Config::load(home.config_file())?);
        let lock = claim(&home)?;
        let server = &config.current().server;
        let listen @ Listen(wanted) = flags.listen.unwrap_or(server.listen);
        let socket = bind(listen, &home).await?;
        let address = socket.local_addr()?;
        let next_port = if wanted.port() == 0 { 0 } else { wanted.port().wrapping_add(1) };
        let lan_port = flags.lan_port.or(server.lan_port).unwrap_or(next_port);
        if wanted.port() == 0 {
            // An open app must find the next daemon where this one was.
            flags.listen = Some(Listen(address));
        }

        let store = Store::open(&home.database())?;
        let agents = Agents::new(config.clone(), &home, Arc::new(store.clone()))?;
        let launcher = agents.launcher.clone();
        let (arrivals, arrived) = mpsc::channel(ARRIVALS);
        let (public_url, others) = (flags.public_url.clone(), arrivals.clone());
        let remote = RemoteAccess::new(address, config.clone(), public_url, lan_port, &home, launcher.clone(), others);
        let (tunnel, remote) = (remote.planned_tunnel(flags.tunnel)?, Arc::new(remote));
        if flags.lan || server.lan {
            remote.serve_lan()?;
        }
        let (access, token) = Access::open(store.clone()).await.map(|(access, token)| (Arc::new(access), token))?;
        access.follow_servers(config.clone()).await?;
        // The position is taken before recovery, so that users are notified of a turn that a crash interrupted.
        let notifier = Notifier::start(
            &home,
            config.clone(),
            store.clone(),
            remote.clone(),
            launcher.secrets.clone(),
            store.read_inline(log::newest)?,
        );
        let dialer = Arc::new(Dialer::new(launcher.secrets.clone()));
        // A login shell can take seconds, which neither the start nor the first session should wait for.
        tokio::spawn(platform::user_path());
        let (url, connector) =
            (format!("http://{address}"), ServerConnector::new(agents.clone(), dialer.clone(), Some(store.clone())));
        let sessions = Sessions::open(store.clone(), agents, access.clone(), &url, &home).await?;
        // What can't be deleted now, as on a full disk, is deleted at a later start.
        let _ = access.forget_ended_tokens().await;
        let gateway = Gateway::start(connector, store.clone(), sessions.clone());
        remote.tunnel.switch_to(tunnel).await;
        let ended = CancellationToken::new();
        let polling = poll_while_open(sessions.pull_requests.clone(), store.clone());
        tokio::spawn(ended.clone().run_until_cancelled_owned(polling));
        let app = Arc::new(App {
            awake: Awake::start(config.clone(), store.clone(), ended.clone()),
            home: home.clone(),
            config,
            store,
            access,
            gateway,
            sessions,
            remote,
            notifier,
            dialer,
            brief_runs: Semaphore::new(BRIEF_RUNS),
            delegating: Default::default(),
            widgets: Default::default(),
            end,
            ended: ended.clone(),
        });

        tokio::spawn(network::accept(socket, Ingress::Loopback, None, arrivals));
        let serving = tokio::spawn(http::serve(http::router(app.clone()), arrived, ended));
        let contact = DaemonContact { url, token, pid: std::process::id(), version: crate::base::VERSION.into() };
        write_private(&home.contact_file(), &serde_json::to_vec(&contact)?)?;
        Ok(Self { app, flags, keeps_lan_port: lan_port == 0, endings, serving, _lock: lock })
    }

    /// Serves until it is told to end. A restart does not return: this process becomes the new daemon, and so keeps
    /// its terminal, its environment and its place under a service manager. The agents go on working meanwhile.
    pub async fn run(mut self) -> Result<()> {
        let ending = self.endings.recv().await;
        let sessions = async {
            match ending {
                Some(Ending::Restart(_)) => {
                    self.app.access.keep_session_tokens();
                    self.app.sessions.detach().await
                }
                _ => self.app.sessions.close().await,
            }
        };
        tokio::join!(sessions, self.app.gateway.close());
        self.app.ended.cancel();
        let _ = tokio::time::timeout(LAST_EVENTS, &mut self.serving).await;
        self.app.remote.tunnel.switch_to(None).await;
        self.app.awake.released().await;
        self.app.notifier.close().await;
        let closed = self.app.store.close().await;
        for spent in [self.app.home.contact_file(), self.app.home.proxy_socket(), self.app.home.sign_in_page()] {
            let _ = fs::remove_file(spent);
        }
        // A signal that came meanwhile outranks the restart, and must end the agents that were kept for it.
        let ending = self.endings.try_recv().ok().or(ending);
        let Some(Ending::Restart(program)) = ending else {
            Hosts(self.app.home.hosts_folder()).end_all().await;
            return Ok(closed?);
        };

        let Flags { listen, lan, lan_port, public_url, tunnel } = self.flags;
        let (public_url, tunnel) = if self.app.remote.flags_hold() { (public_url, tunnel) } else { (None, None) };
        let lan_port = if self.keeps_lan_port { Some(self.app.remote.lan_port()) } else { lan_port };
        let mut command = Command::new(&program);
        command.arg("serve").args(lan.then_some("--lan"));
        command.args(listen.map(|Listen(address)| format!("--listen={address}")));
        command.args(lan_port.map(|port| format!("--lan-port={port}")));
        command.args(public_url.map(|url| format!("--public-url={}", url.origin)));
        command.args(tunnel.map(|kind| format!("--tunnel={}", word(kind))));
        Err(platform::replace_process(&mut command)).with_context(|| format!("Can't restart as {}", program.display()))
    }
}

/// Port 0 prefers the port of a daemon that crashed, because its agents still call their MCP tools there.
async fn bind(listen @ Listen(wanted): Listen, home: &Home) -> Result<TcpListener> {
    let previous = home.contact().and_then(|crashed| crashed.url.strip_prefix("http://")?.parse::<Listen>().ok());
    if let Some(previous) = previous.filter(|Listen(previous)| wanted.port() == 0 && previous.ip() == wanted.ip())
        && let Ok(socket) = previous.bind().await
    {
        return Ok(socket);
    }
    listen.bind().await
}

/// Takes the home's lock, which the system releases however the process ends.
pub fn claim(home: &Home) -> Result<File> {
    let path = home.lock_file();
    let lock = platform::open_private(&path).with_context(|| format!("Can't open {}", path.display()))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => {
            let first =
                home.contact().map(|first| format!(" (pid {}, at {})", first.pid, first.url)).unwrap_or_default();
            bail!("A daemon is already running{first}. Use it, or run `longleash restart` or `longleash shutdown`.")
        }
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("Can't lock {}", path.display())),
    }
}
