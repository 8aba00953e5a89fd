//! Which command lines a rule allows, and which rule is offered when none does.

use super::*;

#[test]
fn a_line_is_allowed_only_if_every_command_is() {
    let project = Project::with(RULES);
    let allowed = [
        "cargo test",
        "cargo  test --lib 'a b' \"c\" d\\ e",
        "'cargo' te\"st\"",
        "git status && cargo test || cargo test; cat a",
        "cargo test | cat",
        "cargo test\ngit status\n",
        "cargo test 2>&1 >/dev/null",
        "cargo test &> /dev/null",
        "(cargo test)",
        "{ cargo test; }",
        "cargo test # ; rm x",
        "cargo test '$(git push)' ';' \"\\$x\"",
        "cargo test \\\n  --lib",
        "CI=1 npm test",
        "bash -lc 'cargo test && git status'",
        "/bin/zsh -c \"sh -c 'cargo test'\"",
        "cargo test 로그인 {😀",
        "cat src/*.rs",
        "cd docs && cat a && cd .. && cat b",
        "cargo test \"a$\" @{u}..b '.*' process.env .key",
        "cat . --exclude-dir=.git",
        "cat 'git push'",
        "echo git push",
        "command -v git push",
        "cat <<'EOF'\ngit push\nEOF",
        "cat <<'EOF'\n$(git push)\nEOF",
        "cat HEAD@{1} .env.example .gitignore",
        "cargo test -- --test-threads=1",
    ];
    project.check("allow", allowed.map(shell));
    let uncovered = [
        "cargo testify",
        "cargo",
        "cargo test; rm x",
        "cargo test\nrm x",
        "cargo test & rm x",
        "./cargo test",
        "/tmp/cargo test",
        "PATH=. cargo test",
        "npm test",
        "sudo cargo test",
        "env cargo test",
        "./bash -c 'cargo test'",
        "bash -c 'cargo test; id'",
        "X=1 bash -c 'cargo test'",
        "bash --rcfile x -ic 'cargo test'",
        "'cargo test'",
        "make",
        "just",
        "cargo test\u{a0}x",
        "git commit -m push",
        "rm -r x",
        "cargo test > a",
        "(cargo test) > a",
        "bash -c 'cargo test > a'",
    ];
    project.check("default", uncovered.map(shell));
    let substituting = [
        "cargo test $(id)",
        "cargo test `id`",
        "cargo test \"$(id)\"",
        "cargo test $X",
        "cargo test ${X:-a}",
        "cat <(id)",
        "cargo test $((1))",
        "cargo test $'a'",
        "git {push,}",
        "cat {1..3}",
        "cat $[1]",
    ];
    project.check("substitution", substituting.map(shell));
    let doubtful = [
        "cargo test 'open",
        "cargo test )",
        "",
        "# nothing",
        "> a",
        "cd .. && cargo test",
        "cd; cargo test",
        "cat $\"a\"",
        "cat\n{}",
        "cat;-2>&1",
        "cargo test\\\nify",
        "cat a\n\\id",
        "PATH=.; cargo test",
        "cat a | sh",
        "cat() { id; }; cat",
        "for x in a; do cat; done",
        "export A=b; cat",
        "cargo test --release",
        "cat a\0",
        "cargo test\r\nid",
        &"(".repeat(100_000),
        &"cat;".repeat(100_000),
        &"$(".repeat(5000),
    ];
    project.check("ask", doubtful.map(shell));
    project.check(
        "allow",
        [json!({"kind": "execute", "rawInput": {"command": ["bash", "-lc", "cargo test"], "cwd": "ROOT/docs"}})],
    );
    project.check("allow", [json!({"kind": "execute", "rawInput": {"command": ["cargo", "test", "; id", "$(id)"]}})]);
    let doubtful_calls = [
        json!({"kind": "execute", "rawInput": {"command": "cargo test", "cwd": "/"}}),
        json!({"kind": "execute", "rawInput": {"command": "cargo test", "env": {"PATH": "."}}}),
        json!({"kind": "execute", "rawInput": {"command": ["cargo", "test", 1]}}),
        json!({"kind": "execute", "rawInput": {"command": "cargo test", "url": "https://a.example"}}),
        json!({"kind": "edit", "content": [{"type": "diff", "path": "docs/a", "_meta": {"kind": "delete"}}]}),
        json!({"kind": "edit", "rawInput": {"files": [{"filePath": "docs/a", "movePath": "b"}]}}),
        json!({"kind": "other", "rawInput": {"command": "cargo test"}}),
        json!({"kind": "read", "locations": [{"path": "ROOT/a"}], "rawInput": {"command": "cat a; id"}}),
        json!({"kind": "execute", "title": "cargo test"}),
    ];
    project.check("ask", doubtful_calls);
}

#[test]
fn a_rule_beats_a_default_of_deny() {
    let project = Project::with(&format!("execute = 'deny'\n{RULES}"));
    project.check("allow", [shell("cargo test")]);
    project.check("deny", [shell("cargo test; id"), json!({"kind": "execute", "title": "cargo test"})]);
}

#[test]
fn the_offer_is_narrow_and_would_allow_the_call() {
    for (call, expected) in [
        (shell("cargo build --release"), "allow `cargo build`"),
        (shell("git status && npm run lint -- --fix | tail -5"), "allow `npm run lint`"),
        (shell("bash -lc 'A=1 python3 -m pytest -x'"), "allow `A=1 python3 -m pytest`"),
        (shell("CI=1 timeout 60 git -C docs commit -m a"), "allow `git commit`"),
        (on("edit", "src/a[1]/b.rs"), "allow edit of src/a[[]1[]]/**"),
        (on("edit", "Cargo.toml"), "allow edit of Cargo.toml"),
        (json!({"kind": "fetch", "rawInput": {"url": "https://a.example/b"}}), "allow fetch to a.example"),
        (shell("ls; rm x"), ""),
        (shell("python -c 'print(1)'"), ""),
        (shell("sudo ls"), ""),
        (shell("git branch topic"), "allow `git branch topic`"),
        (shell("rg -z a src"), ""),
        (shell("git"), ""),
        (shell("git stash"), ""),
        (shell("git clean -n"), ""),
        (shell("uv run rm a"), ""),
        (shell("ls > a"), "allow edit of a"),
        (shell("cargo test --release"), ""),
        (on("edit", ".claude/a"), ""),
        (json!({"kind": "other"}), ""),
    ] {
        let mut project = Project::with(RULES);
        let offer = project.judge(&call).offer;
        let shown: Vec<_> = offer.iter().map(|rule| Rule { project: None, ..rule.clone() }.to_string()).collect();
        assert_eq!(shown.join("; "), expected);
        project.policy.rules.extend(offer);
        project.check(if expected.is_empty() { "ask" } else { "allow" }, [call]);
    }
}
