"""Runs the embedded model's server, as a process of its own.

It reads its configuration from stdin, reports progress on stdout, and serves until stdin closes.
"""

import os
import sys
import threading
from importlib.resources import files
from pathlib import Path

import httpx2
import msgspec
import xllamacpp

from hookline.core.errors import HooklineError
from hookline.core.text import encode_json
from hookline.models.local.protocol import Failed, Ready, Report, ServerConfig, Stage
from hookline.models.local.weights import find_weights


def main() -> None:
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=ServerConfig)
    reports = os.dup(1)
    os.dup2(2, 1)  # Whatever the libraries print goes to the log.

    def report(message: Report) -> None:
        os.write(reports, encode_json(message) + b"\n")

    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        weights = find_weights(config.name, Path(config.folder), report)
    except HooklineError as error:
        report(Failed(str(error)))
        return
    report(Stage(f"Loading {weights.name}"))
    server = xllamacpp.Server(_parameters(config, weights))
    url = server.listening_address
    headers = {"authorization": f"Bearer {config.key}"}
    properties = httpx2.get(f"{url}/props", headers=headers, trust_env=False).json()
    # llama.cpp lowers the window to what the model was trained for.
    report(Ready(url, properties["default_generation_settings"]["n_ctx"]))
    watcher.join()


def _parameters(config: ServerConfig, weights: Path) -> xllamacpp.CommonParams:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(weights)
    parameters.api_keys = [config.key]
    parameters.n_ctx = config.context_window
    parameters.n_parallel = 1
    if config.name == "tiny":  # Its own template drops the tools.
        parameters.chat_template = files(__package__).joinpath("tiny.jinja").read_text()
    return parameters


def _exit_with_parent() -> None:
    """Exit when stdin closes, which it does however Hookline ends, even by SIGKILL."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
