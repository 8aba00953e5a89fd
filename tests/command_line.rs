//! Commands, as scripts use them.

use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

fn agent_ids(list: &Value) -> Vec<&str> {
    list["agents"].as_array().unwrap().iter().map(|agent| text(&agent["id"])).collect()
}

/// On macOS it would open a real browser.
#[cfg(target_os = "linux")]
#[test]
fn the_bare_command_serves_and_opens_the_app_signed_in() {
    opens_signed_in_by(Computer::new(), "home/open.html");
}

#[cfg(target_os = "linux")]
#[test]
fn a_snap_browser_gets_a_page_that_is_in_no_hidden_folder() {
    let computer = Computer::new();
    fs::create_dir(computer.root.join("snap")).unwrap();
    opens_signed_in_by(computer, "longleash-sign-in.html");
}

#[cfg(target_os = "linux")]
fn opens_signed_in_by(mut computer: Computer, page: &str) {
    use std::os::unix::fs::PermissionsExt;

    // The only opener on this PATH notes what it was given.
    let opened = computer.root.join("opened");
    computer.program("bin/xdg-open", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
    let mut bare = computer.command(&[]);
    bare.env("DISPLAY", ":0");
    computer.start_as(bare);

    until("the advice", || computer.log().contains("To add a phone").then_some(()));
    let page = computer.root.join(page);
    until("the opener", || (fs::read_to_string(&opened).ok()?.trim() == page.to_str()?).then_some(()));
    assert_eq!(page.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let html = fs::read_to_string(&page).unwrap();
    let code = html.split("/#pair=").nth(1).unwrap().trim_end_matches("\">");
    assert!(!computer.log().contains(code));
    computer.api_with("").expect(201, "POST", "/v1/pair", &json!({"code": code, "name": "Browser"}));
    assert_eq!(computer.api_with("").send("GET", "/", b"").headers()["x-frame-options"], "DENY");

    signal(&computer.contact()["pid"], nix::sys::signal::Signal::SIGHUP);
    assert_eq!(computer.json(&["status"])["running"], true);
    computer.output(&["shutdown"]);
    assert!(!page.exists());
}

#[test]
fn a_second_daemon_names_the_first() {
    let computer = Computer::with_agent("", "");
    assert_has(&computer.complaint(&["serve"]), &format!("pid {}", computer.contact()["pid"]));
}

#[test]
fn an_added_agent_is_offered_at_once_and_the_file_keeps_its_form() {
    let mut computer = Computer::new();
    let (kept, link) = (computer.root.join("dotfiles.toml"), computer.home.join("config.toml"));
    fs::write(&kept, "\u{feff}# my notes\r\n[server]\r\nlisten = '127.0.0.1:0' # any\r\n").unwrap();
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(&kept, &link).unwrap();
    computer.start(&[]);
    let words = computer.agent_command("script", "");
    fs::copy(&words[1], computer.work.join("agent.py")).unwrap();

    computer.output(&[
        "agent", "add", "script", "--mode", "careful", "--env", "A=b=c", "--", &words[0], "agent.py", &words[2],
    ]);
    assert_eq!(computer.output(&["run", "script", "hi", "--cwd", ".."]), "ok\n");
    assert_eq!(
        [&computer.received("session/set_mode")[0]["modeId"], &computer.journal()[0]["env"]["A"]],
        ["careful", "b=c"]
    );
    assert_has(
        &fs::read_to_string(&kept).unwrap(),
        "# my notes\r\n[server]\r\nlisten = '127.0.0.1:0' # any\r\n\r\n[agents.script]\r\n",
    );
    assert_has(&computer.complaint(&["agent", "add", "script", "--", "other"]), "already an agent");

    computer.output(&["agent", "remove", "script"]);
    assert_eq!(agent_ids(&computer.api().get("/v1/agents")), ["demo"]);
}

#[test]
fn a_broken_edit_is_reported_and_the_last_good_settings_stay() {
    let computer = Computer::with_agent("", "");
    computer.configure("[agents.other]\ncommand = 'a'\nargz = []");
    let cause = "config.toml, line 3: unknown key `argz`. Did you mean `args`?";
    let list = computer.api().get("/v1/agents");
    assert_eq!(agent_ids(&list), ["script", "demo"]);
    for report in
        [text(&list["configError"]), &computer.log(), &computer.output(&["status"]), &computer.complaint(&["restart"])]
    {
        assert_has(report, cause);
    }
    assert_eq!(computer.session().turn(json!([])), "end_turn");

    computer.configure("[agents.other]\ncommand = 'a'");
    let list = computer.api().get("/v1/agents");
    assert_eq!((agent_ids(&list), &list["configError"]), (vec!["other", "demo"], &Value::Null));
}

#[test]
fn an_edit_that_keeps_a_files_length_and_time_is_seen() {
    let computer = Computer::with_agent("", "");
    let (path, mut name) = (computer.home.join("config.toml"), "script");
    // The daemon reads a file anew at each use until it is 100 ms old, and nothing but time can make it older.
    // So the first edit is to a file that it has cached, and the later ones may share a tick of the disk's clock.
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(agent_ids(&computer.api().get("/v1/agents")), [name, "demo"]);
    for next in ["second", "thirds", "fourth"] {
        let (settings, modified) = (fs::read_to_string(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
        fs::write(&path, settings.replace(&format!("agents.{name}"), &format!("agents.{next}"))).unwrap();
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        name = next;
        assert_eq!(agent_ids(&computer.api().get("/v1/agents")), [name, "demo"]);
    }
}

#[test]
fn run_starts_a_daemon_with_the_login_shells_environment() {
    let computer = Computer::new();
    computer.configure(&computer.agent("script", ""));
    fs::write(computer.root.join(".profile"), "echo Welcome\nexport FROM_PROFILE=yes\n").unwrap();
    let ran = computer.command(&["run", "script", "hi"]).env("FROM_PROJECT", "yes").output().unwrap();
    assert_eq!(ran.stdout, b"ok\n");
    let environment = &computer.journal()[0]["env"];
    assert_eq!([&environment["FROM_PROFILE"], &environment["FROM_PROJECT"]], [&json!("yes"), &Value::Null]);
}

#[test]
fn a_run_is_approved_from_another_terminal_and_its_text_stays_text() {
    let computer = Computer::with_agent("", "");
    let command = "ls\u{1b}[2K\r\u{202e}\nrm x";
    let run = computer
        .spawn(&["run", "script"], &script(json!([["say", "\u{1b}]52;c;x\u{7}\u{9b}"], ["ask", shell(command)]])));
    let id = computer.next_approval()["id"].take();
    assert_has(&computer.output(&["approvals"]), "│ ls<U+001B>[2K<U+000D><U+202E>\n│ rm x\n");
    assert_eq!(computer.json(&["approvals"])["approvals"][0]["toolCall"]["title"], command);
    assert_eq!(computer.json(&["approve", &text(&id)[..8]]), json!({"id": id, "decision": "allow"}));

    let ran = finish(run);
    assert_eq!((ran.succeeded, ran.stdout.as_str()), (true, "<U+001B>]52;c;x<U+0007><U+009B>\n[allow_once]\n"));
    assert_has(&computer.complaint(&["deny", text(&id)]), "It was allowed in the terminal");
}

#[test]
fn a_run_that_does_not_end_well_fails() {
    let computer = Computer::with_agent("", "");
    assert_has(&computer.complaint(&["run", "script", &script(json!([["stderr", "boom"], ["exit", 1]]))]), "boom");
    assert_has(&computer.complaint(&["run", "nobody", "hi"]), "no agent \"nobody\"");
    assert_eq!(computer.json(&["sessions"])["sessions"].as_array().unwrap().len(), 1);
}

#[test]
fn an_approval_hides_no_argument_and_no_tool() {
    let computer = Computer::with_agent("", "");
    computer.session().turn(json!([
        ["post", 1, {"kind": "other", "title": "ssh_exec", "rawInput": {"host": "prod-db", "command": "ls"}}],
        ["post", 2, {"kind": "execute", "rawInput": {"command": "git", "args": ["push", "--force"]}}],
        ["post", 3, {"content": [{"type": "diff", "path": "/a", "oldText": "line\n", "newText": "line\r\n"}]}],
    ]));
    let shown = computer.output(&["approvals"]);
    ["ssh_exec", "prod-db", "--force", "+line<U+000D>"].into_iter().for_each(|part| assert_has(&shown, part));
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let script = Computer::new().output(&["completions", "bash"]);
    let complete = |words: &str| {
        let ask = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _longleash longleash "${COMP_WORDS[COMP_CWORD]}"; echo "${COMPREPLY[@]}""#;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{script}\nCOMP_WORDS=({words})\n{ask}")).unwrap();
        String::from_utf8(std::process::Command::new("bash").env_clear().arg(file.path()).output().unwrap().stdout)
            .unwrap()
    };
    assert_eq!(
        [complete("longleash del"), complete("longleash dem"), complete("longleash restart --wh")],
        ["delete\n", "\n", "--when-idle\n"]
    );
}
