"""Finding the sessions that Kiro stored, and going on in a copy of one."""

from contextlib import closing

import pytest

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


@pytest.mark.parametrize(
    ("given", "prompt"),
    [(CLASSIC, "from classic"), (V2, "from v2"), (f"sess_{V3}", "from v3")],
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


def test_the_database_is_read_as_a_crash_left_it(project, model):
    suffixes = "", "-wal", "-shm"
    with closing(open_database(project)) as database:
        insert(database, project.root, classic(CLASSIC, classic_exchange("last words")))
        left = {DATABASE + each: project.path(DATABASE + each).read_bytes() for each in suffixes}
    for name, data in left.items():
        project.write(name, data)
    before = files_of_kiro(project)
    project.converse("more", resume_id=CLASSIC)
    assert model.last.prompts == ["last words", "more"]
    assert files_of_kiro(project) == before


def test_a_session_that_is_larger_than_the_window_is_compacted_first(project, server):
    server.tokens = 16_000
    rows = [row for n in range(40) for row in v2_exchange(f"step {n}", "word " * 600)]
    store_v2(project, V2, rows)
    project.converse("more", resume_id=V2)
    assert server.summarised
    assert server.answered[-1].prompts[-1].endswith("more")
