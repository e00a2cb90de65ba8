"""Puts an MCP server's questions to the user: a form to fill in, or a page to visit."""

import asyncio
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from hookline.core.errors import ToolError
from hookline.core.events import Emit, Notice
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Frontend, Option, Question
from hookline.core.text import one_line
from hookline.tools.mcp.launch import Launch

if TYPE_CHECKING:
    from mcp import types

T = TypeVar("T")

_URL_ELICITATION_REQUIRED = -32042
_LONGEST_MESSAGE = 2000
_DECLINE = Option("Decline", "decline")


class Elicitations:
    """One server's questions. They are asked one at a time, and only while a request is open."""

    def __init__(self, name: str, launch: Launch, emit: Emit, frontend: Frontend | None) -> None:
        self._server = f"The MCP server '{name}'"
        self._launch = launch
        self._emit = emit
        self._frontend = frontend
        self._deadlines: set[asyncio.Timeout] = set()
        self._questions: set[asyncio.Task[FormAnswer]] = set()
        self._lock = asyncio.Lock()

    @contextmanager
    def during(self, deadline: asyncio.Timeout) -> Iterator[None]:
        """Let the server ask while a request runs. The user's time does not count as the server's.

        A question that is still open when the last request ends is taken back.
        """
        self._deadlines.add(deadline)
        self._restart(deadline)
        try:
            yield
        finally:
            self._deadlines.remove(deadline)
            if not self._deadlines:
                for question in self._questions:
                    question.cancel()

    def _restart(self, deadline: asyncio.Timeout) -> None:
        """Give a request its whole timeout again, or no limit while a question is open."""
        seconds = None if self._questions else self._launch.server.timeout / 1000
        if deadline in self._deadlines and not deadline.expired():
            deadline.reschedule(asyncio.get_running_loop().time() + seconds if seconds else None)

    async def answer(
        self, context: object, params: "types.ElicitRequestParams"
    ) -> "types.ElicitResult":
        """Answer an `elicitation/create` request."""
        from mcp import types

        answer = await self._without_deadlines(lambda: self._ask(params))
        if isinstance(answer, str):
            return types.ElicitResult(action=answer)
        if params.mode == "url":
            return types.ElicitResult(action="accept")
        return types.ElicitResult(action="accept", content=answer)

    async def after_visits(self, send: Callable[[], Awaitable[T]]) -> T:
        """Send a request, and once more if the server first needs the user to visit a page."""
        from mcp import MCPError, types

        try:
            return await send()
        except MCPError as error:
            if error.code != _URL_ELICITATION_REQUIRED:
                raise
            try:
                pages = types.ElicitationRequiredErrorData.model_validate(error.data).elicitations
            except ValueError:
                raise error from None
        if isinstance(await self._without_deadlines(lambda: self._visit_all(pages)), str):
            raise ToolError("it needs the user to visit a page first, and that was declined")
        return await send()

    async def _without_deadlines(self, ask: Callable[[], Awaitable[FormAnswer]]) -> FormAnswer:
        async def in_turn() -> FormAnswer:
            async with self._lock:
                return await ask()

        self._questions.add(question := asyncio.create_task(in_turn()))
        try:
            for deadline in self._deadlines:
                self._restart(deadline)
            await asyncio.wait([question])
            return "cancel" if question.cancelled() else question.result()
        finally:
            question.cancel()
            self._questions.remove(question)
            for deadline in self._deadlines:
                self._restart(deadline)

    async def _ask(self, params: "types.ElicitRequestParams") -> FormAnswer:
        from hookline.tools.mcp.form_schema import fields_of

        message = one_line(self._launch.without_secrets(params.message), _LONGEST_MESSAGE)
        text = f"{self._server} asks: {message}"
        if not self._frontend or not self._frontend.can_ask:
            return self._declined(text, "nobody is here to answer")
        if not self._deadlines:
            return self._declined(text, "none of its calls is running")
        if params.mode == "url":
            return await self._visit(text, params.url)
        if (fields := fields_of(params.requested_schema)) is None:
            return self._declined(text, "its form has more than text, numbers and choices")
        return await self._frontend.fill(Form(text, fields, params.requested_schema))

    async def _visit(self, text: str, url: str) -> FormAnswer:
        if not (host := _web_host(url)):
            return self._declined(text, "its address is not that of a web page")
        options = (Option(f"Open {host} in the browser"), _DECLINE)
        chosen = await self._choose(Question(text, options, (url,)))
        if chosen != 0:
            return "cancel" if chosen is None else "decline"
        threading.Thread(target=self._open_browser, args=(url,), daemon=True).start()
        return {}

    async def _visit_all(self, pages: "list[types.ElicitRequestURLParams]") -> FormAnswer:
        for page in pages:
            if isinstance(answer := await self._ask(page), str):
                return answer
        text = f"{self._server} can go on once you have finished in the browser."
        chosen = await self._choose(Question(text, (Option("Go on"), _DECLINE)))
        return {} if chosen == 0 else "decline"

    async def _choose(self, question: Question) -> int | None:
        return await self._frontend.choose(question) if self._frontend else None

    def _open_browser(self, url: str) -> None:
        """Open a page from another process, so the browser gets no terminal and no model's key."""
        subprocess.run(
            [sys.executable, "-I", "-m", "webbrowser", url],
            env=self._launch.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            check=False,
        )

    def _declined(self, text: str, reason: str) -> FormAnswer:
        self._emit(Notice(f"{text}\nThat is declined, since {reason}."))
        return "decline"


def _web_host(url: str) -> str | None:
    """Return the host of a web address in ASCII, which shows up letters that only look alike."""
    # A browser reads a backslash as a slash, and would go to another host than the one shown.
    if "\\" in url or not url.isprintable() or not url.lower().startswith(("http://", "https://")):
        return None
    try:
        return (urlsplit(url).hostname or "").encode("idna").decode()
    except ValueError:
        return None
