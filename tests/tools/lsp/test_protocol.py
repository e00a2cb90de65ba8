import random
from pathlib import Path

import pytest

from hookline.kiro.settings.lsp_defaults import DEFAULT_SERVERS
from hookline.tools.lsp.launch import root_for
from hookline.tools.lsp.protocol import Position, TextIndex, path_of
from hookline.tools.lsp.transport import Framer


def test_positions_agree_with_the_utf_16_codec():
    dice = random.Random(1)
    for _ in range(300):
        lines = ["".join(dice.choices("a\té漢🛒\f\u2028", k=dice.randrange(6))) for _ in range(4)]
        index = TextIndex(dice.choice(["\n", "\r\n"]).join(lines))
        for number, line in enumerate(lines):
            for column in range(len(line) + 1):
                position = Position(number, len(line[:column].encode("utf-16-le")) // 2)
                assert index.position_at(number + 1, column + 1) == position
                assert index.row_and_column(position) == (number + 1, column + 1)


def test_a_place_past_the_end_stands_for_the_end():
    index = TextIndex("ab\r\ncd")
    assert [index.offset_of(Position(line, 99)) for line in (0, 1, 2)] == [2, 6, 6]
    assert index.position_at(1, 99) == Position(0, 2)
    assert index.position_at(99, 1) == Position(1, 2)


def test_messages_are_found_however_the_stream_is_cut():
    dice = random.Random(2)
    bodies = [b"{}", '"🛒"'.encode(), b"Content-Length: 1\r\n\r\n", b"x" * 3000]
    headers = [
        b"Content-Length: %d\r\n\r\n",
        b"A banner\ncontent-length:%d\r\nContent-Type: application/json\r\n\r\n",
        b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n",
    ]
    for _ in range(100):
        sent = dice.choices(bodies, k=5)
        stream = b"".join(dice.choice(headers) % len(body) + body for body in sent)
        framer, size = Framer(), dice.choice([1, 7, 100, 5000])
        chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
        assert [body for chunk in chunks for body in framer.feed(chunk)] == sent


def test_a_uri_names_the_same_file_however_it_is_escaped():
    for uri in ("file:///a%20b/%40c%23.ts", "file://localhost/a b/@c%23.ts"):
        assert path_of(uri) == Path("/a b/@c#.ts")
    assert path_of("jdt://contents/String.class") is None


@pytest.mark.parametrize(
    ("language", "markers", "root"),
    [
        ("python", [], "."),
        ("python", ["pyproject.toml", "one/setup.py"], "one"),
        ("python", ["../pyproject.toml"], "."),
        ("rust", ["Cargo.toml", "Cargo.lock", "one/Cargo.toml"], "."),
    ],
)
def test_the_root_is_the_nearest_project_in_the_repository(project, language, markers, root):
    for name in (".git/HEAD", *markers):
        project.write(name)
    [server] = [each for each in DEFAULT_SERVERS if each.language == language]
    assert root_for(server, project.path("one/src/file"), project.root) == project.path(root)
