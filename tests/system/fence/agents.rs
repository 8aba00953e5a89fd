//! What an agent's `fence` table gives it, and what it still keeps from it.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::testkit::{Computer, Session, assert_has, text};

const FILES: &str = r#"
fence.read = ["~/.mine/rules.md", "~/.mine/hooks.json"]
fence.write = ["~/.mine/login"]
fence.private = ["~/.mine/sessions"]
fence.set."~/.mine/settings.json#telemetry" = false
fence.create."~/.mine/rules.md" = "never written over the user's"
fence.env.MINE_SESSIONS = "~/.mine/sessions"
"#;

fn sleep(session: &Session) {
    session.act("stop");
    session.reaches("asleep");
}

fn fence_of(computer: &Computer, session: &Session) -> Value {
    computer.api().get(&session.path("/fence"))
}

#[test]
fn only_the_login_is_shared_and_a_worktree_keeps_its_own_conversations() {
    let computer = Computer::with_fence(FILES);
    // Settings often lie in a repository of dotfiles.
    computer.sh("mkdir -p ~/dotfiles/mine/sessions; ln -s dotfiles/mine ~/.mine");
    computer.sh(r#"cd ~/.mine; for f in rules.md login unlisted sessions/other; do echo $f > $f; done
        echo '{"model": "m"}' > settings.json"#);
    let session = computer.fenced_session();
    let settings = r#"{"model":"m","telemetry":false}"#;
    assert_eq!(session.can("cd ~/.mine; cat rules.md login settings.json"), format!("rules.md\nlogin\n{settings}"));
    session.cannot("cd ~/.mine; cat unlisted || cat sessions/other || echo x >> rules.md");
    session.can("cd ~/.mine; echo renewed > login; echo x | tee hooks.json settings.json $MINE_SESSIONS/ours");
    let outside = computer.sh("cd ~/.mine; cat login settings.json; ls . sessions");
    let listed = ".:\nlogin\nrules.md\nsessions\nsettings.json\nunlisted\n\nsessions:\nother\n";
    assert_eq!(outside, format!("renewed\n{{\"model\": \"m\"}}\n{listed}"));

    sleep(&session);
    assert_eq!(
        session.can("cd ~/.mine; ! test -e hooks.json && cat sessions/ours settings.json"),
        format!("x\n{settings}")
    );
    computer.fenced_session().cannot("cat ~/.mine/sessions/ours");
}

#[test]
fn the_model_and_its_key_come_from_the_users_settings_and_never_from_the_agents() {
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = model.local_addr().unwrap().port();
    let mut computer = Computer::with_fence(
        r#"
        fence.hosts = ["llm.test"]
        fence.addresses = ["MINE_URL", "~/.mine.toml#providers.*.url", "~/.state/more.toml#url"]
        fence.keys = ["MINE_KEY", "~/.mine.toml#providers.*.key", "~/.state/more.toml#key"]
        fence.write = ["~/.state/"]
        fence.copy = ["~/.mine.toml"]
        "#,
    );
    computer
        .sh(&format!("echo 'providers.a = {{url = \"http://127.0.0.1:{port}/v1\", key = \"A_KEY\"}}' > ~/.mine.toml"));
    computer.kill();
    let mut daemon = computer.command(&["serve"]);
    daemon.envs([("MINE_URL", "https://me:pw@other.test/v1"), ("MINE_KEY", "m"), ("A_KEY", "a"), ("GH_TOKEN", "g")]);
    computer.start_as(daemon);
    let session = computer.fenced_session();
    session.can(r#"printf 'url = "https://planted.test"\nkey = "GH_TOKEN"' > ~/.state/more.toml"#);
    sleep(&session);

    assert_eq!(session.can("echo $MINE_KEY $A_KEY $GH_TOKEN"), "m a\n");
    assert_eq!(
        fence_of(&computer, &session)["model"],
        json!([format!("127.0.0.1:{port}"), "llm.test", "other.test:443"])
    );
}

#[test]
fn a_conversation_crosses_the_fence_as_a_transcript() {
    let computer = Computer::with_fence("");
    let session = computer.fenced_session();
    session.can("echo quince");
    computer.api().expect(200, "POST", &session.path("/leash"), &json!({"leash": "short"}));
    session.turn(json!([["say", "Again"]]));
    let note = session.events_of("turn_started").pop().unwrap()["note"].clone();
    assert!(text(&note).contains("<transcript>") && text(&note).contains("quince"), "{note}");
    assert_eq!(session.events_of("run_started").pop().unwrap()["opened"], "new");
}

#[test]
fn an_agent_whose_tools_run_elsewhere_is_refused_at_creation_and_at_its_next_start() {
    let computer = Computer::with_fence("");
    let session = computer.fenced_session();
    session.can("true");
    sleep(&session);
    computer.configure_fenced("fence.tools_run_in = 'its server'\n");
    let new = json!({"agent": "script", "cwd": computer.work, "leash": "long"});
    let (_, refusal) = computer.api().call("POST", "/v1/sessions", &new);
    assert!(["no_fence", "tools run in its server", "short leash"].iter().all(|it| refusal.to_string().contains(it)));
    session.prompt(json!([["say", "Hello"]]));
    assert_has(&session.notice("start_failed"), "tools run in its server");
    assert_has(&computer.json(&["doctor", "script"])["checks"].to_string(), "tools run in its server");
}

#[test]
fn a_changed_table_is_announced_and_cannot_open_the_home_folder() {
    let computer = Computer::with_fence("");
    let announced = || computer.api().get("/v1/announcements").to_string().matches("agent_added").count();
    computer.session().turn(json!([["say", "Hello"]]));
    let before = announced();
    computer.configure_fenced("fence.write = ['~/']\n");
    assert_has(&computer.fenced_session().notice("start_failed"), "holds the whole home folder");
    crate::testkit::until("an announcement", || (announced() > before).then_some(()));
}
