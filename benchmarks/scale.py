"""A large configuration and a large tree, and each at another tenfold size."""

import json
import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import run


def measure() -> Iterator[tuple[str, str]]:
    # A shared machine changes speed from second to second, so only neighbours are compared.
    pairs = [(run(0), run(0, configuration(1))) for _ in range(45)]
    ratio = median(large.start_ms / empty.start_ms for empty, large in pairs)
    yield "Start with a large `.kiro/`, against an empty one", f"{ratio:.2f} times"
    pairs = [(run(0, configuration(1)), run(0, configuration(10))) for _ in range(5)]
    time = median(huge.start_ms / large.start_ms for large, huge in pairs)
    memory = median(huge.peak_mib / large.peak_mib for large, huge in pairs)
    yield "The same at ten times its size", f"{time:.1f} in time, {memory:.1f} in memory"
    if shutil.which("rg"):
        (_, few, small), (bare, many, big) = _search(10_000), _search(100_000)
        yield "A search of 100,000 files, against bare `rg`", f"{many / bare:.2f} times"
        yield (
            "The same against 10,000 files",
            f"{many / few:.1f} in time, {big / small:.1f} in memory",
        )


def configuration(times: int) -> dict[str, str]:
    """50 agents, 100 hooks, 1,000 rules and 100 skills, so many times."""
    files, action = {}, {"type": "command", "command": "true"}
    for n in range(50 * times):
        agent = {
            "name": f"a{n}",
            "description": f"Agent {n}",
            "prompt": "Be brief.",
            "tools": ["read", "shell"],
        }
        files[f".kiro/agents/a{n}.json"] = json.dumps(agent, indent=2)
    for n in range(100 * times):
        hook = {"name": f"h{n}", "trigger": "PreToolUse", "matcher": "write", "action": action}
        files[f".kiro/hooks/h{n}.json"] = json.dumps({"version": "v1", "hooks": [hook]}, indent=2)
        skill = f"---\nname: s{n}\ndescription: Does the work of kind {n}\n---\nDo it well.\n"
        files[f".kiro/skills/s{n}/SKILL.md"] = skill
    rules = (
        f'  - capability: shell\n    effect: {("allow", "deny")[n % 2]}\n    match: ["task{n} *"]\n'
        for n in range(1000 * times)
    )
    return files | {"../.kiro/settings/permissions.yaml": "rules:\n" + "".join(rules)}


def _search(files: int) -> tuple[float, float, float]:
    """Milliseconds for rg and for a step, and MiB."""
    with tempfile.TemporaryDirectory() as name:
        for n in range(files):
            if not n % 100:
                (folder := Path(name, f"part{n // 3000}", f"unit{n // 100}")).mkdir(parents=True)
            (folder / f"file{n}.py").write_text("value = compute(1)\n" * 20 if n else "needle\n")

        def bare() -> None:
            subprocess.run(["rg", "-ni", "needle", name], stdout=subprocess.DEVNULL, check=True)

        milliseconds = 1000 * median(timeit.repeat(bare, number=1, repeat=5))
        ours = run(5, search=(Path(name), "needle"))
    return milliseconds, median(ours.steps_ms), ours.peak_mib
