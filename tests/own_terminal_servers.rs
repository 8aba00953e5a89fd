//! A terminal takes its MCP connections along when it goes on to another conversation.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::mcp_restarts::{messages, request};
use crate::mcp_servers::{ends, pids};
use crate::own_terminal::{Shell, computer, sessions};
use crate::testkit::*;

/// Starts the interface in a conversation, and gives the route to `files` that it was handed.
fn start(computer: &Computer) -> (Shell, Route) {
    let mut shell = Shell::of(computer);
    shell.enter("$LONGLEASH claude");
    shell.sees("--mcp-config=");
    let servers: Value = serde_json::from_str(&fs::read_to_string(shell.sees("\"")).unwrap()).unwrap();
    let bearer = text(&servers["mcpServers"]["files"]["headers"]["Authorization"]);
    shell.sees("<ready in work>");
    shell.enter(&format!("open first {}", computer.root.join("work").display()));
    (shell, computer.route_with("files", bearer.strip_prefix("Bearer ").unwrap()))
}

/// Opens a new conversation in `folder`, and gives its session's id.
fn move_on(computer: &Computer, shell: &mut Shell, folder: &Path) -> String {
    let previous = computer.first_session();
    shell.enter(&format!("open after-{previous} {}", folder.display()));
    until("the next session", || {
        let [only] = &sessions(computer)[..] else { return None };
        (only["id"] != previous).then(|| text(&only["id"]).to_owned())
    })
}

fn folders(computer: &Computer) -> [PathBuf; 2] {
    fs::create_dir(computer.root.join("other")).unwrap();
    ["work", "other"].map(|name| computer.root.join(name))
}

#[test]
fn a_running_call_is_not_cut_and_the_next_belongs_to_the_new_session() {
    let computer = computer();
    computer.list_server("", "cwd = '.'");
    let ((mut shell, route), folders) = (start(&computer), folders(&computer));
    for (number, folder) in folders.iter().enumerate() {
        let (caller, signal) = (route.clone(), computer.root.join(format!("signal-{number}")));
        let arguments = json!({"after": signal});
        let call = thread::spawn(move || caller.call("progress", arguments));
        until("the call", || (computer.served("files", "tools/call").len() > 2 * number).then_some(()));
        let id = move_on(&computer, &mut shell, folder);
        fs::write(signal, "").unwrap();
        call.join().unwrap().unwrap();
        route.call("echo", json!({})).unwrap();
        let audit = computer.api().get(&format!("/v1/audit?session={id}"));
        assert_eq!(audit["entries"].as_array().unwrap().len(), 1, "{audit}");
    }
    let started_in = computer.served("files", "started").into_iter().map(|mut start| start["cwd"].take());
    assert_eq!(Value::from_iter(started_in), json!(folders));
    shell.enter("exit 0");
    shell.ends_with_status(0);
    until("the token's end", || (route.status() == 401).then_some(()));
}

#[test]
fn a_subscriber_hears_of_the_new_folder_and_lets_the_old_folders_server_end() {
    let computer = computer();
    computer.list_server("", "cwd = '.'\nidle_seconds = 1");
    let ((mut shell, route), [_, other]) = (start(&computer), folders(&computer));
    let client = route.initialized();
    messages(&client, &request("a", "resources/subscribe", json!({"uri": "script://note"}))).count();
    let first = pids(&computer).pop().unwrap();
    let mut heard = messages(&client, &Value::Null);

    move_on(&computer, &mut shell, &other);
    route.call("echo", json!({})).unwrap();
    assert_eq!(heard.next().unwrap()["method"], "notifications/tools/list_changed");
    ends(&first);
}

#[test]
fn a_call_that_was_judged_for_one_folder_never_runs_in_another() {
    let computer = computer();
    let waits =
        format!("#!/bin/sh\n: > starting\nuntil [ -e ../go ]; do sleep 0.05; done\nexec '{}' \"$@\"\n", *PYTHON);
    let slow = json!(computer.program("bin/slow", &waits)).to_string();
    let server = computer.server("files", "").replace(&json!(*PYTHON).to_string(), &slow);
    computer.configure(&format!("{server}cwd = '.'\ntools = {{ wipe = 'deny' }}"));
    let ((mut shell, route), [work, other]) = (start(&computer), folders(&computer));
    let call = route.begin("echo");
    until("the server's start", || work.join("starting").exists().then_some(()));

    move_on(&computer, &mut shell, &other);
    // A denied call is the new session's first request, and doesn't wait for the server.
    assert_has(&route.call("wipe", json!({})).unwrap_err(), "denied");
    fs::write(computer.root.join("go"), "").unwrap();
    assert_has(&call.join().unwrap().unwrap_err(), "moved to another folder");
    assert_eq!(computer.served("files", "tools/call"), [Value::Null; 0]);
}

#[test]
fn each_session_is_told_that_its_server_does_not_start() {
    let computer = computer();
    let broken = computer.program("bin/broken", "#!/bin/sh\nexit 3\n");
    computer.configure(&format!("[mcp.files]\ncommand = {}", json!(broken)));
    let (mut shell, route) = start(&computer);
    for _ in 0..2 {
        let id = move_on(&computer, &mut shell, &computer.root.join("work"));
        route.request("server/discover", json!({}));
        assert_has(&computer.open(&id).notice("servers_skipped"), "exit status: 3");
    }
}

#[test]
fn a_terminal_is_told_of_a_new_server_and_not_restarted() {
    let computer = computer();
    computer.list_server("", "");
    let _shell = start(&computer);
    let session = computer.open(&until("the session", || Some(text(&sessions(&computer).first()?["id"]).to_owned())));
    computer.output(&["mcp", "add", "wiki", "https://wiki.test/mcp"]);
    assert_has(&session.notice("servers_changed"), "wiki. The agent gets that when you quit it in its terminal");
    assert!(session.state()["terminal"].is_object());
}
