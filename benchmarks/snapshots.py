"""What snapshots add to a step that writes, with a model that takes a second to answer."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import PROGRAM, InstantModel

_STEPS = 9


class _SlowModel(InstantModel):
    """Takes a second for each reply. Before its first, it waits for the first snapshot."""

    is_ready = staticmethod(lambda: True)

    def reply_to(self, request: bytes) -> bytes:
        deadline = time.monotonic() + 120
        while not self.is_ready() and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(1)
        return super().reply_to(request)


def measure() -> Iterator[tuple[str, str]]:
    if not shutil.which("git"):
        return
    for files in (1_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            root = Path(name)
            _fill_repository(root, files)
            off, on = (_step_ms(root, is_on=is_on) for is_on in (False, True))
        yield (
            f"A writing step among {files:,} files, with snapshots",
            f"{on:.0f} ms, against {off:.0f} ms without",
        )


def _fill_repository(root: Path, files: int) -> None:
    for n in range(files):
        if not n % 10:
            (folder := root / f"part{n // 1000}" / f"unit{n // 10}").mkdir(parents=True)
        (folder / f"file{n}.py").write_text(f"value = compute({n % 100})\n" * 20)
    time.sleep(1)  # Git distrusts the index entry of a file that is no older than the index.
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for arguments in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *arguments], cwd=root, env=environ, check=True)


def _step_ms(root: Path, *, is_on: bool) -> float:
    """Return the median time from a reply until the next request, the command included."""
    with tempfile.TemporaryDirectory() as name, _SlowModel(_STEPS) as model:
        home = Path(name, ".hookline")
        home.mkdir()
        (home / "settings.json").write_text(json.dumps({"chat.enableCheckpoint": is_on}))
        model.command = "echo step {} | tee -a part0/unit0/file0.py"
        model.is_ready = lambda: not is_on or any(home.glob("sessions/*/snapshots/*/baseline"))
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{model.server_port}/v1"
        run = subprocess.run(
            [PROGRAM, "chat", "--no-interactive", "-a", "--model", "openai:slow", "go"],
            cwd=root,
            env={"HOME": name, "PATH": os.environ["PATH"], "OPENAI_BASE_URL": url},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        model.shutdown()
    if is_on and f"Changed 1 file (+{_STEPS} -0)" not in run.stderr:
        raise SystemExit(f"The changes were not recorded:\n{run.stderr}")
    pairs = zip(model.departures, model.arrivals[1:], strict=False)
    return 1000 * median(arrival - departure for departure, arrival in pairs)
