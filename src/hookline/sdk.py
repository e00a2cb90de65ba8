"""What a Python program calls. docs/python.md describes it."""

import asyncio
import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from hookline.conversation.conversation import Conversation, start_conversation
from hookline.core.diagnostics import Diagnostic
from hookline.core.errors import HooklineError
from hookline.core.events import Event, Outcome
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Approval, ApprovalRequest, Question
from hookline.core.restored import Restored
from hookline.core.steering import Steering
from hookline.tools.functions import SERVER, tool_from
from hookline.workspace import permissions
from hookline.workspace.check import check
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

Folder = str | os.PathLike[str]
Approver = Callable[[ApprovalRequest], bool | Approval | Awaitable[bool | Approval]]


def why(
    capability: str, resource: str, *, folder: Folder = ".", agent: str | None = None
) -> permissions.Decision:
    """Return what the rules decide, as if the folder were trusted. Nothing runs."""
    return permissions.why(_workspace(folder), capability, resource, Options(agent=agent))


def diagnose(folder: Folder = ".") -> list[Diagnostic]:
    """Return what is wrong with the configuration that applies in `folder`. Nothing runs."""
    return check(_workspace(folder))


@asynccontextmanager
async def open_session(
    folder: Folder = ".",
    *,
    agent: str | None = None,
    model: str | None = None,
    resume: str | None = None,
    tools: Iterable[Callable[..., object]] = (),
    approve: Approver | None = None,
    trust_tools: Iterable[str] = (),
    trust_workspace: bool = False,
    max_turns: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    keep_jobs: bool = False,
    sandbox: bool = False,
    autonomous: bool = False,
) -> AsyncIterator["Session"]:
    """Start a conversation in `folder`, as an async context manager.

    Leaving it ends the turn that is running, and every process that the session started.
    With `keep_jobs`, background jobs go on running. `sandbox` and `autonomous` are the flags of
    those names, and raise `HooklineError` if the sandbox cannot start.
    """
    if any(limit is not None and limit < 1 for limit in (max_turns, max_tokens)):
        raise HooklineError("max_turns and max_tokens must be at least 1.")
    if max_cost is not None and not max_cost > 0:
        raise HooklineError("max_cost must be a number of dollars above 0.")
    options = Options(
        agent=agent,
        model=model,
        resume_id=resume,
        tools=tuple(map(tool_from, tools)),
        trust_tools=(*([trust_tools] if isinstance(trust_tools, str) else trust_tools), SERVER),
        trust_workspace=trust_workspace,
        max_turns=max_turns,
        max_tokens=max_tokens,
        max_cost=max_cost,
        keep_jobs=keep_jobs,
        sandbox=sandbox,
        autonomous=autonomous,
    )
    program = _Program(approve)
    async with start_conversation(_workspace(folder), options, program) as conversation:
        session = Session(conversation, program.events)
        try:
            yield session
        finally:
            session._is_open = False
            await session.cancel()


class Session:
    """A conversation that a Python program drives. `open_session` makes one."""

    def __init__(self, conversation: Conversation, events: "asyncio.Queue[Event | None]") -> None:
        self._conversation = conversation
        self._events = events
        self._is_open = True
        self._turn: asyncio.Task[Outcome] | None = None
        self._messages: list[str] = []
        conversation.steering = Steering(self._messages.copy, self._take_messages)

    @property
    def id(self) -> str:
        return self._conversation.id

    async def stream(self, prompt: str) -> AsyncIterator[Event | Outcome]:
        """Run one turn, and yield its events and last its `Outcome`.

        An earlier turn that is unfinished is cancelled first.
        """
        await self._make_idle()
        before, events = self._conversation.usage, self._events
        turn = self._turn = asyncio.create_task(self._work_on(prompt))
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while self._turn is turn and (event := await events.get()) is not None:
                yield event
        except (asyncio.CancelledError, GeneratorExit):
            turn.cancel()
            raise
        self._turn = None if self._turn is turn else self._turn
        yield (
            Outcome("cancelled", "", self._conversation.usage - before)
            if turn.cancelled()
            else turn.result()
        )

    async def run(self, prompt: str) -> Outcome:
        """Run one turn to its end, and return its outcome."""
        [outcome] = [event async for event in self.stream(prompt) if isinstance(event, Outcome)]
        return outcome

    def steer(self, message: str) -> None:
        """Send a message into the running turn. Calls that have not started yet do not run."""
        if not self._turn or self._turn.done():
            raise HooklineError("No turn is running. Send the message with run or stream.")
        self._messages.append(message)

    async def cancel(self) -> None:
        """Stop the turn that is running, if one is. The session can go on."""
        if turn := self._turn:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
            await asyncio.sleep(0)  # Whoever is waiting for its events gets to see its end.
            self._turn = None
            while not self._events.empty():
                self._events.get_nowait()

    async def undo(self) -> Restored | None:
        """Take back the latest turn's changes to files, or return None if none are left.

        A turn that is unfinished is cancelled first.
        """
        from hookline.conversation.undo import next_undo

        await self._make_idle()
        undo = await next_undo(self._conversation)
        return await undo.apply() if undo else None

    async def redo(self) -> Restored | None:
        """Reverse the latest undo, or return None if there is none."""
        from hookline.conversation.undo import next_redo

        await self._make_idle()
        redo = await next_redo(self._conversation)
        return await redo.apply() if redo else None

    async def diff(self, turns: int | None = None) -> str:
        """Return the agent's changes as a unified diff: all of them, or those of the last turns."""
        from hookline.conversation.diff import diff_of, recent_steps

        if turns is not None and turns < 1:
            raise HooklineError("turns must be at least 1.")
        return await diff_of(self._conversation, await recent_steps(self._conversation, turns))

    async def rewind(self, turns: int = 1, *, files: bool = False) -> Restored | None:
        """Go on in a fork without the last turns. With `files`, take back their changes too.

        Return what that did to the files, or None if it had none to take back.
        """
        from hookline.conversation.rewind import rewind, turn_back, undo_from

        await self._make_idle()
        conversation = self._conversation
        timeline = await conversation.changes.timeline()
        position = turn_back(conversation, timeline, str(turns)).position
        undo = undo_from(conversation, timeline, position) if files else None
        return await rewind(conversation, position, undo)

    async def _make_idle(self) -> None:
        if not self._is_open:
            raise HooklineError("The session is closed. Open it again, with resume=session.id.")
        await self.cancel()

    async def _work_on(self, prompt: str) -> Outcome:
        """Run a turn, and go on with any message that came while the model wrote its answer."""
        before = self._conversation.usage
        try:
            outcome = await self._conversation.send(prompt)
            while self._messages and outcome.reason == "end_turn":
                outcome = await self._conversation.send("\n\n".join(self._take_messages()))
                outcome = replace(outcome, usage=self._conversation.usage - before)
            return outcome
        finally:
            self._messages.clear()

    def _take_messages(self) -> list[str]:
        taken = self._messages.copy()
        self._messages.clear()
        return taken


class _Program:
    """The front end of a program: nobody is there, but a function may answer approvals."""

    can_ask = False

    def __init__(self, approver: Approver | None) -> None:
        self.can_approve = approver is not None
        self.events = asyncio.Queue[Event | None]()
        self._approver = approver

    def show(self, event: Event) -> None:
        self.events.put_nowait(event)

    async def approve(self, request: ApprovalRequest) -> Approval:
        answer = self._approver(request) if self._approver else False
        answer = await answer if inspect.isawaitable(answer) else answer
        return answer if isinstance(answer, Approval) else Approval(granted=answer is True)

    async def choose(self, question: Question) -> None:
        return None

    async def fill(self, form: Form) -> FormAnswer:
        return "decline"

    async def edit(self, path: Path) -> None:
        raise HooklineError("A program has no editor.")


def _workspace(folder: Folder) -> Workspace:
    if not os.path.isdir(folder):
        raise HooklineError(f"{folder} is not a folder.")
    return Workspace(Path(os.path.abspath(folder)))
