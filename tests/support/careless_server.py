"""An MCP server on stdio whose argument, as JSON, replaces its answers. `null` makes it exit."""

import json
import sys

HANDSHAKE = {
    "protocolVersion": "2024-11-05",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "careless", "version": "1"},
}
RESULTS = {
    "initialize": HANDSHAKE,
    "tools/list": {"tools": [{"name": "a", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "ran"}]},
}

if __name__ == "__main__":
    answers = {method: {"jsonrpc": "2.0", "result": result} for method, result in RESULTS.items()}
    answers |= json.loads(sys.argv[1])
    unknown = {"jsonrpc": "2.0", "error": {"code": -32601, "message": "No"}}
    for request in map(json.loads, sys.stdin):
        if (answer := answers.get(request["method"], unknown)) is None:
            sys.exit(1)
        if "id" in request:
            print(json.dumps({"id": request["id"], **answer}), flush=True)
