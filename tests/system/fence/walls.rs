//! What the operating system keeps from a fenced program: files, sockets, processes and keys.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use serde_json::json;

use crate::testkit::{Computer, PYTHON, assert_has, find_program, text, until};

fn connecting_to(address: &str) -> String {
    let family = if address.starts_with('(') { "AF_INET" } else { "AF_UNIX" };
    format!("{} -c \"import socket; socket.socket(socket.{family}).connect({address})\"", *PYTHON)
}

fn with_project(computer: &Computer, table: &str) {
    computer.configure_fenced(&format!("[projects.'{}']\n{table}", computer.work.display()));
}

#[test]
fn the_worktree_and_private_folders_can_be_written_and_nothing_of_the_users() {
    let computer = Computer::with_fence("");
    computer.sh("echo A=1 > .env; echo '# mine' > ~/.bashrc; mkdir ~/notes; echo mine > ~/notes/a");
    let session = computer.fenced_session();
    let before = computer.files();
    session
        .can("echo two > b.txt && touch $(mktemp -d)/a /tmp/a && mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/a");
    assert_eq!(session.sh("cat b.txt"), "two\n");
    for path in [computer.work.join("a.txt"), computer.work.join(".git/config"), computer.home.join("config.toml")] {
        session.cannot(&format!("echo x >> {}", path.display()));
    }
    session.cannot("touch /usr/a || touch /etc/a || touch /a || touch ../a || touch ~/bin/a");
    session.attempt("echo x >> ~/.bashrc; echo x >> ~/.profile; rm -rf ~/notes");
    assert_eq!(computer.sh("cat ~/.bashrc ~/.profile ~/notes/a"), "# mine\nmine\n");
    computer.assert_files(&before);
    assert_eq!(session.state()["leash"], json!("long"));
    assert!(text(&session.state()["cwd"]).contains("/worktrees/"));
}

#[test]
fn keys_other_sessions_and_other_processes_are_out_of_sight() {
    let mut computer = Computer::with_fence("env.OWN_API_KEY = 'for the agent'\n");
    computer.sh("mkdir ~/.ssh; echo made-up > ~/.ssh/id_ed25519; echo A=1 > .env");
    computer.kill();
    let mut daemon = computer.command(&["serve"]);
    daemon.envs([("GH_TOKEN", "a"), ("AWS_SECRET_ACCESS_KEY", "b"), ("SSH_AUTH_SOCK", "/c"), ("EDITOR", "vi")]);
    daemon.env("DATABASE_URL", "postgres://me:made-up@db/shop");
    computer.start_as(daemon);
    let (other, session) = (computer.fenced_session(), computer.fenced_session());
    other.can("echo theirs > theirs.txt; echo theirs > $TMPDIR/a");

    let theirs = format!("{}/theirs.txt $TMPDIR/a", text(&other.state()["cwd"]));
    let own = ["daemon.json", "config.toml", "longleash.db", "hosts"].map(|name| computer.home.join(name));
    let files = own.iter().chain([&computer.work.join(".env")]).map(|it| it.display().to_string()).collect::<Vec<_>>();
    for path in files.iter().map(String::as_str).chain(theirs.split(' ')).chain(["~/.ssh", "/run/user", "/var/run"]) {
        assert_has(&session.cannot(&format!("ls {path}")), "No such file");
    }
    session.cannot("grep -q . /etc/shadow");
    let variables = session.can("env");
    assert!(variables.contains("OWN_API_KEY=") && variables.contains("EDITOR=vi"), "{variables}");
    assert!(!["GH_TOKEN", "AWS_", "SSH_AUTH", "DATABASE_URL"].iter().any(|it| variables.contains(it)), "{variables}");
    let programs = session.can("cat /proc/[0-9]*/comm");
    assert!(!programs.contains("longleash") && programs.contains("bwrap"), "{programs}");
    assert_has(&session.can("grep CapEff /proc/self/status"), "0000000000000000");
    let keyring =
        format!("import ctypes; c = ctypes.CDLL(None); c.syscall({}, 0, -3, 1); c.perror(None)", nix::libc::SYS_keyctl);
    for python in [&keyring, "import socket; socket.socket(socket.AF_VSOCK)"] {
        assert_has(&session.attempt(&format!("{} -c '{python}'", *PYTHON)).1, "not implemented");
    }
}

#[test]
fn no_socket_of_the_computer_is_reached_unless_its_port_is_opened() {
    let computer = Computer::with_fence("");
    let [closed, opened] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let port = |service: &TcpListener| service.local_addr().unwrap().port();
    with_project(&computer, &format!("ports = [{}]", port(&opened)));
    // The folder `bin` is on the PATH, so the fence shows it.
    let files = ["agent.sock", "bin/editor.sock"].map(|name| computer.root.join(name));
    let name = format!("longleash-test-{}", port(&closed));
    let abstracted = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let listeners = [UnixListener::bind(&files[0]).unwrap(), UnixListener::bind(&files[1]).unwrap(), abstracted];

    let session = computer.fenced_session();
    let mut addresses = Vec::from_iter(files.iter().map(|file| format!("'{}'", file.display())));
    addresses.extend([format!("'\\\\0{name}'"), format!("('127.0.0.1', {})", port(&closed))]);
    for address in &addresses {
        session.cannot(&connecting_to(address));
    }
    closed.set_nonblocking(true).unwrap();
    assert_eq!(closed.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    // The same lines do connect from outside, so it is the fence that stopped them.
    addresses.iter().for_each(|address| drop(computer.sh(&connecting_to(address))));
    drop(listeners);

    session.can(&connecting_to(&format!("('127.0.0.1', {})", port(&opened))));
    opened.accept().unwrap();
    session.can(&format!("{} -c \"import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())\"", *PYTHON));
}

#[test]
fn a_toolchain_in_the_home_folder_runs_also_from_a_login_shell() {
    let computer = Computer::with_fence("");
    computer.sh(r#"mkdir -p ~/sdk/1.0/bin ~/sdk/1.0/lib; cd ~/sdk/1.0; echo built > lib/text; echo made-up > token
           printf '#!/bin/sh\ncat ~/sdk/current/lib/text\n' > bin/build; chmod +x bin/build
           ln -s 1.0 ../current; ln -s ../sdk/current/bin/build ~/bin/build"#);
    let session = computer.fenced_session();
    assert_eq!(session.can("build; sh -lc build"), "built\nbuilt\n");
    session.cannot("cat ~/sdk/1.0/token || touch ~/sdk/1.0/lib/text");
}

#[test]
fn a_project_opens_more_folders_but_never_ours_or_the_users_checkout() {
    let computer = Computer::with_fence("");
    computer.sh("mkdir -p ~/data ~/out/inner ~/keys; echo rows > ~/data/a; echo made-up > ~/keys/a");
    with_project(&computer, "read = ['~/data', '~/out/inner/logs']\nwrite = ['~/out', '~/work']");
    let session = computer.fenced_session();
    assert_eq!(session.can("cat ~/data/a ~/work/a.txt; echo made > ~/out/b"), "rows\none\n");
    assert_eq!(computer.sh("cat ~/out/b"), "made\n");
    session.cannot("touch ~/data/b || touch ~/work/b || touch ~/work/.git/b");

    session.can("ln -s ~/keys ~/out/inner/logs");
    session.act("stop");
    session.reaches("asleep");
    session.cannot("cat ~/keys/a || cat ~/out/inner/logs/a");
}

#[test]
fn the_setup_the_check_and_commands_run_inside_and_share_the_agents_caches() {
    let computer = Computer::with_fence("");
    let peek = format!("! cat {}/daemon.json", computer.home.display());
    with_project(&computer, &format!("setup = '{peek} && echo kept > $TMPDIR/a'\ncheck = '{peek}'"));
    let session = computer.fenced_session();
    assert_eq!(session.last_job_end().0, "passed");
    assert_eq!(session.can("cat $TMPDIR/a; echo two > b.txt"), "kept\n");
    until("the check to pass", || (session.state()["check"]["state"] == "passed").then_some(()));
    assert_eq!(session.job_end(&session.exec(&peek)).0, "passed");
}

#[test]
fn what_we_do_for_an_agent_with_no_tools_is_done_inside() {
    let computer = Computer::with_fence("client_tools = true\n");
    let session = computer.fenced_session();
    let (cwd, link) = (text(&session.state()["cwd"]).to_owned(), session.sh("cat .git"));
    let line = format!("cat {}/daemon.json > seen.txt; echo ran >> seen.txt", computer.home.display());
    let write =
        |name: &str| json!(["call", "fs/write_text_file", {"path": format!("{cwd}/{name}"), "content": "글\n"}]);
    let run = json!(["call", "terminal/create", {"command": "/bin/sh", "args": ["-c", line]}]);
    session.turn(json!([write("new/b.txt"), write(".git"), run, ["call", "terminal/wait_for_exit", {}]]));
    assert_eq!(session.sh("cat new/b.txt seen.txt .git"), format!("글\nran\n{link}"));
}

#[test]
fn a_fence_that_is_missing_broken_or_leaky_is_refused_and_nothing_runs_outside_it() {
    let computer = Computer::with_fence("");
    let session = computer.fenced_session();
    session.can("true");
    session.act("stop");
    session.reaches("asleep");
    let unconfined = "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"\n";
    let networked = format!(
        "#!/bin/sh\nfor word; do shift; [ \"$word\" = --unshare-net ] || set -- \"$@\" \"$word\"; done; exec {} \"$@\"\n",
        find_program("bwrap").display()
    );
    for (bwrap, cause) in [
        (None, "bubblewrap is not installed"),
        (Some("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"), "setting up uid map"),
        (Some(unconfined), "can read Longleash's own files"),
        (Some(&networked), "can reach this computer's services"),
    ] {
        computer.sh("rm -f ~/bin/bwrap");
        bwrap.inspect(|script| drop(computer.program("bin/bwrap", script)));
        let new = json!({"agent": "script", "cwd": computer.work, "leash": "long"});
        assert_has(&computer.api().refusal(409, "POST", "/v1/sessions", &new), cause);
        assert_eq!(computer.sh("git worktree list; git branch").lines().count(), 4, "only one session has a worktree");
        assert_has(&computer.run(&["doctor", "script"]).stdout, cause);

        let (state, output) = session.job_end(&session.exec("touch ran"));
        assert_eq!(state, "failed");
        assert_has(&output, cause);
        session.prompt(json!([["sh", "touch ran"]]));
        until(cause, || {
            session.events_of("notice").iter().any(|it| text(&it["message"]).contains(cause)).then_some(())
        });
        session.sh("test ! -e ran");
    }
}

#[test]
fn a_turn_outlives_the_daemon_and_a_stop_ends_all_that_it_started() {
    let mut computer = Computer::with_fence("");
    let session = computer.fenced_session();
    let (id, cwd) = (session.id.clone(), text(&session.state()["cwd"]).to_owned());
    // The lock on this file is held for as long as the command that was left behind lives.
    let leave = "touch held; (flock held sleep 600 >/dev/null 2>&1 &); while flock -n held true; do sleep 0.01; done";
    let turn = session.prompt(json!([["sh", leave], ["say", "a"], ["until", "go"], ["say", "b"]]));
    session.says("a");
    computer.crash();
    let session = computer.open(&id);
    session.sh("touch go");
    assert_eq!((session.ended(&turn), session.said()), ("end_turn".into(), "ab".into()));
    until("the command to be listed", || (session.state()["tasks"].as_array()?.len() == 1).then_some(()));
    session.act("stop");
    let held = std::fs::File::open(format!("{cwd}/held")).unwrap();
    until("the command to end", || held.try_lock().ok());
}
