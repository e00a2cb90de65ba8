import base64
import json
import socket
import sys
from pathlib import Path

import pytest
from mcp import types
from mcp.client.oauth import OAuthError

from hookline.core.messages import Image
from hookline.tools.mcp.explanations import explanation
from hookline.tools.mcp.results import output_of
from tests.support import servers
from tests.support.script import call

OBJECT = {"type": "object"}
ROWS = {"rows": [1, 2]}


def canned(results):
    script = str(Path(servers.__file__).with_name("canned_server.py"))
    arguments = ["-S", script, json.dumps(results)]
    return {"command": sys.executable, "args": arguments, "autoApprove": ["*"]}


def blocks(*texts):
    return [{"type": "text", "text": text} for text in texts]


def test_a_flaw_costs_at_most_its_tool(project, model):
    usable = {
        "sound": {"inputSchema": OBJECT},
        "untyped": {"inputSchema": {"properties": {"a": {"description": "Any value."}}}},
        "bare": {},
        "nulls": {"inputSchema": {"type": ["object", "null"], "required": None, "properties": []}},
        "booleans": {"inputSchema": {"properties": {"a": True}, "required": True}},
        "output": {"inputSchema": OBJECT, "outputSchema": {"type": "array"}},
        "extras": {"inputSchema": OBJECT, "description": 5, "annotations": [], "icons": "x"},
        "either": {"inputSchema": {"oneOf": [{"properties": {"a": {}}}]}},
        "may_wait": {"inputSchema": OBJECT, "execution": {"taskSupport": "optional"}},
    }
    unusable = {
        "text": {"inputSchema": {"type": "string"}},
        "word": {"inputSchema": "object"},
        "task": {"inputSchema": OBJECT, "execution": {"taskSupport": "required"}},
    }
    tools = [{"name": name, **fields} for name, fields in (unusable | usable).items()]
    listing = {"tools": [None, {"inputSchema": OBJECT}, *tools], "nextCursor": ""}
    servers.configure(project, s=canned({"tools/list": listing}))
    model.script("Done.")
    run = project.chat("go")
    assert [name[6:] for name in model.last.tools if name.startswith("mcp_s_")] == list(usable)
    assert '"a":{"description":"Any value."}' in model.last.text
    for name in unusable:
        assert run.stderr.count(f"its tool '{name}'") == 1
    assert "its tool without a name" in run.stderr


def test_a_call_that_succeeded_is_not_reported_as_failed(project, model):
    cases = {
        "misfit": ({"content": blocks("ok"), "structuredContent": ROWS}, 'ok\n{"rows": [1, 2]}'),
        "no_structure": ({"content": blocks("ok")}, "ok"),
        "no_content": ({"structuredContent": ROWS}, '{"rows": [1, 2]}'),
        "listed": ({"content": blocks("ok"), "structuredContent": [1, 2]}, "ok\n[1,2]"),
        "plain": ({"content": "ok", "isError": None}, "ok"),
        "unknown": ({"content": [*blocks("ok"), {"type": "x"}]}, 'ok\n{"type":"x"}'),
        "extras": ({"content": [{**blocks("ok")[0], "annotations": 1}], "_meta": 1}, "ok"),
    }
    shape = {"type": "object", "required": ["count"]}
    tools = [{"name": name, "inputSchema": OBJECT, "outputSchema": shape} for name in cases]
    results = {name: result for name, (result, _) in cases.items()}
    servers.configure(project, s=canned({"tools/list": {"tools": tools}, **results}))
    model.script([call(f"mcp_s_{name}") for name in cases], "Done.")
    project.chat("go")
    assert model.last.results == [text for _, text in cases.values()]


@pytest.mark.parametrize(
    ("texts", "structure", "is_added"),
    [
        (["Found 2 rows."], ROWS, True),
        (['{"rows": [1]}'], ROWS, True),
        (["Found 2 rows."], {"result": [1, 2]}, True),
        ([json.dumps(ROWS, indent=2)], ROWS, False),
        (["Found 2 rows.", json.dumps(ROWS)], ROWS, False),
        (["5"], {"result": "5"}, False),
        (["5"], {"result": 5}, False),
        (["a", "b"], {"result": ["a", "b"]}, False),
        (["a file"], {"content": "a file"}, False),
    ],
)
def test_the_structure_follows_the_text_unless_it_repeats_it(texts, structure, is_added):
    result = {"content": blocks(*texts), "structuredContent": structure}
    output = output_of(types.CallToolResult.model_validate(result))
    assert output.text == "\n".join(texts + [json.dumps(structure)] * is_added)


def test_binary_content_is_taken_for_what_its_bytes_are():
    gif, table, noise = (base64.b64encode(data).decode() for data in (b"GIF89a", b"a,b", b"\0\1"))
    content = [
        {"type": "image", "mimeType": "image/png", "data": gif},
        {"type": "image", "mimeType": "image/jpg", "data": gif},
        {"type": "resource", "resource": {"uri": "x://a", "blob": gif}},
        {"type": "resource", "resource": {"uri": "x://b", "blob": table}},
        {"type": "image", "mimeType": "image/bmp", "data": noise},
    ]
    output = output_of(types.CallToolResult.model_validate({"content": content}))
    assert output.images == (Image("image/gif", gif),) * 3
    assert output.text.splitlines()[3:] == ["a,b", "[Binary content (image/bmp) was left out.]"]


def test_advice_on_the_sdks_own_settings_is_left_out():
    error = OAuthError("The issuer differs. To use it anyway, set ServerSettings(issuer=...)")
    assert explanation(error) == "signing in failed: The issuer differs"


def test_failures_are_told_in_plain_words(project, model):
    greeting = {"protocolVersion": "1999", "capabilities": {}}
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        cases = {
            "'protocolVersion' is missing": canned({"initialize": {"capabilities": {}}}),
            "unknown MCP version, 1999": canned(
                {"initialize": greeting | {"serverInfo": {"name": "s", "version": "1"}}}
            ),
            "'tools' has a wrong value": canned({"tools/list": {"tools": 5}}),
            "nothing answers at its address": {"url": f"http://{address}/mcp"},
            "starts with http://": {"url": f"ftp://{address}/mcp"},
        }
        servers.configure(project, **{f"s{n}": entry for n, entry in enumerate(cases.values())})
        model.script("Done.")
        run = project.chat("go")
    for words in cases:
        assert words in run.stderr
    assert "pydantic" not in run.stderr
    assert "validation error" not in run.stderr
