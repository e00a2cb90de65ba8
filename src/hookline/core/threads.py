"""Runs slow file work off the event loop, in a way that Ctrl-C can still end."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Cancellation(threading.Event):
    """Tells the work in a thread that nobody wants its result any more."""

    def watching(self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items` until the work is cancelled."""
        for item in items:
            if self.is_set():
                return
            yield item


async def in_thread(work: Callable[[Cancellation], T]) -> T:
    """Run `work` in a thread. A cancellation returns at once, and `work` is told of it."""
    cancellation = Cancellation()
    try:
        return await asyncio.to_thread(work, cancellation)
    finally:
        cancellation.set()


async def in_thread_to_the_end(work: Callable[[], T]) -> T:
    """Run `work` in a thread. A cancellation waits for it, so it is never left half done."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise
