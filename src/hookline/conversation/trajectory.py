"""Writes the file that `--trajectory` names when a conversation ends, however it ends."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from hookline.agent.transcript import Transcript
from hookline.core.errors import HooklineError
from hookline.core.events import Emit, Notice
from hookline.core.files import real_path, short_path, write_atomically
from hookline.core.secrets import Secrets
from hookline.core.text import encode_json
from hookline.sessions.atif import Trajectory


@contextmanager
def saving_trajectory(
    path: Path, transcript: Transcript, secrets: Secrets, emit: Emit
) -> Iterator[None]:
    """Save the run inside this block as ATIF. Raises `HooklineError` at once for a bad path."""

    def save(error: BaseException | None) -> None:
        with _writing(path):
            trajectory = Trajectory(transcript.visits, transcript.subagent_logs)
            if isinstance(error, Exception):
                trajectory.end_early("error", f"The run failed: {error}")
            elif error:
                trajectory.end_early("cancelled", "The run was interrupted.")
            data = msgspec.json.format(encode_json(trajectory.as_json()))
            write_atomically(path, secrets.mask_bytes(data) + b"\n")

    with _writing(path):
        _require_writable(real_path(path))
    try:
        yield
    except BaseException as error:
        try:
            save(error)
        except HooklineError as failure:  # It must not hide why the run ended.
            emit(Notice(str(failure)))
        raise
    save(None)


def _require_writable(path: Path) -> None:
    with suppress(FileNotFoundError):
        path.stat()
        if not path.is_file():
            raise OSError(errno.EINVAL, "Not a regular file")
        os.close(os.open(path, os.O_WRONLY))
    tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HooklineError(
            f"Cannot write the trajectory {short_path(path)}: {error.strerror}. "
            "Give --trajectory a file in a folder that exists and that you can write."
        ) from None
