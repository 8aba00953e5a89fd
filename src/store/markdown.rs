//! Renders a conversation as Markdown, for export or for the agent that takes over a session.

use std::collections::HashMap;

use rusqlite::{Connection, params};

use super::{Result, log};
use crate::base::limits::BRIEFING_BYTES;
use crate::base::text::{clip, headline};
use crate::model::event::{Attachment, Decision, Event, Fact, Seq, ShipAction, stop};
use crate::model::update::{ChunkKind, ToolCall};
use crate::policy::CallView;

/// The heading of a message that joined a turn.
const JOINED: &str = "User, during the turn";

/// Renders all of a session's conversation, abandoned turns included. Thoughts and tool output are left out.
pub fn to_markdown(db: &Connection, session: &str) -> Result<String> {
    render(db, session, Seq::MAX, usize::MAX, true)
}

/// The end of the conversation before the event `before`, for an agent. The turns abandoned by then are left out.
pub fn briefing(db: &Connection, session: &str, before: Seq) -> Result<String> {
    render(db, session, before, BRIEFING_BYTES, false)
}

/// Renders the last `most` bytes or so.
fn render(db: &Connection, session: &str, mut before: Seq, most: usize, shows_abandoned: bool) -> Result<String> {
    let sql = "SELECT coalesce(t.body, e.body) FROM transcript t JOIN events e USING (seq)
               WHERE t.session = ? AND t.seq < ? ORDER BY t.seq DESC";
    let mut query = db.prepare_cached(sql)?;
    let (mut rows, mut entries, mut bytes) = (query.query(params![session, log::in_range(before)])?, Vec::new(), 0);
    while bytes <= most
        && let Some(row) = rows.next()?
    {
        // A rewind doesn't take back a move.
        let stands = |event: &Event| event.seq < before || matches!(event.fact, Fact::Moved { .. });
        let event = serde_json::from_str::<Event>(&row.get::<_, String>(0)?).ok().filter(stands);
        let entry = match event.map(|event| event.fact) {
            Some(Fact::Rewound(rewind)) if !shows_abandoned => {
                before = rewind.from;
                continue;
            }
            fact => fact.and_then(entry),
        };
        bytes += entry.as_ref().map_or(0, ConversationItem::min_bytes);
        entries.extend(entry);
    }
    let (mut markdown, mut last, mut answer_start) = (String::new(), None, 0);
    for (part, text) in pieces(entries.into_iter().rev()) {
        let continues = last == Some(part);
        if last == Some(BlockKind::Answer) && !continues {
            markdown += closing_fence(&markdown[answer_start..]);
        }
        if last == Some(BlockKind::Prompt) && !continues {
            markdown += "\n\n## Agent";
        }
        last = Some(part);
        match part {
            BlockKind::Pause => {}
            BlockKind::Answer if continues => {}
            BlockKind::Step if continues => markdown += "\n",
            _ => {
                markdown += "\n\n";
                answer_start = markdown.len();
            }
        }
        markdown += &text;
    }
    let start = markdown.ceil_char_boundary(markdown.len().saturating_sub(most));
    Ok(format!("{}{}\n", if start > 0 { "… " } else { "" }, markdown[start..].trim()))
}

#[derive(Clone, Copy, PartialEq)]
enum BlockKind {
    Prompt,
    Answer,
    Step,
    /// A thought or the start of another message. It has no text, and only separates two answers.
    Pause,
}

/// Closes a code block that an interrupted answer left open, so that it doesn't include the text that follows.
fn closing_fence(answer: &str) -> &'static str {
    if answer.lines().filter(|line| line.starts_with("```")).count() % 2 == 1 { "\n```" } else { "" }
}

/// The part of one transcript entry that is rendered.
enum ConversationItem {
    Text(BlockKind, String),
    Answer { message: Option<String>, text: String },
    Call(CallLine),
    ApprovalUpdated { approval: String, what: String },
    Answered { approval: String, decision: Decision, by: String },
}

impl ConversationItem {
    /// A lower bound on the rendered size. An approval counts as zero, because it may share its call's line.
    fn min_bytes(&self) -> usize {
        match self {
            Self::Text(_, text)
            | Self::Answer { text, .. }
            | Self::Call(CallLine { what: Some(text), approval: None, .. }) => text.len(),
            _ => 0,
        }
    }
}

/// The line for a tool call or a question, with its outcome.
#[derive(Default)]
struct CallLine {
    id: Option<String>,
    /// The call's kind and summary. None if the agent didn't describe the call.
    what: Option<String>,
    /// The call's status. Empty if the call is known only from its approval.
    status: String,
    approval: Option<String>,
    answer: Option<(Decision, String)>,
}

impl CallLine {
    fn of(call: &ToolCall) -> Self {
        Self { id: call.id().map(Into::into), what: describe(call), ..Self::default() }
    }

    /// Adds what `more` says about the call. The approval's description wins, because that is what the user answered.
    fn merge(&mut self, more: Self) {
        if more.approval.is_some() {
            (self.what, self.approval) = (more.what.or(self.what.take()), more.approval);
        } else {
            (self.what, self.status) = (self.what.take().or(more.what), more.status);
        }
    }

    fn text(&self) -> Option<String> {
        let what = self.what.as_deref().or(self.approval.as_ref().map(|_| "A call that the agent did not describe"))?;
        let answer = match &self.answer {
            Some((Decision::Deny, by)) => format!("\n  - Denied by {}", code_span(by)),
            Some((Decision::Allow, _)) => String::new(),
            _ if self.approval.is_none() => String::new(),
            _ if self.status == "completed" => "\n  - Finished without waiting for an answer".into(),
            _ => "\n  - Asked, and not answered".into(),
        };
        Some(format!("- {what}{}{answer}", if self.status == "failed" { " (failed)" } else { "" }))
    }
}

/// Turns the entries into blocks of text, with one line for each call and the answer to its approval. Calls run in
/// parallel, so answers are matched by id. A call's own update may come before its approval, after it, or never.
fn pieces(entries: impl Iterator<Item = ConversationItem>) -> impl Iterator<Item = (BlockKind, String)> {
    enum Piece {
        Text(BlockKind, String),
        /// An index into `lines`. The values of `by_call` and `by_approval` are such indexes too.
        Line(usize),
    }
    let (mut pieces, mut lines) = (Vec::new(), Vec::<CallLine>::new());
    let (mut by_call, mut by_approval) = (HashMap::<String, usize>::new(), HashMap::<String, usize>::new());
    let mut last_message = None;
    for entry in entries {
        match entry {
            ConversationItem::Answer { message, text } => {
                if std::mem::replace(&mut last_message, message) != last_message {
                    pieces.push(Piece::Text(BlockKind::Pause, String::new()));
                }
                pieces.push(Piece::Text(BlockKind::Answer, text));
            }
            ConversationItem::Text(part, text) => {
                // Agents reuse tool call ids from turn to turn.
                if part == BlockKind::Prompt && !text.trim_start_matches("## ").starts_with(JOINED) {
                    by_call.clear();
                }
                pieces.push(Piece::Text(part, text));
            }
            ConversationItem::Call(call) => {
                let known = call.id.as_ref().and_then(|id| by_call.get(id).copied());
                // A second approval for one call has an answer of its own, and so gets a line of its own.
                let shared = known.filter(|&index| call.approval.is_none() || lines[index].approval.is_none());
                let index = shared.unwrap_or_else(|| {
                    pieces.push(Piece::Line(lines.len()));
                    lines.push(CallLine::default());
                    lines.len() - 1
                });
                by_call.extend(call.id.clone().map(|id| (id, index)));
                by_approval.extend(call.approval.clone().map(|approval| (approval, index)));
                lines[index].merge(call);
            }
            ConversationItem::ApprovalUpdated { approval, what } => {
                by_approval.get(&approval).into_iter().for_each(|&index| lines[index].what = Some(what.clone()));
            }
            ConversationItem::Answered { approval, decision, by } => {
                if let Some(&index) = by_approval.get(&approval) {
                    lines[index].answer = Some((decision, by));
                }
            }
        }
    }
    pieces.into_iter().filter_map(move |piece| match piece {
        Piece::Text(part, text) => Some((part, text)),
        Piece::Line(index) => Some((BlockKind::Step, lines[index].text()?)),
    })
}

fn describe(call: &ToolCall) -> Option<String> {
    Some(format!(
        "{}: {}",
        crate::base::text::word(CallView(call).kind()),
        code_span(&headline(&CallView(call).summary())?)
    ))
}

fn entry(fact: Fact) -> Option<ConversationItem> {
    let prompt = |heading: &str, text: &str| {
        let quoted = text.trim_end().lines().collect::<Vec<_>>().join("\n> ");
        ConversationItem::Text(BlockKind::Prompt, format!("## {heading}\n\n> {quoted}"))
    };
    let with_attached = |text: &str, attachments: &[Attachment]| {
        attachments.iter().fold(text.to_owned(), |text, it| format!("{text}\n\nAttached: {}", code_span(&it.name)))
    };
    let step = |text: String| ConversationItem::Text(BlockKind::Step, format!("- {text}"));
    Some(match fact {
        Fact::EarlierPrompt { text } => prompt("User", &text),
        Fact::TurnStarted { origin: Some(_), .. } => step("The agent went on by itself.".into()),
        Fact::PromptJoined { text, attachments, .. } => prompt(JOINED, &with_attached(&text, &attachments)),
        Fact::TurnStarted { text, attachments, context, .. } => {
            let seen = context.map(|it| {
                format!("\n\nData from the page: {}", code_span(&clip(&serde_json::json!(it).to_string(), 1000)))
            });
            prompt("User", &(with_attached(&text, &attachments) + &seen.unwrap_or_default()))
        }
        Fact::Update { update } => match (update.text(), update.tool_call()) {
            (Some((ChunkKind::Answer, text)), _) => {
                ConversationItem::Answer { message: update.message_id().map(Into::into), text: text.into() }
            }
            (Some((ChunkKind::Thought, _)), _) => ConversationItem::Text(BlockKind::Pause, String::new()),
            (_, Some(call)) => ConversationItem::Call(CallLine { status: call.status().into(), ..CallLine::of(&call) }),
            _ => return None,
        },
        // A question may refer to a tool call, but answering it doesn't approve that call, so it gets its own line.
        Fact::ApprovalRequested { approval_id, question: Some(question), .. } => ConversationItem::Call(CallLine {
            what: Some(format!("question: {}", code_span(&headline(&question.message).unwrap_or_default()))),
            approval: Some(approval_id),
            ..CallLine::default()
        }),
        Fact::ApprovalRequested { approval_id, tool_call, .. } => {
            ConversationItem::Call(CallLine { approval: Some(approval_id), ..CallLine::of(&tool_call) })
        }
        Fact::ApprovalUpdated { approval_id, tool_call, .. } => {
            ConversationItem::ApprovalUpdated { approval: approval_id, what: describe(&tool_call)? }
        }
        Fact::ApprovalResolved { approval_id, decision, by, .. } => {
            ConversationItem::Answered { approval: approval_id, decision, by }
        }
        Fact::TurnEnded { usage_limit: Some(_), .. } => step("The turn stopped at a usage limit.".into()),
        Fact::TurnEnded { stop_reason, .. } if stop_reason != stop::END_TURN => {
            step(format!("The turn ended: {}", code_span(&stop_reason)))
        }
        Fact::Undone(undo) => {
            let did = if undo.redo { "brought back the undone" } else { "undid" };
            step(format!("The user {did} changes to {}", code_span(&headline(&undo.paths.join(", "))?)))
        }
        Fact::ShipEnded(shipment) if shipment.failure.is_none() => step(match shipment.action {
            ShipAction::Commit => "The user committed the work.".into(),
            ShipAction::Merge => format!("The user merged the work into {}", code_span(&shipment.base?)),
            ShipAction::Push | ShipAction::PullRequest => "The user pushed the work.".into(),
        }),
        Fact::Moved { cwd, .. } => {
            step(format!("The work goes on in {}. Earlier paths may be of another folder.", code_span(&cwd)))
        }
        Fact::Forked(fork) => {
            let place =
                format!("The work goes on in {}. Earlier paths may be of another folder.", code_span(&fork.cwd));
            let earlier = fork.conversation.trim_end();
            ConversationItem::Text(BlockKind::Step, format!("{earlier}{}\n\n- Forked. {place}", closing_fence(earlier)))
        }
        Fact::Rewound(_) => {
            step("Rewound: an earlier prompt is sent again, and the turns since it are abandoned".into())
        }
        Fact::JobStarted(job) if !job.command.is_empty() => step(format!("Longleash ran {}", code_span(&job.command))),
        Fact::JobEnded(end) => step(end.state.sentence(end.kind, end.exit_code)),
        Fact::LeashChanged { leash, .. } => step(leash.sentence().into()),
        Fact::HandedOver { agent, .. } => step(format!("Handed over to {}", code_span(&agent))),
        _ => return None,
    })
}

/// Wraps `text` in a one-line Markdown code span, so that nothing in it is read as markup.
pub fn code_span(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}
