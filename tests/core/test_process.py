import asyncio
import gc
import os
import signal
import sys
import weakref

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


async def exited(script, folder):
    """Run a script until bash itself has exited, and return the child and what it printed."""
    printed = []
    argv, environ = ("bash", "-c", script), {"PATH": os.environ["PATH"]}
    child = await Child.start(
        argv, cwd=folder, environ=environ, sink=printed.append, finds_daemons=True
    )
    assert await child.exits_within(PATIENCE)
    return child, b"".join(printed)


@ON_LINUX
@pytest.mark.parametrize("leave", ["", "setsid"])
@pytest.mark.parametrize("earlier_processes", [0, 80])
def test_what_a_quick_command_leaves_running_is_found(tmp_path, leave, earlier_processes):
    script = f"for ((n = 0; n < {earlier_processes}; n++)); do (:); done; {leave} sleep 600 &"

    async def run():
        child, printed = await exited(f"{script} echo $!", tmp_path)
        try:
            assert child.processes() | child.daemons() == {int(printed)}
        finally:
            os.kill(int(printed), signal.SIGKILL)
            await child.stop()

    asyncio.run(run())


def test_a_finished_command_and_its_output_are_freed_without_the_garbage_collector(tmp_path):
    class Owner:
        def write(self, data):
            self.output = data

    async def run():
        owner = Owner()
        owner.child = await Child.start(
            ("echo", "hi"), cwd=tmp_path, environ=os.environ, sink=owner.write
        )
        assert await owner.child.ends_within(PATIENCE)
        await owner.child.stop()
        assert owner.output == b"hi\n"
        return weakref.ref(owner)

    gc.disable()
    try:
        assert asyncio.run(run())() is None
    finally:
        gc.enable()
