//! `kill -9` of the daemon at seeded moments, while prompts, answers and viewers come and go.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::testkit::*;

const KILLS: usize = 200;

/// One session, and all that the daemon has told its user.
#[derive(Default)]
struct User {
    session: String,
    /// Those with a lower number were acknowledged. This one may have arrived, and is sent again.
    next_prompt: usize,
    decisions: Vec<(Value, &'static str)>,
    shown: Vec<Value>,
}

/// None once the daemon is gone.
fn call(api: &Api, method: &str, path: &str, body: Value) -> Option<Value> {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let response = api.try_send(method, path, body.as_bytes()).ok()?;
    let status = response.status();
    let answer = response.into_body().read_to_string().ok()?;
    assert!(status.is_success(), "{method} {path} answered {answer}");
    Some(serde_json::from_str(&answer).unwrap_or_default())
}

impl User {
    fn prompt_id(&self, number: usize) -> String {
        format!("{}-{number}", self.session)
    }

    /// Gives whether there is work left.
    fn act(&mut self, api: &Api, has_more_to_say: bool) -> Option<bool> {
        let path = format!("/v1/sessions/{}", self.session);
        let state = call(api, "GET", &path, Value::Null)?;
        let queue = state["queue"].as_array().unwrap();
        assert!(queue.iter().all(|prompt| prompt["held"] == false), "the queue runs on by itself");
        if has_more_to_say && queue.len() < 2 {
            let id = self.prompt_id(self.next_prompt);
            let first = if self.next_prompt.is_multiple_of(50) { json!(["child"]) } else { json!(["say", ""]) };
            let steps = json!([first, ["count", 5, 0.001], ["ask", shell("make"), id]]);
            call(api, "POST", &format!("{path}/prompts"), json!({"id": id, "text": script(steps)}))?;
            self.next_prompt += 1;
        }
        let inbox = call(api, "GET", "/v1/approvals", Value::Null)?;
        for approval in inbox["approvals"].as_array().unwrap().iter().filter(|it| it["session"] == self.session) {
            let decision = ["allow", "deny"][self.decisions.len() % 2];
            call(api, "POST", &format!("/v1/approvals/{}", text(&approval["id"])), json!({"decision": decision}))?;
            self.decisions.push((approval["id"].clone(), decision));
        }
        thread::sleep(Duration::from_millis(5));
        Some(!queue.is_empty() || !matches!(text(&state["status"]), "idle" | "asleep"))
    }

    fn stay_until_the_kill(&mut self, api: &Api) {
        let after = self.shown.last().map_or(0.into(), |event| event["seq"].clone());
        let path = format!("/v1/stream?session={}&after={after}", self.session);
        let watch = || {
            let lines = BufReader::new(api.try_send("GET", &path, b"").ok()?.into_body().into_reader()).lines();
            let events =
                lines.map_while(Result::ok).filter_map(|it| serde_json::from_str(it.strip_prefix("data: ")?).ok());
            Some(Vec::<Value>::from_iter(events))
        };
        thread::scope(|scope| {
            let watching = scope.spawn(watch);
            while self.act(api, true).is_some() {}
            self.shown.extend(watching.join().unwrap().unwrap_or_default());
        });
    }

    fn assert_nothing_is_lost_or_doubled(&self, computer: &Computer) {
        let events = computer.open(&self.session).events();
        assert!(events.starts_with(&self.shown), "the log differs from what was shown");
        let by_id = |kind: &str, id: &str| {
            let mut found = HashMap::new();
            for event in events.iter().filter(|event| event["type"] == kind) {
                assert!(found.insert(text(&event[id]).to_owned(), event).is_none(), "doubled: {event}");
            }
            found
        };
        for found in ["prompt", "turn_started", "turn_ended"].map(|kind| by_id(kind, "promptId")) {
            (0..self.next_prompt).for_each(|number| assert!(found.contains_key(&self.prompt_id(number)), "{number}"));
        }
        let resolved = by_id("approval_resolved", "approvalId");
        assert_eq!(resolved.len(), by_id("approval_requested", "approvalId").len());
        self.decisions.iter().for_each(|(id, decision)| assert_eq!(resolved[text(id)]["decision"], *decision));

        let turns = events.split_inclusive(|event| event["type"] == "turn_ended");
        let mut ends = Vec::new();
        for turn in turns.filter(|turn| turn[turn.len() - 1]["type"] == "turn_ended") {
            let (end, is_allowed) = (&turn[turn.len() - 1], turn.iter().any(|event| event["decision"] == "allow"));
            let whole = format!("0 1 2 3 4 [{}]", if is_allowed { "allow_once" } else { "reject_once" });
            assert_eq!((text(&end["stopReason"]), said(turn)), ("end_turn", whole));
            ends.push(end);
        }

        let (mut turn, mut allowed) = (&Value::Null, Vec::new());
        for event in &events {
            turn = if event["type"] == "turn_started" { &event["promptId"] } else { turn };
            allowed.extend((event["decision"] == "allow").then_some(turn));
        }
        let mut heard = computer.journal();
        heard.retain(|it| it["result"]["outcome"].is_object() && text(&it["id"]).starts_with(&self.session));
        let asked = Vec::from_iter(ends.iter().map(|end| &end["promptId"]));
        assert_eq!(Vec::from_iter(heard.iter().map(|answer| &answer["id"])), asked, "each answer is heard once");
        heard.retain(|it| it["result"]["outcome"]["optionId"] == "o3");
        assert_eq!(Vec::from_iter(heard.iter().map(|answer| &answer["id"])), allowed);
    }
}

#[test]
fn two_hundred_kills_cut_no_turn_and_lose_or_double_nothing() {
    let mut computer = Computer::with_agent("--caps resume", "");
    let mut users = [(); 2].map(|()| User { session: computer.session().id, ..User::default() });
    users.iter().for_each(|user| computer.open(&user.session).reaches("idle"));
    let mut moments = fastrand::Rng::with_seed(1);
    let mut pause = |most: u64| thread::sleep(Duration::from_micros(moments.u64(..most * 1000)));
    for _ in 0..KILLS / 5 {
        for round in 0..4 {
            let api = computer.api();
            thread::scope(|scope| {
                users.iter_mut().for_each(|user| drop(scope.spawn(|| user.stay_until_the_kill(&api))));
                pause(500);
                computer.kill();
            });
            // Every fifth kill hits the start, which is when the hosts are attached to.
            if round == 0 {
                let mut starting = computer.spawn(&["serve"], "");
                pause(120);
                starting.kill().unwrap();
                starting.wait().unwrap();
            }
            computer.start(&[]);
        }
    }

    for user in &mut users {
        until("the last turn", || (user.act(&computer.api(), false) == Some(false)).then_some(()));
        user.assert_nothing_is_lost_or_doubled(&computer);
    }
    let mut sent = Vec::from_iter(computer.received("session/prompt").iter().map(|it| it["prompt"].to_string()));
    sent.sort();
    assert_eq!(sent.windows(2).find(|pair| pair[0] == pair[1]), None, "an agent got a prompt twice");
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    assert_eq!(db.query_one("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");

    let total = |count: fn(&User) -> usize| users.iter().map(count).sum::<usize>();
    let counts = [total(|it| it.next_prompt), total(|it| it.decisions.len()), total(|it| it.shown.len())];
    println!("Prompts, decisions and shown events: {counts:?}.");
    assert!(counts.iter().all(|count| *count > 0));

    let processes = [computer.pids("started"), computer.hosts(), computer.pids("child")];
    assert!(processes[..2].iter().all(|pids| pids.len() == users.len() && pids.iter().all(is_alive)));
    computer.output(&["shutdown"]);
    assert_eq!(processes.concat().into_iter().find(is_alive), None, "an orphan");
}
