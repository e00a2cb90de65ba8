"""The conversation so far. Nothing enters it without entering the log first."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookline.core.messages import Reply, Usage
from hookline.core.text import one_line
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog, Visit
from hookline.sessions.reader import Line
from hookline.sessions.records import AgentSwitched, Entry, Spent

_TITLE_WIDTH = 100


class Transcript:
    """A session's log, together with the history that is computed from it."""

    def __init__(self, log: SessionLog, parent: "Transcript | None" = None) -> None:
        self._parent = parent
        self.top: Transcript = parent.top if parent else self
        """The transcript of the user's own session, above all subagents."""
        self.top_call_id: str | None = (parent and parent.top_call_id) or log.header.call_id
        """The call in the user's own session that this subagent works for."""
        self.log = log
        self.history = History()
        self.history.apply(log.header)
        self.usage = Usage()
        """The tokens that this run has used, in all the sessions that it went through."""
        self.visits = [Visit(log, 0)]
        """The sessions that this run went through, in order."""
        self.subagent_logs: list[SessionLog] = []
        """The logs of this run's subagents at every depth. Only the top transcript has them."""
        if parent:
            self.top.subagent_logs.append(log)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, AgentSwitched) and not self.log.exists:
            self.log.header = replace(self.log.header, agent=entry.agent, model=entry.model)
        else:
            self.log.append(entry)
        self.history.apply(entry)
        if isinstance(entry, Reply | Spent):
            self.usage += entry.usage
            if self._parent:
                self._parent.add(Spent(entry.usage))

    def name_after(self, text: str) -> None:
        """Give the session a title, unless its log has already been written."""
        if not self.log.exists:
            self.log.header = replace(self.log.header, title=one_line(text, _TITLE_WIDTH))

    def close_open_calls(self) -> None:
        """Add a result for each call that a crash or an interruption left without one."""
        for result in self.history.missing_results():
            self.add(result)

    def move_to(self, log: SessionLog, history: History) -> None:
        self.close()
        self.log = log
        self.history = history
        self.visits.append(Visit(log, log.size))

    def start_over(self, log: SessionLog, lines: Sequence[Line] = ()) -> None:
        """Go on in a new session that begins with `lines`. If it fails, nothing has changed."""
        history = History()
        if lines:
            log.create(line.data for line in lines)
        for entry in filter(None, (log.header, *(line.entry for line in lines))):
            history.apply(entry)
        self.move_to(log, history)

    def close(self) -> None:
        self.log.close()
