"""Which of the engines' names for a tool a hook is sent."""

import json

import pytest

from hookline.hooks.naming import expects_short_names
from hookline.hooks.scripts import code_of
from tests.support.hooks import RECORD, hook, recorded
from tests.support.script import bash, call

READS = "T=$(jq -r .tool_name)\n"
GUARD = """#!/bin/sh
# Older versions said "execute_bash".
grep -q '"tool_name": *"shell"' && exit 2
exit 0
"""


@pytest.mark.parametrize(
    ("name", "code", "is_short"),
    [
        ("g.sh", READS + '[ "$T" = "shell" ]', True),
        ("g.sh", READS + "[[ $T != write ]] || echo 'Do not use fs_write here'", True),
        ("g.sh", READS + 'case "$T" in\r\n  read|write) exit 2;;\r\nesac', True),
        ("g.sh", READS + "case $T in shell) exit 2;; esac # not 'execute_bash'", True),
        ("g.sh", READS + "echo $T | grep -qE '^(shell|write)$'", True),
        ("g.sh", READS + "case $T in shell|execute_bash) exit 2;; esac", False),
        ("g.sh", READS + "case $T in fs_*) exit 2;; shell) exit 2;; esac", False),
        ("g.sh", READS + "[[ $T =~ fs_(read|write) ]]", False),
        ("g.sh", READS + "# [ $T = shell ]\nread -r x; echo 'cannot write there'", False),
        ("g.sh", READS + "jq '.tool_tags | index(\"shell\")'", False),
        ("g.sh", 'echo "read"', False),
        ("g.py", '"""Not "fs_write"."""\nif e["tool_name"] in ("write",): pass', True),
        ("g.py", 'e = sys.stdin.read(); run(e["tool_name"], shell=True)', False),
        ("g.ts", '/* "use_subagent" */ e.tool_name === "subagent" // "fs_read"', True),
        ("g.ts", 'f("http://x", e.tool_name, "shell", "execute_bash")', False),
        ("g.log", '{"tool_name": "shell"}', False),
    ],
)
def test_the_choice_follows_the_code(tmp_path, name, code, is_short):
    (tmp_path / name).write_bytes(code.encode())
    assert expects_short_names(code_of(f"run {name}", tmp_path)) == is_short


@pytest.mark.parametrize(
    "command",
    [
        "hooks/guard",
        'sh "${WORKSPACE_ROOT}/hooks/guard" now',
        '"$(git rev-parse --show-toplevel)"/hooks/guard',
        "cd hooks && ./guard",
        "bash 'my hooks/outer.sh'",
    ],
)
def test_the_script_is_found(tmp_path, command):
    for name, code in {
        "hooks/guard": GUARD,
        "my hooks/outer.sh": '. "$(dirname "$0")/../hooks/guard"; source outer.sh',
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(code)
    assert expects_short_names(code_of(command, tmp_path))


@pytest.mark.parametrize(
    ("setting", "names"),
    [("auto", ["short", "long"]), ("long", ["long", "long"]), ("short", ["short", "short"])],
)
def test_the_choice_is_listed_and_the_setting_overrides_it(project, setting, names):
    project.write("guard.sh", GUARD)
    project.agent(hooks={"preToolUse": [{"command": "sh guard.sh"}, {"command": RECORD}]})
    project.configure({"hooks.toolNames": setting})
    listed = json.loads(project.run("hooks", "list", "--format", "json").stdout)
    assert [entry["tool_names"] for entry in listed] == names
    assert f"tool names: {names[0]}" in project.run("hooks", "list").stdout
    ran, _ = project.results_of(bash("true"), call("str_replace", path="a", oldStr="x", newStr="y"))
    assert (ran.status == "refused") == (names[0] == "short")
    edit = recorded(project)[1]
    expected = ("write", "strReplace") if names[1] == "short" else ("fs_write", "str_replace")
    assert (edit["tool_name"], edit["tool_input"]["command"]) == expected


def test_a_v3_script_that_knows_only_the_agents_own_name_is_sent_it(project):
    project.agent("qa")
    project.agent(hooks=[hook("PreToolUse", "! grep -q 'tool_name.*\"subagent_qa' || exit 2")])
    [result] = project.results_of(call("invoke_sub_agent", name="qa", prompt="p"))
    assert result.status == "refused"


@pytest.mark.parametrize(
    ("code", "is_short"),
    [
        ('T=$(jq -r .tool_name); case "$T" in *bash*) kind="shell"; exit 2;; esac', False),
        ('if "bash" in d["tool_name"]: block("shell")', False),
        ('if d["tool_name"].startswith("fs"): record("write")', False),
        ('save({"tool": d["tool_name"], "kind": "write"})', False),
        ('log(d.tool_name); log("write"); spawn(c, {shell: true})', False),
        ("({shell: f, write: g})[d.tool_name]()", True),
        ('T=$(jq -r .tool_name); [ "$T" = "shell" ] && exit 2', True),
    ],
)
def test_only_a_comparison_counts_and_not_a_word_that_is_stored_or_printed(code, is_short):
    assert expects_short_names(code) == is_short


@pytest.mark.parametrize(
    ("statement", "module"),
    [("from common import tool", "common.py"), ("import os, lib.common", "lib/common.py")],
)
def test_python_modules_beside_a_script_are_read_too(project, statement, module):
    project.write("hooks/guard.py", f'{statement}\nif tool() == "shell": exit(2)')
    project.write(f"hooks/{module}", 'def tool(): return payload["tool_name"]')
    assert expects_short_names(code_of("python3 hooks/guard.py", project.root))
