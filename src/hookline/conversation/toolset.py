"""Gives an agent the tools that it lists: built-in ones, MCP servers' and active powers'."""

import math
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from msgspec import Struct

from hookline.agent.active import ActiveAgent
from hookline.agent.subagent_catalog import SubagentCatalog
from hookline.agent.toolbox import Toolbox
from hookline.conversation.overview import overview
from hookline.conversation.services import Services
from hookline.conversation.state import SessionState
from hookline.core.events import Outcome, TodosChanged
from hookline.core.frontend import Frontend
from hookline.core.messages import Todo
from hookline.core.tool import Access, AnyTool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.resources import may_have_bases
from hookline.kiro.mcp.selection import SelectedServer, servers_of
from hookline.kiro.tool_names import PATCH_TOOL, granted_by, guarded_by, may_patch, selected
from hookline.tools.builtin import builtin_tools
from hookline.tools.session.introspect import Introspect
from hookline.tools.session.subagent import InvokeSubagent
from hookline.tools.session.todos import TodoList
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

_SMALL_CATALOG_TOKENS = 2000

Delegate = Callable[[ActiveAgent, str, str, str | None], Awaitable[Outcome]]
"""Runs a subagent, given its parent, its name, its prompt and the id of the call, if any."""


class Toolset(Struct, frozen=True):
    """All the tools that there are in one reading of the workspace."""

    workspace: Workspace
    services: Services
    options: Options

    def empty_toolbox(
        self, agent: Agent, state: SessionState, window: int | None, frontend: Frontend
    ) -> Toolbox:
        settings, most = self.workspace.settings, float(_SMALL_CATALOG_TOKENS)
        if settings.tool_search is not None:
            share = window * settings.tool_search_percent / 100 if window else math.inf
            most = min(share, settings.tool_search_tokens) if settings.tool_search else math.inf
        return Toolbox(
            agent, self.services.servers, state.activated, state.trust, most, frontend.show
        )

    def fill(
        self, active: ActiveAgent, state: SessionState, delegate: Delegate, *, offers_patch: bool
    ) -> None:
        """Put the agent's tools in its toolbox, and start its MCP servers."""
        agent, toolbox = active.agent, active.toolbox
        wanted = set(agent.tool_ids)
        if agent.file.include_powers:
            wanted |= {"kiro_powers"}.difference(*map(guarded_by, agent.excluded_tools))
        if not any(granted_by(name) == {"use_aws"} for name in agent.tools):
            wanted.discard("use_aws")  # It acts with the user's credentials, so `*` is not enough.
        built_in = self._built_in(active, state, delegate, with_aws="use_aws" in wanted)
        toolbox.add(tool for tool in built_in if tool.name in wanted)
        taken = [tool.name.partition("/")[2] for tool in self.options.tools]
        taken += agent.file.tool_aliases.values()
        if offers_patch and may_patch(wanted) and PATCH_TOOL not in taken:
            from hookline.tools.files.patch import ApplyPatch

            toolbox.add([ApplyPatch(wanted)])
        if active.context.offered:  # As in Kiro, the loader of skills cannot be excluded.
            from hookline.tools.session.disclose import DiscloseContext

            toolbox.add([DiscloseContext(active.context.disclose)])
        toolbox.add(self._knowledge(active))
        toolbox.add(self.options.tools)
        toolbox.wrap = partial(self.services.processes.wrap_server, active.policy)
        toolbox.start(self.servers_of(agent))
        self._restore_powers(active, state, may_use_powers="kiro_powers" in wanted)
        toolbox.refresh()

    def servers_of(self, agent: Agent) -> list[SelectedServer]:
        return servers_of(agent, self.workspace.folder.mcp_servers | self.options.mcp_servers)

    def _knowledge(self, active: ActiveAgent) -> list[AnyTool]:
        """Return the `knowledge` tool if it is of use. `*` alone does not bring it."""
        agent, is_enabled = active.agent, self.workspace.settings.enable_knowledge
        if is_enabled is False or not selected(["knowledge"], agent.excluded_tools):
            return []
        is_named = any(granted_by(name) == {"knowledge"} for name in agent.tools)
        is_asked_for = is_named or bool(is_enabled and "knowledge" in agent.tool_ids)
        if not is_asked_for and not may_have_bases(agent, self.workspace.homes):
            return []
        from hookline.conversation.knowledge import knowledge_tools

        return knowledge_tools(active, self.workspace, self.services, is_asked_for=is_asked_for)

    def _restore_powers(
        self, active: ActiveAgent, state: SessionState, *, may_use_powers: bool
    ) -> None:
        """Start each active power, if this agent activated it or could activate it."""
        for name, agent_names in state.activated.powers.items():
            decision = active.policy.decide("kiro_powers", [Access("power", name)])
            could_activate = may_use_powers and decision.effect != "deny"
            power = self.workspace.folder.powers.get(name)
            if power and (could_activate or active.agent.name in agent_names):
                active.toolbox.start_power(power)

    def _built_in(
        self, active: ActiveAgent, state: SessionState, delegate: Delegate, *, with_aws: bool
    ) -> Iterator[AnyTool]:
        def save_todos(tasks: tuple[Todo, ...]) -> None:
            active.transcript.add(changed := TodosChanged(tasks))
            active.frontend.show(changed)

        workspace, services, agent = self.workspace, self.services, active.agent
        yield from builtin_tools(
            services.jobs,
            services.ripgrep,
            state.seen_files,
            lambda: state.trust.is_sandboxed,
            may_rewrite=agent.may_rewrite_code,
            buffers=self.options.buffers,
            language_servers=active.language_servers,
            with_aws=with_aws,
        )
        yield from (TodoList(save_todos), Introspect(partial(overview, workspace, active)))
        if workspace.settings.searxng_url or workspace.settings.brave_key_env:
            from hookline.tools.web.search import WebSearch

            if search := WebSearch.configured(workspace.settings, workspace.environ):
                yield search
        if powers := workspace.folder.powers:
            from hookline.tools.session.powers import Powers

            yield Powers(powers, active.toolbox.activate)
        if active.depth < workspace.settings.subagent_depth:
            catalog = SubagentCatalog(agent, workspace.folder.agents, active.policy)
            yield InvokeSubagent(catalog.offered, catalog.resolve, partial(delegate, active))
