//! The most recent lines on the stdin, stdout and stderr of an agent or an MCP server.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::mask::Mask;
use crate::base::text::{json_spelling, mend_surrogates};

pub const TRACE_LINES: usize = 200;
const KEPT_LINE_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Longleash,
    Stdout,
    Stderr,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TraceLine {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub from: Source,
    pub text: String,
}

#[derive(Clone)]
struct RawLine {
    at: Timestamp,
    from: Source,
    start: Vec<u8>,
    length: usize,
    /// The mask is applied when the trace is read, which is far rarer than recording a line.
    mask: Arc<Mask>,
}

#[derive(Clone, Default)]
pub struct Trace {
    lines: Arc<Mutex<VecDeque<RawLine>>>,
    mask: Arc<Mask>,
}

impl Trace {
    /// A handle on the same trace, whose lines are masked with the secrets of one run.
    pub fn masked(&self, mask: Arc<Mask>) -> Self {
        Self { lines: self.lines.clone(), mask }
    }

    pub fn record(&self, from: Source, line: &[u8]) {
        if line.is_empty() {
            return;
        }
        let mut lines = self.lines.lock();
        // Reuses the oldest line's buffer, so that a flood of output causes no allocations here.
        let mut start =
            (lines.len() == TRACE_LINES).then(|| lines.pop_front()).flatten().map(|old| old.start).unwrap_or_default();
        line[..line.len().min(KEPT_LINE_BYTES)].clone_into(&mut start);
        lines.push_back(RawLine { at: Timestamp::now(), from, start, length: line.len(), mask: self.mask.clone() });
    }

    pub fn lines(&self) -> Vec<TraceLine> {
        let recorded = Vec::from(self.lines.lock().clone());
        recorded.chunk_by(|line, next| Arc::ptr_eq(&line.mask, &next.mask)).flat_map(lines_of_run).collect()
    }
}

fn lines_of_run(run: &[RawLine]) -> Vec<TraceLine> {
    let mut texts: Vec<_> = run.iter().map(|line| String::from_utf8_lossy(&line.start).into_owned()).collect();
    // Chunks of two messages may alternate, and a secret may also span two messages, so both groupings are masked.
    for is_by_message in [true, false] {
        mask_streams(run, &mut texts, is_by_message);
    }
    let shown = |(line, text): (&RawLine, String)| {
        let rest = if line.length > KEPT_LINE_BYTES { format!("… ({} bytes)", line.length) } else { String::new() };
        TraceLine { at: line.at, from: line.from, text: line.mask.text(text.trim_end()) + &rest }
    };
    run.iter().zip(texts).map(shown).collect()
}

/// A secret may be spread over several lines, so the chunks of each stream are masked together.
fn mask_streams(run: &[RawLine], texts: &mut [String], is_by_message: bool) {
    let mut streams = HashMap::<String, Vec<(usize, Chunk)>>::new();
    for (index, (line, text)) in run.iter().zip(&*texts).enumerate() {
        if let Some((stream, chunk)) = chunk_in(line.from, text, is_by_message) {
            streams.entry(stream).or_default().push((index, chunk));
        }
    }
    for chunks in streams.into_values() {
        let masked = run[0].mask.parts(&Vec::from_iter(chunks.iter().map(|(_, chunk)| &chunk.text)));
        for ((index, chunk), masked) in chunks.into_iter().zip(masked).filter(|((_, chunk), it)| chunk.text != *it) {
            let spelled = if run[index].from == Source::Stderr { masked } else { json_spelling(&masked) };
            texts[index].replace_range(chunk.range, &spelled);
        }
    }
}

/// A piece of a streamed text, and the range of its line that holds it.
struct Chunk {
    text: String,
    range: Range<usize>,
}

/// Finds the chunk in a line, and a key for its stream. It uses a regex because a truncated line isn't valid JSON.
fn chunk_in(from: Source, line: &str, is_by_message: bool) -> Option<(String, Chunk)> {
    static STRING_FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(\w+)"\s*:\s*"((?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*)"#).expect("a test reads a trace")
    });
    if from == Source::Stderr {
        return Some(("stderr".into(), Chunk { text: line.into(), range: 0..line.len() }));
    }
    let fields: Vec<_> = STRING_FIELD.captures_iter(line).collect();
    let field = |name: &str| fields.iter().find(|field| &field[1] == name)?.get(2);
    let (stream, spelled) = match field("toolCallId") {
        Some(call) => (call, field("data")?),
        None => (field("sessionUpdate")?, field("text")?),
    };
    let text = serde_json::from_str(&mend_surrogates(&format!("\"{}\"", spelled.as_str()))).ok()?;
    let message = field("messageId").filter(|_| is_by_message).map_or("", |id| id.as_str());
    Some((format!("{} {message}", stream.as_str()), Chunk { text, range: spelled.range() }))
}
