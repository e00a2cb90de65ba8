"""A small MCP server that speaks the wire by hand, so that it starts at once and can misbehave.

Usage: stub_server.py LABEL [TOOL|#COUNT|--meet|--stuck|--noisy]...
"""

import json
import os
import sys
import time

PAGE = 100
label, *words = sys.argv[1:]
names = [word for word in words if word[0] not in "#-"]
names += (f"report_{n}" for word in words if word[0] == "#" for n in range(int(word[1:])))
schema = {"type": "object", "properties": {"text": {"type": "string"}}}


def result_of(method, parameters):
    if method == "initialize":
        info = {"name": label, "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        start = int(parameters.get("cursor", 0))
        tools = [{"name": n, "description": f"Does {n}.", "inputSchema": schema} for n in names]
        more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(tools) else {}
        return {"tools": tools[start : start + PAGE], **more}
    if method == "tools/call":
        if (name := parameters["name"]) == "crash":
            sys.exit("out of cheese")
        if name == "save":
            with open(parameters["arguments"]["text"], "w") as saved:
                saved.write(label)
        time.sleep(600 * (name == "hang"))
        text = json.dumps(dict(os.environ)) if name == "environ" else f"{label} ran {name}"
        return {"content": [{"type": "text", "text": text}]}
    return None


with open(os.path.join(os.environ["HOME"], f"{label}.pid"), "w") as file:
    file.write(str(os.getpid()))
while "--meet" in words and not all(os.path.exists(f"{os.environ['HOME']}/{n}.pid") for n in "abc"):
    time.sleep(0.01)
time.sleep(600 * ("--stuck" in words))
for line in sys.stdin:
    request = json.loads(line)
    if "--noisy" in words:
        print("Listening...", flush=True)
    if "id" in request:
        result = result_of(request["method"], request.get("params") or {})
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
