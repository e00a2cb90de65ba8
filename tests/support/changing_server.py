"""An MCP server of the SDK's, over stdio, whose tools report progress and add another tool.

With `--legacy` it refuses `server/discover`, so that the client uses the older handshake.
"""

import asyncio
import json
import os
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("changing", log_level="ERROR")


@server.tool()
async def slow(steps: int, context: Context) -> str:
    for step in range(steps):
        await context.report_progress(step + 1, steps, f"with {os.environ.get('API_KEY')}")
        await asyncio.sleep(0.2)
    return "finished"


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "here", name="grown")
    if "--legacy" in sys.argv:
        await context.session.send_tool_list_changed()
    else:
        await context.notify_tools_changed()
    return "grew"


if "--legacy" in sys.argv:
    probe = json.loads(sys.stdin.readline())
    error = {"code": -32601, "message": "No"}
    print(json.dumps({"jsonrpc": "2.0", "id": probe["id"], "error": error}), flush=True)
server.run()
