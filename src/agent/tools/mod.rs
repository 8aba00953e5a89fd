//! ACP's `fs` and `terminal` methods, for an agent that has no tools of its own. Both stay inside the session's folder.
//! A write or a command for which the agent didn't ask permission becomes a permission request first.

mod files;
mod terminal;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::{CreateTerminalRequest, ReadTextFileRequest, WriteTextFileRequest};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use terminal::Terminal;
use tokio::sync::mpsc;

use super::{RunReport, RunSpec};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::text::shell_line;
use crate::fence::Fence;
use crate::model::event::PermissionOption;
use crate::model::update::{ToolCall, Update};
use crate::process::Launch;
use crate::rpc::wire::RequestError;

/// The most terminals that an agent may have without releasing any.
const MAX_TERMINALS: usize = 64;

pub enum ToolEffect {
    Reply(Value, Result<Value, RequestError>),
    Report(RunReport),
}

enum ToolAction {
    Write { path: PathBuf, content: String },
    Run { request: CreateTerminalRequest, cwd: PathBuf },
}

pub struct ClientTools {
    root: PathBuf,
    launch: Launch,
    /// Each read, write and command gets a fence of its own, like the agent's.
    fence: Option<Fence>,
    /// The tool calls that were allowed in this turn. Each covers one write or command.
    allowed: Vec<ToolCall>,
    /// The actions that wait for approval, each with the id of the tool call that shows it, by the agent's request id.
    asking: HashMap<Value, (ToolAction, String)>,
    terminals: HashMap<String, Terminal>,
    turn_terminals: Vec<String>,
    effect_sender: mpsc::Sender<ToolEffect>,
    /// The updates and responses that running commands produce.
    pub effects: mpsc::Receiver<ToolEffect>,
}

impl ClientTools {
    pub fn new(spec: &RunSpec, launch: Launch) -> Self {
        let (effect_sender, effects) = mpsc::channel(8);
        let root = std::fs::canonicalize(&spec.cwd).unwrap_or_else(|_| spec.cwd.clone().into());
        let (allowed, asking, terminals, turn_terminals) = Default::default();
        Self {
            root,
            launch,
            fence: spec.fence.clone(),
            allowed,
            asking,
            terminals,
            turn_terminals,
            effect_sender,
            effects,
        }
    }

    pub fn between_turns(&mut self) {
        self.allowed.clear();
        self.turn_terminals.clear();
    }

    /// Kills this turn's commands, as not every agent does. Those of earlier turns, such as a server, keep running.
    pub fn cancel(&mut self) {
        self.turn_terminals.iter().filter_map(|name| self.terminals.get(name)).for_each(Terminal::kill);
        self.between_turns();
    }

    pub fn serve(&mut self, id: Value, method: &str, params: &str) -> Vec<ToolEffect> {
        let action = match method {
            "fs/write_text_file" => parse(params).and_then(|WriteTextFileRequest { path, content, .. }| {
                Ok(ToolAction::Write { path: files::inside(&self.root, &path)?, content })
            }),
            "terminal/create" => parse::<CreateTerminalRequest>(params).and_then(|request| {
                let cwd = files::inside(&self.root, request.cwd.as_ref().unwrap_or(&self.root))?;
                Ok(ToolAction::Run { request, cwd })
            }),
            _ => {
                let outcome = self.serve_directly(&id, method, params).transpose();
                return Vec::from_iter(outcome.map(|outcome| ToolEffect::Reply(id, outcome)));
            }
        };
        let action = match action {
            Ok(action) => action,
            Err(failure) => return vec![ToolEffect::Reply(id, Err(failure))],
        };
        let mut call: Value =
            serde_json::from_str(&self.launch.mask.json(&action.describe(self.fence.as_ref()).to_string()))
                .unwrap_or_default();
        let call_id = random::id();
        call["toolCallId"] = call_id.as_str().into();
        if let Some(grant) = self.allowed.iter().position(|allowed| self.covers(allowed, &action)) {
            // The result is shown under the tool call that the agent asked about.
            let shown_as = self.allowed.remove(grant).id().map_or(call_id, str::to_owned);
            return self.perform(id, action, &shown_as);
        }
        self.asking.insert(id.clone(), (action, call_id));
        let option = |kind: &str| PermissionOption { option_id: kind.into(), name: None, kind: kind.into() };
        let asked = RunReport::Asked {
            request: id,
            call: serde_json::from_value(call.clone()).unwrap_or_default(),
            options: vec![option("allow_once"), option("reject_once")],
        };
        vec![update("tool_call", call), ToolEffect::Report(asked)]
    }

    /// Takes in the answer to a permission request. Returns `None` if the agent itself asked, and so must be answered.
    pub fn answered(&mut self, request: &Value, allowed: Option<ToolCall>) -> Option<Vec<ToolEffect>> {
        let Some((action, call_id)) = self.asking.remove(request) else {
            self.allowed.extend(allowed);
            return None;
        };
        Some(match allowed {
            Some(_) => self.perform(request.clone(), action, &call_id),
            None => vec![
                finished(&call_id, false),
                ToolEffect::Reply(request.clone(), Err(RequestError::internal("The user did not allow this."))),
            ],
        })
    }

    /// Serves the methods that need no approval. `Ok(None)` means that the response is sent later.
    fn serve_directly(&mut self, id: &Value, method: &str, params: &str) -> Result<Option<Value>, RequestError> {
        if method == "fs/read_text_file" {
            let ReadTextFileRequest { path, line, limit, .. } = parse(params)?;
            return Ok(Some(
                json!({"content": files::read(self.fence.as_ref(), &files::inside(&self.root, &path)?, line, limit)?}),
            ));
        }
        let Some(verb @ ("output" | "wait_for_exit" | "kill" | "release")) = method.strip_prefix("terminal/") else {
            return Err(RequestError::method_not_found());
        };
        let params: Value = parse(params)?;
        let name = params["terminalId"].as_str().unwrap_or_default();
        let terminal = self.terminals.get(name).ok_or(RequestError::invalid_params("There is no such terminal."))?;
        match verb {
            "output" => return Ok(Some(terminal.output())),
            "wait_for_exit" => {
                let (exit, effect_sender, id) = (terminal.exit(), self.effect_sender.clone(), id.clone());
                tokio::spawn(async move { effect_sender.send(ToolEffect::Reply(id, Ok(exit.await))).await });
                return Ok(None);
            }
            "kill" => terminal.kill(),
            _ => drop(self.terminals.remove(name)),
        }
        Ok(Some(json!({})))
    }

    fn covers(&self, allowed: &ToolCall, action: &ToolAction) -> bool {
        let leads_to = |named: &Path, real: &Path| files::inside(&self.root, named).is_ok_and(|it| it == real);
        match action {
            ToolAction::Write { path, content } => {
                let is_it = |item: &&Value| item["path"].as_str().is_some_and(|named| leads_to(named.as_ref(), path));
                let items = |name| allowed.field(name).as_array().into_iter().flatten().filter(is_it);
                // A diff may show the whole file, or only the pieces that change.
                let shown = items("content").fold(None, |file: Option<String>, diff| {
                    let (old, new) =
                        (diff["oldText"].as_str().unwrap_or_default(), diff["newText"].as_str().unwrap_or_default());
                    let file = file
                        .or_else(|| files::read(self.fence.as_ref(), path, None, None).ok())
                        .filter(|_| !old.is_empty());
                    Some(file.map_or_else(|| new.to_owned(), |file| file.replacen(old, new, 1)))
                });
                allowed.field("kind") == "edit"
                    && shown.map_or(items("locations").next().is_some(), |it| it == *content)
            }
            ToolAction::Run { request, cwd } => {
                let folder = allowed.field("rawInput")["cwd"].as_str().map_or(self.root.as_path(), AsRef::as_ref);
                if !request.env.is_empty() || !leads_to(folder, cwd) {
                    return false;
                }
                let shown = allowed.command().or_else(|| allowed.title().map(str::to_owned));
                let is_shell = ["sh", "bash", "zsh"].contains(&request.command.rsplit('/').next().unwrap_or_default());
                let script = match &request.args[..] {
                    [flag, script] if is_shell && matches!(flag.as_str(), "-c" | "-lc") => Some(script),
                    _ => None,
                };
                allowed.field("kind") == "execute"
                    && shown.is_some_and(|shown| shown == line(request) || Some(&shown) == script)
            }
        }
    }

    fn perform(&mut self, id: Value, action: ToolAction, call_id: &str) -> Vec<ToolEffect> {
        let result = match action {
            ToolAction::Write { path, content } => {
                files::write(self.fence.as_ref(), &path, &content).map(|()| json!({}))
            }
            ToolAction::Run { .. } if self.terminals.len() >= MAX_TERMINALS => {
                Err(RequestError::internal("Too many terminals. Release one first."))
            }
            ToolAction::Run { request, cwd } => {
                // Some agents send a whole line as the command.
                let (program, args) = match request.args.is_empty() {
                    true => (crate::platform::SHELL, vec!["-c".into(), request.command.clone()]),
                    false => (request.command.as_str(), request.args),
                };
                let mut command = self.launch.command(program);
                command.args(args);
                command.current_dir(&cwd).env("PWD", &cwd).envs(request.env.iter().map(|it| (&it.name, &it.value)));
                let (mask, to) = (self.launch.mask.clone(), self.effect_sender.clone());
                let shown = terminal::OutputDisplay { call_id: call_id.into(), mask, to };
                match Terminal::start(command, self.fence.as_ref(), request.output_byte_limit, shown) {
                    Ok(terminal) => {
                        let name = random::id();
                        self.turn_terminals.push(name.clone());
                        self.terminals.insert(name.clone(), terminal);
                        return vec![ToolEffect::Reply(id, Ok(json!({"terminalId": name})))];
                    }
                    Err(error) => Err(RequestError::internal(phrase!(
                        tunnel_program_not_started,
                        "`{name}` didn't start: {error}",
                        name = request.command,
                        error
                    ))),
                }
            }
        };
        vec![finished(call_id, result.is_ok()), ToolEffect::Reply(id, result)]
    }
}

impl ToolAction {
    fn describe(&self, fence: Option<&Fence>) -> Value {
        match self {
            Self::Write { path, content } => {
                let (old, path) = (files::read(fence, path, None, None).ok(), path.to_string_lossy());
                let diff = json!({"type": "diff", "path": path, "oldText": old, "newText": content});
                json!({"kind": "edit", "title": format!("Write {path}"), "locations": [{"path": path}], "content": [diff]})
            }
            Self::Run { request, cwd } => {
                let variables =
                    request.env.iter().map(|it| format!("{}={} ", it.name, shell_line([it.value.as_str()])));
                let command = variables.chain([line(request)]).collect::<String>();
                json!({"kind": "execute", "title": command, "rawInput": {"command": command, "cwd": cwd.to_string_lossy()}})
            }
        }
    }
}

fn line(request: &CreateTerminalRequest) -> String {
    match request.args.is_empty() {
        true => request.command.clone(),
        false => shell_line([&request.command].into_iter().chain(&request.args).map(String::as_str)),
    }
}

fn parse<T: DeserializeOwned>(params: &str) -> Result<T, RequestError> {
    serde_json::from_str(params).map_err(|error| RequestError::invalid_params(format!("Invalid params: {error}")))
}

fn update(kind: &str, mut fields: Value) -> ToolEffect {
    fields["sessionUpdate"] = kind.into();
    ToolEffect::Report(RunReport::Update(Update::Other(serde_json::from_value(fields).unwrap_or_default())))
}

fn finished(call_id: &str, succeeded: bool) -> ToolEffect {
    update("tool_call_update", json!({"toolCallId": call_id, "status": if succeeded { "completed" } else { "failed" }}))
}
