"""Defines the tool that finds MCP tools when there are too many to show the model at once."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated

from msgspec import Meta

from hookline.core.text import one_line
from hookline.core.tool import Access, AnyTool, Arguments, Tool, ToolContext, ToolOutput

_ROOM_FOR_NAMES = 3000


class SearchArguments(Arguments, frozen=True):
    """The arguments of `tool_search`."""

    query: str
    max_results: Annotated[int, Meta(ge=1, le=20)] = 5


class ToolSearch(Tool[SearchArguments]):
    """Searches a catalog of tools by keyword, and makes the best matches callable."""

    name = "tool_search"
    arguments = SearchArguments

    def __init__(self, catalog: Mapping[str, AnyTool], load: Callable[[list[str]], None]) -> None:
        self._catalog = catalog
        self._load = load
        servers = Counter(tool.name.partition("/")[0] for tool in catalog.values())
        names = ", ".join(catalog)
        if len(names) > _ROOM_FOR_NAMES:
            names = ", ".join(f"{count} of {server}" for server, count in servers.items())
        self.description = (
            "Find more tools by name or keywords, which makes them callable. "
            f"There are: {one_line(names, _ROOM_FOR_NAMES)}"
        )

    def title(self, args: SearchArguments) -> str:
        return f"Look for tools: {args.query}"

    def touches(self, args: SearchArguments, context: ToolContext) -> list[Access]:
        return [Access("context", self.name, needs_allow=False)]

    async def run(self, args: SearchArguments, context: ToolContext) -> ToolOutput:
        wanted, scores = _words(args.query), Counter[str]()
        texts = {
            n: (_words(f"{n} {t.name}"), _words(t.description)) for n, t in self._catalog.items()
        }
        for word in wanted:
            matching = [
                name for name, (own, about) in texts.items() if word in own or word in about
            ]
            for name in matching:  # A rare word tells more, and so does one in the name.
                weight = 3000 if word in texts[name][0] else 1000
                scores[name] += weight // len(matching) + 1
        found = [name for name, _ in scores.most_common(args.max_results)]
        self._load(found)
        lines = (f"{name}: {one_line(self._catalog[name].description, 200)}" for name in found)
        return ToolOutput(
            "\n".join(("These are now callable:", *lines)) if found else "No tool fits those words."
        )


def _words(text: str) -> set[str]:
    """Return the words of `text` in lower case and singular, splitting camelCase names."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\x00-\x7f]+", text)
    return {word.lower().removesuffix("s") for word in words}
