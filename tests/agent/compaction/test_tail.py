import random

from hookline.agent.compaction.tail import Retention, split
from hookline.core.messages import Author, Prompt, Reply, Text, ToolCall, ToolResult, Usage
from hookline.core.sizes import message_tokens


def history(rng):
    messages = []
    for step in range(rng.randrange(1, 12)):
        if not step or rng.random() < 0.3:
            messages.append(Prompt((Text("p" * rng.randrange(2000)),)))
        calls = [ToolCall(f"{step}.{n}", "t", "{}") for n in range(rng.randrange(4))]
        messages.append(Reply((Text("r"), *calls), Author("", "", ""), "end", Usage()))
        messages += (ToolResult(c.id, "t", "ok", "o" * rng.randrange(9000)) for c in calls)
    return messages


def test_a_tail_fits_keeps_its_minimums_if_it_can_and_never_parts_a_call_from_its_result():
    rng = random.Random(6)
    for _ in range(500):
        messages, room = history(rng), rng.choice([0, 500, 3000, 10**6])
        keep = Retention(rng.randrange(4), rng.randrange(3000))
        head, tail = split(messages, keep, room, len(messages))
        size, replies = sum(map(message_tokens, tail)), [m for m in tail if isinstance(m, Reply)]
        assert len(head) + len(tail) == len(messages)
        assert size <= room
        results = [m.call_id for m in tail if isinstance(m, ToolResult)]
        assert results == [call.id for reply in replies for call in reply.calls]
        if room == 10**6 and head:
            assert size >= keep.tokens
            assert len(replies) >= keep.pairs
