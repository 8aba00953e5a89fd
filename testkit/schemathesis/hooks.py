"""Loaded by Schemathesis: pins what could do harm, and puts in ids that exist."""
import json
import zlib
from pathlib import Path
from typing import Any

import schemathesis
from schemathesis import Case, HookContext

from operations import FOR_A_WIDGET, PINNED

SEEDS = json.loads(Path("seeds.json").read_text())
PINS = {"agent": "script", "id": "script", "provider": "acp", "cwd": SEEDS["project"], "path": SEEDS["project"]}


@schemathesis.hook
def before_call(_context: HookContext, case: Case, kwargs: dict[str, Any]) -> None:
    operation = case.operation.definition.raw["operationId"]
    # One in four keeps its made-up ids. The case itself decides, so that it is the same when it is replayed.
    if zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode()) % 4:
        use_seeds(case, operation)
    if operation in PINNED:
        pin(case, PINNED[operation])
    if operation in FOR_A_WIDGET and kwargs.get("headers", {}).get("Authorization") == f"Bearer {SEEDS['token']}":
        kwargs["headers"] = {**kwargs["headers"], "Authorization": f"Bearer {SEEDS['widgetToken']}"}


def use_seeds(case: Case, operation: str) -> None:
    collection = case.operation.path.partition("/{")[0].rpartition("/")[2]
    known = SEEDS["anywhere"] | SEEDS["byCollection"].get(collection, {}) | SEEDS["byOperation"].get(operation, {})
    for part in case.path_parameters, case.query:
        replace(part, known)
    # In a body, `id` is something else's.
    replace(case.body, {name: value for name, value in known.items() if name != "id"})


def replace(part: Any, values: dict[str, Any]) -> None:
    """A value of another type is left, as it is there to be refused."""
    if isinstance(part, dict):
        part.update({name: value for name, value in values.items() if isinstance(part.get(name), str)})


def pin(case: Case, names: list[str]) -> None:
    pins = {name: PINS[name] for name in names}
    # In a URL, a value of any type is text.
    for part in case.path_parameters, case.query:
        if part:
            part.update({name: value for name, value in pins.items() if name in part})
    replace(case.body, pins)
    # Serde can read a struct from a list, and bytes can spell anything: neither has names to pin.
    if isinstance(case.body, list | bytes):
        case.body = case.body[:0]
