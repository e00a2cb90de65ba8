"""An MCP server that gives exactly the results that it is told to, valid or not.

Usage: canned_server.py RESULTS, a JSON object with a result for each method or tool's name.
"""

import json
import sys

info = {"name": "canned", "version": "1"}
greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
results = {"initialize": greeting} | json.loads(sys.argv[1])
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        key = request["params"]["name"] if request["method"] == "tools/call" else request["method"]
        answer = {"error": {"code": -32601, "message": "No"}}
        if key in results:
            answer = {"result": results[key]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
