//! The turns that a session has stored of its agent's present conversation.

use std::collections::HashSet;

use super::likeness::squeezed;
use crate::model::event::{Fact, NoticeCode, Opened, Seq, stop};
use crate::model::update::ChunkKind;
use crate::session::machine::is_slash_command;

#[derive(Default)]
pub struct Known {
    turns: Vec<KnownTurn>,
    conversation: Option<String>,
    /// Where the agent began a new conversation, which has none of the turns before.
    beginnings: Vec<Seq>,
    /// The ids of the prompts that had other blocks than their text, as an editor's may.
    with_blocks: HashSet<String>,
}

/// Its texts have no whitespace, since agents trim and join them in their own ways.
#[derive(Default)]
pub struct KnownTurn {
    seq: Seq,
    /// The prompt, and then each that joined the turn. With each is whether the agent was given more than its text.
    prompts: Vec<(String, bool)>,
    pub answer: String,
    pub message_ids: HashSet<String>,
    pub call_ids: HashSet<String>,
    /// Why the turn failed, which the agent may have saved as its answer.
    pub failure: String,
    pub stop_reason: Option<String>,
    /// Turns before this one are part of the conversation, but not in the log.
    pub begins_late: bool,
    /// It came from a history, and so may have been made before turns that were stored earlier.
    pub is_imported: bool,
}

pub struct KnownPrompt<'a> {
    pub text: &'a str,
    pub is_wrapped: bool,
    pub turn: &'a KnownTurn,
}

impl KnownTurn {
    /// An imported turn counts too, because it may have been read while it ran.
    pub fn is_cut_short(&self) -> bool {
        self.stop_reason.as_deref() != Some(stop::END_TURN)
    }

    pub fn was_joined(&self) -> bool {
        self.prompts.len() > 1
    }
}

impl Known {
    pub fn add(&mut self, seq: Seq, fact: Fact) {
        let begun = |text: &str, is_wrapped: bool| {
            let prompts = vec![(squeezed(text), is_wrapped || is_slash_command(text))];
            KnownTurn { seq, prompts, ..KnownTurn::default() }
        };
        match (fact, self.turns.last_mut()) {
            (Fact::SessionCreated { adopt, .. }, _) => self.conversation = adopt,
            (Fact::RunStarted(run), _) => {
                let former = self.conversation.replace(run.agent_session);
                if run.opened == Opened::New && former != self.conversation {
                    self.beginnings.push(seq);
                }
            }
            (Fact::Rewound(rewind), _) => {
                self.turns.retain(|turn| turn.seq < rewind.from);
                self.beginnings.retain(|seq| *seq < rewind.from);
            }
            (Fact::Forked(fork), _) => self.turns = inherited(&fork.conversation, seq),
            (Fact::EarlierPrompt { text }, _) => {
                self.turns.push(KnownTurn { is_imported: true, ..begun(&text, false) })
            }
            (Fact::Prompt(prompt), _) if prompt.content.is_some() => _ = self.with_blocks.insert(prompt.prompt_id),
            (Fact::TurnStarted { prompt_id, text, attachments, context, note, .. }, _) => {
                let has_more = self.with_blocks.remove(&prompt_id) || !attachments.is_empty();
                self.turns.push(begun(&text, has_more || context.is_some() || note.is_some()));
            }
            // This event doesn't say whether a page's context went with it.
            (Fact::PromptJoined { text, .. }, Some(turn)) => turn.prompts.push((squeezed(&text), true)),
            (Fact::TurnEnded { stop_reason, .. }, Some(turn)) => turn.stop_reason = Some(stop_reason),
            (Fact::Notice(notice), Some(turn)) if notice.code == NoticeCode::TurnFailed => {
                turn.failure = squeezed(&notice.message);
            }
            (fact @ Fact::Update { .. }, None) => {
                self.turns.push(begun("", false));
                self.add(seq, fact);
            }
            (Fact::Update { update }, Some(turn)) => {
                if let Some((ChunkKind::Answer, text)) = update.text() {
                    turn.answer += &squeezed(text);
                }
                turn.message_ids.extend(update.message_id().map(Into::into));
                turn.call_ids.extend(update.field("toolCallId").as_str().map(Into::into));
            }
            _ => {}
        }
    }

    pub fn prompts(&self) -> Vec<KnownPrompt<'_>> {
        let turns = self.turns.iter().filter(|turn| self.beginnings.last().is_none_or(|seq| turn.seq > *seq));
        let prompts = turns.flat_map(|turn| turn.prompts.iter().map(move |prompt| (prompt, turn)));
        prompts.map(|((text, is_wrapped), turn)| KnownPrompt { text, is_wrapped: *is_wrapped, turn }).collect()
    }
}

/// A fork has its parent's turns only as the Markdown of `store/markdown.rs`, which may lack the oldest.
fn inherited(markdown: &str, seq: Seq) -> Vec<KnownTurn> {
    let turn = |section: &str| {
        let (prompt, answer) = section.split_once("\n## Agent").unwrap_or((section, ""));
        let quoted = prompt.lines().filter_map(|line| line.strip_prefix('>'));
        let typed = quoted.take_while(|line| !line.starts_with(" Attached: ") && !line.starts_with(" Data from the"));
        let (prompts, answer) = (vec![(typed.map(squeezed).collect(), true)], squeezed(answer));
        KnownTurn { seq, prompts, answer, begins_late: true, ..KnownTurn::default() }
    };
    format!("\n{markdown}").split("\n## User").filter(|it| !it.trim().is_empty()).map(turn).collect()
}
