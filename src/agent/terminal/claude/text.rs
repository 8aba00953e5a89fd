//! Puts an answer's pieces in order. Each comes in a hook of its own, and hooks run at the same time.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};

use crate::model::event::text_block;

/// How many of the latest messages may still get a piece.
const OPEN_MESSAGES: usize = 4;

#[derive(Default)]
pub struct Answers(VecDeque<Message>);

#[derive(Default)]
struct Message {
    id: Value,
    shown: String,
    next_index: u64,
    /// The `MessageDisplay` inputs that came before their turn, by index.
    early: BTreeMap<u64, Value>,
    is_whole: bool,
}

impl Answers {
    /// Takes the input of a `MessageDisplay` hook, and returns the chunk that can now be shown.
    pub fn add(&mut self, piece: Value) -> Option<Value> {
        if self.0.iter().all(|message| message.id != piece["message_id"]) {
            self.0.truncate(OPEN_MESSAGES - 1);
            self.0.push_front(Message { id: piece["message_id"].clone(), ..Message::default() });
        }
        let message = self.0.iter_mut().find(|message| message.id == piece["message_id"])?;
        message.early.insert(piece["index"].as_u64()?, piece);
        let start = message.shown.len();
        while let Some(piece) = message.early.remove(&message.next_index) {
            message.shown += piece["delta"].as_str().unwrap_or_default();
            (message.next_index, message.is_whole) = (message.next_index + 1, piece["final"] == true);
        }
        chunk(&message.shown[start..], &message.id)
    }

    /// Whether the latest message has come to its end.
    pub fn is_whole(&self) -> bool {
        self.0.front().is_some_and(|message| message.is_whole)
    }

    /// Whether `last_text`, with which the `Stop` hook says that the turn ended, has been shown.
    pub fn has_shown(&self, last_text: &str) -> bool {
        let shows_it = |message: &Message| message.is_whole && message.shown.trim().ends_with(last_text.trim());
        last_text.trim().is_empty() || self.0.front().is_some_and(shows_it)
    }

    /// Ends the turn, and returns a chunk for the part of `last_text` that never came.
    pub fn finish(&mut self, last_text: &str) -> Option<Value> {
        let has_shown = self.has_shown(last_text);
        let latest = std::mem::take(&mut self.0).pop_front().unwrap_or_default();
        match last_text.strip_prefix(latest.shown.trim_start()) {
            _ if has_shown => None,
            Some(rest) if !latest.is_whole => chunk(rest, &latest.id),
            _ => chunk(last_text, &Value::Null),
        }
    }
}

fn chunk(text: &str, message_id: &Value) -> Option<Value> {
    let update = json!({"sessionUpdate": "agent_message_chunk", "content": text_block(text), "messageId": message_id});
    (!text.is_empty()).then_some(update)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(index: u64, delta: &str, is_final: bool) -> Value {
        json!({"message_id": "m", "index": index, "delta": delta, "final": is_final})
    }

    fn text(chunk: Option<Value>) -> Value {
        chunk.unwrap_or_default()["content"]["text"].clone()
    }

    #[test]
    fn pieces_that_overtake_each_other_are_shown_in_order() {
        let mut answers = Answers::default();
        assert_eq!(answers.add(piece(1, "two", true)), None);
        assert!(!answers.has_shown("one\ntwo"));
        assert_eq!(text(answers.add(piece(0, "one\n", false))), "one\ntwo");
        assert_eq!(answers.finish("one\ntwo"), None);
        assert!(!answers.has_shown("one\ntwo"), "the next turn may say the same");
    }

    #[test]
    fn what_never_came_is_taken_from_the_turns_end() {
        let mut answers = Answers::default();
        answers.add(piece(0, "one\n", false));
        assert_eq!(text(answers.finish("one\ntwo")), "two");
        assert_eq!(text(answers.finish("three")), "three");
    }
}
