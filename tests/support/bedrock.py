"""A scripted Bedrock on loopback, which speaks AWS's event-stream framing."""

import json
import ssl
import struct
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

import trustme

from tests.support.loopback import LoopbackServer
from tests.support.script import RejectedError, require


def frame(name, payload):
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), 7, len(v), v.encode())
        for k, v in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def reply(*blocks, stop="end_turn"):
    """Each block is text, a list of deltas, or a call as `(name, arguments)`."""
    frames = [frame("messageStart", {"role": "assistant"})]
    for index, block in enumerate(blocks):
        place = {"contentBlockIndex": index}
        deltas = [{"text": block}] if isinstance(block, str) else block
        if isinstance(block, tuple):
            start = {"toolUse": {"toolUseId": f"t{index}", "name": block[0]}}
            frames.append(frame("contentBlockStart", place | {"start": start}))
            deltas = [{"toolUse": {"input": char}} for char in json.dumps(block[1])]
        frames += (frame("contentBlockDelta", place | {"delta": delta}) for delta in deltas)
        frames.append(frame("contentBlockStop", place))
    usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 160, "cacheReadInputTokens": 50}
    return [
        *frames,
        frame("messageStop", {"stopReason": stop}),
        frame("metadata", {"usage": usage}),
    ]


def check_model_rules(body, model, signature):
    """The rules that hold only for some regions and families of models."""
    if "/us-gov-" in signature:
        thinking = body.get("additionalModelRequestFields", {}).get("thinking", {})
        require(not model.startswith("global."), "The provided model identifier is invalid")
        require(not thinking.keys() & {"display", "block_binding"}, "extra inputs in thinking")
    if model.startswith("arn:") and "Credential=" in signature:
        require(f"/{model.split(':')[3]}/" in signature, "the ARN is of another region")
    if "application-inference-profile" in model:
        require("maxTokens" in body.get("inferenceConfig", {}), "Claude would stop at 4,096")
    for message in body["messages"]:
        results = [block["toolResult"] for block in message["content"] if "toolResult" in block]
        if results and ("meta.llama" in model or "mistral." in model):
            require(len(results) == len(message["content"]), "other blocks beside a toolResult")
        for result in results:
            require("writer." not in model or "status" not in result, "status is not supported")
            has_image = any("image" in block for block in result["content"])
            require("qwen." not in model or not has_image, "an image in a toolResult")


def check(body):
    roles = [message["role"] for message in body["messages"]]
    require(roles == (["user", "assistant"] * len(roles))[: len(roles)], "roles must alternate")
    waiting = []
    for message in body["messages"]:
        blocks = message["content"]
        results = [block["toolResult"] for block in blocks if "toolResult" in block]
        require(
            [result["toolUseId"] for result in results] == waiting, "each call needs its result"
        )
        require(not results or "toolConfig" in body, "toolConfig must be defined")
        failed = (block for r in results if r.get("status") == "error" for block in r["content"])
        require(all("text" in block for block in failed), "a failed result may hold only text")
        inner = [*blocks, *(block for result in results for block in result["content"])]
        require(blocks and all(block.get("text", "x").strip() for block in inner), "empty content")
        waiting = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]


class Bedrock(LoopbackServer):
    """A step is a list of frames and pauses, `(status, code, message)`, or None to hang up."""

    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.requests, self.rejections = [], [], []
        self.breaks_off = False
        """Whether a reply comes as one HTTP chunk, after which the connection breaks."""

    def use_tls(self, folder):
        """The variables that lead to it. botocore sends an API key over nothing else."""
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        url = self.url.replace("http", "https")
        return {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url, "AWS_CA_BUNDLE": str(folder / "ca.pem")}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((unquote(self.path), self.headers["authorization"], body))
        self.server.last_headers = self.headers
        try:
            check(body)
            model = unquote(self.path.split("/")[2])
            check_model_rules(body, model, self.headers["authorization"] or "")
            step = self.server.steps.pop(0)
        except RejectedError as error:
            self.server.rejections.append(str(error))
            step = 400, "ValidationException", str(error)
        if step is None:
            return
        if isinstance(step, tuple):
            self.send_response(step[0])
            self.send_header("x-amzn-errortype", step[1])
            step = [json.dumps({"message": step[2]}).encode()]
        else:
            self.send_response(200)
            self.send_header("content-type", "application/vnd.amazon.eventstream")
            if self.server.breaks_off:
                self.send_header("transfer-encoding", "chunked")
                step = [b"%x\r\n" % sum(map(len, step)), *step, b"\r\n"]
        self.end_headers()
        with suppress(ConnectionError):
            for item in step:
                self.wfile.write(item) if isinstance(item, bytes) else self.server.closing.wait(
                    item
                )

    def log_message(self, *_):
        pass
