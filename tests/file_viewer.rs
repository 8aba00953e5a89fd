//! Reading a session's files and folders.

use serde_json::{Value, json};

use crate::testkit::*;

/// What the viewer answers: the content, or the code of its refusal.
fn view(computer: &Computer, session: &Session, query: &str) -> Value {
    let (status, answer) = computer.api().call("GET", &session.path(&format!("/file?{query}")), &Value::Null);
    if status == 200 { answer["content"].clone() } else { answer["error"]["code"].clone() }
}

#[test]
fn each_kind_of_file_is_shown_as_what_it_is() {
    let computer = Computer::with_repository(
        "mkdir -p all/src; cd all; echo '<svg onload=x>' > a.png; printf '\\211PNG\\0' > B.txt; printf 'a\\0' > blob
         echo 'GIF8 is text' > gif; printf 'caf\\351' > latin; mkfifo pipe; ln -s src link; ln -s nowhere dangling
         cp B.txt ../huge; dd if=/dev/null of=../huge bs=1024k seek=11",
    );
    let session = computer.session();
    let view = |path: &str| view(&computer, &session, &format!("path={path}"));
    assert_eq!(view("all/a.png"), json!({"kind": "text", "size": 15, "text": "<svg onload=x>\n", "next": null}));
    assert_eq!(view("all/B.txt"), json!({"kind": "picture", "size": 5, "url": "data:image/png;base64,iVBORwA="}));
    assert_eq!(view("huge"), json!({"kind": "picture", "size": 11 << 20, "url": null}));
    assert_eq!(view("all/blob"), json!({"kind": "binary", "size": 2}));
    assert_eq!([&view("all/gif")["text"], &view("all/latin")["text"]], ["GIF8 is text\n", "caf\u{fffd}"]);
    assert_eq!(view("all/pipe"), json!({"kind": "special"}));
    assert_eq!(view("all/link"), json!({"kind": "folder", "entries": [], "truncated": false}));
    for missing in ["none", "all/dangling", "all/blob/below", "a%00b", ".env", "none/../all"] {
        assert_eq!(view(missing), "not_found", "{missing}");
    }
    assert_eq!(
        computer.output(&["files", &session.id, "all"]),
        "link/\nsrc/\na.png\nB.txt\nblob\ndangling\ngif\nlatin\npipe\n"
    );
}

#[test]
fn a_long_text_comes_in_pages_that_split_no_character() {
    let computer = Computer::with_repository("seq 100000 > lines; printf 'a\\033[2Jb\\n' > escapes");
    std::fs::write(computer.work.join("line"), "한".repeat(200_000)).unwrap();
    let session = computer.session();
    let first = view(&computer, &session, "path=lines");
    assert!(text(&first["text"]).ends_with('\n'));
    assert_eq!(first["next"], text(&first["text"]).len());
    assert_eq!(view(&computer, &session, &format!("path=lines&from={}", u64::MAX))["text"], "");
    for name in ["lines", "line"] {
        assert!(computer.output(&["files", &session.id, name]) == computer.read(name), "{name}");
    }
    assert_eq!(computer.output(&["files", &session.id, "escapes"]), "a<U+001B>[2Jb\n");
}

#[test]
fn a_secret_file_is_shown_only_once_confirmed_by_whatever_name() {
    let computer = Computer::with_repository(
        "echo KEY=1 > .env; echo KEY= > .env.example; ln -s .env README; echo 1 > plain; ln -s plain .env.local
         mkdir .ssh; echo 1 > .ssh/config; echo 1 > .mcp.json; echo 1 > ../outside.pem",
    );
    let session = computer.session();
    let view = |query: &str| view(&computer, &session, query);
    for path in
        [".env", "README", ".env.local", ".ssh/../.env", ".ssh/config", ".mcp.json", ".git/config", "~/outside.pem"]
    {
        assert_eq!(view(&format!("path={path}")), "secret_file", "{path}");
        assert_eq!(view(&format!("path={path}&confirm=outside")), "secret_file", "{path}");
        assert_eq!(view(&format!("path={path}&confirm=secret"))["kind"], "text", "{path}");
    }
    assert_eq!([&view("path=.env.example")["kind"], &view("path=.ssh")["kind"]], ["text", "folder"]);

    assert_has(&computer.complaint(&["files", &session.id, "README"]), ".env may hold secrets");
    assert_eq!(computer.output(&["files", &session.id, "README", "--yes"]), "KEY=1\n");
    assert_has(&computer.log(), "viewed the secret file");
    assert!(!computer.log().contains("KEY=1"));
}

#[test]
fn leaving_the_project_needs_a_yes_and_our_own_files_are_never_shown() {
    let computer = Computer::with_repository(
        "mkdir app; echo top > top; echo note > ../note; ln -s ~/note app/out; ln -s ~/home/daemon.json app/.env
         git add .; git commit -qm one",
    );
    let session = computer.session_apart("app");
    let view = |query: &str| view(&computer, &session, query);
    assert_eq!(view("path=../top")["text"], "top\n", "the whole repository is the project");
    for path in ["out", "~/note"] {
        assert_eq!(view(&format!("path={path}")), "outside_project", "{path}");
        assert_eq!(view(&format!("path={path}&confirm=outside"))["text"], "note\n", "{path}");
    }
    for path in [".env", "../../../daemon.json", "~/home", "~/home/config.toml", "~/home/none"] {
        assert_eq!(view(&format!("path={path}&confirm=secret")), "forbidden", "{path}");
    }
}

#[test]
fn a_file_that_the_user_may_not_read_is_refused_with_the_reason() {
    let mut computer = Computer::with_repository("echo 1 > locked; chmod 0 locked");
    computer.restart_without_root();
    assert_has(&computer.complaint(&["files", &computer.session().id, "locked"]), "Permission denied");
}
