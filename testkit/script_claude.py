"""A stand-in for Claude Code's stream-json, for orders of events that the real one can't be made to show at will.

A prompt is a JSON list of frames to write, in which `$UUID` stands for the prompt's own. Its flags go to argv.json.
Any other prompt is said back, after the model's name. An `Edit` that it asked for is made once allowed, and ends the turn.
Every line that it is sent goes to heard.jsonl.
"""
import json
import os
import sys
from pathlib import Path

config = sys.argv[sys.argv.index("--mcp-config") + 1] if "--mcp-config" in sys.argv else None
with open(os.path.expanduser("~/argv.json"), "w") as file:
    json.dump({"argv": sys.argv, "mcp": config and json.load(open(config)), "mode": config and os.stat(config).st_mode & 0o777}, file)
resumed = [flag.removeprefix("--resume=") for flag in sys.argv if flag.startswith("--resume=")]
if resumed and not any(Path.home().glob(f".claude/projects/*/{resumed[0]}.jsonl")):
    sys.exit("No conversation found")
model, models = "default", [{"value": name.lower(), "displayName": name} for name in ("Default", "Haiku")]
edits = {}
for line in sys.stdin:
    with open(os.path.expanduser("~/heard.jsonl"), "a") as file:
        file.write(line)
    frame = json.loads(line)
    if frame["type"] == "control_request":
        model = frame["request"].get("model", model)
        answer = {"subtype": "success", "request_id": frame["request_id"], "response": {"models": models}}
        print(json.dumps({"type": "control_response", "response": answer}), flush=True)
    elif frame["type"] == "control_response" and (edit := edits.pop(frame["response"]["request_id"], None)):
        if frame["response"]["response"]["behavior"] == "allow":
            path = Path(edit["file_path"])
            path.write_text(path.read_text().replace(edit["old_string"], edit["new_string"], 1))
        print(json.dumps({"type": "result"}), flush=True)
    elif frame["type"] == "user":
        texts = [block["text"] for block in frame["message"]["content"]]
        echo = {"type": "assistant", "message": {"id": frame["uuid"], "content": [{"type": "text", "text": f"{model} heard: {''.join(texts)}"}]}}
        for out in json.loads(texts[0].replace("$UUID", frame["uuid"])) if texts[0].startswith("[{") else [echo, {"type": "result"}]:
            if out.get("request", {}).get("tool_name") == "Edit":
                edits[out["request_id"]] = out["request"]["input"]
            print(json.dumps(out), flush=True)
