//! What a new session can be given: a model and a mode, and its worktree's branch and base.

use serde_json::{Value, json};

use crate::testkit::*;

const BRANCHES: &str = "echo main > a; git add .; git commit -qm one; git tag v1
    git switch -qc next; echo next > a; git commit -qam two
    git switch -qc theirs; echo theirs > a; git commit -qam three; git switch -q main
    git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q; git remote set-head origin main
    git branch -qD theirs";

fn body(computer: &Computer, mut fields: Value) -> Value {
    (fields["agent"], fields["cwd"]) = (json!("script"), json!(computer.work));
    fields
}

fn create(computer: &Computer, fields: Value) -> Session<'_> {
    computer.open(text(&computer.api().expect(201, "POST", "/v1/sessions", &body(computer, fields))["id"]))
}

#[test]
fn a_worktree_starts_from_its_base_and_remembers_it_if_it_is_a_branch() {
    let computer = Computer::with_repository(BRANCHES);
    let commit = computer.sh("git tag next main; git rev-parse origin/theirs");
    for (base, recorded, content) in [
        (None, Some("main"), "main\n"),
        (Some("next"), Some("next"), "next\n"),
        (Some("origin/next"), Some("origin/next"), "next\n"),
        (Some("theirs"), Some("origin/theirs"), "theirs\n"),
        (Some("origin/HEAD"), Some("origin/main"), "main\n"),
        (Some("v1"), None, "main\n"),
        (Some(&commit[..10]), None, "theirs\n"),
    ] {
        let session = create(&computer, json!({"worktree": true, "base": base}));
        assert_eq!((session.state()["worktree"]["base"].as_str(), &*session.sh("cat a")), (recorded, content));
    }
    // A branch that tracked its base would be pushed to that.
    assert_eq!(computer.sh("git config --get-regexp '^branch' || true"), "");
    computer.sh("git switch -q --detach");
    assert_eq!(create(&computer, json!({"worktree": true})).state()["worktree"]["base"], Value::Null);
}

#[test]
fn a_bad_branch_or_base_is_refused_and_leaves_nothing_behind() {
    let computer = Computer::with_repository(BRANCHES);
    let before = computer.sh("git for-each-ref; git worktree list");
    let bad_names =
        ["", "two words", "-D", "HEAD", "@{-1}", "a..b", "refs/heads/x", "x.lock", "a\0b", &"x".repeat(201)];
    let refusals = bad_names.map(|name| ("branch", name, 422, "bad_branch")).into_iter();
    let refusals =
        refusals.chain(["next", "Next", "next/more", "origin/main"].map(|it| ("branch", it, 409, "branch_exists")));
    let bad_bases = ["", "nowhere", "--all", "main:a", "^main", "main..next", "@{u}", "a\0b"];
    for (field, value, status, code) in refusals.chain(bad_bases.map(|it| ("base", it, 422, "unknown_base"))) {
        let new = body(&computer, json!({"worktree": true, field: value}));
        assert_eq!(computer.api().expect(status, "POST", "/v1/sessions", &new)["error"]["code"], code, "{value}");
    }
    let without_worktree = body(&computer, json!({"branch": "fix"}));
    assert_has(&computer.api().refusal(422, "POST", "/v1/sessions", &without_worktree), "`worktree`");
    assert_eq!(computer.sh("git for-each-ref; git worktree list"), before);
    assert_eq!(computer.api().get("/v1/sessions")["sessions"], json!([]));
}

#[test]
fn the_default_branch_is_readable_and_free_here_and_on_the_remote() {
    let computer = Computer::with_repository(&format!(
        "{BRANCHES}; git update-ref refs/remotes/origin/longleash/fix-the-login-form-2 HEAD"
    ));
    let branch = |task: Option<&str>| {
        text(&create(&computer, json!({"worktree": true, "task": task})).state()["worktree"]["branch"]).to_owned()
    };
    let mut together = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| branch(Some("Fix the login form")))).map(|it| it.join().unwrap())
    });
    together.sort();
    assert_eq!(together, ["", "-3", "-4"].map(|number| format!("longleash/fix-the-login-form{number}")));
    assert_eq!(branch(Some("로그인 폼 고치기")), "longleash/로그인-폼-고치기");
    assert_has(&branch(None), "longleash/script-20");
}

#[test]
fn a_branch_called_longleash_is_not_in_the_way() {
    let computer = Computer::with_repository("git commit -qm one --allow-empty; git branch longleash");
    let session = create(&computer, json!({"worktree": true, "task": "Tidy up"}));
    assert_eq!(session.state()["worktree"]["branch"], "longleash-tidy-up");
}

#[test]
fn a_fork_has_its_parents_base_and_a_name_from_its_title() {
    let computer = Computer::with_repository(BRANCHES);
    let parent = create(&computer, json!({"worktree": true, "base": "next", "task": "Tidy up"}));
    let turn = parent.post(json!({"text": "Tidy up"}));
    parent.ended(&turn);
    let fork = &computer.api().expect(201, "POST", &parent.path("/fork"), &json!({"turn": turn}))["worktree"];
    assert_eq!([&fork["base"], &fork["branch"]], ["next", "longleash/tidy-up-2"]);
}

#[test]
fn a_folders_branches_are_listed() {
    let computer = Computer::with_repository(BRANCHES);
    let mut listed = computer.api().get(&format!("/v1/branches?path={}", computer.work.display()));
    for kind in ["local", "remote"] {
        listed[kind].as_array_mut().unwrap().sort_by_key(Value::to_string);
    }
    let remote = ["origin/main", "origin/next", "origin/theirs"];
    assert_eq!(listed, json!({"current": "main", "local": ["main", "next"], "remote": remote, "leash": "short"}));
    let outside = format!("/v1/branches?path={}", computer.root.display());
    assert_has(&computer.api().refusal(422, "GET", &outside, &Value::Null), "not in a git repository");
}

#[test]
fn options_are_listed_before_any_session_and_the_agent_is_asked_once() {
    let computer = Computer::with_agent("--models small large", "");
    for _ in 0..2 {
        let options = &computer.api().get("/v1/agents/script/options")["options"];
        assert_eq!([&options[0]["id"], &options[1]["choices"][1]["value"]], ["mode", "large"]);
    }
    assert_eq!(computer.received("session/new").len(), 1);
    assert!(computer.pids("started").iter().all(|pid| !is_alive(pid)));
    assert_eq!(computer.api().get("/v1/sessions")["sessions"], json!([]));

    computer.configure(&computer.agent("script", "--models small huge"));
    assert_has(&computer.output(&["agent", "options", "script"]), "huge");
    computer.configure(&computer.agent("script", "--start crash"));
    assert_has(&computer.complaint(&["agent", "options", "script"]), "Can't start agent");
}

#[test]
fn the_model_and_the_mode_are_selected_before_the_first_prompt_and_after_a_restart() {
    let computer = Computer::with_agent("--models small large", "");
    computer.session().reaches("idle");
    let session = create(&computer, json!({"options": {"model": "large", "mode": "careful"}}));
    session.turn(json!([]));
    session.act("stop");
    session.reaches("asleep");
    session.turn(json!([]));

    let methods = computer
        .journal()
        .into_iter()
        .filter_map(|it| Some(it["method"].as_str()?.strip_prefix("session/")?.to_owned()));
    let run = "new set_config_option set_mode prompt";
    assert_eq!(Vec::from_iter(methods).join(" "), format!("new {run} cancel {run}"));
    let options = &session.state()["options"];
    assert_eq!([&options[0]["value"], &options[1]["value"]], ["careful", "large"]);
}

#[test]
fn mode_names_the_agents_mode_whatever_its_id() {
    let computer = Computer::with_agent("--quirk mode-option", "");
    let session = create(&computer, json!({"options": {"mode": "careful"}}));
    session.reaches("idle");
    let mode = &session.state()["options"][0];
    assert_eq!([&mode["id"], &mode["value"]], ["manner", "careful"]);
}

#[test]
fn an_option_that_the_agent_lacks_is_refused_and_one_that_it_has_gained_is_not() {
    let computer = Computer::with_agent("--models small large", "");
    for (options, complaint) in [
        (json!({"model": "huge"}), "only: small, large"),
        (json!({"mode": "wild"}), "only: auto, careful"),
        (json!({"effort": "high"}), "only: mode, model"),
    ] {
        let new = body(&computer, json!({"options": options}));
        assert_has(&computer.api().refusal(422, "POST", "/v1/sessions", &new), complaint);
    }
    assert_eq!(computer.api().get("/v1/sessions")["sessions"], json!([]));
    computer.configure(&computer.agent("script", "--models small huge"));
    create(&computer, json!({"options": {"model": "huge"}})).reaches("idle");
}

#[test]
fn the_command_line_takes_all_of_these() {
    let computer = Computer::with_repository(BRANCHES);
    computer.configure(&computer.agent("script", "--models small large"));
    let ran = computer.run(&[
        "run",
        "script",
        "Fix the form",
        "--base",
        "next",
        "--model",
        "large",
        "--option",
        "mode=careful",
    ]);
    assert_has(&ran.stderr, "on the branch longleash/fix-the-form");
    let state = computer.open(&computer.first_session()).state();
    let chosen = [&state["worktree"]["base"], &state["options"][0]["value"], &state["options"][1]["value"]];
    assert_eq!(chosen, ["next", "careful", "large"]);
    assert_has(&computer.run(&["run", "script", "Hi", "--branch", "fix/form"]).stderr, "on the branch fix/form");
    assert_has(&computer.complaint(&["run", "script", "Hi", "--branch", "fix/form"]), "already");
}
