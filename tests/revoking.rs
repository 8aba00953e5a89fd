//! What is revoked stays so, and takes with it what depended on it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use rexpect::session::spawn_command;
use serde_json::{Value, json};

use crate::testkit::*;

/// A device or a token.
pub struct Granted {
    pub id: String,
    pub token: String,
}

impl Granted {
    fn of(grant: Value) -> Self {
        Self { id: text(&grant["deviceId"]).into(), token: text(&grant["token"]).into() }
    }

    pub fn by(maker: &Api, name: &str) -> Self {
        Self::of(maker.expect(201, "POST", "/v1/tokens", &json!({"scope": "device", "name": name})))
    }

    pub fn api(&self, computer: &Computer) -> Api {
        computer.api_with(&self.token)
    }

    pub fn works(&self, computer: &Computer) -> bool {
        self.api(computer).call("GET", "/v1/sessions", &Value::Null).0 == 200
    }

    pub fn revoke(&self, computer: &Computer) {
        computer.api().expect(204, "DELETE", &format!("/v1/devices/{}", self.id), &Value::Null);
    }
}

fn offer(maker: &Api) -> Value {
    maker.expect(201, "POST", "/v1/pairings", &Value::Null)
}

fn pair(computer: &Computer, code: &Value) -> (u16, Value) {
    computer.api_with("").call("POST", "/v1/pair", &json!({"code": code, "name": "Paired"}))
}

#[test]
fn the_codes_of_a_revoked_device_die_with_it_and_no_others() {
    let computer = Computer::with_agent("", "");
    let lost = Granted::by(&computer.api(), "Lost");
    let child = Granted::by(&lost.api(&computer), "Child");
    let [its, childs, ours] = [lost.api(&computer), child.api(&computer), computer.api()].map(|api| offer(&api));
    lost.revoke(&computer);
    let codes = [&its["code"], &its["shortCode"], &childs["code"], &ours["code"]];
    assert_eq!(codes.map(|code| pair(&computer, code).0), [401, 401, 401, 201]);
}

#[test]
fn revoking_takes_all_that_came_through_a_device_but_what_is_kept() {
    let computer = Computer::with_agent("", "");
    let [lost, other] = ["Lost", "Other"].map(|name| Granted::by(&computer.api(), name));
    let paired = Granted::of(pair(&computer, &offer(&lost.api(&computer))["code"]).1);
    let grandchild = Granted::by(&paired.api(&computer), "Grandchild");
    let kept = Granted::by(&lost.api(&computer), "Kept");
    // A device can't hide what it made by leaving.
    paired.api(&computer).expect(204, "DELETE", &format!("/v1/devices/{}?keep=all", paired.id), &Value::Null);
    computer.output(&["restart"]);
    assert_eq!(computer.api().get("/v1/devices")["devices"][2]["makers"], json!([paired.id, lost.id]));

    assert_has(&computer.complaint(&["devices", "revoke", &lost.id, "--keep", &other.id]), "Nothing was revoked");
    assert!(lost.works(&computer) && grandchild.works(&computer));
    let said = computer.output(&["devices", "revoke", &lost.id, "--keep", &kept.id[..8]]);
    let (gone, left) = said.split_once("go on working").unwrap();
    assert_has(gone, "Grandchild");
    assert_has(left, "Kept");
    assert_eq!([&lost, &grandchild, &kept, &other].map(|it| it.works(&computer)), [false, false, true, true]);
}

#[test]
fn a_terminal_asks_about_each_device_that_was_made() {
    let computer = Computer::with_agent("", "");
    let lost = Granted::by(&computer.api(), "Lost");
    let made = ["Tablet", "Stranger"].map(|name| Granted::by(&lost.api(&computer), name));
    let command = computer.command(&["devices", "revoke", &lost.id]);
    let mut terminal = spawn_command(command, PATIENCE.as_millis().try_into().ok()).unwrap();
    for (question, answer) in [("Revoke Tablet", "n"), ("Revoke Stranger", "")] {
        terminal.exp_string(question).unwrap();
        terminal.send_line(answer).unwrap();
    }
    terminal.exp_eof().unwrap();
    assert_eq!(made.map(|it| it.works(&computer)), [true, false]);
}

#[test]
fn a_request_whose_body_comes_after_the_revocation_is_refused() {
    let computer = Computer::with_agent("", "");
    let lost = Granted::by(&computer.api(), "Lost");
    let address = text(&computer.contact()["url"]).replace("http://", "");
    let (body, mut connection) = (r#"{"action":"allow","command":"make"}"#, TcpStream::connect(&address).unwrap());
    let head = format!("host: {address}\r\nauthorization: Bearer {}\r\ncontent-length: {}", lost.token, body.len());
    write!(connection, "POST /v1/policy/rules HTTP/1.1\r\n{head}\r\nexpect: 100-continue\r\n\r\n").unwrap();
    let mut go_on = [0; 25];
    connection.read_exact(&mut go_on).unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");

    lost.revoke(&computer);
    connection.write_all(body.as_bytes()).unwrap();
    let mut status = [0; 12];
    connection.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 401");
}

#[test]
fn a_revoked_widget_gets_in_again_only_by_a_code_and_a_consent_dies_with_its_device() {
    let computer = Computer::with_agent("", "");
    let browser = Granted::by(&computer.api(), "Browser");
    let [site, other] = ["http://localhost:3000", "http://localhost:4000"]
        .map(|origin| computer.json(&["widget", "add", origin, "--agent", "script"])["id"].take());
    let mint =
        |site| browser.api(&computer).call("POST", &format!("/v1/widget/sites/{}/token", text(site)), &json!({}));
    Granted::of(mint(&site).1).revoke(&computer);
    assert_eq!([mint(&site).0, mint(&other).0], [403, 201]);
    computer.output(&["restart"]);

    let stranger = computer.api_with("");
    let consented = || {
        let knock = stranger.expect(201, "POST", "/v1/widget/knock", &json!({"site": site}));
        browser.api(&computer).expect(200, "POST", "/v1/widget/consent", &json!({"code": knock["code"]}));
        json!({"secret": knock["secret"]})
    };
    let widget = Granted::of(stranger.expect(201, "POST", "/v1/widget/claim", &consented()));
    assert!(widget.works(&computer));
    assert_eq!(mint(&site).0, 403, "the code let in one panel, and not the one that was revoked");

    let unclaimed = consented();
    browser.revoke(&computer);
    stranger.expect(401, "POST", "/v1/widget/claim", &unclaimed);
    assert!(!widget.works(&computer));
}

fn server_token(computer: &Computer) -> String {
    computer.output(&["token", "create", "--scope", "mcp:files"]).trim().into()
}

#[test]
fn a_servers_token_outlasts_an_edit_but_no_removal() {
    let computer = Computer::with_server("", "");
    let status = |token: &str| computer.route_with("files", token).status();
    let token = server_token(&computer);
    computer.list_server("", "shared = true");
    assert_eq!(status(&token), 200);
    computer.api().expect(204, "DELETE", "/v1/mcp/servers/files", &Value::Null);
    computer.list_server("", "");
    assert_eq!(status(&token), 401);

    let token = server_token(&computer);
    computer.output(&["mcp", "remove", "files"]);
    computer.list_server("", "");
    assert_eq!(status(&token), 401);

    // No request tells the daemon of this one.
    let token = server_token(&computer);
    let revoked = || fs::read_to_string(computer.home.join("revoked")).unwrap().matches("device").count();
    computer.configure("");
    until("the revocation", || (revoked() == 3).then_some(()));
    computer.list_server("", "");
    assert_eq!(status(&token), 401);
}

#[test]
fn a_servers_token_ends_though_no_daemon_runs_at_the_removal() {
    let removals: [fn(&mut Computer); 3] = [
        |computer| _ = computer.output(&["mcp", "remove", "files"]),
        |computer| {
            computer.configure("");
            computer.output(&["mcp", "add", "files", "--yes", "--", "cat"]);
        },
        |computer| {
            computer.configure("");
            computer.start(&[]);
            computer.kill();
        },
    ];
    for remove in removals {
        let mut computer = Computer::with_server("", "");
        let token = server_token(&computer);
        computer.kill();
        remove(&mut computer);
        computer.list_server("", "");
        computer.start(&[]);
        assert_eq!(computer.route_with("files", &token).status(), 401);
    }
}
