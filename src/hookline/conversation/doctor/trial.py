"""Sends the doctor's requests to a model, and judges the replies.

The requests hold only the text in this file. The tool that they offer is never run.
"""

import asyncio
import json
import os
import time
from collections.abc import Sequence

from hookline.conversation.doctor.results import Result
from hookline.core.events import Emit, Event, Notice, ReasoningDelta, TextDelta
from hookline.core.messages import Message, Prompt, Reply, Text, ToolCall, ToolResult, ToolSpec
from hookline.core.sizes import text_tokens
from hookline.kiro.settings.models import Effort
from hookline.models.client import ModelClient
from hookline.models.failures import ModelError
from hookline.models.self_hosted import is_self_hosted
from hookline.models.wire import Request

_SECONDS_FOR_A_VENDOR = 30
_SECONDS_FOR_A_LOCAL_MODEL = 120
_COMFORTABLE_WINDOW = 16_000
_CACHEABLE_TOKENS = 5500
"""Vendors cache only a long prompt. The highest minimum is Claude's, of 4,096 tokens."""

_SYSTEM = "This is a test of the connection. Do as the user asks, and be brief."
_FILLER = " This sentence only makes the prompt long enough for a server to cache it."
_COUNT = Prompt((Text("Count from one to five."),))
_RUN = Prompt((Text("Run: echo plum"),))
_SHELL = ToolSpec(
    "execute_bash",
    "Runs a shell command and returns its output.",
    {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)


class Trial:
    """One short conversation with a model. Call its checks in the order in which they stand."""

    def __init__(self, client: ModelClient, effort: Effort | None, emit: Emit) -> None:
        self._client = client
        self._server = client.server
        self._effort = effort
        self._emit = emit
        self._session_id = f"doctor-{os.urandom(8).hex()}"
        self._deltas = 0
        self._repeated: Reply | None = None
        """The reply to the request that began with the previous one."""

    async def streaming(self) -> Result:
        """Ask for a few words, and see whether they arrive in pieces. Raises `HooklineError`."""
        await self._server.ask(self._client.model, self._emit, may_load=True)
        await self._client.learn_window(self._emit, may_load=False)
        start = time.monotonic()
        reply = await self._ask(_SYSTEM, [_COUNT], [])
        seconds = time.monotonic() - start
        if self._deltas > 1:
            message = f"A reply came in {self._deltas:,} pieces, in {seconds:.1f} s."
            return Result("streaming", "ok", message)
        if not reply.text.strip():
            fix = "Check the server's log, and the model's maxOutputTokens in the settings."
            return Result("streaming", "failed", "The reply held no text.", fix)
        message = f"A reply came in one piece, in {seconds:.1f} s."
        if len(reply.text) < 100:  # Some vendors send a short reply whole.
            return Result("streaming", "ok", message)
        return Result("streaming", "warning", message, "Turn off buffering in any proxy between.")

    async def tools(self) -> Result:
        """Have the model call a tool and read a made-up result. Raises `HooklineError`."""
        system, tools = self._cacheable_system(), [_SHELL]
        try:
            first = await self._ask(system, [_RUN], tools)
        except ModelError as error:
            if error.kind != "invalid" or not self._server.facts.software:
                raise
            message = f"The server refused the tool ({error.cause})."
            return Result("tools", "failed", message, self._server.facts.tools_fix)
        if not first.calls or not all(map(_is_valid, first.calls)):
            fault = "made an invalid tool call" if first.calls else "made no tool call"
            fix, facts = "Choose a model that is trained to use tools.", self._server.facts
            if is_self_hosted(self._client.model) and not facts.supports_tools:
                fix = facts.tools_fix
            return Result("tools", "failed", f"The model {fault} when it was asked for one.", fix)
        results = [ToolResult(call.id, call.name, "ok", "plum") for call in first.calls]
        self._repeated = await self._ask(system, [_RUN, first, *results], tools)
        return Result("tools", "ok", "The model called a tool, and answered after its result.")

    def window(self) -> Result:
        """Compare the window that Hookline would use with the one that the server reports."""
        model, facts = self._client.model, self._server.facts
        window = model.traits.context_window
        setting = f'"models": {{"{model}": {{"contextWindow": N}}}}'
        for loss in self._client.truncation.losses:
            if loss.kind != "tools":
                return Result("window", "failed", loss.evidence, loss.fix)
        if window is None:
            message = "The window is unknown, so a session is compacted only after it overflows."
            return Result("window", "warning", message, f"Set {setting} in the settings.")
        if facts.window and window > facts.window:
            message = f"The settings say {window:,} tokens, but the server has {facts.window:,}."
            fix = f"{facts.window_fix(model)} Or remove contextWindow from the settings."
            return Result("window", "failed", message, fix)
        source = "Hookline's table of models"
        if "context_window" in model.users_traits:
            source = "your settings"
        elif facts.software and facts.window:
            source = facts.software.name
        message = f"{window:,} tokens, according to {source}."
        if window >= _COMFORTABLE_WINDOW:
            return Result("window", "ok", message)
        fix = f"Real work needs {_COMFORTABLE_WINDOW:,} or more. {facts.window_fix(model)}"
        return Result("window", "warning", message, fix)

    def caching(self) -> Result | None:
        """Judge the cached tokens of the last request, or return None if it was never sent."""
        if self._repeated is None:
            return None
        usage, model = self._repeated.usage, self._client.model
        if usage.cache_read_tokens:
            counts = f"{usage.cache_read_tokens:,} of {usage.input_tokens:,} input tokens"
            return Result("caching", "ok", f"{counts} came from the cache.")
        if self._server.facts.software:
            name = self._server.facts.software.name
            return Result("caching", "skipped", f"{name} did not say what it cached.")
        if usage.estimated:
            fix = "If the server accepts stream_options, set the trait sendStreamOptions to true."
            return Result("caching", "warning", "The server reports no token counts.", fix)
        fix = "A cache can take a moment to fill, so try again."
        if model.api == "chat" and not model.traits.cache_markers:
            fix += " For Claude behind a gateway, set the trait cacheMarkers to true."
        else:
            fix += " If there is a gateway, check that it passes on the cache fields."
        message = "A repeated prompt was not read from a cache, so long sessions may cost more."
        return Result("caching", "warning", message, fix)

    def _cacheable_system(self) -> str:
        """Return a system prompt that is long enough to be cached."""
        if self._server.facts.software:  # It caches any length, and reads slowly on a CPU.
            return _SYSTEM
        window = self._client.model.traits.context_window
        tokens = min(_CACHEABLE_TOKENS, window // 2) if window else _CACHEABLE_TOKENS
        return _SYSTEM + _FILLER * (tokens // text_tokens(_FILLER))

    async def _ask(
        self, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Reply:
        request = Request(system, messages, tools, self._session_id, self._effort)
        is_local = self._server.facts.software is not None
        seconds = _SECONDS_FOR_A_LOCAL_MODEL if is_local else _SECONDS_FOR_A_VENDOR
        try:
            return await asyncio.wait_for(self._client.reply(request, self._observe), seconds)
        except TimeoutError:
            raise ModelError(self._client.model, "broken", f"it took over {seconds} s") from None

    def _observe(self, event: Event) -> None:
        if isinstance(event, TextDelta | ReasoningDelta):
            self._deltas += bool(event.text)
            return
        in_report = map(str, self._client.truncation.losses)
        if not (isinstance(event, Notice) and event.text in in_report):
            self._emit(event)


def _is_valid(call: ToolCall) -> bool:
    try:
        return call.name == _SHELL.name and isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        return False
