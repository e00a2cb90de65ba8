"""Makes a tool of a Python function. Rules and hooks see it as a tool of the server `python`."""

import asyncio
import inspect
import re
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from hookline.core.errors import HooklineError, ToolCrashError, ToolError
from hookline.core.text import Json, encode_json
from hookline.core.tool import ToolOutput
from hookline.tools.mcp.tool import OutsideTool

SERVER = "@python"


def tool_from(function: Callable[..., object]) -> OutsideTool:
    """Return a tool that calls `function`, described by its name, docstring and annotations.

    Raises `HooklineError` if its parameters cannot be given as JSON.
    """
    name = getattr(function, "__name__", "")
    try:
        arguments = _arguments_of(function, name)
        schema = msgspec.json.schema(arguments)
    except (TypeError, ValueError, NameError) as error:
        # The lines before the last are advice for msgspec's own users.
        cause = str(error).rpartition("\n")[2]
        fix = "Give its parameters types that JSON has."
        raise HooklineError(f"{function!r} cannot be a tool: {cause}. {fix}") from None
    own = schema["$defs"].pop(schema.pop("$ref").rpartition("/")[2])

    async def call(given: Json, _report: object) -> ToolOutput:
        try:
            values = msgspec.structs.asdict(msgspec.convert(given, arguments, strict=False))
        except msgspec.ValidationError as error:
            raise ToolError(f"{type(error).__name__}: {error}") from None
        try:
            if inspect.iscoroutinefunction(function):
                result = await function(**values)
            else:
                result = await asyncio.to_thread(function, **values)
        except Exception as error:  # The model can often mend what it caused.
            raise ToolCrashError(error) from error
        return ToolOutput(result if isinstance(result, str) else encode_json(result).decode())

    return OutsideTool(f"{SERVER}/{name}", inspect.getdoc(function) or "", own | schema, call)


def _arguments_of(function: Callable[..., object], name: str) -> Any:
    """Return a struct type with one field for each parameter of `function`."""
    parameters = inspect.signature(function).parameters.values()
    is_by_name = all(p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters)
    if not is_by_name or not re.fullmatch("[a-zA-Z0-9_]{1,64}", name):
        raise ValueError("it needs a plain name, and parameters that can be given by name")
    hints = get_type_hints(function, include_extras=True)
    fields: list[Any] = [
        (p.name, hints.get(p.name, Any), *([p.default] if p.default is not p.empty else []))
        for p in parameters
    ]
    return msgspec.defstruct(f"{name}_arguments", fields, kw_only=True, forbid_unknown_fields=True)
