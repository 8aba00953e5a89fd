//! Works out from a session's events when its turn has ended, and how.

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum Ending {
    Stopped(&'static str),
    Failed(String),
}

#[derive(Default)]
pub struct Turn {
    /// Whether OpenCode has a prompt that it has not begun to work on.
    pub is_starting: bool,
    /// Whether the turn was cancelled while it was starting, when there was nothing to abort yet.
    pub is_unwanted: bool,
    pub is_busy: bool,
    /// The id of the agent's unfinished message.
    pub message: Option<String>,
    ending: Option<Ending>,
    /// After an error, OpenCode says that it is idle before it has marked its tool calls as failed.
    is_winding_up: bool,
}

impl Turn {
    pub fn on_busy(&mut self) {
        if !self.is_busy {
            self.ending = None;
        }
        (self.is_starting, self.is_busy) = (false, true);
    }

    pub fn on_idle(&mut self) -> Option<Ending> {
        if self.is_busy && !self.is_winding_up && self.ending.is_some() && self.message.is_some() {
            self.is_winding_up = true;
            return None;
        }
        self.is_busy.then(|| self.end())
    }

    pub fn on_error(&mut self, error: &Value) {
        self.ending = Some(match error["name"].as_str() {
            Some("MessageAbortedError") => Ending::Stopped("cancelled"),
            Some("MessageOutputLengthError") => Ending::Stopped("max_tokens"),
            name => Ending::Failed(error["data"]["message"].as_str().or(name).unwrap_or("OpenCode failed.").into()),
        });
    }

    pub fn on_abort(&mut self) {
        self.ending = Some(Ending::Stopped("cancelled"));
    }

    /// Takes in a change to one of the agent's messages.
    pub fn on_message(&mut self, info: &Value) -> Option<Ending> {
        let id = info["id"].as_str();
        if info["error"].is_object() {
            self.on_error(&info["error"]);
        } else if id != self.message.as_deref() && matches!(self.ending, Some(Ending::Failed(_))) {
            // It has got over the error, as it does by compacting a conversation that has grown too long.
            self.ending = None;
        }
        self.message = id.filter(|_| info["time"]["completed"].is_null()).map(str::to_owned);
        (self.is_winding_up && self.message.is_none()).then(|| self.end())
    }

    fn end(&mut self) -> Ending {
        std::mem::take(self).ending.unwrap_or(Ending::Stopped("end_turn"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answering() -> Turn {
        let mut turn = Turn::default();
        turn.on_busy();
        turn.on_message(&json!({"id": "1"}));
        turn
    }

    #[test]
    fn an_aborted_turn_ends_once_and_after_its_last_message() {
        let mut turn = answering();
        turn.on_error(&json!({"name": "MessageAbortedError"}));
        assert_eq!(turn.on_idle(), None);
        assert_eq!(turn.on_message(&json!({"id": "1", "time": {"completed": 1}})), Some(Ending::Stopped("cancelled")));
        assert_eq!(turn.on_idle(), None);
    }

    #[test]
    fn an_error_fails_the_turn_unless_the_agent_goes_on() {
        for (last, ending) in [("1", Ending::Failed("Too long".into())), ("2", Ending::Stopped("end_turn"))] {
            let mut turn = answering();
            turn.on_error(&json!({"name": "ContextOverflowError", "data": {"message": "Too long"}}));
            turn.on_message(&json!({"id": last, "time": {"completed": 1}}));
            assert_eq!(turn.on_idle(), Some(ending));
        }
    }
}
