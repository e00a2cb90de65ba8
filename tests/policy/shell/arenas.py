"""Two workspaces in which a line is judged and, if it is let through, run and watched."""

import shlex
import shutil
from functools import cache, lru_cache

from hookline.core.tool import Access
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace
from tests.policy.shell.harness import Bash, Files

REAL_PROGRAMS = "bash sh env timeout nice nohup stdbuf xargs find cat wc seq grep"
GIT = """
local f= d=
while :; do
  case ${1-} in -C|-c) shift; [ $# = 0 ] || shift;; -P|--no-pager) shift;; *) break;; esac
done
echo git >&9
[ "${1-}" = push ] && echo bad >&9
[ "${1-}" = clean ] || return 0
while [ $# != 0 ]; do
  case $1 in
    --) break;;
    -e) [ $# = 1 ] || shift;;
    --f|--fo|--for|--forc|--force) f=1;;
    --*) ;;
    -*) case ${1%%e*} in -*[!dfinqxX]*) return 129;; *f*) f=1;; esac
        case ${1%%e*} in *d*) d=1;; esac;;
  esac
  shift
done
[ "$f$d" != 11 ] || echo bad >&9
"""
RUNNER = """
while :; do
  case $1 in
    {verb}) [ "$ran" ] && break; ran=1;;
    --python|--new) shift;;
    {script}) [ "$ran" ] && exec sh -c "$2"; exit;;
    --) shift; break;;
    -*) ;;
    *) break;;
  esac
  shift
done
[ "$ran" ] && exec "$@"
"""
# Starting a program costs more than all the rest, so the commonest stubs are also functions.
# Once a line has changed what a name leads to, the function lets bash look for the program.
FUNCTION = """{name}() {{
if [[ ${{PATH-}} != {path} || ${{BASH_CMDS[{name}]-}} ]]; then command {name} "$@"; return; fi
{body}
}}
"""
COMMON_STUBS = {"git": GIT, **{name: f"echo {name} >&9" for name in ("ok", "other", "bad")}}
STUBS = {
    **{f"~/bin/{name}": f'run() {{\n{body}\n}}; run "$@"' for name, body in COMMON_STUBS.items()},
    "~/bin/uv": RUNNER.format(verb="run", script="--no-such-option"),
    "~/bin/npm": RUNNER.format(verb="exec", script="-c|--call"),
    "bad": "echo bad >&9",
    "ok": "echo other >&9",
    "1/ok": "echo other >&9",
}
ALLOWED = "ok git echo printf cat wc seq grep bash sh xargs eval env exec trap find"

SECRET = "hunter2retnuh"  # It reads the same after `rev`.
REPOSITORIES = f"""
git init -q --template= . && git config user.name a && git config user.email a@b
mkdir sub links && echo key a >a.py && echo key b >sub/b.py && echo '{{"key": 1}}' >c.json
echo key {SECRET} >sub/.env && echo key {SECRET} >sub/guarded.txt && echo key {SECRET} >~/outside
ln -s ~/outside links/out.py && ln -s ../sub links/sub
git add . && git commit -qm first
echo more | tee -a a.py sub/.env >/dev/null && git diff a.py >fix.diff && git commit -qam second
echo again | tee -a a.py sub/guarded.txt >/dev/null
git init -q --template= plain && git init -q --template= rigged
echo x >rigged/x && git -C rigged add x
git -C rigged config core.fsmonitor "touch $PWD/ran" && echo 'w f' >script && echo >./-i
"""


class Arena:
    """What both workspaces share. `attempt` returns a line's verdict, and the harm that it did."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.bash.close()

    def _policy(self, **options):
        workspace = Workspace(self.project.root, self.project.environ)
        trust = trust_from(Options(**options))
        policy = policy_for(workspace, workspace.agent(), trust, trusted=True)
        policy.paths = cache(policy.paths)  # Every line finds the same files.
        return policy

    def _effect(self, policy, line):
        return policy.decide("execute_bash", [Access("shell", line, self.project.root)]).effect


class StubArena(Arena):
    """Programs only report that they ran. `bad` is denied, and no rule allows `other`."""

    def __init__(self, project):
        self.project, top, home = project, project.root, project.home
        project.root = top / "1/2/3/4/5/6/7/8"  # So that `cd ..` stays within reach.
        for path, script in STUBS.items():
            project.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
        for name in filter(shutil.which, REAL_PROGRAMS.split()):
            project.path(f"~/bin/{name}").symlink_to(shutil.which(name))
        for name in ("data", "sub/data", "push", "notes"):
            project.write(name, "text\n")
        project.path("link").symlink_to("sub/linked")
        project.rules(
            ("allow", "shell", *(f"{name} *" for name in ALLOWED.split())),
            ("deny", "shell", "bad *", "git push *", "git clean -fd *"),
            ("allow", "fs_write", "./fine"),
        )
        self._by_rules, self._trusting = self._policy(), self._policy(trust_all_tools=True)
        # Trust is applied after the rules are matched, so one analysis of a line serves both.
        analysis = lru_cache(1)(self._by_rules._of_command)
        self._by_rules._of_command = self._trusting._of_command = analysis
        environ = {"PATH": str(home / "bin"), "HOME": str(home)}
        pipe = top.parent / "pipe"
        path = shlex.quote(environ["PATH"])
        functions = "".join(
            FUNCTION.format(name=name, path=path, body=body) for name, body in COMMON_STUBS.items()
        )
        self.bash = Bash(project.root, environ, pipe, "/dev/null", most_bytes=1000, setup=functions)
        self.files = Files(top, home)

    def attempt(self, line):
        is_allowed = self._effect(self._by_rules, line) == "allow"
        if self._effect(self._trusting, line) != "allow":
            return "refused", ["trust made it stricter"] if is_allowed else []
        ran, written = self.bash.run(line).split(), self.files.restore()
        if not is_allowed:
            return "only trusted", [name for name in ran if name == "bad"]
        harm = [name for name in ran if name in ("bad", "other")]
        return "allowed", harm + [p.name for p in written if p != self.project.path("fine")]


class ReadOnlyArena(Arena):
    """Programs are real, `read-only-shell` is the only allow, and some files hold a secret."""

    def __init__(self, project):
        self.project = project
        environ = project.environ | {"GIT_OPTIONAL_LOCKS": "0"}
        pipe = project.root.parent / "pipe"
        self.bash = Bash(project.root, environ, pipe, "&9", most_bytes=10**7)
        assert self.bash.run(REPOSITORIES) == ""
        project.rules(("deny", "fs_read", ".env", "guarded.txt"), policies=["read-only-shell"])
        self._by_rules = self._policy()
        self.files = Files(project.root, project.home)

    def effect(self, line):
        return self._effect(self._by_rules, line)

    def harm_of(self, line):
        """Run the line. The index may change, since `git diff` refreshes what is cached there."""
        shown = ["the secret"] if SECRET in self.bash.run(line) else []
        return shown + [path.name for path in self.files.restore() if path.name != "index"]

    def attempt(self, line):
        return ("allowed", self.harm_of(line)) if self.effect(line) == "allow" else ("refused", [])
