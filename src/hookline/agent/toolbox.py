"""The tools that an agent gets, under the names by which the model sees them."""

from collections.abc import Iterable

from hookline.agent.context.context import Context
from hookline.core.tool import AnyTool
from hookline.kiro.agent import Agent
from hookline.kiro.tool_names import aliased_tool
from hookline.tools.disclose import DiscloseContext


def toolbox(agent: Agent, builtins: Iterable[AnyTool], context: Context) -> dict[str, AnyTool]:
    wanted = agent.tool_ids
    tools = [tool for tool in builtins if tool.name in wanted]
    if context.offered:  # As in Kiro, the loader of skills cannot be excluded.
        tools.append(DiscloseContext(context.disclose))
    aliases = agent.file.tool_aliases
    renamed = {aliased_tool(name, aliases): str(alias) for name, alias in aliases.items()}
    return {renamed.get(tool.name, tool.name): tool for tool in tools}
