//! Importing MCP servers from other programs' files. Each key here has `FAKE` in it, so that a leak is plain.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::mcp_list::{secrets, servers, settings, words};
use crate::testkit::*;

const SOURCES: [(&str, &str); 6] = [
    (".claude.json", include_str!("../testkit/mcp-configs/claude-code.json")),
    ("DESKTOP/Claude/claude_desktop_config.json", include_str!("../testkit/mcp-configs/claude-desktop.json")),
    (".cursor/mcp.json", include_str!("../testkit/mcp-configs/cursor.json")),
    ("DESKTOP/Code/User/mcp.json", include_str!("../testkit/mcp-configs/vscode.jsonc")),
    (".codex/config.toml", include_str!("../testkit/mcp-configs/codex.toml")),
    (".config/zed/settings.json", include_str!("../testkit/mcp-configs/zed.jsonc")),
];

/// `path` is below the user's home.
fn save(computer: &Computer, path: &str, content: &str) {
    let desktop = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let file = computer.root.join(path.replace("DESKTOP", desktop));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let content = content.replace("@WORK@", "@ROOT@/work").replace("@ROOT@", computer.root.to_str().unwrap());
    fs::write(file, content).unwrap();
}

fn with_every_source() -> Computer {
    let computer = Computer::new();
    SOURCES.iter().for_each(|(path, content)| save(&computer, path, content));
    computer
}

/// Each candidate as its name, and its problem or else its warnings.
fn outcomes(imported: &Value) -> Vec<String> {
    let outcome = |candidate: &Value| {
        let notes = candidate["warnings"].as_array().unwrap().iter().chain([&candidate["problem"]]);
        let codes: Vec<_> = notes.filter_map(|note| note["code"].as_str()).collect();
        format!("{}: {}", text(&candidate["name"]), codes.join(" ")).trim_end().to_owned()
    };
    imported["candidates"].as_array().unwrap().iter().map(outcome).collect()
}

/// What an import makes of each of these entries in the file at `path`.
fn candidates(computer: &Computer, path: &str, entries: impl Iterator<Item = Value>) -> Vec<Value> {
    let entries: serde_json::Map<_, _> = entries.enumerate().map(|(at, entry)| (format!("s{at}"), entry)).collect();
    save(computer, path, &json!({"mcpServers": entries}).to_string());
    computer.json(&["mcp", "import"])["candidates"].as_array().unwrap().clone()
}

fn command(line: &str) -> Value {
    let words = words(line);
    json!({"command": words[0], "args": words[1..]})
}

#[test]
fn keys_are_found_wherever_they_are_pasted() {
    // Each key is between « and ».
    let lines = [
        "x --token «FAKE» --api-key=«FAKE&a;b» --password '«FAKE two»' --port 80",
        "docker run -e GITHUB_TOKEN=«FAKE» -e API_KEY -e DB_PASS=«FAKE2» mcp/secret:latest",
        "x «sk-FAKE0123456789» «FAKE9fK2mQ7xLp4Rt8Vw1Zc» sk-learn-mcp-server",
        "x mysql://root:«FAKE@1»@db/app redis://:«FAKE2»@cache 'root:«FAKE3»@tcp(db)/app' http://localhost:3000/@me",
        "x 'Server=db;User Id=sa;Password=«FAKE»;Encrypt=true'",
        r#"x --config '{"apiKey":"«FAKE»","region":"eu"}' '"{\"token\":\"«FAKE2»\"}"'"#,
        "x --header 'X-Api-Key: «FAKE»' --header 'Cookie: «a=FAKE; b=2»' -H 'X-Other: Bearer «FAKE3»'",
        "sh -c 'API_TOKEN=«FAKE» x --secret «FAKE2» && y'",
        "x 'https://a.example/s/«FAKE9fK2mQ7xLp4Rt8Vw1Zc»/mcp?profile=me&tavilyApiKey=«FAKE2»&v=2'",
        "x https://«FAKE9fK2mQ7xLp4Rt8Vw1Zc»@sentry.example/1 https://a.example/«0b9f1c52-7c1e-4f0a-9d55-3a1e6c2b7d90»/mcp",
        "x --max-tokens 4096 --no-auth data --auth oauth --key-file id.pem --ssh-key ~/.ssh/id --api-key YOUR_API_KEY",
        "x --tenant-id 0b9f1c52-7c1e-4f0a-9d55-3a1e6c2b7d90 --model claude-3-5-sonnet-20241022 MyVeryLongProjectName",
    ];
    let variables = [
        ("SECRET_KEY_BASE", "«FAKE»"),
        ("GITLAB_PAT", "«FAKE»"),
        ("PRIVATE_KEY", "«-----BEGIN\nFAKE\n-----END»"),
        ("ACCESS", "«xoxb-1234567890-FAKE9fK2mQ7xLp4Rt8Vw»"),
        ("DATABASE_URL", "postgres://app:«FAKE»@db/app"),
        ("OPENAPI_HEADERS", r#"{"Authorization": "Bearer «FAKE»", "Version": "1"}"#),
        ("TOKEN_URL", "https://a.example/token"),
        ("USE_TOKEN", "true"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/service.json"),
    ];
    let marked = lines.iter().map(|line| command(line));
    let marked: Vec<_> =
        marked.chain(variables.map(|(name, value)| json!({"command": "x", "env": {name: value}}))).collect();
    let computer = Computer::new();
    let plain = marked.iter().map(|entry| entry.to_string().replace(['«', '»'], "").parse().unwrap());
    assert!(!json!(candidates(&computer, ".cursor/mcp.json", plain)).to_string().contains("FAKE"));
    computer.json(&["mcp", "import", "--yes"]);

    fn remarked(value: &Value, secrets: &BTreeMap<String, String>) -> String {
        match value {
            Value::Array(parts) => parts.iter().map(|part| remarked(part, secrets)).collect(),
            Value::Object(secret) => format!("«{}»", secrets[text(&secret["secret"])]),
            _ => text(value).into(),
        }
    }
    let (mut servers, secrets) = (servers(&computer), secrets(&computer));
    for (at, expected) in marked.iter().enumerate() {
        let server = &mut servers[format!("s{at}")];
        let values: Vec<_> = match server.get("args").is_some() {
            true => server["args"].as_array_mut().unwrap().iter_mut().collect(),
            false => server["env"].as_object_mut().unwrap().values_mut().collect(),
        };
        values.into_iter().for_each(|value| *value = remarked(value, &secrets).into());
        assert_eq!(server, expected);
    }
}

#[test]
fn a_package_with_no_exact_version_is_warned_of() {
    let unpinned = [
        "npx -y @scope/server",
        "/opt/node/bin/npx server@latest",
        "npx server@^1.2.3",
        "npx server@1",
        "npx -p server -p other@1.0.0 run",
        "npx github:me/server",
        "bunx server",
        "pnpm dlx server@next",
        "npm exec --yes -- server",
        "cmd /c npx -y server",
        "bash -lc 'cd /tmp && npx server'",
        "uvx -p 3.12 server",
        "uvx server>=1.0",
        "uvx server==1.*",
        "uvx --from git+https://a.example/server@main server",
        "uvx --with extra server==1.0",
        "env A=1 pipx run server",
    ];
    let pinned = [
        "npx -y @scope/server@1.2.3 latest",
        "npx --registry https://a.example --package=server@2025.1.0-beta.1 run",
        "npx ./server",
        "uvx --python 3.12 server@1.2",
        "uvx --from server[cli]==1.2.3 run",
        "uv tool run --from git+https://a.example/server@0123456789abcdef0123456789abcdef01234567 run",
        "pipx run --spec server==1.0 run",
        "pnpm start",
    ];
    let lines = || unpinned.iter().chain(&pinned);
    let found = candidates(&Computer::new(), ".cursor/mcp.json", lines().map(|line| command(line)));
    let warned = lines().zip(found).filter(|(_, it)| it["warnings"][0]["code"] == "unpinned").map(|(line, _)| *line);
    assert_eq!(Vec::from_iter(warned), unpinned);
}

#[test]
fn every_source_is_imported_once_and_what_is_not_is_explained() {
    let computer = with_every_source();
    let looked = computer.json(&["mcp", "import"]);
    assert_eq!(
        outcomes(&looked),
        [
            "github: unpinned",
            "tracker: needs_variable",
            "asana: sse",
            "longleash: own_bridge",
            "db: key_in_args",
            "paused: disabled",
            "db-bin: renamed",
            "old: invalid",
            "GitHub (work): exists",
            "Team-Wiki: renamed",
            "legacy:",
            "broken: invalid",
            "github-cursor: needs_variable renamed",
            "figma: key_in_args",
            "notes: ignored_setting",
            "events: sse",
            "off: disabled",
            "io-example-search: needs_secret renamed",
            "python: invalid",
            "design: needs_variable",
            "docs: key_in_args needs_variable ignored_setting ignored_setting",
            "routed: own_bridge",
            "sleepy: disabled",
            "older:",
            "newer:",
            "extension: no_command",
        ]
    );
    assert_has(&computer.complaint(&["mcp", "import"]), "--yes");
    assert!(servers(&computer).is_null() && secrets(&computer).is_empty());

    let cursor = || fs::read(computer.root.join(".cursor/mcp.json")).unwrap();
    let (original, told) = (cursor(), computer.output(&["mcp", "import", "--yes"]));
    assert_has(told.split_once("bypasses the gate").unwrap().1, "claude_desktop_config.json");
    assert!(!format!("{looked}{told}{}", settings(&computer)).contains("FAKE") && cursor() == original);
    let expected =
        include_str!("../testkit/mcp-configs/imported.toml").replace("@ROOT@", computer.root.to_str().unwrap());
    assert_eq!(servers(&computer), toml::from_str::<Value>(&expected).unwrap());
    assert_eq!(
        Vec::from_iter(secrets(&computer).values()),
        ["FAKE-wiki", "FAKE#pw", "FAKE-docs", "FAKE-figma", "ghp_FAKE0123456789", "FAKE two words"]
    );

    assert_eq!(computer.json(&["mcp", "import", "--from", "claude-desktop", "--yes"])["added"], json!([]));
    fs::write(computer.home.join("config.toml"), settings(&computer).replace("server-github", "server-github@1.0.0"))
        .unwrap();
    assert_eq!(computer.json(&["mcp", "import", "--yes"])["added"], json!([]));
}

#[test]
fn files_saved_on_windows_read_like_clean_ones_and_a_bad_one_costs_only_itself() {
    let computer = with_every_source();
    let clean = computer.json(&["mcp", "import"]);
    for (path, content) in SOURCES {
        save(&computer, path, &format!("\u{feff}{}", content.replace('\n', "\r\n")));
    }
    assert_eq!(computer.json(&["mcp", "import"]), clean);

    save(&computer, ".codex/config.toml", "[mcp_servers.a]\ntoken = FAKE");
    save(&computer, ".cursor/mcp.json", "{\n\"mcpServers\": {\n\"FAKE\" FAKE");
    save(&computer, "work/.mcp.json", &"[".repeat(100_000));
    save(&computer, "work/.cursor/mcp.json", r#"{"mcpServers": ["FAKE"]}"#);
    save(&computer, "work/.vscode/mcp.json", "// nothing yet");
    fs::create_dir_all(computer.work.join(".zed/settings.json")).unwrap();
    let told = computer.output(&["mcp", "import", "--yes"]);
    assert_eq!(told.matches("It can't be read").count(), 5, "{told}");
    assert!(told.contains("line 2") && told.contains("line 3") && !told.contains("FAKE"), "{told}");
    assert_eq!(servers(&computer)["newer"]["command"], "sh");
}

#[test]
fn a_projects_servers_stay_in_it() {
    let computer = Computer::new();
    save(&computer, SOURCES[0].0, SOURCES[0].1);
    save(
        &computer,
        "work/.env",
        "\u{feff}# local\r\nexport DB_PASSWORD=\"FAKE $1\"\r\nNODE_OPTIONS=-r ./x.js # why\r\n",
    );
    let local = json!({"command": "./run", "args": ["${workspaceFolder}/data"], "envFile": "${workspaceFolder}/.env"});
    save(&computer, "work/.vscode/mcp.json", &json!({"servers": {"local": local}}).to_string());
    save(&computer, "work/.mcp.json", r#"{"mcpServers": {"refused": {"command": "x"}}}"#);

    let imported = computer.json(&["mcp", "import", "--yes", "local", "refused"]);
    assert_eq!(outcomes(&imported), ["refused: disabled", "local: ignored_setting"]);
    let (work, env) =
        (&computer.work, json!({"DB_PASSWORD": {"secret": "local.DB_PASSWORD"}, "NODE_OPTIONS": "-r ./x.js"}));
    let local =
        json!({"command": work.join("run"), "args": [work.join("data")], "env": env, "cwd": work, "projects": [work]});
    assert_eq!(servers(&computer), json!({"local": local}));
    assert_eq!(secrets(&computer)["local.DB_PASSWORD"], "FAKE $1");
    assert_has(&computer.complaint(&["mcp", "import", "--yes", "typo"]), "typo");
    assert_has(&computer.complaint(&["mcp", "import", "--yes", "refused"]), "can't be taken");

    save(&computer, "other/.mcp.json", r#"{"mcpServers": {"local": {"command": "x"}}}"#);
    let other = computer.json(&["mcp", "import", "--yes", "--cwd", "../other", "local-other"]);
    assert_eq!(other["added"], json!(["local-other"]));
}

#[test]
fn a_path_is_one_path_however_it_is_written() {
    let computer = Computer::new();
    let work = &computer.work;
    save(&computer, "work/tool.mjs", "");
    let lines = [
        "node ./tool.mjs",
        "node ${workspaceFolder}/tool.mjs",
        "node tool.mjs",
        "npx -y files@1.0.0 --root=. tool.mjs",
        "npx -y files@1.0.0 --root=${workspaceFolder} ./tool.mjs",
        "node ./other.mjs",
        "C:/Tools/x.exe",
    ];
    let of_windows = [json!({"command": "D:\\Tools\\x.exe"}), json!({"command": "x", "cwd": "C:/Tools"})];
    let found = candidates(&computer, "work/.cursor/mcp.json", lines.map(command).into_iter().chain(of_windows));
    let problems = Vec::from_iter(found.iter().map(|it| it["problem"]["code"].as_str().unwrap_or("none")));
    assert_eq!(problems, ["none", "exists", "exists", "none", "exists", "none", "invalid", "invalid", "invalid"]);
    found[6..].iter().for_each(|it| assert_has(text(&it["problem"]["message"]), "on Windows"));

    save(&computer, ".cursor/mcp.json", r#"{"mcpServers": {"mine": {"command": "x", "cwd": "${workspaceFolder}"}}}"#);
    computer.json(&["mcp", "import", "--yes", "s0", "s3", "mine"]);
    let args = json!(["-y", "files@1.0.0", format!("--root={}", work.display()), work.join("tool.mjs")]);
    let expected = json!({
        "mine": {"command": "x", "cwd": "."},
        "s0": {"command": "node", "args": ["./tool.mjs"], "cwd": work, "projects": [work]},
        // In the project, `npx` would prefer the project's own `node_modules`.
        "s3": {"command": "npx", "args": args, "projects": [work]},
    });
    assert_eq!(servers(&computer), expected);
}

#[test]
fn a_projects_own_module_and_its_bare_paths_still_work_once_imported() {
    let computer = Computer::new();
    let work = &computer.work;
    for file in ["mine/__main__.py", "src/other/main.py", "docs/a", "data/a", "mcp/a"] {
        save(&computer, &format!("work/{file}"), "");
    }
    let lines = [
        "python3 -m mine",
        "uv run python -m other.main",
        "python3 -m installed --db-path data/new.db --log=data/log",
        "npx files@1.0.0 mcp docs --topic docs owner/repo",
    ];
    candidates(&computer, "work/.mcp.json", lines.map(command).into_iter());
    computer.json(&["mcp", "import", "--yes", "s0", "s1", "s2", "s3"]);
    let servers = servers(&computer);
    assert_eq!(json!(["s0", "s1", "s2", "s3"].map(|name| &servers[name]["cwd"])), json!([work, work, null, null]));
    let log = format!("--log={}/data/log", work.display());
    assert_eq!(servers["s2"]["args"], json!(["-m", "installed", "--db-path", work.join("data/new.db"), log]));
    assert_eq!(
        servers["s3"]["args"],
        json!(["files@1.0.0", "mcp", work.join("docs"), "--topic", "docs", "owner/repo"])
    );
}

#[test]
fn code_in_a_projects_file_is_not_hidden_as_a_key() {
    let lines = [
        "sh -c 'A_TOKEN=1;./setup'",
        "npx sk-0123456789abcdef",
        "npx --package=sk-0123456789abcdef run",
        "x https://sk-0123456789abcdef.example/",
        "x https://a.example.key=b.example/",
        "x --token 'a && ./setup'",
    ];
    let found = candidates(&Computer::new(), "work/.mcp.json", lines.iter().map(|line| command(line)));
    assert_eq!(Vec::from_iter(found.iter().map(|it| words(text(&it["target"])))), lines.map(words));
}

#[test]
fn in_a_terminal_each_server_gets_its_own_answer() {
    let computer = Computer::new();
    save(&computer, SOURCES[5].0, SOURCES[5].1);
    let patience = PATIENCE.as_millis().try_into().ok();
    let mut terminal = rexpect::session::spawn_command(computer.command(&["mcp", "import"]), patience).unwrap();
    for (command, answer) in [("older-mcp --stdio", ""), ("newer-mcp", "y")] {
        assert_has(&terminal.exp_string("[y/N]").unwrap(), command);
        terminal.send_line(answer).unwrap();
    }
    assert_has(&terminal.exp_eof().unwrap(), "Added newer to");
    assert!(servers(&computer)["older"].is_null() && secrets(&computer).is_empty());
}

#[test]
fn the_api_imports_only_what_was_shown() {
    let computer = Computer::with_agent("", "");
    let (api, cwd) = (computer.api(), &computer.work);
    let own = format!("{}/mcp/a", text(&computer.contact()["url"]));
    let write = |program: &str| {
        let servers = json!({"a": {"command": program}, "b": {"command": "b"}, "own": {"url": own}});
        save(&computer, "work/.mcp.json", &json!({"mcpServers": servers}).to_string());
    };
    write("shown");
    assert_eq!(api.expect(200, "POST", "/v1/mcp/import", &json!({})), json!({"candidates": [], "added": []}));
    let looked = api.expect(200, "POST", "/v1/mcp/import", &json!({"cwd": cwd}));
    assert_eq!(outcomes(&looked), ["a:", "b:", "own: own_bridge"]);
    let take = json!({"cwd": cwd, "take": [looked["candidates"][0]["id"], looked["candidates"][2]["id"]]});

    write("swapped");
    assert_has(&api.refusal(409, "POST", "/v1/mcp/import", &take), "changed");
    write("shown");
    assert_eq!(api.expect(200, "POST", "/v1/mcp/import", &take)["added"], json!(["a"]));
    assert_eq!(api.expect(200, "POST", "/v1/mcp/import", &take)["added"], json!([]));
    assert_eq!(servers(&computer), json!({"a": {"command": "shown", "cwd": cwd, "projects": [cwd]}}));
}
