//! Tool names and settings that belong to one agent.

use super::*;

fn goose(tool: &str, input: Value) -> Value {
    json!({"kind": "other", "rawInput": input, "_meta": {"goose": {"toolCall": {"toolName": tool}}}})
}

fn claude(tool: &str, kind: &str, input: Value) -> Value {
    json!({"kind": kind, "rawInput": input, "_meta": {"claudeCode": {"toolName": tool}}})
}

#[test]
fn a_call_of_kind_other_is_judged_by_the_name_of_its_tool() {
    let project = Project::with(RULES);
    let monitor = |input: Value| claude("Monitor", "other", input);
    let allowed = [
        goose("shell", json!({"command": "cargo test", "timeout_secs": 60})),
        goose("developer__shell", json!({"command": "git status"})),
        goose("write", json!({"path": "docs/a", "content": "x"})),
        goose("edit", json!({"path": "README.md", "before": "a", "after": "b"})),
        goose("read", json!({"path": "a.rs"})),
        goose("read_image", json!({"source": "logo.png"})),
        goose("tree", json!({"path": "src"})),
        goose("analyze", json!({"path": "src"})),
        goose("todo__todo_write", json!({"content": "- [ ] Test"})),
        monitor(json!({"command": "cargo test", "description": "Tests", "timeout_ms": 1000})),
    ];
    project.check("allow", allowed);
    let uncovered = [
        goose("write", json!({"path": "a.rs", "content": "x"})),
        goose("remote__shell", json!({"command": "cargo test"})),
        goose("files__read", json!({"path": "a.rs"})),
        monitor(json!({"ws": {"url": "wss://docs.rs"}})),
    ];
    project.check("default", uncovered);
    project.check("outside", [goose("read_image", json!({"source": "https://a.example/logo.png"}))]);
    project.check("secret", [goose("read", json!({"path": ".env"}))]);
    let denied = [
        goose("write", json!({"path": "vault/a", "content": "x"})),
        goose("read_image", json!({"source": "https://a.evil.example/logo.png"})),
        monitor(json!({"command": "git push"})),
    ];
    project.check("deny", denied);
}

#[test]
fn what_claudes_own_settings_ask_about_is_never_allowed() {
    let mut project = Project::with(&format!("{ALLOW_ALL}\n{RULES}"));
    let bash = |line: &str| claude("Bash", "execute", json!({"command": line}));
    let write = |path: &str| claude("Write", "edit", json!({"file_path": format!("ROOT/{path}")}));
    let read = |path: &str| claude("Read", "read", json!({"file_path": format!("ROOT/{path}")}));
    let fetch = |url: &str| claude("WebFetch", "fetch", json!({"url": url}));
    let mcp = |tool: &str| claude(tool, "other", json!({}));
    let in_background = claude("Bash", "execute", json!({"command": "ls", "run_in_background": true}));
    for (rule, asked, allowed) in [
        ("Bash", bash("ls"), write("a")),
        ("Bash(npm publish:*)", bash("npm publish"), bash("npm publisher")),
        ("Bash(npm publish *)", bash("ls && A=1 timeout 5 npm 'publish' --tag a/b"), bash("echo npm publish")),
        ("Bash(git * main)", bash("git merge main"), bash("git merge main2")),
        ("Bash(echo \"[a]\")", bash("echo '[a]'"), bash("echo a")),
        ("Bash(tail*)", claude("Monitor", "other", json!({"command": "tail -f log"})), shell("tail -f log")),
        ("Bash(run_in_background:true)", in_background, bash("ls")),
        ("Edit", write("a"), read("a")),
        ("Edit(./notes/**)", write("notes/a/b"), write("notes2/a")),
        ("Edit(/src/*.rs)", write("docs/src/a.rs"), write("src/a.ts")),
        ("Read(*.csv)", read("a/b.csv"), write("a/b.csv")),
        ("Read(app)", read("app/a"), read("a")),
        ("Read(//**/app/notes/)", read("notes/a"), read("a/notes/a")),
        ("WebFetch(domain:*.docs.rs)", fetch("https://a.docs.rs/b"), fetch("https://docs.rs")),
        ("mcp__db", mcp("mcp__db__query"), mcp("mcp__db2__query")),
        ("mcp__db__drop_*", mcp("mcp__db__drop_table"), mcp("mcp__db__query")),
        ("Task(Explore)", claude("Agent", "think", json!({})), claude("TodoWrite", "think", json!({}))),
    ] {
        project.ask_rules = vec![rule];
        project.check("agent_rule", [asked]);
        project.check("allow", [allowed]);
    }
    project.ask_rules = vec!["Bash"];
    project.check("deny", [bash("git push")]);
    project.check("secret", [bash("cat .env")]);
    assert_eq!(project.judge(&bash("make")).offer, []);
}
