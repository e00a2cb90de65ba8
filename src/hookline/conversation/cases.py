"""Runs a team's cases through the real pre-hooks and rules. No model is asked, and no tool runs."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.active import ActiveAgent
from hookline.agent.calls.failures import CALL_ERRORS
from hookline.agent.calls.validation import find_tool, validated
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder
from hookline.conversation.services import Services
from hookline.conversation.state import SessionState
from hookline.conversation.stored_sessions import sessions_of
from hookline.core.diagnostics import Findings, Place
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Frontend, Outcome
from hookline.core.messages import ToolCall
from hookline.core.text import one_line
from hookline.kiro.cases import Case, read_cases
from hookline.kiro.discovery import files_under
from hookline.kiro.settings.models import Traits
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import granted_by
from hookline.sessions.records import Entry
from hookline.workspace.options import Options
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace


class CaseResult(Struct, frozen=True):
    """The outcome of one case of `hookline test`."""

    name: str
    place: Place
    difference: str | None
    """How the result differed from what was expected, or None if the case passed."""


async def run_cases(
    workspace: Workspace, paths: Sequence[Path], options: Options, frontend: Frontend
) -> AsyncIterator[CaseResult]:
    """Run the cases in `paths`, or else those in `.kiro/tests/`. Raises `HooklineError`."""
    workspace = workspace.for_engine(options.engine)
    files: list[Path] = []
    for path in [Path(os.path.abspath(p)) for p in paths] or [
        workspace.homes.workspace_kiro / "tests"
    ]:
        is_folder = path.is_dir() or not paths
        files += files_under(path, (".yaml", ".yml"), Findings()) if is_folder else [path]
    if not files:
        raise HooklineError(
            "There are no cases. Put them in .kiro/tests/NAME.yaml; see docs/hooks.md."
        )
    suites = list(map(read_cases, files))
    async with AsyncExitStack() as cleanup:
        services = Services(workspace, options, frontend, cleanup)
        trust = FolderTrust(workspace, options, frontend)
        builder = AgentBuilder(workspace, services, trust, options, frontend)
        state = SessionState.at_start(options, workspace.folder.sandbox)
        for suite in suites:
            for case in suite.cases:
                agent = workspace.agent(case.agent or suite.agent or options.agent)
                approved = await builder.approve(agent, state)
                unwritten = _Unwritten(sessions_of(workspace).new(agent.name, ""))
                active = builder.build(approved, state, unwritten, Traits(), _no_subagents)
                name = case.name or one_line(
                    f"{case.tool} {' '.join(map(str, case.input.values()))}", 70
                )
                yield CaseResult(name, case.place, await _difference(case, active))


async def _no_subagents(
    parent: ActiveAgent, name: str, prompt: str, call_id: str | None
) -> Outcome:
    raise ToolError("Without a conversation, no subagent can run.")


class _Unwritten(Transcript):
    """A transcript that stores nothing, since running a case is not a session."""

    def add(self, entry: Entry) -> None:
        """Drop the entry."""


async def _difference(case: Case, active: ActiveAgent) -> str | None:
    await active.toolbox.settle()
    if mcp_tool := next((n for n, tool in active.tools.items() if tool.name == case.tool), None):
        case = replace(case, tool=Sourced(mcp_tool))
    meant = (name for name, tool in active.tools.items() if tool.name in granted_by(case.tool))
    name = case.tool if case.tool in active.tools else next(meant, case.tool)
    try:
        if name not in active.tools and granted_by(name):
            outcome, message = "denied", f"The agent '{active.agent.name}' has no {name}."
        else:
            given = {str(key): value for key, value in case.input.items()}
            valid = validated(
                ToolCall("case", name, ""),
                find_tool(name, active.tools),
                given,
                active.pipeline.environment,
            )
            verdict = await active.gate.verdict(valid, active.pipeline.environment)
            outcome, message = verdict.outcome, verdict.message
    except CALL_ERRORS as error:
        return f"The call is not valid. {error}"
    if outcome != case.expect:
        return f"Expected {case.expect}, but it was {outcome}: {message}"
    if case.message and case.message not in message:
        return f"It was {outcome}, but '{case.message}' is not in the message: {message}"
    return None
