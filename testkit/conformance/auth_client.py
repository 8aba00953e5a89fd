#!/usr/bin/env python3
"""The client for the conformance suite's auth scenarios. It is the user and the browser; $LONGLEASH does all of OAuth.

usage: auth_client.py SERVER_URL

It lists the server, calls its tools through the gateway, and runs `longleash mcp login` whenever the gateway says to.
"""
import json
import os
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

Json = dict[str, Any]

REVISION = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {}}
# A user gives up after this many.
LOGINS = 3

binary, folder = os.environ["LONGLEASH"], tempfile.TemporaryDirectory()
home = Path(folder.name)
env = {"HOME": folder.name, "LONGLEASH_HOME": folder.name, "PATH": folder.name, "SHELL": "/bin/false"}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class NeedsLogin(Exception):
    pass


def fetch(url: str, body: Json | None = None, headers: dict[str, str] | None = None) -> str:
    request = urllib.request.Request(url, json.dumps(body).encode() if body else None, headers or {})
    try:
        return str(opener.open(request).read().decode())
    except urllib.error.HTTPError as refusal:
        return refusal.read().decode()


def settings() -> str:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: context[key] for key in ("client_id", "client_secret") if key in context}
    if os.environ["MCP_CONFORMANCE_SCENARIO"] == "auth/basic-cimd":
        oauth["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    lines = ["[server]", 'listen = "127.0.0.1:0"', "[mcp.it]", f'url = "{sys.argv[1]}"', 'tools = { "*" = "allow" }']
    return "\n".join(lines + [f"oauth.{key} = {json.dumps(value)}" for key, value in oauth.items()])


def log_in() -> None:
    command = [binary, "mcp", "login", "it"]
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as login:
        for line in login.stdout or []:
            if line.startswith("http"):
                fetch(line.strip())
    if login.returncode:
        sys.exit("The sign-in failed.")


def ask(route: str, token: str, method: str, params: Json) -> Json:
    headers = {
        "authorization": f"Bearer {token}", "content-type": "application/json",
        "accept": "application/json, text/event-stream", "mcp-protocol-version": REVISION, "mcp-method": method,
        **({"mcp-name": params["name"]} if "name" in params else {})}
    answer = fetch(route, {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}, headers)
    if "longleash mcp login it" in answer:
        raise NeedsLogin
    message = json.loads(answer.strip().splitlines()[-1].removeprefix("data:") if "data:" in answer else answer)
    if "result" not in message or message["result"].get("isError"):
        sys.exit(answer)
    return dict(message["result"])


def use_the_server() -> None:
    command = [binary, "token", "create", "--scope", "mcp:it"]
    token = subprocess.check_output(command, env=env, text=True).strip()
    route = json.loads((home / "daemon.json").read_text())["url"] + "/mcp/it"
    for logins in range(LOGINS + 1):
        if logins:
            log_in()
        try:
            for tool in ask(route, token, "tools/list", {})["tools"]:
                ask(route, token, "tools/call", {"name": tool["name"], "arguments": {}})
            return
        except NeedsLogin:
            continue
    sys.exit("It still asks for a sign-in.")


(home / "config.toml").write_text(settings())
with folder:
    try:
        use_the_server()
    finally:
        subprocess.run([binary, "shutdown", "--yes"], env=env, check=False)
