"""Recognises a tool call that a model server failed to parse, and left in the reply's text.

Such a call is never run, since the model may only be quoting a file or a web page.
"""

import json
import re
from collections.abc import Collection

from hookline.core.messages import Reply

CORRECTION = (
    "Your last reply held a tool call as plain text, so it did not run. Call tools only through "
    "the tool-calling interface. If you cannot, say so, and do not claim that the work was done."
)

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# These are the ways in which the chat templates of Qwen, GLM, Mistral and Llama open a call.
_CALL_MARKUP = re.compile(
    r"<tool_call>\s*(\{|[\w-]+\s*<arg_key>)|<function=[\w-]+>"
    r"|\[TOOL_CALLS\]\s*(\[|[\w-]+[\[{])|<\|python_tag\|>\s*\{"
)
_SERVER_SETTINGS = (
    "Turn on the server's tool-call parsing: --jinja for llama.cpp, or --enable-auto-tool-choice "
    "and --tool-call-parser for vLLM. With Ollama or LM Studio, choose a model whose chat template "
    "supports tools."
)


def has_text_call(reply: Reply, tool_names: Collection[str]) -> bool:
    """Tell whether the reply's text holds a call, other than one quoted as code."""
    if not tool_names:
        return False
    if _CALL_MARKUP.search(_CODE.sub("", reply.text)):
        return True
    try:
        whole = json.loads(reply.text.strip().strip("`").removeprefix("json"))
    except (ValueError, RecursionError):
        return False
    match whole:
        case {"name": str(name), "arguments": _} | {"name": str(name), "parameters": _}:
            return name in tool_names
    return False


def advice(reply: Reply) -> str:
    """Return what the user is told about a call that was left as text."""
    model = f"{reply.author.provider}:{reply.author.model}"
    return f"{model} wrote a tool call as text, which was not run. {_SERVER_SETTINGS}"
