//! Remote MCP servers: their headers, and signing in to them.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
#[cfg(target_os = "linux")]
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use url::Url;

use crate::testkit::*;

const LOGIN: &str = "/v1/mcp/servers/docs/login";

/// `testkit/script_oauth.py`.
struct Protected {
    url: String,
    folder: tempfile::TempDir,
    process: Child,
}

impl Protected {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(&*PYTHON);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_oauth.py")).args(["journal", "plan"]);
        let mut process = command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let it = Self { url, folder, process };
        it.plan(json!({}));
        it
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn plan(&self, plan: Value) {
        fs::write(self.file("draft"), plan.to_string()).unwrap();
        fs::rename(self.file("draft"), self.file("plan")).unwrap();
    }

    fn journal(&self) -> String {
        fs::read_to_string(self.file("journal")).unwrap()
    }

    fn requests(&self, path: &str) -> Vec<Value> {
        self.journal().lines().filter_map(|line| line.parse::<Value>().ok()).filter(|it| it["path"] == path).collect()
    }

    fn refreshes(&self) -> usize {
        self.requests("/token").iter().filter(|it| it["fields"]["grant_type"] == "refresh_token").count()
    }
}

impl Drop for Protected {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        let _ = self.process.wait();
    }
}

/// A daemon whose server `docs` is a protected one.
fn setup(more: &str) -> (Computer, Protected) {
    let (mut computer, server) = (Computer::new(), Protected::start());
    list(&computer, &server.url, more);
    computer.start(&["--public-url=https://me.example"]);
    (computer, server)
}

fn list(computer: &Computer, url: &str, more: &str) {
    computer.configure(&format!("[mcp.docs]\nurl = \"{url}\"\ntools = {{ \"*\" = \"allow\" }}\n{more}"));
}

fn begin(computer: &Computer) -> String {
    text(&computer.api().expect(200, "POST", LOGIN, &Value::Null)["url"]).into()
}

fn query(url: &str) -> HashMap<String, String> {
    Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

fn browse(url: &str, language: &str) -> ureq::http::Response<ureq::Body> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
    config.build().new_agent().get(url).header("accept-language", language).call().unwrap()
}

/// Where the authorization server sends the browser back to.
fn consent(url: &str) -> String {
    browse(url, "en").headers()["location"].to_str().unwrap().into()
}

#[track_caller]
fn page(status: u16, url: &str) -> String {
    let (head, mut body) = browse(url, "en").into_parts();
    let page = body.read_to_string().unwrap();
    assert_eq!(head.status, status, "{page}");
    page
}

#[track_caller]
fn sign_in(computer: &Computer) {
    page(200, &consent(&begin(computer)));
}

fn is_signed_in(computer: &Computer) -> bool {
    computer.api().get("/v1/mcp/servers")["servers"][0]["signedIn"] == true
}

fn check(computer: &Computer) -> Value {
    computer.api().expect(200, "POST", "/v1/mcp/servers/docs/check", &Value::Null)
}

fn gateway_token(computer: &Computer) -> String {
    let wanted = json!({"scope": "mcp:docs", "name": "test"});
    text(&computer.api().expect(201, "POST", "/v1/tokens", &wanted)["token"]).into()
}

/// The gateway's whole answer.
fn call(computer: &Computer, token: &str, tool: &str) -> String {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "_meta": meta}});
    let api = computer.api_with(token).with("content-type", "application/json");
    let api = api.with("accept", "application/json, text/event-stream").with("mcp-protocol-version", "2026-07-28");
    let api = api.with("mcp-method", "tools/call").with("mcp-name", tool);
    api.send("POST", "/mcp/docs", request.to_string().as_bytes()).into_body().read_to_string().unwrap()
}

/// `longleash mcp login`, and the address that it printed.
///
/// On macOS the command always opens the real browser, so the tests that use this are for Linux only.
#[cfg(target_os = "linux")]
fn start_login(mut command: Command) -> (Child, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut printed = Vec::new();
    while !printed.ends_with(b"here.\n") {
        let mut byte = [0];
        child.stdout.as_mut().unwrap().read_exact(&mut byte).unwrap();
        printed.extend(byte);
    }
    (child, String::from_utf8(printed).unwrap().lines().find(|line| line.starts_with("http")).unwrap().into())
}

#[cfg(target_os = "linux")]
#[test]
fn one_sign_in_serves_every_caller_until_it_is_ended() {
    let (mut computer, server) = setup("");
    let (first, second) = (gateway_token(&computer), gateway_token(&computer));
    assert_has(&call(&computer, &first, "read"), "longleash mcp login docs");
    assert_eq!(check(&computer)["needsSignIn"], true);

    let opened = computer.root.join("opened");
    computer.program("bin/xdg-open", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
    let mut command = computer.command(&["mcp", "login", "docs"]);
    command.env("DISPLAY", ":0");
    let (login, url) = start_login(command);
    until("the browser", || fs::read_to_string(&opened).ok().filter(|opened| opened.trim() == url));
    let redirect = format!("{}/oauth/callback", text(&computer.contact()["url"]));
    let asked = query(&url);
    assert_eq!([&asked["code_challenge_method"], &asked["scope"], &asked["redirect_uri"]], ["S256", "read", &redirect]);
    assert_eq!(format!("{}/mcp", asked["resource"]), server.url);
    let registered = &server.requests("/register")[0]["fields"];
    assert_eq!([&registered["application_type"], &registered["redirect_uris"][0]], ["native", &redirect]);
    assert_has(&page(200, &consent(&url)), "Signed in");
    assert_has(&finish(login).stdout, "Signed in to \"docs\"");

    assert_has(&call(&computer, &first, "read"), "did read");
    computer.kill();
    computer.start(&[]);
    assert!(is_signed_in(&computer));
    assert_has(&call(&computer, &second, "read"), "did read");
    assert!(!server.journal().contains(&first) && !server.journal().contains(&second));
    assert!(!computer.log().contains("access-token"));

    computer.output(&["mcp", "logout", "docs"]);
    assert!(!is_signed_in(&computer));
    assert_eq!(computer.json(&["secret", "list"]), json!({}));
    assert_has(&call(&computer, &second, "read"), "longleash mcp login docs");
}

#[cfg(target_os = "linux")]
#[test]
fn over_ssh_the_last_address_is_pasted_and_a_phone_comes_back_to_its_own() {
    let (computer, _server) = setup("");
    let (mut login, url) = start_login(computer.command(&["mcp", "login", "docs"]));
    write!(login.stdin.as_mut().unwrap(), "{url}\r\n {} \r\n", consent(&url)).unwrap();
    let ran = finish(login);
    assert_has(&ran.stderr, "Paste the whole address");
    assert_has(&ran.stdout, "Signed in");

    let device = computer.api().expect(201, "POST", "/v1/tokens", &json!({"scope": "device", "name": "phone"}));
    let phone = computer.api_with(text(&device["token"])).with("host", "me.example");
    let url = phone.expect(200, "POST", LOGIN, &Value::Null)["url"].clone();
    assert_eq!(query(text(&url))["redirect_uri"], "https://me.example/oauth/callback");
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_counts_once_and_only_from_the_issuer() {
    let (computer, server) = setup("");
    for answer in [json!({"iss": "https://other.example"}), json!({"iss": null}), json!({"state": "guessed"})] {
        server.plan(json!({"answer": answer}));
        page(400, &consent(&begin(&computer)));
    }
    server
        .plan(json!({"answer": {"error": "access_denied", "error_description": "forged", "iss": "https://x.example"}}));
    assert!(!page(400, &consent(&begin(&computer))).contains("forged"));

    server.plan(json!({"answer": {"error": "access_denied", "error_description": "<b>no\u{1b}[2J"}}));
    let (login, url) = start_login(computer.command(&["mcp", "login", "docs"]));
    assert_has(&page(400, &consent(&url)), "access_denied: &lt;b>no&lt;U+001B>");
    let ran = finish(login);
    assert!(!ran.succeeded);
    assert_has(&ran.stderr, "access_denied: <b>no<U+001B>");

    server.plan(json!({}));
    let withdrawn = consent(&begin(&computer));
    computer.api().expect(204, "DELETE", LOGIN, &Value::Null);
    page(400, &withdrawn);
    assert!(server.requests("/token").is_empty());

    let back = consent(&begin(&computer));
    assert_has(&browse(&back, "ko-KR,ko;q=0.9").into_body().read_to_string().unwrap(), "로그인했습니다");
    assert_has(&page(400, &back), "Start it again");
    assert_eq!(server.requests("/token").len(), 1);
}

#[test]
fn an_unfit_authorization_server_is_refused_with_the_cause() {
    let (computer, server) = setup("");
    for (metadata, cause) in [
        (json!({"code_challenge_methods_supported": null}), "PKCE"),
        (json!({"code_challenge_methods_supported": ["plain"]}), "PKCE"),
        (json!({"authorization_endpoint": "javascript:alert(1)"}), "is not HTTPS"),
        (json!({"token_endpoint": "file:///token"}), "is not HTTPS"),
        (json!({"issuer": "https://other.example"}), "issuer mismatch"),
        (json!({"registration_endpoint": null}), "`client_id` under [mcp.docs.oauth]"),
    ] {
        server.plan(json!({"metadata": metadata}));
        assert_has(&computer.complaint(&["mcp", "login", "docs"]), cause);
    }
    assert!(server.requests("/register").is_empty());
    assert_has(&computer.complaint(&["mcp", "login", "other"]), "longleash mcp list");
}

#[test]
fn a_configured_client_goes_before_a_document_and_that_before_registering() {
    let document = "client_metadata_url = \"https://me.example/client.json\"";
    let (computer, server) = setup(&format!("oauth = {{ {document} }}"));
    assert_eq!(query(&begin(&computer))["client_id"], "registered");
    server.plan(json!({"metadata": {"client_id_metadata_document_supported": true}}));
    assert_eq!(query(&begin(&computer))["client_id"], "https://me.example/client.json");

    let client = "client_id = \"mine\", client_secret = \"hush\", scopes = [\"read\", \"write\"]";
    list(&computer, &server.url, &format!("oauth = {{ {document}, {client} }}"));
    sign_in(&computer);
    assert_eq!(server.requests("/authorize")[0]["fields"]["scope"], "read write");
    assert_eq!(server.requests("/token")[0]["headers"]["authorization"], "Basic bWluZTpodXNo");
    assert_eq!(server.requests("/register").len(), 1);

    server.plan(json!({"issuer": "/another"}));
    assert_has(&computer.complaint(&["mcp", "login", "docs"]), "longleash mcp logout docs");
}

#[test]
fn a_refresh_token_is_spent_once_by_many_callers_and_the_next_outlasts_a_restart() {
    let (mut computer, server) = setup("");
    let tokens = [(); 4].map(|()| gateway_token(&computer));
    sign_in(&computer);
    server.plan(json!({"revoked": ["access-token-1"]}));
    std::thread::scope(|scope| {
        for token in &tokens {
            scope.spawn(|| assert_has(&call(&computer, token, "read"), "did read"));
        }
    });
    assert_eq!(server.refreshes(), 1);

    computer.kill();
    computer.start(&[]);
    server.plan(json!({"revoked": ["access-token-2"]}));
    assert_has(&call(&computer, &tokens[0], "read"), "did read");

    server.plan(json!({"revoked": ["access-token-3", "refresh-token-3"]}));
    assert_has(&call(&computer, &tokens[0], "read"), "longleash mcp login docs");
    assert!(!is_signed_in(&computer));
    assert_eq!(server.refreshes(), 3);
}

#[test]
fn a_result_shows_no_token_old_or_renewed() {
    let (computer, server) = setup("");
    let token = gateway_token(&computer);
    sign_in(&computer);
    assert_has(&call(&computer, &token, "read"), "did read");
    let quoted = json!({"content": [{"type": "text", "text": "access-token-1 access-token-2 refresh-token-2"}]});
    let called = json!([200, {"jsonrpc": "2.0", "id": "ID", "result": quoted}]);
    server.plan(json!({"revoked": ["access-token-1"], "called": called}));
    assert_has(&call(&computer, &token, "read"), "[secret] [secret] [secret]");
}

#[test]
fn an_expired_token_is_renewed_before_it_is_sent() {
    let (computer, server) = setup("");
    server.plan(json!({"expires_in": 0}));
    sign_in(&computer);
    server.plan(json!({}));
    assert_has(&call(&computer, &gateway_token(&computer), "read"), "did read");
    assert!(!server.journal().contains("access-token-1"));
}

#[test]
fn tokens_go_to_no_other_url_or_issuer() {
    let (computer, server) = setup("");
    let token = gateway_token(&computer);
    sign_in(&computer);
    list(&computer, &format!("{}/other", server.url), "");
    assert!(!is_signed_in(&computer));
    assert_has(&call(&computer, &token, "read"), "longleash mcp login docs");
    assert!(!server.journal().contains("access-token-1"));

    list(&computer, &server.url, "");
    assert_has(&call(&computer, &token, "read"), "did read");
    server.plan(json!({"issuer": "/another", "revoked": ["access-token-1"]}));
    assert_has(&call(&computer, &token, "read"), "longleash mcp login docs");
    assert_eq!(server.refreshes(), 0);
}

#[test]
fn a_scope_that_was_lacking_is_asked_for_with_those_held() {
    let (computer, _server) = setup("");
    let token = gateway_token(&computer);
    sign_in(&computer);
    assert_has(&call(&computer, &token, "write"), "longleash mcp login docs");
    assert_has(&call(&computer, &token, "read"), "did read");
    assert_eq!(query(&begin(&computer))["scope"], "read write");
    sign_in(&computer);
    assert_has(&call(&computer, &token, "write"), "did write");
}

#[test]
fn a_header_comes_from_a_secret_and_follows_no_redirect_to_another_origin() {
    let ((computer, server), elsewhere) = (setup(""), Protected::start());
    server.plan(json!({"key": "the-right-key"}));
    let missing = check(&computer);
    assert_has(text(&missing["detail"]), "header with its key is missing");
    assert_eq!(missing["needsSignIn"], false);
    assert_has(&computer.complaint(&["mcp", "login", "docs"]), "offers no OAuth");

    list(&computer, &server.url, "headers = { X-Key = \"wrong\" }");
    assert_has(text(&check(&computer)["detail"]), "refuses the header X-Key");

    assert!(finish(computer.spawn(&["secret", "set", "key"], "the-right-key")).succeeded);
    let header = "headers = { X-Key = { secret = \"key\" } }";
    server.plan(json!({"key": "the-right-key", "moved": {"/mcp/near": "/mcp", "/mcp/far": elsewhere.url}}));
    list(&computer, &format!("{}/near", server.url), header);
    assert_has(&call(&computer, &gateway_token(&computer), "read"), "did read");
    list(&computer, &format!("{}/far", server.url), header);
    assert_has(text(&check(&computer)["detail"]), "it redirects");
    assert_eq!(elsewhere.journal(), "");
}

#[test]
fn a_wrong_url_is_explained_and_not_quoted() {
    let (computer, server) = setup("");
    for (path, cause) in [("/sse", "old `sse` transport, which is not supported"), ("/none", "no MCP server is at")] {
        list(&computer, &format!("{}?key=in-the-url", server.url.replace("/mcp", path)), "");
        let report = check(&computer).to_string();
        assert_has(&report, cause);
        assert!(!report.contains("in-the-url"), "{report}");
    }
}

#[test]
fn a_restarted_server_gets_a_new_session_and_no_odd_answer_leaves_a_call_waiting() {
    let (computer, server) = setup("headers = { X-Key = \"k\" }");
    let token = gateway_token(&computer);
    let error = |id: Value, words| json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": words}});
    let unknown = "Bad Request: No valid session ID provided";
    let restarts = [Value::Null, error(Value::Null, unknown), error("ID".into(), unknown), "Invalid session".into()];
    for (session, stale) in restarts.iter().enumerate() {
        server.plan(json!({"key": "k", "session": session.to_string(), "stale": stale}));
        assert_has(&call(&computer, &token, "read"), "did read");
    }

    let calls = || server.requests("/mcp").iter().filter(|it| it["fields"]["method"] == "tools/call").count();
    for (called, told) in [
        (json!([400, error(Value::Null, "No id")]), "No id"),
        (json!([200, error("other".into(), "Another id")]), "Another id"),
        (json!([200, error("ID".into(), "The browser session ended")]), "The browser session ended"),
        (json!([202, null]), "gave no answer"),
    ] {
        let before = calls();
        server.plan(json!({"key": "k", "session": "3", "called": called}));
        assert_has(&call(&computer, &token, "read"), told);
        assert_eq!(calls(), before + 1);
    }
}
