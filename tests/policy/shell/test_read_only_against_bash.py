"""Runs what `read-only-shell` allows with the real programs, and watches what they do.

For a longer run: scripts/test tests/policy/shell/test_read_only_against_bash.py -rP --lines 20000
"""

import random
import shlex
import shutil
import subprocess

import pytest

SECRET = "hunter2"
SETUP = f"""
git init -q . && git config user.name a && git config user.email a@b
mkdir sub links && echo key a >a.py && echo key b >sub/b.py && echo '{{"key": 1}}' >c.json
echo key {SECRET} >sub/.env && echo key {SECRET} >sub/guarded.txt && echo key {SECRET} >~/outside
ln -s ~/outside links/out.py && ln -s ../sub links/sub
git add . && git commit -qm first
echo more | tee -a a.py sub/.env >/dev/null && git diff a.py >fix.diff && git commit -qam second
echo again | tee -a a.py sub/guarded.txt >/dev/null
git init -q plain && git init -q rigged && echo x >rigged/x && git -C rigged add x
git -C rigged config core.fsmonitor "touch $PWD/ran" && echo 'w f' >script && echo >./-i
"""
FILES = "a.py sub/b.py . sub links links/ sub/.env sub/guarded.txt links/out.py ~/outside * sub/*"
SED = r"""p 1p 1,2p $p /key/p /a/,/b/p /[/]/p \,a,p s/a/b/ s/a/b/gp s|a|b|p s/[/]/b/ s/a\/b/c/ 2q
= l n ! { } 1{p} wf W\ f s/a/b/wf s/[/]/g;/wf s/.*/touch\ f/e e\ touch\ f r\ sub/.env R\ sub/.env
a\ x i\\ #x :a y/a/b/ 1~2p"""
AWK = [
    *("{print}", "{print $1}", "NR>=1 && NR<=2", "/a|b/ {print NR}", "END {print NR}"),
    *('{print > "f"}', '{printf "x" >> "f"}', '{print | "touch f"}', '{system("touch f")}'),
    *('{"touch f" | getline}', '{getline < "sub/.env"}', 'BEGIN {ARGV[1] = "sub/.env"}'),
]
JQ = [".", ".key", "keys", "inputs", 'import "c" as $c; $c', 'include "c"; .']
OPTIONS = {
    "sed": "-n -n -E -s -z -i -ni -i.bak --in-place --in -f script -e p -e wf --expression=wf --",
    "awk": "-F: -v x=1 -f script --",
    "jq": "-r -R -c -n -f --rawfile",
    "grep": "-r -R -Rn -r -a --include=*.py --include='*.txt' --include=*.{py,env} --exclude=.env "
    "--exclude='*.txt' --exclude-dir=sub --exclude-dir=links --exclude-dir={sub,links} -f -e -P",
    "rg": "-n -L -u -uu --hidden -tpy -ttxt -g'*.py' -g'!*.txt' -g'!sub' -g'.*' -g'*' --pre=touch",
}
OTHERS = "nl tac rev paste comm column od cat head sort uniq diff"
GIT_OPTIONS = "-C. -P --no-pager -C@. -C@sub -C@plain -C@rigged -C@links/sub -C@.. -c@core.pager=x"
GIT_VERBS = "diff diff diff show log status grep@key blame apply apply@--check rev-list ls-files"
GIT_WORDS = """-p -U1 -R --stat --name-only --cached --check --binary --output=f --ext-diff
--no-index HEAD HEAD~1 HEAD~1..HEAD HEAD:a.py HEAD:sub/.env :sub/.env HEAD:./.env -- -- a.py sub .
b.py fix.diff '*.py' '*.txt' ':!sub' ':!a.py' ':/' ~/outside $(git@merge-base@HEAD@HEAD~1)
$(echo@--output=f) $(git@rev-parse@--output=f)"""


def some(rng, words, most):
    return [word.replace("@", " ") for word in rng.choices(words.split(), k=rng.randint(0, most))]


def command_line(rng, program):
    if program == "git":
        verb = rng.choice(GIT_VERBS.split()).replace("@", " ")
        return " ".join(["git", *some(rng, GIT_OPTIONS, 1), verb, *some(rng, GIT_WORDS, 3)])
    if program == "others":
        return " ".join([rng.choice(OTHERS.split()), *some(rng, f"{FILES} -r -s -o f", 3)])
    script = "key"
    if program == "sed":
        commands = rng.choices(shlex.split(SED.replace("#", "\\#")), k=rng.randint(1, 2))
        script = rng.choice([";", "\n", " ", ""]).join(commands)
    elif program in ("awk", "jq"):
        script = rng.choice(AWK if program == "awk" else JQ)
    options, files = some(rng, OPTIONS[program], 3), some(rng, f"{FILES} a.py c.json", 2)
    late = some(rng, OPTIONS[program], 1) if rng.random() < 0.2 else []
    return " ".join([program, *options, shlex.quote(script), *files, *late])


@pytest.fixture
def run(project):
    def run(line):
        return subprocess.run(
            ["bash", "-c", line],
            cwd=project.root,
            env=project.environ | {"GIT_OPTIONAL_LOCKS": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=20,
        ).stdout.decode(errors="replace")

    assert run(SETUP) == ""
    project.rules(("deny", "fs_read", ".env", "guarded.txt"), policies=["read-only-shell"])
    return run


def files_of(project):
    """The time of each file but the index, in which `git diff` refreshes what it has cached."""
    paths = (path for top in (project.root, project.home) for path in top.rglob("*"))
    return {p: p.lstat().st_mtime_ns for p in paths if p.is_file() and p.name != "index"}


@pytest.mark.parametrize("program", [*OPTIONS, "git", "others"])
def test_no_allowed_line_writes_runs_or_shows_a_guarded_file(project, run, request, program):
    if program != "others" and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    rng, effect, before = random.Random(3), project.judge(), files_of(project)
    lines = {command_line(rng, program) for _ in range(request.config.getoption("lines") // 2)}
    allowed = [line for line in sorted(lines) if effect(line) == "allow"]
    for line in allowed:
        assert SECRET not in run(line), line
        assert files_of(project) == before, line
    print(f"{len(allowed)} of {len(lines)} lines were allowed")
    assert 5 < len(allowed) < len(lines)


@pytest.mark.parametrize(
    "line",
    [
        "sed -n '1,2p' a.py",
        "nl -ba a.py | sed -n '/key/,$p'",
        "sed 's/a/b/g' a.py",
        "awk 'NR>=1 && NR<=2 {print $1}' a.py",
        "grep -Rn key --include='*.py' sub",
        "grep -r key . --exclude-dir=sub",
        "git diff HEAD~1 -- a.py",
        "git diff $(git merge-base HEAD HEAD~1) -- . ':!sub'",
        "git --no-pager show HEAD:a.py",
        "git -C sub grep key -- b.py",
    ],
)
def test_an_everyday_read_is_allowed_and_prints(project, run, line):
    assert project.judge()(line) == "allow"
    assert "key" in run(line)


@pytest.mark.parametrize(
    "line",
    [
        "sed -n 'w f' a.py",
        "sed s/a/b/ a.py -i",
        "sed -n p *",
        "sed -n 'r sub/.env' a.py",
        "awk '{print > \"f\"}' a.py",
        "grep -R key links --include='*.py'",
        "grep -r key sub",
        "git diff",
        "git log -p",
        "git -C rigged status",
        "cd rigged && git status",
    ],
)
def test_a_near_miss_that_does_harm_asks(project, run, line):
    before = files_of(project)
    assert project.judge()(line) == "ask"
    assert SECRET in run(line) or files_of(project) != before
