"""Finds the specs of a workspace, has the agent write their documents, and runs their tasks."""

import json
import os
import re
import uuid
from collections.abc import Sequence
from pathlib import Path

from hookline.agent.specs.run import SpecRun, one_run_at_a_time
from hookline.agent.specs.schedule import waves_of
from hookline.conversation.conversation import Conversation
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.events import Notice, Outcome
from hookline.core.files import short_path, write_atomically
from hookline.core.text import plural
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.tasks import read_tasks
from hookline.policy.path_patterns import escaped
from hookline.policy.rules import make_rule

_INSTRUCTIONS = {
    "requirements": (
        "Give a short introduction, and then numbered requirements. Each has a user story, and "
        "numbered acceptance criteria of the form WHEN ... THE system SHALL ..."
    ),
    "design": (
        "Read the requirements and the code that they touch. Cover the architecture, the "
        "components and their interfaces, the data, error handling and testing."
    ),
    "tasks": (
        "Read the requirements and the design. List small coding tasks that can each be verified, "
        "as '- [ ] 1. Title' with sub-tasks '  - [ ] 1.1 Title'. Under each, put its details as "
        "bullets, and '_Requirements: 1.2_'. If some can run together, end with a json block "
        'such as {"waves": [{"id": 0, "tasks": ["1.1", "1.2"]}, {"id": 1, "tasks": ["2"]}]}.'
    ),
}
PHASES = tuple(_INSTRUCTIONS)


def spec_names(conversation: Conversation) -> list[str]:
    top = conversation.workspace.homes.workspace_kiro / "specs"
    return sorted(path.name for path in top.glob("*") if os.path.isdir(path))


class Spec:
    """One folder in `.kiro/specs/`, and the work that a conversation can do on it."""

    def __init__(self, conversation: Conversation, name: str, *, is_new: bool = False) -> None:
        self.name = name
        self._conversation = conversation
        self.folder = conversation.workspace.homes.workspace_kiro / "specs" / name
        names = spec_names(conversation)
        if not is_new and name not in names:
            raise HooklineError(f"There is no spec '{name}'.{did_you_mean(name, names)} See /spec.")
        if is_new and not re.fullmatch(r"(?!(?:new|run|view|list)$)\w[\w.-]{0,99}", name):
            raise HooklineError("Name the spec with letters, digits and '-': /spec new NAME WHAT.")
        if is_new and self.written:
            raise HooklineError(f"The spec {name} exists. Go on with it by '/spec {name}'.")

    @property
    def written(self) -> list[str]:
        """The phases whose document exists."""
        return [phase for phase in PHASES if self.path_of(phase).is_file()]

    def path_of(self, phase: str) -> Path:
        """Return the document of `phase`. A `bugfix.md` takes the place of the requirements."""
        bugfix = self.folder / "bugfix.md"
        return (
            bugfix if phase == "requirements" and bugfix.is_file() else self.folder / f"{phase}.md"
        )

    def text_of(self, phase: str) -> str:
        return read_source(self.path_of(phase)).strip()

    def progress(self) -> str:
        """Describe in a few words how far the spec has come."""
        if "tasks" not in self.written:
            return ", ".join(self.written) or "empty"
        tasks = read_tasks(self.path_of("tasks"), Findings()).tasks
        return (
            f"{sum(task.status == 'done' for task in tasks)} of {plural(len(tasks), 'task')} done"
        )

    async def write(self, phase: str, description: str = "") -> Outcome:
        """Have the agent write the document of `phase`.

        The user's request allows writing that one file, though a deny rule still wins.
        """
        conversation, path = self._conversation, self.path_of(phase)
        config = self.folder / ".config.kiro"
        if not config.exists() and not self.written:
            fields = {
                "specId": str(uuid.uuid4()),
                "workflowType": "requirements-first",
                "specType": "feature",
            }
            write_atomically(config, json.dumps(fields).encode())
        homes, rules = conversation.workspace.homes, conversation.active.policy.session.rules
        allow_rule = make_rule("fs_write", "allow", "session", homes, [escaped(path)])
        rules.append(allow_rule)
        try:
            return await conversation.send(
                f"Write the {phase} of the spec '{self.name}' to {short_path(path, homes.root)}, "
                f"and change nothing else. {_INSTRUCTIONS[phase]} "
                f"If you do not know what the feature is, ask.\n\n{description}".strip()
            )
        finally:
            rules.remove(allow_rule)

    async def run(self, numbers: Sequence[str], *, optional: bool) -> str:
        """Run the tasks that are due, or only those in `numbers`, and return a summary.

        Raises `HooklineError` unless every one of them ends up done.
        """
        conversation = self._conversation
        path = self.path_of("tasks")
        findings = Findings()
        if not path.is_file():
            raise HooklineError(f"The spec has no tasks.md yet. Go on with '/spec {self.name}'.")
        with one_run_at_a_time(self.folder):
            waves = waves_of(read_tasks(path, findings), numbers, optional=optional)
            for finding in findings:
                conversation.frontend.show(Notice(str(finding)))
            conversation.begin(f"/spec run {self.name}")
            hooks, emit = conversation.active.session_hooks, conversation.frontend.show
            writer = conversation.workspace.homes.writer
            run = SpecRun(path, hooks, conversation.delegate, emit, writer)
            async with conversation.changes.turn(f"/spec run {self.name}"):
                await run.run(waves)
        lines = [
            f"Spec {self.name}: {len(run.done)} in this run; {self.progress()}.",
            *run.problems,
        ]
        conversation.note("\n".join(lines))
        if run.problems:
            raise HooklineError("\n".join((*lines, f"'/spec run {self.name}' goes on from here.")))
        return lines[0]
