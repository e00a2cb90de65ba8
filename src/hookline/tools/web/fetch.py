"""The tool that gets one page. Its libraries are slow to import, so they wait for a call."""

from hookline.core.errors import ToolError
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput

MAX_REDIRECTS = 10


class FetchArguments(Arguments, frozen=True):
    url: str


class WebFetch(Tool[FetchArguments]):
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
        """It is a call of its own, so rules and hooks judge the new address too."""
        if self._redirects == MAX_REDIRECTS:
            raise ToolError(f"There are more than {MAX_REDIRECTS} redirects.")
        result = await context.call(WebFetch(self._redirects + 1), {"url": target})
        return ToolOutput(f"[Redirected to {target}]\n{result.text}", failed=result.status != "ok")
