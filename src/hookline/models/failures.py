"""Classifies failed requests, and tells the user what to do about each kind."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from hookline.core.errors import HooklineError
from hookline.core.secrets import MASK
from hookline.core.text import one_line
from hookline.models.choice import Model

Kind = Literal["auth", "quota", "not_found", "invalid", "overflow", "unreachable", "busy", "broken"]

_RETRY_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504, 529}
_BUSY = re.compile("overloaded|rate_limit|slow_down|server_error|api_error|unavailable")
_OVERFLOW = re.compile(
    "prompt is too long|input is too long for requested model|context_length_exceeded"
    "|exceeds the context window|input token count.*exceeds the maximum|maximum context length is"
    "|exceeds the available context size|exceed_context_size_error|greater than the context length"
    "|maximum prompt length is|reduce the length of the messages|too large for model with"
    "|prompt_too_long|model_context_exceeded|exceeded model token limit"
    "|context window exceeds limit"
)
_BAD_KEY = re.compile("authentication_error|invalid_api_key|api key not valid|valid api key")
_NO_QUOTA = re.compile("insufficient_quota|credit balance is too low")
_WAIT_HINT = re.compile(r"try again in (\d+(?:\.\d+)?) ?(ms|s)")


class ModelError(HooklineError):
    """A failed request to a model. Its `kind` decides whether the request is retried."""

    def __init__(
        self,
        model: Model,
        kind: Kind,
        detail: str,
        *,
        status: int | None = None,
        code: str = "",
        retry_after: float | None = None,
        mentions_image: bool = False,
    ) -> None:
        for secret in sorted((model.key, *model.secrets), key=len, reverse=True):
            if len(secret) >= 6:  # Servers quote the key that they refuse.
                detail = detail.replace(secret, MASK)
        self.kind = kind
        self.status = status
        self.code = code
        self.retry_after = retry_after
        self.mentions_image = mentions_image
        """Whether the server's message mentions an image.

        This is only a hint, since the word may be part of a model's or a tool's name.
        """
        self.cause = one_line(f"HTTP {status}: {detail}" if status else detail).rstrip(".: ")
        super().__init__(_explained(model, kind, self.cause))

    @property
    def transient(self) -> bool:
        """Tell whether the same request may succeed if it is sent again."""
        return self.kind in ("busy", "broken", "unreachable")


def _explained(model: Model, kind: Kind, cause: str) -> str:
    own_setting = "apiKeyCommand" if model.key_command else "apiKeyEnv"
    key_setting = model.key_env or f"providers.{model.provider}.{own_setting}"
    return {
        "auth": f"{model.provider} refused the key ({cause}). Check {key_setting}.",
        "quota": f"Your {model.provider} account has no credit ({cause}). Check its billing.",
        "not_found": f"{model} was not found ({cause}). Check the name, and {model.address}.",
        "invalid": f"{model} rejected the request ({cause}). Check its settings: docs/models.md.",
        "overflow": f"The conversation no longer fits {model} ({cause}).",
        "unreachable": f"Cannot reach {model.address} ({cause}). Start the server, or check "
        "the address and your network.",
        "busy": f"{model} is not available now ({cause}). Try again in a while.",
        "broken": f"{model} gave no usable reply ({cause}). Try again, or check the server.",
    }[kind]


def from_response(model: Model, status: int, body: bytes, retry_after: str | None) -> ModelError:
    """Classify an HTTP error response by its status, body and Retry-After header."""
    text = body.decode(errors="replace")
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        payload = text
    return from_payload(model, payload, status, _seconds_until(retry_after))


def from_payload(
    model: Model, payload: object, status: int | None = None, retry_after: float | None = None
) -> ModelError:
    """Classify a parsed error body or, if there is no `status`, an error event in a stream."""
    message, code = _message_and_code(payload)
    words = f"{code} {message}".lower()
    if retry_after is None and (hint := _WAIT_HINT.search(words)):
        retry_after = float(hint[1]) / (1000 if hint[2] == "ms" else 1)
    inner_status = re.search(r"\b[45]\d\d\b", code)
    error_status = None
    if status and status >= 400:
        error_status = status
    elif inner_status:
        error_status = int(inner_status[0])
    kind = _kind(error_status, words)
    image = "image" in words and kind != "overflow" and error_status in (400, 404, 422, 500, None)
    return ModelError(
        model,
        kind,
        message,
        status=status,
        code=code,
        retry_after=retry_after,
        mentions_image=image,
    )


def _kind(status: int | None, words: str) -> Kind:
    bodiless = status == 400 and not words.strip()
    if status != 429 and (_OVERFLOW.search(words) or bodiless or status == 413):
        return "overflow"
    if status == 402 or _NO_QUOTA.search(words):
        return "quota"
    if status in (401, 403) or _BAD_KEY.search(words):
        return "auth"
    if status in _RETRY_STATUSES or (status is None and _BUSY.search(words)):
        return "busy"
    return "not_found" if status == 404 else "invalid"


def _message_and_code(payload: object) -> tuple[str, str]:
    match payload:
        case [first, *_]:  # Gemini wraps its error in a list.
            return _message_and_code(first)
        case {"error": dict(inner)}:
            return _message_and_code(inner)
        case dict():
            message = payload.get("message") or payload.get("error") or payload.get("detail")
            metadata = payload.get("metadata")
            upstream = metadata.get("raw") if isinstance(metadata, dict) else None
            codes = (payload.get(key) for key in ("code", "type", "status"))
            return (
                ": ".join(str(text) for text in (message or json.dumps(payload), upstream) if text),
                " ".join(str(code) for code in codes if code),
            )
    return str(payload), ""


def _seconds_until(retry_after: str | None) -> float | None:
    """Return the delay that a Retry-After header gives, either in seconds or as a date."""
    if retry_after:
        with suppress(ValueError):
            return max(0.0, float(retry_after))
        with suppress(ValueError, OverflowError):
            return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
