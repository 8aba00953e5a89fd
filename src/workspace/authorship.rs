//! Telling the agent's changes to a file from those that others made during the same turn.
//!
//! The edits that the agent reported are replayed on the file as it was before the turn. Whatever else the file holds
//! after the turn came from a command, the user or another session.

use anyhow::Result;
use memchr::memmem;
use tokio::task::block_in_place;

use super::versions::Version;
use super::{ChangedFile, CheckpointRepo, merge};

/// One edit as a tool call reported it. The texts are either the whole file or a piece of it.
#[derive(Clone, Debug)]
pub struct ReportedEdit {
    /// Empty if the agent wrote the whole file, and didn't say what it replaced.
    pub old: String,
    pub new: String,
    /// The agent replaced every occurrence of `old`.
    pub is_everywhere: bool,
}

pub enum Authorship {
    /// The agent made the whole change.
    Agent,
    /// The agent made part of the change. This holds the file with only the other changes.
    Partial(Version),
    /// The agent's edits and the other changes are on the same lines.
    Mixed,
    /// The agent named the file, but didn't say what it changed there.
    Undescribed,
}

impl CheckpointRepo {
    pub(super) async fn authorship(&self, file: &ChangedFile) -> Result<Authorship> {
        let [before, after] = &file.versions;
        let Some(last) = file.edits.last() else {
            // Undoing a deletion or a move can't remove anyone's lines.
            let is_harmless = after.is_absent() || after.has_content_of(before);
            return Ok(if is_harmless { Authorship::Agent } else { Authorship::Undescribed });
        };
        if after.is_absent() {
            return Ok(if last.new.is_empty() { Authorship::Agent } else { Authorship::Mixed });
        }
        let (old, new) = tokio::try_join!(self.content(before), self.content(after))?;
        // When the agent overwrites a file, even its own, the new text may include lines that someone else wrote.
        let rewrites = |pair: &[ReportedEdit]| pair[1].old.is_empty() && pair[1].new != pair[0].new;
        if !old.is_empty() && file.edits[0].old.is_empty() || file.edits.windows(2).any(rewrites) {
            return Ok(Authorship::Undescribed);
        }
        let Some(replayed) = block_in_place(|| file.edits.iter().try_fold(old.clone(), replay)) else {
            return Ok(Authorship::Mixed);
        };
        let can_part = before.is_regular() && after.is_regular();
        let rest = match replayed == new {
            true => Some(old.clone()),
            // A file's creation can't be undone in part.
            false if !can_part || !merge::is_text(&new) => None,
            false => block_in_place(|| merge::three_way(&replayed, &new, &old)).filter(|rest| *rest != new),
        };
        // An edit doesn't make a file executable, so someone else did.
        let has_same_mode = !can_part || before.is_executable() == after.is_executable();
        Ok(match rest {
            Some(rest) if rest == old && has_same_mode => Authorship::Agent,
            Some(rest) => Authorship::Partial(self.store(rest, after).await?),
            None => Authorship::Mixed,
        })
    }

    /// Whether the agent's first few edits alone made the file what it is in `version`.
    pub(super) async fn is_made_by_edits(&self, file: &ChangedFile, version: &Version) -> Result<bool> {
        if file.edits.is_empty() || !version.is_regular() {
            return Ok(false);
        }
        let (old, wanted) = tokio::try_join!(self.content(&file.versions[0]), self.content(version))?;
        let mut text = Some(old);
        Ok(block_in_place(|| {
            file.edits.iter().any(|edit| {
                text = text.take().and_then(|text| replay(text, edit));
                text.as_ref() == Some(&wanted)
            })
        }))
    }
}

/// Applies `edit` to `text`. A misplaced edit is harmless: the real file doesn't have it there, so it isn't undone.
fn replay(text: Vec<u8>, edit: &ReportedEdit) -> Option<Vec<u8>> {
    if edit.old.is_empty() {
        return Some(edit.new.clone().into());
    }
    // Agents report an edit to a CRLF file with plain line feeds, and Claude's diffs have two spaces for each tab.
    let has = |piece: &str| memmem::find(&text, piece.as_bytes()).is_some();
    let needs_returns = has("\r\n") && !edit.old.contains('\r') && !edit.new.contains('\r');
    let mut texts = [&edit.old, &edit.new].map(|it| if needs_returns { it.replace('\n', "\r\n") } else { it.clone() });
    if !has(&texts[0]) && has(&indented_with_tabs(&texts[0])) {
        texts = texts.map(|it| indented_with_tabs(&it));
    }
    let [old, new] = texts;
    let (mut edited, mut done) = (Vec::new(), 0);
    for at in memmem::find_iter(&text, &old) {
        // The match is ambiguous, and someone else may have made the same change at the other place.
        if done > 0 && !edit.is_everywhere {
            return None;
        }
        edited.extend(text[done..at].iter().chain(new.as_bytes()));
        done = at + old.len();
    }
    if done == 0 {
        // The agent saw lines that someone else had changed since the turn began.
        return merge::three_way(old.as_bytes(), &text, new.as_bytes());
    }
    edited.extend(&text[done..]);
    Some(edited)
}

fn indented_with_tabs(text: &str) -> String {
    let line = |line: &str| {
        let rest = line.trim_start_matches("  ");
        "\t".repeat((line.len() - rest.len()) / 2) + rest
    };
    text.split_inclusive('\n').map(line).collect()
}
