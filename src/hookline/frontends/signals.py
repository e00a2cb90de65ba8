"""Turns signals into cancellation, so that children are ended and the log is finished."""

import asyncio
import signal
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")

TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


class SignalError(Exception):
    """A signal, or the key that stands for one, stopped the work."""

    def __init__(self, number: signal.Signals) -> None:
        super().__init__(f"Interrupted by {number.name}.")
        self.exit_code = 128 + number


def run_until_signal(work: Awaitable[T]) -> T:
    """Run `work` in a new event loop. Raises `SignalError` after SIGINT, SIGTERM or SIGHUP."""
    return asyncio.run(until_signal(work, signal.SIGINT, *TERMINATION_SIGNALS))


def exit_code_of(work: Awaitable[int | None]) -> int:
    """Run `work` in a new event loop, and return its exit code or that of the signal."""
    try:
        return run_until_signal(work) or 0
    except SignalError as error:
        return error.exit_code


async def until_signal(work: Awaitable[T], *numbers: signal.Signals) -> T:
    """Await `work`. A signal cancels it, and raises `SignalError` once it has cleaned up."""
    loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
    received: list[signal.Signals] = []

    def cancel(number: signal.Signals) -> None:
        received.append(number)
        task.cancel()

    # One that the caller ignores, as nohup does, stays ignored.
    handled = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    for number in handled:
        loop.add_signal_handler(number, cancel, number)
    try:
        return await task
    except asyncio.CancelledError:
        if received:
            raise SignalError(received[0]) from None
        raise
    finally:
        for number in handled:
            loop.remove_signal_handler(number)
