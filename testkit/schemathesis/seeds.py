"""Things for generated requests to find, so that they get past 404."""
import json
import subprocess
from pathlib import Path

from daemon import Daemon, Json, until
from scripted import ASK, Session, Step

FILE = "notes.txt"


def make_project(project: Path, env: dict[str, str]) -> None:
    project.mkdir()
    (project / FILE).write_text("Before\n")
    for words in ["init"], ["add", "--all"], ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Start"]:
        subprocess.run(["git", *words], cwd=project, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def seed(api: Daemon, project: Path, steps_file: Path) -> Json:
    """Gives values for parameters and fields, by their names."""
    def plan(*steps: Step) -> None:
        steps_file.write_text(json.dumps(steps))

    def waiting_session() -> tuple[str, str]:
        session = Session(api, project)
        api.post(f"{session.path}/prompts", {"text": "Deploy it"})
        return session.id, until(lambda: [it["id"] for it in api.get("/approvals")["approvals"] if it["session"] == session.id],
                                 "an approval")[0]

    plan(["sh", f"echo After > {FILE}"], ["say", "Done"])
    main = Session(api, project)
    turn = main.turn()["promptId"]
    attachment = api.post(f"{main.path}/attachments?name=data.json", {})["id"]

    plan(ASK)
    (_, approval), (busy, _) = waiting_session(), waiting_session()
    queued = [api.post(f"/sessions/{busy}/prompts", {"text": "Then this"})["id"] for _ in range(2)]

    # From here on no turn waits for anyone.
    plan(["say", "ok"])
    place = {"agent": "script", "cwd": str(project)}
    branched, spare = (api.post("/sessions", place | {"worktree": True})["id"] for _ in range(2))
    site = api.post("/widget/sites", place | {"origin": "http://localhost:5173"})["id"]
    return {
        "project": str(project),
        "token": api.token,
        "widgetToken": api.post(f"/widget/sites/{site}/token")["token"],
        "anywhere": {"session": main.id, "turn": turn, "attachmentId": attachment, "site": site},
        "byCollection": {
            "sessions": {"id": main.id}, "approvals": {"id": approval}, "sites": {"id": site}, "servers": {"name": "script"},
            "devices": {"id": api.post("/tokens", {"scope": "view", "name": "Spare"})["deviceId"]},
            "rules": {"id": api.post("/policy/rules", {"action": "deny", "kind": "execute", "command": "rm"})["id"]}},
        # What is destroyed is a spare.
        "byOperation": {
            "delete": {"id": spare}, "remove_server": {"name": "spare"}, "diff": {"path": FILE},
            "branch_diff": {"path": FILE},
            "worktree": {"id": branched}, "remove_worktree": {"id": branched}, "reorder": {"id": busy},
            "edit_prompt": {"id": busy, "promptId": queued[0]}, "remove_prompt": {"id": busy, "promptId": queued[1]}},
    }
