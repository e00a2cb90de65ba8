"""Defines the tool that fetches a page. Its slow libraries are imported at the first call."""

from hookline.core.errors import ToolError
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput

MAX_REDIRECTS = 10


class FetchArguments(Arguments, frozen=True):
    """The arguments of `web_fetch`."""

    url: str


class WebFetch(Tool[FetchArguments]):
    """Fetches one URL. `redirects` counts the redirects that led to it."""

    name = "web_fetch"
    description = "Get a web page, as Markdown."
    arguments = FetchArguments

    def __init__(self, redirects: int = 0) -> None:
        self._redirects = redirects

    def title(self, args: FetchArguments) -> str:
        return f"{'Follow a redirect to' if self._redirects else 'Fetch'} {args.url}"

    def touches(self, args: FetchArguments, context: ToolContext) -> list[Access]:
        from hookline.tools.web.download import parsed

        return [Access("web_fetch", str(parsed(args.url)))]

    async def run(self, args: FetchArguments, context: RunContext) -> ToolOutput:
        from hookline.tools.web.download import download, parsed

        page = await download(parsed(args.url), context)
        return await self._follow(page, context) if isinstance(page, str) else page

    async def _follow(self, target: str, context: RunContext) -> ToolOutput:
        """Follow a redirect as a call of its own, so that rules and hooks judge the new URL."""
        if self._redirects == MAX_REDIRECTS:
            raise ToolError(f"There are more than {MAX_REDIRECTS} redirects.")
        result = await context.call(WebFetch(self._redirects + 1), {"url": target})
        return ToolOutput.from_nested(result, f"[Redirected to {target}]\n")
