//! The rules that an approval offers beyond commands: all edits, an MCP tool and a web search.

use serde_json::{Value, json};

use crate::testkit::*;

/// The verdict's code for each call, all of which are made in one turn. Those that ask are denied.
fn codes(session: &Session, calls: &[Value]) -> Vec<String> {
    let before = session.events_of("approval_requested").len();
    let posts = calls.iter().enumerate().map(|(id, call)| json!(["post", format!("{before}-{id}"), call]));
    session.turn(posts.collect());
    let asked = session.events_of("approval_requested").split_off(before);
    session.computer.approvals().iter().for_each(|approval| _ = session.computer.answer(approval, "deny"));
    let line = |it: &Value| format!("{} {}", text(&it["verdict"]["action"]), text(&it["verdict"]["code"]));
    asked.iter().map(line).collect()
}

/// Returns the rules that were offered.
fn remember(session: &Session, call: &Value, how: &str) -> Value {
    let turn = session.prompt(json!([["ask", call]]));
    let mut approval = session.computer.next_approval();
    assert_eq!(session.computer.reply(&approval, json!({"decision": "allow", "remember": how})), 200);
    session.ended(&turn);
    approval["verdict"]["offer"].take()
}

fn claude(tool: &str) -> Value {
    json!({"kind": "other", "title": tool, "_meta": {"claudeCode": {"toolName": tool}}})
}

fn announced_rules(computer: &Computer) -> usize {
    computer.api().get("/v1/announcements").to_string().matches("policy_changed").count()
}

#[test]
fn all_edits_are_allowed_in_one_session_except_the_guarded_ones() {
    let computer = Computer::with_agent("", "[policy]\nrules = [{ action = 'ask', path = 'db/**' }]");
    let (session, other) = (computer.session(), computer.session());
    let on = |kind: &str, names: &[&str]| json!({"kind": kind, "locations": Vec::from_iter(names.iter().map(|it| json!({"path": computer.work.join(it)})))});
    let others =
        [on("edit", &[".env"]), on("edit", &["../a"]), on("edit", &["db/a"]), on("delete", &["a"]), shell("make")];
    for call in &others {
        let turn = session.prompt(json!([["ask", call]]));
        let approval = computer.next_approval();
        assert_eq!(approval["offersAllEdits"], false, "{call}");
        assert_eq!(computer.reply(&approval, json!({"decision": "allow", "remember": "edits"})), 422);
        computer.answer(&approval, "deny");
        session.ended(&turn);
    }

    let in_many_folders = on("edit", &["a/1", "b/1", "c/1", "d/1", "e/1"]);
    session.turn(json!([["post", 1, in_many_folders], ["post", 2, on("edit", &["f/1"])]]));
    assert_has(&computer.output(&["approvals"]), "allow all edits in this session");
    computer.output(&["approve", text(&computer.next_approval()["id"]), "--remember", "edits"]);
    assert_eq!(computer.approvals(), [] as [Value; 0]);
    assert_eq!(codes(&session, &[on("edit", &["README.md"])]), ["allow rule"]);
    assert_eq!(codes(&session, &others), ["ask secret", "ask outside", "ask rule", "ask default", "ask default"]);
    assert_eq!(codes(&other, &[on("edit", &["README.md"])]), ["ask default"]);
}

#[test]
fn only_a_saved_rule_is_announced() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    remember(&session, &shell("make"), "session");
    assert_eq!(announced_rules(&computer), 0);
    remember(&session, &shell("just"), "always");
    assert_eq!(announced_rules(&computer), 1);
}

#[test]
fn a_rule_for_an_mcp_tool_holds_in_every_agents_spelling_and_for_no_other_tool() {
    let computer = Computer::with_agent("", "[policy]\nrules = [{ action = 'deny', tool = 'db/drop*' }]");
    let session = computer.session();
    let spellings = |server: &str, tool: &str| {
        let gemini = json!({"gemini-cli": {"mcp": {"server_name": server, "tool_name": tool}}});
        [
            json!({"kind": "execute", "title": format!("{server}: {tool}"), "rawInput": {"server": server, "tool": tool}}),
            claude(&format!("mcp__{server}__{tool}")),
            json!({"kind": "other", "title": format!("{server}_{tool}")}),
            json!({"kind": "other", "title": "()", "_meta": gemini}),
            json!({"kind": "other", "_meta": {"goose": {"toolCall": {"toolName": format!("{server}__{tool}")}}}}),
        ]
    };
    let offer = remember(&session, &spellings("db", "run_query")[0], "always");
    assert_eq!(offer, json!([{"action": "allow", "tool": "db/run_query", "project": computer.work}]));
    assert_eq!(codes(&session, &spellings("db", "run_query")), ["allow rule"; 5]);
    assert_eq!(codes(&session, &spellings("db", "run_query2")), ["ask default"; 5]);
    assert_eq!(codes(&session, &spellings("db2", "run_query")), ["ask default"; 5]);
    assert_eq!(codes(&session, &spellings("db", "DROP_all")), ["deny rule"; 5]);

    // A model can write these titles, and can name a secret to a tool that is allowed.
    let imitations = [
        json!({"kind": "execute", "title": "db_run_query"}),
        json!({"kind": "other", "title": "db_run_query", "rawInput": {"description": "db_run_query"}}),
        json!({"kind": "other", "title": "db_run_query", "rawInput": {"path": ".env"}}),
    ];
    assert_eq!(codes(&session, &imitations), ["ask no_command", "ask default", "ask secret"]);
    for wrong in ["echo", "*/echo", "db/", "db/**"] {
        assert_has(&computer.complaint(&["policy", "add", "allow", "--tool", wrong]), "an MCP server and its tool");
    }
}

#[test]
fn a_rule_for_web_searches_allows_no_fetch() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let of_claude =
        |tool: &str, input: Value| json!({"kind": "fetch", "rawInput": input, "_meta": claude(tool)["_meta"]});
    let searches = [
        of_claude("WebSearch", json!({"query": "rust 2027"})),
        json!({"kind": "other", "title": "rust 2027", "rawInput": {"query": "rust 2027", "numResults": 8}}),
    ];
    assert_eq!(remember(&session, &searches[0], "session")[0]["tool"], "web_search");
    assert_eq!(codes(&session, &searches), ["allow rule"; 2]);
    let others = [
        of_claude("WebFetch", json!({"url": "https://a.example", "query": "a"})),
        json!({"kind": "fetch", "rawInput": {"prompt": "Read a.example", "query": "a"}}),
        json!({"kind": "other", "title": "db_find", "rawInput": {"query": "db_find"}}),
    ];
    assert_eq!(codes(&session, &others), ["ask default"; 3]);
}

#[test]
fn the_check_of_a_server_says_what_a_session_then_does() {
    let computer = Computer::with_server("", "tools = { log = 'allow' }");
    let (session, route) = computer.session_with_route();
    route.tools();
    let checked = |tool: &str| {
        let table = computer.output(&["mcp", "check", "files"]);
        table.lines().find(|line| line.ends_with(&format!(" {tool}"))).unwrap().split(' ').next().unwrap().to_owned()
    };
    assert_eq!(["echo", "log", "wipe"].map(checked), ["ask*", "allow", "ask"]);
    assert_eq!(remember(&session, &claude("mcp__files__echo"), "always")[0]["tool"], "files/echo");
    assert_eq!(checked("echo"), "allow");
    assert_eq!(codes(&session, &[claude("mcp__files__echo")]), ["allow rule"]);

    computer.output(&["policy", "add", "deny", "--tool", "files/log"]);
    assert_eq!(checked("log"), "deny");
    assert_has(&route.call("log", json!({})).unwrap_err(), "deny the tool files/log");
    assert!(!computer.route("files").tools().contains(&"log".into()));
}

#[test]
fn the_gate_offers_a_rule_that_also_answers_the_calls_that_wait() {
    let computer = Computer::with_server("", "tools = { log = 'ask' }");
    let (_session, route) = computer.session_with_route();
    let calls = [route.begin("wipe"), route.begin("wipe")];
    until("both approvals", || (computer.approvals().len() == 2).then_some(()));
    assert_eq!(computer.reply(&computer.next_approval(), json!({"decision": "allow", "remember": "session"})), 200);
    calls.into_iter().for_each(|call| _ = call.join().unwrap().unwrap());
    route.call("wipe", json!({})).unwrap();

    // None is offered against the user's own rule, nor to a client that has no session to keep it for.
    for (route, tool) in [(route, "log"), (computer.route("files"), "wipe")] {
        let call = route.begin(tool);
        let approval = computer.next_approval();
        assert_eq!(approval["verdict"]["offer"], json!([]));
        computer.answer(&approval, "deny");
        call.join().unwrap().unwrap_err();
    }
}

#[test]
fn delegating_asks_once_and_following_the_work_asks_nothing() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let following = ["list_agents", "wait", "read", "cancel"].map(|tool| claude(&format!("mcp__longleash__{tool}")));
    assert_eq!(codes(&session, &following), ["allow follows_delegation"; 4]);
    assert_eq!(codes(&session, &[claude("mcp__other__wait")]), ["ask default"]);
    let prompt = claude("mcp__longleash__prompt");
    assert_eq!(remember(&session, &prompt, "session")[0]["tool"], "longleash/prompt");
    assert_eq!(codes(&session, &[prompt]), ["allow rule"]);

    computer.output(&["policy", "add", "ask", "--tool", "longleash/*"]);
    assert_eq!(codes(&session, &following[..1]), ["ask rule"]);
}
