//! One prompt to several agents, of which one is kept.

use std::path::Path;

use serde_json::{Value, json};

use crate::testkit::*;

const SETUP: &str = "echo 1 > a; git add .; git commit -qm one";
const NOTHING_LEFT: &str = "* main\n1\n";

fn with_two_agents(setup: &str) -> Computer {
    let computer = Computer::with_repository(setup);
    computer.link_program("grep");
    let project = format!("[projects.{}]\ncheck = \"grep -q 2 a\"\n", json!(computer.work));
    computer.configure(&(computer.agent("script", "") + &computer.agent("other", "--models small large") + &project));
    computer
}

fn request(computer: &Computer, steps: Value) -> Value {
    let attempts = json!([{"agent": "script"}, {"agent": "other", "options": {"model": "large"}}]);
    json!({"id": "first", "cwd": computer.work, "prompt": script(steps), "attempts": attempts})
}

fn start<'a>(computer: &'a Computer, request: &Value) -> [Session<'a>; 2] {
    let started = computer.api().expect(201, "POST", "/v1/comparisons", request);
    [0, 1].map(|at| computer.open(text(&started["attempts"][at]["session"]["id"])))
}

fn finishes(session: &Session) {
    until("the turn's end", || session.events_of("turn_ended").pop());
}

fn branches_and_worktrees(computer: &Computer) -> String {
    computer.sh("git branch; git worktree list | grep -c .")
}

fn sessions(computer: &Computer) -> Vec<Value> {
    let listed = computer.api().get("/v1/sessions?archived=all");
    listed["sessions"].as_array().unwrap().iter().map(|session| session["id"].clone()).collect()
}

#[test]
fn each_agent_works_apart_and_the_one_that_is_kept_outlives_the_others() {
    let mut computer = with_two_agents(SETUP);
    let cost =
        json!({"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.5, "currency": "USD"}});
    let work = "case $(git branch --show-current) in *other*) echo 2 > a;; *) echo 3 > a; echo 3 > b;; esac";
    let prompt = script(json!([["sh", work], ["update", cost]]));
    let started = computer.json(&["compare", "start", &prompt, "-a", "script", "-a", "other,model=large"]);
    let [lost, kept] = [0, 1].map(|at| text(&started["attempts"][at]["session"]["id"]).to_owned());
    for (id, state) in [(&lost, "failed"), (&kept, "passed")] {
        until("the check", || (computer.open(id).state()["check"]["state"] == state).then_some(()));
    }
    assert_eq!(computer.read("a"), "1\n");

    computer.kill();
    computer.start(&[]);
    assert_has(&computer.output(&["compare", "list"]), "script, other");
    let shown = computer.output(&["compare", "show"]);
    let row = |id: &str| shown.lines().find(|line| line.starts_with(&id[..8])).unwrap();
    for (id, cells) in
        [(&lost, ["script", "failed", "2 files +2 -1"]), (&kept, ["other (large)", "passed", "1 file +1 -1"])]
    {
        cells.iter().chain(&["0.50 USD"]).for_each(|cell| assert_has(row(id), cell));
    }

    let lost_folder = computer.open(&lost).state()["cwd"].clone();
    assert_has(&computer.complaint(&["compare", "keep", &kept]), "--yes");
    assert!(Path::new(text(&lost_folder)).exists());
    assert_has(&computer.output(&["compare", "keep", &kept, "--yes"]), &lost[..8]);

    assert!(!Path::new(text(&lost_folder)).exists());
    assert_eq!(sessions(&computer), [json!(kept)]);
    let state = computer.open(&kept).state();
    assert_eq!((&state["comparison"], &state["worktree"]["base"]), (&Value::Null, &json!("main")));
    assert_eq!(std::fs::read_to_string(Path::new(text(&state["cwd"])).join("a")).unwrap(), "2\n");
    assert_has(&computer.output(&["compare", "list"]), "No comparison is open");
}

#[test]
fn all_start_from_one_commit_although_the_base_moves_meanwhile() {
    // Checking out the first worktree moves `main`.
    let computer = with_two_agents(&format!(
        "echo 'a filter=moving' > .gitattributes; {SETUP}; git tag one; git commit -qm two --allow-empty; git tag two
        git reset -q --hard one; git config filter.moving.smudge 'git update-ref refs/heads/main two; cat'"
    ));
    let both = start(&computer, &request(&computer, json!([])));

    assert_eq!(computer.sh("git log -1 --format=%s main"), "two\n");
    for session in both {
        let branch = session.state()["worktree"]["branch"].clone();
        assert_eq!(computer.sh(&format!("git log -1 --format=%s {}", text(&branch))), "one\n");
    }
}

#[test]
fn a_repeated_request_starts_nothing_more() {
    let computer = with_two_agents(SETUP);
    let request = request(&computer, json!([["say", "done"]]));
    let first = start(&computer, &request);
    for (again, first) in start(&computer, &request).iter().zip(&first) {
        finishes(again);
        assert_eq!((&again.id, again.events_of("prompt").len()), (&first.id, 1));
    }
    assert_eq!(sessions(&computer).len(), 2);
}

#[test]
fn a_start_that_fails_leaves_nothing_behind() {
    let computer = with_two_agents(SETUP);
    let one = json!({"agent": "script"});
    for (field, value, complaint) in [
        ("attempts", json!([one]), "2 to 4"),
        ("attempts", json!([one, one, one, one, one]), "2 to 4"),
        ("attempts", json!([one, {"agent": "nobody"}]), "no agent \"nobody\""),
        ("attempts", json!([one, {"agent": "demo"}]), "scratch folder"),
        ("attempts", json!([one, one, {"agent": "other", "options": {"model": "huge"}}]), "small, large"),
        ("prompt", json!(" "), "empty"),
        ("base", json!("nowhere"), "nowhere"),
        ("cwd", json!(computer.root), "git repository"),
        ("id", json!("a/b"), "letters"),
    ] {
        let mut request = request(&computer, json!([]));
        request[field] = value;
        assert_has(&computer.api().refusal(422, "POST", "/v1/comparisons", &request), complaint);
        assert_eq!((sessions(&computer).len(), &*branches_and_worktrees(&computer)), (0, NOTHING_LEFT), "{complaint}");
    }
    assert_eq!(computer.received("session/prompt").len(), 0);
    start(&computer, &request(&computer, json!([])));
}

#[test]
fn the_next_daemon_discards_a_comparison_that_a_crash_left_half_started() {
    // The second worktree's checkout waits until `~/go` exists.
    let mut computer = with_two_agents(&format!(
        "echo 'a filter=slow' > .gitattributes; {SETUP}; git config filter.slow.smudge \
        'if test -e ~/first; then touch ~/second; until test -e ~/go; do sleep 0.1; done; fi; touch ~/first; cat'"
    ));
    let _unanswered = computer.api().post_unread("/v1/comparisons", &request(&computer, json!([])));
    until("the second checkout", || computer.root.join("second").exists().then_some(()));
    assert_eq!(computer.api().get("/v1/comparisons")["comparisons"], json!([]));
    computer.kill();
    computer.sh("touch ~/go");
    until("git's end", || (!computer.sh("git worktree list --porcelain").contains("locked")).then_some(()));

    computer.start(&[]);
    until("the clean-up", || {
        (branches_and_worktrees(&computer) == NOTHING_LEFT && sessions(&computer).is_empty()).then_some(())
    });
    assert_eq!(computer.received("session/prompt").len(), 0);
}

#[test]
fn of_two_devices_that_each_keep_another_only_one_has_its_way() {
    let computer = with_two_agents(SETUP);
    let both = start(&computer, &request(&computer, json!([["sleep", 600]])));
    let keep = |api: Api, session: &str| api.call("POST", "/v1/comparisons/first/keep", &json!({"session": session})).0;
    assert_eq!(keep(computer.api(), &computer.session().id), 422);

    let statuses = std::thread::scope(|scope| {
        let racing =
            both.each_ref().map(|it| (computer.api(), &it.id)).map(|(api, id)| scope.spawn(move || keep(api, id)));
        racing.map(|thread| thread.join().unwrap())
    });

    let left = sessions(&computer);
    let outcomes = [0, 1].map(|at| (statuses[at], left.contains(&json!(both[at].id))));
    assert!(outcomes.contains(&(204, true)) && outcomes.contains(&(404, false)), "{outcomes:?}");
}

#[test]
fn ending_keeps_every_session_unless_told_to_discard_them() {
    let computer = with_two_agents(SETUP);
    let request = request(&computer, json!([["sh", "echo 2 > b"]]));
    start(&computer, &request).iter().for_each(finishes);
    assert_has(&computer.complaint(&["compare", "end", "first", "--discard"]), "--yes");
    computer.output(&["compare", "end", "first", "--discard", "--yes"]);
    assert_eq!((sessions(&computer).len(), &*branches_and_worktrees(&computer)), (0, NOTHING_LEFT));

    let both = start(&computer, &request);
    computer.output(&["compare", "end", "first"]);
    assert_eq!(both.map(|session| session.state()["comparison"].is_null()), [true, true]);
    assert_has(&computer.api().refusal(404, "GET", "/v1/comparisons/first", &Value::Null), "compare list");
}
