//! Sessions, as every face sees them. Requests go in through [`Sessions`], and their results are read from the store.
//!
//! `machine/` holds the rules of a session's life, and does no I/O. `owner` is the task that feeds it and carries out
//! its effects, and `mailboxes` delivers requests to that task.

mod adoption;
pub mod agents;
mod announced;
pub mod answering;
mod branch;
mod checkpoints;
mod comparing;
mod creation;
mod delegating;
mod editor_servers;
mod exchange;
pub mod fencing;
mod files;
mod folders;
mod forking;
mod history;
pub mod inbox;
pub mod jobs;
pub mod leash;
mod machine;
mod mailboxes;
mod options;
mod owner;
pub mod projects;
mod pull_requests;
mod reaching;
mod recent_creations;
mod recovery;
mod removal;
mod resuming;
mod retention;
pub mod review;
mod rewinding;
pub mod rules;
mod runs;
mod schedule;
mod sessionless;
pub mod shipping;
mod slots;
pub mod terminals;
mod tool_rules;
mod traces;
mod undoing;
pub mod widget;
mod worktree_move;

use std::sync::Arc;

pub use adoption::Adoption;
use agents::Agents;
pub use comparing::{ComparisonSetup, Keep, NewAttempt};
pub use creation::SessionSetup;
pub use delegating::WorktreeCopy;
pub use files::{ViewConsent, ViewedFile};
pub use folders::FolderState;
use folders::SessionFolders;
pub use forking::ForkSetup;
use inbox::{PendingApproval, Reply};
use jobs::{JobRunner, Jobs};
pub use machine::{QueueEdit, Request};
use mailboxes::Mailboxes;
use options::AgentOptions;
use owner::Services;
pub use pull_requests::{Feedback, PullRequestDetails, PullRequests};
use removal::Removal;
pub use removal::{WorktreeChoice, WorktreeRemoval};
pub use resuming::RESUME_TEXT;
pub use rewinding::{PromptEdit, RewindPreview, Rewound};
use rules::Rules;
use runs::Runs;
pub use schedule::delayed_until;
use sessionless::SessionlessInbox;
use tokio::sync::watch;
pub use undoing::{UndoScope, UndoSelection};
pub use worktree_move::{MovePreview, WorktreeMove};

use crate::access::{Access, Caller};
use crate::agent::SessionServers;
use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::shell_line;
use crate::config::Home;
use crate::model::event::{Fact, Leash, Prompt};
use crate::store::{self, Store, approvals, sessions};
use crate::workspace::CheckpointRepos;

#[derive(Clone)]
pub struct Sessions {
    pub agents: Agents,
    pub options: AgentOptions,
    pub rules: Rules,
    pub runs: Arc<Runs>,
    pub folders: SessionFolders,
    pub removal: Removal,
    pub jobs: Jobs,
    pub pull_requests: PullRequests,
    store: Store,
    mailboxes: Mailboxes,
    sessionless: SessionlessInbox,
    attempts: shipping::Attempts,
    recent_creations: recent_creations::RecentCreations,
    /// Held while a conversation is being adopted.
    adopting: Arc<tokio::sync::Mutex<()>>,
    /// Held while a resume is being decided and sent.
    resuming: Arc<tokio::sync::Mutex<()>>,
    /// Held while a comparison is being started or ended.
    comparing: Arc<tokio::sync::Mutex<()>>,
    /// Held while a fence is being widened.
    widening: Arc<tokio::sync::Mutex<()>>,
}

impl Sessions {
    /// `url` is the daemon's loopback address, at which agents reach the gateway.
    pub async fn open(
        store: Store,
        agents: Agents,
        access: Arc<Access>,
        url: &str,
        home: &Home,
    ) -> store::Result<Self> {
        let changes = agents.config.changed.subscribe();
        let own_files = home.own_files(&agents.launcher.own_program);
        let repos = Arc::new(CheckpointRepos::new(home, own_files.clone()));
        let rules = Rules::new(agents.config.clone(), store.clone(), own_files);
        rules.announce_edits().await?;
        let runs = Arc::new(Runs::new(store.clone(), agents.clone(), access, url, home));
        let (config, launcher) = (agents.config.clone(), agents.launcher.clone());
        let jobs = JobRunner::new(store.clone(), config, repos.clone(), launcher, runs.hosts.clone());
        let services =
            Services { store: store.clone(), repos: repos.clone(), rules: rules.clone(), runs: runs.clone(), jobs };
        let unfinished = store.read_inline(store::jobs::unfinished)?;
        let recovered = recovery::recover(&services, &unfinished).await?;
        let mailboxes = Mailboxes::new(services);
        recovered.into_iter().for_each(|session| mailboxes.reopen(session));
        let worktrees = home.worktrees_folder();
        let folders = SessionFolders { store: store.clone(), repos, mailboxes: mailboxes.clone(), worktrees };
        let jobs = Jobs::open(folders.clone(), unfinished).await;
        let attempts = shipping::Attempts::default();
        let removal = Removal { folders: folders.clone(), runs: runs.clone(), attempts: attempts.clone() };
        tokio::spawn(retention::sweep_hourly(removal.clone(), agents.config.clone()));
        let pull_requests = PullRequests::new(folders.clone());
        let sessionless = SessionlessInbox::new(store.clone());
        let sessions = Self {
            recent_creations: Default::default(),
            options: AgentOptions::new(agents.clone(), store.clone()),
            agents,
            rules,
            runs,
            folders,
            removal,
            jobs,
            pull_requests,
            store,
            mailboxes,
            sessionless,
            attempts,
            adopting: Arc::default(),
            resuming: Arc::default(),
            comparing: Arc::default(),
            widening: Arc::default(),
        };
        sessions.settle_shipments()?;
        if let Err(error) = sessions.answer_proxies(&home.proxy_socket(), url) {
            log(format_args!(
                "Can't listen at {}, so a long leash reaches only its model: {error}",
                home.proxy_socket().display()
            ));
        }
        tokio::spawn(schedule::release_when_due(sessions.folders.clone()));
        // The rules may have changed while no daemon ran. The answer also comes only once a lost turn is closed.
        sessions.reconsider().await;
        tokio::spawn(sessions.clone().recover_comparisons());
        tokio::spawn(sessions.clone().follow_settings(changes));
        Ok(sessions)
    }

    /// Announces each change of the settings, and has the pending approvals judged again by the new rules.
    async fn follow_settings(self, mut changes: watch::Receiver<()>) {
        while self.mailboxes.closing.run_until_cancelled(changes.changed()).await.is_some() {
            if let Err(error) = self.rules.announce_edits().await {
                log(error);
            }
            self.reconsider().await;
        }
    }

    /// A request that is being judged is not in the store yet, so every awake session is told.
    pub async fn reconsider(&self) {
        let awake = self.mailboxes.awake();
        futures_util::future::join_all(awake.iter().map(|id| self.request(id, Request::Reconsider))).await;
    }

    /// Returns once everything that the request changed is stored.
    pub async fn request(&self, session: &str, request: Request) -> Result<(), Refusal> {
        let sends_now = matches!(request, Request::EditQueue(QueueEdit::Change { not_before: Some(None), .. }));
        if sends_now || request.prompt().is_some() || matches!(request, Request::Continue | Request::Start) {
            self.folders.ensure(session).await?;
        }
        if matches!(request, Request::Stop { .. }) {
            self.mailboxes.jobs().stop_all(session).await;
        }
        self.mailboxes.post(session, request, false).await
    }

    /// Sends a prompt, unless the session has had one with the same id. A client can therefore retry safely.
    pub async fn prompt_once(&self, session: &str, prompt: Prompt) -> Result<(), Refusal> {
        self.request_once(session, Request::Prompt(prompt)).await
    }

    /// As [`Self::prompt_once`], for any request that has a prompt.
    pub async fn request_once(&self, session: &str, request: Request) -> Result<(), Refusal> {
        self.folders.ensure(session).await?;
        self.mailboxes.post(session, request, true).await
    }

    pub async fn answer(&self, approval: String, reply: Reply, by: String) -> Result<(), Refusal> {
        let session = self.store.read_inline(|db| approvals::session_of(db, &approval))?;
        let Some(session) = session.ok_or_else(|| no_such_approval(&approval))? else {
            return self.mailboxes.run_to_end(self.sessionless.clone().answer(approval, reply, by)).await;
        };
        let adds_rules = reply.remember.is_some();
        self.request(&session, Request::Answer { approval, reply, by }).await?;
        if adds_rules {
            let _ = self.request(&session, Request::Reconsider).await;
        }
        Ok(())
    }

    /// Puts a question of the gateway's into the inbox. The call may have come from outside any session.
    pub async fn ask_at_gate(&self, session: Option<&str>, permission: PendingApproval) -> Result<(), Refusal> {
        match session {
            Some(session) => self.request(session, Request::AskAtGate(permission.into())).await,
            None => self.sessionless.add(permission).await,
        }
    }

    /// Takes a question of the gateway's back, because its caller has given up.
    pub async fn withdraw(&self, session: Option<&str>, approval: String) -> Result<(), Refusal> {
        match session {
            Some(session) => self.request(session, Request::Withdraw { approval }).await,
            None => self.sessionless.withdraw(&approval).await,
        }
    }

    /// Sets the MCP servers that an editor wants the session's agent to have.
    pub async fn set_editor_servers(
        &self,
        session: &str,
        servers: SessionServers,
        is_repeated: bool,
    ) -> Result<(), Refusal> {
        self.folders.place(session)?;
        if is_repeated {
            self.runs.editor_servers.recall(session, &servers);
        }
        let needs_restart = self.runs.editor_servers.set(session, servers);
        if needs_restart { self.request(session, Request::ServersChanged).await } else { Ok(()) }
    }

    /// Stops the session's agent and starts another, which is told the conversation so far with the next prompt.
    pub async fn hand_over(&self, session: String, agent: String, by: String) -> Result<(), Refusal> {
        let place = self.folders.place(&session)?;
        if place.agent == agent {
            return Err(Code::Invalid.because(phrase!(
                same_agent,
                "{agent:?} has this session already. Pick another agent.",
                agent
            )));
        }
        self.folders.ensure(&session).await?;
        self.agents.check_successor(&agent, &place.cwd).await?;
        if place.leash == Leash::Long {
            self.check_fence(&agent).await?;
        }
        self.log_while_stopped(&session, Fact::HandedOver { agent, by: by.clone() }, by).await?;
        self.request(&session, Request::Start).await
    }

    /// Stops the session's agent. Returns the shell line that resumes the conversation in the agent's own terminal.
    pub async fn hand_back(&self, session: String, by: String) -> Result<Option<String>, Refusal> {
        terminals::refuse_long_leash(&session, self.folders.place(&session)?.leash)?;
        self.log_while_stopped(&session, Fact::Released { by: by.clone() }, by).await?;
        let saved = self.store.read(move |db| sessions::saved(db, &session)).await?;
        Ok(saved.and_then(|saved| {
            let (template, id) = (self.agents.settings(&saved.place.agent)?.resume?, saved.agent_session?);
            let words: Vec<_> = template.iter().map(|word| word.replace("{session}", &id)).collect();
            Some(format!(
                "{} && {}",
                shell_line(["cd", &saved.place.cwd]),
                shell_line(words.iter().map(String::as_str))
            ))
        }))
    }

    /// A widget's token reaches only the sessions that it started. To it, the others look as if they didn't exist.
    pub fn check_holder(&self, caller: &Caller, session: &str) -> Result<(), Refusal> {
        match caller.holder() {
            Some(holder) if !self.store.read_inline(|db| sessions::is_held_by(db, session, holder))? => {
                Err(no_such_session(session))
            }
            _ => Ok(()),
        }
    }

    /// Cuts the running turns short, holds the queues, and waits until every agent has ended.
    pub async fn close(&self) {
        self.mailboxes.close().await;
    }

    /// Lets go of the agents, which go on working until the next daemon attaches to them.
    pub async fn detach(&self) {
        self.mailboxes.detaching.cancel();
        self.mailboxes.close().await;
    }
}

pub fn no_such_session(id: &str) -> Refusal {
    Code::NotFound.because(phrase!(no_such_session, "There is no session {id:?}. `longleash sessions` lists them.", id))
}

fn no_such_approval(id: &str) -> Refusal {
    Code::NotFound.because(phrase!(no_such_approval, "There is no approval {id:?}.", id))
}
