//! Staying registered at a relay, and taking the phones that it passes on.

mod acme;
mod certificates;

use std::future::poll_fn;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use certificates::CertificateState;
use certificates::Certificates;
use rcgen::{KeyPair, PublicKeyData};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::compat::FuturesAsyncReadCompatExt;

use super::Surroundings;
use crate::base::refusal::Fault;
use crate::config::{RelayDomain, RelaySettings, write_private};
use crate::network::relay::protocol::{self, HEARTBEAT, answer};
use crate::network::{Arrival, Way};
use crate::platform;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);

type Connection = TlsStream<TcpStream>;

pub struct Relayed {
    settings: RelaySettings,
    around: Surroundings,
    /// Our own name, at the relay's port.
    own: RelayDomain,
    tls: TlsConnector,
    pub certificates: Certificates,
}

impl Relayed {
    pub fn new(settings: &RelaySettings, around: &Surroundings) -> Result<Self> {
        let domain = settings
            .domain
            .as_ref()
            .context("No relay is named. Run `longleash remote relay DOMAIN`, or set `domain` under [relay]")?;
        platform::create_private_folder(&around.relay_folder)?;
        let key = own_key(&around.relay_folder.join("key.pem"))?;
        let host = format!("{}.{}", protocol::name_of(&key.subject_public_key_info()), domain.host);
        Ok(Self {
            certificates: Certificates::load(&host, settings, &around.relay_folder)?,
            own: RelayDomain { host, port: domain.port },
            tls: protocol::daemon_tls(&key)?.into(),
            settings: settings.clone(),
            around: around.clone(),
        })
    }

    /// Until the relay is lost. `report` is given the address while there is a certificate, or else why there is none.
    pub async fn run(&self, report: impl Fn(Option<String>, Option<String>)) -> Fault {
        let connection = match self.dial().await {
            Ok(connection) => self.register(connection).await,
            Err(fault) => Err(fault),
        };
        let mut connection = match connection {
            Ok(connection) => connection,
            Err(fault) => return fault,
        };
        let carrying = async {
            loop {
                let relay = identity(&connection);
                connection = tokio::select! {
                    Err(cause) = self.carry(connection) => {
                        return Fault::new(format!("The relay was lost: {cause:#}"), "It is being dialled again.");
                    }
                    other = self.find_other_than(relay) => other,
                };
            }
        };
        let renewing = self.certificates.keep(|problem| match self.certificates.state() {
            Some(_) => report(Some(format!("https://{}", self.own)), None),
            None => report(None, problem),
        });
        tokio::select! {
            fault = carrying => fault,
            never = renewing => match never {},
        }
    }

    async fn dial(&self) -> Result<Connection, Fault> {
        let address = self.settings.address.clone().unwrap_or_else(|| format!("{}:{}", self.own.host, self.own.port));
        let dialling = async {
            let socket = TcpStream::connect(&address).await?;
            socket.set_nodelay(true)?;
            let connection = self.tls.connect(self.own.host.clone().try_into()?, socket).await?;
            anyhow::ensure!(
                connection.get_ref().1.alpn_protocol() == Some(protocol::ALPN),
                "something else answers there"
            );
            Ok(connection)
        };
        timeout(ANSWER_WITHIN, dialling).await.context("no answer came").flatten().map_err(|cause| {
            let fix = "Check this computer's network, that `longleash relay` runs, and that a wildcard DNS record leads to it.";
            Fault::new(format!("No relay answers at {address}: {cause:#}"), fix)
        })
    }

    async fn register(&self, mut connection: Connection) -> Result<Connection, Fault> {
        let invitation = match &self.settings.invitation {
            Some(invitation) => self.around.launcher.secrets.value("invitation", invitation).await?,
            None => String::new(),
        };
        let asking = async {
            let proof = protocol::proof(connection.get_ref().1, invitation.trim_start_matches('\u{feff}'))?;
            connection.write_all(proof.as_ref()).await?;
            connection.flush().await?;
            Ok(connection.read_u8().await?)
        };
        let answered = timeout(ANSWER_WITHIN, asking).await.context("no answer came").flatten();
        let (detail, fix) = match answered {
            Ok(answer::REGISTERED) => return Ok(connection),
            Ok(answer::WRONG_NAME) => {
                ("The relay serves another domain".into(), "Give the domain that it was started with.")
            }
            Ok(answer::WRONG_INVITATION) => (
                if invitation.is_empty() {
                    "The relay needs an invitation"
                } else {
                    "The relay refused the invitation"
                }
                .into(),
                "Get it from the operator, run `longleash secret set invitation`, and add `--invitation invitation`.",
            ),
            Ok(other) => (format!("The relay gave the unknown answer {other}"), "Upgrade Longleash on this computer."),
            Err(cause) => (format!("The relay hung up: {cause:#}"), "It is being dialled again."),
        };
        Err(Fault::new(detail, fix))
    }

    async fn carry(&self, connection: Connection) -> Result<()> {
        let mut streams = protocol::multiplexed(connection, yamux::Mode::Client);
        let mut heartbeats = poll_fn(|cx| streams.poll_new_outbound(cx)).await?.compat();
        let taking = async {
            while let Some(Ok(stream)) = poll_fn(|cx| streams.poll_next_inbound(cx)).await {
                let arrival = Arrival {
                    stream: Box::new(stream.compat()),
                    way: Way::Relay,
                    tls: Some(self.certificates.tls.clone()),
                };
                self.around.arrivals.send(arrival).await.ok().context("the daemon is stopping")?;
            }
            bail!("it closed the connection")
        };
        // After a sleep or a change of network, nothing else would show that the connection is dead.
        let beating = async {
            loop {
                let beat = async {
                    heartbeats.write_u8(0).await?;
                    heartbeats.read_u8().await
                };
                timeout(ANSWER_WITHIN, beat)
                    .await
                    .context("it stopped answering")?
                    .context("it closed the connection")?;
                sleep(HEARTBEAT).await;
            }
        };
        tokio::select! {
            lost = taking => lost,
            lost = beating => lost,
        }
    }

    /// When a relay comes back behind a balancer, phones are sent to it again, and so we must follow.
    async fn find_other_than(&self, relay: Vec<u8>) -> Connection {
        loop {
            sleep(HEARTBEAT).await;
            if let Ok(connection) = self.dial().await
                && identity(&connection) != relay
                && let Ok(connection) = self.register(connection).await
            {
                return connection;
            }
        }
    }
}

fn identity(relay: &Connection) -> Vec<u8> {
    relay.get_ref().1.peer_certificates().and_then(<[_]>::first).map(|it| it.to_vec()).unwrap_or_default()
}

fn own_key(file: &Path) -> Result<KeyPair> {
    if !file.try_exists()? {
        write_private(file, KeyPair::generate_for(&rcgen::PKCS_ED25519)?.serialize_pem().as_bytes())?;
    }
    let read = || anyhow::Ok(KeyPair::from_pem(&std::fs::read_to_string(file)?)?);
    read().with_context(|| {
        format!("Can't read {}. Restore it; or delete it, which gives this computer a new name", file.display())
    })
}
