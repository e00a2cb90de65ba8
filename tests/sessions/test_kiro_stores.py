"""Finding the sessions that Kiro stored, and going on in a copy of one."""

import json
from contextlib import closing

import pytest

from hookline.core.errors import HooklineError
from tests.support.kiro_sessions import (
    DATABASE,
    SIGN_IN,
    classic,
    classic_exchange,
    insert,
    open_database,
    store_classic,
    store_v2,
    store_v3,
    v2_exchange,
    v3_exchange,
)
from tests.support.window import Windowed

CLASSIC, V2, V3 = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "123")


@pytest.fixture(autouse=True)
def server(model):
    return Windowed(model, 10**6)


@pytest.fixture
def stored(project):
    store_classic(project, classic(CLASSIC, classic_exchange("from classic")))
    store_v2(project, V2, v2_exchange("from v2"), updated_at="2025-01-01T00:00:00Z")
    store_v3(project, V3, v3_exchange("from v3"), lastModifiedAt="2025-06-01T00:00:00Z")


def files_of_kiro(project):
    paths = (path for name in ("~/.kiro", "~/.local") for path in project.path(name).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def offered(project, command="/chat resume"):
    (question,) = project.converse(command, answers=[None]).asked
    return [option.label for option in question.options]


@pytest.mark.parametrize(
    ("given", "prompt"),
    [(CLASSIC, "from classic"), (V2, "from v2"), (f"sess_{V3}", "from v3"), (V2[:8], "from v2")],
)
def test_an_id_opens_a_copy_once_and_kiros_files_stay_as_they_are(
    project, model, stored, given, prompt
):
    before = files_of_kiro(project)
    assert "a copy of Kiro's session" in project.converse("one", resume_id=given).notices[0]
    project.converse("two", resume_id=given)
    assert model.last.prompts == [prompt, "one", "two"]
    assert files_of_kiro(project) == before
    assert SIGN_IN not in project.latest_log().read_text()
    project.converse(f"/chat load {given}", "afresh")
    assert model.last.prompts == [prompt, "afresh"]


@pytest.mark.parametrize("command", ["/chat resume", "/sessions"])
def test_a_picker_offers_each_of_this_folders_once(project, model, stored, command):
    store_v2(project, V3, v2_exchange("before V3 took it over"))
    store_v2(project, "elsewhere", v2_exchange("no"), cwd=str(project.home))
    store_v2(project, "child", v2_exchange("no"), parent_session_id=V2)
    store_v2(project, "empty", [])
    assert [row[18:] for row in offered(project, command)] == [
        "(Kiro) from v3  33333333",
        "(Kiro) from v2  22222222",
        "(Kiro) from classic  11111111",
    ]
    project.converse(command, "more", answers=[2])
    assert model.last.prompts == ["from classic", "more"]
    assert ["(Kiro)" in row for row in offered(project, command)] == [False, True, True]


def test_a_search_reads_the_titles(project, stored):
    assert len(offered(project, "/sessions classic")) == 1
    assert "No session matches" in project.converse("/sessions walrus").outcome


def test_resume_and_the_list_only_point_to_them(project, model, stored):
    listing = project.run("chat", "--list-sessions", "--format", "json")
    assert json.loads(listing.stdout) == []
    assert "Kiro has 3 sessions" in project.run("chat", "--list-sessions").stderr
    assert "Kiro has 3 sessions" in project.converse("new", resume=True).notices[0]
    assert model.last.prompts == ["new"]


def test_the_database_is_read_while_kiro_has_it_open(project, model):
    with closing(open_database(project)) as database:
        insert(database, project.root, classic(CLASSIC, classic_exchange("fresh")))
        older = json.dumps(classic("older", classic_exchange("from Amazon Q")))
        database.execute("INSERT INTO conversations VALUES (?, ?)", (str(project.root), older))
        assert "from Amazon Q" in project.chat("/chat resume").stdout
        project.chat("--resume-id", CLASSIC, "more")
    assert model.last.prompts == ["fresh", "more"]


@pytest.mark.parametrize("suffixes", [("", "-wal", "-shm"), ("", "-wal")])
def test_the_database_is_read_as_a_crash_or_a_backup_left_it(project, model, suffixes):
    with closing(open_database(project)) as database:
        insert(database, project.root, classic(CLASSIC, classic_exchange("last words")))
        left = {DATABASE + each: project.path(DATABASE + each).read_bytes() for each in suffixes}
    for name, data in left.items():
        project.write(name, data)
    before = files_of_kiro(project)
    project.converse("more", resume_id=CLASSIC)
    assert model.last.prompts == ["last words", "more"]
    assert files_of_kiro(project) == before


def test_an_empty_wal_is_left_alone(project, model):
    store_classic(project, classic(CLASSIC, classic_exchange("saved")))
    project.write(f"{DATABASE}-wal")
    before = files_of_kiro(project)
    project.converse("more", resume_id=CLASSIC)
    assert model.last.prompts == ["saved", "more"]
    assert files_of_kiro(project) == before


def test_a_linked_database_is_read_with_the_wal_beside_its_target(project, model):
    with closing(open_database(project)) as database:
        insert(database, project.root, classic(CLASSIC, classic_exchange("fresh")))
        link = project.path("~/elsewhere/kiro-cli/data.sqlite3")
        link.parent.mkdir(parents=True)
        link.symlink_to(project.path(DATABASE))
        project.environ["XDG_DATA_HOME"] = str(link.parent.parent)
        project.chat("--resume-id", CLASSIC, "more")
    assert model.last.prompts == ["fresh", "more"]


def test_damage_is_reported_and_hides_no_other_session(project, stored):
    project.write(DATABASE, "not a database" * 100)
    store_v2(project, "broken", [7], title="broken")
    seen = project.converse("/chat resume")
    assert "Cannot read Kiro's database" in seen.notices[0]
    assert "from v2" in seen.outcome
    with pytest.raises(HooklineError, match=r"broken\.jsonl is empty or damaged"):
        project.converse(resume_id="broken")
    with pytest.raises(HooklineError, match="There is no session 'typo'"):
        project.converse(resume_id="typo")


def test_a_session_that_is_larger_than_the_window_is_compacted_first(project, server):
    server.tokens = 16_000
    rows = [row for n in range(40) for row in v2_exchange(f"step {n}", "word " * 600)]
    store_v2(project, V2, rows)
    project.converse("more", resume_id=V2)
    assert server.summarised
    assert server.answered[-1].prompts[-1].endswith("more")
