"""Output beyond the saved copy, of which only the tail is searched for keys."""

from hookline.core.capture import Capture, OutputStore
from hookline.core.secrets import MASK, Secrets
from tests.support.project import KEY


def test_no_part_of_a_key_reaches_the_tail_wherever_it_falls(tmp_path, monkeypatch):
    monkeypatch.setattr("hookline.core.capture.SAVED_OUTPUT_BYTES", 100)
    store = OutputStore(tmp_path, 90, Secrets({}, [], [KEY]))
    for after in range(150):
        text = "." * 700 + KEY + "." * after
        for cut in (len(text) - 10, 400):
            capture = Capture(store)
            for piece in (text[:300], text[300:cut], text[cut:]):
                capture.write(piece.encode())
            assert capture.finish().splitlines()[-1] == text.replace(KEY, MASK)[-60:]


def test_what_is_skipped_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("hookline.core.capture.SAVED_OUTPUT_BYTES", 100)
    capture = Capture(OutputStore(tmp_path, 90, Secrets({}, [], [KEY])))
    for _ in range(10):
        capture.write(b"." * 1000)
    assert "[9,910 bytes left out. The first 100 bytes" in capture.finish()
