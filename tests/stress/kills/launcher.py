"""Runs the `hookline` command in forks of one warm process, and kills each at a chosen moment.

A fork saves the imports, which would be most of a kill's cost. A moment is counted in effects, such
as a rename or the start of a process, so that kills spread over a run however busy the machine is.
"""

import ctypes
import gc
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hookline.__main__ import main

EFFECTS = {
    *("os.rename", "os.remove", "os.rmdir", "os.chmod", "os.link", "os.symlink"),
    *("fcntl.flock", "subprocess.Popen", "http.client.send"),
}
"""Python's audit events that count as effects. So does opening a file to write."""
PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_RUN = 120
SECONDS_TO_END = 30


class Moment(NamedTuple):
    """A kill comes after `effects`, and then after some `seconds` or else some function `calls`."""

    effects: int
    seconds: float = 0
    calls: int = 0


class Ending(NamedTuple):
    code: int
    output: str
    effects: int | None
    """How many effects the run had, if it came to its end."""
    survivors: list[str]
    """The command lines of the processes that did not end with the run."""


class Launcher:
    """The warm process, as the test sees it."""

    def __enter__(self):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self._process = subprocess.Popen([sys.executable, "-P", __file__], text=True, **pipes)
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def run(self, project, arguments, moment=None):
        output = project.root.with_name("output")
        order = str(project.root), project.environ, arguments, str(output), moment
        print(json.dumps(order), file=self._process.stdin, flush=True)
        code, effects, survivors = json.loads(self._process.stdout.readline())
        return Ending(code, output.read_text(), effects, survivors)


def serve():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans become our children.
    for line in sys.stdin.buffer:  # A fork cannot set up `sys.stdin` once that has been read.
        *command, moment = json.loads(line)
        moment = moment and Moment(*moment)
        reader, writer = os.pipe()
        gc.freeze()
        if not (pid := os.fork()):
            become_hookline(*command, moment, writer)
        os.close(writer)
        with open(reader) as pipe:
            report = json.loads(pipe.readline() or "{}")
            if report.get("is_due"):
                time.sleep(moment.seconds)
                os.kill(pid, signal.SIGKILL)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        for name in report.get("modules", ()):
            import_module(name)
        print(json.dumps([code, report.get("effects"), survivors()]), flush=True)


def become_hookline(folder, environ, arguments, output, moment, pipe):
    os.setsid()
    os.umask(0o022)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    signal.alarm(SECONDS_TO_RUN)
    sys.argv = ["hookline", *arguments]
    effects, calls, loaded = count(), count(), set(sys.modules)

    def report(**facts):
        os.write(pipe, json.dumps(facts).encode() + b"\n")

    def on_call(*_):
        if next(calls) >= moment.calls:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_event(name, details):
        is_effect = name in EFFECTS or (name == "open" and details[2] & os.O_ACCMODE)
        if is_effect and next(effects) == (moment and moment.effects):
            if moment.seconds:
                report(is_due=True)
            else:
                sys.setprofile(on_call)

    sys.addaudithook(on_event)
    try:
        main()
    except SystemExit as ending:
        sys.setprofile(None)
        sys.stdout.flush()
        report(effects=next(effects), modules=[name for name in sys.modules if name not in loaded])
        os._exit(ending.code)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)


def survivors():
    """Wait for all that the run started. Name and end what does not stop by itself."""
    deadline, found = time.monotonic() + SECONDS_TO_END, []
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            if time.monotonic() > deadline:
                for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
                    found.append(Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " "))
                    os.kill(int(pid), signal.SIGKILL)
                    os.waitpid(int(pid), 0)
            time.sleep(0.002)
    return found


if __name__ == "__main__":
    serve()
