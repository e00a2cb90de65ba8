"""A language server with the faults that its arguments name. Each line with BAD is an error.

It appends its process id, and its child's, to the file `pids` in its folder.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time

quirks = set(sys.argv[1:])
texts, received, answers, pushed = {}, [], {}, {}
output = threading.Lock()
QUESTIONS = {
    "workspace/configuration": {"items": [{"section": "lint.level"}, {"section": "other"}]},
    "client/registerCapability": {"registrations": [{"id": "1", "method": "any"}]},
    "client/unregisterCapability": {"unregisterations": [{"id": "1", "method": "any"}]},
    "workspace/diagnostic/refresh": None,
    "workspace/applyEdit": {"edit": {}},
    "unheard/of": None,
}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
    with output:
        sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        sys.stdout.buffer.flush()


def errors(text):
    places = [
        {"line": n, "character": 0} for n, line in enumerate(text.split("\n")) if "BAD" in line
    ]
    return [{"range": {"start": at, "end": at}, "message": "schlecht ✗"} for at in places]


def push(document, text):
    found = errors(text)
    if "only-news" in quirks and pushed.get(document["uri"]) == found:
        return
    pushed[document["uri"]] = found
    params = {"uri": document["uri"], "diagnostics": found}
    if "no-version" not in quirks:
        params["version"] = document.get("version")
    send(method="textDocument/publishDiagnostics", params=params)


def on_notification(method, params):
    document = (params or {}).get("textDocument")
    if method == "initialized" and "curious" in quirks:
        for question, details in QUESTIONS.items():
            send(id=question, method=question, params=details)
    elif method == "textDocument/didClose":
        pushed.pop(document["uri"], None)
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        text = params.get("contentChanges", [document])[0]["text"]
        earlier, texts[document["uri"]] = texts.get(document["uri"]), text
        if "old-first" in quirks and earlier is not None:
            push(document | {"version": document["version"] - 1}, earlier)
        if "empty-first" in quirks:
            push(document, "")
        if "SILENCE" not in text and "pull" not in quirks:
            push(document, text)
    elif method == "exit" and "stubborn" not in quirks:
        sys.exit()


def on_request(method, params):
    if method == "initialize":
        while "slow" in quirks and not os.path.exists("go"):
            time.sleep(0.01)
        return {"result": {"capabilities": {"diagnosticProvider": "pull" in quirks}}}
    if method == "textDocument/diagnostic":
        if [each["method"] for each in received].count(method) == 1:
            return {"error": {"code": -32801, "message": "content modified"}}
        if "REFUSE" in texts[params["textDocument"]["uri"]]:
            return {"error": {"code": 1, "message": "no project"}}
        return {"result": {"kind": "full", "items": errors(texts[params["textDocument"]["uri"]])}}
    if method == "test/report":
        return {"result": {"received": received, "answers": answers, "environ": dict(os.environ)}}
    if method == "test/throw":
        trace = "Server Error\nNo Project.\n    at find (a.js:1:2)\n    at run (a.js:3:4)"
        return {"error": {"code": 1, "message": trace}}
    if method == "test/crash":
        sys.exit(f"\x1b[31mpanic: {params['words']}")
    if method == "test/hang":
        time.sleep(600)
    if method == "test/flood":
        print("Content-Length: 99999999999\r\n\r", flush=True)
    return {"error": {"code": -32601, "message": "unknown method"}}


pids = [os.getpid()]
if "stubborn" in quirks:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL).pid)
with open("pids", "a") as file:
    print(*pids, file=file)
if "broken" in quirks:
    sys.exit("no toolchain was found")
if "noisy" in quirks:
    print("Welcome!\nContent-Length: 5\r\n\r\nhello", flush=True)
    send(method="textDocument/publishDiagnostics", params=[])
    send(id=999, result=None)
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if "method" not in message:
        answers[message["id"]] = message.get("result", message.get("error", {}).get("code"))
        continue
    received.append(message)
    if "id" in message:
        send(id=message["id"], **on_request(message["method"], message.get("params")))
    else:
        on_notification(message["method"], message.get("params"))
if "stubborn" in quirks:
    time.sleep(600)
