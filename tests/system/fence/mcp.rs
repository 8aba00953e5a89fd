//! MCP tools and delegation, which run outside the fence. Each call is made by a program inside it.

use serde_json::{Value, json};

use crate::testkit::*;

/// A command that starts a server of the agent's list, or else its own copy of the bridge, and makes a request.
fn request_line(server: &str, method: &str, params: Value) -> String {
    let own = json!({"command": BINARY, "args": ["mcp"], "env": []}).to_string();
    let entry =
        if server == "longleash" { shlex::try_quote(&own).unwrap().into() } else { format!("\"$SERVER_{server}\"") };
    let client = shlex::try_join([PYTHON.as_str(), "-c", include_str!("../../../testkit/mcp_call.py")]).unwrap();
    let request = shlex::try_join([method, &params.to_string()]).unwrap();
    // An agent takes its steps from the last mark in its prompt, so one in the arguments must be spelled otherwise.
    format!("{client} {entry} {request}").replace("SCRIPT", "SCR\\u0049PT")
}

fn begin(session: &Session, server: &str, method: &str, params: Value) -> String {
    session.prompt(json!([["try_servers", request_line(server, method, params)]]))
}

fn begin_call(session: &Session, server: &str, tool: &str, arguments: Value) -> String {
    begin(session, server, "tools/call", json!({"name": tool, "arguments": arguments}))
}

fn outcome(session: &Session, turn: &str) -> String {
    session.ended(turn);
    session.last_attempt().1
}

/// Makes a call that must not ask.
fn call(session: &Session, server: &str, tool: &str, arguments: Value) -> String {
    outcome(session, &begin_call(session, server, tool, arguments))
}

#[track_caller]
fn report(printed: &str) -> Value {
    let report = serde_json::from_str::<Value>(printed).unwrap_or_default()["structuredContent"].take();
    assert!(report.is_object(), "{printed}");
    report
}

fn with_server(more: &str) -> Computer {
    let computer = Computer::with_fence("");
    computer.configure_fenced(&format!("{}{more}", computer.server("files", "")));
    computer
}

fn allow_and_remember(computer: &Computer) -> Value {
    let mut approval = computer.next_approval();
    assert_eq!(computer.reply(&approval, json!({"decision": "allow", "remember": "session"})), 200);
    approval["verdict"].take()
}

#[test]
fn a_tool_asks_once_unless_a_rule_allows_it() {
    let computer = with_server("tools = { log = 'allow' }");
    let session = computer.fenced_session();
    assert_has(&outcome(&session, &begin(&session, "files", "tools/list", json!({}))), "echo");
    session.turn(json!([["ask", {"kind": "other", "title": "mcp__files__echo"}]]));
    assert_eq!(session.events_of("approval_requested")[0]["verdict"]["code"], "at_gate");

    let turn = begin_call(&session, "files", "echo", json!({"n": 1}));
    assert_eq!(computer.next_approval()["verdict"]["code"], "runs_outside");
    assert!(computer.served("files", "tools/call").is_empty());
    assert_eq!(allow_and_remember(&computer)["offer"][0]["tool"], "files/echo");
    assert_has(&outcome(&session, &turn), "echo {");
    assert_has(&call(&session, "files", "echo", json!({})), "echo {");
    call(&session, "files", "log", json!({}));
    assert_eq!(computer.served("files", "tools/call").len(), 3);

    let turn = begin(&session, "files", "resources/read", json!({"uri": "script://note"}));
    computer.answer(&computer.next_approval(), "deny");
    assert_has(&outcome(&session, &turn), "The user denied");
    // The agent can't tell the server which folders to work in.
    assert_eq!(computer.served("files", "initialize")[0]["params"]["capabilities"]["roots"], Value::Null);
}

#[test]
fn a_server_that_is_given_the_worktree_starts_only_once_that_is_allowed() {
    let computer = with_server("");
    for settings in ["cwd = '.'", "env = { PYTHONPATH = './lib' }"] {
        let allowing_all = "tools = { '*' = 'allow' }\n[policy]\nrules = [{ action = 'allow', tool = 'files/*' }]";
        computer.configure_fenced(&format!("{}{settings}\n{allowing_all}", computer.server("files", "")));
        let session = computer.fenced_session();
        let turn = begin_call(&session, "files", "echo", json!({}));
        let approval = computer.next_approval();
        assert_eq!(approval["verdict"]["code"], "starts_on_worktree");
        computer.answer(&approval, "deny");
        assert_has(&outcome(&session, &turn), "The user denied");
        assert_has(&call(&session, "files", "echo", json!({})), "The user denied");
    }
    assert!(computer.served("files", "started").is_empty());

    let session = computer.fenced_session();
    let turn = begin_call(&session, "files", "echo", json!({}));
    assert_eq!(allow_and_remember(&computer)["offer"][0]["tool"], "files/server/start");
    assert_has(&outcome(&session, &turn), "echo {");
}

#[test]
fn delegating_asks_and_the_other_agent_is_fenced_on_a_copy_of_the_files() {
    let computer = Computer::with_fence("");
    let parent = computer.fenced_session();
    assert_has(&call(&parent, "longleash", "list_agents", json!({})), "script");
    parent.can("mkdir web && echo draft > web/b.txt");
    let top = text(&parent.state()["cwd"]).to_owned();
    for cwd in [json!(computer.work), json!(computer.home), json!(".."), json!(format!("{top}/web/../.."))] {
        let refusal = call(&parent, "longleash", "prompt", json!({"agent": "script", "text": "a", "cwd": cwd}));
        assert_has(&refusal, "long leash, so `cwd` must be");
    }
    let line = format!("cat {top}/web/b.txt && touch c.txt; cat {}/daemon.json", computer.home.display());
    let task = json!({"agent": "script", "cwd": "web", "text": script(json!([["try", line]])), "wait_seconds": 600});
    let turn = begin_call(&parent, "longleash", "prompt", task.clone());
    computer.reply(&computer.next_approval(), json!({"decision": "deny", "reason": "Do it yourself"}));
    assert_has(&outcome(&parent, &turn), "Do it yourself");
    assert_eq!(computer.api().get("/v1/sessions")["sessions"].as_array().unwrap().len(), 1);

    let turn = begin_call(&parent, "longleash", "prompt", task);
    assert_eq!(allow_and_remember(&computer)["offer"][0]["tool"], "longleash/prompt");
    let answer = report(&outcome(&parent, &turn));
    let child = computer.open(text(&answer["session"]));
    let (state, (read_the_token, printed)) = (child.state(), child.last_attempt());
    assert!(!read_the_token && printed.starts_with("draft\n"), "{printed}");
    assert_eq!((&state["leash"], text(&state["startedBy"]["parent"])), (&json!("long"), &*parent.id));
    assert_eq!((&state["worktree"]["project"], child.sh("ls")), (&json!(computer.work), "b.txt\nc.txt\n".into()));
    assert_has(text(&answer["detail"]), text(&state["worktree"]["branch"]));

    // The handle outlives the daemon, and is of no use to another session.
    computer.output(&["restart"]);
    let again = json!({"session": child.id, "text": "b", "wait_seconds": 600});
    assert_eq!(report(&call(&parent, "longleash", "prompt", again.clone()))["text"], "ok");
    assert_has(&call(&computer.fenced_session(), "longleash", "read", again.clone()), "no such session");
    let (status, _) = computer.api().call("POST", &child.path("/leash"), &json!({"leash": "short"}));
    assert!(status < 300);
    assert_has(&call(&parent, "longleash", "prompt", again), "out of its fence");
}

#[test]
fn the_caller_can_merge_the_other_agents_commit_in_the_same_turn() {
    let computer = Computer::with_fence("[policy]\nrules = [{ action = 'allow', tool = 'longleash/prompt' }]");
    let parent = computer.fenced_session();
    let work = script(json!([["try", "cat b.txt > c.txt && git add c.txt && git commit -qm second"]]));
    let arguments = json!({"agent": "script", "text": work, "wait_seconds": 600});
    let delegating = request_line("longleash", "tools/call", json!({"name": "prompt", "arguments": arguments}));
    let merging = r"git merge $(sed 's/.*on the branch \([^,]*\),.*/\1/' /tmp/answer)";
    parent.can(&format!(
        "echo two > b.txt && git add b.txt && git commit -qm b && {delegating} > /tmp/answer && {merging}"
    ));
    assert_eq!(parent.sh("cat c.txt; git log --format=%s"), "two\nsecond\nb\nfirst\n");
}

#[test]
fn a_delegation_that_waits_for_the_user_ends_with_its_caller() {
    let computer = Computer::with_fence("");
    let parent = computer.fenced_session();
    let top = std::path::PathBuf::from(text(&parent.state()["cwd"]));
    let client = "import http.client, json, os, time
daemon = http.client.HTTPConnection(os.environ['LONGLEASH_URL'].removeprefix('http://'))
headers = {'Authorization': 'Bearer ' + os.environ['LONGLEASH_BRIDGE_TOKEN']}
daemon.request('POST', '/mcp/_bridge', json.dumps({'ask': {'prompt': {'id': 'mcp-1', 'text': 'a', 'agent': 'script'}}}), headers)
while not os.path.exists('leave'): time.sleep(0.01)";
    let line = shlex::try_join([PYTHON.as_str(), "-c", client]).unwrap();
    parent.prompt(json!([["try", line], ["until", "never"]]));
    let approval = computer.next_approval();
    open_gate(&top.join("leave"));
    until("the withdrawal", || computer.approvals().is_empty().then_some(()));
    assert_eq!(computer.answer(&approval, "allow"), 409);
    parent.act("cancel");
}

#[test]
fn the_bridges_token_reaches_nothing_else_and_is_never_logged() {
    let computer = with_server("");
    let session = computer.fenced_session();
    assert!(!session.can("echo $LONGLEASH_BRIDGE_TOKEN | tee token").contains("ll_"));
    let api = computer.api_with(session.sh("cat token").trim());
    for (method, path) in [("GET", "/v1/approvals"), ("POST", "/v1/stdio/bridge"), ("POST", "/mcp/files")] {
        assert_eq!(api.call(method, path, &Value::Null).0, 403, "{path}");
    }
    let delegate = || api.call("POST", "/mcp/_bridge", &json!({"ask": "list_agents"})).0;
    assert_eq!(delegate(), 200);
    session.act("stop");
    until("the token's end", || (delegate() == 401).then_some(()));
}

#[test]
fn a_bridge_that_the_gateway_runs_outside_fences_the_other_agent_too() {
    let computer = Computer::with_fence("");
    for more in ["", "shared = true"] {
        let (args, env) = (json!(["mcp", "--cwd", computer.work]), json!(computer.home));
        let bridge = format!("command = {}\nargs = {args}\nenv = {{ LONGLEASH_HOME = {env} }}", json!(BINARY));
        computer.configure_fenced(&format!("[mcp.agents]\n{bridge}\n{more}"));
        let parent = computer.fenced_session();
        let forged = json!({"longleash/session": "none"});
        let task = json!({"name": "prompt", "arguments": {"agent": "script", "text": "a"}, "_meta": forged});
        let turn = begin(&parent, "agents", "tools/call", task);
        computer.answer(&computer.next_approval(), "allow");
        let child = report(&outcome(&parent, &turn))["session"].take();
        assert_eq!(computer.open(text(&child)).state()["leash"], "long");
        let following = json!({"session": child, "wait_seconds": 600});
        assert_eq!(report(&call(&parent, "agents", "wait", following))["text"], "ok");
    }
}
