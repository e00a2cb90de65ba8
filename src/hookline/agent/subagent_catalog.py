"""The agents that one agent may start."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from hookline.core.errors import ToolError, did_you_mean
from hookline.core.tool import Access
from hookline.kiro.agents.agent import Agent
from hookline.kiro.tool_names import granted_by
from hookline.policy.policy import Policy

_TAG = "subagent/"
_KIROS_OWN = {"general-task-execution": "kiro_default", "context-gatherer": "kiro_planner"}


class SubagentCatalog:
    """The agents that a parent's `tools` and rules let it start as subagents."""

    def __init__(self, parent: Agent, agents: Mapping[str, Agent], policy: Policy) -> None:
        self._agents = agents
        selectors = (name for name in parent.tools if "invoke_sub_agent" in granted_by(name))
        self._wanted = [name[len(_TAG) :] if name.startswith(_TAG) else "*" for name in selectors]
        self._excluded = [n[len(_TAG) :] for n in parent.excluded_tools if n.startswith(_TAG)]
        self.permitted = [
            name
            for name in agents
            if self._selects(name)
            and policy.decide("invoke_sub_agent", [Access("subagent", name)]).effect != "deny"
        ]
        """The names of the agents that it may start, including broken ones."""
        self.offered = {
            name: str(agents[name].file.description or "")
            for name in self.permitted
            if not agents[name].errors
        }

    def resolve(self, given: str) -> str:
        """Return the name of the agent that the model means, or raise `ToolError`.

        An unknown name never falls back on another agent.
        """
        name = given if given in self._agents else _KIROS_OWN.get(given, given)
        if name in self._agents and self._selects(name):
            return self._agents[name].name
        hint = (
            did_you_mean(given, self.offered) or f" You have: {', '.join(self.offered) or 'none'}."
        )
        raise ToolError(f"You have no subagent '{given}'.{hint}")

    def _selects(self, name: str) -> bool:
        is_wanted = any(fnmatchcase(name, pattern) for pattern in self._wanted)
        return is_wanted and not any(fnmatchcase(name, pattern) for pattern in self._excluded)
