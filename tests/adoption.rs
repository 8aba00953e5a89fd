//! Adopting a conversation that another program may have, and bringing in the turns that were made there.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::testkit::*;

const OWN: &str = "own-1";
const KEY: &str = "sk-Zq81hhx0PLm3aaVw77Qr";

/// The agent's own interface, as a user has started it. It ends when it is dropped.
struct Interface(Child);

impl Interface {
    fn start(computer: &Computer, name: &str, args: &[&str], cwd: &Path) -> Self {
        let program = computer.program(&format!("plain/{name}"), "#!/bin/sh\necho ready\nread line\n");
        let mut command = computer.command_of(&program, args);
        let mut child = command.current_dir(cwd).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        Self(child)
    }
}

impl Drop for Interface {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        self.0.wait().unwrap();
    }
}

/// An agent that has one conversation of its own, and whose interface is `program`.
fn with_saved_conversation(caps: &str, program: &str) -> Computer {
    let mut computer = Computer::new();
    let (saves, work) = (computer.root.join("saves"), computer.work.display());
    fs::create_dir(&saves).unwrap();
    let agent = computer.agent("script", &format!("--caps {caps} --own-cwd {work} --saves {}", saves.display()));
    computer.configure(&format!("{agent}resume = ['{program}', '--resume', '{{session}}']\nenv.API_KEY = '{KEY}'"));
    computer.start(&[]);
    talk(&computer, OWN, "marmalade", "Noted.");
    computer
}

fn append(file: &Path, lines: &[Value]) {
    let mut file = fs::OpenOptions::new().create(true).append(true).open(file).unwrap();
    lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
}

/// Makes a turn in the plain agent.
fn talk(computer: &Computer, conversation: &str, prompt: &str, answer: &str) {
    let chunk = |kind, text| json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": answer, "kind": "execute", "title": "ls", "status": "completed"});
    let turn = [chunk("user_message_chunk", prompt), call, chunk("agent_message_chunk", answer)];
    append(&computer.root.join("saves").join(conversation), &turn);
}

fn request(computer: &Computer, more: Value) -> (u16, Value) {
    let mut body = json!({"agent": "script", "cwd": computer.work, "adopt": OWN});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    computer.api().call("POST", "/v1/sessions", &body)
}

fn adopt<'a>(computer: &'a Computer, flags: &[&str]) -> Session<'a> {
    computer.open(text(&computer.json(&[&["adopt", "script", OWN], flags].concat())["id"]))
}

fn openness(computer: &Computer) -> Value {
    let listed = computer.json(&["adopt", "script"]);
    listed["sessions"].as_array().unwrap().iter().find(|it| it["id"] == OWN).unwrap()["openness"].clone()
}

fn say(session: &Session, prompt: &str) {
    assert_eq!(session.ended(&session.post(json!({"text": prompt}))), "end_turn");
}

fn prompts(session: &Session) -> Vec<String> {
    let is_prompt = |event: &Value| event["type"] == "earlier_prompt" || event["type"] == "turn_started";
    session.events().into_iter().filter(is_prompt).map(|event| text(&event["text"]).into()).collect()
}

#[test]
fn adopting_again_brings_in_only_the_turns_made_since() {
    let computer = with_saved_conversation("list,load,resume", "agent-again");
    let session = adopt(&computer, &[]);
    say(&session, "continue");
    say(&session, &format!("use {KEY}"));
    for trip in ["first", "second"] {
        computer.output(&["release", &session.id]);
        talk(&computer, OWN, "continue", &format!("The {trip} has {KEY}."));
        assert_has(&computer.output(&["adopt", "script", OWN]), "Brought in 1 turn.");
    }
    computer.output(&["release", &session.id]);
    let (status, again) = request(&computer, json!({}));
    assert_eq!((status, text(&again["id"])), (200, &*session.id));
    say(&session, "done");

    assert_eq!(prompts(&session), ["marmalade", "continue", &format!("use {KEY}"), "continue", "continue", "done"]);
    assert_eq!(session.said(), "Noted.okokThe first has [secret].The second has [secret].ok");
    assert_eq!(computer.api().get("/v1/audit")["entries"], json!([]));
    assert_eq!(request(&computer, json!({})).1["error"]["values"]["session"], session.id);
}

#[test]
fn a_prompt_to_a_released_session_waits_for_the_plain_agent_and_then_follows_its_turns() {
    let computer = with_saved_conversation("list,load,resume", "agent-held");
    let session = adopt(&computer, &[]);
    computer.output(&["release", &session.id]);
    let plain = Interface::start(&computer, "agent-held", &["--resume", OWN], &computer.root);
    talk(&computer, OWN, "quince", "Added.");
    let (runs, prompt) = (computer.pids("started").len(), session.post(json!({"text": "from the phone"})));
    assert_has(&session.notice("open_elsewhere"), &format!("`agent-held` (process {})", plain.0.id()));
    assert_eq!((session.queue().len(), session.queue()[0].1, computer.pids("started").len()), (1, true, runs));
    assert_eq!([&session.state()["status"], &session.state()["attention"]], [&json!("asleep"), &Value::Null]);

    drop(plain);
    session.act("continue");
    assert_eq!(session.ended(&prompt), "end_turn");
    assert_eq!(prompts(&session), ["marmalade", "quince", "from the phone"]);

    // An ordinary wake neither looks for a process nor reads the history.
    session.act("stop");
    session.reaches("asleep");
    let _other = Interface::start(&computer, "agent-held", &[], &computer.work);
    say(&session, "later");
    assert_eq!((computer.received("session/load").len(), computer.received("session/resume").len()), (2, 1));
}

#[test]
fn an_interface_in_the_folder_may_have_it_until_the_user_says_otherwise() {
    let computer = with_saved_conversation("list,load", "agent-maybe");
    let _far = Interface::start(&computer, "agent-maybe", &[], &computer.root);
    assert_eq!(openness(&computer), "closed");
    let near = Interface::start(&computer, "agent-maybe", &[], &computer.work);
    assert_eq!(openness(&computer), "may_be_open");
    let (status, refused) = request(&computer, json!({}));
    assert_eq!((status, &refused["error"]["code"]), (409, &json!("may_be_open")));
    assert_eq!(refused["error"]["values"], json!({"program": "agent-maybe", "pid": near.0.id().to_string()}));
    assert_has(&computer.complaint(&["adopt", "script", OWN]), "`--yes` says that it is closed");

    let session = adopt(&computer, &["--yes"]);
    computer.output(&["release", &session.id]);
    let prompt = session.post(json!({"text": "from the phone"}));
    assert_has(&session.notice("may_be_open"), "`longleash adopt script own-1 --yes`");
    assert_eq!(adopt(&computer, &["--yes"]).id, session.id);
    session.act("continue");
    assert_eq!(session.ended(&prompt), "end_turn");
}

#[test]
fn an_open_conversation_is_forked_by_its_agent_or_else_told_to_a_new_one() {
    for (caps, program, is_told) in [("list,load,fork", "agent-forks", false), ("list,load", "agent-tells", true)] {
        let computer = with_saved_conversation(caps, program);
        let _plain = Interface::start(&computer, program, &[&format!("--resume={OWN}")], &computer.root);
        let original = || fs::read_to_string(computer.root.join("saves").join(OWN)).unwrap();
        let before = original();
        assert_eq!(request(&computer, json!({"closed": true})).1["error"]["code"], "open_elsewhere");
        assert_has(&computer.complaint(&["adopt", "script", OWN, "--yes"]), "`--fork` goes on in a copy");

        // The prompt is sent before the agent has told the history.
        let fork = computer.open(text(&request(&computer, json!({"fork": true})).1["id"]));
        say(&fork, "quince");
        let sent = computer.received("session/prompt").remove(0);
        assert_eq!(sent["prompt"].to_string().contains("> marmalade"), is_told, "{sent}");
        assert_eq!((original(), openness(&computer)), (before, json!("open")));

        computer.output(&["release", &fork.id]);
        say(&fork, "damson");
        assert_eq!(prompts(&fork), ["marmalade", "quince", "damson"]);
        assert_eq!(fork.said(), "Noted.okok");
    }
}

#[test]
fn a_locked_conversation_is_open_and_codex_in_the_folder_is_no_sign() {
    let computer = with_saved_conversation("list,load", "codex");
    let locks = computer.root.join(".codex/thread-writer-locks");
    fs::create_dir_all(&locks).unwrap();
    let lock = fs::File::create(locks.join(format!("{OWN}.lock"))).unwrap();
    let _plain = Interface::start(&computer, "codex", &[], &computer.work);
    assert_eq!(openness(&computer), "closed");
    lock.lock().unwrap();
    assert_eq!(openness(&computer), "open");
}

#[test]
fn claude_with_no_adapter_lists_and_loads_and_its_record_says_what_is_open() {
    let (mut computer, id) = (Computer::new(), "301d3d17-c1a9-469d-b45b-be1fc901138d");
    computer.install_claude();
    computer.start(&[]);
    for folder in [".claude/projects/work", ".claude/sessions"] {
        fs::create_dir_all(computer.root.join(folder)).unwrap();
    }
    // That is more updates than the queue to the daemon holds.
    let record = |n: usize| {
        let (kind, content) = (["user", "assistant"][n % 2], json!([{"type": "text", "text": format!("number {n}")}]));
        json!({"uuid": format!("u{}", n + 1), "parentUuid": format!("u{n}"), "type": kind, "cwd": computer.work, "message": {"content": content}})
    };
    append(&computer.root.join(format!(".claude/projects/work/{id}.jsonl")), &Vec::from_iter((0..1200).map(record)));
    let plain = Interface::start(&computer, "claude", &[], &computer.work);
    let listed_with = |conversation: &str, started: i64| {
        let record = json!({"sessionId": conversation, "startedAt": started}).to_string();
        fs::write(computer.root.join(format!(".claude/sessions/{}.json", plain.0.id())), record).unwrap();
        computer.json(&["adopt", "claude"])["sessions"][0].clone()
    };
    let now = jiff::Timestamp::now().as_millisecond();
    assert_eq!(listed_with("another", now)["openness"], "closed");
    // That record is of an earlier process with the same id.
    assert_eq!(listed_with(id, 0)["openness"], "may_be_open");
    let listed = listed_with(id, now);
    assert_eq!([&listed["openness"], &listed["title"]], ["open", "number 0"]);

    assert_has(&computer.output(&["adopt", "claude", "301d", "--fork"]), "Brought in 600 turns. Its fork is");
    drop(plain);
    assert_has(&computer.output(&["adopt", "claude", "301d"]), "Brought in 600 turns. It is");
}

#[test]
fn what_cannot_be_adopted_is_refused() {
    let computer = with_saved_conversation("list,load,fork", "agent-refuses");
    for bad in [json!({"adopt": ""}), json!({"adopt": null, "fork": true}), json!({"fork": true, "worktree": true})] {
        assert_eq!(request(&computer, bad).0, 422);
    }
    let fork = computer.open(text(&request(&computer, json!({"adopt": "lost", "fork": true})).1["id"]));
    assert_has(&fork.notice("start_failed"), "can't copy that session");
    assert!(computer.received("session/new").is_empty());
}
