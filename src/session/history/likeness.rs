//! Whether a turn of the session and a turn of the agent's history can be the same one.

use super::known::{KnownPrompt, KnownTurn};
use super::told::{ToldPrompt, ToldTurn};
use crate::model::event::stop;
use crate::process::MASKED;

/// A text of this many bytes is unlikely to be said twice by chance.
const TELLING_BYTES: usize = 48;

pub struct Likeness {
    prompts: Agreement,
    answers: Agreement,
    shares_id: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Agreement {
    /// Nothing speaks for it, and nothing against.
    Possible = 1,
    Partial = 4,
    Full = 8,
}

impl Likeness {
    /// Gives `None` if they can't be the same turn.
    pub fn of(known: &KnownPrompt, told: &ToldTurn) -> Option<Self> {
        let shares_id = told.shares_id_with(known.turn);
        let by_id = shares_id.then_some(Agreement::Possible);
        let prompts = compare_prompts(known, told.prompt.as_ref()?, told.answer.len()).or(by_id)?;
        let answers = compare_answers(known.turn, &told.answer).or(by_id)?;
        let is_shown = prompts > Agreement::Possible || answers == Agreement::Full && !told.answer.is_empty();
        (shares_id || is_shown).then_some(Self { prompts, answers, shares_id })
    }

    pub fn score(&self) -> u32 {
        self.prompts as u32 + self.answers as u32 + 16 * u32::from(self.shares_id)
    }

    /// Whether more than the prompt speaks for it.
    pub fn is_close(&self) -> bool {
        self.shares_id || self.answers > Agreement::Possible
    }
}

fn compare_prompts(known: &KnownPrompt, told: &ToldPrompt, answer_bytes: usize) -> Option<Agreement> {
    let (ours, theirs) = (known.text, &*told.squeezed);
    if is_same(ours, theirs) || is_same(ours, &told.own_squeezed) {
        return Some(Agreement::Full);
    }
    // A word that would end the agent's interface, such as "exit", is typed into it with a full stop.
    let is_ours = |block: &String| is_same(ours, block) || !ours.is_empty() && block.strip_suffix('.') == Some(ours);
    if told.squeezed_blocks.iter().any(is_ours) {
        return Some(Agreement::Partial);
    }
    // Each agent has its own way to write an attachment, and to join a note to the prompt. Where a secret is
    // masked as well, the answers must decide.
    if known.is_wrapped && !ours.is_empty() && (theirs.contains(ours) || theirs.contains(MASKED)) {
        return Some(Agreement::Partial);
    }
    // An agent may save a slash command as the text that it stands for. And a turn that seemed the agent's own may have
    // had a prompt that we were not told of, such as a shell command.
    let is_telling = answer_bytes >= TELLING_BYTES || theirs.len() >= TELLING_BYTES || theirs.starts_with('!');
    (ours.is_empty() && (known.is_wrapped || is_telling) || ours.starts_with('/') && is_telling)
        .then_some(Agreement::Possible)
}

fn compare_answers(known: &KnownTurn, theirs: &str) -> Option<Agreement> {
    let ours = &*known.answer;
    if is_same(ours, theirs) {
        Some(Agreement::Full)
    } else if ours.is_empty() {
        // If a turn failed before the agent did anything, a real answer to the same prompt is of a second try.
        let has_failed = known.stop_reason.as_deref() == Some(stop::ERROR) && known.call_ids.is_empty();
        (!has_failed || holds(&known.failure, theirs)).then_some(Agreement::Possible)
    } else if theirs.is_empty() {
        Some(Agreement::Possible)
    } else if holds(ours, theirs) || holds(theirs, ours) {
        Some(Agreement::Partial)
    } else {
        (known.was_joined() && known.is_cut_short()).then_some(Agreement::Possible)
    }
}

/// Control characters are left out too, since a prompt is typed into a terminal without them.
pub fn is_compared(character: char) -> bool {
    !character.is_whitespace() && !character.is_control()
}

pub fn squeezed(text: &str) -> String {
    text.chars().filter(|it| is_compared(*it)).collect()
}

/// Whether `whole` has both ends of `part`. What lies between may differ, as by a remark of an adapter's.
pub fn holds(whole: &str, part: &str) -> bool {
    let first = part.split(MASKED).next().unwrap_or_default();
    let last = part.rsplit(MASKED).next().unwrap_or_default();
    whole.contains(&first[..first.floor_char_boundary(TELLING_BYTES)])
        && whole.contains(&last[last.ceil_char_boundary(last.len().saturating_sub(TELLING_BYTES))..])
}

/// A secret may be masked on one side only: a prompt is stored as it was sent, and runs know different secrets.
pub fn is_same(one: &str, other: &str) -> bool {
    let fits = |masked: &str, plain: &str| {
        let ends = masked.split_once(MASKED).zip(masked.rsplit_once(MASKED));
        ends.is_some_and(|((start, _), (_, end))| plain.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
    };
    one == other || !one.is_empty() && !other.is_empty() && (fits(one, other) || fits(other, one))
}
