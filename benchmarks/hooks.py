"""What a hook costs beyond starting its shell."""

import json
import os
import subprocess
import timeit
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import run

_HOOKS = 10


def measure() -> Iterator[tuple[str, str]]:
    action = {"type": "command", "command": "true"}
    hooks = [{"name": f"h{n}", "trigger": "PreToolUse", "action": action} for n in range(_HOOKS)]
    files = {".kiro/hooks/all.json": json.dumps({"version": "v1", "hooks": hooks})}
    each = (median(run(50, files).steps_ms) - median(run(50).steps_ms)) / _HOOKS

    def start_shell() -> None:
        subprocess.call(["bash", "-c", "true"], env={"PATH": os.environ["PATH"]})

    shell = 1000 * median(timeit.repeat(start_shell, number=1, repeat=200))
    yield "A hook, beyond starting its shell", f"{each - shell:.1f} ms"
