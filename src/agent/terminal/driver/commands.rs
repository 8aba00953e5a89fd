//! What each of a session's commands does to the interface.

use super::Driver;
use crate::agent::terminal::{DeskCommand, DeskReport, Offer, Order};
use crate::agent::{RunCommand, RunReport};
use crate::base::limits::AT_DESK;
use crate::model::event::Prompt;

impl Driver {
    pub(super) fn obey(&mut self, command: RunCommand) {
        let run = &mut self.run;
        match command {
            RunCommand::Desk(DeskCommand::CatchUp(round)) => {
                (run.is_attached, run.unseen_bytes) = (true, 0);
                self.report(RunReport::Desk(DeskReport::CaughtUp(round)));
                // A new daemon doesn't know that someone is at the desk.
                self.console
                    .presence()
                    .send_if_modified(|is_present| *is_present && self.console.since_key() < AT_DESK);
            }
            // Dropping a sender lets the agent go on.
            RunCommand::Desk(DeskCommand::Detached) => {
                (run.is_attached, run.notes, run.screenings) = Default::default()
            }
            RunCommand::Desk(DeskCommand::Offer(prompt)) => self.offer(&prompt),
            RunCommand::Desk(DeskCommand::Proceed { request, note }) => {
                let _ = run.notes.remove(&request).map(|waiting| waiting.send(note));
            }
            RunCommand::Desk(DeskCommand::Screened { request, screening }) => {
                let _ = run.screenings.remove(&request).map(|waiting| waiting.send(screening));
            }
            RunCommand::Answer { request, option, allowed } => {
                let waiting = run.asks.remove(&request).filter(|_| option.is_some());
                let _ = waiting.map(|waiting| waiting.send(allowed.is_some()));
            }
            RunCommand::Respond { request, result } => {
                let _ = run.questions.remove(&request).map(|waiting| waiting.send(result));
            }
            RunCommand::Cancel if run.turn.is_some() => _ = self.orders.send(Order::Cancel),
            RunCommand::Stop => self.stopping.cancel(),
            RunCommand::Cancel
            | RunCommand::Prompt(_)
            | RunCommand::Steer(_)
            | RunCommand::StopTask { .. }
            | RunCommand::Choose { .. }
            | RunCommand::Survey => {}
        }
    }

    fn offer(&mut self, prompt: &Prompt) {
        // Whoever sends a prompt from elsewhere wants to be notified of its end there.
        self.console.presence().send_replace(false);
        let folder = self.run.attachments.get().cloned().unwrap_or_default();
        let files = prompt.attachments.iter().map(|file| folder.0.join(&file.id).join(&file.name)).collect();
        // An editor's prompt may link to a file, or embed a part of one.
        let blocks = prompt.blocks();
        let parts =
            blocks.iter().flat_map(|it| [&it["text"], &it["uri"], &it["resource"]["uri"], &it["resource"]["text"]]);
        let context = prompt.context.as_ref().map(|context| context.for_agent());
        let text = Vec::from_iter(parts.filter_map(|part| part.as_str()).chain(context.as_deref())).join("\n");
        self.run.offer = Some((prompt.prompt_id.clone(), text.clone()));
        let _ = self.orders.send(Order::Offer(Offer { id: prompt.prompt_id.clone(), text, files }));
    }
}
