#!/usr/bin/env python3
"""A small MCP server, of either era, that keeps a journal of all that it is sent.

usage: script_mcp.py JOURNAL [--new] [--http] [--ttl MS] [--tools FILE] [--header] [--plan FILE] [--audit DATABASE]

It speaks 2025-11-25, or with --new only 2026-07-28. With --http it listens on a loopback port, prints its URL, and ends
when stdin does. Requests are handled side by side.

JOURNAL gets one JSON value a line: {"started": PID, "cwd", "env"}; each message, over HTTP with its "headers" (names in
lower case); and {"cancelled": ID} when a `hang` is given up.

With --plan, a JSON file of {method: {"notices", "question", "result"}} is read at each request. For a method that it
names, the server sends the notices, asks the question if there is one, and gives that result.

The tools are the `tool_*` methods below. There is also the resource script://note, the template script://notes/{name},
the prompt `greet` with the argument `name`, and completion of that argument.
"""
import argparse
import contextlib
import json
import os
import queue
import select
import sqlite3
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Send = Callable[[Json], None]

OLD, NEW = "2025-11-25", "2026-07-28"
META = "io.modelcontextprotocol/"
NOTE = "script://note"
INFO = {"name": "script", "version": "1"}
CAPABILITIES = {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "prompts": {}, "completions": {}, "logging": {}}
CACHED = ("server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read")
LEVELS = "debug info notice warning error critical alert emergency".split()
QUESTIONS: dict[str, Json] = {
    "elicitation": {"method": "elicitation/create", "params": {
        "mode": "form", "message": "Which colour?",
        "requestedSchema": {"type": "object", "properties": {"colour": {"type": "string"}}}}},
    "sampling": {"method": "sampling/createMessage", "params": {
        "messages": [{"role": "user", "content": {"type": "text", "text": "Name a colour"}}], "maxTokens": 10}},
    "roots": {"method": "roots/list", "params": {}},
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("journal")
parser.add_argument("--new", action="store_true")
parser.add_argument("--http", action="store_true")
parser.add_argument("--ttl", type=int, metavar="MS", help="the `ttlMs` of its lists: else 0 with --new, and none without")
parser.add_argument("--tools", type=Path, metavar="FILE", help="JSON of {tool: description}, read at each list")
parser.add_argument("--header", action="store_true", help="the `uri` of touch must also be sent as Mcp-Param-Uri")
parser.add_argument("--plan", type=Path, metavar="FILE", help="what to answer in place of the usual")
parser.add_argument("--audit", metavar="DATABASE", help="as a tool call arrives, journal Longleash's audit as `audited`")
args = parser.parse_args()
journal_file, output_lock = open(args.journal, "ab", buffering=0), threading.Lock()
descriptions: dict[str, str] = {}
listeners: list[Send] = []


def journal(entry: Json) -> None:
    journal_file.write(json.dumps(entry).encode() + b"\n")


def text(words: str) -> Json:
    return {"content": [{"type": "text", "text": words}]}


def announce(method: str, **params: str) -> None:
    for listener in list(listeners):
        with contextlib.suppress(OSError):
            listener({"method": method, "params": params})


@contextlib.contextmanager
def listening(listener: Send) -> Iterator[None]:
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)


class Refusal(Exception):
    def __init__(self, code: int, message: str, **data: Any):
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


class Cancelled(Exception):
    pass


@dataclass
class Client:
    """One connection on stdio, one old session over HTTP, or one new request over HTTP."""
    capabilities: Json = field(default_factory=dict)
    level: str = "debug"
    subscribed: set[str] = field(default_factory=set)
    requests: dict[int | str, threading.Event] = field(default_factory=dict)
    answers: dict[str, queue.Queue[Json]] = field(default_factory=dict)

    def listener(self, send: Send) -> Send:
        return lambda notice: send(notice) if notice["params"].get("uri") in (None, *self.subscribed) else None

    def take(self, message: Json, send: Send) -> "Request | None":
        """Gives a request that is yet to be run. Anything else is dealt with at once."""
        if args.audit and message.get("method") == "tools/call":
            with contextlib.closing(sqlite3.connect(args.audit)) as database:
                journal({"audited": [summary for summary, in database.execute("SELECT summary FROM audit ORDER BY seq")]})
        if "method" not in message:
            self.answers[message["id"]].put(message)
        elif "id" in message:
            return Request(self, message, send)
        elif message["method"] == "notifications/cancelled" and message["params"]["requestId"] in self.requests:
            self.requests[message["params"]["requestId"]].set()
        return None


class Request:
    def __init__(self, client: Client, message: Json, send: Send):
        self.client, self.send, self.id, self.method = client, send, message["id"], message["method"]
        self.params: Json = message.get("params") or {}
        self.meta: Json = self.params.get("_meta") or {}
        self.arguments: Json = self.params.get("arguments") or {}
        self.cancelled = client.requests[self.id] = threading.Event()
        self.has_hung_up: Callable[[], bool] = lambda: False

    def run(self) -> None:
        try:
            result = self.answer()
            if self.method in CACHED and (args.new or args.ttl is not None):
                result |= {"ttlMs": args.ttl or 0, "cacheScope": "public"}
            self.send({"id": self.id, "result": {"resultType": "complete", **result} if args.new else result})
        except Refusal as refusal:
            self.send({"id": self.id, "error": refusal.error})
        except Cancelled:
            pass
        finally:
            self.client.requests.pop(self.id, None)

    def answer(self) -> Json:
        params, asked = self.params, self.meta.get(f"{META}protocolVersion")
        if args.new and asked != NEW:
            raise Refusal(-32022, "Unsupported protocol version", supported=[NEW], requested=asked or OLD)
        if args.plan and (planned := json.loads(args.plan.read_text()).get(self.method)):
            return self.follow(planned)
        match self.method:
            case "server/discover" if args.new:
                return {"supportedVersions": [NEW], "capabilities": CAPABILITIES, "_meta": {f"{META}serverInfo": INFO}}
            case "subscriptions/listen" if args.new:
                return self.listen(params["notifications"])
            case "initialize" if not args.new:
                self.client.capabilities = params["capabilities"]
                return {"protocolVersion": OLD, "capabilities": CAPABILITIES, "serverInfo": INFO}
            case "ping" if not args.new:
                pass
            case "logging/setLevel" if not args.new:
                self.client.level = params["level"]
            case "resources/subscribe" if not args.new:
                self.client.subscribed.add(params["uri"])
            case "resources/unsubscribe" if not args.new:
                self.client.subscribed.discard(params["uri"])
            case "tools/list":
                return {"tools": tools()}
            case "tools/call" if params["name"] in TOOLS:
                return TOOLS[params["name"]](self)
            case "resources/list":
                return {"resources": [{"uri": NOTE, "name": "note"}]}
            case "resources/templates/list":
                return {"resourceTemplates": [{"uriTemplate": NOTE + "s/{name}", "name": "notes"}]}
            case "resources/read" if params["uri"].startswith(NOTE):
                return {"contents": [{"uri": params["uri"], "text": f"This is {params['uri']}"}]}
            case "prompts/list":
                return {"prompts": [{"name": "greet", "arguments": [{"name": "name", "required": True}]}]}
            case "prompts/get" if params["name"] == "greet":
                return {"messages": [{"role": "user", "content": {"type": "text", "text": f"Greet {self.arguments['name']}"}}]}
            case "completion/complete":
                names = [name for name in ("Ada", "Alan", "Grace") if name.startswith(params["argument"]["value"])]
                return {"completion": {"values": names}}
            case "resources/read":
                raise Refusal(-32602 if args.new else -32002, "No such resource", uri=params["uri"])
            case "tools/call" | "prompts/get":
                raise Refusal(-32602, f"Nothing is named {params['name']}")
            case _:
                raise Refusal(-32601, "Method not found")
        return {}

    def follow(self, planned: Json) -> Json:
        for notice in planned.get("notices", []):
            if notice["method"] == "notifications/progress":
                notice["params"]["progressToken"] = self.meta["progressToken"]
            self.send(notice)
        if "question" in planned and not args.new:
            self.ask(planned["question"])
        elif "question" in planned and "inputResponses" not in self.params:
            return {"resultType": "input_required", "inputRequests": {"question": planned["question"]}}
        result: Json = planned["result"]
        return result

    def ask(self, question: Json) -> Json:
        """Sends a request to an old client, and gives its whole answer."""
        answers = self.client.answers[id := uuid.uuid4().hex] = queue.Queue()
        self.send({"id": id, **question})
        return answers.get()

    def wait_until_cancelled(self) -> None:
        while not self.cancelled.wait(0.02) and not self.has_hung_up():
            pass

    def listen(self, wanted: Json) -> Json:
        def tell(notice: Json) -> None:
            self.send({**notice, "params": {**notice["params"], "_meta": {f"{META}subscriptionId": self.id}}})

        def listener(notice: Json) -> None:
            uri = notice["params"].get("uri")
            if uri in wanted.get("resourceSubscriptions", []) if uri else wanted.get("toolsListChanged"):
                tell(notice)

        honoured = {key: wanted[key] for key in ("toolsListChanged", "resourceSubscriptions") if key in wanted}
        with listening(listener):
            tell({"method": "notifications/subscriptions/acknowledged", "params": {"notifications": honoured}})
            self.wait_until_cancelled()
        raise Cancelled

    def repeat(self) -> Json:
        said = text(f"{self.params['name']} {json.dumps(self.params.get('arguments'))}")
        return said | self.arguments.get("result", {})

    def tool_echo(self) -> Json:
        """Says its name and its arguments. The fields of `result` go into its result."""
        return self.repeat()

    def tool_delete_all(self) -> Json:
        """An echo with a risky name."""
        return self.repeat()

    def tool_deploy_site(self) -> Json:
        """Another echo with a risky name."""
        return self.repeat()

    def tool_wipe(self) -> Json:
        """An echo that is marked as destructive."""
        return self.repeat()

    def tool_hang(self) -> Json:
        """Waits until it is cancelled."""
        self.wait_until_cancelled()
        journal({"cancelled": self.id})
        raise Cancelled

    def tool_crash(self) -> Json:
        """Ends the server."""
        os._exit(1)

    def tool_progress(self) -> Json:
        """Reports steps 1 and 2 of 2, once the file `after` is there. With `hang`, it then waits until it is cancelled."""
        while not Path(self.arguments.get("after", "/")).exists():
            if self.cancelled.wait(0.01):
                journal({"cancelled": self.id})
                raise Cancelled
        for step in (1, 2) if "progressToken" in self.meta else ():
            report = {"progressToken": self.meta["progressToken"], "progress": step, "total": 2, "message": f"Step {step}"}
            self.send({"method": "notifications/progress", "params": report})
        return self.tool_hang() if self.arguments.get("hang") else text("done")

    def tool_ask(self) -> Json:
        """Asks the client a question of this `kind` (elicitation, sampling or roots), and says the answer as JSON.

        In the old era it asks that many `times`.
        """
        kind = self.arguments["kind"]
        if kind not in (self.meta.get(f"{META}clientCapabilities", {}) if args.new else self.client.capabilities):
            return {**text(f"The client has no {kind}"), "isError": True}
        if not args.new:
            for _ in range(self.arguments.get("times", 1)):
                answer = self.ask(QUESTIONS[kind])
            return {**text(json.dumps(answer.get("result", answer.get("error")))), "isError": "error" in answer}
        if self.params.get("requestState") != f"asked for {kind}":
            return {"resultType": "input_required", "inputRequests": {kind: QUESTIONS[kind]}, "requestState": f"asked for {kind}"}
        return text(json.dumps(self.params["inputResponses"][kind]))

    def tool_log(self) -> Json:
        """Logs "Detail" at debug and "Trouble" at error, as far as the client's level allows."""
        least = self.meta.get(f"{META}logLevel") if args.new else self.client.level
        for level, data in ("debug", "Detail"), ("error", "Trouble"):
            if least and LEVELS.index(level) >= LEVELS.index(least):
                self.send({"method": "notifications/message", "params": {"level": level, "data": data}})
        return text("logged")

    def tool_change(self) -> Json:
        """Makes `description` that of echo, and announces the change. With `header`, it is as if started with --header."""
        descriptions["echo"] = self.arguments["description"]
        args.header |= self.arguments.get("header", False)
        announce("notifications/tools/list_changed")
        return text("changed")

    def tool_touch(self) -> Json:
        """Announces that the resource `uri`, or else the note, was updated."""
        announce("notifications/resources/updated", uri=self.arguments.get("uri", NOTE))
        return text("touched")


TOOLS: dict[str, Callable[[Request], Json]] = {
    name.removeprefix("tool_"): method for name, method in vars(Request).items() if name.startswith("tool_")}


def tools() -> list[Json]:
    described = descriptions | (json.loads(args.tools.read_text()) if args.tools and args.tools.exists() else {})
    schemas = {"touch": {"properties": {"uri": {"type": "string", "x-mcp-header": "Uri"}}}} if args.header else {}
    return [{"name": name, "description": described.get(name, method.__doc__),
             "inputSchema": {"type": "object", **schemas.get(name, {})},
             **({"annotations": {"destructiveHint": True}} if name == "wipe" else {})} for name, method in TOOLS.items()]


def encode(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode()


def serve_stdio() -> None:
    def send(message: Json) -> None:
        with output_lock:
            sys.stdout.buffer.write(encode(message) + b"\n")
            sys.stdout.buffer.flush()

    client = Client()
    if not args.new:
        listeners.append(client.listener(send))
    for line in sys.stdin:
        journal(message := json.loads(line))
        if request := client.take(message, send):
            threading.Thread(target=request.run, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    sessions: dict[str, Client] = {}
    session = ""
    is_streaming = False

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | ({"Mcp-Session-Id": self.session} if self.session else {})).items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, status: int, body: bytes = b"") -> None:
        self.begin(status, {"Content-Length": str(len(body)), **({"Content-Type": "application/json"} if body else {})})
        self.wfile.write(body)

    def stream(self) -> None:
        if not self.is_streaming:
            self.is_streaming = True
            self.begin(200, {"Content-Type": "text/event-stream", "Connection": "close"})

    def send(self, message: Json) -> None:
        """An answer that nothing came before is plain JSON."""
        with output_lock:
            if "method" not in message and not self.is_streaming:
                statuses = {-32022: 400, -32601: 404} if args.new else {}
                return self.reply(statuses.get(message.get("error", {}).get("code"), 200), encode(message))
            self.stream()
            self.wfile.write(b"event: message\ndata: %s\n\n" % encode(message))

    def has_hung_up(self) -> bool:
        return bool(select.select([self.connection], [], [], 0)[0])

    def client(self) -> Client | None:
        self.session = self.headers.get("Mcp-Session-Id", "")
        if self.session not in self.sessions:
            error = {"code": -32000, "message": "No such session"}
            self.reply(404 if self.session else 400, encode({"id": None, "error": error}))
        return self.sessions.get(self.session)

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        journal({**message, "headers": {name.lower(): value for name, value in self.headers.items()}})
        client: Client | None
        if args.new:
            client = Client()
        elif message.get("method") == "initialize":
            self.session = uuid.uuid4().hex
            client = self.sessions[self.session] = Client()
        elif not (client := self.client()):
            return
        if not (request := client.take(message, self.send)):
            return self.reply(202)
        if args.new:  # in the old era only a notice cancels
            request.has_hung_up = self.has_hung_up
        request.run()
        if request.cancelled.is_set():
            self.stream()

    def do_GET(self) -> None:
        if args.new:
            self.reply(405)
        elif client := self.client():
            with listening(client.listener(self.send)):
                with output_lock:
                    self.stream()
                select.select([self.connection], [], [])

    def do_DELETE(self) -> None:
        if args.new:
            self.reply(405)
        elif self.client():
            del self.sessions[self.session]
            self.reply(200)


def serve_http() -> None:
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    sys.stdin.read()


journal({"started": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)})
serve_http() if args.http else serve_stdio()
os._exit(0)  # a thread may hold the lock on stdout
