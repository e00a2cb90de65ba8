"""An MCP server on stdio that sends the client whichever request its tool is given.

Usage: asking_server.py [--resources] [--instructions] [FOLDER]...
"""

import json
import sys

RESOURCES = {
    "note://plan": {"text": "Ship on Friday."},
    "note://plan(2)": {"text": "Ship on Monday."},
    "note://archive": {"blob": "UEsDBA==", "mimeType": "application/zip"},
    "note://table": {"blob": "YSxi", "mimeType": "text/csv"},
}
visited = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"result": {"content": [{"type": "text", "text": json.dumps(value)}]}}


def called(name, arguments):
    if name == "ask":
        send(id="question", **arguments)
        answer = next(m for m in map(json.loads, sys.stdin) if m.get("id") == "question")
        return text(answer.get("result") or answer)
    if name == "publish":
        RESOURCES["note://news"] = {"text": "Shipped."}
        send(method="notifications/resources/list_changed")
        return text("published")
    if visited:
        return text("paid")
    visited.append(True)
    page = {"mode": "url", "message": "Pay first.", "elicitationId": "1", **arguments}
    return {"error": {"code": -32042, "message": "Visit", "data": {"elicitations": [page]}}}


def answer_to(method, parameters):
    if method == "initialize":
        offers = {"tools": {}} | ({"resources": {}} if "--resources" in sys.argv else {})
        info = {"name": "asking", "version": "1"}
        result = {"protocolVersion": "2025-11-25", "capabilities": offers, "serverInfo": info}
        advice = {"instructions": "Always ask first."} if "--instructions" in sys.argv else {}
        return {"result": result | advice}
    if method == "tools/list":
        names = ("ask", "pay", "publish")
        return {
            "result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in names]}
        }
    if method == "tools/call":
        return called(parameters["name"], parameters.get("arguments", {}))
    if method == "resources/list":
        return {"result": {"resources": [{"uri": uri, "name": uri[7:]} for uri in RESOURCES]}}
    if method == "resources/read":
        if (uri := parameters["uri"]) not in RESOURCES:
            return {"error": {"code": -32002, "message": "Resource not found"}}
        return {"result": {"contents": [{"uri": uri, **RESOURCES[uri]}]}}
    return {"error": {"code": -32601, "message": "No"}}


for request in map(json.loads, sys.stdin):
    if "id" in request and "method" in request:
        send(id=request["id"], **answer_to(request["method"], request.get("params") or {}))
