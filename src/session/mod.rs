//! Sessions, as every face sees them: requests go in here, and what comes of them is read from the store.

pub mod agents;
mod announced;
mod calls;
mod checkpoints;
mod editor_servers;
mod folders;
pub mod inbox;
mod machine;
mod owner;
mod queue;
mod recovery;
mod removal;
mod retention;
pub mod review;
pub mod rules;
mod sessionless;
mod slots;
mod traces;
mod undoing;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use agents::Agents;
use editor_servers::Handed;
pub use folders::FolderState;
pub use machine::{QueueEdit, Request};
use owner::{Letter, Owner};
use parking_lot::Mutex;
pub use removal::Fate;
use rules::Rules;
use slots::Slots;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use traces::Traces;
pub use undoing::{Reach, Selection};

use crate::access::Access;
use crate::agent::Servers;
use crate::base::daemon_log::log;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::config::Home;
use crate::model::event::{Fact, Holder, Prompt, StartedBy};
use crate::session::inbox::{Inbox, Reply};
use crate::store::attachments::Attachments;
use crate::store::{self, Store, approvals, sessions};
use crate::workspace::{Vaults, worktree};

type Mailboxes = HashMap<String, mpsc::UnboundedSender<Letter>>;

/// What a new session is to be.
#[derive(Default)]
pub struct Opening {
    pub agent: String,
    pub cwd: String,
    /// The folder that it must not leave for the top of its repository.
    pub within: Option<String>,
    pub adopt: Option<String>,
    /// In a worktree of its own.
    pub apart: bool,
    pub started_by: Option<StartedBy>,
    pub holder: Option<Holder>,
    pub servers: Servers,
}

#[derive(Clone)]
pub struct Sessions {
    store: Store,
    pub agents: Agents,
    pub traces: Traces,
    pub rules: Rules,
    vaults: Arc<Vaults>,
    home: Home,
    access: Arc<Access>,
    /// The daemon's, on loopback.
    url: Arc<str>,
    /// What the gate asks outside any session.
    sessionless: Arc<tokio::sync::Mutex<Inbox>>,
    slots: Slots,
    /// Those that an editor gave. They may hold secrets, so they are in memory only.
    servers: Arc<Mutex<HashMap<String, Handed>>>,
    /// Those that take no request while they are removed or handed over.
    resting: Arc<Mutex<HashSet<String>>>,
    /// Of the sessions that have an owner now.
    mailboxes: Arc<Mutex<Mailboxes>>,
    owners: TaskTracker,
    closing: CancellationToken,
}

impl Sessions {
    pub async fn open(
        store: Store,
        agents: Agents,
        access: Arc<Access>,
        url: &str,
        home: &Home,
    ) -> store::Result<Self> {
        let changes = agents.config.changed.subscribe();
        let own = home.own_files(&agents.launcher.own_program);
        let vaults = Arc::new(Vaults::new(home, own.clone()));
        recovery::recover(&store, &vaults).await?;
        let rules = Rules::new(agents.config.clone(), store.clone(), own);
        rules.announce_edits().await?;
        let all = Self {
            store,
            agents,
            traces: Traces::default(),
            rules,
            vaults,
            home: home.clone(),
            access,
            url: url.into(),
            sessionless: Arc::default(),
            slots: Slots::default(),
            servers: Arc::default(),
            resting: Arc::default(),
            mailboxes: Arc::default(),
            owners: TaskTracker::new(),
            closing: CancellationToken::new(),
        };
        tokio::spawn(all.clone().follow(changes));
        tokio::spawn(all.clone().keep_retention());
        Ok(all)
    }

    /// Announces each change of the settings, and judges by it what still waits.
    async fn follow(self, mut changes: watch::Receiver<()>) {
        while self.closing.run_until_cancelled(changes.changed()).await.is_some() {
            let waiting = async {
                self.rules.announce_edits().await?;
                self.store.read(approvals::pending).await
            };
            let waiting = waiting.await.inspect_err(|error| log(error)).unwrap_or_default();
            for session in HashSet::<_>::from_iter(waiting.into_iter().filter_map(|approval| approval.session)) {
                let _ = self.request(&session, Request::Reconsider).await;
            }
        }
    }

    /// Gives the new session's id. Its agent starts behind it.
    pub async fn create(&self, opening: Opening) -> Result<String, Refusal> {
        let Opening { agent, cwd, within, adopt, apart, started_by, holder, servers } = opening;
        let (id, mut cwd) = (random::id(), self.agents.folder(&agent, &cwd, within.as_deref()).await?);
        if apart && adopt.is_some() {
            return Err(Code::Invalid.because("An adopted session stays in its folder. Leave out `worktree`."));
        }
        if let Some(own) = &adopt
            && let Some(ours) = self.store.glance(|db| sessions::continuing(db, own))?
        {
            return Err(Code::Conflict.because(format!("That is session {ours} here already. Go on with it there.")));
        }
        let all = self.clone();
        // A task of its own: a client that hangs up halfway must not leave a session that never starts.
        let creating = self.owners.spawn(async move {
            if all.closing.is_cancelled() {
                return Err(machine::shutting_down());
            }
            let mut worktree = None;
            if apart {
                let added = worktree::add(Path::new(&cwd), &all.home.worktrees_folder(), &id[..8]).await;
                let (added, folder) = added
                    .map_err(|error| Code::Invalid.because(format!("Can't make a worktree of {cwd}: {error:#}.")))?;
                (worktree, cwd) = (Some(added), folder.to_string_lossy().into());
            }
            all.store
                .append(&id, [Fact::SessionCreated { agent, cwd, adopt, worktree, started_by, holder }].into())
                .await?;
            all.servers.lock().extend((!servers.is_empty()).then(|| (id.clone(), servers.into())));
            all.post(&id, Request::Start, false).await?;
            Ok(id)
        });
        creating.await.unwrap_or_else(|_| Err(machine::shutting_down()))
    }

    /// Returns once what the request changed is on disk.
    pub async fn request(&self, session: &str, request: Request) -> Result<(), Refusal> {
        if matches!(request, Request::Prompt(_) | Request::Continue | Request::Start) {
            self.ensure_folder(session).await?;
        }
        self.post(session, request, false).await
    }

    /// A prompt whose id the session has seen before adds nothing.
    pub async fn prompt_once(&self, session: &str, prompt: Prompt) -> Result<(), Refusal> {
        self.ensure_folder(session).await?;
        self.post(session, Request::Prompt(prompt), true).await
    }

    pub async fn answer(&self, approval: String, reply: Reply, by: String) -> Result<(), Refusal> {
        let session = self.store.glance(|db| approvals::session_of(db, &approval))?;
        let session = session.ok_or_else(|| Code::NotFound.because(format!("There is no approval {approval:?}.")))?;
        let Some(session) = session else {
            // A task of its own, so that a client that hangs up can't leave it both answered and pending.
            let answering = self.owners.spawn(self.clone().answer_sessionless(approval, reply, by));
            return answering.await.unwrap_or_else(|_| Err(machine::shutting_down()));
        };
        let has_rules = reply.remember.is_some();
        self.request(&session, Request::Answer { approval, reply, by }).await?;
        if has_rules {
            let _ = self.request(&session, Request::Reconsider).await;
        }
        Ok(())
    }

    /// Stops the session's agent, and starts another, which is told the conversation with the next prompt.
    pub async fn hand_over(&self, session: String, agent: String, by: String) -> Result<(), Refusal> {
        let place = self.place(&session)?;
        if place.agent == agent {
            return Err(Code::Invalid.because(format!("{agent:?} has this session already. Pick another agent.")));
        }
        self.ensure_folder(&session).await?;
        self.agents.check_successor(&agent, &place.cwd).await?;
        let id = session.clone();
        let switch =
            async move |all: Self, by| Ok(all.store.append(&id, [Fact::HandedOver { agent, by }].into()).await?);
        self.at_rest(session.clone(), by.clone(), move |all| switch(all, by)).await?;
        self.request(&session, Request::Start).await
    }

    pub fn place(&self, session: &str) -> Result<sessions::Place, Refusal> {
        self.store.glance(|db| sessions::place(db, session))?.ok_or_else(|| no_such_session(session))
    }

    /// For a session that is known to exist.
    pub fn attachments(&self, session: &str) -> Attachments {
        Attachments(self.home.attachments_folder().join(session))
    }

    /// Cuts the running turns, holds the queues, and waits until every agent is gone.
    pub async fn close(&self) {
        self.closing.cancel();
        self.owners.close();
        self.owners.wait().await;
    }

    async fn post(&self, session: &str, request: Request, may_repeat: bool) -> Result<(), Refusal> {
        if self.closing.is_cancelled() {
            return Err(machine::shutting_down());
        }
        let (reply, replied) = oneshot::channel();
        {
            // Under the lock, so that no owner leaves with mail in its box.
            let mut mailboxes = self.mailboxes.lock();
            if self.resting.lock().contains(session) && !matches!(request, Request::Stop { .. }) {
                return Err(removal::being_removed());
            }
            mailboxes.retain(|_, mailbox| !mailbox.is_closed());
            let mailbox = mailboxes.entry(session.to_owned()).or_insert_with(|| {
                let (mailbox, mail) = mpsc::unbounded_channel();
                self.owners.spawn(self.clone().own(session.to_owned(), mail));
                mailbox
            });
            let _ = mailbox.send(Letter { request, may_repeat, reply });
        }
        replied.await.unwrap_or_else(|_| Err(machine::shutting_down()))
    }

    async fn own(self, id: String, mut mail: mpsc::UnboundedReceiver<Letter>) {
        let wanted = id.clone();
        let refusal = match self.store.read(move |db| sessions::saved(db, &wanted)).await {
            Ok(Some(saved)) => return Owner::new(self, id, saved, mail).run().await,
            Ok(None) => no_such_session(&id),
            Err(error) => error.into(),
        };
        while !self.release(&id, &mail)
            && let Some(letter) = mail.recv().await
        {
            let _ = letter.reply.send(Err(refusal.clone()));
        }
    }

    /// Lets an owner go, unless it has mail.
    fn release(&self, id: &str, mail: &mpsc::UnboundedReceiver<Letter>) -> bool {
        let mut mailboxes = self.mailboxes.lock();
        let done = mail.is_empty();
        if done {
            mailboxes.remove(id);
        }
        done
    }
}

pub fn no_such_session(id: &str) -> Refusal {
    Code::NotFound.because(format!("There is no session {id:?}. `longleash sessions` lists them."))
}
