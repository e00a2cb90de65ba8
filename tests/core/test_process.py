import asyncio
import os
import sys

import pytest

from hookline.core.process import Child
from tests.support.project import PATIENCE, is_running

SLEEPER = "sh -c 'echo $$; exec sleep 600'"
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.mark.parametrize(
    "script",
    [
        SLEEPER,
        f"(({SLEEPER} &) &)",
        f"nohup {SLEEPER} &",
        f"trap '' INT TERM HUP; {SLEEPER}; true",
        pytest.param(f"timeout 600 {SLEEPER}; true", marks=ON_LINUX),
        pytest.param(f"set -m; {SLEEPER} &", marks=ON_LINUX),
    ],
)
def test_stopping_ends_everything_that_was_started(tmp_path, script):
    async def run():
        printed = asyncio.Queue()
        argv, environ = ("bash", "-c", script), {"PATH": os.environ["PATH"]}
        child = await Child.start(argv, cwd=tmp_path, environ=environ, sink=printed.put_nowait)
        try:
            pid = int(await asyncio.wait_for(printed.get(), PATIENCE))
            assert not await child.ends_within(0)
        finally:
            await child.stop()
        return pid

    assert not is_running(asyncio.run(run()))
