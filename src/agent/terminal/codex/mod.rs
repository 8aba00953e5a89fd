//! Codex's own interface. It is a client of `codex app-server`, so we stand between the two.
//!
//! The interface connects to us with `--remote`, and each of its connections gets a `relay` to a server of its own. We
//! thus see every message, can hold one back, and can start turns and answer approvals as the interface would. Only the
//! interface has the token for our port. The agent's commands are children of the server, which doesn't.

mod arguments;
mod dialogs;
mod diffs;
mod feed;
pub mod hook;
mod items;
mod link;
mod relay;
mod screen;
mod settings;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::arguments::Arguments;
pub use self::arguments::{is_interactive, makes_worktree};
use self::link::Link;
use self::relay::Relay;
use self::settings::ThreadSettings;
use super::{Desk, Opening, Order, Started};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::model::event::Obstacle;
use crate::platform::{self, SocketListener};
use crate::process::Launch;

pub const STEERABLE: bool = true;

const TOKEN_VARIABLE: &str = "LONGLEASH_CODEX_TOKEN";
const TOKEN_CHARS: usize = 52;
/// The most connections of the interface, and the most calls of the hook, at one time.
const CONNECTIONS: usize = 64;

/// What the relays have in common.
struct Shared {
    desk: Desk,
    launch: Launch,
    program: PathBuf,
    args: Arguments,
    settings: ThreadSettings,
    hook_command: String,
    token: String,
    /// The inbox of the relay that has the open conversation.
    front: Mutex<Option<mpsc::UnboundedSender<Input>>>,
    exited: CancellationToken,
}

enum Input {
    Order(Order),
    /// A rule wants a person to allow this call, which Codex may not ask about.
    Confirm {
        call: Value,
        turn: Value,
        answer: oneshot::Sender<bool>,
    },
}

pub async fn start(opening: Opening, desk: Desk, orders: mpsc::UnboundedReceiver<Order>) -> anyhow::Result<Started> {
    let Opening { launch, program, args, conversation, servers, own_program, folder } = opening;
    let mut args = Arguments::new(&args, &launch.cwd.clone()?, conversation.as_deref())?;
    let socket = folder.join("hook");
    let hooks = platform::listen(&socket).context("can't listen for Codex's hook")?;
    let hook_command = hook::command(&own_program, &socket);
    args.overrides.insert(0, hook::setting(&hook_command));
    let settings = ThreadSettings::new(&launch, &args, &servers)?;

    // Codex sends a token only over TCP.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("can't listen for Codex's interface")?;
    let (mut command, token) = (launch.command(&program), random::chars(TOKEN_CHARS));
    command.arg(format!("--remote=ws://{}", listener.local_addr()?));
    command.args(["--remote-auth-token-env", TOKEN_VARIABLE]).env(TOKEN_VARIABLE, &token).args(&args.interface);

    let (front, exited) = Default::default();
    let shared = Shared { desk, launch, program, args, settings, hook_command, token, front, exited };
    Ok(Started { command, task: tokio::spawn(serve(Arc::new(shared), listener, hooks, orders)) })
}

async fn serve(
    shared: Arc<Shared>,
    listener: TcpListener,
    hooks: SocketListener,
    mut orders: mpsc::UnboundedReceiver<Order>,
) {
    let (mut relays, mut calls) = (JoinSet::new(), JoinSet::new());
    let mut watching = std::pin::pin!(shared.desk.console.watch(&shared.desk, |screen| shared.obstacle(screen)));
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                Some(order) => shared.pass_on(order),
                None => break,
            },
            Ok((stream, _)) = listener.accept(), if relays.len() < CONNECTIONS => {
                relays.spawn(connect(shared.clone(), stream));
            }
            Ok((stream, _)) = hooks.accept(), if calls.len() < CONNECTIONS => {
                calls.spawn(hook::answer(shared.clone(), stream));
            }
            Some(_) = relays.join_next() => {}
            Some(_) = calls.join_next() => {}
            () = &mut watching => {}
        }
    }
    shared.exited.cancel();
    while relays.join_next().await.is_some() {}
}

async fn connect(shared: Arc<Shared>, stream: TcpStream) {
    let Some(Some(socket)) = shared.exited.run_until_cancelled(link::admit(stream, &shared.token)).await else {
        return;
    };
    match Link::open(socket, shared.server_command()).await {
        Ok(link) => Relay::new(shared, link).run().await,
        Err(error) => {
            shared.desk.notice(phrase!(codex_server_not_started, "Can't start `codex app-server`: {error}", error))
        }
    }
}

impl Shared {
    fn server_command(&self) -> Command {
        let mut command = self.launch.command(&self.program);
        // A thread that the interface has left would stay locked for a minute, and the phone couldn't go on with it.
        command.args(["app-server", "--config=thread_unload_delay_secs=0"]);
        command.args(self.args.overrides.iter().map(|setting| format!("--config={setting}")));
        command.env_remove(TOKEN_VARIABLE);
        command
    }

    fn obstacle(&self, screen: &vt100::Screen) -> Option<Obstacle> {
        let is_open = self.front.lock().as_ref().is_some_and(|front| !front.is_closed());
        if is_open { screen::obstacle(screen) } else { Some(Obstacle::Starting) }
    }

    /// Returns false if no conversation is open.
    fn tell_front(&self, input: Input) -> bool {
        self.front.lock().as_ref().is_some_and(|front| front.send(input).is_ok())
    }

    fn pass_on(&self, order: Order) {
        let is_offer = matches!(order, Order::Offer(_));
        if !self.tell_front(Input::Order(order)) && is_offer {
            self.desk.declined(Obstacle::Starting);
        }
    }
}
