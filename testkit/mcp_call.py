#!/usr/bin/env python3
"""Starts an MCP server on stdio as an agent would, with a cleared environment, and makes one request.

usage: mcp_call.py SERVER METHOD PARAMS

SERVER is the JSON of an entry in ACP's `mcpServers`. This prints the result or the error.
"""

import json
import subprocess
import sys

entry, method, params = json.loads(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
env = {variable["name"]: variable["value"] for variable in entry["env"]}
server = subprocess.Popen(
    [entry["command"], *entry["args"]], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def request(name: str, parameters: object) -> object:
    send(id=1, method=name, params=parameters)
    for message in map(json.loads, server.stdout or []):
        if "error" in message:
            sys.exit(message["error"]["message"])
        if "result" in message:
            return message["result"]
    sys.exit("The server has ended.")


request(
    "initialize",
    {"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": {"name": "a", "version": "1"}},
)
send(method="notifications/initialized")
print(json.dumps(request(method, params)))
server.communicate()
