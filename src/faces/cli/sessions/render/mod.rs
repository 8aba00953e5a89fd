//! Turns events into terminal lines. Text is printed in whole lines, because the user is typing on the line below.

mod calls;
mod inline;
mod markdown;
mod plan;
mod table;

use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::Duration;

use anstyle::Style;
use calls::Calls;
use markdown::Markdown;
use plan::Plan;
use tokio::time::Instant;

use super::diff::counted;
use crate::base::text::{headline, one_line, printable, printable_chunk};
use crate::config::Action;
use crate::faces::cli::output::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::model::event::{Decision, Fact, JobState, Resolution, Terminal, by, stop};
use crate::model::update::{ChunkKind, Update};
use crate::platform::{local_time, terminal_width};

/// How long streamed text without a line end is buffered before it is printed anyway.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Renderer {
    message: Option<Message>,
    calls: Calls,
    plan: Plan,
    /// The title of each pending approval, and the id of the call that it asks to run.
    asked: HashMap<String, (String, Option<String>)>,
    /// The id of a prompt that was shown before its turn began.
    shown_early: Option<String>,
}

/// The answer or the thought that is being streamed.
struct Message {
    voice: ChunkKind,
    id: Option<String>,
    text: Markdown,
    last_chunk_at: Instant,
}

impl Renderer {
    /// Returns the complete lines to print for `fact`, which may be none.
    pub fn show(&mut self, fact: &Fact) -> String {
        let shown = match fact {
            Fact::Update { update } => match update.text() {
                Some((voice, text)) => return self.stream(voice, update.message_id(), text),
                None => return self.update(update),
            },
            Fact::EarlierPrompt { text } => self.end_message() + &self.calls.announce(true) + &prompt(text),
            Fact::TurnStarted { origin: Some(_), .. } => format!("\n{DIM}The agent went on by itself.{DIM:#}\n"),
            // Until now, an unfinished call may have gone on in the background.
            Fact::TurnStarted { prompt_id, text, .. } => {
                self.calls = Calls::default();
                let is_shown = self.shown_early.take().as_ref() == Some(prompt_id);
                self.end_message() + &if is_shown { String::new() } else { prompt(text) }
            }
            Fact::PromptJoined { prompt_id, .. } | Fact::PromptRemoved { prompt_id }
                if self.shown_early.as_ref() == Some(prompt_id) =>
            {
                self.shown_early = None;
                String::new()
            }
            Fact::PromptJoined { text, .. } => {
                format!("{BOLD}› {}{BOLD:#} {DIM}(joined the turn){DIM:#}\n", printable(text.trim_end()))
            }
            Fact::TurnEnded { prompt_id, stop_reason, changes, usage_limit, .. } => {
                self.shown_early.take_if(|id| id == prompt_id);
                let how = match usage_limit.map(|limit| limit.resets_at) {
                    Some(Some(time)) => format!("usage limit, until {}", local_time(time)),
                    Some(None) => "usage limit".into(),
                    None if stop_reason == stop::END_TURN => "done".into(),
                    None => printable(stop_reason),
                };
                let changes = changes.filter(|counts| counts.files > 0).map(|counts| format!(", {}", counted(counts)));
                let unseen = self.end_message() + &self.calls.announce(true);
                format!("{unseen}{DIM}── {how}{}{DIM:#}\n", changes.unwrap_or_default())
            }
            Fact::Undone(undo) => {
                let what = if undo.redo { "Brought back" } else { "Undone" };
                format!("{DIM}{what} by {}: {}{DIM:#}\n", printable(&undo.by), counted(undo.changes))
            }
            Fact::ApprovalRequested { approval_id, tool_call, verdict, question, .. } => {
                self.calls.request(tool_call, verdict.action == Action::Ask);
                let call = tool_call.id().filter(|_| question.is_none()).map(Into::into);
                self.asked
                    .insert(approval_id.clone(), (tool_call.title().and_then(headline).unwrap_or_default(), call));
                String::new()
            }
            Fact::ApprovalResolved { approval_id, decision: Decision::Allow, by, .. } if by == by::POLICY => {
                self.asked.remove(approval_id);
                String::new()
            }
            Fact::ApprovalResolved { approval_id, decision, by, cause, .. } => {
                let (style, verdict) = match decision {
                    Decision::Allow => (GREEN, "Allowed"),
                    Decision::Deny => (RED, "Denied"),
                    Decision::Cancelled => (DIM, "Not answered"),
                };
                // Name the request, because it may not be the one that was shown last.
                let (what, call) = self.asked.remove(approval_id).unwrap_or_default();
                call.inspect(|call| self.calls.answered(call, *decision));
                let how = match decision {
                    Decision::Cancelled => format!(
                        "({})",
                        Resolution { decision: *decision, by: by.clone(), cause: *cause }.in_words(false)
                    ),
                    _ => format!("by {by}"),
                };
                format!("{style}{verdict}{style:#} {DIM}{}{DIM:#}\n", printable(&format!("{how}: {what}")))
            }
            Fact::JobStarted(job) if job.command.is_empty() => format!("{DIM}Filling the worktree.{DIM:#}\n"),
            Fact::JobStarted(job) => format!("{DIM}$ {}{DIM:#}\n", printable(&job.command)),
            Fact::JobEnded(end) => {
                let style = if end.state == JobState::Passed { GREEN } else { RED };
                format!("{style}{}.{style:#}\n", end.state.sentence(end.kind, end.exit_code))
            }
            Fact::ShipEnded(shipment) if shipment.failure.is_none() => {
                format!("{DIM}{}{DIM:#}\n", super::ship::outcome(shipment))
            }
            Fact::Moved { cwd, .. } => format!("{DIM}Now working in {}.{DIM:#}\n", printable(cwd)),
            Fact::WorktreeRestored { head } => format!(
                "The worktree was gone, so it was made again from {}. What was not committed is not in it.\n",
                printable(head.as_deref().unwrap_or("the project's current commit"))
            ),
            Fact::LeashChanged { leash, .. } => format!("{DIM}{}{DIM:#}\n", leash.sentence()),
            Fact::FenceBlocked { kind, subject } => {
                format!("{YELLOW}{}{YELLOW:#} {DIM}See `longleash leash`.{DIM:#}\n", kind.sentence(&one_line(subject)))
            }
            Fact::Forked(fork) => format!("{DIM}Forked from session {}.{DIM:#}\n", printable(&fork.parent.session)),
            Fact::Rewound(_) => format!("{DIM}Rewound to an earlier prompt. The turns since are abandoned.{DIM:#}\n"),
            Fact::HandedOver { agent, .. } => format!("{DIM}Handed over to {}.{DIM:#}\n", printable(agent)),
            Fact::Notice(notice) => format!("{YELLOW}{}{YELLOW:#}\n", printable(&notice.message)),
            Fact::TerminalChanged { terminal: Some(Terminal { obstacle: Some(obstacle) }) } => {
                format!("{DIM}The next prompt runs {}.{DIM:#}\n", super::queue::after_obstacle(*obstacle))
            }
            Fact::QueueHeld => {
                self.shown_early = None;
                format!("{DIM}The queued prompts are held. /continue runs them.{DIM:#}\n")
            }
            Fact::OptionChosen { option_id, value } => {
                format!("{DIM}{}{DIM:#}\n", printable(&format!("{option_id}: {value}")))
            }
            _ => String::new(),
        };
        if shown.is_empty() { shown } else { self.flush() + &shown }
    }

    /// Shows a prompt at once, although its agent may take a while to start. Its turn then doesn't show it again.
    pub fn show_early(&mut self, id: &str, text: &str) -> String {
        self.shown_early = Some(id.into());
        self.end_message() + &prompt(text)
    }

    /// Whether a prompt has been shown whose turn has not begun.
    pub fn awaits_turn(&self) -> bool {
        self.shown_early.is_some()
    }

    /// When [`Self::overdue`] will have something to show.
    pub fn due(&self) -> Option<Instant> {
        self.text_due().into_iter().chain(self.calls.due()).min()
    }

    /// Returns the unfinished line and the running calls that have been held back for long enough.
    pub fn overdue(&mut self) -> String {
        let is_due = self.text_due().is_some_and(|due| due <= Instant::now());
        (if is_due { self.flush() } else { String::new() }) + &self.calls.announce(false)
    }

    /// Returns the buffered text as complete lines.
    pub fn flush(&mut self) -> String {
        self.message.as_mut().map(|message| message.text.flush()).unwrap_or_default()
    }

    fn text_due(&self) -> Option<Instant> {
        self.message.as_ref().filter(|it| it.text.has_partial()).map(|it| it.last_chunk_at + PAUSE)
    }

    /// Unlike a flush, this also ends a code block that the message left open.
    fn end_message(&mut self) -> String {
        self.message.take().map(|mut message| message.text.flush()).unwrap_or_default()
    }

    fn stream(&mut self, voice: ChunkKind, id: Option<&str>, chunk: &str) -> String {
        let goes_on = self.message.as_ref().is_some_and(|it| it.voice == voice && it.id.as_deref() == id);
        let ended = if goes_on { String::new() } else { self.end_message() };
        let message = self.message.get_or_insert_with(|| {
            let style = if voice == ChunkKind::Thought { DIM } else { Style::new() };
            let text = if std::io::stdout().is_terminal() { Markdown::new(style) } else { Markdown::verbatim() };
            Message { voice, id: id.map(Into::into), text, last_chunk_at: Instant::now() }
        });
        message.last_chunk_at = Instant::now();
        ended + &message.text.push(&printable_chunk(chunk), terminal_width())
    }

    fn update(&mut self, update: &Update) -> String {
        let shown = match update.tool_call() {
            Some(news) => self.calls.update(&news),
            None if update.kind() == "plan" => self.plan.update(update.field("entries")),
            None => String::new(),
        };
        match update.kind() {
            "tool_call" => self.end_message() + &shown,
            _ if shown.is_empty() => shown,
            _ => self.flush() + &shown,
        }
    }
}

fn prompt(text: &str) -> String {
    format!("\n{BOLD}› {}{BOLD:#}\n", printable(text.trim_end()))
}
