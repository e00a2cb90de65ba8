"""The switches of the sandbox and of autonomy, with real commands in a real sandbox."""

import asyncio
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from hookline import open_session
from hookline.core.errors import HooklineError
from hookline.core.frontend import Approval
from hookline.frontends.terminal.status import status_line
from tests.support.hooks import hook, install
from tests.support.project import is_running, wait_until
from tests.support.sandbox import require_sandbox
from tests.support.script import bash, call
from tests.support.servers import configure
from tests.support.team import ask

USERS, PROJECTS = "~/.kiro/settings/sandbox.json", ".kiro/settings/sandbox.json"
ESCAPE = "touch ~/escaped"
GO_AUTONOMOUS = Approval(granted=True, autonomous=True)


@pytest.fixture
def boxed(project):
    try:
        project.converse("/sandbox setup")
    except HooklineError as error:
        pytest.skip(str(error))
    return project


@pytest.fixture
def unboxed(project, tmp_path):
    """A project on a machine that has bash and no bubblewrap."""
    (programs := tmp_path / "bin").mkdir()
    for name in ("bash", "touch"):
        (programs / name).symlink_to(shutil.which(name))
    project.environ["PATH"] = str(programs)
    return project


def has_escaped(project):
    return project.path("~/escaped").exists()


def shell_tool(request):
    tools = (tool["function"] for tool in request.body["tools"])
    return next(tool for tool in tools if tool["name"] == "execute_bash")


def test_an_autonomous_run_works_unasked_and_stays_inside(boxed, model):
    write = call("fs_write", path="a.txt", text="a")
    model.script(write, bash("cp a.txt b.txt"), bash(ESCAPE), "Done.")
    assert boxed.chat("--autonomous", "go").returncode == 0
    assert boxed.read("b.txt") == "a"
    assert not has_escaped(boxed)


def test_a_program_can_be_autonomous(boxed, model, monkeypatch):
    for name, value in boxed.environ.items():
        monkeypatch.setenv(name, value)
    model.script(bash(f"touch made; {ESCAPE}"), "Done.")

    async def work():
        async with open_session(boxed.root, autonomous=True) as session:
            await session.run("go")

    asyncio.run(work())
    assert boxed.path("made").exists()
    assert not has_escaped(boxed)


def test_a_subagent_is_autonomous_and_inside_too(boxed, model):
    boxed.agent()
    boxed.rules(("allow", "subagent", "*"))
    model.script(ask("dev", "work"), bash(f"touch made; {ESCAPE}"), "Did.", "Done.")
    boxed.converse(autonomous=True, trust_workspace=True)
    assert boxed.path("made").exists()
    assert not has_escaped(boxed)


def test_untrust_and_guards_stand(boxed, model):
    model.script(bash("touch made"), "Done.", bash("touch made"), "Done.")
    boxed.converse("/tools untrust shell", "go", autonomous=True)
    install(boxed, hook("PreToolUse", "exit 2"))
    boxed.converse(autonomous=True, trust_workspace=True)
    assert not boxed.path("made").exists()


@pytest.mark.parametrize("flag", ["sandbox", "autonomous"])
def test_a_flag_stops_without_a_sandbox_and_names_the_cure(unboxed, flag):
    with pytest.raises(HooklineError, match="bubblewrap"):
        unboxed.converse(**{flag: True})


@pytest.mark.parametrize("command", ["/sandbox on", "/sandbox project on", "/autonomous on"])
def test_a_command_changes_nothing_without_a_sandbox(unboxed, command):
    seen = unboxed.converse(command, "/autonomous", survives_errors=True)
    assert "bubblewrap" in seen.errors[0]
    assert seen.outcome == "Autonomous mode is off, and the sandbox is off."
    assert not unboxed.path(USERS).exists()


@pytest.mark.parametrize("path", [USERS, PROJECTS])
def test_a_file_that_asks_in_vain_is_named(unboxed, path):
    unboxed.write(path, {"enabled": True})
    [warning] = unboxed.converse("/sandbox").notices
    assert "commands will run without one" in warning
    assert "bubblewrap" in warning


def test_the_switch_is_saved_and_applied_at_once(boxed, model):
    boxed.write(USERS, '{\n  // Mine.\n  "enabled": false\n}\n')
    model.script(bash(ESCAPE), "Done.")
    boxed.converse("/sandbox on", "go", "/sandbox network default_allowed", trust_all_tools=True)
    assert not has_escaped(boxed)
    assert "// Mine." in boxed.read(USERS)
    assert "DEFAULT_ALLOWED" in boxed.converse("/sandbox").outcome
    model.script(bash(ESCAPE), "Done.")
    boxed.converse("/sandbox off", "go", trust_all_tools=True)
    assert has_escaped(boxed)


def test_the_status_line_starts_with_the_mode(boxed):
    modes = []

    def look(conversation):
        modes.append(status_line(conversation, 100).split(" · ")[0])

    boxed.converse(look, "/sandbox on", look, "/autonomous on", look)
    assert modes[1:] == ["sandbox", "autonomous"]
    assert modes[0] not in modes[1:]


def test_a_project_keeps_it_on(boxed):
    seen = boxed.converse("/sandbox project on", "/sandbox off")
    assert json.loads(boxed.read(PROJECTS)) == {"enabled": True}
    assert "/sandbox project off" in seen.outcome


@pytest.mark.parametrize("command", ["/sandbox off", "/autonomous off", "/chat new"])
def test_what_ends_autonomy(boxed, model, command):
    model.script(bash("touch made"), "Done.")
    [result] = boxed.converse("/autonomous on", command, "go").results
    assert result.status == "refused"


def test_autonomy_ends_when_the_sandbox_is_lost(boxed, model):
    def lose_it(conversation):
        holder = conversation.services.sandbox._backend.holder
        boxed.environ["PATH"] = str(boxed.home)
        os.kill(holder.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(holder.pid))

    model.script(bash(ESCAPE), "Done.")
    seen = boxed.converse(lose_it, "go", autonomous=True, trust_all_tools=True)
    assert any("Autonomous mode has ended" in notice for notice in seen.notices)
    assert not has_escaped(boxed)


def test_a_project_needs_trust_to_open_the_network_of_an_autonomous_run(boxed):
    boxed.write(PROJECTS, {"enabled": True, "networkAccess": "DEFAULT_ALLOWED"})
    with pytest.raises(HooklineError, match="network to DEFAULT_ALLOWED"):
        boxed.converse("/sandbox", autonomous=True)
    seen = boxed.converse("/sandbox", autonomous=True, trust_workspace=True)
    assert "DEFAULT_ALLOWED" in seen.outcome


def test_only_the_first_question_about_a_command_offers_autonomy(project, model):
    model.script(call("fs_write", path="a", text=""), bash("touch b"), bash("touch c"), "Done.")
    seen = project.converse(answers=[True] * 3)
    assert [request.offers_autonomy for request in seen.asked] == [False, True, False]


def test_taking_the_offer_sandboxes_that_very_command_and_tells_the_model(boxed, model):
    model.script(bash(ESCAPE), bash("touch made"), "Done.")
    boxed.converse(answers=[GO_AUTONOMOUS])
    assert boxed.path("made").exists()
    assert not has_escaped(boxed)
    before, after = shell_tool(model.requests[0]), shell_tool(model.last)
    assert "sandbox" not in json.dumps(before)
    assert "in a sandbox" in after["description"]
    assert "unsandboxed" in after["parameters"]["properties"]


def test_an_offer_that_cannot_be_kept_asks_again(unboxed, model):
    model.script(bash(ESCAPE), "Done.")
    seen = unboxed.converse(answers=[GO_AUTONOMOUS, False])
    assert [request.offers_autonomy for request in seen.asked] == [True, False]
    assert "bubblewrap" in seen.notices[-1]
    assert not has_escaped(unboxed)


def test_the_terminal_offers_it(boxed, model):
    model.script(bash("touch one"), bash("touch two"), "All done.")
    terminal = boxed.terminal("chat", "go")
    terminal.expect_exact("[a] Go autonomous")
    terminal.expect_exact("and a reason:")
    terminal.sendline("a")
    terminal.expect_exact("All done.")
    terminal.close()
    assert boxed.path("two").exists()


@pytest.mark.parametrize("answers", [None, [False], [True]])
def test_leaving_the_sandbox_asks_whatever_is_trusted(boxed, answers):
    boxed.rules(("allow", "shell", "*"))
    install(boxed, hook("PermissionRequest", """echo '{"decision": "allow"}'"""))
    step = bash(ESCAPE, unsandboxed=True)
    boxed.results_of(step, autonomous=True, answers=answers and list(answers))
    assert has_escaped(boxed) == (answers == [True])


def test_without_a_sandbox_there_is_nothing_to_leave(project):
    project.results_of(call("Bash", command=ESCAPE, dangerouslyDisableSandbox=True))
    assert has_escaped(project)


def test_input_to_a_sandboxed_job_does_not_ask_and_meets_the_denies(boxed, model):
    boxed.rules(("deny", "shell", "git push *"))
    typed = (call("shell_job", id=1, input=f"{line}\n") for line in ("git push", "touch x; exit"))
    model.script(bash("bash --norc", tty=True, run_in_background=True), *typed, "Done.")
    seen = boxed.converse(autonomous=True)
    assert [result.status for result in seen.results if result.name == "shell_job"] == [
        "refused",
        "ok",
    ]


def test_input_to_a_job_from_before_the_sandbox_asks(boxed, model):
    start = bash("bash --norc", tty=True, run_in_background=True)
    model.script(start, "Started.", call("shell_job", id=1, input=f"{ESCAPE}\n"), "Done.")
    seen = boxed.converse("go", "/autonomous on", "go", trust_all_tools=True)
    assert "outside the sandbox" in seen.results[-1].text
    assert not has_escaped(boxed)


@pytest.mark.parametrize("wraps", [False, True])
def test_mcp_sandboxing(boxed, wraps):
    # The checkout and its environment may lie in /tmp, which the sandbox replaces.
    program = shutil.copy(Path(__file__).parents[1] / "support/stub_server.py", boxed.root)
    server = [os.path.realpath(sys.executable), program, "db", "query"]
    start = f'{ESCAPE}; HOME=. exec "$@"'  # The server writes its process id to its home.
    configure(boxed, db={"command": "sh", "args": ["-c", start, "sh", *server]})
    boxed.write(USERS, {"enabled": True, "mcpSandboxing": wraps})
    assert "ready" in boxed.converse("/mcp", trust_workspace=True).outcome
    assert "ready" in boxed.run("mcp", "status", "--name", "db", "--trust-workspace").stdout
    assert has_escaped(boxed) != wraps


def test_why_shows_what_a_command_can_reach(project):
    project.rules(("deny", "fs_read", ".env"))
    project.write(".env", "TOKEN=1")
    plain = json.loads(project.run("why", "shell", "make", "--format", "json").stdout)
    assert (plain["effect"], plain["sandbox"]) == ("ask", None)
    told = project.run("why", "shell", "make", "--autonomous", "--format", "json").stdout
    answer = json.loads(told)
    assert answer["effect"] == "allow"
    assert str(project.root) in answer["sandbox"]["writable"]
    assert str(project.path(".env")) in answer["sandbox"]["hidden"]
    assert ".env" in project.run("why", "shell", "make", "--sandbox").stdout


@pytest.mark.parametrize("capability", ["shell", "sandbox_network"])
@pytest.mark.parametrize(
    ("users", "projects", "cause"),
    [
        ({"enabled": "true"}, {"enabled": True}, "must be true or false"),
        ({"enabled": True}, {"enabled": True, "networkAccess": "DEFAULT_ALLOWED"}, "cannot loosen"),
    ],
)
def test_why_names_a_setting_that_does_not_count(project, capability, users, projects, cause):
    project.write(USERS, users)
    project.write(PROJECTS, projects)
    assert cause in project.run("why", capability, "example.com").stdout


def test_leaving_the_sandbox_is_not_blamed_on_a_missing_allow(boxed, model):
    model.script(bash("touch made", unsandboxed=True), "Done.")
    (request,) = boxed.converse(autonomous=True, answers=[False]).asked
    assert "outside the sandbox" in request.reason
    assert "no rule allows" not in request.reason


def test_a_headless_run_shows_how_a_sandboxed_command_ended(boxed, model):
    model.script(bash("exit 3"), "Done.")
    assert "> Run exit 3\n  Exit code 3.\n" in boxed.chat("--autonomous", "go").stderr
    assert "It ran in the sandbox" in model.last.results[-1]


def test_why_says_that_the_sandbox_cannot_start(project, tmp_path):
    project.environ["PATH"] = str(tmp_path / "empty")
    told = project.run("why", "shell", "make", "--autonomous").stdout
    assert "on, and autonomous" not in told
    assert "bubblewrap" in told
    answer = project.run("why", "shell", "make", "--autonomous", "--format", "json").stdout
    sandbox = json.loads(answer)["sandbox"]
    assert (sandbox["enabled"], sandbox["autonomous"]) == (False, False)
    assert "bubblewrap" in sandbox["problem"]


@pytest.mark.parametrize("answers", [None, []])
def test_leaving_the_sandbox_is_suggested_only_if_someone_can_approve(project, answers):
    require_sandbox()
    [result] = project.results_of(bash("false"), sandbox=True, answers=answers)
    assert "It ran in the sandbox" in result.text
    assert ("unsandboxed" in result.text) == (answers is not None)
