"""Changes a request that a server has rejected, so that one bad part cannot end a session.

Each fault has one repair. A repair lasts as long as the client does, and never changes the log.
If an error names no fault, the parts that the server has never accepted are suspected. Such a guess
is taken back if the request fails all the same.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from hookline.core.messages import Author, Image, Message, Reply, ToolSpec
from hookline.core.text import encode_json
from hookline.models.catalog import TraitValues
from hookline.models.failures import ModelError
from hookline.models.history import images_in
from hookline.models.model import Model
from hookline.models.rejected_tools import RejectedTools
from hookline.models.schemas import portable_schema
from hookline.models.wire import Request
from hookline.models.wordings import Fault

_SMALLEST_USEFUL_REPLY = 1024
_NOBODY = Author("", "", "")
# For these faults, the repair is to change traits. The text tells the user what has changed.
_TRAIT_REPAIRS: dict[Fault, tuple[TraitValues, str]] = {
    "block_binding": ({"bound_thinking": False}, "rejected block_binding, left out now"),
    "summary": ({"reasoning_summary": False}, "gives no summary of its reasoning"),
    "effort_with_tools": ({"effort_with_tools": "none"}, "calls tools only with reasoning off"),
    "stream_options": ({"send_stream_options": False}, "rejected stream_options, left out now"),
    "cache_markers": ({"cache_markers": False}, "rejected cache markers, left out now"),
}


class Recovery:
    """Holds the repairs that one model's requests have needed, and finds the next one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        """The model to ask, with the traits that its server has turned out to have."""
        self.repairs = 0
        """How many repairs have been made."""
        self._has_succeeded = False
        self._before_guesses: tuple[Model, set[Image]] | None = None
        """The model and the rejected images as they were before any guess that is still unproven.
        """
        self._accepted_images: set[Image] = set()
        self._rejected_images: set[Image] = set()
        self._rejected_thinking: set[bytes] = set()
        self.tools = RejectedTools()

    def accepts(self, image: Image) -> bool:
        return self.model.traits.images and image.is_portable and image not in self._rejected_images

    def record_success(self, images: Iterable[Image]) -> None:
        """Note that the server has accepted a request with `images`, which proves any guess."""
        self._has_succeeded = True
        self._before_guesses = None
        self._accepted_images.update(images)

    def applied_to(self, request: Request) -> Request:
        """Return `request` without the tools and the thinking that the server has rejected."""
        request = replace(request, tools=self.tools.remaining(request.tools))
        if self._rejected_thinking:
            request = replace(
                request, messages=list(map(self._without_rejected_thinking, request.messages))
            )
        return request

    def repair(self, error: ModelError, request: Request) -> str | None:
        """Make the repair for `error` and return a notice of it, or None if none is left to try.

        A repair that would change nothing is not made, so none is ever tried twice.
        """
        failed = self.model
        for fault, number in error.faults.items():
            if change := self._repair(fault, number, error.cause, self.applied_to(request)):
                self.repairs += 1
                return f"{failed} {change}: {error.cause}"
        return (
            self._guess(error, self._use_chat_completions) if _may_mean_no_endpoint(error) else None
        )

    def guess(self, error: ModelError, request: Request) -> str | None:
        """Leave out a part that the server has never accepted, and return a notice, or None."""
        if not error.is_rejection and error.status != 500:
            return None
        has_new_image = self._sent_images(request.messages) - self._accepted_images
        if has_new_image:
            return self._guess(error, lambda: self._drop_images(request.messages))
        return self._guess(error, self._drop_unproven_markers)

    def suspect_a_tool(self, error: ModelError, request: Request) -> bool:
        """Leave out a tool on trial if `error` blames a schema, and tell whether one was."""
        if "tool_schema" in error.faults and self.tools.start_trial(request.tools, error.cause):
            self.repairs += 1
            return True
        return False

    def retract_guesses(self) -> bool:
        """Undo the guesses that have not led to a reply, and tell whether the model changed."""
        self.tools.end_trials()
        if self._before_guesses is None:
            return False
        model, self._rejected_images = self._before_guesses
        self.model = replace(model, key=self.model.key)
        self._before_guesses = None
        return True

    def _guess(self, error: ModelError, make_change: Callable[[], str | None]) -> str | None:
        before = self.model, set(self._rejected_images)
        if not (change := make_change()):
            return None
        self._before_guesses = self._before_guesses or before
        self.repairs += 1
        return f"{self.model} {change}: {error.cause}"

    def _repair(self, fault: Fault, number: str, cause: str, request: Request) -> str | None:
        match fault:
            case "model":
                return self._use_substitute()
            case "endpoint":
                return self._use_chat_completions()
            case "thinking":
                return self._drop_thinking(request.messages)
            case "untyped_property":
                return self._add_types(request.tools)
            case "tool_schema":
                return self.tools.reject_blamed(request.tools, number, cause)
            case "balance":
                return self._limit_output(int(number))
            case "content_list":
                return self._drop_unproven_markers() or self._drop_images(request.messages)
            case "image":
                return self._drop_images(request.messages)
            case _:
                return self._change_traits(*_TRAIT_REPAIRS[fault])

    def _use_substitute(self) -> str | None:
        if not self.model.substitutes:
            return None
        nearest, *others = self.model.substitutes
        self.model = replace(nearest, key=self.model.key, substitutes=tuple(others))
        return f"was not found, so {nearest} is used"

    def _use_chat_completions(self) -> str | None:
        if self._has_succeeded or not self.model.may_lack_responses:
            return None
        self.model = replace(self.model, api="chat", may_lack_responses=False)
        return (
            "seems to have no Responses API at this address, so Chat Completions is used "
            "(set providers.openai.api to choose)"
        )

    def _drop_unproven_markers(self) -> str | None:
        """Leave out cache markers, for which Chat Completions needs content to be a list."""
        if self._has_succeeded or self.model.api != "chat":
            return None
        return self._change_traits(*_TRAIT_REPAIRS["cache_markers"])

    def _change_traits(self, values: TraitValues, notice: str) -> str | None:
        traits = replace(self.model.traits, **values)
        if traits == self.model.traits:
            return None
        self.model = replace(self.model, traits=traits)
        return notice

    def _limit_output(self, affordable: int) -> str | None:
        tokens = affordable // 2  # The rest of the balance is for the requests that follow.
        limit = self.model.traits.max_output_tokens
        if tokens < _SMALLEST_USEFUL_REPLY or (limit and limit <= affordable):
            return None
        notice = f"is short of credit, so a reply is limited to {tokens:,} tokens"
        return self._change_traits({"max_output_tokens": tokens}, notice)

    def _add_types(self, tools: Sequence[ToolSpec]) -> str | None:
        if all(portable_schema(t.schema, typed=True) == portable_schema(t.schema) for t in tools):
            return None
        notice = "needs a type on each of a tool's properties, added now"
        return self._change_traits({"typed_properties": True}, notice)

    def _drop_thinking(self, messages: Sequence[Message]) -> str | None:
        """Leave out all thinking so far. What the model thinks from now on is still sent back."""
        own = [m for m in messages if isinstance(m, Reply) and m.author == self.model.author]
        signed = {_signatures(reply) for reply in own if any(part.native for part in reply.parts)}
        self._rejected_thinking |= signed
        return "rejected its earlier thinking, left out now" if signed else None

    def _without_rejected_thinking(self, message: Message) -> Message:
        """Pass a reply off as another model's if it was rejected, which strips it of thinking."""
        if isinstance(message, Reply) and _signatures(message) in self._rejected_thinking:
            return replace(message, author=_NOBODY)
        return message

    def _drop_images(self, messages: Sequence[Message]) -> str | None:
        """Leave out the images that the model has not yet accepted, or else all of them."""
        sent = self._sent_images(messages)
        self._rejected_images |= (sent - self._accepted_images) or sent
        return "rejected an image, left out now" if sent else None

    def _sent_images(self, messages: Sequence[Message]) -> set[Image]:
        return set(filter(self.accepts, images_in(messages)))


def _may_mean_no_endpoint(error: ModelError) -> bool:
    """Tell whether `error` is among the answers that gateways give for a path that they lack."""
    if "model" in error.faults or error.kind in ("overflow", "quota") or error.is_rate_limit:
        return False
    is_web_page = error.kind == "not_found" and error.status is None
    return is_web_page or error.is_rejection or error.status in (403, 500)


def _signatures(reply: Reply) -> bytes:
    return encode_json([part.native for part in reply.parts])
