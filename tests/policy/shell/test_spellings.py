import random
import shutil
import subprocess

import pytest

from hookline.workspace.options import Options
from hookline.workspace.permissions import why
from hookline.workspace.workspace import Workspace

SPELLINGS = [
    (
        "rm -rf *",
        "rm -fr x; rm x -r -f; rm -Rvf x; rm --force --recursive x; rm --rec x --f; env rm -f -R x",
        "rm -r x; rm -f x; rm -- -r -f; rm -f -- -r; echo rm -fr",
    ),
    ("rm --recursive *", "rm -vR x; rm x -r", "rm -f x"),
    ("rm -r -f /*", "rm -fr /etc; rm /etc -rf", "rm -f /etc"),
    (
        "git push --force *",
        "git push -uf; git -C x push o m -f; git push o +m; git push o m --force",
        "git push o m; git push -o f; git push -of; git push --force-with-lease",
    ),
    ("git push * -f", "git push --force o m; git push o +m", "git push o m"),
    ("git push origin main", "git push -u origin main; git push origin +main", "git push origin b"),
    ("git push --delete *", "git push o :m; git push -d o m", "git push o a:m"),
    ("git reset --hard*", "git reset HEAD~ --hard; git reset -q --har", "git reset --soft"),
    ("git clean -fdx*", "git clean -x -d --force; git clean -xdfq", "git clean -fx"),
    ("git branch -D *", "git branch --delete --force b; git branch -fd b", "git branch -d b"),
    ("git commit --no-verify*", "git commit -anm x; git commit -m x -n", "git commit -m -n"),
    ("chmod 777 *", "chmod -R 777 x; chmod 0777 x; chmod a+rwx x", "chmod 755 x"),
    ("chmod 777 *", "chmod a+xwr x; chmod u=rwx,go=rwx x; chmod +rwx x", "chmod u+rwx x"),
    ("chmod 0755 *", "chmod 755 x; chmod u=rwx,go=rx x; chmod a=rwx,go-w x", "chmod a+rx x"),
    ("chmod -R 777 *", "chmod 777 -R x; chmod --recursive 777 x", "chmod 777 x"),
    ("kubectl delete *", "kubectl -n prod delete pod x", "kubectl -n delete get pods"),
    ("docker system prune -a*", "docker -H h system prune -f --all", "docker system prune"),
]


@pytest.mark.parametrize("generation", ["2.x", "V3"])
@pytest.mark.parametrize(("pattern", "denied", "spared"), SPELLINGS)
def test_a_deny_sees_every_spelling(project, generation, pattern, denied, spared):
    if generation == "V3":
        project.rules(("deny", "shell", pattern))
    else:
        project.agent(toolsSettings={"shell": {"deniedCommands": [pattern]}})
    effect = project.judge(trust_all_tools=True)
    assert [line for line in denied.split("; ") if effect(line) != "deny"] == []
    assert [line for line in spared.split("; ") if effect(line) != "allow"] == []


def test_an_allow_covers_only_its_own_spelling_and_its_exclusion_covers_all(project):
    narrow = {"effect": "allow", "capability": "shell", "match": ["rm *"], "exclude": ["rm -rf *"]}
    project.rules(("allow", "shell", "git clean -n *"), narrow)
    lines = ("git clean -n", "git clean -f -n", "rm x", "rm x -fr")
    assert list(map(project.judge(), lines)) == ["allow", "ask", "allow", "ask"]


def test_a_deny_matches_just_when_the_real_rm_is_recursive_and_forced(project):
    project.rules(("deny", "shell", "rm -rf *"))
    effect, rng = project.judge(trust_all_tools=True), random.Random(0)
    options = ["-r", "-R", "-f", "-v", "-fv", "-vR", "-fr", "--recursive", "--r", "--fo", "--"]
    for _ in range(60):
        project.write("folder/file")
        words = [*rng.sample(options, rng.randrange(1, 4)), "folder", "missing"]
        rng.shuffle(words)
        ran = subprocess.run([shutil.which("rm"), *words], cwd=project.root, capture_output=True)
        if b"GNU" in subprocess.run(["rm", "--version"], capture_output=True).stdout:
            assert (effect(" ".join(["rm", *words])) == "deny") == (ran.returncode == 0), words


@pytest.mark.parametrize(
    "runner",
    [
        *("uv run --python 3.12", "uv --directory . run -p3", "uv run --new a --newer", "uvx -q"),
        *("uv tool run --from x", "npm exec --offline --", "npm --prefix a x", "npx -p a --new"),
        *(
            "pnpm -r exec",
            "pnpm --filter a",
            "pnpm dlx",
            "yarn workspace a exec",
            "yarn --cwd . exec",
        ),
        *("bun x --bun", "bunx", "poetry -C . run", "pipenv run", "pdm run -p .", "hatch -e a run"),
        *("conda run -n a --no-capture-output", "bundle exec --keep-file-descriptors"),
        *("mise exec node@20 --", "rustup run stable", "uv run --new poetry run", "pipx run"),
        *("python3 -m uv run -p 3", "yarn workspaces foreach -A exec", "npx cross-env A=1"),
        *("nix develop .#ci -c", "dotenv -e a --", "xvfb-run -a", "git submodule foreach -q"),
    ],
)
def test_a_deny_sees_through_a_runner_with_options(project, runner):
    project.rules(("allow", "shell", f"{runner.split()[0]} *"), ("deny", "shell", "git push *"))
    effect = project.judge()
    assert (effect(f"{runner} git push"), effect(f"{runner} pytest -q tests")) == (
        "deny",
        "allow",
    )


@pytest.mark.parametrize(
    "line",
    [
        *("npx -c 'a; rm -fr x'", "npm exec --call='rm -rf x'", "npm exec rm -- -rf x"),
        *("bundle exec 'rm -rf x'", "hatch run test:rm -rf x", "npx rm@1 -rf x", "uv run $tool"),
        *("nix-shell -p a b --run 'rm -rf x'", "git -C a submodule foreach 'rm -fr x'"),
        *("npm -c 'rm -rf x' exec", 'nix-shell --r"$u" x', "npx -? x"),
        "uv run " + "--new a " * 40 + "rm -rf x",
    ],
)
def test_a_deny_sees_the_other_ways_to_name_a_runners_command(project, line):
    project.rules(("deny", "shell", "rm -rf *"))
    assert project.judge(trust_all_tools=True)(line) == "deny"


@pytest.mark.parametrize(
    "line",
    [
        *("echo $((i+1))", "[ $x -eq 1 ]", "i=0; while [ $i -lt 3 ]; do i=$((i + 1)); done"),
        *("for ((i=0; i<3; i++)); do echo $i; done", "for i in {1..3}; do echo $((i * 2)); done"),
        *("n=$(ls | wc -l); [[ $n -gt 1 ]] && ((n--))", "a; s=$?; [ $s -ne 0 ]"),
        *("t=$(date +%s); echo $(( $(date +%s) - t ))", "echo $((RANDOM % 6))"),
        *("n=$(grep -c 'a b' f); [ $n -eq 1 ]", "n=3; for i in $(seq 1 $n); do echo $((i)); done"),
        'x=$(cat f); [ "$x" -eq 1 ]',
        "for d in a b; do cd $d; make; cd ..; done",
    ],
)
def test_harmless_arithmetic_and_loops_are_judged(project, line):
    project.rules(("deny", "shell", "git push *"))
    assert project.judge(trust_all_tools=True)(line) == "allow"


@pytest.mark.parametrize(
    ("line", "lack"),
    [
        ("x=$(cat f); [ $x -eq 1 ]", "may not be a number"),
        ("n=$(grep -c a *); echo $((n))", "may not be a number"),
        ("read n; for i in $(seq $n); do echo $((i)); done", "may not be a number"),
        ("echo $((HOME))", "may not be a number"),
        ("$tool", "the program's name"),
        ("cat < $file", "the path cannot be known"),
    ],
)
def test_a_doubt_says_what_is_lacking_and_blames_no_rule(project, line, lack):
    project.rules(("deny", "shell", "git push *"), ("deny", "fs_read", ".env"))
    workspace = Workspace(project.root, project.environ)
    decision = why(workspace, "shell", line, Options(trust_all_tools=True))
    assert (decision.effect, decision.deciding[0].pattern) == ("deny", None)
    assert lack in decision.explanation
