"""Reads streamed replies in the format of OpenAI's Chat Completions API.

Many servers implement this API with small differences, so the reader is lenient.
"""

import json
from collections.abc import Iterator

from msgspec import Struct

from hookline.core.events import Emit, ReasoningDelta, TextDelta
from hookline.core.messages import (
    Reasoning,
    ReplyPart,
    Stop,
    Text,
    ToolCall,
    Usage,
)
from hookline.core.text import Json
from hookline.models.failures import ModelError, from_payload
from hookline.models.model import Model
from hookline.models.think_tags import NOT_SENT_BACK
from hookline.models.wire import (
    ReplyReader,
    count,
    reported_cost,
    without_none,
)

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
_STOPS: dict[str, Stop] = {
    "length": "cut_off",
    "model_length": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "content_filter": "refused",
    "sensitive": "refused",
}
_FAILED_FINISHES = ("error", "abort", "network_error", "insufficient_system_resource")


def _as_parts(content: object) -> list[Json]:
    """Return content as a list of typed parts. Mistral sends such a list, and others a string."""
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


class _PartialCall(Struct):
    """A tool call whose name and arguments are still arriving."""

    id: str
    index: int | None
    name: str = ""
    arguments: list[str] = []
    extra_content: Json | None = None

    @property
    def is_complete(self) -> bool:
        """Tell whether the arguments received so far form a complete JSON object."""
        try:
            return isinstance(json.loads("".join(self.arguments)), dict)
        except ValueError:
            return False


class Reader(ReplyReader):
    """Builds a reply from the chunks of a Chat Completions stream."""

    def __init__(self, model: Model, emit: Emit) -> None:
        super().__init__(model, emit)
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field: str | None = None
        self._details: list[Json] = []
        self._calls: list[_PartialCall] = []

    def feed(self, event: Json) -> None:
        if event.get("object") == "error":
            raise from_payload(self.model, event)
        choice = (event.get("choices") or [{}])[0]
        if error := event.get("error") or choice.get("error"):
            raise from_payload(self.model, error)
        if usage := event.get("usage") or choice.get("usage"):
            details = usage.get("prompt_tokens_details")
            self.usage = Usage(
                count(usage, "prompt_tokens"),
                count(usage, "completion_tokens"),
                count(details, "cached_tokens")
                or count(usage, "cached_tokens")
                or count(usage, "prompt_cache_hit_tokens"),
                count(details, "cache_write_tokens"),
                cost_usd=reported_cost(usage),
            )
            self.unlisted_tokens = max(0, count(usage, "total_tokens") - self.usage.total)
        self._read_delta(choice.get("delta") or {})
        if reason := choice.get("finish_reason"):
            if reason in _FAILED_FINISHES or "MALFORMED_FUNCTION_CALL" in reason.upper():
                raise ModelError(self.model, "broken", f"it finished with {reason}")
            self.stop = _STOPS.get(reason, self.stop)
            self.complete = True

    def feed_done(self) -> None:
        self.complete = True

    def _read_delta(self, delta: Json) -> None:
        # Some servers send the same reasoning under two names.
        field = next((name for name in _REASONING_FIELDS if delta.get(name)), None)
        if field:
            self._reasoning_field = self._reasoning_field or field
            self._add_reasoning(delta[field])
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        if delta.get("refusal"):
            self.stop = "refused"
        if content := delta.get("content") or delta.get("refusal"):
            for part in _as_parts(content):
                self._read_part(part)
        for piece in delta.get("tool_calls") or ():
            self._add_call_piece(piece)
        if piece := delta.get("function_call"):
            self._add_call_piece({"function": piece})

    def _read_part(self, part: Json) -> None:
        match part:
            case {"type": "text", "text": text} if text:
                self._text.append(text)
                self.show(TextDelta, text)
            case {"type": "thinking", "thinking": thinking} if thinking:
                self._add_reasoning("".join(p.get("text", "") for p in _as_parts(thinking)))

    def _add_reasoning(self, text: str) -> None:
        self._reasoning.append(text)
        self.show(ReasoningDelta, text)

    def _add_detail(self, detail: Json) -> None:
        """Add one piece of `reasoning_details`, joining it to the entry that it continues.

        OpenRouter streams an entry in pieces, but its signature covers the whole entry.
        """
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail["type"])
        if field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            whole = (last.get(field) or "") + (detail.get(field) or "")
            last.update({key: value for key, value in detail.items() if value}, **{field: whole})
        else:
            self._details.append(detail)

    def _add_call_piece(self, piece: Json) -> None:
        call = self._call_for(piece.get("id") or "", piece.get("index"))
        function = piece.get("function") or {}
        has_name_and_arguments = function.get("name") and function.get("arguments")
        if has_name_and_arguments and not piece.get("id") and call.is_complete:
            # With no ids, only a second name marks a second call.
            call = _PartialCall("", call.index)
            self._calls.append(call)
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        call.extra_content = piece.get("extra_content") or call.extra_content

    def _call_for(self, call_id: str, index: int | None) -> _PartialCall:
        """Return the call that a streamed piece belongs to, starting a new one if none matches.

        Servers leave out the id or the index, or repeat either, so each must match if it is given.
        """
        for call in reversed(self._calls):
            same_index = None in (index, call.index) or index == call.index
            if same_index and call_id in ("", call.id):
                return call
        self._calls.append(_PartialCall(call_id, index))
        return self._calls[-1]

    def parts(self) -> Iterator[ReplyPart]:
        reasoning = "".join(self._reasoning)
        if native := without_none(field=self._reasoning_field, details=self._details or None):
            yield Reasoning(reasoning, native)
        elif reasoning.strip():
            yield Reasoning(reasoning, NOT_SENT_BACK)
        if self._text:
            yield Text("".join(self._text))
        for call in self._calls:
            echoed = without_none(extra_content=call.extra_content) or None
            yield ToolCall(call.id, call.name, "".join(call.arguments), echoed)
