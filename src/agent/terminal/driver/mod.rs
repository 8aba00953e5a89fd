//! Turns what an interface does into the reports of a run. Each conversation that it opens is a run of its own.

mod commands;
mod signs;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::desk::Sign;
use super::{Console, Desk, DeskReport, Order, Screening};
use crate::agent::channels::RunChannels;
use crate::agent::{Run, RunReport};
use crate::base::phrase::phrase;
use crate::config::Interface;
use crate::model::event::{NoticeCode, Obstacle, Opened, stop};
use crate::process::Mask;
use crate::store::attachments::Attachments;

/// Text that could be the start of a secret is held back. It is released after this much silence.
const TEXT_IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a new conversation waits for its session, whose own agent may have to be stopped first.
const ATTACH_WITHIN: Duration = Duration::from_secs(25);
/// How long the servers that were started for the interface may take to end.
const END_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Conversation {
    pub id: String,
    pub cwd: Option<String>,
}

/// A run that needs a session and a host. If it is dropped, the driver makes another.
pub struct NewRun {
    pub run: Run,
    pub conversation: Option<Conversation>,
    /// To be set once the session is known.
    pub attachments: Arc<OnceLock<Attachments>>,
}

/// Why the program has exited.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Quit,
    /// Its terminal was closed, or it was ended by a signal.
    Cut,
}

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Prompted,
    AgentsOwn,
}

pub struct Driver {
    interface: Interface,
    console: Console,
    mask: Arc<Mask>,
    /// The folder of the first run's session.
    first_folder: PathBuf,
    signs: mpsc::UnboundedReceiver<Sign>,
    orders: mpsc::UnboundedSender<Order>,
    new_runs: mpsc::UnboundedSender<NewRun>,
    /// Cancelled when the session is stopped from elsewhere.
    pub stopping: CancellationToken,
    obstacle: Option<Obstacle>,
    is_suspended: bool,
    run: CurrentRun,
}

struct CurrentRun {
    channels: RunChannels,
    conversation: Option<Conversation>,
    /// Whether the session has been told of the conversation.
    is_announced: bool,
    attachments: Arc<OnceLock<Attachments>>,
    is_attached: bool,
    /// The size of the updates since a daemon was last attached.
    unseen_bytes: usize,
    turn: Option<Turn>,
    /// The id and the text of the offer that has not been answered.
    offer: Option<(String, String)>,
    reported_obstacle: Option<Obstacle>,
    last_request: u64,
    notes: HashMap<u64, oneshot::Sender<Option<String>>>,
    screenings: HashMap<u64, oneshot::Sender<Screening>>,
    asks: HashMap<Value, oneshot::Sender<bool>>,
    questions: HashMap<Value, oneshot::Sender<Value>>,
}

impl CurrentRun {
    fn new(mask: &Arc<Mask>, conversation: Option<Conversation>) -> (Self, NewRun) {
        // The agent can't be made to wait, so the channel has no limit. `unseen_bytes` bounds it instead.
        let ((commands, commanded), (reporter, reports)) =
            (mpsc::unbounded_channel(), mpsc::channel(Semaphore::MAX_PERMITS));
        let (mut channels, attachments) = (RunChannels::new(commanded, reporter), Arc::<OnceLock<_>>::default());
        channels.mask = mask.clone();
        let new = NewRun {
            run: Run::of_channels(commands, reports),
            conversation: conversation.clone(),
            attachments: attachments.clone(),
        };
        let (is_attached, unseen_bytes, turn, offer, last_request, notes, screenings, asks, questions) =
            Default::default();
        let run = Self {
            channels,
            conversation,
            is_announced: false,
            attachments,
            is_attached,
            unseen_bytes,
            turn,
            offer,
            reported_obstacle: Some(Obstacle::Starting),
            last_request,
            notes,
            screenings,
            asks,
            questions,
        };
        (run, new)
    }
}

impl Driver {
    /// The first run is sent to `new_runs` at once.
    pub fn new(
        interface: Interface,
        mask: Arc<Mask>,
        first_folder: PathBuf,
        conversation: Option<Conversation>,
        new_runs: mpsc::UnboundedSender<NewRun>,
    ) -> (Self, Desk, mpsc::UnboundedReceiver<Order>) {
        let ((signer, signs), (orders, ordered)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (console, (run, first)) = (Console::default(), CurrentRun::new(&mask, conversation));
        let _ = new_runs.send(first);
        let desk = Desk { console: console.clone(), signs: signer };
        let (stopping, obstacle) = (CancellationToken::new(), Some(Obstacle::Starting));
        let driver = Self {
            interface,
            console,
            mask,
            first_folder,
            signs,
            orders,
            new_runs,
            stopping,
            obstacle,
            is_suspended: false,
            run,
        };
        (driver, desk, ordered)
    }

    /// Runs until the program has `exited`. That also gives the task of the agent's module, unless it never started.
    pub async fn run(mut self, mut exited: oneshot::Receiver<(Ending, JoinHandle<()>)>) {
        self.wait_for_daemon().await;
        let (ending, task) = loop {
            self.run.channels.flush().await;
            let holds_text = self.run.turn.is_none() && self.run.channels.holds_text();
            tokio::select! {
                biased;
                command = self.run.channels.commands.recv() => match command {
                    Some(command) => self.obey(command),
                    // The session was stopped while we were suspended. A new run would take it from its next agent.
                    None if self.stopping.is_cancelled() => break (&mut exited).await.ok().unzip(),
                    // The daemon no longer knows this run, as after a restore.
                    None => {
                        let conversation = self.run.conversation.clone();
                        self.change_run(conversation.clone()).await;
                        conversation.into_iter().for_each(|it| self.announce(it, Opened::Resume));
                    }
                },
                Some(sign) = self.signs.recv() => self.notice(sign).await,
                exit = &mut exited => break exit.ok().unzip(),
                () = async { sleep(TEXT_IDLE_TIMEOUT).await }, if holds_text => self.run.channels.release_text(),
            }
        };
        // A turn that was cut is left open, so that the session shows it as interrupted and offers to resume it.
        if ending == Some(Ending::Quit) {
            self.end_turn(Ok(stop::CANCELLED.into()));
        }
        // A server of the agent's may still write the conversation, so no other agent may resume it before that ends.
        drop(self.orders);
        if let Some(task) = task {
            let _ = timeout(END_WITHIN, task).await;
        }
        self.run.channels.report(RunReport::Exited { failure: None });
        self.run.channels.flush().await;
    }

    /// The old run ends last, so that the agent's tokens for the gateway are valid all the while.
    async fn change_run(&mut self, conversation: Option<Conversation>) {
        // An offer such as `/clear` has done this, and must not stay in the old session's queue.
        if let Some((id, text)) = self.run.offer.clone() {
            self.prompted(text, Some(id), oneshot::channel().0);
        }
        self.end_turn(Ok(stop::END_TURN.into()));
        let (run, new) = CurrentRun::new(&self.mask, conversation);
        let _ = self.new_runs.send(new);
        let mut old = std::mem::replace(&mut self.run, run).channels;
        self.wait_for_daemon().await;
        self.report_obstacle();
        let message =
            phrase!(terminal_left, "The terminal has gone on to another conversation, which is a session of its own.");
        old.report(RunReport::Notice(NoticeCode::TerminalLeft.saying(message)));
        old.report(RunReport::Exited { failure: None });
        old.flush().await;
    }

    /// Waits to hear whether a daemon is attached, so that the first turn has a checkpoint if it can.
    async fn wait_for_daemon(&mut self) {
        if let Ok(Some(command)) = timeout(ATTACH_WITHIN, self.run.channels.commands.recv()).await {
            self.obey(command);
        }
    }

    fn report_obstacle(&mut self) {
        let obstacle = if self.is_suspended { Some(Obstacle::Suspended) } else { self.obstacle };
        if std::mem::replace(&mut self.run.reported_obstacle, obstacle) != obstacle {
            self.report(RunReport::Desk(DeskReport::Obstacle(obstacle)));
        }
    }

    fn report(&mut self, report: RunReport) {
        self.run.channels.report(report);
    }
}
