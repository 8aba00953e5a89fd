//! A secret reaches its agent, and nobody else.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::testkit::*;

const SECRET: &str = "sk-7f3a9c1e5b8d-한글";
const SETTINGS: &str = "env = { API_KEY = { secret = 'my-key' } }";

fn set(computer: &Computer, typed: &str) -> bool {
    finish(computer.spawn(&["secret", "set", "my-key"], typed)).succeeded
}

#[test]
fn a_secret_is_masked_wherever_the_agent_is_quoted() {
    let computer = Computer::with_agent("--start crash", SETTINGS);
    assert!(set(&computer, &format!("\u{feff}{SECRET}\r\n")));
    let session = computer.session();
    assert_has(&session.notice("start_failed"), "(key [secret])");
    assert_eq!(computer.journal()[0]["env"]["API_KEY"], SECRET);

    let trace = computer.output(&["trace", &session.id]);
    assert_has(&trace, "\"method\":\"initialize\"");
    for shown in
        [trace, computer.run(&["doctor", "script"]).stdout, computer.run(&["doctor", "script", "--json"]).stdout]
    {
        assert_has(&shown, "(key [secret])");
        assert!(!shown.contains(SECRET), "{shown}");
    }
    assert!(!computer.log().contains(SECRET));
}

#[test]
fn a_secret_that_the_agent_prints_stays_out_of_the_log() {
    let computer = Computer::with_agent("", SETTINGS);
    set(&computer, "sk-7f3a9c1e5b8d");
    let session = computer.session();
    session.turn(json!([["say", "API_KEY=sk-7f3a9c1e5b8d"]]));
    assert_eq!(session.said(), "API_KEY=[secret]");
}

#[test]
fn a_secret_that_comes_in_chunks_is_masked_in_every_stream() {
    let computer = Computer::with_agent("--script steps", SETTINGS);
    set(&computer, SECRET);
    let letters: Vec<_> = SECRET.chars().collect();
    let pieces: Vec<_> = letters.chunks(4).map(String::from_iter).collect();
    let thought = |text| json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": text}});
    let mut steps: Vec<_> = pieces.iter().map(|piece| json!(["update", thought(piece)])).collect();
    steps.push(json!(["update", {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "env"}]));
    for piece in &pieces {
        steps.extend([
            json!(["say", piece]),
            json!(["update", printed("t", piece)]),
            json!(["update", {"sessionUpdate": "usage_update", "used": 1, "size": 2}]),
            json!(["sh", format!("printf %s '{piece}'")]),
            json!(["sleep", 0.02]),
        ]);
    }
    // From a file, since a prompt that spelled out the pieces would be in the log.
    std::fs::write(computer.work.join("steps"), json!(steps).to_string()).unwrap();
    let session = computer.session();
    session.ended(&session.post(json!({"text": "Go"})));

    let transcript = computer.api().get(&session.path("/transcript"));
    let shown = |pointer| transcript["events"].as_array().unwrap().iter().filter_map(move |it| it.pointer(pointer));
    assert_eq!(Vec::from_iter(shown("/update/content/text")), ["[secret]", "[secret]"]);
    assert_eq!(Vec::from_iter(shown("/update/_meta/terminal_output_delta/data")), ["[secret]"]);
    let trace = computer.output(&["trace", &session.id]);
    assert_has(&trace, "agent_thought_chunk");
    for record in [trace, json!(session.events()).to_string(), computer.output(&["export", &session.id])] {
        assert!(["sk-7", "d-한글"].iter().all(|piece| !record.contains(piece)), "{record}");
    }
}

const LONG_SECRET: &str = "made-up-Zq81hhx0PLm3aaVw77abcdef";

/// The updates that are logged when an agent with this secret sends `updates`, and the trace of that.
fn logged(secret: &str, updates: impl IntoIterator<Item = Value>) -> (Vec<Value>, String) {
    let computer = Computer::with_agent("--script steps", SETTINGS);
    set(&computer, secret);
    let steps = Value::from_iter(updates.into_iter().map(|update| json!(["update", update])));
    std::fs::write(computer.work.join("steps"), steps.to_string()).unwrap();
    let session = computer.session();
    session.ended(&session.post(json!({"text": "Go"})));
    let updates = session.events().iter().filter_map(|event| event.get("update").cloned()).collect();
    (updates, computer.output(&["trace", &session.id]))
}

fn message(id: &str, text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "messageId": id, "content": {"type": "text", "text": text}})
}

fn text_of(id: &str, updates: &[Value]) -> String {
    updates.iter().filter(|it| it["messageId"] == id).map(|it| text(&it["content"]["text"])).collect()
}

#[test]
fn more_than_half_of_a_secret_is_masked_wherever_it_stops() {
    let growing = (4..=32).step_by(4).map(|length| {
        let content = json!([{"type": "content", "content": {"type": "text", "text": &LONG_SECRET[..length]}}]);
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "content": content})
    });
    let clipped = format!("echo {}…", &LONG_SECRET[..31]);
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": clipped});
    let speech = [message("cut", &LONG_SECRET[..20]), message("cut", &LONG_SECRET[20..]), message("clipped", &clipped)];
    let (updates, _) = logged(LONG_SECRET, [call].into_iter().chain(growing).chain(speech));
    let all = json!(updates).to_string();
    assert!(!all.contains(&LONG_SECRET[..17]), "{all}");
    assert_has(&all, r#""title":"echo [secret]…""#);
    assert_eq!(["cut", "clipped"].map(|id| text_of(id, &updates)), ["[secret]", "echo [secret]…"]);
}

#[test]
fn more_than_half_of_a_secret_is_masked_though_its_start_is_cut_off() {
    let cut = format!("…{}, 글{} and {}.", &LONG_SECRET[1..], &LONG_SECRET[15..], &LONG_SECRET[28..]);
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "tail", "rawOutput": cut});
    let (updates, _) = logged(LONG_SECRET, [call, message("quoted", &cut)]);
    let masked = format!("…[secret], 글[secret] and {}.", &LONG_SECRET[28..]);
    assert_eq!(updates.iter().find_map(|update| update["rawOutput"].as_str()), Some(masked.as_str()));
    assert_eq!(text_of("quoted", &updates), masked);
}

#[test]
fn messages_that_are_streamed_in_turns_are_each_masked() {
    let in_turns = (0..32).step_by(4).flat_map(|at| [message("a", &LONG_SECRET[at..at + 4]), message("b", "hm")]);
    let (updates, trace) = logged(LONG_SECRET, in_turns);
    assert_eq!(["a", "b"].map(|id| text_of(id, &updates)), ["made-up-Zq81hhx0[secret]".to_owned(), "hm".repeat(8)]);
    assert!(trace.contains("messageId") && !trace.contains("aaVw"), "{trace}");
}

#[test]
fn a_secret_that_runs_on_from_one_message_into_the_next_is_masked() {
    let one_each = (0..32).step_by(4).map(|at| message(&at.to_string(), &LONG_SECRET[at..at + 4]));
    let (updates, trace) = logged(LONG_SECRET, one_each);
    let said = String::from_iter(updates.iter().filter_map(|it| it["content"]["text"].as_str()));
    assert_eq!(said, "made-up-Zq81hhx0[secret]");
    assert!(trace.contains("messageId") && !trace.contains("aaVw"), "{trace}");
}

#[test]
fn a_key_of_several_lines_is_masked_however_its_lines_are_ended() {
    let lines =
        ["-----BEGIN MADE-UP KEY-----", "Zq81hhx0PLm3aaVw77Jd", "b4Nn0sTTy6cRe2GuX9ik", "-----END MADE-UP KEY-----"];
    for stored_with in ["\n", "\\n"] {
        let shown = [message("terminal", &lines.join("\r\n")), message("numbered", &lines.join("\n7\t"))];
        let (updates, _) = logged(&lines.join(stored_with), shown);
        let masked = [lines[0], "[secret]", "[secret]", lines[3]];
        assert_eq!(
            ["terminal", "numbered"].map(|id| text_of(id, &updates)),
            [masked.join("\r\n"), masked.join("\n7\t")]
        );
    }
}

#[test]
fn a_secret_that_is_a_json_number_is_masked_with_the_rest() {
    let input = json!({"pin": 123456789012345_u64, "line": "PIN=123456789012345", "other": 12});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Unlock", "rawInput": input});
    let (updates, _) = logged("123456789012345", [call]);
    let logged = updates.iter().find_map(|update| update.get("rawInput"));
    assert_eq!(logged, Some(&json!({"pin": "[secret]", "line": "PIN=[secret]", "other": 12})));
}

#[test]
fn text_that_only_begins_like_a_secret_is_kept_and_stays_in_its_place() {
    let computer = Computer::with_agent("", SETTINGS);
    set(&computer, SECRET);
    let session = computer.session();
    let turn =
        session.prompt(json!([["say", "I ask"], ["ask", shell("make")], ["say", " tasks"], ["late", " and tests"]]));
    let approval = computer.next_approval();
    assert_eq!(session.said(), "I ask");
    computer.answer(&approval, "allow");
    session.ended(&turn);
    let in_turn: Vec<_> = session.events().into_iter().take_while(|event| event["type"] != "turn_ended").collect();
    assert_eq!(said(&in_turn), "I ask[allow_once] tasks");
    session.says("I ask[allow_once] tasks and tests");
}

#[test]
fn secrets_are_listed_by_name_and_removed() {
    let computer = Computer::with_agent("", SETTINGS);
    assert_eq!([set(&computer, "\n"), set(&computer, SECRET)], [false, true]);
    assert_eq!(computer.json(&["secret", "list"]), json!({"my-key": "file"}));
    assert_eq!(computer.home.join("secrets.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    computer.output(&["secret", "remove", "my-key"]);
    assert_has(&computer.session().notice("start_failed"), "`longleash secret set my-key`");
}

#[test]
fn a_key_given_to_agent_add_is_neither_saved_nor_quoted() {
    let (computer, key) = (Computer::new(), "sk-ant-api03-Zq8vT2mK9xW4nB7cY1pL6dR3");
    for (flag, value) in [
        ("--env", format!("K={key}")),
        ("--secret", format!("K={key}")),
        ("--env", key.into()),
        ("--env", format!("AUTH=Bearer {key}")),
        ("--env", "API_KEY=9f2c4e7a1b8d3f60a5c9e2d7b4f18a36".into()),
    ] {
        assert!(!computer.complaint(&["agent", "add", "mine", flag, &value, "--", "mine"]).contains(key));
    }
    assert!(!std::fs::read_to_string(computer.home.join("config.toml")).unwrap().contains("mine"));
}
