"""Defines the tool that searches the web through the user's SearXNG server or Brave account."""

import asyncio
import html
import re
from collections.abc import Mapping

from hookline.core.errors import ToolError
from hookline.core.text import Json, one_line
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput
from hookline.core.tool_data import FoundPage, FoundPages
from hookline.kiro.settings.files import Settings

_RESULTS = 10


class WebSearchArguments(Arguments, frozen=True):
    """The arguments of the web search tool."""

    query: str


class WebSearch(Tool[WebSearchArguments]):
    """Sends a query to a search service, and returns the first results."""

    name = "remote_web_search"
    description = "Search the web."
    arguments = WebSearchArguments
    runs_together = True

    def __init__(self, url: str, parameters: Mapping[str, str], headers: Mapping[str, str]) -> None:
        self._url = url
        self._parameters = parameters
        self._headers = headers

    @classmethod
    def configured(cls, settings: Settings, environ: Mapping[str, str]) -> "WebSearch | None":
        """Return the tool for the service that the settings name, or None if they name none."""
        if url := settings.searxng_url:
            return cls(url.rstrip("/").removesuffix("/search") + "/search", {"format": "json"}, {})
        if key := environ.get(settings.brave_key_env or "", "").strip():
            return cls(settings.brave_url, {}, {"x-subscription-token": key})
        return None

    def title(self, args: WebSearchArguments) -> str:
        return f"Search the web for {args.query}"

    def touches(self, args: WebSearchArguments, context: ToolContext) -> list[Access]:
        return [Access("web_search", "*")]

    async def run(self, args: WebSearchArguments, context: ToolContext) -> ToolOutput:
        import httpx2  # Slow to import.

        from hookline.tools.web.download import SECONDS

        try:
            async with asyncio.timeout(SECONDS), httpx2.AsyncClient(timeout=None) as http:
                parameters = {"q": args.query, **self._parameters}
                response = await http.get(self._url, params=parameters, headers=dict(self._headers))
            if not response.is_success:
                raise ToolError(f"The search service answered HTTP {response.status_code}.")
            found = response.json()
            pages = list(map(_page, found.get("web", found).get("results", ())[:_RESULTS]))
        except (TimeoutError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ToolError(
                f"The search service cannot be reached ({type(error).__name__})."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolError(
                "The search service gave no list of results. Check webSearch.*."
            ) from None
        text = "\n\n".join(f"{page.title}\n{page.url}\n{page.snippet}" for page in pages)
        return ToolOutput(text or "[Nothing found.]", data=FoundPages(pages))


def _page(result: Json) -> FoundPage:
    about = result.get("content") or result.get("description")
    return FoundPage(_plain(result.get("title")), str(result["url"]), _plain(about))


def _plain(text: object) -> str:
    """Return `text` as one short line without HTML."""
    return one_line(html.unescape(re.sub("<[^<>]*>", "", str(text or ""))), 500)
