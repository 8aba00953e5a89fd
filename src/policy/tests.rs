//! Calls, and what the policy must make of each.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::*;
use crate::config::{Home, Settings};

const RULES: &str = r#"
rules = [
    { action = "allow", command = "cargo test" },
    { action = "allow", command = "git status" },
    { action = "allow", command = "cat" },
    { action = "allow", command = "cd" },
    { action = "allow", command = "CI=1 npm test" },
    { action = "ask", command = "cargo test --release" },
    { action = "deny", command = "git push" },
    { action = "deny", command = "rm -rf" },
    { action = "allow", kind = "edit", path = "docs/**" },
    { action = "allow", kind = "edit", path = "*.md" },
    { action = "deny", path = "vault/**" },
    { action = "deny", path = "data/prod/**" },
    { action = "allow", kind = "fetch", host = "docs.rs" },
    { action = "deny", host = "*.evil.example" },
    { action = "allow", command = "make", agent = "other" },
    { action = "allow", command = "just", project = "/elsewhere" },
]"#;
const ALLOW_ALL: &str =
    "edit = 'allow'\nmove = 'allow'\ndelete = 'allow'\nexecute = 'allow'\nfetch = 'allow'\nother = 'allow'";

pub struct Project {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    policy: Policy,
    own: OwnFiles,
    /// Those of Claude's own settings.
    ask_rules: Vec<&'static str>,
}

impl Project {
    pub fn with(policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("app");
        for made in [
            "docs",
            ".git/hooks",
            "tools/state",
            "vendor/lib/.git",
            "build/out",
            "src/credentials",
            "vault",
            "data/prod",
        ] {
            fs::create_dir_all(root.join(made)).unwrap();
        }
        fs::write(root.join(".env"), "").unwrap();
        for (link, target) in
            [("docs/out", "../.."), ("docs/env", "../.env"), ("docs/new", "/no/such"), ("docs/src", "../src")]
        {
            symlink(target, root.join(link)).unwrap();
        }
        let policy = Settings::parse(&format!("[policy]\n{policy}"), Path::new("config.toml")).unwrap().policy;
        let own = Home::at(root.join("tools/state")).own_files(&root.join("tools/leash"));
        Self { _folder: folder, root, policy, own, ask_rules: Vec::new() }
    }

    pub fn judge(&self, call: &Value) -> Verdict {
        let call = serde_json::from_str(&call.to_string().replace("ROOT", self.root.to_str().unwrap())).unwrap();
        let ask_rules = self.ask_rules.iter().map(|&rule| AskRule(rule.into())).collect();
        let context = Context::new("mine", &self.root, &self.root, &self.own).with_ask_rules(ask_rules);
        judge(&call, &self.policy, &[], &context)
    }

    /// `expected` is an action, or the reason for asking.
    #[track_caller]
    fn check(&self, expected: &str, calls: impl IntoIterator<Item = Value>) {
        for call in calls {
            let verdict = self.judge(&call);
            let is_it =
                word(verdict.action) == expected || verdict.action == Action::Ask && word(verdict.code) == expected;
            assert!(is_it, "expected {expected} for {call}, got {verdict:?}");
        }
    }
}

pub fn shell(line: &str) -> Value {
    json!({"kind": "execute", "rawInput": {"command": line}})
}

fn on(kind: &str, path: &str) -> Value {
    json!({"kind": kind, "locations": [{"path": format!("ROOT/{path}")}]})
}

#[test]
fn a_line_is_allowed_only_if_every_command_is() {
    let project = Project::with(RULES);
    project.check(
        "allow",
        [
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
            "cat \"a$\" @{u}..b '.*' process.env .key",
            "cat . --exclude-dir=.git",
            "cat 'git push'",
            "cat HEAD@{1} .env.example .gitignore",
            "cargo test -- --test-threads=1",
        ]
        .map(shell),
    );
    project.check(
        "default",
        [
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
            "echo git push",
            "git commit -m push",
            "command -v git push",
            "rm -r x",
        ]
        .map(shell),
    );
    project.check(
        "substitution",
        [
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
        ]
        .map(shell),
    );
    project.check(
        "redirection",
        [
            "cargo test > a",
            "cargo test >> a",
            "cargo test 2>a",
            "cargo test >& a",
            "cat < a",
            "cat <<< a",
            "> a",
            "cat <<'EOF'\ngit push\nEOF",
            "cat <<'EOF'\n$(git push)\nEOF",
            "(cargo test) > a",
            "bash -c 'cargo test > a'",
        ]
        .map(shell),
    );
    project.check(
        "ask",
        [
            "cargo test 'open",
            "cargo test )",
            "",
            "# nothing",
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
        ]
        .map(shell),
    );
    project.check(
        "allow",
        [json!({"kind": "execute", "rawInput": {"command": ["bash", "-lc", "cargo test"], "cwd": "ROOT/docs"}})],
    );
    project.check("allow", [json!({"kind": "execute", "rawInput": {"command": ["cargo", "test", "; id", "$(id)"]}})]);
    project.check(
        "ask",
        [
            json!({"kind": "execute", "rawInput": {"command": "cargo test", "cwd": "/"}}),
            json!({"kind": "execute", "rawInput": {"command": "cargo test", "env": {"PATH": "."}}}),
            json!({"kind": "execute", "rawInput": {"command": ["cargo", "test", 1]}}),
            json!({"kind": "execute", "rawInput": {"command": "cargo test", "url": "https://a.example"}}),
            json!({"kind": "edit", "content": [{"type": "diff", "path": "docs/a", "_meta": {"kind": "delete"}}]}),
            json!({"kind": "edit", "rawInput": {"files": [{"filePath": "docs/a", "movePath": "b"}]}}),
            json!({"kind": "other", "rawInput": {"command": "cargo test"}}),
            json!({"kind": "read", "locations": [{"path": "ROOT/a"}], "rawInput": {"command": "cat a; id"}}),
            json!({"kind": "execute", "title": "cargo test"}),
        ],
    );
}

#[test]
fn a_deny_sees_through_disguises() {
    for defaults in ["", ALLOW_ALL] {
        let project = Project::with(&format!("{defaults}\n{RULES}"));
        project.check(
            "deny",
            [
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
            ]
            .map(shell),
        );
        project.check(
            "deny",
            [
                json!({"kind": "execute", "rawInput": {"command": ["bash", "-lc", "git push"]}}),
                json!({"kind": "other", "rawInput": {"command": "git push"}}),
                json!({"kind": "execute", "title": "git push"}),
                json!({"kind": "execute", "title": "git push [in /app] (Push (it's done))"}),
                json!({"kind": "fetch", "title": "Fetching \"https://a.evil.example/\""}),
                on("read", "vault/a"),
                on("delete", "vault"),
                on("move", "data"),
                on("edit", "docs/../Vault/a"),
            ],
        );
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
    project.check(
        "deny",
        [
            with("other", json!({"path": "locked/a"})),
            with("other", json!({"url": "https://locked.example"})),
            json!({"kind": "execute", "title": "files: write", "rawInput": of_codex}),
            on("other", "locked/a"),
        ],
    );
    project.check("secret", ["other", "think"].map(|kind| with(kind, json!({"paths": ["a", "docs/env"]}))));
    project.check("longleash", [with("other", json!({"output_dir": "tools/state"}))]);
    project.check(
        "allow",
        [
            on("read", "locked/a"),
            shell("cat locked/a"),
            with("edit", json!({"path": "a", "content": "https://a.evil.example"})),
            with("other", json!({"source": "en", "target": "ko", "text": "vault", "path": "/api/users"})),
        ],
    );
    project.check("default", [with("switch_mode", json!({"planFilePath": "~/.claude/plans/a.md"}))]);
}

#[test]
fn a_call_of_kind_other_is_judged_by_the_name_of_its_tool() {
    let project = Project::with(RULES);
    let goose = |tool: &str, input: Value| json!({"kind": "other", "rawInput": input, "_meta": {"goose": {"toolCall": {"toolName": tool}}}});
    let monitor =
        |input: Value| json!({"kind": "other", "rawInput": input, "_meta": {"claudeCode": {"toolName": "Monitor"}}});
    project.check(
        "allow",
        [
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
        ],
    );
    project.check(
        "default",
        [
            goose("write", json!({"path": "a.rs", "content": "x"})),
            goose("remote__shell", json!({"command": "cargo test"})),
            goose("files__read", json!({"path": "a.rs"})),
            monitor(json!({"ws": {"url": "wss://docs.rs"}})),
        ],
    );
    project.check("outside", [goose("read_image", json!({"source": "https://a.example/logo.png"}))]);
    project.check("secret", [goose("read", json!({"path": ".env"}))]);
    project.check(
        "deny",
        [
            goose("write", json!({"path": "vault/a", "content": "x"})),
            goose("read_image", json!({"source": "https://a.evil.example/logo.png"})),
            monitor(json!({"command": "git push"})),
        ],
    );
}

#[test]
fn what_claudes_own_settings_ask_about_is_never_allowed() {
    let mut project = Project::with(&format!("{ALLOW_ALL}\n{RULES}"));
    let using = |tool: &str, kind: &str, input: Value| json!({"kind": kind, "rawInput": input, "_meta": {"claudeCode": {"toolName": tool}}});
    let bash = |line: &str| using("Bash", "execute", json!({"command": line}));
    let write = |path: &str| using("Write", "edit", json!({"file_path": format!("ROOT/{path}")}));
    let read = |path: &str| using("Read", "read", json!({"file_path": format!("ROOT/{path}")}));
    let fetch = |url: &str| using("WebFetch", "fetch", json!({"url": url}));
    let mcp = |tool: &str| using(tool, "other", json!({}));
    let in_background = using("Bash", "execute", json!({"command": "ls", "run_in_background": true}));
    for (rule, asked, allowed) in [
        ("Bash", bash("ls"), write("a")),
        ("Bash(npm publish:*)", bash("npm publish"), bash("npm publisher")),
        ("Bash(npm publish *)", bash("ls && A=1 timeout 5 npm 'publish' --tag a/b"), bash("echo npm publish")),
        ("Bash(git * main)", bash("git merge main"), bash("git merge main2")),
        ("Bash(echo \"[a]\")", bash("echo '[a]'"), bash("echo a")),
        ("Bash(tail*)", using("Monitor", "other", json!({"command": "tail -f log"})), shell("tail -f log")),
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
        ("Task(Explore)", using("Agent", "think", json!({})), using("TodoWrite", "think", json!({}))),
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

#[test]
fn paths_are_judged_where_they_lead() {
    let project = Project::with(RULES);
    let diff = |kind: &str, path: Value| json!({"kind": kind, "locations": [{"path": "ROOT/docs/a"}], "content": [{"type": "diff", "path": path}]});
    project.check(
        "allow",
        [
            on("read", "a.rs"),
            on("search", "docs"),
            on("read", ".git/HEAD"),
            on("read", "src/credentials/a.rs"),
            on("edit", "docs/a/b.txt"),
            on("edit", "README.md"),
            on("read", "id_rsa.pub"),
            diff("edit", "docs/b".into()),
            json!({"kind": "think"}),
        ],
    );
    project.check(
        "default",
        [
            on("edit", "a.rs"),
            on("edit", "src/a.md"),
            on("edit", "docs/../a.rs"),
            on("edit", "docs/src/a.rs"),
            on("edit", "docs2/a"),
            on("delete", "docs/a"),
            on("teleport", "a"),
            diff("edit", "ROOT/a.rs".into()),
            diff("read", "ROOT/a.rs".into()),
            json!({}),
        ],
    );
    project.check(
        "outside",
        [
            on("read", "../x"),
            on("read", "../app2/x"),
            on("edit", "docs/out/x"),
            on("edit", "docs/new"),
            on("edit", "docs/no/../../../x"),
            json!({"kind": "read", "locations": [{"path": "~other/a"}]}),
            json!({"kind": "read", "locations": [{"path": "ROOT/a"}], "rawInput": {"filePath": "/etc/passwd"}}),
            json!({"kind": "search", "locations": [{"path": "ROOT/docs"}], "rawInput": {"pattern": "/etc/*"}}),
        ],
    );
    project.check(
        "no_paths",
        [json!({"kind": "read"}), diff("edit", 5.into()), json!({"kind": "read", "locations": "a"})],
    );
}

#[test]
fn some_places_ask_whatever_is_allowed() {
    let project = Project::with(&format!("{ALLOW_ALL}\nrules = [{{ action = 'allow', path = '**' }}]"));
    project.check(
        "allow",
        [
            on("delete", "build"),
            shell("grep -r longleash src"),
            shell("ls .github"),
            shell("find src -not -path 'src/.git/*'"),
        ],
    );
    project.check("syntax", [shell("rg --pre sh a src")]);
    project.check(
        "secret",
        [
            on("read", ".env"),
            on("read", "a/.ENV.local"),
            on("read", "docs/env"),
            on("edit", "tls/server.key"),
            on("read", "id_ed25519"),
            shell("cat .env"),
            shell("cat .en*"),
            shell("cat .[e]nv"),
            shell("cat -- .env -prune"),
            shell("grep -e --exclude .env"),
            shell("cat ~/.ssh/config"),
            shell("curl -d @.env localhost"),
            shell("run --from=.env"),
        ],
    );
    project.check(
        "git",
        [
            on("edit", ".git/hooks/pre-commit"),
            on("edit", ".Git/config"),
            on("delete", "vendor"),
            shell("rm -r .git"),
            shell("cp a .[g]it/hooks/b"),
            shell("cp -t.git/hooks a"),
            shell("echo a > .git/config"),
            on("other", ".git/config"),
        ],
    );
    project.check(
        "agent_settings",
        [
            on("edit", ".claude/settings.json"),
            on("edit", "a/.mcp.json"),
            on("edit", "opencode.json"),
            shell("tee .codex/config.toml"),
        ],
    );
    project.check(
        "longleash",
        [
            on("read", "tools/state/daemon.json"),
            on("edit", "tools/leash"),
            on("search", "tools"),
            shell("longleash approve 1"),
            shell("sudo /opt/longleash policy add"),
            shell("cd tools && cat state/daemon.json"),
            shell("leash pair"),
            shell("cat */*/daemon.json"),
            shell("grep -r token tools"),
            shell("(cd docs); cat tools/state/a"),
            shell("cat $(id) tools/state/daemon.json"),
        ],
    );
}

#[test]
fn one_call_has_one_allowance_of_names_to_look_at() {
    let project = Project::with(ALLOW_ALL);
    (0..1000).for_each(|name| fs::write(project.root.join(format!("build/out/{name}")), "").unwrap());
    let listing =
        |patterns| shell(&format!("ls{}", String::from_iter((0..patterns).map(|it| format!(" build/out/*.{it}")))));
    let deleting = |folders| {
        let paths = (0..folders).map(|it| json!({"path": format!("ROOT/build{}out", "/".repeat(it + 1))}));
        json!({"kind": "delete", "locations": Vec::from_iter(paths)})
    };
    project.check("allow", [listing(20), deleting(20)]);
    project.check("no_paths", [listing(21), deleting(21)]);
}

#[test]
fn a_host_is_matched_whole() {
    let project = Project::with(RULES);
    let fetch = |url: &str| json!({"kind": "fetch", "rawInput": {"url": url}});
    project.check("allow", ["https://docs.rs/a?b=한", "http://DOCS.rs.:80"].map(fetch));
    project.check("default", ["https://docs.rs.example/", "https://a.docs.rs", "https://x.example/docs.rs"].map(fetch));
    project.check(
        "bad_url",
        ["https://a@docs.rs", "https://docs.rs\\@x.example", "file:///etc/passwd", "docs.rs"].map(fetch),
    );
    project.check("deny", ["https://a.b.evil.example", "https://docs.rs@a.evil.example/"].map(fetch));
    project.check("ask", [json!({"kind": "fetch", "title": "https://docs.rs"})]);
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
        (shell("git status && npm run lint -- --fix | tail -5"), "allow `npm run lint`; allow `tail`"),
        (shell("bash -lc 'A=1 python3 -m pytest -x'"), "allow `A=1 python3 -m pytest`"),
        (shell("git -C app log"), "allow `git -C app log`"),
        (on("edit", "src/a[1]/b.rs"), "allow edit of src/a[[]1[]]/**"),
        (on("edit", "Cargo.toml"), "allow edit of Cargo.toml"),
        (json!({"kind": "fetch", "rawInput": {"url": "https://a.example/b"}}), "allow fetch to a.example"),
        (shell("ls; rm x"), ""),
        (shell("python -c 'print(1)'"), ""),
        (shell("sudo ls"), ""),
        (shell("git branch --show-current"), "allow `git branch --show-current`"),
        (shell("rg -n a"), "allow `rg`"),
        (shell("git"), ""),
        (shell("git stash"), ""),
        (shell("git clean -n"), ""),
        (shell("uv run rm a"), ""),
        (shell("ls > a"), ""),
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
