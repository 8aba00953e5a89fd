//! What an agent is told before a prompt, besides the user's words.

use std::collections::BTreeSet;

use crate::event::{Prompt, Undo, text_block};

/// Of the files that one note names.
const NOTED_PATHS: usize = 50;

pub fn compose(briefing: Option<String>, undos: &[Undo]) -> String {
    let briefing = briefing.map(|transcript| {
        format!(
            "[You are taking over this conversation from another agent, in the same folder. Its recent transcript follows, \
             for context only: act on the message after it.]\n\n<transcript>\n{transcript}</transcript>\n\n"
        )
    });
    briefing.into_iter().chain((!undos.is_empty()).then(|| about_undos(undos))).collect()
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

fn about_undos(undos: &[Undo]) -> String {
    let paths: BTreeSet<_> = undos.iter().flat_map(|undo| &undo.paths).collect();
    let named: Vec<_> = paths.iter().take(NOTED_PATHS).map(|path| serde_json::json!(path).to_string()).collect();
    let more =
        if paths.len() > named.len() { format!(", and {} more", paths.len() - named.len()) } else { String::new() };
    format!(
        "[Since your last turn, the user undid changes to these files of the repository: {}{more}. \
         Read them again before you rely on them, and don't redo those changes unless asked.]\n\n",
        named.join(", ")
    )
}
