"""Passes each line of standard input to the official MCP client, and prints what that makes of the answer."""

import asyncio
import json
import os
import sys

import httpx2  # type: ignore[import-not-found]
from mcp import Client, StdioServerParameters  # type: ignore[import-not-found]
from mcp.client.streamable_http import streamable_http_client  # type: ignore[import-not-found]


async def relay(mode: str, url: str = "", token: str = "") -> None:
    if url:
        http = httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=90)
        server = streamable_http_client(url, http_client=http)
    else:
        server = StdioServerParameters(command="enact", args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            method, *arguments = json.loads(line)
            result = await getattr(client, method)(*arguments)
            print(result.model_dump_json(by_alias=True), flush=True)


asyncio.run(relay(*sys.argv[1:]))
