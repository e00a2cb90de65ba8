"""Runs one prompt with no user present. The answer goes to stdout, and the rest to stderr."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from hookline.conversation.conversation import Conversation, start_conversation
from hookline.core.errors import HooklineError
from hookline.core.events import DiffText, Event, Outcome, ReplyFinished
from hookline.core.files import short_path
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Approval, ApprovalRequest, Question
from hookline.core.mention_syntax import leading_prompt_name
from hookline.core.messages import Usage
from hookline.frontends.output import print_diff, print_err, print_out
from hookline.frontends.progress import ProgressFormatter, usage_line
from hookline.frontends.signals import SignalError, run_until_signal
from hookline.frontends.stdin import prompt_from
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace


class Headless:
    """The front end for scripts. It asks nothing, and refuses calls that need approval."""

    can_ask = can_approve = False
    needs_a_session = False

    def __init__(self) -> None:
        self._progress = ProgressFormatter()

    def run(self, given: str | None, options: Options) -> int:
        """Run the given prompt, or the one on stdin, and return the exit code."""
        try:
            work = self._run(prompt_from(given), options, may_be_command=given is not None)
            return run_until_signal(work)
        except (HooklineError, SignalError) as error:
            self.failed(error)
            return error.exit_code

    async def _run(self, prompt: str, options: Options, *, may_be_command: bool) -> int:
        send: Callable[[Conversation, str], Awaitable[Outcome | str]] = Conversation.send
        workspace = Workspace()
        is_command = may_be_command and prompt.lstrip().startswith("/")
        if is_command or leading_prompt_name(prompt, workspace.homes.root):
            # The slash commands are slow to import, and most runs have a plain prompt.
            from hookline.commands.dispatch import command_in, submit, upgrade_without_a_model

            name, arguments = command_in(prompt)
            if name == "upgrade-agent" and not self.needs_a_session:
                print_out(await upgrade_without_a_model(workspace, self, arguments))
                return 0
            send = submit
        async with start_conversation(workspace, options, self) as conversation:
            self.started(conversation)
            ending = await send(conversation, prompt)
        outcome = Outcome("end_turn", ending, Usage()) if isinstance(ending, str) else ending
        self.finished(conversation, outcome)
        return 0 if outcome.reason == "end_turn" else 1

    async def approve(self, request: ApprovalRequest) -> Approval:
        return Approval(granted=False)

    async def choose(self, question: Question) -> None:
        return None

    async def fill(self, form: Form) -> FormAnswer:
        return "decline"

    async def edit(self, path: Path) -> None:
        raise HooklineError(f"Nobody is here to edit {short_path(path)}.")

    def show(self, event: Event) -> None:
        if isinstance(event, ReplyFinished) and event.reply.calls and event.reply.text:
            print_err(event.reply.text.strip())
        elif line := self._progress.line_for(event):
            print_err(line)

    def started(self, conversation: Conversation) -> None:
        print_err(f"Model: {conversation.model} (agent {conversation.agent.name})")

    def finished(self, conversation: Conversation, outcome: Outcome) -> None:
        if isinstance(outcome.answer, DiffText):
            print_diff(outcome.answer)
        elif outcome.answer:
            print_out(outcome.answer.strip("\r\n"))
        if outcome.explanation:
            print_err(outcome.explanation)
        if conversation.usage.total:
            print_err(usage_line(conversation.usage))

    def failed(self, error: HooklineError | SignalError) -> None:
        print_err(f"error: {error}")
