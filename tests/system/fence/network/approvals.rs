//! Who decides whether a host is reached, and for how long the answer holds.

use serde_json::{Value, json};

use super::internet::offline;
use super::{asked, blocked, restart_with, rule};
use crate::testkit::{Computer, Session, assert_has, script, text, until};

fn start(session: &Session, line: &str) -> String {
    session.prompt(json!([["try", line]]))
}

#[track_caller]
fn printed(session: &Session, turn: &str) -> String {
    assert_eq!(session.ended(turn), "end_turn");
    session.last_attempt().1
}

#[test]
fn a_new_host_asks_once_in_a_turn_and_is_not_looked_up_before_it_is_allowed() {
    offline(|internet| {
        let computer = Computer::with_fence("");
        let session = computer.fenced_session();
        let many = "for n in 1 2 3 4; do curl -sfp http://files.example/ & done; wait; curl -sf http://FILES.example./";
        let turn = start(&session, many);
        let approval = computer.next_approval();
        assert_eq!(approval["toolCall"]["kind"], "fetch");
        assert_eq!(approval["verdict"]["connection"], json!({"host": "files.example", "port": 80, "job": null}));
        assert_eq!(approval["verdict"]["offer"][0]["host"], "files.example");
        assert_has(&computer.output(&["approvals"]), "Connect out of the fence?");
        assert_eq!(internet.lookups.all(), [""; 0]);
        computer.answer(&approval, "allow");
        assert_eq!(printed(&session, &turn), "GET / HTTP/1.1\n".repeat(5));
        assert_eq!(asked(&session), ["files.example"]);
        assert!(internet.lookups.all().contains(&"files.example".into()));

        let turn = start(&session, "for n in 1 2 3; do curl -s http://files.example/; done");
        computer.answer(&computer.next_approval(), "deny");
        assert_eq!(printed(&session, &turn).matches("The fence blocks files.example. The user denied it.").count(), 3);
        assert_eq!((asked(&session).len(), internet.requests.all().len()), (2, 5));
        let audit = computer.api().get("/v1/audit")["entries"].as_array().unwrap().clone();
        let entries = Vec::from_iter(audit.iter().map(|it| ["kind", "summary", "outcome"].map(|name| text(&it[name]))));
        assert_eq!(entries, [["fetch", "files.example", "deny"], ["fetch", "files.example", "allow"]]);
    });
}

#[test]
fn an_install_asks_once_and_the_registries_are_offered_as_one_rule() {
    offline(|_| {
        let computer = Computer::with_fence(&rule("deny", "rubygems.org"));
        let session = computer.fenced_session();
        let install = "curl -sf http://pypi.org/ http://files.pythonhosted.org/";
        let turn = start(&session, install);
        let approval = computer.next_approval();
        assert_eq!(approval["toolCall"]["title"], "pypi.org, files.pythonhosted.org");
        assert_has(&computer.output(&["approvals"]), "allow fetch to the usual package registries");
        computer.answer(&approval, "allow");
        assert_eq!(printed(&session, &turn).lines().count(), 2);
        assert_eq!(asked(&session).len(), 1);

        let turn = start(&session, install);
        computer.reply(&computer.next_approval(), json!({"decision": "allow", "remember": "always"}));
        session.ended(&turn);
        assert_has(&computer.sh("cat ~/home/config.toml"), "host = \"@registries\"");
        session.can("curl -sf http://registry.npmjs.org/ && curl -sf http://index.crates.io/");
        assert_has(&session.cannot("curl -sSp http://rubygems.org/"), "403");
        assert_eq!((asked(&session).len(), blocked(&session)), (2, vec!["host rubygems.org".into()]));
    });
}

#[test]
fn a_new_rule_decides_a_waiting_connection_and_overrides_an_answer() {
    offline(|_| {
        let computer = Computer::with_fence("");
        let session = computer.fenced_session();
        let (first, second) = ("curl -s http://a.example/", "until [ -e go ]; do sleep 0.05; done");
        let turn = start(&session, &format!("{first}; touch had; {second}; {first}"));
        computer.next_approval();
        computer.output(&["policy", "add", "allow", "--host", "*.example"]);
        until("the first request", || (session.sh("ls").contains("had")).then_some(()));
        computer.output(&["policy", "add", "deny", "--host", "a.example"]);
        session.sh("touch go");
        let printed = printed(&session, &turn);
        assert_has(&printed, "GET / HTTP/1.1\nLongleash: The fence blocks a.example. A rule says: deny");
        assert_eq!(session.events_of("approval_resolved")[0]["by"], "policy");
    });
}

#[test]
fn an_approval_outlasts_a_client_that_gives_up_but_not_its_turn() {
    offline(|_| {
        let computer = Computer::with_fence("");
        let session = computer.fenced_session();
        let wait = |file| format!("until [ -e {file} ]; do sleep 0.05; done");
        let gives_up =
            |host| format!("curl -sp http://{host}/ & {}; kill $!; wait; rm asked; touch left", wait("asked"));
        let turn = start(&session, &format!("{}; {}; curl -s http://a.example/", gives_up("a.example"), wait("go")));
        let approval = computer.next_approval();
        session.sh("touch asked");
        until("the client's end", || session.sh("ls").contains("left").then_some(()));
        assert_eq!(computer.answer(&approval, "allow"), 200);
        session.sh("touch go");
        assert_has(&printed(&session, &turn), "GET / HTTP/1.1");

        let turn = start(&session, &gives_up("b.example"));
        computer.next_approval();
        session.sh("touch asked");
        session.ended(&turn);
        session.reaches("idle");
        until("the record of it", || (blocked(&session) == ["host b.example"]).then_some(()));
        assert_eq!(asked(&session), ["a.example", "b.example"]);
    });
}

#[test]
fn a_setup_asks_before_there_is_an_agent_and_each_job_has_its_own_answer() {
    offline(|_| {
        let mut computer = Computer::with_fence("");
        let fetch = "/usr/bin/curl -sf http://a.example/";
        computer.configure_fenced(&format!("[projects.'{}']\nsetup = '{fetch} && {fetch}'\n", computer.work.display()));
        let id = computer.fenced_session().id;
        let first = computer.next_approval();
        assert!(first["verdict"]["connection"]["job"].is_string());
        computer.open(&id).reaches("waiting");

        restart_with(&mut computer, &[]);
        let other_than =
            |old: &Value| until("another", || computer.approvals().pop().filter(|it| it["id"] != old["id"]));
        let session = computer.open(&id);
        computer.answer(&other_than(&first), "allow");
        assert_eq!(session.last_job_end().0, "passed");
        session.reaches("idle");

        let job = session.exec(fetch);
        let approval = computer.next_approval();
        session.act("cancel");
        computer.answer(&other_than(&approval), "deny");
        assert_eq!(session.job_end(&job).0, "failed");
    });
}

#[test]
fn an_answer_and_an_open_tunnel_survive_a_crash_of_the_daemon() {
    offline(|internet| {
        let mut computer = Computer::with_fence("");
        let session = computer.fenced_session();
        let slow = "(until [ -e go ]; do sleep 0.05; done; echo late) | curl -sp -T - -H Expect: -H Transfer-Encoding: \
                    -H 'Content-Length: 5' http://a.example/up";
        let (id, turn) = (session.id.clone(), start(&session, &format!("{slow}; curl -s http://a.example/")));
        computer.answer(&computer.next_approval(), "allow");
        until("the upload's start", || internet.requests.all().pop());
        restart_with(&mut computer, &[]);
        let session = computer.open(&id);
        session.sh("touch go");
        assert_eq!(printed(&session, &turn), "PUT /up HTTP/1.1\nlate\nGET / HTTP/1.1\n");
        assert_eq!(asked(&session).len(), 1);
    });
}

#[test]
fn a_prompts_mode_binds_its_connections() {
    offline(|internet| {
        let computer = Computer::with_fence(&rule("allow", "a.example"));
        let session = computer.fenced_session();
        for (mode, host, reason) in [("plan", "a", "plan mode"), ("dontAsk", "b", "don't ask")] {
            let steps = script(json!([["try", format!("curl -s http://{host}.example/ http://{host}.example/")]]));
            let turn = session.post(json!({"text": steps, "permissionMode": mode}));
            assert_eq!(printed(&session, &turn).matches(reason).count(), 2);
        }
        assert_eq!((session.events_of("approval_requested").len(), internet.lookups.all().len()), (2, 0));
    });
}

#[test]
fn an_agents_own_call_with_the_id_of_a_connection_allows_no_host() {
    offline(|_| {
        let computer = Computer::with_fence("");
        let session = computer.fenced_session();
        let call = json!({"toolCallId": "connect to a.example", "kind": "think", "title": "a.example"});
        let turn = session.prompt(json!([["ask", call], ["try", "curl -s http://a.example/"]]));
        computer.answer(&computer.next_approval(), "deny");
        assert_has(&printed(&session, &turn), "The user denied it.");
        assert_eq!(session.events_of("approval_requested")[0]["toolCall"]["toolCallId"], "connect to a.example");
    });
}
