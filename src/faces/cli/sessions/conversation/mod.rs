//! The interactive view of a session, for `run` and `attach`. Leaving it cancels nothing.

mod catalogue;
mod commands;
mod completion;
mod editor;
mod subcommands;

use std::sync::Arc;

use anyhow::Result;
use completion::Completion;
use parking_lot::Mutex;
use rustyline::ExternalPrinter;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::render::Renderer;
use super::resume;
use crate::base::text::{printable, uncoloured};
use crate::config::Action;
use crate::faces::cli::approvals::answer;
use crate::faces::cli::approvals::card::card;
use crate::faces::cli::output::{self, BOLD, DIM, RED, Redirected, short};
use crate::faces::client::Client;
use crate::faces::http::choices::AgentList;
use crate::faces::http::composing::CommandList;
use crate::faces::http::events::Transcript;
use crate::model::event::{Event, Fact, PermissionOption, Status};
use crate::model::question::Question;
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::store::sessions::{Attention, AttentionReason, Session, SlashCommand};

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
    /// Where `/diff`, `/undo` and `/ship` send their output and their questions.
    redirect: mpsc::UnboundedSender<Redirected>,
    /// Where the answer to such a question goes. While one is open, `y` answers it, so no approval is shown.
    confirmation: Option<std::sync::mpsc::Sender<String>>,
    agent_commands: Arc<Mutex<Vec<SlashCommand>>>,
    /// Prints above the line being typed. `None` if there is no such line.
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
    let (redirect, mut redirected) = mpsc::unbounded_channel();
    let mut it = Conversation {
        client,
        session,
        renderer: Renderer::default(),
        pending: Vec::new(),
        redirect,
        confirmation: None,
        agent_commands: Arc::default(),
        printer: None,
    };

    let is_interactive = output::is_interactive();
    it.hint(&format!("{agent} in {}, session {}.", it.session.cwd, short(&id)))?;
    if is_interactive {
        it.hint("/help lists the commands, Esc cancels a turn, and Ctrl-D leaves.")?;
    }
    let agents = client.get::<AgentList>("/v1/agents").await?.agents;
    for listed in agents.into_iter().filter(|listed| listed.id == agent) {
        listed.caveat.into_iter().chain(listed.hint).try_for_each(|words| it.hint(&words))?;
    }
    for event in transcript.events.iter().filter_map(|event| serde_json::from_str::<Event>(event.get()).ok()) {
        let lines = it.renderer.show(&event.fact);
        it.print(&lines)?;
    }
    it.offer_resume(it.session.attention)?;
    if it.session.setup.is_none() && it.session.queue.iter().any(|prompt| prompt.held) {
        it.show(Fact::QueueHeld)?;
    }
    let next = it.session.queue.iter().find(|prompt| !prompt.held && prompt.not_before.is_none());
    if let Some((id, text)) =
        next.filter(|_| it.session.status == Status::Starting).map(|it| (it.id.clone(), it.text.clone()))
    {
        it.show_early(&id, &text)?;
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

    let (keys, mut typed) = mpsc::unbounded_channel();
    if is_interactive {
        it.read_agent_commands().await;
        it.printer = editor::start(Completion::new(client, &id, it.agent_commands.clone()), keys)?;
    }
    let mut is_disconnected = false;
    loop {
        let due = it.renderer.due();
        tokio::select! {
            event = events.next() => match event {
                Ok(event) => {
                    is_disconnected = false;
                    if matches!(&event.fact, Fact::Update { update } if update.kind() == "available_commands_update") {
                        it.read_agent_commands().await;
                    }
                    it.show(event.fact)?;
                }
                Err(error) if !is_interactive => return Err(error),
                Err(error) if !std::mem::replace(&mut is_disconnected, true) => it.print(&error_line(&error))?,
                Err(_) => {}
            },
            typed = typed.recv(), if is_interactive => match typed {
                Some(typed) => if let Err(error) = it.handle(typed).await { it.print(&error_line(&error))? },
                None => {
                    it.flush()?;
                    return it.hint(&format!("Left the session. `longleash attach {}` returns to it.", short(&id)));
                }
            },
            Some(output) = redirected.recv() => it.show_redirected(output)?,
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                let lines = it.renderer.overdue();
                it.print(&lines)?;
            }
        }
    }
}

fn error_line(error: &anyhow::Error) -> String {
    format!("{RED}{}{RED:#}\n", printable(&format!("{error:#}")))
}

impl Conversation<'_> {
    fn show(&mut self, fact: Fact) -> Result<()> {
        let lines = self.renderer.show(&fact);
        self.print(&lines)?;
        self.offer_resume(Attention::after(&fact))?;
        match fact {
            Fact::Status { status } => self.session.status = status,
            Fact::TurnStarted { prompt_id, .. } => self.session.turn = Some(prompt_id),
            Fact::TurnEnded { prompt_id, .. } | Fact::PromptRemoved { prompt_id } => {
                self.session.turn.take_if(|turn| *turn == prompt_id);
            }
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
        self.show_approval()
    }

    /// Shows the first approval or question that waits, unless it has been shown.
    fn show_approval(&mut self) -> Result<()> {
        let unseen = self.pending.first_mut().filter(|question| question.shown_at.is_none());
        let Some(question) = unseen.filter(|_| self.confirmation.is_none()) else { return Ok(()) };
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

    /// Shows a prompt whose turn is next, and says so if it must wait for the agent.
    fn show_early(&mut self, id: &str, text: &str) -> Result<()> {
        self.session.turn = Some(id.into());
        let lines = self.renderer.show_early(id, text);
        self.print(&lines)?;
        if self.session.status == Status::Idle { Ok(()) } else { self.hint("The agent is starting…") }
    }

    fn show_redirected(&mut self, output: Redirected) -> Result<()> {
        match output {
            Redirected::Text(text) => self.print(&text),
            Redirected::Question(question, reply) => {
                self.confirmation = Some(reply);
                // An approval is shown again afterwards, so that a second `y` can't allow it unseen.
                self.pending.iter_mut().for_each(|approval| approval.shown_at = None);
                self.print(&format!("{BOLD}{}{BOLD:#}\n", question.trim_end()))
            }
        }
    }

    /// A failure only leaves them out of `/help` and completion.
    async fn read_agent_commands(&self) {
        if let Ok(CommandList { commands }) = self.client.get(&self.path("/commands")).await {
            *self.agent_commands.lock() = commands;
        }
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

    fn print(&mut self, lines: &str) -> Result<()> {
        let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
        let styled = || if is_plain { uncoloured(lines) } else { lines.to_owned() };
        // The printer fails if the user leaves meanwhile.
        let is_done = lines.is_empty() || self.printer.as_mut().is_some_and(|printer| printer.print(styled()).is_ok());
        if is_done { Ok(()) } else { output::write(lines) }
    }
}
