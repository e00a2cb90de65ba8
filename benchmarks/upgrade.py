"""Upgrading every JSON agent of the corpus that HOOKLINE_CORPUS names."""

import json
import os
import shutil
import subprocess
import tempfile
import timeit
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import PROGRAM


def measure() -> Iterator[tuple[str, str]]:
    if not (corpus := os.environ.get("HOOKLINE_CORPUS")):
        return
    with tempfile.TemporaryDirectory() as home:
        (folder := Path(home, "agents")).mkdir()
        for number, path in enumerate(sorted(Path(corpus).glob("agents/*/*.json*"))):
            shutil.copy(path, folder / f"{number}.json")

        def output(*arguments: str) -> bytes:
            command = [str(PROGRAM), *arguments, str(folder), "--format", "json"]
            return subprocess.run(command, cwd=home, env={"HOME": home}, capture_output=True).stdout

        def seconds(*arguments: str) -> float:
            return median(timeit.repeat(lambda: output(*arguments), number=1, repeat=3))

        upgrade = "agent", "upgrade", "--dry-run", "--v3-only"
        yield (
            "Upgrading the corpus, against checking it",
            f"{seconds(*upgrade) / seconds('check'):.1f} times",
        )

        for path in folder.iterdir():  # So that the allows of an upgraded agent count too.
            path.write_bytes(path.read_bytes().replace(b'"permissions"', b'"ignored"'))
        patterns = (entry for agent in json.loads(output(*upgrade)) for entry in agent["patterns"])
        counts = Counter(entry["status"] for entry in patterns if entry["capability"] == "shell")
        yield (
            "The corpus's command patterns",
            ", ".join(f"{n} {name}" for name, n in counts.items()),
        )
