//! The interactive view of a session, for `run` and `attach`. Leaving it cancels nothing.

mod commands;

use std::time::Duration;

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::{DefaultEditor, ExternalPrinter};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::render::Renderer;
use super::resume;
use crate::base::text::{printable, uncoloured};
use crate::config::Action;
use crate::faces::cli::approvals::answer;
use crate::faces::cli::approvals::card::card;
use crate::faces::cli::output::{self, DIM, RED, short};
use crate::faces::client::Client;
use crate::faces::http::choices::AgentList;
use crate::faces::http::events::Transcript;
use crate::model::event::{Event, Fact, PermissionOption};
use crate::model::question::Question;
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::platform;
use crate::store::sessions::{Attention, AttentionReason, Session};

/// How long streamed text without a line end is buffered before it is printed anyway.
const PAUSE: Duration = Duration::from_secs(2);

struct ShownApproval {
    id: String,
    call: ToolCall,
    options: Vec<PermissionOption>,
    verdict: Verdict,
    form: Option<Question>,
    shown_at: Option<Instant>,
}

struct Conversation<'a> {
    client: &'a Client,
    session: Session,
    renderer: Renderer,
    /// The approvals and questions that wait. Only the first is shown, and `y` answers that one.
    pending: Vec<ShownApproval>,
    /// Prints above the line being typed. `None` if there is no terminal.
    printer: Option<Box<dyn ExternalPrinter>>,
}

pub async fn join(client: &Client, session: Session) -> Result<()> {
    // What the user types while the daemon restarts is sent once it is back.
    let client = &client.persistent().await;
    // A failure is shown with the transcript, along with what to do about it.
    let _ = super::jobs::await_setup(client, &session).await;
    let transcript: Transcript = client.get(&format!("/v1/sessions/{}/transcript", session.id)).await?;
    // The session is read again, as its turn may have ended before the transcript was read.
    let session: Session = client.get(&format!("/v1/sessions/{}", session.id)).await?;
    let pending = client.approvals().await?;
    let mut events = client.follow(&session.id, transcript.seq);
    let (id, agent) = (session.id.clone(), session.agent.clone());
    let mut it = Conversation { client, session, renderer: Renderer::default(), pending: Vec::new(), printer: None };

    it.hint(&format!("{agent} in {}, session {}. /help lists the commands.", it.session.cwd, short(&id)))?;
    let agents = client.get::<AgentList>("/v1/agents").await?.agents;
    for listed in agents.into_iter().filter(|listed| listed.id == agent) {
        listed.caveat.into_iter().chain(listed.hint).try_for_each(|words| it.hint(&words))?;
    }
    for event in transcript.events.iter().filter_map(|event| serde_json::from_str::<Event>(event.get()).ok()) {
        let lines = it.renderer.show(&event.fact, platform::terminal_width());
        it.print(&lines)?;
    }
    it.offer_resume(it.session.attention)?;
    if it.session.setup.is_none() && it.session.queue.iter().any(|prompt| prompt.held) {
        it.show(Fact::QueueHeld)?;
    }
    for approval in pending.into_iter().filter(|approval| approval.session.as_ref() == Some(&id)) {
        it.show(Fact::ApprovalRequested {
            approval_id: approval.id,
            tool_call: approval.tool_call,
            options: approval.options,
            verdict: approval.verdict,
            question: approval.question,
        })?;
    }

    let (typed, mut lines) = mpsc::unbounded_channel();
    it.printer = output::is_interactive().then(|| read_lines(typed)).transpose()?;
    let mut is_disconnected = false;
    loop {
        tokio::select! {
            event = events.next() => match event {
                Ok(event) => {
                    is_disconnected = false;
                    it.show(event.fact)?;
                }
                Err(error) if it.printer.is_none() => return Err(error),
                Err(error) if !std::mem::replace(&mut is_disconnected, true) => it.show_error(&error)?,
                Err(_) => {}
            },
            line = lines.recv(), if it.printer.is_some() => match line {
                Some(line) => if let Err(error) = it.handle_line(line.trim()).await { it.show_error(&error)? },
                None => return it.hint(&format!("Left the session. `longleash attach {}` returns to it.", short(&id))),
            },
            () = sleep(PAUSE), if it.renderer.has_partial() => it.flush()?,
        }
    }
}

/// Reads typed lines on a thread. The channel closes when the user leaves, after the terminal has been restored.
fn read_lines(typed: mpsc::UnboundedSender<String>) -> Result<Box<dyn ExternalPrinter>> {
    let mut editor = DefaultEditor::with_config(rustyline::Config::builder().auto_add_history(true).build())?;
    let printer = editor.create_external_printer()?;
    std::thread::spawn(move || {
        loop {
            let line = match editor.readline("> ") {
                Ok(line) if line.trim() != "/quit" => line,
                Err(ReadlineError::Interrupted) => "/cancel".into(),
                _ => return,
            };
            let _ = typed.send(line);
        }
    });
    Ok(Box::new(printer))
}

impl Conversation<'_> {
    fn show(&mut self, fact: Fact) -> Result<()> {
        let lines = self.renderer.show(&fact, platform::terminal_width());
        self.print(&lines)?;
        self.offer_resume(Attention::after(&fact))?;
        match fact {
            Fact::Status { status } => self.session.status = status,
            Fact::ApprovalRequested { approval_id: id, tool_call: call, options, verdict, question: form }
                if verdict.action == Action::Ask && self.pending.iter().all(|it| it.id != id) =>
            {
                self.pending.push(ShownApproval { id, call, options, verdict, form, shown_at: None });
            }
            Fact::ApprovalUpdated { approval_id, tool_call, verdict } if verdict.action == Action::Ask => {
                if let Some(question) = self.pending.iter_mut().find(|question| question.id == approval_id) {
                    (question.call, question.verdict, question.shown_at) = (tool_call, verdict, None);
                }
            }
            Fact::ApprovalResolved { approval_id, .. } => self.pending.retain(|question| question.id != approval_id),
            _ => {}
        }
        let Some(question) = self.pending.first_mut().filter(|question| question.shown_at.is_none()) else {
            return Ok(());
        };
        question.shown_at = Some(Instant::now());
        if let Some(card) = question.form.as_ref().map(answer::card) {
            self.flush()?;
            self.print(&card)?;
            return self.hint("/answer VALUE, or /answer NAME=VALUE…, answers. n declines.");
        }
        let card = card(&question.call, &question.options, &question.verdict, &self.session.cwd);
        let more = if question.verdict.offer.is_empty() { "" } else { " /session and /always remember." };
        let offers_edits = crate::policy::offers_all_edits(&question.call, &question.options, &question.verdict);
        let edits = if offers_edits { " /edits allows all edits." } else { "" };
        self.flush()?;
        self.print(&card)?;
        self.hint(&format!("y allows, n denies.{more}{edits}"))
    }

    fn offer_resume(&mut self, attention: Option<Attention>) -> Result<()> {
        let Some(attention) = attention else { return Ok(()) };
        if attention.reason == AttentionReason::Setup {
            return self.hint("/retry runs the setup again, and /skip goes on without it.");
        }
        let when = if attention.resets_at.is_some() { " then" } else { "" };
        self.hint(&format!("The work {}. /resume goes on with it{when}.", resume::describe(attention)))
    }

    fn flush(&mut self) -> Result<()> {
        let rest = self.renderer.flush();
        self.print(&rest)
    }

    fn hint(&mut self, text: &str) -> Result<()> {
        self.print(&format!("{DIM}{}{DIM:#}\n", printable(text)))
    }

    fn show_error(&mut self, error: &anyhow::Error) -> Result<()> {
        self.print(&format!("{RED}{}{RED:#}\n", printable(&format!("{error:#}"))))
    }

    fn print(&mut self, lines: &str) -> Result<()> {
        let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
        match &mut self.printer {
            _ if lines.is_empty() => Ok(()),
            Some(printer) => Ok(printer.print(if is_plain { uncoloured(lines) } else { lines.to_owned() })?),
            None => output::write(lines),
        }
    }
}
