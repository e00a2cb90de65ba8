"""What a file hook adds to a shell command in a large workspace."""

import json
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import run

_STEPS = 15
_WRITES = "echo x >> README.md; echo step {}"


def measure() -> Iterator[tuple[str, str]]:
    action = {"type": "command", "command": "true"}
    hooks = {"version": "v1", "hooks": [{"name": "h", "trigger": "PostFileSave", "action": action}]}
    files = {f"part{n // 1000}/unit{n // 10}/file{n}.py": "" for n in range(100_000)}
    files |= {".gitignore": "*.pyc\n/build\n", ".kiro/hooks/all.json": json.dumps(hooks)}
    plain = median(run(_STEPS, command=_WRITES).steps_ms)
    first, *later = run(_STEPS, files, command=_WRITES).steps_ms
    added = f"{median(later) - plain:.0f} ms, and {first - plain:.0f} ms the first time"
    yield "A file hook at 100,000 files, for a command that writes", added
    reading = median(run(_STEPS, files).steps_ms) - median(run(_STEPS).steps_ms)
    yield "The same for a command that only reads", f"{reading:.1f} ms"
