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
    let computer = Computer::with_server("", "");
    let document: Value = serde_json::from_str(&computer.output(&["openapi"])).unwrap();
    let open = ["/health", "/v1/pair", "/v1/widget/knock", "/v1/widget/claim", "/oauth/callback"];
    let paths = document["paths"].as_object().unwrap().iter().filter(|(path, _)| !open.contains(&path.as_str()));
    let mut routes: Vec<_> =
        paths.flat_map(|(path, it)| it.as_object().unwrap().keys().map(move |method| (method, path))).collect();
    routes.sort();
    let answered = |token: &str, wanted: fn(u16) -> bool| {
        let api = computer.api_with(token.trim());
        let status =
            |method: &str, path: &str| api.send(&method.to_uppercase(), &path.replace("{id}", "x"), b"").status();
        let found = routes.iter().filter(|(method, path)| wanted(status(method, path).as_u16()));
        found
            .map(|(method, path)| format!("{method} {}", path.replace("/v1/sessions/{id}", "S")))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let reached =
        |flags: &[&str]| answered(&computer.output(&[&["token", "create", "--scope"], flags].concat()), |it| it != 403);
    assert_eq!(answered("wrong", |status| status != 401), "");
    assert_eq!(reached(&["mcp"]), "");
    assert_eq!(reached(&["mcp:files"]), "");
    assert_eq!(
        reached(&["view"]),
        "get /v1/agents, get /v1/approvals, get /v1/approvals/{id}, get /v1/sessions, get S, get S/events, \
         get S/transcript, get /v1/stream"
    );
    assert_eq!(
        reached(&["widget", "--agent", "script"]),
        "delete S/attention, delete S/prompts/{promptId}, \
         get /v1/approvals, get /v1/approvals/{id}, get /v1/sessions, get S, get S/changes, get S/commands, get S/diff, \
         get S/events, get S/folder, get S/transcript, get S/undo, get /v1/widget, patch S/prompts/{promptId}, \
         post /v1/agent/stream, post /v1/approvals/{id}, post S/cancel, post S/continue, post S/prompts, post S/queue, \
         post S/resume, post S/tasks/{taskId}/stop, post S/undo, post /v1/widget/session"
    );
    let phone = computer.api_with(text(&paired_phone(&computer)["token"]));
    let stdio = routes
        .iter()
        .filter(|(method, path)| *method == "post" && path.starts_with("/v1/stdio/"))
        .map(|it| it.1.as_str());
    for path in stdio.chain(["/v1/daemon/restart", "/v1/daemon/shutdown", "/v1/doctor"]) {
        phone.expect(403, "POST", &path.replace("{id}", "x"), &json!({"program": BINARY}));
    }
}

#[test]
fn every_route_states_its_scopes_and_takes_those_alone() {
    let computer = Computer::with_server("", "");
    let document: Value = serde_json::from_str(&computer.output(&["openapi"])).unwrap();
    let create = |flags: &[&str]| computer.output(&[&["token", "create", "--scope"], flags].concat()).trim().to_owned();
    let tokens = [
        ("owner", text(&computer.contact()["token"]).to_owned()),
        ("device", create(&["device"])),
        ("view", create(&["view"])),
        ("widget", create(&["widget", "--agent", "script"])),
        ("mcp", create(&["mcp"])),
        ("gateway", create(&["mcp:files"])),
    ];
    let paths = document["paths"].as_object().unwrap().iter();
    let stated = paths.flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .iter()
            .map(|(method, it)| (method.to_uppercase(), path.as_str(), it["security"].clone()))
    });
    // These two speak MCP, and so are not in the document.
    let of_mcp = [("/mcp", "mcp"), ("/mcp/files", "gateway")]
        .map(|(path, scope)| ("POST".into(), path, json!([{"token": [scope]}])));
    let mut routes = Vec::from_iter(stated.chain(of_mcp));
    routes.sort_by_key(|(_, path, _)| *path == "/v1/daemon/shutdown");
    for (method, path, security) in &routes {
        let scopes = security.as_array().unwrap_or_else(|| panic!("{method} {path} states no scope"));
        let ask = |token: &str| computer.api_with(token).send(method, &path.replace("{id}", "x"), b"");
        assert_eq!(ask("wrong").status() != 401, scopes.is_empty(), "{method} {path} with no token");
        // The owner's token comes last, because the last route really shuts the daemon down.
        for (scope, token) in tokens.iter().rev() {
            let answer = ask(token);
            let is_refused = answer.status() == 403
                && answer.into_body().read_to_string().unwrap().contains("scope does not reach this route");
            let is_stated = scopes.is_empty() || scopes.contains(&json!({"token": [scope]}));
            assert_eq!(!is_refused, is_stated, "{method} {path} with {scope}");
        }
    }
    println!("{} routes, {} scopes.", routes.len(), tokens.len());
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
fn a_device_is_renamed_and_then_acts_under_its_new_name() {
    let computer = Computer::with_agent("", "");
    let phone = paired_phone(&computer);
    let (id, api) = (text(&phone["deviceId"]), computer.api_with(text(&phone["token"])));
    let mut stream = api.stream("after=0");
    assert_has(&computer.output(&["devices", "rename", &id[..8], " 업무용 폰 "]), "Renamed My phone to 업무용 폰.");
    let renamed = stream.find(|event| event["type"] == "device_renamed").unwrap();
    assert_eq!([&renamed["name"], &renamed["formerName"]], ["업무용 폰", "My phone"]);

    let session = computer.session();
    api.call("POST", &session.path("/prompts"), &json!({"text": "Hello"}));
    assert_eq!(session.events_of("prompt")[0]["by"], "업무용 폰");

    let path = format!("/v1/devices/{id}");
    for name in ["", " ", "two\nlines", &"x".repeat(1000)] {
        api.expect(422, "PATCH", &path, &json!({"name": name}));
    }
    api.expect(404, "PATCH", "/v1/devices/nobody", &json!({"name": "Mine"}));
    // The audit keeps this name for the daemon's own decisions.
    api.expect(204, "PATCH", &path, &json!({"name": "policy"}));
    computer.output(&["restart"]);
    assert_has(&computer.output(&["devices"]), "policy (device)");

    computer.output(&["token", "create", "--scope", "widget", "--agent", "script"]);
    let widget = format!("/v1/devices/{}", text(&computer.json(&["devices"])["devices"][1]["id"]));
    computer.api().expect(422, "PATCH", &widget, &json!({"name": "Mine"}));
}

#[test]
fn no_token_is_kept_or_passed_on_and_no_file_is_open_to_others() {
    let computer = Computer::with_agent("", "");
    let (phone, owner) = (paired_phone(&computer), computer.contact());
    computer.session().turn(json!([]));
    for file in fs::read_dir(&computer.home).unwrap().map(|entry| entry.unwrap().path()) {
        let content = if file.is_file() { fs::read(&file).unwrap() } else { Vec::new() };
        assert!(!String::from_utf8_lossy(&content).contains(text(&phone["token"])), "{file:?}");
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
