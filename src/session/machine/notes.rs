//! What an agent is told before a prompt, besides the user's words.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::event::{Prompt, Undo, text_block};
use crate::store::forks::Briefing;

/// A note names at most this many files.
const NOTED_PATHS: usize = 50;

/// Gives `None` if there is nothing to tell, as when an undo was reversed.
pub fn compose(briefing: Option<Briefing>, undos: &[Undo]) -> Option<String> {
    let folders = briefing.as_ref().and_then(|briefing| briefing.folders.as_ref()).map(about_going_back);
    let briefing = briefing.filter(|briefing| !briefing.is_copied).map(|Briefing { transcript, .. }| {
        format!(
            "[You are taking over this conversation from an agent that has stopped. Its recent transcript follows, \
             for context only: act on the message after it.]\n\n<transcript>\n{transcript}</transcript>\n\n"
        )
    });
    briefing.into_iter().chain(folders).chain(about_undos(undos)).reduce(|note, more| note + &more)
}

pub fn is_slash_command(text: &str) -> bool {
    text.strip_prefix('/')
        .and_then(|rest| rest.split_whitespace().next())
        .is_some_and(|name| !name.contains(['/', '.']))
}

pub fn attach(note: Option<String>, prompt: Prompt) -> Prompt {
    let Some(note) = note else { return prompt };
    Prompt { content: Some([text_block(&note)].into_iter().chain(prompt.blocks()).collect()), ..prompt }
}

pub fn append(note: Option<String>, prompt: Prompt) -> Prompt {
    Prompt { content: Some(prompt.blocks().into_iter().chain(note.as_deref().map(text_block)).collect()), ..prompt }
}

/// An agent that isn't told of its new folder goes on editing the old one, by the absolute paths that it remembers.
fn about_going_back([former, now]: &[String; 2]) -> String {
    let [former, now] = [former, now].map(|folder| serde_json::json!(folder));
    let moved = format!(
        " Your working folder is now {now}, and no longer {former}. Where you used a path in the old folder, use the \
         same path in the new one, and leave the old folder alone."
    );
    format!(
        "[The user goes on from this point of the conversation.{} Files may have changed since your last turn, so read \
         them again before you rely on them.]\n\n",
        if former == now { "" } else { &moved }
    )
}

/// Describes the net result of the undos, in which an undo and its reversal cancel out.
fn about_undos(undos: &[Undo]) -> impl Iterator<Item = String> {
    let mut balance = BTreeMap::<_, i64>::new();
    for undo in undos {
        for path in &undo.paths {
            *balance.entry((path, undo.original_turn())).or_default() += if undo.redo { -1 } else { 1 };
        }
    }
    let with_sign =
        |sign| list(balance.iter().filter(|(_, net)| net.signum() == sign).map(|((path, _), _)| *path).collect());
    let undone = with_sign(1).map(|paths| {
        format!(
            "[Since your last turn, the user undid changes to these files of the repository: {paths}. \
             Read them again before you rely on them, and don't redo those changes unless asked.]\n\n"
        )
    });
    let redone = with_sign(-1).map(|paths| {
        format!(
            "[Since your last turn, the user brought back the changes that they had undone in these files of the \
             repository: {paths}. Read them again before you rely on them.]\n\n"
        )
    });
    undone.into_iter().chain(redone)
}

fn list(paths: BTreeSet<&String>) -> Option<String> {
    let named = paths.iter().take(NOTED_PATHS).map(|path| serde_json::json!(path).to_string());
    let more = (paths.len() > NOTED_PATHS).then(|| format!("and {} more", paths.len() - NOTED_PATHS));
    named.chain(more).reduce(|list, next| format!("{list}, {next}"))
}
