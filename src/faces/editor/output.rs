//! The output that an agent streams in a call's `_meta`, as the plain ACP `content` that every editor shows.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::agent::text_content;
use crate::base::text::uncoloured;
use crate::model::update::{OUTPUT_KEYS, ToolCall};

/// The most calls whose output is remembered. Finished calls count too, as their commands may go on printing.
const MAX_CALLS: usize = 100;
/// An output of up to this many bytes is sent again with every chunk.
const SMALL: usize = 1 << 10;
/// A longer output is sent again once `1 / NEW_PART` of it is new, or once new output has waited for `LONGEST_WAIT`.
const NEW_PART: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct CallOutputs {
    /// The calls that have streamed some output, oldest first.
    calls: Vec<CallOutput>,
    due: Option<Instant>,
}

#[derive(Default)]
struct CallOutput {
    call: ToolCall,
    /// How many bytes have come since the editor was last sent the output.
    unsent: usize,
}

impl CallOutput {
    /// The call's `content` with the output in it. None if the agent's own `content` has the output already.
    fn take_content(&mut self) -> Option<Value> {
        self.unsent = 0;
        let output = self.call.output_beyond_content()?;
        let stated = self.call.field("content").as_array().into_iter().flatten().cloned();
        let printed = text_content(&code_block(&uncoloured(output)));
        Some(stated.chain([printed]).collect())
    }
}

impl CallOutputs {
    /// An update replaces `content` whole, so it must be given all the output so far. To do that for every chunk would
    /// send a long output hundreds of times, so some chunks wait for a later update or for [`Self::flush`].
    pub fn fill_in(&mut self, update: &mut Value) {
        let Some(change) = update.as_object().cloned().map(ToolCall).filter(|change| change.id().is_some()) else {
            return;
        };
        let known = self.calls.iter().position(|it| it.call.id() == change.id()).map(|at| self.calls.remove(at));
        // Agents use an id again in a later turn, and a replay announces a call again with all of its output.
        let mut output = known.filter(|_| update["sessionUpdate"] != "tool_call").unwrap_or_default();
        output.call.merge(&change);
        let length = output.call.streamed_output().len();
        if length == 0 {
            return;
        }
        output.unsent += change.streamed_output().len();
        let is_worth_sending = length <= SMALL || output.unsent * NEW_PART >= length || change.is_finished();
        if (output.unsent > 0 && is_worth_sending || !change.field("content").is_null())
            && let Some(content) = output.take_content()
        {
            update["content"] = content;
        }
        if output.unsent > 0 {
            self.due.get_or_insert_with(|| Instant::now() + LONGEST_WAIT);
        }
        if let Some(meta) = update.get_mut("_meta").and_then(Value::as_object_mut) {
            meta.retain(|key, _| !OUTPUT_KEYS.contains(&key.as_str()));
        }
        self.calls.drain(..self.calls.len().saturating_sub(MAX_CALLS - 1));
        self.calls.push(output);
    }

    /// When [`Self::flush`] should next be called.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// An update for each call that has output which the editor has not been sent.
    pub fn flush(&mut self) -> Vec<Value> {
        self.due = None;
        let update = |output: &mut CallOutput| {
            let content = output.take_content()?;
            Some(json!({"sessionUpdate": "tool_call_update", "toolCallId": output.call.id(), "content": content}))
        };
        self.calls.iter_mut().filter(|output| output.unsent > 0).filter_map(update).collect()
    }
}

/// Editors read `content` as Markdown, and a command's output must stay text.
fn code_block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
