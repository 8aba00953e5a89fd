//! A deny rule must hold however the call is written.

use super::*;

#[test]
fn a_deny_sees_through_disguises() {
    for defaults in ["", ALLOW_ALL] {
        let project = Project::with(&format!("{defaults}\n{RULES}"));
        let lines = [
            "git push --force",
            "cargo test && git push",
            "cargo test\ngit push",
            "cat a | git push",
            "cat $(git push)",
            "cat \"`git push`\"",
            "cat <(git push)",
            "A=1 B=2 git push",
            "A=$(git push) cat",
            "env A=1 git push",
            "env -u A -i git push",
            "sudo -u root git push",
            "sudo env nohup git push",
            "timeout 5 git push",
            "xargs -n 1 git push",
            "/usr/bin/git push",
            "\\git 'pu'sh",
            "sh -c 'git push'",
            "sudo bash -ec \"cd a; git push\"",
            "eval git push",
            "env -S 'git push'",
            "git -C app push",
            "git --no-pager push",
            "git 2>/dev/null push",
            "cat a && git >/dev/null push",
            "if true; then git push; fi",
            "f() { git push; }",
            "cat <<EOF\n$(git push)\nEOF",
            "bash <<EOF\ngit push\nEOF",
            "sh <<< 'git push'",
            "git push > log",
            "find . -exec git push \\;",
            "time git push",
            "rm -fr x",
            "rm -Rf x",
            "git $'push'",
            "env -S'git push'",
            "cat <<E\n`git push`\nE",
            "cat ${a:-`git push`}",
            "cat vau*/a",
            "git clone me@a.evil.example:b",
            "rm x -r -f",
            "cat vault/key",
            "curl https://a.evil.example/x",
            "\"git push 'a\"'!'\"'\"",
            "cat <<EOF && git push\na\nEOF",
        ];
        project.check("deny", lines.map(shell));
        let calls = [
            json!({"kind": "execute", "rawInput": {"command": ["bash", "-lc", "git push"]}}),
            json!({"kind": "other", "rawInput": {"command": "git push"}}),
            json!({"kind": "execute", "title": "git push"}),
            json!({"kind": "execute", "title": "git push [in /app] (Push (it's done))"}),
            json!({"kind": "fetch", "title": "Fetching \"https://a.evil.example/\""}),
            on("read", "vault/a"),
            on("delete", "vault"),
            on("move", "data"),
            on("edit", "docs/../Vault/a"),
        ];
        project.check("deny", calls);
    }
}

#[test]
fn a_deny_and_a_guard_hold_whatever_kind_is_stated() {
    let narrow = r#"rules = [
        { action = "deny", kind = "edit", path = "locked/**" },
        { action = "deny", kind = "fetch", host = "locked.example" },"#;
    let project = Project::with(&format!("{ALLOW_ALL}\n{}", RULES.replace("rules = [", narrow)));
    let with = |kind: &str, input: Value| json!({"kind": kind, "title": "a tool", "rawInput": input});
    for kind in ["other", "teleport", "think", "fetch", "execute", "read"] {
        let inputs = [
            json!({"path": "ROOT/vault/a", "content": "x"}),
            json!({"arguments": {"edits": [{"target-file": "vault/a"}]}}),
            json!({"uri": "file://ROOT/vault/a"}),
            json!({"ws": {"url": "wss://a.evil.example/feed"}}),
            json!({"host": "a.evil.example:443"}),
            json!({"cmd": "cd docs && git push"}),
            json!({"arguments": {"command": "cat vau*/a"}}),
        ];
        project.check("deny", inputs.map(|input| with(kind, input)));
    }
    let of_codex = json!({"server": "files", "tool": "write", "arguments": {"path": "locked/a"}});
    let denied = [
        with("other", json!({"path": "locked/a"})),
        with("other", json!({"url": "https://locked.example"})),
        json!({"kind": "execute", "title": "files: write", "rawInput": of_codex}),
        on("other", "locked/a"),
    ];
    project.check("deny", denied);
    project.check("secret", ["other", "think"].map(|kind| with(kind, json!({"paths": ["a", "docs/env"]}))));
    project.check("longleash", [with("other", json!({"output_dir": "tools/state"}))]);
    let allowed = [
        on("read", "locked/a"),
        shell("cat locked/a"),
        with("edit", json!({"path": "a", "content": "https://a.evil.example"})),
        with("other", json!({"source": "en", "target": "ko", "text": "vault", "path": "/api/users"})),
    ];
    project.check("allow", allowed);
    project.check("default", [with("switch_mode", json!({"planFilePath": "~/.claude/plans/a.md"}))]);
}
