"""A stand-in for Claude Code's stream-json, for orders of events that the real one can't be made to show at will.

A prompt is a JSON list of frames to write, in which `$UUID` stands for the prompt's own. Its flags go to argv.json.
"""
import json
import os
import sys

config = sys.argv[sys.argv.index("--mcp-config") + 1] if "--mcp-config" in sys.argv else None
with open(os.path.expanduser("~/argv.json"), "w") as file:
    json.dump({"argv": sys.argv, "mcp": config and json.load(open(config)), "mode": config and os.stat(config).st_mode & 0o777}, file)
if any(flag.startswith("--resume") for flag in sys.argv):
    sys.exit("No conversation found")
for line in sys.stdin:
    frame = json.loads(line)
    if frame["type"] == "control_request":
        print(json.dumps({"type": "control_response", "response": {"subtype": "success", "request_id": frame["request_id"]}}), flush=True)
    elif frame["type"] == "user":
        for out in json.loads(frame["message"]["content"][0]["text"].replace("$UUID", frame["uuid"])):
            print(json.dumps(out), flush=True)
