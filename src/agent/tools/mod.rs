//! ACP's `fs` and `terminal`, for an agent that has no tools of its own. Both stay inside the session's folder, and a
//! write or a command that the agent didn't ask about is put to a person first.

mod files;
mod terminal;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{CreateTerminalRequest, ReadTextFileRequest, WriteTextFileRequest};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use terminal::Terminal;
use tokio::sync::mpsc;

use super::Report;
use crate::base::random;
use crate::base::text::shell_line;
use crate::model::event::PermissionOption;
use crate::model::update::{ToolCall, Update};
use crate::process::Launch;
use crate::rpc::wire::RequestError;

/// Those that the agent has not released.
const TERMINALS: usize = 64;

pub enum Outcome {
    Reply(Value, Result<Value, RequestError>),
    Report(Report),
}

enum Action {
    Write { path: PathBuf, content: String },
    Run { request: CreateTerminalRequest, cwd: PathBuf },
}

pub struct Tools {
    root: PathBuf,
    launch: Arc<Launch>,
    /// What a person allowed in this turn. Each covers one write or command.
    allowed: Vec<ToolCall>,
    /// By the id of the agent's request: what it wants, and the id of the tool call that shows it.
    asking: HashMap<Value, (Action, String)>,
    terminals: HashMap<String, Terminal>,
    of_this_turn: Vec<String>,
    later: mpsc::Sender<Outcome>,
    /// What commands have to say as they run.
    pub outcomes: mpsc::Receiver<Outcome>,
}

impl Tools {
    pub fn new(root: &str, launch: Arc<Launch>) -> Self {
        let (later, outcomes) = mpsc::channel(8);
        let root = std::fs::canonicalize(root).unwrap_or_else(|_| root.into());
        Self {
            root,
            launch,
            allowed: Vec::new(),
            asking: HashMap::new(),
            terminals: HashMap::new(),
            of_this_turn: Vec::new(),
            later,
            outcomes,
        }
    }

    pub fn between_turns(&mut self) {
        self.allowed.clear();
        self.of_this_turn.clear();
    }

    /// Not every agent ends its own commands. One from an earlier turn, such as a server, is left.
    pub fn cancel(&mut self) {
        self.of_this_turn.iter().filter_map(|name| self.terminals.get(name)).for_each(Terminal::kill);
        self.between_turns();
    }

    pub fn serve(&mut self, id: Value, method: &str, params: &str) -> Vec<Outcome> {
        let action = match method {
            "fs/write_text_file" => parse(params).and_then(|WriteTextFileRequest { path, content, .. }| {
                Ok(Action::Write { path: files::inside(&self.root, &path)?, content })
            }),
            "terminal/create" => parse::<CreateTerminalRequest>(params).and_then(|request| {
                Ok(Action::Run { cwd: files::inside(&self.root, request.cwd.as_ref().unwrap_or(&self.root))?, request })
            }),
            _ => {
                return self
                    .serve_harmless(&id, method, params)
                    .transpose()
                    .map(|it| Outcome::Reply(id, it))
                    .into_iter()
                    .collect();
            }
        };
        let action = match action {
            Ok(action) => action,
            Err(failure) => return vec![Outcome::Reply(id, Err(failure))],
        };
        let mut call: Value =
            serde_json::from_str(&self.launch.mask.json(&action.describe().to_string())).unwrap_or_default();
        let call_id = random::id();
        call["toolCallId"] = call_id.as_str().into();
        if let Some(grant) = self.allowed.iter().position(|allowed| self.covers(allowed, &action)) {
            // The agent's own tool call goes on to show it.
            let shown_as = self.allowed.remove(grant).id().map_or(call_id, str::to_owned);
            return self.perform(id, action, &shown_as);
        }
        self.asking.insert(id.clone(), (action, call_id));
        let option = |kind: &str| PermissionOption { option_id: kind.into(), name: None, kind: kind.into() };
        let asked = Report::Asked {
            request: id,
            call: serde_json::from_value(call.clone()).unwrap_or_default(),
            options: vec![option("allow_once"), option("reject_once")],
        };
        vec![update("tool_call", call), Outcome::Report(asked)]
    }

    /// Takes in a person's answer. `None` if the question was the agent's own, and so the answer is the agent's to hear.
    pub fn answered(&mut self, request: &Value, allowed: Option<ToolCall>) -> Option<Vec<Outcome>> {
        let Some((action, call_id)) = self.asking.remove(request) else {
            self.allowed.extend(allowed);
            return None;
        };
        Some(match allowed {
            Some(_) => self.perform(request.clone(), action, &call_id),
            None => vec![
                finished(&call_id, false),
                Outcome::Reply(request.clone(), Err(RequestError::internal("The user did not allow this."))),
            ],
        })
    }

    /// No result yet means that it comes later.
    fn serve_harmless(&mut self, id: &Value, method: &str, params: &str) -> Result<Option<Value>, RequestError> {
        if method == "fs/read_text_file" {
            let ReadTextFileRequest { path, line, limit, .. } = parse(params)?;
            return Ok(Some(json!({"content": files::read(&files::inside(&self.root, &path)?, line, limit)?})));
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
                let (exit, later, id) = (terminal.exit(), self.later.clone(), id.clone());
                tokio::spawn(async move { later.send(Outcome::Reply(id, Ok(exit.await))).await });
                return Ok(None);
            }
            "kill" => terminal.kill(),
            _ => drop(self.terminals.remove(name)),
        }
        Ok(Some(json!({})))
    }

    fn covers(&self, allowed: &ToolCall, action: &Action) -> bool {
        match action {
            Action::Write { path, content } => {
                let is_it = |item: &&Value| {
                    item["path"]
                        .as_str()
                        .is_some_and(|named| files::inside(&self.root, named.as_ref()).is_ok_and(|it| it == *path))
                };
                let items = |name| allowed.field(name).as_array().into_iter().flatten().filter(is_it);
                // A diff may show the whole file, or only the pieces that change.
                let shown = items("content").fold(None, |file: Option<String>, diff| {
                    let (old, new) =
                        (diff["oldText"].as_str().unwrap_or_default(), diff["newText"].as_str().unwrap_or_default());
                    let file = file.or_else(|| files::read(path, None, None).ok()).filter(|_| !old.is_empty());
                    Some(file.map_or_else(|| new.to_owned(), |file| file.replacen(old, new, 1)))
                });
                allowed.field("kind") == "edit"
                    && shown.map_or(items("locations").next().is_some(), |it| it == *content)
            }
            Action::Run { request, cwd } => {
                let folder = allowed.field("rawInput")["cwd"].as_str().map_or(self.root.as_path(), AsRef::as_ref);
                if !request.env.is_empty() || !files::inside(&self.root, folder).is_ok_and(|shown| shown == *cwd) {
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

    fn perform(&mut self, id: Value, action: Action, call_id: &str) -> Vec<Outcome> {
        let result = match action {
            Action::Write { path, content } => files::write(&path, &content).map(|()| json!({})),
            Action::Run { .. } if self.terminals.len() >= TERMINALS => {
                Err(RequestError::internal("Too many terminals. Release one first."))
            }
            Action::Run { request, cwd } => {
                // Some agents send a whole line as the command.
                let mut command = self.launch.command(if request.args.is_empty() {
                    crate::platform::SHELL
                } else {
                    &request.command
                });
                match request.args.is_empty() {
                    true => command.args(["-c", &request.command]),
                    false => command.args(&request.args),
                };
                command.current_dir(&cwd).env("PWD", &cwd).envs(request.env.iter().map(|it| (&it.name, &it.value)));
                let shown =
                    terminal::Shown { call_id: call_id.into(), mask: self.launch.mask.clone(), to: self.later.clone() };
                match Terminal::start(command, request.output_byte_limit, shown) {
                    Ok(terminal) => {
                        let name = random::id();
                        self.of_this_turn.push(name.clone());
                        self.terminals.insert(name.clone(), terminal);
                        return vec![Outcome::Reply(id, Ok(json!({"terminalId": name})))];
                    }
                    Err(error) => Err(RequestError::internal(format!("`{}` didn't start: {error}", request.command))),
                }
            }
        };
        vec![finished(call_id, result.is_ok()), Outcome::Reply(id, result)]
    }
}

impl Action {
    fn describe(&self) -> Value {
        match self {
            Self::Write { path, content } => {
                let (old, path) = (files::read(path, None, None).ok(), path.to_string_lossy());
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

fn update(kind: &str, mut fields: Value) -> Outcome {
    fields["sessionUpdate"] = kind.into();
    Outcome::Report(Report::Update(Update::Other(serde_json::from_value(fields).unwrap_or_default())))
}

fn finished(call_id: &str, succeeded: bool) -> Outcome {
    update("tool_call_update", json!({"toolCallId": call_id, "status": if succeeded { "completed" } else { "failed" }}))
}
