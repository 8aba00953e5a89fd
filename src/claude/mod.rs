//! Claude Code with no adapter: an ACP agent on stdio that drives the user's `claude` over its own stream-json.
//! The daemon starts it like any other agent, so sessions, the doctor and the trace need to know nothing of it.

mod calls;
mod child;
mod questions;
mod stream;

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::{Result, bail};
use child::Claude;
use serde_json::{Value, json};
use stream::Stream;

use crate::agent::peer::Peer;
use crate::agent::wire::{
    AUTH_REQUIRED, INTERNAL_ERROR, INVALID_PARAMS, Incoming, METHOD_NOT_FOUND, Response, SESSION_CHANGED,
};

const MODES: [(&str, &str); 4] =
    [("default", "Ask first"), ("acceptEdits", "Accept edits"), ("plan", "Plan"), ("auto", "Auto")];

/// What to do when Claude Code answers a control request of ours.
enum Then {
    Open { request: Value },
    Choose { request: Value, id: String, value: String },
    Nothing,
}

struct Turn {
    request: Value,
    /// Claude Code stamps this on its answers to the prompt.
    uuid: String,
    is_cancelled: bool,
    has_begun: bool,
}

struct Bridge {
    peer: Peer,
    command: Vec<OsString>,
    claude: Option<Claude>,
    session: String,
    controls: HashMap<String, Then>,
    /// By the id of our request: the id of Claude Code's, and what that asked.
    asking: HashMap<Value, (Value, Value)>,
    turn: Option<Turn>,
    stream: Stream,
    mode: String,
    model: String,
    models: Vec<Value>,
}

pub async fn run(command: Vec<OsString>) -> Result<()> {
    let mut bridge = Bridge {
        peer: Peer::new(tokio::io::stdin(), tokio::io::stdout()),
        command,
        claude: None,
        session: String::new(),
        controls: HashMap::new(),
        asking: HashMap::new(),
        turn: None,
        stream: Stream::default(),
        mode: "default".into(),
        model: "default".into(),
        models: Vec::new(),
    };
    let outcome = bridge.serve().await;
    bridge.peer.finish().await;
    outcome
}

impl Bridge {
    async fn serve(&mut self) -> Result<()> {
        loop {
            while let Some(incoming) = self.peer.take() {
                self.obey(incoming);
            }
            self.peer.room().await;
            tokio::select! {
                more = self.peer.read() => if !more {
                    if let Some(claude) = self.claude.take() {
                        claude.end().await;
                    }
                    return Ok(());
                },
                Some(frame) = async { Some(self.claude.as_mut()?.next().await) } => match frame {
                    Ok(frame) => self.hear(&frame),
                    Err(cause) => self.lost(&cause)?,
                },
            }
        }
    }

    fn obey(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Request { id, method, params } => {
                let params = serde_json::from_str(params.get()).unwrap_or_default();
                if let Err((code, message)) = self.request(id.clone(), &method, &params) {
                    self.peer.refuse(&id, code, &message);
                }
            }
            Incoming::Notification { method, .. } if method == "session/cancel" => {
                self.turn.iter_mut().for_each(|turn| turn.is_cancelled = true);
                self.control(json!({"subtype": "interrupt"}), Then::Nothing);
            }
            Incoming::Response(Response { id, outcome }) => {
                let Some((request_id, asked)) = self.asking.remove(&id) else { return };
                let (answer, input) = (outcome.unwrap_or_default(), asked["input"].clone());
                let verdict = match (asked["tool_name"] == questions::TOOL, &answer["action"]) {
                    _ if asked["subtype"] == "elicitation" => {
                        if answer.is_null() {
                            json!({"action": "cancel"})
                        } else {
                            answer
                        }
                    }
                    (true, action) if action == "accept" => {
                        json!({"behavior": "allow", "updatedInput": questions::answered(input, &answer["content"])})
                    }
                    (true, _) => json!({"behavior": "deny", "message": "The user did not answer."}),
                    (false, _) if answer["outcome"]["optionId"] == "allow" => {
                        json!({"behavior": "allow", "updatedInput": input})
                    }
                    (false, _) => json!({"behavior": "deny", "message": "The user did not allow this."}),
                };
                self.respond(json!({"subtype": "success", "request_id": request_id, "response": verdict}));
            }
            _ => {}
        }
    }

    fn request(&mut self, request: Value, method: &str, params: &Value) -> Result<(), (i64, String)> {
        let text = |name: &str| {
            params[name].as_str().map(str::to_owned).ok_or((INVALID_PARAMS, format!("`{name}` is missing")))
        };
        match (method, self.claude.is_some()) {
            ("initialize", _) => self.peer.reply(&request, &hello(params)),
            // One process of Claude Code holds one conversation, and the daemon asks for no more.
            ("session/new" | "session/resume", false) => {
                let resumes = method == "session/resume";
                self.session = if resumes { text("sessionId")? } else { uuid::Uuid::new_v4().to_string() };
                let started =
                    Claude::start(&self.command, &text("cwd")?, &self.session, resumes, &params["mcpServers"]);
                self.claude =
                    Some(started.map_err(|error| (INTERNAL_ERROR, format!("Claude Code didn't start: {error:#}")))?);
                self.control(json!({"subtype": "initialize"}), Then::Open { request });
            }
            ("session/set_config_option", true) => {
                let (id, value) = (text("configId")?, text("value")?);
                let control = match id.as_str() {
                    "mode" => json!({"subtype": "set_permission_mode", "mode": value}),
                    "model" => json!({"subtype": "set_model", "model": value}),
                    _ => return Err((INVALID_PARAMS, format!("There is no option {id:?}"))),
                };
                self.control(control, Then::Choose { request, id, value });
            }
            // We wouldn't learn of the change, and the next wake would undo it.
            ("session/prompt", true)
                if params["prompt"][0]["text"].as_str().is_some_and(|it| it.starts_with("/model ")) =>
            {
                return Err((
                    INVALID_PARAMS,
                    "Choose the model in the session's options, or by `/set model NAME`.".into(),
                ));
            }
            ("session/prompt", true) if self.turn.is_none() => {
                let uuid = uuid::Uuid::new_v4().to_string();
                let content: Vec<_> =
                    params["prompt"].as_array().into_iter().flatten().map(stream::prompt_block).collect();
                self.send(&json!({"type": "user", "uuid": uuid, "origin": {"kind": "human"}, "message": {"role": "user", "content": content}}));
                self.turn = Some(Turn { request, uuid, is_cancelled: false, has_begun: false });
            }
            ("session/new" | "session/resume" | "session/set_config_option" | "session/prompt", _) => {
                return Err((INVALID_PARAMS, "This agent holds one session, and one turn at a time".into()));
            }
            _ => return Err((METHOD_NOT_FOUND, "Method not found".into())),
        }
        Ok(())
    }

    fn hear(&mut self, frame: &Value) {
        let is_ours = |turn: &&mut Turn| stream::stamps(frame).any(|stamp| stamp == turn.uuid);
        if let Some(turn) = self.turn.as_mut().filter(is_ours)
            && !std::mem::replace(&mut turn.has_begun, true)
            && turn.is_cancelled
            && frame["type"] != "result"
        {
            // The first interrupt came while the prompt was still in Claude Code's queue, and missed it.
            self.control(json!({"subtype": "interrupt"}), Then::Nothing);
        }
        match frame["type"].as_str().unwrap_or_default() {
            "control_response" => self.controlled(&frame["response"]),
            "control_request"
                if frame["request"]["tool_name"] == questions::TOOL || frame["request"]["subtype"] == "elicitation" =>
            {
                self.question(&frame["request_id"], &frame["request"])
            }
            "control_request" if frame["request"]["subtype"] == "can_use_tool" => {
                self.ask(&frame["request_id"], &frame["request"])
            }
            "control_request" => {
                self.respond(json!({"subtype": "error", "request_id": frame["request_id"], "error": "Not supported"}))
            }
            "control_cancel_request" => {
                for (id, _) in self.asking.extract_if(|_, (theirs, _)| *theirs == frame["request_id"]) {
                    self.peer.notify("$/cancel_request", &json!({"requestId": id}));
                }
            }
            "system" => {
                // `/clear` begins another conversation, and that is the one to resume.
                if let Some(new) =
                    frame["session_id"].as_str().filter(|id| frame["subtype"] == "init" && *id != self.session)
                {
                    self.session = new.to_owned();
                    self.peer.notify(SESSION_CHANGED, &json!({"sessionId": new}));
                }
                self.stream.updates(frame).iter().for_each(|update| self.update(update));
                if let Some(mode) = frame["permissionMode"].as_str().filter(|mode| *mode != self.mode) {
                    self.mode = mode.to_owned();
                    self.update(&json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}));
                }
            }
            "result" if frame["is_error"] == true && self.is_opening() => {
                self.lost(&format!("said {}", frame["errors"])).unwrap_or(())
            }
            "result" => {
                self.stream.usage(frame).iter().for_each(|update| self.update(update));
                self.end_turn(frame);
            }
            _ => self.stream.updates(frame).iter().for_each(|update| self.update(update)),
        }
    }

    fn controlled(&mut self, response: &Value) {
        let Some(then) = response["request_id"].as_str().and_then(|id| self.controls.remove(id)) else { return };
        let answer = &response["response"];
        match then {
            Then::Open { request } | Then::Choose { request, .. } if response["subtype"] != "success" => {
                self.peer.refuse(&request, INTERNAL_ERROR, response["error"].as_str().unwrap_or("Claude Code refused"));
            }
            Then::Open { request } => {
                let model = |it: &Value| json!({"value": it["value"], "name": it["displayName"], "description": it["description"]});
                self.models = answer["models"].as_array().into_iter().flatten().map(model).collect();
                self.peer.reply(&request, &json!({"sessionId": self.session, "configOptions": self.options()}));
                let command = |it: &Value| json!({"name": it["name"], "description": it["description"], "input": it["argumentHint"].as_str().map(|hint| json!({"hint": hint}))});
                let commands: Vec<_> = answer["commands"].as_array().into_iter().flatten().map(command).collect();
                self.update(&json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}));
            }
            Then::Choose { request, id, value } => {
                *(if id == "mode" { &mut self.mode } else { &mut self.model }) = value;
                self.peer.reply(&request, &json!({"configOptions": self.options()}));
            }
            Then::Nothing => {}
        }
    }

    fn ask(&mut self, theirs: &Value, request: &Value) {
        let call = calls::describe(
            &request["tool_use_id"],
            request["tool_name"].as_str().unwrap_or_default(),
            &request["input"],
        );
        let options = json!([
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
        ]);
        let ours = self.peer.request(
            "session/request_permission",
            &json!({"sessionId": self.session, "toolCall": call, "options": options}),
        );
        self.asking.insert(ours, (theirs.clone(), request.clone()));
    }

    /// Its own question, or one from an MCP server.
    fn question(&mut self, theirs: &Value, request: &Value) {
        let (message, schema) = match request["subtype"] == "elicitation" {
            true => (request["message"].clone(), request["requested_schema"].clone()),
            false => questions::form(&request["input"]),
        };
        let mode = request["mode"].as_str().unwrap_or("form");
        let params = json!({"sessionId": self.session, "toolCallId": request["tool_use_id"], "mode": mode, "message": message, "requestedSchema": schema});
        self.asking.insert(self.peer.request("elicitation/create", &params), (theirs.clone(), request.clone()));
    }

    fn end_turn(&mut self, result: &Value) {
        let is_signed_out = self.stream.take_signed_out();
        // Claude Code also takes turns of its own, as when a background command ends.
        let is_unasked = stream::stamps(result).next().is_some()
            || result["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
        let Some(Turn { request, is_cancelled, .. }) = self.turn.take_if(|turn| turn.has_begun || !is_unasked) else {
            return;
        };
        let stop_reason = match (result["subtype"].as_str(), result["stop_reason"].as_str()) {
            _ if is_cancelled
                || result["terminal_reason"].as_str().is_some_and(|reason| reason.starts_with("aborted")) =>
            {
                "cancelled"
            }
            (Some("error_max_turns"), _) => "max_turn_requests",
            (_, Some(reason @ ("max_tokens" | "refusal"))) => reason,
            _ if result["is_error"] == true => {
                let cause = result["result"].as_str().map_or_else(|| result["errors"].to_string(), str::to_owned);
                return self.peer.refuse(&request, if is_signed_out { AUTH_REQUIRED } else { INTERNAL_ERROR }, &cause);
            }
            _ => "end_turn",
        };
        self.peer.reply(&request, &json!({"stopReason": stop_reason}));
    }

    /// Claude Code is gone. While opening, that is its way to refuse, as when it has no such session to resume.
    fn lost(&mut self, cause: &str) -> Result<()> {
        self.claude = None;
        let opening = self
            .controls
            .drain()
            .find_map(|(_, then)| if let Then::Open { request } = then { Some(request) } else { None });
        let Some(request) = opening else { bail!("Claude Code {cause}.") };
        self.peer.refuse(&request, INTERNAL_ERROR, &format!("Claude Code {cause}"));
        Ok(())
    }

    fn is_opening(&self) -> bool {
        self.controls.values().any(|then| matches!(then, Then::Open { .. }))
    }

    fn options(&self) -> Value {
        let modes = MODES.map(|(value, name)| json!({"value": value, "name": name}));
        json!([
            {"id": "mode", "name": "Mode", "category": "mode", "type": "select", "currentValue": self.mode, "options": modes},
            {"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": self.model, "options": self.models},
        ])
    }

    fn update(&mut self, update: &Value) {
        self.peer.notify("session/update", &json!({"sessionId": self.session, "update": update}));
    }

    fn control(&mut self, request: Value, then: Then) {
        let id = crate::random::id();
        self.send(&json!({"type": "control_request", "request_id": id, "request": request}));
        self.controls.insert(id, then);
    }

    fn respond(&self, response: Value) {
        self.send(&json!({"type": "control_response", "response": response}));
    }

    fn send(&self, frame: &Value) {
        self.claude.iter().for_each(|claude| claude.send(frame));
    }
}

fn hello(client: &Value) -> Value {
    let login =
        json!({"id": "claude-login", "name": "Sign in to Claude Code", "type": "terminal", "args": ["auth", "login"]});
    let has_terminal = client["clientCapabilities"]["auth"]["terminal"] == true;
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "longleash-claude", "title": "Longleash's bridge to Claude Code", "version": crate::VERSION},
        "agentCapabilities": {
            "sessionCapabilities": {"resume": {}},
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "mcpCapabilities": {"http": true},
        },
        "authMethods": Vec::from_iter(has_terminal.then_some(login)),
    })
}
