//! An agent's history, split into turns.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::known::{KnownPrompt, KnownTurn};
use super::likeness::{holds, is_compared, is_same, squeezed};
use crate::model::event::Fact;
use crate::model::history::{as_typed, is_conversation, mark_as_earlier, without_placeholders};
use crate::model::update::{ChunkKind, Update};
use crate::session::machine::is_slash_command;

/// A shorter id of a message may be a mere count, which says nothing in another run.
const UNIQUE_ID_BYTES: usize = 20;

#[derive(Default)]
pub struct ToldTurn {
    /// There is none for what comes before the first prompt, as after a compaction.
    pub prompt: Option<ToldPrompt>,
    /// The text of the answers, with no whitespace.
    pub answer: String,
    message_ids: HashSet<String>,
    updates: Vec<Update>,
}

#[derive(Default)]
pub struct ToldPrompt {
    id: Option<String>,
    blocks: Vec<String>,
    /// Each of `blocks` with no whitespace.
    pub squeezed_blocks: Vec<String>,
    /// Those, joined.
    pub own_squeezed: String,
    /// The same, with the blocks that were left out as earlier prompts.
    pub squeezed: String,
}

pub fn turns(history: Vec<Update>, ours: &[KnownPrompt]) -> Vec<ToldTurn> {
    let (mut turns, mut last) = (Vec::new(), ToldTurn::default());
    for update in history.into_iter().filter(is_conversation).filter_map(without_placeholders) {
        if update.kind() != "user_message_chunk" {
            last.add(update);
        } else if let Some(block) = typed_text(update.field("content")) {
            let id = update.message_id();
            let goes_on = |it: &ToldPrompt| it.id.as_deref() == id;
            if !last.updates.is_empty() || !last.prompt.as_ref().is_some_and(goes_on) {
                turns.push(std::mem::take(&mut last));
            }
            last.prompt
                .get_or_insert_with(|| ToldPrompt { id: id.map(Into::into), ..ToldPrompt::default() })
                .add(block);
        }
    }
    turns.push(last);
    turns.retain(|turn| turn.prompt.is_some() || !turn.updates.is_empty());
    let unanswered = Vec::from_iter(ours.iter().filter(|it| it.turn.answer.is_empty()).map(|it| it.text));
    turns.iter_mut().flat_map(|turn| &mut turn.prompt).for_each(|prompt| prompt.leave_out(&unanswered));
    forget_repeated_ids(&mut turns);
    turns
}

fn typed_text(content: &Value) -> Option<String> {
    let is_hidden = content["annotations"]["audience"].as_array().is_some_and(|all| all.iter().all(|it| it != "user"));
    let name = || format!("[{}]", content["name"].as_str().or(content["type"].as_str()).unwrap_or_default());
    let text = content["text"].as_str().map_or_else(|| Some(name()), as_typed);
    text.filter(|text| !is_hidden && !text.is_empty())
}

fn forget_repeated_ids(turns: &mut [ToldTurn]) {
    let mut counts = HashMap::<String, usize>::new();
    turns.iter().flat_map(|turn| &turn.message_ids).for_each(|id| *counts.entry(id.clone()).or_default() += 1);
    turns.iter_mut().for_each(|turn| turn.message_ids.retain(|id| counts[id] == 1));
}

impl ToldPrompt {
    fn add(&mut self, block: String) {
        self.squeezed += &squeezed(&block);
        self.squeezed_blocks.push(squeezed(&block));
        self.blocks.push(block);
    }

    /// With no ids, a prompt that got no answer looks like the first block of the next one.
    fn leave_out(&mut self, unanswered: &[&str]) {
        let is_earlier = |block: &&String| self.id.is_none() && unanswered.iter().any(|it| is_same(it, block));
        let count = self.squeezed_blocks.iter().take(self.blocks.len() - 1).take_while(is_earlier).count();
        self.blocks.drain(..count);
        self.squeezed_blocks.drain(..count);
        self.own_squeezed = self.squeezed_blocks.concat();
    }

    fn text(&self) -> String {
        Vec::from_iter(self.blocks.iter().map(|block| block.trim_matches('\n'))).join("\n\n")
    }
}

impl ToldTurn {
    fn add(&mut self, update: Update) {
        if let Some((ChunkKind::Answer, text)) = update.text() {
            self.answer += &squeezed(text);
        }
        self.message_ids.extend(update.message_id().filter(|id| id.len() >= UNIQUE_ID_BYTES).map(Into::into));
        self.updates.push(update);
    }

    pub fn shares_id_with(&self, known: &KnownTurn) -> bool {
        !self.message_ids.is_disjoint(&known.message_ids)
    }

    /// A command with no answer, such as `/model`, was for the interface and is no turn.
    pub fn is_worth_storing(&self) -> bool {
        !self.updates.is_empty() || self.prompt.as_ref().is_some_and(|prompt| !is_slash_command(&prompt.text()))
    }

    pub fn into_facts(self) -> Vec<Fact> {
        let prompt = self.prompt.map(|prompt| Fact::EarlierPrompt { text: prompt.text() });
        prompt.into_iter().chain(self.updates.into_iter().map(imported)).collect()
    }

    /// What the agent did beyond `known`, if `known` is the beginning of this turn and the agent said more.
    pub fn rest_after(self, known: &KnownTurn) -> Vec<Fact> {
        if self.answer.strip_prefix(&known.answer).is_none_or(|rest| !is_news(rest, known)) {
            return Vec::new();
        }
        let (mut to_skip, mut rest) = (known.answer.chars().count(), Vec::new());
        for mut update in self.updates {
            let is_answer = matches!(update.text(), Some((ChunkKind::Answer, _)));
            let is_new = match update.field("toolCallId").as_str() {
                Some(call) => !known.call_ids.contains(call) || update.kind() == "tool_call_update" && to_skip == 0,
                None if is_answer && to_skip > 0 => {
                    update.chunk_mut().is_some_and(|(_, text)| skip(text, &mut to_skip))
                }
                None => to_skip == 0,
            };
            rest.extend(is_new.then(|| imported(update)));
        }
        rest
    }
}

/// Whether an answer that the session lacks says anything. An agent may save a turn's failure as its answer.
pub fn is_news(answer: &str, known: &KnownTurn) -> bool {
    !answer.is_empty() && !holds(&known.failure, answer)
}

/// Removes up to `count` characters from the start of `text`, not counting whitespace. Returns whether any is left.
fn skip(text: &mut String, count: &mut usize) -> bool {
    let visible = text.char_indices().filter(|(_, it)| is_compared(*it)).take(*count);
    let (skipped, end) = visible.fold((0, 0), |(skipped, _), (at, it)| (skipped + 1, at + it.len_utf8()));
    *count -= skipped;
    text.replace_range(..end, "");
    !text.trim().is_empty()
}

fn imported(mut update: Update) -> Fact {
    mark_as_earlier(&mut update);
    Fact::Update { update }
}
