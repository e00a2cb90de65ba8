import stat
import sys
from pathlib import Path

import pytest

from hookline.core.secrets import MASK
from hookline.tools.files.edit import WriteFile
from hookline.tools.functions import tool_from
from hookline.tools.mcp.tool import OutsideTool
from tests.support.project import KEY
from tests.support.script import call


def broken(*_):
    raise ZeroDivisionError(f"broken with {KEY}")


def traceback_named_in(result, project):
    path = Path(result.text.rpartition(" is in ")[2].removesuffix("]"))
    assert path.is_relative_to(project.path("~/.hookline"))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    return path.read_text()


@pytest.mark.parametrize("method", ["parse", "title", "touches", "change", "_edit", "run"])
def test_an_exception_in_a_tool_fails_only_its_call(project, model, monkeypatch, method):
    monkeypatch.setattr(WriteFile, method, broken)
    model.script([call("fs_write", path="a", text=""), call("list_directory", path=".")], "Done.")
    seen = project.converse(answers=[True])
    failed, listed = seen.results
    assert (failed.status, listed.status, seen.outcome.reason) == ("failed", "ok", "end_turn")
    assert failed.text.startswith(f"ZeroDivisionError: broken with {MASK}")
    traceback = traceback_named_in(failed, project)
    assert "in broken" in traceback
    assert KEY not in traceback


def test_so_does_one_in_a_python_function_or_an_mcp_tool(project):
    def divides():
        broken()

    def exits():
        sys.exit(3)

    tools = tool_from(divides), tool_from(exits), OutsideTool("@server/tool", "", {}, broken)
    calls = [call(name) for name in ("divides", "exits", "tool")]
    results = project.results_of(calls, tools=tools)
    assert [result.status for result in results] == ["failed"] * 3
    assert all("Traceback" in traceback_named_in(result, project) for result in results)


@pytest.mark.parametrize("query", ["(?au)x", "(?aL)x", "(?V0V1)x", "(?V0)(?V1)x", "x{99999999999}"])
def test_a_regex_that_cannot_be_compiled_is_a_clear_error(project, query):
    [result] = project.results_of(call("grep_search", query=query))
    assert result.text.startswith(("query is not a valid regex", "The regex repeats too often"))
