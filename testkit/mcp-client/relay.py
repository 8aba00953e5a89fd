"""The official Python MCP client, worked over stdin and stdout, so that one test serves it and TypeScript's.

Each line is JSON. The first in says how to connect, and the first out is {"result": the revision that was agreed}.
After that, {"tool", "arguments"} calls a tool, and {} lists them. Each gets any {"progress"}, then {"result"} or {"error"}.
"""
import json
import sys
from typing import Any

import anyio
from mcp import Client, MCPError, StdioServerParameters
from mcp.client import session
from mcp.client.oauth import BearerAuth
from mcp.types import Implementation

FIRST_WITHOUT_HANDSHAKE = "2026-07-28"


async def read() -> dict[str, Any] | None:
    line = await anyio.to_thread.run_sync(sys.stdin.readline)
    return json.loads(line) if line else None


def write(**message: object) -> None:
    print(json.dumps(message), flush=True)


async def report(progress: float, total: float | None, message: str | None) -> None:
    write(progress={"progress": progress, "message": message})


def connect(name: str, revision: str, server: dict[str, Any]) -> Client:
    is_old = revision < FIRST_WITHOUT_HANDSHAKE
    if is_old:
        # The client has no setting for which of the old revisions it asks for.
        setattr(session, "LATEST_HANDSHAKE_VERSION", revision)
    return Client(
        server.get("url") or StdioServerParameters(**server),
        auth=BearerAuth(server["token"]) if "token" in server else None,
        mode="legacy" if is_old else "auto",
        client_info=Implementation(name=name, version="1"),
    )


async def obey(client: Client, tool: str | None = None, arguments: dict[str, Any] | None = None) -> None:
    try:
        result = await (client.call_tool(tool, arguments, progress_callback=report) if tool else client.list_tools())
        write(result=result.model_dump(mode="json", by_alias=True, exclude_unset=True))
    except MCPError as error:
        write(error=str(error))


async def main() -> None:
    async with connect(**await read() or {}) as client:
        write(result=client.protocol_version)
        while (order := await read()) is not None:
            await obey(client, **order)


anyio.run(main)
