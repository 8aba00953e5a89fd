//! Tokens, scopes, pairing and addresses.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use sha2::Digest;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{self, ClientConfig, ClientConnection, RootCertStore};

use crate::testkit::*;

fn pair(computer: &Computer, code: &str) -> (u16, Value) {
    computer.api_with("").call("POST", "/v1/pair", &json!({"code": code, "name": "My phone"}))
}

fn paired_phone(computer: &Computer) -> Value {
    pair(computer, text(&computer.json(&["pair"])["code"])).1
}

#[test]
fn every_route_is_closed_to_tokens_below_its_scope() {
    let computer = Computer::with_agent("", "");
    let viewer = computer.api_with(computer.output(&["token", "create", "--scope", "view"]).trim());
    let phone = computer.api_with(text(&paired_phone(&computer)["token"]));
    let document: Value = serde_json::from_str(&computer.output(&["openapi"])).unwrap();
    let mut viewable = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().filter(|_| !["/health", "/v1/pair"].contains(&path.as_str()))
        {
            let status = |api: &Api| api.send(&method.to_uppercase(), &path.replace("{id}", "x"), b"").status();
            assert_eq!(status(&computer.api_with("wrong")), 401, "{method} {path}");
            viewable.extend((status(&viewer) != 403).then(|| format!("{method} {path}")));
        }
    }
    viewable.sort();
    let session = "get /v1/sessions/{id}";
    let (events, transcript) = (format!("{session}/events"), format!("{session}/transcript"));
    assert_eq!(
        viewable,
        ["get /v1/agents", "get /v1/approvals", "get /v1/sessions", session, &events, &transcript, "get /v1/stream"]
    );
    for path in ["/v1/daemon/restart", "/v1/daemon/shutdown", "/v1/doctor"] {
        phone.expect(403, "POST", path, &json!({"program": BINARY}));
    }
}

#[test]
fn only_our_own_hosts_and_origins_are_served() {
    let mut computer = Computer::new();
    computer.start(&["--public-url", "https://me.example"]);
    let phone = paired_phone(&computer);
    let own = text(&computer.contact()["url"]).to_owned();
    for (status, headers) in [
        (200, &[("origin", own.as_str())][..]),
        (200, &[("host", "me.example"), ("origin", "https://me.example")]),
        (403, &[("host", "me.example"), ("origin", "http://me.example")]),
        (403, &[("host", "me.example.evil.example")]),
        (403, &[("host", "localhost.evil.example")]),
        (403, &[("origin", "http://127.0.0.1:3000")]),
        (403, &[("origin", "null")]),
    ] {
        let api =
            headers.iter().fold(computer.api_with(text(&phone["token"])), |api, (name, value)| api.with(name, value));
        assert_eq!(api.call("GET", "/v1/sessions", &Value::Null).0, status, "{headers:?}");
    }
    computer.api().with("host", "me.example").expect(401, "GET", "/v1/sessions", &Value::Null);
    assert_has(&computer.output(&["pair"]), "works away from home");
}

#[test]
fn a_code_works_once_and_wrong_guesses_burn_only_the_short_one() {
    let computer = Computer::with_agent("", "");
    let first = computer.json(&["pair"]);
    assert_eq!(pair(&computer, &text(&first["shortCode"]).to_lowercase().replace('-', " ")).0, 201);
    assert_eq!(pair(&computer, text(&first["code"])).0, 401);

    let second = computer.json(&["pair"]);
    assert_eq!([(); 5].map(|()| pair(&computer, "AAAA-AAAA").0), [401; 5]);
    assert_eq!([pair(&computer, text(&second["shortCode"])).0, pair(&computer, text(&second["code"])).0], [401, 201]);
}

#[test]
fn a_device_outlasts_a_kill_until_it_is_revoked() {
    let mut computer = Computer::with_agent("", "");
    let phone = paired_phone(&computer);
    let token = text(&phone["token"]);
    computer.kill();
    computer.start(&[]);
    let stream = computer.api_with(token).stream("after=0");
    assert_has(&computer.output(&["devices"]), "My phone");

    computer.output(&["devices", "revoke", &text(&phone["deviceId"])[..8]]);
    stream.for_each(|event| assert_eq!(event["type"], "device_paired"));
    computer.output(&["restart"]);
    computer.api_with(token).expect(401, "GET", "/v1/sessions", &Value::Null);
}

#[test]
fn no_token_is_kept_or_passed_on_and_no_file_is_open_to_others() {
    let computer = Computer::with_agent("", "");
    let (phone, owner) = (paired_phone(&computer), computer.contact());
    computer.session().turn(json!([]));
    for file in fs::read_dir(&computer.home).unwrap().map(|entry| entry.unwrap().path()) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(text(&phone["token"])), "{file:?}");
        assert!(
            file.ends_with("config.toml") || file.metadata().unwrap().permissions().mode() & 0o077 == 0,
            "{file:?}"
        );
    }
    assert!(!(json!(computer.journal()).to_string() + &computer.log()).contains(text(&owner["token"])));
}

#[test]
fn pair_draws_no_address_that_a_phone_cannot_reach() {
    let computer = Computer::with_agent("", "");
    assert_has(&computer.complaint(&["pair"]), "longleash pair --lan");
    let pairing = computer.json(&["pair"]);
    assert_eq!([&pairing["reach"], &pairing["qr"]], [&json!("computer"), &Value::Null]);
}

#[test]
fn the_lan_is_remembered_and_keeps_its_certificate() {
    let computer = Computer::with_agent("", "");
    computer.json(&["pair", "--lan"]);
    let lan = || {
        let addresses = computer.json(&["status"])["addresses"].take();
        addresses.as_array().unwrap().iter().find(|address| address["fingerprint"].is_string()).unwrap().clone()
    };
    let before = lan();
    computer.output(&["restart"]);
    assert_eq!(lan(), before);

    let certificate = CertificateDer::from_pem_file(computer.home.join("lan.pem")).unwrap();
    let digest: Vec<_> = sha2::Sha256::digest(&certificate).iter().map(|byte| format!("{byte:02X}")).collect();
    assert_has(&computer.log(), &digest.join(":"));
    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let socket =
        std::net::TcpStream::connect(format!("127.0.0.1:{}", text(&before["url"]).rsplit(':').next().unwrap()))
            .unwrap();
    let mut tls = rustls::StreamOwned::new(
        ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap(),
        socket,
    );
    let owner = computer.contact();
    write!(
        tls,
        "GET /v1/agents HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n",
        text(&owner["token"])
    )
    .unwrap();
    let mut status = [0; 12];
    tls.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 401", "the owner's token is no good on the network, whatever the Host");
}
