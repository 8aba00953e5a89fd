#!/usr/bin/env python3
"""A certificate authority that speaks ACME on loopback, with what pebble lacks: CAA, ARI and rate limits.

usage: mock_acme.py FOLDER --validate HOST:PORT [--lifetime SECONDS] [--backdate SECONDS] [--ari]

It prints {"directory": URL, "root": FILE}, and ends when its stdin does. The root signs its own HTTPS and all that it issues.
It validates tls-alpn-01 at HOST:PORT, with the order's name as SNI. It tells accounts apart by key, and checks no signature.
It needs `openssl` on PATH. A test steers it by files in FOLDER, each optional and read at each use:

  zone          lines such as `NAME. 300 IN CAA 0 issue "ca.test; accounturi=URL"`. Its own identity is ca.test.
  rate-limited  while it exists, a new order is refused
  window.json   ARI's window, as [START, END] in Unix seconds. Without it, the window is in the certificate's last third.
  terms.json    {"lifetime": SECONDS, "backdate": SECONDS}, in place of the flags

FOLDER/journal.jsonl gets a line for each of these, with the kind in "event":

  account  {url}                      order    {name, account, replaces}   issued  {name, account, id, notAfter}
  ari      {id}                       refused  {name, account, type, detail}

`id` and `replaces` are ARI's identifiers. `type` is ACME's: rateLimited, caa, connection, unauthorized and so on.
"""
import argparse
import base64
import hashlib
import json
import re
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

IDENTITY = "ca.test"
ALPN = "acme-tls/1"
# The DER of a critical id-pe-acmeIdentifier, up to its 32 bytes.
ACME_EXTENSION = bytes.fromhex("06082b0601050507011f" "0101ff" "0422" "0420")
CAA_ISSUE = re.compile(r'^(\S+?)\.?\s+(?:\d+\s+)?(?:IN\s+)?CAA\s+\d+\s+issue\s+"([^"]*)"', re.MULTILINE)
NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
DAY = 86_400

Json = dict[str, Any]


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def stamp(seconds: float, form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return time.strftime(form, time.gmtime(seconds))


def openssl(*words: str | Path, input: bytes = b"", cwd: str | None = None) -> bytes:
    done = subprocess.run(["openssl", *words], input=input, cwd=cwd, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"openssl {words[0]} failed: {done.stderr.decode()}")
    return done.stdout


def names_in(kind: str, der: bytes) -> list[str]:
    """The DNS names of a certificate (x509) or of a request for one (req)."""
    return re.findall(r"DNS:([^\s,]+)", openssl(kind, "-inform", "DER", "-noout", "-text", input=der).decode())


class Problem(Exception):
    def __init__(self, type: str, detail: str, status: int = 403) -> None:
        self.type, self.detail, self.status = type, detail, status

    def json(self) -> Json:
        return {"type": f"urn:ietf:params:acme:error:{self.type}", "detail": self.detail, "status": self.status}


@dataclass
class Certificate:
    id: str
    pem: bytes
    start: int
    end: int


class Root:
    def __init__(self, folder: Path) -> None:
        self.file, self.key, self.key_id = folder / "root.pem", folder / "root.key", secrets.token_bytes(20)
        extensions = [f"subjectKeyIdentifier={self.key_id.hex(':')}", "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"]
        openssl("req", "-x509", "-config", "/dev/null", *NEW_KEY, "-keyout", self.key, "-out", self.file, "-days", "3650",
                "-subj", "/CN=Mock ACME root", *(word for extension in extensions for word in ("-addext", extension)))

    def sign(self, request: bytes, subject: str, start: int, end: int) -> Certificate:
        """`openssl ca` needs a folder, but only it can set a lifetime to the second."""
        serial = b"\x01" + secrets.token_bytes(15)
        settings = f"""
            [mock]
            database = index
            serial = serial
            default_md = sha256
            policy = any
            x509_extensions = leaf
            [any]
            commonName = optional
            [leaf]
            subjectAltName = {subject}
            basicConstraints = critical,CA:FALSE
            keyUsage = critical,digitalSignature
            extendedKeyUsage = serverAuth
            authorityKeyIdentifier = keyid:always
        """
        with tempfile.TemporaryDirectory() as folder:
            files = {"settings": settings.encode(), "index": b"", "serial": serial.hex().encode(), "request": request}
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            pem = openssl("ca", "-batch", "-notext", "-config", "settings", "-name", "mock", "-outdir", ".", "-cert", self.file,
                          "-keyfile", self.key, "-inform", "DER", "-in", "request", "-subj", "/CN=Mock ACME leaf",
                          "-startdate", stamp(start, "%y%m%d%H%M%SZ"), "-enddate", stamp(end, "%y%m%d%H%M%SZ"), cwd=folder)
        return Certificate(f"{encode(self.key_id)}.{encode(serial)}", pem + self.file.read_bytes(), start, end)

    def https(self) -> ssl.SSLContext:
        key, chain = self.file.with_name("https.key"), self.file.with_name("https.pem")
        request = openssl("req", "-new", *NEW_KEY, "-keyout", key, "-subj", "/CN=https", "-outform", "DER")
        now = int(time.time())
        chain.write_bytes(self.sign(request, "IP:127.0.0.1", now - DAY, now + DAY).pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain, key)
        return context


def validate(address: str, name: str, key_authorization: str) -> None:
    host, _, port = address.rpartition(":")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols([ALPN])
    try:
        with context.wrap_socket(socket.create_connection((host, int(port)), timeout=10), server_hostname=name) as tls:
            protocol, certificate = tls.selected_alpn_protocol(), tls.getpeercert(binary_form=True) or b""
    except OSError as error:
        raise Problem("connection", f"Could not shake hands with {name}: {error}", 400) from None
    if protocol != ALPN:
        raise Problem("unauthorized", f"{name} did not agree to {ALPN}")
    if names_in("x509", certificate) != [name]:
        raise Problem("unauthorized", f"The challenge's certificate is not for {name} alone")
    if ACME_EXTENSION + hashlib.sha256(key_authorization.encode()).digest() not in certificate:
        raise Problem("unauthorized", "The challenge's certificate lacks this account's critical acmeIdentifier")


def check_caa(zone: str, name: str, account: str) -> None:
    """The nearest name with a record decides (RFC 8659), and a record may name one account (RFC 8657)."""
    def allows(value: str) -> bool:
        issuer, *parameters = (part.strip() for part in value.split(";"))
        return issuer == IDENTITY and all(part == f"accounturi={account}" for part in parameters if part.startswith("accounturi="))

    owner = name
    while owner:
        if values := [value for holder, value in CAA_ISSUE.findall(zone) if holder.lower() == owner]:
            if not any(map(allows, values)):
                raise Problem("caa", f"CAA record for {owner} prevents issuance")
            return
        owner = owner.partition(".")[2]


@dataclass
class Order:
    """Also its one authorization and its one challenge."""
    url: str
    account: str
    name: str
    replaces: str | None
    token: str
    status: str = "pending"
    error: Json | None = None
    certificate: Certificate | None = None

    def json(self) -> Json:
        optional = {"error": self.error, "replaces": self.replaces, "certificate": self.certificate and f"{self.url}/certificate"}
        return {"status": self.status, "identifiers": [{"type": "dns", "value": self.name}], "finalize": f"{self.url}/finalize",
                "authorizations": [f"{self.url}/authorization"], **{key: value for key, value in optional.items() if value}}

    def challenge(self) -> Json:
        return {"type": "tls-alpn-01", "url": f"{self.url}/challenge", "token": self.token,
                "status": "valid" if self.status == "ready" else self.status, **({"error": self.error} if self.error else {})}

    def authorization(self) -> Json:
        challenge = self.challenge()
        return {"status": challenge["status"], "identifier": {"type": "dns", "value": self.name}, "challenges": [challenge]}


@dataclass
class Reply:
    body: Json | bytes
    status: int = 200
    location: str | None = None


class Authority:
    def __init__(self, args: argparse.Namespace, url: str) -> None:
        self.args, self.url = args, url
        self.folder: Path = args.folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.root = Root(self.folder)
        self.thumbprints: dict[str, str] = {}
        self.orders: dict[str, Order] = {}
        self.issued: dict[str, Certificate] = {}
        (self.folder / "journal.jsonl").touch()

    def read(self, name: str) -> str | None:
        try:
            return (self.folder / name).read_text()
        except FileNotFoundError:
            return None

    def note(self, event: str, **fields: object) -> None:
        with open(self.folder / "journal.jsonl", "a") as journal:
            journal.write(json.dumps({"event": event, **fields}) + "\n")

    def refuse(self, order: Order, problem: Problem) -> Problem:
        self.note("refused", name=order.name, account=order.account, type=problem.type, detail=problem.detail)
        return problem

    def get(self, path: str) -> Reply:
        match path.split("/")[1:]:
            case ["directory"]:
                names = ["newNonce", "newAccount", "newOrder", *(["renewalInfo"] if self.args.ari else [])]
                return Reply({**{name: f"{self.url}/{name}" for name in names}, "meta": {"caaIdentities": [IDENTITY]}})
            case ["newNonce"]:
                return Reply(b"")
            case ["renewalInfo", id] if self.args.ari and id in self.issued:
                self.note("ari", id=id)
                last, life = self.issued[id].end, self.issued[id].end - self.issued[id].start
                start, end = json.loads(self.read("window.json") or "null") or (last - life / 3, last - life / 6)
                return Reply({"suggestedWindow": {"start": stamp(start), "end": stamp(end)}})
        raise Problem("malformed", f"There is nothing at {path}", 404)

    def post(self, path: str, header: Json, payload: Json | None) -> Reply:
        if path == "/newAccount":
            return self.new_account(header["jwk"])
        account = header.get("kid")
        if account not in self.thumbprints:
            raise Problem("accountDoesNotExist", f"There is no account {account}", 400)
        if path == "/newOrder" and payload:
            return self.new_order(account, payload)
        token, _, part = path.removeprefix("/order/").partition("/")
        order = self.orders.get(token)
        if not order or order.account != account:
            raise Problem("malformed", f"This account has nothing at {path}", 404)
        match part:
            case "authorization":
                return Reply(order.authorization())
            case "challenge":
                if payload is not None and order.status == "pending":
                    self.challenge(order)
                return Reply(order.challenge())
            case "certificate" if order.certificate:
                return Reply(order.certificate.pem)
            case "finalize" if payload:
                self.finalize(order, decode(payload["csr"]))
        return Reply(order.json())

    def new_account(self, key: Json) -> Reply:
        members = {name: key[name] for name in ("crv", "e", "kty", "n", "x", "y") if name in key}
        thumbprint = encode(hashlib.sha256(json.dumps(members, separators=(",", ":")).encode()).digest())
        url = f"{self.url}/account/{thumbprint}"
        if url in self.thumbprints:
            return Reply({"status": "valid"}, 200, url)
        self.thumbprints[url] = thumbprint
        self.note("account", url=url)
        return Reply({"status": "valid"}, 201, url)

    def new_order(self, account: str, payload: Json) -> Reply:
        [identifier], token = payload["identifiers"], secrets.token_urlsafe()
        order = Order(f"{self.url}/order/{token}", account, identifier["value"], payload.get("replaces"), token)
        self.note("order", name=order.name, account=account, replaces=order.replaces)
        if self.read("rate-limited") is not None:
            raise self.refuse(order, Problem("rateLimited", "too many certificates (50) already issued in the last 168h0m0s", 429))
        if order.replaces and order.replaces not in self.issued:
            raise self.refuse(order, Problem("malformed", f"No certificate {order.replaces} was issued", 400))
        self.orders[token] = order
        return Reply(order.json(), 201, order.url)

    def challenge(self, order: Order) -> None:
        try:
            validate(self.args.validate, order.name, f"{order.token}.{self.thumbprints[order.account]}")
            check_caa(self.read("zone") or "", order.name, order.account)
            order.status = "ready"
        except Problem as problem:
            order.status, order.error = "invalid", self.refuse(order, problem).json()

    def finalize(self, order: Order, request: bytes) -> None:
        if order.status != "ready":
            raise self.refuse(order, Problem("orderNotReady", f"The order is {order.status}"))
        if names_in("req", request) != [order.name]:
            raise self.refuse(order, Problem("badCSR", f"The request is not for {order.name} alone", 400))
        terms = vars(self.args) | json.loads(self.read("terms.json") or "{}")
        start = int(time.time()) - terms["backdate"]
        certificate = self.root.sign(request, f"DNS:{order.name}", start, start + terms["lifetime"])
        order.status, order.certificate, self.issued[certificate.id] = "valid", certificate, certificate
        self.note("issued", name=order.name, account=order.account, id=certificate.id, notAfter=stamp(certificate.end))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    authority: Authority

    def answer(self) -> Reply:
        if self.command != "POST":
            return self.authority.get(self.path)
        signed = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        return self.authority.post(self.path, json.loads(decode(signed["protected"])), json.loads(decode(signed["payload"]) or "null"))

    def do_GET(self) -> None:
        try:
            reply = self.answer()
            type = "application/pem-certificate-chain" if isinstance(reply.body, bytes) else "application/json"
        except Problem as problem:
            reply, type = Reply(problem.json(), problem.status), "application/problem+json"
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": type, "Content-Length": str(len(body)), "Replay-Nonce": secrets.token_urlsafe(),
                   "Location": reply.location, "Retry-After": "1" if self.path.startswith("/renewalInfo") else None}
        self.send_response_only(reply.status)
        for name, value in headers.items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET


class Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client may hang up, or distrust the root.
        if not isinstance(sys.exc_info()[1], (ConnectionError, ssl.SSLError)):
            super().handle_error(request, client_address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validate", required=True, metavar="HOST:PORT")
    parser.add_argument("--lifetime", type=int, default=90 * DAY, help="seconds from a certificate's start to its end")
    parser.add_argument("--backdate", type=int, default=0, help="seconds of that which have passed when it is issued")
    parser.add_argument("--ari", action="store_true")
    args = parser.parse_args()

    server = Server(("127.0.0.1", 0), Handler)
    authority = Handler.authority = Authority(args, f"https://127.0.0.1:{server.server_port}")
    server.socket = authority.root.https().wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(json.dumps({"directory": f"{authority.url}/directory", "root": str(authority.root.file)}), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
