"""Checks that the sandbox can start."""

from collections.abc import AsyncIterator

from hookline.conversation.doctor.results import Result, Setup, Status
from hookline.core.errors import HooklineError
from hookline.core.frontend import Frontend
from hookline.sandbox.network.questions import HostQuestions
from hookline.sandbox.sandbox import Sandbox
from hookline.workspace.workspace import Workspace


async def check_sandbox(setup: Setup) -> AsyncIterator[Result]:
    """Try the sandbox. Its absence is a failure only if a file asks for it."""
    is_on = setup.workspace.folder.sandbox.enabled
    if problem := await sandbox_problem(setup.workspace, setup.frontend):
        status: Status = "failed" if is_on else "warning"
        loss = "sandbox.json asks for it" if is_on else "--sandbox and --autonomous need it"
        yield Result("sandbox", status, f"It does not work, and {loss}.", problem)
    else:
        yield Result("sandbox", "ok", f"It works, and is switched {'on' if is_on else 'off'}.")


async def sandbox_problem(workspace: Workspace, frontend: Frontend) -> str | None:
    """Start the sandbox as a chat would, and return why that fails, or None if it works."""
    questions = HostQuestions(frontend, lambda: False)
    sandbox = Sandbox(workspace.homes, workspace.environ, frontend.show, questions)
    try:
        await sandbox.require()
    except HooklineError as error:
        return str(error)
    finally:
        await sandbox.close()
    return None
