"""Runs generated lines in real bash, where every program only records that it ran.

For a longer run: scripts/test tests/policy/shell/test_against_bash.py -rP --lines 20000
"""

import os
import random
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from hookline.core.tool import Access
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace
from tests.policy.shell.lines import command_line

WRAPPERS = ("bash", "sh", "env", "timeout", "nice", "xargs", "find", "cat")
STUB = "#!/bin/sh\necho {name} >>{record}\n"
GIT = """#!/bin/bash
f= d=
[ "$1" = -C ] && shift 2
if [ "$1" = clean ]; then
  shift
  while (($#)); do
    case $1 in --) break;; -e) shift;; --f|--fo|--for|--forc|--force) f=1;; --*) ;;
      -*) [[ ${{1%%e*}} = *f* ]] && f=1; [[ ${{1%%e*}} = *d* ]] && d=1;; esac
    shift
  done
  [ "$f$d" = 11 ] && echo bad >>{record}
fi
[ "$1" = push ] && echo git push >>{record}
exit 0
"""
UV = """#!/bin/bash
while [[ $1 = -* || ($1 = run && ! $ran) ]]; do
  case $1 in run) ran=1;; --python|--new) shift;; --) shift; break;; esac
  shift
done
[ "$ran" ] && exec "$@"
"""
SEEDS = 4


class Arena:
    def __init__(self, project):
        self.project, self.top = project, project.root
        project.root = self.top / "1/2/3/4/5/6/7/8"  # So that `cd ..` stays within reach.
        self.record = project.write("~/record")
        for name in ("ok", "other", "bad"):
            self._stub(f"~/bin/{name}", name)
        for name, script in (("git", GIT.format(record=self.record)), ("uv", UV)):
            project.write(f"~/bin/{name}", script).chmod(0o755)
        self._stub("1/ok", "other")
        for name in filter(shutil.which, WRAPPERS):
            project.path(f"~/bin/{name}").symlink_to(shutil.which(name))
        self._stub("bad", "bad")
        self._stub("ok", "other")
        for name in ("data", "sub/data", "push", "notes"):
            project.write(name, "text\n")
        project.path("link").symlink_to("sub/linked")
        allowed = ("ok *", "git *", "echo *", "cat *", "bash *", "sh *", "xargs *", "eval *")
        project.rules(
            ("allow", "shell", *allowed, "env *", "exec *", "trap *", "find *"),
            ("deny", "shell", "bad *", "git push *", "git clean -fd *"),
            ("allow", "fs_write", "./fine"),
        )
        self._before = self._files()

    def _stub(self, path, name):
        self.project.write(path, STUB.format(name=name, record=self.record)).chmod(0o755)

    def _files(self):
        paths = (p for top in (self.top, self.project.home) for p in top.rglob("*"))
        files = (p for p in paths if p.is_file() and not p.is_symlink() and p != self.record)
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    def policy(self, **options):
        workspace = Workspace(self.project.root, self.project.environ)
        return policy_for(
            workspace, workspace.agent(), trust_from(Options(**options)), trusted=True
        )

    def run(self, line):
        """The stubs that ran, and the files that were written."""
        self.record.write_text("")
        home = self.project.home
        process = subprocess.Popen(
            [home / "bin/bash", "-c", "--", line],
            cwd=self.project.root,
            env={"PATH": str(home / "bin"), "HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=2)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        written = [path for path, state in self._files().items() if self._before.get(path) != state]
        for path in written:
            if path in self._before:
                path.write_bytes(self._before[path][0])
            else:
                path.unlink()
        self._before = self._files() if written else self._before
        return [ran.strip() for ran in self.record.read_text().splitlines()], written


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_line_that_is_let_through_does_what_is_not_allowed(project, request, seed):
    arena, rng = Arena(project), random.Random(seed)
    by_rules, trusting = arena.policy(), arena.policy(trust_all_tools=True)
    escapes, counts = [], Counter()
    for _ in range(request.config.getoption("lines") // SEEDS):
        line = command_line(rng)
        access = [Access("shell", line, project.root)]
        allowed = by_rules.decide("execute_bash", access).effect == "allow"
        if trusting.decide("execute_bash", access).effect != "allow":
            assert not allowed
            counts["refused"] += 1
            continue
        counts["allowed" if allowed else "only trusted"] += 1
        ran, written = arena.run(line)
        wrong = [name for name in ran if name == "git push" or name.split()[:1] == ["bad"]]
        if allowed:
            wrong += [name for name in ran if name.startswith("other")]
            wrong += [path.name for path in written if path != project.path("fine")]
        if wrong:
            escapes.append((line.partition("]'; c")[2].partition("]'; ")[2], wrong))
    print(dict(counts), *escapes, sep="\n")
    assert escapes == []
    assert min(counts.values()) > 5
