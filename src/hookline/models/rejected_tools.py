"""Finds the tool whose schema a server rejects, so that requests can go on without it."""

import re
from collections.abc import Sequence

from hookline.core.messages import ToolSpec
from hookline.core.text import encode_json
from hookline.kiro.tool_names import TOOLS

_MAX_TRIALS = 16


class RejectedTools:
    """The tools that are left out of one model's requests.

    Most servers say which tool they reject. If one does not, the request is tried without each tool
    that is not built in and was never accepted, and at last without all of those.
    """

    def __init__(self) -> None:
        self._rejected: list[ToolSpec] = []
        self._accepted: set[str] = set()
        self._trials: list[list[ToolSpec]] = []
        """The groups of tools that have been left out on trial. Only the last one still is."""
        self._cause = ""

    def remaining(self, tools: Sequence[ToolSpec]) -> Sequence[ToolSpec]:
        left_out = self._rejected + (self._trials[-1] if self._trials else [])
        return [tool for tool in tools if tool not in left_out] if left_out else tools

    def reject_blamed(self, sent: Sequence[ToolSpec], index: str, cause: str) -> str | None:
        """Leave out the tool that an error names or gives the `index` of, and return a notice."""
        if index:
            blamed = list(sent[int(index) :][:1])
        else:
            words = {
                *re.findall(r"(?i)(?:tool|function)\W{1,3}([\w-]+)", cause),
                *(word for word in re.findall(r"[\w-]+", cause) if word.startswith("mcp_")),
            }
            blamed = [tool for tool in sent if tool.name in words]
        self._rejected += blamed
        return _notice(blamed) if blamed else None

    def start_trial(self, tools: Sequence[ToolSpec], cause: str) -> bool:
        """Leave out the next suspect in place of the last, and tell whether there was one."""
        words = set(re.findall(r"[\w$-]+", cause))

        def suspicion(tool: ToolSpec) -> tuple[int, int]:
            schema = encode_json(tool.schema).decode()
            return sum(f'"{word}"' in schema for word in words), len(schema)

        cleared = self._accepted | TOOLS.keys()
        suspects = [t for t in tools if t.name not in cleared and t not in self._rejected]
        suspects.sort(key=suspicion, reverse=True)
        groups = [*([tool] for tool in suspects[:_MAX_TRIALS]), suspects]
        if group := next((each for each in groups if each not in self._trials), None):
            self._trials.append(group)
            self._cause = cause
        return bool(group)

    def end_trials(self) -> None:
        self._trials = []

    def record_success(self, sent: Sequence[ToolSpec]) -> str | None:
        """Note that the server has accepted `sent`, and return a notice if that ends a trial."""
        names = {tool.name for tool in sent}
        self._accepted |= names
        if not self._trials or any(tool.name in names for tool in self._trials[-1]):
            return None
        group = self._trials[-1]
        self._rejected += group
        self.end_trials()
        return f"{_notice(group)}: {self._cause}"


def _notice(tools: Sequence[ToolSpec]) -> str:
    subject = "the schema of the tool" if len(tools) == 1 else "schemas among the tools"
    return f"rejected {subject} {', '.join(tool.name for tool in tools)}, left out now"
