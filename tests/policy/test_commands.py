import pytest

from tests.support.script import bash


def legacy(project, **settings):
    project.agent(toolsSettings={"shell": settings})
    return project.judge()


@pytest.mark.parametrize(
    ("pattern", "allowed", "asked"),
    [
        ("git *", ["git", "git log -3"], ["gitk", "git log; rm x", "git -c a=b log"]),
        ("git *", ["git --attr-source HEAD log"], ["git --attr-source HEAD -c a=b log"]),
        ("git diff*", ["git diff", "git diff a"], ["git log"]),
        ("git push:*", ["git push", "git push origin"], ["git pushy"]),
        ("^git status$", ["git status", "git  'status'"], ["git status -s", "'git status'"]),
        ("^cargo build[^&;]*$", ["cargo build --release"], ["cargo build; x", "cargo build & x"]),
        ("ls .*", ["ls a", "ls 'a\nb'"], ["ls"]),
        ("./a.sh.*", ["./a.sh x"], ["b/a.sh", "./axsh"]),
        ("npm test|ls", ["npm test", "ls"], ["npm test x", "x ls"]),
        ("find .*", ["find . -name a"], ["find . -delete", "find . -exec rm {} +", "find $x"]),
        ("find .* -delete", ["find . -name a -delete"], []),
        ("cd web && make .*", ["cd web && make a"], ["make a", "cd web; make a"]),
        ("*", [], ["ls", "*"]),
        ("(", [], ["ls"]),
        ("(a|aa)+b", [], ["a" * 200]),
    ],
)
def test_a_2x_allow_reads_as_its_author_meant(project, pattern, allowed, asked):
    effect = legacy(project, allowedCommands=[pattern])
    assert [effect(c) for c in allowed + asked] == ["allow"] * len(allowed) + ["ask"] * len(asked)


@pytest.mark.parametrize(
    ("pattern", "denied", "spared"),
    [
        ("^rm -rf", ["rm -rf", "rm -rf build"], ["rm -r build"]),
        ("rm -rf *", ["rm -rf build", "rm -rf"], ["rm build", "rm *.pyc"]),
        ("rm", ["rm a", "/bin/rm a", "RM a"], ["rmdir a", "echo rm"]),
        ("git push .*", ["git push", "git -C x push a"], ["git pull", 'git commit -m "$m"']),
        ("*secret*", ["cat my-secret"], ["cat a"]),
        (r"curl .*\| *sh", ["curl x | sh", "a | curl x|sudo sh | b"], ["curl x"]),
        (".*>.*", ["echo a > b", "{ a; } >> b"], ["a 2>&1 >/dev/null"]),
        ("rm -r .*", ["echo -r | xargs rm"], ["find . -exec rm {} +", "printf -- '- %s' a"]),
        ("cd / && rm .*", ["cd / && rm a"], ["rm a"]),
        ("(a|aa)+b", ["a" * 200], ["c"]),
    ],
)
def test_a_2x_deny_holds_even_under_trust(project, pattern, denied, spared):
    legacy(project, deniedCommands=[pattern])
    effect = project.judge(trust_all_tools=True)
    assert [effect(c) for c in denied + spared] == ["deny"] * len(denied) + ["allow"] * len(spared)


@pytest.mark.parametrize(
    "line",
    [
        *("A=1 rm x", "env -i A=1 rm x", "sudo -u me rm x", "time rm x", "echo x | xargs rm"),
        *("bash -c 'a; rm x'", "find . -exec rm {} +", "uv run rm x", "echo $(rm x)", "r''m x"),
        *(
            "f() { rm x; }",
            "cat <<E\n`rm x`\nE",
            "echo ${a:-`rm x`}",
            "((1)); rm x",
            "sudo -Z rm x",
        ),
    ],
)
def test_a_deny_sees_through_wrappers_and_syntax(project, line):
    project.rules(("allow", "all"), ("deny", "shell", "rm *"))
    assert project.judge()(line) == "deny"


@pytest.mark.parametrize(
    "line", ["$tool x", "git $verb", "read a; echo $((a))", "echo x | sh", "eval $x"]
)
def test_the_unknown_is_never_allowed_by_a_pattern_and_refused_under_trust(project, line):
    allows = ("allow", "shell", "* x", "git *", "echo *", "sh *", "eval *")
    project.rules(allows)
    assert project.judge(trust_all_tools=True)(line) == "allow"
    project.rules(allows, ("deny", "shell", "git push *"))
    assert (project.judge()(line), project.judge(trust_all_tools=True)(line)) == ("ask", "deny")


def test_an_allow_sees_through_harmless_prefixes_only(project):
    project.rules(("allow", "shell", "make *", "xargs *", "sudo apt *"))
    effect = project.judge()
    allowed = ("CI=1 make", "timeout 5 make", "time env make", "xargs make", "sudo apt update")
    asked = ("PATH=. make", "sudo make", "./make", "xargs rm", "apt update", "PATH=.; make")
    assert ({*map(effect, allowed)}, {*map(effect, asked)}) == ({"allow"}, {"ask"})


def test_exclude_takes_a_command_out_of_that_rule_alone(project):
    project.rules(
        {
            "effect": "allow",
            "capability": "shell",
            "match": ["make *", "wc"],
            "exclude": ["make deploy*"],
        },
        {"effect": "deny", "capability": "shell", "match": ["*"], "exclude": ["make *", "wc"]},
    )
    lines = ("cd . && timeout 5 make test | wc", "make deploy", "make $x", "ls")
    assert list(map(project.judge(), lines)) == ["allow", "ask", "ask", "deny"]


def test_deny_by_default_leaves_only_what_is_allowed(project):
    effect = legacy(project, allowedCommands=["make"], autoAllowReadonly=True, denyByDefault=True)
    assert list(map(effect, ("make", "git status", "touch a"))) == ["allow", "allow", "deny"]
    assert project.judge(trust_all_tools=True)("touch a") == "deny"
    assert project.judge("fs_write")("a") == "ask"
    project.agent(toolsSettings={"denyByDefault": True})
    assert project.judge("fs_write")("a") == "deny"


def test_default_allows_go_only_to_an_agent_that_states_no_trust(project):
    assert list(map(project.judge(), ("git log -3", "ls", "git log --output=f"))) == [
        "allow",
        "ask",
        "ask",
    ]
    project.agent(allowedTools=[])
    assert project.judge()("git log -3") == "ask"


def test_with_both_generations_permissions_allow_and_2x_denies_bind(project):
    project.agent(
        allowedTools=["shell"],
        toolsSettings={"execute_cmd": {"allowedCommands": ["ls"], "deniedCommands": ["git gc"]}},
        permissions={"rules": [{"capability": "shell", "effect": "allow", "match": ["git *"]}]},
    )
    assert list(map(project.judge(), ("git log", "ls", "git gc"))) == ["allow", "ask", "deny"]


def test_a_chain_of_allowed_parts_runs_and_another_points_at_its_extra(project, model):
    project.write("api/a")
    project.rules(("allow", "shell", "cd *", "pytest *", "tail *"))
    model.script(bash("cd api && pytest --version | tail -5"), bash("pytest -q; touch extra"), "ok")
    seen = project.converse(answers=[False])
    [request] = seen.asked
    assert (seen.results[0].status, request.reason) == ("ok", "no rule allows `touch extra`")
