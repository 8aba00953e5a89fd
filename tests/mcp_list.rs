//! Adding and removing MCP servers. Each key here has `FAKE` in it, so that a leak is plain.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

pub fn settings(computer: &Computer) -> String {
    fs::read_to_string(computer.home.join("config.toml")).unwrap()
}

pub fn servers(computer: &Computer) -> Value {
    toml::from_str::<Value>(&settings(computer)).unwrap()["mcp"].take()
}

pub fn secrets(computer: &Computer) -> BTreeMap<String, String> {
    let file = fs::read(computer.home.join("secrets.json")).unwrap_or("{}".into());
    let kept: BTreeMap<String, Value> = serde_json::from_slice(&file).unwrap();
    kept.into_iter().map(|(name, kept)| (name, text(&kept["file"]).into())).collect()
}

fn set_secret(computer: &Computer, name: &str, value: &str) {
    assert!(finish(computer.spawn(&["secret", "set", name], value)).succeeded);
}

pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

fn mcp(computer: &Computer, line: &str) -> Ran {
    computer.run(&[vec!["mcp"], words(line).iter().map(String::as_str).collect()].concat())
}

#[test]
fn a_local_server_is_shown_whole_and_needs_a_yes() {
    let computer = Computer::new();
    computer.configure("# mine\r\n[limits]\r\n# idle_seconds = 5\r\n");
    let (before, long) = (settings(&computer), "x".repeat(5000));
    let line = format!(
        "add files -e API_KEY=FAKE-1 -e 'MODE=a\nb' --deny 'rm_*' --allow 'rm_*' YES -- npx files '\x1b[2J\u{200b}' {long}"
    );

    let refused = mcp(&computer, &line.replace("YES", ""));
    assert!(!refused.succeeded && settings(&computer) == before && secrets(&computer).is_empty());
    assert_has(&refused.stderr, "--yes");
    for part in ["<U+001B>[2J<U+200B>", &long, "MODE=a<U+000A>b", "API_KEY=<secret files.API_KEY>", "not pinned"] {
        assert_has(&refused.stdout, part);
    }

    assert!(mcp(&computer, &line.replace("YES", "--yes")).succeeded);
    let added = &servers(&computer)["files"];
    assert_eq!(added["env"]["API_KEY"], json!({"secret": "files.API_KEY"}));
    assert_eq!(added["tools"], json!({"rm_*": "deny"}));
    assert_eq!(secrets(&computer)["files.API_KEY"], "FAKE-1");
    assert_has(&mcp(&computer, "add files --yes -- other").stderr, "already an MCP server");

    set_secret(&computer, "mcp-files-oauth", "{}");
    assert_has(&computer.output(&["mcp", "remove", "files"]), "longleash secret remove files.API_KEY");
    assert_eq!(words(&settings(&computer).replace(['#', '\r'], "")), words(&before.replace(['#', '\r'], "")));
    assert_eq!(Vec::from_iter(secrets(&computer).keys()), ["files.API_KEY"]);
    assert_has(&computer.complaint(&["mcp", "remove", "files"]), "no MCP server");
}

#[test]
fn a_key_need_not_be_typed_and_overwrites_no_other() {
    let computer = Computer::new();
    set_secret(&computer, "a.Authorization", "FAKE-old");
    assert!(mcp(&computer, "add a https://a.example/mcp --header 'Authorization: Bearer FAKE-new'").succeeded);
    assert_eq!(
        servers(&computer)["a"]["headers"]["Authorization"],
        json!(["Bearer ", {"secret": "a.Authorization-2"}])
    );
    assert_eq!(Vec::from_iter(secrets(&computer).values()), ["FAKE-old", "FAKE-new"]);

    let named = mcp(&computer, "add b http://b.example/mcp --bearer later --secret X-Org=a.Authorization --project .");
    assert_has(&named.stdout, "longleash secret set later");
    assert_has(&named.stdout, "unencrypted");
    let headers = json!({"Authorization": ["Bearer ", {"secret": "later"}], "X-Org": {"secret": "a.Authorization"}});
    assert_eq!(
        servers(&computer)["b"],
        json!({"url": "http://b.example/mcp", "headers": headers, "projects": [computer.work]})
    );
}

#[test]
fn a_mistake_is_named_without_its_key_and_changes_nothing() {
    let computer = Computer::new();
    let before = settings(&computer);
    for (line, expected) in [
        ("https://a.example --header 'Bearer FAKE'", "NAME: VALUE"),
        ("https://a.example --header 'Bearer FAKE: x'", "header can't be sent"),
        ("https://a.example --env TOKEN=FAKE", "takes its keys in `headers`"),
        ("https://a.example --bearer sk-FAKE0123456789", "a secret's name"),
        ("'https://a b/?key=FAKE'", "Its URL is not one"),
        ("a.example/?key=FAKE", "after `--`"),
        ("--header X-Key:FAKE -- server", "takes its keys in `env`"),
        ("--env FAKE -- server", "NAME=VALUE"),
        ("-- 'server --token FAKE'", "seems to hold a key"),
        ("-- ./missing", "full path"),
        ("--deny '[' -- server", "no pattern"),
        ("--agent nobody -- server", "nobody"),
        ("--project missing -- server", "missing"),
    ] {
        let ran = mcp(&computer, &format!("add a --yes {line}"));
        assert_has(&ran.stderr, expected);
        assert!(!ran.succeeded && !(ran.stdout + &ran.stderr).contains("FAKE"), "{line}");
    }
    assert!(settings(&computer) == before && secrets(&computer).is_empty());
}

#[test]
fn a_server_runs_in_the_sessions_folder_only_on_request() {
    let mut computer = Computer::new();
    computer.start(&[]);
    assert!(mcp(&computer, "add files --yes --in-session-folder -- tool").succeeded);
    assert_eq!(servers(&computer)["files"]["cwd"], ".");
    for (wanted, cwd) in [(true, json!(".")), (false, json!(null))] {
        let new = json!({"name": "other", "target": "tool", "inSessionFolder": wanted});
        assert_eq!(computer.api().expect(200, "POST", "/v1/mcp/preview", &new)["cwd"], cwd);
    }
}

#[test]
fn the_api_adds_only_what_was_previewed() {
    let computer = Computer::with_agent("", "");
    let api = computer.api();
    let new =
        json!({"name": "a", "target": "TOKEN=FAKE uvx 'my server'", "agents": ["script"], "projects": ["~/work"]});
    let with = |more: Value| Value::from_iter([&new, &more].into_iter().flat_map(|it| it.as_object().unwrap().clone()));
    let shown = api.expect(200, "POST", "/v1/mcp/preview", &new);
    assert_eq!([&shown["target"], &shown["env"]], [&json!("uvx 'my server'"), &json!([["TOKEN", "<secret a.TOKEN>"]])]);
    for wrong in [
        json!({}),
        json!({"confirmed": shown["id"], "env": {"LD_PRELOAD": "x.so"}}),
        json!({"confirmed": shown["id"], "target": "uvx other"}),
    ] {
        assert_has(&api.refusal(422, "POST", "/v1/mcp/servers", &with(wrong)), "preview");
    }
    for wrong in [
        json!({"name": "a/b"}),
        json!({"target": " "}),
        json!({"target": "x 'y"}),
        json!({"target": "x \0"}),
        json!({"agents": ["nobody"]}),
        json!({"projects": ["work"]}),
    ] {
        api.expect(422, "POST", "/v1/mcp/preview", &with(wrong));
    }
    assert!(servers(&computer).is_null() && secrets(&computer).is_empty());

    let confirmed = with(json!({"confirmed": shown["id"]}));
    assert_eq!(api.expect(201, "POST", "/v1/mcp/servers", &confirmed), shown);
    assert_eq!(servers(&computer)["a"]["projects"], json!([computer.work]));
    api.expect(409, "POST", "/v1/mcp/servers", &confirmed);
    let remote =
        api.expect(201, "POST", "/v1/mcp/servers", &json!({"name": "b", "target": "https://b.example/?key=FAKE"}));
    assert_eq!(
        [&remote["target"], &remote["warnings"][0]["code"]],
        ["https://b.example/?key=<secret b.key>", "key_in_url"]
    );

    set_secret(&computer, "mcp-b-oauth", "{}");
    api.expect(204, "DELETE", "/v1/mcp/servers/b", &Value::Null);
    api.expect(404, "DELETE", "/v1/mcp/servers/b", &Value::Null);
    assert_eq!(Vec::from_iter(secrets(&computer).keys()), ["a.TOKEN", "b.key"]);
    assert!(!(computer.log() + &settings(&computer)).contains("FAKE"));
}
