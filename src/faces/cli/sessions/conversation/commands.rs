//! What each line and key that the user types does.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::editor::Typed;
use super::{Conversation, catalogue};
use crate::faces::cli::approvals::answer;
use crate::faces::cli::approvals::card::chosen;
use crate::faces::cli::sessions::{diff, first_word, jobs, new_prompt, queue, resume, ship, tasks, undo};
use crate::faces::client::segment;
use crate::faces::http::prompts::{Accepted, NewPrompt};
use crate::faces::http::sessions::OptionChoice;
use crate::model::event::{JobKind, Status, choices};
use crate::session::inbox::{Remember, Reply, Ruling};
use crate::store::sessions::Session;

/// An answer typed this soon after a request appeared was probably meant for the previous request.
const TOO_SOON: Duration = Duration::from_millis(500);

impl Conversation<'_> {
    pub(super) async fn handle(&mut self, typed: Typed) -> Result<()> {
        if let Some(confirmation) = self.confirmation.take() {
            // Whatever is not a yes declines. A line that is no answer at all is then handled as usual.
            let line = if let Typed::Line(line) = &typed { line.trim() } else { "" };
            let _ = confirmation.send(line.into());
            self.show_approval()?;
            if matches!(line.to_lowercase().as_str(), "" | "y" | "yes" | "n" | "no") {
                return Ok(());
            }
        }
        match typed {
            Typed::Line(line) => self.handle_line(line.trim()).await,
            Typed::Escape if !self.is_busy() => Ok(()),
            Typed::Escape | Typed::CtrlC => self.cancel().await,
        }
    }

    async fn handle_line(&mut self, line: &str) -> Result<()> {
        let (word, rest) = first_word(line);
        // The editor has cleared the line. A command that sends a prompt is not repeated, as its turn shows the text.
        if catalogue::is_ours(word) && !matches!(word, "/steer" | "/interrupt") {
            self.hint(&format!("> {line}"))?;
        }
        match (word.to_lowercase().as_str(), rest) {
            ("", _) => Ok(()),
            ("y" | "yes", "") if !self.pending.is_empty() => self.answer(Ruling::Allow.into()).await,
            ("n" | "no", "") if !self.pending.is_empty() => self.answer(Ruling::Deny.into()).await,
            ("/session", "") => self.answer(Reply { remember: Some(Remember::Session), ..Ruling::Allow.into() }).await,
            ("/always", "") => self.answer(Reply { remember: Some(Remember::Always), ..Ruling::Allow.into() }).await,
            ("/edits", "") => self.answer(Reply { remember: Some(Remember::Edits), ..Ruling::Allow.into() }).await,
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
            ("/help", _) => {
                let help = catalogue::help(&self.agent_commands.lock());
                self.hint(&help)
            }
            ("/diff", flags) => self.run_subcommand("/diff", flags, diff::run),
            ("/undo", flags) => self.run_subcommand("/undo", flags, undo::run),
            ("/ship", flags) => self.run_subcommand("/ship", flags, ship::run),
            ("/cancel", _) => self.cancel().await,
            (action @ ("/continue" | "/stop"), _) => self.client.post(&self.path(action), &()).await,
            ("/steer", text) => self.send(NewPrompt { steer: Some(true), ..self.for_shown_turn(text) }).await,
            ("/interrupt", text) => self.send(NewPrompt { interrupt: Some(true), ..self.for_shown_turn(text) }).await,
            ("/later", rest) => {
                let (time, text) = first_word(rest);
                self.hint(&queue::add(self.client, &self.session.id, text, time.parse()?).await?.1)
            }
            ("/queue", words) => self.print(&(queue::typed(self.client, self.state().await?, words).await? + "\n")),
            ("/tasks", words) => self.print(&(tasks::typed(self.client, self.state().await?, words).await? + "\n")),
            ("/resume", time) => {
                let at = (!time.is_empty()).then(|| time.parse()).transpose()?;
                self.hint(&resume::resume(self.client, &self.state().await?, at).await?.1)
            }
            ("/dismiss", "") => self.client.delete(&self.path("/attention")).await,
            ("/check", "") => jobs::start(self.client, &self.session.id, JobKind::Check, None).await.map(drop),
            ("/send", "") => {
                let check = self.state().await?.check.context("The check has not run yet. /check runs it.")?;
                jobs::send(self.client, &self.session.id, &check).await
            }
            ("/retry", "") => jobs::start(self.client, &self.session.id, JobKind::Setup, None).await.map(drop),
            ("/skip", "") => self.client.delete(&self.path("/setup")).await,
            ("/set", choice) => self.set(choice).await,
            // A second slash reaches the agent's own command of that name.
            _ if word.strip_prefix('/').is_some_and(catalogue::is_ours) => self.send(new_prompt(&line[1..])).await,
            _ => self.send(new_prompt(line)).await,
        }
    }

    /// Whether a turn is running, or is about to.
    fn is_busy(&self) -> bool {
        matches!(self.session.status, Status::Running | Status::Waiting) || self.renderer.awaits_turn()
    }

    /// What is typed while the daemon restarts arrives late, and must not cut short a turn that has begun since.
    fn for_shown_turn(&self, text: &str) -> NewPrompt {
        NewPrompt { turn: Some(self.session.turn.clone().unwrap_or_default()), ..new_prompt(text) }
    }

    async fn cancel(&mut self) -> Result<()> {
        // Send it even if no turn is shown, because one may be starting, or an agent may be working in the background.
        let shown = self.session.turn.as_ref().map(|turn| format!("?turn={}", segment(turn))).unwrap_or_default();
        self.client.post::<()>(&(self.path("/cancel") + &shown), &()).await?;
        if self.is_busy() { Ok(()) } else { self.hint("No turn is running. Ctrl-D leaves.") }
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

    /// The prompt is shown once: now if it is next, and otherwise when its turn begins.
    async fn send(&mut self, prompt: NewPrompt) -> Result<()> {
        let Accepted { id } = self.client.post(&self.path("/prompts"), &prompt).await?;
        if !self.is_busy() {
            return self.show_early(&id, prompt.text.as_deref().unwrap_or_default());
        }
        match (prompt.steer, prompt.interrupt) {
            (None, None) => self.hint("Queued. /queue lists the prompts that wait."),
            _ => self.hint("Sent."),
        }
    }

    async fn set(&mut self, choice: &str) -> Result<()> {
        if let Some((id, value)) = choice.split_once(' ') {
            let choice = OptionChoice { id: id.into(), value: value.trim().into() };
            return self.client.post(&self.path("/options"), &choice).await;
        }
        let options = self.state().await?.options;
        if options.is_empty() {
            return self.hint("This agent offers no options.");
        }
        options.iter().try_for_each(|option| {
            let values: Vec<_> = option.choices.iter().map(|choice| choice.value.as_str()).collect();
            self.hint(&format!("{}: {} (of {})", option.id, option.value, values.join(", ")))
        })
    }

    async fn state(&self) -> Result<Session> {
        self.client.get(&self.path("")).await
    }

    pub(super) fn path(&self, action: &str) -> String {
        format!("/v1/sessions/{}{action}", self.session.id)
    }
}
