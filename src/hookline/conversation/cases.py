"""Runs a team's cases through the real pre-hooks and rules. No model is asked, and no tool runs."""

import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec import Struct

from hookline.agent.active import ActiveAgent
from hookline.agent.calls.failures import CALL_ERRORS
from hookline.agent.calls.translation import tool_meant, translate
from hookline.agent.calls.validation import find_tool, validated
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder
from hookline.conversation.services import Services
from hookline.conversation.state import SessionState
from hookline.conversation.stored_sessions import sessions_of
from hookline.core.diagnostics import Findings, Place
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Outcome
from hookline.core.frontend import Frontend
from hookline.core.manual import manual_page
from hookline.core.messages import ToolCall
from hookline.core.text import Json, one_line
from hookline.hooks.dialects import v2
from hookline.hooks.dialects.classic import READ_LINES
from hookline.kiro.cases import Case, read_cases
from hookline.kiro.discovery import files_under
from hookline.kiro.settings.models import Traits
from hookline.kiro.tool_names import EXPANDING_TOOLS, TOOLS, granted_by
from hookline.sessions.records import Entry
from hookline.workspace.options import Options
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace

_BY_STRICTNESS = ("allowed", "asked", "denied", "blocked")
_KEYS_OF_2X = set(READ_LINES).union(*(v2.layout(tool, short=False) for tool in TOOLS))


class CaseResult(Struct, frozen=True):
    """The outcome of one case of `hookline test`."""

    name: str
    agent: str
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
            f"There are no cases. Put them in .kiro/tests/NAME.yaml; see {manual_page('hooks')}"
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
                yield CaseResult(name, agent.name, case.place, await _difference(case, active))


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
    try:
        verdicts = [await _verdict(case.tool, given, active) for given in _inputs(case)]
    except CALL_ERRORS as error:
        return f"The call is not valid. {error}"
    outcome, message = max(verdicts, key=lambda verdict: _BY_STRICTNESS.index(verdict[0]))
    if outcome != case.expect:
        return f"Expected {case.expect}, but it was {outcome}: {message}"
    if case.message and case.message not in message:
        return f"It was {outcome}, but '{case.message}' is not in the message: {message}"
    return None


def _inputs(case: Case) -> list[Json]:
    """Return the input of each call that a case stands for. One 2.x call may hold several."""
    given = {str(key): value for key, value in case.input.items()}
    tools = granted_by(case.tool)
    match given:
        case {"operations": [_, *_] as operations} if "read_file" in tools:
            return [{"operations": [operation]} for operation in operations]
        case {"content": {"subagents": [_, *_] as runs}} | {"stages": [_, *_] as runs} if (
            "invoke_sub_agent" in tools and all(isinstance(run, dict) for run in runs)
        ):
            return [
                {
                    "name": run.get("agent_name") or run.get("role"),
                    "prompt": run.get("query") or run.get("prompt_template") or given.get("task"),
                }
                for run in runs
            ]
        case {"command": "insert"} if "fs_write" in tools:  # It is judged as an append.
            return [{k: v for k, v in given.items() if k not in ("insert_line", "insertLine")}]
    return [given]


async def _verdict(written: str, given: Json, active: ActiveAgent) -> tuple[str, str]:
    """Return the outcome of one call, and its reason. Raises one of the `CALL_ERRORS`."""
    tools, environment = active.tools, active.pipeline.environment
    named = (name for name, tool in tools.items() if written in (name, tool.name))
    meant = (name for name, tool in tools.items() if tool.name in granted_by(written))
    name = next(named, None) or (written if tool_meant(written, tools) else next(meant, None))
    if not name and granted_by(written):
        return "denied", f"The agent '{active.agent.name}' has no {written}."
    # Other agents' names for arguments are not translated, so that a misspelt one is an error.
    of_kiro = {key: value for key, value in given.items() if key in _KEYS_OF_2X}
    call = ToolCall("case", name or written, json.dumps(of_kiro, default=str))
    _, tool, own = translate(call, tools)
    own |= {key: value for key, value in given.items() if key not in of_kiro}
    if tool.name in EXPANDING_TOOLS:  # A case is about one call, and expanding it would run it.
        tool, own = find_tool(call.name, tools), given
    verdict = await active.gate.verdict(validated(call, tool, own, environment), environment)
    return verdict.outcome, verdict.message
