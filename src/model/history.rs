//! An agent's own account of a past conversation: ACP updates, with `user_message_chunk`s for the prompts.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::update::{ToolCall, Update};

/// How the texts begin that agents put on the user's side of a conversation by themselves.
const AGENTS_OWN: [&str; 11] = [
    "<system-reminder>",
    "<task-notification>",
    "<local-command-",
    "<bash-stdout>",
    "<session_context>",
    "<environment_context>",
    "<subagent_notification>",
    "<turn_aborted>",
    "[Function Response: ",
    "[Request interrupted by user",
    "This session is being continued from a previous conversation",
];

pub fn is_agents_own(text: &str) -> bool {
    AGENTS_OWN.iter().any(|start| text.trim_start().starts_with(start))
}

/// A text on the user's side as the user typed it, or `None` if it is the agent's own. Claude Code saves a slash command,
/// a shell command and a long paste as markup, and its adapter replays the last two as they are.
pub fn as_typed(text: &str) -> Option<String> {
    let tag = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0);
    if let Some(name) = tag("command-name").filter(|_| text.starts_with("<command-")) {
        Some(format!("{name} {}", tag("command-args").unwrap_or_default()).trim_end().into())
    } else if let Some(command) = tag("bash-input").filter(|_| text.starts_with("<bash-input>")) {
        Some(format!("!{command}"))
    } else {
        (!is_agents_own(text)).then(|| without_paste_tags(text))
    }
}

/// A prompt without the tags that Claude Code puts around a long paste.
pub fn without_paste_tags(prompt: &str) -> String {
    let is_tag = |line: &&str| line.starts_with("<pasted_content id=") || line.starts_with("</pasted_content id=");
    Vec::from_iter(prompt.lines().filter(|line| !is_tag(line))).join("\n").trim().to_owned()
}

/// Gemini CLI replays each part of an answer that is not text as a placeholder, and Claude Code has one for a missing
/// answer. Gives `None` if nothing else is left.
pub fn without_placeholders(mut update: Update) -> Option<Update> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[(Function Call: [^\] ]+|Thought: true)\]|^No response requested\.$").expect("a test uses it")
    });
    if update.text().is_some()
        && let Some((_, text)) = update.chunk_mut()
    {
        *text = PLACEHOLDER.replace_all(text, "").into_owned();
    }
    update.text().is_none_or(|(_, text)| !text.is_empty()).then_some(update)
}

/// Whether the update tells of the conversation, and not of the agent's present state.
pub fn is_conversation(update: &Update) -> bool {
    let kind = update.kind();
    kind.ends_with("_chunk") || matches!(kind, "tool_call" | "tool_call_update" | "plan")
}

/// Marks a tool call as one that was made outside Longleash, so that the audit leaves it out.
pub fn mark_as_earlier(update: &mut Update) {
    if let Update::Other(fields) = update
        && fields.contains_key("toolCallId")
    {
        match fields.get_mut("_meta") {
            Some(Value::Object(meta)) => meta.insert("longleash".into(), json!({"earlier": true})),
            _ => fields.insert("_meta".into(), json!({"longleash": {"earlier": true}})),
        };
    }
}

pub fn is_earlier(call: &ToolCall) -> bool {
    call.field("_meta")["longleash"]["earlier"] == true
}
