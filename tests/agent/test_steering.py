import asyncio

import pytest

import hookline
from hookline.core.events import ToolStarted
from tests.support.script import bash, call

BATCH = [bash("until [ -e sent ]; do sleep 0.01; done"), bash("touch b"), bash("touch c")]


@pytest.fixture
def steered(project, monkeypatch):
    """Runs a turn, and sends a message once the given number of calls have started."""
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)

    async def run(calls):
        started = 0
        async with hookline.open_session(project.root, approve=lambda _: True) as session:
            async for event in session.stream("go"):
                started += isinstance(event, ToolStarted)
                if started == calls and not project.path("sent").exists():
                    session.steer("Wait.")
                    project.write("sent")
            with pytest.raises(hookline.HooklineError, match="No turn"):
                session.steer("Too late.")
        return event

    return lambda calls: asyncio.run(run(calls))


def test_a_message_stops_the_calls_that_have_not_started(project, model, steered):
    model.script(BATCH, "Fine.")
    assert steered(1).answer == "Fine."
    assert ["sent a message" in result for result in model.last.results] == [False, True, True]
    assert model.last.prompts[-1] == "Wait."
    assert not project.path("b").exists()


def test_a_subagent_reads_it_once_and_so_does_its_parent(project, model, steered):
    project.write("~/.kiro/agents/aide.json", {"name": "aide", "tools": ["*"], "prompt": "Aid."})
    delegate = call("invoke_sub_agent", name="aide", prompt="work")
    model.script([delegate, bash("touch d")], BATCH, bash("touch e"), "Aided.", "Fine.")
    assert steered(2).answer == "Fine."
    *_, subagent, parent = model.requests
    assert (subagent.prompts, parent.prompts) == (["work", "Wait."], ["go", "Wait."])
    assert [name for name in "bcde" if project.path(name).exists()] == ["e"]
    assert subagent.system.startswith("Aid.")
    assert "does not carry over" in subagent.system
