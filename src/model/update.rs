//! An agent's ACP session updates, kept whole, and the few things that we read in them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

/// The keys of a tool call's `_meta` under which agents stream a command's output, as `{data}`. Codex uses the first.
pub const OUTPUT_KEYS: [&str; 2] = ["terminal_output_delta", "terminal_output"];
/// How much of the end of that output a merged call keeps, since it is stored again with each chunk.
const OUTPUT_BYTES: usize = 64 << 10;

/// Names one text that arrives in chunks.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamId {
    /// An answer or a thought, with its `messageId` if it has one.
    Speech(Voice, Option<String>),
    /// The output of the tool call with this id.
    Output(String),
}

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

/// Reads JSON as one of the types of ACP's schema. Serde can't buffer every number that we keep, such as an integer past
/// 64 bits or `1e-05`, and would refuse the whole value. So the type gets the nearest `f64` in place of each.
pub fn schema_view<T: DeserializeOwned>(mut json: Value) -> serde_json::Result<T> {
    fn round(value: &mut Value) {
        match value {
            Value::Number(number) if !number.is_i64() && !number.is_u64() => *value = number.as_f64().into(),
            Value::Array(items) => items.iter_mut().for_each(round),
            Value::Object(fields) => fields.values_mut().for_each(round),
            _ => {}
        }
    }
    round(&mut json);
    serde_json::from_value(json)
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

    /// The text that it adds to a stream, if it is a chunk of one.
    pub fn chunk_mut(&mut self) -> Option<(StreamId, &mut String)> {
        let speech = self.text().map(|(voice, _)| StreamId::Speech(voice, self.message_id().map(str::to_owned)));
        let (id, text) = match (self, speech) {
            (Self::Text(chunk), speech) => return Some((speech?, &mut chunk.content.text)),
            (Self::Other(fields), Some(speech)) => (speech, fields.get_mut("content")?.get_mut("text")?),
            (Self::Other(fields), None) => {
                let id = StreamId::Output(fields.get("toolCallId")?.as_str()?.into());
                let meta = fields.get_mut("_meta")?;
                let key = output_key(meta)?;
                (id, meta.get_mut(key)?.get_mut("data")?)
            }
        };
        if let Value::String(text) = text { Some((id, text)) } else { None }
    }

    /// Notes, beside its chunk of output, how many characters the call has printed by the end of that chunk.
    pub fn set_output_end(&mut self, end: usize) {
        if let Self::Other(fields) = self
            && let Some(meta) = fields.get_mut("_meta")
            && let Some(key) = output_key(meta)
        {
            meta[key]["end"] = end.into();
        }
    }

    /// A chunk of the same stream as this one, which has no text and says nothing else.
    pub fn blank_chunk(&self) -> Self {
        let mut blank = self.clone();
        if let (Self::Other(fields), None) = (&mut blank, self.text()) {
            fields.retain(|name, _| name == "toolCallId" || name == "_meta");
            fields.insert("sessionUpdate".into(), "tool_call_update".into());
        }
        if let Some((_, text)) = blank.chunk_mut() {
            *text = String::new();
        }
        blank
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

fn output_key(meta: &Value) -> Option<&'static str> {
    OUTPUT_KEYS.into_iter().find(|key| meta[key]["data"].is_string())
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

    /// The command's output that came in `_meta`: one chunk in an update, and all of them in a merged call.
    pub fn streamed_output(&self) -> &str {
        self.output()["data"].as_str().unwrap_or_default()
    }

    fn output(&self) -> &Value {
        let meta = self.field("_meta");
        output_key(meta).map_or(&Value::Null, |key| &meta[key])
    }

    /// Its streamed output and that of `newer`, as one `{data, end}`. What they both hold is taken once.
    fn joined_output(&self, newer: &Self) -> Option<Value> {
        let (known_end, newer_end) = (self.output()["end"].as_u64(), newer.output()["end"].as_u64());
        let chunk = newer.streamed_output().chars();
        let repeated = known_end
            .zip(newer_end)
            .map_or(0, |(known, newer)| (chunk.clone().count() as u64).saturating_sub(newer.saturating_sub(known)));
        let mut data = self.streamed_output().to_owned();
        data.extend(chunk.skip(repeated as usize));
        if data.len() > OUTPUT_BYTES {
            data.replace_range(..data.ceil_char_boundary(data.len() - OUTPUT_BYTES + '…'.len_utf8()), "…");
        }
        (!data.is_empty()).then(|| match known_end.max(newer_end) {
            Some(end) => json!({"data": data, "end": end}),
            None => json!({"data": data}),
        })
    }

    /// The texts in its `content`.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.field("content").as_array().into_iter().flatten().filter_map(|item| item["content"]["text"].as_str())
    }

    /// The streamed output, unless there is none or the agent has repeated it in `content`.
    pub fn output_beyond_content(&self) -> Option<&str> {
        let output = self.streamed_output();
        (!output.trim().is_empty() && self.texts().all(|text| !text.contains(output.trim()))).then_some(output)
    }

    /// ACP's rule: a field that is present replaces the old one whole, and null changes nothing. Only streamed output
    /// adds up.
    pub fn merge(&mut self, newer: &Self) {
        let output = self.joined_output(newer);
        let stated = newer.0.iter().filter(|(_, value)| !value.is_null());
        self.0.extend(stated.map(|(name, value)| (name.clone(), value.clone())));
        if let (Some(output), Some(Value::Object(meta))) = (output, self.0.get_mut("_meta")) {
            meta.retain(|key, _| !OUTPUT_KEYS.contains(&key.as_str()));
            meta.insert(OUTPUT_KEYS[0].into(), output);
        }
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
