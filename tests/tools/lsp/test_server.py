"""The life of a language server's process."""

import asyncio
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from hookline.kiro.settings.lsp_defaults import DEFAULT_SERVERS
from hookline.tools.lsp import pool, process
from hookline.tools.lsp import server as server_module
from hookline.tools.lsp.protocol import ServerError
from tests.support.language_servers import TY, error_rows, quirky, with_servers
from tests.support.project import KEY, is_running, until, wait_until
from tests.support.sandbox import require_sandbox
from tests.support.script import bash, call

WRONG = 'size: int = "large"\n'


def counted_ty(project, **fields):
    """Real ty, which adds its process id to the workspace's `pids` at each start."""
    script = 'echo $$ >> "$0"; exec "$1" server'
    args = ("-c", script, str(project.path("pids")), TY.command)
    return replace(TY, command="sh", args=args, **fields)


def pids(project):
    return list(map(int, project.read("pids").split())) if project.path("pids").exists() else []


def alive(project):
    return list(filter(is_running, pids(project)))


def configure(project, server):
    entry = {key: getattr(server, key) for key in ("command", "args", "file_extensions")}
    project.write("~/.kiro/settings/lsp.json", {"languages": {server.language: entry}})


def diagnose(name):
    return call("code", operation="get_diagnostics", file_path=name)


def test_simultaneous_first_uses_start_one_process_which_ends_with_the_conversation(project):
    paths = [project.write(f"m{number}.py", WRONG) for number in range(11)]

    async def scenario(servers):
        assert servers.for_file(paths[0]).state == "stopped"
        assert servers.for_file(project.path("notes.md")) is None
        assert await asyncio.gather(*(error_rows(servers, path) for path in paths)) == [[1]] * 11
        assert len(alive(project)) == 1

    with_servers(project, [counted_ty(project)], scenario)
    assert (len(pids(project)), alive(project)) == (1, [])


def test_a_subagent_and_the_next_agent_use_the_same_process(project, model):
    configure(project, counted_ty(project))
    project.write("a.py", WRONG)
    project.agent("other")
    project.agent()
    delegate = call("invoke_sub_agent", name="other", prompt="Look at a.py.")
    model.script(diagnose("a.py"), delegate, diagnose("a.py"), "Seen.", "Done.")
    model.script(diagnose("a.py"), "Done.")
    project.converse("go", "/agent swap other", "go", trust_all_tools=True, trust_workspace=True)
    assert sum("invalid-assignment" in "".join(r.results[-1:]) for r in model.requests) == 3
    assert len(pids(project)) == 1


@pytest.mark.parametrize(("is_shared", "count"), [(False, 2), (True, 1)])
def test_each_project_has_a_server_unless_one_can_take_several(project, is_shared, count):
    paths = []
    for name in ("api", "web"):
        project.write(f"{name}/pyproject.toml")
        project.write(f"{name}/{name}_settings.py", "size = 1\n")
        paths.append(project.write(f"{name}/deep/main.py", f"import {name}_settings\n{WRONG}"))

    async def scenario(servers):
        assert [await error_rows(servers, path) for path in paths] == [[2], [2]]

    with_servers(project, [counted_ty(project, multi_workspace=is_shared)], scenario)
    assert len(pids(project)) == count


def test_only_so_many_run_at_once_and_the_latest_stay(project, monkeypatch):
    monkeypatch.setattr(pool, "MOST_RUNNING", 2)
    paths = [project.write(f"p{number}/a.py", WRONG) for number in range(11)]
    for path in paths:
        path.with_name("pyproject.toml").touch()

    async def scenario(servers):
        for server in [servers.for_file(path) for path in paths]:
            server.start()
        await until(lambda: all(servers.for_file(path).is_ready for path in paths[-2:]))
        assert len(pids(project)) == 2
        servers.for_file(paths[-1]).start()  # Either of the two may have been ready last.
        assert await error_rows(servers, paths[0]) == [1]
        await until(lambda: len(alive(project)) == 2)
        assert servers.for_file(paths[-1]).is_ready

    with_servers(project, [counted_ty(project)], scenario)


def test_an_idle_server_stops_and_starts_again_when_it_is_needed(project, monkeypatch):
    monkeypatch.setattr(server_module, "IDLE_SECONDS", 0.05)
    path = project.write("a.py", WRONG)

    async def scenario(servers):
        for _ in range(4):  # More stops than the crashes that are allowed.
            assert await error_rows(servers, path) == [1]
            await until(lambda: not alive(project))

    assert with_servers(project, [counted_ty(project)], scenario).notices == []


def test_a_crashed_server_is_restarted_twice_and_then_only_on_request(project):
    path = project.write("a.py", WRONG)

    async def scenario(servers):
        server = servers.for_file(path)
        for _ in range(3):
            assert await error_rows(servers, path) == [1]
            os.kill(pids(project)[-1], signal.SIGKILL)
            await until(lambda: server.state == "failed")
        with pytest.raises(ServerError, match=r"signal 9.*/code init -f"):
            await error_rows(servers, path)
        assert len(pids(project)) == 3
        await servers.pool.close()
        assert await error_rows(servers, path) == [1]

    with_servers(project, [counted_ty(project)], scenario)


def test_a_crash_is_explained_at_once_without_keys_or_escapes(project):
    path = project.write("a.txt", "BAD")

    async def scenario(servers):
        with pytest.raises(ServerError, match=r"exited with code 1.*panic") as raised:
            await servers.for_file(path).request("test/crash", path, {"words": KEY})
        assert await error_rows(servers, path) == [1]
        logged = [entry.message for entry in servers.pool.log.latest("TRACE", 1000)]
        for text in (str(raised.value), *logged):
            assert KEY not in text
            assert "\x1b" not in text

    [notice] = with_servers(project, [quirky()], scenario).notices
    assert "panic: [key hidden]" in notice


def test_a_server_that_cannot_start_is_tried_three_times(project):
    path = project.write("a.txt")

    async def scenario(servers):
        for _ in range(5):
            with pytest.raises(ServerError, match=r"could not start.*no toolchain was found"):
                await error_rows(servers, path)

    with_servers(project, [quirky("broken")], scenario)
    assert len(pids(project)) == 3


def test_a_question_that_gives_up_on_a_slow_start_leaves_it_running(project):
    path = project.write("a.txt", "BAD")

    async def scenario(servers):
        with pytest.raises(ServerError, match="still starting"):
            await error_rows(servers, path, seconds=0.05)
        waiting = asyncio.create_task(error_rows(servers, path))
        project.write("go")
        assert await waiting == [1]

    with_servers(project, [quirky("slow")], scenario)
    assert len(pids(project)) == 1


def test_a_start_that_never_ends_is_a_failure(project, monkeypatch):
    monkeypatch.setattr(process, "STARTUP_SECONDS", 0.05)
    path = project.write("a.txt")

    async def scenario(servers):
        with pytest.raises(ServerError, match="could not start: It gave no answer"):
            await error_rows(servers, path)
        assert alive(project) == []

    with_servers(project, [quirky("slow")], scenario)


def test_a_server_that_hangs_or_floods_is_replaced(project):
    path = project.write("a.txt", "BAD")

    async def scenario(servers):
        server = servers.for_file(path)
        assert await error_rows(servers, path, seconds=60) == [1]
        for _ in range(2):
            assert server.is_ready
            with pytest.raises(ServerError, match="gave no answer in 1 s"):
                await server.request("test/hang", path, {})
        assert await error_rows(servers, path, seconds=60) == [1]
        with pytest.raises(ServerError, match="a message of over 128 MiB"):
            await server.request("test/flood", path, {})
        assert await error_rows(servers, path, seconds=60) == [1]
        assert (len(pids(project)), len(alive(project))) == (3, 1)

    with_servers(project, [quirky("pull", request_timeout_secs=1)], scenario)


@pytest.mark.parametrize("quirks", [["stubborn"], ["stubborn", "slow"]])
def test_a_server_that_will_not_exit_is_killed_with_its_child(project, quirks):
    async def scenario(servers):
        server = servers.for_file(project.path("a.txt"))
        server.start()
        await until(lambda: len(alive(project)) == 2 and ("slow" in quirks or server.is_ready))

    with_servers(project, [quirky(*quirks)], scenario)
    assert alive(project) == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_no_server_outlives_a_killed_hookline(project, model, number):
    configure(project, quirky("stubborn", "slow"))
    project.write("a.txt")
    model.script(diagnose("a.txt"))
    with project.start("chat", "--no-interactive", "--trust-workspace", "go") as hookline:
        hookline.stdin.close()
        wait_until(lambda: len(alive(project)) == 2)
        hookline.send_signal(number)
    wait_until(lambda: not alive(project))


def test_a_missing_program_gets_one_line_and_is_used_once_it_is_installed(project):
    project.environ["PATH"] = str(project.path("~/bin"))
    paths = [project.write(f"{name}/a.py", WRONG) for name in ("api", "web")]
    project.write("api/pyproject.toml")

    async def scenario(servers):
        for path in paths * 4:
            with pytest.raises(ServerError, match="pip install ty"):
                await error_rows(servers, path)
        project.path("~/bin").mkdir()
        project.path("~/bin/ty").symlink_to(TY.command)
        assert await error_rows(servers, paths[0]) == [1]

    seen = with_servers(project, [replace(TY, command="ty")], scenario)
    assert seen.notices == ["ty is not installed. Install it with `pip install ty`."]


@pytest.mark.parametrize("has_wrapper", [True, False])
def test_the_typescript_compiler_takes_over_from_a_server_that_refuses(project, has_wrapper):
    project.environ["PATH"] = str(project.path("~/bin"))
    start = f'#!/bin/sh\nexec "{sys.executable}" "{quirky().args[1]}"'
    project.write("~/bin/tsc", f'{start} pull "$@"').chmod(0o755)
    if has_wrapper:
        project.write("~/bin/typescript-language-server", f"{start} broken").chmod(0o755)
    path = project.write("a.ts", "BAD")

    async def scenario(servers):
        assert await error_rows(servers, path) == [1]
        assert any("tsc --lsp --stdio" in e.message for e in servers.pool.log.latest("INFO", 9))

    assert with_servers(project, DEFAULT_SERVERS, scenario).notices == []


def test_a_server_gets_no_model_key(project):
    path = project.write("a.txt")
    project.environ |= {"COPY": f"Bearer {KEY}", "GOFLAGS": "-mod=mod"}

    async def scenario(servers):
        environ = (await servers.for_file(path).request("test/report", path, {}))["environ"]
        assert environ["GOFLAGS"] == "-mod=mod"
        assert KEY not in str(environ)

    with_servers(project, [quirky()], scenario)


def sandboxed_ty(project, first):
    """Real ty from inside the workspace, where the sandbox sees it, after the command `first`."""
    require_sandbox()
    shutil.copy(TY.command, project.path("ty"))
    configure(project, replace(TY, command="sh", args=("-c", f"{first}; exec ./ty server")))
    project.write("a.py", WRONG)


def test_turning_the_sandbox_on_moves_the_server_into_it(project, model):
    sandboxed_ty(project, "cat secret >> copies; echo started >> copies")
    project.write("secret", "4711\n")
    project.rules(("deny", "fs_read", "secret"))
    model.script(diagnose("a.py"), "Done.", diagnose("a.py"), "Done.")
    results = project.converse("go", "/sandbox on", "go", trust_workspace=True).results
    assert ["invalid-assignment" in result.text for result in results] == [True, True]
    assert project.read("copies").split() == ["4711", "started", "started"]


def test_a_sandboxed_server_does_not_outlive_a_killed_hookline(project, model):
    sandboxed_ty(project, "cp /bin/sleep nap; (./nap 600 </dev/null >/dev/null &)")
    model.script(diagnose("a.py"), bash("touch ready; sleep 5"))

    def survivors():
        programs = {os.path.realpath(link) for link in Path("/proc").glob("[0-9]*/exe")}
        return {Path(each).name for each in programs if each.startswith(f"{project.root}/")}

    with project.start(
        "chat", "--no-interactive", "--trust-workspace", "--sandbox", "-a", "go"
    ) as hookline:
        hookline.stdin.close()
        wait_until(project.path("ready").exists)
        assert survivors() == {"ty", "nap"}
        hookline.kill()
    wait_until(lambda: not survivors())
