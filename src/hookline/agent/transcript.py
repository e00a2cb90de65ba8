"""The conversation so far. Nothing enters it without entering the log first."""

from hookline.core.messages import Message, Reply, Usage
from hookline.sessions.log import SessionLog
from hookline.sessions.records import Entry, Withdrawn


class Transcript:
    def __init__(self, log: SessionLog) -> None:
        self.log = log
        self.messages: list[Message] = []
        self.usage = Usage()
        self.context_tokens = 0

    def add(self, entry: Entry) -> None:
        self.log.append(entry)
        if isinstance(entry, Message):
            self.messages.append(entry)
        if isinstance(entry, Withdrawn):
            self.messages.pop()
        if isinstance(entry, Reply):
            self.usage += entry.usage
            self.context_tokens = entry.usage.total
