"""A workspace and a home of its own, with ways to run Hookline there."""

import asyncio
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import pexpect

from hookline.commands.dispatch import submit
from hookline.conversation.conversation import start_conversation
from hookline.core.errors import HooklineError
from hookline.core.events import Notice, ToolFinished, ToolRequested
from hookline.core.frontend import Approval
from hookline.frontends.forms import fill_in
from hookline.workspace.check import check
from hookline.workspace.options import Options
from hookline.workspace.permissions import why
from hookline.workspace.workspace import Workspace

COMMAND = str(Path(sys.executable).with_name("hookline"))
KEY = "test-key-0123456789abcdef"
PATIENCE = 60
"""Seconds after which a test gives up. It guards against a hang, and measures nothing."""


class Project:
    def __init__(self, folder, model):
        self.root, self.home, self.model = folder / "project", folder / "home", model
        self.root.mkdir()
        self.environ = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "AWS_EC2_METADATA_DISABLED": "true",
            "MOCK_KEY": KEY,
        }
        self.settings = {}
        self.use_api("chat")

    def use_api(self, api, name="m", **traits):
        provider = {"api": api, "baseUrl": self.model.url, "apiKeyEnv": "MOCK_KEY", **traits}
        self.configure({"chat.defaultModel": f"mock:{name}", "providers": {"mock": provider}})

    def configure(self, settings):
        self.settings |= settings
        self.write("~/.hookline/settings.json", self.settings)

    def path(self, name):
        return self.home / name[2:] if name.startswith("~/") else self.root / name

    def write(self, name, content=""):
        """`content` is bytes, text, or a value to save as JSON."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2)
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return self.path(name).read_bytes().decode()

    def agent(self, name="dev", **fields):
        """Write a workspace agent that has every tool, and make it the default."""
        self.configure({"chat.defaultAgent": name})
        return self.write(f".kiro/agents/{name}.json", {"name": name, "tools": ["*"], **fields})

    def rules(self, *rules, **fields):
        """Write the user's permissions. A rule is `(effect, capability, *patterns)`, or a dict."""
        entries = [
            rule
            if isinstance(rule, dict)
            else {"effect": rule[0], "capability": rule[1], "match": rule[2:]}
            for rule in rules
        ]
        return self.write("~/.kiro/settings/permissions.yaml", {"rules": entries, **fields})

    def judge(self, capability="shell", **options):
        """A function from a resource to its effect, under the configuration as it is now."""
        workspace = Workspace(self.root, self.environ)
        return lambda resource: why(workspace, capability, str(resource), Options(**options)).effect

    def findings(self, *paths):
        """What `check` finds, as `(severity, code, line)`."""
        found = check(Workspace(self.root, self.environ), map(self.path, paths))
        return [(finding.severity, finding.code, finding.place.line) for finding in found]

    def first_request(self, prompt="go", **options):
        self.model.script("ok")
        self.converse(prompt, **options)
        return self.model.last

    def latest_log(self):
        logs = self.path("~/.hookline/sessions").glob("*.jsonl")
        return max(logs, key=lambda path: path.stat().st_mtime_ns)

    def log(self):
        """The records of the latest session."""
        return [json.loads(line) for line in self.latest_log().read_bytes().splitlines()]

    def run(self, *arguments, stdin=""):
        """Run the installed command to its end."""
        process = self.start(*arguments)
        try:
            stdout, stderr = process.communicate(stdin, PATIENCE)
        finally:
            process.kill()
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def chat(self, *arguments):
        return self.run("chat", "--no-interactive", *arguments)

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [COMMAND, *arguments]
        return subprocess.Popen(command, cwd=self.root, env=self.environ, text=True, **pipes)

    def terminal(self, *arguments):
        """The installed command on a real pseudo-terminal that cannot draw."""
        environ = self.environ | {"TERM": "dumb"}
        return pexpect.spawn(
            COMMAND, list(arguments), PATIENCE, cwd=self.root, env=environ, encoding="utf-8"
        )

    def converse(self, *prompts, answers=None, survives_errors=False, **options):
        """Send `prompts` in this process, which is quicker than the command.

        A function among them is called with the conversation, and what it returns is sent.
        """
        seen = Recorder(answers)

        async def talk():
            workspace = Workspace(self.root, self.environ)
            async with start_conversation(workspace, Options(**options), seen) as conversation:
                for prompt in prompts or ("go",):
                    text = prompt(conversation) if callable(prompt) else prompt
                    if not isinstance(text, str):
                        continue
                    try:
                        seen.outcome = await asyncio.wait_for(submit(conversation, text), PATIENCE)
                    except HooklineError as error:
                        if not survives_errors:
                            raise
                        seen.errors.append(str(error))

        asyncio.run(talk())
        return seen

    def results_of(self, *steps, **options):
        """The result of each call, when the model takes `steps` with every tool trusted."""
        self.model.script(*steps, "Done.")
        return self.converse(**{"trust_all_tools": True, **options}).results


@dataclass
class Recorder:
    """A front end that keeps what it is shown. With `answers`, it can be asked."""

    answers: list | None
    events: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    outcome: object = None

    can_ask = can_approve = property(lambda self: self.answers is not None)
    notices = property(lambda self: [event.text for event in self.of(Notice)])

    @property
    def results(self):
        """In the order of the calls, whichever finished first."""
        finished = {event.result.call_id: event.result for event in self.of(ToolFinished)}
        return [finished[event.call_id] for event in self.of(ToolRequested)]

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def show(self, event):
        self.events.append(event)

    async def choose(self, question):
        self.asked.append(question)
        return self.answers.pop(0)

    async def ask(self, question):
        return await self.choose(question)

    async def fill(self, form):
        return await fill_in(form, self, self.ask)

    async def edit(self, path):
        """A test changes the file itself."""

    async def approve(self, request):
        self.asked.append(request)
        answer = self.answers.pop(0)
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Approval) else Approval(granted=bool(answer))


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)


def is_running(pid):
    """A zombie has ended, though no parent may ever collect it in a container."""
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not (Path("/proc/self").exists() and ") Z " in stat.read_text())
    except (ProcessLookupError, FileNotFoundError):
        return False
