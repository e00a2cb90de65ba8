"""A language server that answers each method from the JSON object in its first argument.

It gives the kinds of answer that servers for other languages give, and ty never does.
"""

import json
import sys

offers = ("definition", "references", "hover", "rename", "diagnostic")
answers = {
    "initialize": {"capabilities": {f"{name}Provider": True for name in offers}},
    "textDocument/diagnostic": {"kind": "full", "items": []},
    **json.loads(sys.argv[1]),
}
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    if "id" in message:
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": answers.get(message["method"])}
        body = json.dumps(reply).encode()
        sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        sys.stdout.buffer.flush()
