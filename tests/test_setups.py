"""Whole real `.kiro/` folders, through the installed command.

Conversations go through `hookline acp`, where one process serves every agent. A
set-up's own commands are only ever judged, by `hookline test`, which runs no tool.
"""

import asyncio
import os
from contextlib import AsyncExitStack, asynccontextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import acp
import pytest

from tests.support.editor import Editor
from tests.support.project import COMMAND, KEY, PATIENCE
from tests.support.script import bash, call
from tests.support.setups import DENIED_PROBE, Setup, literal_commands, literal_paths, only_loopback
from tests.support.team import ask

CORPUS = os.environ.get("HOOKLINE_CORPUS")
FOLDERS = sorted(p.parent for p in Path(CORPUS).parent.glob("setups/*/.kiro")) if CORPUS else []
ONLY_IF_LISTED = {"execute_bash", "fs_write", "invoke_sub_agent", "web_fetch"}
GUARDED_BY_KIRO = (".kiro/agents/*", ".kiro/hooks/*", ".kiro/settings/*", ".git/*", ".vscode/*")


@pytest.fixture(scope="module", autouse=True)
def offline():
    """Every server and process of these tests starts inside the namespace."""
    with only_loopback():
        yield


@pytest.fixture(scope="module")
def shared_editor(tmp_path_factory):
    """One `hookline acp` for all folders, since starting it costs more than checking a folder."""
    home = tmp_path_factory.mktemp("home").resolve()
    environ = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "MOCK_KEY": KEY}
    editor, stack = Editor(["Allow once"] * 1000), AsyncExitStack()

    async def start():
        process = acp.spawn_agent_process(
            editor, COMMAND, "acp", "--trust-workspace", env=environ, cwd=home
        )
        editor.agent, _ = await stack.enter_async_context(process)
        await editor.agent.initialize(protocol_version=1)

    with asyncio.Runner() as runner:
        runner.run(start())
        yield editor, runner, home
        runner.run(stack.aclose())


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def setup(request, project):
    return Setup(request.param, project.root)


@asynccontextmanager
async def session_with(editor, project, agent_name):
    """Yield a function that runs one scripted turn and returns the model's last request."""

    async def say(text, *steps):
        project.model.script(*steps, "Done.")
        assert await editor.say(session, text) == "end_turn"
        return project.model.last

    session = await editor.new(project)
    await editor.agent.set_session_mode(session_id=session.session_id, mode_id=agent_name)
    try:
        yield say
    finally:
        await editor.agent.close_session(session_id=session.session_id)


def take_fired_hooks(project):
    fired = project.read("~/fired").split()
    project.write("~/fired")
    return set(fired)


def assert_is_equipped(setup, agent, request):
    """Assert that a request carries the agent's tools, its prompt and all of its context."""
    offered, context = set(request.tools), "\n".join((request.system, *request.prompts))
    assert not (agent.tools | setup.mcp_tools(agent)) - offered, agent.name
    assert not (ONLY_IF_LISTED - agent.tools) & offered, agent.name
    assert setup.prompt(agent) in context, agent.name
    files = (*setup.resources(agent), *setup.steering("always"), *setup.root.glob("AGENTS.md"))
    assert not [path for path in files if setup.sign_of(path) not in context], agent.name
    assert not [name for name in setup.skills() if name not in request.text], agent.name


def probes_for(agent):
    """Harmless calls that set off the agent's hooks on the shell and on writing."""
    calls = [bash("echo probe-$((6 * 7))"), call("fs_write", path="probe/file.txt", text="x")]
    return [each for each in calls if each.name in agent.tools]


def test_agents_start_and_delegate_and_documents_load(setup, project, model, shared_editor):
    editor, runner, project.home = shared_editor
    project.configure({"toolSearch.enabled": False})
    project.write("~/.kiro/agents/plain.json", {"name": "plain", "tools": ["read"]})
    project.write("~/fired")

    async def check():
        for agent in setup.agents.values():
            async with session_with(editor, project, agent.name) as say:
                await check_start(setup, project, editor, say, agent)
                for name in agent.delegates:
                    await check_delegation(setup, project, editor, say, agent, name)
                await check_limit_on_delegation(setup, model, say, agent)
        async with session_with(editor, project, "plain") as say:
            await check_documents(setup, project, say)

    assert setup.agents
    runner.run(asyncio.wait_for(check(), 3 * PATIENCE))


async def check_start(setup, project, editor, say, agent):
    probes = [probe for probe in probes_for(agent) if probe.name in agent.allowed_tools]
    editor.requests.clear()
    last = await say("go", *([probes] if probes else []))
    assert_is_equipped(setup, agent, last)
    assert not editor.requests, f"{agent.name} asked about one of its allowedTools"
    assert agent.hooks({probe.name for probe in probes}) <= take_fired_hooks(project)


async def check_delegation(setup, project, editor, say, parent, name):
    child = setup.agents[name]
    probes = probes_for(child)
    has_denied_probe = "toolsSettings" in child.fields and "execute_bash" in child.tools
    if has_denied_probe:
        probes.append(bash(DENIED_PROBE.format(name)))
    editor.requests.clear()
    asked_before_start = []

    def first_reply(request):
        asked_before_start.extend(editor.requests)
        return probes or "Reported."

    last = await say("go", ask(name, "work"), first_reply, *(["Reported."] if probes else []))
    assert "Reported." in last.results[-1], (parent.name, name)
    if name in parent.setting("invoke_sub_agent", "trustedAgents"):
        assert not asked_before_start, (parent.name, name)
    of_child = project.model.requests[-2]
    assert_is_equipped(setup, child, of_child)
    if "execute_bash" in child.tools:
        assert "probe-42" in of_child.results[0], name
    if has_denied_probe:
        assert child.path.name in of_child.results[-1], "The refusal names the rule's file."
    assert child.hooks({probe.name for probe in probes}) <= take_fired_hooks(project)


async def check_limit_on_delegation(setup, model, say, parent):
    others = sorted(set(setup.agents) - {*parent.delegates, parent.name})
    if parent.delegates and parent.setting("invoke_sub_agent", "availableAgents") and others:
        before = len(model.requests)
        await say("go", ask(others[0], "work"))
        assert len(model.requests) == before + 2, f"{parent.name} started {others[0]}"


async def check_documents(setup, project, say):
    typed = {f"/{path.stem}": path for path in setup.steering("manual")}
    typed |= {f"@{path.stem}": path for path in setup.saved_prompts()}
    for text, path in typed.items():
        assert setup.sign_of(path) in (await say(f"{text} now")).prompts[-1], text
    loadable = setup.skills() | {path.stem: path for path in setup.steering("auto")}
    if loadable:
        last = await say("go", [call("disclose_context", name=name) for name in loadable])
        for path, result in zip(loadable.values(), last.results, strict=True):
            assert setup.sign_of(path) in result
    for path in setup.steering("fileMatch"):
        name = setup.file_that_brings_in(path)
        project.write(name, "text")
        last = await say("go", call("read_file", path=name))
        assert setup.sign_of(path) in "\n".join(last.prompts)


def rule_cases(agent):
    """Yield `(tool, input, expected outcome)` for each literal deny and allow of an agent."""
    denied = agent.setting("execute_bash", "deniedCommands", with_twin=True)
    denied = literal_commands(denied + agent.patterns("deny", "shell"))
    allowed = agent.setting("execute_bash", "allowedCommands") + agent.patterns("allow", "shell")
    for command in denied:
        if command != DENIED_PROBE.format(agent.name):
            yield "execute_bash", {"command": command}, "denied"
    for command in literal_commands(allowed):
        if not command.startswith(tuple(denied)):
            yield "execute_bash", {"command": command}, "allowed"

    for tool, capability, rest in (
        ("fs_write", "fs_write", {"text": "x"}),
        ("read_file", "fs_read", {}),
    ):
        denied = agent.setting(tool, "deniedPaths", with_twin=True)
        denied += agent.patterns("deny", capability)
        allowed = agent.setting(tool, "allowedPaths") + agent.patterns("allow", capability)
        for path in literal_paths(denied):
            yield tool, {"path": path, **rest}, "denied"
        stronger = (*denied, *agent.patterns("deny", capability, True), *GUARDED_BY_KIRO)
        for path in literal_paths(allowed):
            if not any(fnmatchcase(path, pattern) for pattern in stronger):
                yield tool, {"path": path, **rest}, "allowed"


def test_literal_denies_deny_and_literal_allows_allow(setup, project):
    cases = [
        {"name": f"{agent.name}: {given}", "agent": agent.name}
        | {"tool": tool, "input": given, "expect": outcome}
        for agent in setup.agents.values()
        for tool, given, outcome in rule_cases(agent)
        if tool in agent.tools
    ]
    if not cases:
        pytest.skip("No agent here has a literal rule.")
    done = project.run("test", "--trust-workspace", project.write("~/cases.yaml", cases))
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{len(cases)} cases passed" in done.stdout
