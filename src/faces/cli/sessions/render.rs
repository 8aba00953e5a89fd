//! Turns events into terminal lines. Text is printed in whole lines, because the user is typing on the line below.

use std::collections::HashMap;

use serde_json::Value;
use unicode_width::UnicodeWidthChar;

use super::diff::counted;
use crate::base::text::{headline, one_line, printable, printable_chunk, uncoloured};
use crate::faces::cli::output::{BOLD, DIM, GREEN, RED, YELLOW};
use crate::model::event::{Decision, Fact, JobState, by, stop};
use crate::model::update::{ChunkKind, ToolCall, Update};
use crate::platform::local_time;

/// How many lines of a finished tool call's output are shown.
const OUTPUT_LINES: usize = 6;

#[derive(Default)]
pub struct Renderer {
    /// Text whose line is not yet complete.
    partial: Option<(ChunkKind, String)>,
    /// Each unfinished call, and the title last shown for it.
    calls: HashMap<String, (ToolCall, Option<String>)>,
    /// The title of each pending approval.
    asked: HashMap<String, String>,
}

impl Renderer {
    /// Returns the complete lines to print for `fact`, which may be none.
    pub fn show(&mut self, fact: &Fact, width: usize) -> String {
        let shown = match fact {
            Fact::Update { update } => match update.text() {
                Some((voice, text)) => return self.stream(voice, text, width),
                None => self.update(update),
            },
            Fact::EarlierPrompt { text } => prompt(text),
            Fact::TurnStarted { origin: Some(_), .. } => format!("\n{DIM}The agent went on by itself.{DIM:#}\n"),
            // Until now, an unfinished call may have gone on in the background.
            Fact::TurnStarted { text, .. } => {
                self.calls.clear();
                prompt(text)
            }
            Fact::PromptJoined { text, .. } => {
                format!("{BOLD}› {}{BOLD:#} {DIM}(joined the turn){DIM:#}\n", printable(text.trim_end()))
            }
            Fact::TurnEnded { stop_reason, changes, usage_limit, .. } => {
                let how = match usage_limit.map(|limit| limit.resets_at) {
                    Some(Some(time)) => format!("usage limit, until {}", local_time(time)),
                    Some(None) => "usage limit".into(),
                    None if stop_reason == stop::END_TURN => "done".into(),
                    None => printable(stop_reason),
                };
                let changes = changes.filter(|counts| counts.files > 0).map(|counts| format!(", {}", counted(counts)));
                format!("{DIM}── {how}{}{DIM:#}\n", changes.unwrap_or_default())
            }
            Fact::Undone(undo) => format!("{DIM}Undone by {}: {}{DIM:#}\n", printable(&undo.by), counted(undo.changes)),
            Fact::ApprovalRequested { approval_id, tool_call, .. } => {
                self.asked.insert(approval_id.clone(), tool_call.title().and_then(headline).unwrap_or_default());
                String::new()
            }
            Fact::ApprovalResolved { approval_id, decision: Decision::Allow, by, .. } if by == by::POLICY => {
                self.asked.remove(approval_id);
                String::new()
            }
            Fact::ApprovalResolved { approval_id, decision, by, .. } => {
                let (style, verdict) = match decision {
                    Decision::Allow => (GREEN, "Allowed"),
                    Decision::Deny => (RED, "Denied"),
                    Decision::Cancelled => (DIM, "Withdrawn"),
                };
                // Name the request, because it may not be the one that was shown last.
                let what = self.asked.remove(approval_id).unwrap_or_default();
                format!("{style}{verdict}{style:#} {DIM}{}{DIM:#}\n", printable(&format!("by {by}: {what}")))
            }
            Fact::JobStarted(job) if job.command.is_empty() => format!("{DIM}Filling the worktree.{DIM:#}\n"),
            Fact::JobStarted(job) => format!("{DIM}$ {}{DIM:#}\n", printable(&job.command)),
            Fact::JobEnded(end) => {
                let style = if end.state == JobState::Passed { GREEN } else { RED };
                format!("{style}{}.{style:#}\n", end.state.sentence(end.kind, end.exit_code))
            }
            Fact::ShipEnded(shipment) if shipment.failure.is_none() => {
                format!("{DIM}{}{DIM:#}\n", super::ship::outcome(shipment))
            }
            Fact::Moved { cwd, .. } => format!("{DIM}Now working in {}.{DIM:#}\n", printable(cwd)),
            Fact::WorktreeRestored { head } => format!(
                "The worktree was gone, so it was made again from {}. What was not committed is not in it.\n",
                printable(head.as_deref().unwrap_or("the project's current commit"))
            ),
            Fact::LeashChanged { leash, .. } => format!("{DIM}{}{DIM:#}\n", leash.sentence()),
            Fact::FenceBlocked { kind, subject } => {
                format!("{YELLOW}{}{YELLOW:#} {DIM}See `longleash leash`.{DIM:#}\n", kind.sentence(&one_line(subject)))
            }
            Fact::Forked(fork) => format!("{DIM}Forked from session {}.{DIM:#}\n", printable(&fork.parent.session)),
            Fact::Rewound(_) => format!("{DIM}Rewound to an earlier prompt. The turns since are abandoned.{DIM:#}\n"),
            Fact::HandedOver { agent, .. } => format!("{DIM}Handed over to {}.{DIM:#}\n", printable(agent)),
            Fact::Notice(notice) => format!("{YELLOW}{}{YELLOW:#}\n", printable(&notice.message)),
            Fact::QueueHeld => format!("{DIM}The queued prompts are held. /continue runs them.{DIM:#}\n"),
            Fact::OptionChosen { option_id, value } => {
                format!("{DIM}{}{DIM:#}\n", printable(&format!("{option_id}: {value}")))
            }
            _ => String::new(),
        };
        if shown.is_empty() { shown } else { self.flush() + &shown }
    }

    pub fn has_partial(&self) -> bool {
        self.partial.as_ref().is_some_and(|(_, text)| !text.is_empty())
    }

    /// Returns the buffered text as a complete line.
    pub fn flush(&mut self) -> String {
        let partial = self.partial.take().filter(|(_, text)| !text.is_empty());
        partial.map(|(voice, text)| line(voice, &text)).unwrap_or_default()
    }

    fn stream(&mut self, voice: ChunkKind, text: &str, width: usize) -> String {
        let mut shown =
            if self.partial.as_ref().is_some_and(|(last, _)| *last != voice) { self.flush() } else { String::new() };
        let (_, partial) = self.partial.get_or_insert((voice, String::new()));
        partial.push_str(&printable_chunk(text));
        let mut rest = partial.as_str();
        while let Some((whole, after)) = first_line(rest, width) {
            shown += &line(voice, whole);
            rest = after;
        }
        *partial = rest.to_owned();
        shown
    }

    fn update(&mut self, update: &Update) -> String {
        if update.kind() == "plan" {
            return update.field("entries").as_array().into_iter().flatten().map(plan_entry).collect();
        }
        let Some(news) = update.tool_call() else { return String::new() };
        let id = news.id().unwrap_or_default();
        let (call, last_title) = self.calls.entry(id.to_owned()).or_default();
        call.merge(&news);
        let title = printable(&call.title().and_then(headline).unwrap_or_else(|| "Tool".into()));
        if !call.is_finished() {
            let is_new = last_title.replace(title.clone()).as_ref() != Some(&title);
            return if is_new { format!("{DIM}• {title}{DIM:#}\n") } else { String::new() };
        }
        let (style, mark) = if call.status() == "completed" { (GREEN, '✓') } else { (RED, '✗') };
        let lines = call.texts().chain(call.output_beyond_content()).flat_map(str::lines).map(uncoloured);
        let output = lines.filter(|line| !line.starts_with("```")).filter_map(|line| headline(&line));
        let output: String =
            output.take(OUTPUT_LINES).map(|line| format!("  {DIM}{}{DIM:#}\n", printable(&line))).collect();
        self.calls.remove(id);
        format!("{style}{mark}{style:#} {title}\n{output}")
    }
}

fn prompt(text: &str) -> String {
    format!("\n{BOLD}› {}{BOLD:#}\n", printable(text.trim_end()))
}

fn line(voice: ChunkKind, text: &str) -> String {
    match voice {
        ChunkKind::Answer => format!("{text}\n"),
        ChunkKind::Thought => format!("{DIM}{text}{DIM:#}\n"),
    }
}

fn plan_entry(entry: &Value) -> String {
    let mark = match entry["status"].as_str() {
        Some("completed") => "[x]",
        Some("in_progress") => "[>]",
        _ => "[ ]",
    };
    format!("{DIM}{mark} {}{DIM:#}\n", printable(entry["content"].as_str().unwrap_or_default()))
}

/// Splits off a line that has ended, or has filled `width` columns.
fn first_line(text: &str, width: usize) -> Option<(&str, &str)> {
    let (mut columns, mut last_space) = (0, None);
    for (at, c) in text.char_indices() {
        columns += c.width().unwrap_or(0);
        match c {
            '\n' => return Some((&text[..at], &text[at + 1..])),
            ' ' => last_space = Some(at),
            _ => {}
        }
        if columns > width && at > 0 {
            return Some(last_space.map_or(text.split_at(at), |space| (&text[..space], &text[space + 1..])));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_wrapped_by_columns_at_spaces() {
        let mut renderer = Renderer::default();
        let shown: String = ["one tw", "o three\n", "가나다라마바", "사"]
            .map(|text| renderer.stream(ChunkKind::Answer, text, 10))
            .concat();
        assert_eq!(shown + &renderer.flush(), "one two\nthree\n가나다라마\n바사\n");
    }
}
