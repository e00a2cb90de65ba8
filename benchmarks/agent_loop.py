"""Start-up, the overhead of a step, and memory."""

import json
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import run


def measure() -> Iterator[tuple[str, str]]:
    run(0)  # Compiles the bytecode.
    starts = [run(0) for _ in range(9)]
    yield "Start to first request", f"{median(start.start_ms for start in starts):.0f} ms"
    over_tls = median(run(0, tls=True).start_ms for _ in range(9))
    yield "The same over TLS", f"{over_tls:.0f} ms"
    yield "First request", f"{starts[0].first_request_bytes:,} bytes"
    yield "A shell step, over 50 steps", f"{median(run(50).steps_ms):.1f} ms"
    long = run(500)
    yield "A shell step, the last 50 of 500", f"{median(long.steps_ms[-50:]):.1f} ms"
    yield "Peak memory, 500 steps", f"{long.peak_mib:.0f} MiB"
    # The window is so wide that nothing is compacted, and the last request holds every step.
    settings = json.dumps({"models": {"openai:instant": {"contextWindow": 10**7}}})
    steps = run(5050, {"../.hookline/settings.json": settings}).steps_ms
    growth = median(steps[-50:]) / median(steps[:50])
    yield "A step after 5,000 others, against the first", f"{growth:.1f} times"
