"""Moves a conversation to another session: a new one, a fork, or a stored one."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookline.agent.transcript import Transcript
from hookline.conversation.agent_switch import AgentSwitch
from hookline.conversation.changes import Changes
from hookline.conversation.replay import history_of, recap_of
from hookline.conversation.stored_sessions import notice_of_damage, notices_on_resume
from hookline.core.frontend import ShowsHistory
from hookline.sessions.reader import Line
from hookline.sessions.records import AgentSwitched, Checkpoint, Origin
from hookline.sessions.store import SessionStore
from hookline.tools.files.seen import SeenFiles


class SessionSwitch:
    """Changes the session that a conversation writes to, and the state that goes with it."""

    def __init__(
        self, agents: AgentSwitch, transcript: Transcript, sessions: SessionStore, changes: Changes
    ) -> None:
        self._agents = agents
        self._transcript = transcript
        self._sessions = sessions
        self._changes = changes
        self._options = agents.builder.options
        self._frontend = agents.builder.frontend

    @property
    def _names(self) -> tuple[str, str]:
        """The names of the agent and the model that run now."""
        return self._agents.agent.name, str(self._agents.model)

    async def start_new(self, lines: Sequence[Line] = (), title: str = "") -> None:
        """Go on in a new session, which begins with a copy of `lines`."""
        prepared = await self._agents.prepare(self._agents.agent, self._agents.model)
        log = self._sessions.new(*self._names, title, "load" if lines else None)
        await self._agents.end_session()
        self._transcript.start_over(log, self._with_our_agent(lines))
        self._renew_state()
        await self._agents.activate(prepared)
        if lines and isinstance(self._frontend, ShowsHistory):
            self._show_past()

    def fork(self, lines: Sequence[Line], tangent: str = "") -> None:
        """Go on in a fork that has only `lines`: a rewind, or a new tangent of the given name."""
        origin: Origin = "tangent" if tangent else "rewind"
        parent = self._transcript.log
        log = self._sessions.fork(parent, origin, *self._names)
        if tangent:
            log.header = replace(log.header, tangent=tangent, tangent_of=parent.header.tangent)
        else:
            log.header = replace(log.header, replaces_parent=self._options.has_fixed_id)
        self._transcript.start_over(log, self._with_our_agent(lines))
        self._agents.active.context.recall(self._transcript.history.context)

    async def move_to_fork(self, session_id: str) -> None:
        """Go on in a stored fork of this session, with the current agent, model and trust."""
        prepared = await self._agents.prepare(self._agents.agent, self._agents.model)
        log, found = self._sessions.open(session_id)
        self._transcript.move_to(log, found.history)
        state = self._agents.state
        state.seen_files = SeenFiles()  # The model there has not seen what changed here.
        state.seen_files.restore(found.history.seen_files)
        await self._agents.build(prepared)
        await self._changes.recover(self._sessions)
        if found.damaged_lines:
            self._frontend.show(notice_of_damage(log, found.damaged_lines))
        self._record_agent()

    async def resume(self, session_id: str, agent_name: str | None = None) -> None:
        """Go on in a stored session, with its agent and model unless a flag names others."""
        agents, workspace = self._agents, self._agents.workspace
        if not self._sessions.has(session_id):
            from hookline.conversation.kiro_sessions import copy_from_kiro

            ours = agents.agent.name if agents.has_started else workspace.default_agent
            copy_from_kiro(
                session_id, agent_name or ours, self._sessions, workspace, self._frontend
            )
        log, found = self._sessions.open(session_id)
        try:
            prepared, choice = await agents.prepare_as_before(found.history, agent_name)
            await agents.end_session()
        except BaseException:
            log.close()
            raise
        self._transcript.move_to(log, found.history)
        self._renew_state()
        agents.state.model = choice
        await agents.activate(prepared)
        await self._changes.recover(self._sessions)
        self._show_past()
        for event in notices_on_resume(log, found, workspace):
            self._frontend.show(event)
        self._record_agent()

    def _renew_state(self) -> None:
        self._agents.state = self._agents.state.for_next_session(self._options)
        self._agents.state.seen_files.restore(self._transcript.history.seen_files)

    def _record_agent(self) -> None:
        """Log the agent and model that run now, if the session's log ends with others."""
        if self._names != (self._transcript.history.agent, self._transcript.history.model):
            self._transcript.add(AgentSwitched(*self._names))

    def _show_past(self) -> None:
        """Remind the user where a stored session stands."""
        log, history = self._transcript.log, self._transcript.history
        if isinstance(self._frontend, ShowsHistory):
            cut_short = history.missing_results()
            self._frontend.show_history(history_of(self._agents.workspace, log, cut_short))
        elif self._frontend.can_ask and self._options.recap:
            for event in recap_of(history):
                self._frontend.show(event)

    def _with_our_agent(self, lines: Sequence[Line]) -> list[Line]:
        """Return `lines`, followed by a switch back to the current agent and model if needed.

        A file from elsewhere must not choose the agent, nor where the source is sent.
        """
        if not any(isinstance(line.entry, AgentSwitched | Checkpoint) for line in lines):
            return list(lines)
        ours = AgentSwitched(*self._names)
        return [*lines, Line(ours, self._transcript.log.line(ours))]
