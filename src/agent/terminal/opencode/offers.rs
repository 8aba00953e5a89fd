//! Prompts: submitting those from the phone in the interface, and holding each back until the desk has seen it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};
use url::Url;

use super::follower::Follower;
use super::transcript::prompt_in;
use crate::agent::terminal::Offer;
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::printable;
use crate::model::event::Obstacle;
use crate::store::attachments::image_type;

/// An offer that the interface has submitted, and that has not yet reached OpenCode's server.
pub struct Delivery {
    id: String,
    text: String,
}

pub fn obstacle_named(name: &Value) -> Option<Obstacle> {
    name.as_str().map(|name| match name {
        "starting" => Obstacle::Starting,
        "draft" => Obstacle::Draft,
        _ => Obstacle::Dialog,
    })
}

impl Follower {
    pub(super) async fn deliver(&mut self, offer: Offer) {
        let (text, files) = (typed(&offer.text), Vec::from_iter(offer.files.iter().filter_map(|path| file_part(path))));
        let params = json!({"sessionID": self.conversation.as_ref().map(|(id, _)| id), "text": text, "files": files});
        let keyboard = self.desk.console.keyboard().await;
        let outcome = self.call("submit", params).await;
        drop(keyboard);
        match outcome.map_or(Some(Obstacle::Dialog), |obstacle| obstacle_named(&obstacle)) {
            Some(obstacle) => self.desk.declined(obstacle),
            None => self.delivery = Some(Delivery { id: offer.id, text }),
        }
    }

    /// The server has a prompt, and waits for our answer to the request `id`.
    pub(super) fn on_prompt(&mut self, id: Value, session: &str, params: &Value) {
        let command = params["command"].as_str();
        let text = command.map(str::to_owned).or_else(|| prompt_in(&params["parts"]));
        let Some(text) = text.filter(|_| self.is_conversation(session)) else {
            return self.plugins.server.respond(&id, Ok(Value::Null));
        };
        // A prompt typed at the desk may have got in just ahead of the offer.
        let is_offer = |offer: &mut Delivery| match command {
            Some(command) => command.split_whitespace().next() == offer.text.split_whitespace().next(),
            None => text.contains(offer.text.trim()),
        };
        let offer = self.delivery.take_if(is_offer).map(|offer| offer.id);
        self.turn.is_starting = !self.turn.is_busy;
        let note = self.desk.prompted(&text, offer.as_deref());
        self.after(note, move |this, note| this.plugins.server.respond(&id, Ok(json!({"note": note}))));
    }

    /// The server has answered a prompt with an error. If it had begun to work on it, its events have said so too.
    pub(super) fn on_refused(&mut self, cause: &Value) {
        let cause = cause
            .as_str()
            .map_or_else(|| phrase!(opencode_refused_prompt, "OpenCode refused the prompt."), Phrase::verbatim);
        let offer = self.delivery.take();
        if let Some(offer) = &offer {
            drop(self.desk.prompted(&offer.text, Some(&offer.id)));
        }
        if self.turn.is_busy {
            offer.iter().for_each(|_| self.desk.notice(cause.clone()));
        } else if offer.is_some() || self.turn.is_starting {
            self.turn = Default::default();
            self.desk.failed(cause);
        }
    }
}

/// The text for the editor, which submits nothing that is empty, and quits at some words.
fn typed(text: &str) -> String {
    match text.trim() {
        "" => "See the attachment.".into(),
        word @ ("exit" | "quit" | ":q") => format!("{word}."),
        _ => printable(text),
    }
}

/// OpenCode gives the model an image or a PDF as it is, and reads anything else as text.
fn file_part(path: &Path) -> Option<Value> {
    let mut start = Vec::new();
    // If the file can't be read, OpenCode tells the model so.
    let _ = File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
    let mime = image_type(&start).unwrap_or(if start.starts_with(b"%PDF") { "application/pdf" } else { "text/plain" });
    let (name, url) = (path.file_name()?.to_string_lossy(), Url::from_file_path(path).ok()?);
    Some(json!({"type": "file", "mime": mime, "filename": name, "url": url.as_str()}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_can_neither_quit_the_interface_nor_control_the_terminal() {
        assert_eq!(typed(" exit\n"), "exit.");
        assert_eq!(typed("첫 줄\r\n\x1b[2Jexit"), "첫 줄\n<U+001B>[2Jexit");
    }
}
