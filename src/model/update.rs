//! An agent's ACP session updates. They are kept as JSON so that no field is lost, with accessors for what we read.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

/// The keys of a tool call's `_meta` under which agents stream a command's output, as `{data}`. Codex uses the first.
pub const OUTPUT_KEYS: [&str; 2] = ["terminal_output_delta", "terminal_output"];
/// A merged call keeps only this much of the end of its output, because it is stored again with every chunk.
const OUTPUT_BYTES: usize = 64 << 10;

/// Identifies a text that arrives in chunks.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamId {
    /// An answer or a thought, with its `messageId` if it has one.
    Speech(ChunkKind, Option<String>),
    /// The output of the tool call with this id.
    Output(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Update {
    /// Nearly every update is a plain text chunk, so that case has a type that is cheap to parse and join.
    Text(TextChunk),
    Other(Map<String, Value>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TextChunk {
    session_update: ChunkKind,
    content: TextBlock,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_id: Option<String>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ChunkKind {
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

/// Deserializes JSON into one of ACP's schema types. Serde can't buffer some numbers, such as an integer past 64 bits
/// or `1e-05`, and would reject the whole value. So those numbers are first rounded to the nearest `f64`.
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
    /// Parses the parameters of a `session/update` notification.
    pub fn within(params: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Params<T> {
            update: T,
        }
        let text = serde_json::from_str(params).map(|Params { update }| Self::Text(update));
        text.or_else(|_| serde_json::from_str(params).map(|Params { update }| Self::Other(update)))
    }

    /// The update's `sessionUpdate` field.
    pub fn kind(&self) -> &str {
        match self {
            Self::Text(TextChunk { session_update: ChunkKind::Answer, .. }) => "agent_message_chunk",
            Self::Text(TextChunk { session_update: ChunkKind::Thought, .. }) => "agent_thought_chunk",
            Self::Other(_) => self.field("sessionUpdate").as_str().unwrap_or_default(),
        }
    }

    /// A top-level field. Null if the field is missing, and always null for a plain text chunk.
    pub fn field(&self, name: &str) -> &Value {
        match self {
            Self::Text(_) => &Value::Null,
            Self::Other(fields) => fields.get(name).unwrap_or(&Value::Null),
        }
    }

    /// The kind and the text, if the update is a chunk of an answer or a thought.
    pub fn text(&self) -> Option<(ChunkKind, &str)> {
        match self {
            Self::Text(chunk) => Some((chunk.session_update, &chunk.content.text)),
            Self::Other(_) => Some((
                ChunkKind::deserialize(self.field("sessionUpdate")).ok()?,
                self.field("content")["text"].as_str()?,
            )),
        }
    }

    /// The stream that this update belongs to and the text that it adds, if the update is a chunk.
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

    /// Records how many characters the tool call has printed, up to the end of this chunk of output.
    pub fn set_output_end(&mut self, end: usize) {
        if let Self::Other(fields) = self
            && let Some(meta) = fields.get_mut("_meta")
            && let Some(key) = output_key(meta)
        {
            meta[key]["end"] = end.into();
        }
    }

    /// An empty chunk of the same stream, without the update's other changes to its tool call.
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

    /// Appends the text of `next` if the two chunks differ only in their text. Returns whether it did.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let (Self::Text(this), Self::Text(next)) = (self, next) else { return false };
        let alike =
            (this.session_update, &this.message_id, &this.meta) == (next.session_update, &next.message_id, &next.meta);
        if alike {
            this.content.text.push_str(&next.content.text);
        }
        alike
    }

    /// The tool call's fields, if the update is a `tool_call` or a `tool_call_update`.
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

/// An ACP tool call, with every field that the agent sent. Any field may be missing or have the wrong type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = HashMap<String, Value>)]
pub struct ToolCall(pub Map<String, Value>);

impl ToolCall {
    /// A call of an MCP server's tool that reaches the daemon itself, as the policy, the inbox and the audit see it.
    pub fn of_gateway(server: &str, tool: &str, arguments: Value) -> Self {
        let mut input = serde_json::json!({"server": server, "tool": tool});
        input["arguments"] = arguments;
        let (id, title) = (crate::base::random::id(), format!("{server}: {tool}"));
        let fields =
            [("toolCallId", id.into()), ("title", title.into()), ("kind", "other".into()), ("rawInput", input)];
        Self(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    pub fn field(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn id(&self) -> Option<&str> {
        self.field("toolCallId").as_str()
    }

    pub fn title(&self) -> Option<&str> {
        self.field("title").as_str()
    }

    /// The command line in `rawInput.command`. Some agents send a list of words, which is quoted and joined.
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

    /// Joins this call's streamed output and that of `newer` into one `{data, end}`. Text that overlaps appears once.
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

    /// The text blocks in the call's `content`.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.field("content").as_array().into_iter().flatten().filter_map(|item| item["content"]["text"].as_str())
    }

    /// The streamed output, unless there is none or the agent has repeated it in `content`.
    pub fn output_beyond_content(&self) -> Option<&str> {
        let output = self.streamed_output();
        (!output.trim().is_empty() && self.texts().all(|text| !text.contains(output.trim()))).then_some(output)
    }

    /// Applies an update by ACP's rule: a field that is present replaces the old value, and null changes nothing. The
    /// exception is streamed output, which is appended.
    pub fn merge(&mut self, newer: &Self) {
        let output = self.joined_output(newer);
        let stated = newer.0.iter().filter(|(_, value)| !value.is_null());
        self.0.extend(stated.map(|(name, value)| (name.clone(), value.clone())));
        if let (Some(output), Some(Value::Object(meta))) = (output, self.0.get_mut("_meta")) {
            meta.retain(|key, _| !OUTPUT_KEYS.contains(&key.as_str()));
            meta.insert(OUTPUT_KEYS[0].into(), output);
        }
    }

    /// Applies a permission request, which often says less than the call's updates did. So a path or a variable that
    /// the request leaves out is kept.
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
