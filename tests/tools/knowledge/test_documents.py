import os
import sys

import pytest

from hookline.tools.knowledge.documents import MAX_PDF_BYTES, MAX_TEXT_BYTES
from tests.support.knowledge import pdf


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_hit_has_the_same_lines_and_text_however_the_file_was_saved(base, encoding, line_end):
    text = "# One\nPlums.\n\n# Two\nA quince in a café.\n"
    base.write({"GUIDE.MD": text.replace("\n", line_end).encode(encoding)})
    base.update()
    [hit] = base.search("quince")
    assert (hit.path, hit.first_line, hit.last_line) == (base.root / "GUIDE.MD", 4, 5)
    assert (hit.page, hit.text) == (None, "# Two\nA quince in a café.")


def test_bytes_that_are_not_utf8_cost_only_themselves(base):
    base.write({"a.txt": b"caf\xe9 quince"})
    base.update()
    assert [hit.text for hit in base.search("quince")] == ["caf\ufffd quince"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_may_have_any_name(base):
    names = {os.fsdecode(b"caf\xe9.md"), "two\nlines.md", "it's 100%?.md"}
    base.write(dict.fromkeys(names, "quince"))
    assert base.found("quince") == names


def test_a_file_is_found_by_its_name(base):
    base.write({"release-process.md": "Tag it.", "other.md": "Tag it."})
    assert base.found("release") == {"release-process.md"}


def test_a_hit_in_a_pdf_has_its_page(base):
    base.write({"Manual.PDF": pdf("Plums.", "", "A quince.")})
    base.update()
    assert [(hit.page, hit.text) for hit in base.search("quince")] == [(3, "A quince.")]


def test_each_file_without_text_is_skipped_with_its_reason(base, capfd):
    base.write({"a.md": "quince", "b.bin": b"quince\0", "c.pdf": b"%PDF-1.4", "d.pdf": pdf("")})
    base.write({"e.txt": "quince", "f.pdf": pdf("quince")})
    os.truncate(base.root / "e.txt", MAX_TEXT_BYTES + 1)
    os.truncate(base.root / "f.pdf", MAX_PDF_BYTES + 1)
    for _ in range(2):
        assert {os.path.basename(path): why for path, why in base.update().skipped.items()} == {
            "b.bin": "it is not text",
            "c.pdf": "the PDF is damaged or encrypted",
            "d.pdf": "the PDF has no text, and may be a scan",
            "e.txt": "it is over 8 MiB",
            "f.pdf": "it is over 64 MiB",
        }
    assert base.names("quince") == ["a.md"]
    assert capfd.readouterr() == ("", "")
    base.write({"a.md": b"\0", "b.bin": "quince"})
    assert base.found("quince") == {"b.bin"}
