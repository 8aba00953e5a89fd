//! `longleash host`: the process that holds one run, and serves whichever daemon attached last.

use std::collections::HashMap;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures_util::StreamExt;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::Hosts;
use super::backlog::Backlog;
use super::wire::{self, Frame, Greeting, Order};
use crate::agent::terminal::DeskCommand;
use crate::agent::{Run, RunCommand, RunReport};
use crate::base::limits::HOST_BACKLOG_BYTES;
use crate::platform::{self, ProcessIdentity, Socket, SocketListener, SocketReader, SocketWriter};
use crate::process::{Ledger, Trace};
use crate::rpc::lines::LineReader;

/// How often a host looks whether its socket has been deleted, with a daemon attached and without one.
const CHECK_ATTACHED_EVERY: Duration = Duration::from_mins(1);
const CHECK_DETACHED_EVERY: Duration = Duration::from_secs(2);
/// How long a terminal's shell is kept waiting for the daemon to store the last report. After that it is left in a file.
const HAND_IN_WITHIN: Duration = Duration::from_secs(2);
/// How long a terminal waits for each command that its daemon may have sent before it left.
const HEAR_OUT_WITHIN: Duration = Duration::from_millis(200);

struct Connection {
    lines: LineReader<SocketReader>,
    writer: SocketWriter,
    /// The process at its other end.
    pid: u32,
}

struct Host {
    socket: PathBuf,
    run: Run,
    trace: Trace,
    backlog: Backlog,
    /// The number of the last command that was carried out.
    heard: u64,
    /// The agent's unanswered questions, by the id of their request.
    questions: HashMap<Value, RunReport>,
    daemon: Option<Connection>,
    announcer: Arc<Announcer>,
    /// How long the agent may run with no daemon. `None` in a terminal.
    patience: Option<Duration>,
    /// When the last daemon left.
    detached_at: Instant,
    next_check: Instant,
    is_ending: bool,
    has_exited: bool,
    /// Those who asked for the end, and wait for their connection to close.
    mourners: Vec<Connection>,
}

/// `socket` is the path of the listening socket that this process has as its stdin.
pub async fn serve(socket: PathBuf) -> Result<()> {
    let listener = platform::inherited_listener().context("Only the daemon starts a host")?;
    let signalled = platform::shutdown_signal()?;
    // The daemon connects before it starts the host, so this connection is waiting even if that daemon is gone.
    let (greeting, daemon) = greet(listener.accept().await?.0).await.context("The daemon didn't say what to run")?;
    let (leaders, spawned) = mpsc::unbounded_channel();
    let announcer = Arc::new(Announcer { leaders, daemon: daemon.pid.into() });
    let (trace, run, patience) = match greeting {
        Greeting::Start { mut spec, patience } => {
            spec.ledger = announcer.clone();
            (spec.trace.clone(), Run::start(*spec), patience)
        }
        Greeting::StartJob { spec, patience } => (Trace::default(), Run::start_job(*spec, announcer.clone()), patience),
        _ => bail!("The daemon didn't say what to run."),
    };
    let host = Host { trace, daemon: Some(daemon), patience: Some(patience), ..Host::new(socket, run, announcer) };
    // As a task it shares the driver's thread, so no message has to wake a second thread.
    tokio::spawn(host.serve(listener, spawned, signalled)).await?
}

/// Serves a run in this process's terminal. It returns when the run has ended, or when no daemon can follow it any more.
pub async fn serve_terminal(hosts: &Hosts, id: &str, listener: SocketListener, run: Run) -> Result<()> {
    let (leaders, spawned) = mpsc::unbounded_channel();
    let host = Host::new(hosts.socket(id), run, Arc::new(Announcer { leaders, daemon: 0.into() }));
    host.serve(listener, spawned, std::future::pending()).await
}

impl Host {
    fn new(socket: PathBuf, run: Run, announcer: Arc<Announcer>) -> Self {
        Self {
            socket,
            run,
            trace: Trace::default(),
            backlog: Backlog::default(),
            heard: 0,
            questions: HashMap::new(),
            daemon: None,
            announcer,
            patience: None,
            detached_at: Instant::now(),
            next_check: Instant::now() + CHECK_ATTACHED_EVERY,
            is_ending: false,
            has_exited: false,
            mourners: Vec::new(),
        }
    }

    /// A run in a terminal is the user's: it never waits for a daemon, and only a stop of its session ends it.
    fn is_in_terminal(&self) -> bool {
        self.patience.is_none()
    }

    async fn serve(
        mut self,
        listener: SocketListener,
        mut spawned: mpsc::UnboundedReceiver<ProcessIdentity>,
        signalled: impl Future<Output = ()>,
    ) -> Result<()> {
        let (greeter, mut greeted) = mpsc::unbounded_channel();
        let mut signalled = pin!(signalled);
        while !self.has_exited || self.daemon.is_some() && !self.backlog.kept().is_empty() {
            if self.is_ending && self.is_in_terminal() {
                self.hear_out().await?;
                self.backlog = Backlog::default();
                break;
            }
            // While no report is taken, the agent's pipe fills up and makes it wait.
            let has_room = match self.daemon {
                _ if self.is_in_terminal() => true,
                Some(_) => self.backlog.unsent().is_empty(),
                None => self.is_ending || self.backlog.kept().len() < HOST_BACKLOG_BYTES,
            };
            let (lines, writer) = self.daemon.as_mut().map(|it| (&mut it.lines, &mut it.writer)).unzip();
            let unsent = self.backlog.unsent();
            tokio::select! {
                biased;
                Some(line) = async { Some(lines?.next().await) } => match line {
                    Some(Ok(line)) => self.obey(&line)?,
                    _ => self.detach(),
                },
                Some(written) = async { Some(writer?.write(unsent).await) }, if !unsent.is_empty() => match written {
                    Ok(length) => self.backlog.mark_sent(length),
                    Err(_) => {
                        self.hear_out().await?;
                        self.detach();
                    }
                },
                Some((greeting, connection)) = greeted.recv() => self.welcome(greeting, connection)?,
                Ok((socket, _)) = listener.accept() => {
                    let greeter = greeter.clone();
                    tokio::spawn(async move { greeter.send(greet(socket).await?).ok() });
                }
                () = &mut signalled, if !self.is_ending => self.end(),
                () = sleep_until(self.next_check) => self.check(),
                Some(agent) = spawned.recv() => self.keep(None, Some(agent))?,
                reports = self.run.reports.recv(), if has_room && !self.has_exited => {
                    let reports = reports.unwrap_or_else(|| vec![super::lost_track()]);
                    reports.into_iter().try_for_each(|report| self.report(report))?;
                }
            }
        }
        if !self.backlog.kept().is_empty() && self.socket.exists() {
            crate::config::write_private(&super::remains_beside(&self.socket), self.backlog.kept())?;
        }
        Ok(std::fs::remove_file(&self.socket)?)
    }

    /// A terminal that was suspended may find its daemon gone before it has read that its session was stopped.
    async fn hear_out(&mut self) -> Result<()> {
        while self.is_in_terminal() {
            let Some(daemon) = self.daemon.as_mut() else { break };
            let next = timeout(HEAR_OUT_WITHIN, daemon.lines.next()).await;
            let Ok(Some(Ok(line))) = next else { break };
            self.obey(&line)?;
        }
        Ok(())
    }

    fn welcome(&mut self, greeting: Greeting, mut connection: Connection) -> Result<()> {
        match greeting {
            Greeting::Attach { handled, commanded }
                if commanded >= self.heard && self.backlog.resume_after(handled) =>
            {
                self.announcer.daemon.store(connection.pid, Ordering::Relaxed);
                self.daemon = Some(connection);
            }
            // This daemon's database is older than the run, so it could neither follow the agent nor command it.
            Greeting::Attach { .. } => self.end(),
            Greeting::End => {
                self.mourners.push(connection);
                self.end();
            }
            Greeting::Trace => {
                let line = wire::line(&self.trace.lines())?;
                tokio::spawn(async move { connection.writer.write_all(&line).await });
            }
            Greeting::Start { .. } | Greeting::StartJob { .. } => {}
        }
        Ok(())
    }

    fn obey(&mut self, line: &[u8]) -> Result<()> {
        match serde_json::from_slice::<Order<&RawValue>>(line) {
            Ok(Order::Handled(number)) => self.backlog.drop_through(number),
            Ok(Order::Command { number, command }) if number > self.heard => {
                self.heard = number;
                serde_json::from_str(command.get()).map_or(Ok(()), |command| self.command(command))?;
            }
            Ok(Order::Command { .. }) | Err(_) => {}
        }
        Ok(())
    }

    fn command(&mut self, command: RunCommand) -> Result<()> {
        if let RunCommand::Respond { request, result } = &command {
            let question = self.questions.remove(request);
            // What the user typed was lost with the last daemon, which may not store it.
            if result.is_null() {
                return question.map_or(Ok(()), |question| self.report(question));
            }
        }
        self.run.send(command);
        Ok(())
    }

    fn report(&mut self, report: RunReport) -> Result<()> {
        match &report {
            RunReport::Questioned { request, .. } => drop(self.questions.insert(request.clone(), report.clone())),
            RunReport::Exited { .. } => {
                self.has_exited = true;
                if self.is_in_terminal() {
                    self.next_check = Instant::now() + HAND_IN_WITHIN;
                }
            }
            _ => {}
        }
        self.keep(Some(report), None)
    }

    fn keep(&mut self, report: Option<RunReport>, spawned: Option<ProcessIdentity>) -> Result<()> {
        let trace = matches!(report, Some(RunReport::Exited { .. })).then(|| self.trace.lines());
        let frame = Frame { number: self.backlog.last_number() + 1, heard: self.heard, report, spawned, trace };
        self.backlog.push(&wire::line(&frame)?);
        Ok(())
    }

    fn detach(&mut self) {
        (self.daemon, self.detached_at) = (None, Instant::now());
        if self.is_in_terminal() {
            self.run.send(RunCommand::Desk(DeskCommand::Detached));
        }
        self.check();
    }

    fn check(&mut self) {
        let is_deleted = !self.socket.exists();
        if is_deleted || self.daemon.is_none() && self.patience.is_some_and(|it| self.detached_at.elapsed() >= it) {
            self.end();
        }
        // A daemon whose home is gone may never store the last report.
        let is_in_terminal = self.is_in_terminal();
        self.daemon.take_if(|_| (is_deleted || is_in_terminal) && self.has_exited);
        self.next_check =
            Instant::now() + if self.daemon.is_some() { CHECK_ATTACHED_EVERY } else { CHECK_DETACHED_EVERY };
    }

    fn end(&mut self) {
        self.is_ending = true;
        if !self.is_in_terminal() {
            self.run.send(RunCommand::Stop);
        }
    }
}

async fn greet(socket: Socket) -> Option<(Greeting, Connection)> {
    let pid = socket.peer_cred().ok().and_then(|peer| peer.pid()).unwrap_or_default().cast_unsigned();
    let (reader, writer) = socket.into_split();
    let mut lines = LineReader::new(reader, usize::MAX);
    let greeting = serde_json::from_slice(&lines.next().await?.ok()?).ok()?;
    Some((greeting, Connection { lines, writer, pid }))
}

/// A host has no database, so it tells its daemon which process to put on record.
struct Announcer {
    leaders: mpsc::UnboundedSender<ProcessIdentity>,
    /// The process id of the daemon that attached last.
    daemon: AtomicU32,
}

#[async_trait]
impl Ledger for Announcer {
    async fn remember(&self, _: &str, leader: Option<ProcessIdentity>) -> Result<()> {
        Ok(leader.map_or(Ok(()), |leader| self.leaders.send(leader))?)
    }

    async fn forget(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn keeper(&self) -> u32 {
        self.daemon.load(Ordering::Relaxed)
    }
}
