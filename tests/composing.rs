//! What goes into a prompt, and changing it while it waits.

use serde_json::{Value, json};

use crate::testkit::*;

fn upload(computer: &Computer, session: &Session, name: &str, bytes: &[u8]) -> (u16, Value) {
    let response = computer.api().send("POST", &session.path(&format!("/attachments?name={name}")), bytes);
    (response.status().as_u16(), serde_json::from_reader(response.into_body().into_reader()).unwrap())
}

fn prompted(computer: &Computer) -> Vec<String> {
    computer.received("session/prompt").iter().map(|it| text(&it["prompt"][0]["text"]).to_owned()).collect()
}

#[test]
fn queued_prompts_run_as_edited_and_ordered_also_after_a_restart() {
    for restarts in [false, true] {
        let mut computer = Computer::with_agent("", "");
        let id = {
            let (session, api) = (computer.session(), computer.api());
            let running = session.prompt(json!([["say", "on"], ["sleep", 100]]));
            session.says("on");
            ["a", "b", "c", "d"].into_iter().for_each(|id| _ = session.post(json!({"id": id, "text": id})));
            api.expect(204, "POST", &session.path("/queue"), &json!({"order": ["c", "gone", "a"]}));
            api.expect(204, "POST", &session.path("/queue"), &json!({"order": ["d"]}));
            api.expect(204, "PATCH", &session.path("/prompts/a"), &json!({"text": "고침"}));
            api.expect(204, "DELETE", &session.path("/prompts/c"), &Value::Null);
            api.expect(422, "PATCH", &session.path("/prompts/b"), &json!({"text": " "}));
            api.expect(409, "DELETE", &session.path(&format!("/prompts/{running}")), &Value::Null);
            session.post(json!({"id": "c", "text": "a retry brings nothing back"}));
            assert_eq!(session.queue().iter().map(|(id, _)| id).collect::<Vec<_>>(), ["d", "a", "b"]);
            session.act("cancel");
            session.id
        };
        if restarts {
            computer.kill();
            computer.start(&[]);
        }
        computer.open(&id).act("continue");
        computer.open(&id).ended("b");
        assert_eq!(prompted(&computer)[1..], ["d", "고침", "b"]);
    }
}

#[test]
fn a_prompt_whose_agent_is_still_starting_can_be_removed() {
    let computer = Computer::with_agent("--start hang", "");
    let session = computer.session();
    let prompt = session.post(json!({"text": "oops"}));
    computer.api().expect(204, "DELETE", &session.path(&format!("/prompts/{prompt}")), &Value::Null);
    session.act("stop");
    session.reaches("asleep");
    assert_eq!(session.state()["title"], Value::Null);
    assert_eq!((session.queue().len(), session.events_of("turn_started").len()), (0, 0));
}

#[test]
fn an_edit_leaves_a_steer_behind_the_prompt_that_it_is_about() {
    let computer = Computer::with_agent("", "[limits]\nlive_agents = 1");
    let busy = computer.session();
    busy.prompt(json!([["say", "on"], ["sleep", 100]]));
    busy.says("on");
    let session = computer.session();
    session.post(json!({"id": "first", "text": "first"}));
    session.post(json!({"id": "steer", "text": "steer", "steer": true}));
    computer.api().expect(204, "PATCH", &session.path("/prompts/steer"), &json!({"text": "edited"}));
    computer.api().expect(204, "POST", &session.path("/queue"), &json!({"order": ["first"]}));
    busy.act("stop");
    session.ended("steer");
    assert_eq!(prompted(&computer)[1..], ["first", "edited"]);
}

#[test]
fn a_removed_steer_cancels_nothing() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("build"));
    let call = |kind, status| json!(["update", {"sessionUpdate": kind, "toolCallId": "t", "status": status}]);
    let (begin, finish) = (call("tool_call", "in_progress"), call("tool_call_update", "completed"));
    let turn = session.prompt(json!([begin, ["say", "on"], ["until", gate], finish]));
    session.says("on");
    session.post(json!({"id": "oops", "text": "oops", "steer": true}));
    computer.api().expect(204, "DELETE", &session.path("/prompts/oops"), &Value::Null);
    open_gate(&gate);
    assert_eq!(session.ended(&turn), "end_turn");
}

#[test]
fn removing_a_prompt_that_has_already_cut_the_turn_holds_the_queue() {
    for delivery in ["steer", "interrupt"] {
        let computer = Computer::with_agent("--ignore-cancel", "[limits]\ncancel_seconds = 600");
        let (session, gate) = (computer.session(), computer.gate("work"));
        let turn = session.prompt(json!([["say", "on"], ["until", gate]]));
        session.says("on");
        session.post(json!({"id": "commit", "text": "commit it"}));
        session.post(json!({"id": "oops", "text": "oops", delivery: true}));
        computer.api().expect(204, "DELETE", &session.path("/prompts/oops"), &Value::Null);
        open_gate(&gate);
        assert_eq!(session.ended(&turn), "cancelled");
        assert_eq!(session.queue(), [("commit".to_owned(), true)], "{delivery}");
    }
}

#[test]
fn an_attachment_goes_in_the_form_that_the_agent_advertises() {
    for (caps, forms) in [("", ["resource_link"; 3]), ("--caps image,embedded", ["image", "resource", "resource_link"])]
    {
        let computer = Computer::with_agent(caps, "");
        let session = computer.session();
        let files = [
            ("a.jpg", &b"\x89PNG"[..]),
            ("%EB%A9%94%EB%AA%A8%201.txt", "\u{feff}안녕".as_bytes()),
            ("a.pdf", b"\0\xff"),
        ];
        let ids = files.map(|(name, bytes)| upload(&computer, &session, name, bytes).1["id"].clone());
        for attached in [&ids[..1], &ids[1..], &ids] {
            session.ended(&session.post(json!({"text": "", "attachments": attached})));
        }

        let prompts = computer.received("session/prompt");
        assert!(caps.is_empty() || text(&prompts[2]["prompt"][1]["text"]).ends_with("메모 1.txt\n안녕"));
        let blocks: Vec<_> = prompts[..2].iter().flat_map(|it| it["prompt"].as_array().unwrap()).collect();
        assert_eq!(blocks.iter().map(|block| text(&block["type"])).collect::<Vec<_>>(), forms);
        assert!(
            caps.is_empty()
                || blocks[0]["data"] == "iVBORw=="
                    && blocks[0]["mimeType"] == "image/png"
                    && blocks[1]["resource"]["text"] == "안녕"
        );
        let path = std::path::Path::new(text(&blocks[2]["uri"]).strip_prefix("file://").unwrap());
        assert_eq!(std::fs::read(path).unwrap(), b"\0\xff");
        assert_eq!(session.events_of("turn_started")[2]["attachments"][1]["name"], "메모 1.txt");
        computer.api().expect(204, "DELETE", &session.path(""), &Value::Null);
        assert!(!path.exists());
    }
}

#[test]
fn an_attachment_has_a_limit_a_plain_name_and_one_session() {
    let computer = Computer::with_agent("", "");
    let (session, other) = (computer.session(), computer.session());
    let (status, largest) = upload(&computer, &session, "a.html", &vec![b'x'; 20 << 20]);
    assert_eq!([status, upload(&computer, &session, "b", &vec![0; (20 << 20) + 1]).0], [201, 413]);
    assert_eq!(["..", "..%2Fa", "a%0Ab"].map(|name| upload(&computer, &session, name, b"x").0), [422; 3]);
    let served = computer.api().send("GET", &session.path(&format!("/attachments/{}", text(&largest["id"]))), b"");
    assert_eq!(served.headers()["content-type"], "application/octet-stream");
    for id in [largest["id"].clone(), json!(format!("../{}/{}", session.id, text(&largest["id"])))] {
        computer.api().refusal(422, "POST", &other.path("/prompts"), &json!({"text": "a", "attachments": [id]}));
    }
}

#[test]
fn file_names_commands_and_usage_are_offered() {
    let computer = Computer::with_repository(
        "mkdir -p src out; echo out > .gitignore; touch src/Main.rs src/domain.rs out/main.o 회의록.md",
    );
    let session = computer.session();
    let files = |typed: &str| computer.api().get(&session.path(&format!("/files?q={typed}")))["files"].clone();
    assert_eq!(
        [files("main"), files("%ED%9A%8C%EC%9D%98")],
        [json!(["src/Main.rs", "src/domain.rs"]), json!(["회의록.md"])]
    );
    computer.sh("rm -rf .git");
    assert_eq!(files("omo"), json!(["out/main.o"]));

    let commands = json!([{"name": "review", "description": "Look", "input": {"hint": "PR"}}, {"name": 5}]);
    let usage = |used: u32, cost: Value| json!(["update", {"sessionUpdate": "usage_update", "used": used, "size": 9, "cost": cost}]);
    let cost = json!({"amount": 0.5, "currency": "USD"});
    session.turn(json!([["update", {"sessionUpdate": "available_commands_update", "availableCommands": commands}], usage(1, cost.clone()), usage(2, Value::Null)]));
    assert_eq!(
        computer.api().get(&session.path("/commands"))["commands"],
        json!([{"name": "review", "description": "Look", "hint": "PR"}])
    );
    assert_eq!(session.state()["usage"], json!({"used": 2, "size": 9, "cost": cost}));
}
