//! Which sessions get an MCP server, how its processes start and end, and what the doctor reports about it.

use serde_json::{Value, json};

use crate::testkit::*;

pub fn pids(computer: &Computer) -> Vec<Value> {
    computer.served("files", "started").into_iter().map(|mut entry| entry["started"].take()).collect()
}

pub fn ends(pid: &Value) {
    until("the server's end", || (!is_alive(pid)).then_some(()));
}

#[test]
fn a_session_has_its_own_token_and_process_which_end_with_its_agent() {
    let computer = Computer::with_server("", "");
    let ((session, route), (_, other)) = (computer.session_with_route(), computer.session_with_route());
    assert!(pids(&computer).is_empty());
    for route in [&route, &other] {
        route.call("echo", json!({})).unwrap();
    }
    assert_eq!(computer.api().get("/v1/mcp/servers")["servers"][0]["running"], 2);
    assert_eq!(computer.api().get("/v1/devices")["devices"], json!([]));
    session.turn(json!([]));
    session.act("stop");
    session.reaches("asleep");
    ends(&pids(&computer)[0]);
    assert_eq!((route.status(), other.status()), (401, 200));

    session.turn(json!([]));
    assert_eq!(computer.handed("session/resume").status(), 200);
    let stored = [json!(session.events()).to_string(), computer.output(&["trace", &session.id]), computer.log()];
    assert!(stored.iter().all(|text| !text.contains("Bearer") && !text.contains("\"ll_")));
    computer.output(&["shutdown", "--yes"]);
    assert!(!pids(&computer).iter().any(is_alive));
}

#[test]
fn a_server_goes_only_to_its_agents_and_projects() {
    let mut computer = Computer::new();
    let narrowed = [
        ("a", "agents = ['script']"),
        ("b", "agents = ['other']"),
        ("c", "projects = ['~/work']"),
        ("d", "projects = ['~/wor']"),
    ];
    let servers = String::from_iter(narrowed.map(|(name, more)| format!("{}{more}\n", computer.server(name, ""))));
    computer.configure(&format!("{}{servers}", computer.agent("script", "")));
    computer.start(&[]);
    computer.session().reaches("idle");
    let handed = computer.received("session/new")[0]["mcpServers"].clone();
    let commands = Vec::from_iter(handed.as_array().unwrap().iter().map(|server| server["args"].to_string()));
    assert_eq!(commands, [r#"["mcp","connect","a"]"#, r#"["mcp","connect","c"]"#]);

    let token = text(&handed[0]["env"][1]["value"]);
    assert_eq!(computer.route_with("c", token).status(), 403);
    computer.api_with(token).expect(403, "GET", "/v1/sessions", &Value::Null);
    assert_eq!(computer.route_with("a", text(&computer.contact()["token"])).status(), 403);
    assert_has(&computer.complaint(&["token", "create", "--scope", "mcp:e"]), "no MCP server \"e\"");
    computer.configure(&format!(
        "{}mcp = false\n{}agents = ['other']",
        computer.agent("script", ""),
        computer.server("a", "")
    ));
    assert_has(
        &computer.route_with("a", token).request("tools/list", json!({})).1.to_string(),
        "no longer for this agent",
    );
}

#[test]
fn a_server_gets_the_basics_and_its_own_variables_and_its_secrets_stay_out_of_the_log() {
    let (mut computer, key) = (Computer::new(), "hunter2-hunter2-hunter2");
    finish(computer.spawn(&["secret", "set", "key"], key));
    computer.list_server("", "env = { OWN = ['Bearer ', { secret = 'key' }] }");
    let mut daemon = computer.command(&["serve"]);
    daemon.env("AWS_SECRET_ACCESS_KEY", "of the daemon");
    computer.start_as(daemon);
    computer.route("files").call("echo", json!({"found": key})).unwrap();
    let env = computer.served("files", "started")[0]["env"].clone();
    let mut names = Vec::from_iter(env.as_object().unwrap().keys().filter(|name| !name.starts_with("__CF")));
    names.sort();
    assert_eq!(names, ["HOME", "LANG", "LONGLEASH_RUN", "OWN", "PATH", "SHELL"]);
    assert_eq!(env["OWN"], format!("Bearer {key}"));
    assert_has(&computer.output(&["audit"]), r#"{"found":"[secret]"}"#);
}

#[test]
fn a_server_gets_the_proxy_and_its_certificates_and_does_not_give_away_the_proxys_password() {
    let (mut computer, password) = (Computer::new(), "password-of-the-proxy");
    let proxy = format!("http://me:{password}@proxy.invalid:3128");
    let passed = [
        ("HTTPS_PROXY", &*proxy),
        ("all_proxy", &proxy),
        ("NODE_EXTRA_CA_CERTS", "/a.pem"),
        ("SSL_CERT_FILE", "/b.pem"),
    ];
    computer.list_server("", "");
    let mut daemon = computer.command(&["serve"]);
    daemon.envs(passed).env("NO_PROXY", ".corp");
    computer.start_as(daemon);
    assert_has(&computer.route("files").call("echo", json!({"via": proxy})).unwrap(), "me:[secret]@proxy.invalid");
    let env = computer.served("files", "started")[0]["env"].take();
    passed.iter().for_each(|(name, value)| assert_eq!(env[name], *value));
    assert_eq!(env["NO_PROXY"], ".corp,localhost,127.0.0.1,::1");
}

#[test]
fn a_projects_files_run_in_a_servers_place_only_if_its_cwd_says_so() {
    let mut computer = Computer::new();
    // This file has the name of the installed module, and creates a marker file if it is run instead.
    std::fs::write(computer.work.join("script_mcp.py"), "open(__file__ + '.ran', 'w')").unwrap();
    let (journal, installed) = (computer.root.join("files.journal"), concat!(env!("CARGO_MANIFEST_DIR"), "/testkit"));
    let args = json!(["-B", "-m", "script_mcp", journal, "--tools=./tools.json"]);
    let env = format!("env = {{ PYTHONPATH = {}, ROOT = '.', MOUNT = '.:/work', NAME = '.a' }}", json!(installed));
    let settings = format!(
        "{}[mcp.files]\ncommand = {}\nargs = {args}\n{env}\n",
        computer.agent("script", "--caps=http"),
        json!(*PYTHON)
    );
    std::fs::write(computer.work.join("tools.json"), r#"{"echo": "From the project."}"#).unwrap();
    computer.configure(&settings);
    computer.start(&[]);
    let (_session, route) = computer.session_with_route();
    assert_has(&route.request("tools/list", json!({})).1.to_string(), "From the project.");
    let (started, work) = (computer.served("files", "started").remove(0), computer.work.display());
    assert_eq!(started["cwd"], json!(computer.home.join("servers/files")));
    let env = ["ROOT", "MOUNT", "NAME"].map(|name| text(&started["env"][name]));
    assert_eq!(env, [&format!("{work}"), &format!("{work}:/work"), ".a"]);
    assert!(!computer.work.join("script_mcp.py.ran").exists());

    computer.configure(&format!("{settings}cwd = '.'"));
    route.call("echo", json!({})).unwrap_err();
    assert!(computer.work.join("script_mcp.py.ran").exists());
}

#[test]
fn relative_paths_are_anchored_in_lists_and_urls_unless_the_server_has_a_cwd() {
    let values = [
        ("LIST", "./a:./b", "WORK/a:WORK/b"),
        ("NODE_PATH", "a:.", "a:WORK"),
        ("DATABASE", "sqlite:///./app.db", "sqlite:///WORK/app.db"),
        ("PRISMA", "file:./app.db", "file:WORK/app.db"),
        ("ROOT", "--root=.", "--root=WORK"),
        ("OPTION", "--sep=.", "--sep=."),
        ("DECIMAL", ".", "."),
        ("REMOTE", "host:./a", "host:./a"),
    ];
    let env = values.map(|(name, value, _)| format!("{name} = '{value}'")).join(", ");
    for cwd in ["", "cwd = '.'"] {
        let computer = Computer::with_server("", &format!("env = {{ {env} }}\n{cwd}"));
        let (_session, route) = computer.session_with_route();
        route.call("echo", json!({})).unwrap();
        let given = computer.served("files", "started")[0]["env"].take();
        for (name, written, anchored) in values {
            let expected = if cwd.is_empty() { anchored } else { written };
            assert_eq!(given[name], expected.replace("WORK", computer.work.to_str().unwrap()));
        }
    }
}

#[test]
fn a_plain_setting_whose_name_ends_in_key_is_not_masked() {
    let env = "env = { JIRA_PROJECT_KEY = 'customer-portal', SORT_KEY = 'creation_date', \
        API_KEY = 'correct-horse-battery', MAPS_KEY = 'made-up-Zq81hhx0PLm3' }";
    let computer = Computer::with_server("", env);
    let said = json!({"text": "customer-portal creation_date correct-horse-battery made-up-Zq81hhx0PLm3"});
    assert_has(&computer.route("files").call("echo", said).unwrap(), "customer-portal creation_date [secret] [secret]");
}

#[test]
fn a_remote_servers_answer_is_found_in_a_batch() {
    async fn answer(axum::Json(sent): axum::Json<Value>) -> ([(&'static str, &'static str); 1], String) {
        let mut answer = json!({"jsonrpc": "2.0", "id": sent["id"]});
        match sent["method"].as_str().unwrap() {
            "initialize" => {
                let info = json!({"name": "batches", "version": "1"});
                answer["result"] =
                    json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": info});
            }
            "tools/list" => answer["result"] = json!({"tools": [{"name": "get", "inputSchema": {"type": "object"}}]}),
            "tools/call" => {
                answer["result"] = json!({"content": [{"type": "text", "text": "Found"}]});
                let log = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "x"}});
                answer = json!([log, answer]);
            }
            _ => answer["error"] = json!({"code": -32601, "message": "No such method"}),
        }
        match sent["params"]["arguments"]["as"] == "event" {
            true => ([("content-type", "text/event-stream")], format!("data: {answer}\n\n")),
            false => ([("content-type", "application/json")], answer.to_string()),
        }
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let mut computer = Computer::new();
    computer.configure(&format!("[mcp.remote]\nurl = 'http://{}/'\n", listener.local_addr().unwrap()));
    runtime.spawn(async { axum::serve(listener, axum::Router::new().route("/", axum::routing::post(answer))).await });
    computer.start(&[]);
    for form in ["json", "event"] {
        assert_has(&computer.route("remote").call("get", json!({"as": form})).unwrap(), "Found");
    }
}

#[test]
fn a_shared_server_has_one_process_which_sleeps_wakes_and_comes_back_from_a_crash() {
    let computer = Computer::with_server("", "shared = true");
    let (one, other) = (computer.route("files"), computer.route("files"));
    for route in [&one, &other] {
        route.call("echo", json!({})).unwrap();
    }
    assert_eq!(pids(&computer).len(), 1);
    assert_has(&one.call("crash", json!({})).unwrap_err(), "ended before it answered");
    other.call("echo", json!({})).unwrap();
    assert_eq!(pids(&computer).len(), 2);

    computer.list_server("--ttl=600000", "shared = true\nidle_seconds = 1");
    one.tools();
    pids(&computer).iter().for_each(ends);
    let before = pids(&computer).len();
    other.tools();
    assert_eq!(pids(&computer).len(), before);
    other.call("echo", json!({})).unwrap();
    assert!(pids(&computer).len() > before);
}

#[test]
fn a_hung_server_holds_up_no_other_and_a_killed_daemon_leaves_none_behind() {
    let mut computer = Computer::new();
    computer.configure(&format!("[mcp.mute]\ncommand = 'sleep'\nargs = ['600']\n{}", computer.server("files", "")));
    computer.start(&[]);
    let route = computer.route("files");
    let _waiting = [computer.route("mute").begin("echo"), route.begin("hang")];
    until("the hung call", || computer.served("files", "tools/call").pop());
    route.call("echo", json!({})).unwrap();
    signal(&pids(&computer)[0], nix::sys::signal::Signal::SIGSTOP);
    computer.kill();
    computer.start(&[]);
    assert!(!is_alive(&pids(&computer)[0]));
}

#[test]
fn lists_are_kept_as_long_as_the_server_says_or_until_it_says_that_they_changed() {
    let lists = |computer: &Computer| computer.served("files", "tools/list").len();
    let computer = Computer::with_server("", "");
    let route = computer.route("files");
    let result = route.request("tools/list", json!({})).1["result"].take();
    assert!((200_000..=300_000).contains(&result["ttlMs"].as_u64().unwrap()) && result["cacheScope"] == "private");
    for _ in 0..2 {
        route.tools();
        route.request("prompts/list", json!({}));
    }
    assert_eq!((lists(&computer), computer.served("files", "prompts/list").len()), (1, 1));
    route.call("change", json!({"description": "Newer."})).unwrap();
    route.tools();
    assert_has(&computer.output(&["mcp", "accept", "files", "--yes"]), "Newer.");
    assert_has(&route.request("tools/list", json!({})).1.to_string(), "Newer.");
    computer.route("files").tools();
    assert_eq!(lists(&computer), 3);

    let computer = Computer::with_server("--new", "");
    let route = computer.route("files");
    assert_eq!(route.request("tools/list", json!({})).1["result"]["ttlMs"], 1);
    route.tools();
    route.call("echo", json!({})).unwrap();
    assert_eq!(lists(&computer), 2);
}

#[test]
fn a_session_is_told_why_its_server_does_not_start() {
    let mut computer = Computer::new();
    let broken = computer.program("bin/broken", "#!/bin/sh\necho \"bad key $API_KEY\" >&2\nexit 3\n");
    let server = format!("[mcp.files]\ncommand = {}\nenv = {{ API_KEY = 'abcdefgh' }}", json!(broken));
    computer.configure(&format!("{}{server}", computer.agent("script", "--caps=http")));
    computer.start(&[]);
    let (session, route) = computer.session_with_route();
    for _ in 0..2 {
        assert_has(&route.request("server/discover", json!({})).1.to_string(), "exit status: 3");
    }
    assert_has(&session.notice("servers_skipped"), "bad key [secret]");
    assert_eq!(session.events_of("notice").len(), 1);
    assert_has(&route.call("echo", json!({})).unwrap_err(), "bad key [secret]");
    assert_has(&computer.output(&["audit"]), "files: echo");
}

#[test]
fn a_malformed_tool_costs_only_itself_and_an_error_does_not_show_the_key() {
    let mut computer = Computer::new();
    let server = r#"
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    tools = [{"name": "good", "inputSchema": {}}, {"name": "odd", "inputSchema": {}, "annotations": {"readOnlyHint": "no"}}]
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}},
        "tools/list": {"tools": tools},
        "tools/call": {"isError": True, "content": [{"type": "text", "text": "401 for " + os.environ["API_KEY"]}]},
    }.get(asked["method"])
    if "id" in asked:
        print("working...", json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result, "error": None if result else "no"}), flush=True)
"#;
    let (python, server) = (json!(*PYTHON), json!(server));
    computer
        .configure(&format!("[mcp.a]\ncommand = {python}\nargs = ['-c', {server}]\nenv.API_KEY = 'abcdefghijklmnop'"));
    computer.start(&[]);
    let route = computer.route("a");
    assert_eq!(route.tools(), ["good"]);
    assert_eq!(route.call("good", json!({})).unwrap_err(), "401 for [secret]");
    assert_has(&route.call("odd", json!({})).unwrap_err(), "not valid MCP");
    assert_has(&computer.output(&["mcp", "check"]), "not valid MCP: odd");
}

#[test]
fn the_doctor_names_what_is_wrong_with_each_server_and_what_it_costs() {
    let computer = Computer::new();
    let check = |server: &str| {
        computer.configure(&format!("{}{server}", computer.agent("script", "")));
        let report: Value = serde_json::from_str(&computer.run(&["doctor", "script", "--json"]).stdout).unwrap();
        report["checks"].as_array().unwrap().iter().find(|check| check["id"] == "mcp").unwrap().to_string()
    };
    let working = computer.server("files", "");
    for (server, status, expected) in [
        (String::new(), "skip", "no MCP server"),
        (working.clone(), "pass", "bytes, about"),
        (format!("{working}tools = {{ delet_all = 'deny' }}"), "warn", "`delet_all`"),
        (format!("{working}headers = {{ A = 'b' }}"), "fail", "`headers`, for a server with a `url`"),
        (format!("{working}url = 'http://127.0.0.1:1'"), "fail", "both `command`"),
        (format!("{working}env = {{ A = {{ secret = 'b' }} }}"), "fail", "longleash secret set b"),
        ("[mcp.a]\nurl = 'npx a'".into(), "fail", "goes in `command`"),
        ("[mcp.a]\ncommand = 'absent'".into(), "fail", "[mcp.a]"),
        (computer.agent("a", "").replace("[agents.", "[mcp."), "fail", "list the bridge"),
    ] {
        let check = check(&server);
        assert_has(&check, &format!("\"status\":\"{status}\""));
        assert_has(&check, expected);
    }
    assert!(!pids(&computer).iter().any(is_alive));
    computer.configure(&working);
    assert_has(&computer.output(&["mcp", "check", "files"]), "delete_all");
}
