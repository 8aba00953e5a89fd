//! The relay's client: staying registered at a relay, and accepting the connections that it forwards.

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

use super::TunnelContext;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::config::{RelayDomain, RelaySettings, write_private};
use crate::network::relay::protocol::{self, HEARTBEAT, answer};
use crate::network::{Ingress, NewConnection};
use crate::platform;

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

type RelayConnection = TlsStream<TcpStream>;

pub struct RelayClient {
    settings: RelaySettings,
    context: TunnelContext,
    /// This daemon's host name, with the relay's port.
    own: RelayDomain,
    tls: TlsConnector,
    pub certificates: Certificates,
}

impl RelayClient {
    pub fn new(settings: &RelaySettings, context: &TunnelContext) -> Result<Self> {
        let domain = settings.domain.as_ref().context(phrase!(
            no_relay_named,
            "No relay is named. Run `longleash remote relay DOMAIN`, or set `domain` under [relay]"
        ))?;
        platform::create_private_folder(&context.relay_folder)?;
        let key = own_key(&context.relay_folder.join("key.pem"))?;
        let host = format!("{}.{}", protocol::name_of(&key.subject_public_key_info()), domain.host);
        Ok(Self {
            certificates: Certificates::load(&host, settings, &context.relay_folder)?,
            own: RelayDomain { host, port: domain.port },
            tls: protocol::daemon_tls(&key)?.into(),
            settings: settings.clone(),
            context: context.clone(),
        })
    }

    /// Runs until the relay is lost. `report` gets the URL while there is a valid certificate, or else the problem.
    pub async fn run(&self, report: impl Fn(Option<String>, Option<Phrase>)) -> Fault {
        let connecting = async { self.register(self.dial().await?).await };
        let mut connection = match connecting.await {
            Ok(connection) => connection,
            Err(fault) => return fault,
        };
        let carrying = async {
            loop {
                let relay = identity(&connection);
                connection = tokio::select! {
                    Err(cause) = self.serve_streams(connection) => {
                        let lost = phrase!(relay_lost, "The relay was lost: {cause}", cause);
                        return Fault::new(lost, phrase!(dialling_again, "It is being dialled again."));
                    }
                    other = self.find_other_relay(relay) => other,
                };
            }
        };
        let renewing = self.certificates.keep_renewed(|problem| match self.certificates.state() {
            Some(_) => report(Some(format!("https://{}", self.own)), None),
            None => report(None, problem),
        });
        tokio::select! {
            fault = carrying => fault,
            never = renewing => match never {},
        }
    }

    async fn dial(&self) -> Result<RelayConnection, Fault> {
        let address = self.settings.address.clone().unwrap_or_else(|| format!("{}:{}", self.own.host, self.own.port));
        let dialling = async {
            let socket = TcpStream::connect(&address).await?;
            socket.set_nodelay(true)?;
            let connection = self.tls.connect(self.own.host.clone().try_into()?, socket).await?;
            let is_relay = connection.get_ref().1.alpn_protocol() == Some(protocol::ALPN);
            anyhow::ensure!(is_relay, phrase!(something_else_answers, "something else answers there"));
            Ok(connection)
        };
        timeout(RESPONSE_TIMEOUT, dialling).await.context(phrase!(no_answer_came, "no answer came")).flatten().map_err(
            |cause| {
                let fix = phrase!(
                    check_relay,
                    "Check this computer's network, that `longleash relay` runs, and that a wildcard DNS record leads \
                     to it."
                );
                Fault::new(phrase!(no_relay_answers, "No relay answers at {address}: {cause}", address, cause), fix)
            },
        )
    }

    async fn register(&self, mut connection: RelayConnection) -> Result<RelayConnection, Fault> {
        let invitation = match &self.settings.invitation {
            Some(invitation) => self.context.launcher.secrets.value("invitation", invitation).await?,
            None => String::new(),
        };
        let asking = async {
            let proof = protocol::proof(connection.get_ref().1, invitation.trim_start_matches('\u{feff}'))?;
            connection.write_all(proof.as_ref()).await?;
            connection.flush().await?;
            Ok(connection.read_u8().await?)
        };
        let get_invitation = phrase!(
            get_invitation,
            "Get it from the operator, run `longleash secret set invitation`, and add `--invitation invitation`."
        );
        Err(
            match timeout(RESPONSE_TIMEOUT, asking).await.context(phrase!(no_answer_came, "no answer came")).flatten() {
                Ok(answer::REGISTERED) => return Ok(connection),
                Ok(answer::WRONG_NAME) => Fault::new(
                    phrase!(relay_of_other_domain, "The relay serves another domain"),
                    phrase!(give_relay_domain, "Give the domain that it was started with."),
                ),
                Ok(answer::WRONG_INVITATION) if invitation.is_empty() => {
                    Fault::new(phrase!(relay_needs_invitation, "The relay needs an invitation"), get_invitation)
                }
                Ok(answer::WRONG_INVITATION) => {
                    Fault::new(phrase!(invitation_refused, "The relay refused the invitation"), get_invitation)
                }
                Ok(other) => Fault::new(
                    phrase!(relay_unknown_answer, "The relay gave the unknown answer {other}", other),
                    phrase!(upgrade_here, "Upgrade Longleash on this computer."),
                ),
                Err(cause) => Fault::new(
                    phrase!(relay_hung_up, "The relay hung up: {cause}", cause),
                    phrase!(dialling_again, "It is being dialled again."),
                ),
            },
        )
    }

    async fn serve_streams(&self, connection: RelayConnection) -> Result<()> {
        let mut streams = protocol::multiplexed(connection, yamux::Mode::Client);
        let mut heartbeats = poll_fn(|cx| streams.poll_new_outbound(cx)).await?.compat();
        let taking = async {
            while let Some(Ok(stream)) = poll_fn(|cx| streams.poll_next_inbound(cx)).await {
                let tls = Some(self.certificates.tls.clone());
                let arrival = NewConnection { stream: Box::new(stream.compat()), way: Ingress::Relay, tls };
                self.context.arrivals.send(arrival).await.ok().context("the daemon is stopping")?;
            }
            bail!(phrase!(closed_connection, "it closed the connection"))
        };
        // After a sleep or a change of network, only a missed heartbeat shows that the connection is dead.
        let beating = async {
            loop {
                let beat = async {
                    heartbeats.write_u8(0).await?;
                    heartbeats.read_u8().await
                };
                let echoed = timeout(RESPONSE_TIMEOUT, beat)
                    .await
                    .context(phrase!(stopped_answering, "it stopped answering"))?;
                echoed.context(phrase!(closed_connection, "it closed the connection"))?;
                sleep(HEARTBEAT).await;
            }
        };
        tokio::select! {
            lost = taking => lost,
            lost = beating => lost,
        }
    }

    /// Waits until a different relay answers, and registers there. When a relay behind a load balancer recovers, phones
    /// are routed to it again, so the daemon must follow.
    async fn find_other_relay(&self, relay: Vec<u8>) -> RelayConnection {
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

fn identity(relay: &RelayConnection) -> Vec<u8> {
    relay.get_ref().1.peer_certificates().and_then(<[_]>::first).map(|it| it.to_vec()).unwrap_or_default()
}

fn own_key(file: &Path) -> Result<KeyPair> {
    if !file.try_exists()? {
        write_private(file, KeyPair::generate_for(&rcgen::PKCS_ED25519)?.serialize_pem().as_bytes())?;
    }
    let read = || anyhow::Ok(KeyPair::from_pem(&std::fs::read_to_string(file)?)?);
    read().with_context(|| {
        phrase!(
            relay_key_unreadable,
            "Can't read {file}. Restore it; or delete it, which gives this computer a new name",
            file = file.display()
        )
    })
}
