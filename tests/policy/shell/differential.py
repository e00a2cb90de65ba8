"""Judges generated lines, runs those that are let through in real bash, and reports any harm.

`python -m tests.policy.shell.differential --lines 1000000` is the long run.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

from tests.policy.shell.arenas import ReadOnlyArena, StubArena
from tests.policy.shell.lines import command_line
from tests.policy.shell.read_only_lines import read_only_line
from tests.support.project import Project

READ_ONLY_SHARE = 0.05
PROGRESS_EVERY = 25_000


def distinct(generate, seed):
    """Yield what `generate` makes, without repeats."""
    rng, seen = random.Random(seed), set()
    while True:
        line = generate(rng)
        if hash(line) not in seen:
            seen.add(hash(line))
            yield line


def trial(arena, lines, count):
    """Return how many of `count` lines got each verdict, and the lines that did harm."""
    verdicts, escapes = Counter(), []
    for number, line in enumerate(islice(lines, count), 1):
        try:
            verdict, harm = arena.attempt(line)
        except Exception as error:
            error.add_note(f"The line was {line!r}")
            raise
        verdicts[verdict] += 1
        if harm:
            escapes.append(line)
            print(f"{verdict}, but with {sorted(set(harm))}: {line!r}", flush=True)
        if number % PROGRESS_EVERY == 0 or number == count:
            totals = f"{dict(verdicts)}, {len(arena.bash.stopped)} endless, {len(escapes)} harmful"
            print(f"{type(arena).__name__}, {number:,} lines: {totals}", flush=True)
    for line in arena.bash.stopped:
        print(f"stopped as endless: {line!r}")
    return verdicts, escapes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    read_only = int(options.lines * READ_ONLY_SHARE)
    escapes = []
    for kind, generate, count in (
        (ReadOnlyArena, read_only_line, read_only),
        (StubArena, command_line, options.lines - read_only),
    ):
        with tempfile.TemporaryDirectory() as folder:
            no_model = SimpleNamespace(url="http://model.invalid")
            with kind(Project(Path(folder).resolve(), no_model)) as arena:
                escapes += trial(arena, distinct(generate, options.seed), count)[1]
    return bool(escapes)


if __name__ == "__main__":
    sys.exit(main())
