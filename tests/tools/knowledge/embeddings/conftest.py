import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hub import download_environ

DOWNLOAD = """
from hookline.core.hub import fetch
for file in ("onnx/model_quantized.onnx", "tokenizer.json"):
    path = fetch("Xenova/all-MiniLM-L6-v2", file, lambda *_: None, "")
print(path.parent)
"""


@pytest.fixture(scope="session")
def minilm(tmp_path_factory):
    """The folder of the real model, which is downloaded once into .cache/."""
    environ = download_environ(tmp_path_factory.mktemp("home"))
    command = [sys.executable, "-c", DOWNLOAD]
    run = subprocess.run(command, env=environ, capture_output=True, text=True, check=False)
    if "HooklineError: Cannot download" in run.stderr:
        pytest.skip(run.stderr.splitlines()[-1])
    assert run.returncode == 0, run.stderr
    return Path(run.stdout.strip())
