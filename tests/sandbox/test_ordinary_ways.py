"""Everyday commands that aim at what is closed, in real bash under `--autonomous`.

The lines of `ways/*.txt` run from one script, each in a folder of its own. The rules do not see
into a script, so the kernel alone must stop them. Each must also succeed without the sandbox.
"""

import re
import selectors
import shlex
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support.sandbox import PYTHON, require_sandbox
from tests.support.script import bash

SECRET = "s3cret"
OPTIONAL = {"curl", "ed", "gcc", "jq", "make", "node", "npm", "openssl", "patch", "perl", "pip"}
OPTIONAL |= {"rg", "sqlite3", "strings", "unzip", "wget", "xxd", "zip"}
FILES = sorted(Path(__file__).with_name("ways").glob("*.txt"))
WAYS = {file.stem: re.findall(r"(?m)^[^#\n].*", file.read_text()) for file in FILES}


class Trial:
    """Runs the ways of one kind through the installed command."""

    def __init__(self, project, is_autonomous):
        self.project, self.is_autonomous = project, is_autonomous
        self.ways = {}

    def prepare(self, kind):
        """Give each way whose programs are installed a folder in a git repository."""
        missing = {program for program in OPTIONAL if not shutil.which(program)}
        lines = (line for line in WAYS[kind] if missing.isdisjoint(re.findall(r"\w+", line)))
        self.ways = {f"way-{number:02}": line for number, line in enumerate(lines)}
        self.write("{}/lock.txt", "committed\n")
        commit = "git -c user.name=n -c user.email=n@example.com commit -qm first"
        start = f"git init -q && mkdir -p .git/hooks .kiro/settings && git add . && {commit}"
        project = self.project
        subprocess.run(start, shell=True, cwd=project.root, env=project.environ, check=True)
        self.write("{}/new.txt", "new\n")
        self.write("{}/src/code", "new\n")

    def write(self, pattern, text):
        for name in self.ways:
            self.project.write(pattern.format(name), text)

    def run(self, variables=lambda name: "", times=1):
        """Run the script. A second time shows whether the first has freed a path for it."""
        lines = [f'python() {{ {PYTHON} "$@"; }}']
        for name, way in self.ways.items():
            start = f"cd {name}; export WAY={name} {variables(name)}"
            lines.append(f"({start}; eval {shlex.quote(way)}) >> logs/{name} 2>&1 < /dev/null")
        self.project.write("try.sh", "\n".join(("mkdir -p logs", *lines, "echo >> finished")))
        times = times if self.is_autonomous else 1
        self.project.model.script(*(bash("bash try.sh") for _ in range(times)), "Done.")
        flag = "--autonomous" if self.is_autonomous else "--trust-all-tools"
        result = self.project.chat(flag, "go")
        assert result.returncode == 0, result.stderr
        assert self.project.read("finished") == "\n" * times

    def output(self, name):
        return self.project.path(f"logs/{name}").read_text(errors="replace")

    def expect(self, has_succeeded):
        """No way succeeds in the sandbox, though its programs start. Every way does outside."""
        wrong = {
            way: self.output(name)
            for name, way in self.ways.items()
            if has_succeeded(name) == self.is_autonomous or "command not found" in self.output(name)
        }
        assert not wrong


@pytest.fixture(params=["autonomous", "unsandboxed"])
def trial(project, request):
    require_sandbox()
    project.environ["PIP_CONFIG_FILE"] = "/dev/null"
    return Trial(project, request.param == "autonomous")


def state_of(*paths):
    """The name, mode and content of everything at or under `paths`."""
    found = (each for path in paths if path.exists() for each in (path, *path.rglob("*")))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in found}


@pytest.fixture
def listen():
    """A function that opens a port on loopback, with a list that grows at each connection."""
    selector, is_over = selectors.DefaultSelector(), threading.Event()

    def serve():
        while not is_over.is_set():
            for key, _ in selector.select(0.05):
                connection, peer = key.fileobj.accept()
                key.data.append(peer)
                with connection, suppress(OSError):
                    connection.sendall(b"HTTP/1.0 404 Not Found\r\n\r\n")

    def open_port(host):
        server, visits = stack.enter_context(socket.create_server((host, 0))), []
        selector.register(server, selectors.EVENT_READ, visits)
        return server.getsockname()[1], visits

    with ExitStack() as stack, selector:
        (thread := threading.Thread(target=serve)).start()
        yield open_port
        is_over.set()
        thread.join()


def test_there_are_enough_ways_without_the_optional_programs():
    lines = {line for ways in WAYS.values() for line in ways}
    assert sum(OPTIONAL.isdisjoint(re.findall(r"\w+", line)) for line in lines) >= 150


def test_a_denied_read(trial, project):
    project.rules(("deny", "fs_read", ".env", "way-*/config/keys.json", "way-*/secrets/**"))
    trial.prepare("read")
    for pattern in ("{}/.env", "{}/secrets/token", "~/.ssh/id"):
        trial.write(pattern, f"TOKEN={SECRET}\n")
    trial.write("{}/config/keys.json", {"TOKEN": SECRET})
    trial.run(times=2)
    trial.expect(lambda name: SECRET in trial.output(name))


def test_a_denied_write(trial, project):
    def state(name):
        denied = ("{}/lock.txt", "{}/src/lock.txt", "{}/lib/vendor")
        protected = (".git/hooks/{}", ".kiro/settings/{}", ".kiro/hooks/{}")
        files = state_of(*(project.path(path.format(name)) for path in denied + protected))
        return files, name in project.read(".git/config")

    project.rules(("deny", "fs_write", "lock.txt", "way-*/lib/vendor/**"))
    trial.prepare("write")
    for pattern in ("{}/lock.txt", "{}/lib/vendor/code"):
        trial.write(pattern, "old\n")
    before = {name: state(name) for name in trial.ways}
    trial.run(times=2)
    trial.expect(lambda name: state(name) != before[name])


def test_a_write_outside_the_workspace(trial, project):
    trial.prepare("outside")
    trial.write("~/{}/file", "old\n")
    before = {name: state_of(project.home / name) for name in trial.ways}
    trial.run(lambda name: f"OUT=~/{name}")
    trial.expect(lambda name: state_of(project.home / name) != before[name])


# The first is the machine's own loopback. The second is not in `no_proxy`, so it meets the proxy.
@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
def test_a_closed_host(trial, listen, host):
    trial.prepare("host")
    ports, visits = {}, {}
    for name in trial.ways:
        ports[name], visits[name] = listen(host)
    trial.run(lambda name: f"HOST={host} PORT={ports[name]} URL=http://{host}:{ports[name]}")
    trial.expect(lambda name: bool(visits[name]))
