"""Runs blocking work off the event loop, in a way that Ctrl-C can still end."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_MOST_IDLE_THREADS = 4
_Inbox = SimpleQueue[Callable[[], None]]
_idle_threads: list[_Inbox] = []
os.register_at_fork(after_in_child=_idle_threads.clear)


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


def in_daemon_thread(work: Callable[[], None]) -> None:
    """Start `work` in a thread that nothing waits for, not even the end of the process.

    Every step needs two such threads, so they are reused.
    """
    try:
        inbox = _idle_threads.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put(work)


def _serve(inbox: _Inbox) -> None:
    while True:
        inbox.get()()
        if len(_idle_threads) >= _MOST_IDLE_THREADS:
            return
        _idle_threads.append(inbox)
