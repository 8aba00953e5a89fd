//! The output that an agent streams in a call's `_meta`, as the plain ACP `content` that every editor shows.

use serde_json::{Value, json};

use crate::event::text_block;
use crate::text::uncoloured;
use crate::update::{OUTPUT_KEYS, ToolCall};

/// The most calls whose output is remembered. A command may go on printing after its call has finished.
const MOST_CALLS: usize = 100;

/// The calls that have streamed some output, oldest first.
#[derive(Default)]
pub struct Outputs(Vec<ToolCall>);

impl Outputs {
    /// An update replaces `content` whole, so each one that brings output is given all the output so far.
    pub fn fill_in(&mut self, update: &mut Value) {
        let Some(news) = update.as_object().cloned().map(ToolCall).filter(|news| news.id().is_some()) else { return };
        let known = self.0.iter().position(|call| call.id() == news.id()).map(|at| self.0.remove(at));
        // Agents use an id again in a later turn, and a replay announces a call again with all of its output.
        let mut call = known.filter(|_| update["sessionUpdate"] != "tool_call").unwrap_or_default();
        call.merge(&news);
        if call.streamed_output().is_empty() {
            return;
        }
        if let Some(output) = call.output_beyond_content() {
            let stated = call.field("content").as_array().into_iter().flatten().cloned();
            let printed = json!({"type": "content", "content": text_block(&code_block(&uncoloured(output)))});
            if !news.streamed_output().is_empty() || !news.field("content").is_null() {
                update["content"] = stated.chain([printed]).collect();
            }
        }
        if let Some(meta) = update.get_mut("_meta").and_then(Value::as_object_mut) {
            meta.retain(|key, _| !OUTPUT_KEYS.contains(&key.as_str()));
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_CALLS - 1));
        self.0.push(call);
    }
}

/// Editors read `content` as Markdown, and a command's output must stay text.
fn code_block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
