import os
import random
import subprocess
from itertools import product

import pytest

from benchmarks import questions

READS = """ls -la; cat a | head -1 | wc -c; grep -rn x .; git status -s; git log --oneline -3
git diff --stat HEAD; git branch --list 'f*'; git show HEAD:a; find . -name '*.py' -type f
echo $HOME; date +%F; sort -u a; cat *; cd sub && cat ../a; kubectl get pods -o wide
tail -c5 a; tail -n +2 a; tail +2 a; tail -5 a; tail"""
DO_MORE = """git log --output=f; git diff --ext-diff; git branch new; git tag v1; git reflog expire
git -c core.pager=x log; git remote add a b; find . -delete; find . -fprint f; find $x; sort -o f a
uniq a b; date 0101; cat ../home/x; cat ~/x; cat /etc/passwd; cat $f; cat link; ls ..; cat a > f
grep -f ../x a; grep -R x .; rg --pre x y; git diff /etc/passwd a; kubectl get secret; tail -f a
npm audit fix; GIT_DIR=x git status; cd .. && ls; ./cat a; cat /proc/self/cwd/a; tree -o f
tail -cf a; tail +5f a; tail '+f' -- a; cat a | tail +2lf"""


def commands(text):
    return text.replace("\n", "; ").split("; ")


@pytest.fixture(params=["autoAllowReadonly", "preset"])
def effect(request, project):
    project.write("a", "x\n")
    project.write("sub/b")
    if request.param == "preset":
        project.agent(permissions={"rules": [], "policies": ["read-only-shell"]})
    else:
        project.agent(toolsSettings={"shell": {"autoAllowReadonly": True}})
    return project.judge()


def test_what_only_reads_the_workspace_runs(effect):
    assert [command for command in commands(READS) if effect(command) != "allow"] == []


def test_what_may_do_more_asks(project, effect):
    project.path("link").symlink_to(project.write("~/x"))
    assert [command for command in commands(DO_MORE) if effect(command) != "ask"] == []


def test_a_read_deny_binds_operands_and_recursion(project, effect):
    project.write("sub/.env")
    project.rules(("deny", "fs_read", ".env"))
    effect = project.judge()
    assert effect("cat sub/.env") == effect("head < sub/.env") == "deny"
    assert effect("grep -r KEY .") == "ask"
    assert effect("grep -r KEY a") == "allow"


def test_a_glob_asks_if_the_same_line_could_make_a_file_that_is_named_like_an_option(project):
    project.rules(policies=["dev-shell", "edit-workspace"])
    effect = project.judge()
    assert effect("touch ./-i && sed s/a/b/ *") == effect("touch ./-i; sed s/a/b/ ''*") == "ask"
    assert effect("touch ./-i && sed s/a/b/ ./*") == effect("sed s/a/b/ *") == "allow"


def test_the_two_presets_allow_two_thirds_of_real_commands(corpus):
    assert questions.share_allowed(questions.decisions(questions.commands_file(corpus))) >= 0.66


WORDS = {
    "git": "--output=f -o f new -d -D -m -f --delete expire --all -p --stat HEAD a -- -1 -l -a -v "
    "--list --set-upstream-to=x add drop --edit-description -n --format=x --contains",
    "find": ". sub -delete -name a -type f -fprint -fls -exec touch \\; -print -o -printf -depth",
}
GIT = "log diff show status branch tag reflog remote blame stash describe ls-files shortlog"


def test_no_allowed_use_of_real_git_or_find_changes_anything(project, effect):
    def run(line):
        environ = project.environ | {"GIT_OPTIONAL_LOCKS": "0"}
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.call(["bash", "-c", line], cwd=project.root, env=environ, **quiet)

    def state():
        return {
            path: os.stat(path).st_mtime_ns for path in project.root.rglob("*") if path.is_file()
        }

    assert run("git init && git add . && git -c user.name=a -c user.email=a@b commit -m a") == 0
    rng, before, tried = random.Random(6), state(), set()
    for _ in range(1000):
        program = rng.choice(["git", "git", "find"])
        verb = [rng.choice(GIT.split())] if program == "git" else []
        line = " ".join([program, *verb, *rng.choices(WORDS[program].split(), k=rng.randrange(4))])
        if line not in tried and effect(line) == "allow":
            tried.add(line)
            run(line)
            assert state() == before, line
    assert len(tried) > 100


def test_no_allowed_use_of_real_tail_follows_its_file(project, effect):
    def follows(word):
        """Given a missing file, a tail that would wait says that it has none left, and ends."""
        command = ["tail", word, "missing"]
        ended = subprocess.run(command, cwd=project.root, env=project.environ, capture_output=True)
        return b"no files remaining" in ended.stderr

    if not follows("-f"):
        pytest.skip("This is not GNU tail.")
    words = map("".join, product("-+", ("", "5"), ("", "b", "c", "l", "n", "q"), ("", "f", "5f")))
    following = list(filter(follows, set(words) - {"-"}))
    assert {"-cf", "+f", "+5lf"} <= set(following)
    assert [word for word in following if effect(f"tail {word} a") != "ask"] == []
