"""Runs the user's own `!COMMAND` and `!!COMMAND`, to which no rule applies."""

import asyncio
import sys

from hookline.conversation.conversation import Conversation
from hookline.core.command_output import CommandOutput
from hookline.core.errors import HooklineError
from hookline.core.pipes import OutputPipe
from hookline.frontends.terminal.console import Console


async def run_shell_escape(conversation: Conversation, console: Console, typed: str) -> str:
    """Run the command in `typed`, and return what to tell the user."""
    is_shared = typed.startswith("!!")
    command = typed[2 if is_shared else 1 :]
    if not command.strip() or "\0" in command:
        raise HooklineError("Write a command after the '!'.")
    async with console.suspended():
        run = _run_and_share if is_shared else _run
        code = await run(conversation, command)
    ending = f"Exit code {code}." if code > 0 else ""
    if is_shared:
        return f"{ending} The model gets this output with your next message.".lstrip()
    return ending


async def _run(conversation: Conversation, command: str, output: int | None = None) -> int:
    workspace = conversation.workspace
    shell = workspace.environ.get("SHELL") or "bash"
    try:
        process = await asyncio.create_subprocess_exec(
            shell, "-c", command, cwd=workspace.homes.root, stdout=output, stderr=output
        )
    except OSError as error:
        raise HooklineError(f"Cannot start {shell}: {error.strerror}.") from None
    return await process.wait()


async def _run_and_share(conversation: Conversation, command: str) -> int:
    """Show the output as it comes, and then add it to the history, bounded as a tool's is."""
    store = conversation.active.outputs
    output = CommandOutput(store)

    def show_and_keep(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        output.write(data)

    pipe = OutputPipe(show_and_keep)
    try:
        with open(pipe.writer, "wb") as writer:
            code = await _run(conversation, command, writer.fileno())
        pipe.drain()
    finally:
        pipe.close()
    ending = f"Exit code {code}" if code >= 0 else f"Stopped by signal {-code}"
    conversation.note(
        f"The user ran this in their own shell:\n$ {store.secrets.mask(command.strip())}\n"
        f"{output.take().rstrip() or '(no output)'}\n{ending}."
    )
    return code
