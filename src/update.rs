//! An agent's ACP session updates, kept whole, and the few things that we read in them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Update {
    /// Nearly every update is a plain piece of text, so that has a form that is cheap to parse and join.
    Text(TextChunk),
    Other(Map<String, Value>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TextChunk {
    session_update: Voice,
    content: TextBlock,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_id: Option<String>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Voice {
    #[serde(rename = "agent_message_chunk")]
    Answer,
    #[serde(rename = "agent_thought_chunk")]
    Thought,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TextBlock {
    r#type: TextTag,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum TextTag {
    #[serde(rename = "text")]
    Text,
}

impl Update {
    /// From the parameters of `session/update`.
    pub fn within(params: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Params<T> {
            update: T,
        }
        let text = serde_json::from_str(params).map(|Params { update }| Self::Text(update));
        text.or_else(|_| serde_json::from_str(params).map(|Params { update }| Self::Other(update)))
    }

    /// Its `sessionUpdate`.
    pub fn kind(&self) -> &str {
        match self {
            Self::Text(TextChunk { session_update: Voice::Answer, .. }) => "agent_message_chunk",
            Self::Text(TextChunk { session_update: Voice::Thought, .. }) => "agent_thought_chunk",
            Self::Other(_) => self.field("sessionUpdate").as_str().unwrap_or_default(),
        }
    }

    /// A field of anything but a plain text chunk. A missing one is null.
    pub fn field(&self, name: &str) -> &Value {
        match self {
            Self::Text(_) => &Value::Null,
            Self::Other(fields) => fields.get(name).unwrap_or(&Value::Null),
        }
    }

    /// The text of an answer's or a thought's chunk.
    pub fn text(&self) -> Option<(Voice, &str)> {
        match self {
            Self::Text(chunk) => Some((chunk.session_update, &chunk.content.text)),
            Self::Other(_) => {
                Some((Voice::deserialize(self.field("sessionUpdate")).ok()?, self.field("content")["text"].as_str()?))
            }
        }
    }

    pub fn message_id(&self) -> Option<&str> {
        match self {
            Self::Text(chunk) => chunk.message_id.as_deref(),
            Self::Other(_) => self.field("messageId").as_str(),
        }
    }

    /// Appends `next`, if the two differ in nothing but their text.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let (Self::Text(this), Self::Text(next)) = (self, next) else { return false };
        let alike =
            (this.session_update, &this.message_id, &this.meta) == (next.session_update, &next.message_id, &next.meta);
        if alike {
            this.content.text.push_str(&next.content.text);
        }
        alike
    }

    /// What it says about a tool call, if it is a `tool_call` or a `tool_call_update`.
    pub fn tool_call(&self) -> Option<ToolCall> {
        let (Self::Other(fields), "tool_call" | "tool_call_update") = (self, self.kind()) else { return None };
        let mut call = ToolCall(fields.clone());
        call.0.shift_remove("sessionUpdate");
        Some(call)
    }
}

/// An ACP tool call, whole. Any field may be missing or of the wrong type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = HashMap<String, Value>)]
pub struct ToolCall(pub Map<String, Value>);

impl ToolCall {
    pub fn field(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn id(&self) -> Option<&str> {
        self.field("toolCallId").as_str()
    }

    pub fn title(&self) -> Option<&str> {
        self.field("title").as_str()
    }

    /// Its `rawInput.command`, which some agents give as a list of words.
    pub fn command(&self) -> Option<String> {
        match &self.field("rawInput")["command"] {
            Value::String(line) => Some(line.clone()),
            Value::Array(words) => shlex::try_join(words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?).ok(),
            _ => None,
        }
    }

    pub fn status(&self) -> &str {
        self.field("status").as_str().unwrap_or("pending")
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status(), "completed" | "failed")
    }

    /// ACP's rule: a field that is present replaces the old one whole, and null changes nothing.
    pub fn merge(&mut self, newer: &Self) {
        let stated = newer.0.iter().filter(|(_, value)| !value.is_null());
        self.0.extend(stated.map(|(name, value)| (name.clone(), value.clone())));
    }

    /// The same for a permission request, which often says less than its call's updates did. Leaving out a path or a
    /// variable there doesn't take it back.
    pub fn merge_request(&mut self, request: &Self) {
        for (name, value) in &request.0 {
            match (name.as_str(), self.0.get_mut(name), value) {
                (_, _, Value::Null) => {}
                ("rawInput", Some(Value::Object(known)), Value::Object(stated)) => known.extend(stated.clone()),
                ("locations" | "content", Some(_), Value::Array(stated)) if stated.is_empty() => {}
                _ => _ = self.0.insert(name.clone(), value.clone()),
            }
        }
    }
}
