import stat

from tests.support.project import KEY
from tests.support.script import bash, call


def test_each_record_is_on_disk_before_the_next_step(project):
    [result] = project.results_of(bash("cut -d'\"' -f4 ~/.hookline/sessions/*.jsonl"))
    assert result.text.split() == ["session", "prompt", "reply", "started"]
    header, *_, ending = project.log()
    assert (header["version"], header["cwd"], header["model"]) == (1, str(project.root), "mock:m")
    assert (ending["type"], ending["reason"]) == ("ended", "end_turn")


def test_only_the_owner_can_read_a_log_and_no_key_is_in_it(project, model):
    project.write(".env", f"KEY={KEY}")
    model.script(call("read_file", path=".env"), "Done.")
    project.converse(f"My key is {KEY}")
    [log] = project.path("~/.hookline/sessions").glob("*.jsonl")
    assert KEY not in log.read_text()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (log, log.parent)] == [0o600, 0o700]


def test_a_log_that_cannot_be_written_stops_the_run_before_the_model_is_asked(project, model):
    project.write("~/.hookline/sessions", "a file in the way")
    run = project.chat("hi")
    assert run.returncode == 1
    assert "Cannot write the session log" in run.stderr
    assert not model.requests
