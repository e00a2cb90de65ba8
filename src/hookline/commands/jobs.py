"""Implements `/jobs`, which lists and stops the commands that were left running."""

import asyncio

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, ToolError
from hookline.core.text import columns, first_words, plural


async def jobs_command(conversation: Conversation, arguments: str) -> str:
    jobs = conversation.services.jobs
    verb, which = first_words(arguments.lower())
    if verb in ("", "list"):
        rows = [
            (
                str(number),
                f"Running for {job.seconds:.0f} s." if job.is_running else job.ending,
                job.shown_command,
            )
            for number, job in jobs.background.items()
        ]
        return columns(rows) if rows else "There are no jobs."
    if verb != "stop" or not (which == "all" or which.isdecimal()):
        raise HooklineError("Use /jobs, /jobs stop NUMBER or /jobs stop all.")
    if which == "all":
        running = jobs.running().values()
        await asyncio.gather(*(job.stop() for job in running))
        return f"Stopped {plural(len(running), 'job')}."
    try:
        job = jobs.find(int(which))
    except ToolError as error:
        raise HooklineError(str(error)) from None
    if not job.is_running:
        return f"Job {which} has already ended. {job.ending}"
    await job.stop()
    return f"Stopped job {which}."
