//! Deciding which hosts a fence's proxy may reach. The proxy runs in a host process, and asks through a socket.
//!
//! The first connection to a host in a turn or a job becomes an approval, which the policy or a person answers. The
//! connections that come meanwhile wait for the same answer, and later ones find it in the audit.

mod asking;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Map;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::watch;

use super::Sessions;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::word;
use crate::config::Action;
use crate::fence::{HostAnswer, HostQuestion, address_of, is_private};
use crate::model::event::{BlockedKind, by};
use crate::model::update::ToolCall;
use crate::model::verdict::{FenceConnection, Verdict, Why};
use crate::platform::{self, Socket};
use crate::policy::{Context, hosts};
use crate::store::audit::AuditOutcome;
use crate::store::connections::{self, Settlement};
use crate::store::{MustSurvive, leashes, rules};

const QUESTION_BYTES: u64 = 16 << 10;
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// Whether the connections may be made, or what to tell their clients.
type Ruling = Result<(), String>;

/// Each connection that waits for an approval holds a receiver. If this is dropped with no ruling, they are judged again.
type Waiting = watch::Sender<Option<Ruling>>;

struct Reaching {
    sessions: Sessions,
    daemon_port: Option<u16>,
    /// The pending approvals, by session and call id.
    pending: Mutex<HashMap<(String, String), Waiting>>,
}

/// The connections that one approval stands for.
#[derive(Clone)]
struct Case {
    session: String,
    connection: FenceConnection,
    verdict: Verdict,
}

impl Sessions {
    /// Answers the fences' proxies until the daemon stops. `url` is the daemon's own address.
    pub(super) fn answer_proxies(&self, socket: &Path, url: &str) -> io::Result<()> {
        let listener = platform::listen(socket)?;
        let daemon_port = url::Url::parse(url).ok().and_then(|url| url.port_or_known_default());
        let reaching = Arc::new(Reaching { sessions: self.clone(), daemon_port, pending: Mutex::default() });
        let closing = self.mailboxes.closing.clone();
        tokio::spawn(closing.clone().run_until_cancelled_owned(async move {
            loop {
                match listener.accept().await {
                    Ok((socket, _)) => {
                        tokio::spawn(closing.clone().run_until_cancelled_owned(reaching.clone().serve(socket)));
                    }
                    Err(_) => tokio::time::sleep(ACCEPT_AGAIN_AFTER).await,
                }
            }
        }));
        Ok(())
    }
}

impl Reaching {
    /// A proxy that gets no answer asks again.
    async fn serve(self: Arc<Self>, mut socket: Socket) -> io::Result<()> {
        let (reader, mut writer) = socket.split();
        let (mut reader, mut line) = (BufReader::new(reader.take(QUESTION_BYTES)), String::new());
        reader.read_line(&mut line).await?;
        let question = serde_json::from_str(&line)?;
        let answer = tokio::select! {
            answer = self.answer(&question) => answer,
            _ = reader.read_u8() => return Ok(()),
        };
        writer.write_all(&serde_json::to_vec(&answer.unwrap_or_else(|refusal| Err(refusal.message.into())))?).await
    }

    async fn answer(self: &Arc<Self>, question: &HostQuestion) -> Result<HostAnswer, Refusal> {
        loop {
            let judged = question.hosts.iter().map(|host| {
                let connection = FenceConnection { host: host.clone(), port: question.port, job: question.job.clone() };
                self.judge(&question.session, connection)
            });
            let cases = judged.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
            let Some(case) = cases.min_by_key(|case| case.verdict.action) else {
                return self.refuse_private(question).await.map(Err);
            };
            let mut waiting = {
                let mut pending = self.pending.lock();
                match pending.get(&case.key()) {
                    Some(ruling) => ruling.subscribe(),
                    None => {
                        if let Some(ruling) = self.earlier_ruling(&case)? {
                            return Ok(ruling.map(|()| case.connection.host));
                        }
                        let (ruling, waiting) = watch::channel(None);
                        pending.insert(case.key(), ruling.clone());
                        tokio::spawn(self.clone().ask(case.clone(), ruling));
                        waiting
                    }
                }
            };
            if let Some(ruling) = waiting.wait_for(Option::is_some).await.ok().and_then(|ruling| ruling.clone()) {
                return Ok(ruling.map(|()| case.connection.host));
            }
        }
    }

    /// There is no case for a private address that no rule names, nor ever for the daemon's own port.
    fn judge(&self, session: &str, connection: FenceConnection) -> Result<Option<Case>, Refusal> {
        let Sessions { agents, folders, store, .. } = &self.sessions;
        let is_local = address_of(&connection.host).is_some_and(|it| it.is_loopback() || it.is_unspecified());
        if is_local && self.daemon_port == Some(connection.port) {
            return Ok(None);
        }
        let (place, own) = (folders.place(session)?, self.sessions.rules.own_files());
        let more = store.read_inline(|db| rules::of_session(db, session))?;
        let context = Context::new(&place.agent, place.cwd.as_ref(), place.project().as_ref(), &own);
        Ok(hosts::judge(&connection.host, &agents.config.current().policy, &more, &context).map(|verdict| {
            let verdict = Verdict { connection: Some(connection.clone().into()), ..verdict };
            Case { session: session.into(), connection, verdict }
        }))
    }

    /// The answer that was given in this turn or job, unless the rules have said otherwise since.
    fn earlier_ruling(&self, case: &Case) -> Result<Option<Ruling>, Refusal> {
        let is_agents = case.connection.job.is_none();
        let latest = |db: &_| connections::latest(db, &case.session, &case.call_id(), is_agents);
        let still_holds = |Settlement { outcome, verdict, .. }: &Settlement| {
            verdict.action == case.verdict.action
                || word(outcome) == word(case.verdict.action)
                || verdict.code == Why::PlanMode
                || verdict.code == Why::DontAsk && case.verdict.action == Action::Ask
        };
        let earlier = self.sessions.store.read_inline(latest)?.filter(still_holds);
        // The daemon cancels when it restarts or the inbox is full, and a turn's cancel is not meant for a job.
        let is_void = |it: &Settlement| {
            it.outcome == AuditOutcome::Cancelled && (!is_agents || it.by.as_deref() == Some(by::DAEMON))
        };
        Ok(earlier.filter(|it| !is_void(it)).and_then(|it| case.ruling(&it)))
    }

    async fn refuse_private(
        &self,
        HostQuestion { session, hosts, port, .. }: &HostQuestion,
    ) -> Result<String, Refusal> {
        let host = hosts.first().ok_or_else(|| Code::Invalid.for_agent("The question names no host."))?;
        if address_of(host).is_some_and(|address| address.is_loopback()) {
            self.log_blocked(session, BlockedKind::Port, port.to_string()).await;
            return Ok(format!(
                "Port {port} of the user's computer is outside the fence. The user can open it, by adding it to the \
                 project's `ports`."
            ));
        }
        self.log_blocked(session, BlockedKind::Address, host.clone()).await;
        Ok(format!(
            "{host} is a private address, which needs a rule that names it. The user can add one with \
             `longleash policy add allow --host '{host}'`."
        ))
    }

    /// The refusal stands even if this can't be stored.
    async fn log_blocked(&self, session: &str, kind: BlockedKind, subject: String) {
        let session = session.to_owned();
        let log = move |batch: &mut _| leashes::log_blocked(batch, &session, kind, subject);
        let _ = self.sessions.store.write(MustSurvive::Kill, log).await;
    }
}

impl Case {
    fn key(&self) -> (String, String) {
        (self.session.clone(), self.call_id())
    }

    /// An install uses all of a registry's hosts, so one question covers those for which there is no rule.
    fn hosts(&self) -> &str {
        let asks_by_default = (self.verdict.action, self.verdict.code) == (Action::Ask, Why::Default);
        hosts::registry_of(&self.connection.host).filter(|_| asks_by_default).unwrap_or(&self.connection.host)
    }

    fn call_id(&self) -> String {
        let job = self.connection.job.as_ref().map(|job| format!(" for {job}")).unwrap_or_default();
        format!("connect to {}{job}", self.hosts())
    }

    /// The connection as the inbox and the audit show it.
    fn call(&self) -> ToolCall {
        let FenceConnection { host, port, .. } = &self.connection;
        let first = if [80, 443].contains(port) { host.clone() } else { format!("{host}:{port}") };
        let others = self.hosts().split(' ').filter(|other| other != host);
        let title = others.fold(first, |title, other| format!("{title}, {other}"));
        let fields = [("toolCallId", self.call_id()), ("kind", "fetch".into()), ("title", title)];
        ToolCall(Map::from_iter(fields.map(|(name, value)| (name.into(), value.into()))))
    }

    fn blocked_kind(&self) -> BlockedKind {
        if address_of(&self.connection.host).is_some_and(is_private) { BlockedKind::Address } else { BlockedKind::Host }
    }

    /// `None` while the approval is pending.
    fn ruling(&self, Settlement { outcome, by, reason, verdict }: &Settlement) -> Option<Ruling> {
        let cause = match (outcome, reason) {
            (AuditOutcome::Pending, _) => return None,
            (AuditOutcome::Allow, _) => return Some(Ok(())),
            (AuditOutcome::Deny, _) if by.as_deref() == Some(by::POLICY) => verdict.message.clone(),
            (AuditOutcome::Deny, Some(reason)) => format!("The user denied it, and said: {reason}"),
            (AuditOutcome::Deny, None) => "The user denied it.".into(),
            _ => "The request for the user's approval was withdrawn.".into(),
        };
        let host = &self.connection.host;
        Some(Err(format!("The fence blocks {host}. {cause}\nIf it is needed, ask the user to allow it with a rule.")))
    }
}
