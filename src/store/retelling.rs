//! A conversation as Markdown: for a person to keep, or for another agent to go on from.

use rusqlite::Connection;

use super::Result;
use crate::event::{Decision, Event, Fact, stop};
use crate::policy::Call;
use crate::text::{clip, headline};
use crate::update::Voice;

/// The end of the conversation, of at most about `most` bytes. Thoughts and the output of tools are left out.
pub fn retell(db: &Connection, session: &str, most: usize) -> Result<String> {
    let sql = "SELECT coalesce(t.body, e.body) FROM transcript t JOIN events e USING (seq) WHERE t.session = ? ORDER BY t.seq DESC";
    let mut query = db.prepare_cached(sql)?;
    let (mut rows, mut pieces, mut bytes) = (query.query([session])?, Vec::new(), 0);
    while bytes <= most
        && let Some(row) = rows.next()?
    {
        let piece = serde_json::from_str::<Event>(&row.get::<_, String>(0)?).ok().and_then(|event| piece(event.fact));
        bytes += piece.as_ref().map_or(0, |(_, text)| text.len());
        pieces.extend(piece);
    }
    let (mut told, mut last, mut answer_start) = (String::new(), None, 0);
    for (part, text) in pieces.into_iter().rev() {
        let goes_on = last == Some(part);
        if last == Some(Part::Answer) && !goes_on {
            told += closing_fence(&told[answer_start..]);
        }
        if last == Some(Part::Prompt) && !goes_on {
            told += "\n\n## Agent";
        }
        last = Some(part);
        match part {
            Part::Pause => {}
            Part::Answer if goes_on => {}
            Part::Step if goes_on => told += "\n",
            _ => {
                told += "\n\n";
                answer_start = told.len();
            }
        }
        told += &text;
    }
    let start = told.ceil_char_boundary(told.len().saturating_sub(most));
    Ok(format!("{}{}\n", if start > 0 { "… " } else { "" }, told[start..].trim()))
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Prompt,
    Answer,
    Step,
    /// A thought, which parts two answers.
    Pause,
}

/// An answer that was cut short in a block of code must not swallow what follows.
fn closing_fence(answer: &str) -> &'static str {
    if answer.lines().filter(|line| line.starts_with("```")).count() % 2 == 1 { "\n```" } else { "" }
}

fn piece(fact: Fact) -> Option<(Part, String)> {
    let prompt = |text: &str| {
        (Part::Prompt, format!("## User\n\n> {}", text.trim_end().lines().collect::<Vec<_>>().join("\n> ")))
    };
    let step = |text: String| (Part::Step, format!("- {text}"));
    Some(match fact {
        Fact::EarlierPrompt { text } => prompt(&text),
        Fact::TurnStarted { text, attachments, context, .. } => {
            let attached = attachments.iter().map(|it| format!("Attached: {}", code(&it.name)));
            let seen = context
                .map(|it| format!("Data from the page: {}", code(&clip(&serde_json::json!(it).to_string(), 1000))));
            prompt(&attached.chain(seen).fold(text.to_string(), |text, more| format!("{text}\n\n{more}")))
        }
        Fact::Update { update } => match (update.text(), update.tool_call()) {
            (Some((Voice::Answer, text)), _) => (Part::Answer, text.into()),
            (Some((Voice::Thought, _)), _) => (Part::Pause, String::new()),
            (_, Some(call)) => {
                let outcome = if call.status() == "failed" { " (failed)" } else { "" };
                step(format!(
                    "{}: {}{outcome}",
                    crate::text::word(Call(&call).kind()),
                    code(&headline(&Call(&call).summary())?)
                ))
            }
            _ => return None,
        },
        Fact::ApprovalResolved { decision: Decision::Deny, by, .. } => step(format!("Denied by {}", code(&by))),
        Fact::TurnEnded { stop_reason, .. } if stop_reason != stop::END_TURN => {
            step(format!("The turn ended: {}", code(&stop_reason)))
        }
        Fact::Undone(undo) => {
            let did = if undo.redo { "brought back the undone" } else { "undid" };
            step(format!("The user {did} changes to {}", code(&headline(&undo.paths.join(", "))?)))
        }
        Fact::Moved { cwd, .. } => {
            step(format!("The work goes on in {}. Earlier paths may be of another folder.", code(&cwd)))
        }
        Fact::HandedOver { agent, .. } => step(format!("Handed over to {}", code(&agent))),
        _ => return None,
    })
}

/// One line that stays text.
pub fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}
