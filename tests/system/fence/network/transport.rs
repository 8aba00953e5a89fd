//! What the proxy and the open ports carry, and by which way.

use std::path::Path;

use serde_json::json;

use super::internet::{offline, serve};
use super::{ANY_HOST, restart_with};
use crate::testkit::{Computer, PYTHON, assert_has, text, until};

/// Sends each argument to the proxy, and prints the first bytes that come back for it.
const RAW: &str = r#"import os, socket, sys
proxy = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[2])))
for text in sys.argv[1:]:
    proxy.sendall(text.replace("|", "\r\n").encode())
    print(proxy.recv(4096).decode().splitlines()[0])
"#;

#[test]
fn bodies_and_upgrades_pass_unchanged_and_a_request_names_only_the_judged_host() {
    offline(|internet| {
        let computer = Computer::with_fence(ANY_HOST);
        let session = computer.fenced_session();
        session.sh(&format!("head -c 5000000 /dev/urandom > big; cat > raw.py <<'END'\n{RAW}END"));
        for tunnel in ["", "-p"] {
            session.can(&format!(
                "curl -sf {tunnel} -H Expect: --data-binary @big http://a.example | tail -n +2 | cmp - big"
            ));
        }
        let sent = session.can("curl -sf -U me:mine -H 'Host: other.example' 'http://a.example/a%20b?c=d'");
        assert_eq!(sent, "GET /a%20b?c=d HTTP/1.1\n");
        let head = internet.requests.all().pop().unwrap();
        assert!(head.contains("host: a.example\r") && !head.contains("proxy-") && !head.contains("other"), "{head}");

        let raw = |texts: &str| session.can(&format!("{} raw.py {texts}", *PYTHON));
        let upgraded = raw("'GET http://a.example/ HTTP/1.1|Connection: upgrade|Upgrade: echo||' 'hello|'");
        assert_eq!(upgraded, "HTTP/1.1 101 Switching Protocols\nhello\n");
        for bad in ["GET /", "CONNECT a.example", "GET ftp://a.example/", "TRACE http://a.example/", "nonsense"] {
            assert_eq!(raw(&format!("'{bad} HTTP/1.1||'")), "HTTP/1.1 400 Bad Request\n", "{bad}");
        }
        assert_has(&session.can("curl -s http://a.example:81/"), "a.example:81 is allowed, but can't be reached");
        session.cannot("curl -sf --noproxy '*' http://203.0.113.5/");
    });
}

#[test]
fn an_upstream_proxy_is_used_and_its_password_stays_outside() {
    offline(|internet| {
        let (upstream, mut computer) = (serve("127.0.0.1:3128"), Computer::with_fence(ANY_HOST));
        let address = "http://me:made-up@127.0.0.1:3128";
        restart_with(
            &mut computer,
            &[("HTTP_PROXY", address), ("HTTPS_PROXY", address), ("NO_PROXY", ".near.example")],
        );
        let session = computer.fenced_session();
        assert_eq!(session.can("curl -sf http://a.example/x"), "GET http://a.example/x HTTP/1.1\n");
        assert_eq!(session.can("curl -sfp http://a.example:443/x"), "GET /x HTTP/1.1\n");
        assert_eq!(session.job_end(&session.exec("/usr/bin/curl -sf http://b.example/")).0, "passed");
        let signed =
            upstream.all().into_iter().filter(|head| head.contains("proxy-authorization: basic bwu6bwfkzs11ca=="));
        let firsts = Vec::from_iter(signed.map(|head| head.split(" http/").next().unwrap().to_owned()));
        assert_eq!(firsts, ["get http://a.example/x", "connect a.example:443", "get http://b.example/"]);
        assert_eq!(internet.lookups.all(), [""; 0]);
        assert!(!session.can("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true").contains("made-up"));
        assert_has(&session.can("curl -s http://refused.example/"), "the upstream proxy answered 407");
        assert_has(&session.cannot("curl -sSp http://refused.example/"), "502");

        session.can("curl -sf http://files.near.example/");
        assert_eq!(internet.requests.all().len(), 1);
    });
}

#[test]
fn an_agents_own_proxy_comes_first_and_one_that_cant_be_used_is_not_bypassed() {
    offline(|internet| {
        let socks = serve("127.0.0.1:1080");
        let own = "env = { HTTP_PROXY = 'socks5://127.0.0.1' }\n";
        let mut computer = Computer::with_fence(&format!("{own}{ANY_HOST}"));
        restart_with(&mut computer, &[("http_proxy", "socks4://127.0.0.1:1080")]);
        let session = computer.fenced_session();
        assert_eq!(session.can("curl -sf http://a.example/"), "GET / HTTP/1.1\n");
        assert_eq!(socks.all()[0], "SOCKS a.example");
        let job = session.exec("/usr/bin/curl -s http://a.example/");
        assert_has(&session.job_end(&job).1, "only http:// and socks5:// can be used");
        assert_eq!(internet.requests.all(), [""; 0]);
    });
}

#[test]
fn a_projects_ports_lead_to_either_loopback_address() {
    offline(|_| {
        let _servers = (serve("127.0.0.1:5432"), serve("[::1]:6379"));
        let computer = Computer::with_fence("");
        computer.configure_fenced(&format!("[projects.'{}']\nports = [5432, 6379, 9000]\n", computer.work.display()));
        let session = computer.fenced_session();
        for way in ["", "--noproxy ''", "--noproxy '' -p"] {
            let fetched = session.can(&format!("curl -sf {way} http://localhost:5432/a http://127.0.0.1:6379/b"));
            assert_eq!(fetched, "GET /a HTTP/1.1\nGET /b HTTP/1.1\n", "{way}");
        }
        session.cannot("curl -sf http://localhost:9000/");
        assert_eq!(json!(session.events_of("approval_requested")), json!([]));
        let low = json!({"path": computer.work, "ports": [80]});
        assert_has(&computer.api().refusal(422, "PATCH", "/v1/project", &low), "port 80 is below 1024");
    });
}

#[test]
fn the_model_is_reached_with_no_question_and_no_daemon_but_only_by_the_agent() {
    offline(|_| {
        let _local = serve("127.0.0.1:11434");
        let table = "fence.hosts = ['*.llm.example', 'localhost:11434']\n[policy]\nfetch = 'deny'\n";
        let mut computer = Computer::with_fence(table);
        let session = computer.fenced_session();
        session.cannot("curl -sf http://llm.example/ || curl -sfp http://api.llm.example:22/");
        let both = "/usr/bin/curl -sf http://api.llm.example/ http://localhost:11434/";
        assert_eq!(session.job_end(&session.exec(both)).1, "");

        let (id, folder) = (session.id.clone(), text(&session.state()["cwd"]).to_owned());
        let line = format!("touch ready; until [ -e go ]; do sleep 0.05; done; {both}; touch done");
        let turn = session.prompt(json!([["try", line]]));
        let appears = |name| until(name, || Path::new(&folder).join(name).exists().then_some(()));
        appears("ready");
        computer.kill();
        computer.sh(&format!("touch {folder}/go"));
        appears("done");
        computer.start(&[]);
        computer.open(&id).ended(&turn);
        assert_eq!(computer.open(&id).last_attempt().1, "GET / HTTP/1.1\n".repeat(2));
    });
}

#[test]
fn of_the_daemons_routes_only_those_for_mcp_are_passed_on() {
    offline(|_| {
        let computer = Computer::with_fence("[mcp.files]\ncommand = 'cat'\n");
        let (session, daemon) = (computer.fenced_session(), text(&computer.contact()["url"]).to_owned());
        let paths = ["/mcp/files", "/health", "/v1/pair", "/mcp/../health", "/mcp/.."];
        let urls = paths.map(|path| format!("-o /dev/null {daemon}{path}")).join(" ");
        for way in ["", "--noproxy ''", "--noproxy '' -p"] {
            let statuses = session.can(&format!("curl -s --path-as-is -w '%{{http_code}} ' {way} {urls}"));
            assert_eq!(statuses, "401 403 403 403 403 ", "{way}");
        }
    });
}
