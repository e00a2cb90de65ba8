"""Connects one session to a code editor over the Agent Client Protocol."""

import asyncio
from collections.abc import Callable
from itertools import count
from pathlib import Path

from acp import Client, RequestError, schema

from hookline.core import events
from hookline.core.files import short_path
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Approval, ApprovalRequest, Option, OptionKind, Question
from hookline.core.text import Json, code_block, one_line, well_formed
from hookline.frontends.acp.details import diff_content, editor_updates
from hookline.frontends.acp.forms import fill_in_editor
from hookline.frontends.acp.live_output import LiveOutput
from hookline.frontends.acp.paths import EditorPaths
from hookline.frontends.acp.updates import call_update, text_content
from hookline.frontends.approval_labels import AUTONOMY_LABEL, SCOPE_LABELS
from hookline.frontends.forms import fill_in
from hookline.frontends.output import print_err
from hookline.frontends.progress import ProgressFormatter, change_lines

_PERMISSION_KINDS: dict[OptionKind, schema.PermissionOptionKind] = {
    "accept": "allow_once",
    "accept_always": "allow_always",
    "decline": "reject_once",
}


class EditorFrontend:
    """The front end that sends events as updates, and questions as permission requests."""

    can_ask = can_approve = True
    draws_forms = False
    """Whether the editor has said that it can show a form."""

    def __init__(self, client: Client, session_id: str, paths: EditorPaths) -> None:
        self._client = client
        self._id = session_id
        self._paths = paths
        self._progress = ProgressFormatter()
        self._live_output = LiveOutput(self.update)
        self._reported: dict[str, Json] = {}
        self.on_progress: Callable[[], None] = lambda: None
        """Is called after each reply of the model, and after a compaction."""
        self._questions = count(1)
        self._updates = asyncio.Queue[Json]()
        self._sender = asyncio.create_task(self._send_in_order())

    def update(self, update: Json) -> None:
        """Queue a session update. Updates are sent in the order in which they were queued."""
        self._updates.put_nowait(update)

    def report(self, update: Json) -> None:
        """Queue an update of the session's state, unless it repeats the latest of its kind."""
        if self._reported.get(update["sessionUpdate"]) != update:
            self._reported[update["sessionUpdate"]] = update
            self.update(update)

    def send_text(self, text: str) -> None:
        self.show(events.TextDelta(f"{text}\n\n"))

    async def flush(self) -> None:
        """Wait until every queued update is sent."""
        await self._updates.join()

    def close(self) -> None:
        self._sender.cancel()

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.TextDelta | events.ReasoningDelta):
            event = type(event)(well_formed(event.text))
        self._live_output.follow(event)
        if isinstance(event, events.ReplyFinished | events.Compacted):
            self.on_progress()
        if updates := list(editor_updates(event, self._paths)):
            for update in updates:
                self.update(update)
        elif isinstance(event, events.ChangeProposed):
            self.send_text(code_block(event.change.diff, "diff"))
        elif isinstance(event, events.FilesChanged):
            self.send_text("".join(f"\n\n{line}" for line in change_lines(event)))
        elif isinstance(event, events.Retrying):  # The reply may have broken off in mid-sentence.
            self.send_text(f"\n\n{self._progress.line_for(event)}")
        elif line := self._progress.line_for(event):
            is_routine = isinstance(event, events.Waiting) or getattr(event, "level", "") == "info"
            (print_err if is_routine else self.send_text)(line)

    async def approve(self, request: ApprovalRequest) -> Approval:
        choices = [(Option("Allow once"), Approval(granted=True))]
        for number, tier in enumerate(request.tiers):
            # An editor shows each as a button, so only the narrowest can be saved from there.
            for keep, _ in tier.keeps[: 1 if number or tier.is_entire_tool else 2]:
                name = f"Trust for {SCOPE_LABELS[keep]}: {', '.join(tier.patterns)}"
                option = Option(name, "accept_always")
                choices.append((option, Approval(True, "", tier, keep)))
        if request.offers_autonomy:
            option = Option(AUTONOMY_LABEL, "accept_always")
            choices.append((option, Approval(granted=True, autonomous=True)))
        choices.append((Option("Refuse", "decline"), Approval(granted=False)))
        content = [text_content(f"Needs approval: {request.reason}.")]
        content += [diff_content(request.change, self._paths)] if request.change else []
        call = {"toolCallId": request.call_id, "title": request.title, "content": content}
        index = await self._request(call, [option for option, _ in choices])
        return choices[-1 if index is None else index][1]

    async def choose(self, question: Question) -> int | None:
        content = [text_content("\n".join(question.details))] if question.details else []
        call_id = f"question-{next(self._questions)}"
        call = {"toolCallId": call_id, "title": question.text, "content": content}
        self.update({"sessionUpdate": "tool_call", "kind": "other", "status": "pending", **call})
        # The protocol has no default, and editors select the first option.
        order = sorted(range(len(question.options)), key=lambda index: index != question.default)
        ordered = (question.options[index] for index in order)
        options = [Option(one_line(option.label), option.kind) for option in ordered]
        try:
            position = await self._request(call, options)
            return None if position is None else order[position]
        finally:
            self.update(call_update(call_id, "completed"))

    async def fill(self, form: Form) -> FormAnswer:
        await self.flush()
        answer = await fill_in_editor(self._client, self._id, form) if self.draws_forms else None
        return await fill_in(form, self, None) if answer is None else answer

    async def edit(self, path: Path) -> None:
        self.send_text(f"Open {short_path(path)} in your editor.")

    async def _request(self, call: Json, options: list[Option]) -> int | None:
        """Ask the editor, and return the index of the chosen option, or None for no answer."""
        await self.flush()
        offered = [
            schema.PermissionOption(
                option_id=str(index),
                name=well_formed(option.label),
                kind=_PERMISSION_KINDS[option.kind],
            )
            for index, option in enumerate(options)
        ]
        try:
            answer = await self._client.request_permission(
                session_id=self._id,
                tool_call=schema.ToolCallUpdate.model_validate(call),
                options=offered,
            )
        except (RequestError, ValueError, ConnectionError) as error:
            print_err(f"The editor gave no answer, which counts as a refusal: {error}")
            return None
        chosen = getattr(answer.outcome, "option_id", None)
        return next((n for n, option in enumerate(offered) if option.option_id == chosen), None)

    async def _send_in_order(self) -> None:
        while True:
            fields = {"sessionId": self._id, "update": await self._updates.get()}
            try:
                update = schema.SessionNotification.model_validate(fields).update
                await self._client.session_update(session_id=self._id, update=update)
            except (ConnectionError, ValueError, RequestError) as error:
                print_err(f"An update was not sent: {one_line(str(error))}")
            finally:
                self._updates.task_done()
