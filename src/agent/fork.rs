//! The agent's own fork: knowing where it would be exact, and opening a conversation as such a copy.
//!
//! ACP's `session/fork` copies a whole conversation. Stopping at a message is an extension that no agent advertises,
//! and an agent that lacks it silently copies the later turns too. So it is used only with agents known to have it.

use serde_json::{Value, json};

use super::driver::{Driver, StopCause};
use super::handshake::WakeFailures;
use crate::base::phrase::phrase;
use crate::model::event::{ForkPoint, NoticeCode, Opened, stop};
use crate::model::update::Update;

pub const FORK: &str = "session/fork";
/// Where a fork's params name the last message to keep.
pub const LAST_KEPT: &str = "/_meta/jetbrains/air/fork/messageId";
/// Each agent's name in `agentInfo`, and the earliest version that was seen to fork at a message.
const EXACT_FORKERS: [(&str, [u64; 3]); 3] = [
    ("@agentclientprotocol/claude-agent-acp", [0, 101, 0]),
    ("@agentclientprotocol/codex-acp", [2, 13, 0]),
    ("longleash-claude", [0, 0, 0]),
];

#[derive(Default)]
pub struct Forks {
    pub is_offered: bool,
    is_exact: bool,
    /// The id of the turn's latest answer, unless a tool call has followed it.
    last_answer: Option<String>,
}

impl Forks {
    /// `hello` is the agent's result for `initialize`.
    pub fn of(hello: &Value) -> Self {
        let (info, can) = (&hello["agentInfo"], &hello["agentCapabilities"]["sessionCapabilities"]);
        let numbers = info["version"].as_str().unwrap_or_default().split('.').map_while(|part| part.parse().ok());
        let version: Vec<u64> = numbers.collect();
        let is_known = EXACT_FORKERS.iter().any(|(name, since)| info["name"] == *name && version[..] >= since[..]);
        let is_offered = can["fork"].is_object();
        Self { is_offered, is_exact: is_known && is_offered, last_answer: None }
    }

    pub fn turn_began(&mut self) {
        self.last_answer = None;
    }

    pub fn learn(&mut self, update: &Update) {
        match (update.kind(), update.message_id()) {
            ("tool_call", _) => self.last_answer = None,
            // A chunk with no id is the adapter's own remark, which is not in the conversation.
            ("agent_message_chunk", Some(id)) if self.is_exact && self.last_answer.as_deref() != Some(id) => {
                self.last_answer = Some(id.into());
            }
            _ => {}
        }
    }
}

impl Driver<'_> {
    /// `result` is the agent's answer to the prompt. A copy is exact only if the turn's last word is a whole message.
    pub(super) fn fork_point(&mut self, result: &Value) -> Option<ForkPoint> {
        let shown = self.forks.last_answer.take().filter(|_| result["stopReason"] == stop::END_TURN)?;
        // Claude Code forks at the id of a frame, which our translator gives here, and not at the id of a message.
        let message = result.pointer("/_meta/longleash/lastFrame").map_or(Some(&*shown), Value::as_str)?.to_owned();
        Some(ForkPoint { agent_session: self.claude.conversation.as_ref().unwrap_or(&self.session).clone(), message })
    }

    /// Opens a copy of the conversation, if the session wants one and the agent can make it.
    pub(super) async fn open_fork(
        &mut self,
        mut params: Value,
        failures: &mut WakeFailures,
    ) -> Result<Option<Opened>, StopCause> {
        let Some(point @ ForkPoint { agent_session, message }) = &self.spec.memory.fork else { return Ok(None) };
        if point.is_end() {
            return self.open_copy(agent_session, params, failures).await;
        }
        if !self.forks.is_exact {
            failures.record(FORK, &phrase!(cant_fork_at_message, "this version of it can't fork at a message"));
        }
        if !failures.has_failed(FORK) {
            params["sessionId"] = json!(agent_session);
            params["_meta"]["jetbrains"] = json!({"air": {"fork": {"version": 1, "messageId": message}}});
            self.replayed = Some(0);
            let answer = self.call(FORK, &params).await?;
            self.replayed = None;
            match answer.as_ref().map(|answer| (answer, answer["sessionId"].as_str())) {
                Ok((answer, Some(session))) if session != agent_session => {
                    self.session = session.into();
                    self.options.learn(answer);
                    return Ok(Some(Opened::Fork));
                }
                Ok(_) => failures
                    .record(FORK, &phrase!(fork_without_id, "it answered `session/fork` with no new `sessionId`")),
                Err(cause) => failures.record(FORK, cause),
            };
        }
        let message = phrase!(
            fork_failed,
            "The agent couldn't copy its conversation, so it gets the transcript up to that turn instead: {causes}.",
            causes = failures.causes()
        );
        self.channels.report(super::RunReport::Notice(NoticeCode::ForkFailed.saying(message)));
        Ok(None)
    }
}
