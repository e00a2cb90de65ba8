"""Our task list, which each call replaces, in terms of Kiro's `create` and `complete` commands."""

from collections.abc import Sequence
from typing import Any

from hookline.core.errors import ToolError
from hookline.core.text import Json
from hookline.hooks.dialects.call import Call


def texts(tasks: Sequence[Json]) -> list[str]:
    return [task["text"] for task in tasks]


def is_completed(task: Json) -> bool:
    return task.get("status") == "completed"


def newly_completed(call: Call) -> list[int]:
    """Return the indices of the tasks that the call completes. A new list completes none."""
    tasks = call.arguments["tasks"]
    if texts(tasks) != texts(call.earlier_tasks):
        return []
    return [
        index
        for index, task in enumerate(tasks)
        if is_completed(task) and not is_completed(call.earlier_tasks[index])
    ]


def command(call: Call) -> str:
    return "complete" if newly_completed(call) else "create"


def decode(given: Any, _: Json, call: Call) -> list[Any]:
    """Turn a hook's tasks into ours. Each is a string, or an object with a key for its text."""
    if not isinstance(given, list | tuple):
        raise ToolError("'tasks' must be a list.")
    originals = call.arguments["tasks"]
    known = texts(originals)
    tasks = []
    for entry in given:
        fields = dict(entry) if isinstance(entry, dict) else {"text": entry}
        description = fields.pop("task_description", None)
        if description is not None and (description not in known or "text" not in fields):
            fields["text"] = description
        text = fields.get("text")
        original = originals[known.index(text)] if text in known else {}
        tasks.append(original | fields)
    return tasks
