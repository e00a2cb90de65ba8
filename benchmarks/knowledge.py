"""Indexing and searching a knowledge base of 10,000 files, and one of a tenth that size."""

import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import NamedTuple

from hookline.tools.knowledge.index import Index
from hookline.tools.knowledge.sources import HiddenIn, Source
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace

_IGNORED = "secrets/\n*.pem\n*.log\n/build\nnode_modules/\n**/fixtures/**\n"
_QUERY = "how does word2 use word30 with the needleName of word400"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, with {self.cpu_seconds:.2f} s of CPU"


class Costs(NamedTuple):
    indexing: Cost
    search: Cost
    search_with_kiroignore: Cost
    search_after_edit: Cost


def measure() -> Iterator[tuple[str, str]]:
    small, large = _costs(1_000), _costs(10_000)
    yield "Indexing a knowledge base of 10,000 files", str(large.indexing)
    yield "A search of it, unchanged", str(large.search)
    yield "The same with a `.kiroignore`", str(large.search_with_kiroignore)
    yield "The same after one file has changed", str(large.search_after_edit)
    indexing = large.indexing.cpu_seconds / small.indexing.cpu_seconds
    search = large.search.cpu_seconds / small.search.cpu_seconds
    yield "Its CPU time against 1,000 files", f"{indexing:.1f} to index, {search:.1f} to search"


def _costs(files: int) -> Costs:
    with tempfile.TemporaryDirectory() as home:
        root = Path(home, "project").resolve()
        needle = _write_documents(root, files)
        index = Index(Path(home, "index.db"), Source(path=root))
        rules = _read_rules(root)

        def build() -> None:
            index.delete()
            assert index.update(rules()).indexed == files

        def search() -> None:
            hidden_in = rules()
            index.update(hidden_in)
            assert index.search(_QUERY, hidden_in)[0].path == needle

        def edit_and_search() -> None:
            needle.write_text(f"needleName {time.time()}")
            search()

        indexing, plain = _timed(build, 3), _timed(search, 9)
        (root / ".kiroignore").write_text(_IGNORED)
        return Costs(indexing, plain, _timed(search, 9), _timed(edit_and_search, 9))


def _write_documents(root: Path, files: int) -> Path:
    """Write files of 400 words, with Zipf's frequencies. Return the one that the query wants."""
    chance = random.Random(1)
    words = [f"word{n}" if n % 20 else f"someName{n}" for n in range(1, 30_001)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for n in range(files):
        if not n % 20:
            (folder := root / f"part{n // 500}" / f"unit{n // 20}").mkdir(parents=True)
        lines = [" ".join(chance.choices(words, cum_weights=weights, k=10)) for _ in range(40)]
        path = folder / f"page{n}.md"
        text = "\n".join(("# One", *lines[:15], "", "# Two", *lines[15:]))
        path.write_text(text if n < files - 1 else "needleName")
        os.utime(path, (1e9, 1e9))  # An update always reads a very new file again.
    (root / ".gitignore").write_text(_IGNORED)
    return path


def _read_rules(root: Path) -> Callable[[], HiddenIn]:
    """Return what gives the default agent's read rules afresh, as each tool call gets them."""
    workspace = Workspace(root, {"HOME": str(root.parent)})
    policy = policy_for(workspace, workspace.agent(None), trust_from(Options()), trusted=True)
    return lambda: partial(policy.hidden_in, policy.paths())


def _timed(work: Callable[[], None], times: int) -> Cost:
    costs = []
    for _ in range(times):
        started, cpu_started = time.perf_counter(), time.process_time()
        work()
        costs.append((time.perf_counter() - started, time.process_time() - cpu_started))
    return Cost(*map(median, zip(*costs, strict=True)))
