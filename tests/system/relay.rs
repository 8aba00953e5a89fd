//! The relay and its daemons, on loopback with a mock certificate authority, which needs OpenSSL's command line.
//! The tests with Pebble, HAProxy and a browser are in `web/tests/relay/`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::testkit::*;

const INVITATION: &str = "0123456789abcdef";

type Tls = StreamOwned<ClientConnection, TcpStream>;

/// A server with a relay and a certificate authority on it.
struct Server {
    machine: Computer,
    relay: Child,
    address: String,
    authority: Child,
    directory: String,
    root: PathBuf,
}

impl Server {
    fn new(flags: &[&str]) -> Self {
        let machine = Computer::new();
        fs::write(machine.work.join("invitation"), format!("\u{feff}{INVITATION}\r\n")).unwrap();
        let (relay, address) = Self::relay(&machine, "127.0.0.1:0", flags);
        let mut authority = Command::new(&*PYTHON);
        authority.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/mock_acme.py")).arg(&machine.work);
        authority.args(["--validate", &address, "--ari"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut authority = authority.spawn().unwrap();
        let said = BufReader::new(authority.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let said: Value = serde_json::from_str(&said).unwrap();
        Self {
            machine,
            relay,
            address,
            authority,
            directory: text(&said["directory"]).into(),
            root: text(&said["root"]).into(),
        }
    }

    fn relay(machine: &Computer, listen: &str, flags: &[&str]) -> (Child, String) {
        let mut relay = machine.spawn(&[&["relay", "--domain", "Relay.test", "--listen", listen], flags].concat(), "");
        let mut said = BufReader::new(relay.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let address = said.find_map(|line| Some(line.split_once("listens on ")?.1.trim_end_matches('.').into()));
        (relay, address.unwrap())
    }

    fn computer(&self) -> Computer {
        let mut computer = Computer::new();
        let (address, directory, root) = (json!(self.address), json!(self.directory), json!(self.root));
        computer.configure(&format!("[relay]\naddress = {address}\nacme_directory = {directory}\nacme_root = {root}"));
        computer.start(&[]);
        computer
    }

    fn joined(&self) -> (Computer, String) {
        let computer = self.computer();
        let url = computer.json(&["remote", "relay", "relay.test"])["tunnel"]["url"].take();
        (computer, text(&url).strip_prefix("https://").unwrap().into())
    }

    /// With certificate checks on.
    fn connect(&self, name: &str) -> std::io::Result<Tls> {
        self.shake_hands(name, TcpStream::connect(&self.address)?)
    }

    fn client(&self, name: &str) -> ClientConnection {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(&self.root).unwrap()).unwrap();
        let config =
            ClientConfig::builder_with_provider(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().into());
        let config = Arc::new(
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth(),
        );
        ClientConnection::new(config, name.to_owned().try_into().unwrap()).unwrap()
    }

    fn shake_hands(&self, name: &str, socket: TcpStream) -> std::io::Result<Tls> {
        socket.set_read_timeout(Some(PATIENCE))?;
        let mut tls = StreamOwned::new(self.client(name), socket);
        tls.conn.complete_io(&mut tls.sock)?;
        Ok(tls)
    }

    fn get(&self, name: &str, host: &str, token: &str) -> std::io::Result<String> {
        let (mut tls, mut answer) = (self.connect(name)?, String::new());
        write!(
            tls,
            "GET /v1/sessions HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nConnection: close\r\n\r\n"
        )?;
        tls.read_to_string(&mut answer).map(|_| answer)
    }

    fn steer(&self, file: &str, content: impl ToString) {
        fs::write(self.machine.work.join(file), content.to_string()).unwrap();
    }

    fn noted(&self, event: &str) -> Vec<Value> {
        let journal = fs::read_to_string(self.machine.work.join("journal.jsonl")).unwrap_or_default();
        journal
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|it| it["event"] == event)
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for child in [&mut self.relay, &mut self.authority] {
            let _ = (child.kill(), child.wait());
        }
    }
}

fn tunnel(computer: &Computer) -> Value {
    computer.api().get("/v1/daemon")["tunnel"].take()
}

fn is_closed(mut socket: impl Read) -> bool {
    let timed_out =
        |error: std::io::Error| matches!(error.kind(), std::io::ErrorKind::WouldBlock | std::io::ErrorKind::TimedOut);
    !socket.read_to_end(&mut Vec::new()).is_err_and(timed_out)
}

fn plain(address: &str) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

#[test]
fn a_daemon_keeps_its_name_and_certificate_through_restarts_of_either_side() {
    let mut server = Server::new(&[]);
    let ((computer, name), (_other, other_name)) = (server.joined(), server.joined());
    assert!(name.ends_with(".relay.test") && name.len() == 26 + ".relay.test".len() && name != other_name);
    let token = computer.output(&["token", "create", "--scope", "view"]);
    let serves =
        |server: &Server| server.get(&name, &name, token.trim()).is_ok_and(|answer| answer.starts_with("HTTP/1.1 200"));
    assert!(serves(&server));
    assert_has(&server.get(&other_name, &other_name, token.trim()).unwrap(), "HTTP/1.1 401");
    // Nothing that comes this way passes for a request made on the computer.
    assert_has(&server.get(&name, &name, text(&computer.contact()["token"])).unwrap(), "HTTP/1.1 401");
    assert_has(&server.get(&name, "localhost", token.trim()).unwrap(), "HTTP/1.1 403");
    assert!(server.connect("nobody.relay.test").is_err());
    assert_has(&computer.output(&["status"]), &format!("https://{name} answers. Its certificate expires on 20"));
    assert_eq!(computer.json(&["doctor"])["public"][0]["expiresAt"], tunnel(&computer)["certificate"]["expiresAt"]);

    computer.output(&["restart"]);
    until("the daemon's return", || serves(&server).then_some(()));
    server.relay.kill().unwrap();
    server.relay.wait().unwrap();
    until("the loss", || tunnel(&computer)["url"].is_null().then_some(()));
    assert_has(&computer.output(&["status"]), "The tunnel is down.");
    server.relay = Server::relay(&server.machine, &server.address, &[]).0;
    until("the relay's return", || serves(&server).then_some(()));
    assert_eq!(server.noted("issued").len(), 2);
    assert_eq!(fs::read_dir(&server.machine.home).unwrap().count(), 1);
}

#[test]
fn a_relay_takes_only_its_own_domain_and_those_who_are_invited() {
    let server = Server::new(&["--invitation-file", "invitation"]);
    let computer = server.computer();
    let join = ["remote", "relay", "relay.test", "--invitation", "invitation"];
    assert_has(&computer.complaint(&["remote", "relay"]), "No relay is named");
    assert_has(&computer.complaint(&["remote", "relay", "*.relay.test"]), "no `*.`");
    assert_has(&computer.complaint(&["remote", "relay", "other.test"]), "serves another domain");
    assert_has(&computer.complaint(&join[..3]), "needs an invitation");
    assert_has(&computer.complaint(&join), "longleash secret set");
    finish(computer.spawn(&["secret", "set", "invitation"], "fedcba9876543210"));
    assert_has(&computer.complaint(&join), "refused the invitation");
    assert!(tunnel(&computer).is_null() && server.noted("order").is_empty());
    finish(computer.spawn(&["secret", "set", "invitation"], INVITATION));
    assert_has(&computer.output(&join), "longleash remote caa");
    assert_has(
        &fs::read_to_string(computer.home.join("config.toml")).unwrap(),
        r#"invitation = { secret = "invitation" }"#,
    );

    server.steer("invitation", "short");
    assert_has(
        &server.machine.complaint(&["relay", "--domain", "a.test", "--invitation-file", "invitation"]),
        "16 characters",
    );
}

#[test]
fn a_name_is_had_only_with_its_key() {
    let server = Server::new(&[]);
    let (computer, name) = server.joined();
    let script = "openssl req -x509 -newkey ed25519 -nodes -subj / -keyout k.pem -out c.pem && head -c 32 /dev/zero | \
                  openssl s_client -quiet -connect $0 -servername $1 -alpn longleash-relay/1 -cert c.pem -key k.pem";
    let mut stranger = Command::new("sh");
    let answer =
        stranger.args(["-c", script, &server.address, &name]).current_dir(&server.machine.work).output().unwrap();
    assert_eq!(answer.stdout, [1]);
    assert_eq!(computer.json(&["status"])["public"][0]["answers"], true);
}

#[test]
fn a_certificate_is_renewed_when_the_authority_says_and_a_refusal_loses_nothing() {
    let server = Server::new(&[]);
    let (computer, name) = server.joined();
    let first = tunnel(&computer)["certificate"].take();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    server.steer("window.json", json!([now - 20, now - 10]));
    server.steer("rate-limited", "");
    computer.output(&["restart"]);
    until("the refusal", || tunnel(&computer)["certificate"]["problem"].as_str().map(drop));
    assert_has(&computer.output(&["status"]), "The certificate was not renewed.");
    assert!(server.connect(&name).is_ok());

    fs::remove_file(server.machine.work.join("rate-limited")).unwrap();
    computer.output(&["remote", "relay"]);
    let is_new = |it: Value| it.is_object() && it["fingerprint"] != first["fingerprint"] && it["problem"].is_null();
    until("the renewal", || is_new(tunnel(&computer)["certificate"].take()).then_some(()));
    assert_eq!(computer.json(&["status"])["public"][0]["answers"], true);
    assert_eq!(server.noted("order").pop().unwrap()["replaces"], server.noted("issued")[0]["id"]);
    assert_eq!((server.noted("account").len(), server.noted("issued").len()), (1, 2));
}

#[test]
fn the_caa_record_lets_only_this_computers_account_have_a_certificate() {
    let server = Server::new(&[]);
    let (computer, _) = server.joined();
    server.steer("zone", text(&computer.json(&["remote", "caa"])["record"]));
    let order_again = |lost: &[&str]| {
        computer.output(&["remote", "off"]);
        lost.iter().for_each(|file| fs::remove_file(computer.home.join("relay").join(file)).unwrap());
        computer.run(&["remote", "relay"])
    };
    assert!(order_again(&["certificate.pem"]).succeeded);
    // With the name and another account, as the relay's operator would be.
    assert_has(&order_again(&["certificate.pem", "account.json"]).stderr, "The CAA record must name");
    assert_eq!((text(&server.noted("refused")[0]["type"]), server.noted("issued").len()), ("caa", 2));
}

#[test]
fn a_relay_limits_hellos_addresses_and_idle_time() {
    let server = Server::new(&["--max-per-address", "4", "--idle-seconds", "1"]);
    let (computer, name) = server.joined();
    let mut junk = plain(&server.address);
    junk.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert!(is_closed(junk));
    // Well before the daemon's own limit would close it.
    let idle = until("room", || server.connect(&name).ok());
    idle.sock.set_read_timeout(Some(PATIENCE / 3)).unwrap();
    assert!(is_closed(idle));
    // A place that was still resting may come free meanwhile.
    let silent = until("the limit", || {
        Some([(); 4].map(|()| plain(&server.address))).filter(|_| server.connect(&name).is_err())
    });
    assert!(silent.into_iter().all(is_closed));
    until("room", || server.connect(&name).ok());
    assert!(tunnel(&computer)["url"].is_string());
}

/// From that address of the loopback network, which Linux has whole.
fn dial_from(last_byte: u8, address: &str) -> socket2::Socket {
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket.bind(&std::net::SocketAddr::from(([127, 0, 0, last_byte], 0)).into()).unwrap();
    socket.connect(&address.parse::<std::net::SocketAddr>().unwrap().into()).unwrap();
    socket
}

#[test]
fn strangers_at_a_relay_neither_keep_a_daemons_places_nor_end_its_tunnel() {
    let server = Server::new(&[]);
    let (computer, name) = server.joined();
    let enter = |from| server.shake_hands(&name, dial_from(from, &server.address).into());
    let first = Vec::from_iter((0..32).map(|_| enter(2).unwrap()));
    assert!(enter(2).is_err(), "one address has 32 places");
    // More than the daemon has, and none of them ever hangs up.
    let crowd = Vec::from_iter((0..128).map(|number| until("a place", || enter(3 + number / 32).ok())));
    until("the owner's place", || server.connect(&name).ok());
    drop((first, crowd));

    let mut hello = Vec::new();
    server.client(&name).write_tls(&mut hello).unwrap();
    for _ in 0..100 {
        let burst = Vec::from_iter((0..30).map(|_| dial_from(9, &server.address)));
        burst.iter().for_each(|socket| drop((socket.set_linger(Some(Duration::ZERO)), socket.send(&hello))));
        std::thread::sleep(Duration::from_millis(5));
    }
    until("the owner's place", || server.connect(&name).ok());
    assert!(!computer.log().contains("The tunnel is down"), "{}", computer.log());
}

#[test]
fn a_certificate_is_renewed_before_it_expires_even_if_it_cannot_be_saved() {
    let server = Server::new(&[]);
    server.steer("terms.json", json!({"lifetime": 6, "backdate": 0}));
    let computer = server.computer();
    fs::create_dir_all(computer.home.join("relay/certificate.pem")).unwrap();
    let url = computer.json(&["remote", "relay", "relay.test"])["tunnel"]["url"].take();
    assert_has(&computer.log(), "The new certificate is in use, but");
    server.steer("terms.json", json!({"lifetime": 86_400, "backdate": 0}));
    until("the renewal", || (server.noted("issued").len() > 1).then_some(()));
    until("the new certificate", || server.connect(text(&url).strip_prefix("https://").unwrap()).ok());
}

#[test]
fn a_daemon_starts_and_says_why_where_its_relay_is_not_named() {
    let mut computer = Computer::new();
    computer.start(&["--tunnel", "relay"]);
    until("the reason", || tunnel(&computer)["problem"].as_str().map(|it| assert_has(it, "No relay is named")));
    let report: Value = serde_json::from_str(&computer.run(&["doctor", "--json"]).stdout).unwrap();
    assert_eq!(report["tunnel"], tunnel(&computer));
}

#[test]
fn strangers_give_way_and_neither_cut_nor_keep_out_the_owner() {
    let computer = Computer::with_agent("", "");
    let (session, address) = (computer.session(), text(&computer.contact()["url"]).replace("http://", ""));
    let mut stream = computer.api().stream(&format!("session={}", session.id));
    let stall = |start: &[u8]| {
        let mut socket = plain(&address);
        socket.write_all(start).unwrap();
        socket
    };
    let slow_head = stall(b"GET /health HTTP/1.1\r\nHost: loc");
    let slow_body = stall(b"POST /v1/pair HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n{");
    let _crowd = Vec::from_iter((0..130).map(|_| stall(b"G")));
    for oldest in [slow_head, slow_body] {
        // Well before the time limit would close it.
        oldest.set_read_timeout(Some(PATIENCE / 3)).unwrap();
        assert!(is_closed(oldest));
    }
    session.turn(json!([]));
    assert!(stream.any(|event| event["type"] == "turn_ended"));

    let huge = format!("GET /health HTTP/1.1\r\nHost: localhost\r\nA: {}", "a".repeat(70_000));
    let mut status = [0; 12];
    stall(&huge.as_bytes()[..64 << 10]).read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 431");
    let big = json!({"code": "1".repeat(100_000), "name": "Phone"});
    assert_eq!(computer.api_with("").call("POST", "/v1/pair", &big).0, 413);
    let offer = computer.json(&["pair"]);
    let guess = |code: &str| computer.api_with("").call("POST", "/v1/pair", &json!({"code": code, "name": "Phone"})).0;
    assert!((0..50).all(|number| guess(&format!("{number:08}")) == 401));
    assert_eq!(guess(text(&offer["code"])), 201);
}
