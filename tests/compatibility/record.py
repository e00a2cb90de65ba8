"""Records what a release stores, by running it against the scripted model.

    git worktree add --detach ../release REVISION
    python -m tests.compatibility.record ../release/src tests/compatibility/REVISION

The files are kept as the release wrote them, but for the temporary folder and the server's
address, which are replaced by neutral ones. Never record again over an existing sample.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pexpect

from tests.compatibility.sample import NEUTRAL_FOLDER, NEUTRAL_URL, PNG, workspace_key
from tests.support.hooks import hook, install
from tests.support.project import Project
from tests.support.script import Say, bash, call
from tests.support.server import ScriptedModel

TRAITS = {
    "contextWindow": 200_000,
    "maxOutputTokens": 4096,
    "temperature": 0.5,
    "images": True,
    "parallelRequests": 2,
    "windowSetting": "--ctx-size",
    "reasoning": "effort",
    "efforts": ["low", "high"],
    "summarizeThinking": False,
    "alwaysSendReasoning": False,
    "unsignedCallSignature": "unsigned",
    "region": "eu-west-1",
    "profile": "work",
    "cacheMarkers": False,
    "cacheKey": False,
    "cacheRetention": "1h",
    "maxTokensField": "max_completion_tokens",
    "systemRole": "developer",
    "callIds": "mistral",
    "sendStore": True,
    "sendStrict": True,
    "sendStreamOptions": False,
    "sendUsageInclude": True,
    "sendEmptyContent": True,
    "nameResults": True,
    "replyAfterResults": True,
}


def every_setting(url):
    provider = {"baseUrl": url, "apiKeyEnv": "MOCK_KEY"}
    return {
        "providers": {
            "lab": {"api": "anthropic", **provider},
            "home": {"api": "chat", **provider},
            "spare": {"api": "chat", **provider, **TRAITS},
        },
        "chat.defaultModel": "lab:big",
        "models": {"lab:*": {"contextWindow": 100_000, "maxOutputTokens": 4000}},
        "modelAliases": {"claude-sonnet-4.6": "home:small"},
        "api.maxRetries": 1,
        "api.streamIdleSoftTimeout": 50,
        "api.streamIdleHardTimeout": 200,
        "api.timeout": 900,
        "chat.defaultAgent": "dev",
        "chat.disableInheritingDefaultResources": True,
        "chat.disableAutoCompaction": True,
        "compaction.mode": "checkpoint",
        "compaction.autoCompactionThreshold": 70,
        "compaction.excludeMessages": 1,
        "compaction.excludeContextWindowPercent": 0,
        "hooks.failClosed": True,
        "hooks.ideHooks": True,
        "hooks.maxStopContinuations": 2,
        "subagents.maxDepth": 2,
        "subagents.maxParallel": 3,
        "subagents.maxPerPrompt": 10,
        "mcp.initTimeout": 4000,
        "mcp.noInteractiveTimeout": 20_000,
        "toolSearch.enabled": True,
        "toolSearch.minPct": 10,
        "toolSearch.minTokens": 40_000,
        "webSearch.searxngUrl": url,
        "webSearch.braveApiKeyEnv": "BRAVE_KEY",
        "webSearch.braveUrl": url,
    }


class Recording:
    """A project in which the release at `source` runs, and the steps that make it store things."""

    def __init__(self, folder, source):
        self.model = ScriptedModel()
        self.project = Project(folder, self.model)
        self.project.path("~/.hookline/settings.json").unlink()
        self.environ = self.project.environ | {"PYTHONPATH": str(source), "TERM": "dumb"}
        self.python = [sys.executable, "-m", "hookline"]

    def run(self, *arguments):
        return subprocess.run(
            [*self.python, *arguments],
            cwd=self.project.root,
            env=self.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def chat(self, prompt, *steps, flags=("--resume",)):
        self.model.script(*steps)
        self.run("chat", "--no-interactive", "--trust-all-tools", *flags, prompt)

    def configure(self):
        for key, value in every_setting(self.model.url).items():
            self.run("settings", key, value if isinstance(value, str) else json.dumps(value))
        for name in ("dev", "helper"):
            agent = {"name": name, "tools": ["*"]}
            self.project.write(f".kiro/agents/{name}.json", agent)
        hooks = hook("SessionStart", "echo branch: fig"), hook("UserPromptSubmit", "echo ticket: 7")
        install(self.project, *hooks, name=".kiro/hooks/hooks.json")
        self.project.write("notes.txt", "Caf\u00e9 opens at nine.\n")
        self.project.write("logo.png", PNG)

    def trust_the_folder_and_save_rules(self):
        self.model.script(bash("touch for-workspace"), bash("mkdir for-user"), "Made.")
        command, *arguments = self.python
        terminal = pexpect.spawn(
            command, [*arguments, "chat"], cwd=self.project.root, env=self.environ, encoding="utf-8"
        )
        dialogue = [("Your choice: ", "1"), ("you> ", "Make two things")]
        for keep in ("2", "3"):
            dialogue += [("a reason: ", "t"), ("Your choice: ", "1"), ("Your choice: ", keep)]
        for question, answer in (*dialogue, ("you> ", "/quit")):
            terminal.expect_exact(question)
            terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
        shutil.rmtree(self.project.path("~/.hookline/sessions"))

    def work(self, title):
        """Start a session that has every kind of message, and return its id."""
        tasks = [{"text": "Paint the door", "status": "in_progress"}]
        first_calls = [call("read_file", path="notes.txt"), call("todo_list", tasks=tasks)]
        self.chat(
            f"{title} @logo.png",
            Say("I will look.", first_calls, reasoning="The notes come first."),
            call("invoke_sub_agent", name="helper", prompt="Count the doors"),
            "There are two doors.",
            [call("fs_write", path=f"{title}.txt", text="blue\n"), bash("echo dry; exit 3")],
            Say("The plan is written.", reasoning="That is all."),
            flags=(),
        )
        self.chat("/model home:small")
        self.chat("Which colour?", "Blue.")
        return self.sessions()[0]["id"]

    def sessions(self):
        return json.loads(self.run("chat", "--list-sessions", "--format", "json"))

    def make_sessions(self):
        """Return the id of each session by its name in the tests."""
        ids = {"whole": self.work("Whole")}
        self.chat("/chat save export.json")
        ids["checkpoint"] = self.work("Checkpoint")
        self.chat("/compact", "SUMMARY: a plan for the door.")
        self.chat("And the frame?", "White.")
        self.run("settings", "compaction.mode", "fork")
        self.chat(
            "/compact", "SUMMARY: the door is blue.", flags=("--resume-id", ids["checkpoint"])
        )
        self.chat("And the handle?", "Brass.")
        return ids | {"fork": self.sessions()[0]["id"]}

    def observe(self, ids):
        """Return what the release itself makes of the stored files, which changes them."""
        seen = {"ids": ids, "listing": self.sessions(), "sent": {}, "transcripts": {}}
        seen["settings"] = json.loads(self.run("settings", "list", "-f", "json"))
        for name, id in ids.items():
            resume = ("--resume-id", id)
            seen["transcripts"][name] = self.run("chat", "--no-interactive", *resume, "/transcript")
        for name, id in ids.items():
            self.chat("Go on", "Yes.", flags=("--resume-id", id))
            seen["sent"][name] = self.model.last.body["messages"][1:]  # Without the system prompt.
        return seen


def main(source, target):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        recording = Recording(folder, source)
        recording.configure()
        recording.trust_the_folder_and_save_rules()
        ids = recording.make_sessions()
        files = {}
        for pattern in ("home/.hookline/**/*", "home/.kiro/**/*", "project/.kiro/**/*", "*/*.json"):
            for path in filter(os.path.isfile, folder.glob(pattern)):
                files[str(path.relative_to(folder))] = path.read_text()
        files["observed.json"] = json.dumps(recording.observe(ids), indent=1) + "\n"
        assert not recording.model.rejections
    keys = workspace_key(folder / "project"), workspace_key(f"{NEUTRAL_FOLDER}/project")
    for name, text in files.items():
        path = target / name.replace(*keys)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = text.replace(str(folder), NEUTRAL_FOLDER).replace(recording.model.url, NEUTRAL_URL)
        path.write_text(text)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
