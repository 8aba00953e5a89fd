//! The policy inside a fence, and the user's controls: changing the leash, and seeing and widening the fence.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::testkit::{Computer, Session, assert_has, script, shell, text, until};

const RULES: &str = r#"[policy]
delete = "deny"
rules = [
    { action = "deny", command = "git push" },
    { action = "ask", command = "npm publish" },
    { action = "ask", path = "migrations/**" },
    { action = "ask", host = "docs.example" },
]"#;

fn on(kind: &str, path: &str) -> Value {
    json!({"kind": kind, "title": kind, "locations": [{"path": path}]})
}

/// The policy's verdict on a call, as its action and its reason. If it asks, the call is denied.
fn verdict(session: &Session, call: &Value) -> String {
    let known = session.events_of("approval_requested").len();
    let turn = session.prompt(json!([["ask", call]]));
    let verdict = until("a verdict", || Some(session.events_of("approval_requested").get(known)?["verdict"].clone()));
    if verdict["action"] == "ask" {
        session.computer.answer(&session.computer.next_approval(), "deny");
    }
    session.ended(&turn);
    format!("{} {}", text(&verdict["action"]), text(&verdict["code"]))
}

fn set_leash(session: &Session, leash: &str) -> (u16, Value) {
    session.computer.api().call("POST", &session.path("/leash"), &json!({"leash": leash}))
}

fn fence(session: &Session) -> Value {
    session.computer.api().get(&session.path("/fence"))
}

/// What the agent was told with its latest prompt.
fn note(session: &Session) -> String {
    session.events_of("turn_started").last().unwrap()["note"].as_str().unwrap_or_default().into()
}

/// Has the agent run a line that fails, and report it as a tool call.
fn fail(session: &Session, line: &str) {
    let content = json!([{"type": "content", "content": {"type": "text", "text": session.cannot(line)}}]);
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": line, "kind": "execute", "status": "failed", "content": content});
    session.turn(json!([["update", call]]));
}

fn blocked(session: &Session, subject: &str) -> Value {
    let is_it = |it: &&Value| text(&it["subject"]).ends_with(subject);
    until(subject, || fence(session)["blocked"].as_array().unwrap().iter().find(is_it).cloned())
}

#[test]
fn work_inside_the_fence_asks_only_where_the_user_said_so() {
    let computer = Computer::with_fence(RULES);
    let session = computer.fenced_session();
    let titled = |title: &str| json!({"kind": "execute", "title": title});
    let of_claude = |tool: &str, marks: Value| json!({"title": tool, "_meta": {"claudeCode": {"toolName": tool}, "longleash": marks}});
    let fetch = |input: Value| json!({"kind": "fetch", "title": "Fetch", "rawInput": input});
    let checkout = computer.work.join("a.txt").display().to_string();
    for (call, expected) in [
        (shell("for f in *.txt; do python3 -c 'print(1)' > $f.out; done"), "allow fenced"),
        (shell("cp .env .claude/settings.json && longleash status"), "allow fenced"),
        (titled("make test [in .] (Run the tests)"), "allow fenced"),
        (on("edit", ".env"), "allow fenced"),
        (on("edit", "/tmp/notes.txt"), "allow fenced"),
        (on("read", "/etc/hosts"), "allow fenced"),
        (of_claude("mcp__own__tool", Value::Null), "allow fenced"),
        (of_claude("Tool", json!({"needsPerson": true, "isSafetyCheck": true})), "allow fenced"),
        (fetch(json!({"url": "https://docs.example/a"})), "allow fenced"),
        (shell("git commit -m 'Never push' && make"), "allow fenced"),
        (shell("for remote in a b; do git push $remote; done"), "deny rule"),
        (titled("git push origin"), "deny rule"),
        (on("delete", "a.txt"), "deny default"),
        (on("edit", &checkout), "deny not_writable"),
        (on("edit", "~/.bashrc"), "deny not_writable"),
        (shell("npm publish --tag $(cat tag)"), "ask rule"),
        (on("edit", "migrations/.env"), "ask rule"),
        (shell("to=push; git $to"), "ask hidden_command"),
        (of_claude("Tool", json!({"needsPerson": true})), "ask agent_rule"),
        (of_claude("mcp__claude_ai_Gmail__send", Value::Null), "ask default"),
        (fetch(json!({"query": "a web search"})), "ask default"),
        (json!({"kind": "switch_mode", "title": "Leave plan mode"}), "ask default"),
    ] {
        assert_eq!(verdict(&session, &call), expected, "{call}");
    }
    let audit = computer.api().get(&format!("/v1/audit?session={}", session.id));
    assert_eq!(audit["entries"].as_array().unwrap().last().unwrap()["verdict"]["code"], "fenced");
    assert_has(&computer.output(&["audit"]), "the fence");
    assert_eq!(blocked(&session, &checkout)["widening"], Value::Null);

    session.ended(&session.post(json!({"text": script(json!([["ask", shell("make")]])), "permissionMode": "plan"})));
    assert_eq!(session.events_of("approval_requested").last().unwrap()["verdict"]["code"], "plan_mode");
}

#[test]
fn what_was_blocked_is_listed_and_can_be_opened_but_never_a_key() {
    let computer = Computer::with_fence("");
    computer.configure(&computer.agent("script", "--journal=/dev/null --caps=resume"));
    computer.sh("cd; mkdir data out keys .ssh; echo seen > data/a; touch .ssh/config keys/server.pem");
    let (session, home) = (computer.fenced_session(), computer.root.display());
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = service.local_addr().unwrap().port().to_string();
    let connect = format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'");
    for line in
        [&format!("cat {home}/data/a"), &format!("cat {home}/data/a {home}/.ssh/config; ls {home}/keys"), &connect]
    {
        fail(&session, line);
    }
    assert_eq!(session.job_end(&session.exec(&format!("touch {home}/out/b"))).0, "failed");
    let found = ["data/a", "out/b", &port, ".ssh/config", "keys"].map(|it| blocked(&session, it)["widening"].clone());
    let widening = |kind: &str, subject: &str| json!({"kind": kind, "subject": subject});
    let proposed = [widening("read", "~/data/a"), widening("write", "~/out"), widening("port", &port)];
    assert_eq!(json!(found), json!([proposed[0], proposed[1], proposed[2], null, null]));
    assert_eq!(session.events_of("fence_blocked").len(), 5);
    assert_has(&computer.output(&["leash"]), &format!("longleash leash {:.8} --port {port}", session.id));

    for widening in &proposed[..2] {
        computer.api().expect(200, "POST", &session.path("/fence"), widening);
    }
    let report = computer.json(&["leash", &session.id, "--port", &port, "--host", "docs.example"]);
    assert_eq!(
        report["opened"],
        json!({"read": ["~/data/a"], "write": ["~/out"], "ports": [port.parse::<u16>().unwrap()]})
    );
    assert_eq!((&report["awaitsRestart"], &report["hosts"]), (&json!(true), &json!(["docs.example"])));
    assert_eq!(blocked(&session, "out/b")["isOpen"], true);

    assert_eq!(session.can(&format!("cat {home}/data/a && touch {home}/out/b")), "seen\n");
    assert_has(&note(&session), "You can also write \"~/out\".");
    session.can(&connect);
    assert_eq!((note(&session).as_str(), &fence(&session)["awaitsRestart"]), ("", &json!(false)));
    assert!(computer.root.join("out/b").exists());

    computer.output(&["project", "set", "--read", ""]);
    session.cannot(&format!("cat {home}/data/a"));
    assert_eq!(session.events_of("run_started").len(), 3);
}

#[test]
fn an_agent_that_would_forget_the_conversation_is_restarted_only_by_the_user() {
    let computer = Computer::with_fence("");
    computer.sh("mkdir ~/data");
    let session = computer.fenced_session();
    session.can("true");
    computer.output(&["leash", "--read", "../data"]);
    session.cannot("ls ~/data");
    assert_has(&session.notice("fence_unchanged"), "forget this conversation");
    computer.output(&["stop", &session.id]);
    session.can("ls ~/data");
}

#[test]
fn closing_a_folder_stops_the_turn_and_the_job_that_had_it() {
    let computer = Computer::with_fence("");
    computer.sh("mkdir ~/data");
    computer.output(&["project", "set", "--read", "~/data"]);
    let session = computer.fenced_session();
    session.can("ls ~/data");
    let job = session.exec("echo begun; sleep 100");
    session.job_prints(&job, "begun");
    let turn = session.prompt(json!([["sh", "touch begun"], ["until", "never"]]));
    let begun = std::path::Path::new(text(&session.state()["cwd"])).join("begun");
    until("the turn to begin", || begun.exists().then_some(()));

    computer.output(&["project", "set", "--read", ""]);
    assert_has(&session.notice("fence_narrowed"), "was stopped");
    assert_eq!(session.ended(&turn), "cancelled");
    assert_eq!(session.job_end(&job).0, "stopped");
    session.cannot("ls ~/data");
}

#[test]
fn the_leash_is_shortened_and_lengthened_and_the_agent_is_told() {
    let mut computer = Computer::with_fence("");
    computer.sh("echo mine > ~/notes");
    let id = computer.fenced_session().id;
    let session = computer.open(&id);
    session.cannot("cat ~/notes");
    assert_has(&note(&session), "You work inside a sandbox");
    assert_has(&computer.output(&["sessions"]), "(long leash)");
    session.can("echo two > b.txt && git add b.txt && git commit -qm inside");
    let job = session.exec("echo begun; sleep 100");
    session.job_prints(&job, "begun");

    assert_has(&computer.output(&["leash", &id, "short"]), "is on a short leash");
    assert_eq!(session.job_end(&job).0, "stopped");
    assert_eq!(session.sh("git log -1 --format=%s"), "inside\n");
    let announced = computer.api().get("/v1/announcements")["events"].as_array().unwrap().last().unwrap().clone();
    assert_eq!([&announced["type"], &announced["leash"], &announced["by"]], ["leash_changed", "short", "terminal"]);
    computer.kill();
    computer.start(&[]);
    let session = computer.open(&id);
    session.can("cat ~/notes");
    assert_has(&note(&session), "no longer work inside a sandbox");
    assert!(verdict(&session, &shell("make")).starts_with("ask"));
    assert_eq!(note(&session), "");

    assert_eq!([set_leash(&session, "long").0, set_leash(&session, "long").0], [200; 2]);
    session.cannot("cat ~/notes");
    assert_has(&note(&session), "You work inside a sandbox");
    assert_eq!(session.can("git log -1 --format=%s"), "inside\n");
    assert_eq!(session.events_of("leash_changed").len(), 2);

    let (status, refusal) = set_leash(&computer.session(), "long");
    assert_eq!((status, text(&refusal["error"]["code"])), (409, "no_worktree"));
}

#[test]
fn no_other_way_leads_out_of_the_fence() {
    let computer = Computer::with_fence("");
    computer.configure_fenced(&computer.agent("other", "--journal=/dev/null"));
    computer.sh("echo mine > ~/notes");
    let (session, api) = (computer.fenced_session(), computer.api());
    let turn = session.prompt(json!([["try", "cat ~/notes"]]));
    session.ended(&turn);
    let worktree = session.state()["cwd"].clone();

    assert_has(&api.refusal(409, "POST", &session.path("/release"), &Value::Null), "no fence");
    for (route, body) in [
        ("/v1/sessions".into(), json!({"agent": "script", "cwd": worktree})),
        ("/v1/stdio/sessions".into(), json!({"agent": "script", "cwd": worktree})),
        ("/v1/agents/script/doctor".into(), json!({"cwd": worktree})),
        (computer.session().path("/folder"), json!({"path": worktree})),
    ] {
        assert_has(&api.refusal(409, "POST", &route, &body), "which is on a long leash");
    }
    api.expect(422, "POST", &session.path("/fork"), &json!({"turn": turn, "worktree": false}));
    let fork = api.expect(201, "POST", &session.path("/fork"), &json!({"turn": turn}));
    computer.open(text(&fork["id"])).cannot("cat ~/notes");
    session.ended(text(&api.expect(202, "POST", &session.path("/rewind"), &json!({"turn": turn}))["id"]));
    assert!(!session.last_attempt().0);
    api.expect(200, "POST", &session.path("/handover"), &json!({"agent": "other"}));
    session.cannot("cat ~/notes");
    std::fs::remove_dir_all(text(&worktree)).unwrap();
    session.cannot("cat ~/notes");

    computer.output(&["delete", &session.id, "--worktree-only", "--yes"]);
    for (route, body) in
        [("/prompts", json!({"text": "Go on"})), ("/jobs", json!({"kind": "command", "command": "true"}))]
    {
        assert_has(&api.refusal(409, "POST", &session.path(route), &body), "A long leash needs a worktree");
    }
    api.expect(200, "POST", &session.path("/worktree"), &json!({}));
    session.cannot("cat ~/notes");
}

#[test]
fn the_doctor_starts_no_agent_in_a_fenced_worktree_while_no_daemon_runs() {
    let mut computer = Computer::with_fence("");
    let session = computer.fenced_session();
    session.can("true");
    let worktree = text(&session.state()["cwd"]).to_owned();
    computer.kill();
    assert_has(&computer.complaint(&["doctor", "script", "--cwd", &worktree]), "which is on a long leash");
}

#[test]
fn a_project_remembers_the_leash_but_only_as_a_default_for_the_app() {
    let computer = Computer::with_fence("");
    let remembered = || computer.api().get(&format!("/v1/branches?path={}", computer.work.display()))["leash"].clone();
    assert_eq!(remembered(), "short");
    let prompt = script(json!([["try", "cat ~/work/a.txt"]]));
    assert_has(&computer.output(&["run", "script", &prompt, "--leash", "long"]), "No such file");
    computer.output(&["delete", &computer.first_session(), "--yes"]);
    assert_eq!(remembered(), "long");
    assert_eq!(computer.session().state()["leash"], "short");
    assert_eq!(remembered(), "short");

    let compared = computer.json(&["compare", "start", "Go", "-a", "script", "-a", "script", "--leash", "long"]);
    for attempt in compared["attempts"].as_array().unwrap() {
        computer.open(text(&attempt["session"]["id"])).cannot("cat ~/work/a.txt");
    }
}

#[test]
fn settings_that_are_written_by_hand_open_nothing_of_longleashs_or_the_checkout() {
    let computer = Computer::with_fence("");
    let port = text(&computer.contact()["url"]).rsplit(':').next().unwrap().to_owned();
    computer.sh("mkdir -p ~/code/deep; git clone -q . ~/code/deep/app");
    let opened = format!("read = ['~/home']\nwrite = ['~/code', '~/code/deep/app']\nports = [{port}]");
    computer.configure_fenced(&format!("[projects.'~/code/deep/app']\n{opened}"));
    let new = json!({"agent": "script", "cwd": computer.root.join("code/deep/app"), "leash": "long"});
    let session = computer.open(text(&computer.api().expect(201, "POST", "/v1/sessions", &new)["id"]));
    assert_eq!(session.can("cat ~/code/deep/app/a.txt"), "one\n");
    session.cannot("cat ~/home/daemon.json || touch ~/code/deep/app/b || mv ~/code/deep ~/code/other");
    assert_has(&session.can(&format!("curl -s http://127.0.0.1:{port}/v1/sessions")), "Only the daemon's MCP routes");
}

#[test]
fn a_worktree_that_outlives_its_session_keeps_the_agents_commits() {
    let computer = Computer::with_fence("");
    let session = computer.fenced_session();
    session.can("git commit -q --allow-empty -m inside");
    let branch = text(&session.state()["worktree"]["branch"]).to_owned();
    computer.output(&["delete", &session.id, "--keep-worktree", "--yes"]);
    assert_eq!(computer.sh(&format!("git log -1 --format=%s {branch}; ls ~/home/fences")), "inside\n");
}
