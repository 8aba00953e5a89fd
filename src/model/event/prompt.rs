//! A prompt, and how it is delivered.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::model::page::PageContext;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub prompt_id: String,
    #[schema(value_type = String)]
    pub text: Arc<str>,
    /// The prompt's ACP content blocks, if it is more than plain text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Value>>)]
    pub content: Option<Arc<[Value]>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    pub delivery: Delivery,
    pub by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub context: Option<PageContext>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<PermissionMode>,
    /// The prompt waits in the queue until this time, and other prompts pass it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub not_before: Option<Timestamp>,
    /// True if the prompt takes up a turn that stopped early. The held prompts are released when it starts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumes: bool,
}

impl Prompt {
    pub fn plain(prompt_id: String, text: &str, delivery: Delivery, by: &str) -> Self {
        let (text, by, attachments) = (text.into(), by.into(), Vec::new());
        let (content, context, permission_mode, not_before, resumes) = Default::default();
        Self { prompt_id, text, content, attachments, delivery, by, context, permission_mode, not_before, resumes }
    }

    /// The queue's sort key. Interrupts run first, newest first. Then come steers, prompts that resume and other
    /// prompts, each oldest first.
    pub fn rank(&self, arrival: usize) -> (u8, usize) {
        match self.delivery {
            Delivery::Interrupt => (0, usize::MAX - arrival),
            Delivery::Steer => (1, arrival),
            Delivery::Queue if self.resumes => (2, arrival),
            Delivery::Queue => (3, arrival),
        }
    }

    pub fn blocks(&self) -> Vec<Value> {
        let plain = (!self.text.trim().is_empty()).then(|| text_block(&self.text));
        self.content.as_deref().map_or_else(|| Vec::from_iter(plain), <[_]>::to_vec)
    }

    /// Replaces the prompt's text, and keeps its other content blocks.
    pub fn rewrite(&mut self, text: Arc<str>) {
        let others = self.content.as_deref().into_iter().flatten().filter(|block| block["type"] != "text").cloned();
        let blocks: Vec<_> = [text_block(&text)].into_iter().chain(others).collect();
        (self.text, self.content) = (text, (blocks.len() > 1).then(|| blocks.into()));
    }
}

pub fn text_block(text: &str) -> Value {
    serde_json::json!({"type": "text", "text": text})
}

/// When a prompt runs if the agent is busy. `queue` waits for the current turn to end, and `interrupt` cancels that
/// turn at once. `steer` joins the turn if the agent can take a message in mid-turn, and otherwise cancels it as soon
/// as no tool call is running.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Queue,
    Steer,
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub id: String,
    pub name: String,
    pub mime_type: String,
    pub size: u64,
}

/// Tightens the policy for one prompt's turn, with Claude Code's names. `plan` denies everything but reading, and
/// `dontAsk` denies whatever would need approval. The other modes are accepted and change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum PermissionMode {
    Default,
    AcceptEdits,
    BypassPermissions,
    Plan,
    DontAsk,
}
