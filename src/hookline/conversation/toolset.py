"""Gives an agent its tools."""

import math
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from functools import partial

from hookline.agent.active import ActiveAgent
from hookline.agent.subagent_catalog import SubagentCatalog
from hookline.agent.toolbox import Toolbox
from hookline.conversation.overview import overview
from hookline.core.errors import ToolError
from hookline.core.events import Frontend, Outcome, TodosChanged
from hookline.core.messages import Todo
from hookline.core.tool import AnyTool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.mcp.selection import Selected, servers_of
from hookline.kiro.tool_names import granted_by, guarded_by
from hookline.tools.builtin import builtin_tools
from hookline.tools.mcp.pool import ServerPool
from hookline.tools.session.disclose import DiscloseContext
from hookline.tools.session.introspect import Introspect
from hookline.tools.session.powers import Powers
from hookline.tools.session.subagent import InvokeSubagent
from hookline.tools.session.todos import TodoList
from hookline.tools.shell.jobs import Jobs
from hookline.tools.web.search import WebSearch
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

_SMALL_CATALOG_TOKENS = 2000


async def _no_subagents(parent: ActiveAgent, name: str, prompt: str) -> Outcome:
    raise ToolError("Without a conversation, no subagent can run.")


class Equipment:
    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        self.delegate: Callable[[ActiveAgent, str, str], Awaitable[Outcome]] = _no_subagents
        self._workspace = workspace
        self._options = options
        settings = workspace.settings
        self._jobs = Jobs(workspace.secrets.child_environ)
        cleanup.push_async_callback(self._jobs.close)
        self._ripgrep = shutil.which("rg", path=workspace.environ.get("PATH"))
        waits = frontend.can_ask and not options.require_mcp_startup
        startup_timeout = (
            settings.mcp_init_timeout if waits else settings.mcp_headless_timeout
        ) / 1000
        self._servers = ServerPool(
            workspace.homes, workspace.environ, workspace.secrets, startup_timeout, frontend.show
        )
        cleanup.push_async_callback(self._servers.close)

    def toolbox(self, agent: Agent, window: int | None, frontend: Frontend) -> Toolbox:
        settings, most = self._workspace.settings, float(_SMALL_CATALOG_TOKENS)
        if settings.tool_search is not None:
            share = window * settings.tool_search_percent / 100 if window else math.inf
            most = min(share, settings.tool_search_tokens) if settings.tool_search else math.inf
        return Toolbox(agent, self._servers, most, frontend.show)

    def equip(self, active: ActiveAgent) -> None:
        agent, wanted = active.agent, set(active.agent.tool_ids)
        if agent.file.include_powers:
            wanted |= {"kiro_powers"}.difference(*map(guarded_by, agent.excluded_tools))
        if not any(granted_by(name) == {"use_aws"} for name in agent.tools):
            wanted.discard("use_aws")  # It acts with the user's credentials, so `*` is not enough.
        active.toolbox.add(tool for tool in self._built_in(active) if tool.name in wanted)
        if active.context.offered:  # As in Kiro, the loader of skills cannot be excluded.
            active.toolbox.add([DiscloseContext(active.context.disclose)])
        active.toolbox.add(self._options.tools)
        active.toolbox.start(self.servers_of(agent))
        active.toolbox.refresh()

    def servers_of(self, agent: Agent) -> list[Selected]:
        return servers_of(agent, self._workspace.folder.mcp_servers | self._options.mcp_servers)

    def _built_in(self, active: ActiveAgent) -> Iterator[AnyTool]:
        def save_todos(tasks: tuple[Todo, ...]) -> None:
            active.transcript.add(changed := TodosChanged(tasks))
            active.frontend.show(changed)

        workspace, agent = self._workspace, active.agent
        yield from builtin_tools(self._jobs, self._ripgrep, may_rewrite=agent.may_rewrite_code)
        yield from (TodoList(save_todos), Introspect(partial(overview, workspace, active)))
        if search := WebSearch.configured(workspace.settings, workspace.environ):
            yield search
        if powers := workspace.folder.powers:
            yield Powers(powers, active.toolbox.activate)
        if active.depth < workspace.settings.subagent_depth:
            catalog = SubagentCatalog(agent, workspace.folder.agents, active.policy)
            yield InvokeSubagent(catalog.offered, catalog.resolve, partial(self.delegate, active))
