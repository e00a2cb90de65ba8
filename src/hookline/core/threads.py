"""Runs slow file work off the event loop, in a way that Ctrl-C can still end."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Cancellation(threading.Event):
    def watching(self, items: Iterable[T]) -> Iterator[T]:
        """`items`, up to the moment when nobody wants the result any more."""
        for item in items:
            if self.is_set():
                return
            yield item


async def in_thread(work: Callable[[Cancellation], T]) -> T:
    cancellation = Cancellation()
    try:
        return await asyncio.to_thread(work, cancellation)
    finally:
        cancellation.set()
