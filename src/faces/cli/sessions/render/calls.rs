//! Tool calls. A quick one is shown once, when it has ended, and a slow one also while it runs.

use std::time::Duration;

use tokio::time::Instant;

use crate::base::text::{clip, headline, printable, uncoloured};
use crate::faces::cli::approvals::card::diffs;
use crate::faces::cli::output::{DIM, GREEN, RED};
use crate::model::event::Decision;
use crate::model::update::ToolCall;

/// A call that runs for longer than this is announced.
const QUICK: Duration = Duration::from_secs(1);
/// How many lines are shown from the end of a call's output, where a command says how it went.
const OUTPUT_LINES: usize = 10;
const FAILURE_LINES: usize = 20;
const LINE_CHARS: usize = 400;
/// How many lines are shown from the start of a call's diffs.
const DIFF_LINES: usize = 40;

/// The calls that have not ended, oldest first.
#[derive(Default)]
pub struct Calls(Vec<Call>);

struct Call {
    call: ToolCall,
    /// When to announce the call. `None` once the user has seen it.
    due: Option<Instant>,
    /// The diffs that an approval has shown, which are not shown again.
    seen_diffs: Vec<String>,
    /// The answer to its latest request for permission.
    decision: Option<Decision>,
}

impl Calls {
    pub fn update(&mut self, news: &ToolCall) -> String {
        let at = self.position(news);
        self.0[at].call.merge(news);
        if self.0[at].call.is_finished() { self.0.remove(at).outcome() } else { String::new() }
    }

    /// Notes a request for permission. If the user `is_asked`, the approval's card shows the call.
    pub fn request(&mut self, request: &ToolCall, is_asked: bool) {
        let at = self.position(request);
        let it = &mut self.0[at];
        it.call.merge_request(request);
        if is_asked {
            (it.due, it.seen_diffs) = (None, diffs(request));
        }
    }

    pub fn answered(&mut self, id: &str, decision: Decision) {
        self.0.iter_mut().filter(|it| it.call.id() == Some(id)).for_each(|it| it.decision = Some(decision));
    }

    pub fn due(&self) -> Option<Instant> {
        self.0.iter().filter_map(|it| it.due).min()
    }

    /// Announces the calls that are due by now, or `all` that the user has not seen.
    pub fn announce(&mut self, all: bool) -> String {
        let due = |it: &mut Call| it.due.take_if(|due| all || *due <= Instant::now()).map(|_| it.title());
        self.0.iter_mut().filter_map(due).map(|title| format!("{DIM}• {title}{DIM:#}\n")).collect()
    }

    fn position(&mut self, call: &ToolCall) -> usize {
        self.0.iter().position(|it| it.call.id() == call.id()).unwrap_or_else(|| {
            self.0.push(Call {
                call: ToolCall::default(),
                due: Some(Instant::now() + QUICK),
                seen_diffs: Vec::new(),
                decision: None,
            });
            self.0.len() - 1
        })
    }
}

impl Call {
    fn title(&self) -> String {
        printable(&self.call.title().and_then(headline).unwrap_or_else(|| "Tool".into()))
    }

    fn outcome(&self) -> String {
        if self.call.status() == "failed" {
            // Agents report a call that they were not let run as one that failed.
            return match self.decision {
                Some(Decision::Deny) => format!("{DIM}• {} (denied){DIM:#}\n", self.title()),
                Some(Decision::Cancelled) => format!("{DIM}• {} (cancelled){DIM:#}\n", self.title()),
                _ => format!("{RED}✗{RED:#} {}\n{}", self.title(), self.output(FAILURE_LINES)),
            };
        }
        // The end of a file that was read says nothing about the work.
        let most = if self.call.field("kind") == "read" { 0 } else { OUTPUT_LINES };
        format!("{GREEN}✓{GREEN:#} {}\n{}{}", self.title(), self.changes(), self.output(most))
    }

    fn changes(&self) -> String {
        let unseen: String = diffs(&self.call).into_iter().filter(|diff| !self.seen_diffs.contains(diff)).collect();
        let shown: String = unseen.lines().take(DIFF_LINES).map(|line| format!("  {line}\n")).collect();
        match unseen.lines().count().saturating_sub(DIFF_LINES) {
            0 => shown,
            more => format!("{shown}  {DIM}… {} left out. /diff shows all changes.{DIM:#}\n", count_of_lines(more)),
        }
    }

    /// The last `most` lines of the output, after a line that says how many came before them.
    fn output(&self, most: usize) -> String {
        let mut texts: Vec<_> = self.call.texts().chain(self.call.output_beyond_content()).collect();
        if texts.is_empty() {
            let raw = self.call.field("rawOutput");
            texts.extend([raw, &raw["output"], &raw["stdout"], &raw["stderr"]].iter().filter_map(|it| it.as_str()));
        }
        let lines: Vec<_> = texts.into_iter().flat_map(|text| unfenced(text).lines()).collect();
        let left_out = lines.len().saturating_sub(most);
        // The start of a very long output was dropped as it came, and with it the count.
        let over = if self.call.output_beyond_content().is_some_and(|it| it.starts_with('…')) { "over " } else { "" };
        let note = (left_out > 0).then(|| format!("… {over}{} left out", count_of_lines(left_out)));
        let lines = note.into_iter().chain(lines[left_out..].iter().map(|line| final_state(line)));
        lines.map(|line| format!("  {DIM}{line}{DIM:#}\n")).collect()
    }
}

/// Output without the code fence that some agents put around it, and without blank lines at its ends.
fn unfenced(text: &str) -> &str {
    let inner = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    inner.map_or(text, |inner| inner.trim_end_matches('`')).trim_start_matches(['\r', '\n']).trim_end()
}

/// A line as a terminal would have left it: a progress bar redraws itself after each carriage return.
fn final_state(line: &str) -> String {
    let line = uncoloured(line);
    printable(&clip(line.trim_end().rsplit('\r').next().unwrap_or_default(), LINE_CHARS))
}

fn count_of_lines(count: usize) -> String {
    format!("{count} {}", if count == 1 { "line" } else { "lines" })
}
