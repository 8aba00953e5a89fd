"""The contestants of peers.py: how each is started, prompted and watched."""
import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
import urllib.error
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter as now
from typing import Any

from daemon import TESTKIT, Api, Json, free_port, isolated_environment, until
from scripted import Session, chunk_text
from viewer import Request, Viewer, watch

START_SECONDS = 30


@dataclass
class Seat:
    """A session: where it is heard, where it is spoken to, and what ACP calls it."""
    viewer: Viewer
    address: Any
    id: str = ""


class Contestant:
    name: str
    # A peer's pin, and its native program, which is run without npm's launcher.
    package = program = ""
    # All that is on its PATH, so that it finds no real agent.
    tools: tuple[str, ...] = ("ps",)
    health = "/health"
    # What tells two lines of its stream from the rest.
    asks, ends = b"session/request_permission", b'"stopReason"'

    def __init__(self, binary: Path, root: Path) -> None:
        self.binary, self.root, self.work, self.port = binary, root, root / "work", free_port()
        self.env = isolated_environment(root, self.tools) | {"TMPDIR": str(root)}
        self.api = Api(f"http://127.0.0.1:{self.port}", os.urandom(16).hex(), root="")
        self.processes: list[subprocess.Popen[bytes]] = []
        self.unanswered: list[Request] = []
        # When the last timed request left.
        self.sent = 0.0
        self.work.mkdir()
        # The peers know agents by name.
        self.agent = root / "bin/opencode"
        self.agent.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, str(TESTKIT / 'script_agent.py')])}\n")
        self.agent.chmod(0o755)

    def start(self) -> float | None:
        """Gives the seconds from its launch to its first HTTP answer."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Whatever else must happen before the first session."""

    def join(self) -> Seat:
        raise NotImplementedError

    def say(self, seat: Seat, text: str) -> None:
        raise NotImplementedError

    def allow(self, seat: Seat, ask: Json) -> None:
        raise NotImplementedError

    def text(self, message: Json) -> str:
        raise NotImplementedError

    def launch(self, *command: str | Path, **options: Any) -> subprocess.Popen[bytes]:
        with open(self.root / "log", "ab") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            self.processes.append(subprocess.Popen(command, cwd=self.work, env=self.env, **streams))
        return self.processes[-1]

    def serve(self, *args: str) -> float:
        began, process = now(), self.launch(self.binary, *args)
        while process.poll() is None and now() < began + START_SECONDS:
            with contextlib.suppress(ConnectionError, urllib.error.URLError), self.api.open(self.health):
                return now() - began
            time.sleep(0.001)
        sys.exit(f"{self.name} did not start:\n{(self.root / 'log').read_text()[-2000:]}")

    def start_clock(self) -> None:
        # Lets the last request's bookkeeping finish off the clock.
        time.sleep(0.003)
        self.sent = now()

    def post(self, path: str, body: Json) -> None:
        self.unanswered.append(request := Request(self.api, path, body))
        self.start_clock()
        request.send()

    def check_answers(self) -> None:
        while self.unanswered:
            self.unanswered.pop().finish()

    def family(self) -> list[int]:
        """The ids of the processes started here, and of all their descendants."""
        pids = [process.pid for process in self.processes if process.returncode is None]
        for pid in pids:
            with contextlib.suppress(OSError):
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    with contextlib.suppress(OSError):
                        pids += map(int, children.read_text().split())
        return pids

    def close(self) -> None:
        for pid in self.family():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for process in self.processes:
            process.wait()


class Pipe(Contestant):
    """Plain ACP on the agent's stdio."""
    name = "pipe"
    calls = 0

    def start(self) -> float | None:
        return None

    def rpc(self, method: str, **params: Any) -> Json:
        self.calls += 1
        return {"jsonrpc": "2.0", "id": f"call-{self.calls}", "method": method, "params": params}

    def deliver(self, seat: Seat, message: Json) -> None:
        data = json.dumps(message).encode() + b"\n"
        self.start_clock()
        os.write(seat.address.fileno(), data)

    def connect(self, hello: Json) -> Seat:
        agent = self.launch(self.agent, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert agent.stdout
        self.deliver(seat := Seat(Viewer(agent.stdout), agent.stdin), hello)
        return seat

    def join(self) -> Seat:
        seat = self.connect(self.rpc("initialize", protocolVersion=1, clientCapabilities={}))
        self.deliver(seat, self.rpc("session/new", cwd=str(self.work), mcpServers=[]))
        return replace(seat, id=json.loads(seat.viewer.upto(b"sessionId")[-1][1])["result"]["sessionId"])

    def say(self, seat: Seat, text: str) -> None:
        self.deliver(seat, self.rpc("session/prompt", sessionId=seat.id, prompt=[{"type": "text", "text": text}]))

    def allow(self, seat: Seat, ask: Json) -> None:
        self.deliver(seat, {"jsonrpc": "2.0", "id": ask["id"], "result": {"outcome": {"outcome": "selected", "optionId": "o3"}}})

    def text(self, message: Json) -> str:
        return chunk_text(message.get("params", {}))


class SandboxAgent(Pipe):
    """The same ACP, posted over HTTP and answered on server-sent events."""
    name, health = "sandbox-agent", "/v1/health"
    package, program = "@sandbox-agent/cli@0.4.2", "@sandbox-agent/cli-linux-*/bin/sandbox-agent"

    def start(self) -> float:
        # It never downloads an agent.
        self.env["SANDBOX_AGENT_REQUIRE_PREINSTALL"] = "1"
        return self.serve("server", "--no-telemetry", "--token", self.api.token, "--host", "127.0.0.1", "--port", str(self.port))

    def deliver(self, seat: Seat, message: Json) -> None:
        self.post(seat.address, message)

    def connect(self, hello: Json) -> Seat:
        path = f"/v1/acp/{hello['id']}"
        self.api.post(f"{path}?agent=opencode", hello)
        return Seat(watch(self.api, path), path)


class Hapi(Contestant):
    name = "hapi"
    package, program = "@twsxtd/hapi@0.30.7", "@twsxtd/hapi-linux-*/bin/hapi"
    asks, ends = b'"requests":{"', b'"type":"ready"'

    def start(self) -> float:
        self.env.update(CLI_API_TOKEN=self.api.token, HAPI_API_URL=self.api.url, HAPI_LISTEN_HOST="127.0.0.1",
                        HAPI_LISTEN_PORT=str(self.port), HAPI_IOS_PUSH="off", HAPI_ANDROID_PUSH="off")
        return self.serve("hub", "--no-relay")

    def prepare(self) -> None:
        self.launch(self.binary, "runner", "start-sync")
        self.api.token = self.api.post("/api/auth", {"accessToken": self.api.token})["token"]
        self.machine = until(lambda: self.api.get("/api/machines")["machines"], "HAPI's runner")[0]["id"]
        # It is listed before it takes requests.
        time.sleep(3)

    def join(self) -> Seat:
        made = self.api.post(f"/api/machines/{self.machine}/spawn", {"directory": str(self.work), "agent": "opencode"})
        id = made.get("sessionId") or sys.exit(f"HAPI made no session: {made}")
        seat = Seat(watch(self.api, f"/api/events?visibility=visible&sessionId={id}"), f"/api/sessions/{id}")
        # A prompt that is sent right after the spawn can go unanswered.
        time.sleep(1.5)
        return seat

    def say(self, seat: Seat, text: str) -> None:
        self.post(f"{seat.address}/messages", {"text": text})

    def allow(self, seat: Seat, ask: Json) -> None:
        self.post(f"{seat.address}/permissions/{next(iter(ask['data']['agentState']['value']['requests']))}/approve", {})

    def text(self, message: Json) -> str:
        data = message["message"]["content"]["content"].get("data", {}) if message["type"] == "message-received" else {}
        return str(data["message"]) if data.get("type") == "message" else ""


class Longleash(Contestant):
    name, tools = "longleash", ("git", "sh")
    asks, ends = b'"approval_requested"', b'"turn_ended"'

    def start(self) -> float:
        self.home = self.root / "longleash"
        self.home.mkdir()
        (self.home / "config.toml").write_text(f"[agents.script]\ncommand = {json.dumps(str(self.agent))}\n")
        self.env["LONGLEASH_HOME"] = str(self.home)
        return self.serve("serve", "--listen", f"127.0.0.1:{self.port}")

    def prepare(self) -> None:
        until((self.home / "daemon.json").exists, "daemon.json")
        self.api = Api(self.api.url, json.loads((self.home / "daemon.json").read_text())["token"])

    def join(self) -> Seat:
        session = Session(self.api, self.work)
        return Seat(watch(self.api, f"/stream?after=0&session={session.id}"), session.path)

    def say(self, seat: Seat, text: str) -> None:
        self.post(f"{seat.address}/prompts", {"text": text})

    def allow(self, seat: Seat, ask: Json) -> None:
        self.post(f"/approvals/{ask['approvalId']}", {"decision": "allow"})

    def text(self, message: Json) -> str:
        return chunk_text(message)


class Released(Longleash):
    """The last release, which later work must not fall far behind."""
    name, program = "released", "bin/longleash"


KINDS: dict[str, type[Contestant]] = {kind.name: kind for kind in (Pipe, Longleash, Released, SandboxAgent, Hapi)}
