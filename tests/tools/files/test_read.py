import base64
import re

import pytest

from hookline.core.images import MAX_IMAGE_BYTES
from hookline.tools.files.listing import MAX_LISTED
from tests.support.script import call

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.mark.parametrize(
    ("content", "arguments", "shown"),
    [
        (b"\xef\xbb\xbfa\r\n\nb", {}, "1\ta\n2\t\n3\tb"),
        ("é\n".encode("utf-16"), {}, "1\té"),
        (b"a\xe9\xa0b\fc\n", {}, "1\ta\ufffd\ufffdb\fc"),
        (b"", {}, "[Nothing to show: the file has 0 lines.]"),
        (b"a\n", {"offset": 5}, "[Nothing to show: the file has 1 line.]"),
        (b"a\nb\nc\n", {"offset": 1, "limit": 1},
         "2\tb\n[The file goes on. To continue, use offset 2.]"),
        pytest.param(b"x" * 9000 + b"\r\nb", {}, f"1\t{'x' * 2000} [7,000 more characters]\n2\tb",
                     id="long line"),
        (b"a\0b", {}, "f is a binary file. Use execute_bash to work with it."),
    ],
)  # fmt: skip
def test_what_a_read_shows(project, content, arguments, shown):
    project.write("f", content)
    assert project.results_of(call("read_file", path="f", **arguments))[0].text == shown


def test_a_page_that_fills_the_limit_says_where_to_go_on(project):
    project.write("f", ("x" * 100 + "\n") * 2000)
    (page,) = project.results_of(call("read_file", path="f"))
    *lines, note = page.text.splitlines()
    assert [int(line.split()[0]) for line in lines] == list(range(1, len(lines) + 1))
    assert re.search(rf"use offset {len(lines)}\.", note)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (PNG, "png"),
        (b"\xff\xd8\xff\xe0", "jpeg"),
        (b"GIF89a", "gif"),
        (b"RIFF\n\0\0\0WEBP", "webp"),
    ],
)
def test_an_image_is_known_by_its_content(project, model, data, kind):
    project.write("f.txt", data)
    (result,) = project.results_of(call("read_file", path="f.txt"))
    assert [image.media_type for image in result.images] == [f"image/{kind}"]
    assert base64.b64encode(data).decode() in model.last.text


def test_what_cannot_be_read_is_explained(project):
    project.write("big.png", PNG + bytes(MAX_IMAGE_BYTES))
    cases = {"big.png": "is damaged", ".": "Use list_directory", "gone": "gone: No such file"}
    results = project.results_of([call("read_file", path=path) for path in cases])
    for why in cases.values():
        assert any(result.status == "failed" and why in result.text for result in results)


def test_a_listing_shows_links_and_ignored_folders_without_entering_them(project):
    for name in (".git/config", "build/out", "src/deep/er/file"):
        project.write(name)
    project.write(".gitignore", "build/\n")
    project.path("link").symlink_to("src")

    shallow, deep = project.results_of(
        call("list_directory", path="."), call("list_directory", path=".", depth=3)
    )

    top = [".git/", ".gitignore", "build/", "link -> src", "src/"]
    assert shallow.text.splitlines() == top
    assert deep.text.splitlines() == [*top, "src/deep/", "src/deep/er/"]


def test_a_long_listing_loses_its_deepest_entries_first(project):
    for name in ("z", *(f"a/{number}" for number in range(MAX_LISTED))):
        project.write(name)
    (result,) = project.results_of(call("list_directory", path=".", depth=2))
    *entries, note = result.text.splitlines()
    assert (len(entries), entries[-1]) == (MAX_LISTED, "z")
    assert note.startswith("[Stopped at 500 entries.")
