//! The recent wire and stderr of a session's agents. It is kept in memory only.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::mask::Mask;

const LINES: usize = 200;
const LINE_BYTES: usize = 1000;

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

struct Recorded {
    at: Timestamp,
    from: Source,
    start: Vec<u8>,
    length: usize,
    /// Applied on reading, which is rare.
    mask: Arc<Mask>,
}

#[derive(Clone, Default)]
pub struct Trace {
    lines: Arc<Mutex<VecDeque<Recorded>>>,
    mask: Arc<Mask>,
}

impl Trace {
    /// The same trace, for a run with these secrets.
    pub fn masked(&self, mask: Arc<Mask>) -> Self {
        Self { lines: self.lines.clone(), mask }
    }

    pub fn record(&self, from: Source, line: &[u8]) {
        if line.is_empty() {
            return;
        }
        let mut lines = self.lines.lock();
        // In a flood, the oldest line's buffer serves again.
        let mut start =
            (lines.len() == LINES).then(|| lines.pop_front()).flatten().map(|old| old.start).unwrap_or_default();
        line[..line.len().min(LINE_BYTES)].clone_into(&mut start);
        lines.push_back(Recorded { at: Timestamp::now(), from, start, length: line.len(), mask: self.mask.clone() });
    }

    pub fn lines(&self) -> Vec<TraceLine> {
        let shown = |line: &Recorded| {
            let rest = if line.length > LINE_BYTES { format!("… ({} bytes)", line.length) } else { String::new() };
            TraceLine {
                at: line.at,
                from: line.from,
                text: line.mask.text(String::from_utf8_lossy(&line.start).trim_end()) + &rest,
            }
        };
        self.lines.lock().iter().map(shown).collect()
    }
}
