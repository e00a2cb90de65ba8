"""Real commands in the real sandbox, in autonomous mode, against servers on loopback."""

import asyncio
import os
import shutil
import socket
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.editor import editing
from tests.support.emulator import DOWN, ENTER, Emulator
from tests.support.packages import publish_crate, publish_to_npm, publish_wheel
from tests.support.project import PATIENCE, wait_until
from tests.support.sandbox import PYTHON, require_sandbox
from tests.support.script import bash, call

NET = "sandbox_network"
OTHER = "127.0.0.2"
"""An address that is not in `no_proxy`, and so stands for another machine."""


@pytest.fixture(autouse=True)
def sandboxed(project):
    require_sandbox()
    need("curl")
    use_mode(project, "DEFAULT_BLOCKED")


def need(program):
    if not (found := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    return Path(found)


def use_mode(project, mode):
    project.write("~/.kiro/settings/sandbox.json", {"enabled": True, "networkAccess": mode})


def run(project, *steps, answers=None):
    project.model.script(*(bash(s) if isinstance(s, str) else s for s in steps), "Done.")
    return project.converse(autonomous=True, answers=answers)


def output_of(project, command):
    """Run a command that must succeed with no question, although there is someone to ask."""
    seen = run(project, bash(command, timeout=PATIENCE), answers=[])
    [result] = seen.results
    assert result.status == "ok", result.text
    assert not seen.asked
    return result.text


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def page_at(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    with suppress(OSError):
        connection.request("GET", "/page")
        with connection.getresponse() as response:
            return response.read()
    return None


def test_a_closed_host_is_refused_and_named_to_the_model(project, site):
    server = site(OTHER)
    fetch = f"import urllib.request as r; r.urlopen('{server.url}')"
    commands = [
        f"curl -s {server.url} > /dev/null",
        f"curl -s https://{server.address}",
        f'{PYTHON} -c "{fetch}" 2>&-',
        f"git ls-remote https://{server.address}/x.git 2>&-",
    ]
    *closed, direct = run(project, *commands, f"curl --noproxy '*' {server.url}").results
    for result in closed:
        assert f"The sandbox closed the connection to {server.address}" in result.text
    assert direct.status != "ok"
    assert "closed the connection" not in direct.text
    assert "only allowed hosts are reached" in direct.text
    assert not server.requests


def test_a_headless_run_names_a_closed_host_to_the_user_once(project, model, site):
    fetch = bash(f"curl -s {site(OTHER).url}")
    model.script(fetch, fetch, "Done.")
    assert project.chat("--autonomous", "go").stderr.count(f"{OTHER}, with nobody to ask") == 1


def test_the_panel_lists_the_host_rules_in_order(project):
    project.rules(("allow", NET, "api.example.com"), ("deny", NET, "*.example.com"))
    assert "allow api.example.com; deny *.example.com" in project.chat("/sandbox").stdout


def test_a_jobs_closed_host_is_named_when_the_job_is_checked(project, site):
    server = site(OTHER)
    job = bash(
        f"until [ -e go ]; do sleep 0.02; done; curl -fs {server.url}", run_in_background=True
    )
    results = run(project, job, "touch go", call("shell_job", id=1, wait=PATIENCE / 2)).results
    assert [f"to {server.address}" in result.text for result in results] == [False, False, True]


@pytest.mark.parametrize("host", [OTHER, "127.0.0.1", "localhost"])
def test_a_rule_opens_a_host_even_on_the_machines_loopback(project, site, host):
    server = site(OTHER if host == OTHER else "127.0.0.1")
    project.rules(("allow", NET, host))
    assert output_of(project, f"curl -fs http://{host}:{server.port}") == "hello"


def test_a_new_host_asks_once(project, site):
    fetch = f"curl -fs {site(OTHER).url}"
    seen = run(project, fetch, f"{fetch} -p", answers=[0])
    assert [result.text for result in seen.results] == ["hello", "hello"]
    assert len(seen.asked) == 1


def test_the_terminal_asks(project, model, site):
    model.script(bash(f"curl -fs {site(OTHER).url} > page"), "Fetched.")
    terminal = project.terminal("chat", "--autonomous", "go")
    terminal.expect_exact(f"Let sandboxed commands reach {OTHER}?")
    terminal.expect_exact("Your choice")
    terminal.sendline("1")
    terminal.expect_exact("Fetched.")
    terminal.close()
    assert project.read("page") == "hello"


@pytest.mark.parametrize("answer", ["always", "no"])
def test_a_terminal_that_draws_asks_once(project, model, site, answer):
    server = site(OTHER)
    fetch = bash(f"curl -fs {server.url}")
    model.script(fetch, fetch, "Finished.")
    screen = Emulator(project, "chat", "--autonomous", "go")
    try:
        screen.wait_for(f"Let sandboxed commands reach {OTHER}.*everywhere.*No")
        screen.send(DOWN * (1 if answer == "always" else 3), ENTER)
        screen.wait_for("Finished")
    finally:
        screen.child.close(force=True)
    assert len(server.requests) == (2 if answer == "always" else 0)
    assert project.judge(NET)(OTHER) == ("allow" if answer == "always" else "ask")


def test_a_registrys_private_download_host_asks(project, site):
    index, files = site(), site(OTHER)
    index.pages["/simple/pip/"] = f'<a href="{files.url}/pip.whl">'
    project.write("~/.config/pip/pip.conf", f"[global]\nindex-url = {index.url}/simple")
    use_mode(project, "COMMON_DEPENDENCIES")
    fetch = f"curl -fs {index.url} {files.url}"
    assert "a private address needs" in run(project, fetch).results[0].text
    assert run(project, fetch, answers=[0]).results[0].text == "hellohello"


def test_an_editor_asks(project, model, site):
    model.script(bash(f"curl -fs {site(OTHER).url} > page"), "Fetched.")

    async def talk():
        async with editing(project, "--autonomous", answers=["Yes, for this"]) as editor:
            await editor.say(await editor.new(project), "go")

    asyncio.run(talk())
    assert project.read("page") == "hello"


def test_a_job_asks_nothing_between_turns(project, model, site):
    command = f"until [ -e go ]; do sleep 0.02; done; curl -s {site(OTHER).url} > a; mv a page"
    model.script(bash(command, run_in_background=True), "Started.")

    async def talk():
        async with editing(project, "--autonomous") as editor:
            await editor.say(await editor.new(project), "go")
            project.write("go")
            await asyncio.to_thread(wait_until, project.path("page").exists)
            assert not editor.requests

    asyncio.run(talk())
    assert "The sandbox closed" in project.read("page")


def test_an_open_network_is_the_machines_own_until_a_rule_closes_a_host(project, site):
    near, far = site(), site(OTHER)
    use_mode(project, "DEFAULT_ALLOWED")
    assert output_of(project, f"curl -fs --noproxy '*' {far.url}") == "hello"
    project.rules(("deny", NET, OTHER))
    commands = (f"curl -fs {near.url}", f"curl -fs {far.url}", f"curl -fs --noproxy '*' {far.url}")
    assert [result.status == "ok" for result in run(project, *commands).results] == [
        True,
        False,
        False,
    ]
    assert len(far.requests) == 1


@pytest.mark.parametrize("rules", [(), [("allow", NET, "localhost")]])
def test_a_dev_server_is_reached_by_a_later_command_and_by_a_browser(project, model, rules):
    port, pages = free_port(), []
    project.rules(*rules)
    project.write("page", "hello")
    model.script(
        bash(f"{PYTHON} -m http.server -b 127.0.0.1 {port}", run_in_background=True),
        bash(f"until curl -fs localhost:{port}/page; do sleep 0.05; done"),
        "It is up.",
    )

    async def talk():
        async with editing(project, "--autonomous") as editor:
            await editor.say(await editor.new(project), "go")
            await asyncio.to_thread(wait_until, lambda: page_at(port))
            pages.append(await asyncio.to_thread(page_at, port))

    asyncio.run(talk())
    assert "hello" in str(model.last)
    assert pages == [b"hello"]
    assert page_at(port) is None


def test_a_venv_with_pip_and_pytest(project, site):
    index, files = site(), site()
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        publish_wheel(index, files, name)
    index.pages["/simple/pip/"] = f'<a href="{files.url}/pip.whl">'
    project.environ["PIP_CONFIG_FILE"] = os.devnull
    project.environ["PIP_INDEX_URL"] = f"{index.url}/simple"
    project.write("test_it.py", "def test_it(tmp_path): assert tmp_path.is_dir()")
    use_mode(project, "COMMON_DEPENDENCIES")
    install = "v/bin/pip install -q --no-compile --disable-pip-version-check pytest"
    assert "1 passed" in output_of(project, f"{PYTHON} -m venv v && {install} && v/bin/pytest -q")


def test_npm_installs_from_the_users_registry_and_not_the_workspaces(project, site):
    need("npm")
    index, other = site(), site(OTHER)
    publish_to_npm(index, "answer", "module.exports = 6 * 7")
    project.write("~/.npmrc", f"registry={index.url}/\naudit=false\nupdate-notifier=false")
    project.write(".npmrc", f"@theirs:registry={other.url}/")
    project.write("package.json", {"scripts": {"test": "node -p 'require(`answer`)'"}})
    use_mode(project, "COMMON_DEPENDENCIES")
    ours, theirs = run(project, "npm install answer && npm -s test", "npm i @theirs/x").results
    assert ours.text.split()[-1] == "42"
    assert f"closed the connection to {other.address}" in theirs.text
    assert not other.requests


@pytest.mark.parametrize("file", ["config.toml", "config"])
def test_cargo_builds_with_a_crate_from_the_users_mirror(project, site, file):
    need("cc")
    project.environ["RUSTUP_HOME"] = str(need("cargo").parents[2] / ".rustup")
    index, files = site(), site()
    publish_crate(index, files, "answer", "pub const IT: u8 = 6 * 7;")
    mirror = f'[source.mirror]\nregistry = "sparse+{index.url}/"'
    project.write(f"~/.cargo/{file}", f'[source.crates-io]\nreplace-with = "mirror"\n{mirror}')
    package = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"'
    project.write("Cargo.toml", f'{package}\n[dependencies]\nanswer = "1"')
    project.write("src/main.rs", 'fn main() { print!("{}", answer::IT) }')
    use_mode(project, "COMMON_DEPENDENCIES")
    assert output_of(project, "cargo run -q").split()[-1] == "42"
