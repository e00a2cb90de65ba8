"""Chooses what is kept word for word when older messages are replaced by a summary."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hookline.core.messages import Message, Prompt, Text, ToolResult
from hookline.core.sizes import shortened, text_tokens
from hookline.sessions.memory import Memory

_MAX_MESSAGE_TOKENS = 20_000
_MAX_PATH_TOKENS = 2000


def build_memory(
    earlier: Memory,
    head: Sequence[Message],
    tail: Sequence[Message],
    instructions: Sequence[str],
    room: int,
) -> Memory:
    """Return the memory that stands in for `head`, within about `room` tokens.

    It still has the earlier summary. `tail` holds the messages that stay in the context.
    """
    said, task = _user_messages(earlier, head)
    if any(isinstance(message, Prompt) and message.source == "user" for message in tail):
        task = None
    others = [text for index, text in enumerate(said) if index != task]
    results = [message for message in head if isinstance(message, ToolResult)]
    changed = _deduplicated([*earlier.changed, *(p for result in results for p in result.changed)])
    read = _deduplicated([*earlier.read, *(p for result in results for p in result.read)])
    path_tokens = min(room // 16, _MAX_PATH_TOKENS)
    return Memory(
        summary=earlier.summary,
        start_output=start_output(earlier, head),
        instructions=_newest_within(_deduplicated(instructions), room // 2),
        said=_first_and_newest(list(dict.fromkeys(others)), min(room // 5, _MAX_MESSAGE_TOKENS)),
        task="" if task is None else said[task],
        read=_newest_within([path for path in read if path not in changed], path_tokens),
        changed=_newest_within(changed, path_tokens),
    )


def start_output(earlier: Memory, messages: Sequence[Message]) -> tuple[str, ...]:
    """Return the latest output of each start hook, since they run again on every resume."""
    runs: list[list[str]] = [list(earlier.start_output), []]
    for message in messages:
        if isinstance(message, Prompt) and message.source == "start":
            runs[-1] += (part.text for part in message.parts if isinstance(part, Text))
        elif runs[-1]:
            runs.append([])
    latest: dict[tuple[str, int], str] = {}
    for run in runs:
        seen = Counter[str]()
        for text in run:
            hook = text.partition("\n")[0]
            seen[hook] += 1  # Two hooks may have one name.
            latest[hook, seen[hook]] = text
    return tuple(latest.values())


def _user_messages(earlier: Memory, head: Sequence[Message]) -> tuple[list[str], int | None]:
    """Return all that the user typed, and the index of the message that is the current task."""
    said = [*earlier.said, *filter(None, [earlier.task])]
    task = len(said) - 1 if earlier.task else None
    for message in head:
        match message:
            case Prompt(parts=(Text(text), *_), source="user" | "steer"):
                task = len(said) if message.source == "user" else task
                said.append(text)
    return said, task


def _deduplicated(texts: Sequence[str]) -> list[str]:
    """Return `texts` without duplicates, each at the position where it last occurs."""
    return list(dict.fromkeys(reversed(texts)))[::-1]


def _first_and_newest(texts: Sequence[str], tokens: int) -> tuple[str, ...]:
    """Return the texts that fit in `tokens`, preferring the first and then the newest.

    The first message usually sets the terms for all the rest.
    """
    if texts and text_tokens(texts[0]) >= tokens:
        texts = [shortened(texts[0], tokens // 2), *texts[1:]]
    return _within(texts, [*texts[:1], *texts[:0:-1]], tokens)


def _newest_within(texts: Sequence[str], tokens: int) -> tuple[str, ...]:
    return _within(texts, reversed(texts), tokens)


def _within(texts: Sequence[str], by_priority: Iterable[str], tokens: int) -> tuple[str, ...]:
    """Return the texts that fit in `tokens`, chosen `by_priority` but in their own order."""
    kept = set()
    for text in by_priority:
        if (cost := text_tokens(text) + 1) <= tokens:
            kept.add(text)
            tokens -= cost
    return tuple(text for text in texts if text in kept)
