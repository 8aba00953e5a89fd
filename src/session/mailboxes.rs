//! Delivering requests to the task that owns each session. A sleeping session has no task until a request comes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::jobs::JobRunner;
use super::machine::{Request, shutting_down};
use super::no_such_session;
use super::owner::{Owner, PostedRequest, Services};
use super::recovery::Recovered;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::store::sessions::{self, SessionLocation};

#[derive(Clone)]
pub struct Mailboxes {
    services: Arc<Services>,
    table: Arc<Mutex<Table>>,
    tasks: TaskTracker,
    /// Cancelled when the daemon begins to stop.
    pub closing: CancellationToken,
    /// Cancelled before `closing` if the agents are to outlive this daemon.
    pub detaching: CancellationToken,
}

#[derive(Default)]
struct Table {
    /// The mailbox of each session that has an owner now.
    open: HashMap<String, mpsc::UnboundedSender<PostedRequest>>,
    /// The sessions that refuse requests while they are moved, handed over or removed.
    locked: HashSet<String>,
}

impl Mailboxes {
    pub fn new(services: Services) -> Self {
        Self {
            services: services.into(),
            table: Arc::default(),
            tasks: TaskTracker::new(),
            closing: Default::default(),
            detaching: Default::default(),
        }
    }

    pub fn jobs(&self) -> &Arc<JobRunner> {
        &self.services.jobs
    }

    pub fn awake(&self) -> Vec<String> {
        self.table.lock().open.keys().cloned().collect()
    }

    pub async fn post(&self, session: &str, request: Request, may_repeat: bool) -> Result<(), Refusal> {
        if self.closing.is_cancelled() {
            return Err(shutting_down());
        }
        let (reply, replied) = oneshot::channel();
        {
            // The request is sent under the lock, so that the session's task can't exit without seeing it.
            let mut table = self.table.lock();
            if table.locked.contains(session) && !matches!(request, Request::Stop { .. } | Request::EndSetup(_)) {
                return Err(locked());
            }
            table.open.retain(|_, mailbox| !mailbox.is_closed());
            let mailbox = table.open.entry(session.to_owned()).or_insert_with(|| {
                let (mailbox, mail) = mpsc::unbounded_channel();
                self.tasks.spawn(self.clone().own(session.to_owned(), mail));
                mailbox
            });
            let _ = mailbox.send(PostedRequest { request, may_repeat, reply });
        }
        replied.await.unwrap_or_else(|_| Err(shutting_down()))
    }

    /// Gives an owner to a session that was awake when the last daemon ended.
    pub fn reopen(&self, recovered: Recovered) {
        let ((mailbox, mail), all, id) = (mpsc::unbounded_channel(), self.clone(), recovered.session.clone());
        self.table.lock().open.insert(id.clone(), mailbox);
        let owner = self.owner(id.clone(), recovered.place.clone(), mail);
        self.tasks.spawn(async move { owner.take_over(recovered).await.run(|mail| all.release(&id, mail)).await });
    }

    async fn own(self, id: String, mut mail: mpsc::UnboundedReceiver<PostedRequest>) {
        let wanted = id.clone();
        let refusal = match self.services.store.read(move |db| sessions::saved(db, &wanted)).await {
            Ok(Some(saved)) => {
                let owner = self.owner(id.clone(), saved.place.clone(), mail).wake(saved);
                return owner.run(|mail| self.release(&id, mail)).await;
            }
            Ok(None) => no_such_session(&id),
            Err(error) => error.into(),
        };
        while !self.release(&id, &mail)
            && let Some(posted) = mail.recv().await
        {
            let _ = posted.reply.send(Err(refusal.clone()));
        }
    }

    fn owner(&self, id: String, place: SessionLocation, mail: mpsc::UnboundedReceiver<PostedRequest>) -> Owner {
        Owner::new(self.services.clone(), self.closing.clone(), self.detaching.clone(), id, place, mail)
    }

    /// Removes the session's mailbox, unless a request waits in it.
    fn release(&self, id: &str, mail: &mpsc::UnboundedReceiver<PostedRequest>) -> bool {
        let mut table = self.table.lock();
        mail.is_empty().then(|| table.open.remove(id)).is_some()
    }

    /// Runs `work` in a task of its own, so that neither a client that hangs up nor a shutdown leaves it half done.
    pub async fn run_to_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.tasks.spawn(work).await.unwrap_or_else(|_| Err(shutting_down()))
    }

    /// Stops the session's agent and its jobs, and runs `work` while no request can wake the session.
    pub async fn while_stopped(
        &self,
        session: &str,
        by: String,
        work: impl Future<Output = Result<(), Refusal>> + Send + 'static,
    ) -> Result<(), Refusal> {
        let (all, session) = (self.clone(), session.to_owned());
        if !self.table.lock().locked.insert(session.clone()) {
            return Err(locked());
        }
        let working = self.run_to_end(async move {
            let outcome = async {
                // A setup that passes starts the agent, and a turn that ends may start a check. So jobs stop twice.
                all.jobs().stop_all(&session).await;
                all.post(&session, Request::Stop { by }, false).await?;
                let mailbox = all.table.lock().open.get(&session).cloned();
                if let Some(mailbox) = mailbox {
                    mailbox.closed().await;
                }
                all.jobs().stop_all(&session).await;
                work.await
            };
            let outcome = outcome.await;
            all.table.lock().locked.remove(&session);
            outcome
        });
        working.await
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.jobs().closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

fn locked() -> Refusal {
    Code::Unavailable
        .because(phrase!(session_locked, "This session is being moved, handed over or removed. Try again in a moment."))
}
