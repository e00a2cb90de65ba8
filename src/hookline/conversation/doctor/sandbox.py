"""Checks that the sandbox can start."""

from collections.abc import AsyncIterator

from hookline.conversation.doctor.results import Result, Setup, Status
from hookline.core.errors import HooklineError
from hookline.sandbox.network.questions import HostQuestions
from hookline.sandbox.sandbox import Sandbox


async def check_sandbox(setup: Setup) -> AsyncIterator[Result]:
    """Start the sandbox as a chat would. Its absence is a failure only if a file asks for it."""
    workspace = setup.workspace
    is_on = workspace.folder.sandbox.enabled
    questions = HostQuestions(setup.frontend, lambda: False)
    sandbox = Sandbox(workspace.homes, workspace.environ, setup.frontend.show, questions)
    try:
        await sandbox.require()
        result = Result("sandbox", "ok", f"It works, and is switched {'on' if is_on else 'off'}.")
    except HooklineError as error:
        status: Status = "failed" if is_on else "warning"
        loss = "sandbox.json asks for it" if is_on else "--sandbox and --autonomous need it"
        result = Result("sandbox", status, f"It does not work, and {loss}.", str(error))
    finally:
        await sandbox.close()
    yield result
