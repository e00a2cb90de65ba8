"""The embedded model's process. It reads one order, reports on stdout, and serves until EOF."""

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
from hookline.models.local.protocol import Failed, Order, Ready, Report, Stage
from hookline.models.local.weights import find_weights


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    reports = os.dup(1)
    os.dup2(2, 1)  # Whatever the libraries print goes to the log.

    def report(message: Report) -> None:
        os.write(reports, encode_json(message) + b"\n")

    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        weights = find_weights(order.name, Path(order.folder), report)
    except HooklineError as error:
        report(Failed(str(error)))
        return
    report(Stage(f"Loading {weights.name}"))
    server = xllamacpp.Server(_parameters(order, weights))
    url = server.listening_address
    headers = {"authorization": f"Bearer {order.key}"}
    properties = httpx2.get(f"{url}/props", headers=headers, trust_env=False).json()
    # llama.cpp lowers the window to what the model was trained for.
    report(Ready(url, properties["default_generation_settings"]["n_ctx"]))
    watcher.join()


def _parameters(order: Order, weights: Path) -> xllamacpp.CommonParams:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(weights)
    parameters.api_keys = [order.key]
    parameters.n_ctx = order.context_window
    parameters.n_parallel = 1
    if order.name == "tiny":  # Its own template drops the tools.
        parameters.chat_template = files(__package__).joinpath("tiny.jinja").read_text()
    return parameters


def _exit_with_parent() -> None:
    """The pipe closes however Hookline ends, even by SIGKILL."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
