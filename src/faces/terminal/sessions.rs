//! Finding a session for each conversation that the terminal shows, and being its host.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{Mutex, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::access::KEY_CHARS;
use crate::agent::RunCommand;
use crate::agent::host::{Hosts, serve_terminal};
use crate::agent::terminal::{Conversation, DeskCommand, NewRun};
use crate::base::daemon_log::log;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::faces::client::Client;
use crate::faces::http::terminals::DeskPresence;
use crate::model::event::Status;
use crate::platform::SocketListener;
use crate::session::terminals::{NewTerminal, OpenedTerminal, TerminalRun};
use crate::store::attachments::Attachments;
use crate::store::sessions::Session;

/// How often a conversation that has no session yet looks for a daemon.
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// The daemon is told of someone's keys at most this often.
const PRESENCE_EVERY: Duration = Duration::from_secs(1);
/// How long the shell's prompt may be kept waiting for a daemon that hangs.
pub const TIDY_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Sessions {
    client: Client,
    hosts: Hosts,
    agent: String,
    cwd: String,
    key: String,
    /// The session that the terminal shows.
    current: watch::Sender<Option<String>>,
    /// Cancelled when the program has exited.
    closing: CancellationToken,
    /// The runs that began with no daemon are handed in one at a time, oldest first. Otherwise a conversation that was
    /// opened twice could get two sessions, and a run that has ended could take the gateway's tokens from the live one.
    line: Arc<Mutex<()>>,
}

/// A run that the daemon knows of.
pub struct Registered {
    run: String,
    listener: SocketListener,
    pub opened: OpenedTerminal,
}

impl Sessions {
    pub fn new(client: Client, agent: String, cwd: String) -> Self {
        let (hosts, (current, closing, line)) = (Hosts(client.home.hosts_folder()), Default::default());
        Self { client, hosts, agent, cwd, key: random::chars(KEY_CHARS), current, closing, line }
    }

    /// Gives `None` if no daemon can be had. The interface then starts all the same, and is followed later.
    pub async fn open_first(&self, session: Option<String>) -> Result<Option<Registered>> {
        let is_named = session.is_some();
        let opening = async {
            self.client.ensure_daemon().await?;
            self.register(session, None).await
        };
        match opening.await {
            Err(error)
                if !is_named && error.downcast_ref::<Refusal>().is_none_or(|it| it.code == Code::Unavailable) =>
            {
                log(format_args!("{error:#}\nGoing on with no daemon. The session catches up once one runs."));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Hosts each run until the last has ended. Returns the last session, unless nothing was said in it.
    pub async fn follow(
        self,
        mut first: Option<Registered>,
        mut runs: mpsc::UnboundedReceiver<NewRun>,
        presence: watch::Receiver<bool>,
    ) -> Option<String> {
        let (mut hosting, reporting) = (JoinSet::new(), tokio::spawn(self.clone().report_presence(presence)));
        let mut latest = CancellationToken::new();
        while let Some(run) = runs.recv().await {
            std::mem::take(&mut latest).cancel();
            while hosting.try_join_next().is_some() {}
            hosting.spawn(self.clone().host(run, first.take(), latest.clone()));
        }
        self.closing.cancel();
        hosting.join_all().await;
        reporting.abort();
        let session = self.current.borrow().clone()?;
        let absence = DeskPresence { session, is_present: false };
        let _ = timeout(TIDY_WITHIN, self.client.post::<()>("/v1/terminals/presence", &absence)).await;
        Some(absence.session)
    }

    /// `replaced` is cancelled when the terminal has gone on to another conversation.
    async fn host(self, new: NewRun, mut registered: Option<Registered>, replaced: CancellationToken) {
        let NewRun { run, conversation, attachments } = new;
        let place = self.line.try_lock().ok();
        let place = match place {
            Some(place) => place,
            None => {
                run.send(RunCommand::Desk(DeskCommand::Detached));
                self.line.lock().await
            }
        };
        let Registered { run: id, listener, opened } = loop {
            let was_last_try = self.closing.is_cancelled();
            if registered.is_none() && self.client.contact().is_some() {
                registered = self.register(None, conversation.clone()).await.ok();
            }
            match registered.take() {
                Some(registered) => break registered,
                None if was_last_try => return,
                None => run.send(RunCommand::Desk(DeskCommand::Detached)),
            }
            self.closing.run_until_cancelled(sleep(RETRY_EVERY)).await;
        };
        // Only a run that is over makes the next one wait for its end.
        let _place = replaced.is_cancelled().then_some(place);
        let session = opened.session;
        attachments.get_or_init(|| Attachments(self.client.home.attachments_folder().join(&session)));
        if !replaced.is_cancelled() {
            self.current.send_replace(Some(session.clone()));
        }
        // An error can't be shown, as the screen is the program's. The driver begins a new run in any case.
        let _ = serve_terminal(&self.hosts, &id, listener, run).await;
        if opened.is_new && timeout(TIDY_WITHIN, self.delete_if_unused(&session)).await == Ok(true) {
            self.current.send_if_modified(|current| current.take_if(|it| *it == session).is_some());
        }
    }

    async fn register(&self, session: Option<String>, conversation: Option<Conversation>) -> Result<Registered> {
        let (run, listener) = self.hosts.listen_in_terminal()?;
        let (conversation, cwd) = conversation.map(|it| (it.id, it.cwd)).unzip();
        let new = NewTerminal {
            run: TerminalRun { id: run.clone(), key: self.key.clone() },
            agent: self.agent.clone(),
            cwd: cwd.flatten().unwrap_or_else(|| self.cwd.clone()),
            session,
            conversation,
        };
        let opened = self.client.post("/v1/terminals", &new).await.inspect_err(|_| self.hosts.remove(&run))?;
        Ok(Registered { run, listener, opened })
    }

    /// Someone who opens the interface and quits it, or resumes another conversation, leaves no empty session behind.
    async fn delete_if_unused(&self, session: &str) -> bool {
        let path = format!("/v1/sessions/{session}");
        let is_unused = |it: Session| it.status == Status::Asleep && it.title.is_none() && it.queue.is_empty();
        self.client.get(&path).await.is_ok_and(is_unused) && self.client.delete(&path).await.is_ok()
    }

    async fn report_presence(self, mut presence: watch::Receiver<bool>) {
        // A daemon that is starting must hear of it too, before it notifies of what happened meanwhile.
        let (client, mut current, mut last_sent) = (self.client.retrying(), self.current.subscribe(), None);
        loop {
            tokio::select! {
                Ok(()) = presence.changed() => {}
                _ = current.changed() => last_sent = None,
            }
            let (Some(session), is_present) = (current.borrow().clone(), *presence.borrow()) else { continue };
            // A key is never reported late, because a report after an event says that the event was seen.
            if !is_present || last_sent.is_none_or(|time: Instant| time.elapsed() >= PRESENCE_EVERY) {
                last_sent = is_present.then(Instant::now);
                let _ = client.post::<()>("/v1/terminals/presence", &DeskPresence { session, is_present }).await;
            }
        }
    }
}
