"""Kills real runs at random moments, and checks after each kill that nothing is lost.

`python -m tests.stress.kills --kills 3000` is the long form of `tests/stress/test_kills.py`.
"""

import argparse
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

from tests.stress.kills.launcher import Launcher
from tests.stress.kills.session import EXTENDED_PHASES, PHASES, Session
from tests.support.server import ScriptedModel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1, help="the first session's seed")
    parser.add_argument("--extended", action="store_true", help="add hooks, subagents and rewinds")
    options, kills, failures, lengths = parser.parse_args(), Counter(), 0, {}
    counted = EXTENDED_PHASES if options.extended else PHASES
    model, top = ScriptedModel(), Path(tempfile.mkdtemp(prefix="kills-")).resolve()
    with Launcher() as launcher:

        def session_for(seed):
            folder = Path(tempfile.mkdtemp(prefix=f"{seed}-", dir=top))
            session = Session(seed, folder, model, launcher, lengths, extended=options.extended)
            return session, folder

        rehearsal, folder = session_for(0)
        rehearsal.play()
        shutil.rmtree(folder)
        for seed in count(options.seed):
            session, folder = session_for(seed)
            try:
                session.play()
                shutil.rmtree(folder)
            except Exception:
                failures += 1
                model.rejections.clear()
                story = (*session.story, traceback.format_exc())
                print(f"Seed {seed} failed, and is kept in {folder}:", *story, sep="\n", flush=True)
            kills += session.kills
            total = sum(kills[phase] for phase in counted)
            if total >= options.kills or seed % 20 == 0:
                phases = ", ".join(f"{kills[phase]} {phase}" for phase in counted)
                again = f"{kills['again']} more during recovery"
                print(f"{total:,} kills ({phases}), {again}, {failures} failed", flush=True)
            if total >= options.kills:
                break
    if not failures:
        top.rmdir()
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
