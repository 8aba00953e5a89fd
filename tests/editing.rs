//! Changing and removing agents, MCP servers, their tool rules and secrets, by the API and on the command line.

use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

const KEY: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";
const FILES: &str = "/v1/mcp/servers/files";

fn settings(computer: &Computer) -> String {
    fs::read_to_string(computer.home.join("config.toml")).unwrap()
}

fn listed(computer: &Computer, id: &str) -> Value {
    computer.api().get("/v1/agents")["agents"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap().clone()
}

fn announced(computer: &Computer, kind: &str) -> usize {
    computer.api().get("/v1/announcements").to_string().matches(kind).count()
}

/// Sends `change` as a dry run, and then as confirmed. Returns the preview.
fn confirm(computer: &Computer, path: &str, mut change: Value) -> Value {
    change["dryRun"] = true.into();
    let preview = computer.api().expect(200, "PATCH", path, &change);
    (change["dryRun"], change["confirmed"]) = (false.into(), preview["confirmation"].clone());
    computer.api().expect(200, "PATCH", path, &change);
    preview
}

#[test]
fn an_agents_keys_are_never_returned_and_survive_an_edit() {
    let pasted = format!("# mine\nmcp = false\nenv = {{ TOKEN = '{KEY}', OLD = '1' }}\n");
    let computer = Computer::with_agent("", &format!("{pasted}[agents.b]\ncommand = 'b'\nargs = ['--token', '{KEY}']"));
    let (api, path) = (computer.api(), "/v1/agents/script");
    let mut form = api.get(path);
    assert_eq!(form["env"], json!({"OLD": "1", "TOKEN": "<secret script.TOKEN>"}));
    let line = text(&api.get("/v1/agents/b")["line"]).replacen('b', "c", 1);
    let shown = [confirm(&computer, "/v1/agents/b", json!({"line": line})), api.get("/v1/agents"), line.into()];
    assert!(!json!(shown).to_string().contains(KEY), "{shown:?}");
    assert_has(&settings(&computer), &format!("command = \"c\"\nargs = ['--token', '{KEY}']"));

    form["env"] = json!({"TOKEN": form["env"]["TOKEN"], "NEW": "2"});
    assert_has(&api.refusal(409, "PATCH", path, &form), "Review it first");
    assert_eq!(confirm(&computer, path, form)["sentSecrets"], json!(["script.TOKEN"]));
    assert_has(&settings(&computer), "# mine\nmcp = false\n");
    assert_eq!(announced(&computer, "agent_added"), 2);
    computer.session().reaches("idle");
    let env = &computer.journal()[0]["env"];
    assert_eq!(json!([env["TOKEN"], env["NEW"], env["OLD"]]), json!([KEY, "2", null]));

    let viewer = computer.api_with(computer.output(&["token", "create", "--scope", "view"]).trim());
    assert_eq!(viewer.get("/v1/agents")["agents"][0]["command"], Value::Null);
}

#[test]
fn the_command_line_mends_an_agent_whose_failed_check_is_remembered() {
    let mut computer = Computer::with_agent("", "");
    let words = computer.agent_command("mine", "");
    computer.output(&["agent", "add", "mine", "--", &words[0], "/no/such/agent.py"]);
    assert!(!computer.run(&["doctor", "mine"]).succeeded);
    computer.crash();
    assert_has(&computer.output(&["agent", "list"]), "failed its check");

    let edit = ["agent", "edit", "mine", "--name", "Mine", "--set", "A=b", "--", &words[0], &words[1]];
    computer.output(&edit);
    let agent = listed(&computer, "mine");
    assert_eq!(json!([agent["name"], agent["failedCheck"]]), json!(["Mine", false]));
    computer.output(&["doctor", "mine"]);
    assert_has(&computer.complaint(&["agent", "edit", "mine", "--unset", "B"]), "These are: A.");
    assert_has(&computer.complaint(&["agent", "edit", "demo", "--name", "x"]), "no agent \"demo\"");
}

#[test]
fn a_typed_command_gets_the_same_paths_from_the_api_as_on_the_command_line() {
    let computer = Computer::with_agent("", "");
    let (api, script) = (computer.api(), computer.root.join("tool.py"));
    fs::write(&script, "").unwrap();
    computer.output(&["agent", "add", "desk", "--", "python3", "../tool.py"]);
    assert_has(text(&listed(&computer, "desk")["command"]), &format!("{}/../tool.py", computer.work.display()));
    for line in ["python3 tool.py", "python3 ./tool.py", "python3 ~/tool.py"] {
        let agent = api.expect(200, "POST", "/v1/agents", &json!({"id": "a", "line": line, "dryRun": true}));
        assert_eq!(agent["command"], json!(["python3", script]));
        let server = api.expect(200, "POST", "/v1/mcp/preview", &json!({"name": "a", "target": line}));
        assert_eq!(server["target"], format!("python3 {}", script.display()));
    }
    for complaint in [
        api.refusal(422, "POST", "/v1/agents", &json!({"id": "a", "line": "node gone.js"})),
        api.refusal(422, "POST", "/v1/mcp/preview", &json!({"name": "a", "target": "node gone.js"})),
        computer.complaint(&["agent", "add", "a", "--", "node", "gone.js"]),
        computer.complaint(&["mcp", "add", "a", "--yes", "--", "node", "gone.js"]),
    ] {
        assert_has(&complaint, "Give the script's full path.");
    }
}

#[test]
fn a_check_does_not_pass_a_script_that_only_the_home_has() {
    let python = json!(*PYTHON);
    let tables = format!(
        "[agents.near]\ncommand = {python}\nargs = ['script_agent.py']\nmcp = false\n\
         [mcp.near]\ncommand = {python}\nargs = ['script_mcp.py', '/dev/null']\n"
    );
    let computer = Computer::with_agent("", &tables);
    for file in ["script_agent.py", "script_mcp.py"] {
        std::os::unix::fs::symlink(format!("{}/testkit/{file}", env!("CARGO_MANIFEST_DIR")), computer.root.join(file))
            .unwrap();
    }
    let agent = computer.api().expect(200, "POST", "/v1/agents/near/doctor", &json!({}))["checks"][0].take();
    let server = computer.api().expect(200, "POST", "/v1/mcp/servers/near/check", &json!({}));
    assert_eq!(json!([agent["status"], server["status"]]), json!(["warn", "fail"]));
    assert_eq!([&agent["fix"], &server["fix"]], ["Give the script's full path."; 2]);
}

#[test]
fn a_secret_goes_to_a_new_address_only_once_that_is_confirmed() {
    let computer = Computer::with_agent("", "");
    computer.output(&["mcp", "add", "files", "https://one.test/mcp", "-H", &format!("Authorization: Bearer {KEY}")]);
    let (api, moved) = (computer.api(), json!({"target": "https://two.test/mcp"}));
    assert_eq!(api.get(FILES)["headers"]["Authorization"], "Bearer <secret files.Authorization>");
    api.refusal(409, "PATCH", FILES, &moved);
    let other = api.expect(200, "PATCH", FILES, &json!({"target": "https://three.test/mcp", "dryRun": true}));
    api.refusal(409, "PATCH", FILES, &json!({"target": moved["target"], "confirmed": other["confirmation"]}));
    assert!(!computer.run(&["mcp", "edit", "files", "https://two.test/mcp"]).succeeded);
    let borrowed = json!({"name": "b", "target": "https://two.test", "headers": {"A": "<secret files.Authorization>"}});
    api.refusal(422, "POST", "/v1/mcp/servers", &borrowed);
    api.refusal(422, "PATCH", FILES, &json!({"headers": {"A": "<secret mcp-other-oauth>"}, "dryRun": true}));
    assert!(!settings(&computer).contains("two.test"));

    let said = computer.output(&["mcp", "edit", "files", "https://two.test/mcp", "--yes"]);
    assert!(!said.contains(KEY), "{said}");
    assert_has(&settings(&computer), "two.test");
    assert_has(&settings(&computer), r#"["Bearer ", { secret = "files.Authorization" }]"#);
    assert_eq!(announced(&computer, "server_changed"), 2);
}

#[test]
fn tool_rules_are_changed_and_removed_without_restarting_the_server() {
    let computer = Computer::with_server("", "idle_seconds = 600\n[mcp.files.tools]\n# mine\necho = 'deny'\n");
    let route = computer.route("files");
    assert!(!route.tools().contains(&"echo".into()));
    computer.output(&["mcp", "edit", "files", "--remove-rule", "echo", "--deny", "wip*", "--calls-per-minute", "9"]);
    assert!(route.tools().contains(&"echo".into()) && !route.tools().contains(&"wipe".into()));
    assert_eq!(computer.served("files", "started").len(), 1);
    for kept in ["idle_seconds = 600", "# mine", "calls_per_minute = 9"] {
        assert_has(&settings(&computer), kept);
    }
    assert_has(&computer.api().refusal(422, "PATCH", FILES, &json!({"tools": {"[": "ask"}})), "no pattern");
}

#[test]
fn a_changed_secret_reaches_its_server_at_once_and_is_announced() {
    let more = "env.TOKEN.secret = 'hub'\n[webhook]\nurl = { secret = 'hook' }\n";
    let computer = Computer::with_server("", more);
    let (api, route, secret) = (computer.api(), computer.route("files"), "/v1/secrets/hub");
    let row =
        |location| json!({"secrets": [{"name": "hub", "location": location, "agents": [], "servers": ["files"]}]});
    let has_failed = || api.get("/v1/mcp/servers")["servers"][0]["failedCheck"].clone();
    api.expect(200, "POST", &format!("{FILES}/check"), &json!({}));
    assert_eq!((api.get("/v1/secrets"), has_failed()), (row(Value::Null), json!(true)));

    for value in ["first-value", "second-value"] {
        api.expect(204, "PUT", secret, &json!({"value": value}));
        route.call("echo", json!({})).unwrap();
        assert_eq!(computer.served("files", "started").pop().unwrap()["env"]["TOKEN"], value);
    }
    assert_eq!((api.get("/v1/secrets"), has_failed()), (row(json!("file")), json!(false)));
    assert_eq!(announced(&computer, "server_changed"), 2);

    assert!(!api.refusal(422, "PUT", secret, &json!({"value": 918273645})).contains("918273645"));
    for reserved in ["hook", "mcp-files-oauth"] {
        api.refusal(403, "PUT", &format!("/v1/secrets/{reserved}"), &json!({"value": "x"}));
    }
    api.expect(204, "DELETE", secret, &Value::Null);
    api.refusal(404, "DELETE", secret, &Value::Null);
    assert_has(&route.request("tools/call", json!({"name": "echo"})).1.to_string(), "is not set");
}

#[test]
fn a_secret_that_is_an_address_cannot_send_other_keys_elsewhere() {
    let servers = r#"
        [mcp.a]
        url = [{ secret = 'a' }, '/mcp?key=', { secret = 'key' }]
        [mcp.b]
        url = ['https://', { secret = 'b' }, '/mcp?key=', { env = 'PATH' }]
        [mcp.c]
        url = [{ secret = 'c' }, '/f3Kq9Zx7Lm2Wv8Rt5Yb1Nc6Hd4Js0Pa/mcp']
        [mcp.d]
        url = ['https://d.test?key=', { secret = 'query' }]
        headers = { X-Team = 'shop' }
        [mcp.e]
        url = [{ secret = 'alone' }, '/mcp']
    "#;
    let (computer, value) = (Computer::with_agent("", servers), json!({"value": "https://two.test"}));
    for address in ["a", "b", "c"] {
        let refusal = computer.api().refusal(403, "PUT", &format!("/v1/secrets/{address}"), &value);
        assert_has(&refusal, "Edit that server's URL");
    }
    for harmless in ["key", "query", "alone"] {
        computer.api().expect(204, "PUT", &format!("/v1/secrets/{harmless}"), &value);
    }
}

#[test]
fn the_list_of_agents_hides_every_key_that_the_form_hides() {
    let random = "f3Kq9Zx7Lm2Wv8Rt5Yb1Nc6Hd4Js0Pa";
    let args = json!([format!("https://x.test/mcp/{random}"), "-k", random, "postgres://me:hunter2@db", "--acp"]);
    let computer = Computer::with_agent("", &format!("[agents.mine]\ncommand = 'mine'\nargs = {args}\n"));
    let command = listed(&computer, "mine")["command"].to_string();
    assert!(!command.contains(random) && !command.contains("hunter2") && command.contains("--acp"), "{command}");
}
