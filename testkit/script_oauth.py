#!/usr/bin/env python3
"""A protected MCP server and its authorization server, on two loopback ports. It prints the first's URL, and ends with stdin.

usage: script_oauth.py JOURNAL PLAN

JOURNAL gets each request as {"at": "mcp"|"auth", "path", "headers", "fields"}. PLAN is a JSON file, read at each request:

  metadata    laid over the authorization server's metadata
  issuer      what the server names as its authorization server; a path makes it another issuer on the same port
  answer      laid over the query that the browser is sent back with
  expires_in  of new access tokens
  revoked     tokens that are refused
  key         it offers no OAuth, and wants this in X-Key
  session     the one session that it knows
  stale       the body of its 400 to any other session
  called      [status, body] that answers a tool call; in this body and the last, "ID" stands for the request's id
  moved       {path: URL} of redirects, on both ports

A refresh token works once. The tool `read` takes the scope "read", and `write` the scope "write".
"""
import base64
import hashlib
import itertools
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

Json = dict[str, Any]

journal, plan_file = open(sys.argv[1], "ab", buffering=0), Path(sys.argv[2])
codes: dict[str, Json] = {}
# Each token's scopes.
access: dict[str, str] = {}
refresh: dict[str, str] = {}
serial = itertools.count(1)


def origin(server: ThreadingHTTPServer) -> str:
    return f"http://127.0.0.1:{server.server_port}"


class Handler(BaseHTTPRequestHandler):
    def serve(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.fields: Json = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or url.query))
        self.plan: Json = json.loads(plan_file.read_text())
        named = self.plan.get("issuer", "")
        self.issuer: str = named if "://" in named else origin(auth) + named
        at, headers = "mcp" if self.server is mcp else "auth", {k.lower(): v for k, v in self.headers.items()}
        journal.write(json.dumps({"at": at, "path": url.path, "headers": headers, "fields": self.fields}).encode() + b"\n")
        if url.path in self.plan.get("moved", {}):
            self.reply(307, location=self.plan["moved"][url.path])
        elif at == "auth":
            self.authority(url.path)
        elif url.path == "/resource" and "key" not in self.plan:
            self.reply(200, {"resource": origin(mcp), "authorization_servers": [self.issuer]})
        elif url.path.startswith("/mcp") and self.command == "POST":
            self.protected()
        else:
            self.reply(404)

    do_GET = do_POST = do_DELETE = serve

    def protected(self) -> None:
        method, params = self.fields["method"], self.fields.get("params", {})
        token, needed = self.headers.get("authorization", "").removeprefix("Bearer "), params.get("name", "read")
        challenge = f'Bearer resource_metadata="{origin(mcp)}/resource", scope="{needed}"'
        if "key" in self.plan:
            if self.headers.get("x-key") != self.plan["key"]:
                return self.reply(401)
        elif token not in access or token in self.plan.get("revoked", []):
            return self.reply(401, www_authenticate=challenge)
        elif needed not in access[token].split():
            return self.reply(403, www_authenticate=f'{challenge}, error="insufficient_scope"')
        if "id" not in self.fields:
            return self.reply(202)
        session = self.plan.get("session")
        if self.headers.get("mcp-session-id", session) != session:
            return self.reply(400, self.plan["stale"])
        if method == "tools/call" and "called" in self.plan:
            return self.reply(*self.plan["called"])
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "protected", "version": "1"}},
            "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("read", "write")]},
            "tools/call": {"content": [{"type": "text", "text": f"did {needed}"}]},
        }.get(method)
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        self.reply(200, {"jsonrpc": "2.0", "id": self.fields["id"], **outcome}, **({"mcp_session_id": session} if session else {}))

    def authority(self, path: str) -> None:
        fields = self.fields
        if path.startswith("/.well-known/oauth-authorization-server"):
            self.reply(200, {
                "issuer": self.issuer, "authorization_endpoint": f"{origin(auth)}/authorize",
                "token_endpoint": f"{origin(auth)}/token", "registration_endpoint": f"{origin(auth)}/register",
                "code_challenge_methods_supported": ["S256"], "authorization_response_iss_parameter_supported": True,
                **self.plan.get("metadata", {})})
        elif path == "/register":
            self.reply(201, {**fields, "client_id": "registered", "client_secret": "registered-secret"})
        elif path == "/authorize":
            code = f"code-{next(serial)}"
            codes[code] = fields
            answer = {"code": code, "state": fields["state"], "iss": self.issuer, **self.plan.get("answer", {})}
            query = urlencode({name: value for name, value in answer.items() if value is not None})
            self.reply(302, location=f"{fields['redirect_uri']}?{query}")
        elif path == "/token" and (scope := self.granted()) is not None:
            number = len(access) + 1
            tokens = {"access_token": f"access-token-{number}", "refresh_token": f"refresh-token-{number}"}
            access[tokens["access_token"]] = refresh[tokens["refresh_token"]] = scope
            self.reply(200, {**tokens, "token_type": "Bearer", "expires_in": self.plan.get("expires_in", 3600)})
        else:
            self.reply(400, {"error": "invalid_grant"})

    def granted(self) -> str | None:
        fields = self.fields
        if "authorization" not in self.headers and fields.get("client_id") == "registered":
            return None
        if fields.get("resource") != origin(mcp) or fields.get("refresh_token") in self.plan.get("revoked", []):
            return None
        if fields["grant_type"] == "refresh_token":
            return refresh.pop(fields["refresh_token"], None)
        asked, digest = codes.pop(fields["code"]), hashlib.sha256(fields["code_verifier"].encode()).digest()
        is_proved = base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        return asked.get("scope", "") if is_proved and fields["redirect_uri"] == asked["redirect_uri"] else None

    def reply(self, status: int, body: Json | None = None, **headers: str) -> None:
        content = json.dumps(body).replace('"ID"', json.dumps(self.fields.get("id"))).encode() if body else b""
        self.send_response(status)
        for name, value in {"content_type": "application/json", "content_length": str(len(content)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass


ThreadingHTTPServer.request_queue_size = 64
mcp, auth = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
for server in mcp, auth:
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"{origin(mcp)}/mcp", flush=True)
sys.stdin.read()
