import pytest

from hookline.core.events import ToolFinished, ToolStarted
from hookline.core.frontend import Approval
from tests.support.script import Call, bash, call


@pytest.mark.parametrize(
    ("bad", "advice"),
    [
        (call("read_fiel", path="a"), "Did you mean 'read_file'?"),
        (call("no such tool!"), "The tools are: read_file"),
        (Call("fs_write", '{"path": "a", "text": "x'), "not valid JSON"),
        (Call("fs_write", '["a", "x"]'), "one JSON object"),
        (Call("fs_write", "[" * 100_000), "not valid JSON"),
        (call("fs_write", path="a"), "fs_write(path: string, text: string)"),
        (call("fs_write", path="a", text=["x"]), "Expected `str`"),
        (call("fs_write", path="a\0", text="x"), "NUL"),
        (bash("touch a", where="sub"), "no argument 'where'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_call_gets_advice_and_nothing_runs(project, api, bad, advice):
    [result] = project.results_of(bad)
    assert result.status == "invalid"
    assert advice in result.text
    assert not list(project.root.iterdir())


def test_nulls_commentary_and_quoted_numbers_are_understood(project):
    [result] = project.results_of(bash("echo hi", cwd=None, timeout="5", explanation="greets"))
    assert result.text == "hi\n"


def test_neighbouring_reads_run_together_and_a_write_waits(project, model):
    project.write("a", "old")
    read = [call("read_file", path="a") for _ in range(3)]
    model.script([*read[:2], call("fs_write", path="a", text="new"), read[2]], "Done.")
    seen = project.converse(trust_all_tools=True)
    order = [type(event) for event in seen.of(ToolStarted | ToolFinished)]
    assert order == [ToolStarted] * 2 + [ToolFinished] * 2 + [ToolStarted, ToolFinished] * 2
    assert model.last.results == ["1\told", "1\told", "Overwrote a (1 line).", "1\tnew"]


def test_untrusted_only_reads_in_the_workspace_run(project):
    project.write("inside", "x")
    project.path("link").symlink_to(project.write("~/outside", "secret"))
    calls = [call("read_file", path=path) for path in ("inside", "../home/outside", "link")]
    calls += [bash("touch made"), call("fs_write", path="made", text="")]
    results = project.results_of(calls, trust_all_tools=False)
    assert [result.status for result in results] == ["ok"] + ["refused"] * 4
    assert not project.path("made").exists()


@pytest.mark.parametrize("name", ["write", "fs_write", "fsWrite", "fs_*"])
def test_trust_covers_the_named_tool_alone(project, name):
    calls = [call("fs_write", path="a", text=""), bash("touch b")]
    results = project.results_of(calls, trust_all_tools=False, trust_tools=(name,))
    assert [result.status for result in results] == ["ok", "refused"]


def test_an_approval_shows_the_change_and_a_refusal_reaches_the_model(project, model):
    project.write("a", "old\n")
    model.script([call("fs_write", path="a", text="new\n"), bash("touch b")], "Done.")
    seen = project.converse(answers=[True, Approval(granted=False, message="Use make.")])
    assert (seen.asked[0].change.before, seen.asked[0].change.after) == ("old\n", "new\n")
    assert model.last.results[1] == "The user refused this. Use make."
    assert not project.path("b").exists()
