"""A store of any size: one real session, copied while the daemon is stopped."""
import contextlib
import sqlite3
from pathlib import Path

from daemon import Api
from scripted import ASK, Session, Step

EVENTS_A_SESSION = 100


def record_session(api: Api, folder: Path) -> None:
    session, turn = Session(api, folder), 0
    while len(api.get(f"{session.path}/events")["events"]) < EVENTS_A_SESSION:
        turn += 1
        call = {"toolCallId": f"read-{turn}"}
        steps: list[Step] = [
            ["say", "I will read the test first. " * 5],
            ["update", {"sessionUpdate": "tool_call", **call, "kind": "read", "title": "Read login.rs"}],
            ["update", {"sessionUpdate": "tool_call_update", **call, "status": "completed"}],
            ASK, ["count", 10, 0.005]]
        session.turn(*steps)
    session.stop()


def copied(table: str, column: str) -> str:
    """The SQL for that column of a copy."""
    if column == "session" or (table, column) == ("sessions", "id"):
        return "copy.id"
    if column in ("seq", "place") or column.endswith("_seq"):
        return f"original.{column} + copy.shift"
    if (table, column) in (("approvals", "id"), ("audit", "approval")):
        return f"original.{column} || copy.shift"
    if column == "body":
        return ("json_replace(body, '$.seq', original.seq + copy.shift, '$.session', copy.id,"
                " '$.approvalId', (body ->> 'approvalId') || copy.shift)")
    return f'original."{column}"'


def multiply(database: Path, sessions: int) -> tuple[list[str], int]:
    """Gives the ids of its sessions, and the number of its events."""
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -200000")
        (id, span), = db.execute("SELECT id, (SELECT max(seq) FROM events) FROM sessions")
        db.execute("CREATE TEMP TABLE copy (shift INTEGER PRIMARY KEY, id TEXT)")
        db.executemany("INSERT INTO copy VALUES (?, substr(lower(hex(randomblob(32))), 1, ?))",
                       [(number * span, len(id)) for number in range(1, sessions)])
        for table, in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = [name for name, in db.execute("SELECT name FROM pragma_table_info(?)", [table])]
            owner = "id" if table == "sessions" else "session"
            if owner in columns:
                db.execute(f"INSERT INTO {table} SELECT {', '.join(copied(table, column) for column in columns)} "
                           f"FROM copy CROSS JOIN {table} AS original WHERE original.{owner} = ?", [id])
        return [id for id, in db.execute("SELECT id FROM sessions")], db.execute("SELECT count(*) FROM events").fetchone()[0]
