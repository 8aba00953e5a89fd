//! The interactive view of a session, for `run` and `attach`. Leaving it cancels nothing.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustyline::error::ReadlineError;
use rustyline::{DefaultEditor, ExternalPrinter};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::render::Renderer;
use crate::base::text::{printable, uncoloured};
use crate::config::Action;
use crate::faces::cli::approvals::answer;
use crate::faces::cli::approvals::card::{card, chosen};
use crate::faces::cli::output::{self, DIM, RED, short};
use crate::faces::client::Client;
use crate::faces::http::choices::AgentList;
use crate::faces::http::events::Transcript;
use crate::faces::http::prompts::{Accepted, NewPrompt};
use crate::faces::http::sessions::OptionChoice;
use crate::model::event::{Event, Fact, PermissionOption, Status, choices};
use crate::model::question::Question;
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::platform;
use crate::session::inbox::{Remember, Reply, Ruling};
use crate::store::sessions::Session;

const HELP: &str = "\
y or n           allow or deny what is asked
/session         allow it, and keep the rule on offer for this session
/always          allow it, and save that rule
/deny REASON     deny it, and tell the agent why
/choose N        take one of the agent's own choices
/answer VALUES   answer a question
/steer TEXT      send as soon as no tool call is running
/interrupt TEXT  cancel the turn and send now
/cancel          cancel the turn (also Ctrl-C)
/continue        run the prompts that are held
/set [ID VALUE]  list or choose the agent's mode, model and other options
/stop            end the agent and all that it started
/quit            leave, with the session still running (also Ctrl-D)
Anything else is a prompt, and waits for the running turn.";

/// An answer typed this soon after a request appeared was probably meant for the previous request.
const TOO_SOON: Duration = Duration::from_millis(500);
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
    let transcript: Transcript = client.get(&format!("/v1/sessions/{}/transcript", session.id)).await?;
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
    if it.session.queue.iter().any(|prompt| prompt.held) {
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
        self.flush()?;
        self.print(&card)?;
        self.hint(&format!("y allows, n denies.{more}"))
    }

    async fn handle_line(&mut self, line: &str) -> Result<()> {
        let (word, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()));
        let is_busy = matches!(self.session.status, Status::Starting | Status::Running | Status::Waiting);
        let prompt = |text: &str| NewPrompt { text: Some(text.into()), ..NewPrompt::default() };
        match (word.to_lowercase().as_str(), rest) {
            ("", _) => Ok(()),
            ("y" | "yes", "") if !self.pending.is_empty() => self.answer(Ruling::Allow.into()).await,
            ("n" | "no", "") if !self.pending.is_empty() => self.answer(Ruling::Deny.into()).await,
            ("/session", "") => self.answer(Reply { remember: Some(Remember::Session), ..Ruling::Allow.into() }).await,
            ("/always", "") => self.answer(Reply { remember: Some(Remember::Always), ..Ruling::Allow.into() }).await,
            ("/deny", reason) => self.answer(Reply { reason: Some(reason.into()), ..Ruling::Deny.into() }).await,
            ("/answer", values) => {
                let form = self.pending.first().and_then(|it| it.form.as_ref());
                let form = form.context("No question waits for an answer.")?;
                let is_named = form.fields.iter().any(|field| values.contains(&format!("{}=", field.name)));
                let words = if is_named { shlex::split(values) } else { Some(vec![values.into()]) };
                let words = words.context("A quote is not closed.")?;
                self.answer(answer::reply(form, &words)?).await
            }
            ("/choose", number) => {
                let offered = self.pending.first().map(|it| choices(&it.call, &it.options)).unwrap_or_default();
                self.answer(Reply { option_id: Some(chosen(&offered, number)?), ..Ruling::Allow.into() }).await
            }
            ("y" | "n", "") => self.hint("Nothing waits for an answer. To tell the agent, write yes or no."),
            ("/help", _) => self.hint(HELP),
            (action @ ("/cancel" | "/continue" | "/stop"), _) => {
                // Send it even if no turn is running, because an agent may be working in the background.
                self.client.post::<()>(&self.path(action), &()).await?;
                if action == "/cancel" && !is_busy { self.hint("No turn is running. Ctrl-D leaves.") } else { Ok(()) }
            }
            ("/steer", text) => self.send(NewPrompt { steer: Some(true), ..prompt(text) }).await,
            ("/interrupt", text) => self.send(NewPrompt { interrupt: Some(true), ..prompt(text) }).await,
            ("/set", choice) => self.set(choice).await,
            _ => {
                self.send(prompt(line)).await?;
                if is_busy { self.hint("Queued.") } else { Ok(()) }
            }
        }
    }

    async fn answer(&mut self, reply: Reply) -> Result<()> {
        let question = self.pending.first().context("Nothing waits for an answer.")?;
        let could_be_read = question.shown_at.is_some_and(|at| at.elapsed() > TOO_SOON);
        ensure!(could_be_read, "This question has only just appeared. Read it, and answer again.");
        ensure!(
            question.form.is_none() || reply.decision != Ruling::Allow || reply.content.is_some(),
            "This is a question. Use /answer."
        );
        let pending = self.client.approvals().await?.into_iter().find(|it| it.id == question.id);
        let is_as_shown =
            pending.as_ref().is_none_or(|it| it.tool_call == question.call && it.verdict == question.verdict);
        ensure!(is_as_shown, "The request has changed since it was shown. Look at it again.");
        let reply = Reply { revision: pending.map(|it| it.revision), ..reply };
        self.client.post::<Reply>(&format!("/v1/approvals/{}", question.id), &reply).await.map(drop)
    }

    async fn send(&self, prompt: NewPrompt) -> Result<()> {
        self.client.post::<Accepted>(&self.path("/prompts"), &prompt).await.map(drop)
    }

    async fn set(&mut self, choice: &str) -> Result<()> {
        if let Some((id, value)) = choice.split_once(' ') {
            let choice = OptionChoice { id: id.into(), value: value.trim().into() };
            return self.client.post(&self.path("/options"), &choice).await;
        }
        let options = self.client.get::<Session>(&self.path("")).await?.options;
        if options.is_empty() {
            return self.hint("This agent offers no options.");
        }
        options.iter().try_for_each(|option| {
            let values: Vec<_> = option.choices.iter().map(|choice| choice.value.as_str()).collect();
            self.hint(&format!("{}: {} (of {})", option.id, option.value, values.join(", ")))
        })
    }

    fn path(&self, action: &str) -> String {
        format!("/v1/sessions/{}{action}", self.session.id)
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
