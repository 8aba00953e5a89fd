"""Starts a daemon, seeds it, and runs Schemathesis on it. `run` starts this inside the network namespace."""
import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from daemon import Json, chosen_binary, isolated_environment, python_command, serving, throwaway_folder
from operations import EXCLUDED, FREE, PINNED
from seeds import make_project, seed

QUICK = ["--phases", "fuzzing", "--max-examples", "10", "--seed", "1", "--generation-deterministic", "--no-shrink"]
NEVER_CALLED = [id for ids in EXCLUDED.values() for id in ids]


def check_operations(document: Json) -> None:
    methods = {operation["operationId"]: method for item in document["paths"].values() for method, operation in item.items()}
    named = {*NEVER_CALLED, *PINNED, *FREE}
    if unjudged := [id for id, method in methods.items() if method != "get" and id not in named]:
        sys.exit(f"Say in testkit/schemathesis/operations.py whether generated input is safe for: {', '.join(unjudged)}")
    if gone := named - set(methods):
        sys.exit(f"testkit/schemathesis/operations.py names what the document lacks: {', '.join(sorted(gone))}")


def settings(steps_file: Path) -> str:
    agent = python_command("schemathesis/deaf_agent.py", "--script", str(steps_file), "--caps", "resume,list,image,embedded",
                           "--own-cwd", str(steps_file.parent / "project"), "--models", "small", "large")
    server = python_command("script_mcp.py", os.devnull)
    return f"[agents.script]\n{agent}[mcp.script]\n{server}[mcp.spare]\n{server}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="run", allow_abbrev=False, epilog="Other options go to `schemathesis run`.")
    parser.add_argument("--long", metavar="SECONDS")
    args, others = parser.parse_known_args()
    form = ["--max-time", args.long, "--continue-on-failure"] if args.long else QUICK

    with throwaway_folder() as root:
        env = isolated_environment(root)
        document = subprocess.check_output([chosen_binary(), "openapi"], env=env)
        check_operations(json.loads(document))
        (root / "openapi.json").write_bytes(document)
        make_project(root / "project", env)
        with serving(chosen_binary(), root / "longleash", env, settings(root / "steps.json")) as daemon:
            (root / "seeds.json").write_text(json.dumps(seed(daemon, root / "project", root / "steps.json")))
            run = subprocess.run(
                [Path(sys.executable).with_name("schemathesis"), "--config-file", Path(__file__).with_name("schemathesis.toml"),
                 "run", "openapi.json", "--url", daemon.url, *(f"--exclude-operation-id={id}" for id in NEVER_CALLED), *form, *others],
                cwd=root, env=os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "TOKEN": daemon.token, "PYTHONHASHSEED": "0"})
            # A panic in a task of its own fails no request.
            output = (root / "longleash/output.log").read_text()
            if daemon.process.poll() is not None or "panicked" in output:
                sys.exit(f"The daemon ended or panicked:\n{output}")
    sys.exit(run.returncode)


if __name__ == "__main__":
    main()
