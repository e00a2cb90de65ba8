"""Runs many lines in real bash at little cost, and tells which files each one changed."""

import os
import select
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.project import PATIENCE

LONG_AGO = 10**18
"""A modification time, in nanoseconds, that no write can give a file."""

LIMITS = "ulimit -t 1; set -T; steps=0; trap '((++steps < 500)) || exit' DEBUG"
"""Mutation makes some loops endless. They end after 500 commands, or a second of CPU."""


class Bash:
    """One bash that forks a subshell for each line, which is far cheaper than starting anew.

    Every process of a line inherits descriptor 9, a named pipe. So the pipe carries what they
    report, and it ends only when the last of them has, even one in the background.
    """

    def __init__(self, cwd, environ, pipe, output, *, most_bytes, setup=""):
        """Lines print to `output`. One that reports over `most_bytes` is taken to be endless."""
        self._cwd, self._environ, self._pipe = cwd, environ, pipe
        self._redirections = f"9>{shlex.quote(str(pipe))} </dev/null >{output} 2>&1"
        self._most_bytes, self._setup = most_bytes, setup
        self.stopped = []
        self._start()

    def _start(self):
        os.mkfifo(self._pipe)
        self._process = subprocess.Popen(
            [shutil.which("bash")],
            cwd=self._cwd,
            env=self._environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self._process.stdin.write(self._setup.encode())

    def close(self):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._pipe.unlink()

    def run(self, line):
        """Return what the line wrote to descriptor 9."""
        script = f"({LIMITS}; eval -- {shlex.quote(line)}) {self._redirections}\n"
        self._process.stdin.write(script.encode())
        report = b""
        with open(self._pipe, "rb", buffering=0) as pipe:
            while len(report) <= self._most_bytes and select.select([pipe], [], [], PATIENCE)[0]:
                if not (more := pipe.read(65536)):
                    return report.decode(errors="replace")
                report += more
        self.stopped.append(line)
        self.close()
        self._start()
        return report.decode(errors="replace")


class Files:
    """Notices any write under some folders, with one `lstat` for each entry, and undoes it."""

    def __init__(self, *tops):
        paths = [path for top in tops for path in (top, *top.rglob("*"))]
        self._known = set(map(str, paths))
        self._contents = {
            str(path): None if path.is_dir() else path.read_bytes()
            for path in paths
            if not path.is_symlink()
        }
        for path in self._contents:
            os.utime(path, ns=(LONG_AGO, LONG_AGO))

    def restore(self):
        """Put back what has changed, and return the paths that were written, made or removed."""
        changed = []
        for path in filter(_was_touched, self._contents):
            if (content := self._contents[path]) is None:
                changed += self._remove_new_entries(path)
            else:
                Path(path).write_bytes(content)
                changed.append(Path(path))
            os.utime(path, ns=(LONG_AGO, LONG_AGO))
        return changed

    def _remove_new_entries(self, folder):
        new = [entry for entry in Path(folder).iterdir() if str(entry) not in self._known]
        for entry in new:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        return new


def _was_touched(path):
    try:
        return os.lstat(path).st_mtime_ns != LONG_AGO
    except FileNotFoundError:
        return True
