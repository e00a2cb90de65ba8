"""A subagent's view of the front end: its calls and questions reach the user, under its name."""

from pathlib import Path

from msgspec.structs import replace

from hookline.core import events
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Approval, ApprovalRequest, Frontend, Question


class SubagentFrontend:
    """Passes a subagent's calls and questions to its parent's front end, with a label."""

    def __init__(self, frontend: Frontend, name: str, session_id: str) -> None:
        self.can_ask = frontend.can_ask
        self.can_approve = frontend.can_approve
        self._frontend = frontend
        self._label = f"[{name}] "
        # Two subagents may be given the same call id.
        self._prefix = f"{session_id[:8]}/"

    def show(self, event: events.Event) -> None:
        match event:
            case events.ToolRequested(call_id, _, title):
                event = replace(event, call_id=self._prefix + call_id, title=self._label + title)
            case events.ToolStarted() | events.ToolProgress():
                event = replace(event, call_id=self._prefix + event.call_id)
            case events.ToolFinished(result):
                event = replace(
                    event, result=replace(result, call_id=self._prefix + result.call_id)
                )
            case events.Notice() | events.Waiting():
                event = replace(event, text=self._label + event.text)
            case events.HookRun() | events.Retrying() | events.Downloading():
                pass
            case _:
                return  # Its words are for its parent, and its session is not the user's.
        self._frontend.show(event)

    async def approve(self, request: ApprovalRequest) -> Approval:
        call_id, title = self._prefix + request.call_id, self._label + request.title
        return await self._frontend.approve(replace(request, call_id=call_id, title=title))

    async def choose(self, question: Question) -> int | None:
        return await self._frontend.choose(replace(question, text=self._label + question.text))

    async def fill(self, form: Form) -> FormAnswer:
        return await self._frontend.fill(replace(form, text=self._label + form.text))

    async def edit(self, path: Path) -> None:
        await self._frontend.edit(path)
