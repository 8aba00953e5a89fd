#!/usr/bin/env python3
"""Keeps a database that this release made, with what its API said of it. Every later release must say the same.

usage: LONGLEASH=target/release/longleash record.py FOLDER    such as testkit/releases/format-2, once, at a release
"""
import json
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benches"))
from daemon import Api, Daemon, chosen_binary, isolated_environment, serving, throwaway_folder
from scripted import AGENT_SETTINGS, ASK, Session, script

PARTS = ["", "/events", "/transcript"]


def fill(daemon: Daemon, project: Path) -> list[Session]:
    finished, waiting = Session(daemon, project), Session(daemon, project)
    call = {"sessionUpdate": "tool_call", "toolCallId": "a", "title": "Read notes.txt", "kind": "read", "status": "completed"}
    finished.turn(["say", "안녕 "], ["count", 3], ["update", call], ASK, ["sh", "echo After > notes.txt"])
    daemon.call("PATCH", finished.path, {"title": "A finished turn"})
    with waiting.prompted(ASK):
        waiting.wait_until("waiting")
    daemon.post(f"{waiting.path}/prompts", {"text": script(["say", "later"])})
    return [finished, waiting]


def main() -> None:
    (folder := Path(sys.argv[1])).mkdir()
    with throwaway_folder() as root:
        home, env = root / "longleash", isolated_environment(root)
        subprocess.run(["git", "init", "--quiet", root / "project"], env=env, check=True)
        with serving(chosen_binary(), home, env, AGENT_SETTINGS) as daemon:
            sessions = fill(daemon, root / "project")
            token = daemon.post("/tokens", {"scope": "device", "name": "Phone"})["token"]
        shutil.copy(home / "longleash.db", folder)
        with serving(chosen_binary(), home, env, "") as daemon:
            phone = Api(daemon.url, token, root="")
            paths = ["/v1/sessions", "/v1/audit", *(f"/v1{session.path}{part}" for session in sessions for part in PARTS)]
            recorded = {"token": token, "session": sessions[0].id, "answers": {path: phone.get(path) for path in paths}}
    (folder / "answers.json").write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    main()
