//! Finding, naming, exporting and handing over conversations, and adding an agent.

use serde_json::{Value, json};

use crate::testkit::*;

/// A prompt that doesn't hold what its script says.
fn says(session: &Session, prompt: &str, chunks: &[&str]) {
    let escaped = |text: &str| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    let steps: Vec<_> =
        chunks.iter().map(|chunk| format!("[\"say\", \"{}\"], [\"sleep\", 0.05]", escaped(chunk))).collect();
    session.ended(&session.post(json!({"text": format!("{prompt}\nSCRIPT[{}]", steps.join(","))})));
}

#[test]
fn search_finds_short_korean_words_in_any_spelling_and_across_a_long_answer() {
    let computer = Computer::with_agent("", "");
    let (first, second) = (computer.session(), computer.session());
    says(&first, "Fix foo-bar \"100%\"", &["로그인오류를 고쳤습니다"]);
    says(&second, "Other", &[&format!("Alpha {} nee", "x".repeat(4000)), "dle \u{110b}\u{1169}\u{1105}\u{1172}"]);
    computer.api().expect(200, "PATCH", &first.path(""), &json!({"title": "Renamed", "archived": true}));

    let found = |words: &str| {
        let hits = computer.json(&["search", words])["hits"].clone();
        hits.as_array().unwrap().iter().map(|hit| if hit["session"] == first.id { 1 } else { 2 }).collect::<Vec<_>>()
    };
    assert_eq!(found("오류"), [2, 1]);
    assert_eq!(
        [found("ALPHA needle"), found("foo-bar \"100%"), found("renamed"), found("오류 고쳤")],
        [[2], [1], [1], [1]]
    );
    assert!(found("alpha 고쳤").is_empty() && found("sessionUpdate").is_empty());
    assert_has(&computer.output(&["search", "needle"]), "xxx needle 오류");
}

#[test]
fn a_name_stays_and_a_prompt_ends_the_archiving() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let listed =
        |query: &str| computer.api().get(&format!("/v1/sessions{query}"))["sessions"].as_array().unwrap().len();
    computer.api().refusal(422, "PATCH", &session.path(""), &json!({"title": "two\nlines"}));
    computer.api().expect(200, "PATCH", &session.path(""), &json!({"title": " 내 이름 ", "archived": true}));
    assert_eq!(["", "?archived=only", "?archived=all"].map(listed), [0, 1, 1]);
    session.turn(json!([["update", {"sessionUpdate": "session_info_update", "title": "The agent's"}]]));
    assert_eq!((&session.state()["title"], listed("")), (&json!("내 이름"), 1));
}

#[test]
fn a_conversation_is_exported_and_handed_over_with_its_transcript() {
    let mut computer = Computer::new();
    let next = format!("[agents.next]\ncommand = {}\n", json!(computer.program("next", &computer.wrapper(""))));
    computer.configure(&(computer.agent("script", "--caps resume") + &next));
    computer.start(&[]);
    let session = computer.session();
    says(&session, "# Fix <it>", &["It is ", "**fixed**.\n```\ncut"]);
    session.turn(
        json!([["update", {"sessionUpdate": "tool_call", "toolCallId": "t", "kind": "execute", "title": "echo `a`"}]]),
    );
    let exported = computer.output(&["export"]);
    assert!(exported.starts_with("# \\# Fix \\<it\\>\n"), "{exported}");
    for part in
        ["## User\n\n> # Fix <it>\n", "## Agent\n\nIt is **fixed**.\n```\ncut\n```\n", "- execute: `` echo `a` ``"]
    {
        assert_has(&exported, part);
    }

    let hand_over = |agent: &str| computer.api().call("POST", &session.path("/handover"), &json!({"agent": agent}));
    assert_eq!(["script", "demo", "none"].map(|agent| hand_over(agent).0), [422; 3]);
    assert_eq!(hand_over("next").1["agent"], "next");
    assert!(!is_alive(&computer.pids("started")[0]));
    session.turn(json!([["end", {"error": {"code": -32000, "message": "Sign in"}}]]));
    says(&session, "/tmp/log has more", &["a"]);
    says(&session, "More", &["b"]);
    let prompts = computer.received("session/prompt");
    assert_has(text(&prompts[2]["prompt"][0]["text"]), "It is **fixed**.");
    assert_eq!(prompts[2..].iter().map(|it| it["prompt"].as_array().unwrap().len()).collect::<Vec<_>>(), [2, 2, 1]);
    assert_eq!((computer.received("session/resume").len(), computer.received("session/new").len()), (0, 2));
}

#[test]
fn an_answer_stands_under_its_own_call_whether_or_not_the_agent_announced_that() {
    let steps = |path: &std::path::Path| {
        let call = |id: &str| json!({"toolCallId": id, "kind": "execute", "title": format!("./{id}")});
        let announce = |id: &str| {
            let mut update = call(id);
            update["sessionUpdate"] = "tool_call".into();
            json!(["update", update])
        };
        let ask = |id: &str| json!(["post", id, call(id)]);
        let all = [announce("wipe"), announce("build"), ask("wipe"), ask("build"), ask("deploy"), ask("late")];
        let rest = [announce("late"), ask("unheard"), json!(["say", "ready"])];
        std::fs::write(path, json!([&all[..], &rest[..]].concat()).to_string()).unwrap();
    };
    // From a file, so that the prompt doesn't hold the words that are searched for.
    let mut computer = Computer::new();
    steps(&computer.root.join("steps"));
    computer.configure(&computer.agent("script", &format!("--script {}/steps", computer.root.display())));
    computer.start(&[]);
    let session = computer.session();
    session.ended(&session.post(json!({"text": "Go"})));
    for (approval, decision) in computer.approvals().iter().zip(["deny", "allow", "deny", "deny"]) {
        assert_eq!(computer.answer(approval, decision), 200);
    }

    let exported = computer.output(&["export"]);
    let lines = exported.lines().filter(|line| line.trim().starts_with("- "));
    let lines: Vec<_> = lines.map(|line| line.split(" by ").next().unwrap()).collect();
    let expected = "- execute: `./wipe`\n  - Denied\n- execute: `./build`\n- execute: `./deploy`\n  - Denied\n\
        - execute: `./late`\n  - Denied\n- execute: `./unheard`\n  - Asked, and not answered";
    assert_eq!(lines.join("\n"), expected);
    for word in ["wipe", "deploy", "late"] {
        assert_eq!(computer.json(&["search", word])["hits"].as_array().unwrap().len(), 1, "{word}");
    }
}

#[test]
fn each_message_is_a_paragraph_of_the_export() {
    let computer = Computer::with_agent("", "");
    let chunks = [("a", "Fir"), ("a", "st."), ("b", "Second.")].map(|(id, text)| {
        json!(["update", {"sessionUpdate": "agent_message_chunk", "messageId": id, "content": {"type": "text", "text": text}}])
    });
    computer.session().turn(json!(chunks));
    assert_has(&computer.output(&["export"]), "## Agent\n\nFirst.\n\nSecond.\n");
}

#[test]
fn a_device_adds_an_agent_after_seeing_its_whole_command() {
    let computer = Computer::with_agent("", "");
    let program = computer.program("bin/gemini", &computer.wrapper(""));
    let add = |body: Value| computer.api().call("POST", "/v1/agents", &body);
    let whole =
        json!({"id": "g", "command": ["gemini", "--acp"], "program": program, "preset": "gemini", "mode": "default"});
    assert_eq!(add(json!({"id": "g", "line": "gemini", "dryRun": true})), (200, whole.clone()));
    assert_eq!(computer.api().get("/v1/announcements")["events"], json!([]));
    assert_eq!(add(json!({"id": "g", "line": "gemini"})), (201, whole));
    assert_eq!(computer.api().get("/v1/announcements")["events"][0]["agent"], "g");
    assert_eq!(add(json!({"id": "g", "line": "other"})).0, 409);
    assert_eq!(["", "a 'b", "KEY=1 a", "./a"].map(|line| add(json!({"id": "h", "line": line})).0), [422; 4]);
}
