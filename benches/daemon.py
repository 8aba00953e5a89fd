"""A daemon in a throwaway home, for the benchmarks."""
import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.client import HTTPResponse
from pathlib import Path
from typing import Any, TypeVar

PATIENCE_SECONDS = 300
TESTKIT = Path(__file__).resolve().parent.parent / "testkit"
# One for all requests, as making it takes longer than most of them do.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

Json = dict[str, Any]
Value = TypeVar("Value")


@dataclass
class Api:
    url: str
    token: str
    root: str = "/v1"

    def open(self, path: str, body: Json | None = None, method: str | None = None) -> HTTPResponse:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}{self.root}{path}", data, headers, method=method)
        response: HTTPResponse = DIRECT.open(request, timeout=PATIENCE_SECONDS)
        return response

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        with self.open(path, body, method) as response:
            return json.loads(response.read() or "null")

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def post(self, path: str, body: Json | None = None) -> Any:
        return self.call("POST", path, body)


@dataclass(kw_only=True)
class Daemon(Api):
    process: subprocess.Popen[bytes]
    # From its launch to its first answer.
    start_seconds: float


@contextlib.contextmanager
def serving(binary: Path, home: Path, env: dict[str, str], config: str) -> Iterator[Daemon]:
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(config)
    # A killed daemon leaves its own.
    (home / "daemon.json").unlink(missing_ok=True)
    with open(home / "output.log", "w") as log:
        began = time.perf_counter()
        process = subprocess.Popen([binary, "serve", "--listen", "127.0.0.1:0"], env={**env, "LONGLEASH_HOME": str(home)},
                                   stdout=log, stderr=log)
    try:
        while not (home / "daemon.json").exists():
            if process.poll() is not None:
                sys.exit(f"The daemon exited:\n{(home / 'output.log').read_text()}")
            time.sleep(0.0005)
        address = json.loads((home / "daemon.json").read_text())
        Api(address["url"], "", root="").get("/health")
        yield Daemon(address["url"], address["token"], process=process, start_seconds=time.perf_counter() - began)
    finally:
        process.terminate()
        process.wait()


def chosen_binary() -> Path:
    return Path(os.environ.get("LONGLEASH") or sys.exit("Set LONGLEASH to the binary to run.")).resolve()


@contextlib.contextmanager
def throwaway_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="longleash-bench-") as folder:
        yield Path(folder).resolve()


def isolated_environment(root: Path, tools: tuple[str, ...] = ("git", "sh")) -> dict[str, str]:
    """None of the user's git settings, and no SHELL or PATH in which the daemon would find their agents."""
    (root / "bin").mkdir()
    for tool in tools:
        (root / "bin" / tool).symlink_to(shutil.which(tool) or sys.exit(f"{tool} is not on PATH"))
    return {"HOME": str(root), "PATH": str(root / "bin"), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def python_command(program: str, *args: str) -> str:
    """The settings that run this program of the testkit."""
    return f"command = {json.dumps(sys.executable)}\nargs = {json.dumps([str(TESTKIT / program), *args])}\n"


def until(condition: Callable[[], Value], what: str) -> Value:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.05)
    return value
