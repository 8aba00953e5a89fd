"""Prompts for testkit/script_agent.py, and sessions that run it."""
import contextlib
import json
import sys
import time
from collections.abc import Iterator
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from daemon import PATIENCE_SECONDS, Api, Json, python_command, until

Step = list[Any]

AGENT_SETTINGS = "[agents.script]\n" + python_command("script_agent.py", "--caps", "resume")
ASK: Step = ["ask", {"kind": "execute", "title": "make deploy", "rawInput": {"command": "make deploy"}}]
# After a timed chunk, or the turn's end would flush a daemon that holds chunks back.
PAUSE: Step = ["sleep", 0.01]


def script(*steps: Step) -> str:
    return f"SCRIPT{json.dumps(steps)}"


def counted(chunks: int) -> str:
    """What the step `count` says."""
    return "".join(f"{number} " for number in range(chunks))


def chunk_text(message: Json) -> str:
    update = message.get("update", {})
    return str(update["content"]["text"]) if update.get("sessionUpdate") == "agent_message_chunk" else ""


def wait_for(stream: HTTPResponse, type: str) -> Json:
    # The stream's keep-alive comments would put off the socket's own timeout for ever.
    deadline = time.monotonic() + PATIENCE_SECONDS
    for line in stream:
        if line.startswith(b"data:") and (event := json.loads(line.removeprefix(b"data:")))["type"] == type:
            return dict(event)
        if time.monotonic() > deadline:
            break
    sys.exit(f"No {type} came")


class Session:
    def __init__(self, api: Api, folder: Path) -> None:
        self.api = api
        self.id: str = api.post("/sessions", {"agent": "script", "cwd": str(folder)})["id"]
        self.path = f"/sessions/{self.id}"

    def live_stream(self) -> str:
        """The path of what happens from now on."""
        return f"/stream?session={self.id}&after={self.api.get(f'{self.path}/transcript?limit=1')['seq']}"

    @contextlib.contextmanager
    def prompted(self, *steps: Step) -> Iterator[HTTPResponse]:
        with self.api.open(self.live_stream()) as stream:
            self.api.post(f"{self.path}/prompts", {"text": script(*steps)})
            yield stream

    def turn(self, *steps: Step, ending: str = "end_turn") -> Json:
        """Allows all that the agent asks, and gives the `turn_ended`."""
        with self.prompted(*steps) as stream:
            for _ in range(steps.count(ASK)):
                self.api.post(f"/approvals/{wait_for(stream, 'approval_requested')['approvalId']}", {"decision": "allow"})
            ended = wait_for(stream, "turn_ended")
        if ended["stopReason"] != ending:
            sys.exit(f"A turn should have ended with {ending}: {ended}")
        return ended

    def wait_until(self, status: str) -> None:
        until(lambda: self.api.get(self.path)["status"] == status, f"a session to be {status}")

    def stop(self) -> None:
        self.api.post(f"{self.path}/stop")
        self.wait_until("asleep")
