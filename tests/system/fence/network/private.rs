//! The daemon's decisions on private addresses. They are asked for as a proxy would, and nothing is connected to.

use std::io::Write;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::{ANY_HOST, blocked, rule};
use crate::testkit::{Computer, Session, assert_has, text};

fn decide(computer: &Computer, session: &Session, hosts: &[&str], port: u16) -> Value {
    let mut socket = UnixStream::connect(computer.home.join("proxy.sock")).unwrap();
    writeln!(socket, "{}", json!({"session": session.id, "hosts": hosts, "port": port})).unwrap();
    serde_json::from_reader(socket).unwrap()
}

#[test]
fn only_a_rule_that_names_a_private_address_allows_it() {
    let wide = [ANY_HOST, &rule("allow", "*.0.0.5"), &rule("allow", "localhost")].concat();
    let computer = Computer::with_fence(&format!("{wide}[[policy.rules]]\nkind = 'fetch'\naction = 'allow'\n"));
    let session = computer.fenced_session();
    let decide = |hosts: &[&str], port| decide(&computer, &session, hosts, port);
    assert_eq!(decide(&["203.0.113.5"], 443), json!({"Ok": "203.0.113.5"}));
    for host in ["10.0.0.5", "[fd00::5]"] {
        assert_has(text(&decide(&[host], 443)["Err"]), &format!("longleash policy add allow --host '{host}'"));
    }
    assert_has(text(&decide(&["127.0.0.1", "[::1]"], 5432)["Err"]), "the project's `ports`");
    assert_eq!(blocked(&session), ["address 10.0.0.5", "address [fd00::5]", "port 5432"]);

    for host in ["10.0.0.5", "[FD00:0::5]", "127.0.0.1"] {
        computer.output(&["policy", "add", "allow", "--host", host]);
    }
    computer.output(&["policy", "add", "allow", "--host", "10.0.0.6", "--agent", "demo"]);
    assert_eq!(decide(&["10.0.0.6", "10.0.0.5"], 443), json!({"Ok": "10.0.0.5"}));
    assert_eq!(decide(&["[fd00::5]"], 443), json!({"Ok": "[fd00::5]"}));
    assert_eq!(decide(&["127.0.0.1"], 5432), json!({"Ok": "127.0.0.1"}));
    let daemons = text(&computer.contact()["url"]).rsplit(':').next().unwrap().parse().unwrap();
    assert!(decide(&["127.0.0.1"], daemons)["Err"].is_string() && decide(&["10.0.0.6"], 443)["Err"].is_string());
    assert_eq!(computer.approvals().len(), 0);
}
