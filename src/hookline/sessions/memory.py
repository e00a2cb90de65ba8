"""What stands in for the messages that compaction took out of the context."""

from hookline.core.messages import Prompt, Record, Text, Todo

_LEAD = "This conversation was compacted. What follows replaces its earlier part."


class Memory(Record, frozen=True):
    summary: str = ""
    start_output: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    """Steering and skills that joined the context along the way."""
    said: tuple[str, ...] = ()
    """Earlier messages of the user's."""
    task: str = ""
    """The user's latest message, unless that is still in the context."""
    read: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    todos: tuple[Todo, ...] = ()

    def prompts(self) -> list[Prompt]:
        sections = [
            _section("summary", self.summary),
            _section("files_read", "\n".join(self.read)),
            _section("files_changed", "\n".join(self.changed)),
            _section("your_task_list", "\n".join(map(str, self.todos))),
            *(_section("earlier_user_message", text) for text in self.said),
            _section("current_task", self.task),
        ]
        lead = _LEAD if any(sections) else ""
        texts = filter(None, (*self.start_output, *self.instructions, lead, *sections))
        return [Prompt(parts, source="memory")] if (parts := tuple(map(Text, texts))) else []


def _section(tag: str, text: str) -> str:
    inner = text.replace(f"</{tag}>", f"<\\/{tag}>")
    return f"<{tag}>\n{inner}\n</{tag}>" if text else ""
