#!/usr/bin/env python3
"""Records a whole home as a release leaves it, for `tests/old_homes.rs` to open with every later release.

usage: LONGLEASH=target/release/longleash record_home.py FOLDER    such as testkit/releases/format-2, once, at a release

It writes two files into FOLDER:

  home.tar.gz  Longleash's home, in `home/`, and a project's repository, in `work/`
  home.json    where they were, the tokens and ids that the test needs, and what the API said of them

Every key, token and secret in them is made for this recording and opens nothing else.
"""

import base64
import json
import shlex
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benches"))
from daemon import DIRECT, TESTKIT, Api, Daemon, Json, chosen_binary, isolated_environment, serving
from scripted import Session, Step, script, wait_for

SECRET = "not-a-real-key-0123456789"
ATTACHMENT = bytes(range(256))
# The agent is named without a folder, so that the settings hold no path of the machine that recorded them.
SETTINGS = """\
# My own comment, which an upgrade must keep.
[server]
listen = "127.0.0.1:0"

[agents.script]
name = "My agent"
command = "script-agent"
env = { API_KEY = { secret = "my-key" } }
"""
GIT_SETTINGS = "[user]\nname = Me\nemail = me@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n"
PROJECT = {"notes.txt": "Before\n", "old.txt": "Still needed\n", "later.txt": "One\n"}
SESSION_PARTS = ["", "/events", "/transcript"]


class WorktreeSession(Session):
    def __init__(self, api: Api, folder: Path) -> None:
        self.api = api
        self.id = api.post("/sessions", {"agent": "script", "cwd": str(folder), "worktree": True})["id"]
        self.path = f"/sessions/{self.id}"


def prepare(root: Path) -> dict[str, str]:
    """Makes the project and installs the agent. Returns the environment in which the daemon finds them."""
    env = isolated_environment(root)
    agent = root / "bin/script-agent"
    command = shlex.join([sys.executable, str(TESTKIT / "script_agent.py"), "--caps", "resume"])
    agent.write_text(f"#!/bin/sh\nexec {command}\n")
    agent.chmod(0o755)
    (root / ".gitconfig").write_text(GIT_SETTINGS)
    (root / "work").mkdir()
    for name, text in PROJECT.items():
        (root / "work" / name).write_text(text)
    subprocess.run("git init -q && git add . && git commit -qm One", shell=True, cwd=root / "work", env=env, check=True)
    return env


def asks_to_run(command: str) -> Step:
    return ["ask", {"kind": "execute", "title": command, "rawInput": {"command": command}}]


def change(session: Session, line: str, *names: str) -> str:
    """Runs a turn in which the agent runs `line` and says that it edited these files. Returns the turn's id."""
    folder = Path(session.api.get(session.path)["cwd"])
    call = {"sessionUpdate": "tool_call", "toolCallId": names[0], "title": line, "kind": "edit", "status": "completed"}
    locations = [{"path": str(folder / name)} for name in names]
    return str(session.turn(["sh", line], ["update", {**call, "locations": locations}], ["say", "완료"])["promptId"])


def allow_and_remember(session: Session, command: str, how_long: str) -> None:
    with session.prompted(asks_to_run(command)) as stream:
        approval = wait_for(stream, "approval_requested")["approvalId"]
        session.api.post(f"/approvals/{approval}", {"decision": "allow", "remember": how_long})
        wait_for(stream, "turn_ended")


def attach(daemon: Daemon, session: Session) -> str:
    """Sends a prompt with a file, and returns the attachment's id."""
    url = f"{daemon.url}/v1{session.path}/attachments?name=bytes.bin"
    with DIRECT.open(urllib.request.Request(url, ATTACHMENT, {"Authorization": f"Bearer {daemon.token}"})) as response:
        attachment = str(json.load(response)["id"])
    with daemon.open(session.live_stream()) as stream:
        daemon.post(f"{session.path}/prompts", {"text": script(["say", "Got it"]), "attachments": [attachment]})
        wait_for(stream, "turn_ended")
    return attachment


def pair(daemon: Daemon, name: str) -> Json:
    return dict(Api(daemon.url, "").post("/pair", {"code": daemon.post("/pairings")["code"], "name": name}))


def fill(daemon: Daemon, work: Path) -> Json:
    """Uses the daemon as a person would, and returns what the test needs to find each thing again."""
    phone, lost = pair(daemon, "Phone"), pair(daemon, "Lost phone")
    daemon.call("DELETE", f"/devices/{lost['deviceId']}")
    viewer = daemon.post("/tokens", {"scope": "view", "name": "Dashboard"})
    daemon.post("/policy/rules", {"action": "deny", "command": "make deploy"})

    session = Session(daemon, work)
    turn = change(session, "echo After > notes.txt; echo New > new.txt; rm old.txt", "notes.txt", "new.txt", "old.txt")
    change(session, "echo Two > later.txt", "later.txt")
    allow_and_remember(session, "cargo test", "always")
    allow_and_remember(session, "npm test", "session")
    attachment = attach(daemon, session)

    apart = WorktreeSession(daemon, work)
    change(apart, "echo Committed > notes.txt; git commit -qam Two", "notes.txt")
    worktree_turn = change(apart, "echo Draft > draft.txt", "draft.txt")
    return {
        "tokens": {"phone": phone["token"], "viewer": viewer["token"], "revoked": lost["token"]},
        "secret": SECRET,
        "session": session.id,
        "turn": turn,
        "attachment": {"id": attachment, "base64": base64.b64encode(ATTACHMENT).decode()},
        "worktreeSession": apart.id,
        "worktreeTurn": worktree_turn,
    }


def answers(phone: Api, recorded: Json) -> Json:
    sessions = [recorded["session"], recorded["worktreeSession"]]
    parts = [f"/v1/sessions/{session}{part}" for session in sessions for part in SESSION_PARTS]
    return {path: phone.get(path) for path in ["/v1/sessions", "/v1/audit", "/v1/push", *parts]}


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def pack(root: Path, archive: Path) -> None:
    """Git can't hold a repository inside another as plain files, so the folders go into an archive."""
    private = [str(path).encode() for path in (TESTKIT.parent, sys.executable, chosen_binary())]
    with tarfile.open(archive, "w:gz") as tar:
        for name in ("home", "work"):
            for file in filter(Path.is_file, (root / name).rglob("*")):
                if any(path in file.read_bytes() for path in private):
                    sys.exit(f"{file} holds a path of this machine.")
            tar.add(root / name, name, filter=without_owner)


def main() -> None:
    folder, binary = Path(sys.argv[1]), chosen_binary()
    folder.mkdir(exist_ok=True)
    # This folder's path ends up in the recording. The usual temporary folder may have the user's name in it.
    with tempfile.TemporaryDirectory(prefix="longleash-recorded-", dir="/tmp") as temporary:
        root = Path(temporary).resolve()
        home, env = root / "home", prepare(root)
        home_env = {**env, "LONGLEASH_HOME": str(home)}
        subprocess.run([binary, "secret", "set", "my-key"], input=SECRET, text=True, env=home_env, check=True)
        with serving(binary, home, env, SETTINGS) as daemon:
            recorded = {"root": str(root), **fill(daemon, root / "work")}
        # The test sees the sessions after a restart, when they are asleep, so that is when the answers are taken.
        with serving(binary, home, env, (home / "config.toml").read_text()) as daemon:
            recorded["answers"] = answers(Api(daemon.url, recorded["tokens"]["phone"], root=""), recorded)
        # `serving` made this file, not Longleash.
        (home / "output.log").unlink()
        pack(root, folder / "home.tar.gz")
    (folder / "home.json").write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    main()
