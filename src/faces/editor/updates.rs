//! The log's events as ACP updates. The log keeps whatever an agent sent, and an editor gets only what is valid.

use agent_client_protocol_schema::v1::{SessionUpdate, ToolCallUpdate};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::output::CallOutputs;
use crate::agent::text_content;
use crate::base::text::headline;
use crate::model::event::{Event, Fact, JobKind, JobState, NoticeCode, SessionOption, stop, text_block};
use crate::model::update::{Update, schema_view};
use crate::rpc::wire::without_nulls;
use crate::store::sessions::SlashCommand;

/// The agent's updates that are forwarded. Modes and options come from our own events instead, and ACP's other updates
/// need a capability that we don't advertise to agents.
const PASSED_ON: [&str; 8] = [
    "agent_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call_update",
    "plan",
    "available_commands_update",
    "session_info_update",
    "usage_update",
];

pub fn of(event: &Event, supports_notices: bool, outputs: &mut CallOutputs) -> Vec<Value> {
    let id = format!("longleash-{}", event.seq);
    let said =
        |text: &str| json!({"sessionUpdate": "user_message_chunk", "content": text_block(text), "messageId": id});
    let remarked = |message: &str| vec![remark(&id, message, supports_notices)];
    let informed = |message: &str| {
        let mut remark = remark(&id, message, supports_notices);
        remark.get_mut("severity").into_iter().for_each(|severity| *severity = "info".into());
        vec![remark]
    };
    match &event.fact {
        Fact::Update { update } => Vec::from_iter(agent_update(update, outputs)),
        Fact::EarlierPrompt { text } => vec![said(text)],
        // Without this, an editor would show the turn as more of the last answer.
        Fact::TurnStarted { origin: Some(_), .. } => informed("The agent went on by itself."),
        Fact::TurnStarted { text, attachments, .. } | Fact::PromptJoined { text, attachments, .. } => {
            let attached = attachments.iter().map(|file| said(&format!("\n[{}]", file.name)));
            (!text.is_empty()).then(|| said(text)).into_iter().chain(attached).collect()
        }
        Fact::Renamed { title } => vec![json!({"sessionUpdate": "session_info_update", "title": title})],
        Fact::Notice(notice) if notice.code != NoticeCode::StdoutNoise => remarked(&notice.message),
        Fact::TurnEnded { stop_reason, .. } if stop_reason == stop::INTERRUPTED => {
            remarked("The daemon stopped or the terminal closed in mid-turn.")
        }
        Fact::Forked(fork) => remarked(&format!("This session is a fork of {}.", fork.parent.session)),
        Fact::Rewound(rewind) => {
            remarked(&format!("{} went back to an earlier prompt, and abandoned the turns since.", rewind.by))
        }
        Fact::HandedOver { agent, by } => remarked(&format!("{by} handed this session over to {agent}.")),
        Fact::Moved { cwd, .. } => remarked(&format!("This session now works in {cwd}.")),
        Fact::LeashChanged { leash, .. } => remarked(leash.sentence()),
        Fact::FenceBlocked { kind, subject } => remarked(&kind.sentence(subject)),
        Fact::WorktreeRestored { .. } => {
            remarked("The worktree was gone, so it was made again. What was not committed is not in it.")
        }
        // Without this, a prompt would wait for minutes with no reason given.
        Fact::JobStarted(job) if job.kind == JobKind::Setup => informed("Prompts wait while the worktree is set up."),
        Fact::JobEnded(end) if end.kind == JobKind::Setup && end.state != JobState::Passed => remarked(&format!(
            "{}. Retry it or go on without it: in the app, or with `longleash jobs retry` or `longleash jobs skip`.",
            end.state.sentence(end.kind, end.exit_code)
        )),
        Fact::Undone(undo) if undo.redo => {
            remarked(&format!("{} brought back the changes to {}.", undo.by, undo.paths.join(", ")))
        }
        Fact::Undone(undo) => remarked(&format!("{} undid the changes to {}.", undo.by, undo.paths.join(", "))),
        _ => Vec::new(),
    }
}

fn agent_update(update: &Update, outputs: &mut CallOutputs) -> Option<Value> {
    let mut json = serde_json::to_value(update).ok().filter(|_| PASSED_ON.contains(&update.kind()))?;
    if update.kind() == "tool_call" {
        give_title(&mut json);
    }
    outputs.fill_in(&mut json);
    valid::<SessionUpdate>(json)
}

/// The updates for command output that has been held back.
pub fn waiting_output(outputs: &mut CallOutputs) -> Vec<Value> {
    outputs.flush().into_iter().filter_map(valid::<SessionUpdate>).collect()
}

pub fn tool_call(call: Value) -> Value {
    let bare = json!({"toolCallId": call["toolCallId"]});
    valid::<ToolCallUpdate>(call).unwrap_or(bare)
}

/// Passes `json` through the schema's type, which drops what is malformed. Terminals are removed, because the editor
/// doesn't know the daemon's terminal ids.
fn valid<T: Serialize + DeserializeOwned>(mut json: Value) -> Option<Value> {
    if let Some(Value::Array(content)) = json.get_mut("content") {
        content.retain(|item| item["type"] != "terminal");
    }
    // These fields may hold any JSON. They bypass the type, so that their numbers keep all their digits.
    let carried = ["rawInput", "rawOutput"].map(|name| (name, json.get_mut(name).map(Value::take)));
    let mut valid = serde_json::to_value(schema_view::<T>(json).ok()?).ok()?;
    for (name, value) in carried {
        value.into_iter().filter(|value| !value.is_null()).for_each(|value| valid[name] = value);
    }
    Some(valid)
}

pub fn give_title(call: &mut Value) {
    if !call["title"].is_string() {
        call["title"] = "Tool call".into();
    }
}

/// A message from Longleash. An editor without notices gets it as a tool call, so it isn't taken for the agent's.
pub fn remark(id: &str, message: &str, supports_notices: bool) -> Value {
    let title = headline(message).unwrap_or_default();
    let rest = (title != message).then_some(message);
    if supports_notices {
        let notice = json!({"sessionUpdate": "notice", "severity": "warning", "title": title, "description": rest});
        return without_nulls(notice);
    }
    let content = Vec::from_iter(rest.map(text_content));
    json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": format!("Longleash: {title}"), "status": "completed", "content": content})
}

pub fn commands(commands: Vec<SlashCommand>) -> Value {
    let command = |it: SlashCommand| json!({"name": it.name, "description": it.description, "input": it.hint.map(|hint| json!({"hint": hint}))});
    let commands = without_nulls(commands.into_iter().map(command).collect());
    json!({"sessionUpdate": "available_commands_update", "availableCommands": commands})
}

/// The modes and options for the response that opens a session. An editor that doesn't support options uses the modes.
pub fn choices(options: &[SessionOption]) -> Value {
    let modes = options.iter().find(|option| option.is_mode()).map(|mode| {
        let all = mode.choices.iter().map(|it| json!({"id": it.value, "name": it.name, "description": it.description}));
        json!({"currentModeId": mode.value, "availableModes": all.collect::<Vec<_>>()})
    });
    without_nulls(json!({"modes": modes, "configOptions": (!options.is_empty()).then(|| config_options(options))}))
}

pub fn config_options(options: &[SessionOption]) -> Value {
    let option = |it: &SessionOption| json!({"type": "select", "id": it.id, "name": it.name, "category": it.category, "currentValue": it.value, "options": it.choices});
    without_nulls(options.iter().map(option).collect())
}

pub fn changed_options(before: &[SessionOption], now: &[SessionOption]) -> Vec<Value> {
    let mode = |options: &[SessionOption]| options.iter().find(|it| it.is_mode()).map(|it| it.value.clone());
    let list =
        (before != now).then(|| json!({"sessionUpdate": "config_option_update", "configOptions": config_options(now)}));
    let new_mode = mode(now).filter(|now| mode(before).as_ref() != Some(now));
    list.into_iter()
        .chain(new_mode.map(|id| json!({"sessionUpdate": "current_mode_update", "currentModeId": id})))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_costs_an_editor_its_update() {
        let read = |text: &str| valid::<SessionUpdate>(text.parse().unwrap()).unwrap().to_string();
        let call = r#"{"sessionUpdate":"tool_call","toolCallId":"a","title":"Pay","rawInput":[25000000000000000001]}"#;
        assert!(read(call).contains("[25000000000000000001]"));
        let usage = r#"{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":5e-01,"currency":"USD"}}"#;
        assert!(read(usage).contains(r#""amount":0.5"#));
    }
}
