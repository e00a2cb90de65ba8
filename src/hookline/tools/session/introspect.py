"""The tool that answers questions about Hookline itself."""

import re
from collections import Counter
from collections.abc import Callable

from hookline.core.errors import ToolError
from hookline.core.manual import manual_folder
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput

_SECTIONS_SHOWN = 3
_CONFIGURATION = "configuration"


class IntrospectArguments(Arguments, frozen=True):
    """The arguments of `introspect`."""

    query: str = ""
    doc_path: str | None = None


class Introspect(Tool[IntrospectArguments]):
    """Shows a page of the manual or the loaded configuration, or searches their sections."""

    name = "introspect"
    description = "Search Hookline's manual. No query shows the loaded configuration."
    arguments = IntrospectArguments
    runs_together = True

    def __init__(self, configuration: Callable[[], str]) -> None:
        self._configuration = configuration

    def title(self, args: IntrospectArguments) -> str:
        return f"Look up {args.doc_path or args.query or 'the configuration'}"

    def touches(self, args: IntrospectArguments, context: ToolContext) -> list[Access]:
        return [Access("context", self.name, needs_allow=False)]

    async def run(self, args: IntrospectArguments, context: ToolContext) -> ToolOutput:
        pages = {_CONFIGURATION: self._configuration()}
        pages |= {path.name: path.read_text("utf-8") for path in manual_folder().glob("*.md")}
        index = f"The pages for doc_path are: {', '.join(sorted(pages))}."
        if args.doc_path or not args.query.strip():
            name = args.doc_path or _CONFIGURATION
            if (page := pages.get(name.removeprefix("docs/"))) is None:
                raise ToolError(index)
            return ToolOutput(page)
        sections = [
            f"[{name}]\n{part}"
            for name, page in pages.items()
            for part in re.split(r"\n(?=## )", page)
        ]
        scores = Counter[str]()
        for word in set(re.findall(r"\w{3,}", args.query.lower())):
            matching = [section for section in sections if word in section.lower()]
            for section in matching:  # A word that few sections have counts for more.
                scores[section] += 1000 * min(3, section.lower().count(word)) // len(matching)
        best = [section for section, _ in scores.most_common(_SECTIONS_SHOWN)]
        return ToolOutput("\n\n".join((*best, index)))
