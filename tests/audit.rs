//! The audit of an agent's tool calls, and the doctor's check for allow lists that would keep an agent from asking.

use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

#[test]
fn the_audit_says_who_answered_and_marks_what_ran_unasked() {
    let computer = Computer::with_agent("", "[[policy.rules]]\ncommand = 'ls'\naction = 'allow'");
    let session = computer.session();
    let call = |command: &str, status: &str| {
        let mut call = shell(command);
        (call["sessionUpdate"], call["toolCallId"], call["status"]) =
            ("tool_call".into(), command.into(), status.into());
        call
    };
    let turn = session.prompt(json!([
        ["update", call("ls", "in_progress")],
        ["ask", {"toolCallId": "ls"}],
        ["update", call("ls", "completed")],
        ["update", call("never", "pending")],
        ["update", call("pwd", "in_progress")],
        ["update", call("pwd", "completed")],
        ["ask", shell("make")],
    ]));
    let phone = computer.output(&["token", "create", "--scope", "device", "--name", "policy"]);
    let path = format!("/v1/approvals/{}", text(&computer.next_approval()["id"]));
    computer.api_with(phone.trim()).expect(200, "POST", &path, &json!({"decision": "deny"}));
    session.ended(&turn);
    session.turn(json!([["update", call("ls", "completed")]]));

    let audit = computer.json(&["audit"]);
    let row = |it: &Value| {
        json!([
            it["summary"],
            it["outcome"],
            it["by"],
            it["verdict"]["rules"][0]["command"],
            it["answeredAt"].is_string()
        ])
    };
    assert_eq!(
        audit["entries"].as_array().unwrap().iter().map(row).collect::<Value>(),
        json!([
            ["ls", "unasked", null, null, false],
            ["make", "deny", "policy (device)", null, true],
            ["pwd", "unasked", null, null, false],
            ["ls", "allow", "policy", "ls", true],
        ])
    );
    let next = &computer.api().get("/v1/audit?limit=3")["next"];
    assert_eq!(
        computer.api().get(&format!("/v1/audit?before={next}")),
        json!({"entries": [audit["entries"][3]], "next": null})
    );
}

#[test]
fn the_doctor_reports_an_agents_own_allow_lists() {
    let computer = Computer::new();
    for (preset, file, content, expected) in [
        (
            "claude",
            "work/.claude/settings.local.json",
            "\u{feff}{\r\n// mine\r\n\"permissions\": {\"allow\": [\"Bash(rm:*)\",]}}",
            "allows: Bash(rm:*)",
        ),
        (
            "codex",
            ".codex/rules/a.rules",
            "prefix_rule(pattern=[\"a\"], decision=\"prompt\")\nprefix_rule(\npattern=[\"b\"])",
            "allows: ( pattern=[\"b\"])",
        ),
        (
            "opencode",
            "work/opencode.jsonc",
            r#"{"permission": {"edit": "ask", "bash": {"git *": "allow"}}}"#,
            "allows: permission.bash.git *",
        ),
    ] {
        computer.configure(&format!("{}preset = '{preset}'\nmode = 'careful'", computer.agent("script", "")));
        let check = || {
            let report = computer.json(&["doctor", "script", "--cwd", computer.work.to_str().unwrap()]);
            report["checks"].as_array().unwrap().iter().find(|check| check["id"] == "allow_lists").unwrap().clone()
        };
        assert_eq!(check()["status"], "pass");
        fs::create_dir_all(computer.root.join(file).parent().unwrap()).unwrap();
        fs::write(computer.root.join(file), content).unwrap();
        assert_eq!(check()["status"], "warn");
        assert_has(text(&check()["detail"]), &format!("{file} {expected}"));
    }
}
