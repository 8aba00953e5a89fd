//! Rules for paths and hosts, and the protected files that no rule can allow.

use super::*;

#[test]
fn paths_are_judged_where_they_lead() {
    let project = Project::with(RULES);
    let diff = |kind: &str, path: Value| json!({"kind": kind, "locations": [{"path": "ROOT/docs/a"}], "content": [{"type": "diff", "path": path}]});
    let allowed = [
        on("read", "a.rs"),
        on("search", "docs"),
        on("read", ".git/HEAD"),
        on("read", "src/credentials/a.rs"),
        on("edit", "docs/a/b.txt"),
        on("edit", "README.md"),
        on("read", "id_rsa.pub"),
        diff("edit", "docs/b".into()),
        json!({"kind": "think"}),
    ];
    project.check("allow", allowed);
    let uncovered = [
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
    ];
    project.check("default", uncovered);
    let outside = [
        on("read", "../x"),
        on("read", "../app2/x"),
        on("edit", "docs/out/x"),
        on("edit", "docs/new"),
        on("edit", "docs/no/../../../x"),
        json!({"kind": "read", "locations": [{"path": "~other/a"}]}),
        json!({"kind": "read", "locations": [{"path": "ROOT/a"}], "rawInput": {"filePath": "/etc/passwd"}}),
        json!({"kind": "search", "locations": [{"path": "ROOT/docs"}], "rawInput": {"pattern": "/etc/*"}}),
    ];
    project.check("outside", outside);
    project.check(
        "no_paths",
        [json!({"kind": "read"}), diff("edit", 5.into()), json!({"kind": "read", "locations": "a"})],
    );
}

#[test]
fn some_places_ask_whatever_is_allowed() {
    let project = Project::with(&format!("{ALLOW_ALL}\nrules = [{{ action = 'allow', path = '**' }}]"));
    let harmless = [
        on("delete", "build"),
        shell("grep -r longleash src"),
        shell("ls .github"),
        shell("find src -not -path 'src/.git/*'"),
    ];
    project.check("allow", harmless);
    project.check("syntax", [shell("rg --pre sh a src")]);
    let secrets = [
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
    ];
    project.check("secret", secrets);
    let in_git = [
        on("edit", ".git/hooks/pre-commit"),
        on("edit", ".Git/config"),
        on("delete", "vendor"),
        shell("rm -r .git"),
        shell("cp a .[g]it/hooks/b"),
        shell("cp -t.git/hooks a"),
        shell("echo a > .git/config"),
        on("other", ".git/config"),
    ];
    project.check("git", in_git);
    let agent_settings = [
        on("edit", ".claude/settings.json"),
        on("edit", "a/.mcp.json"),
        on("edit", "opencode.json"),
        shell("tee .codex/config.toml"),
    ];
    project.check("agent_settings", agent_settings);
    let own_files = [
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
    ];
    project.check("longleash", own_files);
}

#[test]
fn the_paths_of_one_call_share_one_scan_budget() {
    let project = Project::with(ALLOW_ALL);
    (0..1000).for_each(|name| fs::write(project.root.join(format!("build/out/{name}")), "").unwrap());
    let listing =
        |patterns| shell(&format!("rm{}", String::from_iter((0..patterns).map(|it| format!(" build/out/*.{it}")))));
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
