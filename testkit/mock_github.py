"""A mock of the part of GitHub's API that the real `gh` needs for pull requests.

usage: mock_github.py HOME GH

It listens on a Unix socket in HOME/github, and writes HOME/bin/gh, which runs the program GH against that socket alone.
The repository OWNER/NAME is the bare one in HOME/github/OWNER/NAME.git, and `HOME/github/ssh` stands in for ssh.
It prints a line when it is ready, and ends when its input does.

A test steers it through HOME/github/state.json, which is read at each request:
  pull, repository   fields that replace those of every pull request, or of every repository
  checks, reviews, threads, comments   the nodes of those lists, as GitHub's GraphQL API has them
  logs               the text of each job's log, by the job's id
  fail               an HTTP status for every answer
  push_before_merge  a commit that reaches the branch just before a merge does
Each request is appended to HOME/github/journal.
"""

import json
import os
import re
import shlex
import socketserver
import subprocess
import sys
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

# The name is reserved, so it can never be a real host's.
HOST = "github.test"
TOKEN = "made-up-token"
HOME = Path(sys.argv[1])
ROOT = HOME / "github"
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}

Node = dict[str, Any]
pulls: list[Node] = []


class Refused(Exception):
    """An error in a GraphQL answer."""


def state() -> Node:
    return json.loads((ROOT / "state.json").read_text())


def git(repository: str, *args: str) -> str:
    identity = ["-c", "user.name=GitHub", "-c", f"user.email=noreply@{HOST}"]
    command = ["git", "-C", str(ROOT / f"{repository}.git"), *identity, *args]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout.strip()


def connection(nodes: list[Node]) -> Any:  # noqa: ANN401
    def page(first: int | None = None, last: int | None = None, **_: object) -> Node:
        some = nodes[-last:] if last else nodes[:first]
        return {"nodes": some, "totalCount": len(nodes), "pageInfo": {"hasNextPage": len(some) < len(nodes)}}

    return page


def rollup(checks: list[Node]) -> Node | None:
    results = {check.get("conclusion") or check.get("state") or "PENDING" for check in checks}
    overall = next((result for result in ("FAILURE", "PENDING") if result in results), "SUCCESS")
    return {"state": overall, "contexts": connection(checks)} if checks else None


def pull_request(pull: Node) -> Node:
    now = state()
    if pull["state"] == "OPEN":
        pull["ids"] = git(pull["from"], "rev-list", "--reverse", pull["headRefName"]).split()
    commits = [{"commit": {"oid": oid, "statusCheckRollup": rollup(now.get("checks", []))}} for oid in pull["ids"]]
    threads = [{**thread, "comments": connection(thread["comments"])} for thread in now.get("threads", [])]
    return {
        "isDraft": pull.get("draft", False),
        "isInMergeQueue": False,
        "mergeable": "MERGEABLE",
        "mergeStateStatus": "CLEAN",
        "isCrossRepository": pull["from"] != pull["repositoryId"],
        "headRepository": repository(*pull["from"].split("/")),
        "headRepositoryOwner": {"login": pull["from"].split("/")[0]},
        "headRefOid": pull["ids"][-1],
        "commits": connection(commits),
        "reviews": connection(now.get("reviews", [])),
        "latestOpinionatedReviews": connection([it for it in now.get("reviews", []) if it["state"] != "COMMENTED"]),
        "reviewThreads": connection(threads),
        "comments": connection(now.get("comments", [])),
        **pull,
        **now.get("pull", {}),
    }


def repository(owner: str, name: str, **_: object) -> Node:
    full = f"{owner}/{name}"
    if not (ROOT / f"{full}.git").is_dir():
        raise Refused(f"Could not resolve to a Repository with the name '{full}'.")
    own = [pull for pull in pulls if pull["repositoryId"] == full]

    def matching(headRefName: str, states: list[str] | None = None, **_: object) -> Node:
        found = [pull_request(pull) for pull in own if pull["headRefName"] == headRefName]
        return connection([pull for pull in found if not states or pull["state"] in states])()

    return {
        "id": full,
        "name": name,
        "nameWithOwner": full,
        "owner": {"login": owner},
        "url": f"https://{HOST}/{full}",
        "viewerPermission": "WRITE",
        "defaultBranchRef": {"name": "main"},
        **dict.fromkeys(["squashMergeAllowed", "mergeCommitAllowed", "rebaseMergeAllowed"], True),
        "pullRequests": matching,
        "pullRequest": lambda number: pull_request(pulls[number - 1]),
        **state().get("repository", {}),
    }


def create(input: Node) -> Node:
    base, number = input["repositoryId"], len(pulls) + 1
    owner, _, branch = input["headRefName"].rpartition(":")
    source = f"{owner}/{base.split('/')[1]}" if owner else base
    if not git(source, "branch", "--list", branch):
        raise Refused("Head sha can't be blank, Head ref must be a branch")
    if not git(base, "branch", "--list", input["baseRefName"]):
        raise Refused("Base sha can't be blank, Base ref must be a branch")
    made = {"id": str(number), "number": number, "url": f"https://{HOST}/{base}/pull/{number}", "state": "OPEN"}
    pulls.append({**input, **made, "from": source, "headRefName": branch})
    return {"pullRequest": pull_request(pulls[-1])}


def merge(input: Node) -> Node:
    """Every method squashes. A test reads the one that was asked for in the journal."""
    pull = pulls[int(input["pullRequestId"]) - 1]
    if late := state().get("push_before_merge"):
        git(pull["from"], "branch", "--force", pull["headRefName"], late)
    head, where, base = pull_request(pull)["headRefOid"], pull["repositoryId"], pull["baseRefName"]
    if input.get("expectedHeadOid", head) != head:
        raise Refused("Head branch was modified. Review and try the merge again.")
    squashed = git(where, "commit-tree", f"{head}^{{tree}}", "-p", base, "-m", f"{pull['title']} (#{pull['number']})")
    git(where, "update-ref", f"refs/heads/{base}", squashed)
    git(where, "branch", "--delete", "--force", pull["headRefName"])
    pull["state"] = "MERGED"
    return {}


def close(input: Node) -> Node:
    pull = pulls[int(input["pullRequestId"]) - 1]
    pull["state"] = "CLOSED"
    return {"pullRequest": pull}


# The fields at the top of a query or a mutation. `gh` asks `__type` which features the server has.
TOP = {
    "viewer": {"login": "me"},
    "repository": repository,
    "createPullRequest": create,
    "mergePullRequest": merge,
    "closePullRequest": close,
    "__type": lambda name: {"fields": []},
}


class Query:
    """Enough of GraphQL to answer with just the fields that were asked for."""

    def __init__(self, text: str, variables: Node) -> None:
        self.words = deque(re.findall(r'\.\.\.|"[^"]*"|[$\w]+|[^\s,]', re.sub(r"(?m)^\s*#.*", "", text)))
        self.variables = variables
        self.fragments: dict[str, list[tuple]] = {}
        while self.words:
            head = []
            while self.words[0] != "{":
                head.append(self.words.popleft())
            self.fragments[head[1] if head[:1] == ["fragment"] else ""] = self.selection()

    def take(self, word: str) -> bool:
        return self.words[0] == word and bool(self.words.popleft())

    def selection(self) -> list[tuple]:
        fields = []
        self.take("{")
        while not self.take("}"):
            if self.take("..."):
                is_inline = self.take("on")
                fields.append(("...", self.words.popleft(), {}, self.selection() if is_inline else None))
                continue
            alias = name = self.words.popleft()
            if self.take(":"):
                name = self.words.popleft()
            arguments = self.pairs(")") if self.take("(") else {}
            fields.append((alias, name, arguments, self.selection() if self.words[0] == "{" else None))
        return fields

    def pairs(self, end: str) -> Node:
        pairs = {}
        while not self.take(end):
            name, _ = self.words.popleft(), self.take(":")
            pairs[name] = self.value()
        return pairs

    def value(self) -> object:
        if self.take("{"):
            return self.pairs("}")
        if self.take("["):
            return [self.value() for _ in iter(lambda: self.take("]"), True)]
        word = self.words.popleft()
        return self.variables.get(word[1:]) if word[0] == "$" else int(word) if word.isdigit() else word.strip('"')

    def answer(self, node: Node | list | None, fields: list[tuple] | None) -> Any:  # noqa: ANN401
        if node is None or fields is None:
            return node
        if isinstance(node, list):
            return [self.answer(item, fields) for item in node]
        picked = {}
        for alias, name, arguments, inner in fields:
            if alias != "...":
                value = node.get(name)
                picked[alias] = self.answer(value(**arguments) if callable(value) else value, inner)
            elif inner is None or node.get("__typename", name) == name:
                picked |= self.answer(node, inner or self.fragments[name])
        return picked


class Handler(BaseHTTPRequestHandler):
    def read_body(self) -> bytes:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        while self.headers.get("transfer-encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                break
        return body

    def respond(self) -> None:
        body = json.loads(self.read_body() or "{}")
        with (ROOT / "journal").open("a") as journal:
            print(json.dumps({"path": self.path, **body}), file=journal)
        job = re.fullmatch(r"/api/v3/repos/.+/actions/jobs/(\d+)/logs", self.path)
        if self.path.startswith("/stored-logs/"):
            self.send(200, state()["logs"][self.path.rpartition("/")[2]], {"content-type": "text/plain"})
        elif self.headers.get("authorization") != f"token {TOKEN}":
            self.send(401, json.dumps({"message": "Bad credentials"}))
        elif status := state().get("fail"):
            self.send(status, json.dumps({"message": "Server Error"}))
        elif self.path == "/api/graphql":
            query = Query(body["query"], body.get("variables") or {})
            try:
                self.send(200, json.dumps({"data": query.answer(TOP, query.fragments[""])}))
            except Refused as error:
                self.send(200, json.dumps({"data": None, "errors": [{"message": str(error)}]}))
        elif job and job[1] in state().get("logs", {}):
            self.send(302, "", {"location": f"https://logs.{HOST}/stored-logs/{job[1]}"})
        else:
            self.send(404, json.dumps({"message": "Not Found"}))

    do_GET = do_POST = respond

    def send(self, status: int, text: str, headers: dict[str, str] | None = None) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if body:
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def write_program(path: Path, script: str) -> None:
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def main() -> None:
    (ROOT / "config").mkdir(parents=True)
    (ROOT / "state.json").write_text("{}")
    (ROOT / "token").write_text(f"{TOKEN}\n")
    (ROOT / "config/config.yml").write_text(f'version: "1"\nhttp_unix_socket: {json.dumps(str(ROOT / "socket"))}\n')
    root = shlex.quote(str(ROOT))
    write_program(ROOT / "ssh", f'cd {root} && for last; do :; done && eval "$last"')
    write_program(
        HOME / "bin/gh",
        f"read -r GH_ENTERPRISE_TOKEN < {root}/token\n"
        f"export GH_ENTERPRISE_TOKEN GH_HOST={HOST} GH_CONFIG_DIR={root}/config\n"
        "export GH_NO_UPDATE_NOTIFIER=1 GH_TELEMETRY=false DO_NOT_TRACK=1\n"
        f'exec {shlex.quote(sys.argv[2])} "$@"',
    )
    server = socketserver.ThreadingUnixStreamServer(str(ROOT / "socket"), Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()


main()
