"""Completes slash commands, their arguments and `@paths`."""

import re
import time
from collections.abc import Iterator
from itertools import islice

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from hookline.commands.dispatch import COMMANDS, command_names
from hookline.conversation.conversation import Conversation
from hookline.conversation.mention_paths import names_in, workspace_files
from hookline.core.mention_syntax import AT_SIGN
from hookline.core.text import one_line, printable
from hookline.frontends.terminal.fuzzy import best_paths

_MAX_COMPLETIONS = 100
_LISTING_SECONDS = 5
_MENTION = re.compile(AT_SIGN + r'(?:"([^"\n]*)|(\S*))$')


class Completions(Completer):
    """Supplies the completion menu of the input box."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._listing: list[str] = []
        self._listing_expires = 0.0

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        if mention := _MENTION.search(text[-1000:]):
            for path in islice(self._paths(mention[1] or mention[2] or ""), _MAX_COMPLETIONS):
                closing = "" if path.endswith("/") else '"'
                quoted = f'"{path}{closing}' if " " in path else path
                yield Completion(quoted, 1 - len(mention[0]), printable(path))
        elif re.fullmatch(r"/[\w:-]*", text):
            names = command_names(self._conversation)
            for name, about in sorted(names.items(), key=lambda item: (":" in item[0], item[0])):
                spellings = (name, name.partition(":")[2])
                if about and any(each.startswith(text[1:].lower()) for each in spellings):
                    yield Completion(
                        f"/{name}",
                        -len(text),
                        printable(f"/{name}"),
                        printable(one_line(about, 60)),
                    )
        elif typed := re.fullmatch(r"/([\w-]+) +((?:\S+ +)*)(\S*)", text[:1000]):
            command = COMMANDS.get(typed[1].lower())
            words = command.arguments(self._conversation, typed[2].split()) if command else ()
            for word in islice(
                (word for word in words if word.startswith(typed[3])), _MAX_COMPLETIONS
            ):
                yield Completion(word, -len(typed[3]), printable(word))

    def _paths(self, typed: str) -> Iterator[str]:
        """Yield the matches in the folder being typed, and then the fuzzy matches anywhere."""
        folder, slash, start = typed.rpartition("/")
        names = names_in(self._conversation, folder + slash)
        near = [
            folder + slash + name
            for name in names
            if name.startswith(start) and (start or name[0] != ".")
        ]
        yield from near
        if len(typed) > 1:
            yield from (path for path in best_paths(typed, self._files()) if path not in near)

    def _files(self) -> list[str]:
        """Return the workspace's files. They are listed again once the list may be out of date."""
        if time.monotonic() > self._listing_expires:
            self._listing = list(workspace_files(self._conversation))
            self._listing_expires = time.monotonic() + _LISTING_SECONDS
        return self._listing
