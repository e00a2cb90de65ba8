"""The text of the macOS profile. No test runs it."""

import json
import re

import pytest

from hookline.policy.file_rules import file_rules
from hookline.policy.session import SessionTrust
from hookline.sandbox.layout import Layout
from hookline.sandbox.seatbelt import profile
from hookline.workspace.permissions import policy_for
from hookline.workspace.workspace import Workspace


def lines_of(layout, is_network_open=False):
    return "\n".join(profile(layout, "/private/tmp/t", is_network_open=is_network_open)).split("\n")


def test_later_rules_narrow_earlier_ones():
    modes = {"/w": "writable", "/w/.git": "writable", "/w/.git/config": "read-only"}
    layout = Layout(modes | {"/h/.hookline": "hidden", "/h/.hookline/cache": "writable"})
    layout.protected_globs = ["/h/.hookline"]
    expected = [
        "(version 1)",
        "(deny default)",
        "(allow file-read*)",
        '(deny file-read-data file-write* (subpath "/h/.hookline"))',
        '(allow file-write* (subpath "/w"))',
        '(deny file-write-unlink (literal "/w/.git"))',
        '(deny file-write* (subpath "/w/.git/config"))',
        r'(deny file-write* (regex "^/h/\\.hookline(/|$)"))',
        '(allow file-write* (subpath "/h/.hookline/cache"))',
    ]
    assert [line for line in lines_of(layout) if line in expected] == expected


def test_a_name_stays_text():
    text = "\n".join(lines_of(Layout({'/w/a") (allow default) ("\\': "hidden"})))
    code = re.sub(r'"(\\.|[^"\\])*"', "", text)
    assert "allow default" not in code
    assert code.count("(") == code.count(")")


@pytest.mark.parametrize("is_open", [False, True])
def test_only_an_open_network_reaches_other_machines(is_open):
    assert any('(remote ip "*:*")' in line for line in lines_of(Layout({}), is_open)) == is_open


@pytest.mark.parametrize(
    "name", [".env", "a/.env", "xenv", "keys/a.pem", "keys/a/b.pem", "a/keys/a.pem", "v/1/x", "v/a"]
)
def test_the_regexes_agree_with_the_rules(project, name):
    project.rules(("deny", "fs_read", "**/.env", "keys/*.pem", "v/[0-9]/**"))
    workspace = Workspace(project.root, project.environ)
    policy = policy_for(workspace, workspace.agent(None), SessionTrust(), trusted=True)
    layout = Layout({})
    layout.hidden_globs = file_rules(policy).hidden_globs
    regexes = re.findall(r'deny file-read-data \(regex (".*")', "\n".join(lines_of(layout)))
    is_hidden = any(re.match(json.loads(regex), str(project.path(name))) for regex in regexes)
    assert is_hidden == (project.judge("fs_read")(name) == "deny")
