//! Commands that a person runs in a session's folder, and what all jobs share: their output, limits and hosts.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::testkit::*;

const WAIT: &str = "until [ -e ~/go ]; do sleep 0.05; done";

#[test]
fn a_command_streams_its_output_runs_once_and_is_audited() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let line = format!("echo run >> runs; printf '\\033[31m빨강\\033[0m\\n'; {WAIT}; echo \"$PWD\" >&2; exit 3");
    let request = json!({"kind": "command", "command": line, "id": "once"});
    let [job, _] = [(); 2].map(|()| computer.api().expect(201, "POST", &session.path("/jobs"), &request));
    let first = computer.api().get(&session.path("/jobs/once?wait=true"));
    assert_eq!([&first["output"], &first["job"]["state"]], ["빨강\n", "running"]);

    computer.sh("touch ~/go");
    let rest = computer.api().get(&session.path(&format!("/jobs/once?wait=true&after={}", first["next"])));
    assert_eq!(rest["output"], format!("{}\n", computer.work.display()));
    assert_eq!(session.job_end(&job).0, "failed");
    assert_eq!((&session.job(&job)["job"]["exitCode"], computer.read("runs").as_str()), (&json!(3), "run\n"));
    let audited = &computer.api().get("/v1/audit")["entries"][0];
    assert_eq!([&audited["summary"], &audited["kind"], &audited["by"]], [&line, "execute", "terminal"]);
    // An offset inside a character, or past the end, is still answered with text.
    assert!(text(&computer.api().get(&session.path("/jobs/once?after=1"))["output"]).starts_with("강\n"));
    assert_eq!(computer.api().get(&session.path(&format!("/jobs/once?after={}", u64::MAX)))["output"], "");
}

#[test]
fn exec_passes_its_words_and_its_exit_code_through() {
    let computer = Computer::with_agent("", "");
    let id = computer.session().id;
    assert_eq!(computer.output(&["exec", &id, "echo", "a  $b", "-n"]), "a  $b -n\n");
    let ran = computer.command(&["exec", &id, "echo $((1 + 1)); cat; exit 7"]).output().unwrap();
    assert_eq!((ran.status.code(), &ran.stdout[..]), (Some(7), &b"2\n"[..]));
    assert_has(&computer.output(&["jobs"]), "failed");
    assert_eq!(computer.output(&["jobs", "show", &id]), "2\n");

    let running = computer.spawn(&["exec", &id, "echo on; sleep 600"], "");
    let session = computer.open(&id);
    let job =
        until("the job", || Some(computer.json(&["jobs"])["jobs"][0].take()).filter(|it| it["state"] == "running"));
    session.job_prints(&job, "on");
    signal(&json!(running.id()), Signal::SIGINT);
    assert!(!finish(running).succeeded);
    assert_eq!(session.job_end(&job).0, "stopped");
}

#[test]
fn whatever_ends_a_job_ends_all_that_it_started() {
    let computer = Computer::with_agent("", "");
    let line = "sleep 600 & echo $!; sleep 600";
    let started = |session: &Session, line: &str| {
        let job = session.exec(line);
        session.job_prints(&job, "\n");
        (serde_json::from_str::<Value>(text(&session.job(&job)["output"])).unwrap(), job)
    };
    let session = computer.session();
    let (stopped, job) = started(&session, line);
    session.act(&format!("jobs/{}/stop", text(&job["id"])));
    assert_eq!(session.job(&job)["job"]["state"], "stopped");
    let (left_behind, job) = started(&session, "sleep 600 & echo $!");
    assert_eq!(session.job_end(&job).0, "passed");
    let (with_session, job) = started(&session, line);
    session.act("stop");
    assert_eq!(session.job(&job)["job"]["state"], "stopped");
    let (deleted, _) = started(&session, line);
    computer.api().expect(204, "DELETE", &session.path(""), &Value::Null);
    all_end(&[stopped, left_behind, with_session, deleted]);

    computer.configure(&format!("{}[limits]\njob_seconds = 1", computer.agent("script", "")));
    let session = computer.session();
    assert_eq!(session.job_end(&session.exec("sleep 600")).0, "timed_out");
}

#[test]
fn of_a_flood_the_end_is_kept_and_none_of_it_is_in_the_log() {
    let computer = Computer::with_agent("", "");
    computer.link_program("head");
    let session = computer.session();
    let job = session.exec("yes 가나다 | head -n 2000000; echo the end");
    let (state, output) = session.job_end(&job);
    assert!(state == "passed" && output.ends_with("가나다\nthe end\n"), "{state}");
    assert!((256 << 10) - output.len() < 4, "{} bytes", output.len());
    assert_eq!(session.job(&job)["next"], 20_000_008);
    assert!(json!(session.events()).to_string().len() < 10_000);

    let older = Vec::from_iter((0..21).map(|_| session.exec("echo more")).inspect(|it| drop(session.job_end(it))));
    assert_eq!([&session.job(&job)["output"], &session.job(&older[0])["output"]], ["", "more\n"]);
}

#[test]
fn a_job_goes_on_through_a_restart_and_a_crash_and_a_shutdown_interrupts_it() {
    let mut computer = Computer::with_agent("", "");
    let id = computer.session().id;
    let job = computer.open(&id).exec(&format!("echo one; {WAIT}; echo two; touch ~/printed; exec sleep 600"));
    computer.open(&id).job_prints(&job, "one");
    computer.output(&["restart"]);
    let brief = computer.open(&id).exec(&format!("echo before; {WAIT}; echo after; touch ~/ended; exit 4"));
    computer.open(&id).job_prints(&brief, "before");
    computer.kill();
    computer.sh("touch ~/go; until [ -e ~/printed ] && [ -e ~/ended ]; do sleep 0.05; done");
    computer.start(&[]);
    assert_eq!(computer.open(&id).job_end(&brief), ("failed".into(), "before\nafter\n".into()));
    computer.open(&id).job_prints(&job, "two");

    let hosts = computer.hosts();
    computer.output(&["shutdown", "--yes"]);
    all_end(&hosts);
    computer.start(&[]);
    assert_eq!(computer.open(&id).job_end(&job), ("interrupted".into(), "one\ntwo\n".into()));
}

#[test]
fn a_key_in_a_command_reaches_neither_the_log_nor_its_output() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let line = "export API_KEY=first-s3cret-value; echo $API_KEY --token second-s3cret-value \
                'Authorization: Bearer third-s3cret-value' postgres://me:fourth-s3cret-value@db/app sk-fifth-s3cret-value";
    let (_, output) = session.job_end(&session.exec(line));
    assert_eq!(
        output,
        "[secret] --token [secret] Authorization: Bearer [secret] postgres://me:[secret]@db/app [secret]\n"
    );
    let shown = json!([session.events(), computer.api().get("/v1/audit")]).to_string();
    assert!(shown.contains("export API_KEY=[secret]") && !shown.contains("s3cret"), "{shown}");
}

#[test]
fn bad_requests_are_refused_and_only_a_device_or_the_owner_may_ask() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    for (status, request, words) in [
        (422, json!({"kind": "command", "command": " "}), "shell line"),
        (422, json!({"kind": "command", "command": "a\0b"}), "shell line"),
        (422, json!({"kind": "check", "command": "true"}), "Leave out `command`"),
        (409, json!({"kind": "check"}), "has no check"),
        (409, json!({"kind": "setup"}), "only in a worktree"),
    ] {
        assert_has(&computer.api().refusal(status, "POST", &session.path("/jobs"), &request), words);
    }
    let (job, request) = (session.exec("echo private"), json!({"kind": "command", "command": "true"}));
    let viewer = computer.api_with(computer.output(&["token", "create", "--scope", "view"]).trim());
    viewer.expect(403, "POST", &session.path("/jobs"), &request);
    viewer.expect(403, "GET", &session.path(&format!("/jobs/{}", text(&job["id"]))), &Value::Null);
}
