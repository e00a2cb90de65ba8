import pytest

from tests.support.script import bash, call


@pytest.mark.parametrize(
    ("pattern", "allowed", "asked"),
    [
        ("src/**", ["src/a/b", "./src/.a"], ["a/src/b", "src/../b", "SRC/a"]),
        ("./src", ["src", "src/a/b"], ["a/src", "src2"]),
        ("src/*", ["src/a"], ["src/a/b"]),
        ("*.{md,txt}", ["a.md", "b/c.txt"], ["../a.md", "a.md/run.sh"]),
        ("**", ["a/b"], ["../a", "~/a"]),
        ("../**", [], ["../a"]),
        ("~/notes", ["~/notes/a"], ["notes/a", "~/a"]),
    ],
)
@pytest.mark.parametrize("generation", ["2.x", "V3"])
def test_an_allow_reads_narrow(project, generation, pattern, allowed, asked):
    if generation == "V3":
        project.rules(("allow", "fs_write", pattern))
    else:
        project.agent(toolsSettings={"fs_write": {"allowedPaths": [pattern]}})
    effect = project.judge("fs_write")
    assert [effect(p) for p in allowed + asked] == ["allow"] * len(allowed) + ["ask"] * len(asked)


@pytest.mark.parametrize(
    ("pattern", "denied", "spared"),
    [
        (".env", [".env", "a/.env", "~/.env", "a/../.ENV"], [".envrc"]),
        ("secrets/**", ["secrets", "secrets/a/b", "Secrets/a"], ["a/secrets/b"]),
        ("~/.ssh", ["../home/.ssh/id"], [".ssh/id"]),
        ("../home/x", ["~/x"], ["x"]),
        ("caf\u00e9/", ["cafe\u0301/a"], ["cafe/a"]),
        ("project", ["project/a"], ["a"]),
    ],
)
def test_a_deny_reads_wide(project, pattern, denied, spared):
    project.rules(("allow", "all"), ("deny", "filesystem", pattern))
    effect = project.judge("fs_read")
    assert [effect(p) for p in denied + spared] == ["deny"] * len(denied) + ["allow"] * len(spared)


def test_in_a_2x_deny_a_star_also_crosses_folders(project):
    project.agent(toolsSettings={"grep": {"deniedPaths": ["conf/*.key"]}})
    assert project.judge("fs_read")("conf/a/b.key") == "deny"


def test_links_neither_escape_an_allow_nor_dodge_a_deny(project):
    project.write("vault/key")
    project.write("src/a")
    project.write("~/out/a")
    links = {"src/out": "../../home/out", "src/in": "../vault", "secrets": "vault", "to": "src/a"}
    for name, target in links.items():
        project.path(name).symlink_to(target)
    project.rules(("allow", "fs_write", "src/**"), ("deny", "filesystem", "secrets/**"))
    paths = ("src/out/a", "src/out/../a", "src/in/key", "vault/key", "secrets/key")
    assert list(map(project.judge("fs_write"), paths)) == ["ask", "ask", "deny", "deny", "deny"]
    [deleting] = project.results_of(call("delete_file", path="to"), trust_all_tools=False)
    assert deleting.status == "refused"


def test_a_redirection_is_judged_where_the_shell_will_be(project):
    project.write("src/a")
    project.write("lock/a")
    project.rules(
        ("allow", "shell", "echo *"),
        ("allow", "fs_write", "src/**"),
        ("deny", "fs_write", "lock/**"),
    )
    lines = {
        "cd src && echo > a 2>&1": "allow",
        "echo 2>/dev/null": "allow",
        "cd src; echo > a; cd ..; echo": "allow",
        "echo; cd src; echo > a": "ask",
        'cd "$PWD" && echo > "$PWD/src/a"': "allow",
        "(cd src); echo > a": "ask",
        "echo > $f": "ask",
        "cd .. && echo": "ask",
        "cd src && echo > ../lock/a": "deny",
        "echo | tee lock/a": "deny",
    }
    assert {line: project.judge()(line) for line in lines} == lines
    [result] = project.results_of(bash("echo > a", cwd="lock"))
    assert result.status == "refused"


@pytest.mark.parametrize(
    "line",
    [
        *("cat .env*", "cat .*", 'cat "$PWD/.env"', 'cd "$d" && cat .env', "cat {a,.env}"),
        *("git show HEAD:.env", "f=.env; cat < $f", "rm app/{a,b}.key", "rm -r app", "mv app b"),
        *("cp -t app b.key", "rm -r ~/.kiro", f"cat {'a/' * 1200}"),
    ],
    ids=lambda line: line[:30],
)
def test_a_path_deny_sees_the_usual_ways_of_naming_a_file(project, line):
    project.write(".env")
    project.write("app/a.key")
    project.write(".kiroignore", ".env")
    project.rules(("deny", "fs_write", "app/*.key"))
    effect = project.judge(trust_all_tools=True)
    assert (effect(line), effect("grep -A 2 .env a; mv a app; rm -r build")) == ("deny", "allow")


@pytest.fixture(params=["rule", "exclude", "2.x", "kiroignore"])
def private(request, project):
    project.write("private/a.txt", "MARKER hush")
    project.write("src/b.txt", "MARKER")
    if request.param == "rule":
        project.rules(("deny", "fs_read", "private/**"))
    elif request.param == "exclude":
        project.rules({"effect": "deny", "capability": "fs_read", "exclude": ["src/**"]})
    elif request.param == "2.x":
        project.agent(toolsSettings={"read": {"deniedPaths": ["private/**"]}})
    else:
        project.write("private/.kiroignore", "\ufeff# Ours\r\n*.TXT\r\n")


def test_searches_leave_denied_files_out_and_say_so(project, private):
    searches = [call("grep_search", query="MARKER"), call("file_search", query="*.txt")]
    for result in project.results_of([*searches, call("list_directory", path=".", depth=3)]):
        assert "src/b.txt" in result.text
        assert "a.txt" not in result.text
        assert "rules left out" in result.text


def test_denied_content_reaches_the_model_by_no_built_in_way(project, model, private):
    project.write(".kiro/steering/s.md", "plum #[[file:private/a.txt]] #[[file:private/a.txt:1]]")
    project.path(".kiro/steering/link.md").symlink_to("../../private/a.txt")
    if not project.path(".kiro/agents").exists():
        project.agent(resources=["file://private/*"], prompt="file://../../private/a.txt")
    edit = call("str_replace", path="private/a.txt", oldStr="MARKER hus!", newStr="")
    model.script([call("read_file", path="private/a.txt"), edit, bash("cat private/a.txt")], "ok")
    project.converse("See @private/a.txt", trust_all_tools=True, answers=[])
    assert "plum" in model.last.text
    assert "hush" not in model.last.text


@pytest.mark.parametrize(
    ("effect", "paths"),
    [
        (
            "deny",
            ".kiro/settings/mcp.json a/.KiroIgnore ~/.kiro/settings/a ~/.kiro/workspace-roots/a",
        ),
        ("deny", "~/.hookline/settings.json"),
        ("ask", ".git/hooks/a .vscode/a .kiro/agents/a ~/.kiro/hooks/a a.code-workspace"),
        ("allow", ".gitignore .kiro/specs/a/tasks.md .kiro/steering/a.md"),
    ],
)
def test_built_in_protections_hold_against_any_allow_or_flag(project, effect, paths):
    project.rules(policies=["allow-all"])
    assert set(map(project.judge("fs_write", trust_all_tools=True), paths.split())) == {effect}
