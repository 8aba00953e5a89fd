//! `longleash dev`, between a client and a dev server that are both plain sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;

use crate::testkit::*;

const NAVIGATION: &str = "Sec-Fetch-Dest: document\r\n";

struct Proxied {
    server: TcpListener,
    proxy: Child,
    host: String,
    _computer: Computer,
}

impl Proxied {
    fn new() -> Self {
        let (computer, server) = (Computer::with_agent("", ""), TcpListener::bind("127.0.0.1:0").unwrap());
        let mut proxy =
            computer.spawn(&["dev", &server.local_addr().unwrap().to_string(), "--listen", "127.0.0.1:0"], "");
        let url = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, proxy, host: url.strip_prefix("http://").unwrap().into(), _computer: computer }
    }

    fn send(&self, version: &str, host: &str, headers: &str) -> BufReader<TcpStream> {
        let mut browser = TcpStream::connect(self.host.replace("localhost", "127.0.0.1")).unwrap();
        browser.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(browser, "GET /a?b=c HTTP/{version}\r\nHost: {host}\r\n{headers}\r\n").unwrap();
        BufReader::new(browser)
    }

    /// Gives the request as the dev server saw it, and the response's head and body as the browser did.
    fn exchange(&self, headers: &str, response: &str, body: &[u8]) -> (String, String, Vec<u8>) {
        // HTTP/1.0, so that the body comes with no chunks around it.
        let mut browser = self.send("1.0", &self.host, headers);
        let mut server = BufReader::new(self.server.accept().unwrap().0);
        let request = head(&mut server);
        let start = format!("HTTP/1.1 {response}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
        server.get_mut().write_all(&[start.as_bytes(), body].concat()).unwrap();
        let (head, mut body) = (head(&mut browser), Vec::new());
        browser.read_to_end(&mut body).unwrap();
        (request, head, body)
    }
}

impl Drop for Proxied {
    fn drop(&mut self) {
        self.proxy.kill().unwrap();
        self.proxy.wait().unwrap();
    }
}

fn head(stream: &mut impl BufRead) -> String {
    stream
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .map(|line| line.to_lowercase() + "\n")
        .collect()
}

#[test]
fn a_page_of_any_shape_and_charset_gains_one_script_and_keeps_its_bytes() {
    let proxied = Proxied::new();
    let korean = b"<title>\xc7\xd1\xb1\xdb</title>";
    for (before, after) in [
        (
            &b"<!doctype html><!-- <head> --><HTML lang=en><HEAD data-a='>'>"[..],
            &b"</HEAD><svg><head></head></svg>"[..],
        ),
        (b"\xef\xbb\xbf<!doctype html>\r\n", b"<p>no head</p>"),
        (b"", korean),
        (b"only text", b""),
    ] {
        let conditional = format!("{NAVIGATION}If-None-Match: \"1\"\r\nAccept-Encoding: zstd\r\n");
        let (request, head, body) = proxied.exchange(
            &conditional,
            "200 OK\r\nContent-Type: text/html\r\nETag: \"1\"",
            &[before, after].concat(),
        );
        assert!(
            request.contains("accept-encoding: identity")
                && !request.contains("if-none-match")
                && !head.contains("etag")
        );
        let added = body.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
        let added = str::from_utf8(added.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&body)))).unwrap();
        assert!(
            added.starts_with("<script src=\"http://localhost:") && added.matches("<script").count() == 1,
            "{added}"
        );
    }
}

#[test]
fn a_page_that_a_service_worker_fetches_gains_the_script_and_a_frame_does_not() {
    let proxied = Proxied::new();
    let scripts = |destination: &str| {
        let headers = format!("Sec-Fetch-Dest: {destination}\r\nSec-Fetch-Mode: navigate\r\n");
        let body = proxied.exchange(&headers, "200 OK\r\nContent-Type: text/html", b"<p>").2;
        String::from_utf8(body).unwrap().matches("<script").count()
    };
    assert_eq!(["empty", "iframe"].map(scripts), [1, 0]);
}

#[test]
fn cookies_stay_apart_and_a_redirect_stays_behind_the_proxy() {
    let proxied = Proxied::new();
    let port = proxied.server.local_addr().unwrap().port();
    for (location, expected) in [
        (format!("http://localhost:{port}/in?a=b"), format!("http://{}/in?a=b", proxied.host)),
        (format!("http://127.0.0.1:{port}"), format!("http://{}", proxied.host)),
        (format!("http://sign-in.example:{port}/"), format!("http://sign-in.example:{port}/")),
        ("/in".into(), "/in".into()),
    ] {
        let response = format!("302 Found\r\nLocation: {location}\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2");
        let (request, head, _) = proxied.exchange("Cookie: c=3\r\nOrigin: http://a.localhost\r\n", &response, b"");
        ["get /a?b=c ", "cookie: c=3\n", "origin: http://a.localhost\n"]
            .into_iter()
            .for_each(|part| assert_has(&request, part));
        assert_has(&head, &format!("location: {expected}\n"));
        assert_has(&head, "set-cookie: a=1\nset-cookie: b=2\n");
    }
}

#[test]
fn an_upgrade_is_a_tunnel_both_ways() {
    let proxied = Proxied::new();
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: vite-hmr\r\n";
    let mut browser = proxied.send("1.1", &proxied.host, upgrade);
    let mut server = BufReader::new(proxied.server.accept().unwrap().0);
    assert_has(&head(&mut server), "sec-websocket-protocol: vite-hmr");
    write!(server.get_mut(), "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\nupdate\n\n").unwrap();
    assert_has(&head(&mut browser), "sec-websocket-protocol: vite-hmr");
    write!(browser.get_mut(), "ping\n\n").unwrap();
    assert_eq!([head(&mut browser), head(&mut server)], ["update\n", "ping\n"]);
}

#[test]
fn only_this_computer_is_served() {
    let proxied = Proxied::new();
    for host in ["localhost.evil.example", "evil.example:80", "127.0.0.1.evil.example", ""] {
        assert_has(&head(&mut proxied.send("1.1", host, "")), " 403 ");
    }
    let computer = Computer::with_agent("", "");
    assert_has(&computer.complaint(&["dev", "3000", "--listen", "0.0.0.0:0"]), "127.0.0.1");
    assert_has(&computer.complaint(&["dev", "https://localhost:3000"]), "longleash widget add");
    assert_has(
        &computer.complaint(&["dev", "3000", "--listen", "127.0.0.1:0", "--agent", "nope"]),
        "There is no agent",
    );
}
