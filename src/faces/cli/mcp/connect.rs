//! `longleash mcp connect`: copies lines between stdio and a server's gateway route, and connects again when the
//! daemon has restarted. The daemon handles the protocol.

use std::future::pending;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::StreamExt;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt, Stdin, split, stdin, stdout};
use tokio::time::{Instant, sleep, timeout};

use super::in_flight::InFlight;
use crate::agent::GatewayRoute;
use crate::base::limits::{LINE_BYTES, MIB};
use crate::base::refusal::{Code, Refusal};
use crate::config::ServerName;
use crate::faces::client::Client;
use crate::faces::http::gateway::RESUMED;
use crate::rpc::lines::LineReader;

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);
const LAST_RETRY_DELAY: Duration = Duration::from_secs(2);
/// How long a daemon may take to answer, and how long an agent that starts during a restart waits for one.
const CONNECT_WITHIN: Duration = Duration::from_secs(20);
const NO_DAEMON: &str = "Longleash's daemon is not running, so this call was not made. Try again in a moment. If the \
                         daemon doesn't come back, its user can start it with `longleash`.";

type Socket = TokioIo<Upgraded>;

struct Relay<'a> {
    client: &'a Client,
    name: String,
    token: String,
    /// The daemon's URL, if the client is a session's agent. Any other client follows the daemon to a new port.
    given_url: Option<String>,
    input: LineReader<Stdin>,
    in_flight: Mutex<InFlight>,
}

pub async fn run(client: &Client, ServerName(name): ServerName) -> Result<()> {
    let variable = GatewayRoute::TOKEN_VARIABLE;
    let token = std::env::var(variable)
        .ok()
        .with_context(|| format!("Set {variable} to what `longleash token create --scope mcp:{name}` prints."))?;
    let given_url = std::env::var(GatewayRoute::DAEMON_VARIABLE).ok();
    if given_url.is_none() {
        client.ensure_daemon().await?;
    }
    let (input, in_flight) = (LineReader::new(stdin(), LINE_BYTES), Mutex::default());
    let mut relay = Relay { client, name, token, given_url, input, in_flight };
    let mut next = Some((relay.connect_first().await?, None));
    while let Some((socket, waiting)) = next {
        next = if relay.copy(socket, waiting).await? { relay.reconnect().await? } else { None };
    }
    Ok(())
}

impl Relay<'_> {
    async fn connect(&self) -> Result<Socket> {
        let daemon = self.given_url.clone().or_else(|| Some(self.client.contact()?.url));
        let daemon = daemon.context("The daemon has ended. Start it with `longleash`.")?;
        let resumed = if self.in_flight.lock().setup.replay().is_empty() { "" } else { RESUMED };
        let url = format!("{daemon}/mcp/{}?{resumed}", self.name);
        let connecting = timeout(CONNECT_WITHIN, self.client.lines(url.trim_end_matches('?'), self.token.trim()));
        connecting.await.with_context(|| format!("The daemon at {daemon} doesn't answer"))?
    }

    async fn connect_first(&self) -> Result<Socket> {
        let deadline = Instant::now() + CONNECT_WITHIN;
        loop {
            match self.connect().await {
                Err(error) if !is_final(&error) && Instant::now() < deadline => sleep(FIRST_RETRY_DELAY).await,
                outcome => return outcome,
            }
        }
    }

    /// Tries now and then, and at each message, which is refused if no daemon is there. It never starts a daemon: the
    /// user may have ended it. Returns the connection and the message that waits for it, or `None` if the client left.
    async fn reconnect(&mut self) -> Result<Option<(Socket, Option<Vec<u8>>)>> {
        let mut delay = FIRST_RETRY_DELAY;
        loop {
            let waiting = match timeout(delay, next_line(&mut self.input)).await.ok().transpose()? {
                Some(None) => return Ok(None),
                line => line.flatten(),
            };
            match self.connect().await {
                Ok(socket) => return Ok(Some((socket, waiting))),
                Err(error) if is_final(&error) => {
                    bail!("This token has ended, or the MCP server {} was removed.", self.name)
                }
                Err(_) => tell_client(waiting.and_then(|line| InFlight::refusal(&line, NO_DAEMON))).await?,
            }
            delay = (delay * 2).min(LAST_RETRY_DELAY);
        }
    }

    /// Serves one connection to its end, and fails the calls that it cut. Returns whether the client is still there.
    async fn copy(&mut self, socket: Socket, mut waiting: Option<Vec<u8>>) -> Result<bool> {
        let ((answers, mut requests), mut has_left) = (split(socket), false);
        let Self { input, in_flight, .. } = self;
        // A write fails only on a broken connection, which `to_client` then finds too. That one must not be cancelled.
        let to_daemon = async {
            let replay = in_flight.lock().setup.replay();
            let replay = String::from_iter(replay.iter().map(|message| format!("{message}\n")));
            // The waiting message is noted first, so that it gets its error even if this connection breaks at once.
            let first = waiting.take().map(|line| (in_flight.lock().admit(&line), line));
            let _ = requests.write_all(replay.as_bytes()).await;
            let mut next = first;
            loop {
                if let Some((true, line)) = next {
                    let _ = write_line(&mut requests, line).await;
                }
                let Some(line) = next_line(input).await? else { break };
                next = Some((in_flight.lock().admit(&line), line));
            }
            has_left = true;
            let _ = requests.shutdown().await;
            pending::<Result<()>>().await
        };
        let to_client = async {
            let (mut answers, mut output) = (LineReader::new(answers, usize::MAX), stdout());
            while let Some(Ok(line)) = answers.next().await {
                if in_flight.lock().is_for_client(&line) {
                    write_line(&mut output, line).await?;
                }
            }
            anyhow::Ok(())
        };
        tokio::select! {
            biased;
            failed = to_daemon => failed?,
            ended = to_client => ended?,
        }
        tell_client(in_flight.get_mut().cut()).await?;
        Ok(!has_left)
    }
}

/// Whether the daemon itself has refused the token, as opposed to being down or stopping.
fn is_final(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code != Code::Unavailable)
}

async fn next_line(input: &mut LineReader<Stdin>) -> Result<Option<Vec<u8>>> {
    input.next().await.transpose().with_context(|| format!("A message is at most {} MiB", LINE_BYTES / MIB))
}

async fn tell_client(messages: impl IntoIterator<Item = Value>) -> Result<()> {
    for message in messages {
        write_line(&mut stdout(), message.to_string().into()).await?;
    }
    Ok(())
}

async fn write_line(output: &mut (impl AsyncWrite + Unpin), mut line: Vec<u8>) -> Result<()> {
    line.push(b'\n');
    output.write_all(&line).await?;
    Ok(output.flush().await?)
}
