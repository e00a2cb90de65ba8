"""Defines what replaces the messages that compaction took out of the context."""

from hookline.core.messages import Prompt, Record, Text, Todo

_LEAD = "This conversation was compacted. What follows replaces its earlier part."


class Memory(Record, frozen=True):
    """The summary of the compacted messages, and the parts of them that are kept word for word."""

    summary: str = ""
    start_output: tuple[str, ...] = ()
    """The latest output of each start hook."""
    instructions: tuple[str, ...] = ()
    """The steering and skills that were added to the context during the session."""
    said: tuple[str, ...] = ()
    """The user's earlier messages."""
    task: str = ""
    """The user's latest message, unless that is still in the context."""
    read: tuple[str, ...] = ()
    """The paths of the files that were read and not changed."""
    changed: tuple[str, ...] = ()
    """The paths of the files that were changed."""
    todos: tuple[Todo, ...] = ()

    def prompts(self) -> list[Prompt]:
        """Return the memory as one prompt for the model, or no prompt if it is empty."""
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
        parts = tuple(map(Text, texts))
        return [Prompt(parts, source="memory")] if parts else []


def _section(tag: str, text: str) -> str:
    inner = text.replace(f"</{tag}>", f"<\\/{tag}>")
    return f"<{tag}>\n{inner}\n</{tag}>" if text else ""
