//! A project's settings, and what its files suggest for them.

use std::fs;

use rexpect::session::spawn_command;
use serde_json::{Value, json};

use crate::testkit::*;

const NPM: &str = r#"echo '{"scripts": {"test": "node t.js"}}' > package.json; touch package-lock.json
    echo .env > .gitignore; echo A=1 > .env; git add .; git commit -qm one"#;

fn config(computer: &Computer) -> String {
    fs::read_to_string(computer.home.join("config.toml")).unwrap()
}

fn of_folder(computer: &Computer, folder: &str) -> Value {
    computer.api().get(&format!("/v1/project?path={}/{folder}", computer.work.display()))
}

fn announced(computer: &Computer) -> Vec<Value> {
    let events = computer.api().get("/v1/announcements")["events"].as_array().unwrap().clone();
    events.into_iter().filter(|event| event["type"] == "project_changed").collect()
}

#[test]
fn settings_are_added_changed_and_removed_with_the_comments_kept() {
    let computer = Computer::with_repository("mkdir src");
    let before = config(&computer);
    let mut from_below =
        computer.command(&["project", "set", "--setup", "npm ci", "--copy", ".env", "--copy", "*.key"]);
    assert!(from_below.current_dir(computer.work.join("src")).output().unwrap().status.success());
    let table = "[projects.\"~/work\"]\nsetup = \"npm ci\"\ncopy = [\".env\", \"*.key\"]\n";
    assert_eq!(config(&computer), format!("{before}\n{table}"));

    let commented = config(&computer).replace("setup = \"npm ci\"", "# Why\nsetup = 'npm ci' # Slow");
    fs::write(computer.home.join("config.toml"), commented).unwrap();
    computer.output(&["project", "set", "--setup", "make", "--check", "make test", "--copy", ""]);
    assert_has(&config(&computer), "# Why\nsetup = \"make\" # Slow\ncheck = \"make test\"\n");
    let saved = computer.json(&["project", "set", "--setup", "", "--check-after-turns", "false"]);
    let expected = json!({
        "path": computer.work, "setup": null, "check": "make test", "checkAfterTurns": false, "copy": [], "missing": false,
        "read": [], "write": [], "ports": []
    });
    assert_eq!(saved, expected);
    assert_eq!(computer.json(&["project", "list"]), json!({"projects": [expected]}));
    assert_eq!(computer.json(&["project", "show", "src"])["project"], expected);

    computer.output(&["project", "remove"]);
    assert_eq!(config(&computer), format!("{before}\n# Why\n"));
    assert_has(&computer.complaint(&["project", "remove"]), "has no settings");
}

#[test]
fn a_table_is_found_however_its_folder_is_spelled_and_also_when_that_is_gone() {
    let computer = Computer::with_repository("ln -s work ../link");
    computer.configure("[projects.'~/link/']\ncheck = 'a'\n[projects.'~/gone']\n[projects.'~']\ncheck = 'outside'");
    computer.output(&["project", "set", "--check", "b"]);
    assert_has(&config(&computer), "[projects.'~/link/']\ncheck = \"b\"\n");
    assert_has(&computer.output(&["project", "list"]), "gone (the folder is gone)");
    computer.output(&["project", "remove", "../gone"]);
    computer.output(&["project", "remove"]);
    assert_eq!(computer.json(&["project", "list"])["projects"].as_array().unwrap().len(), 1);
    // A table above the repository is not its own.
    assert_eq!(of_folder(&computer, "")["project"], Value::Null);
}

#[test]
fn bad_settings_are_refused_and_nothing_is_written() {
    let computer = Computer::with_repository("");
    let (api, before, path) = (computer.api(), config(&computer), &computer.work);
    let own_port: u16 = text(&computer.contact()["url"]).rsplit(':').next().unwrap().parse().unwrap();
    for (body, cause) in [
        (json!({"path": "work"}), "Start it with / or ~/"),
        (json!({"path": "~/nowhere"}), "There is no folder"),
        (json!({"path": path, "chek": "a"}), "unknown field `chek`"),
        (json!({"path": path, "check": "a\0b"}), "no NUL"),
        (json!({"path": path, "setup": "a".repeat(20_000)}), "at most 16 KiB"),
        (json!({"path": path, "check": "a", "copy": ["~/.ssh/*"]}), "inside the project"),
        (json!({"path": path, "copy": ["a\nb"]}), "one line"),
        (json!({"path": path, "copy": vec!["a"; 101]}), "at most 100 patterns"),
        (json!({"path": path, "read": ["data"]}), "Start it with / or ~/"),
        (json!({"path": path, "read": ["~/a/../b"]}), "leave out `..`"),
        (json!({"path": path, "read": ["~"]}), "your whole home folder"),
        (json!({"path": path, "write": ["/"]}), "your whole home folder"),
        (json!({"path": path, "read": vec!["/a\nb"]}), "one line"),
        (json!({"path": path, "read": Vec::from_iter((0..51).map(|it| format!("/{it}")))}), "at most 50 paths"),
        (json!({"path": path, "read": [computer.home.join("worktrees")]}), "Longleash's own files"),
        (json!({"path": path, "write": [path.join("build")]}), "your checkout"),
        (json!({"path": path, "ports": [0]}), "from 1 to 65535"),
        (json!({"path": path, "ports": [own_port]}), "Longleash's own"),
    ] {
        assert_has(&api.refusal(422, "PATCH", "/v1/project", &body), cause);
    }
    assert_eq!(config(&computer), before);

    computer.configure("[projects.'~/work']\nchek = 'a'");
    assert_has(&computer.complaint(&["project", "list"]), "line 2: unknown key `chek`");
    assert_has(&api.refusal(409, "PATCH", "/v1/project", &json!({"path": path})), "line 2: unknown key `chek`");
}

#[test]
fn whatever_newly_runs_unasked_is_announced_without_its_command() {
    let computer = Computer::with_repository("");
    for (flags, count) in [
        (&[][..], 0),
        (&["--check", "TOKEN=hush make", "--check-after-turns", "false"], 1),
        (&["--check-after-turns", "true"], 2),
        (&["--check-after-turns", "false"], 2),
        (&["--setup", "a"], 3),
        (&["--copy", ".env"], 4),
        (&["--setup", "", "--copy", ""], 4),
        (&["--write", "../data", "--port", "5432"], 5),
        (&["--write", "", "--read", "~/data"], 5),
        (&["--port", "5432", "--port", "6379"], 6),
        (&["--port", "", "--read", ""], 6),
    ] {
        computer.output(&[&["project", "set"], flags].concat());
        assert_eq!(announced(&computer).len(), count, "{flags:?}");
    }
    fs::write(computer.home.join("config.toml"), config(&computer).replace("make", "other")).unwrap();
    let events = announced(&computer);
    assert_eq!([&events[0]["by"], &events[6]["by"], &events[6]["project"]], ["terminal", "config.toml", "~/work"]);
    assert!(!json!(events).to_string().contains("hush"));
}

#[test]
fn each_toolchain_gets_its_own_commands() {
    let computer = Computer::with_repository("");
    let tested = r#"package.json={"scripts": {"test": "vitest"}}"#;
    let cases: &[(&[&str], &str, &str)] = &[
        (&["README.md"], "", ""),
        (&[tested, "package-lock.json"], "npm ci", "npm test"),
        (&[tested, "package-lock.json", "pnpm-lock.yaml"], "pnpm install --frozen-lockfile", "pnpm test"),
        (&[tested, "yarn.lock"], "yarn install --frozen-lockfile", "yarn test"),
        (&[tested, "yarn.lock", ".yarnrc.yml"], "yarn install --immutable", "yarn test"),
        (&[tested, "bun.lock"], "bun install --frozen-lockfile", "bun run test"),
        (&[r#"package.json={"packageManager": "npm@10"}"#, "yarn.lock", "package-lock.json"], "npm ci", ""),
        (&[r#"package.json={"packageManager": "rm@1", "dependencies": {}}"#], "npm install --no-package-lock", ""),
        (&["package.json=\u{feff}{\"scripts\": {\"test\": \"jest --watch\", \"lint\": \"a\"}}"], "", "npm run lint"),
        (&[r#"package.json={"scripts": {"test": "echo \"Error: no test specified\""}}"#], "", ""),
        (&["package.json=[", "package-lock.json"], "", ""),
        (&["Cargo.toml", "Cargo.lock"], "", "cargo test"),
        (&["go.mod"], "go mod download", "go test ./..."),
        (&["uv.lock", "pyproject.toml=dev = ['pytest']"], "uv sync --frozen", "uv run pytest"),
        (&["poetry.lock", "manage.py"], "poetry install", "poetry run python manage.py test"),
        (&["Gemfile", "bin/rails", tested], "bundle install", "npm test && bin/rails test"),
        (&["go.mod", "Makefile=test := 1\r\ncheck: lint\r\n"], "go mod download", "make check"),
        (
            &["my api/go.mod", "web/package.json={}", "web/package-lock.json", "examples/go.mod"],
            "(cd ./'my api' && go mod download) && (cd ./web && npm ci)",
            "(cd ./'my api' && go test ./...)",
        ),
    ];
    for (number, (files, setup, check)) in cases.iter().enumerate() {
        for (name, text) in files.iter().map(|file| file.split_once('=').unwrap_or((file, ""))) {
            let path = computer.work.join(format!("{number}/{name}"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        computer.sh(&format!("cd {number}; git init -q; git add ."));
        let suggested = &of_folder(&computer, &number.to_string())["suggested"];
        assert_eq!(["setup", "check"].map(|key| suggested[key].as_str().unwrap_or("")), [*setup, *check], "{files:?}");
    }
}

#[test]
fn a_suggestion_is_for_the_workspaces_root_and_for_the_files_that_a_worktree_has() {
    let computer = Computer::with_repository(&format!(
        "mkdir -p packages/ui tools; echo '{{\"dependencies\": {{}}}}' | tee packages/ui/package.json > tools/package.json
         touch tools/yarn.lock; {NPM}; touch pnpm-lock.yaml"
    ));
    let found = of_folder(&computer, "packages/ui");
    assert_eq!((&found["path"], &found["suggested"]["setup"]), (&json!(computer.work), &json!("npm ci")));
    assert_eq!(of_folder(&computer, "tools")["path"], json!(computer.work.join("tools")));
}

#[test]
fn only_ignored_local_settings_are_suggested_for_copying() {
    let computer = Computer::with_repository(
        "printf '.env*\\n*.log\\nnode_modules\\n' > .gitignore; mkdir -p 'a [b]' node_modules/c .env.d
         touch .env .env.local .env.production .env.bak debug.log 'a [b]/.env' 'a [b]/code' node_modules/c/.env .env.d/e
         touch .env.example; ln -s .env .env.link; git add .; git add -f .env.example; git commit -qm one",
    );
    assert_eq!(of_folder(&computer, "")["suggested"]["copy"], json!(["/.env", "/.env.local", r"/a\ \[b]/.env"]));

    computer.output(&["project", "suggest", "--yes"]);
    let session = computer.session_apart("");
    session.turn(json!([["say", "Ready"]]));
    let list = format!("cd '{}'; git ls-files --others --ignored --exclude-standard", text(&session.state()["cwd"]));
    assert_eq!(computer.sh(&list), ".env\n.env.local\na [b]/.env\n");

    computer.sh("echo .env > .worktreeinclude");
    assert_eq!(of_folder(&computer, "")["suggested"]["copy"], json!([]));
}

#[test]
fn suggestions_need_a_yes_and_never_replace_a_setting() {
    let computer = Computer::with_repository(NPM);
    let before = config(&computer);
    assert_has(&computer.complaint(&["project", "suggest"]), "Nothing was done");
    assert_has(&computer.run(&["run", "script", "hi", "--worktree"]).stderr, "longleash project suggest");
    assert_eq!(config(&computer), before);

    computer.output(&["project", "set", "--check", "mine"]);
    computer.output(&["project", "suggest", "--yes"]);
    assert_has(&config(&computer), "check = \"mine\"\nsetup = \"npm ci\"\ncopy = [\"/.env\"]\n");
    assert_has(&computer.output(&["project", "suggest"]), "nothing new");
}

#[test]
fn the_first_worktree_asks_at_a_terminal_and_either_answer_is_remembered() {
    for (answer, setup) in [("y", json!("npm ci")), ("", Value::Null)] {
        let computer = Computer::with_repository(NPM);
        computer.program("bin/npm", "#!/bin/sh\n");
        let patience = PATIENCE.as_millis().try_into().ok();
        let run = || spawn_command(computer.command(&["run", "script", "--worktree"]), patience).unwrap();
        let mut first = run();
        assert_has(&first.exp_string("Save these settings?").unwrap(), "runs the agent's code without asking");
        assert_eq!(computer.api().get("/v1/sessions")["sessions"], json!([]));
        first.send_line(answer).unwrap();
        first.exp_string("Working in").unwrap();
        assert_eq!(computer.api().get("/v1/projects")["projects"][0]["setup"], setup);
        assert!(!run().exp_string("Working in").unwrap().contains("suggest"));
    }
}
