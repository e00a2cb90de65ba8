import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import hookline
from tests.support.editor import editing
from tests.support.emulator import ENTER, Emulator
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.script import Stream, bash, call

TOP = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def environ(project, monkeypatch):
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)


def blocks(language):
    pages = (TOP / "README.md", *sorted(TOP.glob("docs/*.md")))
    return [
        code
        for page in pages
        for code in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())
    ]


def test_every_example_of_the_python_api_runs(project, model):
    project.write(".kiro/agents/a.json", {"name": "a"})
    writes = [call("fs_write", path=name, text="") for name in ("a.py", "a.txt")]
    model.script([call("ticket", number="7"), *writes], "Fixed.", "One file.")
    session, plain = (
        subprocess.check_output([sys.executable, "-c", code], text=True)
        for code in blocks("python")
        if "hookline" in code
    )
    assert session == "ticket ok\nfs_write ok\nfs_write refused\nOne file.\n"
    assert model.last.results[0] == "Ticket 7: the total is wrong."
    assert plain.startswith("ask no rule allows `git push origin main`\nwarning no-tools")


def test_the_ci_recipe_passes_on_the_example_project(project, model):
    shutil.copytree(TOP / "examples", project.root, dirs_exist_ok=True)
    [workflow] = (YAML(typ="safe").load(text) for text in blocks("yaml") if "runs-on" in text)
    steps = [
        step["run"]
        for step in workflow["jobs"]["hookline"]["steps"]
        if "hookline" in step.get("run", "")
    ]
    model.script("Looks right.")
    commit = "git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m a"
    script = "\n".join((f"git init -q; {commit}; git add .; {commit}", *steps))
    subprocess.run(
        ["bash", "-ec", script], env=os.environ | {"GITHUB_STEP_SUMMARY": "summary"}, check=True
    )
    assert (len(steps), project.read("summary")) == (3, "Looks right.\n")


def test_importing_it_loads_nothing_and_every_public_name_exists():
    code = (
        "import sys; before = set(sys.modules); import hookline; print(set(sys.modules) - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'hookline'}\n"
    assert all(getattr(hookline, name) for name in hookline.__all__)


def test_a_function_is_judged_like_any_tool_and_its_errors_reach_the_model(project, model):
    async def halve(number: int, exact: bool = True) -> dict:
        return {"half": 1 / number}

    def secret() -> str:
        return "x"

    project.rules(("deny", "mcp", "python/secret"))
    model.script(
        [
            call("halve", number=2),
            call("halve", number=0),
            call("halve", number="x"),
            call("secret"),
        ],
        "ok",
    )

    async def scenario():
        async with hookline.open_session(project.root, tools=[halve, secret]) as session:
            await session.run("go")

    asyncio.run(scenario())
    starts = ['{"half":0.5}', "ZeroDivisionError", "ValidationError", "Refused"]
    assert [
        text[: len(start)] for text, start in zip(model.last.results, starts, strict=True)
    ] == starts


def test_a_turn_can_be_cancelled_or_left_and_the_session_goes_on(project, model):
    stalled = Stream([{"choices": [{"delta": {"content": "So"}}]}, 600])
    model.script(stalled, stalled, "Done.")

    async def scenario():
        async with hookline.open_session(project.root) as session:
            seen = [(event, await session.cancel()) async for event in session.stream("one")]
            assert seen[-1][0].reason == "cancelled"
            async for _ in session.stream("two"):
                break
            assert (await session.run("three")).answer == "Done."

    asyncio.run(scenario())


def test_one_task_has_the_same_hooks_and_decisions_through_every_front_end(project, model):
    triggers = (
        "SessionStart",
        "UserPromptSubmit",
        "PermissionRequest",
        "PostToolUse",
        "PostFileSave",
        "Stop",
        "SessionEnd",
    )
    guard = hook("PreToolUse", f"{RECORD}; ! tail -1 events.log | grep -q locked || exit 2")
    install(project, guard, *(hook(name, RECORD) for name in triggers))
    project.rules(("allow", "fs_write", "*.txt"), ("deny", "shell", "rm *"))
    lines = ("pwd", "rm a.txt", "touch locked", "touch asked")

    def terminal():
        screen = Emulator(project, "chat", "go")
        screen.wait_for(r"Allow\?")
        screen.send("n")
        screen.wait_for("why")
        screen.send(ENTER)
        screen.wait_for("Done")
        screen.say("/quit")
        screen.ended()

    async def editor():
        async with editing(project, answers=["Refuse"]) as client:
            session = await client.new(project)
            await client.say(session, "go")
            await client.agent.close_session(session_id=session.session_id)

    async def library():
        async with hookline.open_session(project.root, approve=lambda request: False) as session:
            await session.run("go")

    runs = []
    for run in (
        terminal,
        lambda: project.chat("go"),
        lambda: asyncio.run(editor()),
        lambda: asyncio.run(library()),
    ):
        model.script([call("fs_write", path="a.txt", text=""), *map(bash, lines)], "Done.")
        run()
        statuses = [record["status"] for record in project.log() if record["type"] == "result"]
        runs.append((statuses, [event | {"session_id": ""} for event in recorded(project)]))
        project.path("events.log").unlink()
        project.path("a.txt").unlink()
    assert runs == [runs[0]] * 4
    assert runs[0][0] == ["ok", "ok", "refused", "refused", "refused"]
    assert {event["hook_event_name"] for event in runs[0][1]} == {*triggers, "PreToolUse"}
