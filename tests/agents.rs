//! Presets, the environment, signing in, and sessions that began elsewhere.

use serde_json::{Value, json};

use crate::testkit::*;

fn offered(computer: &Computer) -> Vec<Value> {
    computer.api().get("/v1/agents")["agents"].as_array().unwrap().iter().map(|agent| agent["id"].clone()).collect()
}

#[test]
fn an_installed_preset_is_offered_with_no_settings_and_made_to_ask() {
    let mut computer = Computer::new();
    std::fs::write(computer.root.join(".profile"), "PATH=$HOME/nvm:$PATH").unwrap();
    let mut serve = computer.command(&["serve"]);
    serve.env("CLAUDECODE", "1").env("MINE", "kept");
    computer.start_as(serve);
    assert_eq!(offered(&computer), ["demo"]);
    assert_has(&computer.complaint(&["run", "opencode", "hi"]), "`longleash doctor opencode`");

    computer.program("nvm/opencode", &computer.wrapper(""));
    assert_eq!(offered(&computer), ["opencode", "demo"]);
    assert!(computer.journal().is_empty(), "detection runs nothing");
    computer.session_of("opencode").turn(json!([]));
    let env = &computer.journal()[0]["env"];
    assert_eq!(
        [&env["OPENCODE_PERMISSION"], &env["MINE"], &env["CLAUDECODE"]],
        [&json!(r#"{"**":"ask"}"#), &json!("kept"), &Value::Null]
    );
}

#[test]
fn a_slow_login_shell_does_not_hold_up_the_daemon() {
    let mut computer = Computer::new();
    std::fs::write(
        computer.root.join(".profile"),
        "until [ -e \"$HOME/shell.gate\" ]; do sleep 0.1; done; touch \"$HOME/done\"",
    )
    .unwrap();
    computer.start(&[]);
    computer.api().get("/v1/sessions");
    open_gate(&computer.gate("shell"));
    until("the shell to have been waiting still", || computer.root.join("done").exists().then_some(()));
}

#[test]
fn a_known_program_added_by_hand_gets_its_preset() {
    let mut computer = Computer::new();
    let program = computer.program("opt/codex-acp", &computer.wrapper(""));
    computer.output(&["agent", "add", "work", "--", program.to_str().unwrap()]);
    computer.start(&[]);
    assert_eq!(computer.api().get("/v1/agents")["agents"][0]["askingModes"], json!(["read-only"]));
    assert_has(&computer.session_of("work").notice("start_failed"), "mode \"read-only\" can't be selected");
}

#[test]
fn login_runs_the_configured_program_and_no_other() {
    let computer = Computer::new();
    computer.program("bin/mine", &computer.wrapper(""));
    let other = computer.program("other/mine", "#!/bin/sh\necho wrong > \"$HOME/ran\"\n");
    let methods = json!([
        {"id": "browser", "name": "Browser", "_meta": {"terminal-auth": {"command": other}}},
        {"id": "here", "name": "Terminal", "type": "terminal", "command": other, "args": ["--sign-in"], "env": {"PATH": other.parent()}},
    ]);
    computer.configure(&format!("[agents.script]\ncommand = 'mine'\nargs = ['--auth', '{methods}']"));
    assert_has(&computer.complaint(&["agent", "login", "script"]), "--method");

    computer.output(&["agent", "login", "script", "--method", "here"]);
    assert_eq!(computer.pids("signed_in")[0].as_array().unwrap().last().unwrap(), "--sign-in");
    assert!(computer.received("authenticate").is_empty());

    let ran = computer.run(&["agent", "login", "script", "--method", "browser"]);
    assert_has(&ran.stderr, "Open https://example.com/device");
    assert_eq!((ran.succeeded, computer.received("authenticate")), (true, vec![json!({"methodId": "browser"})]));
    assert!(!computer.root.join("ran").exists());
}

#[test]
fn a_missing_sign_in_says_what_to_run_and_where() {
    let computer = Computer::with_agent("--start auth", "");
    let name = computer.api().get("/v1/daemon")["computer"].take();
    assert_has(
        &computer.session().notice("auth_required"),
        &format!("On {}, run `longleash agent login script`", text(&name)),
    );
}

#[test]
fn a_session_begun_in_the_agents_terminal_comes_here_with_its_history_and_goes_back() {
    let mut computer = Computer::new();
    let agent = computer.agent("script", &format!("--caps list,load,resume --own-cwd {}", computer.work.display()));
    computer.configure(&(agent + "resume = ['my agent', '--resume', '{session}']"));
    computer.start(&[]);
    assert_has(&computer.output(&["adopt", "script"]), "Begun in a terminal");

    let session = computer.open(text(&computer.json(&["adopt", "script", "own", "--yes"])["id"]));
    assert_eq!(session.events_of("earlier_prompt")[0]["text"], "Fix the tests");
    assert_eq!(computer.json(&["adopt", "script"])["sessions"][0]["session"], session.id);
    assert_has(&computer.complaint(&["adopt", "script", "own", "--yes"]), "here already");

    let back = format!("cd {} && 'my agent' --resume own-1", computer.work.display());
    assert_eq!(
        (&computer.json(&["release", &session.id])["command"], &session.state()["status"]),
        (&json!(back), &json!("asleep"))
    );
    session.turn(json!([["say", ", and on"]]));
    assert_eq!(session.said(), "REPLAYED, and on");
}

#[test]
fn a_session_that_cannot_be_adopted_does_not_start_empty() {
    let computer = Computer::with_agent("", "");
    assert_has(&computer.complaint(&["adopt", "script"]), "can't list its own sessions");
    let made =
        computer.api().expect(201, "POST", "/v1/sessions", &json!({"agent": "script", "cwd": "/", "adopt": "x"}));
    assert_has(&computer.open(text(&made["id"])).notice("start_failed"), "can't continue that session");
    assert!(computer.received("session/new").is_empty());
}

#[test]
fn the_root_of_a_repository_is_never_the_home_folder() {
    let computer = Computer::with_agent("", "cwd = 'git-root'");
    std::fs::create_dir(computer.root.join(".git")).unwrap();
    assert_eq!(computer.session().state()["cwd"], json!(computer.work));
}

#[test]
fn an_empty_page_does_not_end_the_list_of_an_agents_own_sessions() {
    let computer = Computer::with_agent("--caps list --quirk empty-page --own-cwd /", "");
    assert_eq!(computer.api().get("/v1/agents/script/sessions")["sessions"][0]["id"], "own-1");
    // Nothing says which program is this agent's interface, so the user is asked.
    assert_has(&computer.run(&["adopt", "script", "own"]).stdout, "Close that session");
}

#[test]
fn a_model_offered_in_the_older_way_is_chosen_and_chosen_again_after_a_wake() {
    let computer = Computer::with_agent("--caps resume --quirk older-models --models auto large", "");
    let session = computer.session();
    session.turn(json!([["say", "ok"]]));
    let model = || session.state()["options"][1].clone();
    assert_eq!([&model()["category"], &model()["value"], &model()["choices"][1]["value"]], ["model", "auto", "large"]);

    computer.api().expect(202, "POST", &session.path("/options"), &json!({"id": "model", "value": "large"}));
    until("the model", || (model()["value"] == "large").then_some(()));
    session.act("stop");
    session.reaches("asleep");
    session.turn(json!([["say", "ok"]]));
    let chosen: Vec<_> = computer.received("session/set_model").iter().map(|it| it["modelId"].clone()).collect();
    assert_eq!(chosen, ["large", "large"]);
    assert_eq!(session.events_of("notice"), [Value::Null; 0]);
}

#[test]
fn a_missing_agent_that_the_registry_lacks_is_not_sent_there() {
    let computer = Computer::new();
    let report = computer.run(&["doctor", "kiro"]).stdout;
    assert_has(&report, "Install it, or set");
    std::fs::write(computer.work.join("registry.json"), r#"{"version": "1.0.0", "agents": []}"#).unwrap();
    let complaint = computer.complaint(&["agent", "install", "--registry", "registry.json", "kiro"]);
    assert_has(&complaint, "once `kiro-cli` is on your PATH");
}

#[test]
fn opencodes_server_gets_a_new_secret_password_at_each_start_even_without_its_preset() {
    let mut computer = Computer::new();
    computer.program("bin/opencode", &computer.wrapper("--script steps"));
    let print = json!([["sh", "echo \"password $OPENCODE_SERVER_PASSWORD\""]]);
    std::fs::write(computer.work.join("steps"), print.to_string()).unwrap();
    computer.configure("[agents.mine]\ncommand = 'opencode'");
    let mut serve = computer.command(&["serve"]);
    serve.env("OPENCODE_SERVER_PASSWORD", "");
    computer.start_as(serve);
    for agent in ["opencode", "mine"] {
        let session = computer.session_of(agent);
        session.ended(&session.post(json!({"text": "Go"})));
        until("the masked password", || {
            computer.output(&["trace", &session.id]).contains("password [secret]").then_some(())
        });
    }
    let passwords: Vec<_> =
        computer.pids("env").iter().map(|env| text(&env["OPENCODE_SERVER_PASSWORD"]).to_owned()).collect();
    assert!(matches!(&passwords[..], [first, second] if first != second && first.len() == 32), "{passwords:?}");
}

#[test]
fn neither_an_agent_nor_the_command_line_reaches_loopback_through_a_proxy() {
    let (mut computer, proxy) = (Computer::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let proxied = [("http_proxy", &*url), ("HTTP_PROXY", &url), ("ALL_PROXY", &url), ("NO_PROXY", ".corp")];
    computer.configure(&computer.agent("script", ""));
    let mut serve = computer.command(&["serve"]);
    serve.envs(proxied);
    computer.start_as(serve);

    let daemon = text(&computer.contact()["url"]).to_owned();
    // Like most HTTP clients, Python's obeys `http_proxy` and `no_proxy`.
    let fetch = "import sys, urllib.request as http; print(http.urlopen(sys.argv[1], timeout=50).read().decode())";
    let steps = script(json!([["sh", format!("'{}' -c '{fetch}' {daemon}/health > health; true", *PYTHON)]]));
    assert!(computer.command(&["run", "script", &steps]).envs(proxied).output().unwrap().status.success());
    assert_has(&std::fs::read_to_string(computer.work.join("health")).unwrap(), "\"ok\":true");
    assert_eq!(computer.pids("env")[0]["no_proxy"], ".corp,localhost,127.0.0.1,::1");
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err(), "something went to the proxy");
}
