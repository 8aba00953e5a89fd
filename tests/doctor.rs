//! Each usual fault of an agent is told apart, with its evidence and a fix.

use serde_json::{Value, json};

use crate::testkit::*;

fn examine(computer: &Computer, args: &[&str]) -> Value {
    let ran = computer.run(&[&["doctor", "--json"], args].concat());
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    assert_eq!(report["ok"], ran.succeeded);
    report
}

#[track_caller]
fn assert_finds(report: &Value, [id, status, detail, fix]: [&str; 4]) {
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["id"] == id).unwrap();
    assert_eq!(check["status"], status, "{report:#}");
    assert_has(text(&check["detail"]), detail);
    assert_has(check["fix"].as_str().unwrap_or_default(), fix);
    assert_eq!(report["ok"], status != "fail", "{report:#}");
}

fn with_settings(computer: &Computer, settings: &str) -> Value {
    computer.configure(settings);
    examine(computer, &["script"])
}

#[test]
fn a_good_agent_passes_unprompted_and_its_lacks_are_explained() {
    let computer = Computer::new();
    let words = computer.agent_command("script", "--caps load");
    let report = examine(&computer, &[&["--"][..], &words.iter().map(String::as_str).collect::<Vec<_>>()].concat());
    assert_finds(&report, ["session", "pass", "in mode \"auto\"", ""]);
    let has: Vec<_> =
        report["abilities"].as_array().unwrap().iter().filter(|it| it["has"] == true).map(|it| &it["id"]).collect();
    assert_eq!(has, ["load", "modes"]);
    assert_has(text(&report["abilities"][0]["detail"]), "wakes by loading");
    assert!(computer.received("session/prompt").is_empty() && !computer.pids("started").iter().any(is_alive));
}

#[test]
fn a_command_that_cannot_run_is_told_why() {
    let computer = Computer::new();
    std::fs::write(computer.root.join("bin/plain"), "").unwrap();
    computer.program("bin/orphan", "#!/no/such/python\n");
    computer.program("bin/nodeless", "#!/usr/bin/env node\n");
    computer.program("bin/windows", "#!/bin/sh\r\nexit\r\n");
    for (command, detail, fix) in [
        ("absent", "not on the daemon's PATH", "full path"),
        ("/no/such", "does not exist", "Correct `command`"),
        ("agent --acp", "no program", "arguments in `args`"),
        ("plain", "not executable", "`chmod"),
        ("orphan", "interpreter `/no/such/python`", "Install"),
        ("nodeless", "interpreter `node`", "Install `node`"),
        ("windows", "Windows line ends", "`perl"),
    ] {
        assert_finds(
            &with_settings(&computer, &format!("[agents.script]\ncommand = '{command}'")),
            ["command", "fail", detail, fix],
        );
    }
    assert_finds(&examine(&computer, &["codex"]), ["command", "fail", "codex-acp", "`longleash agent install codex`"]);
}

#[test]
fn a_command_that_only_the_login_shell_finds() {
    let mut computer = Computer::new();
    computer.configure("[agents.script]\ncommand = 'mine'");
    computer.start(&[]);
    computer.api().get("/v1/agents");
    computer.program("nvm/mine", &computer.wrapper(""));
    std::fs::write(computer.root.join(".profile"), "PATH=$HOME/nvm:$PATH").unwrap();
    assert_finds(
        &examine(&computer, &["script"]),
        ["command", "fail", "only your login shell finds", "`longleash restart`"],
    );

    computer.output(&["restart"]);
    assert_finds(&examine(&computer, &["script"]), ["command", "pass", "only your login shell's PATH", ""]);
    assert_eq!(computer.session().turn(json!([])), "end_turn");
}

#[test]
fn faults_of_the_folder_and_the_environment() {
    let computer = Computer::new();
    for (env, finding) in [
        ("{ A = { secret = 'my-key' } }", ["env", "fail", "secret \"my-key\"", "`longleash secret set my-key`"]),
        ("{ A = { env = 'MY_VAR' } }", ["env", "fail", "variable MY_VAR", "Set it"]),
        ("{ A = '${MY_VAR}' }", ["env", "warn", "no variable is expanded", "{ env = \"MY_VAR\" }"]),
        ("{ API_KEY = 'sk-0123456789abcdef' }", ["env", "warn", "pasted into config.toml", "`longleash secret set"]),
    ] {
        let report = with_settings(&computer, &format!("{}env = {env}", computer.agent("script", "")));
        assert_finds(&report, finding);
        assert!(!report.to_string().contains("sk-0123"));
    }
    assert_finds(
        &examine(&computer, &["script", "--cwd", "/no/such"]),
        ["cwd", "fail", "/no/such does not exist", "`longleash move`"],
    );
}

#[test]
fn a_key_in_the_running_daemons_environment_is_a_warning_about_billing() {
    let mut computer = Computer::new();
    computer.configure(&(computer.agent("script", "") + "billing_keys = ['MY_API_KEY']"));
    let mut serve = computer.command(&["serve"]);
    serve.env("MY_API_KEY", "sk-0123456789abcdef");
    computer.start_as(serve);
    assert_finds(
        &examine(&computer, &["script"]),
        ["env", "warn", "MY_API_KEY is in the daemon's environment", "unset MY_API_KEY"],
    );
}

#[test]
fn faults_of_the_start() {
    let computer = Computer::new();
    for (how, finding) in [
        ("banner", ["stdout", "warn", "Welcome to Script Agent", "stderr"]),
        ("pretty", ["stdout", "fail", "pretty-prints", "one line"]),
        ("framed", ["stdout", "fail", "Content-Length", "no header"]),
        ("crash", ["initialize", "fail", "it wants a terminal", "--acp"]),
        ("quit", ["initialize", "fail", "usage: agent", "yourself"]),
        ("mcp", ["initialize", "fail", "MCP server", "`longleash agent remove script`"]),
        ("v2", ["initialize", "fail", "ACP version 2", "version 1"]),
        ("auth", ["session", "fail", "Authentication required", "`longleash agent login script`"]),
    ] {
        assert_finds(&with_settings(&computer, &computer.agent("script", &format!("--start {how}"))), finding);
    }
    let silent = computer.agent("script", "--start hang") + "[limits]\nstart_seconds = 1";
    assert_finds(&with_settings(&computer, &silent), ["initialize", "fail", "silent for 1 s", "--acp"]);
}

#[test]
fn only_a_check_that_ran_and_failed_means_signed_out() {
    let computer = Computer::new();
    for (check, auth, status) in [
        ("auth_check = ['/bin/sh', '-c', 'exit 0']", "signed_in", "pass"),
        ("auth_check = ['/bin/sh', '-c', 'exit 1']", "signed_out", "fail"),
        ("auth_check = ['/bin/sh', '-c', 'no-such-checker']", "unknown", "warn"),
        ("auth_check = ['no-such-checker']", "unknown", "warn"),
        ("", "unknown", "skip"),
    ] {
        let report = with_settings(&computer, &(computer.agent("script", "") + check));
        assert_finds(&report, ["auth", status, "", ""]);
        assert_eq!(report["auth"], auth);
    }
    let keyless = computer.agent("script", "") + "auth_check = ['/bin/sh', '-c', 'exit 1']\nenv.A.secret = 'none'";
    assert_eq!(with_settings(&computer, &keyless)["auth"], "unknown");
    let undetected = computer.agent("script", "") + "detect = ['/bin/sh', '-c', 'echo broken; exit 1']";
    assert_finds(&with_settings(&computer, &undetected), ["detect", "fail", "failed: broken", "yourself"]);
}

#[test]
fn words_in_a_log_are_no_diagnosis_and_a_pasted_key_is_not_repeated() {
    let computer = Computer::new();
    let settings = "[agents.script]\ncommand = 'mine'\nargs = ['--key=sk-0123456789abcdef']";
    computer.program("bin/real", &computer.wrapper(""));
    computer.program("bin/mine", "#!/bin/sh\necho 'GET /models content-length: 512' >&2; sleep 1; exec real\n");
    assert_finds(&with_settings(&computer, settings), ["session", "pass", "opened", ""]);

    computer.program("bin/mine", "#!/bin/sh\necho \"non-interactive login failed for $1\" >&2\n");
    let report = with_settings(&computer, settings);
    assert_finds(&report, ["initialize", "fail", "failed for --key=[secret]", "yourself"]);
    assert!(!report.to_string().contains("sk-0123"));
}
