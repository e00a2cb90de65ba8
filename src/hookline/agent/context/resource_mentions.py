"""Attaches the resources of MCP servers that a message mentions as `@server:uri`."""

import re
from collections.abc import Callable

from hookline.agent.context.context import Context
from hookline.agent.toolbox import Toolbox
from hookline.core.errors import ToolError
from hookline.core.mention_syntax import AT_SIGN
from hookline.core.messages import Image, Text
from hookline.core.text import one_line
from hookline.core.tool import Access, ToolOutput
from hookline.kiro.mcp.names import READ_RESOURCE

_MAX_RESOURCES = 50
_URI = r"[^\s\"`<>\u2018-\u201f\u3000-\u303f\uff00-\uff20]{1,2000}"
_OPENING = {")": "(", "]": "[", "}": "{"}


class ResourceMentions:
    """Finds and reads the mentions. Only the name of one of the agent's servers starts one."""

    def __init__(
        self, context: Context, toolbox: Toolbox, refusal: Callable[[str, Access], str | None]
    ) -> None:
        self._context = context
        self._toolbox = toolbox
        self._refusal = refusal

    def removed_from(self, message: str) -> str:
        """Return `message` without its mentions of resources, which must not pass for paths."""
        return self._pattern().sub("", message) if self._toolbox.connections else message

    async def attachments(self, message: str) -> list[Text | Image]:
        """Return each mentioned resource, and warn of those that are cut or left out."""
        found = self._pattern().findall(message) if self._toolbox.connections else []
        mentions = list(dict.fromkeys((server, _trimmed(uri)) for server, uri in found))
        if len(mentions) > _MAX_RESOURCES:
            self._context.warn(f"There are too many mentions. {_MAX_RESOURCES} are attached.")
        sources, mentions = self._context.sources, mentions[:_MAX_RESOURCES]
        room = sources.limit // 2
        parts: list[Text | Image] = []
        for left, (server, uri) in zip(range(len(mentions), 0, -1), mentions, strict=True):
            shown, share = one_line(f"@{server}:{uri}"), room // left
            try:
                output = await self._read(server, uri)
            except ToolError as error:
                why = str(error).rstrip(".")
                self._context.warn(f"{shown} is left out: {why}.")
                output = ToolOutput(f"[Not included: {why}.]")
            text = output.text
            if len(text) > share:
                self._context.warn(f"{shown} was cut to {share:,} characters, for lack of room.")
                text = f"{text[:share]}\n[Cut here. Read the resource for more.]"
            room -= min(len(text), share)
            parts.append(Text(sources.framed("resource", text, server=server, uri=uri)))
            parts += output.images
        return parts

    async def _read(self, server: str, uri: str) -> ToolOutput:
        tool = f"@{server}/{READ_RESOURCE}"
        if not self._toolbox.may_read_resources(server):
            raise ToolError(f"this agent does not have the tool {tool}")
        if why := self._refusal(tool, Access("mcp", tool[1:])):
            raise ToolError(why)
        await self._toolbox.settle()
        return await self._toolbox.connections[server].requests.read_resource(uri)

    def _pattern(self) -> re.Pattern[str]:
        names = sorted(self._toolbox.connections, key=len, reverse=True)
        return re.compile(f"{AT_SIGN}({'|'.join(map(re.escape, names))}):({_URI})")


def _trimmed(uri: str) -> str:
    """Return `uri` without the punctuation of the sentence around it."""
    while True:
        uri = uri.rstrip(".,;:!?'")
        last = uri[-1:]
        if last not in _OPENING or uri.count(_OPENING[last]) >= uri.count(last):
            return uri
        uri = uri[:-1]
