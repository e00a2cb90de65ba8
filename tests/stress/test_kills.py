"""The quick form of `python -m tests.stress.kills`."""

import shutil
import sys

import pytest

from tests.stress.kills.launcher import Launcher
from tests.stress.kills.session import Session
from tests.support.sandbox import require_sandbox


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("git"), reason="needs Linux and git"
)
def test_kills_at_random_moments_lose_nothing_and_leave_nothing(model, tmp_path_factory, rng):
    require_sandbox()
    lengths = {}
    with Launcher() as launcher:
        for seed in (0, rng.getrandbits(32)):  # The first session is the rehearsal.
            session = Session(seed, tmp_path_factory.mktemp("kills"), model, launcher, lengths)
            session.play()
    assert session.kills
