"""Lists the codes and phrases by which servers say what went wrong.

Many servers give the same status to very different failures, so their words are all there is to go
by. Each pattern is searched for in an error's codes and message, in lower case.
"""

import re
from typing import Literal

from hookline.core.lazy_pattern import LazyPattern

OVERFLOW = LazyPattern(
    "prompt (is )?too long|input is too long|context_length_exceeded|exceeds the context window"
    "|input token count.*exceeds the maximum|maximum context length is|exceed_context_size_error"
    "|exceeds the available context size|greater than the context length|maximum prompt length is"
    "|reduce the length of the messages|too large for model with|prompt_too_long"
    "|model_context_exceeded|exceeded model token limit|context window exceeds limit"
    "|too_many_prompt_tokens|input tokens exceeded|request_too_large"
    "|(exceed|longer than).{0,40}context (length|window|size|limit)"
    "|context (length|window|size|limit).{0,20}exceeded"
    r"|(prompt|input) token(s| count)( of \d+)? exceed|input tokens but the model only supports"
    "|range of input length should be|loaded with context length of only|`inputs` tokens"
)
BAD_KEY = LazyPattern(
    "authentication_error|permission_error|invalid_api_key|api key not valid|valid api key"
    "|incorrect api key|anthropic-workspace-id"
)
NO_QUOTA = LazyPattern(
    "insufficient_quota|credit balance is too low|billing_error|quotaid.{0,80}perday"
    "|specified (api|workspace api) usage limits|have any credits|used all available credits"
    "|spending limit|insufficient (balance|credits)|key limit exceeded"
)
_UNKNOWN_MODEL = (
    "model_not_found|model identifier is invalid|invalid_model|invalid model( name|:)"
    r"|not a valid model|(unknown|no such) model\b"
    r"|\bmodel (\S+ )?(does |is |was )?not (exist|found)"
)
NO_MODEL = LazyPattern(f"{_UNKNOWN_MODEL}|not_found_error")
MODERATION = LazyPattern("requires moderation|was flagged")
RATE_LIMIT = LazyPattern("rate.?limit|resource_exhausted|throttling|too_many_requests")
MALFORMED_TOOL_CALL = LazyPattern("tool_use_failed")
UPSTREAM = LazyPattern("provider returned error|upstream request failed")
SERVER_ERROR = LazyPattern(r"(server|api|internal)_error\b")
"""The codes by which a server takes the blame, whatever its message goes on to say."""
INVALID = LazyPattern("invalid|bad.?request|validation|unsupported|content.?filter|policy")

Fault = Literal[
    "model",
    "endpoint",
    "block_binding",
    "thinking",
    "summary",
    "effort_with_tools",
    "stream_options",
    "cache_markers",
    "content_list",
    "untyped_property",
    "tool_schema",
    "balance",
    "image",
]
"""A part of a request that a server can object to, and that the request can do without."""

_REJECTED = (400, 422, None)
# Each fault has the statuses that it comes with, and a pattern whose group captures any number.
_FAULTS: dict[Fault, tuple[tuple[int | None, ...], str]] = {
    "model": (
        (400, 404, None),
        f"{_UNKNOWN_MODEL}|model identifier"
        "|not_found_error model|model.*(not found|not exist|end of its life|retired)"
        "|no endpoints found for|resourcenotfound",
    ),
    "endpoint": ((404, 405, 501), r"^(?!.*(model|deployment|no endpoints))|\bresponses\b"),
    "block_binding": (
        _REJECTED,
        "block_binding.{0,40}(not permitted|not supported|unknown)"
        "|(unknown|unexpected|unrecognized|unsupported).{0,60}(block_binding|binding-controls)"
        "|invalid beta flag",
    ),
    "thinking": (
        (*_REJECTED, 404),
        "signature|encrypted.content|thinking. block.{0,60}cannot be modified|in .redacted_thinking"
        "|item with id .rs_|reasoning(_content|_details)?. is unsupported",
    ),
    "summary": (_REJECTED, r"reasoning\.summary|reasoning summaries"),
    "effort_with_tools": (_REJECTED, "tools.*reasoning_effort|reasoning_effort.*tools"),
    "stream_options": (_REJECTED, "stream_options"),
    "cache_markers": (_REJECTED, "cache_control"),
    "content_list": (
        (*_REJECTED, 500),
        "content.{0,60}(be an? (valid )?|expected (an? )?|of type )str|concatenate str",
    ),
    "untyped_property": (
        _REJECTED,
        r"\btype\W{1,3}(field |key )?(is )?(not defined|missing|required|field required)"
        r"|(missing|without|must have|must specify|needs|has no|lacks|requires|n.t specify)"
        r" (an? |the )?(schema |required |field )*\W?type\b(?!\W+object)",
    ),
    # Gemini has one entry in `tools`, and counts the functions inside it.
    "tool_schema": (
        (*_REJECTED, 500),
        r"^(?:.*?(?:declarations|tools(?!\S*declarations))[.\[](\d{1,4})\]?\.\S*"
        r"(?:schema|parameters)|.*(?:schema|(?:tool|function).*parameters|\b(?:one|any|all)of\b"
        "|parse grammar))",
    ),
    "balance": ((402,), r"can only afford (\d{1,9})"),
    "image": ((*_REJECTED, 404, 500), "image"),
}

RATE_LIMIT_FIX = "This is a rate limit: wait, raise api.maxRetries, or ask for a higher limit."
OVERSIZED_FIX = "This one request exceeds a rate limit: try /compact, or ask for a higher limit."
# Each row has a kind of failure, a pattern, and a fix that fits better than that kind's usual one.
_FIXES = (
    (
        "auth",
        "anthropic-workspace-id",
        "Set ANTHROPIC_CUSTOM_HEADERS to 'anthropic-workspace-id: ID'.",
    ),
    (
        "auth",
        "permission|not authorized|not have access|country|region, or",
        "Check that your account may use this model, from this place.",
    ),
    ("quota", "fewer max_tokens", "Add credit, or lower maxOutputTokens in the model's settings."),
    ("quota", "(usage|spending|key) limit", "Raise the limit in its billing settings, or wait."),
    ("quota", "perday", "Its daily quota is used up: wait a day, or choose another --model."),
    (
        "invalid",
        "effort",
        "Choose another --effort, or list the model's levels in its trait efforts.",
    ),
    ("invalid", "temperature", "Remove temperature from the model's settings."),
    (
        "invalid",
        "max_(output_|completion_)?tokens",
        "Check maxOutputTokens and maxTokensField in the model's settings.",
    ),
    ("invalid", "not support tool|support tool use", "Choose a --model that can call tools."),
    (
        "invalid",
        f"content.?filter|policy|{MODERATION.pattern}",
        "Reword the request, or leave it out with /rewind.",
    ),
)
_WAIT = LazyPattern(
    r"(?:try again in|retry in|retry after|retrydelay\W+) ?(?:(\d+)m(?=\d))?(\d+(?:\.\d+)?) ?(ms|s)"
)


def faults_in(status: int | None, words: str) -> dict[Fault, str]:
    """Return the faults that an error names, likeliest first, each with its number or ""."""
    faults: dict[Fault, str] = {}
    for fault, (statuses, pattern) in _FAULTS.items():
        if status in statuses and (match := re.search(pattern, words, re.DOTALL)):
            faults[fault] = next((group for group in match.groups("") if group.isdecimal()), "")
    return faults


def fix_for(kind: str, words: str) -> str | None:
    """Return the fix for the particular cause that an error names, if it names one."""
    for its_kind, pattern, fix in _FIXES:
        if its_kind == kind and re.search(pattern, words):
            return fix
    return None


def wait_in(words: str) -> float | None:
    """Return the seconds that an error asks the client to wait, if it says."""
    if not (match := _WAIT.search(words)):
        return None
    minutes, amount, unit = match.groups("0")
    return 60 * float(minutes) + float(amount) / (1000 if unit == "ms" else 1)
