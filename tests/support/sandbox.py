"""Lets tests run commands in the real sandbox, and skips them on a machine that has none."""

import asyncio
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from hookline.sandbox.bubblewrap import Bubblewrap
from hookline.sandbox.holder import SandboxError

PYTHON = os.path.realpath(sys.executable)
"""An interpreter that commands can see even if the tests' environment lies in `/tmp`."""


@cache
def _problem():
    async def probe(folder):
        await (await Bubblewrap.start(os.environ["PATH"], Path(folder))).close()

    with tempfile.TemporaryDirectory() as folder:
        try:
            asyncio.run(probe(folder))
        except SandboxError as error:
            return str(error)
    return None


def require_sandbox():
    if problem := _problem():
        pytest.skip(problem)
