"""The command that a conformance suite starts, with the address of a scenario's server.

It does only what a user would: it writes an `mcp.json`, and has the model call the tools.
"""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.mcp_conformance.session import Json, required_values, run_turn

_METADATA_URL = "https://conformance-test.local/client-metadata.json"
_ECHO = "mcp_s_json_schema_echo"


def entry(url: str, scenario: str, context: Json) -> Json:
    """Return the server's entry, with the OAuth client that the scenario hands out."""
    oauth = {}
    if scenario == "auth/basic-cimd":
        oauth = {"clientMetadataUrl": _METADATA_URL}
    elif "client_secret" in context:
        oauth = {"clientId": context["client_id"], "clientSecret": context["client_secret"]}
    return {"url": url, "oauth": oauth}


def calls(context: Json, tools: dict[str, Json]) -> list[tuple[str, Json]]:
    """Return the calls that the scenario asks for, or else one call of each tool."""
    if "toolCalls" in context:
        return [(f"mcp_s_{call['name']}", call["arguments"]) for call in context["toolCalls"]]
    own = {name: schema for name, schema in tools.items() if name.startswith("mcp_s_")}
    if _ECHO in own:  # The scenario compares the schema that the model saw with the one it sent.
        return [(_ECHO, {"schema": schema}) for name, schema in own.items() if name != _ECHO]
    return [(name, required_values(schema)) for name, schema in own.items()]


def main() -> None:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    server = entry(sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"], context)
    with tempfile.TemporaryDirectory() as home:
        model = run_turn(Path(home), server, partial(calls, context))
    print(*model.shown, *model.results, sep="\n")


if __name__ == "__main__":
    main()
