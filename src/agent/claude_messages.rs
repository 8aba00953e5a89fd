//! What Claude Code reports about itself, for which ACP has no message: that it has begun another conversation, that it
//! is retrying a request, that a limit is near. Its adapter and our own translator both pass these on as Claude Code wrote
//! them, in the notification `SDK_MESSAGE`.

use std::collections::{HashMap, HashSet};

use agent_client_protocol_schema::v1::AgentCapabilities;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::driver::Driver;
use super::{RunReport, claude_tasks};
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::clip;
use crate::model::event::{NoticeCode, Opened, text_block};
use crate::model::update::ToolCall;
use crate::policy::CallView;

/// The notification that carries one of Claude Code's own messages.
pub const SDK_MESSAGE: &str = "_claude/sdkMessage";
/// The tools that we add an ask rule for. Without it, the first would create a branch, and the second would hand
/// Claude's approvals to a classifier instead of our policy.
pub const ALWAYS_ASK_TOOLS: [&str; 2] = ["EnterWorktree", "EnterPlanMode"];
const NOTICE_CHARS: usize = 4000;
/// The most notices, and the most unfinished calls, that a run remembers.
const MAX_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct ClaudeState {
    /// The conversation that a later run must resume, if it differs from the one that this run opened. The ACP session
    /// keeps its first id.
    pub conversation: Option<String>,
    /// The notices that are not to be shown again.
    shown: HashSet<String>,
    /// The unfinished tool calls, by id.
    open_calls: HashMap<String, OpenCall>,
}

struct OpenCall {
    tool: String,
    /// A `PreToolUse` hook of the user's has said that a person must answer for it.
    hook_asks: bool,
}

impl ClaudeState {
    pub fn learn(&mut self, call: &ToolCall) {
        let Some(id) = call.id() else { return };
        if call.is_finished() {
            self.open_calls.remove(id);
        } else if let Some(tool) = CallView(call).claude_tool().filter(|_| call.field("status") == "pending") {
            if self.open_calls.len() == MAX_REMEMBERED {
                self.open_calls.clear();
            }
            self.open_calls.entry(id.into()).or_insert(OpenCall { tool: tool.into(), hook_asks: false });
        }
    }

    /// Marks a permission request that a hook caused. The policy needs to know, and Claude's adapter doesn't say.
    pub fn marked(&self, mut request: ToolCall) -> ToolCall {
        if let Some(OpenCall { tool, hook_asks: true }) = request.id().and_then(|id| self.open_calls.get(id)) {
            let meta = json!({"claudeCode": {"toolName": tool}, "longleash": {"needsPerson": true}});
            request.0.insert("_meta".into(), meta);
        }
        request
    }

    /// A hook's response names the tool but not the call, so it counts for each open call of that tool.
    fn hook_responded(&mut self, response: &Value) {
        let output: Value = serde_json::from_str(response["stdout"].as_str().unwrap_or_default()).unwrap_or_default();
        let tool = response["hook_name"].as_str().and_then(|name| name.strip_prefix("PreToolUse:"));
        if output["hookSpecificOutput"]["permissionDecision"] == "ask" {
            self.open_calls.values_mut().for_each(|call| call.hook_asks |= Some(call.tool.as_str()) == tool);
        }
    }
}

/// The settings that we add to the user's own when Claude Code starts.
pub fn added_settings() -> Value {
    json!({"permissions": {"ask": ALWAYS_ASK_TOOLS}})
}

/// If `agent` is Claude's adapter, the `_meta` to open a session with. It adds our settings, and makes the adapter pass
/// on the messages that it would otherwise drop.
pub fn adapter_meta(agent: &AgentCapabilities) -> Option<Value> {
    agent.meta.as_ref()?.get("claudeCode")?;
    let of_system = ["init", "api_retry", "notification", "hook_response", "session_writes_lost"];
    let subtypes = of_system.into_iter().chain(claude_tasks::SUBTYPES);
    let mut wanted = Vec::from_iter(subtypes.map(|subtype| json!({"type": "system", "subtype": subtype})));
    wanted.extend(["conversation_reset", "rate_limit_event", "result"].map(|kind| json!({"type": kind})));
    // With `perTaskStopAffordance`, a cancel would spare the subagents, and Claude would reply to the stop of each.
    let options = json!({"includeHookEvents": true, "perTaskStopAffordance": false, "settings": added_settings()});
    Some(json!({"claudeCode": {"emitRawSDKMessages": wanted, "options": options}}))
}

impl Driver<'_> {
    pub(super) fn on_claude_message(&mut self, params: &RawValue) {
        let params: Value = serde_json::from_str(&self.channels.mask.json(params.get())).unwrap_or_default();
        let message = &params["message"];
        self.on_claude_work(message);
        self.quota.learn(message).into_iter().for_each(|report| self.channels.report(report));
        if message["type"] == "result" && message["is_error"] == true && self.activity.is_working() {
            let cause = cause_of_failure(message);
            let notice = NoticeCode::TurnFailed.saying(phrase!(
                agent_failed,
                "The agent failed: {cause}",
                cause = clip(&cause, NOTICE_CHARS)
            ));
            self.channels.report(RunReport::WorkFailed(notice));
        }
        if message["subtype"] == "hook_response" {
            self.claude.hook_responded(message);
        }
        if message["subtype"] == "init" {
            self.follow_conversation(message["session_id"].as_str());
        } else if message["type"] == "conversation_reset" {
            let content = text_block("The conversation was cleared.");
            let answer =
                json!({"sessionUpdate": "agent_message_chunk", "content": content, "messageId": message["uuid"]});
            serde_json::from_value(answer)
                .into_iter()
                .for_each(|update| self.channels.report(RunReport::Update(update)));
        } else if let Some(text) = notice_text(message).map(|text| text.map(|it| clip(it.trim_end(), NOTICE_CHARS))) {
            // Claude Code repeats these messages for as long as their condition lasts, so each text is shown once.
            let repeats = message["type"] == "rate_limit_event"
                || message["subtype"] == "notification"
                || message["subtype"] == "informational" && message["tool_use_id"].is_string();
            if self.claude.shown.len() == MAX_REMEMBERED {
                self.claude.shown.clear();
            }
            if !text.is_empty() && (!repeats || self.claude.shown.insert(text.to_string())) {
                self.channels.report(RunReport::Notice(NoticeCode::AgentNotice.saying(text)));
            }
        }
    }

    /// `/clear` begins another conversation, as does leaving plan mode with a cleared context. Only the `init` that
    /// follows has its id: the `new_conversation_id` of a `conversation_reset` is not one that can be resumed.
    fn follow_conversation(&mut self, id: Option<&str>) {
        let current = self.claude.conversation.as_ref().unwrap_or(&self.session);
        if let Some(id) = id.filter(|id| id != current && self.pending_start_method.is_none()) {
            self.claude.conversation = Some(id.to_owned());
            self.channels.report(RunReport::Ready(self.run_info(Opened::New)));
        }
    }
}

/// Why a `result` message is an error.
pub fn cause_of_failure(result: &Value) -> String {
    result["result"].as_str().map_or_else(|| result["errors"].to_string(), str::to_owned)
}

fn notice_text(message: &Value) -> Option<Phrase> {
    let text = |name: &str| message[name].as_str().unwrap_or_default();
    Some(match message["subtype"].as_str().unwrap_or(text("type")) {
        "informational" | "model_refusal_fallback" | "model_refusal_no_fallback" => {
            Phrase::verbatim(text("content").trim())
        }
        "notification" if message["priority"] != "low" => Phrase::verbatim(text("text").trim()),
        "api_retry" => retry_text(message),
        "rate_limit_event" => limit_text(&message["rate_limit_info"])?,
        "auth_status" => {
            phrase!(claude_sign_in_failed, "Claude Code couldn't sign in: {cause}", cause = message["error"].as_str()?)
        }
        "status" if message["compact_result"] == "failed" => {
            phrase!(
                compaction_failed,
                "The conversation could not be compacted. {cause}",
                cause = text("compact_error")
            )
        }
        // Exit code 2 means that the hook blocked an action on purpose, and the reason is shown with that action.
        "hook_response" if message["outcome"] == "error" && message["exit_code"] != 2 => {
            phrase!(hook_failed, "The hook {hook} failed. {stderr}", hook = text("hook_name"), stderr = text("stderr"))
        }
        "task_notification" if message["status"] == "failed" && message["skip_transcript"] != true => {
            Phrase::verbatim(text("summary").trim())
        }
        "session_writes_lost" => {
            phrase!(
                claude_disk_full,
                "Claude Code couldn't save all of its files, as the disk or your quota is full. It may wake without \
                 the end of this conversation."
            )
        }
        _ => return None,
    })
}

fn retry_text(retry: &Value) -> Phrase {
    let cause = match retry["error_status"].as_u64() {
        Some(status) => Phrase::verbatim(format!(
            "HTTP {status}, {}",
            retry["error"].as_str().unwrap_or("unknown").replace('_', " ")
        )),
        None => phrase!(no_response, "no response"),
    };
    let seconds = (retry["retry_delay_ms"].as_f64().unwrap_or_default() / 1000.0).ceil() as u64;
    let (attempt, most) = (&retry["attempt"], &retry["max_retries"]);
    phrase!(
        model_retry,
        "A request to the model failed ({cause}). Retry {attempt} of {most} follows in {seconds} s.",
        cause,
        attempt,
        most,
        seconds
    )
}

fn limit_text(limit: &Value) -> Option<Phrase> {
    let name = limit["rateLimitType"].as_str().map(|name| format!(" ({})", name.replace('_', " "))).unwrap_or_default();
    let state = match limit["status"].as_str()? {
        "allowed_warning" => {
            phrase!(near_plan_limit, "You are close to a usage limit of your Claude plan{name}.", name)
        }
        "rejected" => phrase!(at_plan_limit, "You have reached a usage limit of your Claude plan{name}.", name),
        _ => return None,
    };
    let reset = limit["resetsAt"].as_i64().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    Some(state + reset.map(|time| phrase!(resets_at, " It resets at {time}.", time)).unwrap_or_default())
}
