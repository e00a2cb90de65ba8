"""How soon the prompt takes input, and what a long reply costs."""

import os
import resource
import tempfile
import threading
import time
from collections.abc import Iterator
from statistics import median

import pexpect

from benchmarks.harness import PROGRAM, InstantModel, run

_TEN_LINES = (
    "## Part\nSome **bold** words, and `code`, in a sentence.\n- one\n- two\n\n"
    "```python\ndef double(x):\n    return 2 * x  # twice\n```\n\n"
)


def measure() -> Iterator[tuple[str, str]]:
    ratio = median(_session(0)[0] / run(0).start_ms for _ in range(9))
    yield "Start to the prompt's first echo, against headless", f"{ratio:.2f} times"
    none, short, long = (median(_session(n)[1] for _ in range(3)) for n in (0, 500, 5000))
    beyond = f"{(long - none) / (short - none):.1f} beyond an empty one"
    yield "CPU for a reply of 5,000 lines, against 500", f"{long / short:.1f} times; {beyond}"


def _session(lines: int) -> tuple[float, float]:
    """Milliseconds until a typed character is drawn, and the seconds of CPU in all."""
    words = [f"{word} " for word in (_TEN_LINES * (lines // 10) + "The-end").split(" ")]
    with tempfile.TemporaryDirectory() as home, InstantModel(0, words) as model:
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{model.server_port}/v1"
        environ = {
            "HOME": home,
            "PATH": os.environ["PATH"],
            "OPENAI_BASE_URL": url,
            "TERM": "xterm",
        }
        before, started = _cpu_seconds(), time.perf_counter()
        arguments = ["--model", "openai:instant"]
        child = pexpect.spawn(str(PROGRAM), arguments, cwd=home, env=environ, searchwindowsize=4000)
        child.delaybeforesend = None
        child.expect_exact(">")
        child.send("@")
        child.expect_exact("@")
        elapsed = 1000 * (time.perf_counter() - started)
        child.send("go \r/quit\r")
        child.expect_exact("The-end", timeout=120)
        child.expect(pexpect.EOF)
        child.wait()
        model.shutdown()
    return elapsed, _cpu_seconds() - before


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
