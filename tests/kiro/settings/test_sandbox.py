"""Reading and merging `sandbox.json`."""

import pytest

from hookline.kiro.settings.sandbox import save_sandbox
from hookline.workspace.workspace import Workspace

USERS, PROJECTS = "~/.kiro/settings/sandbox.json", ".kiro/settings/sandbox.json"
BLOCKED, COMMON, ALLOWED = "DEFAULT_BLOCKED", "COMMON_DEPENDENCIES", "DEFAULT_ALLOWED"


def merged(project):
    settings = Workspace(project.root, project.environ).folder.sandbox
    return settings.enabled, settings.network


@pytest.mark.parametrize(
    ("users", "projects", "expected"),
    [
        (None, None, (False, BLOCKED)),
        ((True, ALLOWED), None, (True, ALLOWED)),
        ((True, ALLOWED), (False, None), (True, ALLOWED)),
        ((True, ALLOWED), (True, COMMON), (True, COMMON)),
        ((True, COMMON), (True, ALLOWED), (True, COMMON)),
        ((True, None), (True, ALLOWED), (True, BLOCKED)),
        ((False, BLOCKED), (True, ALLOWED), (True, BLOCKED)),
        (None, (True, COMMON), (True, COMMON)),
    ],
)
def test_a_project_only_tightens(project, users, projects, expected):
    for path, values in ((USERS, users), (PROJECTS, projects)):
        if values:
            project.write(path, {"enabled": values[0], "networkAccess": values[1]})
    assert merged(project) == expected
    is_ignored = bool(projects) and projects[1] not in (None, expected[1])
    assert (("warning", "sandbox-loosened", 3) in project.findings()) == is_ignored


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n// Ours.\r\n"enabled": true,\r\n"networkAccess": "COMMON_DEPENDENCIES",\r\n}',
        '{"enabled": true, "networkAccess": "common_dependencies", "later": 1}',
    ],
)
def test_a_file_as_people_save_it(project, text):
    project.write(USERS, text)
    assert merged(project) == (True, COMMON)


@pytest.mark.parametrize("path", [USERS, PROJECTS])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"enabled": tru',
        '{"Enabled": true, "ENABLED": false}',
        '{"enabled": false, "Enabled": true}',
        '{"enabled": true, "networkAccess": "x"}',
    ],
)
def test_a_file_with_an_error_gives_the_tightest_sandbox_and_says_so(project, path, text):
    project.write(path, text)
    assert merged(project) == (True, BLOCKED)
    findings = Workspace(project.root, project.environ).findings
    assert any("Until then the sandbox is on" in finding.fix for finding in findings)


@pytest.mark.parametrize("is_on", [True, False])
def test_keys_in_another_letter_case_are_read_and_saved_in_place(project, is_on):
    path = project.write(USERS, {"Enabled": is_on, "NetworkAccess": COMMON})
    assert merged(project) == (is_on, COMMON)
    assert project.findings() == [("warning", "key-case", 2), ("warning", "key-case", 3)]
    save_sandbox(path, "enabled", not is_on, Workspace(project.root, project.environ).homes.writer)
    assert merged(project) == (not is_on, COMMON)
    assert "enabled" not in project.read(USERS)
