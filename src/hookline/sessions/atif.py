"""Turns session logs into a trajectory in ATIF, the format that Harbor and Terminal-Bench read."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter

import msgspec

from hookline import __version__
from hookline.core.messages import Image, Prompt, Reasoning, Reply, ToolCall, ToolResult, Usage
from hookline.core.text import Json
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog, Visit
from hookline.sessions.reader import parse
from hookline.sessions.records import AgentSwitched, Checkpoint, Entry, Spent, TurnEnded
from hookline.sessions.turns import time_of

_IMAGE = "(an image)"
_NOTES = (
    "The final metrics also count subagents, summaries and discarded replies, so they can exceed "
    "the sum of the steps. The system prompt and the tools' definitions are not recorded."
)


class Trajectory:
    """The steps of one agent, built up from its logs. Each subagent has a trajectory inside it."""

    def __init__(self, visits: Sequence[Visit], subagents: Sequence[SessionLog]) -> None:
        """Read the logs that the agent wrote to. `subagents` has those of every depth."""
        self._all_subagents = subagents
        self._header = visits[-1].log.header
        self._steps: list[Json] = []
        self._embedded: list[Json] = []
        self._results: dict[str, Json] = {}
        """The observation of each call of the latest reply, by the call's id."""
        self._usage = Usage()
        self._ending: Json = {}
        self._pending_subagents = [log for log in subagents if log.path.exists()]
        for index in range(len(visits)):
            self._read(visits, index)

    def end_early(self, reason: str, message: str) -> None:
        """Add a last step that says why the run did not finish."""
        self._ending = {"stop_reason": reason}
        self._step("system", message, None)

    def as_json(self) -> Json:
        header, usage = self._header, self._usage
        # ATIF requires at least one step.
        steps = self._steps or [{"step_id": 1, "source": "system", "message": "Nothing was sent."}]
        totals = {f"total_{name}": value for name, value in _counts(usage).items()}
        return _present(
            schema_version="ATIF-v1.8",
            session_id=header.id,
            trajectory_id=header.id,
            agent=_present(
                name="hookline",
                version=__version__,
                model_name=header.model or None,
                extra={"agent": header.agent} if header.agent else None,
            ),
            steps=steps,
            subagent_trajectories=self._embedded or None,
            final_metrics={**totals, "total_steps": len(steps), "extra": _other_counts(usage)},
            notes=_NOTES,
            extra=self._ending or None,
        )

    def _read(self, visits: Sequence[Visit], index: int) -> None:
        log, start = visits[index]
        end = next((later.start for later in visits[index + 1 :] if later.log.id == log.id), None)
        try:
            data = log.path.read_bytes()[:end]
        except FileNotFoundError:  # Nothing was said in this session, or it has been deleted.
            return
        earlier = list(_records(data[:start]))
        if index and log.header.origin == "compaction" and _is_child(log, visits[index - 1].log):
            for time, checkpoint in earlier[1:]:
                self._add(checkpoint, time)
        else:
            self._copy_context(log, earlier)
        children = [child for child in self._pending_subagents if _is_child(child, log)]
        self._pending_subagents = [s for s in self._pending_subagents if s not in children]
        starts: list[tuple[str, Entry | SessionLog]] = [(_start_time(c), c) for c in children]
        starts.sort(key=itemgetter(0))
        for time, item in heapq.merge(_records(data[start:]), starts, key=itemgetter(0)):
            self._add(item, time)

    def _copy_context(self, log: SessionLog, earlier: Iterable[tuple[str, Entry]]) -> None:
        """Add what the model already knew in a session that was resumed, loaded or rewound."""
        if self._steps:
            self._boundary("session", f"The run went on in the session {log.id}.", None)
        history, first = History(), len(self._steps)
        for _, entry in earlier:
            history.apply(entry)
        for message in history.context:
            self._add_step(message, None)
        for step in self._steps[first:]:
            step["is_copied_context"] = True
            step.pop("metrics", None)

    def _add(self, item: Entry | SessionLog, time: str) -> None:
        if isinstance(item, Reply | Spent):
            self._usage += item.usage
        if isinstance(item, SessionLog):
            self._add_subagent(item, time)
        else:
            self._add_step(item, time)

    def _add_step(self, entry: Entry, time: str | None) -> None:
        match entry:
            case Prompt(parts, source):
                text = "\n\n".join(_IMAGE if isinstance(p, Image) else p.text for p in parts)
                role = "user" if source in ("user", "steer") else "system"
                self._step(role, text, time, extra=None if source == "user" else {"source": source})
            case Reply():
                self._add_reply(entry, time)
            case ToolResult(call_id) if call_id in self._results:
                content = "\n\n".join((entry.text, *(_IMAGE for _ in entry.images)))
                self._results[call_id].update(content=content, extra={"status": entry.status})
            case Checkpoint(cause="clear"):
                self._boundary("clear", "The context was cleared.", time)
            case Checkpoint(cause, memory=memory):
                step = self._boundary("compaction", "The context was compacted.", time)
                step["observation"] = {"results": [{"content": memory.summary}]}
                step["extra"] |= {"cause": cause, "kept_messages": len(entry.tail)}
            case AgentSwitched(agent, model):
                self._step("system", f"Switched to the agent {agent}, on {model}.", time)
            case TurnEnded(reason):
                self._ending = {"stop_reason": reason}

    def _add_reply(self, reply: Reply, time: str | None) -> None:
        results = [{"source_call_id": call.id} for call in reply.calls]
        self._results = {result["source_call_id"]: result for result in results}
        reasoning = (part.text for part in reply.parts if isinstance(part, Reasoning) and part.text)
        self._step(
            "agent",
            reply.text,
            time,
            model_name=f"{reply.author.provider}:{reply.author.model}",
            reasoning_content="\n\n".join(reasoning) or None,
            tool_calls=[_call(call) for call in reply.calls] or None,
            observation={"results": results} if results else None,
            metrics={**_counts(reply.usage), "extra": _other_counts(reply.usage)},
            llm_call_count=1,
            extra=None if reply.stop == "end" else {"stop": reply.stop},
        )

    def _add_subagent(self, log: SessionLog, time: str) -> None:
        self._embedded.append(Trajectory([Visit(log, 0)], self._all_subagents).as_json())
        result = self._results.get(log.header.call_id or "")
        if result is None:  # A spec's task is started by no call.
            result = {}
            message = f"A task was given to the agent {log.header.agent}."
            self._step("system", message, time, observation={"results": [result]})
        result["subagent_trajectory_ref"] = [{"trajectory_id": log.id, "session_id": log.id}]

    def _boundary(self, kind: str, message: str, time: str | None) -> Json:
        """Add a step after which the model no longer sees the earlier ones."""
        extra = {"context_management": {"type": kind, "boundary": "replace"}}
        return self._step("system", message, time, extra=extra)

    def _step(self, source: str, message: str, time: str | None, **fields: object) -> Json:
        number = len(self._steps) + 1
        step = _present(step_id=number, timestamp=time, source=source, message=message, **fields)
        self._steps.append(step)
        return step


def _records(data: bytes) -> Iterator[tuple[str, Entry]]:
    for line in map(parse, data.splitlines()):
        if line and line.entry:
            yield time_of(line), line.entry


def _start_time(log: SessionLog) -> str:
    with log.path.open("rb") as file:
        return next((time for time, _ in _records(file.readline())), "")


def _is_child(log: SessionLog, parent: SessionLog) -> bool:
    return log.header.parent == parent.id


def _call(call: ToolCall) -> Json:
    """Return a call. ATIF's arguments are an object, so any other text is kept beside them."""
    named = {"tool_call_id": call.id, "function_name": call.name}
    with suppress(ValueError, RecursionError):
        return {**named, "arguments": msgspec.json.decode(call.arguments or "{}", type=Json)}
    return {**named, "arguments": {}, "extra": {"raw_arguments": call.arguments}}


def _counts(usage: Usage) -> Json:
    return _present(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        cached_tokens=usage.cache_read_tokens,
        cost_usd=usage.cost_usd,
    )


def _other_counts(usage: Usage) -> Json:
    return {"cache_write_tokens": usage.cache_write_tokens, "estimated": usage.estimated}


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
