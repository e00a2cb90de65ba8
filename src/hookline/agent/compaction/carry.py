"""Picks what outlives a summary word for word."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hookline.core.messages import Message, Prompt, Text, ToolResult
from hookline.core.sizes import shortened, text_tokens
from hookline.sessions.memory import Memory

_MOST_FOR_MESSAGES = 20_000
_MOST_FOR_PATHS = 2000


def carried(
    earlier: Memory,
    head: Sequence[Message],
    tail: Sequence[Message],
    instructions: Sequence[str],
    room: int,
) -> Memory:
    """The memory once `head` has left the context, still with the earlier summary."""
    said, task = _users_words(earlier, head)
    if any(isinstance(message, Prompt) and message.source == "user" for message in tail):
        task = None
    others = [text for index, text in enumerate(said) if index != task]
    results = [message for message in head if isinstance(message, ToolResult)]
    changed = _latest([*earlier.changed, *(p for result in results for p in result.changed)])
    read = _latest([*earlier.read, *(p for result in results for p in result.read)])
    for_paths = min(room // 16, _MOST_FOR_PATHS)
    return Memory(
        summary=earlier.summary,
        start_output=start_output(earlier, head),
        instructions=_newest_within(_latest(instructions), room // 2),
        said=_first_and_newest(list(dict.fromkeys(others)), min(room // 5, _MOST_FOR_MESSAGES)),
        task="" if task is None else said[task],
        read=_newest_within([path for path in read if path not in changed], for_paths),
        changed=_newest_within(changed, for_paths),
    )


def start_output(earlier: Memory, messages: Sequence[Message]) -> tuple[str, ...]:
    """Start hooks run again on each resume, and only the latest output of each is kept."""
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
            seen[hook := text.partition("\n")[0]] += 1  # Two hooks may have one name.
            latest[hook, seen[hook]] = text
    return tuple(latest.values())


def _users_words(earlier: Memory, head: Sequence[Message]) -> tuple[list[str], int | None]:
    """All that the user typed, and which of it is the task."""
    said = [*earlier.said, *filter(None, [earlier.task])]
    task = len(said) - 1 if earlier.task else None
    for message in head:
        match message:
            case Prompt(parts=(Text(text), *_), source="user" | "steer"):
                task = len(said) if message.source == "user" else task
                said.append(text)
    return said, task


def _latest(texts: Sequence[str]) -> list[str]:
    """Each once, at its last place."""
    return list(dict.fromkeys(reversed(texts)))[::-1]


def _first_and_newest(texts: Sequence[str], tokens: int) -> tuple[str, ...]:
    """The first message usually sets the terms for all the rest."""
    if texts and text_tokens(texts[0]) >= tokens:
        texts = [shortened(texts[0], tokens // 2), *texts[1:]]
    return _within(texts, [*texts[:1], *texts[:0:-1]], tokens)


def _newest_within(texts: Sequence[str], tokens: int) -> tuple[str, ...]:
    return _within(texts, reversed(texts), tokens)


def _within(texts: Sequence[str], by_priority: Iterable[str], tokens: int) -> tuple[str, ...]:
    kept = set()
    for text in by_priority:
        if (cost := text_tokens(text) + 1) <= tokens:
            kept.add(text)
            tokens -= cost
    return tuple(text for text in texts if text in kept)
