//! Forking a session: the files and the conversation of an earlier turn.

use serde_json::{Value, json};

use crate::testkit::*;

/// The flags of an agent that is known to fork at a message.
pub const EXACT: &str = "--caps resume,fork --name @agentclientprotocol/codex-acp --release 2.13.0";
/// Lists every path with its mode, and every file's checksum or link.
const LISTING: &str = "find . -name .git -prune -o ! -name . -print | sort | while read -r path; do
    ls -ld \"$path\" | cut -c1-10; echo \"$path\"; readlink \"$path\" || [ -d \"$path\" ] || cksum < \"$path\"; done";

/// A turn whose answer is `word`, in a message of that id.
#[track_caller]
pub fn answer(session: &Session, word: &str) -> String {
    let chunk =
        json!({"sessionUpdate": "agent_message_chunk", "messageId": word, "content": {"type": "text", "text": word}});
    let turn = session.prompt(json!([["update", chunk]]));
    assert_eq!(session.ended(&turn), "end_turn");
    turn
}

/// Configures the agents `script` and `other`, which write to one journal.
pub fn two_agents(computer: &Computer, flags: &str) {
    let script = computer.agent("script", flags);
    computer.configure(&(script.replace("agents.script", "agents.other") + &script));
}

/// All the text of the latest prompt that an agent got.
pub fn last_told(computer: &Computer) -> String {
    let prompts = computer.received("session/prompt");
    prompts.last().unwrap()["prompt"].as_array().unwrap().iter().filter_map(|it| it["text"].as_str()).collect()
}

#[track_caller]
pub fn assert_told(computer: &Computer, kept: &[&str], left_out: &[&str]) {
    let told = last_told(computer);
    kept.iter().for_each(|word| assert_has(&told, word));
    left_out.iter().for_each(|word| assert!(!told.contains(word), "{word:?} is in {told}"));
}

#[track_caller]
fn fork<'a>(computer: &'a Computer, parent: &Session, body: Value) -> Session<'a> {
    computer.open(text(&computer.api().expect(201, "POST", &parent.path("/fork"), &body)["id"]))
}

#[track_caller]
fn sh_in(computer: &Computer, session: &Session, script: &str) -> String {
    computer.sh(&format!("cd {}\n{script}", session.state()["cwd"]))
}

#[test]
fn a_fork_has_every_file_and_mode_of_that_turn_on_the_commit_of_that_turn() {
    let mut computer = Computer::with_repository(
        "mkdir gone dir; for f in a gone/b dir/c d; do echo 1 > $f; done; git add .; git commit -qm one; echo mine > notes",
    );
    computer.restart_without_root();
    let parent = computer.session();
    let first = parent.change(
        "echo 2 > a; git commit -qam two; echo 3 > a; chmod 755 a; rm -r gone dir d; echo file > dir; mkdir d; echo in > d/e
         ln -s a link; mkdir -m 700 private; echo key > private/key; chmod 600 private/key; printf 'x\\r\\n' > crlf",
        &[],
    );
    let (files, status) = (computer.sh(LISTING), computer.sh("git log --format=%s; git status --short"));
    parent.change("echo later > a; rm notes; echo new > later; git add .; git commit -qm later", &[]);
    let own = format!("{LISTING}; git status --short --branch; git log");
    let untouched = computer.sh(&own);

    let fork = fork(&computer, &parent, json!({"turn": first}));
    assert_eq!(sh_in(&computer, &fork, LISTING), files);
    assert_eq!(sh_in(&computer, &fork, "git log --format=%s; git status --short"), status);
    assert_eq!(computer.sh(&own), untouched);
    let expected = json!({"session": parent.id, "turn": first, "memory": "briefing", "sharesFolder": false});
    assert_eq!(fork.state()["forkedFrom"], expected);
}

#[test]
fn a_fork_of_a_worktree_s_subfolder_belongs_to_the_project_and_outlives_its_parent() {
    let mut computer = Computer::with_repository("mkdir app; echo 1 > app/a; git add .; git commit -qm one");
    let parent = computer.session_apart("app");
    parent.change("echo 2 > a; git commit -qam two; echo 3 > a", &[]);
    let turn = answer(&parent, "APPLE");
    answer(&parent, "PEAR");
    let id = fork(&computer, &parent, json!({"turn": turn})).id;
    computer.api().expect(204, "DELETE", &parent.path("?worktree=discard"), &Value::Null);
    computer.open(&id).reaches("idle");
    computer.open(&id).act("stop");
    computer.open(&id).reaches("asleep");
    computer.kill();
    computer.start(&[]);

    let child = computer.open(&id);
    let state = child.state();
    assert_eq!(state["worktree"]["project"], json!(computer.work.join("app")));
    assert_eq!(state["cwd"], format!("{}/app", text(&state["worktree"]["path"])));
    assert_eq!(sh_in(&computer, &child, "cat a; git log -1 --format=%s"), "3\ntwo\n");
    let turn = answer(&child, "PLUM");
    assert_told(&computer, &["APPLE", &format!("working folder is now {}", state["cwd"])], &["PEAR"]);
    assert_eq!(child.events_of("notice"), [Value::Null; 0]);
    answer(&child, "QUINCE");
    assert_told(&computer, &[], &["APPLE", "working folder"]);

    let grandchild = fork(&computer, &child, json!({"turn": turn}));
    two_agents(&computer, "");
    computer.api().expect(200, "POST", &grandchild.path("/handover"), &json!({"agent": "other"}));
    answer(&grandchild, "FIG");
    assert_told(&computer, &["APPLE", "PLUM", text(&grandchild.state()["cwd"])], &["PEAR", "QUINCE"]);
}

#[test]
fn a_turn_from_before_the_first_commit_forks_onto_a_branch_with_none() {
    let computer = Computer::with_repository("");
    let parent = computer.session();
    let turn = parent.change("echo 1 > a", &[]);
    parent.change("echo 2 > a; git add a; git commit -qm later", &[]);
    let fork = fork(&computer, &parent, json!({"turn": turn}));
    assert_has(&sh_in(&computer, &fork, "cat a; git status --short --branch"), "1\n## No commits yet on longleash/");
    fork.change("echo 3 > a", &[]);
    assert_eq!(fork.listed("/changes", &["path"]), json!([["a"]]));
    computer.api().expect(204, "DELETE", &fork.path("?worktree=discard"), &Value::Null);
    assert_eq!(computer.sh("git worktree list").lines().count(), 1);
}

#[test]
fn outside_git_a_fork_shares_the_folder_and_says_so() {
    let computer = Computer::with_agent("", "");
    let parent = computer.session();
    let turn = answer(&parent, "APPLE");
    let printed = computer.output(&["fork", &parent.id]);
    assert_has(&printed, "It shares the folder");
    assert_has(&printed, "The agent is briefed");
    let made = computer.json(&["fork", &parent.id, "--turn", "1"]);
    assert_eq!((&made["cwd"], &made["forkedFrom"]["sharesFolder"]), (&json!(computer.work), &json!(true)));

    // In git, a turn with no checkpoint is not given the files of some other moment.
    computer.sh("git init -q");
    assert_has(&computer.api().refusal(409, "POST", &parent.path("/fork"), &json!({"turn": turn})), "no checkpoint");
    assert_eq!(fork(&computer, &parent, json!({"turn": turn, "worktree": false})).state()["worktree"], Value::Null);
}

#[test]
fn a_refused_or_failed_fork_leaves_nothing_behind() {
    let computer = Computer::with_repository("echo 1 > a; git add .; git commit -qm one");
    let parent = computer.session();
    let turn = parent.change("echo 2 > a", &[]);
    let undo = parent.undo_all(&turn);
    let running = parent.prompt(json!([["say", "busy"], ["sleep", 600]]));
    parent.says("donebusy");
    let refusal = |status, body: Value| computer.api().refusal(status, "POST", &parent.path("/fork"), &body);
    assert_has(&refusal(404, json!({"turn": "nope"})), "no turn");
    assert_has(&refusal(409, json!({"turn": running})), "still running");
    assert_has(&refusal(422, json!({"turn": undo})), "an undo");
    assert_has(&refusal(422, json!({"turn": turn, "agent": "nobody"})), "no agent");

    // The checkpoint has lost the file's content, which shows only once the worktree is there.
    let blob = computer.sh("echo 2 | git hash-object --stdin");
    computer.sh(&format!("rm -f {}/checkpoints/*/objects/{}/{}", computer.home.display(), &blob[..2], &blob[2..]));
    assert_has(&refusal(409, json!({"turn": turn})), "Can't make a worktree");
    assert_eq!(computer.sh("git branch; git worktree list").lines().count(), 2);
    assert_eq!(computer.home.join("worktrees").read_dir().unwrap().count(), 0);
    assert_eq!(computer.api().get("/v1/sessions")["sessions"].as_array().unwrap().len(), 1);
}

#[test]
fn an_agent_that_forks_exactly_gets_no_transcript_and_keeps_its_options() {
    let computer = Computer::with_repository("git commit -q --allow-empty -m one");
    two_agents(&computer, EXACT);
    let parent = computer.session();
    let turn = answer(&parent, "APPLE");
    computer.api().expect(202, "POST", &parent.path("/options"), &json!({"id": "mode", "value": "careful"}));
    until("the choice", || parent.events_of("option_chosen").pop());
    answer(&parent, "PEAR");

    let copy = fork(&computer, &parent, json!({"turn": turn}));
    copy.reaches("idle");
    let asked = computer.received("session/fork").pop().unwrap();
    assert_eq!(asked["sessionId"], parent.events_of("run_started")[0]["agentSession"]);
    assert_eq!(
        (&asked["cwd"], &asked["_meta"]["jetbrains"]["air"]["fork"]["messageId"]),
        (&copy.state()["cwd"], &json!("APPLE"))
    );
    assert_eq!(copy.state()["options"][0]["value"], "careful");
    copy.act("stop");
    copy.reaches("asleep");
    answer(&copy, "PLUM");
    assert_told(&computer, &["working folder is now"], &["APPLE", "PEAR"]);
    assert_eq!(copy.state()["forkedFrom"]["memory"], "exact");

    let other = fork(&computer, &parent, json!({"turn": turn, "agent": "other"}));
    answer(&other, "FIG");
    assert_told(&computer, &["APPLE"], &["PEAR"]);
    assert_eq!(
        (&other.state()["forkedFrom"]["memory"], &other.state()["options"][0]["value"]),
        (&json!("briefing"), &json!("auto"))
    );
    assert_eq!(computer.received("session/fork").len(), 1);
}

#[test]
fn a_fork_that_the_agent_refuses_falls_back_on_the_briefing() {
    let computer = Computer::with_agent(EXACT, "");
    let parent = computer.session();
    answer(&parent, "forgotten");
    assert_has(&computer.output(&["fork", &parent.id]), "couldn't copy its conversation");
    let fork = computer.open(text(&computer.api().get("/v1/sessions")["sessions"][0]["id"]));
    assert_eq!(fork.state()["forkedFrom"]["memory"], "briefing");
    answer(&fork, "PLUM");
    assert_told(&computer, &["forgotten"], &[]);
}

#[test]
fn a_turn_has_a_fork_point_only_where_a_copy_would_be_exact() {
    let computer = Computer::with_agent(EXACT, "");
    let older = EXACT.replace("2.13.0", "2.9.0");
    let agents = [("script", EXACT), ("older", &older), ("unknown", "--caps fork --name OpenCode --release 9.0.0")];
    computer.configure(&agents.map(|(id, flags)| computer.agent(id, flags)).concat());
    let said = json!(["update", {"sessionUpdate": "agent_message_chunk", "messageId": "m", "content": {"type": "text", "text": "x"}}]);
    let point = |session: &Session, steps: Value| {
        session.turn(steps);
        session.events_of("turn_ended").pop().unwrap()["forkPoint"]["message"].clone()
    };
    let session = computer.session();
    assert_eq!(point(&session, json!([said, ["say", "A remark of the adapter's"]])), "m");
    for last in [
        json!(["update", {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "Read", "status": "completed"}]),
        json!(["end", {"result": {"stopReason": "cancelled"}}]),
    ] {
        assert_eq!(point(&session, json!([said, last])), Value::Null);
    }
    assert_eq!(point(&session, json!([["say", "No id"]])), Value::Null);
    for agent in ["older", "unknown"] {
        assert_eq!(point(&computer.session_of(agent), json!([said])), Value::Null);
    }
}

#[test]
fn a_worktree_is_not_shared_as_the_fork_would_escape_its_projects_rules() {
    let computer = Computer::with_repository("echo 1 > a; git add .; git commit -qm one");
    let parent = computer.session();
    let in_worktree = fork(&computer, &parent, json!({"turn": answer(&parent, "one")}));
    let body = json!({"turn": answer(&in_worktree, "two"), "worktree": false});
    assert_has(&computer.api().refusal(422, "POST", &in_worktree.path("/fork"), &body), "can't be shared");
}
