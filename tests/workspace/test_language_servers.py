import json
import random
import sys

import pytest

from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.tool import Access
from hookline.kiro.settings.lsp import LanguageServer, read_lsp_file, server_for
from hookline.kiro.settings.lsp_defaults import DEFAULT_SERVERS
from hookline.workspace.workspace import Workspace

OURS, USERS = ".kiro/settings/lsp.json", "~/.kiro/settings/lsp.json"
REMEMBER, THIS_SESSION, DECLINE = range(3)


def entry(command=sys.executable, *suffixes, **fields):
    return {"command": command, "file_extensions": suffixes or ["py"], **fields}


def configure(project, file=OURS, **languages):
    return project.write(file, {"languages": languages or {"python": entry()}})


def start(project, **options):
    """The commands that may run, and the front end."""
    found = []
    seen = project.converse(lambda talk: found.append(talk.active.language_servers), **options)
    [servers] = found
    return [each.command for each in servers.definitions] if servers else [], seen


def taker(project, name):
    servers = Workspace(project.root, project.environ).folder.language_servers
    server = server_for(servers, project.root / name, project.root)
    return server and server.language


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("a.py", "python"),
        ("deep/A.PY", "python"),
        ("rules.star", "python"),
        ("web/a.ts", "typescript"),
        ("web/a.d.ts", "declarations"),
        ("ci.yml", "yaml"),
        ("ops/docker-compose.dev.yml", "compose"),
        ("docker-compose.yml", "exact"),
        ("compose.yaml", "compose"),
        ("Dockerfile", "docker"),
        ("a.c", "c"),
        ("a.C", "cpp"),
        ("web/node_modules/x/a.ts", None),
        ("py", None),
        ("a.pyc", None),
    ],
)
def test_each_file_of_a_mixed_repository_goes_to_the_closest_fit(project, name, language):
    configure(
        project,
        python=entry("a", "py", "star"),
        typescript=entry("b", "ts", exclude_patterns=["**/node_modules/**"]),
        declarations=entry("c", "d.ts"),
        yaml={"command": "d", "file_patterns": ["*.yml"]},
        compose={"command": "e", "file_patterns": ["docker-compose*.yml", "compose.{yml,yaml}"]},
        exact={"command": "f", "file_patterns": ["docker-compose.yml"]},
        docker={"command": "g", "file_patterns": ["**/Dockerfile"]},
        c=entry("h", "c"),
        cpp=entry("i", "C"),
    )
    assert taker(project, name) == language


def test_a_folder_above_the_workspace_excludes_nothing(tmp_path):
    root = tmp_path / "build/project"
    assert server_for(DEFAULT_SERVERS, root / "a.c", root).language == "cpp"
    assert server_for(DEFAULT_SERVERS, root / "build/a.c", root) is None


def test_no_pattern_that_is_accepted_makes_the_choice_fail(project):
    chance = random.Random(0)
    for _ in range(200):
        pattern = "".join(chance.choices("ab*?[]{},!^-/\\. ", k=chance.randint(0, 7)))
        path = configure(project, x=entry("x", file_patterns=[pattern], exclude_patterns=[pattern]))
        [server] = read_lsp_file(path, "workspace", Findings())
        assert server_for([server], project.root / "a/b.py", project.root) in (server, None)


def test_a_file_as_people_save_it_reads_like_a_clean_one(project):
    text = '\ufeff{ // ours\r\n"Languages": {"python": {"command": " ty ", "args": "server",\r\n'
    text += '"File_Extensions": [".py", "*.pyi",], "request_timeout_secs": "5"}}}'
    path = project.write(OURS, text)
    [server] = read_lsp_file(path, "workspace", Findings())
    assert server == LanguageServer(
        language="python",
        name="python",
        command="ty",
        args=("server",),
        file_extensions=("py", "pyi"),
        request_timeout_secs=5,
        place=server.place,
    )


@pytest.mark.parametrize(
    ("broken", "code"),
    [
        ({"file_extensions": ["rs"]}, "missing-key"),
        ({"command": "x"}, "missing-key"),
        (entry(" "), "bad-value"),
        (entry("x", args=["a\0"]), "bad-value"),
        ([], "wrong-type"),
    ],
)
def test_a_broken_entry_costs_only_itself(project, broken, code):
    configure(project, broken=broken, python=entry())
    assert [found[:2] for found in project.findings()] == [("warning", code)]
    assert project.findings(OURS) == project.findings()
    assert start(project, trust_workspace=True)[0] == [sys.executable]


def test_a_file_that_does_not_parse_is_named_and_the_run_goes_on(project, model):
    project.write(OURS, '{"languages": ')
    model.script("ok")
    done = project.chat("hi")
    assert done.returncode == 0
    assert "lsp.json:1" in done.stderr


def test_real_files_read_without_a_finding_and_agree_with_the_defaults(corpus):
    if not (paths := list(corpus.parent.glob("setups/*/.kiro/settings/lsp.json"))):
        pytest.skip("There is no real lsp.json beside the corpus.")
    defaults = {server.command: server for server in DEFAULT_SERVERS}
    for path in paths:
        findings = Findings()
        servers = read_lsp_file(path, "workspace", findings)
        assert not findings
        assert len(servers) == len(json.loads(path.read_text())["languages"])
        for server in (server for server in servers if server.command in defaults):
            assert server.args == defaults[server.command].args
            assert server.initialization_options == defaults[server.command].initialization_options


@pytest.mark.parametrize("file", [OURS, USERS])
def test_headless_and_untrusted_the_servers_stay_off_and_the_run_goes_on(project, model, file):
    configure(project, file)
    model.script("ok")
    done = project.chat("hi")
    assert (done.returncode, done.stdout.strip()) == (0, "ok")
    assert done.stderr.count("not trusted to start language servers") == 1
    assert start(project)[0] == []
    assert start(project, trust_workspace=True)[0] == [sys.executable]


def test_servers_that_stay_off_do_not_make_the_folder_trusted(project):
    configure(project)
    effects = []
    write = [Access("fs_write", str(project.path(".kiro/steering/a.md")))]
    project.converse(
        lambda talk: effects.append(talk.active.policy.decide("fs_write", write).effect),
        trust_tools=("write",),
    )
    assert effects == ["ask"]


def test_declining_only_the_servers_goes_on_and_asks_no_more(project):
    configure(project)
    project.agent("other")
    seen = project.converse("/agent swap other", answers=[DECLINE])
    assert len(seen.asked) == 1
    assert "This folder is not trusted to start language servers." in seen.notices


def test_one_question_covers_the_servers_and_all_else(project):
    configure(project, rust=entry("ra", "rs", initialization_options={"check": "./run"}))
    project.agent(allowedTools=["shell"])
    commands, seen = start(project, answers=[THIS_SESSION])
    assert commands == ["ra"]
    assert 'rust: `ra` with {"check": "./run"}' in str(seen.asked[0].details)
    with pytest.raises(HooklineError, match="not trusted"):
        start(project, answers=[DECLINE])


@pytest.mark.parametrize(
    "change", [{"command": "b"}, {"args": ["x"]}, {"initialization_options": {"path": "x"}}]
)
def test_a_change_to_what_would_run_is_asked_about(project, change):
    configure(project, python=entry("a"), go=entry("g", "go"))
    start(project, answers=[REMEMBER])
    configure(project, go=entry("g", "go"), python=entry("a", "py", "pyi"))
    assert start(project, answers=[])[0] == ["g", "a"]
    configure(project, python=entry("a") | change, go=entry("g", "go"))
    assert start(project, answers=[DECLINE])[0] == ["g"]


def test_a_folder_that_was_trusted_before_it_had_servers_does_not_fail(project):
    project.agent(allowedTools=["shell"])
    start(project, answers=[REMEMBER])
    configure(project)
    commands, seen = start(project)
    assert commands == [sys.executable]
    assert any("It will also:\n  start language servers" in text for text in seen.notices)
    assert start(project, answers=[DECLINE])[0] == []


def test_the_users_servers_need_no_question_in_a_trusted_folder(project):
    project.agent(allowedTools=["shell"])
    start(project, answers=[REMEMBER])
    configure(project, USERS)
    assert start(project, answers=[])[0] == [sys.executable]


@pytest.mark.parametrize(("ours", "chosen"), [("sh", "sh"), ("absent", sys.executable)])
def test_the_workspaces_server_wins_unless_only_the_users_is_installed(project, ours, chosen):
    configure(project, python=entry(ours))
    configure(project, USERS)
    assert start(project, trust_workspace=True)[0] == [chosen]


def test_a_subfolder_uses_the_file_of_its_repository(project):
    project.write(".git/HEAD", "ref: refs/heads/main")
    project.write("bin/server").chmod(0o755)
    configure(project, python=entry("bin/server", exclude_patterns=["/app/made"]))
    top, project.root = project.root, project.write("app/a.py").parent
    workspace = Workspace(project.root, project.environ)
    [server] = workspace.folder.language_servers
    assert server.program(project.root, project.environ) == str(top / "bin/server")
    assert (taker(project, "a.py"), taker(project, "made/a.py")) == ("python", None)
    assert workspace.findings == []
    assert start(project)[0] == []
    assert project.judge("fs_write", trust_all_tools=True)(top / OURS) == "deny"


@pytest.mark.parametrize("file", [OURS, USERS])
def test_the_agent_cannot_write_the_file(project, file):
    assert project.judge("fs_write", trust_all_tools=True)(project.path(file)) == "deny"


def test_check_and_doctor_name_only_the_missing_servers_that_a_file_needs(project, model):
    project.environ["PATH"] = str(project.root)
    configure(project, python=entry(), go=entry("gopls", "go"), ruby=entry("solargraph", "rb"))
    for name in ("a.py", "cmd/a.go", "ignored/a.rb"):
        project.write(name)
    project.write(".gitignore", "ignored")
    assert [found[:2] for found in project.findings()] == [("note", "missing-program")]
    assert "go install" in project.run("check").stdout
    report = project.run("doctor", "--model", "nowhere:x").stdout
    assert "for python, is installed" in report
    assert "for go, is not installed" in report
    assert "ruby" not in report


def test_doctor_names_the_compiler_that_would_stand_in_for_typescripts_server(project):
    project.environ["PATH"] = str(project.root)
    project.write("tsc").chmod(0o755)
    project.write("a.ts")
    configure(project, typescript=entry("typescript-language-server", "ts"))
    report = " ".join(project.run("doctor", "--model", "nowhere:x").stdout.split())
    assert "tsc --lsp --stdio` is tried in its place" in report


def test_a_file_beside_the_settings_folder_is_reported(project):
    configure(project, ".kiro/lsp.json")
    assert project.findings() == [("warning", "misplaced-file", 1)]
