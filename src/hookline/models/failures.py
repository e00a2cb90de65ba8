"""Classifies failed requests, and tells the user what to do about each kind."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from hookline.core.errors import Category, HooklineError
from hookline.core.manual import manual_page
from hookline.core.secrets import MASK
from hookline.core.text import one_line
from hookline.models import wordings
from hookline.models.model import Model
from hookline.models.wordings import Fault

Kind = Literal["auth", "quota", "not_found", "invalid", "overflow", "unreachable", "busy", "broken"]

# Bedrock answers 424 if the model itself fails, Groq 498 if it is full, and Gemini 499 if it quits.
_RETRY_STATUSES = {408, 409, 424, 425, 429, 498, 499}


class ModelError(HooklineError):
    """A failed request to a model. It is retried by its `kind`, and repaired by its `faults`."""

    def __init__(
        self,
        model: Model,
        kind: Kind,
        detail: str,
        *,
        status: int | None = None,
        fix: str | None = None,
    ) -> None:
        for secret in sorted((model.key, *model.secrets), key=len, reverse=True):
            if len(secret) >= 6:  # Servers quote the key that they refuse.
                detail = detail.replace(secret, MASK)
        self.kind = kind
        self.status = status
        self.cause = one_line(f"HTTP {status}: {detail}" if status else detail).rstrip(".: ")
        self.faults: dict[Fault, str] = {}
        """The parts of the request that the server seems to blame, each with any number it gave.

        These are only hints, since a telling word may also be part of a model's or a tool's name.
        """
        self.retry_after: float | None = None
        self.is_rate_limit = False
        self.is_rejection = False
        """Whether the server objects to something in the request's body."""
        category = _category(kind)
        self.transient = category == "transient"
        """Whether the same request may succeed if it is sent again."""
        problem, usual_fix = _explanation(model, kind)
        self.problem = f"{problem} ({self.cause})."
        self.fix = fix or usual_fix
        super().__init__(f"{self.problem} {self.fix}".strip(), category=category)


def _category(kind: Kind) -> Category:
    match kind:
        case "busy" | "broken" | "unreachable":
            return "transient"
        case _:
            return kind


def _explanation(model: Model, kind: Kind) -> tuple[str, str]:
    """Return what went wrong in a failure of this kind, and what usually fixes it."""
    own_setting = "apiKeyCommand" if model.key_command else "apiKeyEnv"
    key_setting = model.key_env or f"providers.{model.provider}.{own_setting}"
    name_fix = f"Check the name, and {model.address}."
    if model.provider == "ollama":
        name_fix = f"Check the name, or run: ollama pull {model.name}"
    return {
        "auth": (f"{model.provider} refused the key", f"Check {key_setting}."),
        "quota": (f"Your {model.provider} account has no credit", "Check its billing."),
        "not_found": (f"{model} was not found", name_fix),
        "invalid": (
            f"{model} rejected the request",
            f"Check its settings, which {manual_page('models')} describes.",
        ),
        "overflow": (f"The conversation no longer fits {model}", ""),
        "unreachable": (
            f"Cannot reach {model.address}",
            "Start the server, or check the address and your network.",
        ),
        "busy": (f"{model} is not available now", "Try again in a while."),
        "broken": (f"{model} gave no usable reply", "Try again, or check the server."),
    }[kind]


def from_response(model: Model, status: int, body: bytes, headers: Mapping[str, str]) -> ModelError:
    """Classify an HTTP error response. The names of its `headers` are in lower case."""
    error = from_text(model, body.decode(errors="replace"), status)
    if (seconds := _wait_in_headers(headers)) is not None:
        error.retry_after = seconds
    if (verdict := headers.get("x-should-retry")) in ("true", "false"):
        error.transient = verdict == "true"
    return error


def from_text(model: Model, text: str, status: int | None = None) -> ModelError:
    """Classify an error that may be JSON or plain text."""
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        payload = text
    return from_payload(model, payload, status)


def from_payload(model: Model, payload: object, status: int | None = None) -> ModelError:
    """Classify a parsed error body or, if there is no `status`, an error event in a stream."""
    message, code, particulars = _fields(payload)
    words = f"{code} {message} {particulars}".lower()
    inner_status = re.search(r"\b[45]\d\d\b", code)
    error_status = None
    if status and status >= 400:
        error_status = status
    elif inner_status:
        error_status = int(inner_status[0])
    kind = _kind(error_status, words)
    is_rate_limit = kind == "busy" and bool(
        error_status == 429 or wordings.RATE_LIMIT.search(words)
    )
    exceeds_limit_alone = is_rate_limit and error_status == 413
    fix = wordings.fix_for(kind, words)
    if is_rate_limit:
        fix = wordings.OVERSIZED_FIX if exceeds_limit_alone else wordings.RATE_LIMIT_FIX
    error = ModelError(model, kind, message, status=status, fix=fix)
    error.is_rate_limit = is_rate_limit
    error.is_rejection = kind == "invalid" and error_status in (400, 415, 422, None)
    error.transient &= not exceeds_limit_alone
    error.retry_after = wordings.wait_in(words)
    if kind not in ("overflow", "auth") and not is_rate_limit:
        error.faults = wordings.faults_in(error_status, words)
    return error


def _kind(status: int | None, words: str) -> Kind:
    bodiless = status == 400 and not words.strip()
    is_limited = status == 429 or wordings.RATE_LIMIT.search(words)
    if (status == 413 or bodiless or wordings.OVERFLOW.search(words)) and not is_limited:
        return "overflow"
    if status == 402 or wordings.NO_QUOTA.search(words):
        return "quota"
    if status == 403 and wordings.MODERATION.search(words):
        return "invalid"
    if status in (401, 403) or wordings.BAD_KEY.search(words):
        return "auth"
    if status and (status in _RETRY_STATUSES or status >= 500):
        return "busy"
    if status == 404 or wordings.NO_MODEL.search(words):
        return "not_found"
    if wordings.MALFORMED_TOOL_CALL.search(words):
        return "broken"
    # The server accepted a request whose stream has begun, so an error there usually passes.
    may_pass = status is None or wordings.UPSTREAM.search(words)
    blames_request = wordings.INVALID.search(words) and not wordings.SERVER_ERROR.match(words)
    return "busy" if is_limited or (may_pass and not blames_request) else "invalid"


def _fields(payload: object) -> tuple[str, str, str]:
    """Return an error's message, its codes, and the particulars that only a program reads."""
    match payload:
        case [first, *_]:  # Gemini wraps its error in a list.
            return _fields(first)
        case {"error": dict(inner)}:
            return _fields(inner)
        case dict():
            message = payload.get("message") or payload.get("error") or payload.get("detail")
            metadata = payload.get("metadata")
            upstream = metadata.get("raw") if isinstance(metadata, dict) else None
            codes = (payload.get(key) for key in ("code", "type", "status"))
            particulars = (payload.get(key) for key in ("param", "details"))
            return (
                ": ".join(str(text) for text in (message or json.dumps(payload), upstream) if text),
                " ".join(str(code) for code in codes if code),
                " ".join(str(value) for value in particulars if value),
            )
    return str(payload), "", ""


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait, which a header gives in milliseconds, seconds or as a date."""
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    retry_after = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
