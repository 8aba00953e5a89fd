//! A prompt's turn: the messages that join it, its cancel, and which of Claude Code's results ends it.

use serde_json::{Value, json};

use super::{ClaudeBridge, PendingControl, stream};

#[derive(Default)]
pub struct ClaudeTurn {
    pub request: Value,
    /// The prompt's id, which Claude Code repeats in the frames that answer it.
    uuid: String,
    pub is_cancelled: bool,
    has_begun: bool,
    /// The ids of the joined messages that Claude Code has not taken up yet.
    unread: Vec<String>,
    /// A result that left a joined message unread. Claude Code answers that message next, with another result.
    held_result: Option<Value>,
}

impl ClaudeTurn {
    pub fn new(request: Value, uuid: String) -> Self {
        Self { request, uuid, ..Self::default() }
    }
}

impl ClaudeBridge {
    pub(super) fn begin_turn(&mut self, request: Value, prompt: &Value) {
        let frame = user_frame(prompt);
        self.send(&frame);
        self.turn = frame["uuid"].as_str().map(|uuid| ClaudeTurn::new(request, uuid.into()));
    }

    /// Adds a message to the running turn, and returns whether there was one.
    pub(super) fn join_turn(&mut self, prompt: &Value) -> bool {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_cancelled) else { return false };
        let mut frame = user_frame(prompt);
        // Claude Code reads it after the running tool call. With `now`, it would abort that call.
        frame["priority"] = "next".into();
        turn.unread.extend(frame["uuid"].as_str().map(str::to_owned));
        self.send(&frame);
        true
    }

    pub(super) fn cancel_turn(&mut self) {
        self.turn.iter_mut().for_each(|turn| turn.is_cancelled = true);
        let mut interrupt = json!({"subtype": "interrupt"});
        // An unread message would otherwise run as soon as the turn has stopped.
        if self.turn.as_ref().is_some_and(|turn| !turn.unread.is_empty()) {
            interrupt["cancel_queued"] = true.into();
        }
        self.control(interrupt, PendingControl::Nothing);
    }

    /// Notes which of the turn's messages a frame answers.
    pub(super) fn follow_turn(&mut self, frame: &Value) {
        let Some(turn) = &mut self.turn else { return };
        turn.unread.retain(|unread| stream::prompt_ids(frame).all(|id| id != unread));
        if stream::prompt_ids(frame).any(|id| id == turn.uuid)
            && !std::mem::replace(&mut turn.has_begun, true)
            && turn.is_cancelled
            && frame["type"] != "result"
        {
            // The first interrupt came while the prompt was still in Claude Code's queue, and missed it.
            self.cancel_turn();
        }
    }

    /// Handles a `command_lifecycle` frame. A message that is cancelled in the queue gets no result.
    pub(super) fn on_lifecycle(&mut self, frame: &Value) {
        let Some(turn) = self.turn.as_mut().filter(|_| frame["state"] != "queued") else { return };
        let was_unread = turn.unread.extract_if(.., |id| frame["command_uuid"] == *id).count() > 0;
        let is_dropped = frame["state"] == "cancelled";
        if was_unread && frame["state"] == "started" {
            turn.held_result = None;
        }
        let never_began = is_dropped && turn.is_cancelled && frame["command_uuid"] == turn.uuid && !turn.has_begun;
        let end = turn.held_result.take_if(|_| turn.unread.is_empty()).or(never_began.then_some(Value::Null));
        if was_unread && is_dropped {
            let content = "The turn stopped before Claude read the message that was added to it.";
            self.pass_on(&json!({"type": "system", "subtype": "informational", "content": content}));
        }
        end.iter().for_each(|result| self.end_turn(result));
    }

    pub(super) fn on_result(&mut self, result: &Value) {
        let names_prompts = stream::prompt_ids(result).next().is_some();
        // Claude Code also takes turns of its own, as when a background command ends.
        let is_unasked = names_prompts || result["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
        match self.turn.as_mut().filter(|turn| turn.has_begun || !is_unasked) {
            // An older release names no prompts, so there is no telling whether it has read a message.
            Some(turn) if is_unasked && !turn.unread.is_empty() && !turn.is_cancelled => {
                turn.held_result = Some(result.clone());
            }
            Some(_) => self.end_turn(result),
            None => _ = self.translator.take_signed_out(),
        }
    }
}

fn user_frame(prompt: &Value) -> Value {
    let content: Vec<_> = prompt.as_array().into_iter().flatten().map(stream::prompt_block).collect();
    let uuid = uuid::Uuid::new_v4().to_string();
    json!({"type": "user", "uuid": uuid, "origin": {"kind": "human"}, "message": {"role": "user", "content": content}})
}
