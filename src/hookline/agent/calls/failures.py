"""Turns an exception in a tool into the text of that call's failed result."""

from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import format_exception

from hookline.core.errors import HooklineError, ToolCrashError, ToolError
from hookline.core.files import short_path
from hookline.core.tool import ToolContext, ToolOutput

CALL_ERRORS = (ToolError, OSError, ToolCrashError)
"""The exceptions that end one call, and let the turn go on."""

_ENDS_THE_TURN = (HooklineError, CancelledError, KeyboardInterrupt, GeneratorExit)


@contextmanager
def tool_code() -> Iterator[None]:
    """Run a tool's own code, and raise `ToolCrashError` for any exception that is unexpected."""
    try:
        yield
    except (*CALL_ERRORS, *_ENDS_THE_TURN):
        raise
    except BaseException as error:  # `sys.exit` and a panic in Rust are not an `Exception`.
        raise ToolCrashError(error) from error


def failure(error: Exception, context: ToolContext) -> ToolOutput:
    """Return the output of a call that raised one of the `CALL_ERRORS`."""
    text = str(error)
    if isinstance(error, ToolCrashError):
        text += f"\n[The tool failed unexpectedly. {_save_traceback(error, context)}]"
    elif isinstance(error, OSError) and isinstance(error.filename, str | Path):
        text = f"{short_path(Path(error.filename), context.root)}: {error.strerror}."
    return ToolOutput(text, failed=True)


def _save_traceback(crash: ToolCrashError, context: ToolContext) -> str:
    """Write the traceback to a private file, and return a sentence that says where it is."""
    text = context.outputs.secrets.mask("".join(format_exception(crash.__cause__)))
    try:
        with context.outputs.new_file("traceback") as file:
            file.write(text.encode(errors="backslashreplace"))
    except OSError as error:
        return f"Its traceback could not be saved: {error.strerror}."
    return f"Its traceback is in {file.name}"
